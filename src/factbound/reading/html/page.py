"""HTML pages and what they say about themselves, and Markdown and EPUB, which are read as HTML."""

import re
from functools import cache
from itertools import takewhile
from typing import TYPE_CHECKING

from lxml.html import HtmlElement

from factbound.core.errors import UnreadableError
from factbound.reading.blocks import RawBlock
from factbound.reading.builder import DocumentBuilder
from factbound.reading.characters import decode, tidy
from factbound.reading.html.images import MEMBER
from factbound.reading.html.tree import flatten_inline, mark_embedded, parse, text_of
from factbound.reading.html.walker import Walker
from factbound.reading.identity import iso_date
from factbound.reading.limits import open_archive
from factbound.reading.marks import COMMENTS, STRUCK
from factbound.reading.office import beside, member_tree

if TYPE_CHECKING:
    from markdown_it import MarkdownIt

_DATES = ("article:published_time", "citation_publication_date", "citation_date", "dc.date", "date")
_PUBLISHERS = ("og:site_name", "citation_journal_title", "citation_publisher", "dc.publisher", "publisher")
_SEPARATOR = re.compile(r"\s[|–—·:-]\s")


def read_html(data: bytes, location: str, charset: str | None = None) -> DocumentBuilder:
    return read_markup(decode(mark_embedded(data), charset), location)


def read_markup(markup: str, base: str, builder: DocumentBuilder | None = None) -> DocumentBuilder:
    """Read HTML into a new builder, or onto the end of one."""
    builder = builder or DocumentBuilder()
    if markup.strip():
        root = parse(markup)
        flatten_inline(root, markup, builder.left_out)
        read_tree(root, base, builder)
    return builder


def read_tree(root: HtmlElement, base: str, builder: DocumentBuilder) -> None:
    start = len(builder.blocks)
    Walker(builder, base).walk(root)
    _mark_masthead(builder.blocks[start:])
    meta = {
        (element.get("name") or element.get("property") or "").lower(): tidy(element.get("content", ""))
        for element in root.iter("meta")
    }
    builder.language = builder.language or root.get("lang") or root.get("xml:lang")
    builder.published = builder.published or iso_date(next(filter(None, map(meta.get, _DATES)), ""))
    named = (name for name in map(meta.get, _PUBLISHERS) if name and "://" not in name)
    builder.publisher = builder.publisher or next(named, None)
    builder.title = (
        builder.title or meta.get("citation_title") or _title(root, builder, meta.get("og:title", ""))
    )


def _mark_masthead(blocks: list[RawBlock]) -> None:
    """Marks short blocks above the first heading as furniture, if there are links among them."""
    above = list(takewhile(lambda block: block.kind != "heading", blocks))
    if len(above) < len(blocks) and any(block.linked for block in above):
        for block in above:
            block.furniture |= block.kind != "table" and len(block.text) < 80


def _title(root: HtmlElement, builder: DocumentBuilder, shared_as: str) -> str:
    """The <title>, without the site's name where a heading shows which part is the page's own."""
    element = root.find(".//title")
    title = "" if element is None else tidy(text_of(element))
    for own in (*(block.text for block in builder.blocks if block.kind == "heading"), shared_as):
        if title.startswith(own) and _SEPARATOR.match(title, len(own)):
            return own
    return title or shared_as


