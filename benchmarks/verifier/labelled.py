"""Claims that people labelled, and the entailment model's readings, kept on disk."""

import json
import pickle
import re
import sqlite3
from collections.abc import Sequence
from contextlib import closing
from typing import Any

from benchmarks import DATA, workspace
from factbound.checking.cache import key_of
from factbound.models.local.entailment import BASE, STATES_LAYERS, Entailment, entail

FILES = {"wice": "wice-dev", "attributionbench": "attributionbench-dev", "expertqa": "expertqa-val"}


def rows() -> list[dict[str, Any]]:
    """Each with its `set`, and its `subset`: AttributionBench is itself a collection of three."""
    found = []
    for name, file in FILES.items():
        for row in map(json.loads, (DATA / "claims" / f"{file}.jsonl").read_bytes().splitlines()):
            subset = re.split("[_-]", row["id"])[0] if name == "attributionbench" else name
            found.append(row | {"set": name, "subset": subset})
    return found


def kept_entail(pairs: Sequence[tuple[str, str]]) -> list[Entailment]:
    """`entail`, but no pair is ever read twice."""
    results = []
    with closing(sqlite3.connect(workspace("verifier") / "readings.sqlite", timeout=60)) as database:
        database.execute("CREATE TABLE IF NOT EXISTS readings (key TEXT PRIMARY KEY, reading BLOB)")
        for start in range(0, len(pairs), 32):
            batch = pairs[start : start + 32]
            keys = {pair: key_of(BASE, STATES_LAYERS[BASE], *pair) for pair in batch}
            query = "SELECT reading FROM readings WHERE key = ?"
            kept = {pair: row[0] for pair in keys for row in database.execute(query, [keys[pair]])}
            if new := [pair for pair in keys if pair not in kept]:
                kept |= {pair: pickle.dumps(reading) for pair, reading in zip(new, entail(new), strict=True)}
                with database:
                    database.executemany(
                        "REPLACE INTO readings VALUES (?, ?)", [(keys[p], kept[p]) for p in new]
                    )
            results += [pickle.loads(kept[pair]) for pair in batch]
    return results
