"""Whether one quantity states another."""

import math
from dataclasses import replace

from factbound.checking.quantities import Quantity
from factbound.checking.units import NO_UNIT, PERCENT, POINTS

ROUNDING = 0.05  # how far rounding may move a number that is given as exact
APPROXIMATION = 0.15  # and one that is given as "about"
PADDING = 0.015  # and zeros that stand for dropped digits, as in 384,000 for 384,400
_INCLUSIVE = ("at least", "at most", "up to", "no ", "not ", "never", "or ", "+", "≤", "≥", "within", "as ")
_PREPOSITIONS = ("over", "within")


def comparable(source: Quantity, claim: Quantity) -> bool:
    """Whether the two could be rival values of one thing."""
    return source.kind == claim.kind and source.unit.dimension == claim.unit.dimension


def states(source: Quantity, claim: Quantity) -> bool:
    """Whether a source that gives `source` bears out `claim`: its value, unit, rounding and bound."""
    if "label" in (source.kind, claim.kind) and 0 in (source.value, claim.value):
        return source.text == claim.text
    if claim.kind == "year" and source.kind == "year":
        return claim.value <= source.value < claim.value + claim.step and source.step <= claim.step
    if {source.kind, claim.kind} - {"amount", "year"} or (claim.kind == "year" and claim.bound == "exact"):
        plain = {source.unit.dimension, claim.unit.dimension} <= {"", "time"}
        return source.value == claim.value and plain and not (claim.kind == "year" and _is_bounded(source))
    same = _in_claims_unit(source, claim)
    if same is None:
        return False
    converted = NO_UNIT not in (source.unit, claim.unit) and (
        source.unit.size_against(claim.unit) != 1 or source.unit.zero != claim.unit.zero
    )
    near = same_value(same, claim, converted)
    # A looser bound is no excuse for the source's digits in another unit, or for a year read as a count.
    slipped = converted and source.value == claim.value and not near
    if _is_bounded(claim) and (slipped or (source.kind == "year" and source.value != claim.value)):
        return False
    if near and source.qualifier in ("nearly", "almost") and claim.bound == "below":
        return True
    return any(
        _fits(given, same.value, wanted, claim, near) for given in _bounds(same) for wanted in _bounds(claim)
    )


def same_value(source: Quantity, claim: Quantity, converted: bool = False) -> bool:
    """Whether the claim's value is the source's, as it is or fairly rounded."""
    gap, size = abs(source.value - claim.value), abs(source.value)
    if math.isclose(source.value, claim.value, rel_tol=1e-9):
        return True
    slack = 1 + 1e-9
    if claim.bound == "about":
        fraction = claim.spelt and claim.unit == PERCENT  # "two thirds" has no last digit to round to
        leeway = max(claim.roundness / 2, claim.step if fraction else 0)
        return gap <= leeway * slack and gap <= APPROXIMATION * size
    if converted:
        return gap <= max(claim.roundness, source.step) / 2 * slack and gap <= ROUNDING * size
    if gap <= claim.step / 2 * slack:
        return claim.step > source.step and gap <= ROUNDING * size
    return gap <= claim.roundness / 2 and gap <= PADDING * size and claim.roundness >= 100 * claim.step


def _in_claims_unit(source: Quantity, claim: Quantity) -> Quantity | None:
    if converted := source.in_unit(claim.unit):
        return converted
    dimensions = {source.unit.dimension, claim.unit.dimension}
    if source.unit == NO_UNIT and claim.unit == PERCENT and abs(source.value) < 1:
        return replace(source, value=source.value * 100, step=source.step * 100)
    if dimensions in ({"degrees", "temperature"}, {"¥", "JPY"}, {"¥", "CNY"}):
        return source
    if {source.unit.name, claim.unit.name} == {"lb", "GBP"}:
        return source
    # A unit may be left to the context, but a count is never a percentage.
    return source if "" in dimensions and not dimensions & {PERCENT.dimension, POINTS.dimension} else None


def _is_bounded(quantity: Quantity) -> bool:
    return quantity.bound in ("above", "below")


def _bounds(quantity: Quantity) -> tuple[str, ...]:
    # "Over ten years" can be a span of time or a lower bound.
    ambiguous = quantity.qualifier in _PREPOSITIONS and quantity.unit.dimension == "time"
    return (quantity.bound, "exact" if ambiguous else quantity.or_bound or quantity.bound)


def _fits(given: str, value: float, wanted: str, claim: Quantity, near: bool) -> bool:
    if wanted == "exact" and claim.qualifier in ("exactly", "precisely"):
        return given == "exact" and math.isclose(value, claim.value)
    if wanted in ("exact", "about"):
        return near and (given in ("exact", "about") or (wanted == "about" and given in ("above", "below")))
    if wanted in ("from", "to"):
        # The ends of a range are rounded more freely than a single value.
        near = near or (claim.roundness > claim.step and abs(value - claim.value) <= PADDING * abs(value))
        return near and given not in ({"to", "below"} if wanted == "from" else {"from", "above"})
    if given in (("below", "to") if wanted == "above" else ("above", "from")):
        return False
    if math.isclose(value, claim.value, rel_tol=1e-9):
        return given not in ("exact", "about") or claim.qualifier.startswith(_INCLUSIVE)
    if claim.qualifier.startswith("as "):  # "as high as 400" says that 400 is reached
        return near
    # A bound is borne out by a value inside it, if that is near enough to be the value meant.
    inside = value > claim.value if wanted == "above" else value < claim.value
    return (inside and abs(value - claim.value) <= min(claim.roundness, abs(claim.value) / 2)) or (
        near and given == wanted
    )
