"""The arithmetic that a claim's words allow on given values, with each working in words."""

import re
from collections.abc import Iterator, Sequence
from itertools import combinations
from typing import NamedTuple

from factbound.checking.quantities import Quantity
from factbound.checking.rules import cues
from factbound.checking.rules.matching import comparable
from factbound.checking.rules.mentions import Mention
from factbound.checking.units import NO_UNIT, PERCENT, POINTS, TIMES, Unit, product, quotient, read_unit
from factbound.checking.wording import term_set

YEARS = read_unit("years")[0]
_AGAINST = re.compile(r" (?:of )?(?:that|those|as|what|the \w+(?: \w+)? of)\b|(?: of)?(?: the)? \w+['’]s")
_CLAUSE_END = re.compile(r"[,;.] ")


class Derivation(NamedTuple):
    value: float
    unit: Unit
    operands: tuple[Mention, ...]
    working: str  # {0} is the result, and the operands follow
    directed: bool = False  # code has also checked which operand the claim calls the greater
    stated: bool = False  # only the writer's own sum gives it, and the claim's words name no such operation


def comparisons(claim: str, wanted: Quantity, base: Mention, other: Mention) -> Iterator[Derivation]:
    first, second, pair = base.quantity.value, _value(other, base), (base, other)
    unit, change = base.quantity.unit, second - first
    if base.quantity.kind == "year":
        yield from [Derivation(change, YEARS, pair, "{2} is {0} after {1}")] if change > 0 else []
        return
    before, _, after = claim.partition(wanted.text)
    against = _AGAINST.match(after)
    whole = term_set(_CLAUSE_END.split(after)[0]) if after.startswith(" of ") else frozenset()
    if unit == PERCENT:  # a share of a share, only where the claim names the greater
        plain_share = len(whole & base.terms - other.terms) > len(whole & other.terms - base.terms)
    else:
        plain_share = not re.search(r"\b(?:by|than)\b", claim) and not cues.FALL.search(before)
    if 0 < second < first and plain_share and not against:
        yield Derivation(second / first * 100, PERCENT, pair, "{2} is {0} of {1}")
    rises, falls = (
        bool(cues.RISE.search(claim) or cues.MORE.search(claim)),
        bool(cues.FALL.search(claim) or cues.LESS.search(claim)) or wanted.value < 0,
    )
    order = _order(claim, base, other, after if against else "")
    if order < 0 or not change:
        return
    scalable = first > 0 and second > 0 and unit.dimension != "temperature"
    if scalable:
        if not (cues.LESS.match(after.lstrip()) and change > 0):
            yield Derivation(second / first, TIMES, pair, "{2} is {0} as much as {1}", order > 0)
        if against and change < 0 and (order > 0 or unit != PERCENT):
            yield Derivation(second / first * 100, PERCENT, pair, "{2} is {0} of {1}", order > 0)
        if falls and change < 0:
            yield Derivation(first / second, TIMES, pair, "{2} is {0} less than {1}", order > 0 and not rises)
    differs = rises or falls or cues.DIFFERENCE.search(claim) or cues.MARGIN.search(claim)
    if differs and (rises == falls or rises == (change > 0)):
        size = change if wanted.value < 0 else abs(change)
        working = f"{{2}} is {{0}} {'more' if change > 0 else 'less'} than {{1}}"
        working = "from {1} to {2} is a change of {0}" if wanted.value < 0 else working
        directed = order > 0 and rises != falls
        yield Derivation(size, POINTS if unit == PERCENT else unit, pair, working, directed)
        if scalable:
            yield Derivation(size / first * 100, PERCENT, pair, working, directed)
    # What is left of a share is a share. Only a change between two shares must be given in points.
    changes = rises or falls or re.search(r"\b(?:by|than)\b", claim)
    if unit == PERCENT and change < 0 and cues.PART.search(claim) and not changes:
        yield Derivation(-change, PERCENT, pair, "{1} less {2} leaves {0}")


def rests(claim: str, given: Sequence[Mention]) -> Iterator[Derivation]:
    for each in given if cues.REST.search(claim) else ():
        if each.quantity.unit == PERCENT and 0 < each.quantity.value < 100:
            yield Derivation(100 - each.quantity.value, PERCENT, (each,), "{1} leaves {0}")


def of_range(claim: str, low: Mention, high: Mention) -> Iterator[Derivation]:
    start, end, unit, pair = low.quantity.value, _value(high, low), low.quantity.unit, (low, high)
    if cues.MIDPOINT.search(claim) or cues.MEAN.search(claim):
        yield Derivation((start + end) / 2, unit, pair, "the midpoint of {1} and {2} is {0}")
    elif cues.WIDTH.search(claim):
        width_unit = POINTS if unit == PERCENT else unit
        yield Derivation(end - start, width_unit, pair, "the range from {1} to {2} is {0} wide")


