"""Key figures: the few numbers on the first screen."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence

from factbound.agent.evidence import EvidenceStore
from factbound.checking import Statement
from factbound.checking.figures import names_cell, tile_value
from factbound.checking.figures.amounts import mention
from factbound.checking.figures.sheets import Sheet, Stored, bare, is_year, with_unit
from factbound.checking.quantities import Quantity, find_quantities
from factbound.checking.wording import term_set
from factbound.core.claims import Verdict, cite
from factbound.core.documents import Span
from factbound.core.figures import KeyFigure
from factbound.core.report import SUMMARY, GateNote
from factbound.harness.context import RunContext
from factbound.harness.figures.captions import judge, removal
from factbound.harness.figures.directives import KeyFigurePick
from factbound.harness.figures.memory import SourceTable
from factbound.harness.figures.source_tables import WORTH_A_PLACE
from factbound.retrieval.relevance import embed

MOST_TILES = 4
LEAD_IN = 3  # sentences before the number that a label such as "US cost in 2024" may draw on
MOST_ROWS = 200  # that are searched for a name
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
    context: RunContext, picks: Sequence[KeyFigurePick], store: EvidenceStore
) -> tuple[list[KeyFigure], list[GateNote]]:
    """The writer's picks that pass, as a set: labelled alike, and none left without its comparison."""
    picks = picks[: 2 * MOST_TILES]
    spans = [store.span(pick.handle) for pick in picks]
    stored = Stored(await context.load(list(filter(None, spans))))
    cells = [span for span in spans if span and span.kind == "cell"]
    spans = [
        span and _sibling_cell(pick, span, cells, stored) for pick, span in zip(picks, spans, strict=True)
    ]
    labels_fit = all(
        names_cell(pick.label, stored.sheet(span), span)
        for pick, span in zip(picks, spans, strict=True)
        if span and span.kind == "cell"
    )
    tiles: dict[int, KeyFigure] = {}
    statements, notes = {}, []
    for number, (pick, span) in enumerate(zip(picks, spans, strict=True)):
        label, said = pick.label.strip(), f"{pick.label.strip()}: {pick.value}"
        if span and span.kind == "cell" and (tile := cell_tile(stored.sheet(span), span)):
            tiles[number] = tile.model_copy(update={"label": label}) if labels_fit else tile
        elif span and span.kind != "cell" and label and (value := tile_value(pick.value, span, stored)):
            document = stored.documents[span.source]
            tiles[number] = KeyFigure(value=value, label=label, evidence=[cite(span, document)])
            # The checked sentence may have its place or year from other spans than the one with the number.
            lead_in = document.spans_of(span.block)[max(span.place - LEAD_IN, 0) : span.place]
            premises = (pick.sentence, span.text) if pick.sentence else ()
            statements[str(number)] = Statement(
                f"{said}.", (span, *lead_in), "analysis" if premises else "fact", premises
            )
        else:
            notes.append(removal(SUMMARY, said, "The cited span does not state this number."))
    for name, claim in (await judge(context, SUMMARY, statements, store.spans)).items():
        if claim.verdict in (Verdict.SUPPORTED, Verdict.ANALYSIS):
            tile = tiles[int(name)]
            tile.evidence = list(dict.fromkeys([*tile.evidence, *claim.evidence]))
        else:
            del tiles[int(name)]
            notes.append(removal(SUMMARY, claim.text, claim.reason))
    kept, alone = _in_company(picks, tiles)
    reason = "The figures that it was to be compared with were removed."
    return kept[:MOST_TILES], notes + [removal(SUMMARY, f"{t.label}: {t.value}", reason) for t in alone]


def _sibling_cell(pick: KeyFigurePick, span: Span, cells: Sequence[Span], stored: Stored) -> Span:
    """A sentence's number that also stands beside other tiles' cells is taken from there, to match."""
    wanted = _number(pick.value)
    for cell in cells if wanted and span.kind != "cell" else ():
        sheet = stored.sheet(cell)
        row, column = sheet.locate(cell)
        if sheet.measures_in_rows:
            line = {(row, n): name for n, name in enumerate(sheet.columns)}
        else:
            line = {(n, column): each[sheet.name_column] for n, each in enumerate(sheet.rows[:MOST_ROWS])}
        for place, name in line.items():
            value = sheet.value(*place) if mention(bare(name), pick.label) is not None else None
            if wanted and value and (value.number, value.unit) == (wanted.value, wanted.unit.name):
                return sheet.span(*place)
    return span


def _in_company(
    picks: Sequence[KeyFigurePick], tiles: Mapping[int, KeyFigure]
) -> tuple[list[KeyFigure], list[KeyFigure]]:
    """The distinct tiles, and apart from them each that is the last of several in one unit, or of all."""
    values = [tiles.get(number, pick).value for number, pick in enumerate(picks)]
    units = [number.unit.name if (number := _number(value)) else "" for value in values]
    asked, left = Counter(units), Counter(units[number] for number in tiles)
    alone = [
        tile
        for n, tile in tiles.items()
        if (units[n] and left[units[n]] == 1 < asked[units[n]]) or len(tiles) == 1 < len(picks)
    ]
    distinct = {(tile.value, tile.evidence[0].span): tile for tile in tiles.values() if tile not in alone}
    return list(distinct.values()), alone


def _number(words: str) -> Quantity | None:
    return next(iter(find_quantities(words)), None)


def found(context: RunContext, tables: Sequence[SourceTable]) -> list[KeyFigure]:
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
                *(
                    ()
                    if sheet.measures_in_rows
                    else (row[sheet.name_column] for row in sheet.rows[:MOST_ROWS])
                ),
            ]
            texts = [_without(things, text) for text in (context.question, tiles[0].label)]
            question, measure = embed(texts, context.language)
            shared = bool(term_set(texts[0]) & term_set(texts[1]))
            offers.append((float(question @ measure) + NAMED * shared, tiles[:MOST_TILES]))
    likeness, best = max(offers, key=lambda offer: offer[0], default=(0, []))
    return best if likeness >= ANSWERING else []


def _without(names: Sequence[str], text: str) -> str:
    unwanted = term_set(" ".join(names))
    return " ".join(word for word in text.split() if not term_set(word) & unwanted)
