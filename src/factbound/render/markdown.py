"""report.md, in CommonMark with tables. Text from sources and models never becomes markup."""

import re
from collections.abc import Callable
from urllib.parse import quote

from factbound.core.figures import Figure
from factbound.core.report import Report
from factbound.render.article import Article
from factbound.render.blocks import LISTED
from factbound.render.flow import Element, Line, Words, flow
from factbound.render.text import one_line

MARKUP = re.compile(r"[\\`*\[\]|~$]|(?<![^\W_])_|_(?![^\W_])|#(?=#*\s*$)")
ENTITY = re.compile(r"&(?=#?\w+;)")
BLOCK_START = re.compile(r"^(\d+(?=[.)](?:\s|$))|(?=[#>+=:-]))")
PREFIXES = {
    "title": "# ",
    "heading": "## ",
    "subheading": "### ",
    "quotation": "> ",
    "notice": "> ",
    "item": "- ",
}


def render_markdown(report: Report, address: Callable[[Figure], str] = lambda figure: figure.file) -> str:
    """`address` gives each figure's path from the Markdown file."""
    text, previous = "", ""
    for element in flow(Article(report)):
        text += "\n" if element.kind == previous and previous in LISTED else "\n\n"
        text += _element(element, address)
        previous = element.kind
    return text.lstrip() + "\n"


def escape(text: str) -> str:
    return ENTITY.sub("&amp;", MARKUP.sub(r"\\\g<0>", text)).replace("<", "&lt;")


def _element(element: Element, address: Callable[[Figure], str]) -> str:
    text, note = _line(element.words), _line(element.note)
    if element.figure:
        picture = f"![{escape(one_line(element.figure.alt or element.figure.caption))}]"
        parts = [f"{picture}({quote(address(element.figure)).lstrip('/')})", text, note]
    elif element.rows:
        header, *rows = [[_line(cell) for cell in row] for row in element.rows]
        rule = ["--:" if column in element.numeric else "---" for column in range(len(header))]
        parts = [text, "\n".join(f"| {' | '.join(row)} |" for row in [header, rule, *rows]), note]
    else:
        prefix = f"{element.number}. " if element.kind == "step" else PREFIXES.get(element.kind, "")
        parts = [prefix + BLOCK_START.sub(r"\1\\", text)]
    return "\n\n".join(filter(None, parts))


def _line(line: Line) -> str:
    return "".join(map(_words, line)).strip()


def _words(words: Words) -> str:
    text = words.text if words.source else escape(words.text)
    if words.link:
        return f"[{text}]({words.link})"
    emphasis = {"bold": "**", "strong": "**", "tag": "*"}.get(words.look, "") if text.strip() else ""
    return f"{emphasis}{text.strip()}{emphasis}" if emphasis else text
