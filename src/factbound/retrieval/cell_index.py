"""The cells of a document's tables, by the names and years that their rows and columns give them."""

import re
import threading
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import takewhile
from typing import NamedTuple

from cachetools import LRUCache, cached

from factbound.core.documents import Document, Span, Table
from factbound.reading.terms import terms
from factbound.retrieval.scope import years_in_order

MOST_ROWS = 1000  # a longer table holds records, which are queried instead
QUALIFIERS = {"%", "other", "not", "no", "before", "after"}  # stop words that change a measure

_ASIDE = re.compile(r"/?\s*\([^()]*\)/?|[*†‡⁰¹²³⁴-⁹⁽⁾:]+")


class NamedCell(NamedTuple):
    span: Span
    name: str  # by its row and column
    aliases: tuple[str, ...]  # with its row group, or without its owner
    year: int | None


@dataclass
class CellIndex:
    """A document's cells by name, and how much the document makes of each table."""

    cells: dict[str, list[NamedCell]]
    terms: dict[str, frozenset[str]]  # of each name
    context: dict[int, frozenset[str]]  # of each table's caption, headings and corner
    centrality: dict[int, float]  # the share of a table's numbers that other tables repeat
    own_years: list[int]  # latest first
    subject: frozenset[str]
    language: str


@cached(LRUCache(32), key=lambda document: (document.source.id, len(document.blocks)), lock=threading.Lock())
def cell_index(document: Document) -> CellIndex:
    language = document.source.language
    tables = {
        number: list(_named_cells(document, number, block))
        for number, block in enumerate(document.blocks)
        if isinstance(block, Table) and not block.furniture and len(block.rows) <= MOST_ROWS
    }
    cells = defaultdict(list)
    for cell in (cell for table in tables.values() for cell in table):
        for name in dict.fromkeys(filter(None, (cell.name, *cell.aliases))):
            cells[name].append(cell)
    amounts = {number: _telling_amounts(table) for number, table in tables.items()}
    repeats = Counter(amount for table in amounts.values() for amount in table)
    latest = Counter(max(years) for table in tables.values() if len(years := _years(table)) > 1)
    usual = [year for year, _ in latest.most_common(1)]
    stated = year_in(document.source.period)
    # A year that ends in January is often headed with the year before.
    own = {*usual, stated} if stated and all(abs(stated - year) <= 1 for year in usual) else {stated or 0}
    return CellIndex(
        dict(cells),
        {name: name_terms(name, language) for name in cells},
        {n: name_terms(_surroundings(document.blocks[n]), language) for n in tables},
        {n: sum(repeats[each] > 1 for each in table) / (len(table) + 4) for n, table in amounts.items()},
        sorted(filter(None, own), reverse=True) or usual,
        frozenset(terms(document.source.subject, language)),
        language,
    )


def series_of(cell: Span, document: Document) -> list[Span]:
    """The cells of the same measure for each year that its table has, the earliest first."""
    index = cell_index(document)
    own = next(each for cells in index.cells.values() for each in cells if each.span.id == cell.id)
    alike = [
        each
        for each in index.cells[own.name]
        if each.year and each.span.block == cell.block and unit_of(each.span) == unit_of(cell)
    ]
    width = len(document.blocks[cell.block].columns)  # type: ignore[union-attr]
    row, column = divmod(cell.place, width)
    in_row = [each for each in alike if each.span.place // width == row]
    line = in_row if len(in_row) > 1 else [each for each in alike if each.span.place % width == column]
    # Of a quarter and a half-year that end together, the one that is worded like the cell's own.
    wording = set(period_of(cell).split())
    line.sort(key=lambda each: (each.year, len(wording & set(period_of(each.span).split())), each == own))
    return list({each.year: each.span for each in line}.values())


def has_years(document: Document) -> bool:
    """Whether any cell of its tables has a year."""
    return any(cell.year for cells in cell_index(document).cells.values() for cell in cells)


def year_in(text: str) -> int | None:
    """The last year that a text names."""
    return next(reversed(years_in_order(text)), None)


def year_of(cell: Span) -> int | None:
    return year_in(period_of(cell))


def period_of(cell: Span) -> str:
    return cell.value.period if cell.value else ""


def unit_of(cell: Span) -> tuple[str, float]:
    return (cell.value.unit, cell.value.scale) if cell.value else ("", 1)


def name_terms(text: str, language: str) -> frozenset[str]:
    return frozenset([*terms(text, language), *QUALIFIERS.intersection(text.split())]) - {"total"}


@lru_cache(10_000)
def plain_label(label: str) -> str:
    return " ".join(_ASIDE.sub(" ", label).lower().split())


def _years(table: Iterable[NamedCell]) -> set[int]:
    return {cell.year for cell in table if cell.year}


def _surroundings(table: object) -> str:
    assert isinstance(table, Table)
    return " ".join([table.caption[-200:], *table.headings[-1:], table.columns[0]])


def _telling_amounts(table: Iterable[NamedCell]) -> set[float]:
    """Those that are too particular to recur by chance."""
    values = (cell.span.value for cell in table if cell.span.value)
    return {abs(value.amount) for value in values if abs(value.amount) >= 100 * value.step}


def _named_cells(document: Document, number: int, table: Table) -> Iterable[NamedCell]:
    rows = [document.row_spans(number, row) for row in range(len(table.rows))]
    cells = [cell for row in rows for cell in row[1:] if any(map(str.isalnum, cell.text))]
    periods = {word for cell in cells for word in plain_label(period_of(cell)).split()}
    headers = {cell.column_label: plain_label(cell.column_label).split() for cell in cells if cell.value}
    dated = {cell.column_label for cell in cells if year_in(cell.column_label)}
    # What all years' headers share, such as "Year ended", tells no column from another.
    shared = set.intersection(*(set(headers.get(each, ())) for each in dated)) if len(dated) > 1 else set()
    subject = next(iter(terms(document.source.subject)), None)
    for cell in cells:
        column = " ".join(w for w in plain_label(cell.column_label).split() if w not in periods | shared)
        row = "" if set(plain_label(cell.row_label).split()) <= periods else plain_label(cell.row_label)
        group = _without_owner(plain_label(cell.row_group.rpartition(": ")[2]), subject)
        aliases = [_without_owner(row, subject)]
        if group and len(row.split()) == 1:  # such as "Diluted", under "Earnings per share"
            aliases.append(f"{row} {group}")
        if group and _sums_up(cell, rows):
            aliases.append(group)
        name, *aliases = (f"{each} {column}".strip() for each in (row, *aliases))
        if not dated and len(table.columns) == 2:
            aliases.append(row)  # under a header such as "Value"
        yield NamedCell(cell, name, tuple(aliases), year_of(cell))


def _without_owner(label: str, subject: str | None) -> str:
    """In a document about Acme, "income attributable to Acme" is the income."""
    found = re.search(r" \w+ to (.+?)(?= per |$)", label)
    return label.replace(found[0], "") if found and subject in terms(found[1]) else label


def _sums_up(cell: Span, rows: Sequence[Sequence[Span]]) -> bool:
    """Whether a cell is alone in its row group, or the sum of those above it there."""
    row, column = divmod(cell.place, len(rows[0]))
    above = takewhile(lambda each: each[0].row_group == cell.row_group, reversed(rows[:row]))
    parts = [value.amount for each in above if (value := each[column].value)]
    if not cell.value or not parts:
        return not any(each[0].row_group == cell.row_group for each in rows[row + 1 : row + 2])
    return abs(sum(parts) - cell.value.amount) <= cell.value.step
