"""Tables that a writer wrote. Each cell is a sentence of the draft, so it is checked and repaired as one."""

from collections.abc import Mapping

from factbound.core.claims import Claim
from factbound.core.figures import Cell, ReportTable
from factbound.harness.work import Draft, Paragraph, Sentence

LEAST_FILLED = 0.7


def is_too_thin(table: Paragraph) -> bool:
    """Empty rows and columns are left out, and don't count."""
    rows, columns = _filled(table)
    cells = sum(bool(sentence.place) for sentence in table.sentences)
    return len(rows) < 2 or cells < LEAST_FILLED * len(rows) * len(columns)


def claim_ids(draft: Draft, table: Paragraph) -> dict[Sentence, str]:
    name = _table_id(draft, table)
    return {
        each: f"{name}-r{each.place.row + 1}c{each.place.column}" if each.place else f"{name}-caption"
        for each in table.sentences
    }


def as_table(draft: Draft, table: Paragraph, claims: Mapping[Sentence, Claim]) -> ReportTable:
    assert table.grid
    rows, columns = _filled(table)
    cells = {
        each.place[1:]: Cell(text=each.text, evidence=claims[each].evidence, claim=claims[each].id)
        for each in table.sentences
        if each.place
    }
    return ReportTable(
        id=_table_id(draft, table),
        section=draft.id,
        caption=table.caption.text if table.caption else "",
        columns=[table.grid.columns[column] for column in (0, *columns)],
        rows=[
            [
                Cell(text=table.grid.rows[row]),
                *(cells.get((row, column), Cell(text="")) for column in columns),
            ]
            for row in rows
        ],
    )


def _table_id(draft: Draft, table: Paragraph) -> str:
    return f"{draft.id}-t{draft.tables.index(table) + 1}"


def _filled(table: Paragraph) -> tuple[list[int], list[int]]:
    places = [sentence.place for sentence in table.sentences if sentence.place]
    return sorted({place.row for place in places}), sorted({place.column for place in places})
