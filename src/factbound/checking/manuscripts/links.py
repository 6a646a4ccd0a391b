"""Reads a report so that its citations survive: each link becomes a mark such as [L7] in the text."""

import io
import re
from contextlib import closing
from ctypes import byref, c_int, create_string_buffer

from lxml import etree
from lxml.html import HtmlElement

from factbound.core.documents import Document
from factbound.reading import formats, read_bytes
from factbound.reading.characters import decode
from factbound.reading.html.tree import parse

URL = re.compile(r"https?://(?:[^\s<>\"()\[\]，。；）】]|\([^\s()]*\))+(?<![.,;:!?'’”])")
_ONLY_A_MARK = re.compile(r"[\W\d_]*|(?i:\W*(?:sources?|link|here|ref)\W*\d*\W*)|\S+\.[a-z]{2,}(?:/\S*)?")
_FOOTNOTE = re.compile(r"\[\^([\w-]+)\](:?)")
_NOTE_NUMBERS = re.compile(r"\[?\d{1,3}(?:[,–-] ?\d{1,3})*\]?")


class Links:
    """The addresses that a report cites, by their marks."""

    def __init__(self) -> None:
        self.by_mark: dict[str, str] = {}
        self._marks: dict[str, str] = {}

    def mark(self, address: str) -> str:
        address = address.partition("#")[0]
        mark = self._marks.setdefault(address, f"L{len(self._marks) + 1}")
        self.by_mark[mark] = address
        return f"[{mark}]"


def read_with_links(data: bytes, name: str, links: Links) -> tuple[Document, list[tuple[int, str, str]]]:
    """The document, and for a PDF each link's page, text and mark, since its text cannot be rewritten."""
    document = read_bytes(data, name)
    match document.source.media_type:
        case formats.PDF:
            return document, [(page, text, links.mark(address)) for page, text, address in _pdf_links(data)]
        case formats.HTML:
            markup = decode(data)
        case formats.MARKDOWN:
            markup = _from_markdown(decode(data))
        case formats.WORD:
            import mammoth

            markup = mammoth.convert_to_html(io.BytesIO(data), convert_image=lambda image: []).value
        case _:
            return document, []
    root = parse(markup)
    _mark_links(root, links)
    marked = read_bytes(
        etree.tostring(root, method="html"), "report.html", media_type="text/html; charset=ascii"
    )
    return marked.model_copy(update={"source": document.source}), []


def _from_markdown(text: str) -> str:
    from markdown_it import MarkdownIt

    text = re.sub(r"\A\s*---\r?\n\w[\w-]*:.*?\n---\r?\n", "", text, flags=re.DOTALL)
    numbers: dict[str, int] = {}

    def note(found: re.Match[str]) -> str:
        number = numbers.setdefault(found[1], len(numbers) + 1)
        return f"\n\\[N{number}] " if found[2] else f"\\[N{number}]"

    # Entries of a reference list are often typed on lines of their own, with no blank line between.
    text = re.sub(r"(?m)^(?=\[\d+\](?!:))", "\n", _FOOTNOTE.sub(note, text))
    text = re.sub(r"(?m)^\[(\d+)\]: *(?=\S)", r"\n[\1] ", text)
    return str(MarkdownIt("commonmark").enable("table").render(text))


def _mark_links(root: HtmlElement, links: Links) -> None:
    targets = {element.get("id"): element for element in root.xpath("//*[@id]")}
    marks = {}
    for link in root.xpath("//a[@href]"):
        address = link.get("href").strip()
        if address.startswith("#") and (note := targets.get(address[1:])) is not None and _is_mark(link):
            text = " ".join([*note.xpath(".//a/@href"), *note.itertext()])
            marks[link] = "".join(map(links.mark, dict.fromkeys(URL.findall(text)[:3])))
        elif URL.match(address):
            marks[link] = links.mark(address)
    for link, mark in marks.items():
        if _is_mark(link):
            number = (
                _text(link).strip("[] ") if link.getprevious() is None and not link.getparent().text else ""
            )
            link.clear(keep_tail=True)
            link.text = f"[{number}]" if number.isdigit() else ""
        link.tail = mark + (link.tail or "")
        link.tag = "span"
    for raised in root.iter("sup"):
        # After a digit or a unit it is an exponent; after a word or a stop, a citation.
        text, previous = _text(raised), raised.getprevious()
        before = (raised.getparent().text if previous is None else previous.tail) or ""
        if "[" in text or (
            _NOTE_NUMBERS.fullmatch(text) and re.search(r"(?:[.,;%)”\"]|[^\W\d]{4})$", before)
        ):
            raised.clear(keep_tail=True)
            raised.tag, raised.text = "span", text if "[" in text else f"[{text}]"
    for listed in root.iter("ol"):
        first = int(start) if (start := listed.get("start", "")).isdecimal() else 1
        for place, item in enumerate(listed.iterchildren("li"), first):
            holder = item[0] if len(item) and item[0].tag == "p" and not (item.text or "").strip() else item
            holder.text = f"{place}. {holder.text or ''}"


def _text(element: HtmlElement) -> str:
    return "".join(element.itertext()).strip()


def _is_mark(link: HtmlElement) -> bool:
    """Whether its text only points to the source, and is no part of the sentence."""
    text, previous = _text(link), link.getprevious()
    before = (link.getparent().text if previous is None else previous.tail) or ""
    bracketed = before.endswith(("(", "（")) and (link.tail or "").startswith((")", "）"))
    amount = re.search(r"[%$€£]|\d{4}|\d[.]\d", text) and not URL.match(text)
    return bracketed or bool(_ONLY_A_MARK.fullmatch(text) and not amount)


def _pdf_links(data: bytes) -> list[tuple[int, str, str]]:
    from pypdfium2 import raw

    from factbound.reading.pdf.page import LOCK, opened

    found = []
    with opened(data) as document, LOCK:
        for number in range(len(document)):
            with closing(document[number]) as page, closing(page.get_textpage()) as text:
                place, link, box = c_int(0), raw.FPDF_LINK(), raw.FS_RECTF()
                while raw.FPDFLink_Enumerate(page, byref(place), byref(link)):
                    address = create_string_buffer(4096)
                    raw.FPDFAction_GetURIPath(document, raw.FPDFLink_GetAction(link), address, len(address))
                    url = URL.match(address.value.decode(errors="replace"))
                    if url and raw.FPDFLink_GetAnnotRect(link, byref(box)):
                        low, high = sorted((box.bottom, box.top))
                        middle, inset = (low + high) / 2, (high - low) / 8
                        words = text.get_text_bounded(
                            box.left + 1, middle - inset, box.right - 1, middle + inset
                        )
                        found.append((number + 1, " ".join(words.split()), url[0]))
    return found
