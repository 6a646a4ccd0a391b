"""Quantities with the words that say what they measure and when, and whether one states another."""

import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache

from factbound.checking.context import DocumentSet
from factbound.checking.dates import NO_PERIOD, Period, period_in, without_days
from factbound.checking.quantities import (
    Quantity,
    find_quantities,
    label_measure,
    quantities_of,
    under_labels,
)
from factbound.checking.statements import CellClaim, read_cell
from factbound.checking.units import CURRENCY_SIGNS, NO_UNIT, PERCENT, POINTS, as_rate
from factbound.checking.wording import LOWERED, term_set, without_marks
from factbound.core.documents import Span
from factbound.core.values import SCALE_NAMES

ROUNDING = 0.05  # how far rounding may move a number that is given as exact
APPROXIMATION = 0.15  # and one that is given as "about"
PADDING = 0.015  # and zeros that stand for dropped digits, as in 384,000 for 384,400
_INCLUSIVE = ("at least", "at most", "up to", "no ", "not ", "never", "or ", "+", "≤", "≥", "within", "as ")
_PREPOSITIONS = ("over", "within")
# Where one quantity's words end and the next one's begin, the surest first.
_BREAKS = [
    re.compile(pattern)
    for pattern in (
        r"[.;] |,? (?:while|whereas|but|compared|versus|vs|against)\b",
        r",? and | or ",
        r", |[()—–]| (?:than|to|from|with)\b",
    )
]
_BETWEEN_ITEMS = re.compile(r",? (?:and )?")
_BEFORE_YEARS = re.compile(r"[^\d,.;]{1,40}(?:,? ?)")
_NOTE = re.compile(r"\([^()]*\)")
_MEASURE_NOTE = re.compile(r"(?<= )\((?:[^()\d]|10(?=[⁰¹²³⁴-⁹⁻])|1,?000\b)+\)")
_ROLE = re.compile(
    r"(?i)(?<!compared )\b(from|to|by) (?:(?:about|around|roughly|nearly|almost|over|just|only) )?$"
)
_COMPARATIVE = re.compile(r" (?:\w+er|more|less|above|below)\b")


@dataclass(frozen=True, slots=True)
class Mention:
    quantity: Quantity
    label: str  # the words that say what it measures: its clause, or its cell's labels
    period: Period = NO_PERIOD
    span: Span | None = None
    role: str = ""  # in a change: from, to or by
    whole: str = ""  # the range that it is an end of
    item: str = ""  # what "respectively" pairs it with
    unpaired: bool = False  # "respectively" pairs it with something that was not found
    implied: str = ""  # the scale or unit that its text leaves to its document: " million"

    @property
    def terms(self) -> frozenset[str]:
        return frozenset(term for term in term_set(self.label) if not term[0].isdigit())

    @property
    def written(self) -> str:
        """As its text has it, with its bound."""
        quantity = self.quantity
        trails = quantity.qualifier.startswith(("+", "or "))
        return " ".join(filter(None, (quantity.qualifier, quantity.text)[:: -1 if trails else 1]))

    @property
    def shown(self) -> str:
        return self.whole or self.written + self.implied


@lru_cache(maxsize=8192)
def mentions_in(text: str, language: str = "en", span: Span | None = None) -> tuple[Mention, ...]:
    """The quantities of a sentence, or of a cell that `cell_claim` wrote out. Days are left to the dates."""
    text = without_days(text).translate(LOWERED)
    if not (span and span.source) and (cell := read_cell(text)):
        return _in_cell_claim(cell, language, span)
    found = find_quantities(text, language)
    return tuple(_in_prose(text, found if span else _under_note(text, found), span))


def _under_note(text: str, found: tuple[Quantity, ...]) -> tuple[Quantity, ...]:
    """In a claim that copies a table's label, as "Mass (10²³ kg) is 6.4" does, the note gives the unit."""
    note = _MEASURE_NOTE.search(text)
    if not note or label_measure(note[0]) == (1, NO_UNIT):
        return found
    inside = [each for each in found if note.start() <= each.start < note.end()]
    bare = any(each.start >= note.end() and each.kind == "amount" and each.unit == NO_UNIT for each in found)
    if not bare or any(each.spelt for each in inside):
        return found
    return tuple(
        under_labels((each,), [note[0]])[0] if each.kind == "amount" and each.start > note.start() else each
        for each in found
        if each not in inside
    )


