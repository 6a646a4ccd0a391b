"""Values that a claim works out from its source: a difference, sum, ratio or share, recomputed here."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain, combinations, permutations
from typing import NamedTuple

from factbound.checking.quantities import Quantity, find_quantities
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
# These tell of a difference too, but say more than code can check.
_MARGIN = vocabulary(
    "leads?, led, trail\\w*, sav(?:e[sd]?|ings?), avoid\\w*, extra, additional, premium, "
    "margin, spread, ahead, behind, above, below, separat\\w+, took, takes?"
)
_REST = vocabulary("remain\\w+, other, rest, leav\\w+, los(?:e[sd]?|t|ing|s|ses), wast\\w+")
_MORE = vocabulary("more, higher, larger, greater, bigger, longer, heavier, taller, wider, faster, dearer")
_LESS = vocabulary("less, fewer, lower, smaller, shorter, lighter, narrower, slower, cheaper")
_COMPARED = re.compile(r"\b(?:than|as \w+(?: \w+)? as)\b(?! \W?\d)")
_SUM = vocabulary(
    "total\\w*, together, combined, in all, sum, altogether, between them, overall, both, jointly"
)
_JOINTLY = re.compile(
    r" and (?:\w+ ){1,3}(?:ma[kd]e up|account(?:ed)? for|(?:add|amount|come|came)\w* (?:up )?to|suppl|provid)"
)
_EARLIER = vocabulary("earlier, before, previous\\w*, later, since, ago")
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
    ends = (each.quantity for each in given if _is_end(each) and comparable(each.quantity, wanted))
    if not wanted.spelt and any(end.value == wanted.value for end in ends):
        return None  # far more likely a range cut to its end
    operands = _operands(claim, given)
    # The "less than" of "less than half" is a bound, and compares no things.
    claim = re.sub(rf"(?i)\b(?:{re.escape(wanted.qualifier)}) (?={re.escape(wanted.text)})", " ", claim)
    rounded = replace(wanted, bound="about") if wanted.bound == "exact" and not wanted.spelt else wanted
    pairs = (pair for pair in permutations(operands, 2) if _are_meant(claim, *pair, given))
    amounts = [each for each in operands if each.quantity.kind == "amount" and not _is_end(each)]
    compared = (found for pair in pairs for found in _comparisons(claim, wanted, *pair))
    for each in chain(compared, _totals(claim, amounts), _rests(claim, amounts)):
        result = Quantity(each.value, 0, each.unit, "", 0, 0)
        fits = states(result, wanted) or (states(result, rounded) and wanted.step == wanted.roundness)
        if fits and (
            each.unit.dimension == wanted.unit.dimension or (wanted.unit == NO_UNIT and each.unit != TIMES)
        ):
            texts = (operand.quantity.text for operand in each.operands)
            directed = each.directed and not any(map(_is_end, each.operands))  # which end is for a reader
            return each._replace(working=each.working.format(_worked(wanted), *texts), directed=directed)
    return None


def _are_meant(claim: str, first: Mention, second: Mention, given: Sequence[Mention]) -> bool:
    """Whether two values can be compared, and the claim names no third in the place of either."""
    if not comparable(first.quantity, second.quantity):
        return False
    named = term_set(claim)
    ours = [each.terms | each.years for each in (first, second)]
    years = {each.text for each in find_quantities(claim) if each.kind == "year"}
    undated = any(_is_cell(each) and each.years and not each.years & years for each in (first, second))
    if years and undated and not (_RISE.search(claim) or FALL.search(claim) or _EARLIER.search(claim)):
        return False
    peers = (each.terms | each.years for each in given if comparable(each.quantity, first.quantity))
    rivals = [peer for peer in peers if named & peer - ours[0] - ours[1]]
    one_named = bool(named & first.terms - second.terms) != bool(named & second.terms - first.terms)
    if rivals and one_named and _is_cell(first) and _is_cell(second):
        return False
    return not any(own - rival and not named & own - rival for rival in rivals for own in ours)


def _worked(wanted: Quantity) -> str:
    return f"{wanted.qualifier} {wanted.text}" if wanted.bound in ("above", "below") else wanted.text


def _is_cell(mention: Mention) -> bool:
    return mention.span is not None and mention.span.kind == "cell"


def _is_end(mention: Mention) -> bool:
    return mention.quantity.bound in ("from", "to")


def _operands(claim: str, given: Sequence[Mention]) -> list[Mention]:
    """The values whose words the claim shares most, in their order. A mere bound is no operand."""
    values = [
        each
        for each in given
        if each.quantity.bound not in ("above", "below") and each.quantity.kind in ("amount", "year")
    ]
    wanted = term_set(claim)
    nearest = sorted(values, key=lambda each: -len(wanted & (each.terms | each.years)))[:MOST_OPERANDS]
    return [each for each in dict.fromkeys(values) if each in nearest]


def _rests(claim: str, given: list[Mention]) -> Iterator[Derivation]:
    for each in given if _REST.search(claim) else ():
        if each.quantity.unit == PERCENT and 0 < each.quantity.value < 100:
            yield Derivation(100 - each.quantity.value, PERCENT, (each,), "{1} leaves {0}", False)


def _comparisons(claim: str, wanted: Quantity, base: Mention, other: Mention) -> Iterator[Derivation]:
    first, second, pair = base.quantity.value, _value(other, base), (base, other)
    unit, change = base.quantity.unit, second - first
    if base.quantity.kind == "year":
        yield from [Derivation(change, _YEARS, pair, "{2} is {0} after {1}", False)] if change > 0 else []
        return
    after = claim.partition(wanted.text)[2]
    against = re.match(r" (?:of )?(?:that|those|as|what|the \w+(?: \w+)? of)\b|(?: of)? \w+['’]s", after)
    if 0 < second < first and not (against or re.search(r"\b(?:by|than)\b", claim)) and unit != PERCENT:
        yield Derivation(second / first * 100, PERCENT, pair, "{2} is {0} of {1}", False)
    rises, falls = (
        bool(_RISE.search(claim) or _MORE.search(claim)),
        bool(FALL.search(claim) or _LESS.search(claim)),
    )
    order = _order(claim, base, other, after if against else "")
    if order < 0 or not change:
        return
    scalable = first > 0 and second > 0 and unit.dimension != "temperature"
    if scalable:
        if not (_LESS.match(after.lstrip()) and change > 0):
            yield Derivation(second / first, TIMES, pair, "{2} is {0} as much as {1}", order > 0)
        if against and change < 0:
            yield Derivation(second / first * 100, PERCENT, pair, "{2} is {0} of {1}", order > 0)
        if falls and change < 0:
            yield Derivation(first / second, TIMES, pair, "{2} is {0} less than {1}", order > 0 and not rises)
    differs = rises or falls or _DIFFERENCE.search(claim) or _MARGIN.search(claim)
    if differs and (rises == falls or rises == (change > 0)):
        working, directed = (
            f"{{2}} is {{0}} {'more' if change > 0 else 'less'} than {{1}}",
            order > 0 and rises != falls,
        )
        yield Derivation(abs(change), POINTS if unit == PERCENT else unit, pair, working, directed)
        yield from (
            [Derivation(abs(change) / first * 100, PERCENT, pair, working, directed)] if scalable else []
        )


def _totals(claim: str, given: list[Mention]) -> Iterator[Derivation]:
    sums, averages, wanted = _SUM.search(claim), _MEAN.search(claim), term_set(claim)
    for count in range(2, len(given) + 1) if sums or averages or " and " in claim else ():
        for group in combinations(given, count):
            peers = [each for each in given if comparable(each.quantity, group[0].quantity)]
            if set(group) <= set(peers) and (count <= 3 or count == len(peers)):
                common = frozenset.intersection(*(each.terms for each in group))
                named = [bool(wanted & each.terms - common) for each in group]
                cells, own = all(map(_is_cell, group)), frozenset().union(*(each.terms for each in group))
                others = any(wanted & each.terms - own for each in peers)
                if ((cells or others) and any(named) != all(named)) or (cells and not _in_line(group)):
                    continue
                total, unit = sum(_value(each, group[0]) for each in group), group[0].quantity.unit
                listed = " and ".join(f"{{{number + 1}}}" for number in range(count))
                if sums or (all(named) and _JOINTLY.search(claim)):
                    yield Derivation(total, unit, group, f"{listed} together are a total of {{0}}", False)
                if averages:
                    yield Derivation(total / count, unit, group, f"the average of {listed} is {{0}}", False)


def _in_line(cells: Sequence[Mention]) -> bool:
    spans = [each.span for each in cells if each.span]
    return 1 in (len({span.row_label for span in spans}), len({span.column_label for span in spans}))


def _value(mention: Mention, like: Mention) -> float:
    return (mention.quantity.in_unit(like.quantity.unit) or mention.quantity).value


def _order(claim: str, base: Mention, other: Mention, against: str) -> int:
    """1 if `base` is what the claim compares with or starts from, -1 if `other` is, 0 if nothing tells."""
    if (compared := _COMPARED.search(claim)) or against:
        named = term_set(claim[compared.end() :] if compared else against)
        ours, theirs = base.terms | base.years, other.terms | other.years
        lead = len(named & ours - theirs) - len(named & theirs - ours)
        return (lead > 0) - (lead < 0)
    if base.years and other.years and base.years != other.years:
        return 1 if min(base.years) < min(other.years) else -1
    return (base.role == "from") - (other.role == "from")


def is_arithmetic(word: str) -> bool:
    return any(cue.fullmatch(word) for cue in (_RISE, FALL, _MORE, _LESS, _DIFFERENCE))
