"""Tells tables from what lines up too: lists, contents, listings, formulas, charts and columns of prose."""

import re
from itertools import pairwise
from statistics import median
from typing import NamedTuple

from factbound.reading.grids import Grid
from factbound.reading.pdf.page import Box, Page
from factbound.reading.pdf.tables.columns import Column, covered
from factbound.reading.pdf.tables.phrases import Phrase
from factbound.reading.pdf.tables.rows import Cells

_MARKER = re.compile(r"[^\w\s]+|\[\w+\]|\(?\w{1,4}[.)]|[A-Z]?\.?\d[\d.]*|[a-zA-Z]|[⁰¹²³⁴-⁹⁽⁾ᵃ-ᶻ]+|\^\S+")
_ITEM = re.compile(r"\(\w{1,4}\)|[•◦▪●■]")
_CODE = re.compile(r"[={}\x01\x03-\x1f]|;$|^[¹²³],|^\[\w+\]$")
_PAGE = re.compile(r"(?:[A-Z]{1,2}-)?(\d{1,4})")
# The first entry's number may have been taken for part of the heading.
_PAGE_HEADING = re.compile(r"(?i)(?:\bpage|\bcontents|\bseite|página|页)(?: no\.?| number)?(?: \d{1,3})?$")
_MAX_CELL_LENGTH = 2500


class TableCandidate(NamedTuple):
    grid: Grid
    columns: list[Column]
    body: list[Cells]
    box: Box
    is_bounded: bool  # by strokes
    is_captioned: bool

    @property
    def phrases(self) -> list[Phrase]:
        return [phrase for cells in self.body for cell in cells for phrase in cell]

    @property
    def has_head(self) -> bool:
        return sum(map(bool, self.grid.columns[1:])) * 2 >= len(self.columns) - 1


def is_table(page: Page, table: TableCandidate) -> bool:
    rows = [row for row in table.grid.rows if any(row[1:])]
    texts = [text for row in rows for text in row if text]
    width, has_head = len(table.columns), table.has_head
    if len(rows) + has_head < 2 or _is_contents(table) or _is_chart(page, table):
        return False
    passages = sum(len(row[0]) > 60 and not any(row[1:]) for row in table.grid.rows)
    if passages > max(len(rows), 3):
        return False
    filled = len(texts) / (len(rows) * width)
    if page.is_scan and not _is_tidy(table, rows, filled):
        return False
    if table.is_bounded or (table.is_captioned and len(rows) > 1 and has_head):
        return filled > (0.25 if has_head else 0.7) and max(map(len, texts)) < _MAX_CELL_LENGTH
    has_values = has_head and any(column.is_numeric for column in table.columns[1:])
    is_code = sum(bool(_CODE.search(text)) for text in texts) * (3 if has_values else 8) > len(texts)
    is_list = (
        width == 2
        and not table.columns[1].is_numeric
        and all(_MARKER.fullmatch(row[0] or "-") for row in rows)
    )
    if is_code or is_list or any(len(label) > 200 for label in table.grid.columns):
        return False
    labelled = sum(bool(row[0]) for row in rows) / len(rows)
    amounts = sum(any(cell and cell[0].is_amount for cell in cells[1:]) for cells in table.body)
    if any(column.is_numeric for column in table.columns[1:]) and amounts * 2 >= len(rows):
        is_named = has_head or (
            not table.columns[0].is_numeric and max(len(rows), width) > 2 and filled > 0.7
        )
        return labelled >= 0.5 and (
            is_named or (len(rows) > 2 and filled > 0.9) or (len(rows) > 7 and labelled > 0.8)
        )
    if len(rows) + has_head < 3 or _is_running_text(table):
        return False
    if has_head:
        return filled > 0.6
    starts_anew = sum(not text[0].islower() for text in texts) > len(texts) * 0.6
    items = sum(bool(_ITEM.match(row[0])) for row in rows)
    return len(rows) > 3 and filled > 0.85 and labelled > 0.9 and starts_anew and items * 3 < len(rows)


