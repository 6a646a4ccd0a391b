"""Drafts to and from a model's Markdown. None of its markup reaches the page."""

import re
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import zip_longest

from markdown_it import MarkdownIt
from markdown_it.tree import SyntaxTreeNode
from pydantic import TypeAdapter, ValidationError

from factbound.agent.citations import (
    CitedSentence,
    infers,
    names_in,
    paragraph_sentences,
    plain,
    unmark,
    workings_in,
)
from factbound.agent.evidence import EvidenceStore
from factbound.checking.framing import asserts
from factbound.checking.quantities import find_quantities, label_measure, quantities_of
from factbound.checking.statements import Kind
from factbound.checking.units import NO_UNIT
from factbound.checking.wording import length
from factbound.core.claims import Verdict
from factbound.harness.blocks import CellPosition, Draft, DraftBlock, Form, Sentence, TableLabels
from factbound.harness.figures import Directive
from factbound.models.prompts import data, fitting

MOST_ROWS, MOST_COLUMNS = 20, 8
CORNER_WORDS = 3

# Inline markup is left to `unmark`, which keeps the underscores and stars of names such as __init__.
_BLOCKS = MarkdownIt("zero").enable(["heading", "list", "fence", "table", "blockquote", "hr"])
_DIRECTIVE: TypeAdapter[Directive] = TypeAdapter(Directive)
_CAPTION = re.compile(r"\**Table\**: *\**", re.IGNORECASE)
_BLANK = re.compile(r"n/?a|not (?:given|stated|known|available)", re.IGNORECASE)
_DISPLAYED = re.compile(r"(?:\$\$|\\\[)(.+?)(?:\$\$|\\\])[.,]?\s*(?:\[([^\[\]]*\d)\])?", re.DOTALL)
_FENCED = re.compile(r"```(?P<info>[^\n]*)\n(?P<text>.*?)(?:\s*```|\Z)", re.DOTALL)
_LAST_MARK = re.compile(r"\s\[((?:infer\s+)?[sc]\d+(?:[\s,–-]+[sc]\d+)*)\]\s*\Z")
_LISTS: dict[str, Form] = {"bullet_list": "item", "ordered_list": "step"}
_OPENINGS = {"heading": "### ", "item": "- ", "step": "1. ", "code": "Code: ", "maths": "Formula: "}


