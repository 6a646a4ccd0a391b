"""A document as passages: the units that are indexed, ranked and shown to a model."""

import re
from collections.abc import Iterator, Sequence
from itertools import groupby
from math import ceil

from factbound.core.documents import Document, Paragraph, Picture, Span, Table
from factbound.ranking.corpus import Passage
from factbound.ranking.terms import UNSPACED

# In words. The longest passage just fits the 256 tokens that the default encoder reads.
SHORTEST, LONGEST = 60, 180
_UNSPACED_RUN = re.compile(f"[{UNSPACED}]+")
CHARACTERS_A_WORD = 1.6  # in scripts without spaces

Group = list[Span]


def split_passages(document: Document) -> list[Passage]:
    """Passages in reading order, each within one heading and page. Furniture is left out."""
    found: list[tuple[Group, str]] = []
    prose: list[int] = []
    for number, block in enumerate(document.blocks):
        if block.furniture:
            continue
        if isinstance(block, Table):
            found += _table_passages(block, document.spans_of(number))
        elif isinstance(block, Picture):
            found += [(group, _text(document, group)) for group in _divide(document.spans_of(number))]
        else:
            prose.append(number)
    for _, numbers in groupby(prose, lambda n: (document.blocks[n].headings, document.blocks[n].page)):
        pieces = [piece for number in numbers for piece in _divide(document.spans_of(number))]
        found += [(group, _text(document, group)) for group in _join(pieces)]
    found.sort(key=lambda item: (item[0][0].block, item[0][0].place))
    return [Passage(document.source, tuple(spans), text) for spans, text in found if text.strip()]


def with_headings(passage: Passage) -> str:
    """The text that stands for a passage in a search. Its headings often name what it only calls "it"."""
    headings = passage.spans[0].headings if passage.spans else ()
    place = ": ".join(dict.fromkeys(filter(None, (passage.source.title, *headings[-2:]))))
    return f"{place}. {passage.text}" if place and not passage.text.startswith(place) else passage.text


def word_count(text: str) -> int:
    words = len(text.split())
    if text.isascii():
        return words
    return words + int(sum(map(len, _UNSPACED_RUN.findall(text))) / CHARACTERS_A_WORD)


def _divide(spans: Group) -> list[Group]:
    """A paragraph whole, or in pieces of about equal length if it is too long."""
    sizes = [word_count(span.text) for span in spans]
    return [spans[part] for part in _even_parts(sizes, LONGEST)]


def _even_parts(sizes: Sequence[int], limit: int) -> Iterator[slice]:
    total = sum(sizes)
    aim = total / max(ceil(total / limit), 1)
    start = size = 0
    for end, added in enumerate(sizes):
        if size and (size >= aim or size + added > limit):
            yield slice(start, end)
            start, size = end, 0
        size += added
    if sizes:
        yield slice(start, None)


def _join(pieces: list[Group]) -> list[Group]:
    """Short paragraphs joined to their neighbours."""
    groups: list[Group] = []
    size = 0
    for number, piece in enumerate(pieces, 1):
        added = sum(word_count(span.text) for span in piece)
        short_tail = number == len(pieces) and added < SHORTEST
        if groups and (size < SHORTEST or short_tail) and size + added <= LONGEST:
            groups[-1] += piece
            size += added
        else:
            groups.append(list(piece))
            size = added
    return groups


def _text(document: Document, spans: Group) -> str:
    """The source's own text, with a line for each block."""
    lines = []
    for number, group in groupby(spans, lambda span: span.block):
        block, places = document.blocks[number], [span.place for span in group]
        assert isinstance(block, Paragraph | Picture)
        lines.append(block.text[block.sentences[places[0]][0] : block.sentences[places[-1]][1]])
    return "\n".join(lines)


def _table_passages(table: Table, cells: Group) -> Iterator[tuple[Group, str]]:
    """Runs of rows, each under the table's caption and header."""
    width = len(table.columns)
    head = [line for line in (table.caption, " | ".join(table.columns)) if line.strip("| ")]
    lines = [" | ".join(row) for row in table.rows]
    # A bar counts as a word, which is about right: numbers take more tokens than words do.
    room = max(LONGEST - word_count(" ".join(head)), SHORTEST)
    for rows in _even_parts([word_count(line) for line in lines], room):
        start, stop, _ = rows.indices(len(lines))
        if spans := [cell for cell in cells[start * width : stop * width] if cell.text]:
            yield spans, "\n".join([*head, *lines[rows]])
