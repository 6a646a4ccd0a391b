"""The compressed index against exact search."""

import math
import subprocess
import sys
import time
from pathlib import Path
from statistics import fmean, median

import numpy as np

from benchmarks.search.workbench import Workbench, seconds, stored_vectors
from factbound.models.local import text_encoder
from factbound.retrieval.library import vectors
from factbound.retrieval.library.texts import CANDIDATES

MILLION, WIKIPEDIA = 1_000_000, 21_000_000
QUERIES = 500
# The memory of a whole process that searches, Python included, but for mapped files that the system can drop.
RESIDENT = r"""
import re, sys, numpy, pathlib
from factbound.retrieval.library import vectors
place, count, width = pathlib.Path(sys.argv[1]), int(sys.argv[2]), int(sys.argv[3])
index = vectors.VectorIndex(vectors.map_rows(place, count, width), place / vectors.CODES, count)
index.vectors(index.nearest(numpy.ones((1, width), "float32"), 50)[0])
print(re.search(r"RssAnon:\s+(\d+)", open("/proc/self/status").read())[1])
"""


def _real(bench: Workbench) -> tuple[Path, np.ndarray, np.ndarray]:
    library = bench.library("debian", bench.debian)
    return *stored_vectors(library), text_encoder(library.encoder).encode_queries(
        bench.debian.queries[:QUERIES]
    )


def compression(bench: Workbench) -> dict:
    place, rows, queries = _real(bench)
    disk = sum(path.stat().st_size for path in place.parents[1].rglob("*"))
    return _measured(place, rows, queries) | {"library_on_disk_mb": round(disk / 1e6)}


def million(bench: Workbench) -> dict:
    """Each synthetic vector is a blend of three real ones."""
    _, real, queries = _real(bench)
    chance, real = np.random.default_rng(0), real[1:].astype(np.float32)
    with bench.scratch() as place:
        with (place / vectors.ROWS).open("wb") as file:
            for _ in range(MILLION // 50_000):
                blend = sum(share * real[chance.integers(len(real), size=50_000)] for share in (1, 0.5, 0.3))
                (blend / np.linalg.norm(blend, axis=1, keepdims=True)).astype("<f2").tofile(file)
        rows = vectors.map_rows(place, MILLION, real.shape[1])
        building = {"seconds_to_compress": round(seconds(lambda: vectors.compress(place, rows)), 1)}
        figures = _measured(place, rows, queries[:200]) | building
    return figures | {"memory_gb_at_21_million": round(figures["memory_mb"] * WIKIPEDIA / MILLION / 1000, 1)}


def _measured(place: Path, rows: np.ndarray, queries: np.ndarray) -> dict:
    index, found, times = vectors.VectorIndex(rows, place / vectors.CODES, len(rows)), [], []
    for query in queries:
        start = time.perf_counter()
        (near,) = index.nearest(query[None], CANDIDATES)
        found.append(near[np.argsort(-(index.vectors(near) @ query))[:10]])
        times.append(time.perf_counter() - start)
    blocks = np.array_split(rows, math.ceil(len(rows) / 50_000))
    exact = np.hstack([queries @ block.astype(np.float32).T for block in blocks])
    best = [set(np.argpartition(scores, -10)[-10:]) for scores in exact]
    memory = (place / vectors.CODES).stat().st_size  # FAISS writes its arrays as they are in memory
    kilobytes = int(subprocess.check_output([sys.executable, "-c", RESIDENT, place, *map(str, rows.shape)]))
    return {
        "recall_at_10": round(
            fmean(len(wanted & set(got)) / 10 for wanted, got in zip(best, found, strict=True)), 4
        ),
        "median_ms": round(median(times) * 1000, 2),
        "memory_mb": round(memory / 1e6, 1),
        "share_of_flat": round(memory / (rows.size * 4), 3),
        "whole_process_mb": round(kilobytes * 1024 / 1e6),
        "vectors_on_disk_mb": round(rows.nbytes / 1e6),
    }
