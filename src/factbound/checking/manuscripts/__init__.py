"""Anyone's draft as sentences, each with its headings, the sentence before it, and what it cites."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Literal

from factbound.checking.framing import asserts
from factbound.checking.manuscripts.citations import FILE, URL, Citations, Work, names_in, read_marked
from factbound.checking.wording import CITATION_MARKS, folded, length, without_marks
from factbound.core.documents import Block, Document, Paragraph, Picture, Source, Table
from factbound.core.errors import UnreadableError, UsageError
from factbound.reading.limits import MAX_FILE_BYTES, check_size
from factbound.reading.sentences import split_sentences

MOST_SENTENCES = 20_000
# Shares of the draft's sentences that a copy has, and of the copy's that the draft has.
COPIED, REVISED = (0.9, 0.8), (0.6, 0.5)
WITHDRAWN = " left out"  # ends a reader's count of comments, or of struck or hidden text
_BACK_MATTER = re.compile(
    r"[\d. ]*(?:references?|sources?|bibliography|works cited|citations|(?:foot|end)notes"
    r"|(?:table of )?contents|further reading|参考(?:文献|资料)?|quellen|références|referencias"
    r"|tài liệu tham khảo|المراجع)\W*",
    re.IGNORECASE,
)
_ENTRY = re.compile(r"(?:^|(?<=\s))[\[【](N?\d{1,3})[\]】]:? |^(\d{1,3})[.)] ")
_AUTHORS = re.compile(r"[A-Z][\w'’ -]+, (?:[A-Z]\.[ -]?)+|[A-Z][^.\d]{2,80}\.? \((?:1[89]|20)\d\d[a-z]?\)\. ")
_LOCATED = re.compile(r"\[L\d+\]|\b(?:1[89]|20)\d\d\b")
_DATED = re.compile(r"[,.(] ?(?:1[89]|20)\d\d[a-z]?[.,)]")
_NUMBERING = re.compile(r"^(?:\d{1,3}(?:\.\d+)*[.)]|\d\.\d(?=\ [A-Z])) ")
_FORMULA = re.compile(
    r"\$\$.+\$\$|\$[^$\d][^$]*\$|\\\[.+\\\]|(?:\S{1,12} )?[^\s=]{1,12} ?= ?(?:(?![a-z]{5}).)+"
)
_LABELLED = re.compile(r": \S|：\S")
_PROGRAM = re.compile(r"[{}<>=\\_#|]|\w\(|;\s*$|--\w|\n[ \t]")

SentenceKind = Literal["fact", "framing", "verbatim", "unreadable", "label"]
BlockKind = Literal["heading", "paragraph", "item", "verbatim", "reference", "header", "row"]


@dataclass(slots=True)
class ManuscriptSentence:
    """A `label` is only shown. Code and formulas are `verbatim`, and a picture is `unreadable`."""

    kind: SentenceKind
    claim: str  # without its citations
    shown: list[tuple[str, str]]  # stretches of text, each with its address if it is a link
    cites: list[str] = field(default_factory=list)  # addresses, file names or entries of a reference list
    cites_itself: bool = True  # false if the citations are those of a neighbour
    works: list[Work] = field(default_factory=list)  # those that it cites itself
    headings: tuple[str, ...] = ()  # the last may be the lead-in of a list, or a table's caption
    before: str = ""


@dataclass(slots=True)
class ManuscriptBlock:
    kind: BlockKind
    sentences: list[ManuscriptSentence]
    level: int = 0  # of a heading, from 1


@dataclass
class Manuscript:
    document: Document
    blocks: list[ManuscriptBlock]
    links: list[str]

    @cached_property
    def claims(self) -> list[ManuscriptSentence]:
        return [each for block in self.blocks for each in block.sentences if each.kind != "label"]

    @property
    def notes(self) -> list[str]:
        """What the draft holds that is no claim."""
        notes = [f"the draft has {cause}" for cause in self.document.skipped if cause.endswith(WITHDRAWN)]
        if entries := sum(block.kind == "reference" for block in self.blocks):
            notes.append(f"references are followed, but their own text is not checked ({entries} of them)")
        return notes

    def is_copied_in(self, other: Document) -> bool:
        """Whether a document is this one in any format, or a revision of it under a like name."""
        if other.source.sha256 == self.document.source.sha256:
            return True
        if len(other.blocks) > 5 * len(self.document.blocks) + 20:
            return False
        own, theirs = self._pieces, _pieces_of(other)
        own_text, their_text = "".join(own), "".join(theirs)
        shared = sum(piece in their_text for piece in own)
        shorter, longer = sorted((_stem(self.document.source), _stem(other.source)), key=len)
        needs = REVISED if shared > 3 and shorter and longer.startswith(shorter) else COPIED
        if not shared or shared < needs[0] * len(own):
            return False
        return sum(piece in own_text for piece in theirs) >= needs[1] * len(theirs)

    @cached_property
    def _pieces(self) -> list[str]:
        return _pieces_of(self.document)


def _pieces_of(document: Document) -> list[str]:
    """Its headings, sentences and rows in letters and digits, which no change of format alters."""
    texts, above = [], tuple[str, ...]()
    for block in document.blocks:
        texts += [heading for heading in block.headings if heading not in above]
        above = block.headings
        if isinstance(block, Table):
            texts += [" ".join(row) for row in (block.columns, *block.rows[:MOST_SENTENCES])]
        else:
            texts += [block.text[start:end] for start, end in block.sentences]
    bare = (without_marks(URL.sub("", _NUMBERING.sub("", text))) for text in texts)
    return [letters for text in bare if len(letters := re.sub(r"[\W_]", "", folded(text))) > 3]


def _stem(source: Source) -> str:
    return Path(source.location).name.partition(".")[0].casefold()


def names_source(citation: str, source: Source) -> bool:
    """Whether a citation gives a source's address, file name or title."""
    name, text = folded(source.location.rpartition("/")[2]), folded(citation)
    if URL.match(source.location):
        located = citation.rstrip("/") == source.location.rstrip("/")
    else:
        located = re.search(rf"(?<![\w.-]){re.escape(name)}(?!\w)", text) is not None
    return located or (length(source.title) > 2 and folded(source.title) in text)


