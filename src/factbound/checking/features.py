"""The few measurements from which a claim's score is calibrated."""

import math
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

from factbound.checking.cases import Case
from factbound.checking.choosing import choose
from factbound.checking.evidence import stated
from factbound.checking.quantities import find_quantities
from factbound.checking.quotation import plain
from factbound.checking.wording import length, term_set, without_connective, words
from factbound.reading.sentences import split_sentences

Pair = tuple[str, str]  # a premise and a claim
PART_WORDS = 55
STRETCH = 4  # tokens
NEAR = 3  # words


class Look(NamedTuple):
    """What the entailment model saw in one part of a claim."""

    entailed: float  # log odds
    contradicted: float
    support: list[float]  # for each token, from about -1 (not borne out) to 1
    offsets: list[list[int]]


def pairs_of(case: Case) -> list[Pair]:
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


def weakest_stretch(look: Look) -> tuple[float, int, int]:
    """The mean support of the least supported run of tokens, and where it starts and ends."""
    size = min(STRETCH, len(look.support))
    means = [sum(look.support[first : first + size]) / size for first in range(len(look.support) - size + 1)]
    first = means.index(min(means))
    return means[first], look.offsets[first][0], look.offsets[first + size - 1][1]


def features_of(looks: Sequence[Look], wording: dict[str, float]) -> dict[str, float]:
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


def word_features(case: Case) -> dict[str, float]:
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
