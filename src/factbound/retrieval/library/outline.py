"""A collection that is too large to embed, divided into sections whose openings stand for them."""

from collections.abc import Sequence
from itertools import count
from typing import NamedTuple

from factbound.retrieval.library.contents import NEAREST_FIRST, WITH_FILES, Contents

SECTIONS = 1_200  # or one a document, if that is more
MAX_DOCUMENTS = 5_000
OPENING_CHARACTERS = 100


class Section(NamedTuple):
    opening: str
    entries: list[int]


class _Row(NamedTuple):
    entry: int
    document: int
    heading: str
    start: str


def outline(contents: Contents) -> list[Section]:
    """Empty where there are too many documents."""
    ((documents,),) = contents.rows("SELECT count(*) FROM documents")
    if documents > MAX_DOCUMENTS:
        return []
    found = contents.rows(
        f"SELECT entry, document, heading, substr(text, 1, ?) FROM {WITH_FILES}"
        " JOIN passages ON document = documents.id JOIN entries ON entries.id = entry"
        f" ORDER BY {NEAREST_FIRST}, document, number",
        OPENING_CHARACTERS,
    )
    first: dict[int, _Row] = {}
    for row in found:
        first.setdefault(row[0], _Row._make(row))
    rows = list(first.values())
    divisions = (_divided(rows, int(1.5**step)) for step in count(1))
    return next(sections for sections in divisions if len(sections) <= max(SECTIONS, documents))


def _divided(rows: Sequence[_Row], shortest: int) -> list[Section]:
    """A section ends at a heading once it has `shortest` passages, and at some length in any case.

    A table is one section, since each run of its rows opens with the same head.
    """
    sections: list[Section] = []
    for before, row in zip([None, *rows], rows, strict=False):
        length = len(sections[-1].entries) if sections else 0
        ends = length >= (shortest if before and before.heading != row.heading else 4 * shortest + 4)
        if not before or before.document != row.document or (ends and not _open_alike(before, row)):
            sections.append(Section(row.heading + row.start, []))
        sections[-1].entries.append(row.entry)
    return sections


def _open_alike(first: _Row, second: _Row) -> bool:
    return first.heading == second.heading and first.start.split("\n")[0] == second.start.split("\n")[0]