_FRONT_MATTER = re.compile(r"\s*---[ \t]*\n(\w[\w-]*:.*?)\n(?:---|\.\.\.)[ \t]*\n", re.DOTALL)
_FIELD = re.compile(r"^(\w+):[ \t]*[\"']?(.+?)[\"']?[ \t]*$", re.MULTILINE)
_NOTE_MARK = re.compile(r"(?<=[\w.,;)%])\[\^[\w-]+\](?=[\s.,;]|$)|^\[\^[\w-]+\]: ", re.MULTILINE)
_EXTENSION = re.compile(
    r"(?P<code>^ *(?P<fence>```+|~~~+)(?s:.*?)(?:^ *(?P=fence)|\Z)|`[^`\n]+`|^(?: {4}|\t)(?![-*+\d]).*)|"
    r"(?P<html><!--(?s:.{0,5000}?)-->)|"
    r"(?P<comment>^%%(?s:.{0,20000}?)%%|(?<![\d%])%%(?:.|\n(?!\n)){0,2000}?%%|^%%$(?s:.*)|"
    r"\{>>(?s:.{0,5000}?)<<\}|^\[(?://|"
    r"comment)\]: .*)|"
    r"(?P<deleted>\{--(?s:.{0,5000}?)--\})|\{~~[^~]{0,5000}~>(?P<replacement>[^~]{0,5000})~~\}|"
    r"(?:\{\+\+|\{?(?<![\w=])==(?=\w))(?P<kept>[^=+\n]{1,500})(?:\+\+\}|(?<! )==\}?)|"
    r"!?\[\[(?P<link>[^\W\d_][^\[\]\n]{0,300}|\d{4}-[^\[\]\n]{0,300})\]\](?!\()",
    re.MULTILINE,
)
_EMBEDDED_PICTURE = re.compile(r"(?i)!\[\[[^|]+\.(?:png|jpe?g|gif|webp|svg)\b")


@cache
def _parser() -> "MarkdownIt":
    from markdown_it import MarkdownIt

    return MarkdownIt("commonmark", {"maxNesting": 100}).enable(["table", "strikethrough"])


def read_markdown(data: bytes, location: str, charset: str | None = None) -> DocumentBuilder:
    text = re.sub(r"\r\n?", "\n", decode(mark_embedded(data, drawings=False), charset))
    builder = DocumentBuilder()
    if front := _FRONT_MATTER.match(text):
        fields = {name.lower(): value for name, value in _FIELD.findall(front[1])}
        builder = DocumentBuilder(
            fields.get("title", ""), iso_date(fields.get("date", "")), fields.get("publisher")
        )
        text = text[front.end() :]
    return read_markup(markdown_html(text, builder), location, builder)


def markdown_html(text: str, builder: DocumentBuilder) -> str:
    """HTML from Markdown, also with the comments and links of Obsidian and the edits of CriticMarkup."""

    def plain(found: re.Match[str]) -> str:
        kind = found.lastgroup
        builder.left_out[COMMENTS] += kind == "comment" or (
            kind == "html" and found[0].rstrip("-> \n").endswith(".")
        )
        builder.left_out[STRUCK] += kind in ("deleted", "replacement")
        if kind == "link":
            name = found["link"].rpartition("|")[2].replace("#", " ").strip()
            return f"![](<{found['link'].partition('|')[0]}>)" if _EMBEDDED_PICTURE.match(found[0]) else name
        return (
            found[0] if kind in ("code", "html") else found[kind] if kind in ("kept", "replacement") else ""
        )

    return str(_parser().render(_NOTE_MARK.sub("", _EXTENSION.sub(plain, text.replace("\0", "")))))


def read_epub(data: bytes) -> DocumentBuilder:
    archive = open_archive(data)
    paths = member_tree(archive, "META-INF/container.xml").xpath("//@full-path") or [""]
    package = member_tree(archive, paths[0])
    title, date, publisher, language = (
        package.findtext(f".//{{*}}{name}") for name in ("title", "date", "publisher", "language")
    )
    builder = DocumentBuilder(title or "", iso_date(date or ""), publisher, language)
    items = {item.get("id"): item for item in package.iter("{*}item")}
    locked = {beside("", name) for name in member_tree(archive, "META-INF/encryption.xml").xpath("//@URI")}
    for entry in package.iter("{*}itemref"):
        item = items.get(entry.get("idref"))
        if item is None or "html" not in item.get("media-type", "") or "nav" in item.get("properties", ""):
            continue
        member = beside(paths[0], item.get("href", ""))
        if member in locked:
            raise UnreadableError("the book is encrypted (DRM)")
        if member in archive.NameToInfo:
            builder.anchor, builder.outline = None, ()
            read_markup(decode(archive.read(member)), MEMBER + member, builder)
        else:
            builder.skipped.append(f"chapter {member}: it is missing from the book")
    return builder
