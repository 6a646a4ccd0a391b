"""Anyone's HTML or Markdown report, as one page that needs no other file, and as text with pictures."""

import asyncio
import base64
import mimetypes
import os
import re
from collections.abc import Awaitable, Callable
from importlib.resources import files
from pathlib import Path
from urllib.parse import unquote

from lxml import etree
from lxml.html import HTMLParser

from factbound.agent.tools import for_model
from factbound.core.documents import Paragraph, Table
from factbound.core.errors import UnreadableError
from factbound.reading import load_picture, read_bytes
from factbound.reading.characters import decode
from factbound.reading.files import read_within
from factbound.reading.html.images import image_source, is_url

Fetch = Callable[[str], Awaitable[bytes]]

MARKDOWN, HTML = (".md", ".markdown", ".txt"), (".html", ".htm")
MOST_PICTURES = 30
PICTURE_PIXELS = 1_000_000


def text_of(path: Path) -> str:
    return decode(read_within(path, path.resolve().parent))


def markdown_page(text: str) -> str:
    from markdown_it import MarkdownIt

    style = (files(__package__) / "templates" / "markdown.css").read_text("utf-8")
    body = MarkdownIt("commonmark").enable(["table", "strikethrough"]).render(text)
    return f'<!doctype html><html><head><meta charset="utf-8"><style>{style}</style></head><body>{body}'


async def whole_page(html: str, folder: Path, fetch: Fetch | None) -> str:
    """With its pictures and style sheets inside. A broken link stays broken: that is the report's fault."""
    root = etree.fromstring(html.encode(), HTMLParser(encoding="utf-8", huge_tree=True))
    if root is None:
        raise UnreadableError("The report is empty.")
    for element in root.xpath("//img | //link[@href][contains(@rel, 'stylesheet')]"):
        name = "src" if element.tag == "img" else "href"
        address = image_source(element) if name == "src" else element.get(name).strip()
        if address and not address.startswith("data:") and (data := await _linked(address, folder, fetch)):
            guess = mimetypes.guess_type(re.split("[?#]", address)[0])[0]
            kind = "text/css" if name == "href" else guess or "image/png"
            # Other sizes and lazy copies would be chosen before it.
            for other in [key for key in element.attrib if "src" in key or key.startswith("data-")]:
                del element.attrib[other]
            if element.getparent().tag == "picture":
                etree.strip_tags(element.getparent(), "source")
            element.set(name, f"data:{kind};base64,{base64.b64encode(data).decode()}")
    return str(etree.tostring(root, method="html", encoding="unicode", doctype="<!doctype html>"))


async def _linked(address: str, folder: Path, fetch: Fetch | None) -> bytes | None:
    """What we may not get is refused, since the report would be marked down for our reasons."""
    address = f"https:{address}" if address.startswith("//") else address
    path = Path(os.path.normpath(folder.absolute() / unquote(re.split("[?#]", address)[0])))
    if is_url(address) and not fetch:
        raise UnreadableError(f"It shows {address[:100]}. Save that beside the report, or pass --fetch.")
    if not is_url(address) and not path.is_relative_to(os.path.normpath(folder.absolute())):
        raise UnreadableError(f"It shows {address[:100]}, outside its folder. Save that beside the report.")
    try:
        return await (
            fetch(address) if fetch and is_url(address) else asyncio.to_thread(read_within, path, folder)
        )
    except UnreadableError:
        return None


def interleaved(html: str) -> tuple[str, list[bytes]]:
    """The text, with a numbered mark where each picture stands."""
    data = html.encode()
    lines: list[str] = []
    pictures: list[bytes] = []
    shown: tuple[str, ...] = ()
    for block in read_bytes(data, "report.html", media_type="text/html; charset=utf-8").blocks:
        new = [(n, title) for n, title in enumerate(block.headings, 1) if shown[:n] != block.headings[:n]]
        lines += [f"{'#' * depth} {title}" for depth, title in new]
        shown = block.headings
        if isinstance(block, Paragraph):
            lines.append(block.text)
        elif isinstance(block, Table):
            rows = (f"| {' | '.join(row)} |" for row in (block.columns, *block.rows))
            lines.append("\n".join([f"{block.label} {block.caption}".strip(), *rows]))
        else:
            mark = f"[A picture, not attached: only the first {MOST_PICTURES} are]"
            if len(pictures) < MOST_PICTURES:
                try:
                    pictures.append(for_model(load_picture(block, data, None), PICTURE_PIXELS))
                    mark = f"[Picture {len(pictures)} stands here]"
                except UnreadableError:
                    mark = "[A broken picture]"
            lines.append(" ".join(filter(None, (mark, block.label, block.text, block.credit))))
    return "\n\n".join(lines), pictures
