"""Linear probes that read grammar from the entailment model's states.

`python -m benchmarks verifier --only probes --fit` writes their weights.
"""

import json
from functools import cache, lru_cache
from pathlib import Path

import numpy as np

from factbound.models.local.entailment import Entailment, entail

WEIGHTS = Path(__file__).with_suffix(".json")
BEFORE, AFTER = 260, 60  # characters around a value; the model keeps states for about 400


def is_clause(heading: str) -> bool:
    """True of "Tariffs caused the crash", and not of "Causes of the crash"."""
    return bool(heading_features(heading) @ _weights("clause") > 0)


def forecast_score(text: str, value: str) -> float:
    """From about -1, where an English text gives the value as a fact, to 1, where it only expects it."""
    return float(value_features(text, value) @ _weights("forecast")) if value in text else 0


def heading_features(heading: str) -> np.ndarray:
    return _features(_read(heading.strip().lower()).states)


def value_features(text: str, value: str) -> np.ndarray:
    """Of the value's tokens and those before it, so that a fact and a forecast in one sentence differ."""
    start = text.index(value)
    first = max(start - BEFORE, 0)
    read = _read(text[first : start + len(value) + AFTER])
    begins = int((read.offsets[:, 1] > start - first).argmax())
    ends = max(int((read.offsets[:, 0] < start - first + len(value)).sum()), begins + 1)
    return _features(read.states[begins:ends], read.states[:ends])


@lru_cache(maxsize=512)
def _read(text: str) -> Entailment:
    return entail([("", text)])[0]


def _features(*stretches: np.ndarray) -> np.ndarray:
    """Each stretch's mean state as a unit vector, and a 1 for the intercept."""
    means = [states.astype(np.float32).mean(axis=0) for states in stretches]
    return np.concatenate([*(mean / np.linalg.norm(mean) for mean in means), [1]])


@cache
def _weights(probe: str) -> np.ndarray:
    return np.array(json.loads(WEIGHTS.read_text())[probe])
