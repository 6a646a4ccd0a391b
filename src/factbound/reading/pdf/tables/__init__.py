"""A page's tables, rebuilt from rulings, alignment and white space. What is no table stays text."""

from dataclasses import replace
from itertools import pairwise, takewhile

from factbound.reading.blocks import TABLE_LABEL, is_caption
from factbound.reading.characters import tidy, unwrapped
from factbound.reading.grids import Grid
from factbound.reading.pdf.page import HYPHEN, Box, Line, Page, Region, Segment, around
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
from factbound.reading.pdf.tables.lookalikes import TableCandidate, is_table
from factbound.reading.pdf.tables.notes import (
    caption_in,
    carry_headers,
    continue_table,
    is_scale_note,
    near_rows,
)
from factbound.reading.pdf.tables.phrases import Phrase, RuledLines, TextRow, phrases_of, rows_of
from factbound.reading.pdf.tables.rows import Cells, body_cells

__all__ = ["carry_headers", "holds_only_a_table", "take_tables"]

_MAX_PHRASES = 6000  # on a page; maps and plots have more
_MAX_RULINGS = 600


def take_tables(page: Page) -> list[Region]:
    """The page's tables. Their text leaves `page.lines`."""
    if not page.lines or not (page.rules or _has_rows(page.lines)):
        return []
    finder = _TableFinder(page)
    if len(finder.phrases) < _MAX_PHRASES:
        finder.search_text(finder.search_rulings())
    if finder.tables:
        page.lines = finder.other_lines()
    return finder.tables


def holds_only_a_table(page: Page, box: Box) -> bool:
    """Whether what looks like a figure, such as an "Exhibit 3", is a table with its rulings and shading."""
    if any(box.holds_centre_of(other) and other.area > 30 for other in page.shapes + page.images):
        return False
    lines = [line for line in page.lines if box.holds_centre_of(line.box)]
    inside = replace(page, lines=list(lines))
    tables = take_tables(inside)
    is_mostly = sum(len(line.text) for line in inside.lines) * 2 < sum(len(line.text) for line in lines)
    return is_mostly and any(_has_no_bars(table, page) for table in tables)


def _has_no_bars(table: Region, page: Page) -> bool:
    """Whether the fills in a table end at its columns, as shaded cells do and bars don't."""
    assert table.grid
    ends = sorted(fill.right for fill in page.fills if table.box.grown(10).holds_centre_of(fill))
    steps = sum(after - end > 8 for end, after in pairwise(ends))
    columns = max(steps + 1, len({round(end / 4) for end in ends}) / 3)
    return len(table.grid.rows) > 2 and any(table.grid.columns) and len(table.grid.columns) >= columns


def _has_rows(lines: list[Line]) -> bool:
    tops = sorted(line.box.top for line in lines)
    return any(len(line.segments) > 1 for line in lines) or any(b - a < 4 for a, b in pairwise(tops))