def mentions_of(span: Span, sources: DocumentSet) -> tuple[Mention, ...]:
    """A span's quantities, each also in the scale or unit that its document may imply."""
    language = sources.language(span)
    if span.kind != "cell":
        found = mentions_in(without_marks(span.text), language, span)
    else:
        found = _in_cell(span, language, sources.fiscal_period(span))
    return (*found, *(other for each in found for other in _implied(each, span, sources)))


@lru_cache(maxsize=8192)
def _in_cell(span: Span, language: str, fiscal: Period | None) -> tuple[Mention, ...]:
    period = fiscal or period_in(span.value.period if span.value and span.value.period else span.labels)
    dated = span._replace(text=without_days(span.text))
    values = [Mention(each, span.labels, period, span) for each in quantities_of(dated, language)]
    years = [str(year + period.shift) for year in period.years if period.shift]
    in_labels = find_quantities("; ".join([without_days(span.labels).translate(LOWERED), *years]))
    return (*values, *(Mention(each, "", span=span) for each in in_labels))


def _implied(mention: Mention, span: Span, sources: DocumentSet) -> Iterator[Mention]:
    quantity = mention.quantity
    if quantity.kind != "amount" or quantity.scale != 1 or not mention.label:
        return
    bare = span.value is not None and quantity.unit == NO_UNIT
    if bare and abs(quantity.value) <= 100:
        yield replace(mention, quantity=replace(quantity, unit=PERCENT), implied="%")
    money = quantity.unit in CURRENCY_SIGNS.values() and not re.search(r"\.\d\d\b", quantity.text)
    if (
        (bare or money)
        and f"{quantity.text} per" not in span.text
        and (scale := sources.scale(span)) in SCALE_NAMES
    ):
        grown = replace(quantity, value=quantity.value * scale, step=quantity.step * scale, scale=scale)
        yield replace(mention, quantity=grown, implied=f" {SCALE_NAMES[scale]}")


def _in_prose(text: str, quantities: Sequence[Quantity], span: Span | None) -> Iterator[Mention]:
    for quantity in quantities:
        peers = [other for other in quantities if comparable(other, quantity)]
        place = peers.index(quantity)
        # The two ends of a range have the same words.
        first = max(place - (quantity.bound == "to"), 0)
        last = min(place + (quantity.bound == "from"), len(peers) - 1)
        start = _break(text, peers[first - 1], peers[first]) if first else 0
        end = _break(text, peers[last], peers[last + 1]) if last + 1 < len(peers) else len(text)
        role = _ROLE.search(text, max(quantity.start - 20, 0), quantity.start)
        changes = (
            role and quantity.kind == "amount" and first == last and not quantity.qualifier.endswith("to")
        )
        part = role[1].lower() if role and changes else ""
        if quantity.unit.dimension == "temperature" and _COMPARATIVE.match(text, quantity.end):
            part = "by"
        rate = next((each.unit for each in reversed(peers[:place]) if each.unit.per), None)
        if span and rate and not quantity.unit.per:  # "From $780 per kWh to $139" gives its rate once
            quantity = replace(quantity, unit=quantity.unit._replace(per=rate.per, per_size=rate.per_size))
        run = _list_of(quantity, peers, text)
        year = _respective_year(quantity, run, quantities, text)
        label = text if year or "respectively" in text else text[start:end].strip(" ,.;()")
        whole = text[peers[first].start : peers[last].end].replace(" and ", " to ") if first < last else ""
        item = _respective_item(text, quantity, run, peers) if "respectively" in text else year
        # In "the 2022 fall from 9 to 7", the year is the end's.
        period = period_in(text[quantity.start : end] if part == "from" else label)
        period = period._replace(years=period_in(item).years or period.years)
        unpaired = "respectively" in text and quantity.kind == "amount" and len(run) > 2 and not item
        yield Mention(quantity, label, period, span, part, whole, item, unpaired)


def _list_of(quantity: Quantity, peers: Sequence[Quantity], text: str) -> list[Quantity]:
    """The quantities that it is listed with, as in "4, 5 and 6"."""
    run: list[Quantity] = []
    for each in peers:
        if run and not _BETWEEN_ITEMS.fullmatch(text, run[-1].end, each.start):
            if quantity in run:
                break
            run = []
        run.append(each)
    return run


