"""Sheets of records, in which one thing has many rows: sales by day, or a country's figures by year."""

import re
from collections.abc import Sequence

from factbound.checking.figures.sheets import Sheet, is_year
from factbound.checking.wording import term_set
from factbound.harness.figures.memory import Grouping
from factbound.harness.figures.points import MOST_GROUPS, is_time

MOST_SERIES = 4
MOST_ROWS = 240
SAMPLE = 5000
ASKS_FOR_SUM = re.compile(r"(?i)\b(?:total|sum|overall|altogether|most|insgesamt|gesamt\w*)\b|总|合计")
ASKS_FOR_TIME = re.compile(
    r"(?i)\b(?:when|over time|(?:(?:over|during|through) the )?(?:year|month|week)(?:s|ly)?"
    r"|daily|chang\w+|trends?|season\w*)\b|变化|趋势"
)


def holds_records(sheet: Sheet) -> bool:
    """Whether the row labels repeat or, in a long sheet, are mere dates or serial numbers."""
    names = [row[sheet.name_column] for row in sheet.rows[:SAMPLE]]
    serial = len(names) > 60 and all(any(map(str.isdigit, name)) and not is_year(name) for name in names[:60])
    return serial or len(set(names)) <= 0.6 * len(names)


def rows_in_time(sheet: Sheet, question: str) -> list[int]:
    """The rows of the things that the question names, or of a few in all, if each has one row a year."""
    years = [column for column in sheet.label_columns if is_year(sheet.rows[0][column])]
    others = [column for column in sheet.label_columns if column not in years]
    for column in others if years else ():
        names = list(dict.fromkeys(row[column] for row in sheet.rows))
        wanted = set((_named(names, question) or (names if len(names) <= MOST_SERIES else []))[:MOST_SERIES])
        rows = [number for number, row in enumerate(sheet.rows) if row[column] in wanted]
        if (
            2
            < len({(sheet.rows[n][column], sheet.rows[n][years[0]]) for n in rows})
            == len(rows)
            <= MOST_ROWS
        ):
            return rows
    return []


def grouping(sheet: Sheet, question: str, measure: int) -> Grouping | None:
    """By the column that the question names. A mean is always true to its rows; a sum must be asked for."""

    def appeal(column: int) -> int:
        names = list(dict.fromkeys(row[column] for row in sheet.rows[:SAMPLE]))
        named = names_column(question, sheet, column) or len(_named(names, question)) > 1
        in_time = bool(ASKS_FOR_TIME.search(question)) and is_time(names[0])
        return 3 * named + 2 * in_time + (2 <= len(names) <= MOST_GROUPS)

    by = max((column for column in sheet.label_columns if column != measure), key=appeal, default=None)
    if by is None or not appeal(by):
        return None
    value = sheet.value(0, measure)
    adds_up = ASKS_FOR_SUM.search(question) and not (value and re.search(r"[%/°]|per ", value.unit))
    return Grouping("sum" if adds_up else "mean", measure, by)


def names_column(question: str, sheet: Sheet, column: int) -> bool:
    return bool(term_set(question) & term_set(sheet.columns[column].partition("(")[0].replace("_", " ")))


def _named(names: Sequence[str], question: str) -> list[str]:
    return [name for name in names[:SAMPLE] if (terms := term_set(name)) and terms <= term_set(question)]
