from collections.abc import Sequence

import numpy as np

RESAMPLES = 10_000


def mean(values: Sequence[float]) -> float:
    return round(float(np.mean(values)), 3)


def gain(before: Sequence[float], after: Sequence[float]) -> dict:
    """The mean difference on the same questions, with its 95% bootstrap interval."""
    differences = np.subtract(after, before, dtype=float)
    means = np.random.default_rng(0).choice(differences, (RESAMPLES, len(differences))).mean(axis=1)
    return {"mean": mean(differences), "interval": np.quantile(means, [0.025, 0.975]).round(3).tolist()}
