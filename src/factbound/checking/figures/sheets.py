"""Stored evidence looked up again, and a source table as data: numbers, units, names and totals."""

import math
import re
from collections.abc import Mapping, Sequence
from functools import cached_property, lru_cache
from typing import NamedTuple

from factbound.checking.quantities import label_measure
from factbound.checking.units import NO_UNIT
from factbound.checking.wording import folded
from factbound.core.claims import Claim, Evidence, Verdict
from factbound.core.documents import Document, Span, Table
from factbound.core.values import SCALE_NAMES, ColumnMeaning, Value, is_currency, value_of

_NOTE = re.compile(r"\s*(?:[(（]([^()（）]+)[)）]|\[([^\[\]]+)\]|(?:, | in )([^,()]+))\.?\s*$")
_LONG_FOOTNOTE = re.compile(r"\s*\[(?:[^\]]{25,}|\d{1,2})\]$")
_MISSING = re.compile(r"(?i)|[-–—−.…:?]+|n/?a|nan|null|none")
_DATE = re.compile(r"(?P<month>(?P<first>\d{4})[-/]\d\d)[-/]\d\d?(?!\d)|\d\d?[./]\d\d?[./](?P<last>\d{4})$")
# A value, then its error or interval: "54.3 ± 0.3", "54.3% (0.3%)", "1.2 [0.9, 1.5]".
_ESTIMATE = re.compile(
    r"(.+?) ?(?:(?:±|\+/[-−]) ?[\d.,]+ ?([^\d*†‡]*)|[(\[][^()\[\]]*\d[^()\[\]]*[)\]])[*†‡]*"
)
_WORD = re.compile(r"[^\W\d_]")
_YEAR = re.compile(r"(?:FY ?)?(?:1[5-9]|2[01])\d\d")
_TOTAL = re.compile(
    r"(?i)^(?:(?:grand |sub-? ?)?totale?s?\b|(?:sum|all|overall|world|summe|(?:ins)?gesamt|ensemble)$"
    r"|all (?!other)\w+$|итого|всего|tổng|合计|总计|小计|合計|المجموع|الإجمالي)|\btotal$"
)
_UNIT_COLUMNS = ("unit", "units", "einheit", "unité", "unidad", "单位")
SAMPLE_ROWS, MOST_NAMED = 300, 30


class ChartValue(NamedTuple):
    """A number as an axis takes it: 192052 in "$ million", whose scale is 1e6."""

    number: float
    unit: str
    shown: str  # as the source writes it
    step: float  # the worth of its last digit
    scale: float = 1

    @classmethod
    def of(cls, value: Value, scale: float | None = None) -> "ChartValue":
        """In its own scale, or in that of its chart."""
        scale = wanted if (wanted := scale or value.scale) in SCALE_NAMES else 1
        name = SCALE_NAMES.get(scale, "")
        unit = f"{value.unit} {name}" if is_currency(value.unit) else f"{name} {value.unit}"
        shown = value.text.removesuffix(f" {value.unit}").removesuffix(f" {name}")
        return cls(value.amount / scale, unit.strip(), shown, value.step / scale, scale)


@lru_cache(maxsize=1024)
def split_unit(label: str) -> tuple[str, str]:
    """A label's name and its unit: "Mass (10²³ kg)" is Mass, in 10²³ kg. "Nitrogen (N₂)" has no unit."""
    label = without_footnote(label)
    if found := _NOTE.search(label):
        note = next(filter(None, found.groups())).removeprefix("in ").strip()
        known = label_measure(f"({note})") != (1, NO_UNIT)
        if known or (not found[3] and re.search(r"=|^per |^[a-zμµ°][^ ]{0,11}$|\w/\w", note)):
            return label[: found.start()], note
    return label, "%" if re.search(r"(?i)(?<![\d ]) ?%|^%|\bpercent(?:age)?\b", label) else ""


def without_footnote(label: str) -> str:
    return _LONG_FOOTNOTE.sub("", label)


def bare(label: str) -> str:
    return split_unit(label)[0]


def unnumbered(heading: str) -> str:
    return re.sub(r"^\d+(?:\.\d+)*\.\s+", "", heading)


def is_year(text: str) -> bool:
    return _YEAR.fullmatch(text.strip()) is not None


def is_missing(text: str) -> bool:
    return _MISSING.fullmatch(text.strip()) is not None


def groups_of(text: str) -> tuple[str, ...]:
    """The groups that a cell puts its row in, finest first: a date also belongs to its month and year."""
    date = _DATE.match(text)
    coarser = (date["month"], date["first"] or date["last"]) if date else ()
    return folded(text), *filter(None, coarser)


