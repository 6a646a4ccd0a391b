"""Fits the calibration: a ridge probe on token states, a logistic score, and a threshold on that."""

from collections import Counter
from collections.abc import Callable, Collection, Sequence

import numpy as np
from sklearn.linear_model import LogisticRegression

from benchmarks.verifier.examples import Example
from factbound.checking.entailment import Calibration, Logistic, confidence, features_of

FOLDS = 5
# ExpertQA's labels are the noisiest. No person labelled the astronomy claims.
SET_WEIGHTS = {"wice": 1, "attributionbench": 1, "expertqa": 0.3, "astronomy": 0.15}
RIDGE = 1.0
PENALTY = 0.05  # scikit-learn's C, on standardised features
FALSE_ACCEPTS = 0.035  # aimed below 5%, since new claims will differ from these
STRICT_SETS = ("wice", "attributionbench")

Cell = tuple[str, int]  # a subset and a fold


class Fitter:
    def __init__(self, examples: Sequence[Example]) -> None:
        self._examples = examples
        counts = Counter((each.set, each.supported) for each in examples)
        weights = np.array([SET_WEIGHTS[each.set] / counts[each.set, each.supported] for each in examples])
        self._weights = weights / weights.mean()
        states = [np.concatenate([reading.states for reading in each.readings]) for each in examples]
        sample = np.concatenate(states[::5]).astype(np.float32)
        self._mean, self._spread = sample.mean(0), sample.std(0)
        self._cells = [(each.subset, each.group % FOLDS) for each in examples]
        self._sums = {cell: self._normal_equations(cell, states) for cell in sorted(set(self._cells))}

    def fit(self, keep: Callable[[str, int], bool] = lambda subset, fold: True) -> Calibration:
        """On the subsets and folds that `keep` accepts. The score is fitted on what its probe never saw."""
        cells = [cell for cell in self._sums if keep(*cell)]
        probes = {
            fold: self._probe([cell for cell in cells if cell[1] != fold])
            for fold in {cell[1] for cell in cells}
        }
        kept = [number for number, cell in enumerate(self._cells) if cell in cells]
        examples = [self._examples[number] for number in kept]
        features = [
            features_of([probes[each.group % FOLDS].look(reading) for reading in each.readings], each.words)
            for each in examples
        ]
        calibration = self._probe(cells)
        calibration.score = _logistic(features, [each.supported for each in examples], self._weights[kept])
        calibration.sure = _sure(examples, [confidence(calibration.score(row), row) for row in features])
        return calibration

    def _normal_equations(self, cell: Cell, states: list[np.ndarray]) -> tuple[np.ndarray, np.ndarray, float]:
        """Every token of a true claim is supported. In a false one, those that the premise lacks are not."""
        rows, targets, weights = [], [], []
        for number, each in enumerate(self._examples):
            if self._cells[number] == cell:
                chosen = states[number] if each.supported else states[number][each.absent]
                rows.append(chosen)
                targets += [1 if each.supported else -1] * len(chosen)
                weights += [self._weights[number] / len(states[number])] * len(chosen)
        standard = (np.concatenate(rows) - self._mean) / self._spread
        matrix = np.column_stack(
            [standard, np.full(len(standard), 10, np.float32)]
        )  # a barely penalised bias
        weighted = matrix.T * np.float32(weights)
        return weighted @ matrix, weighted @ np.float32(targets), sum(weights)

    def _probe(self, cells: Collection[Cell]) -> Calibration:
        gram, moments, weight = (sum(self._sums[cell][part] for cell in cells) for part in range(3))
        *standard, bias = np.linalg.solve(gram + RIDGE * weight * np.eye(len(moments)), moments)
        probe = (np.array(standard) / self._spread).round(6)
        offset = round(float(10 * bias - probe @ self._mean), 5)
        return Calibration(score=Logistic(bias=0, weights={}), probe=probe.tolist(), probe_bias=offset)


def _logistic(features: list[dict[str, float]], labels: list[bool], weights: np.ndarray) -> Logistic:
    # Over a long, loosely related premise the raw verdict runs low, so it enters only as "doubt".
    names = [name for name in features[0] if name != "entailed"]
    matrix = np.array([[row[name] for name in names] for row in features], float)
    mean, spread = matrix.mean(0), matrix.std(0)
    model = LogisticRegression(C=PENALTY).fit((matrix - mean) / spread, labels, sample_weight=weights)
    slopes = (model.coef_[0] / spread).round(4)
    bias = round(float(model.intercept_[0] - slopes @ mean), 4)
    return Logistic(bias=bias, weights=dict(zip(names, slopes.tolist(), strict=True)))


def _sure(examples: list[Example], confidences: list[float]) -> float:
    cuts = []
    for name in STRICT_SETS:
        false = [
            -100 if each.case.inspection.findings else value
            for each, value in zip(examples, confidences, strict=True)
            if each.set == name and not each.supported
        ]
        cuts += [float(np.quantile(false, 1 - FALSE_ACCEPTS))] if false else []
    return round(max(cuts), 4)
