"""The numbers, ranges and years that a sentence or cell gives for a label."""

import math
import re
from collections.abc import Collection, Sequence
from itertools import pairwise
from typing import NamedTuple

from factbound.checking.figures.sheets import Stored, with_unit
from factbound.checking.quantities import Quantity, find_quantities, label_measure
from factbound.checking.units import NO_UNIT, Unit
from factbound.checking.wording import term_set
from factbound.core.documents import Document, Span

_CLAUSE_BREAK = re.compile(r"[;，；、]|, (?!\d{4}\b)| (?:and|but|while|whereas|versus|against|than|to) ")


_NO_ONE_YEAR = re.compile(r"['’]?s\b| ?B\.?C|\s*年代")
_SETS_ASIDE = re.compile(r"(?i)\b(?:unlike|than|except|not|compared (?:with|to))(?: \w+){0,3} $")


def mention(label: str, text: str) -> int | None:
    """Where the text has the label, as whole words."""
    words = r"\s+".join(map(re.escape, label.split()))
    found = re.search(rf"(?<![a-zÀ-ɏ\d]){words}(?![a-zÀ-ɏ\d])", text, re.IGNORECASE) if words else None
    return found.start() if found else None


def amounts(span: Span, document: Document) -> list[Quantity]:
    """The numbers of a sentence that can be a point: not years, nor bounds, nor the ends of a range."""
    found = find_quantities(span.text, document.source.language.partition("-")[0])
    return [each for each in found if each.kind == "amount" and each.bound in ("exact", "about")]


def amount_for(
    label: str, labels: Collection[str], unit: str, span: Span, document: Document
) -> Quantity | None:
    """The label's number, given all the labels of its chart. None where the sentence leaves a doubt."""
    numbers = [each for each in amounts(span, document) if each.unit.name == unit]
    named = sorted((at, name) for name in set(labels) if (at := mention(name, span.text)) is not None)
    numbers = [n for n in numbers if not any(at <= n.start < at + len(name) for at, name in named)]
    order = [name for _, name in named]
    if not order and len(numbers) == 1:
        return numbers[0] if _subject(labels, span, document) == label else None
    if label not in order or (
        _SETS_ASIDE.search(span.text, 0, named[order.index(label)][0]) and len(order) == 1
    ):
        return None
    if len(order) == len(numbers):
        return numbers[order.index(label)]
    start, end = _clause(span.text, named[order.index(label)][0], numbers)
    within = [each for each in numbers if start <= each.start < end]
    rivals = [name for at, name in named if start <= at < end]
    return within[0] if len(within) == 1 and rivals[0] == label else None


def year_for(label: str, span: Span) -> Quantity | None:
    """The year of the event that the label names in the sentence's words."""
    years = _years(span)
    wanted = term_set(label)
    if not wanted or not wanted <= term_set(span.text):
        return None
    if len(years) > 1:
        years = [
            y for y in years if wanted <= term_set(span.text[slice(*_clause(span.text, y.start, years))])
        ]
    return _exact(years, span)


def only_year(span: Span) -> Quantity | None:
    return _exact(_years(span), span)


def _years(span: Span) -> list[Quantity]:
    return [each for each in find_quantities(span.text) if each.kind == "year"]


def _exact(years: Sequence[Quantity], span: Span) -> Quantity | None:
    """One year of our era: "the late 1970s" is not 1970."""
    return years[0] if len(years) == 1 and not _NO_ONE_YEAR.match(span.text, years[0].end) else None


def _subject(labels: Collection[str], span: Span, document: Document) -> str | None:
    """The one label that the sentence before names, or else the nearest heading that names any."""
    before = [document.spans_of(span.block)[span.place - 1].text] if span.place else []
    for text in (*before, *reversed(span.headings), document.source.title):
        if named := {label for label in labels if mention(label, text) is not None}:
            return named.pop() if len(named) == 1 else None
    return None


def _clause(text: str, position: int, numbers: Sequence[Quantity]) -> tuple[int, int]:
    breaks = [found.start() for found in _CLAUSE_BREAK.finditer(text)]
    breaks = [at for at in breaks if not any(each.start <= at < each.end for each in numbers)]
    start = max((at for at in breaks if at < position), default=0)
    return start, min((at for at in breaks if at >= position), default=len(text))


