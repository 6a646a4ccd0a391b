"""The groups that a table's rows stand in, such as "Current assets"."""

import re
from collections.abc import Sequence

from factbound.core.documents import Table
from factbound.core.values import parse_number
from factbound.reading.labels import is_period

_MAX_ROWS = 5000  # in a longer table, a row without values is missing data
_INDENT = 0.004  # of the page's width
_TOTAL = re.compile(r"(?i)(?:sub)?totals?\b|net cash\b|cash (?:provided|used|flows? from)|summe\b|gesamt")
_RESULT = re.compile(
    r"(?i)(?:operating|net|gross) \(?(?:income|loss|profit|earnings|margin|increase|decrease|change)\b|"
    r"\(?(?:income|earnings|loss|profit)\b.{0,30}\b(?:before|from operations)\b|effect of .{0,30}exchange"
)
_FILLER = frozenset(
    ("and", "from", "cash", "flow", "the", "net", "used", "provided", "for", "total", "by", "in")
)
# Lines of a balance sheet that have no amount in its columns.
_NO_GROUP = re.compile(
    r"(?i)(?:commitments|contingencies)\b.{0,20}\b(?:contingen|commitments)|.*(?:par value|\d,\d{3})"
)


def row_groups(table: Table) -> list[tuple[str, ...]]:
    """For each row, the labels of the groups that hold it, outermost first; empty if there are no groups."""
    rows = table.rows
    if len(rows) > _MAX_ROWS or len(table.columns) < 2:
        return []
    heads = [y for y, row in enumerate(rows) if row[0] and not any(row[1:]) and not _NO_GROUP.match(row[0])]
    if not heads or not _are_groups(table, heads):
        return []
    groups: list[tuple[str, ...]] = [() for _ in rows]
    totals = {y: _words(row[0]) for y, row in enumerate(rows) if _TOTAL.match(row[0]) and any(row[1:])}
    closers = {head: _closer(table, head, totals) for head in heads}
    for head in heads:
        end = closers[head] + 1 if closers[head] else _open_end(table, head, closers)
        for y in range(head + 1, end):
            groups[y] += (rows[head][0].rstrip(": "),)
    return groups


def _are_groups(table: Table, heads: Sequence[int]) -> bool:
    """Rows without values may also be entries whose data is missing."""
    labels = [table.rows[y][0] for y in heads]
    if all(is_period(row[0]) for row in table.rows[:20]):
        return False
    return (
        heads[0] == 0
        or bool(table.boxes)
        or any(label.endswith(":") for label in labels)
        or all(map(is_period, labels))
        or sum(bool(_TOTAL.match(row[0])) for row in table.rows) > 1
    )


def _words(label: str) -> set[str]:
    return {word.removesuffix("s") for word in re.findall(r"[^\W\d_]{2,}", label.lower())} - _FILLER


def _closer(table: Table, head: int, totals: dict[int, set[str]]) -> int:
    """The row that totals a group by name, as "Total current assets" does; 0 if there is none."""
    words = _words(table.rows[head][0])
    for y in range(head + 1, min(head + 80, len(table.rows))):
        if table.rows[y] == table.rows[head]:
            break
        if words and totals.get(y) == words:
            return y
    return 0


def _open_end(table: Table, head: int, closers: dict[int, int]) -> int:
    """Where a group ends that no total names: at the next group, a total, or the end of its indent."""
    rows, closing = table.rows, set(closers.values())
    is_outer, margin = head + 1 in closers, _left(table, head)
    is_indented = head + 1 < len(rows) and _left(table, head + 1) > margin + _INDENT
    for y in range(head + 2, len(rows)):
        label = rows[y][0]
        if is_indented and label and _left(table, y) <= margin + _INDENT:
            return y + bool(_TOTAL.match(label) and y not in closing)
        if any(outer < head and closer == y for outer, closer in closers.items()):
            return y
        if is_outer:
            is_alike = label.split()[:2] == rows[head][0].split()[:2]
            if y in closers and ((y + 1 in closers and y - 1 not in closers) or is_alike):
                return y
        elif y in closing or (y in closers and not is_indented):
            return y
        elif _TOTAL.match(label) and not is_indented:
            return y + 1
        elif _RESULT.match(label) and re.search(r"(?i)expens|cost|revenue|sales|activit", rows[head][0]):
            return y
    return len(rows)


def _left(table: Table, row: int) -> float:
    boxes = table.boxes_of(row * len(table.columns))
    return boxes[0][0] if boxes else 0


def is_grouped_by_column(table: Table) -> bool:
    """True of "North, Alder, 120" and "North, Birch, 85": only the second column tells the rows apart."""
    rows = [row for row in table.rows[:200] if len(row) > 2 and row[1] and any(map(parse_number, row[2:]))]
    if len(rows) < 2 or any(parse_number(row[1]) or is_period(row[1]) or len(row[1]) > 60 for row in rows):
        return False
    groups, names = {row[0] for row in rows}, {row[1] for row in rows}
    return len(groups) <= len(rows) * 0.75 and len({row[:2] for row in rows}) > len(groups) and len(names) > 1
