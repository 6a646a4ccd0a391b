"""Fits the calibration of each model: a ridge probe on its token states, and a logistic score."""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from sklearn.linear_model import LogisticRegression

from benchmarks.verifier import labelled, planting, textbook
from factbound.checking import Statement
from factbound.checking.cache import key_of
from factbound.checking.claim_rows import claim_row
from factbound.checking.claims import ClaimCheck
from factbound.checking.context import DocumentSet
from factbound.checking.entailment import (
    Calibration,
    Candidate,
    Logistic,
    ModelCalibration,
    Pair,
    features_of,
    spec_of,
)
from factbound.checking.evidence import SpanIndex
from factbound.checking.wording import words
from factbound.core.documents import Document
from factbound.models.local.entailment import Entailment

FOLDS = 5
DEVELOPMENT_SEED = 0
SET_WEIGHTS = {"wice": 1, "attributionbench": 1, "astronomy": 0.2}  # no person labelled the last
UNRULED = ("opposite", "fact added", "name")  # planted errors that only a model can see
RIDGE = 1.0
PENALTY = 0.05  # scikit-learn's C, on standardised features
PREFIXES = {"first": "", "second": "second_"}

Cell = tuple[str, int]  # a subset and a fold


@dataclass
class Example:
    set: str
    cell: Cell  # claims on one piece of evidence share a fold
    supported: bool
    candidate: Candidate
    readings: dict[str, list[Entailment]]  # by model, for each part of the claim


def fold_of(document: Document) -> int:
    return int(key_of(document.source.id), 16) % FOLDS


def examples() -> list[Example]:
    """The labelled claims and the astronomy sentences for development, beside their first evidence."""
    sampled = {row["claim"] for name in labelled.FITTED for row in labelled.sample(name)}
    found = []
    for name, subset, supported, statement, document in _claims():
        check = ClaimCheck(statement, DocumentSet({document.source.id: document}), SpanIndex())
        if not check.settled() and (candidate := next(check.candidates(), None)) and candidate.english:
            models = PREFIXES if statement.text in sampled or name == "astronomy" else ["first"]
            readings: dict[str, list[Entailment]] = {model: [] for model in models}
            found.append(Example(name, (subset, fold_of(document)), supported, candidate, readings))
    for model in PREFIXES:
        read = [each for each in found if model in each.readings]
        results = iter(
            labelled.kept_entail([pair for each in read for pair in each.candidate.pairs], spec_of(model))
        )
        for each in read:
            each.readings[model] = [next(results) for _ in each.candidate.pairs]
    return found


def _claims() -> Iterator[tuple[str, str, bool, Statement, Document]]:
    for row in labelled.rows():
        yield row["set"], row["subset"], row["supported"], *claim_row(row, 0).to_check()
    rewordings = textbook.rewordings("development")
    for span, text in rewordings.items():
        yield "astronomy", "astronomy", True, Statement(text, (span,)), textbook.pages()[span.source]
    changes = {kind: planting.OTHER_ERRORS[kind] for kind in UNRULED}
    for planted in planting.plant_in_rewordings(changes, rewordings, DEVELOPMENT_SEED):
        yield "astronomy", "astronomy", False, planted.statement, planted.document


class Fitter:
    def __init__(self, examples: Sequence[Example]) -> None:
        self._examples = {model: [each for each in examples if model in each.readings] for model in PREFIXES}
        self._probes = {model: _Probe(read, _weights(read), model) for model, read in self._examples.items()}

    def fit(self, keep: Callable[[str, int], bool] = lambda subset, fold: True) -> Calibration:
        """On the subsets and folds that `keep` accepts. A score is fitted on what its probes never saw."""
        features: dict[int, dict[str, float]] = defaultdict(dict)
        fitted = {}
        for model, probe in self._probes.items():
            examples = [each for each in self._examples[model] if keep(*each.cell)]
            cells = {each.cell for each in examples}
            folds = {fold for _, fold in cells}
            unseen = {fold: probe.fit([each for each in cells if each[1] != fold]) for fold in folds}
            for each in examples:
                parts = list(map(unseen[each.cell[1]].scores, each.readings[model]))
                features[id(each)] |= features_of(parts, each.candidate.wording, PREFIXES[model])
            rows, labels = [features[id(each)] for each in examples], [each.supported for each in examples]
            fitted[model] = probe.fit(cells)
            fitted[model].score = _logistic(rows, labels, _weights(examples))
        return Calibration(**fitted)


def _weights(examples: Sequence[Example]) -> np.ndarray:
    counts = Counter((each.set, each.supported) for each in examples)
    weights = np.array([SET_WEIGHTS[each.set] / counts[each.set, each.supported] for each in examples])
    return np.asarray(weights / weights.mean())


class _Probe:
    """Every token of a true claim is supported. In a false one, those that the premise lacks are not."""

    def __init__(self, examples: Sequence[Example], weights: np.ndarray, model: str) -> None:
        states = [np.concatenate([reading.states for reading in each.readings[model]]) for each in examples]
        sample = np.concatenate(states[::5]).astype(np.float32)
        self._mean, self._spread = sample.mean(0), sample.std(0)
        self._sums = {}
        for cell in {each.cell for each in examples}:
            rows, targets, shares = [], [], []
            for each, tokens, weight in zip(examples, states, weights, strict=True):
                if each.cell == cell:
                    absent = np.concatenate(list(map(_absent, each.candidate.pairs, each.readings[model])))
                    rows.append(tokens if each.supported else tokens[absent])
                    targets += [1 if each.supported else -1] * len(rows[-1])
                    shares += [weight / len(tokens)] * len(rows[-1])
            standard = (np.concatenate(rows) - self._mean) / self._spread
            bias = np.full(len(standard), 10, np.float32)  # so large that it is barely penalised
            matrix = np.column_stack([standard, bias])
            weighted = matrix.T * np.float32(shares)
            self._sums[cell] = weighted @ matrix, weighted @ np.float32(targets), sum(shares)

    def fit(self, cells: Collection[Cell]) -> ModelCalibration:
        gram, moments, weight = (sum(self._sums[cell][part] for cell in sorted(cells)) for part in range(3))
        *standard, bias = np.linalg.solve(gram + RIDGE * weight * np.eye(len(moments)), moments)
        probe = (np.array(standard) / self._spread).round(6)
        offset = round(float(10 * bias - probe @ self._mean), 5)
        return ModelCalibration(score=Logistic(bias=0, weights={}), probe=probe.tolist(), probe_bias=offset)


def _absent(pair: Pair, reading: Entailment) -> np.ndarray:
    """For each token of the claim, whether the premise lacks its word."""
    premise, claim = pair
    given = {word.term or word.lower for word in words(premise)}
    lacking = [word for word in words(claim) if (word.term or word.lower) not in given]
    return np.array(
        [any(word.start < end and start < word.end for word in lacking) for start, end in reading.offsets]
    )


def _logistic(features: list[dict[str, float]], labels: list[bool], weights: np.ndarray) -> Logistic:
    # Over a long, loosely related premise the first model's verdict runs low, so it enters only as "doubt".
    names = [name for name in features[0] if name != "entailed"]
    matrix = np.array([[row[name] for name in names] for row in features], float)
    mean, spread = matrix.mean(0), matrix.std(0)
    model = LogisticRegression(C=PENALTY).fit((matrix - mean) / spread, labels, sample_weight=weights)
    slopes = (model.coef_[0] / spread).round(4)
    bias = round(float(model.intercept_[0] - slopes @ mean), 4)
    return Logistic(bias=bias, weights=dict(zip(names, slopes.tolist(), strict=True)))
