"""A table's head: how deep it is, and which columns each of its headings stands over."""

from bisect import bisect
from itertools import pairwise

from factbound.reading.pdf.tables.columns import MAX_HEAD_LINES, Column, covered, nearest, split_at_columns
from factbound.reading.pdf.tables.phrases import Phrase, RuledLines, TextRow


def head_depth(rows: list[TextRow], columns: list[Column], rulings: RuledLines) -> int:
    """How many text rows are the head. A label centred under it names the first group of rows."""
    depth = _depth(rows, columns, rulings)
    if depth > 1 and len(rows[depth - 1].phrases) == 1 and len(rows[depth - 2].phrases) > 1:
        label = rows[depth - 1].phrases[0]
        is_apart = len(covered(label, columns)) != 1 or (
            rows[depth - 2].is_bold and not rows[depth - 1].is_bold and label.text[0].isupper()
        )
        if label.left > columns[0].right and is_apart and not label.is_number:
            return depth - 1
    return depth


def _depth(rows: list[TextRow], columns: list[Column], rulings: RuledLines) -> int:
    limit = min(len(rows) - 1, MAX_HEAD_LINES)
    first_split = next((place for place, row in enumerate(rows) if row.right > columns[0].right + 1), 0)
    first_data = next((y for y, row in enumerate(rows) if _is_data(row, columns)), len(rows))
    closed = [y for y in range(first_split + 1, limit + 1) if _is_closed(rows, y, columns, rulings)]
    for y in closed:
        if y > first_data and not all(map(_may_be_labels, rows[first_data:y])):
            break
        if y > first_data and (y > first_data + 2 or not _stands_out(rows, y, closed, columns)):
            break
        if y >= first_data or not _is_subhead(rows[:y], rows[y], columns):
            return y
    if first_data <= limit and any(column.is_numeric for column in columns[1:]):
        depth = first_data
        if first_data < limit and _may_be_labels(rows[depth]) and rows[depth].left > columns[0].right:
            depth += not _may_be_labels(rows[depth + 1]) or rows[depth + 1].left < columns[0].right
        while depth and rows[depth - 1].right < columns[1].left and not _ends_corner(rows, depth - 1):
            depth -= 1
        return depth
    bold = next((place for place, row in enumerate(rows) if not row.is_bold), 0)
    if first_split < bold <= limit:
        return bold
    top = rows[0].phrases
    names_numbers = any(
        columns[nearest(phrase, columns)].is_numeric and not phrase.is_number for phrase in top[1:]
    )
    return int(top[0].left > columns[0].right or names_numbers)


def _is_data(row: TextRow, columns: list[Column]) -> bool:
    """Whether a row has amounts under its columns; the "100" of a wrapped "FTSE 100" is not enough."""
    values = [phrase for phrase in row.phrases if phrase.left > columns[0].right]
    amounts = sum(phrase.is_amount for phrase in values)
    return amounts > (len(values) == len(row.phrases) and len(columns) > 2 and _may_be_labels(row))


def _may_be_labels(row: TextRow) -> bool:
    """Whether a row's numbers could head columns, as ages and grades do and sums of money don't."""
    return not any(
        phrase.is_number and set(phrase.text) & set("$€£.,—") for phrase in row.phrases[1:] or row.phrases
    )


def _stands_out(rows: list[TextRow], y: int, closed: list[int], columns: list[Column]) -> bool:
    last = rows[y - 1]
    is_bold = last.is_bold and not rows[y].is_bold
    counts = [int(p.text) for p in last.phrases[1:] if p.text.isdecimal()]
    is_counting = len(counts) > 2 and all(after == count + 1 for count, after in pairwise(counts))
    has_few_rules = len(closed) * 3 < min(len(rows), MAX_HEAD_LINES)
    is_mostly_words = sum(phrase.is_amount for phrase in last.phrases) * 2 < len(last.phrases) - 1
    return is_bold or is_counting or has_few_rules or is_mostly_words or last.left > columns[0].right


