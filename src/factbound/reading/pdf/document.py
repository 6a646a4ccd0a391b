"""A whole PDF: its pages are read, laid out and written into a document."""

import re
from collections.abc import Iterator, Sequence
from contextlib import closing
from typing import TYPE_CHECKING, TypeVar

import pypdfium2 as pdfium

from factbound.core.errors import UnreadableError
from factbound.reading.builder import DocumentBuilder
from factbound.reading.characters import RIGHT_TO_LEFT, tidy
from factbound.reading.identity import FrontMatter
from factbound.reading.marks import STRUCK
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
from factbound.reading.pdf.page import LOCK, Page, PageFrame, Region, draw, opened
from factbound.reading.pdf.tables import carry_headers, take_tables
from factbound.runtime.events import Event, progress

if TYPE_CHECKING:
    from PIL.Image import Image

Item = TypeVar("Item")

MAX_PAGES = 20_000
_PAGES_AN_EVENT = 25
_MAX_COVER_LENGTH = 700
# In the margin of a Word file that was printed with its markup.
_BALLOON = re.compile(r"(?:Comment(?:ed)? \[\w+\]|Deleted):")


def read(data: bytes) -> DocumentBuilder:
    builder = DocumentBuilder()
    with opened(data) as document:
        with LOCK:
            count, stated = len(document), document.get_metadata_dict()
            builder.skipped += _unread_parts(document)
        if count > MAX_PAGES:
            raise UnreadableError(f"it has more than the limit of {MAX_PAGES:,} pages")
        pages = _pages(document, count, builder)
        body, font = body_type(pages)
        opening = [_cover(document, pages[0], body), *pages[1:4]] if pages else []
        builder.title = title_of(opening, stated["Title"], body)
        cover = [tidy(line.text) for page in pages[:4] for line in page.lines]
        heads = drop_running_heads(pages, body)
        builder.front = FrontMatter(tidy(stated["Author"]), stated["CreationDate"][2:6], cover, heads)
        drop_repeated_images(pages)
        laid_out = _with_progress(pages, "Finding tables and figures", _PAGES_AN_EVENT)
        regions = [(page, _regions(page, body, font)) for page in laid_out]
        outlined = [(page, region) for page, own in regions for region in own if region.is_outlined]
        for page, chart in _with_progress(outlined, "Reading charts"):
            with LOCK, closing(document[page.number - 1]) as loaded:
                image = draw(
                    loaded, page.in_points(chart.box), round(max(chart.box.width, chart.box.height) * 2.2)
                )
            scans.read_labels(image, page, chart)
    carry_headers(regions)
    for kind in sorted({kind for page in pages for kind in page.left_out}):
        numbers = [page.number for page in pages if kind in page.left_out]
        builder.skipped.append(f"{_named(numbers)}: {kind} left out")
    Flow(builder, regions, body).write()
    if not builder.blocks:
        raise UnreadableError("; ".join(builder.skipped) or "it holds no text or pictures")
    return builder


def write_scan(image: "Image", builder: DocumentBuilder) -> None:
    """Add the text and tables in a picture of a page or slide that is not in a PDF."""
    image = image.copy()
    image.thumbnail((scans.SCAN_SIDE, scans.SCAN_SIDE))
    width, height = (side * 800 / max(image.size) for side in image.size)
    page = scans.read_scan(image, Page(builder.page or 1, PageFrame(0, 0, width, height), []))
    body, font = body_type([page])
    builder.left_out[STRUCK] += "struck text" in page.left_out
    builder.left_out[scans.ILLEGIBLE] += scans.ILLEGIBLE in page.left_out
    start, number = len(builder.blocks), builder.page
    Flow(builder, [(page, [own for own in _regions(page, body, font) if not own.locator])], body).write()
    builder.page = number
    for block in builder.blocks[start:]:  # the picture's place on its own page is unknown
        block.page, block.lines, block.boxes = number, [], ()


def _unread_parts(document: pdfium.PdfDocument) -> Iterator[str]:
    """The pages of such a file may only say that it needs another viewer."""
    if document.get_formtype() == pdfium.raw.FORMTYPE_XFA_FULL:
        yield "its XFA form: it is not read; print it to PDF"
    if count := document.count_attachments():
        yield f"attached files ({count}): they are not read; save them beside it"


def _pages(document: pdfium.PdfDocument, count: int, builder: DocumentBuilder) -> list[Page]:
    pages = []
    damaged: list[int] = []
    for number in _with_progress(range(1, count + 1), "Reading pages", _PAGES_AN_EVENT):
        try:
            with LOCK, closing(document[number - 1]) as loaded:
                pages.append(read_page(loaded, number))
        except pdfium.PdfiumError:
            damaged.append(number)
    scanned = [place for place, page in enumerate(pages) if scans.is_scan(page)]
    for place in _with_progress(scanned, "Reading scanned pages"):
        pages[place] = _scanned(document, pages[place])
    if damaged:
        builder.skipped.append(f"{_named(damaged)}: damaged")
    empty = [page for page in pages if not (page.lines or page.images or page.drawings or page.left_out)]
    # pdfium gives a page whose content is corrupt as an empty one.
    if blank := [page.number for page in empty if not page.is_scan]:
        builder.skipped.append(f"{_named(blank)}: blank or damaged")
    return pages


def _with_progress(items: Sequence[Item], message: str, every: int = 1) -> Iterator[Item]:
    for done, item in enumerate(items):
        if (done + 1) % every == 0:
            progress.get()(Event(kind="indexing", message=message, done=done, total=len(items)))
        yield item


def _scanned(document: pdfium.PdfDocument, page: Page) -> Page:
    with LOCK, closing(document[page.number - 1]) as loaded:
        image = draw(loaded, side=scans.SCAN_SIDE)
    return scans.read_scan(image, page)


def _cover(document: pdfium.PdfDocument, page: Page, body: float) -> Page:
    """The first page; by OCR if it is a cover with only small print, whose title must be a picture."""
    is_bare = 0 < sum(len(line.text) for line in page.lines) < _MAX_COVER_LENGTH
    is_small = all(line.size < body * 0.95 for line in page.lines)
    return _scanned(document, page) if is_bare and is_small and (page.images or page.shapes) else page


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
