"""A library's vectors: their encoder, their file, and for a large library a FAISS index in memory.

Row n of the file is the vector of entry n, and zeros where there is none. FAISS proposes candidates, and
the file scores them exactly. Rows that FAISS doesn't hold are compared with the query one by one.
"""

import hashlib
import math
import os
import shutil
from collections import deque
from collections.abc import Iterator, Mapping
from functools import lru_cache, partial
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, SecretStr

from factbound.core.errors import MissingExtraError, UsageError
from factbound.core.settings import LibrarySettings
from factbound.models.local import ENGLISH_ENCODER, MULTILINGUAL_ENCODER, TextEncoder, text_encoder
from factbound.retrieval.library.database import DamagedError, Database
from factbound.retrieval.library.workers import Workers
from factbound.runtime.events import Event, Listener

Vectors = NDArray[np.float32]
Rows = NDArray[np.int64]

ROWS, CODES = "rows.float16", "codes.faiss"
EXACT_ROWS = 10_000  # up to here, comparing with every row is as quick
TRAINING_ROWS_A_LIST = 48
BLOCK_ROWS = 65_536
BATCH = 256
# Up to this share of a collection's text may be in other languages for it to count as English.
FOREIGN_SHARE = 0.1
UNRELATED = (
    "The recipe calls for two eggs and a cup of flour.",
    "Parliament passed the budget after a long debate.",
    "Restart the router if the light keeps blinking.",
    "The goalkeeper saved a penalty in the last minute.",
    "Glaciers carved these valleys long ago.",
    "Her second novel is set in a small harbour town.",
)


def write_rows(folder: Path, rows: list[int], vectors: Vectors) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    (folder / ROWS).touch()
    with (folder / ROWS).open("r+b") as file:
        for row, vector in zip(rows, vectors.astype("<f2"), strict=True):
            file.seek(row * vector.nbytes)
            file.write(vector.tobytes())
        file.flush()
        os.fsync(file.fileno())


def map_rows(folder: Path, count: int, dimensions: int) -> NDArray[np.float16]:
    return np.asarray(np.memmap(folder / ROWS, "<f2", "r", shape=(count, dimensions)))


def compress(folder: Path, rows: NDArray[np.float16], *, start: int = 0) -> None:
    """Add the rows from `start` on to the compressed index. From 0, it is trained anew."""
    faiss = _faiss()
    index = _read(folder / CODES) if start else _trained(rows)
    for first in range(start, len(rows), BLOCK_ROWS):
        block = rows[first : first + BLOCK_ROWS].astype(np.float32)
        present = np.flatnonzero(block.any(axis=1))
        index.add_with_ids(block[present], present + first)
    unfinished = folder / f"{CODES}.part"
    with unfinished.open("wb") as file:
        faiss.write_index(index, faiss.PyCallbackIOWriter(file.write))
        file.flush()
        os.fsync(file.fileno())
    unfinished.replace(folder / CODES)


def can_compress() -> bool:
    return find_spec("faiss") is not None


def _faiss() -> Any:
    """Only a large library pays for the import."""
    import faiss

    return faiss


def _read(codes: Path) -> Any:
    faiss = _faiss()
    with codes.open("rb") as file:
        return faiss.read_index(faiss.PyCallbackIOReader(file.read))


@lru_cache(2)
def _shared(codes: Path, *version: int) -> Any:
    return _read(codes)


def _trained(rows: NDArray[np.float16]) -> Any:
    count, dimensions = rows.shape
    lists = math.isqrt(count)
    chosen = np.random.default_rng(0).choice(count, min(count, lists * TRAINING_ROWS_A_LIST), replace=False)
    sample = rows[np.sort(chosen)].astype(np.float32)
    # Four bits for two dimensions: a sixteenth of float32.
    parts = dimensions if dimensions % 2 else dimensions // 2
    index = _faiss().index_factory(dimensions, f"IVF{lists},PQ{parts}x4fs")
    index.cp.niter, index.cp.min_points_per_centroid = 10, 1
    index.train(sample)
    return index


