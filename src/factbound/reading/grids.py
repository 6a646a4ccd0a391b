"""Rows of cells, as any format gives them, become a title, column labels, a body and notes."""

import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from factbound.reading.limits import check_cells

_NUMBER = re.compile(r"[~≈<>(]?\s?[-−–+]?[$€£¥]?\s?\d[\d.,'’ /:–-]*\s?[%)€]?")
_YEAR = re.compile(r"(?:1[5-9]|2[01])\d\d")
_NOTE = re.compile(r"(?i)(?:sources?|notes?|quelle|fuente|来源|注)\s*[:：]|[*†#]")
_MAX_TITLE_ROWS = 8


class Grid(NamedTuple):
    title: str
    columns: tuple[str, ...]
    rows: tuple[tuple[str, ...], ...]
    notes: tuple[str, ...]


def is_number(text: str) -> bool:
    return _NUMBER.fullmatch(text) is not None


def is_blank(text: str) -> bool:
    return text.lower() in ("n/a", "n.a.", "na", "-", "–", "—", "null", "none", "nan", "?", "..", "#n/a")


def shape_grid(cells: Iterable[Sequence[str]], header_rows: int | None = None) -> Grid:
    """`header_rows` is what the file marks as its head, titles included; with None it is inferred.

    A merged cell is given in every place that it covers.
    """
    given = list(cells)
    marked = None if header_rows is None else sum(map(any, given[:header_rows]))
    rows = _rectangle([row for row in given if any(row)])
    titles = _title_rows(rows, marked)
    title = " ".join(dict.fromkeys(text for row in rows[:titles] for text in row if text))
    rows = rows[titles:]
    notes: list[str] = []
    while len(rows) > 2 and _is_note(rows[-1]):
        notes.insert(0, next(filter(None, rows.pop())))
    rows = _rectangle(rows)
    depth = _inferred_header_rows(rows) if marked is None or 0 < marked <= titles else marked - titles
    depth = max(0, min(depth, len(rows) - 1))
    head, width = rows[:depth], len(rows[0]) if rows else 0
    if marked is None and depth == 2 and all(head[1]):
        # Saved as CSV, a merged group keeps its name only in its first column.
        head[0] = tuple(next(filter(None, head[0][x::-1]), "") for x in range(width))
    columns = tuple(
        " ".join(dict.fromkeys(row[x] for row in head if row[x].strip("-–"))) for x in range(width)
    )
    body = tuple(_once(row) for row in rows[depth:] if row not in rows[:depth])
    return Grid(title, columns, body, tuple(notes))


def _rectangle(rows: Sequence[Sequence[str]]) -> list[tuple[str, ...]]:
    """Rows of one length, without the columns that are empty throughout."""
    width = max(map(len, rows), default=0)
    check_cells(width * len(rows))
    padded = [(*row, *[""] * (width - len(row))) for row in rows]
    used = [x for x in range(width) if any(row[x] for row in padded)]
    return padded if len(used) == width else [tuple(row[x] for x in used) for row in padded]


def _values(row: Sequence[str]) -> int:
    return len(set(row) - {""})


def _title_rows(rows: list[tuple[str, ...]], marked: int | None) -> int:
    widest = max(map(_values, rows[:50]), default=0)
    count = 0
    for row in rows[: min(_MAX_TITLE_ROWS, len(rows) - 2)]:
        # "Exported on, 3 May" above a wide table is no header either.
        sparse = _values(row) == 1 or (
            marked is None and widest >= 4 and sum(map(bool, row)) == 2 and all(row[:2])
        )
        corner_is_empty = not row[0] and (len(row) == 2 or row[1] == row[-1] != "")
        if widest < 2 or not sparse or corner_is_empty or all(map(is_number, filter(None, row))):
            break
        count += 1
    # Above a row of numbers, the last of them was a header with gaps.
    return (
        count - 1
        if count and not _is_labels(rows[count]) and sum(map(bool, rows[count - 1])) == 2 < widest
        else count
    )


def _is_note(row: tuple[str, ...]) -> bool:
    if len(row) < 2 or _values(row) != 1:
        return False
    text = next(filter(None, row))
    return bool(_NOTE.match(text)) or len(text) > 60


def _inferred_header_rows(rows: list[tuple[str, ...]]) -> int:
    if len(rows) < 2 or not _is_labels(rows[0]):
        return 0
    first, second = rows[:2]
    if len(rows) < 3 or not _is_labels(second) or _values(second) < 1:
        return 1
    # Groups above column names, or units below them: a row of words in columns that hold numbers.
    numeric = [x for x in range(len(first)) if any(is_number(row[x]) for row in rows[2:12])]
    named = [second[x] for x in numeric if second[x]]
    if not named or (second[0] and any(map(is_blank, named))):
        return 1
    grouped = _values(first) < len(first) - (not first[0])
    all_numeric = len(numeric) == len(first) and not any(map(is_number, second))
    names_all = len(named) == len(numeric) and (grouped or all_numeric)
    return 2 if names_all or second[0] in ("", first[0]) else 1


def _is_labels(row: tuple[str, ...]) -> bool:
    numbers = [text for text in row if is_number(text)]
    years = all(_YEAR.match(text) and not text[4:5].isdigit() for text in numbers)
    return not numbers or (years and not is_number(row[0]))


def _once(row: tuple[str, ...]) -> tuple[str, ...]:
    """The row with a label that spans all of it kept in the first cell only."""
    if len(row) > 2 and row[0] == row[-1] and len(set(row)) == 1 and not is_number(row[0]):
        return (row[0], *[""] * (len(row) - 1))
    return row