def is_sum(whole: ChartValue, parts: Sequence[ChartValue]) -> bool:
    if len(parts) < 3 or min(part.number for part in parts) < 0 or whole.number <= max(parts).number:
        return False
    rounding = min(whole.step * len(parts) / 2, whole.number * 0.002)
    return math.isclose(whole.number, math.fsum(part.number for part in parts), abs_tol=rounding)


class Sheet:
    def __init__(self, document: Document, block: int) -> None:
        table = document.blocks[block]
        assert isinstance(table, Table)
        self.document, self.block, self.table = document, block, table
        self.columns, self.rows = table.columns, table.rows

    def locate(self, span: Span) -> tuple[int, int]:
        return divmod(span.place, len(self.columns))

    def span(self, row: int, column: int) -> Span:
        return self.document.row_spans(self.block, row)[column]

    @property
    def title(self) -> str:
        heading = unnumbered(next(reversed(self.table.headings), self.document.source.title))
        caption = self.table.caption
        return f"{heading} {caption}".strip() if caption[:1] in ("", "(") else caption.rstrip(":")

    def cell_value(self, row: int, column: int) -> Value | None:
        """What `Span.value` is for this cell, without its row's period, at a fraction of the cost."""
        if not (meanings := self.table.column_meanings):
            return None
        return value_of(self.rows[row][column], meanings[column], self.table.meaning_of(row))

    def value(self, row: int, column: int, scale: float | None = None) -> ChartValue | None:
        """A cell that is one number. A label's own words for its unit, such as "$/MWh", name the axis."""
        value = self.cell_value(row, column)
        return self._drawn(value, self.rows[row][column], row, column, scale) if value else None

    def estimate(self, row: int, column: int) -> tuple[ChartValue, str] | None:
        """The value of a cell that adds its error or interval, and how it reads away from its headers."""
        if not (found := _ESTIMATE.fullmatch(self.rows[row][column])):
            return None
        meanings = self.table.column_meanings
        meaning = meanings[column].model_copy(update={"holds": "values"}) if meanings else ColumnMeaning()
        unit = found[2] if found[2] and found[1][-1].isdigit() else ""
        value = value_of(f"{found[1]} {unit}".strip(), meaning, self.table.meaning_of(row))
        return (self._drawn(value, found[1], row, column), value.text) if value else None

    def _drawn(
        self, value: Value, text: str, row: int, column: int, scale: float | None = None
    ) -> ChartValue:
        drawn = ChartValue.of(value, scale)
        if (
            value.scale == drawn.scale
            and not is_currency(value.unit)
            and text[0].isdigit()
            and text[-1].isdigit()
        ):
            drawn = drawn._replace(shown=text)  # with the source's own separators
        stated = self.stated_unit(row, column)
        is_fuller = stated and value.scale == drawn.scale == 1 and value.unit in stated
        return drawn._replace(unit=stated) if is_fuller else drawn

    def stated_unit(self, row: int, column: int) -> str:
        """The unit that a cell's column, row or caption gives it."""
        cells = self.rows[row]
        listed = [cells[self._unit_column]] if self._unit_column is not None else []
        by_row = split_unit(cells[0])[1] if column and self.measures_in_rows else ""
        units = (split_unit(self.columns[column])[1], *listed, by_row, self._caption_unit)
        return next(filter(None, units), "")

    @cached_property
    def label_columns(self) -> list[int]:
        """The columns that mostly hold words, years or dates, and so can name a row."""
        rows = range(min(len(self.rows), 30))

        def names(row: int, column: int) -> bool:
            text = self.rows[row][column]
            return is_year(text) or bool(
                _DATE.match(text) or (_WORD.search(text) and not self.value(row, column))
            )

        return [n for n in range(len(self.columns)) if sum(names(row, n) for row in rows) > len(rows) / 2]

    @cached_property
    def name_column(self) -> int:
        """The first column, unless it counts or groups the rows, or is a measure of what the second names."""
        is_grouping = len({row[0] for row in self.rows[:SAMPLE_ROWS]}) <= 0.6 * len(self.rows) <= MOST_NAMED
        if (
            1 not in self.label_columns
            or (0 in self.label_columns and not is_grouping)
            or not self.columns[2:]
        ):
            return 0
        names = [row[1] for row in self.rows[:SAMPLE_ROWS]]
        return int(len(set(names)) > 0.8 * len(names) and not any(map(is_time, names)))

    @cached_property
    def measures_in_rows(self) -> bool:
        """Whether the row labels carry the units, as in a table with a column for each thing."""
        in_rows = sum(bool(split_unit(row[0])[1]) for row in self.rows[:SAMPLE_ROWS])
        in_columns = sum(bool(split_unit(label)[1]) for label in self.columns[1:])
        return in_rows > 0 and (not in_columns or in_rows > len(self.rows) / 3)

    @cached_property
    def shares_one_unit(self) -> bool:
        """Whether several columns hold numbers, all in one stated unit."""
        rows, columns = range(min(len(self.rows), 20)), range(self.name_column + 1, len(self.columns))
        units = {
            (column, value.unit) for row in rows for column in columns if (value := self.value(row, column))
        }
        names = {unit for _, unit in units}
        return len(units) > 1 and len(names) == 1 and all(names) and not self.measures_in_rows

    @cached_property
    def total_rows(self) -> frozenset[int]:
        named = {
            number for number, row in enumerate(self.rows) if any(map(_TOTAL.search, map(bare, row[:2])))
        }
        if named or len(self.rows) > SAMPLE_ROWS:
            return frozenset(named)
        rows, columns = range(len(self.rows)), range(1, len(self.columns))
        return _sum_at_an_end([[self.value(row, column) for row in rows] for column in columns], 0)

    @cached_property
    def total_columns(self) -> frozenset[int]:
        if named := {number for number, label in enumerate(self.columns) if _TOTAL.search(bare(label))}:
            return frozenset(named)
        rows, columns = range(min(len(self.rows), 20)), range(1, len(self.columns))
        return _sum_at_an_end([[self.value(row, column) for column in columns] for row in rows], 1)

    @cached_property
    def _caption_unit(self) -> str:
        unit = split_unit(self.table.caption)[1]
        return unit if label_measure(f"({unit})") != (1, NO_UNIT) else ""

    @cached_property
    def _unit_column(self) -> int | None:
        return next((n for n, label in enumerate(self.columns) if folded(label) in _UNIT_COLUMNS), None)


