"""Runs a typed filter, group and aggregate over a source's table, in SQLite. No text enters the SQL."""

import re
import sqlite3
from collections.abc import Callable
from contextlib import closing
from functools import lru_cache
from typing import NamedTuple

from dateutil import parser as dates

from factbound.checking.figures.formulas import computed_value
from factbound.checking.figures.sheets import MismatchError, Sheet, bare, is_missing
from factbound.checking.wording import folded
from factbound.core.figures import RowFilter, SheetQuery
from factbound.core.values import Value

CITED_ROWS = 12  # of each group; the query itself stands for the rest
_FUNCTIONS = {
    "sum": "SUM(amount)",
    "mean": "AVG(amount)",
    "count": "COUNT(*)",
    "min": "MIN(amount)",
    "max": "MAX(amount)",
}
_WORDS = {"sum": "Sum of", "mean": "Mean of", "count": "Count of", "min": "Lowest", "max": "Highest"}
_LENGTHS = {"": None, "month": 7, "year": 4}
_SHORT_DATE = re.compile(r"(\d\d?)[./-](\d\d?)[./-](?:\d{4}|\d\d)(?!\d)")
_IS_DATE = re.compile(
    rf"\d{{4}}[-/]\d\d?[-/]\d|{_SHORT_DATE.pattern}|(?=.*\b\d{{4}}\b)(?:\d\d?[ -])?[A-Z][a-z]{{2,8}}\.?[ -]\d"
)


class QueryGroup(NamedTuple):
    label: str
    value: Value
    size: int  # its number of rows
    rows: list[int]  # the first few


def run_query(query: SheetQuery, sheet: Sheet) -> list[QueryGroup]:
    """Each group, in the order of the sheet. Rows of totals, and rows with no value, are left out."""
    if (sheet.document.source.id, sheet.block) != (query.source, query.block):
        raise MismatchError("The values are not from the table that was queried.")
    of, by = (_column(sheet, name) if name else None for name in (query.of, query.by))
    if of is None and query.how != "count":
        raise MismatchError(f"A {query.how} needs a column of numbers.")
    label = (lambda _: "") if by is None else _text_of(sheet, by, _LENGTHS[query.period])
    filters = [_compiled(each, sheet, f"f{number}") for number, each in enumerate(query.where)]
    fields = ["row", "label", "key", *(f"f{number}" for number in range(len(filters)))]
    rows = (
        (row, name := label(row), folded(name), *(field(row) for _, _, field in filters))
        for row, cells in enumerate(sheet.rows)
        if row not in sheet.total_rows and any(cells)
    )
    with closing(sqlite3.connect(":memory:")) as database:
        database.execute(f"CREATE TABLE sheet ({', '.join(fields)})")
        database.executemany(f"INSERT INTO sheet VALUES ({', '.join('?' * len(fields))})", rows)
        condition = " AND ".join(["1", *(clause for clause, _, _ in filters)])
        kept = database.execute(
            f"SELECT row, label, key FROM sheet WHERE {condition}",
            [v for _, values, _ in filters for v in values],
        ).fetchall()
        values = _values(sheet, of if query.how != "count" else None, [row for row, _, _ in kept])
        database.execute("CREATE TABLE kept (row, label, key, amount)")
        database.executemany(
            "INSERT INTO kept VALUES (?, ?, ?, ?)",
            ((*each, values[each[0]].amount) for each in kept if each[0] in values),
        )
        groups = database.execute(
            f"SELECT {_FUNCTIONS[query.how]}, COUNT(*), group_concat(row) "
            "FROM kept GROUP BY key ORDER BY MIN(row)"
        ).fetchall()
    labels = {row: name for row, name, _ in kept}
    step = min((value.step for value in values.values()), default=1) / (10 if query.how == "mean" else 1)
    scale = min((value.scale for value in values.values()), default=1)
    unit = max((value.unit for value in values.values()), default="")
    results = []
    for amount, count, members in groups:
        first = sorted(map(int, members.split(",")))[:CITED_ROWS]
        name = labels[first[0]] or ("(blank)" if query.by else "")
        results.append(QueryGroup(name, computed_value(round(amount, 9), step, scale, unit), count, first))
    return results


