"""A model's Markdown, read as typed paragraphs. None of the markup reaches the page."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import zip_longest

from markdown_it import MarkdownIt
from markdown_it.tree import SyntaxTreeNode
from pydantic import TypeAdapter, ValidationError

from factbound.agent.citations import plain, unmark
from factbound.checking.framing import asserts
from factbound.checking.wording import length
from factbound.harness.agents.sentences import Handles
from factbound.harness.blocks import CellPosition, DraftBlock, Form, Sentence, TableLabels
from factbound.harness.figures import Directive

MOST_ROWS, MOST_COLUMNS = 15, 7
CORNER_WORDS = 3

# Inline markup is left to `unmark`, which keeps the underscores and stars of names such as __init__.
_BLOCKS = MarkdownIt("zero").enable(["heading", "list", "fence", "table", "blockquote", "hr"])
_DIRECTIVE: TypeAdapter[Directive] = TypeAdapter(Directive)
_CAPTION = re.compile(r"\**Table\**: *\**", re.IGNORECASE)
_BLANK = re.compile(r"n/?a|not (?:given|stated|known|available)", re.IGNORECASE)
_LISTS: dict[str, Form] = {"bullet_list": "item", "ordered_list": "step"}


@dataclass
class Manuscript:
    title: str = ""
    paragraphs: list[DraftBlock] = field(default_factory=list)
    faults: list[tuple[str, str]] = field(default_factory=list)  # what could not be read, and why


def read_markdown(text: str, handles: Handles) -> Manuscript:
    blocks = list(_blocks(SyntaxTreeNode(_BLOCKS.parse(text)), "paragraph"))
    written = Manuscript()
    for place, (node, _) in enumerate(blocks[:2]):
        if node.type == "heading" and (node.tag == "h1" or (node.tag == "h2" and not place)):
            # What comes before the title and cites nothing is addressed to us, and not to the reader.
            cited = [each for each in blocks[:place] if each[0].type != "paragraph" or _marks(each[0])]
            written.title, blocks = plain(_content(node)), [*cited, *blocks[place + 1 :]]
            break
    waiting: list[Directive] = []
    caption = ""
    for (node, form), following in zip_longest(blocks, blocks[1:]):
        last = written.paragraphs[-1] if written.paragraphs else None
        if node.type == "fence" and (directive := read_directive(node.content)):
            waiting.append(directive)
        elif node.type == "fence":
            written.faults.append((" ".join(node.content.split())[:200], "It is no directive for a visual."))
        elif node.type == "paragraph" and (found := _CAPTION.match(_content(node))):
            caption = _content(node)[found.end() :]
            if last and last.grid and not last.caption and not (following and following[0].type == "table"):
                last.sentences[:0], caption = _label(caption), ""
        elif found_here := [
            each for each in _paragraphs(node, form, handles, caption, written) if each.sentences
        ]:
            written.paragraphs += found_here
            last, caption = found_here[-1], ""
        if last and last.form != "heading":
            last.directives += waiting
            waiting = []
    return written


def _blocks(parent: SyntaxTreeNode, form: Form) -> Iterator[tuple[SyntaxTreeNode, Form]]:
    """Lists within lists, and a reply wrapped in a fence, are flattened."""
    for node in parent.children:
        if node.type == "fence" and node.info.strip() in ("markdown", "md"):
            yield from _blocks(SyntaxTreeNode(_BLOCKS.parse(node.content)), form)
        elif node.type in ("paragraph", "heading", "table", "fence"):
            yield node, form
        else:
            yield from _blocks(node, _LISTS.get(node.type, form))


def _content(node: SyntaxTreeNode) -> str:
    return node.children[0].content


def _label(written: str) -> list[Sentence]:
    return [Sentence(text, kind="framing")] if (text := plain(written).strip("* ")) else []


def _marks(node: SyntaxTreeNode) -> bool:
    return bool(unmark(_content(node)).marks)


def _paragraphs(
    node: SyntaxTreeNode, form: Form, handles: Handles, caption: str, written: Manuscript
) -> list[DraftBlock]:
    if node.type == "heading":
        return [DraftBlock(_label(_content(node)), "heading")]
    if node.type == "paragraph":
        return [DraftBlock(handles.read(_content(node)), form)]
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
    table = _table(header, rows, handles)
    table.sentences[:0] = _label(caption)
    return [table, prose]


def _table(header: list[str], rows: list[list[str]], handles: Handles) -> DraftBlock:
    grid = TableLabels([plain(column) for column in header], [plain(row[0]) for row in rows])
    # No cell's claim has the first header, so it may only say what kind of thing the rows are.
    corner = grid.columns[0]
    if length(corner) > CORNER_WORDS or asserts(corner, handles.language) or re.search(r"[\d(（]", corner):
        grid.columns[0] = ""
    cells = []
    for row, (label, *entries) in enumerate(rows):
        for column, entry in enumerate(entries, 1):
            inherited = [mark for each in (label, header[column]) for _, mark in unmark(each).marks]
            if (cell := handles.read_phrase(entry, inherited)) and not _BLANK.fullmatch(cell.text):
                cell.place = CellPosition(grid, row, column)
                cells.append(cell)
    return DraftBlock(cells, "table", grid=grid)


def read_directive(text: str) -> Directive | None:
    try:
        return _DIRECTIVE.validate_json(text)
    except ValidationError:
        return None
