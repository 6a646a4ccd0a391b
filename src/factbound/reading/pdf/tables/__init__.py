"""A page's tables, rebuilt from rulings, alignment and white space. What is no table stays text."""

import re
from collections.abc import Iterable
from itertools import pairwise

from factbound.reading.blocks import TABLE_LABEL, is_caption
from factbound.reading.characters import tidy
from factbound.reading.grids import Grid
from factbound.reading.pdf.page import HYPHEN, Box, Line, Page, Region, around
from factbound.reading.pdf.tables.areas import NOTE, aligned_runs, is_whole, lanes, ruled_areas
from factbound.reading.pdf.tables.columns import Column, find_columns, head_cells, head_depth
from factbound.reading.pdf.tables.phrases import Phrase, Rulings, TextRow, phrases_of, rows_of
from factbound.reading.pdf.tables.rows import Cells, body_cells

_MARKER = re.compile(r"[^\w\s]+|\[\w+\]|\(?\w{1,4}[.)]|\d[\d.]*|[a-zA-Z]|[⁰¹²³⁴-⁹⁽⁾ᵃ-ᶻ]+|\^\S+")
_CODE = re.compile(r"[={}\x01\x03-\x1f]|;$|^[¹²³],|^\[\w+\]$")
_PAGE = re.compile(r"(?:[A-Z]{1,2}-)?(\d{1,4})")
_SCALE = re.compile(
    r"(?i)\b(?:thousands|millions|billions)\b(?! of (?!\w*\s?(?:dollars|euros|shares)))|000s?\)"
)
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
    for area in ruled_areas(rulings) if len(rulings.upright) < _MAX_RULINGS else []:
        inside = {phrase for phrase in free if area.holds_centre_of(phrase.box)}
        rows, rest = rows_of(p for p in free if p in inside), [p for p in free if p not in inside]
        above = rows_of(p for p in rest if p.bottom < area.top + 2 and area.shares_columns(p.box))
        if is_whole(area, rows, rest) and (table := _table(page, rows, above, rulings, area)):
            tables.append(table)
            free = rest
    for lane in lanes(free, page.box.width):
        rows, floor = rows_of(lane), 0
        for start, end in aligned_runs(rows, rulings):
            if table := _table(page, rows[start:end], rows[floor:start], rulings, None):
                # A panel under another shares its note.
                if floor and start - floor < 3 and table.grid and tables[-1].grid and not table.grid.title:
                    table.grid = table.grid._replace(title=tables[-1].grid.title)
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
    if len(rows) < 2 or sum(len(row.phrases) > 1 for row in rows) < 1:
        return None
    if area:  # a frame may hold the title and the notes too
        rows, above = _without_title(rows, above, rulings, area)
    box = around(phrase.box for row in rows for phrase in row.phrases)
    notes = [row for row in rows[:8] if len(row.phrases) == 1 and _is_note(row.text)]
    notes = [row for row in notes if not any(other.has_amounts for other in rows[: rows.index(row)])]
    rows = [row for row in rows if row not in notes]
    columns = find_columns(rows, rulings, area)
    if len(columns) < 2 or len(rows) < 2:
        return None
    is_captioned = any(is_caption(row.text, TABLE_LABEL) for row in above[-4:])
    depth = head_depth(rows, columns, rulings)
    if not depth and is_captioned and not rows[0].has_amounts:
        depth = 1
    head = head_cells(rows[:depth], columns, rulings)
    body = body_cells(rows[depth:], columns, rulings, is_ruled=area is not None)
    grid = Grid(
        " ".join(filter(None, [_note_above(above, rows[0]), *(row.text for row in notes)])),
        tuple(map(_text, head)),
        tuple(tuple(map(_text, cells)) for cells in body),
        (),
    )
    if not _is_table(grid, columns, body, is_marked=is_captioned or area is not None) or _is_drawing(
        page, box
    ):
        return None
    if above and _is_note(above[-1].text) and above[-1].text in grid.title:
        box = around([box, above[-1].phrases[0].box._replace(left=box.left, right=box.right)])
    boxes = [around(phrase.box for phrase in cell) if cell else None for cells in body for cell in cells]
    return Region([], box, grid, cells=boxes)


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


