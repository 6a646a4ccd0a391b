"""A source's table, trimmed to what bears on a section."""

from collections.abc import Sequence

from factbound.checking.figures.sheets import Sheet, without_footnote
from factbound.checking.figures.stored import Stored
from factbound.checking.figures.tables import check_table
from factbound.core.claims import cite
from factbound.core.figures import Cell, ReportTable
from factbound.harness.figures.visual import Visual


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


def _about(table: ReportTable) -> str:
    return (
        f"{table.caption}: {', '.join(filter(None, [*table.columns, *(row[0].text for row in table.rows)]))}"
    )
