"""The manual's pages, and the examples and links in them."""

import re
import shlex

from markdown_it import MarkdownIt

from tests.support.running import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def tokens(page):
    for token in MarkdownIt().enable("table").parse(page.read_text("utf-8")):
        yield token
        yield from token.children or ()


def examples(page):
    """The language and text of each block. One with no language is taken for shell commands."""
    return [
        (each.info or "sh", each.content) for each in tokens(page) if each.type in ("fence", "code_block")
    ]


def commands(block):
    lines = re.split(r"\n|&&", block.replace("\\\n", " "))
    return [words for line in lines if (words := shlex.split(line, comments=True))]


def inline_code(page):
    return [each.content for each in tokens(page) if each.type == "code_inline"]


def links(page):
    return [
        each.attrs.get("href") or each.attrs["src"]
        for each in tokens(page)
        if each.type in ("link_open", "image")
    ]


def anchors(page):
    """As GitHub makes them from the headings."""
    found = list(tokens(page))
    headings = (found[place + 1].content for place, each in enumerate(found) if each.type == "heading_open")
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}
