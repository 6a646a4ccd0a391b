"""Works out how to read each table's numbers, from its labels, its cells and the text around it."""

import re
from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

from factbound.core.documents import Block, Paragraph, Table
from factbound.core.values import ColumnMeaning, PrintedNumber, RowMeaning, is_currency, parse_number
from factbound.reading.labels import (
    Measure,
    TableNote,
    has_year,
    is_about_time,
    is_period,
    measure_in,
    note_in,
    periods_in,
)
from factbound.reading.row_groups import row_groups

# "." where the file stores numbers as numbers, and "," where its form makes a decimal comma likely.
DecimalMark = Literal["", ".", ","]

_SAMPLE_ROWS = 300
_NEARBY_BLOCKS = 4
_MOST_SHARES = 5e10  # no company has more, so a larger count is not in the table's scale
_COMMA_LANGUAGE = re.compile("de|fr|es|it|pt|nl|vi|id|tr|pl|cs|sk|hr|sl|ro|hu|sv|da|no|fi|ca|et|lt|lv|ru|uk")
_POINT = re.compile(r".*,\d+\.\d+|\d+(?:,\d\d\d?){2,}|(?:0|\d{4,}|[\d '’]{5,})?\.\d+|\d+\.(?:\d\d?|\d{4,})")
_COMMA = re.compile(r".*\.\d+,\d+|\d+(?:\.\d{3}){2,}|(?:0|\d{4,}|[\d '’]{5,}),\d+|\d+,(?:\d\d?|\d{4,})")
_STANDING = re.compile(
    r"(?i)unless (?:otherwise|noted|stated|indicated)|\btabular\b|\ball (?:\w+ )?(?:amounts|figures)"
)
_NOTE_BELOW = re.compile(r"(?i)\W*(?:notes?\b|all\b|amounts|figures|values|in\b|[*†(])")
_NOT_NEGATIVE = re.compile(
    r"(?i)(?:errors?|deviations?|statistics?|[tpz]-values?|ranks?|percentages?|counts?|sizes?)\b[^.]{0,40}"
    r"\bin (?:parenthes|brackets)"
)
_PER_SHARE = re.compile(r"(?i)\bper[ -](?:[\w-]+ ){0,4}?(?:share|ADS|unit)\b|\bEPS\b|\bje Aktie\b")
_PRICE = re.compile(r"(?i)(?:exercise|share|stock|closing|average) price|average .{0,15}fair value")
_SHARE_COUNT = re.compile(
    r"(?i)\b(?:average|number of|diluted|basic|dilutive)\b(?:(?!\bper\b|price).){0,50}\bshares\b|"
    r"^(?:common |ordinary )?shares\b(?! (?:re)?(?:purchased|issued for|withheld))|\bshares (?:used|"
    r"outstanding)|"
    r"weighted.average (?:basic|diluted|common)"
)
_OWN_AMOUNT = re.compile(r"[$€£] ?\.?\d|\d{1,3},\d{3}|\bpar value|\bat cost|\bauthorized")
_COUNT = re.compile(r"(?i)^(?:total )?(?:number|no\.|#) of\b|^(?:\w+ )?(?:headcount|employees|count)$|^n$")
_RATIO = re.compile(r"(?i)\bratios?\b|(?:\brate|\byield|\bindex)\W*$")
_RATE = re.compile(r"(?i)\bper (?!year|annum|month|quarter|week|day|cent)\w+")
_REFERENCE = re.compile(r"(?i)notes?|pages?|ref\.?|no\.?|#|id|code|rank|anhang")
_UNIT_COLUMN = re.compile(r"(?i)units?(?: of measure\w*)?|einheit|unité|unidad|currency")
_TIME_COLUMN = re.compile(r"(?i)jahr|année|año|anno|ano|datum|fecha|monat|quartal|年份?|日期|time|day|FY")


class _Setting(NamedTuple):
    """What the text around a table says of it."""

    note: TableNote
    period: str
    brackets_negate: bool


def with_values(blocks: Sequence[Block], language: str, mark: DecimalMark = "") -> tuple[Block, ...]:
    """The blocks, with the meaning of each table's columns and rows filled in."""
    if not any(isinstance(block, Table) for block in blocks):
        return tuple(blocks)
    done = list(blocks)
    standing: TableNote | None = None
    before: tuple[Table, TableNote] | None = None
    for place, block in enumerate(blocks):
        if isinstance(block, Paragraph) and " in " in block.text and _STANDING.search(block.text):
            standing = note_in(block.text, is_prose=True) or standing
        if isinstance(block, Table) and block.rows:
            sample = _sample(block)
            setting = _setting(blocks, place)
            if not setting.note.measure.scale:
                setting = setting._replace(note=_inherited(block, sample, before, standing) or setting.note)
            done[place] = _TableReader(block, sample, setting).read(language, mark)
            before = block, setting.note
    return tuple(done)


