"""A fetched page's main content.

The page is read as a local one is, and trafilatura only chooses among its blocks: that keeps the figures,
tables, exponents and anchors that its own output loses.
"""

import re
import warnings
from collections import Counter
from urllib.parse import urljoin

from lxml import etree
from lxml.html import HtmlElement

from factbound.core.errors import UnreadableError
from factbound.reading.blocks import RawBlock
from factbound.reading.builder import DocumentBuilder
from factbound.reading.characters import decode, tidy
from factbound.reading.html.page import read_tree
from factbound.reading.html.tree import flatten_inline, mark_embedded, parse
from factbound.reading.identity import iso_date

with warnings.catch_warnings(action="ignore"):  # about a SOCKS package that only its own fetcher would use
    import trafilatura

_CHALLENGE = re.compile(
    r"(?i)you(?: are|.re) not a (?:ro)?bot|verifying you are|bot (?:check|detection|verification)|"
    r"just a moment|checking (?:if the site|your browser)|"
    r"(?:verify|confirm)\w* (?:that )?you(?: are|.re) (?:a )?(?:human|not a)|are you a (?:ro)?bot|"
    r"(?:complete|solve) the (?:captcha|security check)|access denied|attention required|unusual traffic|"
    r"pardon our interruption|request (?:was |has been )?blocked|安全验证|人机验证"
)
_NEEDS_SCRIPT = re.compile(
    r"(?i)(?:enable|requires?|turn on|activate) javascript|javascript (?:is|must)|^loading\W*$"
)
_SHORT_PAGE = 600
# trafilatura drops these too, but only after several passes over them.
_NO_MAIN_TEXT = ("head", "nav", "footer", "img", "source", "input", "link", "meta")
_NOT_A_WORD = re.compile(r"\W+")
_STRUCTURED = {
    "published": re.compile(r'"datePublished"\s*:\s*"([^"]+)"'),
    "publisher": re.compile(r'"publisher"\s*:\s*\{(?:[^{}]|\{[^{}]*\}){0,600}?"name"\s*:\s*"([^"\\]+)"'),
}


def read_article(data: bytes, location: str, charset: str | None) -> DocumentBuilder:
    markup = decode(mark_embedded(data), charset)
    root = parse(markup)
    flatten_inline(root, markup, Counter(), web=True)
    builder = DocumentBuilder()
    read_tree(root, _base(root, location), builder)
    builder.skipped.clear()
    _require_content(builder, has_script="<script" in markup.lower())
    stated = {name: found[1] for name, pattern in _STRUCTURED.items() if (found := pattern.search(markup))}
    times = root.xpath("//*[@itemprop='datePublished']/@content | //time/@datetime")
    builder.published = builder.published or iso_date(stated.get("published") or next(iter(times), ""))
    builder.publisher = builder.publisher or tidy(stated.get("publisher", "")) or None
    etree.strip_tags(root, "math")
    etree.strip_elements(root, *_NO_MAIN_TEXT, with_tail=False)
    main = trafilatura.extract(root, fast=True, favor_recall=True, include_comments=False) or ""
    builder.blocks = _main_blocks(builder.blocks, _letters(main)) or builder.blocks
    return builder


def _base(root: HtmlElement, location: str) -> str:
    try:
        return urljoin(location, str(root.xpath("string(//base/@href)")))
    except ValueError:
        return location


def _require_content(builder: DocumentBuilder, *, has_script: bool) -> None:
    text = " ".join(block.text for block in builder.blocks if block.linked * 2 < len(block.text))
    if len(text) > _SHORT_PAGE or any(block.grid for block in builder.blocks):
        return
    if _CHALLENGE.search(f"{builder.title} {text}"):
        raise UnreadableError("the site sent a bot challenge in place of the page")
    has_content = any(block.kind != "heading" for block in builder.blocks)
    if _NEEDS_SCRIPT.search(text) or (has_script and not has_content):
        raise UnreadableError("the page shows its content only by running scripts")
    if not has_content:
        raise UnreadableError("the page holds no text or pictures")


def _letters(text: str) -> str:
    return _NOT_A_WORD.sub("", text)


def _main_blocks(blocks: list[RawBlock], main: str) -> list[RawBlock]:
    """Paragraphs that the main text holds, and the tables and pictures that stand among them."""
    kept: set[int] = set()
    anchors: list[int] = []
    cursor = 0
    for place, block in enumerate(blocks):
        letters = _letters(" ".join(block.grid.rows[-1]) if block.grid else block.text)
        if block.kind == "picture" or not letters:
            continue
        if len(letters) < 30:  # "Share" occurs somewhere in any long text, so it must come next
            found = main.find(letters, cursor, cursor + len(letters) + 30)
        elif (found := main.find(letters[:40], cursor)) < 0 and (found := main.find(letters[:40])) < 0:
            found = main.find(letters[-40:]) - len(letters) if letters[-40:] in main[len(letters) :] else -1
        if found >= 0:
            kept.add(place)
            cursor = found + len(letters)
            anchors += [place] if len(letters) >= 30 or block.grid else []
    if not anchors:
        return []
    titles = [
        place
        for place in range(anchors[0])
        if blocks[place].kind == "heading" and blocks[place].outline[-1][0] == 1
    ]
    first, last = (titles[-1] if titles else max(anchors[0] - 1, 0)), max(kept)
    for place, block in enumerate(blocks):
        captioned = bool(block.text) and first <= place <= last + 2
        among = first <= place <= last + 1 and bool(kept & {place - 2, place - 1, place + 1, place + 2})
        if (block.kind in ("picture", "table") or block.style in ("code", "formula")) and (
            captioned or among
        ):
            kept.add(place)
    return [block for place, block in enumerate(blocks) if place in kept]
