"""Works out how to read each table's numbers, from its labels, its cells and the text around it."""

import re
from collections.abc import Iterator, Sequence
from itertools import accumulate, pairwise
from typing import Literal

from factbound.core.documents import Block, Table
from factbound.core.values import (
    NAMES_A_SUM,
    ColumnMeaning,
    PrintedNumber,
    RowMeaning,
    is_currency,
    parse_number,
)
from factbound.reading.labels import (
    Measure,
    has_year,
    is_about_time,
    is_period,
    measure_in,
    note_in,
    periods_in,
    stems,
)
from factbound.reading.table_context import TableContext, is_grouped_by_column, row_groups, table_contexts

# "." where the file stores numbers as numbers, and "," where its form makes a decimal comma likely.
DecimalMark = Literal["", ".", ","]

_SAMPLE_ROWS = 300
_MOST_SHARES = 5e10  # no company has more, so a larger count is not in the table's scale
_COMMA_LANGUAGE = re.compile("de|fr|es|it|pt|nl|vi|id|tr|pl|cs|sk|hr|sl|ro|hu|sv|da|no|fi|ca|et|lt|lv|ru|uk")
_POINT = re.compile(r".*,\d+\.\d+|\d+(?:,\d\d\d?){2,}|(?:0|\d{4,}|[\d '’]{5,})?\.\d+|\d+\.(?:\d\d?|\d{4,})")
_COMMA = re.compile(r".*\.\d+,\d+|\d+(?:\.\d{3}){2,}|(?:0|\d{4,}|[\d '’]{5,}),\d+|\d+,(?:\d\d?|\d{4,})")
_GROUPED_BY_POINTS = re.compile(r"\d{1,3}(?:\.\d{3})*")
_PER_SHARE = re.compile(r"(?i)\bper[ -](?:[\w-]+ ){0,4}?(?:share|ADS|unit)\b|\bEPS\b|\bje Aktie\b")
_PRICE = re.compile(r"(?i)(?:exercise|option|share|stock|closing|average) price|average .{0,15}fair value")
_SHARE_COUNT = re.compile(
    r"(?i)\b(?:average|number of|diluted|basic|dilutive)\b(?:(?!\bper\b|price).){0,50}\bshares\b|"
    r"^(?:common |ordinary )?shares\b(?! (?:re)?(?:purchased|issued for|withheld))|\bshares (?:used|"
    r"outstanding)|"
    r"weighted.average (?:basic|diluted|common)"
)
_OWN_AMOUNT = re.compile(r"[$€£] ?\.?\d|\d{1,3},\d{3}|\bpar value|\bat cost|\bauthorized")
_COUNT = re.compile(
    r"(?i)^(?:total )?(?:number|no\.|#) of\b|^(?:\w+ )?(?:headcount|employees|count)$|(?:^| )(?:n|"
    r"no\.|number|frequency)$"
)
_RATIO = re.compile(r"(?i)\bratios?\b|(?:\brate|\byield|\bindex)\W*$")
_RATE = re.compile(r"(?i)\bper (?!period|year|annum|month|quarter|week|day|cent)\w+")
_BALANCE = re.compile(r"(?i)(?:\w+ ){0,2}(?:balances?|outstanding|(?:un|non-?)vested)\b")
_REFERENCE = re.compile(r"(?i)notes?|pages?|ref\.?|no\.?|#|id|code|rank|anhang")
_UNIT_COLUMN = re.compile(r"(?i)units?(?: of measure\w*)?|einheit|unité|unidad|currency")
_TIME_COLUMN = re.compile(r"(?i)jahr|année|año|anno|ano|datum|fecha|monat|quartal|年份?|日期|time|day|FY")


def with_values(blocks: Sequence[Block], language: str, mark: DecimalMark = "") -> tuple[Block, ...]:
    """The blocks, with the meaning of each table's columns and rows filled in."""
    done = list(blocks)
    for place, table, context in table_contexts(blocks):
        done[place] = _TableReader(table, context).read(language, mark)
    return tuple(done)


