"""Fits and scores the probes that read an entailment model's states, on model-written examples."""

import json
import re
import tomllib
from pathlib import Path
from typing import Any

import numpy as np

from factbound.checking import probes

FOLDS, RIDGE = 5, 0.05
HERE = Path(__file__).parent


def measure(fit: bool = False) -> dict[str, Any]:
    """By cross-validation: how many examples each probe catches, and how many others it mistakes."""
    figures, weights = {}, {}
    for name, (rows, labels, folds) in {"clause": _headings(), "forecast": _forecasts()}.items():
        weights[name], scores = _ridge(rows, labels).round(3).tolist(), np.zeros(len(rows))
        for fold in range(FOLDS):
            held = folds % FOLDS == fold
            scores[held] = rows[held] @ _ridge(rows[~held], labels[~held])
        figures[f"{name}_probe"] = {
            "caught": f"{(scores[labels] > 0).sum()} of {labels.sum()}",
            "mistaken": f"{(scores[~labels] > 0).sum()} of {(~labels).sum()}",
        }
    if fit:
        probes.WEIGHTS.write_text(json.dumps(weights) + "\n")
    return figures


def _headings() -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """A claim and its topic are in one fold."""
    examples = tomllib.loads((HERE / "headings.toml").read_text("utf-8"))
    pairs, lines = (
        [line.split(" | ") for line in examples[name].strip().splitlines()] for name in ("pairs", "topics")
    )
    topics = [each for line in lines for each in line]
    texts = [*(claim for claim, _ in pairs), *(topic for _, topic in pairs), *topics]
    folds = np.array([*range(len(pairs)), *range(len(pairs)), *range(len(topics))])
    return np.array(list(map(probes.heading_features, texts))), np.arange(len(texts)) < len(pairs), folds


def _forecasts() -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Neighbouring lines are often a fact and its forecast, so two at a time are in one fold."""
    rows, labels, folds = [], [], []
    for number, line in enumerate((HERE / "forecasts.txt").read_text("utf-8").splitlines()[1:]):
        for bracket, value in re.findall(r"([\[{])(.*?)[]}]", line):
            rows.append(probes.value_features(re.sub(r"[][{}]", "", line), value))
            labels.append(bracket == "{")
            folds.append(number // 2)
    return np.array(rows), np.array(labels), np.array(folds)


def _ridge(rows: np.ndarray, labels: np.ndarray) -> np.ndarray:
    return np.linalg.solve(rows.T @ rows + RIDGE * np.eye(rows.shape[1]), rows.T @ (2.0 * labels - 1))
