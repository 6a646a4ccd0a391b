"""Means with 95% intervals, and two evaluations compared on the tasks that both had."""

from collections.abc import Sequence
from math import sqrt
from pathlib import Path

import numpy as np
from pydantic import BaseModel, Field

from factbound.core.errors import UsageError
from factbound.evals.results import Metric, Score, Summary, TaskResult, load_evaluation

Z = 1.959964
RESAMPLES = 2000
FEWEST = 5  # tasks; the resamples of fewer say nothing of the spread


def measure(name: str, scores: Sequence[Score], scale: tuple[float, float]) -> Metric | None:
    """None where nothing was weighed, as with citation accuracy and no citations."""
    if not any(score.weight for score in scores):
        return None
    value, low, high = _pooled(scores), None, None
    if scale == (0, 100) and all(score.weight == 1 and score.value in scale for score in scores):
        low, high = (100 * end for end in wilson(round(value * len(scores) / 100), len(scores)))
    elif len(scores) >= FEWEST:
        low, high = _middle(_resampled(scores))
    if not np.isfinite(scale[1]):
        scale = (scale[0], max(1, *(score.value for score in scores)))
    return Metric(name=name, value=value, low=low, high=high, tasks=len(scores), scale=scale)


def difference(name: str, first: Sequence[Score], second: Sequence[Score]) -> Metric | None:
    """Second minus first, on the same tasks in the same order. Both are resampled alike."""
    if not all(any(score.weight for score in scores) for scores in (first, second)):
        return None
    value, low, high = _pooled(second) - _pooled(first), None, None
    if len(first) >= FEWEST:
        low, high = _middle(_resampled(second) - _resampled(first))
    reach = max(abs(end or 0) for end in (value, low, high)) or 1
    return Metric(name=name, value=value, low=low, high=high, tasks=len(first), scale=(-reach, reach))


def wilson(successes: int, trials: int) -> tuple[float, float]:
    centre = successes + Z**2 / 2
    reach = Z * sqrt(successes * (trials - successes) / trials + Z**2 / 4)
    return max((centre - reach) / (trials + Z**2), 0), min((centre + reach) / (trials + Z**2), 1)


def _pooled(scores: Sequence[Score]) -> float:
    return sum(score.value for score in scores) / sum(score.weight for score in scores)


def _resampled(scores: Sequence[Score]) -> np.ndarray:
    """Tasks are drawn, not citations: those of one report are not independent."""
    table, random = np.array([(score.value, score.weight) for score in scores]), np.random.default_rng(0)
    sums = np.array([table[random.integers(len(table), size=len(table))].sum(0) for _ in range(RESAMPLES)])
    return np.asarray(sums[:, 0] / np.where(sums[:, 1] > 0, sums[:, 1], np.nan))


def _middle(values: np.ndarray) -> tuple[float, float]:
    low, high = np.nanpercentile(values, [2.5, 97.5])
    return float(low), float(high)


class Difference(BaseModel):
    first: Metric
    second: Metric
    difference: Metric  # second minus first


class Comparison(BaseModel):
    first: Summary
    second: Summary
    shared_tasks: int
    changes: list[Difference]
    pairs: list[tuple[TaskResult, TaskResult]] = Field(exclude=True)


def compare(first: Path, second: Path) -> Comparison:
    (one, its_rows), (other, other_rows) = load_evaluation(first), load_evaluation(second)
    by_task = {(row.id, row.question): row for row in other_rows}
    pairs = [(row, by_task[row.id, row.question]) for row in its_rows if (row.id, row.question) in by_task]
    if not pairs:
        raise UsageError(f"{first} and {second} have no task in common.")
    changes, given = [], {each.name for each in other.measures}
    for name, scale in ((each.name, each.scale) for each in one.measures if each.name in given):
        judged = [(a.scores[name], b.scores[name]) for a, b in pairs if name in a.scores and name in b.scores]
        before, after = [a for a, _ in judged], [b for _, b in judged]
        was, now = measure(name, before, scale), measure(name, after, scale)
        if was and now and (change := difference(name, before, after)):
            changes.append(Difference(first=was, second=now, difference=change))
    if not changes:
        raise UsageError(f"{first} and {second} have no score in common.")
    return Comparison(first=one, second=other, shared_tasks=len(pairs), changes=changes, pairs=pairs)