def totals(claim: str, given: Sequence[Mention]) -> Iterator[Derivation]:
    sums, averages, wanted = cues.SUM.search(claim), cues.MEAN.search(claim), term_set(claim)
    shares = cues.WHOLE.search(claim)
    for count in range(2, len(given) + 1) if sums or averages or shares or " and " in claim else ():
        for group in combinations(given, count):
            peers = [each for each in given if comparable(each.quantity, group[0].quantity)]
            cells, own = all(each.cell for each in group), frozenset().union(*(each.terms for each in group))
            if not set(group) <= set(peers) or 3 < count < len(peers) or (cells and not in_line(group)):
                continue
            common = frozenset.intersection(*(each.terms for each in group))
            named = [bool(wanted & each.terms - common) for each in group]
            total, unit = sum(_value(each, group[0]) for each in group), group[0].quantity.unit
            listed = " and ".join(f"{{{number + 1}}}" for number in range(count))
            for number, each in enumerate(group if shares and count == len(peers) and total > 0 else (), 1):
                if named[number - 1] or not any(named):
                    working = f"{{{number}}} is {{0}} of {listed} together"
                    yield Derivation(_value(each, group[0]) / total * 100, PERCENT, group, working)
            others = any(wanted & each.terms - own for each in peers)
            if not all(named) and ((cells and others) or ((cells or others) and any(named))):
                continue
            if sums or (all(named) and cues.JOINTLY.search(claim)):
                yield Derivation(total, unit, group, f"{listed} together are a total of {{0}}")
            if averages:
                yield Derivation(total / count, unit, group, f"the average of {listed} is {{0}}")


def products(claim: str, wanted: Quantity, first: Mention, second: Mention) -> Iterator[Derivation]:
    """Of two different kinds of quantity, whose units show how they combine."""
    ours, theirs, pair = first.quantity, second.quantity, (first, second)
    if found := product(ours.unit, theirs.unit):
        size, unit = found
        working = "{2} of {1} is {0}" if theirs.unit == PERCENT else "{1} times {2} is {0}"
        yield Derivation(ours.value * theirs.value * size, unit, pair, working)
    if not theirs.value:
        return
    if found := quotient(ours.unit, theirs.unit):
        yield Derivation(ours.value / theirs.value * found[0], found[1], pair, "{1} divided by {2} is {0}")
    elif cues.EACH.search(claim) and not comparable(ours, theirs) and theirs.unit != PERCENT:
        yield Derivation(ours.value / theirs.value, ours.unit, pair, "{1} divided by {2} is {0}")
    elif (
        ours.unit == theirs.unit == PERCENT
        and wanted.unit.dimension == "power"
        and cues.MATCHES.search(claim)
    ):
        yield Derivation(
            ours.value / theirs.value, wanted.unit, pair, "{1} divided by {2} is {0} for each one"
        )


def yearly(claim: str, start: Mention, end: Mention) -> Iterator[Derivation]:
    """The mean change in a year, between two dated values."""
    dated = len(start.years) == len(end.years) == 1
    if not (dated and cues.EACH.search(claim) and comparable(start.quantity, end.quantity)):
        return
    years = int(min(end.years)[:4]) - int(min(start.years)[:4])
    first, last, pair = start.quantity.value, _value(end, start), (start, end)
    if years > 1 and first > 0 and last > 0:
        working = f"from {{1}} to {{2}} in {years} years is {{0}} a year"
        unit = POINTS if start.quantity.unit == PERCENT else start.quantity.unit
        yield Derivation(abs(last - first) / years, unit, pair, working)
        yield Derivation(
            abs((last / first) ** (1 / years) - 1) * 100, PERCENT, pair, f"{working}, compounded"
        )


def blends(weights: Sequence[Mention], values: Sequence[Mention]) -> Iterator[Derivation]:
    """The mean of values by shares that add up to the whole. Each share goes with the value that it names."""
    shares = [each for each in weights if each.quantity.unit == PERCENT]
    amounts = [each for each in values if each.quantity.unit not in (PERCENT, NO_UNIT)]
    if len(shares) < 2 or not amounts or round(sum(each.quantity.value for each in shares)) != 100:
        return
    parts = [max(amounts, key=lambda each: len(each.terms & share.terms)) for share in shares]
    if len(set(parts)) == len(parts) and all(comparable(each.quantity, parts[0].quantity) for each in parts):
        pairs = list(zip(shares, parts, strict=True))
        mean = sum(share.quantity.value / 100 * _value(part, parts[0]) for share, part in pairs)
        listed = " plus ".join(f"{{{2 * at + 1}}} of {{{2 * at + 2}}}" for at in range(len(pairs)))
        yield Derivation(mean, parts[0].quantity.unit, sum(pairs, ()), f"{listed} is {{0}}")


def in_line(cells: Sequence[Mention]) -> bool:
    """Whether cells share their row or their column."""
    return any(len({each.cell[side] for each in cells if each.cell}) == 1 for side in (0, 1))


def _value(mention: Mention, like: Mention) -> float:
    return (mention.quantity.in_unit(like.quantity.unit) or mention.quantity).value


def _order(claim: str, base: Mention, other: Mention, against: str) -> int:
    """1 if `base` is what the claim compares with or starts from, -1 if `other` is, 0 if nothing tells."""
    if (compared := cues.COMPARED.search(claim)) or against:
        named = term_set(claim[compared.end() :] if compared else against)
        ours, theirs = base.terms | base.years, other.terms | other.years
        lead = len(named & ours - theirs) - len(named & theirs - ours)
        return (lead > 0) - (lead < 0)
    if base.years and other.years and base.years != other.years:
        return 1 if min(base.years) < min(other.years) else -1
    return (base.role == "from") - (other.role == "from")
