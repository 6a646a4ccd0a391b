"""What the writer is told of a section's memory, and what is shown when nobody asks."""

from factbound.agent.shelf import Shelf
from factbound.checking.figures.stored import MismatchError, Stored
from factbound.harness.visuals import charts, points, references, selection, source_tables, tables
from factbound.harness.visuals.bench import Bench
from factbound.harness.visuals.memory import Candidate, SectionMemory, SourceTable
from factbound.harness.visuals.scoring import own_words
from factbound.harness.visuals.visual import RefusedError, Visual
from factbound.models.prompts import clip, data
from factbound.ranking.corpus import Passage

OFFERED_TABLES = 2
OFFERED_ROWS = 8


def offer(memory: SectionMemory, shelf: Shelf, with_tables: bool) -> str:
    lines = [
        f"[{handle}] {_about(each)}"
        for handle, each in memory.pictures.items()
        if each.key not in memory.used
    ]
    parts = ["\n".join(["Pictures:", *lines])] if lines else []
    for table in memory.tables[: OFFERED_TABLES if with_tables else 0]:
        sheet, rows = table.sheet, table.rows[:OFFERED_ROWS]
        cells = tuple(
            cell for row in rows for column in table.columns if (cell := sheet.span(row, column)).text
        )
        passage = Passage(
            sheet.document.source, cells, f"{sheet.title} ({len(rows)} of {len(sheet.rows)} rows)"
        )
        if not shelf.holds(passage):
            parts.append(shelf.show([passage]))
    return "\n\n".join(parts)


def _about(candidate: Candidate) -> str:
    words = own_words(candidate) or candidate.shows or candidate.context
    role = f" ({clip(candidate.role, 20)})" if candidate.role else ""
    return " ".join(data(clip(words, 45) + role).split())


async def unasked(bench: Bench, memory: SectionMemory, limit: int) -> list[Visual]:
    """The user's pictures; then a source's table, as a chart or trimmed; then the best other pictures."""
    unused = {handle: each for handle, each in memory.pictures.items() if each.key not in memory.used}
    handles = sorted(unused, key=lambda handle: (not unused[handle].given, -unused[handle].score))
    handles = [h for h in handles if unused[h].given or unused[h].score >= selection.WORTH_A_PLACE]
    first = max(sum(unused[handle].given for handle in handles), bool(handles) and limit > 1)
    visuals = [
        await references.place(bench, memory, memory.id_for(h), unused[h]) for h in handles[:first][:limit]
    ]
    for table in memory.tables:
        if (
            len(visuals) < limit
            and table.key not in memory.used
            and table.score >= source_tables.WORTH_A_PLACE
        ):
            visuals += await _shown(bench, memory, table, limit - len(visuals))
    for handle in handles[first:][: max(limit - len(visuals), 0)]:
        visuals.append(await references.place(bench, memory, memory.id_for(handle), unused[handle]))
    return visuals


async def _shown(bench: Bench, memory: SectionMemory, table: SourceTable, room: int) -> list[Visual]:
    """A chart of the measure that bears most, and the table too where it holds much more than that."""
    memory.used.add(table.key)
    sheet, visuals = table.sheet, []
    if table.plotted:
        stored = Stored({sheet.document.source.id: sheet.document})
        try:
            chart = points.from_cells([sheet.span(*place) for place in table.plotted], stored)
            form = "line" if points.is_sequence([point.label for point in chart.points]) else "share"
            visuals.append(
                await charts.draw(bench, memory.id, memory.id_for(), charts.styled(chart, form), stored)
            )
        except (RefusedError, MismatchError):
            pass  # nobody asked for this chart, and the table says the same
    cells = len(table.rows) * (len(table.columns) - 1)
    if not visuals or (room > 1 and cells > 2 * len(table.plotted)):
        visuals.append(tables.trimmed(memory.id, memory.id_for(), sheet, table.rows, table.columns))
    return visuals