@dataclass
class CitationReader:
    """What a model may cite: source spans (s1) and checked sentences (c1)."""

    language: str
    store: EvidenceStore | None = None
    sentences: Mapping[str, Sentence] = field(default_factory=dict)

    def read(self, written: str, cites: Sequence[str] = ()) -> list[Sentence]:
        """The sentences of a paragraph. Every one of them also rests on `cites`."""
        cited = paragraph_sentences(written, self.language)
        if cited and cited[-1].text[-1].isalnum():
            cited[-1] = cited[-1]._replace(
                text=cited[-1].text + ("。" if self.language in ("zh", "ja") else ".")
            )
        return [self.sentence(each._replace(marks=(*each.marks, *cites))) for each in cited]

    def read_phrase(self, written: str, inherited: Sequence[str] = ()) -> Sentence | None:
        """A table's cell. It also rests on what its row and column name, since its claim has their labels."""
        text, marks, _, code, maths = unmark(written)
        if not any(map(str.isalnum, text)):
            return None
        own = tuple(mark for _, mark in marks)
        own += tuple(mark for mark in inherited if not (own and infers([mark])))
        names, formulas = tuple(dict.fromkeys(code)), tuple(dict.fromkeys(maths))
        phrase = self.sentence(CitedSentence(text.removesuffix("."), own, "", names, formulas))
        phrase.kind = "analysis" if phrase.kind == "framing" else phrase.kind
        return phrase

    def sentence(self, cited: CitedSentence) -> Sentence:
        marks = cited.marks
        named = (self.sentences[name] for name in names_in(marks) if name in self.sentences)
        bases = tuple(dict.fromkeys(base for each in named for base in self._stands_for(each)))
        spans = [*(self.store.cited(marks) if self.store else ())]
        spans += [span for base in bases for span in base.evidence]
        # A later sentence may repeat a worked value, or build on it.
        workings = tuple(
            dict.fromkeys((*(each for base in bases for each in base.workings), *workings_in(marks)))
        )
        kind: Kind = "fact"
        if not marks:
            kind = "analysis" if asserts(cited.text, self.language) else "framing"
        elif infers(marks) or any(base.kind == "analysis" for base in bases):
            kind = "analysis"
        own = tuple(dict.fromkeys(spans))
        return Sentence(cited.text, own, kind, bases, workings, cited.emphasis, cited.code, cited.maths)

    def _stands_for(self, named: Sentence) -> list[Sentence]:
        """A subheading or a caption has no evidence of its own, so citing it cites the facts under it."""
        under = named.checked.premises if named.kind == "framing" and named.checked else ()
        return [each for each in self.sentences.values() if each.kind == "fact" and each.claim in under] or [
            named
        ]

    def read_verbatim(self, written: str, form: Form) -> Sentence:
        """Code or a formula in an edit: bare or fenced, with its handles after it or on its fence."""
        text = written.removeprefix(_OPENINGS[form])
        marks = _LAST_MARK.findall(text)
        text = _LAST_MARK.sub("", text)
        if fenced := _FENCED.search(text):
            text, marks = fenced["text"], [*marks, fenced["info"].partition(" ")[2]]
        return self.verbatim(text.strip("\n" if form == "code" else "$ \n"), marks, form)

    def verbatim(self, text: str, marks: Sequence[str], form: Form) -> Sentence:
        """A piece of code or a formula, whole."""
        sentence = self.sentence(
            CitedSentence(text if form == "code" else " ".join(text.split()), tuple(marks))
        )
        sentence.kind, sentence.notation = sentence.kind if infers(marks) else "fact", form
        return sentence


@dataclass
class WrittenText:
    title: str = ""
    blocks: list[DraftBlock] = field(default_factory=list)
    faults: list[tuple[str, str]] = field(default_factory=list)  # what could not be read, and why
    missing: list[str] = field(default_factory=list)  # what the writer wants researched first


def read_markdown(text: str, handles: CitationReader) -> WrittenText:
    nodes = list(_nodes(SyntaxTreeNode(_BLOCKS.parse(text)), "paragraph"))
    written = WrittenText()
    for place, (node, _) in enumerate(nodes[:2]):
        if node.type == "heading" and (node.tag == "h1" or (node.tag == "h2" and not place)):
            # What comes before the title and cites nothing is addressed to us, and not to the reader.
            cited = [each for each in nodes[:place] if each[0].type != "paragraph" or _marks(each[0])]
            written.title, nodes = plain(_content(node)), [*cited, *nodes[place + 1 :]]
            break
    waiting: list[Directive] = []
    caption = ""
    for (node, form), following in zip_longest(nodes, nodes[1:]):
        last = written.blocks[-1] if written.blocks else None
        fence = node.info.strip().lower() if node.type == "fence" else None
        if fence is not None and (directive := read_directive(node.content)):
            waiting.append(directive)
        elif fence == "visual":
            written.faults.append((" ".join(node.content.split())[:200], "It is no directive for a visual."))
        elif fence == "missing":
            written.missing += filter(None, (line.strip("- ") for line in node.content.splitlines()))
        elif node.type == "paragraph" and (found := _CAPTION.match(_content(node))):
            caption = _content(node)[found.end() :]
            if last and last.labels and not last.caption and not (following and following[0].type == "table"):
                last.sentences[:0], caption = _label(caption), ""
        elif blocks := [each for each in _blocks(node, form, handles, caption, written) if each.sentences]:
            written.blocks += blocks
            last, caption = blocks[-1], ""
        if last and last.form != "heading":
            last.directives += waiting
            waiting = []
    return written