class _TableReader:
    def __init__(self, table: Table, context: TableContext) -> None:
        self._table, self._context, self._note = table, context, context.note
        # The numbers of each column, from rows all over the table.
        columns = zip(*table.rows[:: len(table.rows) // _SAMPLE_ROWS + 1], strict=True)
        self._sample = sample = [list(filter(None, map(parse_number, column))) for column in columns]
        signs = {number.unit for column in sample for number in column if is_currency(number.unit)}
        self._sign = signs.pop() if len(signs) == 1 else ""
        self._is_money = bool(self._sign) or is_currency(self._note.measure.unit or "")
        self._cents_stand_out = any(
            not _has_cents(n) for column in sample for n in column if is_currency(n.unit)
        )
        self._money_groups: set[tuple[str, ...]] = set()  # those whose first row has a currency sign
        self._time_columns = [x for x in range(len(table.columns)) if self._names_periods(x)]
        self._has_own_periods = bool(self._time_columns) or any(
            has_year(period) for label in table.columns[1:] for period in periods_in(label)
        )

        self._balances = {} if self._has_own_periods else _balances(table.rows[:_SAMPLE_ROWS])

    def read(self, language: str, mark: DecimalMark) -> Table:
        commas = _decimal_commas(self._sample, language, mark)
        columns = tuple(self._column(x, comma) for x, comma in enumerate(commas))
        meanings: dict[tuple[str, Measure, str, bool], int] = {}
        numbers = tuple(meanings.setdefault(row, len(meanings)) for row in self._rows())
        rows = tuple(
            RowMeaning(group=group, **measure._asdict(), period=period, brackets_negate=negate)
            for group, measure, period, negate in meanings
        )
        update = {
            "column_meanings": columns,
            "row_meanings": rows,
            "row_kinds": numbers if len(rows) > 1 else (),
            "grouped_by_column": is_grouped_by_column(self._table),
        }
        return self._table.model_copy(update=update)

    def _names_periods(self, x: int) -> bool:
        """Whether a column gives each row's period. A year such as "Founded" is a value instead."""
        label = self._table.columns[x]
        is_named = _TIME_COLUMN.fullmatch(label) or (label and is_about_time(label) and not is_period(label))
        is_measured = len(self._table.columns) == 2 and label[:1] != "(" and measure_in(label).unit
        if not is_named and (x or is_measured or "matur" in label.lower()):
            return False
        cells = [row[x] for row in self._table.rows[:30] if row[x] and sum(map(bool, row)) > 1]
        cells = [text for text in cells if not NAMES_A_SUM.match(text)]
        return bool(cells) and all(map(is_period, cells))

    def _column(self, x: int, decimal_comma: bool) -> ColumnMeaning:
        label = self._table.columns[x]
        if x in self._time_columns:
            return ColumnMeaning(holds="periods")
        if x == 0 and len(self._sample[0]) * 2 <= min(len(self._table.rows), _SAMPLE_ROWS // 2):
            return ColumnMeaning(holds="names")
        measure, fixed = self._column_measure(x, label)
        period = " ".join(dict.fromkeys(periods_in(label))) if x else ""
        around = self._context.period
        if period.isdecimal() and around and not has_year(around):
            period = f"{around}{', ' if around[-1].isdigit() else ' '}{period}"
        elif not (self._has_own_periods or self._balances) and has_year(around):
            period = f"{period} {around}" if period and around.isdecimal() else period or around
        return ColumnMeaning(
            scale=measure.scale or 1,
            unit=measure.unit or "",
            period=period,
            decimal_comma=decimal_comma,
            fixed=fixed,
        )

    def _column_measure(self, x: int, label: str) -> tuple[Measure, bool]:
        """A column's scale and unit, and whether they hold in all of its rows."""
        numbers, shared = self._sample[x], self._note.measure
        has_exceptions = "except" in label.lower()
        own = Measure() if has_exceptions else measure_in(label)
        are_years = numbers and all(re.fullmatch(r"(?:19|20)\d\d", n.digits) and not n.unit for n in numbers)
        if (
            x == 0
            or _REFERENCE.fullmatch(label)
            or (are_years and len(numbers) > 2 and not periods_in(label))
        ):
            return own, True
        sign = next((number.unit for number in numbers if is_currency(number.unit)), "")
        are_small = all(len(number.digits.split(".")[0]) < 4 for number in numbers if not number.unit)
        percent_first = numbers and numbers[0].unit == "%" and are_small
        if not sign and (own.unit == "%" or (percent_first and own == Measure())):
            return Measure(1, "%"), own.unit == "%" or self._is_money
        if special := None if has_exceptions else self._special(label, numbers, is_column=True):
            return Measure(own.scale or special.scale, own.unit or special.unit), True
        if own.unit and own.unit != "%" and not is_currency(own.unit) and not sign:
            return Measure(own.scale or (None if self._is_money else shared.scale), own.unit), True
        # "Percentage of ..." above a table says nothing of its counts, nor of bare numbers among marked ones.
        is_count = _COUNT.search(label) or not are_small
        if shared.unit == "%" and (
            is_count or any(n.unit == "%" for column in self._sample for n in column[1:])
        ):
            shared = Measure()
        # A sign on the first row stands for the rows below, unless the next row has its own.
        carried = sign if shared.scale or own.scale or not all(n.unit for n in numbers[:2]) else ""
        alike = self._sign if shared.scale and periods_in(label) else ""
        unit = (own.unit if is_currency(own.unit or "") else "") or carried or shared.unit or alike
        return Measure(own.scale or shared.scale, unit), False

    def _special(
        self, label: str, numbers: list[PrintedNumber], *, is_column: bool = False
    ) -> Measure | None:
        """The measure of amounts that a table's scale does not cover: per share, counts and ratios."""
        note = self._note
        money = self._sign or (note.measure.unit if self._is_money else None)
        if _OWN_AMOUNT.search(label) or not numbers:
            return None
        has_sign = any(is_currency(number.unit) for number in numbers)
        # In a roll-forward of equity, "Shares issued" is a row of money.
        is_shares = (is_column and re.search(r"(?i)\bshares\b", label)) or (
            _SHARE_COUNT.search(label) and (is_column or not self._balances)
        )
        if is_shares and not has_sign and (self._is_money or note.has_exceptions or note.shares_scale):
            scale = note.measure.scale or 1
            whole = max(float(re.sub(r"\.\d*$|\D", "", number.digits) or 0) for number in numbers)
            return Measure(note.shares_scale or (scale if whole * scale < _MOST_SHARES else 1), "shares")
        if _PER_SHARE.search(label) or _PRICE.search(label) or (self._is_money and _RATE.search(label)):
            return Measure(1, money)
        if not (self._is_money or note.has_exceptions):
            return None
        is_excepted = any(phrase <= stems(label) for phrase in note.excepted)
        is_ratio = _RATIO.search(label) and any("." in n.digits for n in numbers if n.unit != "%")
        if not has_sign and (is_excepted or is_ratio or _COUNT.search(label)):
            return Measure(1, "")
        return None

    def _rows(self) -> Iterator[tuple[str, Measure, str, bool]]:
        """Each row's group, measure and period, and whether its brackets mean a negative number."""
        table, groups = self._table, row_groups(self._table)
        units = next((x for x, label in enumerate(table.columns) if _UNIT_COLUMN.fullmatch(label)), None)
        plain = ("", Measure(), "", self._context.brackets_negate)
        is_long = len(table.rows) > _SAMPLE_ROWS and not groups
        of_group: dict[tuple[str, ...], Measure] = {}
        for y, row in enumerate(table.rows):
            stated = measure_in(f"({row[units]})") if units is not None else Measure()
            # In a long sheet, labels are names, unless they bracket a unit.
            if is_long and stated == Measure() and not row[0].endswith(")"):
                yield plain
                continue
            group = groups[y] if groups else ()
            numbers = [number for text in row[1:] if (number := parse_number(text))]
            if numbers and group and group not in of_group:
                is_percent = all(number.unit == "%" for number in numbers)
                of_group[group] = Measure(1, "%") if is_percent else Measure()
                if any(is_currency(number.unit) for number in numbers):
                    self._money_groups.add(group)
            measure = stated if stated != Measure() else self._row_measure(row[0], group, numbers)
            if measure == Measure() and all(len(n.digits) < 5 and n.unit in ("", "%") for n in numbers):
                measure = of_group.get(group, measure)
            are_errors = not row[0] and not self._is_money and all(number.bracketed for number in numbers)
            named = ": ".join(name for name in group if not (name.startswith("(") and note_in(name)))
            period = self._balances.get(y) or self._period_between(y) or self._row_period(row[0], group)
            yield named, measure, period, self._context.brackets_negate and not are_errors

    def _row_measure(self, label: str, group: tuple[str, ...], numbers: list[PrintedNumber]) -> Measure:
        """By the row's label, or else by its groups, innermost first, or else by how its numbers look."""
        amounts = [number for number in numbers if number.unit != "%"]
        has_sign = any(is_currency(number.unit) for number in amounts)
        has_cents = any("." in number.digits for number in amounts)
        scale = unit = None
        for name in (label, *reversed(group)):
            note = None if _OWN_AMOUNT.search(name) else note_in(name)
            # A group of percentages may have no visible end.
            is_money = has_sign or (name not in (label, *group[-1:]) and group in self._money_groups)
            own = note.measure if note and not (note.measure.unit == "%" and is_money) else Measure()
            if note and note.shares_scale and not own.scale:
                own = Measure(note.shares_scale, "shares")
            elif own.unit and not is_currency(own.unit) and self._is_money:
                own = Measure(own.scale or 1, own.unit)
            special = (None if note and note.has_exceptions else self._special(name, numbers)) or Measure()
            # A group of amounts per share may have no visible end.
            if name != label and special.unit != "shares" and not has_cents and _PER_SHARE.search(name):
                special = Measure()
            scale = scale or own.scale or special.scale
            unit = next((each for each in (unit, own.unit, special.unit) if each is not None), None)
        if scale or unit is not None or not amounts:
            return Measure(scale, unit)
        if self._note.is_about_shares and not has_sign:
            return Measure(self._note.shares_scale, "shares")
        is_price = self._note.has_exceptions and self._cents_stand_out and all(map(_has_cents, amounts))
        return Measure(1) if is_price else Measure()

    def _period_between(self, y: int) -> str:
        """The period of a row between two dated balances: the one that the later balance ends."""
        later = [place for place in self._balances if place > y]
        return f"period ended {self._balances[later[0]]}" if 0 < len(later) < len(self._balances) else ""

    def _row_period(self, label: str, group: tuple[str, ...]) -> str:
        if 0 in self._time_columns:
            label = ""
        found: list[str] = []
        for name in (label, *reversed(group)):
            periods = periods_in(name if name[:1] == "(" else re.sub(r"\(.*?\)", "", name))
            is_dated = (
                periods and not self._has_own_periods and not re.search(r"(?i)\b(?:due|matur|expir)", name)
            )
            if periods and (is_period(name) or (is_dated and (name != label or has_year(periods[0])))):
                found.append(periods[0])
                if has_year(periods[0]):
                    break
        return " ".join(found)


def _balances(rows: Sequence[Sequence[str]]) -> dict[int, str]:
    """The dated rows of a roll-forward: "Balance at May 31, 2021", or bare dates with other rows between."""
    dates = [y for y, row in enumerate(rows) if any(row[1:]) and is_period(row[0]) and not row[0].isdecimal()]
    are_apart = len(dates) > 1 and all(later - earlier > 2 for earlier, later in pairwise(dates))
    places = [y for y, row in enumerate(rows) if _BALANCE.match(row[0]) or (are_apart and y in dates)]
    return {y: found[0] for y in places if (found := periods_in(rows[y][0])) and has_year(found[0])}


def _has_cents(number: PrintedNumber) -> bool:
    return number.digits[-3:-2] == "."


def _decimal_commas(sample: list[list[PrintedNumber]], language: str, mark: DecimalMark) -> list[bool]:
    """For each column, whether "2.550" is 2,550 there: by its own numbers, or else by the table's."""
    columns = [[number.digits for number in column] for column in sample]
    votes = [sum(bool(_COMMA.fullmatch(d)) - bool(_POINT.fullmatch(d)) for d in column) for column in columns]
    if sum(votes[1:]) or mark == ".":
        usual = sum(votes[1:]) > 0
    else:
        usual = any(_groups_by_points(column, mark) for column in columns[1:]) or bool(
            _COMMA_LANGUAGE.fullmatch(language)
        )
    return [vote > 0 if vote else usual for vote in votes]


def _groups_by_points(column: list[str], mark: DecimalMark) -> bool:
    """True of 31, 830, 1.590: whole numbers stand among the others, and none of them reaches 1000."""
    dotted, whole = [d for d in column if "." in d], [d for d in column if d.isdecimal()]
    looks_padded = mark == "," or any(digits.endswith("0") for digits in dotted)
    is_likely = looks_padded or _has_grouped_total(column)
    return bool(dotted) and is_likely and 1 < max(map(len, whole), default=0) < 4


def _has_grouped_total(column: list[str]) -> bool:
    """Whether a number with a point is the sum of those above it, if points group thousands."""
    if not all(_GROUPED_BY_POINTS.fullmatch(digits) for digits in column):
        return False
    amounts = [int(digits.replace(".", "")) for digits in column]
    above = list(accumulate(amounts))
    totals = (y for y in range(2, len(column)) if "." in column[y] and amounts[y] == above[y - 1])
    # Numbers that all have three decimals add up in both readings.
    return any(any(map(str.isdecimal, column[:y])) for y in totals)
