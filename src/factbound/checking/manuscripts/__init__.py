"""Anyone's report, as sentences with the links that each cites."""

import re
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from factbound.checking.evidence import stated
from factbound.checking.manuscripts.links import URL, Links, read_with_links
from factbound.checking.wording import CITATION_MARKS, without_marks
from factbound.core.documents import Document, Paragraph, Picture, Source, Table
from factbound.core.errors import UnreadableError, UsageError
from factbound.reading.limits import MAX_FILE_BYTES, check_size
from factbound.reading.sentences import split_sentences

MOST_SENTENCES = 20_000
_BACK_MATTER = re.compile(
    r"[\d. ]*(?:references?|sources?|bibliography|works cited|citations|(?:foot|end)notes"
    r"|(?:table of )?contents|further reading|参考(?:文献|资料)?|quellen|références|referencias"
    r"|tài liệu tham khảo|المراجع)\W*",
    re.IGNORECASE,
)
_ENTRY = re.compile(r"(?:^|(?<=\s))[\[【](N?\d{1,3})[\]】]:? |^(\d{1,3})[.)] ")
_NUMBERING = re.compile(r"^\d{1,3}(?:\.\d+)*[.)] ")
_EMPTIED = re.compile(r" ?[(（](?:(?i:sources?|see|via|来源)[:：]?)?[ ,;]*((?:\[L\d+\][ ,;]*)+)[)）]")


@dataclass(slots=True)
class Sentence:
    text: str  # as it is shown
    claim: str  # as it is checked; empty for a label, which is only shown
    links: list[str] = field(default_factory=list)


@dataclass(slots=True)
class Piece:
    kind: Literal["heading", "paragraph", "item", "row", "header"]
    sentences: list[Sentence]


@dataclass(slots=True)
class Manuscript:
    source: Source
    pieces: list[Piece]
    links: list[str]
    skipped: tuple[str, ...]


def read_manuscript(path: Path) -> Manuscript:
    links = Links()
    try:
        check_size(path.stat().st_size, MAX_FILE_BYTES)
        document, placed = read_with_links(path.read_bytes(), path.name, links)
    except UnreadableError as error:
        raise UnreadableError(f"Cannot read {path}: {error}") from error
    texts = _marked_texts(document, placed, links)
    entries = {
        number
        for number, text in texts.items()
        if _note_entries(text, links, _in_back_matter(document, number))
    }
    pieces, shown = [], tuple[str, ...]()
    for number, block in enumerate(document.blocks):
        if number in entries or _in_back_matter(document, number):
            continue
        new = [
            heading
            for depth, heading in enumerate(block.headings)
            if shown[: depth + 1] != block.headings[: depth + 1]
        ]
        pieces += [Piece("heading", [_sentence(heading, links)]) for heading in new]
        shown = block.headings
        if isinstance(block, Table):
            pieces += _rows(document, number, block, links)
        elif isinstance(block, Picture) or block.style not in ("code", "formula"):
            sentences = _sentences(texts[number], document.source.language, links)
            listed = isinstance(block, Paragraph) and block.style == "list_item"
            pieces += [Piece("item" if listed else "paragraph", sentences)] if sentences else []
    if sum(len(piece.sentences) for piece in pieces) > MOST_SENTENCES:
        raise UsageError(f"{path} has more than {MOST_SENTENCES:,} sentences and cells: verify it in parts.")
    cited = [link for piece in pieces for sentence in piece.sentences for link in sentence.links]
    every = list(dict.fromkeys([*cited, *links.by_mark.values()]))
    return Manuscript(document.source, pieces, every, document.skipped)


