"""What a table's cells get from outside themselves: their row groups, and the scale and period around it."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from factbound.core.documents import Block, Paragraph, Table
from factbound.core.values import is_currency, parse_number
from factbound.reading.labels import Measure, TableNote, is_period, note_in, periods_in

_NEARBY_BLOCKS = 4
_USUAL_TABLES, _USUAL_SHARE = 5, 0.8
_STANDING = re.compile(
    r"(?i)unless (?:otherwise|noted|stated|indicated)|\btabular\b|\ball (?:\w+ )?(?:amounts|figures)"
)
_NOTE_BELOW = re.compile(r"(?i)\W*(?:notes?\b|all\b|amounts|figures|values|in\b|[*†(])")
_NOT_NEGATIVE = re.compile(
    r"(?i)(?:errors?|deviations?|statistics?|[tpz]-values?|ranks?|percentages?|counts?|sizes?)\b[^.]{0,40}"
    r"\bin (?:parenthes|brackets)"
)
_SCALED = re.compile("illions|housands|000")  # far quicker to look for than the whole note
_SUM = re.compile(r"\(?-?[$€£¥] ?\(?([\d,]+)(\.\d+)?")
_IN_WHOLE_UNITS = re.compile(r"(?i)salary|\bfees\b|total return|\$100\b|(?:whole|actual) (?:dollars|amounts)")
_CITATION = re.compile(r"\([^()]*[a-z.], \d{4}\)|\w\.?,? \(\d{4}\)(?=.)|et al\.,? \d{4}|\d{4}\.\d{4,}")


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
    """Whether the rows without values head groups, and are not entries whose data is missing."""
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


class TableContext(NamedTuple):
    note: TableNote
    period: str
    brackets_negate: bool


def table_contexts(blocks: Sequence[Block]) -> Iterator[tuple[int, Table, TableContext]]:
    """Each table with its place. One that states no scale takes its first part's, or its document's."""
    tables = {place: block for place, block in enumerate(blocks) if isinstance(block, Table) and block.rows}
    contexts = {place: _own_context(blocks, place, table) for place, table in tables.items()}
    usual = _usual_note([contexts[place].note for place, table in tables.items() if _holds_sums(table)])
    before: tuple[Table, TableNote] | None = None
    for place, block in enumerate(blocks) if tables else ():
        if isinstance(block, Paragraph) and _SCALED.search(block.text) and _STANDING.search(block.text):
            usual = note_in(block.text, is_prose=True) or usual
        if place not in tables:
            continue
        table, note = tables[place], contexts[place].note
        if not note.measure.scale:
            if before and before[1].measure.scale and _continues(table, before[0]):
                note = before[1]
            elif usual and usual.measure.scale and _holds_sums(table):
                note = note._replace(measure=Measure(usual.measure.scale), has_exceptions=True)
        before = table, note
        yield place, table, contexts[place]._replace(note=note)


def _usual_note(notes: list[TableNote]) -> TableNote | None:
    """The scale that nearly all of a document's tables state, for those that leave it out."""
    scales = Counter(note.measure.scale for note in notes if note.measure.scale)
    for scale, count in scales.most_common(1):
        if count >= max(_USUAL_TABLES, scales.total() * _USUAL_SHARE):
            return TableNote(Measure(scale))
    return None


def _holds_sums(table: Table) -> bool:
    """Whether it has money that is too short to be in whole units, and not only prices with their cents."""
    sums = [found for row in table.rows[:100] for text in row if (found := _SUM.match(text))]
    return (
        any(len(found[2] or "") < 3 for found in sums)
        and all(len(found[1]) < 9 for found in sums)
        and not _IN_WHOLE_UNITS.search(" ".join((table.caption, *table.columns)))
    )


def _continues(table: Table, before: Table) -> bool:
    is_near = table.page is not None and table.page - (before.page or 0) <= 1
    is_alike = before.headings == table.headings and before.columns[1:] == table.columns[1:]
    return is_near and is_alike and table.caption in ("", before.caption)


def _own_context(blocks: Sequence[Block], place: int, table: Table) -> TableContext:
    above, below = list(_neighbours(blocks, place, -1)), list(_neighbours(blocks, place, 1))
    first = table.rows[0]
    # "Height (m)" above a column of numbers is that column's own label.
    is_own = re.match(r"[<≥≤>]? ?\d", first[0]) and not is_period(first[0]) and table.columns[0][:1] != "("
    corner = "" if is_own and not re.search(r"(?i)\bin \w+s\b", table.columns[0]) else table.columns[0]
    inside = [corner, table.caption, *(label for label in table.columns[1:2] if "except" in label.lower())]
    if len(texts := {*first} - {""}) == 1:
        inside += [text for text in texts if text.startswith("(")]
    # A note directly above the next table is that table's.
    is_last = not any(isinstance(block, Table) for block in blocks[place + 1 : place + 3])
    around = [*above, *table.headings[:-3:-1], *filter(_NOTE_BELOW.match, below[:2] if is_last else ())]
    notes = list(filter(None, [*map(note_in, inside), *(note_in(text, is_prose=True) for text in around)]))
    scaled = (note for note in notes if note.measure.scale or note.shares_scale)
    note = next(scaled, notes[0] if notes else TableNote())
    if note.measure.unit is None:
        currency = next((each.measure.unit for each in notes if is_currency(each.measure.unit or "")), None)
        note = note._replace(measure=Measure(note.measure.scale, currency))
    leading = [text for text in above[:2] if text.endswith(":") or len(text) < 120]
    named = map(_stated_periods, [*inside, *leading, *table.headings[-1:]])
    periods = next(filter(None, named), ())
    is_one = len(periods) == 1 and not re.search(
        r"\d{4}(?:,| and|,? (?!to |through |[-–] )).*\d{4}", periods[0]
    )
    negate = not any(map(_NOT_NEGATIVE.search, [table.caption, *above[:1], *below]))
    return TableContext(note, periods[0] if is_one else "", negate)


def _stated_periods(text: str) -> tuple[str, ...]:
    """The periods in a text, without the years of citations and of names such as "SN 1987A"."""
    periods = periods_in(_CITATION.sub("", text))
    return tuple(
        period
        for period in periods
        if not re.search(rf"\b[A-Z]{{2,3}}[ :-]{re.escape(period)}", text) or text.isupper()
    )


def _neighbours(blocks: Sequence[Block], place: int, step: int) -> Iterator[str]:
    """The paragraphs below a table, or the last two sentences of those above it, nearest first."""
    headings = blocks[place].headings
    for at in range(place + step, place + step * (_NEARBY_BLOCKS + 1), step):
        block = blocks[at] if 0 <= at < len(blocks) else None
        if (
            not isinstance(block, Paragraph)
            or not block.sentences
            or (step > 0 and block.headings != headings)
        ):
            return
        # In a PDF, a table's bold first row is easily taken for a heading.
        if block.headings == headings[: len(block.headings)] or block.page is not None:
            yield block.text[block.sentences[-2:][0][0] :] if step < 0 else block.text