def _sample(table: Table) -> list[list[PrintedNumber]]:
    """The numbers of each column, from rows all over the table."""
    rows = table.rows[:: len(table.rows) // _SAMPLE_ROWS + 1]
    return [
        [number for text in column if (number := parse_number(text))] for column in zip(*rows, strict=True)
    ]


def _neighbours(blocks: Sequence[Block], place: int, step: int) -> Iterator[str]:
    for at in range(place + step, place + step * (_NEARBY_BLOCKS + 1), step):
        block = blocks[at] if 0 <= at < len(blocks) else None
        if not isinstance(block, Paragraph) or (step > 0 and block.headings != blocks[place].headings):
            return
        if block.headings == blocks[place].headings[: len(block.headings)] or block.page is not None:
            yield block.text[block.sentences[-2:][0][0] :] if step < 0 else block.text


def _setting(blocks: Sequence[Block], place: int) -> _Setting:
    table = blocks[place]
    assert isinstance(table, Table)
    above, below = list(_neighbours(blocks, place, -1)), list(_neighbours(blocks, place, 1))
    first, corner = table.rows[0], table.columns[0]
    # "Height (m)" above a column of numbers is that column's own label.
    inside = [corner if not parse_number(first[0]) or is_period(first[0]) else "", table.caption]
    inside += [text for text in {*first} if text.startswith("(") and len({*first} - {""}) == 1]
    inside += [label for label in table.columns[1:2] if "except" in label.lower()]
    # A note directly above the next table is that table's.
    is_last = not any(isinstance(block, Table) for block in blocks[place + 1 : place + 3])
    around = [
        *above,
        *table.headings[:-3:-1],
        *(text for text in below[:2] if is_last and _NOTE_BELOW.match(text)),
    ]
    notes = [*map(note_in, inside), *(note_in(text, is_prose=True) for text in around)]
    stated = [note for note in notes if note]
    note = next((note for note in stated if note.measure.scale), stated[0] if stated else TableNote())
    if note.measure.unit is None:
        currency = next((each.measure.unit for each in stated if is_currency(each.measure.unit or "")), None)
        note = note._replace(measure=Measure(note.measure.scale, currency))
    leading = [text for text in above[:2] if text.endswith(":") or len(text) < 120]
    named = (
        periods_in(re.sub(r"\([^()]*\w, \d{4}\)", "", text))
        for text in [*inside, *leading, *table.headings[-1:]]
    )
    period = next(filter(None, named), ())
    negate = not any(map(_NOT_NEGATIVE.search, [table.caption, *above[:1], *below]))
    return _Setting(note, period[0] if len(period) == 1 else "", negate)


def _inherited(
    table: Table,
    sample: list[list[PrintedNumber]],
    before: tuple[Table, TableNote] | None,
    standing: TableNote | None,
) -> TableNote | None:
    """The note of the table that this one continues, or the document's rule for its sums of money."""
    if before and before[0].headings == table.headings and before[0].columns[1:] == table.columns[1:]:
        is_near = table.page is not None and table.page - (before[0].page or 0) <= 1
        if is_near and before[1].measure.scale and table.caption in ("", before[0].caption):
            return before[1]
    money = [number.digits for column in sample for number in column if is_currency(number.unit)]
    return standing if money and all(len(digits) < 9 for digits in money) else None


class _TableReader:
    def __init__(self, table: Table, sample: list[list[PrintedNumber]], setting: _Setting) -> None:
        self._table, self._sample, self._setting, self._note = table, sample, setting, setting.note
        signs = {number.unit for column in sample for number in column if is_currency(number.unit)}
        self._sign = signs.pop() if len(signs) == 1 else ""
        self._is_money = bool(self._sign) or is_currency(self._note.measure.unit or "")
        self._time_columns = [x for x in range(min(len(table.columns), 4)) if self._names_periods(x)]
        self._has_own_periods = bool(self._time_columns) or any(
            has_year(period) for label in table.columns[1:] for period in periods_in(label)
        )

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
        }
        return self._table.model_copy(update=update)

    def _names_periods(self, x: int) -> bool:
        label = self._table.columns[x]
        is_named = bool(
            _TIME_COLUMN.fullmatch(label) or (label and is_about_time(label) and not is_period(label))
        )
        if not is_named and (
            x or (measure_in(label).unit and len(self._table.columns) == 2 and not label.startswith("("))
        ):
            return False
        cells = [row[x] for row in self._table.rows[:30] if row[x] and any(row[x + 1 :])]
        return bool(cells) and all(map(is_period, cells))

    def _column(self, x: int, decimal_comma: bool) -> ColumnMeaning:
        label = self._table.columns[x]
        if x in self._time_columns:
            return ColumnMeaning(holds="periods")
        if x == 0 and len(self._sample[0]) * 2 <= min(len(self._table.rows), _SAMPLE_ROWS // 2):
            return ColumnMeaning(holds="names")
        measure, fixed = self._column_measure(x, label)
        period = " ".join(dict.fromkeys(periods_in(label))) if x else ""
        around = self._setting.period
        if period.isdecimal() and around and not has_year(around):
            period = f"{around}{', ' if around[-1].isdigit() else ' '}{period}"
        elif not self._has_own_periods and has_year(around):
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
        bare = [number for number in numbers if not number.unit]
        percent_first = (
            numbers and numbers[0].unit == "%" and all(len(n.digits.split(".")[0]) < 4 for n in bare)
        )
        if not sign and (own.unit == "%" or (percent_first and own == Measure())):
            return Measure(1, "%"), own.unit == "%" or self._is_money
        if special := None if has_exceptions else self._special(label, numbers, is_column=True):
            return Measure(own.scale or special.scale, own.unit or special.unit), True
        if own.unit and own.unit != "%" and not is_currency(own.unit):
            return Measure(own.scale or (None if self._is_money else shared.scale), own.unit), True
        # A sign on the first row stands for the rows below, unless the next row has its own.
        carried = sign if shared.scale or own.scale or not all(n.unit for n in numbers[:2]) else ""
        alike = self._sign if shared.scale and periods_in(label) else ""
        unit = (own.unit if own.unit != "%" else "") or carried or shared.unit or alike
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
        is_shares = _SHARE_COUNT.search(label) or (is_column and re.search(r"(?i)\bshares\b", label))
        if is_shares and not has_sign and (self._is_money or note.has_exceptions):
            scale = note.shares_scale or note.measure.scale or 1
            whole = max(float(re.sub(r"\.\d*$|\D", "", number.digits) or 0) for number in numbers)
            while scale > 1 and whole * scale > _MOST_SHARES and note.shares_scale is None:
                scale /= 1000
            return Measure(scale, "shares")
        if _PER_SHARE.search(label) or _PRICE.search(label) or (self._is_money and _RATE.search(label)):
            return Measure(1, money)
        if not (self._is_money or note.has_exceptions):
            return None
        is_excepted = any(word[:5] in note.excepted for word in re.findall(r"[a-z]{4,}", label.lower()))
        if not has_sign and (is_excepted or _COUNT.search(label) or _RATIO.search(label)):
            return Measure(1, "")
        return None

    def _rows(self) -> Iterator[tuple[str, Measure, str, bool]]:
        """Each row's group, measure and period, and whether its brackets mean a negative number."""
        table, groups = self._table, row_groups(self._table)
        units = next((x for x, label in enumerate(table.columns) if _UNIT_COLUMN.fullmatch(label)), None)
        plain = ("", Measure(), "", self._setting.brackets_negate)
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
            measure = stated if stated != Measure() else self._row_measure(row[0], group, numbers)
            if measure == Measure() and all(len(n.digits) < 5 and n.unit in ("", "%") for n in numbers):
                measure = of_group.get(group, measure)
            are_errors = not row[0] and not self._is_money and all(number.bracketed for number in numbers)
            named = ": ".join(name for name in group if not (name.startswith("(") and note_in(name)))
            yield named, measure, self._row_period(row[0], group), plain[3] and not are_errors

    def _row_measure(self, label: str, group: tuple[str, ...], numbers: list[PrintedNumber]) -> Measure:
        has_sign = any(is_currency(number.unit) for number in numbers)
        has_cents = any("." in number.digits for number in numbers)
        scale = unit = None
        for name in (label, *reversed(group)):
            note = note_in(name) if not _OWN_AMOUNT.search(name) else None
            own = note.measure if note and not (note.measure.unit == "%" and has_sign) else Measure()
            special = None if note and note.has_exceptions else self._special(name, numbers)
            # A group of amounts per share may have no visible end.
            if (
                special
                and name != label
                and special.scale == 1
                and special.unit != "shares"
                and not has_cents
            ):
                special = None if _PER_SHARE.search(name) else special
            if own.unit and not is_currency(own.unit) and self._is_money:
                own = Measure(own.scale or 1, own.unit)
            special = special or Measure()
            scale = scale or own.scale or special.scale
            unit = next((each for each in (unit, own.unit, special.unit) if each is not None), None)
        return Measure(scale, unit)

    def _row_period(self, label: str, group: tuple[str, ...]) -> str:
        if 0 in self._time_columns:
            label = ""
        found: list[str] = []
        for name in (label, *reversed(group)):
            periods = periods_in(name)
            is_dated = (
                periods and not self._has_own_periods and not re.search(r"(?i)\b(?:due|matur|expir)", name)
            )
            if periods and (is_period(name) or (is_dated and (name != label or has_year(periods[0])))):
                found.append(periods[0])
                if has_year(periods[0]):
                    break
        return " ".join(found)


def _decimal_commas(sample: list[list[PrintedNumber]], language: str, mark: DecimalMark) -> list[bool]:
    """For each column, whether "2.550" is 2,550 there: by its own numbers, or else by the table's."""
    columns = [[number.digits for number in column] for column in sample]
    votes = [sum(bool(_COMMA.fullmatch(d)) - bool(_POINT.fullmatch(d)) for d in column) for column in columns]
    if mark == ".":
        usual = False
    elif sum(votes[1:]):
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
    return bool(dotted) and looks_padded and 1 < max(map(len, whole), default=0) < 4