def _marked_texts(document: Document, placed: list[tuple[int, str, str]], links: Links) -> dict[int, str]:
    """Each paragraph and caption, with its bare addresses and a PDF's links turned into marks."""
    on_page = defaultdict(list)
    for page, words, mark in placed:
        on_page[page].append((words, mark))
    texts = {}
    for number, block in enumerate(document.blocks):
        if not isinstance(block, Table):
            text, done = block.text, 0
            for words, mark in list(on_page[block.page or 0]):
                if words and (found := re.compile(rf"(?<!\w){re.escape(words)}(?!\w)\]?").search(text, done)):
                    start = found.start() if URL.match(words) else found.end()
                    text, done = text[:start] + mark + text[found.end() :], start
                    on_page[block.page or 0].remove((words, mark))
            texts[number] = _EMPTIED.sub(r"\1", URL.sub(lambda url: links.mark(url[0]), text))
    return texts


def _in_back_matter(document: Document, number: int) -> bool:
    return any(map(_BACK_MATTER.fullmatch, document.blocks[number].headings))


def _note_entries(text: str, links: Links, in_back_matter: bool) -> bool:
    """Whether the text is entries of a reference list, whose numbers then stand for their links."""
    starts = list(_ENTRY.finditer(text))
    if not starts or (
        not in_back_matter and not _BACK_MATTER.fullmatch(text[: starts[0].start()] or "sources")
    ):
        return bool(_BACK_MATTER.fullmatch(text))
    # Outside a reference list, "1. A claim [L3]" is a numbered claim, unless it is little more than its link.
    if starts[0][2] and not in_back_matter and (without_marks(text).endswith(".") or "[L" not in text):
        return False
    for start, end in zip(starts, [*(each.start() for each in starts[1:]), len(text)], strict=True):
        if link := re.search(r"\[(L\d+)\]", text[start.end() : end]):
            links.by_mark[start[1] or start[2]] = links.by_mark.get(link[1], "")
    return True


def _sentences(text: str, language: str, links: Links) -> list[Sentence]:
    """Marks are lifted out first, so that one after a full stop stays with its sentence."""
    bare, marks = "", []
    pieces = re.split(f"({CITATION_MARKS.pattern})", _NUMBERING.sub("", text))
    for words, mark in zip(pieces[::2], [*pieces[1::2], ""], strict=True):
        bare += words
        marks.append((len(bare), mark))
    bounds = split_sentences(bare, language) if bare.strip() else ()
    sentences = [Sentence(bare[start:end], bare[start:end]) for start, end in bounds]
    for place, mark in marks if sentences else ():
        owner = max(sum(start < place for start, _ in bounds) - 1, 0)
        sentences[owner].links += _cited(mark, links)
    # A citation covers the uncited sentences before it, and the last covers those after it too.
    following = next((sentence.links for sentence in reversed(sentences) if sentence.links), [])
    for sentence in reversed(sentences):
        following = sentence.links = list(dict.fromkeys(sentence.links or following))
    return sentences


def _sentence(text: str, links: Links, claim: str | None = None) -> Sentence:
    text = URL.sub(lambda url: links.mark(url[0]), text)
    cited = [link for mark in CITATION_MARKS.findall(text) for link in _cited(mark, links)]
    shown = without_marks(text)
    return Sentence(shown, _NUMBERING.sub("", shown) if claim is None else claim, cited)


def _cited(mark: str, links: Links) -> list[str]:
    names = re.findall(r"[LN]?\d+", mark)
    for first, last in re.findall(r"(\d+) ?[–-] ?(\d+)", mark):
        names += map(str, range(int(first), min(int(last), int(first) + 20)))
    return [links.by_mark[name] for name in names if links.by_mark.get(name)]


def _rows(document: Document, number: int, table: Table, links: Links) -> list[Piece]:
    rows = [Piece("header", [_sentence(label, links, "") for label in table.columns])]
    for row in range(len(table.rows)):
        cells = []
        for place, span in enumerate(document.row_spans(number, row)):
            is_fact = (place or len(table.columns) == 1) and any(
                map(str.isalnum, without_marks(URL.sub("", span.text)))
            )
            cells.append(
                _sentence(span.text, links, without_marks(URL.sub("", stated(span))) if is_fact else "")
            )
        of_row = [link for cell in cells for link in cell.links] or _sentence(table.caption, links).links
        for cell in cells:
            cell.links = cell.links or of_row
        rows.append(Piece("row", cells))
    return rows