def _is_tidy(table: TableCandidate, rows: list[tuple[str, ...]], filled: float) -> bool:
    """Whether a scan's candidate is as aligned and full as a table, unlike a slide or screenshot."""
    values = [column for column in table.columns[1:] if len(column.phrases) > 1]
    aligned = sum(map(_aligned, values)) / max(sum(len(column.phrases) for column in values), 1)
    phrases, is_headed = table.phrases, all(table.grid.columns[1:])
    spanning = sum(len(covered(phrase, table.columns)) > 1 for phrase in phrases) / len(phrases)
    if len(rows) == 1:
        return table.is_bounded and is_headed and filled == 1 and table.columns[-1].is_numeric
    if len(rows) < 3 - is_headed or aligned < 0.85 or spanning > 0.06:
        return False
    if any(column.is_numeric for column in values):
        return filled > (0.6 if len(rows) > 7 else 0.8)
    starts = [text[0] for row in rows for text in row if text]
    is_fresh = sum(map(str.isalnum, starts)) - sum(map(str.islower, starts)) > len(starts) * 0.8
    return is_headed and filled > 0.9 and (table.is_bounded or (is_fresh and len(rows) > 2))


def _aligned(column: Column) -> int:
    """The most phrases of a column that share their left edge, right edge or centre."""
    size = column.phrases[0].line.size
    sides = zip(*((phrase.left, phrase.right, phrase.centre) for phrase in column.phrases), strict=True)
    return max(sum(abs(x - middle) < size * 0.7 for x in side) for side in sides for middle in [median(side)])


def _is_running_text(table: TableCandidate) -> bool:
    """Text that ignores the columns, a listing, or separate texts that the file draws one after the other."""
    phrases = table.phrases
    drawn = sorted((p.order, x) for cells in table.body for x, cell in enumerate(cells) for p in cell)
    returns = sum(after[1] < before[1] for before, after in pairwise(drawn))
    return (
        sum(len(covered(phrase, table.columns)) > 1 for phrase in phrases) * 12 > len(phrases)
        or all(phrase.line.face == "fixed" for phrase in phrases)
        or returns * 2 < len(table.body) - 1
    )


def _is_contents(table: TableCandidate) -> bool:
    """Titles, then page numbers that never fall."""
    heading, rows = table.grid.columns[-1], [row for row in table.grid.rows if row[-1]]
    pages = [int(found[1]) for row in rows if (found := _PAGE.fullmatch(row[-1]))]
    if len(pages) < max(2, len(rows) * 0.7):
        return False
    is_rising = sum(after < page for page, after in pairwise(pages)) * 8 < len(pages) and pages[-1] < 1900
    has_titles = all(any(map(str.isalpha, row[-2] or row[0])) and not row[-2].isdecimal() for row in rows)
    has_leaders = any("..." in phrase.line.text.replace(" ", "") for phrase in table.phrases)
    is_bare = len(table.columns) < 4 and len(pages) > 2 and (has_leaders or not heading.strip("ivx"))
    return bool(_PAGE_HEADING.search(heading)) or (is_rising and has_titles and is_bare)


def _is_chart(page: Page, table: TableCandidate) -> bool:
    """Whether curves fill much of the place, or the numbers of a column stand on bars of differing length."""
    box = table.box
    shapes = [
        shape for shape in page.shapes if box.holds_centre_of(shape) and shape.height < box.height * 0.95
    ]
    if (
        not table.is_bounded
        and sum(shape.width * shape.height for shape in shapes) > box.width * box.height * 0.15
    ):
        return True
    fills = [fill for fill in page.fills if box.top - 9 < fill.top < box.bottom and fill.height < 60]
    numeric = [column for column in table.columns[1:] if column.is_numeric]
    if table.is_bounded or not 1 < len(fills) < 400:
        return False
    barred = 0
    for column in numeric:
        cells = [phrase.box for phrase in column.phrases[:8]]
        under = [next((fill for fill in fills if fill.holds_centre_of(cell)), None) for cell in cells]
        bars = [fill for fill in under if fill]
        ends = min(len({round(bar.width / 3) for bar in bars}), len({round(bar.right / 3) for bar in bars}))
        barred += ends > max(2, len(bars) * 0.6)
    return barred * 2 >= len(numeric) > 0