def _is_closed(rows: list[TextRow], y: int, columns: list[Column], rulings: RuledLines) -> bool:
    """Whether strokes, or the edge of shading, run under every column above row `y`."""
    strokes = rulings.between(rows[y - 1].middle, rows[y].middle, shading=True)
    return all(any(left < column.centre < right for left, right in strokes) for column in columns)


def _is_subhead(head: list[TextRow], row: TextRow, columns: list[Column]) -> bool:
    """Whether a row under a stroke still names columns."""
    over_numbers = [
        phrase
        for phrase in row.phrases
        if phrase.left > columns[0].right and columns[nearest(phrase, columns)].is_numeric
    ]
    named = {nearest(phrase, columns) for above in head for phrase in above.phrases} - {0}
    is_incomplete = len(named) < len(columns) - 1 and len(row.phrases) > len(named) + 1
    is_stacked = len(head[-1].phrases) < len(row.phrases) or row.text[0] in "(%"
    return (
        (len(over_numbers) > 1 and is_stacked)
        or is_incomplete
        or bool(over_numbers and row.left > columns[0].right)
    )


def _ends_corner(rows: list[TextRow], y: int) -> bool:
    row, above = rows[y], rows[y - 1]
    return y > 0 and (row.text[0] == "(" or row.top < above.bottom - 1)


def head_cells(head: list[TextRow], columns: list[Column], rulings: RuledLines) -> list[list[Phrase]]:
    """For each column, the phrases above it, from top to bottom."""
    cells: list[list[Phrase]] = [[] for _ in columns]
    for y in range(len(head) - 1, -1, -1):
        row, is_last = head[y], y == len(head) - 1
        phrases = [part for phrase in row.phrases for part in split_at_columns(phrase, columns)]
        if not is_last and len(phrases) < len(columns) - 1:  # the words of a heading over several columns
            phrases = row.phrases
        walls = [x for x in rulings.crossing(row.middle) if columns[0].centre < x < columns[-1].centre]
        strokes = rulings.between(row.middle, row.bottom + row.size if is_last else head[y + 1].middle)
        spans = [covered(phrase, columns) or [nearest(phrase, columns)] for phrase in phrases]
        has_corner = row.left < columns[0].right
        if len(phrases) + (not has_corner) == len(columns) and not walls:
            spans = [[x] for x in range(not has_corner, len(columns))]
        elif not (is_last and y and len(head[y - 1].phrases) > len(phrases)):  # the ends of wrapped headings
            groups = _groups_under(spans, cells)
            for place, phrase in enumerate(phrases):
                low = spans[place - 1][-1] + 1 if place else 1
                high = spans[place + 1][0] if place + 1 < len(spans) else len(columns)
                spans[place] = (
                    _ruled_span(phrase, phrases, walls, strokes, columns)
                    or groups.get(place)
                    or _centred_span(phrase, spans[place], range(low, high), columns, cells)
                )
        for phrase, span in zip(phrases[::-1], spans[::-1], strict=True):
            for x in span:
                cells[x].insert(0, phrase)
    return cells


def _ruled_span(
    phrase: Phrase,
    phrases: list[Phrase],
    walls: list[float],
    strokes: list[tuple[float, float]],
    columns: list[Column],
) -> list[int]:
    """The columns between the upright strokes beside a heading, or over the stroke that underlines it."""
    sides, after = [-1e9, *walls, 1e9], bisect(walls, phrase.centre)
    bounds = [*strokes, (sides[after], sides[after + 1])] if walls else strokes
    for left, right in sorted(bounds, key=lambda ends: ends[1] - ends[0]):
        if [other for other in phrases if left < other.centre < right] == [phrase]:
            span = [x for x, column in enumerate(columns) if left < column.centre < right]
            if span and (span[0] > 0 or (phrase.left < columns[0].right and len(span) < len(columns))):
                return span
    return []


