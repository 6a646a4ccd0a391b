"""Key figures: the few numbers on the first screen."""

import re
from collections.abc import Sequence

from factbound.agent.shelf import Shelf
from factbound.checking import Statement
from factbound.checking.figures.sheets import Sheet, bare, is_year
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
from factbound.harness.visuals.judging import judge, removal, with_lead_in
from factbound.harness.visuals.memory import SourceTable
from factbound.harness.visuals.source_tables import WORTH_A_PLACE
from factbound.ranking.relevance import embed

MOST_TILES = 4
ANSWERING = 0.25  # the least cosine between the question and the measure of a key figure
NAMED = 0.2  # added where the question has a word of the measure
_TITLE_TAIL = re.compile(r"\s*[(（].*|(?<=.{15}) (?:from|of|in|by|for) .*")


def cell_tile(sheet: Sheet, cell: Span) -> KeyFigure | None:
    row, column = sheet.locate(cell)
    names = [bare(sheet.rows[row][sheet.name_column]), bare(cell.column_label)]
    label = " · ".join(filter(None, names[::-1] if sheet.measures_in_rows or is_year(names[0]) else names))
    if sheet.shares_one_unit:  # both labels name things, and the title the measure
        label = f"{_TITLE_TAIL.sub('', sheet.title)}: {label}"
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
            statements[str(number)] = Statement(
                f"{label}: {pick.value}.", with_lead_in(span, stored.documents[span.source])
            )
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
        elif name in tiles:
            tiles[name].evidence = list(dict.fromkeys([*tiles[name].evidence, *claim.evidence]))
    return list(tiles.values())[:MOST_TILES], notes


def found(bench: Bench, tables: Sequence[SourceTable]) -> list[KeyFigure]:
    """With no model: the headline values whose measure best answers the question itself."""
    offers = []
    for table in tables:
        sheet = table.sheet
        tiles = [tile for place in table.headline if (tile := cell_tile(sheet, sheet.span(*place)))]
        if table.score >= WORTH_A_PLACE and len(tiles) > 1:
            # Naming the same things as the question is not enough, so they are left out of the comparison.
            across = sheet.measures_in_rows or sheet.shares_one_unit
            things = [
                *(sheet.columns if across else ()),
                *(() if sheet.measures_in_rows else (row[sheet.name_column] for row in sheet.rows[:200])),
            ]
            texts = [_without(things, text) for text in (bench.question, tiles[0].label)]
            question, measure = embed(texts, bench.language)
            shared = bool(term_set(texts[0]) & term_set(texts[1]))
            offers.append((float(question @ measure) + NAMED * shared, tiles[:MOST_TILES]))
    likeness, best = max(offers, key=lambda offer: offer[0], default=(0, []))
    return best if likeness >= ANSWERING else []


def _without(names: Sequence[str], text: str) -> str:
    unwanted = term_set(" ".join(names))
    return " ".join(word for word in text.split() if not term_set(word) & unwanted)
