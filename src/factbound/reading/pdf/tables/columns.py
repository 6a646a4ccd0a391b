"""A table's columns, and the label that its head gives each."""

from bisect import bisect
from dataclasses import dataclass
from itertools import pairwise

from factbound.reading.pdf.page import Box
from factbound.reading.pdf.tables.phrases import Phrase, Rulings, TextRow

_MAX_HEAD_LINES = 12


@dataclass(slots=True, eq=False)
class Column:
    left: float
    right: float
    phrases: list[Phrase]

    @property
    def centre(self) -> float:
        return (self.left + self.right) / 2

    @property
    def is_numeric(self) -> bool:
        return sum(phrase.is_number for phrase in self.phrases) > len(self.phrases) * 0.6

    def take(self, other: "Column") -> None:
        self.left, self.right = min(self.left, other.left), max(self.right, other.right)
        self.phrases += other.phrases


def find_columns(rows: list[TextRow], rulings: Rulings, area: Box | None) -> list[Column]:
    """Columns from the white space under the head and, in a ruled `area`, from upright strokes."""
    first = next((place for place, row in enumerate(rows) if row.has_amounts), len(rows))
    is_mostly_amounts = sum(row.has_amounts for row in rows) * 4 >= len(rows) - first > 0
    body = rows[first:] if is_mostly_amounts and first <= _MAX_HEAD_LINES else rows
    if area is None:
        split = [row.phrases for row in body if len(row.phrases) > 1]
        return _by_white_space(split, rows[: len(rows) - len(body)], is_ruled=False)
    walls = sorted(
        {x for row in rows for x in rulings.crossing(row.middle) if area.left + 3 < x < area.right - 3}
    )
    columns = []
    for left, right in pairwise([area.left - 3, *walls, area.right + 3]):
        inside = [[p for p in row.phrases if left - 2 < p.left and p.right < right + 2] for row in rows]
        own = inside[len(rows) - len(body) :]
        columns += _by_white_space([row for row in (own if any(own) else inside) if row], [], is_ruled=True)
    return columns


def _by_white_space(rows: list[list[Phrase]], head: list[TextRow], *, is_ruled: bool) -> list[Column]:
    columns: list[Column] = []
    spanning: list[Phrase] = []
    for row in sorted(rows, key=len, reverse=True):
        for phrase in row:
            met = [column for column in columns if column.left < phrase.right and phrase.left < column.right]
            own = Column(phrase.left, phrase.right, [phrase])
            if len(met) > 1:
                spanning.append(phrase)
            elif met:
                met[0].take(own)
            else:
                columns.append(own)
    columns.sort(key=lambda column: column.left)
    row_of = {phrase: place for place, row in enumerate(rows) for phrase in row}
    merged = columns[:1]
    for column in columns[1:]:
        last = merged[-1]
        together = len({row_of[p] for p in last.phrases} & {row_of[p] for p in column.phrases})
        across = [p for p in spanning if p.left < last.right and column.left < p.right]
        crossing = sum(not phrase.part(phrase.words[-1:]).is_number for phrase in across)
        if is_ruled:
            least = (min if column.is_numeric else max)(len(last.phrases), len(column.phrases))
            is_apart = together >= max(2, least * 0.6) and crossing * 4 < together
            is_apart = is_apart and max(len(phrase.text) for phrase in last.phrases) > 1
        elif together:
            is_apart = crossing <= together
        else:
            is_apart = not crossing and (
                column.is_numeric != last.is_numeric or _headed_apart(last, column, head)
            )
        if is_apart:
            merged.append(column)
        else:
            last.take(column)
            last.right = max([last.right, *(p.right for p in across if column is columns[-1])])
    return merged


def _headed_apart(left: Column, right: Column, head: list[TextRow]) -> bool:
    return any(
        covered(phrase, [left, right]) == [0] and covered(after, [left, right]) == [1]
        for row in head
        for phrase, after in pairwise(row.phrases)
    )


