"""Scores a claim beside a premise by local entailment models and word overlap, calibrated together.

`python -m benchmarks verifier --fit` writes the calibration.
"""

import math
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property
from itertools import pairwise
from pathlib import Path
from typing import TYPE_CHECKING, Literal, NamedTuple

from pydantic import BaseModel

from factbound.checking.cache import AnswerCache, key_of
from factbound.checking.context import Frame, names_a_cost, stated
from factbound.checking.evidence import Premise, Shortlist, plain, premise_of
from factbound.checking.names import missing_names
from factbound.checking.rules import RuleResults
from factbound.checking.wording import length, term_set, without_connective, words
from factbound.core.documents import Span
from factbound.reading.sentences import split_sentences

if TYPE_CHECKING:
    from factbound.models.local.catalogue import ModelSpec
    from factbound.models.local.entailment import Entailment

Pair = tuple[str, str]  # a premise and a claim
ScorerModel = Literal["first", "second", "multilingual"]
CALIBRATION = Path(__file__).with_name("calibration.json")
PART_WORDS = 55
STRETCH = 4  # tokens
NEAR = 3  # words


@dataclass(frozen=True)
class Candidate:
    """A claim beside one choice of evidence, and what the rules make of the two."""

    claim: str
    language: str
    premise: Premise
    rules: RuleResults

    @property
    def english(self) -> bool:
        return {self.language, *map(self.premise.sources.language, self.premise.read)} == {"en"}

    @cached_property
    def main(self) -> Span:
        """The span that has most of the claim, its values above all."""
        wanted, valued = term_set(self.rules.restated), {each.span for _, each in self.rules.matches}
        return max(
            self.premise.spans, key=lambda span: len(wanted & term_set(stated(span))) + 2 * (span in valued)
        )

    @property
    def main_coverage(self) -> float:
        """The share of the claim's words that the main span has, with its setting and antecedent."""
        return premise_of(self.claim, [self.main], self.premise.sources).coverage

    @property
    def frame(self) -> Frame | None:
        return self.premise.sources.frame(self.main)

    @cached_property
    def pairs(self) -> list[Pair]:
        """A long claim is read in parts, each beside its own evidence."""
        claim, used = without_connective(self.rules.restated), {*self.rules.spans, *self.rules.compared}
        # Values that nothing needs only distract a model.
        context = tuple(span for span in self.premise.context if not span.value or span in used)
        premise = replace(self.premise, context=context)
        worked = [f"{each}." for each in (*self.rules.workings, *self.rules.comparisons)]
        if length(claim) <= PART_WORDS:
            text = premise.text
            for cell in premise.read:
                if cell.value and cell.value.period == cell.row_label != "" and cell.column_label:
                    # A model reads a year that names a row as one more number, unless it is told.
                    told = f"In {cell.row_label}, {cell.column_label} was {cell.shown}"
                    text = text.replace(f"{cell.labels}: {cell.shown}", told)
            for date, name in self.rules.periods.items():
                text = text.replace(date, name)
            for cell in self.rules.outflows:
                text = (
                    text.replace(cell.shown, cell.shown.lstrip("-−"))
                    if names_a_cost(cell.row_label)
                    else text
                )
            return [(" ".join([text, *worked]), claim)]
        parts: list[str] = []
        for start, end in split_sentences(claim, self.language):
            pieces = claim[start:end].split()
            size = math.ceil(len(pieces) / math.ceil(len(pieces) / PART_WORDS))
            parts += [" ".join(pieces[first : first + size]) for first in range(0, len(pieces), size)]
        quoted = {plain(span.text) for span in premise.read}
        return [
            (" ".join([Shortlist(part, premise.read, premise.sources).wide().text, *worked]), part)
            for part in [part for part in parts if plain(part) not in quoted] or parts[:1]
        ]

    @cached_property
    def wording(self) -> dict[str, float]:
        """How much of the claim stands in the premise, and in the same order."""
        premise, rules = self.premise, self.rules
        ours = [word.term for word in words(rules.restated) if word.term] or [""]
        theirs = [word.term for word in words(" ".join([premise.text, *rules.workings])) if word.term]
        near = {
            (term, other)
            for place, term in enumerate(theirs)
            for other in theirs[max(place - NEAR, 0) : place + NEAR + 1]
        }
        return {
            "best_span": max(
                _share([term in term_set(stated(span)) for term in ours]) for span in premise.spans
            ),
            "neighbours": _share([pair in near for pair in pairwise(ours)] or [ours[0] in theirs]),
            "wrong_number": any(each.rule != "quotation" for each in rules.objections),
            "new_name": self.english and bool(missing_names(self.claim, premise.text)),
        }


def _share(hits: Sequence[bool]) -> float:
    return sum(hits) / len(hits)


