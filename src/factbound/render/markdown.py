"""report.md, in CommonMark with tables. Text from sources and models never becomes markup."""

import re
from collections.abc import Callable
from dataclasses import replace
from urllib.parse import quote

from factbound.core.figures import Figure
from factbound.core.report import Report
from factbound.render.article import Article
from factbound.render.blocks import LISTED
from factbound.render.flow import Element, Inline, Inlines, flow
from factbound.render.text import one_line, split_at_names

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
    elif element.kind == "code":
        code = "\n".join(words.text for words in element.words)
        fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", code))])
        parts = [f"{fence}\n{code}\n{fence}", note]
    elif element.kind == "maths":
        parts = [f"$${_latex(element.words[0].text)}$$", _line(element.words[1:])]
    elif element.rows:
        header, *rows = [[_line(cell) for cell in row] for row in element.rows]
        rule = ["--:" if column in element.numeric else "---" for column in range(len(header))]
        parts = [text, "\n".join(f"| {' | '.join(row)} |" for row in [header, rule, *rows]), note]
    else:
        prefix = f"{element.number}. " if element.kind == "step" else PREFIXES.get(element.kind, "")
        parts = [prefix + BLOCK_START.sub(r"\1\\", text)]
    return "\n\n".join(filter(None, parts))


def _line(line: Inlines) -> str:
    text = ""
    for place, words in enumerate(line):
        following = next((one.text for one in line[place + 1 :] if one.text), "")
        # Bold cannot begin or end on a backtick that touches a word.
        hemmed_in = words.look == "bold" and (text[-1:].isalnum() or following[:1].isalnum())
        text += _words(replace(words, code=()) if hemmed_in else words)
    return text.strip()


def _with_code(words: Inline) -> str:
    """The text escaped, with names in backticks unless they would end those or a table's cell."""
    names = [name for name in words.code if not (re.search("[`|]", name) or ENTITY.search(name))]
    return "".join(f"`{text}`" if code else escape(text) for text, code in split_at_names(words.text, names))


def _latex(formula: str) -> str:
    """A formula without the signs that would end it, or be taken for markup."""
    safe = {"$": "", "`": "'", "<": r"\lt ", ">": r"\gt ", "|": r"\vert ", "](": "] (", "][": "] ["}
    return re.sub(
        r"[$`<>]|(?<!\\)\||\][(\[]", lambda sign: safe[sign[0]], formula.replace(r"\|", r"\Vert ")
    ).strip()


def _words(words: Inline) -> str:
    if words.look == "maths":
        return f"${_latex(words.text)}$"
    text = words.text if words.source else _with_code(words)
    if words.link:
        return f"[{text}]({words.link})"
    emphasis = {"bold": "**", "strong": "**", "tag": "*"}.get(words.look, "") if text.strip() else ""
    return f"{emphasis}{text.strip()}{emphasis}" if emphasis else text