def _sum_at_an_end(lines: Sequence[Sequence[ChartValue | None]], offset: int) -> frozenset[int]:
    """The first or last position, if in most lines of numbers it holds the sum of the others."""
    full = [numbers for line in lines if len(numbers := list(filter(None, line))) == len(line) > 3]
    ends = (0, len(full[0]) - 1) if full else ()
    return frozenset(
        end + offset
        for end in ends
        if sum(is_sum(line[end], line[:end] + line[end + 1 :]) for line in full) > len(full) / 2
    )


def with_unit(sheet: Sheet, span: Span) -> str:
    """A cell as it reads away from its headers."""
    value, stated = sheet.value(*sheet.locate(span)), sheet.stated_unit(*sheet.locate(span))
    if not value:
        return f"{span.text} ({stated})" if stated and any(map(str.isdigit, span.text)) else span.text
    if not stated or value.unit != stated or not value.shown[-1].isdigit():
        return span.shown
    if stated in ("%", "°"):
        return value.shown + stated
    if stated[1:2] == "/" and value.shown.lstrip("-−").startswith(stated[0]):  # "$27" under "$/MWh"
        return value.shown + stated[1:]
    if stated.startswith("10") and not stated[2:3].isdecimal():
        return f"{value.shown} × {stated}"
    return f"{value.shown} ({stated})" if "=" in stated or stated[0].isdigit() else f"{value.shown} {stated}"


class MismatchError(Exception):
    """A visual says something that its evidence does not."""


class Stored:
    def __init__(self, documents: Mapping[str, Document]) -> None:
        self.documents = documents
        self._sheets: dict[tuple[str, int], Sheet] = {}

    def spans(self, evidence: Sequence[Evidence]) -> list[Span]:
        return [self._span(each) for each in evidence]

    def sheet(self, cell: Span) -> Sheet:
        if cell[:2] not in self._sheets:
            self._sheets[cell[:2]] = Sheet(self.documents[cell.source], cell.block)
        return self._sheets[cell[:2]]

    def _span(self, evidence: Evidence) -> Span:
        try:
            span = self.documents[evidence.source].span(evidence.span)
        except (LookupError, ValueError) as error:
            raise MismatchError(f"“{evidence.quote}” is in no stored source.") from error
        if span.text != evidence.quote:
            raise MismatchError(f"The source says “{span.text}”, not “{evidence.quote}”.")
        return span


def check_claim(name: str | None, text: str, claims: Mapping[str, Claim]) -> None:
    claim = claims.get(name or "")
    if not claim or claim.verdict.refused or claim.text != text:
        raise MismatchError(f"No checked claim says “{text}”")
    if claim.verdict == Verdict.ANALYSIS and not (
        (claim.premises or claim.workings or claim.evidence) and claims.keys() >= set(claim.premises)
    ):
        raise MismatchError(f"“{text}” lacks its premises.")


def is_time(text: str) -> bool:
    return is_year(text) or len(groups_of(text)) > 1
