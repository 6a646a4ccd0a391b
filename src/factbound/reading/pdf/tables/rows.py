"""A table's rows: the text rows under its head, with the lines of wrapped cells put together."""

from dataclasses import dataclass
from itertools import pairwise

from factbound.reading.pdf.page import HYPHEN
from factbound.reading.pdf.tables.columns import Column, covered, nearest, split_at_columns
from factbound.reading.pdf.tables.phrases import Phrase, RuledLines, TextRow

Cells = list[list[Phrase]]


@dataclass(slots=True)
class _Row:
    cells: Cells
    first: TextRow
    last: TextRow
    strokes: list[tuple[float, float]]  # between it and the row above

    @property
    def has_values(self) -> bool:
        return any(self.cells[1:])

    def take(self, other: "_Row") -> None:
        self.cells = [mine + theirs for mine, theirs in zip(self.cells, other.cells, strict=True)]
        self.last = other.last

    def is_parted_at(self, column: Column) -> bool:
        return any(left < column.centre < right for left, right in self.strokes)


def body_cells(
    lines: list[TextRow], columns: list[Column], rulings: RuledLines, *, is_ruled: bool
) -> list[Cells]:
    """The phrases in each cell, row by row. A cell that spans rows is given in each."""
    singles = [
        _Row(_placed(line, columns), line, line, rulings.between(above.middle, line.middle, shading=True))
        for above, line in pairwise([lines[0], *lines])
    ]
    is_parted = [sum(map(row.is_parted_at, columns)) * 2 >= len(columns) for row in singles]
    rows = _unwrapped(singles, is_parted, columns)
    parts = sum(row.is_parted_at(columns[0]) or (is_ruled and bool(row.strokes)) for row in rows[1:])
    has_amounts = any(column.is_numeric for column in columns[1:])
    if has_amounts:
        is_banded = parts >= max(1, (len(rows) - 1) * 0.7)
    else:
        broken = sum(not row.strokes and _looks_broken(row) for row in rows[1:])
        is_banded = (parts > 0 or is_ruled) and (parts + broken) >= (len(rows) - 1) * 0.6
    if is_banded:
        rows = _between_strokes(rows, columns, is_ruled=is_ruled)
    while not is_ruled and len(rows) > 1 and not rows[-1].has_values:
        rows.pop()  # a note or a heading under the table
    if is_ruled:
        _share_spanning_cells(rows, columns)
    if len(columns) > 2 and not columns[1].is_numeric and (has_amounts or not is_ruled):
        _share_outer_labels(rows, columns)
    return [row.cells for row in rows]


def _looks_broken(row: _Row) -> bool:
    return not all(row.cells) or any(cell[0].text[0].islower() for cell in row.cells)


def _starts_anew(row: _Row) -> bool:
    starts = [cell[0].text[0] for cell in row.cells if cell]
    return len(starts) > 1 and not any(map(str.islower, starts))


def _placed(line: TextRow, columns: list[Column]) -> Cells:
    cells: Cells = [[] for _ in columns]
    for whole in line.phrases:
        met = covered(whole, columns)
        if len(met) == 1:
            cells[met[0]].append(whole)
            continue
        for phrase in split_at_columns(whole, columns):
            cells[(covered(phrase, columns) or [nearest(phrase, columns)])[0]].append(phrase)
    if len(line.phrases) == 1 and not cells[0] and not line.phrases[0].is_number:
        x = next(x for x, cell in enumerate(cells) if cell)
        if len(covered(line.phrases[0], columns)) != 1 or (columns[x].is_numeric and len(line.text) > 12):
            cells[0], cells[x] = cells[x], []  # the label of a group of rows, centred on the table
    return cells


def _clash(above: _Row, below: _Row) -> bool:
    """Whether joining two rows would put two numbers in one cell."""
    return any(
        upper and lower and upper[-1].is_number and (lower[0].is_amount or lower[0].is_year)
        for upper, lower in zip(above.cells, below.cells, strict=True)
    )


