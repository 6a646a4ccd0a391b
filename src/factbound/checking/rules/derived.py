"""Values that a claim works out from its source: which operands it means, and whether the result fits."""

import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise, permutations

from factbound.checking.cells import read_cell
from factbound.checking.quantities import Quantity, find_quantities
from factbound.checking.rules import cues, operations
from factbound.checking.rules.matching import comparable, states
from factbound.checking.rules.mentions import Mention
from factbound.checking.rules.operations import Derivation
from factbound.checking.units import NO_UNIT, PERCENT, TIMES
from factbound.checking.wording import term_set

MOST_OPERANDS = 10  # among more, some pair would give any value by chance
ROUGHLY = 0.02  # what rounded operands may cost a result that is given as "about"
ROUND_RATIO = 0.1  # how far "twice" or "a third" may be from the ratio


def derive(
    wanted: Quantity,
    claim: str,
    given: Sequence[Mention],
    own: Sequence[Mention] = (),
    *,
    inferred: bool = False,
) -> Derivation | None:
    """How the claim's value follows from the given ones, if its words say that it was worked out.

    An `inferred` claim may also multiply and divide. `own` values are those that it worked out or supposed.
    """
    ends = (each.quantity for each in given if _is_end(each) and comparable(each.quantity, wanted))
    if not wanted.spelt and any(end.value == wanted.value for end in ends):
        return None  # far more likely a range cut to its end
    # The "less than" of "less than half" is a bound, and compares no things.
    claim = re.sub(rf"(?i)\b(?:{re.escape(wanted.qualifier)}) (?={re.escape(wanted.text)})", " ", claim)
    for each in _derivations(wanted, claim, given, own, inferred):
        if _fits(each, wanted):
            result = (
                f"{wanted.qualifier} {wanted.text}" if wanted.bound in ("above", "below") else wanted.text
            )
            working = each.working.format(result, *(operand.quantity.text for operand in each.operands))
            # Which end of a range is meant, and what a bound allows, is for a reader to say.
            plain = all(operand.quantity.bound in ("exact", "about") for operand in each.operands)
            return each._replace(working=working, directed=each.directed and plain)
    return None


def _derivations(
    wanted: Quantity, claim: str, given: Sequence[Mention], own: Sequence[Mention], inferred: bool
) -> Iterator[Derivation]:
    operands = _operands(wanted, claim, given)
    ranges = [
        found
        for low, high in pairwise(operands)
        if (low.quantity.bound, high.quantity.bound) == ("from", "to")
        for found in operations.of_range(claim, low, high)
    ]
    yield from (each for each in ranges if _are_meant(claim, each.operands, given))
    if cues.MIDPOINT.search(claim):
        operands = [*(each for each in operands if not _is_end(each)), *map(_as_operand, ranges)]
    pairs = [pair for pair in permutations([*operands, *own], 2) if _are_meant(claim, pair, given)]
    named = term_set(claim)
    # Several pairs may fit a round value, and the working that is shown must be the likeliest.
    pairs.sort(key=lambda pair: (sum(map(_is_end, pair)), -len(named & (pair[0].terms | pair[1].terms))))
    alike = [pair for pair in pairs if comparable(pair[0].quantity, pair[1].quantity)]
    for pair in alike:
        yield from operations.comparisons(claim, wanted, *pair)
    amounts = [each for each in operands if each.quantity.kind == "amount" and _is_plain(each)]
    yield from operations.totals(claim, amounts)
    yield from operations.rests(claim, amounts)
    if not inferred:
        return
    usable = {*amounts, *own}
    for pair in (pair for pair in pairs if set(pair) <= usable):
        yield from operations.products(claim, wanted, *pair)
        yield from operations.yearly(claim, *pair) if pair in alike else ()
    yield from operations.blends(own or amounts, amounts)
    if cues.GAP.search(claim) and wanted.unit in (TIMES, PERCENT):  # "twice the gap between them"
        gaps = (found for pair in alike if set(pair) <= usable for found in _gap(*pair))
        for gap, other in ((gap, other) for gap in gaps for other in (*map(_as_operand, ranges), *own)):
            if comparable(gap.quantity, other.quantity):
                yield from operations.comparisons(claim, wanted, gap, other)


def _fits(found: Derivation, wanted: Quantity) -> bool:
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


def _gap(first: Mention, second: Mention) -> Iterator[Mention]:
    other = second.quantity.in_unit(first.quantity.unit)
    if other and other.value > first.quantity.value:
        working = "the gap from {1} to {2} is {0}"
        yield _as_operand(
            Derivation(other.value - first.quantity.value, other.unit, (first, second), working)
        )


def _as_operand(found: Derivation) -> Mention:
    """A worked value, shown with its own working, that stands for the things of its operands."""
    working = found.working.format(f"{found.value:.4g}", *(each.quantity.text for each in found.operands))
    quantity = Quantity(found.value, 0, found.unit, f"{found.value:.4g} ({working})", 0, 0, bound="about")
    terms = frozenset().union(*(each.terms for each in found.operands))
    return replace(found.operands[0], quantity=quantity, terms=terms)


def _are_meant(claim: str, operands: Sequence[Mention], given: Sequence[Mention]) -> bool:
    """Whether the claim names no third value in the place of either operand."""
    first, second = operands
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
        if comparable(each.quantity, first.quantity)
        or (cells and each.cell and first.span and first.span.source)
    )
    rivals = [peer for peer in peers if named & peer - ours[0] - ours[1]]
    one_named = bool(named & first.terms - second.terms) != bool(named & second.terms - first.terms)
    if rivals and one_named and cells:
        return False
    return not any(own - rival and not named & own - rival for rival in rivals for own in ours)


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
    nearest = sorted(values, key=lambda each: -len(named & (each.terms | each.years)))[:MOST_OPERANDS]
    return [each for each in values if each in nearest]
