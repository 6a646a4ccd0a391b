"""A table's columns, from its rulings and white space."""

import re
from dataclasses import dataclass
from itertools import pairwise

from factbound.reading.pdf.page import Box
from factbound.reading.pdf.tables.phrases import Phrase, RuledLines, TextRow

_MARK = re.compile(r"\(\w\)|[*†‡⁰¹²³⁴-⁹⁽⁾]+|\^\S+")
MAX_HEAD_LINES = 12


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


def find_columns(rows: list[TextRow], rulings: RuledLines, area: Box | None) -> list[Column]:
    """Columns from the white space under the head and, in a ruled `area`, from upright strokes."""
    first = next((place for place, row in enumerate(rows) if row.has_amounts), len(rows))
    amounts, left = sum(row.has_amounts for row in rows), min(row.left for row in rows)
    labelled = sum(len(row.phrases) > 1 and row.left < left + row.size for row in rows[:first])
    is_mostly_amounts = amounts * 4 >= len(rows) - first > 0 and amounts >= labelled
    body = rows[first:] if is_mostly_amounts and first <= MAX_HEAD_LINES else rows
    if area is None:
        split = [row.phrases for row in body if len(row.phrases) > 1]
        head = rows[: len(rows) - len(body)]
        return _with_empty_columns(_by_white_space(split, head, is_ruled=False), head)
    walls = sorted(
        {x for row in rows for x in rulings.crossing(row.middle) if area.left + 3 < x < area.right - 3}
    )
    columns = []
    for left, right in pairwise([area.left - 3, *walls, area.right + 3]):
        inside = [[p for p in row.phrases if left - 2 < p.left and p.right < right + 2] for row in rows]
        own = inside[len(rows) - len(body) :]
        if found := _by_white_space([row for row in (own if any(own) else inside) if row], [], is_ruled=True):
            found[0].left, found[-1].right = min(found[0].left, left + 3), max(found[-1].right, right - 3)
            columns += found
    return columns


def _with_empty_columns(columns: list[Column], head: list[TextRow]) -> list[Column]:
    """Add a column for each heading that stands over nothing, where there are more headings than columns."""
    headings = max((row.phrases for row in head), key=len, default=[])
    over_values = [phrase for phrase in headings if columns and phrase.left > columns[0].right]
    empty = [Column(p.left, p.right, [p]) for p in over_values if not covered(p, columns)]
    if len(over_values) - len(empty) != len(columns) - 1:
        return columns
    return sorted(columns + empty, key=lambda column: column.left)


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
        if is_apart and not _holds_marks(column, last, is_ruled=is_ruled):
            merged.append(column)
        else:
            last.take(column)
            last.right = max([last.right, *(p.right for p in across if column is columns[-1])])
    return merged


def _holds_marks(column: Column, before: Column, *, is_ruled: bool) -> bool:
    """Whether a column holds only the footnote marks of the one before. "(2)" may be a loss."""
    size = before.phrases[0].line.size
    is_minor = len(column.phrases) * 2 <= len(before.phrases) or column.phrases[0].line.size < size * 0.88
    is_near = column.left - before.right < size * 1.5
    return (
        (is_ruled or is_minor) and is_near and all(_MARK.fullmatch(phrase.text) for phrase in column.phrases)
    )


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
    """Part neighbouring cells that stand too close for their gap alone to tell."""
    if len(covered(phrase, columns)) < 2:
        return [phrase]
    places = [nearest(phrase.part([word]), columns) for word in phrase.words]
    parts = [
        phrase.part([word for word, x in zip(phrase.words, places, strict=True) if x == own])
        for own in dict.fromkeys(places)
    ]
    spaces = [after.box.left - word.box.right for part in parts for word, after in pairwise(part.words)]
    cut = min((after.left - part.right for part, after in pairwise(parts)), default=0)
    is_fixed = phrase.line.face == "fixed"
    is_wide = cut > max(max(spaces, default=0) * 1.3, phrase.line.size * (0.7 if is_fixed else 0.36))
    are_numbers = all(part.is_amount for part in parts[1:]) or all(part.is_number for part in parts)
    is_clean = all(len(covered(part, columns)) < 2 for part in parts)
    are_centred = all(abs(p.centre - columns[nearest(p, columns)].centre) < p.line.size * 0.45 for p in parts)
    return parts if is_wide or are_centred or (are_numbers and is_clean) else [phrase]