def _is_note(text: str) -> bool:
    """Whether a line only says in what unit the table is."""
    is_bracketed = text[0] in "([" and text[-1] in ")]"
    return bool(_SCALE.search(text)) and (is_bracketed or (len(text) < 70 and text.lower().startswith("in ")))


def _note_above(above: list[TextRow], first: TextRow) -> str:
    """The nearest lines above a table that give its scale, or the sentence that introduces it."""
    lines: list[TextRow] = []
    for row in reversed(above[-6:]):
        if (lines[0] if lines else first).top - row.bottom > row.size * 4.5:
            break
        lines.insert(0, row)
    paragraphs: list[str] = []
    for before, row in pairwise([None, *lines]):
        is_open = paragraphs and paragraphs[-1].count("(") > paragraphs[-1].count(")")
        is_next = before and row.top - before.bottom < row.size * 0.8
        if (
            before
            and is_next
            and (is_open or row.text[0].islower() or (len(before.text) > 80 and not row.is_bold))
        ):
            paragraphs[-1] += " " + row.text
        else:
            paragraphs.append(row.text)
    for place, paragraph in enumerate(reversed(paragraphs)):
        if is_caption(paragraph, TABLE_LABEL):
            break
        sentence = re.split(r"(?<=[a-z\d)]\.) (?=[A-Z(])", paragraph)[-1]
        if (_SCALE.search(sentence) and place < 4) or (
            sentence.endswith(":") and len(sentence) > 30 and place < 2
        ):
            return tidy(sentence.replace(HYPHEN + " ", ""))
    return ""


def _is_table(grid: Grid, columns: list[Column], body: list[Cells], *, is_marked: bool) -> bool:
    """Lists, tables of contents, listings, formulas and columns of prose line up too."""
    rows = [row for row in grid.rows if any(row[1:])]
    texts = [text for row in rows for text in row if text]
    has_head = sum(map(bool, grid.columns[1:])) * 2 >= len(columns) - 1
    if len(rows) + has_head < 2 or not rows or _is_contents(grid):
        return False
    if is_marked:
        return len(texts) * 4 > len(rows) * len(columns) and max(map(len, texts)) < 2500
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
        return labelled * 2 >= len(rows) and (has_head or len(rows) > 2 or len(columns) > 2)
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
    if len(grid.columns) > 3 or len(pages) < max(2, len(rows) * 0.8):
        return False
    is_named = grid.columns[-1].lower().startswith(("page", "seite", "página", "页"))
    is_rising = sum(after < page for page, after in pairwise(pages)) * 8 < len(pages)
    has_titles = all(any(map(str.isalpha, row[-2] or row[0])) for row in rows)
    return is_named or (
        is_rising and has_titles and not grid.columns[-1] and len(pages) > 2 and pages[-1] < 1900
    )


def _is_drawing(page: Page, box: Box) -> bool:
    """Whether curves and slanted lines fill much of the place, so that its text is their lettering."""
    inside = [
        other for other in page.shapes if box.holds_centre_of(other) and other.height < box.height * 0.95
    ]
    return sum(other.width * other.height for other in inside) > box.width * box.height * 0.15


def carry_headers(pages: Iterable[tuple[Page, list[Region]]]) -> None:
    """Give a table that goes on from the page before the head and the note that it had there."""
    last: tuple[int, Region] | None = None
    for page, regions in pages:
        tables = sorted((region for region in regions if region.grid), key=lambda region: region.box.top)
        if not tables:
            continue
        first = tables[0]
        if last and last[0] == page.number - 1 and (before := last[1].grid) and (grid := first.grid):
            text_above = [line for line in page.lines if line.box.bottom < first.box.top]
            is_alike = (
                len(grid.columns) == len(before.columns) and abs(first.box.right - last[1].box.right) < 40
            )
            if is_alike and len(text_above) < 4 and (not any(grid.columns) or grid.columns == before.columns):
                first.grid = grid._replace(columns=before.columns, title=grid.title or before.title)
        below = [line for line in page.lines if line.box.top > tables[-1].box.bottom]
        last = (page.number, tables[-1]) if len(below) < 5 else None