def read_directive(text: str) -> Directive | None:
    try:
        return _DIRECTIVE.validate_json(text)
    except ValidationError:
        return None


def _nodes(parent: SyntaxTreeNode, form: Form) -> Iterator[tuple[SyntaxTreeNode, Form]]:
    """Lists within lists, and a reply wrapped in a fence, are flattened."""
    for node in parent.children:
        if node.type == "fence" and node.info.strip() in ("markdown", "md"):
            yield from _nodes(SyntaxTreeNode(_BLOCKS.parse(node.content)), form)
        elif node.type in ("paragraph", "heading", "table", "fence"):
            yield node, form
        else:
            yield from _nodes(node, _LISTS.get(node.type, form))


def _content(node: SyntaxTreeNode) -> str:
    return node.children[0].content


def _label(written: str) -> list[Sentence]:
    return [Sentence(text, kind="framing")] if (text := plain(written).strip("* ")) else []


def _marks(node: SyntaxTreeNode) -> bool:
    return bool(unmark(_content(node)).marks)


def _blocks(
    node: SyntaxTreeNode, form: Form, handles: CitationReader, caption: str, written: WrittenText
) -> list[DraftBlock]:
    if node.type == "heading":
        return [DraftBlock(_label(_content(node)), "heading")]
    if node.type == "fence":
        language, _, marks = node.info.strip().partition(" ")
        return _verbatim(node.content, [marks], "maths" if language in ("math", "maths") else "code", handles)
    if node.type == "paragraph":
        first, *rest = _DISPLAYED.split(_content(node))
        blocks = [DraftBlock(handles.read(first), form)]
        for formula, mark, after in zip(rest[::3], rest[1::3], rest[2::3], strict=True):
            blocks += [
                *_verbatim(formula, [mark or ""], "maths", handles),
                DraftBlock(handles.read(after), form),
            ]
        return blocks
    header, *rows = [list(map(_content, row.children)) for part in node.children for row in part.children]
    # A caption or a paragraph straight under a table is parsed as more rows.
    below: list[str] = []
    while rows and not any(rows[-1][1:]):
        below.insert(0, rows.pop()[0])
    caption = next((line[found.end() :] for line in below if (found := _CAPTION.match(line))), caption)
    prose = DraftBlock(
        handles.read(" ".join(line for line in below if unmark(line).marks and not _CAPTION.match(line)))
    )
    if len(rows) > MOST_ROWS or len(header) > MOST_COLUMNS:
        fault = f"A table has at most {MOST_ROWS} rows and {MOST_COLUMNS} columns."
        written.faults.append((" | ".join(map(plain, header)), fault))
        return [prose]
    table = _table(_with_units(header, rows, plain(caption), handles), rows, handles)
    table.sentences[:0] = _label(caption)
    return [table, prose]


def _verbatim(text: str, marks: Sequence[str], form: Form, handles: CitationReader) -> list[DraftBlock]:
    return [DraftBlock([handles.verbatim(text.strip(), marks, form)], form)] if text.strip() else []


def _with_units(header: list[str], rows: list[list[str]], caption: str, handles: CitationReader) -> list[str]:
    """A unit in the caption or the corner goes over each column of bare numbers, whose claims need it."""
    corner, first_label = plain(header[0]), plain(rows[0][0]) if rows else ""
    if label_measure(corner) != (1, NO_UNIT) and not re.search(r"\d", first_label):  # or it is their unit
        caption = corner
    unit = re.split(r"[(,]", caption.rstrip(".) "))[-1].strip()
    stated = (1, NO_UNIT) != label_measure(f"({unit})") == label_measure(caption.rstrip("."))
    if not stated or any(label_measure(plain(row[0])) != (1, NO_UNIT) for row in rows):
        return header

    def needs_it(column: int) -> bool:
        cells = list(filter(None, (_cell(header, row, column, handles) for row in rows)))
        unlabelled = label_measure(plain(header[column])) == (1, NO_UNIT)
        bare = all(re.fullmatch(r"[-−(]?[\d,.]+\)?", cell.text) for cell in cells)
        return unlabelled and bare and not any(_is_unitless(cell, handles.language) for cell in cells)

    return [f"{label} ({unit})" if place and needs_it(place) else label for place, label in enumerate(header)]


