"""Timed stages. Both sides use every core, and neither is asked a query twice."""

import asyncio
import os
import random
import time
from collections.abc import Awaitable, Callable, Iterable, Sequence
from pathlib import Path
from statistics import median
from unittest.mock import patch

import numpy as np

from benchmarks import DATA
from benchmarks.search import baseline, datasets, load
from benchmarks.search.workbench import Workbench, seconds
from factbound.core.settings import home
from factbound.models.local import E5_ENCODER, ENGLISH_ENCODER, text_encoder
from factbound.retrieval.library import Library, open_folders

BATCH, ROUNDS = 64, 3
SLOW_QUERIES = 100  # what a side with e5 is asked over HTTP


def queries_on_cranfield(bench: Workbench) -> dict:
    """Its 225 questions and the titles of its abstracts, shuffled."""
    judged = bench.cranfield
    titles = (text.partition(" . ")[0] for text in judged.records.values() if text)
    queries = list(dict.fromkeys([*judged.queries, *titles]))
    random.Random(0).shuffle(queries)
    libraries = {
        "ours": bench.library("cranfield", judged),
        "ours_e5": bench.library("cranfield-e5", judged, encoder=E5_ENCODER),
    }
    return _side_by_side(bench, libraries, len(judged.records), queries)


def queries_on_debian(bench: Workbench) -> dict:
    libraries = {"ours": bench.library("debian", bench.debian)}
    return _side_by_side(bench, libraries, datasets.PARAGRAPHS, bench.debian.queries)


def _side_by_side(bench: Workbench, libraries: dict[str, Library], size: int, queries: list[str]) -> dict:
    """A flat index takes as long whatever its vectors are, so the baseline's are random."""
    vectors = np.random.default_rng(0).standard_normal((size, baseline.DIMENSIONS), np.float32)
    flat = baseline.Flat(bench.torch_encoder, vectors)
    searches = {"flat_e5": lambda batch: flat.search(batch, load.TOPK)}
    for name, library in libraries.items():
        searches[name] = lambda batch, library=library: library.search_many(batch, k=load.TOPK)
    batched, http = _batched(searches, queries), {}
    for name, library in libraries.items():
        with load.server("factbound", "serve", "--library", library.folder, "--port") as port:
            http[name] = load.queries_a_second(port, queries if name == "ours" else queries[:SLOW_QUERIES])
    with bench.scratch() as folder:
        np.save(folder / "vectors.npy", vectors)
        with load.server(baseline.__name__, folder / "vectors.npy") as port:
            http["flat_e5"] = load.queries_a_second(port, queries[:SLOW_QUERIES])
    return {"batched": _with_ratios(batched), "http": _with_ratios(http)}


def _batched(searches: dict[str, Callable[[Sequence[str]], object]], queries: list[str]) -> dict[str, float]:
    """The sides take turns on the same batches, so that a busy moment falls on all."""
    rates = {name: [] for name in searches}
    for search in searches.values():
        search(queries[-8:])
    for start in range(0, ROUNDS * BATCH, BATCH):
        for name, search in searches.items():
            time.sleep(0.2)  # torch's threads spin for a while after their work
            began = time.perf_counter()
            search(queries[start : start + BATCH])
            rates[name].append(BATCH / (time.perf_counter() - began))
    return {name: median(values) for name, values in rates.items()}


def _with_ratios(rates: dict[str, float]) -> dict[str, float]:
    ratios = {f"{name}_ratio": rate / rates["flat_e5"] for name, rate in rates.items() if name != "flat_e5"}
    return {name: round(value, 1) for name, value in (rates | ratios).items()}


def indexing(bench: Workbench) -> dict:
    """Abstracts a second, with models loaded. Ours includes reading, storing and the keyword index."""
    records = list(bench.cranfield.records.items())
    sample, encode = records[::28], bench.torch_encoder
    encode("passage", ["warm"])
    for name in (ENGLISH_ENCODER, E5_ENCODER):
        text_encoder(name).encode_passages(["warm"])
    flat = seconds(lambda: baseline.Flat(encode, encode("passage", [text for _, text in sample])))
    rates = {
        "flat_e5": len(sample) / flat,
        "ours": len(records) / bench.indexing_seconds(records),
        "ours_e5": len(sample) / bench.indexing_seconds(sample, encoder=E5_ENCODER),
    }
    return _with_ratios(rates)


def growth(bench: Workbench) -> dict:
    """Past 10,000 passages the vectors are compressed too, so the larger run includes that."""
    records = list(bench.debian.records.items())
    bench.indexing_seconds(records[-200:])
    wall, cpu = [], []
    for count in (1_200, 12_000):
        start = _cpu_seconds()
        wall.append(round(bench.indexing_seconds(records[:count]), 2))
        cpu.append(_cpu_seconds() - start)
    return {"seconds": wall, "ratio": round(wall[1] / wall[0], 1), "cpu_ratio": round(cpu[1] / cpu[0], 1)}


def _cpu_seconds() -> float:
    return time.process_time() + sum(os.times()[2:4])


def folder_times(bench: Workbench) -> dict:
    """`--docs` on the astronomy book. The first search embeds the outline."""
    (first, *questions), models = datasets.astronomy_exercises().queries[1::40], home() / "models"

    async def timed(works: Iterable[Awaitable[object]]) -> dict[str, float]:
        wall, cpu = [], []
        for work in works:
            start, used = time.perf_counter(), _cpu_seconds()
            await work
            wall.append(time.perf_counter() - start)
            cpu.append(_cpu_seconds() - used)
        return {"seconds": round(median(wall), 3), "cpu_seconds": round(median(cpu), 3)}

    async def measure(book: list[Path]) -> dict:
        figures = {name: await timed([open_folders(book)]) for name in ("cold_open", "warm_open")}
        corpus = await open_folders(book)
        return figures | {
            "first_search": await timed([corpus.search(first, 12)]),
            "search": await timed(corpus.search(question, 12) for question in questions),
            "picture_search": await timed(corpus.search_pictures(question, 5) for question in questions),
        }

    with bench.scratch() as folder, patch.dict(os.environ, FACTBOUND_HOME=str(folder)):
        models.mkdir(parents=True, exist_ok=True)
        (folder / "models").symlink_to(models)
        return asyncio.run(measure([DATA / "astronomy" / "docs"]))
