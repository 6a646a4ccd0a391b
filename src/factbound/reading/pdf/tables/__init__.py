"""A page's tables, rebuilt from rulings, alignment and white space. What is no table stays text."""

import re
from itertools import pairwise, takewhile

from factbound.reading.blocks import TABLE_LABEL, is_caption
from factbound.reading.characters import tidy
from factbound.reading.grids import Grid
from factbound.reading.pdf.page import HYPHEN, Box, Line, Page, Region, around
from factbound.reading.pdf.tables.areas import NOTE, aligned_runs, is_whole, lanes, ruled_areas
from factbound.reading.pdf.tables.columns import Column, covered, find_columns
from factbound.reading.pdf.tables.heads import head_cells, head_depth
from factbound.reading.pdf.tables.notes import (
    carry_headers,
    continue_table,
    is_scale_note,
    near_rows,
    note_in,
)
from factbound.reading.pdf.tables.phrases import Phrase, Rulings, TextRow, phrases_of, rows_of
from factbound.reading.pdf.tables.rows import Cells, body_cells

__all__ = ["carry_headers", "take_tables"]

_MARKER = re.compile(r"[^\w\s]+|\[\w+\]|\(?\w{1,4}[.)]|\d[\d.]*|[a-zA-Z]|[⁰¹²³⁴-⁹⁽⁾ᵃ-ᶻ]+|\^\S+")
_CODE = re.compile(r"[={}\x01\x03-\x1f]|;$|^[¹²³],|^\[\w+\]$")
_PAGE = re.compile(r"(?:[A-Z]{1,2}-)?(\d{1,4})")
_PAGE_HEADING = re.compile(r"(?i)(?:\bpage|\bseite|página|页)(?: no\.?| number)?$")
_SPACE_IN_CHINESE = re.compile("(?<=[\u3000-\u9fff]) (?=[\u3000-\u9fff])")
_MAX_PHRASES = 6000  # on a page; maps and plots have more
_MAX_RULINGS = 600


def take_tables(page: Page) -> list[Region]:
    """The page's tables. Their text leaves `page.lines`."""
    if not page.lines or not (page.rules or _has_rows(page.lines)):
        return []
    rulings = Rulings(page)
    free = phrases_of(page, rulings)
    if len(free) > _MAX_PHRASES:
        return []
    tables: list[Region] = []
    areas = ruled_areas(rulings) if len(rulings.upright) < _MAX_RULINGS else []
    for area in areas:
        inside = {phrase for phrase in free if area.holds_centre_of(phrase.box)}
        rows, rest = rows_of(p for p in free if p in inside), [p for p in free if p not in inside]
        above = rows_of(p for p in rest if p.bottom < area.top + 2 and area.shares_columns(p.box))
        others = [other for other in areas if not other.holds_centre_of(area)]
        loose = [p for p in rest if not any(other.holds_centre_of(p.box) for other in others)]
        if is_whole(area, rows, loose) and (table := _table(page, rows, above, rulings, area)):
            tables.append(table)
            free = rest
    for lane in lanes(free, page.box.width):
        rows, floor = rows_of(lane), 0
        for start, end in aligned_runs(rows, rulings):
            if table := _table(page, rows[start:end], rows[floor:start], rulings, None):
                if floor and start - floor < 3:
                    continue_table(tables[-1], table)
                tables.append(table)
                floor = end
    if tables:
        page.lines = [rest for line in page.lines if (rest := _outside(line, tables))]
    return tables


def _has_rows(lines: list[Line]) -> bool:
    tops = sorted(line.box.top for line in lines)
    return any(len(line.segments) > 1 for line in lines) or any(b - a < 4 for a, b in pairwise(tops))


def _outside(line: Line, tables: list[Region]) -> Line | None:
    boxes = [
        table.box for table in tables if table.box.top < line.box.bottom and line.box.top < table.box.bottom
    ]
    kept = [own for own in line.segments if not any(box.holds_centre_of(own.box) for box in boxes)]
    return line if len(kept) == len(line.segments) else line.part(*kept) if kept else None


def _table(
    page: Page, rows: list[TextRow], above: list[TextRow], rulings: Rulings, area: Box | None
) -> Region | None:
    if len(rows) < 2 or all(len(row.phrases) < 2 for row in rows):
        return None
    if area:  # a frame may hold the title and the notes too
        rows, above = _without_title(rows, above, rulings, area)
    above, opening_row = near_rows(above, rows[0]), rows[0]
    opening = takewhile(lambda row: not row.has_amounts, rows[:8])
    notes = [row for row in opening if len(row.phrases) == 1 and is_scale_note(row.text)]
    rows = [row for row in rows if row not in notes]
    columns = find_columns(rows, rulings, area)
    if len(columns) < 2 or len(rows) < 2:
        return None
    is_captioned = any(is_caption(row.text, TABLE_LABEL) for row in above[-4:])
    depth = head_depth(rows, columns, rulings) or int(is_captioned and not rows[0].has_amounts)
    head = head_cells(rows[:depth], columns, rulings)
    body = body_cells(rows[depth:], columns, rulings, is_ruled=area is not None)
    shared = _take_shared_heading(head)
    title = " ".join(filter(None, [note_in(above), *(row.text for row in notes), _text(shared)]))
    grid = _grid(title, head, body)
    box = around(
        phrase.box for cells in ([opening_row.phrases], head, *body) for cell in cells for phrase in cell
    )
    if not _is_table(grid, columns, body, is_marked=is_captioned or bool(area)) or _is_drawing(page, box):
        return None
    if width := _panel_width(grid.columns):
        body = [cells[x : x + width] for x in range(0, len(head), width) for cells in body]
        body = list(filter(any, body))
        grid = _grid(title, head[:width], body)
    if above and is_scale_note(above[-1].text) and above[-1].text in title:
        box = around([box, *(phrase.box for phrase in above[-1].phrases)])
    boxes = [around(phrase.box for phrase in cell) if cell else None for cells in body for cell in cells]
    return Region([], box, grid, cells=boxes)