def _is_unitless(cell: Sentence, language: str) -> bool:
    """Whether its evidence has the same number with no unit or scale, as a year or a count has none."""
    numbers = {each.value for each in find_quantities(cell.text, language)}
    given = (each for span in cell.evidence for each in quantities_of(span, language))
    return any(each.unit == NO_UNIT and each.value in numbers for each in given)


def _cell(header: list[str], row: list[str], column: int, handles: CitationReader) -> Sentence | None:
    inherited = [mark for label in (row[0], header[column]) for _, mark in unmark(label).marks]
    cell = handles.read_phrase(row[column], inherited)
    return cell if cell and not _BLANK.fullmatch(cell.text) else None


def _table(header: list[str], rows: list[list[str]], handles: CitationReader) -> DraftBlock:
    labels = TableLabels([plain(column) for column in header], [plain(row[0]) for row in rows])
    # No cell's claim has the first header, so it may only say what kind of thing the rows are.
    corner = labels.columns[0]
    if length(corner) > CORNER_WORDS or asserts(corner, handles.language) or re.search(r"[\d(（]", corner):
        labels.columns[0] = ""
    cells = []
    for row, entries in enumerate(rows):
        for column in range(1, len(entries)):
            if cell := _cell(header, entries, column, handles):
                cell.place = CellPosition(labels, row, column)
                cells.append(cell)
    return DraftBlock(cells, "table", labels)


def sentence_handles(drafts: Iterable[Draft]) -> dict[str, Sentence]:
    sentences = (sentence for draft in drafts for sentence in draft)
    return {f"c{number}": sentence for number, sentence in enumerate(sentences, 1)}


def show_drafts(drafts: Sequence[Draft], names: Mapping[str, Sentence], tokens: int = sys.maxsize) -> str:
    """The drafts in Markdown, with a handle before each sentence. If not all fit, each is cut alike."""
    name_of = {sentence: name for name, sentence in names.items()}

    def marked(sentence: Sentence) -> str:
        kind = " inferred" if sentence.verdict is Verdict.ANALYSIS else ""
        kind = " copied" if sentence.quoted and not sentence.place else kind
        text = sentence.text
        if sentence.emphasis:
            text = text.replace(sentence.emphasis, f"**{sentence.emphasis}**", 1)
        return f"[{name_of[sentence]}{kind}] {data(text)}"

    def lines_of(draft: Draft, room: int) -> list[str]:
        kept = {sentence: marked(sentence) for sentence in fitting(draft, room, marked)}
        lines = [_as_written(block, kept) for block in draft.blocks]
        return [f"## {data(draft.name)}", *filter(None, lines)] if kept else []

    lines = [line for draft in drafts for line in lines_of(draft, sys.maxsize)]
    if len(fitting(lines, tokens)) < len(lines):
        lines = [line for draft in drafts for line in lines_of(draft, tokens * 9 // 10 // len(drafts))]
    return "\n\n".join(lines)


def _as_written(block: DraftBlock, texts: Mapping[Sentence, str]) -> str:
    """With those of its sentences that are in `texts`."""
    prose = " ".join(texts[each] for each in block.sentences if each in texts and not each.place)
    cells = {each.place[1:]: texts[each] for each in block.sentences if each in texts and each.place}
    if not (labels := block.labels) or not cells:
        return prose and _OPENINGS.get(block.form, "") + prose
    rows = [
        [data(label), *(cells.get((row, column), "") for column in range(1, len(labels.columns)))]
        for row, label in enumerate(labels.rows)
    ]
    lines = [f"| {' | '.join(row)} |" for row in (list(map(data, labels.columns)), *rows)]
    return "\n".join([f"Table: {prose}", *lines])
