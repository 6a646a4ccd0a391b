"""Sheets of records, in which one thing has many rows: the rows that a question asks for."""

from collections import defaultdict
from collections.abc import Sequence

from factbound.checking.figures.sheets import Sheet, is_year
from factbound.checking.wording import term_set
from factbound.harness.figures.memory import SectionQuery

MOST_SERIES = 4
MOST_POINTS = 240
SAMPLE = 5000


def rows_in_time(sheet: Sheet, question: str) -> list[int]:
    """The rows of the things that the question names, or of a few in all, if each has one row a year."""
    years = [column for column in sheet.label_columns if is_year(sheet.rows[0][column])]
    others = [column for column in sheet.label_columns if column not in years]
    for column in others if years else ():
        names = list(dict.fromkeys(row[column] for row in sheet.rows))
        wanted = set(
            (_names_in(names, question) or (names if len(names) <= MOST_SERIES else []))[:MOST_SERIES]
        )
        rows = [number for number, row in enumerate(sheet.rows) if row[column] in wanted]
        if (
            2
            < len({(sheet.rows[n][column], sheet.rows[n][years[0]]) for n in rows})
            == len(rows)
            <= MOST_POINTS
        ):
            return rows
    return []


def names_column(question: str, sheet: Sheet, column: int) -> bool:
    return bool(term_set(question) & term_set(sheet.columns[column].partition("(")[0].replace("_", " ")))


def _names_in(names: Sequence[str], question: str) -> list[str]:
    return [name for name in names[:SAMPLE] if (terms := term_set(name)) and terms <= term_set(question)]


MOST_NAMED_ROWS, MOST_NAMED_COLUMNS = 12, 7
MOST_GUESSES = 3


def named_rows(asked: SectionQuery, sheet: Sheet) -> tuple[list[int], list[int]]:
    """Every row with the names in the question, if they are few, and the columns worth showing."""
    wanted = _wanted(asked, sheet)
    names: dict[int, set[str]] = defaultdict(set)
    for row in _retrieved(asked, sheet):
        for column in {sheet.name_column, *sheet.label_columns}:
            terms = term_set(text := sheet.rows[row][column])
            if terms & wanted and terms <= term_set(asked.question):
                names[column].add(text)
    measures = [column for column in _named_columns(asked, sheet) if column not in names]
    # Beside prose, a table that merely has the question's subject in it answers nothing.
    if not names or (asked.paragraphs and not measures):
        return [], []
    rows = [n for n, row in enumerate(sheet.rows) if all(row[at] in texts for at, texts in names.items())]
    rows = [row for row in rows if sum(map(bool, sheet.rows[row])) > 1]  # not the label of a group
    return rows if len(rows) <= MOST_NAMED_ROWS else [], _columns(sheet, [*names, *measures])


def likeliest_rows(asked: SectionQuery, sheet: Sheet) -> tuple[list[int], list[int]]:
    """The few rows found that have most of the question's words, as in a sheet of notes."""
    wanted = _wanted(asked, sheet)
    shared = {row: len(wanted & term_set(" ".join(sheet.rows[row]))) for row in _retrieved(asked, sheet)}
    most = max(shared.values(), default=0)
    rows = [row for row, count in shared.items() if count == most and 2 * count >= len(wanted) > 0]
    return rows if len(rows) <= MOST_GUESSES else [], _columns(sheet, _named_columns(asked, sheet))


def _wanted(asked: SectionQuery, sheet: Sheet) -> frozenset[str]:
    return term_set(asked.question) - term_set(" ".join(sheet.columns))


def _retrieved(asked: SectionQuery, sheet: Sheet) -> list[int]:
    key = sheet.document.source.id, sheet.block
    return sorted({sheet.locate(span)[0] for span in asked.spans if span.kind == "cell" and span[:2] == key})


def _named_columns(asked: SectionQuery, sheet: Sheet) -> list[int]:
    return [column for column in range(len(sheet.columns)) if names_column(asked.question, sheet, column)]


def _columns(sheet: Sheet, named: list[int]) -> list[int]:
    first = dict.fromkeys([sheet.name_column, *named, *range(len(sheet.columns))])
    return [sheet.name_column, *sorted(list(first)[1:MOST_NAMED_COLUMNS])]
