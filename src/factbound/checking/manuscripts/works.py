"""Whether a source is a work that a draft cites by author and year, or itself cites that work."""

import re
from collections.abc import Iterable, Sequence

from factbound.checking.manuscripts.citations import YEAR, Work, names_in, plain
from factbound.checking.wording import CITATION_MARKS, without_marks
from factbound.core.documents import Document, Paragraph, Source, Span, Table

OPENING_BLOCKS = 8
_BETWEEN_NAME_AND_YEAR, _ENTRY_LENGTH = 60, 400
_ENTRY = re.compile(r"(?s)(?:^|(?<=\. ))\[?(\d+)[.\]] (.+?)(?= \[\d+\] |$)")


def is_by(work: Work, source: Source) -> bool:
    """Whether the source's author, publisher or file name has the work's author."""
    file = source.location if "://" in source.location else source.location.rpartition("/")[2]
    return _names(work, f"{source.subject} {source.publisher or ''} {file}")


def is_of_year(work: Work, document: Document) -> bool:
    """A year either way is allowed: a preprint comes before its paper, and a report after its period."""
    if not work.year:
        return True
    source, cited = document.source, int(work.year)
    if stated := _years([source.published or "", source.period]):
        named = _years([source.location, *_byline(document)])
        return cited in named or any(abs(cited - year) <= 1 for year in stated)
    # An undated document is no older than what it cites.
    marks = (mark for text in _texts(document) for mark in CITATION_MARKS.findall(text))
    return cited >= max(_years(mark for mark in marks if "(" in mark), default=0) - 1


def accounts_for(work: Work, spans: Sequence[Span], document: Document) -> bool:
    """Whether the document may be the work, or cites it in a block that `spans` are in."""
    if (is_by(work, document.source) or _names(work, " ".join(_byline(document)))) and is_of_year(
        work, document
    ):
        return True
    texts = _texts(document)
    there = " ".join(texts[span.block] for span in spans)
    if _cites(work, there, _BETWEEN_NAME_AND_YEAR):
        return True
    numbers = {name for mark in CITATION_MARKS.findall(there) for name in names_in(mark) if name.isdigit()}
    entries = (
        entry
        for text in (texts if numbers else ())
        for number, entry in _ENTRY.findall(text)
        if number in numbers
    )
    return any(_cites(work, entry, _ENTRY_LENGTH) for entry in entries)


def _byline(document: Document) -> list[str]:
    """The title, and the opening's headings and lines that are no prose: authors, affiliations, dates."""
    opening = document.blocks[:OPENING_BLOCKS]
    lines = [
        without_marks(block.text)
        for block in opening
        if isinstance(block, Paragraph) and not _ENTRY.match(block.text)
    ]
    names = [
        line
        for line in lines
        if sum(w.isalpha() and w.islower() for w in line.split()) * 3 <= len(line.split()) + 1
    ]
    return [document.source.title, *(heading for block in opening for heading in block.headings), *names]


def _texts(document: Document) -> list[str]:
    return [
        " ".join([block.caption, *map(" ".join, block.rows)]) if isinstance(block, Table) else block.text
        for block in document.blocks
    ]


def _author(work: Work) -> str:
    """A pattern for any of its names, also where digits or an underscore follow, as in a file's name."""
    return rf"(?<![^\W\d_])(?:{'|'.join(re.escape(plain(name)) for name in work.names)})(?![^\W\d_])"


def _names(work: Work, text: str) -> bool:
    return re.search(_author(work), plain(text)) is not None


def _cites(work: Work, text: str, reach: int) -> bool:
    return re.search(rf"(?s){_author(work)}.{{0,{reach}}}?{work.year}", plain(text)) is not None


def _years(texts: Iterable[str]) -> set[int]:
    return {int(year) for text in texts for year in YEAR.findall(text)}
