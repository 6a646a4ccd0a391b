"""Table cells and key figures against their spans."""

import math
from collections.abc import Mapping

from factbound.checking.cells import cell_claim
from factbound.checking.figures.sentences import mention
from factbound.checking.figures.sheets import Sheet, bare, without_footnote
from factbound.checking.figures.stored import MismatchError, Stored
from factbound.checking.quantities import find_quantities
from factbound.checking.wording import term_set
from factbound.core.claims import Claim, Verdict
from factbound.core.documents import Span
from factbound.core.figures import Cell, KeyFigure, ReportTable

BOUND_SIGNS = {"exact": "", "about": "≈ ", "above": "> ", "below": "< "}


def with_unit(sheet: Sheet, span: Span) -> str:
    """A cell as it reads away from its headers."""
    value, stated = sheet.value(*sheet.locate(span)), sheet.stated_unit(*sheet.locate(span))
    if not value:
        return f"{span.text} ({stated})" if stated and any(map(str.isdigit, span.text)) else span.text
    if not stated or value.unit != stated or not value.shown[-1].isdigit():
        return value.shown
    if stated in ("%", "°"):
        return value.shown + stated
    if stated.startswith("10") and not stated[2:3].isdecimal():
        return f"{value.shown} × {stated}"
    return f"{value.shown} ({stated})" if "=" in stated or stated[0].isdigit() else f"{value.shown} {stated}"


def check_claim(name: str | None, text: str, claims: Mapping[str, Claim]) -> None:
    claim = claims.get(name or "")
    if not claim or claim.verdict.refused or claim.text != text:
        raise MismatchError(f"No checked claim says “{text}”")
    if claim.verdict == Verdict.ANALYSIS and not (claim.premises and claims.keys() >= set(claim.premises)):
        raise MismatchError(f"“{text}” lacks its premises.")


def check_table(table: ReportTable, claims: Mapping[str, Claim], stored: Stored) -> None:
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
            elif number and cell.text:
                raise MismatchError(f"“{cell.text}” cites nothing.")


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
    if tile_value(tile.value, span, stored) != tile.value:
        raise MismatchError(f"“{span.text}” does not state {tile.value}.")
    if span.kind == "cell" and not names_cell(tile.label, stored.sheet(span), span):
        raise MismatchError(
            f"{span.text} belongs to {span.row_label} and {span.column_label}, not {tile.label}."
        )
