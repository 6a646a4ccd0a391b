"""Means with 95% intervals, and paired differences between two evaluations."""

from collections.abc import Sequence
from math import sqrt

import numpy as np

from factbound.evals.results import Measure, Score

Z = 1.959964
RESAMPLES = 2000
FEWEST = 5  # tasks; the resamples of fewer say nothing of the spread


def measure(name: str, scores: Sequence[Score], scale: tuple[float, float]) -> Measure | None:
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
    return Measure(name=name, value=value, low=low, high=high, tasks=len(scores), scale=scale)


def difference(name: str, first: Sequence[Score], second: Sequence[Score]) -> Measure | None:
    """Second minus first, on the same tasks in the same order. Both are resampled alike."""
    if not all(any(score.weight for score in scores) for scores in (first, second)):
        return None
    value, low, high = _pooled(second) - _pooled(first), None, None
    if len(first) >= FEWEST:
        low, high = _middle(_resampled(second) - _resampled(first))
    reach = max(abs(end or 0) for end in (value, low, high)) or 1
    return Measure(name=name, value=value, low=low, high=high, tasks=len(first), scale=(-reach, reach))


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
