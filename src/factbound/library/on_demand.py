"""What the cache of a folder works out only when a query needs it. Each result depends on the files alone."""

import io
import threading
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from filelock import BaseFileLock, FileLock
from numpy.typing import NDArray

from factbound.core.settings import LibrarySettings
from factbound.library.contents import Contents
from factbound.library.embedding import encoder_for, load_encoder
from factbound.library.fusion import background
from factbound.library.images import picture_or_nothing
from factbound.library.pictures import FEATURES_VERSION, picture_features
from factbound.library.preparing import digest
from factbound.library.texts import Dense
from factbound.library.vectors import VectorIndex
from factbound.library.workers import cores
from factbound.models.local import MULTILINGUAL_ENCODER
from factbound.ranking.english import is_english
from factbound.ranking.fingerprints import FINGERPRINT_BYTES
from factbound.runtime.run_folder import write_whole

# A collection within both limits is embedded whole, in a few seconds.
SMALL_BYTES, SMALL_PASSAGES = 400_000, 2_000
OUTLINE_PASSAGES, OPENING_CHARACTERS, NEAREST_SECTIONS = 2_500, 80, 12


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
        query = "SELECT id, key, heading || text FROM entries ORDER BY key LIMIT ?"
        rows = contents.rows(query, SMALL_PASSAGES + 1)
        small = len(rows) <= SMALL_PASSAGES and sum(len(text.encode()) for *_, text in rows) <= SMALL_BYTES
        self._whole = rows if small else None

    def whole(self, queries: Sequence[str]) -> Dense | None:
        """Every passage of a small collection."""
        return self._dense(queries, self._whole) if self._whole else None

    def openings(self, query: str) -> list[int]:
        """A large collection is embedded in outline only, for a query that its words don't serve."""
        if self._whole is not None or not self._outline:
            return []
        dense = self._dense([query], self._outline)
        vector = dense.encoder.encode_queries([query])[0]
        cosines = dense.index.vectors(np.arange(len(self._outline))) @ vector
        return [self._outline[row][0] for row in np.argsort(-cosines, kind="stable")[:NEAREST_SECTIONS]]

    @cached_property
    def _outline(self) -> list[Any]:
        """The start of each section or, where those are too many, of each document."""
        for unit in ("document, heading", "document"):
            rows = self._contents.rows(
                "SELECT DISTINCT id, key, heading || substr(text, 1, ?) FROM (SELECT id, key, heading, text,"
                f" min(number) FROM passages JOIN entries ON id = entry GROUP BY {unit})"
                " ORDER BY key LIMIT ?",
                *(OPENING_CHARACTERS, OUTLINE_PASSAGES + 1),
            )
            if len(rows) <= OUTLINE_PASSAGES:
                return rows
        return []

    def _dense(self, queries: Sequence[str], rows: Sequence[Any]) -> Dense:
        english = all(map(is_english, queries))
        name = self._settings.encoder or (encoder_for(self._languages) if english else MULTILINGUAL_ENCODER)
        with self._lock:
            if name not in self._made:
                url = self._settings.encoder_url if self._settings.encoder else None
                encoder = load_encoder(name, url, self._settings.encoder_key)
                entries, _, texts = zip(*rows, strict=True)
                vectors = _kept(self._folder, (name, url), texts, lambda: encoder.encode_passages(texts))
                self._made[name] = Dense(encoder, VectorIndex(vectors), background(encoder), entries)
            return self._made[name]


def fingerprints(contents: Contents, folder: Path) -> dict[int, bytes]:
    rows = contents.rows(
        "SELECT id, min(key), stamp, document, block FROM pictures WHERE description > ''"
        " GROUP BY coalesce(sha256, path) ORDER BY 2"
    )

    def take(row: Sequence[Any]) -> bytes:
        data = picture_or_nothing(contents, *row[3:])
        return picture_features([data], encode=False)[0] or bytes(FINGERPRINT_BYTES)

    def take_all() -> NDArray[np.uint8]:
        with ThreadPoolExecutor(cores()) as pool:
            return np.frombuffer(b"".join(pool.map(take, rows)), np.uint8).reshape(-1, FINGERPRINT_BYTES)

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
