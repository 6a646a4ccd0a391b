"""Chart points, table cells, diagram edges and key figures, checked against their spans by rules alone."""

import math
import re
from collections.abc import Callable, Mapping
from functools import partial
from typing import NamedTuple

from factbound.checking.figures.amounts import mention
from factbound.checking.figures.charts import check_chart
from factbound.checking.figures.queries import described, run_query
from factbound.checking.figures.sheets import (
    MismatchError,
    Sheet,
    Stored,
    bare,
    check_claim,
    with_unit,
    without_footnote,
)
from factbound.checking.quantities import find_quantities
from factbound.checking.statements import cell_claim
from factbound.checking.wording import term_set
from factbound.core.claims import Claim
from factbound.core.documents import Document, Span
from factbound.core.figures import (
    NOT_FOUND_CELL,
    Cell,
    Diagram,
    DiagramEdge,
    Figure,
    KeyFigure,
    ReportTable,
    SheetQuery,
)
from factbound.core.report import Report
from factbound.reading.terms import terms


class VisualProblem(NamedTuple):
    id: str  # a figure's or table's, or "key-1" for the first key figure
    reason: str


def check_visuals(report: Report, documents: Mapping[str, Document]) -> list[VisualProblem]:
    """The first fault of each visual. The claims behind edges and captions are the checker's to judge."""
    stored, claims = Stored(documents), {claim.id: claim for claim in report.claims}
    checks: list[tuple[str, Callable[[], None]]] = [
        *((each.id, partial(_check_figure, each, claims, stored)) for each in report.figures),
        *((each.id, partial(check_table, each, claims, stored)) for each in report.tables),
        *(
            (f"key-{n}", partial(check_key_figure, each, stored))
            for n, each in enumerate(report.key_figures, 1)
        ),
    ]
    problems = []
    for name, check in checks:
        try:
            check()
        except MismatchError as mismatch:
            problems.append(VisualProblem(name, str(mismatch)))
    return problems


def _check_figure(figure: Figure, claims: Mapping[str, Claim], stored: Stored) -> None:
    stored.spans(figure.evidence)
    if figure.kind == "generated" and figure.evidence:
        raise MismatchError("A generated picture is never evidence.")
    if figure.chart:
        check_chart(figure.chart, stored, claims)
    if figure.diagram:
        check_diagram(figure.diagram, claims)


BOUND_SIGNS = {"exact": "", "about": "≈ ", "above": "> ", "below": "< "}


def check_table(table: ReportTable, claims: Mapping[str, Claim], stored: Stored) -> None:
    if table.query:
        _check_result(table, table.query, stored)
        return
    if f"{table.id}-caption" in claims:
        check_claim(f"{table.id}-caption", table.caption, claims)
    for row in table.rows:
        if len(row) != len(table.columns):
            raise MismatchError("A row is not as long as the header.")
        for number, (cell, column) in enumerate(zip(row, table.columns, strict=True)):
            if cell.claim:
                stored.spans(cell.evidence)
                check_claim(cell.claim, cell_claim(row[0].text if number else "", column, cell.text), claims)
            elif cell.evidence:
                _check_cell(cell, row[0].text if number else None, column, stored)
            elif number and cell.text not in ("", NOT_FOUND_CELL):
                raise MismatchError(f"“{cell.text}” cites nothing.")


def _check_result(table: ReportTable, query: SheetQuery, stored: Stored) -> None:
    """Runs the table's query again."""
    cited = stored.spans([each for row in table.rows for cell in row for each in cell.evidence])
    if not cited:
        raise MismatchError("The table cites nothing.")
    groups = run_query(query, stored.sheet(cited[0]))
    wanted = {(group.label or described(query), group.value.text, f"{group.size:,}") for group in groups}
    if table.caption != described(query) or wanted != {tuple(c.text for c in row) for row in table.rows}:
        raise MismatchError(f"The table is not the result of its query: {described(query)}.")


def _check_cell(cell: Cell, row: str | None, column: str, stored: Stored) -> None:
    span = stored.spans(cell.evidence)[0]
    if span.kind != "cell":
        raise MismatchError(f"No checked claim says “{cell.text}”")
    sheet = stored.sheet(span)
    if cell.text not in (span.text, with_unit(sheet, span)):
        raise MismatchError(f"The source has “{span.text}”, not “{cell.text}”.")
    if row is not None and not heads(row, column, cell.text, sheet, span):
        raise MismatchError(
            f"“{span.text}” belongs to {span.row_label} and {span.column_label}, not {row} and {column}."
        )


