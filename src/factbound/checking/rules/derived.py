"""Values that a claim works out from its source: a difference, sum, ratio or share, recomputed here."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import combinations, permutations
from typing import NamedTuple

from factbound.checking.quantities import Quantity
from factbound.checking.rules.matching import comparable, states
from factbound.checking.rules.mentions import Mention
from factbound.checking.units import NO_UNIT, PERCENT, POINTS, TIMES, Unit, read_unit
from factbound.checking.wording import vocabulary

MOST_OPERANDS = 8  # among more, some pair would give any value by chance
_RISE = vocabulary(
    "rose, ris\\w+, gr[eo]w\\w*, increas\\w+, gain\\w*, climb\\w+, jump\\w*, up, doubled, tripled"
)
_FALL = vocabulary("fell, fall\\w*, drop\\w*, decreas\\w+, declin\\w+, shr[aiu]nk\\w*, down, reduc\\w+, cut")
_DIFFERENCE = vocabulary(
    "than, by, differ\\w*, gap, apart, later, earlier, after, before, more, fewer, less, lasted, aged?"
)
_SUM = vocabulary("total\\w*, together, combined, in all, sum, altogether, between them, overall, both")
_MEAN = vocabulary("average[ds]?, mean")
_YEARS = read_unit("years")[0]


class Derivation(NamedTuple):
    operands: tuple[Mention, ...]
    working: str


def derive(wanted: Quantity, claim: str, given: Sequence[Mention]) -> Derivation | None:
    """How the claim's value follows from the source's, if its words say that it was worked out."""
    exact = [each for each in given if each.quantity.bound in ("exact", "about")]
    kinds = [each for each in exact if each.quantity.kind in ("amount", "year")]
    for value, unit, operands, working in _results(claim, kinds[:MOST_OPERANDS]):
        result = Quantity(value, 0, unit, "", 0, 0)
        rounded = replace(wanted, bound="about") if wanted.bound == "exact" and not wanted.spelt else wanted
        same_kind = unit.dimension == wanted.unit.dimension
        if same_kind and (
            states(result, wanted) or (states(result, rounded) and wanted.step == wanted.roundness)
        ):
            return Derivation(
                operands, working.format(wanted.text, *(each.quantity.text for each in operands))
            )
    return None


def _results(claim: str, given: list[Mention]) -> Iterator[tuple[float, Unit, tuple[Mention, ...], str]]:
    rises, falls = bool(_RISE.search(claim)), bool(_FALL.search(claim))
    differs = rises or falls or _DIFFERENCE.search(claim)
    for pair in permutations(given, 2):
        if not comparable(pair[0].quantity, pair[1].quantity):
            continue
        first, second = (_value(each, pair[0]) for each in pair)
        unit, change = pair[0].quantity.unit, second - first
        order = _order(*pair)
        if pair[0].quantity.kind == "year":
            if change > 0:
                yield change, _YEARS, pair, "{2} is {0} after {1}"
            continue
        if rises != falls and (order < 0 or (order > 0 and rises != (change > 0))):
            continue
        more = "more" if change > 0 else "less"
        if differs and change:
            yield abs(change), POINTS if unit == PERCENT else unit, pair, f"{{2}} is {{0}} {more} than {{1}}"
        if first > 0 and second > 0 and unit.dimension != "temperature":
            yield second / first, TIMES, pair, "{2} is {0} as much as {1}"
            if differs and (rises == falls or rises == (change > 0)):
                yield abs(change) / first * 100, PERCENT, pair, f"{{2}} is {{0}} {more} than {{1}}"
            if second < first and not re.search(r"\b(?:by|than)\b", claim):
                yield second / first * 100, PERCENT, pair, "{2} is {0} of {1}"
                yield second / first, NO_UNIT, pair, "{2} is {0} of {1}"
    yield from _totals(claim, [each for each in given if each.quantity.kind == "amount"])


def _totals(claim: str, given: list[Mention]) -> Iterator[tuple[float, Unit, tuple[Mention, ...], str]]:
    for count in range(2, len(given) + 1) if _SUM.search(claim) or _MEAN.search(claim) else ():
        for group in combinations(given, count):
            peers = [each for each in given if comparable(each.quantity, group[0].quantity)]
            if set(group) <= set(peers) and (count <= 3 or count == len(peers)):
                total, unit = sum(_value(each, group[0]) for each in group), group[0].quantity.unit
                listed = " and ".join(f"{{{number + 1}}}" for number in range(count))
                if _SUM.search(claim):
                    yield total, unit, group, f"{listed} together are a total of {{0}}"
                if _MEAN.search(claim):
                    yield total / count, unit, group, f"the average of {listed} is {{0}}"


def _value(mention: Mention, like: Mention) -> float:
    return (mention.quantity.in_unit(like.quantity.unit) or mention.quantity).value


def _order(first: Mention, second: Mention) -> int:
    """1 if the first is the earlier, -1 if the later, 0 if the source doesn't say."""
    if first.years and second.years and first.years != second.years:
        return 1 if min(first.years) < min(second.years) else -1
    return (first.role == "from") - (second.role == "from")
