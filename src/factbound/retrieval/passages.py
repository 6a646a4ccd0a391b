"""A document as passages, which are indexed, ranked and shown to a model; a long query as short ones."""

import re
import textwrap
from collections.abc import Iterator, Sequence
from heapq import merge
from itertools import groupby
from math import ceil

from factbound.core.documents import Document, Paragraph, Picture, Span, Table
from factbound.reading.sentences import split_sentences
from factbound.reading.terms import UNSPACED
from factbound.retrieval.corpus import Passage

# In words. The longest passage just fits the 256 tokens that the default encoder reads.
SHORTEST, LONGEST = 60, 180
_UNSPACED_RUN = re.compile(f"[{UNSPACED}]+")
CHARACTERS_A_WORD = 1.6  # in scripts without spaces
CHART_CHARACTERS = 1_500
BAR = " | "  # between the cells of a row
# In words. SigLIP reads 64 tokens, and rerankers score everything highly against a long query.
WINDOW, WORDY = 40, 25
WINDOW_CHARACTERS = 320

Group = list[Span]


def split_passages(document: Document, *, tables: bool = True) -> list[Passage]:
    """Passages in reading order, each within one heading and page. Furniture is left out."""
    return list(each_passage(document, tables=tables))


def each_passage(document: Document, *, tables: bool = True) -> Iterator[Passage]:
    """The same one at a time, so that the cells of a large table are never all in memory."""
    shown = [(number, block) for number, block in enumerate(document.blocks) if not block.furniture]

    def prose() -> Iterator[tuple[Group, str]]:
        paragraphs = (entry for entry in shown if isinstance(entry[1], Paragraph))
        for _, section in groupby(paragraphs, lambda entry: (entry[1].headings, entry[1].page)):
            pieces = [piece for number, _ in section for piece in _divide(document.spans_of(number))]
            yield from ((group, _text(document, group)) for group in _join(pieces))

    def exhibits() -> Iterator[tuple[Group, str]]:
        for number, block in shown:
            if isinstance(block, Picture):
                yield from _picture_passages(document, number, block)
            elif isinstance(block, Table) and tables:
                yield from _table_passages(document, number, block)

    for spans, text in merge(prose(), exhibits(), key=lambda found: found[0][0].block):
        if text.strip():
            yield Passage(document.source, tuple(spans), text)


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


def _picture_passages(document: Document, block: int, picture: Picture) -> Iterator[tuple[Group, str]]:
    """Its caption. A chart that is drawn on a page is found as a whole, with the labels that it bears."""
    for number, group in enumerate(_divide(document.spans_of(block))):
        labels = picture.alt[:CHART_CHARACTERS] if picture.page and not number else ""
        lines = dict.fromkeys((_labelled(picture.label, _text(document, group)), labels.replace(BAR, ", ")))
        yield group, "\n".join(filter(None, lines))


def _labelled(label: str, caption: str) -> str:
    return ". ".join(filter(None, (label, caption)))


def _table_passages(document: Document, block: int, table: Table) -> Iterator[tuple[Group, str]]:
    """Runs of rows, each under the table's caption and header."""
    head = [
        line for line in (_labelled(table.label, table.caption), BAR.join(table.columns)) if line.strip("| ")
    ]
    lines = [BAR.join(row) for row in table.rows]
    # A bar counts as a word, which is about right: numbers take more tokens than words do.
    room = max(LONGEST - word_count(" ".join(head)), SHORTEST)
    for rows in _even_parts([word_count(line) for line in lines], room):
        numbers = range(len(lines))[rows]
        if spans := [cell for row in numbers for cell in document.row_spans(block, row) if cell.text]:
            yield spans, "\n".join([*head, *lines[rows]])


def without_instructions(query: str) -> str:
    """A wordy query up to its last question mark. What follows mostly says how to answer."""
    asked, mark, _ = query.rpartition("?")
    return asked + mark if word_count(query) > WORDY and word_count(asked) > 2 else query


def query_windows(query: str, most: int) -> list[str]:
    """Runs of whole sentences. If there are too many, the middle goes: the question often comes last."""
    if word_count(query) <= WINDOW:
        return [query]
    windows: list[str] = []
    for start, end in split_sentences(query, "en"):
        for sentence in textwrap.wrap(query[start:end], WINDOW_CHARACTERS):
            if windows and word_count(windows[-1]) + word_count(sentence) <= WINDOW:
                windows[-1] += f" {sentence}"
            else:
                windows.append(sentence)
    return windows[:-1][: most - 1] + windows[-1:] or [query]