def heads(row: str, column: str, text: str, sheet: Sheet, span: Span) -> bool:
    """Whether two labels are a cell's own, in either order. They may lack a unit that the text has."""
    number, place = sheet.locate(span)
    down = {span.column_label, without_footnote(span.column_label)}
    across = {name for at, name in enumerate(sheet.rows[number]) if at != place}
    if text == with_unit(sheet, span):
        down, across = down | set(map(bare, down)), across | set(map(bare, across))
    return (row in across and column in down) or (row in down and column in across)


def tile_value(words: str, span: Span, stored: Stored) -> str | None:
    """The value that some words name, as the source states it: with its unit, and its "more than" too."""
    if span.kind == "cell":
        sheet = stored.sheet(span)
        return with_unit(sheet, span) if sheet.value(*sheet.locate(span)) else None
    language = stored.documents[span.source].source.language.partition("-")[0]
    stated, wanted = find_quantities(span.text, language), find_quantities(words, language)
    for place, number in enumerate(stated):
        if (
            wanted
            and math.isclose(number.value, wanted[0].value)
            and (not wanted[0].unit.name or wanted[0].unit.size_against(number.unit) == 1)
        ):
            ranged = number.bound in ("from", "to")
            first = stated[place - (number.bound == "to")]
            last = stated[place + (number.bound == "from")]
            value = span.text[first.start : last.end]
            # Words such as "stars" in "400 stars", or "per tonne", are kept where the source has them.
            noun = words[wanted[ranged and len(wanted) > 1].end :].strip()
            at = mention(noun, span.text[last.end :])
            rest = span.text[last.end : last.end + at + len(noun)] if at is not None and at <= 1 else ""
            return (value.replace(" and ", "–") if ranged else BOUND_SIGNS[number.bound] + value) + rest
    return None


def names_cell(label: str, sheet: Sheet, span: Span) -> bool:
    """Whether a label names a cell's row and column, and adds nothing that its table doesn't say."""
    row, column = sheet.locate(span)
    said, header = term_set(label), term_set(bare(span.column_label))
    beside = [term_set(bare(text)) for at, text in enumerate(sheet.rows[row]) if at != column]
    known = header.union(*beside, term_set(sheet.title))
    return header <= said <= known and any(name and name <= said for name in beside)


def check_key_figure(tile: KeyFigure, stored: Stored) -> None:
    if not tile.evidence:
        raise MismatchError(f"{tile.value} cites nothing.")
    span = stored.spans(tile.evidence)[0]
    # Format 1 gave a cell's printed number, with no scale from its table.
    is_printed = span.value and not tile.evidence[0].value and tile.value.startswith(span.text.rstrip("*."))
    if tile_value(tile.value, span, stored) != tile.value and not is_printed:
        raise MismatchError(f"“{span.text}” does not state {tile.value}.")
    if span.kind == "cell" and not names_cell(tile.label, stored.sheet(span), span):
        raise MismatchError(
            f"{span.text} belongs to {span.row_label} and {span.column_label}, not {tile.label}."
        )


_POINTS_BACK = re.compile(
    r"(?i)\b(?:because|due to|owing to|(?:result|stem|come|came|arise|arose)\w* (?:from|of)|follows|after"
    r"|(?:is|are|was|were|been) (?:\w+ly )?(?!followed|replaced|absorbed)\w+(?:ed|en) by)\b"
)


def check_diagram(diagram: Diagram, claims: Mapping[str, Claim]) -> None:
    for edge in diagram.edges:
        claim = claims.get(edge.claim)
        if not claim or claim.verdict.refused:
            raise MismatchError(f"No checked claim links {edge.start} to {edge.end}.")
        check_edge(edge, claim.text)


def spelt_out(edge: DiagramEdge) -> str:
    """The edge itself as a claim."""
    return f"{edge.start} {edge.label or '→'} {edge.end}."


def check_edge(edge: DiagramEdge, sentence: str) -> None:
    if sentence.casefold() == spelt_out(edge).casefold() and edge.start != edge.end:
        return
    words = sentence.split() if sentence.count(" ") > 2 else list(sentence)
    start, end = (_first_named(name, words) for name in (edge.start, edge.end))
    if start is None or end is None or not set(terms(edge.label)) <= set(terms(sentence)):
        raise MismatchError(f"“{sentence}” lacks words of the edge from {edge.start} to {edge.end}.")
    between = " ".join(words[start:end])
    if start >= end or (_POINTS_BACK.search(between) and not _POINTS_BACK.search(f"is {edge.label}")):
        raise MismatchError(f"“{sentence}” does not lead from {edge.start} to {edge.end}.")


def _first_named(name: str, words: list[str]) -> int | None:
    """How many words of a sentence it takes to say every word of a name."""
    wanted, joint = set(terms(name)), "" if max(map(len, words), default=1) == 1 else " "
    counts = range(1, len(words) + 1) if wanted else ()
    return next((count for count in counts if wanted <= set(terms(joint.join(words[:count])))), None)