class VectorIndex:
    def __init__(self, rows: NDArray[Any], codes: Path | None = None, compressed: int = 0) -> None:
        """`codes` holds the first `compressed` of the rows."""
        self._rows, self._compressed = rows, compressed
        self._rest: Vectors = rows[compressed:].astype(np.float32)
        self._codes = None
        if codes and compressed:
            status = codes.stat()
            self._codes = _shared(codes, status.st_ino, status.st_mtime_ns)
            self._codes.nprobe = min(self._codes.nlist, 6 * math.isqrt(self._codes.nlist))

    def nearest(self, queries: Vectors, k: int) -> list[Rows]:
        """For each query, rows among which its `k` nearest are likely to be, in no order."""
        found = [np.empty((len(queries), 0), np.int64)]
        if self._codes is not None:
            found.append(self._codes.search(queries, k)[1])
        if len(self._rest):
            scores = queries @ self._rest.T
            kept = min(k, len(self._rest))
            found.append(np.argpartition(scores, -kept, axis=1)[:, -kept:] + self._compressed)
        return [rows[rows >= 0] for rows in np.hstack(found)]

    def unembedded(self, query: Vectors) -> list[int]:
        """Rows that may be near the query, and have no vector of their own."""
        return []

    def vectors(self, rows: Rows) -> Vectors:
        """Zeros for a row that is not embedded yet."""
        source = self._rows if self._compressed else self._rest
        vectors: Vectors = source.take(rows, axis=0, mode="clip").astype(np.float32, copy=False)
        vectors[rows >= len(source)] = 0
        return vectors


class Embedding(BaseModel):
    """The encoder of a library, and how far its work has come."""

    encoder: str
    url: str | None = None
    automatic: bool = False
    dimensions: int = 0
    unrelated: float | None = None  # the cosine of unrelated texts
    rows: int = 0
    removed: int = 0  # the last removal that the rows reflect
    compressed: int = 0
    trained_at: tuple[int, int] = (0, 0)  # `rows` and `removed` when the compressed index was trained

    @classmethod
    def recorded(cls, database: Database) -> "Embedding | None":
        return cls.model_validate(note) if (note := database.note("embedding")) else None

    def save(self, database: Database) -> None:
        database.set_note("embedding", self.model_dump())
        database.commit()

    def place(self, folder: Path) -> Path:
        return folder / "vectors" / hashlib.sha256(self.encoder.encode()).hexdigest()[:12]

    def server(self, settings: LibrarySettings) -> tuple[str | None, SecretStr | None]:
        """A key goes only to a server that the settings name, never to one that a library does."""
        if self.url and settings.encoder_url:
            return settings.encoder_url, settings.encoder_key
        return self.url, None

    def open(self, folder: Path) -> VectorIndex:
        place = self.place(folder)
        try:
            rows = map_rows(place, self.rows, self.dimensions)
            return VectorIndex(rows, place / CODES, self.compressed if can_compress() else 0)
        except (FileNotFoundError, ValueError, RuntimeError) as error:
            raise DamagedError(
                f"The vectors in {folder} are damaged: delete vectors/ there and index again."
            ) from error


def load_encoder(name: str, url: str | None = None, key: SecretStr | None = None) -> TextEncoder:
    return text_encoder(name, url, key.get_secret_value() if key else None)


def background(encoder: TextEncoder) -> float:
    """The cosine that an encoder gives unrelated texts: about 0 for some, and 0.7 for others."""
    cosines = encoder.encode_queries(UNRELATED) @ encoder.encode_passages(UNRELATED).T
    return min(float(cosines[~np.eye(len(UNRELATED), dtype=bool)].mean()), 0.95)


def encoder_for(languages: Mapping[str, float]) -> str:
    foreign = sum(share for language, share in languages.items() if language != "en")
    return MULTILINGUAL_ENCODER if foreign > FOREIGN_SHARE else ENGLISH_ENCODER