def is_file(citation: str) -> bool:
    return not URL.match(citation) and FILE.fullmatch(citation.replace(" ", "_")) is not None


def read_manuscript(path: Path) -> Manuscript:
    citations = Citations()
    try:
        check_size(path.stat().st_size, MAX_FILE_BYTES)
        document, texts = read_marked(path.read_bytes(), path.name, citations)
    except UnreadableError as error:
        raise UnreadableError(f"Cannot read {path}: {error}") from error
    blocks = list(_ManuscriptReader(document, texts, citations).blocks())
    if sum(len(block.sentences) for block in blocks) > MOST_SENTENCES:
        raise UsageError(f"{path} has more than {MOST_SENTENCES:,} sentences and cells: verify it in parts.")
    links = dict.fromkeys(target for each in citations.targets.values() for target in each)
    manuscript = Manuscript(document, blocks, list(filter(URL.match, links)))
    for before, sentence in zip(manuscript.claims, manuscript.claims[1:], strict=False):
        sentence.before = before.claim if before.kind in ("fact", "framing") else ""
    return manuscript


class _ManuscriptReader:
    def __init__(self, document: Document, texts: dict[int, str], citations: Citations) -> None:
        self._document, self._texts, self._citations = document, texts, citations
        source = document.source
        self._language = source.language
        self._title = () if source.title == Path(source.location).stem else (source.title,)
        rows = (row for block in document.blocks if isinstance(block, Table) for row in block.rows)
        marks = (CITATION_MARKS.findall(text, 1) for text in (*texts.values(), *map(" ".join, rows)))
        self._cited = {name for found in marks for mark in found for name in names_in(mark)}
        self._entries = 0
        self._references = {number for number in list(texts) if self._take_entries(number)}

    def blocks(self) -> Iterator[ManuscriptBlock]:
        above = tuple[str, ...]()
        for number, block in enumerate(self._document.blocks):
            for depth, heading in enumerate(block.headings):
                if above[: depth + 1] != block.headings[: depth + 1]:
                    sentence = self._whole(heading, block.headings[:depth], may_frame=True)
                    yield ManuscriptBlock("heading", [sentence], depth + 1)
            above = block.headings
            yield from (each for each in self._content(number, block) if each.sentences)
        skipped = self._document.skipped
        yield from (_unreadable(f"Not read: {cause}") for cause in skipped if not cause.endswith(WITHDRAWN))

    def _content(self, number: int, block: Block) -> Iterator[ManuscriptBlock]:
        if isinstance(block, Table):
            yield from self._table(number, block)
        elif isinstance(block, Picture):
            name = block.label or block.alt or (f"on page {block.page}" if block.page else "untitled")
            yield _unreadable(f"Picture: {name}")
            yield ManuscriptBlock("paragraph", self._caption(self._texts[number], block.headings))
        elif number in self._references:
            starts = [0, *(found.start() for found in _ENTRY.finditer(self._texts[number]))]
            for start, end in zip(starts, [*starts[1:], None], strict=True):
                shown = self._citations.shown(self._texts[number][start:end])
                yield ManuscriptBlock("reference", [ManuscriptSentence("label", "", shown)] if shown else [])
        elif _is_verbatim(block):
            sentence = ManuscriptSentence("verbatim", block.text, [(block.text, "")])
            sentence.headings = self._under(block.headings)
            yield ManuscriptBlock("verbatim", [sentence])
        else:
            listed = block.style == "list_item"
            sentences = self._sentences(self._texts[number], (*block.headings, block.lead_in), listed)
            yield ManuscriptBlock("item" if listed else "paragraph", sentences)

    def _take_entries(self, number: int) -> bool:
        """Whether a paragraph is entries of a reference list, which `Citations` then knows."""
        block, text = self._document.blocks[number], self._texts[number]
        if not isinstance(block, Paragraph) or not text:
            return False
        starts = list(_ENTRY.finditer(text))
        if starts and (opening := text[: starts[0].start()]) and not _BACK_MATTER.fullmatch(opening):
            starts = []
        ends = [*(each.start() for each in starts[1:]), None]
        entries = [
            (each[1] or each[2], text[each.end() : end]) for each, end in zip(starts, ends, strict=False)
        ]
        if not starts:
            # A PDF's reader takes the numbers off a list, as it does bullets.
            entries = [(str(self._entries + 1) if block.style == "list_item" else "", text)]
        if not self._is_entry(block, *entries[0], bracketed=bool(starts and starts[0][1])):
            return False
        self._entries += len(entries)
        if not starts and entries[0][0] in self._cited:
            self._texts[number] = f"{entries[0][0]}. {text}"
        for name, entry in entries:
            self._citations.add_entry(name, entry, is_prose=name.startswith("N") and self._is_prose(entry))
        # A footnote may make a claim of its own.
        return not (entries[0][0].startswith("N") and self._is_prose(entries[0][1]))

    def _is_entry(self, block: Paragraph, name: str, text: str, bracketed: bool) -> bool:
        """By its form. A heading such as "Sources" only settles what has no verb, or no full stop."""
        words = without_marks(text)
        if bracketed or (_AUTHORS.match(words) and _LOCATED.search(text)) or not any(map(str.isalnum, words)):
            return True
        cites = {name for mark in CITATION_MARKS.findall(text) for name in names_in(mark)}
        if self._is_prose(text) or any(name[0] != "L" for name in cites):
            return False
        linked, is_title = bool(cites) or FILE.search(text), not asserts(words.rstrip("."), self._language)
        if any(map(_BACK_MATTER.fullmatch, block.headings[-1:])):
            return bool(linked or is_title or (words.endswith(".") and _LOCATED.search(text)))
        if name in self._cited:
            return bool(linked or (_LOCATED.search(text) and (is_title or words.endswith("."))))
        return bool(linked and is_title and block.style == "list_item")

    def _is_prose(self, text: str) -> bool:
        words = without_marks(text)
        if _AUTHORS.match(words) or not words.rstrip('"”)').endswith((".", "。", "!")):
            return False
        start, end = split_sentences(words, self._language)[0]
        first = words[start:end].rstrip(".。")
        runs_on = sum(word.islower() for word in first.split()) > 2 and not _DATED.search(words)
        return runs_on or asserts(first, self._language)

    def _sentences(self, text: str, headings: tuple[str, ...], listed: bool) -> list[ManuscriptSentence]:
        """Marks are lifted out first, so that one after a full stop stays with its sentence."""
        opening = found[0] if (found := _NUMBERING.match(text) or _ENTRY.match(text)) else ""
        pieces = re.split(f"({CITATION_MARKS.pattern})", text.removeprefix(opening))
        bare, marks = "", []
        for words, mark in zip(pieces[::2], [*pieces[1::2], ""], strict=True):
            bare += words
            marks.append((len(bare), mark))
        bounds = split_sentences(bare, self._language) if bare.strip() else ()
        sentences = []
        for place, (start, end) in enumerate(bounds):
            last = bounds[place + 1][0] if place + 1 < len(bounds) else len(bare)
            own = [(at, mark) for at, mark in marks if (start < at or not place) and at <= last]
            marked = bare[start:end]
            for at, mark in reversed(own):
                marked = marked[: max(at - start, 0)] + mark + marked[max(at - start, 0) :]
            # A list item, or a line such as "Status: approved", is often a fact with no verb.
            is_terse = listed or _LABELLED.search(bare, start, end)
            sentence = self._whole(marked, headings, may_frame=not is_terse or bare[end - 1] in ":：")
            sentence.shown[:0] = self._citations.shown(opening) if not place else []
            sentences.append(sentence)
        _share_citations(sentences)
        return sentences

    def _caption(self, text: str, headings: tuple[str, ...]) -> list[ManuscriptSentence]:
        """A caption may name a topic, with a full stop or without."""
        sentences = self._sentences(text, headings, listed=False)
        for each in sentences:
            each.kind = each.kind if asserts(each.claim.rstrip("."), self._language) else "framing"
        return sentences

    def _whole(self, text: str, headings: tuple[str, ...], may_frame: bool = False) -> ManuscriptSentence:
        text = self._citations.with_works(self._citations.marked(text))
        claim = _NUMBERING.sub("", without_marks(text))
        marks = CITATION_MARKS.findall(text)
        cites = [each for mark in marks for each in self._citations.cited(mark)]
        kind: SentenceKind = "framing" if may_frame and not asserts(claim, self._language) else "fact"
        return ManuscriptSentence(
            kind if any(map(str.isalnum, claim)) else "label",
            claim,
            self._citations.shown(text),
            list(dict.fromkeys(cites)),
            works=list(dict.fromkeys(work for mark in marks for work in self._citations.works(mark))),
            headings=self._under(headings),
        )

    def _under(self, headings: tuple[str, ...]) -> tuple[str, ...]:
        bare = (without_marks(URL.sub("", heading)) for heading in (*self._title, *headings))
        return tuple(dict.fromkeys(filter(None, bare)))

    def _table(self, number: int, table: Table) -> Iterator[ManuscriptBlock]:
        caption = self._caption(self._citations.marked(table.caption), table.headings)
        label = [ManuscriptSentence("label", "", [(table.label, "")])] if table.label else []
        yield ManuscriptBlock("paragraph", label + caption)
        header = [ManuscriptSentence("label", "", self._whole(label, ()).shown) for label in table.columns]
        yield ManuscriptBlock("header", header if any(table.columns) else [])
        for row in range(len(table.rows)):
            cells = []
            for place, span in enumerate(self._document.row_spans(number, row)):
                cells.append(cell := self._whole(span.text, (*table.headings, table.caption)))
                if cell.kind == "fact" and (place or len(table.columns) == 1):
                    cell.claim = without_marks(
                        URL.sub("", f"{span.labels}: {span.shown.rstrip('.')}.".lstrip(": "))
                    )
                elif not (cell.claim and self._is_prose(span.text)):
                    cell.kind = "label"
            shared = [each for cell in cells for each in cell.cites]
            works = [work for cell in cells for work in cell.works] or [
                work for each in caption for work in each.works
            ]
            for cell in cells:
                cell.works = cell.works or ([] if cell.cites else works)
                cell.cites = cell.cites or shared or [each for part in caption for each in part.cites]
            yield ManuscriptBlock("row", cells)


def _share_citations(sentences: list[ManuscriptSentence]) -> None:
    """A citation covers the uncited sentences before it, and the last covers those after it too."""
    following = next((sentence.cites for sentence in reversed(sentences) if sentence.cites), [])
    for sentence in reversed(sentences):
        sentence.cites_itself = bool(sentence.cites or sentence.works)
        following = sentence.cites = sentence.cites if sentence.cites_itself else following


def _is_verbatim(block: Paragraph) -> bool:
    """Code or a formula. Markdown also takes an indented paragraph for code."""
    if block.style == "code":
        return bool(_PROGRAM.search(block.text.strip())) or not re.search(
            r"\w \w+ .*[.!?。]", block.text, re.S
        )
    return block.style == "formula" or _FORMULA.fullmatch(block.text) is not None


def _unreadable(text: str) -> ManuscriptBlock:
    return ManuscriptBlock("paragraph", [ManuscriptSentence("unreadable", text, [(f"[{text}]", "")])])
