"""Quantities with the words that say what they measure, and whether one states another."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache

from factbound.checking.quantities import (
    Quantity,
    find_quantities,
    label_measure,
    quantities_of,
    under_labels,
)
from factbound.checking.rules.dates import without_days
from factbound.checking.statements import CellClaim, read_cell
from factbound.checking.units import NO_UNIT, PERCENT, POINTS, as_rate
from factbound.checking.wording import LOWERED, without_marks, words
from factbound.core.documents import Span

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


# Where one quantity's words end and the next one's begin, the surest first.
_BREAKS = [
    re.compile(pattern)
    for pattern in (
        r"[.;] |,? (?:while|whereas|but|compared|versus|vs|against)\b",
        r",? and | or ",
        r", |[()—–]| (?:than|to|from|with)\b",
    )
]
_LISTED = re.compile(r" (?:for|on) ")
_NEXT_ITEM = re.compile(r"(?:,| and| against| versus) $")
_NOTE = re.compile(r"\([^()]*\)")
_ROLE = re.compile(
    r"\b(from|to|by) (?:(?:about|around|roughly|nearly|almost|over|just|only) )?$", re.IGNORECASE
)


@dataclass(frozen=True, slots=True)
class Mention:
    quantity: Quantity
    years: frozenset[str]
    names: frozenset[str]
    terms: frozenset[str]
    role: str = ""  # in a change: from, to or by
    span: Span | None = None
    noun: str = ""  # the word after it, which says what a bare number counts
    owner: frozenset[str] = frozenset()  # the words after its "for", as in "12 grams for nuclear power"
    cell: tuple[str, str] | None = None  # the labels of its row and column

    @property
    def shown(self) -> str:
        quantity = self.quantity
        if quantity.bound in ("from", "to"):
            return f"a range {quantity.bound} {quantity.text}"
        trails = quantity.qualifier.startswith(("+", "or "))
        return " ".join(filter(None, (quantity.qualifier, quantity.text)[:: -1 if trails else 1]))


@lru_cache(maxsize=8192)
def mentions_in(text: str, language: str = "en", span: Span | None = None) -> tuple[Mention, ...]:
    text = without_days(text).translate(LOWERED)
    if not (span and span.source) and (cell := read_cell(text)):
        return _in_cell_claim(cell, language, span)
    return _in_prose(text, _with_listed_units(find_quantities(text, language), text), span)


def _in_prose(text: str, quantities: Sequence[Quantity], span: Span | None) -> tuple[Mention, ...]:
    found: list[Mention] = []
    for quantity in quantities:
        peers = [other for other in quantities if comparable(other, quantity)]
        place = peers.index(quantity)
        # The two ends of a range have the same words.
        first, last = max(place - (quantity.bound == "to"), 0), place + (quantity.bound == "from")
        start = _break(text, peers[first - 1], peers[first]) if first else 0
        end = _break(text, peers[last], peers[last + 1]) if last + 1 < len(peers) else len(text)
        own = [word for word in words(text) if start <= word.start < end and word.term.isalpha()]
        own = [word for word in own if not quantity.start <= word.start < quantity.end]
        dated = [other for other in quantities if other.kind == "year" and other is not quantity]
        years = [f"{year.value:.0f}" for year in dated if start <= year.start < end]
        names = [word.term for word in own if word.text[0].isupper()]
        terms = [word.term for word in own]
        if "respectively" in text:
            years = _respective([f"{year.value:.0f}" for year in dated], place, len(peers))
            names = _respective(
                [w.term for w in words(text) if w.text[0].isupper() and w.term], place, len(peers)
            )
            terms = []
        role = _ROLE.search(text, max(quantity.start - 20, 0), quantity.start)
        changing = role and quantity.kind == "amount" and quantity.bound not in ("from", "to")
        part = role[1].lower() if role and changing and not quantity.qualifier.endswith("to") else ""
        noun = next((word.term for word in own if word.start == quantity.end + 1), "")
        rate = next((each.unit for each in reversed(peers[:place]) if each.unit.per), None)
        if span and rate and not quantity.unit.per:
            # "From $780 per kWh to $139" gives its rate once.
            quantity = replace(quantity, unit=quantity.unit._replace(per=rate.per, per_size=rate.per_size))
        if part == "to" and found and found[-1].role == "from":  # both ends of a change have one subject
            terms += found[-1].terms
        owned = text.find(" for ", quantity.end, end)
        owner = frozenset(word.term for word in own if 0 <= owned < word.start)
        found.append(
            Mention(quantity, frozenset(years), frozenset(names), frozenset(terms), part, span, noun, owner)
        )
    return tuple(found)


def _with_listed_units(quantities: Sequence[Quantity], text: str) -> list[Quantity]:
    """A list states its unit once: "11 grams for wind, 12 for nuclear power and 48 for solar"."""
    listed = list(quantities[:1])
    for quantity in quantities[1:]:
        last, link = listed[-1], _LISTED.match(text, quantity.end)
        bare = quantity.unit == NO_UNIT and quantity.kind == last.kind == "amount" and not quantity.spelt
        item = text[last.end : quantity.start]
        parallel = link and link[0] in item and _NEXT_ITEM.search(item) and last.scale == quantity.scale
        listed.append(replace(quantity, unit=last.unit) if bare and parallel else quantity)
    return listed


def mentions_of(span: Span, language: str) -> tuple[Mention, ...]:
    if span.kind != "cell":
        return mentions_in(without_marks(span.text), language, span)
    values = quantities_of(span, language)
    row = span.row_label if span.row_label != span.text else ""
    if "percentage" in f"{row} {span.column_label}".lower():  # "the percentage is 25" needs no sign
        values += find_quantities(span.text, language)
    bare = [Mention(each, frozenset(), frozenset(), frozenset(), span=span) for each in dict.fromkeys(values)]
    labels = f"{row}; {span.column_label}".translate(LOWERED)
    return _labelled(bare, (span.row_label, span.column_label), labels, span)


def _in_cell_claim(cell: CellClaim, language: str, span: Span | None) -> tuple[Mention, ...]:
    """Its values take the unit, scale and rate that its labels give, whose own digits are then no claim."""
    labels, found = f"{cell.row}; {cell.column}", find_quantities(cell.text, language)
    dated = any(each.kind == "amount" for each in found)  # then "33 in 2023" holds a year, and no price
    values = [
        each if dated and each.kind == "year" else measured
        for each, measured in zip(found, under_labels(found, (cell.column, cell.row)), strict=True)
    ]
    if rate := re.search(r"(?<=[ (])per ", labels):
        per = f" {labels[rate.start() :]}"
        values = [
            each if each.unit.per else replace(each, unit=as_rate(each.unit, per, 0)) for each in values
        ]
    labels = _NOTE.sub(
        lambda note: "" if "=" in note[0] or label_measure(note[0])[0] != 1 else note[0], labels
    )
    return _labelled(_in_prose(cell.text, values, span), cell[:2], labels, span)


def _labelled(
    values: Sequence[Mention], cell: tuple[str, str], labels: str, span: Span | None
) -> tuple[Mention, ...]:
    """A cell's values, said of what its labels name, and then the numbers in those labels."""
    in_labels = find_quantities(labels)
    years = frozenset(each.text for each in in_labels if each.kind == "year")
    terms, names = ({word.term for word in words(text) if word.term.isalpha()} for text in (labels, cell[0]))
    return (
        *(
            replace(
                each, years=each.years or years, names=each.names | names, terms=each.terms | terms, cell=cell
            )
            for each in values
        ),
        *(Mention(each, frozenset(), frozenset(), frozenset(), span=span) for each in in_labels),
    )


def _break(text: str, first: Quantity, second: Quantity) -> int:
    for pattern in _BREAKS:
        if found := list(pattern.finditer(text, first.end, second.start)):
            return found[-1].start()
    return first.end


def _respective(keys: list[str], place: int, count: int) -> list[str]:
    return [keys[place]] if len(keys) == count else []
