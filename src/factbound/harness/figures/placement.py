"""Decides which visuals a report shows: those offered to the writer, added unasked, or dropped as repeats."""

import asyncio
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import pairwise

from factbound.agent.evidence import EvidenceStore
from factbound.checking.figures import check_table
from factbound.checking.figures.sheets import MismatchError, Sheet, Stored, without_footnote
from factbound.core.claims import cite
from factbound.core.documents import Document, Table
from factbound.core.figures import Cell, Chart, ChartPoint, Figure, ReportTable
from factbound.core.report import GateNote
from factbound.harness.context import RunContext
from factbound.harness.figures import charts, pictures, selection, source_tables
from factbound.harness.figures.captions import removal
from factbound.harness.figures.memory import PictureCandidate, SectionMemory, SourceTable
from factbound.harness.figures.records import MOST_NAMED_COLUMNS, MOST_NAMED_ROWS
from factbound.harness.figures.scoring import explains, is_weak, own_words, shows_the_subject
from factbound.harness.figures.selection import load
from factbound.harness.figures.visual import Visual, VisualError
from factbound.models.prompts import clip, data
from factbound.retrieval.corpus import Passage
from factbound.retrieval.relevance import embed

OFFERED_TABLES = 2
OFFERED_ROWS = 8
OPENS = 0.45  # the least cosine with the question, for a figure on the first screen
DRAWN_FIRST = 0.1
EXPLAINS_WELL = 0.7  # the score of a diagram that may open a report for want of a more direct answer


def offer(memory: SectionMemory, others: Sequence[SectionMemory], store: EvidenceStore, in_full: bool) -> str:
    lines = [
        f"[{handle}] {_about(each, in_full)}"
        for handle, each in memory.pictures.items()
        if each.key not in memory.used
    ]
    parts = ["\n".join(["Pictures:", *lines])] if lines else []
    elsewhere = [_line(p.point, 30) for other in others for p in other.pictures.values() if p.point]
    if in_full and elsewhere:
        parts.append(f"Other sections have pictures of these points, so draw none: {' | '.join(elsewhere)}")
    for table in memory.tables[: OFFERED_TABLES if in_full else 0]:
        sheet, held = table.sheet, set(store.spans)
        rows = [[sheet.span(row, column) for column in table.columns] for row in table.rows[:OFFERED_ROWS]]
        if rows := [row for row in rows if not held >= {cell for cell in row if cell.text}]:
            cells = tuple(cell for row in rows for cell in row if cell.text)
            title = f"{sheet.title} ({len(rows)} of {len(sheet.rows)} rows)"
            parts.append(store.show([Passage(sheet.document.source, cells, title)]))
    return "\n\n".join(parts)


def _about(candidate: PictureCandidate, in_full: bool) -> str:
    words = own_words(candidate) or candidate.leads or candidate.context
    if not in_full:
        return _line(words, 45)
    told = {"Evidence for": candidate.point, "Seen in it": candidate.shows, "The source's caption": words}
    return "\n  ".join(f"{name}: {_line(text, 220)}" for name, text in told.items() if text)


def _line(text: str, tokens: int) -> str:
    return " ".join(data(clip(text, tokens)).split())


async def unasked(context: RunContext, memory: SectionMemory, limit: int) -> list[Visual]:
    """The user's pictures; then a source's table, as a chart or trimmed; then the best other pictures."""
    unused = {handle: each for handle, each in memory.pictures.items() if each.key not in memory.used}
    handles = sorted(unused, key=lambda handle: (not unused[handle].given, -unused[handle].claim))
    given = [handle for handle in handles if unused[handle].given][:limit]
    others = [
        h
        for h in handles
        if not unused[h].charts
        and not unused[h].given
        and (unused[h].approved or unused[h].score >= selection.WORTH_A_PLACE)
    ]
    drawn: list[Visual] = []
    for table in memory.tables:
        room = limit - len(given) - len(drawn) - (bool(others) and limit > 1)
        if room > 0 and table.key not in memory.used and table.score >= source_tables.WORTH_A_PLACE:
            drawn += await _shown(context, memory, table, room)
    handles = given + others[: max(limit - len(given) - len(drawn), 0)]
    return [await pictures.place(context, memory, memory.id_for(h), unused[h]) for h in handles] + drawn


async def _shown(context: RunContext, memory: SectionMemory, table: SourceTable, room: int) -> list[Visual]:
    """A chart of the measure that bears most, and the table too where it holds much more than that."""
    memory.used.add(table.key)
    drawn = await charted(context, memory, table) if table.plot_bears else []
    return drawn + (listed(memory, table, bool(drawn)) if len(drawn) < room else [])


