"""Key figures: the few numbers on the first screen."""

from collections.abc import Sequence

from factbound.agent.shelf import Shelf
from factbound.checking import Statement
from factbound.checking.figures.sheets import Sheet, bare
from factbound.checking.figures.stored import Stored
from factbound.checking.figures.tables import names_cell, tile_value, with_unit
from factbound.checking.wording import term_set
from factbound.core.citing import cite
from factbound.core.claims import Verdict
from factbound.core.documents import Span
from factbound.core.figures import KeyFigure
from factbound.core.report import SUMMARY, GateNote
from factbound.harness.visuals.bench import Bench
from factbound.harness.visuals.directives import KeyFigurePick
from factbound.harness.visuals.judging import judge, removal
from factbound.harness.visuals.memory import SourceTable
from factbound.harness.visuals.source_tables import WORTH_A_PLACE

MOST_TILES = 4


def cell_tile(sheet: Sheet, cell: Span) -> KeyFigure | None:
    row, column = sheet.locate(cell)
    names = [bare(sheet.rows[row][sheet.name_column]), bare(cell.column_label)]
    label = " · ".join(filter(None, names[::-1] if sheet.measures_in_rows else names))
    if not sheet.value(row, column) or not names_cell(label, sheet, cell):
        return None
    return KeyFigure(value=with_unit(sheet, cell), label=label, evidence=[cite(cell, sheet.document)])


async def picked(
    bench: Bench, picks: Sequence[KeyFigurePick], shelf: Shelf
) -> tuple[list[KeyFigure], list[GateNote]]:
    tiles: dict[str, KeyFigure] = {}
    statements, notes = {}, []
    for number, pick in enumerate(picks[: 2 * MOST_TILES]):
        span, label, tile = shelf.span(pick.handle), pick.label.strip(), None
        stored = Stored(await bench.documents([span] if span else []))
        if span and span.kind == "cell":
            tile = cell_tile(stored.sheet(span), span)
            if tile and names_cell(label, stored.sheet(span), span):
                tile.label = label
        elif span and label and (value := tile_value(pick.value, span, stored)):
            tile = KeyFigure(value=value, label=label, evidence=[cite(span, stored.documents[span.source])])
            statements[str(number)] = Statement(f"{label}: {pick.value}.", (span,))
        if tile is None:
            notes.append(
                removal(SUMMARY, f"{label}: {pick.value}", "The cited span does not state this number.")
            )
        elif all((tile.value, tile.evidence) != (other.value, other.evidence) for other in tiles.values()):
            tiles[str(number)] = tile
    for name, claim in (await judge(bench, SUMMARY, statements)).items():
        if claim.verdict != Verdict.SUPPORTED and tiles.pop(name, None):
            notes.append(removal(SUMMARY, claim.text, claim.reason))
    return list(tiles.values())[:MOST_TILES], notes


def found(question: str, tables: Sequence[SourceTable]) -> list[KeyFigure]:
    """With no model: the measure that bears most, for each thing that the question names."""
    asked = term_set(question)
    for table in sorted(tables, key=lambda table: -table.score):
        cells = [table.sheet.span(*place) for place in table.headline]
        tiles = [
            tile for cell in cells if (tile := cell_tile(table.sheet, cell)) and asked & term_set(tile.label)
        ]
        if table.score >= WORTH_A_PLACE and len(tiles) > 1:
            return tiles[:MOST_TILES]
    return []