class PairScores(NamedTuple):
    """What an entailment model saw in one part of a claim."""

    entailed: float  # log odds
    contradicted: float
    support: list[float]  # for each token, from about -1 (not borne out) to 1
    offsets: list[list[int]]

    @property
    def weakest_stretch(self) -> tuple[float, int, int]:
        """The mean support of the least supported run of tokens, and where it starts and ends."""
        size = min(STRETCH, len(self.support))
        means = [
            sum(self.support[first : first + size]) / size for first in range(len(self.support) - size + 1)
        ]
        first = means.index(min(means))
        return means[first], self.offsets[first][0], self.offsets[first + size - 1][1]


class ModelScore(NamedTuple):
    """One model's result for a whole claim, which is only as strong as its weakest part."""

    score: float  # calibrated: at 0.5, support is as likely as not
    entailed: float
    contradicted: float
    weakest: str  # the words that are least borne out
    model: ScorerModel
    first: float = 0  # the first model's odds of entailment


class Logistic(BaseModel):
    bias: float
    weights: dict[str, float]

    def __call__(self, features: Mapping[str, float]) -> float:
        logit = self.bias + sum(weight * features[name] for name, weight in self.weights.items())
        return (1 + math.tanh(logit / 2)) / 2


class ModelCalibration(BaseModel):
    score: Logistic
    probe_bias: float
    probe: list[float]  # reads from a token's state whether the premise bears the token out

    def scores(self, read: "Entailment") -> PairScores:
        support = read.states.astype(float) @ self.probe + self.probe_bias
        odds = round(read.entailed, 3), round(read.contradicted, 3)
        return PairScores(*odds, support.round(3).tolist(), read.offsets.tolist())


class Calibration(BaseModel):
    first: ModelCalibration
    second: ModelCalibration  # its score also takes the first model's features


@cache
def shipped() -> Calibration:
    return Calibration.model_validate_json(CALIBRATION.read_bytes())


def features_of(
    parts: Sequence[PairScores], wording: Mapping[str, float], prefix: str = ""
) -> dict[str, float]:
    support = sorted(value for part in parts for value in part.support)
    entailed = min(part.entailed for part in parts)
    lowest = support[: max(len(support) // 4, 2)]
    features = {
        "entailed": entailed,
        # The model's doubt counts most where one sentence has nearly all of the claim's words.
        "doubt": min(entailed, 0) * wording["best_span"] ** 2,
        "support": sum(support) / len(support),
        "lowest_support": sum(lowest) / len(lowest),
        "weakest_stretch": min(part.weakest_stretch[0] for part in parts),
    }
    return {**wording, **{prefix + name: value for name, value in features.items()}}


def spec_of(model: ScorerModel) -> "ModelSpec":
    from factbound.models.local import entailment

    return {"first": entailment.BASE, "second": entailment.LARGE, "multilingual": entailment.MULTILINGUAL}[
        model
    ]


class EntailmentScorer:
    """Only the benchmark, which fits calibrations and keeps the models' states, passes the last two."""

    def __init__(
        self,
        cache: AnswerCache,
        calibration: Calibration | None = None,
        entail: "Callable[[Sequence[Pair], ModelSpec], list[Entailment]] | None" = None,
    ) -> None:
        self._cache, self._calibration, self._entail = cache, calibration or shipped(), entail
        self._version = key_of(self._calibration.first.probe, self._calibration.second.probe)

    def score(self, candidate: Candidate, model: ScorerModel) -> ModelScore:
        parts = self.read(candidate.pairs, model)
        entailed, contradicted = (
            min(part.entailed for part in parts),
            max(part.contradicted for part in parts),
        )
        if model == "multilingual":  # no labelled claims have calibrated it
            return ModelScore((1 + math.tanh(entailed / 2)) / 2, entailed, contradicted, "", model, entailed)
        features = features_of(self.read(candidate.pairs, "first"), candidate.wording)
        if model == "second":
            features |= features_of(parts, candidate.wording, "second_")
        (_, start, end), claim = min(
            (part.weakest_stretch, claim) for part, (_, claim) in zip(parts, candidate.pairs, strict=True)
        )
        weakest = [
            word[0] for word in re.finditer(r"\S+", claim) if word.start() < end and start < word.end()
        ]
        score = getattr(self._calibration, model).score(features)
        return ModelScore(
            score, entailed, contradicted, " ".join(weakest).strip(",.;"), model, features["entailed"]
        )

    def read(self, pairs: Sequence[Pair], model: ScorerModel = "first") -> list[PairScores]:
        from factbound.models.local import entailment

        keys = [key_of(spec_of(model), self._version, *pair) for pair in pairs]
        known = self._cache.recall(keys)
        if new := {key: pair for key, pair in zip(keys, pairs, strict=True) if key not in known}:
            read = (self._entail or entailment.entail)(list(new.values()), spec_of(model))
            if model == "multilingual":
                found = [PairScores(each.entailed, each.contradicted, [], []) for each in read]
            else:
                found = list(map(getattr(self._calibration, model).scores, read))
            known |= dict(zip(new, found, strict=True))
            self._cache.keep({key: known[key] for key in new})
        return [PairScores(*known[key]) for key in keys]