class _TableFinder:
    def __init__(self, page: Page) -> None:
        self._page, self._rulings = page, RuledLines(page)
        self._taken: set[Segment] = set()
        self.phrases = phrases_of(page, self._rulings)
        self.tables: list[Region] = []

    def search_rulings(self) -> list[Phrase]:
        """Find the tables that strokes bound. Returns the phrases outside them."""
        free = self.phrases
        grids = ruled_areas(self._rulings) if len(self._rulings.upright) < _MAX_RULINGS else []
        for area in [*grids, *captioned_areas(free, self._rulings)]:
            inside = {phrase for phrase in free if area.holds_centre_of(phrase.box)}
            rows, rest = rows_of(p for p in free if p in inside), [p for p in free if p not in inside]
            if len(rows) < 2 or not is_whole(area, rows, rest, grids):
                continue
            above = rows_of(p for p in rest if p.bottom < area.top + 2 and area.shares_columns(p.box))
            if area in grids:  # a frame may hold the title and the notes too
                rows, above = _without_title(rows, above, self._rulings, area)
            if self._add(rows, above, area if area in grids else None, is_bounded=True):
                free = rest
        return free

    def search_text(self, phrases: list[Phrase]) -> None:
        for lane in lanes(phrases, self._page.box.width):
            rows, floor = rows_of(lane), 0
            for start, end in aligned_runs(rows, self._rulings):
                if self._add(rows[start:end], rows[floor:start], None, is_bounded=False):
                    if floor and start - floor < 3:
                        continue_table(*self.tables[-2:])
                    floor = end

    def other_lines(self) -> list[Line]:
        """The page's lines, without the segments that went into its tables."""
        boxes = [table.box for table in self.tables]
        untaken = [phrase for phrase in self.phrases if phrase.words[0] not in self._taken]
        strays = [phrase.box for phrase in untaken if any(box.holds_centre_of(phrase.box) for box in boxes)]
        lines = []
        for line in self._page.lines:
            kept = [
                segment
                for segment in line.segments
                if not any(box.holds_centre_of(segment.box) for box in boxes)
                or any(map(segment.box.holds_centre_of, strays))
            ]
            if kept:
                lines.append(line if len(kept) == len(line.segments) else line.part(*kept))
        return lines

    def _add(self, rows: list[TextRow], above: list[TextRow], ruled: Box | None, *, is_bounded: bool) -> bool:
        """Add the table that the rows make, if they make one."""
        if len(rows) < 2 or all(len(row.phrases) < 2 for row in rows):
            return False
        rulings, above = self._rulings, near_rows(above, rows[0])
        opening = takewhile(lambda row: not row.has_amounts, rows[:8])
        notes = [row for row in opening if len(row.phrases) == 1 and is_scale_note(row.text)]
        rows = [row for row in rows if row not in notes]
        columns = find_columns(rows, rulings, ruled)
        if len(columns) < 2 or len(rows) < 2:
            return False
        is_captioned = any(is_caption(row.text, TABLE_LABEL) for row in above[-4:])
        depth = head_depth(rows, columns, rulings) or int(is_captioned and not rows[0].has_amounts)
        head = head_cells(rows[:depth], columns, rulings)
        body = body_cells(rows[depth:], columns, rulings, is_ruled=ruled is not None)
        phrases = [phrase for cells in (head, *body) for cell in cells for phrase in cell]
        shared = _take_shared_heading(head)
        title = " ".join(filter(None, [caption_in(above), *(row.text for row in notes), _text(shared)]))
        notes += [row for row in above[-1:] if is_scale_note(row.text) and row.text in title]
        phrases += [phrase for row in notes for phrase in row.phrases]
        grid, box = _grid(title, head, body), around(phrase.box for phrase in phrases)
        if not is_table(self._page, TableCandidate(grid, columns, body, box, is_bounded, is_captioned)):
            return False
        if not depth and _reads_as_head(grid.rows):
            head, body = body[0], body[1:]
            grid = _grid(title, head, body)
        if width := _panel_width(grid.columns):
            body = [
                part
                for x in range(0, len(head), width)
                for cells in body
                if any(part := cells[x : x + width])
            ]
            grid = _grid(title, head[:width], body)
        boxes = [around(phrase.box for phrase in cell) if cell else None for cells in body for cell in cells]
        self.tables.append(Region([], box, grid, cells=boxes))
        self._taken.update(word for phrase in phrases for word in phrase.words)
        return True


def _grid(title: str, head: Cells, body: list[Cells]) -> Grid:
    title = unwrapped([title])
    return Grid(title, tuple(map(_text, head)), tuple(tuple(map(_text, cells)) for cells in body), ())


def _take_shared_heading(head: Cells) -> list[Phrase]:
    """Removes and gives the words over every column of values, unless they are part of a date."""
    shared: list[Phrase] = []
    values = head[1:]
    while len(values) > 1 and all(len(cell) > 1 and cell[0] is values[0][0] for cell in values):
        if any(map(str.isdigit, values[0][0].text + values[0][1].text + values[-1][-1].text)):
            break
        shared.append(values[0][0])
        for cell in values:
            del cell[0]
    return shared


def _reads_as_head(rows: tuple[tuple[str, ...], ...]) -> bool:
    """Whether the first row of a table of words is its head, though nothing sets it off."""
    is_labels = all(0 < len(text) < 30 and not any(map(str.isdigit, text)) for text in rows[0])
    return len(rows) > 2 and len(rows[0]) > 2 and is_labels


def _panel_width(labels: tuple[str, ...]) -> int:
    """Of a long table that is folded into panels side by side, each with the same head; otherwise 0."""
    for width in range(2, len(labels) // 2 + 1):
        if labels[0] and labels[0] != labels[1] and labels == labels[:width] * (len(labels) // width):
            return width
    return 0


def _without_title(
    rows: list[TextRow], above: list[TextRow], rulings: RuledLines, area: Box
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
    text = unwrapped(phrase.text for phrase in cell)
    return tidy(text.replace(HYPHEN + " ", "-").replace(HYPHEN, "-"))