def _respective_year(quantity: Quantity, run: list[Quantity], every: Sequence[Quantity], text: str) -> str:
    """Its year, where as many years follow its list, as in "$4 and $5 in 2018 and 2019"."""
    later = [each for each in every if each.start >= run[-1].end]
    if quantity.kind != "amount" or quantity.bound in ("from", "to") or len(run) < 2 or not later:
        return ""
    years = _list_of(later[0], later, text)
    follows = len(years) == len(run) and _BEFORE_YEARS.fullmatch(text, run[-1].end, years[0].start)
    return years[run.index(quantity)].text if follows and {each.kind for each in years} == {"year"} else ""


def _respective_item(text: str, quantity: Quantity, run: list[Quantity], peers: Sequence[Quantity]) -> str:
    """Its item in the nearest other list, as in "Oslo and Bergen have 700 and 30, respectively"."""
    if quantity.kind != "amount" or len(run) < 2:
        return ""
    item = r"[^\s,]+(?: (?!and\b)[^\s,]+){0,2}"
    pattern = rf"(?<!\S)(?=({item}?(?:, {item}){{{len(run) - 2}}},? and {item}))"
    lists = [
        found
        for found in re.finditer(pattern, text)
        if not any(each.start == text.index(" and ", found.start()) + len(" and ") for each in peers)
        if not run[0].start <= text.index(" and ", found.start()) < run[-1].end
    ]
    if not lists:
        return ""
    nearest = min(
        lists, key=lambda found: (abs(text.index(" and ", found.start()) - run[0].start), len(found[1]))
    )
    items = re.split(r",? and |, ", nearest[1])
    return items[run.index(quantity)] if len(items) == len(run) else ""


def _in_cell_claim(cell: CellClaim, language: str, span: Span | None) -> tuple[Mention, ...]:
    """Its values take the unit, scale and rate that its labels give, whose own digits are then no claim."""
    labels, found = f"{cell.row}, {cell.column}", find_quantities(cell.text, language)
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
    return (
        *(
            replace(each, label=labels, period=each.period if each.period.years else period_in(labels))
            for each in _in_prose(cell.text, values, span)
        ),
        *(Mention(each, "", span=span) for each in find_quantities(labels)),
    )


def _break(text: str, first: Quantity, second: Quantity) -> int:
    for pattern in _BREAKS:
        if found := list(pattern.finditer(text, first.end, second.start)):
            return found[-1].start()
    return first.end


def comparable(source: Quantity, claim: Quantity) -> bool:
    """Whether the two could be rival values of one thing."""
    return source.kind == claim.kind and source.unit.dimension == claim.unit.dimension


def states(source: Quantity, claim: Quantity, difference: bool = False) -> bool:
    """Whether a source that gives `source` bears out `claim`: its value, unit, rounding and bound."""
    if "label" in (source.kind, claim.kind) and 0 in (source.value, claim.value):
        return source.text == claim.text
    if claim.kind == "year" and source.kind == "year":
        return claim.value <= source.value < claim.value + claim.step and source.step <= claim.step
    if {source.kind, claim.kind} - {"amount", "year"} or (claim.kind == "year" and claim.bound == "exact"):
        plain = {source.unit.dimension, claim.unit.dimension} <= {"", "time"}
        return source.value == claim.value and plain and not (claim.kind == "year" and _is_bounded(source))
    same = _in_claims_unit(source, claim, difference)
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
    # "Handed over 142" and "spread over 28" state no bound, which a model can tell from "has over 28".
    if claim.qualifier == "over" and claim.unit == NO_UNIT and source.value == claim.value < 1000:
        return source.bound in ("exact", "above")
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


def _in_claims_unit(source: Quantity, claim: Quantity, difference: bool) -> Quantity | None:
    if converted := source.in_unit(claim.unit, difference):
        return converted
    dimensions = {source.unit.dimension, claim.unit.dimension}
    if source.unit == NO_UNIT and claim.unit == PERCENT and abs(source.value) < 1:
        return replace(source, value=source.value * 100, step=source.step * 100)
    if dimensions in ({"degrees", "temperature"}, {"¥", "JPY"}, {"¥", "CNY"}):
        return source
    if {source.unit.name, claim.unit.name} == {"lb", "GBP"}:
        return source
    if source.unit == PERCENT and claim.unit == NO_UNIT and claim.step < 1:  # a score of 53.0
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