def covered(phrase: Phrase, columns: list[Column]) -> list[int]:
    left, right = phrase.left, phrase.right
    return [x for x, column in enumerate(columns) if column.left < right and left < column.right]


def nearest(phrase: Phrase, columns: list[Column]) -> int:
    return min(
        range(len(columns)), key=lambda x: max(columns[x].left - phrase.right, phrase.left - columns[x].right)
    )


def split_at_columns(phrase: Phrase, columns: list[Column]) -> list[Phrase]:
    """Part neighbouring cells that stand too close for their gap to tell: no word may lie across two."""
    met = covered(phrase, columns)
    if len(met) < 2:
        return [phrase]
    words = [phrase.part([word]) for word in phrase.words]
    if any(len(covered(word, columns)) > 1 for word in words):
        return [phrase]
    places = [nearest(word, columns) for word in words]
    parts = [
        phrase.part([word for word, x in zip(phrase.words, places, strict=True) if x == own])
        for own in dict.fromkeys(places)
    ]
    gaps = [after.box.left - word.box.right for word, after in pairwise(phrase.words)]
    cuts = [after.left - part.right for part, after in pairwise(parts)]
    are_wider = min(cuts, default=0) > max(min(gaps, default=0) * 1.4, phrase.line.size * 0.3)
    are_even = len(parts) == len(words) and min(cuts, default=0) > phrase.line.size * 0.4
    are_numbers = all(part.is_amount for part in parts[1:]) or all(part.is_number for part in parts)
    return parts if are_wider or are_even or are_numbers else [phrase]


def head_depth(rows: list[TextRow], columns: list[Column], rulings: Rulings) -> int:
    """How many text rows are the head."""
    limit = min(len(rows) - 1, _MAX_HEAD_LINES)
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
    return bold if bold <= limit and bold > first_split else int(rows[0].left > columns[0].right)


def _is_data(row: TextRow, columns: list[Column]) -> bool:
    """Whether a row has an amount, or starts with one, in a column of numbers."""
    return any(
        phrase.is_amount and phrase.left > columns[0].right and phrase.text[0] not in "*†‡#"
        for phrase in row.phrases
    )


def _may_be_labels(row: TextRow) -> bool:
    """Ages, grades and the like head columns too; sums of money and decimals hardly do."""
    return not any(phrase.is_number and set(phrase.text) & set("$€£.,—") for phrase in row.phrases[1:])


def _stands_out(rows: list[TextRow], y: int, closed: list[int], columns: list[Column]) -> bool:
    last = rows[y - 1]
    is_bold = last.is_bold and not rows[y].is_bold
    counts = [int(p.text) for p in last.phrases[1:] if p.text.isdecimal()]
    is_counting = len(counts) > 2 and all(after == count + 1 for count, after in pairwise(counts))
    has_few_rules = len(closed) * 3 < min(len(rows), _MAX_HEAD_LINES)
    is_mostly_words = sum(phrase.is_amount for phrase in last.phrases) * 2 < len(last.phrases) - 1
    return is_bold or is_counting or has_few_rules or is_mostly_words or last.left > columns[0].right


def _is_closed(rows: list[TextRow], y: int, columns: list[Column], rulings: Rulings) -> bool:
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
    return len(over_numbers) > 1 or is_incomplete or bool(over_numbers and row.left > columns[0].right)


def _ends_corner(rows: list[TextRow], y: int) -> bool:
    row, above = rows[y], rows[y - 1]
    return y > 0 and (row.text[0] == "(" or row.top < above.bottom - 1)


