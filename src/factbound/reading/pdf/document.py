"""A whole PDF: its pages are laid out, then written as headings, paragraphs, tables and pictures."""

import re
from collections.abc import Iterable
from contextlib import closing

import pypdfium2 as pdfium

from factbound.core.errors import UnreadableError
from factbound.reading.blocks import RawBlock
from factbound.reading.builder import DocumentBuilder
from factbound.reading.characters import RIGHT_TO_LEFT, tidy
from factbound.reading.identity import FrontMatter
from factbound.reading.pdf import scans
from factbound.reading.pdf.figures import caption_tables, drop_repeated_images, take_figures
from factbound.reading.pdf.headings import title_of
from factbound.reading.pdf.layout import (
    SENTENCE_END,
    body_size,
    drop_running_heads,
    paragraphs,
    reading_order,
    separate_columns,
)
from factbound.reading.pdf.lines import read_page
from factbound.reading.pdf.page import HYPHEN, LOCK, Line, Page, Region, draw, locator_of, opened
from factbound.reading.pdf.tables import carry_headers, take_tables
from factbound.reading.plain import BULLET
from factbound.reading.sentences import split_sentences
from factbound.runtime.events import Event, progress

MAX_PAGES = 20_000


def read(data: bytes) -> DocumentBuilder:
    draft = DocumentBuilder()
    with opened(data) as document:
        with LOCK:
            count, stated = len(document), document.get_metadata_dict()
        if count > MAX_PAGES:
            raise UnreadableError(f"it has more than the limit of {MAX_PAGES:,} pages")
        pages = _pages(document, count, draft)
    body = body_size(pages)
    draft.title = title_of(pages, stated["Title"], body)
    cover = [tidy(line.text) for page in pages[:4] for line in page.lines]
    heads = drop_running_heads(pages, body)
    draft.front = FrontMatter(tidy(stated["Author"]), stated["CreationDate"][2:6], cover, heads)
    drop_repeated_images(pages)
    regions = [(page, _regions(page, body)) for page in pages]
    carry_headers(regions)
    laid_out = [(page.number, region) for page, own in regions for region in own]
    flow = Flow(draft, [region for _, region in laid_out], body)
    for draft.page, region in laid_out:
        flow.write(region)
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
    for kind in sorted({kind for page in pages for kind in page.left_out}):
        draft.skipped.append(
            f"{_named([page.number for page in pages if kind in page.left_out])}: {kind} left out"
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
        tables = take_tables(page)
        pieces = [Region([line.part(own)], own.box) for line in page.lines for own in line.segments]
        ordered = reading_order(pieces, leftward=leftward)
        text = caption_tables(page, tables, paragraphs([region.lines[0] for region in ordered]), body)
        whole = [Region([], page.box, locator=locator_of(page.number, None)) for _ in page.images]
        return reading_order(text + tables, leftward=leftward) + whole
    figures = take_figures(page, body)
    tables = take_tables(page)
    text = caption_tables(page, tables, paragraphs(separate_columns(page.lines)), body)
    return reading_order(text + tables + figures, leftward=leftward)


_BROKEN_WORD = re.compile(rf"(?<!\w)(\w*+){HYPHEN} ?(\w*)")
_SPACE_IN_CHINESE = re.compile("(?<=[\u3000-\u9fff\uff00-\uff60])\n(?=[\u3000-\u9fff\uff00-\uff60])")
_NUMBERED = re.compile(r"(?:\d{1,2}|[A-Z](?=\.\d))((?:\.\d{1,2})*)\.? +[A-Z]")
_SMALL_CAPITALS = re.compile(r"(?:[IVX]+\.|\d\.?) [A-Z][A-Z ,&-]{3,}|REFERENCES|ABSTRACT")
_MAX_HEADING_LENGTH = 160
_NARROW = 150  # points


class Flow:
    def __init__(self, draft: DocumentBuilder, regions: list[Region], body: float) -> None:
        self._draft, self._body = draft, body
        text = " ".join(line.text for region in regions for line in region.lines).lower()
        self._words = set(re.findall(r"[\w-]+", _BROKEN_WORD.sub(" ", text) if HYPHEN in text else text))
        sizes = {round(region.lines[0].size) for region in regions if self._is_heading(region)}
        self._sizes = sorted(sizes, reverse=True)
        self._unfinished: tuple[RawBlock, Region] | None = None

    def write(self, region: Region) -> None:
        draft, text = self._draft, self._join(line.text for line in region.lines)
        if not (text or region.grid or region.locator):
            return
        if region.grid:
            draft.table(region.grid, text)
        elif region.locator:
            draft.picture(text, locator=region.locator)
        elif self._is_heading(region):
            numbered = _NUMBERED.match(text)
            depth = numbered[1].count(".") if numbered else 0
            draft.heading(1 + 5 * self._sizes.index(round(region.lines[0].size)) + depth, text)
            self._unfinished = None
        elif all(line.face == "fixed" for line in region.lines) and not text.endswith("."):
            draft.paragraph("\n".join(line.text.replace(HYPHEN, "-") for line in region.lines), "code")
            self._unfinished = None
        elif region.box.width < _NARROW and region.lines[0].size < self._body * 0.93 and text[-1] != ".":
            draft.furniture = True  # small print in the margin, or a stray label
            draft.paragraph(text)
            draft.furniture = False
        else:
            self._paragraph(text, region)

    def _paragraph(self, text: str, region: Region) -> None:
        draft, bullet = self._draft, BULLET.match(text)
        is_open = not SENTENCE_END.search(region.lines[-1].text)
        if self._unfinished and not bullet and _carries_on(self._unfinished[1], region.lines[0]):
            part, before = self._unfinished
            # Across a page, only the broken sentence moves, so that the others are cited on their own page.
            cut = len(text) if part.page == draft.page else split_sentences(text)[0][1]
            is_broken = before.lines[-1].text.endswith(HYPHEN)
            start = part.text.removesuffix("-") + HYPHEN if is_broken else part.text
            part.text, text = self._join([start, text[:cut]]), text[cut:]
            self._unfinished = (part, region) if is_open and not text else None
        if text := text[bullet.end() :] if bullet else text:
            draft.paragraph(text, "list_item" if bullet else "prose")
            # A footnote may stand between the halves of a sentence.
            if region.lines[-1].size > self._body * 0.93 or not self._unfinished:
                is_prose = len(text) > 25 and len(region.lines[-1].segments) < 3
                self._unfinished = (draft.blocks[-1], region) if is_open and is_prose else None

    def _join(self, lines: Iterable[str]) -> str:
        text = _SPACE_IN_CHINESE.sub("", "\n".join(lines)).replace("\n", " ")
        return tidy(_BROKEN_WORD.sub(self._mend, text) if HYPHEN in text else text)

    def _mend(self, broken: re.Match[str]) -> str:
        """Drop a hyphen at a line's end, unless the document shows that it belongs to the word."""
        head, tail = broken[1], broken[2]
        whole, hyphenated = head + tail, f"{head}-{tail}"
        if tail[:1].isalpha() and whole.lower() in self._words:
            return whole
        both_words = min(len(head), len(tail)) > 3 and {head.lower(), tail} <= self._words
        keep = not tail[:1].islower() or not head.isalpha() or hyphenated.lower() in self._words or both_words
        return hyphenated if keep else whole

    def _is_heading(self, region: Region) -> bool:
        if region.grid or region.locator or len(region.lines) > 3:
            return False
        line, text = region.lines[0], " ".join(line.text for line in region.lines)
        if (
            len(text) > _MAX_HEADING_LENGTH
            or text[-1] in ".,;。¹²³⁴⁵*†"
            or sum(map(str.isalpha, text)) < len(text.lstrip("0123456789. ")) * 0.5
        ):
            return False
        is_bold = line.face == "bold" and line.size > self._body * 0.93 and len(region.lines) < 3
        stands_out = line.size > self._body * 1.14 or is_bold or _SMALL_CAPITALS.fullmatch(text)
        return (
            bool(stands_out)
            and any(map(str.isalpha, text[1:]))
            and len(line.segments) < 3
            and not text[0].islower()
        )


def _carries_on(before: Region, line: Line) -> bool:
    last = before.lines[-1]
    is_full = len(before.lines) > 1 and last.box.right > before.box.right - last.size * 2
    ends_open = is_full or last.text.endswith((HYPHEN, ",")) or last.text.rpartition(" ")[2].islower()
    in_next_column = line.box.top < last.box.top
    return abs(last.size - line.size) < 0.3 and (line.text[0].islower() or (ends_open and in_next_column))
