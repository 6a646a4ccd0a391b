"""What the writer is told of a section's memory, and what is shown when nobody asks."""

import asyncio
from collections.abc import Mapping, Sequence
from itertools import pairwise

from factbound.agent.shelf import Shelf
from factbound.checking.figures.sheets import bare
from factbound.checking.figures.stored import MismatchError, Stored
from factbound.core.figures import Chart
from factbound.harness.figures import charts, points, references, selection, source_tables, tables
from factbound.harness.figures.bench import Bench
from factbound.harness.figures.memory import Candidate, SectionMemory, SourceTable
from factbound.harness.figures.scoring import explains, own_words, shows_the_subject
from factbound.harness.figures.visual import RefusedError, Visual
from factbound.models.prompts import clip, data
from factbound.retrieval.corpus import Passage
from factbound.retrieval.relevance import embed

OFFERED_TABLES = 2
OFFERED_ROWS = 8
OPENS = 0.45  # the least cosine with the question, for a figure on the first screen
DRAWN_FIRST = 0.1
EXPLAINS_WELL = 0.7  # the score of a diagram that may open a report for want of a more direct answer


def offer(memory: SectionMemory, others: Sequence[SectionMemory], shelf: Shelf, in_full: bool) -> str:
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
        sheet, held = table.sheet, set(shelf.spans)
        rows = [[sheet.span(row, column) for column in table.columns] for row in table.rows[:OFFERED_ROWS]]
        if rows := [row for row in rows if not held >= {cell for cell in row if cell.text}]:
            cells = tuple(cell for row in rows for cell in row if cell.text)
            title = f"{sheet.title} ({len(rows)} of {len(sheet.rows)} rows)"
            parts.append(shelf.show([Passage(sheet.document.source, cells, title)]))
    return "\n\n".join(parts)


def _about(candidate: Candidate, in_full: bool) -> str:
    words = own_words(candidate) or candidate.leads or candidate.context
    if not in_full:
        return _line(words, 45)
    told = {"Evidence for": candidate.point, "Seen in it": candidate.shows, "The source's caption": words}
    return "\n  ".join(f"{name}: {_line(text, 220)}" for name, text in told.items() if text)


def _line(text: str, tokens: int) -> str:
    return " ".join(data(clip(text, tokens)).split())


async def unasked(bench: Bench, memory: SectionMemory, limit: int) -> list[Visual]:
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
            drawn += await _shown(bench, memory, table, room)
    handles = given + others[: max(limit - len(given) - len(drawn), 0)]
    return [await references.place(bench, memory, memory.id_for(h), unused[h]) for h in handles] + drawn


async def _shown(bench: Bench, memory: SectionMemory, table: SourceTable, room: int) -> list[Visual]:
    """A chart of the measure that bears most, and the table too where it holds much more than that."""
    memory.used.add(table.key)
    drawn = await charted(bench, memory, table) if table.plot_bears else []
    return drawn + (listed(memory, table, bool(drawn)) if len(drawn) < room else [])


async def charted(bench: Bench, memory: SectionMemory, table: SourceTable) -> list[Visual]:
    sheet = table.sheet
    stored = Stored({sheet.document.source.id: sheet.document})
    try:
        if table.grouping:
            chart = await asyncio.to_thread(points.from_groups, sheet, *table.grouping, stored)
        else:
            chart = points.from_cells([sheet.span(*place) for place in table.plotted], stored)
        if _are_codes(chart):
            return []
        if chart.y_label == bare(sheet.table.caption) and chart.points[0].series:
            chart.y_label = ""  # the caption says it
        form = "line" if points.is_sequence([point.label for point in chart.points]) else "share"
        form = "bar" if form == "share" and table.grouping else form  # slices of like size cannot be ranked
        return [await charts.draw(bench, memory.id, memory.id_for(), charts.styled(chart, form), stored)]
    except (RefusedError, MismatchError):
        return []  # nobody asked for this chart, so it is not worth a note


def _are_codes(chart: Chart) -> bool:
    """Bare numbers in even steps, such as levels or ranks, only put things in order."""
    steps = {high - low for low, high in pairwise(sorted(point.value for point in chart.points))}
    named = not points.is_sequence([point.label for point in chart.points])
    return named and not chart.unit and len(chart.points) > 3 and len(steps) == 1


def listed(memory: SectionMemory, table: SourceTable, beside_chart: bool) -> list[Visual]:
    says_more = len(table.rows) * (len(table.columns) - 1) > 2 * len(table.plotted) and not table.grouping
    if table.sample or (beside_chart and not says_more):
        return []
    return [tables.trimmed(memory.id, memory.id_for(), table.sheet, table.rows, table.columns)]


def most_telling(bench: Bench, visuals: Sequence[Visual], placed: Mapping[str, Candidate]) -> Visual | None:
    """A picture that facts were read from stays beside them, and a generated one answers nothing."""
    figures = [(each, each.figure, placed.get(each.id or "")) for each in visuals if each.figure]
    movable = [one for one in figures if one[1].kind != "generated" and not one[0].pinned]
    free = [
        (each, f) for each, f, picture in movable if not picture or shows_the_subject(bench.question, picture)
    ]
    drawings = [(p.score, each) for each, _, p in movable if p and explains(p) and p.score >= EXPLAINS_WELL]
    next_best = max(drawings, key=lambda offer: offer[0])[1] if drawings else None
    if not free:
        return next_best
    question, *texts = embed([bench.question, *(clip(each.text, 80) for each, _ in free)], bench.language)
    scores = [
        float(question @ text) + (DRAWN_FIRST if figure.chart or figure.diagram else 0)
        for text, (_, figure) in zip(texts, free, strict=True)
    ]
    return free[scores.index(max(scores))][0] if max(scores) >= OPENS else next_best