def head_cells(head: list[TextRow], columns: list[Column], rulings: Rulings) -> list[list[Phrase]]:
    """For each column, the phrases above it, from top to bottom."""
    cells: list[list[Phrase]] = [[] for _ in columns]
    for y in range(len(head) - 1, -1, -1):
        row = head[y]
        phrases = [part for phrase in row.phrases for part in split_at_columns(phrase, columns)]
        spans = [covered(phrase, columns) or [nearest(phrase, columns)] for phrase in phrases]
        is_full = len(phrases) + (row.left > columns[0].right) == len(columns)
        if is_full and not rulings.crossing(row.middle) and all(len(phrase.words) < 9 for phrase in phrases):
            spans = [[x] for x in range(len(columns) - len(phrases), len(columns))]
            if y == len(head) - 1:
                cells = [[]] * (len(columns) - len(phrases)) + [[phrase] for phrase in phrases]
                continue
        below = head[y + 1].middle if y + 1 < len(head) else row.bottom + row.size
        labels = [" ".join(phrase.text for phrase in cell) for cell in cells]
        for place, phrase in enumerate(phrases):
            low = spans[place - 1][-1] + 1 if place else min(1, spans[0][0])
            high = spans[place + 1][0] - 1 if place + 1 < len(spans) else len(columns) - 1
            spans[place] = _ruled_span(phrase, phrases, row, below, columns, rulings) or _centred_span(
                phrase, spans[place], range(low, high + 1), columns, cells, labels
            )
        for phrase, span in zip(phrases[::-1], spans[::-1], strict=True):
            for x in span:
                cells[x].insert(0, phrase)
    return cells


def _ruled_span(
    phrase: Phrase,
    phrases: list[Phrase],
    row: TextRow,
    below: float,
    columns: list[Column],
    rulings: Rulings,
) -> list[int]:
    """The columns between the upright strokes beside a heading, or over the stroke that underlines it."""
    walls = [-1e9, *rulings.crossing(row.middle), 1e9]
    after = bisect(walls, phrase.centre)
    bounds = rulings.between(row.middle, below)
    if any(columns[0].centre < x < columns[-1].centre for x in walls):
        bounds.append((walls[after - 1], walls[after]))
    for left, right in sorted(bounds, key=lambda ends: ends[1] - ends[0]):
        if [other for other in phrases if left < other.centre < right] == [phrase]:
            span = [x for x, column in enumerate(columns) if left < column.centre < right]
            if span and (span[0] > 0 or phrase.left < columns[0].right or len(span) == 1):
                return span if span[0] or len(span) < len(columns) else []
    return []


def _centred_span(
    phrase: Phrase,
    span: list[int],
    free: range,
    columns: list[Column],
    cells: list[list[Phrase]],
    labels: list[str],
) -> list[int]:
    """The widest run of free columns that a heading is centred on, if it can head more than one."""
    if not any(labels[1:]) or span[0] == 0:
        return (
            span[:1] if span[0] == 0 and phrase.left < columns[0].centre else [x for x in span if x] or span
        )
    own = span[0]
    extents = [
        (min([column.left, *(p.left for p in cell[-1:])]), max([column.right, *(p.right for p in cell[-1:])]))
        for column, cell in zip(columns, cells, strict=True)
    ]
    is_inside = len(span) == 1 and any(
        abs(mine - theirs) < phrase.line.size * 0.5
        for other in [*cells[own][:1], columns[own]]
        for mine, theirs in (
            (phrase.centre, other.centre),
            (phrase.right, other.right),
            (phrase.left, other.left),
        )
    )
    is_year = len(cells[own]) == 1 and cells[own][0].is_year
    is_ambiguous = labels[own] and (labels.count(labels[own]) > 1 or is_year)
    if is_inside and not is_ambiguous:
        return span
    runs = [
        list(range(first, last + 1))
        for first in free
        for last in free
        if first <= span[0] and last >= span[-1] and len(set(labels[first : last + 1])) == last - first + 1
        if abs((extents[first][0] + extents[last][1]) / 2 - phrase.centre)
        < max(phrase.line.size, (extents[last][1] - extents[first][0]) * 0.13)
    ]
    return max(runs, key=len, default=span)
