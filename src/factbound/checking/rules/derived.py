"""Values that a claim works out from its source: which operands it means, and whether the result fits."""

import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise, permutations
from typing import NamedTuple

from factbound.checking.cells import read_cell
from factbound.checking.quantities import Quantity, find_quantities
from factbound.checking.rules import cues, operations
from factbound.checking.rules.matching import comparable, states
from factbound.checking.rules.mentions import Mention
from factbound.checking.rules.operations import Derivation
from factbound.checking.units import NO_UNIT, PERCENT, TIMES, read_unit
from factbound.checking.wording import term_set

MOST_OPERANDS = 10  # among more, some pair would give any value by chance
ROUGHLY = 0.02  # what rounded operands may cost a result that is given as "about"
ROUND_RATIO = 0.1  # how far "twice" or "a third" may be from the ratio


class Own(NamedTuple):
    """The earlier numbers of an inference that its premises lack."""

    worked: Sequence[Mention]
    unexplained: Sequence[Mention]


def derive(wanted: Quantity, claim: str, given: Sequence[Mention], own: Own | None) -> Derivation | None:
    """How the claim's value follows from the given ones, if its words say that it was worked out.

    Only an inference, which has `own`, may multiply, divide and work in several steps.
    """
    if wanted.kind != "amount":
        return None
    ends = (each.quantity for each in given if _is_end(each) and comparable(each.quantity, wanted))
    if not wanted.spelt and any(end.value == wanted.value for end in ends):
        return None  # far more likely a range cut to its end
    # The "less than" of "less than half" is a bound, and compares no things.
    claim = re.sub(rf"(?i)\b(?:{re.escape(wanted.qualifier)}) (?={re.escape(wanted.text)})", " ", claim)
    for each in _derivations(wanted, claim, given, own):
        if fits(each, wanted):
            result = (
                f"{wanted.qualifier} {wanted.text}" if wanted.bound in ("above", "below") else wanted.text
            )
            working = each.working.format(result, *(operand.quantity.text for operand in each.operands))
            # Which end of a range is meant, and what a bound allows, is for a reader to say.
            plain = all(operand.quantity.bound in ("exact", "about") for operand in each.operands)
            return each._replace(working=working, directed=each.directed and plain)
    return None


def _derivations(
    wanted: Quantity, claim: str, given: Sequence[Mention], own: Own | None
) -> Iterator[Derivation]:
    operands, worked = _operands(wanted, claim, given), own.worked if own else ()
    ranges = [
        found
        for low, high in pairwise(operands)
        if (low.quantity.bound, high.quantity.bound) == ("from", "to")
        for found in operations.of_range(claim, low, high)
    ]
    yield from (each for each in ranges if _are_meant(claim, each.operands, given))
    if cues.MIDPOINT.search(claim):
        operands = [*(each for each in operands if not _is_end(each)), *map(_as_operand, ranges)]
    for first, second in _pairs(claim, [*operands, *worked], given):
        if comparable(first.quantity, second.quantity):
            yield from operations.comparisons(claim, wanted, first, second)
    amounts = [each for each in operands if each.quantity.kind == "amount" and _is_plain(each)]
    yield from operations.totals(claim, amounts)
    yield from operations.rests(claim, [each for each in amounts if _are_meant(claim, (each, each), given)])
    if not own:
        return
    for period in re.findall(r"(?i)\b(?:an?|one|each) (day|week|year)\b", claim):
        unit = read_unit(period.lower())[0]
        yield from [Derivation(1, unit, (), f"a {period} is {{0}}")] if wanted.unit != NO_UNIT else []
    supposed = own.unexplained if cues.SUPPOSED.search(claim) else ()
    yield from operations.blends(supposed or amounts, amounts)
    for pair in _pairs(claim, [*amounts, *worked, *supposed], given):
        yield from operations.products(claim, wanted, *pair)
        yield from operations.yearly(claim, *pair)
        if cues.GAP.search(claim) and wanted.unit in (TIMES, PERCENT) and (gap := _gap(*pair)):
            for other in (*map(_as_operand, ranges), *worked):  # "twice the gap between them"
                if comparable(gap.quantity, other.quantity):
                    yield from operations.comparisons(claim, wanted, gap, other)


