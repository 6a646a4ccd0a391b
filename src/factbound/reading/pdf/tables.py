"""Tables, rebuilt from text that stands in columns. Whatever does not line up cleanly stays text."""

import re
from collections import Counter

from factbound.reading.blocks import TABLE_LABEL, is_caption
from factbound.reading.characters import tidy
from factbound.reading.grids import Grid, is_number, shape_grid
from factbound.reading.pdf.layout import is_any_caption
from factbound.reading.pdf.page import HYPHEN, Box, Line, Region, Segment, around

_MARKER = re.compile(r"[^\w\s]|\[\w+\]|\(?\w{1,2}[.)]|\d\.[\d.]+\.|\d")
_CODE = re.compile(r"[={}\x01\x03-\x1f]|;$|^[¹²³],|\. \. \.|^\[\w+\]$")
_MAX_LINES_IN_A_ROW = 8


def take_tables(lines: list[Line]) -> tuple[list[Region], list[Line]]:
    """The tables among a page's lines, and the lines that are left."""
    tables: list[Region] = []
    rest: list[Line] = []
    place = 0
    while place < len(lines):
        end = _end_of_run(lines, place)
        run = lines[place:end]
        if len(run) > 1 and (
            grid := _grid(run, any(is_caption(line.text, TABLE_LABEL) for line in rest[-6:]))
        ):
            tables.append(Region([], around(line.box for line in run), grid))
        else:
            rest += run
        place = end
    return tables, rest


def _end_of_run(lines: list[Line], start: int) -> int:
    """A run of lines in several pieces, with the short lines of wrapped cells between and after them."""
    first = lines[start]
    beside = any(_is_beside(first, line) for line in lines[start + 1 : start + 4])
    if (len(first.segments) < 2 and not (beside and len(first.text) < 40)) or is_any_caption(first.text):
        return start + 1
    box, end = first.box, start + 1
    for place in range(start + 1, len(lines)):
        line = lines[place]
        gap = line.box.top - box.bottom
        if gap > line.size * 2.6 or line.box.top < box.top - line.size * 2 or is_any_caption(line.text):
            break
        if line.size > first.size * 1.15:
            break
        if len(line.segments) > 1 or gap < -line.size * 0.3:
            end = place + 1
        elif line.box.width > box.width * 0.75 or place - end > _MAX_LINES_IN_A_ROW:
            break
        elif end == place and gap < line.size * 0.5 and line.box.left > box.left + line.size * 3:
            end = place + 1
        box = around((box, line.box))
    return end


def _is_beside(line: Line, other: Line) -> bool:
    return abs(other.box.top - line.box.top) < line.size and other.box.left > line.box.right


def _grid(lines: list[Line], is_captioned: bool) -> Grid | None:
    rows = _rows(lines)
    counts = Counter(len(row) for row in rows if len(row) > 1)
    if counts.total() < (2 if is_captioned else 3) or all(line.face == "fixed" for line in lines):
        return None
    usual = max(counts, key=lambda count: (counts[count], count))
    columns = _columns([segment.box for row in rows if len(row) >= usual for segment in row])
    if len(columns) < usual:  # a heading that spans columns has closed a gap
        columns = _columns([segment.box for row in rows[2:] if len(row) >= usual for segment in row])
    if len(columns) < usual:
        return None
    cells = _cells(rows, columns, lines)
    if cells is None or len(cells) < 2 or not (is_captioned or _is_surely_a_table(cells)):
        return None
    cells = [[tidy(text.replace(HYPHEN, "-")) for text in row] for row in cells]
    grid = shape_grid(cells)
    return (
        shape_grid(cells, 1)
        if is_captioned and not any(grid.columns) and not is_number(cells[0][0])
        else grid
    )


def _cells(rows: list[list[Segment]], columns: list[Box], lines: list[Line]) -> list[list[str]] | None:
    drawn = {id(segment): order for order, line in enumerate(lines) for segment in line.segments}
    cells: list[list[str]] = []
    latest = -1
    for place, row in enumerate(rows):
        texts = _place(row, columns, is_head=place < 3 and not any(is_number(text) for text, _ in row))
        if texts is None:
            return None
        orders = [drawn[id(segment)] for segment in row]
        gap, size = row[0].box.top - rows[place - 1][0].box.bottom, row[0].box.height
        # A line that was drawn before a neighbouring cell above it continues its own cell.
        if cells and (min(orders) < latest or _wraps(texts, cells[-1], gap, size)):
            pairs = list(zip(cells[-1], texts, strict=True))
            if any(is_number(above) and is_number(text) for above, text in pairs):
                return None
            cells[-1] = [f"{above} {text}".replace(HYPHEN + " ", "").strip() for above, text in pairs]
        else:
            cells.append(texts)
        latest = max(latest, *orders)
    return cells


def _is_surely_a_table(cells: list[list[str]]) -> bool:
    """Lists, numbered listings and formulas stand in columns too."""
    texts = [text for row in cells for text in row if text]
    is_list = len(cells[0]) == 2 and all(_MARKER.fullmatch(row[0]) for row in cells if row[0])
    is_code = sum(bool(_CODE.search(text)) for text in texts) * 8 > len(texts)
    return len(cells) > 2 and len(texts) > len(cells) * len(cells[0]) * 0.8 and not is_list and not is_code


def _rows(lines: list[Line]) -> list[list[Segment]]:
    rows: list[list[Segment]] = []
    for line in sorted(lines, key=lambda line: line.box.bottom):
        if not rows or line.box.bottom - rows[-1][0].box.bottom > line.size * 0.4:
            rows.append([])
        rows[-1] += line.segments
    return rows


def _columns(boxes: list[Box]) -> list[Box]:
    columns: list[Box] = []
    for box in sorted(boxes):
        if columns and box.left < columns[-1].right:
            box = around((columns.pop(), box))
        columns.append(box)
    return columns


def _place(row: list[Segment], columns: list[Box], *, is_head: bool) -> list[str] | None:
    texts = [""] * len(columns)
    for text, box in row:
        covered = [x for x, column in enumerate(columns) if column.shares_columns(box)]
        if not covered:
            after = sum(column.right <= box.left for column in columns)
            covered = [x for x in (after - 1, after) if 0 <= x < len(columns)]
            if not is_head:
                return None
        words = text.split()
        if len(covered) > 1 and len(words) == len(covered) and (len(row) > 1 or not is_head):
            pieces = words  # neighbouring cells that stand too close to be told apart by the gap
        elif len(covered) > 1 and len(row) > 1 and (not is_head or len(words) > 2 * len(covered)):
            return None
        else:
            pieces = [text] * (len(covered) if is_head else 1)
        for x, piece in zip(covered, pieces, strict=False):
            if texts[x] and is_number(texts[x]) and is_number(piece):
                return None
            texts[x] = f"{texts[x]} {piece}".strip()
    return texts


def _wraps(texts: list[str], above: list[str], gap: float, size: float) -> bool:
    """Whether a line goes on with the cells above it. Two numbers are never joined."""
    pairs = [(text, before) for text, before in zip(texts, above, strict=True) if text]
    if gap > size * 0.55 or any(is_number(text) and is_number(before) for text, before in pairs):
        return False
    goes_on = all(text[0].islower() or text[0] == "(" or not before for text, before in pairs)
    if len(pairs) == len(texts):
        return all(text[0] == "(" for text, _ in pairs)
    return (goes_on or not texts[0]) and (any(before for _, before in pairs) or gap < 0)