def _groups_under(spans: list[list[int]], cells: list[list[Phrase]]) -> dict[int, list[int]]:
    """Where the labels below repeat, or are years, each run of them belongs to the one heading above it."""
    labels = [" ".join(phrase.text for phrase in cell) for cell in cells]
    is_figures = [bool(label) and not any(map(str.isalpha, label)) for label in labels]
    groups: list[list[int]] = []
    for x in range(1, len(labels)):
        last = groups[-1] if groups and groups[-1][-1] == x - 1 else []
        is_alike = last and is_figures[x] == is_figures[x - 1] and _are_alike(labels[x], labels[x - 1])
        if is_alike and labels[x] not in [labels[other] for other in last]:
            last.append(x)
        elif labels[x]:
            groups.append([x])
    if len(groups) > 1 and labels[groups[0][-len(groups[1]) :][0]] == labels[groups[1][0]]:
        groups[0] = groups[0][-len(groups[1]) :]  # the columns before it have no heading above
    above = [
        [place for place, span in enumerate(spans) if span[0] and set(span) & set(group)] for group in groups
    ]
    is_regular = len(groups) > 1 and all(
        len(places) == 1 and spans[places[0]] != group[-1:]
        for group, places in zip(groups, above, strict=True)
    )
    return {
        places[0]: group
        for group, places in zip(groups, above, strict=True)
        if len(places) == 1 and set(spans[places[0]]) <= set(group) and (is_regular or is_figures[group[0]])
    }


def _are_alike(label: str, other: str) -> bool:
    """Years are parted from other figures: "2021" from "21/20"."""
    return label[:4].isdecimal() == other[:4].isdecimal()


def _centred_span(
    phrase: Phrase, span: list[int], free: range, columns: list[Column], cells: list[list[Phrase]]
) -> list[int]:
    """The widest run of free columns that a heading is centred on, unless it begins the label below it."""
    if span[0] == 0:
        return span[:1] if phrase.left < columns[0].centre else span[1:] or span
    if not any(cells[1:]):
        return span
    size, own = phrase.line.size, span[0]
    for below in cells[own][:1]:
        sides = (phrase.centre - below.centre, phrase.right - below.right, phrase.left - below.left)
        whole = [x for x in free if cells[x][:1] == [below]]
        is_wrapped = below.top - phrase.bottom < size * 0.6 and set(span) <= set(whole)
        if is_wrapped and min(map(abs, sides)) < size * 0.5:
            if len(whole) == 1:
                return whole
            span = whole
    if len(span) == 1 and (not cells[own] or abs(phrase.right - columns[own].right) < size * 0.5):
        return span
    lefts = [
        min([column.left, *(p.left for p in cell[-1:])]) for column, cell in zip(columns, cells, strict=True)
    ]
    rights = [
        max([column.right, *(p.right for p in cell[-1:])])
        for column, cell in zip(columns, cells, strict=True)
    ]
    labels = [" ".join(p.text for p in cell) for cell in cells]
    # A run never cuts through a heading below.
    starts = {x for x in range(1, len(cells)) if not cells[x] or cells[x][0] not in cells[x - 1]} | {
        len(cells)
    }
    runs = [
        list(range(first, last + 1))
        for first in range(free.start, span[0] + 1)
        for last in range(span[-1], free.stop)
        if abs((lefts[first] + rights[last]) / 2 - phrase.centre)
        < max(size, (rights[last] - lefts[first]) * 0.15)
        if len(set(labels[first : last + 1])) > last - first and {first, last + 1} <= starts
    ]
    errors = [abs((lefts[run[0]] + rights[run[-1]]) / 2 - phrase.centre) for run in runs]
    best = [run for run, error in zip(runs, errors, strict=True) if error < min(errors) + size * 2]
    return max(best, key=len, default=span)