async def charted(context: RunContext, memory: SectionMemory, table: SourceTable) -> list[Visual]:
    sheet = table.sheet
    stored = Stored({sheet.document.source.id: sheet.document})
    try:
        if table.query:
            chart = await asyncio.to_thread(charts.from_query, table.query, sheet)
        else:
            chart = charts.from_cells([sheet.span(*place) for place in table.plotted], stored)
        if _are_codes(chart) or _may_be_thousands(chart) or _has_namesake(sheet):
            return []
        form = "line" if charts.is_sequence([point.label for point in chart.points]) else "share"
        form = "bar" if form == "share" and table.query else form  # slices of like size cannot be ranked
        drawn = await charts.draw(context, memory.id, memory.id_for(), charts.styled(chart, form), stored)
        return [replace(drawn, unasked=True)]
    except (VisualError, MismatchError):
        return []  # nobody asked for this chart, so it is not worth a note


def _are_codes(chart: Chart) -> bool:
    """Bare numbers in even steps, such as levels or ranks, only put things in order."""
    steps = {high - low for low, high in pairwise(sorted(point.value for point in chart.points))}
    named = not charts.is_sequence([point.label for point in chart.points])
    return named and not chart.unit and len(chart.points) > 3 and len(steps) == 1


def _may_be_thousands(chart: Chart) -> bool:
    """Beside 732, the point in 3.597 may well be a separator."""
    shapes = {re.sub(r"\d", "0", point.shown) for point in chart.points if point.value < 1000}
    return shapes >= {"000", "0.000"}


def _has_namesake(sheet: Sheet) -> bool:
    """Whether the pages have another table with its title and header, so that it is only a part."""
    own = sheet.table
    tables = (block for block in sheet.document.blocks if block.kind == "table")
    alike = [
        (each.caption, each.headings, each.columns) == (own.caption, own.headings, own.columns)
        for each in tables
    ]
    return bool(own.page) and sum(alike) > 1


def listed(memory: SectionMemory, table: SourceTable, beside_chart: bool) -> list[Visual]:
    says_more = len(table.rows) * (len(table.columns) - 1) > 2 * len(table.plotted) and not table.query
    if table.sample or (beside_chart and not says_more):
        return []
    return [trimmed(memory.id, memory.id_for(), table.sheet, table.rows, table.columns)]


def most_telling(
    context: RunContext, visuals: Sequence[Visual], placed: Mapping[str, PictureCandidate]
) -> Visual | None:
    """A picture that facts were read from stays beside them, and a generated one answers nothing."""
    figures = [(each, each.figure, placed.get(each.id or "")) for each in visuals if each.figure]
    movable = [one for one in figures if one[1].kind != "generated" and not one[0].pinned]
    free = [
        (each, f)
        for each, f, picture in movable
        if not picture or shows_the_subject(context.question, picture)
    ]
    drawings = [(p.score, each) for each, _, p in movable if p and explains(p) and p.score >= EXPLAINS_WELL]
    next_best = max(drawings, key=lambda offer: offer[0])[1] if drawings else None
    if not free:
        return next_best
    question, *texts = embed([context.question, *(clip(each.text, 80) for each, _ in free)], context.language)
    scores = [
        float(question @ text) + (DRAWN_FIRST if figure.chart or figure.diagram else 0)
        for text, (_, figure) in zip(texts, free, strict=True)
    ]
    return free[scores.index(max(scores))][0] if max(scores) >= OPENS else next_best


def trimmed(section: str, table_id: str, sheet: Sheet, rows: Sequence[int], columns: Sequence[int]) -> Visual:
    """Some rows and columns of a source's table, as it wrote them."""
    table = ReportTable(
        id=table_id,
        section=section,
        caption=sheet.title,
        columns=[without_footnote(sheet.columns[column]) for column in columns],
        rows=[
            [
                Cell(text=span.text, evidence=[cite(span, sheet.document)] if span.text else [])
                for span in spans
            ]
            for spans in ([sheet.span(row, column) for column in columns] for row in rows)
        ],
    )
    check_table(table, {}, Stored({sheet.document.source.id: sheet.document}))
    return Visual(table=table, text=_table_text(table), unasked=True)


def first_table(document: Document, section: str, page: int | None = None) -> Visual | None:
    """The top left of a document's first table, with a caption that counts its rows if some are left out."""
    for number, block in enumerate(document.blocks):
        if isinstance(block, Table) and block.rows and not block.furniture and page in (None, block.page):
            rows, columns = (
                range(len(block.rows))[:MOST_NAMED_ROWS],
                range(len(block.columns))[:MOST_NAMED_COLUMNS],
            )
            visual = trimmed(section, f"{section}-x1", Sheet(document, number), rows, columns)
            assert visual.table
            visual.table.caption += f" ({len(rows)}/{len(block.rows):,})" * (len(rows) < len(block.rows))
            return visual
    return None


def _table_text(table: ReportTable) -> str:
    return (
        f"{table.caption}: {', '.join(filter(None, [*table.columns, *(row[0].text for row in table.rows)]))}"
    )


LEAST_FIGURES = 3
NEARLY = 0.46  # the score that will do for a picture while a report has fewer figures than that

Shown = dict[str, list[Visual]]  # by section