def _unwrapped(singles: list[_Row], is_parted: list[bool], columns: list[Column]) -> list[_Row]:
    gaps = [below.first.top - above.last.bottom for above, below in pairwise(singles)]
    # The usual gap between rows, from neighbouring lines that both have a label and values.
    whole = [row.has_values and bool(row.cells[0]) for row in singles]
    between = sorted(gap for gap, row in zip(gaps, whole[1:], strict=True) if row)
    usual = between[len(between) // 2] if between else 0
    rows = singles[:1]
    for place in range(1, len(singles)):
        row, following = singles[place], singles[place + 1 : place + 2]
        is_tight = gaps[place - 1] < usual - row.first.size * 0.15
        if is_parted[place] or _clash(rows[-1], row) or gaps[place - 1] > row.first.size * 0.9:
            rows.append(row)
        elif gaps[place - 1] < min(usual, 0) - row.first.size * 0.2 or _goes_on(
            rows[-1], row, following, columns, is_tight
        ):
            rows[-1].take(row)
        else:
            rows.append(row)
    return rows


def _goes_on(above: _Row, row: _Row, following: list[_Row], columns: list[Column], is_tight: bool) -> bool:
    """Whether a text row continues the cells above it."""
    if not row.cells[0]:
        pairs = [(upper, lower) for upper, lower in zip(above.cells, row.cells, strict=True) if lower]
        has_numbers = any(lower[0].is_number and upper for upper, lower in pairs)
        starts_anew = len(pairs) > 1 and all(upper and lower[0].text[0].isupper() for upper, lower in pairs)
        gap = row.first.top - above.last.bottom
        leans_down = any(
            after.first.top - row.last.bottom < gap - row.first.size * 0.25 for after in following
        )
        return not has_numbers and not leans_down and (is_tight or not starts_anew)
    if not above.cells[0]:
        is_words = not any(phrase.is_number for cell in above.cells for phrase in cell)
        is_near = row.first.top - above.last.bottom < row.first.size * 0.3
        return (is_tight and not row.has_values) or (is_words and is_near and len(above.last.phrases) == 1)
    before, label = above.cells[0][-1], row.cells[0][0]
    if before.text.endswith(":") and not above.has_values:
        return False
    is_lower = label.text[0].islower() and not above.cells[0][0].text[0].islower()
    is_open = before.text.endswith((",", HYPHEN, "-", "&", "/", " and", " of", " or")) or before.text.count(
        "("
    ) > before.text.count(")")
    is_full = before.right + label.words[0].box.width + label.line.size > columns[0].right
    is_alike = before.line.face == label.line.face or above.has_values != row.has_values
    if not above.has_values:
        is_long = is_full and len(before.words) > 3 and label.left > before.left - 1
        is_cased_alike = before.text.isupper() == label.text.isupper()
        is_plain = before.line.face != "bold" or label.line.face == "bold"
        return is_lower or is_open or ((is_long or is_tight) and is_full and is_cased_alike and is_plain)
    if not row.has_values:
        leads_on = bool(following) and any(p.text[0].islower() for p in following[0].cells[0][:1])
        is_group = label.text.endswith(":") or (leads_on and not is_lower)
        is_hanging = is_full and label.left > before.left + 2 and len(above.cells[0]) == 1 and is_tight
        is_aside = label.text[0] == "(" and label.text[-1] == ")"
        return not is_group and (is_lower or is_open or is_aside or is_hanging or (is_tight and is_full))
    others = [cell[0] for cell in row.cells[1:] if cell]
    if any(phrase.is_number for phrase in others):
        return False
    return is_alike and (is_lower or is_open or (is_tight and not all(row.cells)))


def _between_strokes(rows: list[_Row], columns: list[Column], *, is_ruled: bool) -> list[_Row]:
    """The rows with those that lie between the same two strokes joined into one."""
    joined: list[_Row] = []
    for band in _bands(rows, columns):
        has_clash = any(_clash(above, below) for y, below in enumerate(band) for above in band[:y])
        is_group = len(band) > 1 and not band[0].has_values and band[0].last.text.endswith(":")
        is_list = (
            not is_ruled and band[0].has_values and sum(map(_starts_anew, band[1:])) > (len(band) - 1) * 0.7
        )
        if not (has_clash or is_group or is_list):
            for row in band[1:]:
                band[0].take(row)
            del band[1:]
        joined += band
    return joined


def _share_spanning_cells(rows: list[_Row], columns: list[Column]) -> None:
    """Repeats a cell in each row that it spans, as shown by strokes that stop short of it."""
    for x, column in enumerate(columns):
        is_ruled = any(row.is_parted_at(column) for row in rows[1:])
        if x and not is_ruled:
            continue
        start = 0
        for y in range(1, len(rows) + 1):
            cell = [phrase for row in rows[start:y] for phrase in row.cells[x]]
            if y < len(rows) and not rows[y].is_parted_at(column) and any(map(rows[y].is_parted_at, columns)):
                lower = rows[y].cells[x]
                # Beside values, such a stroke may only underline them; beside inner labels it may not.
                is_outer = is_ruled and x + 1 < len(columns) and not columns[x + 1].is_numeric
                if not (cell and lower) or lower[0].text[0].islower() or (is_outer and not column.is_numeric):
                    continue
            for row in rows[start:y]:
                row.cells[x] = cell
            start = y


def _share_outer_labels(rows: list[_Row], columns: list[Column]) -> None:
    """Repeats the outer of two columns of labels in each row of its group."""
    if sum(not row.cells[0] for row in rows) * 4 < len(rows):
        return
    for band in _bands(rows, columns[:1]):
        labels = [row.cells[0] for row in band if row.cells[0]]
        label = labels[0] if len(labels) == 1 else []
        for row in band:
            label = row.cells[0] or label
            if row.cells[1] and any(row.cells[2:]):
                row.cells[0] = label


def _bands(rows: list[_Row], columns: list[Column]) -> list[list[_Row]]:
    """Rows, parted wherever a stroke crosses one of the columns."""
    bands: list[list[_Row]] = []
    for row in rows:
        if not bands or any(map(row.is_parted_at, columns)):
            bands.append([])
        bands[-1].append(row)
    return bands
