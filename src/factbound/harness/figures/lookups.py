"""The rows that a question asks for by their own words, such as one ship's voyage among thousands."""

from collections import defaultdict

from factbound.checking.figures.sheets import Sheet
from factbound.checking.wording import term_set
from factbound.harness.figures.memory import Asked
from factbound.harness.figures.records import names_column

MOST_ROWS, MOST_COLUMNS = 12, 7
MOST_GUESSES = 3


def named_rows(asked: Asked, sheet: Sheet) -> tuple[list[int], list[int]]:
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
    return rows if len(rows) <= MOST_ROWS else [], _columns(sheet, [*names, *measures])


def likeliest_rows(asked: Asked, sheet: Sheet) -> tuple[list[int], list[int]]:
    """The few rows found that have most of the question's words, as in a sheet of notes."""
    wanted = _wanted(asked, sheet)
    shared = {row: len(wanted & term_set(" ".join(sheet.rows[row]))) for row in _retrieved(asked, sheet)}
    most = max(shared.values(), default=0)
    rows = [row for row, count in shared.items() if count == most and 2 * count >= len(wanted) > 0]
    return rows if len(rows) <= MOST_GUESSES else [], _columns(sheet, _named_columns(asked, sheet))


def _wanted(asked: Asked, sheet: Sheet) -> frozenset[str]:
    return term_set(asked.question) - term_set(" ".join(sheet.columns))


def _retrieved(asked: Asked, sheet: Sheet) -> list[int]:
    key = sheet.document.source.id, sheet.block
    return sorted({sheet.locate(span)[0] for span in asked.spans if span.kind == "cell" and span[:2] == key})


def _named_columns(asked: Asked, sheet: Sheet) -> list[int]:
    return [column for column in range(len(sheet.columns)) if names_column(asked.question, sheet, column)]


def _columns(sheet: Sheet, named: list[int]) -> list[int]:
    first = dict.fromkeys([sheet.name_column, *named, *range(len(sheet.columns))])
    return [sheet.name_column, *sorted(list(first)[1:MOST_COLUMNS])]
