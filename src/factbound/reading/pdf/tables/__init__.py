"""A page's tables, rebuilt from rulings, alignment and white space. What is no table stays text."""

import re
from itertools import pairwise, takewhile

from factbound.reading.blocks import TABLE_LABEL, is_caption
from factbound.reading.characters import tidy
from factbound.reading.grids import Grid
from factbound.reading.pdf.page import HYPHEN, Box, Line, Page, Region, around
from factbound.reading.pdf.tables.areas import (
    NOTE,
    aligned_runs,
    captioned_areas,
    is_whole,
    lanes,
    ruled_areas,
)
from factbound.reading.pdf.tables.columns import find_columns
from factbound.reading.pdf.tables.heads import head_cells, head_depth
from factbound.reading.pdf.tables.lookalikes import Candidate, is_table
from factbound.reading.pdf.tables.notes import (
    carry_headers,
    continue_table,
    is_scale_note,
    near_rows,
)
from factbound.reading.pdf.tables.phrases import Phrase, Rulings, TextRow, phrases_of, rows_of
from factbound.reading.pdf.tables.rows import Cells, body_cells

__all__ = ["carry_headers", "take_tables"]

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
    for area in [*areas, *captioned_areas(free, rulings)]:
        inside = {phrase for phrase in free if area.holds_centre_of(phrase.box)}
        rows, rest = rows_of(p for p in free if p in inside), [p for p in free if p not in inside]
        above = rows_of(p for p in rest if p.bottom < area.top + 2 and area.shares_columns(p.box))
        if is_whole(area, rows, rest, areas) and (
            table := _table(page, rows, above, rulings, area, is_ruled=area in areas)
        ):
            tables.append(table)
            free = rest
    for lane in lanes(free, page.box.width):
        rows, floor = rows_of(lane), 0
        for start, end in aligned_runs(rows, rulings):
            if table := _table(page, rows[start:end], rows[floor:start], rulings):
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
    page: Page,
    rows: list[TextRow],
    above: list[TextRow],
    rulings: Rulings,
    area: Box | None = None,
    *,
    is_ruled: bool = False,
) -> Region | None:
    if len(rows) < 2 or all(len(row.phrases) < 2 for row in rows):
        return None
    if area and is_ruled:  # a frame may hold the title and the notes too
        rows, above = _without_title(rows, above, rulings, area)
    above, opening_row = near_rows(above, rows[0]), rows[0]
    opening = takewhile(lambda row: not row.has_amounts, rows[:8])
    notes = [row for row in opening if len(row.phrases) == 1 and is_scale_note(row.text)]
    rows = [row for row in rows if row not in notes]
    columns = find_columns(rows, rulings, area if is_ruled else None)
    if len(columns) < 2 or len(rows) < 2:
        return None
    is_captioned = any(is_caption(row.text, TABLE_LABEL) for row in above[-4:])
    depth = head_depth(rows, columns, rulings) or int(is_captioned and not rows[0].has_amounts)
    head = head_cells(rows[:depth], columns, rulings)
    body = body_cells(rows[depth:], columns, rulings, is_ruled=is_ruled)
    shared = _take_shared_heading(head)
    title = " ".join(filter(None, [caption_in(above), *(row.text for row in notes), _text(shared)]))
    grid = _grid(title, head, body)
    box = around(
        phrase.box for cells in ([opening_row.phrases], head, *body) for cell in cells for phrase in cell
    )
    if not is_table(page, Candidate(grid, columns, body, box, bool(area), is_captioned)):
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