def embed_entries(
    database: Database, folder: Path, settings: LibrarySettings, workers: Workers, listener: Listener
) -> None:
    state = _chosen(database, folder, settings)
    place, under_way = state.place(folder), deque[list[int]]()
    total = database.value("SELECT count(*) FROM entries WHERE id >= ?", state.rows)

    def batches(first: int) -> Iterator[list[str]]:
        query = "SELECT id, heading || text FROM entries WHERE id >= ? ORDER BY id LIMIT ?"
        while rows := database.execute(query, (first, BATCH)).fetchall():
            under_way.append([row for row, _ in rows])
            first = rows[-1][0] + 1
            yield [text for _, text in rows]

    if (total or state.rows) and state.unrelated is None:
        (state.unrelated,) = workers.map(partial(_background, state.encoder), [state.server(settings)])
    done = 0
    for batch in workers.map(partial(_embed, state.encoder, *state.server(settings)), batches(state.rows)):
        if state.dimensions not in (0, batch.shape[1]):
            raise UsageError(
                f"{state.encoder} now gives {batch.shape[1]} dimensions, not {state.dimensions}."
            )
        if not state.rows:
            shutil.rmtree(place, ignore_errors=True)
        rows = under_way.popleft()
        write_rows(place, rows, batch)
        state.dimensions, state.rows = batch.shape[1], rows[-1] + 1
        state.save(database)
        done += len(rows)
        listener(Event(kind="indexing", message="Embedding passages", done=done, total=total))
        # Searches go on meanwhile, and compare with every row that is not compressed.
        if (
            can_compress()
            and done < total
            and state.rows - state.compressed > max(10 * EXACT_ROWS, state.rows // 10)
        ):
            _compress(database, folder, state)
    if state.rows:
        _tidy(database, folder, state, listener)


def _embed(name: str, url: str | None, key: SecretStr | None, texts: list[str]) -> Vectors:
    return load_encoder(name, url, key).encode_passages(texts)


def _background(name: str, server: tuple[str | None, SecretStr | None]) -> float:
    return background(load_encoder(name, *server))


def _chosen(database: Database, folder: Path, settings: LibrarySettings) -> Embedding:
    """A new encoder is recorded only with its first vectors, so that a misspelt name costs nothing."""
    recorded = Embedding.recorded(database)
    if settings.encoder:
        same = recorded and recorded.encoder == settings.encoder
        url = settings.encoder_url or (recorded.url if recorded and same else None)
        wanted = Embedding(encoder=settings.encoder, url=url)
    elif recorded and not recorded.automatic:
        wanted = Embedding(encoder=recorded.encoder, url=recorded.server(settings)[0])
    elif settings.encoder_url:
        raise UsageError("An embedding server needs the name of its model: set the encoder too.")
    else:
        wanted = Embedding(encoder=encoder_for(database.note("languages", {})), automatic=True)
    if recorded and recorded.encoder == wanted.encoder and (recorded.place(folder) / ROWS).exists():
        return recorded.model_copy(update={"url": wanted.url, "automatic": wanted.automatic})
    return wanted


def _tidy(database: Database, folder: Path, state: Embedding, listener: Listener) -> None:
    place = state.place(folder)
    gone = database.execute(
        "SELECT id FROM removed WHERE kind = 'entries' AND number > ? AND id < ?", (state.removed, state.rows)
    )
    while rows := [row for (row,) in gone.fetchmany(BLOCK_ROWS)]:
        write_rows(place, rows, np.zeros((len(rows), state.dimensions), np.float32))
    state.removed = database.last_id("removed")
    state.save(database)
    if state.rows > EXACT_ROWS and not can_compress():
        listener(
            Event(kind="notice", message=str(MissingExtraError("Faster search of a large library", "large")))
        )
    elif state.rows > EXACT_ROWS and (state.rows - state.compressed > EXACT_ROWS // 10 or _outgrown(state)):
        listener(Event(kind="indexing", message="Compressing vectors"))
        _compress(database, folder, state)
    for other in place.parent.iterdir():
        if other != place:
            shutil.rmtree(other, ignore_errors=True)


def _outgrown(state: Embedding) -> bool:
    rows, removed = state.trained_at
    return state.rows > 2 * rows or state.removed - removed > rows // 4


def _compress(database: Database, folder: Path, state: Embedding) -> None:
    place, start = state.place(folder), 0 if _outgrown(state) else state.compressed
    compress(place, map_rows(place, state.rows, state.dimensions), start=start)
    state.compressed = state.rows
    if not start:
        state.trained_at = (state.rows, state.removed)
    state.save(database)