def _pairs(
    claim: str, operands: Sequence[Mention], given: Sequence[Mention]
) -> list[tuple[Mention, Mention]]:
    """The likeliest first, since several may fit a round value, and one working is shown."""
    named = term_set(claim)
    pairs = [pair for pair in permutations(operands, 2) if _are_meant(claim, pair, given)]
    return sorted(
        pairs, key=lambda pair: (sum(map(_is_end, pair)), -len(named & (pair[0].terms | pair[1].terms)))
    )


def fits(found: Derivation, wanted: Quantity) -> bool:
    if found.unit.dimension != wanted.unit.dimension and (wanted.unit != NO_UNIT or found.unit == TIMES):
        return False
    result = Quantity(found.value, 0, found.unit, "", 0, 0)
    if states(result, wanted):
        return True
    if wanted.bound == "about":
        return _is_near(result, wanted, ROUGHLY)
    if wanted.bound != "exact" or not states(result, replace(wanted, bound="about")):
        return False
    if wanted.spelt:
        return wanted.unit in (TIMES, PERCENT) and _is_near(result, wanted, ROUND_RATIO)
    return wanted.step == wanted.roundness


def _is_near(result: Quantity, wanted: Quantity, share: float) -> bool:
    return math.isclose((result.in_unit(wanted.unit) or result).value, wanted.value, rel_tol=share)


def _gap(first: Mention, second: Mention) -> Mention | None:
    other = second.quantity.in_unit(first.quantity.unit)
    if not other or (size := other.value - first.quantity.value) <= 0:
        return None
    return _as_operand(Derivation(size, other.unit, (first, second), "the gap from {1} to {2} is {0}"))


def _as_operand(found: Derivation) -> Mention:
    """A worked value, shown with its own working, that stands for the things of its operands."""
    working = found.working.format(f"{found.value:.4g}", *(each.quantity.text for each in found.operands))
    quantity = Quantity(found.value, 0, found.unit, f"{found.value:.4g} ({working})", 0, 0, bound="about")
    terms = frozenset().union(*(each.terms for each in found.operands))
    return replace(found.operands[0], quantity=quantity, terms=terms)


def _are_meant(claim: str, operands: Sequence[Mention], given: Sequence[Mention]) -> bool:
    """Whether the claim names no third value in the place of either operand."""
    first, second = operands
    if all(_is_repeated(each, claim) for each in operands) and first != second:
        return True
    named = term_set(claim)
    ours = [each.terms | each.years for each in operands]
    years = {each.text for each in find_quantities(claim) if each.kind == "year"}
    undated = any(each.cell and each.years and not each.years & years for each in operands)
    if years and undated and not any(cue.search(claim) for cue in (cues.RISE, cues.FALL, cues.EARLIER)):
        return False
    cells = first.cell and second.cell
    if cells and read_cell(claim) and not operations.in_line(operands):
        return False
    peers = (
        each.terms | each.years
        for each in given
        if any(comparable(each.quantity, operand.quantity) for operand in operands)
        or (cells and each.cell and first.span and first.span.source)
    )
    rivals = [peer for peer in peers if named & peer - ours[0] - ours[1]]
    one_named = bool(named & first.terms - second.terms) != bool(named & second.terms - first.terms)
    if rivals and one_named and cells:
        return False
    return not any(own - rival and not named & own - rival for rival in rivals for own in ours)


def _is_repeated(mention: Mention, claim: str) -> bool:
    """Whether the claim gives this very value."""
    given = mention.quantity
    return any(
        (each.value, each.kind) == (given.value, "amount")
        and each.unit.dimension in ("", given.unit.dimension)
        for each in find_quantities(claim)
    )


def _is_end(mention: Mention) -> bool:
    return mention.quantity.bound in ("from", "to")


def _is_plain(mention: Mention) -> bool:
    return mention.quantity.bound in ("exact", "about")


def _operands(wanted: Quantity, claim: str, given: Sequence[Mention]) -> list[Mention]:
    """The values whose words the claim shares most, in their order. A bound gives only a bound."""
    values = [
        each
        for each in dict.fromkeys(given)
        if each.quantity.kind == "amount"
        or (each.quantity.kind == "year" and wanted.unit.dimension in ("", "time"))
        if each.quantity.bound not in ("above", "below") or wanted.bound in ("above", "below")
    ]
    named = term_set(claim)
    nearest = sorted(
        values, key=lambda each: (not _is_repeated(each, claim), -len(named & (each.terms | each.years)))
    )[:MOST_OPERANDS]
    return [each for each in values if each in nearest]
