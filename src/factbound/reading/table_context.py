"""What the text around a table, and the rest of its document, say of its scale, unit and period."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from factbound.core.documents import Block, Paragraph, Table
from factbound.core.values import is_currency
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
    """Accounts state one scale above table after table, and leave it out where it goes without saying."""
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
    """Without the years of citations and of names such as "SN 1987A"."""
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
