"""Claims that people labelled, and the entailment model's readings, kept on disk."""

import json
import pickle
import random
import re
import sqlite3
from collections.abc import Sequence
from contextlib import closing
from typing import Any

from benchmarks import DATA, workspace
from factbound.checking.cache import key_of
from factbound.models.local.catalogue import ModelSpec
from factbound.models.local.entailment import STATES_LAYERS, Entailment, entail

FILES = {
    "wice": "claims/wice-dev",
    "attributionbench": "claims/attributionbench-dev",
    "expertqa": "claims/expertqa-val",
    "summaries": "real/summaries",
    "tables": "real/table-claims",
}
FITTED = ("wice", "attributionbench")
# True claims, and as many false ones. The second model is too slow to read whole sets on a small machine.
SAMPLES = {"wice": 80, "attributionbench": 100, "expertqa": 25, "summaries": 80, "tables": 30}
SEED = 1


def rows(names: Sequence[str] = FITTED) -> list[dict[str, Any]]:
    """Each with its `set`, and its `subset`: AttributionBench is itself a collection of three."""
    found = []
    for name in names:
        for row in map(json.loads, (DATA / f"{FILES[name]}.jsonl").read_bytes().splitlines()):
            subset = re.split("[_-]", row["id"])[0] if name == "attributionbench" else name
            supported = row.get("supported", row.get("label") == "supports")
            found.append(row | {"set": name, "subset": subset, "supported": supported})
    return found


def sample(name: str, each: int | None = None) -> list[dict[str, Any]]:
    every, draw = rows([name]), random.Random(SEED)
    kinds = ([row for row in every if row["supported"] == true] for true in (True, False))
    return [row for kind in kinds for row in draw.sample(kind, each or SAMPLES[name])]


def kept_entail(pairs: Sequence[tuple[str, str]], spec: ModelSpec) -> list[Entailment]:
    """`entail`, but no pair is ever read twice."""
    results = []
    with closing(sqlite3.connect(workspace("verifier") / "readings.sqlite", timeout=60)) as database:
        database.execute("PRAGMA synchronous = OFF")
        database.execute("CREATE TABLE IF NOT EXISTS readings (key TEXT PRIMARY KEY, reading BLOB)")
        for start in range(0, len(pairs), 32):
            batch = pairs[start : start + 32]
            keys = {pair: key_of(spec, STATES_LAYERS[spec], *pair) for pair in batch}
            query = "SELECT reading FROM readings WHERE key = ?"
            kept = {pair: row[0] for pair in keys for row in database.execute(query, [keys[pair]])}
            if new := [pair for pair in keys if pair not in kept]:
                kept |= {
                    pair: pickle.dumps(reading) for pair, reading in zip(new, entail(new, spec), strict=True)
                }
                with database:
                    database.executemany(
                        "REPLACE INTO readings VALUES (?, ?)", [(keys[p], kept[p]) for p in new]
                    )
            results += [pickle.loads(kept[pair]) for pair in batch]
    return results
