"""The number or range that a writer picks from a sentence or a cell. Whose it is, a checked claim says."""

import re
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

from factbound.checking.figures.sentences import amounts
from factbound.checking.figures.stored import Stored
from factbound.checking.figures.tables import with_unit
from factbound.checking.quantities import Quantity, find_quantities, label_measure
from factbound.checking.units import NO_UNIT, Unit
from factbound.core.documents import Span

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
    """A cell is taken whole, whatever the words."""
    document = stored.documents[span.source]
    language = document.source.language.partition("-")[0]
    stated = find_quantities(span.text, language)
    if span.kind == "cell":
        return _of_cell(span, stated, stored)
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


def _in_cell_unit(amount: Amount, name: str) -> Amount:
    """A unit that is unknown, or scaled as "10²³ kg" is, equals only itself."""
    scale, unit = label_measure(f"({name})")
    if name and (scale != 1 or unit == NO_UNIT):
        return amount._replace(unit=Unit(name, name))
    rate = None if "/" in unit.name else _RATE.search(f" {name}")
    return amount._replace(unit=unit, per=rate[1] if rate else "")
