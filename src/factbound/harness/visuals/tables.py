"""Comparison tables, in which every cell is a source's cell or a checked claim."""

from collections import Counter
from collections.abc import Sequence

from factbound.agent.shelf import Shelf
from factbound.checking import Statement
from factbound.checking.figures.sheets import Sheet, split_unit, without_footnote
from factbound.checking.figures.stored import Stored
from factbound.checking.figures.tables import cell_claim, check_table, heads, with_unit
from factbound.core.citing import cite
from factbound.core.claims import Verdict
from factbound.core.documents import Span
from factbound.core.figures import Cell, ReportTable
from factbound.harness.visuals.bench import Bench
from factbound.harness.visuals.directives import Comparison, Entry
from factbound.harness.visuals.judging import judge, removal, with_lead_in
from factbound.harness.visuals.visual import RefusedError, Visual

MOST_ROWS, MOST_COLUMNS = 15, 7
LEAST_FILLED = 0.6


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
    return Visual(table=table, text=_about(table))


async def compare(bench: Bench, section: str, table_id: str, directive: Comparison, shelf: Shelf) -> Visual:
    width = max((len(row.cells) for row in directive.rows), default=0)
    corner, *columns = [""] * (len(directive.columns) == width) + directive.columns or [""]
    if not 2 <= len(directive.rows) <= MOST_ROWS or not 1 <= width == len(columns) < MOST_COLUMNS:
        raise RefusedError(
            f"A table has 2 to {MOST_ROWS} rows, each with a cell for each of at most {MOST_COLUMNS} columns."
        )
    entries: dict[tuple[int, int], tuple[Entry, Span]] = {
        (row, column): (entry, span)
        for row, each in enumerate(directive.rows)
        for column, entry in enumerate(each.cells)
        if (span := shelf.span(entry.handle)) and (span.kind == "cell" or entry.words.strip())
    }
    stored = Stored(await bench.documents([span for _, span in entries.values()]))
    names = [row.label.strip() for row in directive.rows]
    for column in range(width):
        columns[column] = (
            _source_label([s for (_, c), (_, s) in entries.items() if c == column]) or columns[column]
        )
    for row in range(len(names)):
        names[row] = _source_label([s for (r, _), (_, s) in entries.items() if r == row]) or names[row]

    cells, statements = {}, {}
    for (row, column), (entry, span) in entries.items():
        text = entry.words.strip()
        if span.kind == "cell":  # its unit goes into the cell only where no header states it
            sheet = stored.sheet(span)
            headed = sheet.stated_unit(*sheet.locate(span)) in (
                split_unit(names[row])[1],
                split_unit(columns[column])[1],
            )
            text = span.text if headed else with_unit(sheet, span)
        cell = cells[row, column] = Cell(text=text, evidence=[cite(span, stored.documents[span.source])])
        if span.kind != "cell" or not heads(names[row], columns[column], text, stored.sheet(span), span):
            cell.claim = f"{table_id}-r{row + 1}c{column + 1}"
            statements[cell.claim] = Statement(
                cell_claim(names[row], columns[column], text),
                with_lead_in(span, stored.documents[span.source]),
            )
    claims = await judge(bench, section, statements, list(shelf.spans))
    doubted = [claims.pop(name) for name in list(claims) if claims[name].verdict != Verdict.SUPPORTED]
    cells = {at: cell for at, cell in cells.items() if not cell.claim or cell.claim in claims}
    for cell in cells.values():
        cell.evidence = claims[cell.claim].evidence if cell.claim else cell.evidence

    rows, kept = sorted({row for row, _ in cells}), sorted({column for _, column in cells})
    if len(rows) < 2 or len(cells) < LEAST_FILLED * len(rows) * len(kept):
        why = f" “{doubted[0].text}”: {doubted[0].reason}" if doubted else ""
        raise RefusedError(f"Too few of the table's cells are supported.{why}")
    table = ReportTable(
        id=table_id,
        section=section,
        caption=" · ".join(names[row] for row in rows)
        if len(rows) <= 5
        else " · ".join(columns[c] for c in kept),
        columns=[corner, *(columns[column] for column in kept)],
        rows=[[Cell(text=names[r]), *(cells.get((r, c), Cell(text="")) for c in kept)] for r in rows],
    )
    visual = Visual(table=table, claims=list(claims.values()), text=_about(table))
    check_table(
        table, claims, Stored({source: await bench.corpus.document(source) for source in visual.sources})
    )
    visual.notes = [removal(section, claim.text, claim.reason) for claim in doubted]
    return visual


def _source_label(spans: Sequence[Span]) -> str | None:
    """The header or row label that a line of cells shares in its source. It overrules the writer's."""
    if len(spans) < 2 or any(span.kind != "cell" for span in spans):
        return None
    labels = Counter(label for span in spans for label in {span.column_label, span.row_label} if label)
    return min((label for label, count in labels.items() if count == len(spans)), default=None)


def _about(table: ReportTable) -> str:
    return (
        f"{table.caption}: {', '.join(filter(None, [*table.columns, *(row[0].text for row in table.rows)]))}"
    )
