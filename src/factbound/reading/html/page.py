"""A whole HTML page, and what it says about itself."""

import re
from itertools import takewhile

from lxml.html import HtmlElement

from factbound.reading.characters import decode, tidy
from factbound.reading.draft import Draft
from factbound.reading.html.tree import flatten_inline, mark_embedded, parse, text_of
from factbound.reading.html.walker import Walker
from factbound.reading.parts import Part

_DATES = ("article:published_time", "citation_publication_date", "citation_date", "dc.date", "date")
_PUBLISHERS = ("og:site_name", "citation_journal_title", "citation_publisher", "dc.publisher", "publisher")
_DATE = re.compile(r"[12]\d{3}(?:[-/]\d\d){0,2}")
_SEPARATOR = re.compile(r"\s[|–—·:-]\s")


def read_html(data: bytes, location: str, charset: str | None = None) -> Draft:
    return read_markup(decode(mark_embedded(data), charset), location)


def read_markup(markup: str, base: str, draft: Draft | None = None) -> Draft:
    """Read HTML into a new draft, or onto the end of one."""
    draft = draft or Draft()
    if markup.strip():
        root = parse(markup)
        flatten_inline(root, markup)
        read_tree(root, base, draft)
    return draft


def read_tree(root: HtmlElement, base: str, draft: Draft) -> None:
    start = len(draft.parts)
    Walker(draft, base).walk(root)
    _mark_masthead(draft.parts[start:])
    meta = {
        (element.get("name") or element.get("property") or "").lower(): tidy(element.get("content", ""))
        for element in root.iter("meta")
    }
    draft.language = draft.language or root.get("lang") or root.get("xml:lang")
    draft.published = draft.published or iso_date(next(filter(None, map(meta.get, _DATES)), ""))
    named = (name for name in map(meta.get, _PUBLISHERS) if name and "://" not in name)
    draft.publisher = draft.publisher or next(named, None)
    draft.title = draft.title or meta.get("citation_title") or _title(root, draft, meta.get("og:title", ""))


def _mark_masthead(parts: list[Part]) -> None:
    """Fragments and logos among links, above a page's first heading, belong to the site."""
    above = list(takewhile(lambda part: part.kind != "heading", parts))
    if len(above) < len(parts) and any(part.linked for part in above):
        for part in above:
            part.furniture |= part.kind != "table" and len(part.text) < 80


def iso_date(text: str) -> str | None:
    found = _DATE.match(text)
    return found[0].replace("/", "-") if found else None


def _title(root: HtmlElement, draft: Draft, shared_as: str) -> str:
    """The <title>, without the site's name where a heading shows which part is the page's own."""
    element = root.find(".//title")
    title = "" if element is None else tidy(text_of(element))
    for own in (*(part.text for part in draft.parts if part.kind == "heading"), shared_as):
        if title.startswith(own) and _SEPARATOR.match(title, len(own)):
            return own
    return title or shared_as
