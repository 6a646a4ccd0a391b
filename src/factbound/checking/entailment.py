"""Scores a claim by a local entailment model and word overlap, calibrated together."""

import math
import re
from collections.abc import Callable, Mapping, Sequence
from functools import cache, cached_property
from itertools import pairwise
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from pydantic import BaseModel

from factbound.checking.cache import AnswerCache, key_of
from factbound.checking.cases import Candidate, ModelScore
from factbound.checking.evidence import choose, plain, stated
from factbound.checking.quantities import find_quantities
from factbound.checking.wording import length, term_set, without_connective, words
from factbound.reading.sentences import split_sentences

Pair = tuple[str, str]  # a premise and a claim
PART_WORDS = 55
STRETCH = 4  # tokens
NEAR = 3  # words


class PairScores(NamedTuple):
    """What the entailment model saw in one part of a claim."""

    entailed: float  # log odds
    contradicted: float
    support: list[float]  # for each token, from about -1 (not borne out) to 1
    offsets: list[list[int]]


def pairs_of(case: Candidate) -> list[Pair]:
    """A long claim is read in parts, each beside its own evidence."""
    claim = without_connective(case.inspection.restated)
    parts: list[str] = []
    sentences = split_sentences(claim, "en") if length(claim) > PART_WORDS else [(0, len(claim))]
    for start, end in sentences:
        pieces = claim[start:end].split()
        size = math.ceil(len(pieces) / math.ceil(len(pieces) / PART_WORDS))
        parts += [" ".join(pieces[first : first + size]) for first in range(0, len(pieces), size)]
    excerpt = case.excerpt
    quoted = {plain(span.text) for span in excerpt.read}
    parts = [part for part in parts if plain(part) not in quoted] or parts[:1]
    excerpts = (
        [excerpt]
        if length(claim) <= PART_WORDS
        else [choose(part, excerpt.read, excerpt.sources) for part in parts]
    )
    workings = [f"{working}." for working in case.inspection.workings]
    return [(" ".join([each.text, *workings]), part) for each, part in zip(excerpts, parts, strict=True)]


def weakest_stretch(look: PairScores) -> tuple[float, int, int]:
    """The mean support of the least supported run of tokens, and where it starts and ends."""
    size = min(STRETCH, len(look.support))
    means = [sum(look.support[first : first + size]) / size for first in range(len(look.support) - size + 1)]
    first = means.index(min(means))
    return means[first], look.offsets[first][0], look.offsets[first + size - 1][1]


