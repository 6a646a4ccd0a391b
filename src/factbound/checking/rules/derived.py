"""Values that a claim works out from its source: a difference, sum, ratio or share, recomputed here."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain, combinations, permutations
from typing import NamedTuple

from factbound.checking.quantities import Quantity
from factbound.checking.rules.matching import comparable, states
from factbound.checking.rules.mentions import Mention
from factbound.checking.units import NO_UNIT, PERCENT, POINTS, TIMES, Unit, read_unit
from factbound.checking.wording import term_set, vocabulary

MOST_OPERANDS = 8  # among more, some pair would give any value by chance
_RISE = vocabulary(
    "rose, ris\\w+, gr[eo]w\\w*, increas\\w+, gain\\w*, climb\\w+, jump\\w*, up, doubled, tripled"
)
FALL = vocabulary(
    "fell, fall\\w*, drop\\w*, decreas\\w*, declin\\w*, shr[aiu]nk\\w*, down, contract\\w*, reduc\\w*, cut"
)
_DIFFERENCE = vocabulary(
    "than, by, differ\\w*, gap, apart, later, earlier, after, before, more, fewer, less, lasted, aged?"
)
_MORE = vocabulary("more, higher, larger, greater, bigger, longer, heavier, taller, wider, faster")
_LESS = vocabulary("less, fewer, lower, smaller, shorter, lighter, narrower, slower")
_COMPARED = re.compile(r"\b(?:than|as \w+(?: \w+)? as)\b(?! \W?\d)")
_SUM = vocabulary("total\\w*, together, combined, in all, sum, altogether, between them, overall, both")
_MEAN = vocabulary("average[ds]?, mean")
_YEARS = read_unit("years")[0]


class Derivation(NamedTuple):
    value: float
    unit: Unit
    operands: tuple[Mention, ...]
    working: str
    directed: bool = True  # code has also checked which operand the claim calls the greater


def derive(wanted: Quantity, claim: str, given: Sequence[Mention]) -> Derivation | None:
    """How the claim's value follows from the source's, if its words say that it was worked out."""
    exact = [each for each in given if each.quantity.bound in ("exact", "about")]
    operands = [each for each in exact if each.quantity.kind in ("amount", "year")][:MOST_OPERANDS]
    rounded = replace(wanted, bound="about") if wanted.bound == "exact" and not wanted.spelt else wanted
    pairs = (pair for pair in permutations(operands, 2) if comparable(pair[0].quantity, pair[1].quantity))
    totals = _totals(claim, [each for each in operands if each.quantity.kind == "amount"])
    for each in chain((found for pair in pairs for found in _comparisons(claim, *pair)), totals):
        result = Quantity(each.value, 0, each.unit, "", 0, 0)
        fits = states(result, wanted) or (states(result, rounded) and wanted.step == wanted.roundness)
        if fits and (
            each.unit.dimension == wanted.unit.dimension or (wanted.unit == NO_UNIT and each.unit != TIMES)
        ):
            texts = (operand.quantity.text for operand in each.operands)
            return each._replace(working=each.working.format(wanted.text, *texts))
    return None


def _comparisons(claim: str, base: Mention, other: Mention) -> Iterator[Derivation]:
    first, second, pair = base.quantity.value, _value(other, base), (base, other)
    unit, change = base.quantity.unit, second - first
    if base.quantity.kind == "year":
        yield from [Derivation(change, _YEARS, pair, "{2} is {0} after {1}", False)] if change > 0 else []
        return
    if 0 < second < first and not re.search(r"\b(?:by|than)\b", claim) and unit != PERCENT:
        yield Derivation(second / first * 100, PERCENT, pair, "{2} is {0} of {1}", False)
    rises, falls = (
        bool(_RISE.search(claim) or _MORE.search(claim)),
        bool(FALL.search(claim) or _LESS.search(claim)),
    )
    order = _order(claim, base, other)
    if order < 0 or not change:
        return
    scalable = first > 0 and second > 0 and unit.dimension != "temperature"
    if scalable:
        yield Derivation(second / first, TIMES, pair, "{2} is {0} as much as {1}", order > 0)
    if (rises or falls or _DIFFERENCE.search(claim)) and (rises == falls or rises == (change > 0)):
        working, directed = (
            f"{{2}} is {{0}} {'more' if change > 0 else 'less'} than {{1}}",
            order > 0 and rises != falls,
        )
        yield Derivation(abs(change), POINTS if unit == PERCENT else unit, pair, working, directed)
        yield from (
            [Derivation(abs(change) / first * 100, PERCENT, pair, working, directed)] if scalable else []
        )


def _totals(claim: str, given: list[Mention]) -> Iterator[Derivation]:
    for count in range(2, len(given) + 1) if _SUM.search(claim) or _MEAN.search(claim) else ():
        for group in combinations(given, count):
            peers = [each for each in given if comparable(each.quantity, group[0].quantity)]
            if set(group) <= set(peers) and (count <= 3 or count == len(peers)):
                total, unit = sum(_value(each, group[0]) for each in group), group[0].quantity.unit
                listed = " and ".join(f"{{{number + 1}}}" for number in range(count))
                if _SUM.search(claim):
                    yield Derivation(total, unit, group, f"{listed} together are a total of {{0}}", False)
                if _MEAN.search(claim):
                    yield Derivation(total / count, unit, group, f"the average of {listed} is {{0}}", False)


def _value(mention: Mention, like: Mention) -> float:
    return (mention.quantity.in_unit(like.quantity.unit) or mention.quantity).value


def _order(claim: str, base: Mention, other: Mention) -> int:
    """1 if `base` is what the claim compares with or starts from, -1 if `other` is, 0 if nothing tells."""
    if compared := _COMPARED.search(claim):
        named = term_set(claim[compared.end() :])
        ours, theirs = base.terms | base.years, other.terms | other.years
        lead = len(named & ours - theirs) - len(named & theirs - ours)
        return (lead > 0) - (lead < 0)
    if base.years and other.years and base.years != other.years:
        return 1 if min(base.years) < min(other.years) else -1
    return (base.role == "from") - (other.role == "from")


def is_arithmetic(word: str) -> bool:
    return any(cue.fullmatch(word) for cue in (_RISE, FALL, _MORE, _LESS, _DIFFERENCE))
