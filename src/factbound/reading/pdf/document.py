"""A whole PDF."""

import re
from contextlib import closing

import pypdfium2 as pdfium

from factbound.core.errors import MissingExtraError, UnreadableError
from factbound.reading.builder import DocumentBuilder
from factbound.reading.characters import RIGHT_TO_LEFT
from factbound.reading.formats import can_read_scans
from factbound.reading.pdf import scans
from factbound.reading.pdf.engine import LOCK, draw, locator_of, opened
from factbound.reading.pdf.figures import caption_tables, drop_repeated_images, take_figures
from factbound.reading.pdf.flow import Flow
from factbound.reading.pdf.geometry import Box, Page, Region
from factbound.reading.pdf.glyphs import read_page
from factbound.reading.pdf.layout import (
    body_size,
    drop_running_heads,
    paragraphs,
    reading_order,
    separate_columns,
)
from factbound.reading.pdf.tables import take_tables

MAX_PAGES = 20_000
_MADE_UP_TITLE = re.compile(r"(?i)untitled|^microsoft \w+ -|^\(?anonymous|presentation$|\.\w{2,4}$|^\S*$")


def read(data: bytes) -> DocumentBuilder:
    draft = DocumentBuilder()
    with opened(data) as document:
        with LOCK:
            count, stated_title = len(document), document.get_metadata_value("Title")
        if count > MAX_PAGES:
            raise UnreadableError(f"it has more than the limit of {MAX_PAGES:,} pages")
        pages = _pages(document, count, draft)
    body = body_size(pages)
    drop_running_heads(pages, body)
    drop_repeated_images(pages)
    laid_out = [(page.number, region) for page in pages for region in _regions(page, body)]
    flow = Flow(draft, [region for _, region in laid_out], body)
    for draft.page, region in laid_out:
        flow.write(region)
    if not draft.blocks:
        raise UnreadableError("; ".join(draft.skipped) or "it holds no text or pictures")
    opening = [part for part in draft.blocks if part.kind == "heading" and part.page == pages[0].number]
    largest = min(opening, key=lambda part: part.outline[-1][0]).text if opening else ""
    draft.title = largest if _MADE_UP_TITLE.search(stated_title) else stated_title
    return draft


def _pages(document: pdfium.PdfDocument, count: int, draft: DocumentBuilder) -> list[Page]:
    pages = []
    damaged: list[int] = []
    scanned: list[int] = []
    for number in range(1, count + 1):
        try:
            with LOCK, closing(document[number - 1]) as loaded:
                page, size = read_page(loaded, number), loaded.get_size()
                is_scan = scans.is_scan(page)
                image = draw(loaded, side=scans.SCAN_SIDE) if is_scan and can_read_scans() else None
        except pdfium.PdfiumError:
            damaged.append(number)
            continue
        if image:
            page = Page(number, Box(0, 0, *size), scans.read_scan(image, size[0]), is_scan=True)
        if is_scan and not image:
            scanned.append(number)
        else:
            pages.append(page)
    if damaged:
        draft.skipped.append(f"{_named(damaged)}: damaged")
    if scanned:
        draft.skipped.append(
            f"{_named(scanned)}: a scan with no text. {MissingExtraError('Reading it', 'ocr')}"
        )
    blank = [
        page.number for page in pages if not (page.lines or page.images or page.drawings or page.is_scan)
    ]
    if blank:  # pdfium gives a page whose content is corrupt as an empty one
        draft.skipped.append(f"{_named(blank)}: blank or damaged")
    return pages


def _named(numbers: list[int]) -> str:
    more = f" and {len(numbers) - 8} more" if len(numbers) > 8 else ""
    return ("page " if len(numbers) == 1 else "pages ") + ", ".join(map(str, numbers[:8])) + more


def _regions(page: Page, body: float) -> list[Region]:
    leftward = sum(bool(RIGHT_TO_LEFT.search(line.text)) for line in page.lines) * 2 > len(page.lines)
    if page.is_scan:
        if not page.lines:
            return [Region([], page.box, locator=locator_of(page.number, None))]
        ordered = reading_order([Region([line], line.box) for line in page.lines])
        return paragraphs([region.lines[0] for region in ordered])
    page.lines = separate_columns(page.lines)
    figures = take_figures(page, body)
    tables, lines = take_tables(page.lines)
    text = caption_tables(page, tables, paragraphs(lines), body)
    return reading_order(text + tables + figures, leftward=leftward)