# What a number is given for, where that is no part of its unit's name: "$27 per megawatt-hour".
_RATE = re.compile(
    r"(?: of [^\d,;.]{1,40}?)?(?: per |/)((?:[\d,]+ |square |cubic |million |thousand )?[^\W\d][\w-]*)"
)


class Amount(NamedTuple):
    low: float
    high: float | None
    unit: Unit
    shown: str
    step: float
    per: str = ""

    @property
    def full_unit(self) -> str:
        return f"{self.unit.name} per {self.per}".strip() if self.per else self.unit.name

    def shares_unit(self, other: "Amount") -> bool:
        """As "$27 per MWh" does with "$29". Nothing is converted."""
        known = self.unit.per and other.unit.per
        same_rate = known or not (self.per and other.per) or self.per.lower() == other.per.lower()
        return (
            bool(same_rate) and self.unit.size_against(other.unit) == 1 and self.unit.zero == other.unit.zero
        )


def amount_named(words: str, span: Span, stored: Stored) -> Amount | None:
    """A cell that is one number or range is taken whole, whatever the words."""
    document = stored.documents[span.source]
    language = document.source.language.partition("-")[0]
    stated = find_quantities(span.text, language)
    if span.kind == "cell":
        return _of_cell(span, stated, stored) or _of_estimate(words, span, stored, language)
    if not (wanted := find_quantities(words, language)):
        return None
    for low, high in _ranges(stated):
        if [each.value for each in wanted[:2]] == [low.value, high.value]:
            shown = span.text[low.start : high.end].replace(" and ", "–")
            return Amount(low.value, high.value, high.unit, shown, low.step, _per(high, span.text))
    value, unit = wanted[0].value, wanted[0].unit
    for number in amounts(span, document):
        if number.value == value and (not unit.name or unit.size_against(number.unit) == 1):
            return Amount(value, None, number.unit, number.text, number.step, _per(number, span.text))
    return None


def _per(number: Quantity, text: str) -> str:
    rate = None if "/" in number.unit.name else _RATE.match(text, number.end)
    return rate[1] if rate else ""


def _ranges(stated: Sequence[Quantity]) -> list[tuple[Quantity, Quantity]]:
    return [
        (low, high)
        for low, high in pairwise(stated)
        if (low.kind, low.bound, high.bound) == ("amount", "from", "to")
        and low.value < high.value
        and low.unit.name == high.unit.name
    ]


def _of_cell(cell: Span, stated: Sequence[Quantity], stored: Stored) -> Amount | None:
    sheet = stored.sheet(cell)
    if value := sheet.value(*sheet.locate(cell)):
        amount = Amount(value.number, None, NO_UNIT, with_unit(sheet, cell), value.step)
        return _in_cell_unit(amount, value.unit)
    if len(stated) != 2 or not _ranges(stated):
        return None
    low, high = stated
    amount = Amount(low.value, high.value, NO_UNIT, with_unit(sheet, cell), low.step)
    return _in_cell_unit(amount, high.unit.name or sheet.stated_unit(*sheet.locate(cell)))


def _of_estimate(words: str, cell: Span, stored: Stored, language: str) -> Amount | None:
    """The value before an error or interval, unless the words name some other number."""
    sheet = stored.sheet(cell)
    if not (found := sheet.estimate(*sheet.locate(cell))):
        return None
    value, shown = found
    wanted = find_quantities(words, language)
    sizes = (value.number, value.number * value.scale)
    if wanted and words != shown and not any(math.isclose(wanted[0].value, size) for size in sizes):
        return None
    return _in_cell_unit(Amount(value.number, None, NO_UNIT, shown, value.step), value.unit)


def _in_cell_unit(amount: Amount, name: str) -> Amount:
    """A unit that is unknown, or scaled as "10²³ kg" is, equals only itself."""
    scale, unit = label_measure(f"({name})")
    if name and (scale != 1 or unit == NO_UNIT):
        return amount._replace(unit=Unit(name, name))
    rate = None if "/" in unit.name else _RATE.search(f" {name}")
    return amount._replace(unit=unit, per=rate[1] if rate else "")
