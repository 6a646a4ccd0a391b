"""A whole HTML page, and what it says about itself."""

import re

from lxml.html import HtmlElement

from factbound.reading.characters import decode, tidy
from factbound.reading.draft import Draft
from factbound.reading.html.tree import flatten_inline, mark_embedded, parse, text_of
from factbound.reading.html.walker import Walker

_DATES = ("article:published_time", "citation_publication_date", "citation_date", "dc.date", "date")
_PUBLISHERS = ("og:site_name", "citation_journal_title", "citation_publisher", "dc.publisher", "publisher")
_DATE = re.compile(r"\d{4}(?:[-/]\d\d){0,2}")
_SEPARATOR = re.compile(r"\s[|–—·-]\s")


def read_html(data: bytes, location: str, charset: str | None = None) -> Draft:
    return read_markup(decode(mark_embedded(data), charset), location)


def read_markup(markup: str, base: str, draft: Draft | None = None) -> Draft:
    """Read HTML into a new draft, or onto the end of one."""
    draft = draft or Draft()
    if markup.strip():
        root = parse(markup)
        flatten_inline(root)
        read_tree(root, base, draft)
    return draft


def read_tree(root: HtmlElement, base: str, draft: Draft) -> None:
    Walker(draft, base).walk(root)
    meta = {
        (element.get("name") or element.get("property") or "").lower(): tidy(element.get("content", ""))
        for element in root.iter("meta")
    }
    draft.language = draft.language or root.get("lang") or root.get("xml:lang")
    draft.published = draft.published or iso_date(next(filter(None, map(meta.get, _DATES)), ""))
    draft.publisher = draft.publisher or next(filter(None, map(meta.get, _PUBLISHERS)), None)
    draft.title = draft.title or meta.get("citation_title") or _title(root, draft) or meta.get("og:title", "")


def iso_date(text: str) -> str | None:
    found = _DATE.match(text)
    return found[0].replace("/", "-") if found else None


def _title(root: HtmlElement, draft: Draft) -> str:
    """The <title>, without the site's name where a heading shows which part is the page's own."""
    element = root.find(".//title")
    title = "" if element is None else tidy(text_of(element))
    for part in draft.parts:
        if part.kind == "heading" and title.startswith(part.text) and _SEPARATOR.match(title, len(part.text)):
            return part.text
    return title
