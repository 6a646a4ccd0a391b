"""A whole PDF: its pages are read, laid out and written into a document."""

import re
from contextlib import closing

import pypdfium2 as pdfium

from factbound.core.errors import UnreadableError
from factbound.reading.builder import DocumentBuilder
from factbound.reading.characters import RIGHT_TO_LEFT, tidy
from factbound.reading.identity import FrontMatter
from factbound.reading.pdf import scans
from factbound.reading.pdf.figures import caption_tables, drop_repeated_images, take_figures
from factbound.reading.pdf.flow import Flow
from factbound.reading.pdf.headings import title_of
from factbound.reading.pdf.layout import (
    body_type,
    drop_running_heads,
    paragraphs,
    reading_order,
    separate_columns,
)
from factbound.reading.pdf.lines import read_page
from factbound.reading.pdf.page import LOCK, Page, Region, draw, opened
from factbound.reading.pdf.tables import carry_headers, take_tables
from factbound.runtime.events import Event, progress

MAX_PAGES = 20_000
_BALLOON = re.compile(
    r"(?:Comment(?:ed)? \[\w+\]|Deleted):"
)  # of a Word file that was printed with its markup


def read(data: bytes) -> DocumentBuilder:
    draft = DocumentBuilder()
    with opened(data) as document:
        with LOCK:
            count, stated = len(document), document.get_metadata_dict()
        if count > MAX_PAGES:
            raise UnreadableError(f"it has more than the limit of {MAX_PAGES:,} pages")
        pages = _pages(document, count, draft)
    body, font = body_type(pages)
    draft.title = title_of(pages, stated["Title"], body)
    cover = [tidy(line.text) for page in pages[:4] for line in page.lines]
    heads = drop_running_heads(pages, body)
    draft.front = FrontMatter(tidy(stated["Author"]), stated["CreationDate"][2:6], cover, heads)
    drop_repeated_images(pages)
    regions = [(page, _regions(page, body, font)) for page in pages]
    carry_headers(regions)
    for kind in sorted({kind for page in pages for kind in page.left_out}):
        draft.skipped.append(
            f"{_named([page.number for page in pages if kind in page.left_out])}: {kind} left out"
        )
    Flow(draft, regions, body).write()
    if not draft.blocks:
        raise UnreadableError("; ".join(draft.skipped) or "it holds no text or pictures")
    return draft


def _pages(document: pdfium.PdfDocument, count: int, draft: DocumentBuilder) -> list[Page]:
    pages = []
    damaged: list[int] = []
    for number in range(1, count + 1):
        try:
            with LOCK, closing(document[number - 1]) as loaded:
                pages.append(read_page(loaded, number))
        except pdfium.PdfiumError:
            damaged.append(number)
    scanned = [place for place, page in enumerate(pages) if scans.is_scan(page)]
    for done, place in enumerate(scanned):
        progress.get()(Event(kind="indexing", message="Reading scanned pages", done=done, total=len(scanned)))
        with LOCK, closing(document[pages[place].number - 1]) as loaded:
            image = draw(loaded, side=scans.SCAN_SIDE)
        pages[place] = scans.read_scan(image, pages[place])
    if damaged:
        draft.skipped.append(f"{_named(damaged)}: damaged")
    blank = [
        page.number for page in pages if not (page.lines or page.images or page.drawings or page.is_scan)
    ]
    if blank:  # pdfium gives a page whose content is corrupt as an empty one
        draft.skipped.append(f"{_named(blank)}: blank or damaged")
    return pages


def _named(numbers: list[int]) -> str:
    more = f" and {len(numbers) - 8} more" if len(numbers) > 8 else ""
    return ("page " if len(numbers) == 1 else "pages ") + ", ".join(map(str, numbers[:8])) + more


def _regions(page: Page, body: float, font: str) -> list[Region]:
    leftward = sum(bool(RIGHT_TO_LEFT.search(line.text)) for line in page.lines) * 2 > len(page.lines)
    figures = [] if page.is_scan else take_figures(page, body, font)
    tables = scans.take_tables(page) if page.is_scan else take_tables(page)
    lines = scans.in_order(page.lines, leftward=leftward) if page.is_scan else separate_columns(page.lines)
    found = paragraphs(lines)
    text = [region for region in found if not _BALLOON.match(region.lines[0].text)]
    if len(text) < len(found):
        page.left_out.add("comments")
    text = caption_tables(page, tables, text, body)
    whole = scans.take_picture(page, text) if page.is_scan else []
    return reading_order(text + tables + figures, leftward=leftward) + whole
