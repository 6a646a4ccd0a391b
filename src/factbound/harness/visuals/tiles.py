"""Key figures: the few numbers on the first screen."""

from collections.abc import Sequence

from factbound.agent.shelf import Shelf
from factbound.checking import Statement
from factbound.checking.figures.sheets import Sheet, bare, is_year
from factbound.checking.figures.stored import Stored
from factbound.checking.figures.tables import names_cell, tile_value, with_unit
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
from factbound.ranking.relevance import embed

MOST_TILES = 4
ANSWERING = 0.4  # the least cosine between the question and a table that gives key figures


def cell_tile(sheet: Sheet, cell: Span) -> KeyFigure | None:
    row, column = sheet.locate(cell)
    names = [bare(sheet.rows[row][sheet.name_column]), bare(cell.column_label)]
    label = " · ".join(filter(None, names[::-1] if sheet.measures_in_rows or is_year(names[0]) else names))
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
        if claim.verdict != Verdict.SUPPORTED and name in tiles:
            del tiles[name]
            notes.append(removal(SUMMARY, claim.text, claim.reason))
    return list(tiles.values())[:MOST_TILES], notes


def found(bench: Bench, tables: Sequence[SourceTable]) -> list[KeyFigure]:
    """With no model: the headline values of the table that best answers the question itself."""
    offers = [table for table in tables if table.headline and table.score >= WORTH_A_PLACE]
    question, *about = embed([bench.question, *(table.about for table in offers)], bench.language)
    for likeness, table in sorted(
        zip((question @ each for each in about), offers, strict=True), key=lambda pair: -pair[0]
    ):
        tiles = [
            tile for place in table.headline if (tile := cell_tile(table.sheet, table.sheet.span(*place)))
        ]
        if likeness >= ANSWERING and len(tiles) > 1:
            return tiles[:MOST_TILES]
    return []