async def backfill(
    context: RunContext,
    sections: Mapping[str, SectionMemory],
    shown: Mapping[str, Sequence[Visual]],
    per_section: int,
    paragraphs: Mapping[str, int],
) -> list[Visual]:
    visuals = {name: list(each) for name, each in shown.items() if name in sections}
    most = {name: min(per_section + 1, paragraphs[name]) for name in visuals}  # never back to back
    await _add_tables(context, sections, visuals, most)
    await _add_pictures(context, sections, visuals, most, per_section)
    return [added for name, each in visuals.items() for added in each[len(shown[name]) :]]


def _all(visuals: Shown) -> list[Visual]:
    return [each for section in visuals.values() for each in section]


async def _add_tables(
    context: RunContext, sections: Mapping[str, SectionMemory], visuals: Shown, most: Mapping[str, int]
) -> None:
    """No central table is left out, and a report with no chart or no table gets one if it can."""
    offers = [(sections[name], each) for name in visuals for each in sections[name].weighed_tables]
    for memory, table in sorted(offers, key=lambda offer: -offer[1].score):
        own, central = visuals[memory.id], table.score >= source_tables.CENTRAL
        for as_chart in (table.plot_bears, not table.plot_bears):
            charts = [each for each in _all(visuals) if each.figure and each.figure.chart]
            tables = [each for each in _all(visuals) if each.table]
            drawn = any(table.key in each.blocks for each in [*charts, *tables])
            wanted = (central and not drawn) or not (charts if as_chart else tables)
            # A section that has no text is not among `visuals`, but may show it.
            wanted = wanted and not any(
                table.key in sections[n].used for n in sections.keys() - visuals.keys()
            )
            if not wanted or len(own) >= most[memory.id] or table.score < source_tables.WORTH_A_PLACE:
                continue
            if not as_chart:
                own += listed(memory, table, drawn)
            elif table.plot_bears or central:
                own += await charted(context, memory, table)


async def _add_pictures(
    context: RunContext,
    sections: Mapping[str, SectionMemory],
    visuals: Shown,
    most: Mapping[str, int],
    per_section: int,
) -> None:
    """Those that went to a section with no room or no text, and then those that nearly made it."""
    tried = [each for name in visuals for each in sections[name].placed.values() if each.fingerprint]
    offers = [(sections[name], each) for name in visuals for each in sections[name].weighed]
    declined = {each.key for _, each in offers if each.approved is False}
    for memory, candidate in sorted(offers, key=lambda offer: (not offer[1].given, -offer[1].claim)):
        own = visuals[memory.id]
        if sum(each.figure is not None for each in _all(visuals)) < LEAST_FIGURES:
            wanted = candidate.score >= NEARLY
        else:
            room = len(own) < per_section and len(_all(visuals)) < LEAST_FIGURES * per_section
            wanted = candidate.score >= selection.WORTH_A_PLACE and room
        wanted = wanted and len(own) < most[memory.id]
        wanted = candidate.given or (wanted and candidate.key not in declined and not is_weak(candidate))
        wanted = wanted and not any(candidate.charts in each.blocks for each in _all(visuals))
        if wanted and await load(context, memory, candidate) and not any(map(candidate.repeats, tried)):
            tried.append(candidate)
            own.append(await pictures.place(context, memory, memory.id_for(), candidate))


MOSTLY = 0.75
NUMBER = r"\d+(?:[.,]\d+)*"


def among(visuals: Sequence[Visual], readings: Mapping[str, Sequence[str]]) -> dict[Visual, GateNote]:
    """Each drawing whose content is mostly in a picture, or a fuller or earlier drawing, with its note.

    `readings` has what the vision model read in each picture, by figure. No more is known of a picture.
    """
    drawn = [(each, each.figure, _content(each.figure)) for each in visuals if each.figure]
    points = [point for _, figure, _ in drawn if figure.chart for point in figure.chart.points]
    kept: list[set[object]] = [
        {_key(point) for point in points if any(_states(fact, point) for fact in readings.get(figure.id, ()))}
        for _, figure, _ in drawn
    ]
    repeats = {}
    for visual, figure, content in sorted(drawn, key=lambda each: -len(each[2])):
        if content and any(len(content & other) >= MOSTLY * len(content) for other in kept):
            repeats[visual] = removal(figure.section, figure.caption, "Another figure shows the same.")
        else:
            kept.append(content)
    return repeats


def _key(point: ChartPoint) -> object:
    return point.label.casefold(), point.value


def _states(fact: str, point: ChartPoint) -> bool:
    """Whether the fact has the point's numbers, and every word of its label and series."""
    wanted = f"{point.label} {point.series} {' '.join(re.findall(NUMBER, point.shown))}"
    return bool(re.search(NUMBER, point.shown)) and _terms(wanted) <= _terms(fact)


def _terms(text: str) -> set[str]:
    return set(re.findall(rf"{NUMBER}|[^\W\d]+", text.casefold()))


def _content(figure: Figure) -> set[object]:
    if figure.chart:
        return set(map(_key, figure.chart.points))
    return {each.span for each in figure.evidence} if figure.diagram else set()
