"""What the cache of a folder works out only when a query needs it. Each result depends on the files alone."""

import io
import threading
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from filelock import BaseFileLock, FileLock
from numpy.typing import NDArray

from factbound.core.settings import LibrarySettings
from factbound.models.local import MULTILINGUAL_ENCODER
from factbound.retrieval.english import is_english
from factbound.retrieval.fingerprints import FINGERPRINT_BYTES
from factbound.retrieval.library.contents import Contents
from factbound.retrieval.library.embedding import encoder_for, load_encoder
from factbound.retrieval.library.fusion import Dense, background
from factbound.retrieval.library.images import picture_batches
from factbound.retrieval.library.outline import Section, outline
from factbound.retrieval.library.pictures import FEATURES_VERSION, picture_features
from factbound.retrieval.library.preparing import digest
from factbound.retrieval.library.vectors import Rows, VectorIndex, Vectors
from factbound.runtime.run_folder import write_whole

# A collection within both limits is embedded whole, in a few seconds.
SMALL_BYTES, SMALL_PASSAGES = 400_000, 2_000


def lock_of(folder: Path) -> BaseFileLock:
    """A lock's file cannot safely be deleted, so all caches share a fixed number of them."""
    return FileLock(folder.with_name(f"{folder.name[:2]}.lock"))


class FolderVectors:
    """By the encoder that can read both the collection and the query."""

    def __init__(
        self, contents: Contents, folder: Path, languages: Mapping[str, float], settings: LibrarySettings
    ) -> None:
        self._contents, self._folder, self._languages, self._settings = contents, folder, languages, settings
        self._lock, self._made = threading.Lock(), dict[str, Dense]()

    def __call__(self, queries: Sequence[str]) -> Dense | None:
        english = all(map(is_english, queries))
        name = self._settings.encoder or (encoder_for(self._languages) if english else MULTILINGUAL_ENCODER)
        with self._lock:
            if name not in self._made and self._sections:
                url = self._settings.encoder_url if self._settings.encoder else None
                encoder = load_encoder(name, url, self._settings.encoder_key)
                texts = [section.opening for section in self._sections]
                vectors = _kept(self._folder, (name, url), texts, lambda: encoder.encode_passages(texts))
                rows = {entry: row for row, section in enumerate(self._sections) for entry in section.entries}
                shared = SharedVectors(vectors, rows, [section.entries[0] for section in self._sections])
                self._made[name] = Dense(encoder, shared, background(encoder))
            return self._made.get(name)

    @cached_property
    def _sections(self) -> list[Section]:
        """In a small collection, each whole passage."""
        query = "SELECT heading || text, id FROM entries ORDER BY key LIMIT ?"
        rows = self._contents.rows(query, SMALL_PASSAGES + 1)
        if len(rows) <= SMALL_PASSAGES and sum(len(text.encode()) for text, _ in rows) <= SMALL_BYTES:
            return [Section(text, [entry]) for text, entry in rows]
        return outline(self._contents)


class SharedVectors(VectorIndex):
    """Each entry has the vector of its section, and a section is found as its first entry."""

    def __init__(self, vectors: Vectors, rows: Mapping[int, int], firsts: Sequence[int]) -> None:
        super().__init__(vectors)
        self._row_of, self._firsts = rows, np.array(firsts)

    def nearest(self, queries: Vectors, k: int) -> list[Rows]:
        return [self._firsts[rows] for rows in super().nearest(queries, k)]

    def vectors(self, rows: Rows) -> Vectors:
        return super().vectors(np.array([self._row_of[entry] for entry in rows.tolist()], np.int64))


def fingerprints(contents: Contents, folder: Path) -> dict[int, bytes]:
    rows = contents.rows(
        "SELECT id, min(key), stamp, document, block FROM pictures WHERE description > ''"
        " GROUP BY coalesce(sha256, path) ORDER BY 2"
    )

    def take_all() -> NDArray[np.uint8]:
        taken = (
            features or bytes(FINGERPRINT_BYTES)
            for batch in picture_batches(contents, [row[3:] for row in rows])
            for features in picture_features(batch, encode=False)
        )
        return np.frombuffer(b"".join(taken), np.uint8).reshape(-1, FINGERPRINT_BYTES)

    prints = _kept(folder, ("fingerprints",), [FEATURES_VERSION, *(row[1:3] for row in rows)], take_all)
    return {row[0]: taken.tobytes() for row, taken in zip(rows, prints, strict=True) if taken.any()}


def _kept(
    folder: Path, kind: Sequence[object], inputs: Sequence[object], make: Callable[[], NDArray[Any]]
) -> Any:
    """The array that `inputs` give, in place of an older one of its kind."""
    prefix = digest(*kind).hex()
    path = folder / f"{prefix}-{digest(*inputs).hex()}.npy"
    with lock_of(folder):
        try:
            return np.load(path)
        except (OSError, ValueError, EOFError):
            for old in folder.glob(f"{prefix}-*.npy"):
                old.unlink()
        np.save(buffer := io.BytesIO(), array := make())
        write_whole(path, buffer.getvalue())
        return array