def features_of(looks: Sequence[PairScores], wording: dict[str, float]) -> dict[str, float]:
    """A claim is only as strong as its weakest part."""
    support = sorted(value for look in looks for value in look.support)
    entailed = min(look.entailed for look in looks)
    lowest = support[: max(len(support) // 4, 2)]
    return {
        **wording,
        "entailed": entailed,
        # The model's doubt counts most where one sentence has nearly all of the claim's words.
        "doubt": min(entailed, 0) * wording["best_span"] ** 2,
        "support": sum(support) / len(support),
        "lowest_support": sum(lowest) / len(lowest),
        "weakest_stretch": min(weakest_stretch(look)[0] for look in looks),
    }


def word_features(case: Candidate) -> dict[str, float]:
    excerpt, findings = case.excerpt, case.inspection.findings
    # A quantity that the rules have matched is covered, however it is spelt.
    matched = () if any(finding.rule == "number" for finding in findings) else find_quantities(case.claim)
    respelt = {
        word.term for word in words(case.claim) for each in matched if each.start <= word.start < each.end
    }
    respelt -= term_set(excerpt.text)
    ours = [word.term for word in words(case.claim) if word.term and word.term not in respelt] or [""]
    theirs = [word.term for word in words(" ".join([excerpt.text, *case.inspection.workings])) if word.term]
    given = set(theirs)
    near = {
        (term, other)
        for place, term in enumerate(theirs)
        for other in theirs[max(place - NEAR, 0) : place + NEAR + 1]
    }
    return {
        "best_span": max(_share([term in term_set(stated(span)) for term in ours]) for span in excerpt.spans),
        "neighbours": _share([pair in near for pair in pairwise(ours)] or [ours[0] in given]),
        "wrong_number": any(finding.binding and finding.rule in ("number", "date") for finding in findings),
        "new_name": any(finding.rule == "name" for finding in findings),
    }


def _share(hits: Sequence[bool]) -> float:
    return sum(hits) / len(hits)


if TYPE_CHECKING:
    from factbound.models.local.entailment import Entailment

FILE = Path(__file__).with_name("calibration.json")
ENTAILED = 4  # log odds; more adds no confidence
ENTAILMENT_WEIGHT = 2


class Logistic(BaseModel):
    bias: float
    weights: dict[str, float]

    def __call__(self, features: Mapping[str, float]) -> float:
        logit = self.bias + sum(weight * features[name] for name, weight in self.weights.items())
        return (1 + math.tanh(logit / 2)) / 2


class Calibration(BaseModel):
    score: Logistic
    sure: float = math.inf  # the `confidence` from which the verdict is `supported`
    probe_bias: float
    probe: list[float]  # reads from a token's state whether the premise bears the token out

    def is_sure(self, score: float, features: Mapping[str, float]) -> bool:
        return confidence(score, features) >= self.sure

    def look(self, reading: "Entailment") -> PairScores:
        support = reading.states.astype(float) @ self.probe + self.probe_bias
        odds = (round(value, 3) for value in (reading.entailed, reading.contradicted))
        return PairScores(next(odds), next(odds), support.round(3).tolist(), reading.offsets.tolist())


def confidence(score: float, features: Mapping[str, float]) -> float:
    """The score forgives one wrong word in a close copy. The model's verdict doesn't, so both count."""
    odds = math.log(max(score, 1e-9) / max(1 - score, 1e-9))
    return odds + ENTAILMENT_WEIGHT * min(features["entailed"], ENTAILED)


@cache
def shipped() -> Calibration:
    return Calibration.model_validate_json(FILE.read_bytes())


if TYPE_CHECKING:
    from factbound.models.local.entailment import Entailment

PAIRS_AT_ONCE = 64
REFUTED = 3  # log odds of contradiction
SAME_SUBJECT = 0.6  # the share of the claim's words that one span has


class EntailmentScorer:
    """Only the benchmark, which fits calibrations and keeps the model's states, passes the last two."""

    def __init__(
        self,
        memory: AnswerCache,
        calibration: Calibration | None = None,
        entail: "Callable[[Sequence[Pair]], list[Entailment]] | None" = None,
    ) -> None:
        self._memory, self._calibration, self._entail = memory, calibration or shipped(), entail

    def read(self, cases: Sequence[Candidate]) -> None:
        parts = [
            (case, pairs_of(case))
            for case in cases
            if case.english and case.excerpt.spans and not case.contradicted
        ]
        every = iter(self.look([pair for _, pairs in parts for pair in pairs]))
        for case, pairs in parts:
            looks = [next(every) for _ in pairs]
            features = features_of(looks, word_features(case))
            score = self._calibration.score(features)
            # Among loosely related sentences the model sees contradictions that aren't there.
            refuted = (
                max(look.contradicted for look in looks) > REFUTED and features["best_span"] >= SAME_SUBJECT
            )
            # But for a word such as "However", it may be the source's own sentence.
            own = {plain(span.text) for span in case.excerpt.spans}
            evident = case.inspection.computed or all(plain(part) in own for _, part in pairs)
            sure = not refuted and (self._calibration.is_sure(score, features) or (evident and score > 0.5))
            case.reading = ModelScore(score, sure, refuted, _weakest_words(pairs, looks))

    def look(self, pairs: Sequence[Pair]) -> list[PairScores]:
        if not pairs:
            return []
        from factbound.models.local import entailment

        keys = [key_of(entailment.BASE, self._version, *pair) for pair in pairs]
        known = self._memory.recall(keys)
        new = [(key, pair) for key, pair in dict(zip(keys, pairs, strict=True)).items() if key not in known]
        for start in range(0, len(new), PAIRS_AT_ONCE):
            batch = dict(new[start : start + PAIRS_AT_ONCE])
            readings = (self._entail or entailment.entail)(list(batch.values()))
            found = dict(zip(batch, map(self._calibration.look, readings), strict=True))
            self._memory.keep(found)
            known |= found
        return [PairScores(*known[key]) for key in keys]

    @cached_property
    def _version(self) -> str:
        return key_of(self._calibration.probe)


def may_refute(case: Candidate) -> bool:
    """Whether a reading could overturn a judge's yes: the claim is a near copy that changes something."""
    if case.reading or not case.english or not case.near_copy:
        return False
    # What only leaves words out cannot say the opposite, unless it leaves out those that the rules watch.
    theirs = iter([word.lower for word in words(case.excerpt.text)])
    abridged = all(word.lower in theirs for word in words(without_connective(case.inspection.restated)))
    changed = bool(case.inspection.findings) or not abridged
    return changed and word_features(case)["best_span"] >= SAME_SUBJECT


def _weakest_words(pairs: Sequence[Pair], looks: Sequence[PairScores]) -> str:
    (_, start, end), part = min(
        (weakest_stretch(look), part) for look, (_, part) in zip(looks, pairs, strict=True)
    )
    return " ".join(
        word[0] for word in re.finditer(r"\S+", part) if word.start() < end and start < word.end()
    ).strip(",.;")
