"""Fits and scores the probe that tells a heading which says something from one that names a topic."""

import json
import tomllib
from pathlib import Path
from typing import Any

import numpy as np

from factbound.checking import framing

FOLDS, RIDGE = 5, 0.05
EXAMPLES = tomllib.loads(Path(__file__).with_suffix(".toml").read_text("utf-8"))


def measure(fit: bool = False) -> dict[str, Any]:
    """By cross-validation, in which a claim and its topic stay together."""
    pairs, topics = _lines("pairs"), [each for line in _lines("topics") for each in line]
    texts = [*(claim for claim, _ in pairs), *(topic for _, topic in pairs), *topics]
    says = np.arange(len(texts)) < len(pairs)
    folds = np.array([*range(len(pairs)), *range(len(pairs)), *range(len(topics))]) % FOLDS
    rows, scores = framing.features(texts), np.zeros(len(texts))
    if fit:
        framing.PROBE.write_text(json.dumps(_ridge(rows, says).round(3).tolist()) + "\n")
    for fold in range(FOLDS):
        scores[folds == fold] = rows[folds == fold] @ _ridge(rows[folds != fold], says[folds != fold])
    return {
        "asserting_headings_caught": f"{(scores[says] > 0).sum()} of {says.sum()}",
        "topic_headings_mistaken": f"{(scores[~says] > 0).sum()} of {(~says).sum()}",
    }


def _lines(name: str) -> list[list[str]]:
    return [line.split(" | ") for line in EXAMPLES[name].strip().splitlines()]


def _ridge(rows: np.ndarray, says: np.ndarray) -> np.ndarray:
    return np.linalg.solve(rows.T @ rows + RIDGE * np.eye(rows.shape[1]), rows.T @ (2.0 * says - 1))
