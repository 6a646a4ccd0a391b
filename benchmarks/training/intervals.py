from collections.abc import Hashable, Sequence

import numpy as np

RESAMPLES = 10_000


def mean(values: Sequence[float]) -> float:
    return round(float(np.mean(values)), 3)


def gain(before: Sequence[float], after: Sequence[float], groups: Sequence[Hashable] = ()) -> dict:
    """The mean difference on the same questions, with its 95% bootstrap interval.

    Where questions come in `groups` that may fare alike, a second interval resamples whole groups.
    """
    differences = np.subtract(after, before, dtype=float)
    figures = {"mean": mean(differences), "interval": _interval(differences, range(len(differences)))}
    return figures | ({"interval_by_group": _interval(differences, groups)} if groups else {})


def _interval(differences: np.ndarray, groups: Sequence[Hashable]) -> list[float]:
    numbers = list(map(list(dict.fromkeys(groups)).index, groups))
    sums, sizes = np.bincount(numbers, differences), np.bincount(numbers)
    drawn = np.random.default_rng(0).choice(len(sizes), (RESAMPLES, len(sizes)))
    return np.quantile(sums[drawn].sum(axis=1) / sizes[drawn].sum(axis=1), [0.025, 0.975]).round(3).tolist()