def described(query: SheetQuery) -> str:
    """Such as "Sum of Sales by Region, where Date is in 2024"."""
    tests = {"=": "is", "!=": "is not"}
    where = [f"{bare(f.column)} {tests.get(f.test, f.test)} {' or '.join(f.values)}" for f in query.where]
    group = f" by {query.period or bare(query.by)}" if query.by else ""
    measure = "rows" if query.how == "count" else bare(query.of)
    return f"{_WORDS[query.how]} {measure}{group}" + f", where {' and '.join(where)}" * bool(where)


def holds_dates(sheet: Sheet, column: int) -> bool:
    cells = [row[column] for row in sheet.rows[:50] if row[column]]
    return 2 * sum(bool(_IS_DATE.match(cell)) for cell in cells) > len(cells)


def _column(sheet: Sheet, name: str) -> int:
    if name not in sheet.columns:
        raise MismatchError(f"The table has no column “{name}”.")
    return sheet.columns.index(name)


def _values(sheet: Sheet, column: int | None, rows: list[int]) -> dict[int, Value]:
    """The value in each of the rows that has one. With no column, each row counts as 1."""
    if column is None:
        return dict.fromkeys(rows, computed_value(1, 1))
    values = {}
    for row in rows:
        if value := sheet.cell_value(row, column):
            values[row] = value
        elif not is_missing(text := sheet.rows[row][column]):
            raise MismatchError(f"The cell “{text}” under {sheet.columns[column]} is not one number.")
    if len(units := {value.unit for value in values.values()} - {""}) > 1:
        raise MismatchError(f"Mixed units cannot be added up: {', '.join(sorted(units))}.")
    return values


def _compiled(kept: RowFilter, sheet: Sheet, field: str) -> tuple[str, list[object], Callable[[int], object]]:
    """A filter's clause, its parameters, and what each row puts in its field."""
    column = _column(sheet, kept.column)
    dated = holds_dates(sheet, column)
    text = _text_of(sheet, column, len(kept.values[0]) if dated else None)
    if kept.test in ("=", "!="):
        clause = f"{field} {'NOT ' * (kept.test == '!=')}IN ({', '.join('?' * len(kept.values))})"
        return clause, [folded(value) for value in kept.values], lambda row: folded(text(row))
    if dated or not any(sheet.cell_value(row, column) for row in range(min(len(sheet.rows), 50))):
        return f"{field} {kept.test} ?", [kept.values[0]], lambda row: text(row) or None
    try:
        limit = float(kept.values[0])
    except ValueError:
        raise MismatchError(f"“{kept.values[0]}” is no number to compare {kept.column} with.") from None
    return (
        f"{field} {kept.test} ?",
        [limit],
        lambda row: getattr(sheet.cell_value(row, column), "amount", None),
    )


def _text_of(sheet: Sheet, column: int, length: int | None) -> Callable[[int], str]:
    """Each row's text in a column or, given a length, that much of its date as 2024-03-09."""
    if length is None or not holds_dates(sheet, column):
        return lambda row: sheet.rows[row][column].strip()
    short = [found for row in sheet.rows if (found := _SHORT_DATE.match(row[column]))]
    day_first = any(int(found[1]) > 12 or "." in found[0] for found in short)
    if length > 4 and short and not day_first and all(int(found[2]) <= 12 for found in short):
        raise MismatchError(f"The dates under {sheet.columns[column]} could have the day or the month first.")
    return lambda row: _iso(sheet.rows[row][column], day_first)[:length]


@lru_cache(4096)
def _iso(text: str, day_first: bool) -> str:
    if is_missing(text) or re.match(r"\d{4}-\d\d-\d\d", text):
        return "" if is_missing(text) else text
    try:
        return dates.parse(text, dayfirst=day_first and not text[:4].isdigit()).date().isoformat()
    except (ValueError, OverflowError):
        raise MismatchError(f"“{text}” is not a date.") from None
