"""Dense search: vectors on disk, and for a large library a compressed FAISS index of them in memory.

Row n of the file is the vector of entry n, and zeros where there is none. FAISS proposes candidates, and
the file scores them exactly. Rows that FAISS doesn't hold are compared with the query one by one.
"""

import math
import os
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

Vectors = NDArray[np.float32]
Rows = NDArray[np.int64]

ROWS, CODES = "rows.float16", "codes.faiss"
EXACT_ROWS = 10_000  # up to here, comparing with every row is as quick
TRAINING_ROWS_A_LIST = 48
BLOCK_ROWS = 65_536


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

    def vectors(self, rows: Rows) -> Vectors:
        """Zeros for a row that is not embedded yet."""
        source = self._rows if self._compressed else self._rest
        vectors: Vectors = source.take(rows, axis=0, mode="clip").astype(np.float32, copy=False)
        vectors[rows >= len(source)] = 0
        return vectors