def _grid(title: str, head: Cells, body: list[Cells]) -> Grid:
    return Grid(title, tuple(map(_text, head)), tuple(tuple(map(_text, cells)) for cells in body), ())


def _take_shared_heading(head: Cells) -> list[Phrase]:
    """Words over every column of values belong to the caption, unless they complete a date or a number."""
    shared: list[Phrase] = []
    values = head[1:]
    while len(values) > 1 and all(len(cell) > 1 and cell[0] is values[0][0] for cell in values):
        if any(map(str.isdigit, values[0][0].text + values[0][1].text + values[-1][-1].text)):
            break
        shared.append(values[0][0])
        for cell in values:
            del cell[0]
    return shared


def _panel_width(labels: tuple[str, ...]) -> int:
    """Of a long table that is folded into panels side by side, each with the same head; otherwise 0."""
    for width in range(2, len(labels) // 2 + 1):
        if labels[0] and labels[0] != labels[1] and labels == labels[:width] * (len(labels) // width):
            return width
    return 0


def _without_title(
    rows: list[TextRow], above: list[TextRow], rulings: Rulings, area: Box
) -> tuple[list[TextRow], list[TextRow]]:
    def is_across(row: TextRow) -> bool:
        return len(row.phrases) == 1 and not any(
            area.left + 8 < x < area.right - 8 for x in rulings.crossing(row.middle)
        )

    start = next((y for y, row in enumerate(rows) if not is_across(row)), 0)
    end = len(rows) - next((y for y, row in enumerate(reversed(rows)) if not is_across(row)), 0)
    end = next((y for y in range(start + 2, end) if NOTE.match(rows[y].text) and is_across(rows[y])), end)
    return rows[start:end], above + rows[:start]


def _text(cell: list[Phrase]) -> str:
    if len(cell) == 1 and HYPHEN not in cell[0].text:
        return tidy(cell[0].text)
    text = _SPACE_IN_CHINESE.sub("", " ".join(phrase.text for phrase in cell))
    return tidy(text.replace(HYPHEN + " ", "-").replace(HYPHEN, "-"))


def _is_table(grid: Grid, columns: list[Column], body: list[Cells], *, is_marked: bool) -> bool:
    """Lists, tables of contents, listings, formulas and columns of prose line up too."""
    rows = [row for row in grid.rows if any(row[1:])]
    texts = [text for row in rows for text in row if text]
    has_head = sum(map(bool, grid.columns[1:])) * 2 >= len(columns) - 1
    if len(rows) + has_head < 2 or not rows or _is_contents(grid):
        return False
    if is_marked:
        return (
            len(texts) > len(rows) * len(columns) * (0.25 if has_head else 0.7)
            and max(map(len, texts)) < 2500
        )
    if sum(bool(_CODE.search(text)) for text in texts) * 8 > len(texts):
        return False
    if (
        len(columns) == 2
        and not columns[1].is_numeric
        and all(_MARKER.fullmatch(row[0] or "-") for row in rows)
    ):
        return False
    labelled = sum(bool(row[0]) for row in rows)
    amounts = sum(any(cell and cell[0].is_amount for cell in cells[1:]) for cells in body)
    if any(column.is_numeric for column in columns[1:]) and amounts * 2 >= len(rows):
        is_named = has_head or (not columns[0].is_numeric and (len(rows) > 2 or len(columns) > 2))
        is_series = len(rows) > 2 and len(texts) > len(rows) * len(columns) * 0.9
        return labelled * 2 >= len(rows) and (is_named or is_series)
    phrases = [phrase for cells in body for cell in cells for phrase in cell]
    if sum(len(covered(phrase, columns)) > 1 for phrase in phrases) * 12 > len(phrases):
        return False
    if not has_head and (
        labelled < len(rows) * 0.9
        or sum(bool(_MARKER.match(row[0])) and row[0][0] in "(•" for row in rows) * 3 > len(rows)
    ):
        return False
    is_code = all(phrase.line.face == "fixed" for column in columns for phrase in column.phrases)
    is_full = len(texts) > len(rows) * len(columns) * (0.6 if has_head else 0.85)
    starts_anew = sum(not text[0].islower() for text in texts) > len(texts) * 0.6
    return (
        len(rows) + has_head > 2 and is_full and not is_code and (has_head or (starts_anew and len(rows) > 3))
    )


def _is_contents(grid: Grid) -> bool:
    """Titles, then page numbers that never fall."""
    rows = [row for row in grid.rows if row[-1]]
    pages = [int(found[1]) for row in rows if (found := _PAGE.fullmatch(row[-1]))]
    if len(pages) < max(2, len(rows) * 0.8):
        return False
    is_named = _PAGE_HEADING.search(grid.columns[-1]) is not None
    is_rising = sum(after < page for page, after in pairwise(pages)) * 8 < len(pages)
    has_titles = len(grid.columns) < 4 and all(any(map(str.isalpha, row[-2] or row[0])) for row in rows)
    return is_named or (
        is_rising and has_titles and not grid.columns[-1] and len(pages) > 2 and pages[-1] < 1900
    )


def _is_drawing(page: Page, box: Box) -> bool:
    """Whether curves and slanted lines fill much of the place, so that its text is their lettering."""
    inside = [
        other for other in page.shapes if box.holds_centre_of(other) and other.height < box.height * 0.95
    ]
    return sum(other.width * other.height for other in inside) > box.width * box.height * 0.15
