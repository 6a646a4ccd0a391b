"""What the stages share: collections, libraries and vectors that are made once and kept."""

import time
from collections.abc import Callable, Sequence
from contextlib import closing, contextmanager
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks.search import baseline, datasets
from factbound.core.settings import LibrarySettings
from factbound.retrieval.library import Library
from factbound.retrieval.library.database import connect
from factbound.retrieval.library.vectors import Embedding, map_rows


class PausedError(Exception):
    """The time is up. Running again goes on from here."""


class Workbench:
    def __init__(self, folder: Path, unpacked_debian: Path | None, seconds: float) -> None:
        self.folder, self._unpacked, self._deadline = folder, unpacked_debian, time.monotonic() + seconds

    def check_time(self, *_: object) -> None:
        if time.monotonic() > self._deadline:
            raise PausedError

    @cached_property
    def cranfield(self) -> datasets.Judged:
        return datasets.cranfield()

    @cached_property
    def debian(self) -> datasets.Judged:
        return datasets.debian(self.folder, self._unpacked)

    @cached_property
    def torch_encoder(self) -> baseline.Encoder:
        return baseline.Encoder()

    def library(self, name: str, collection: datasets.Judged, **settings: object) -> Library:
        library = Library(self.folder / f"{name}-library", LibrarySettings(**settings))
        library.index(
            datasets.write_records(self.folder / f"{name}.jsonl", collection.records.items()), self.check_time
        )
        return library

    @contextmanager
    def scratch(self):
        with TemporaryDirectory(dir=self.folder) as folder:
            yield Path(folder)

    def indexing_seconds(self, records: Sequence[tuple[str, str]], **settings: object) -> float:
        """From a JSON Lines file to a finished library."""
        with self.scratch() as folder:
            corpus = datasets.write_records(folder / "corpus.jsonl", records)
            return seconds(lambda: Library(folder / "library", LibrarySettings(**settings)).index(corpus))


def stored_vectors(library: Library) -> tuple[Path, np.ndarray]:
    """Their folder, and a row for each entry."""
    with closing(connect(library.folder)) as database:
        state = Embedding.recorded(database)
    place = state.place(library.folder)
    return place, map_rows(place, state.rows, state.dimensions)


def seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start
