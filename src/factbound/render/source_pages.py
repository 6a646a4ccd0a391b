"""A PDF source's own pages: as pictures, with the places that are cited, and as crops for a report."""

import io
import re
import unicodedata
from base64 import b64encode
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, suppress
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from factbound.core.claims import Evidence
from factbound.core.documents import Box, Unread
from factbound.core.errors import UnreadableError

if TYPE_CHECKING:
    from pypdfium2 import PdfPage

# Pixels along a whole page's longer side. A figure's crop only shows its place: the report has the figure.
PAGE_SIDE, CELL_SIDE, FIGURE_SIDE = 2000, 1300, 750
CROP_BYTES, CROPPED_PAGES = 800_000, 40  # for all crops in one report
ABOVE, BELOW = 0.17, 0.05  # shown around a highlight, as fractions of the page: a table's head is above
OPENING_LETTERS = 30  # by which a sentence is found that runs on to the next page
ROW_LETTERS = 250  # the farthest that a cell may be from its row's name
_GRID = 10_000
_WITHDRAWN = re.compile(r"pages? ([\d, ]+)(and \d+ more)?: (?:struck text|comments) left out")


class Strip(NamedTuple):
    """A band across a page, without its side margins. Lengths are pixels of the whole page."""

    address: str
    left: int
    top: int
    width: int
    height: int
    page_size: tuple[int, int]


class Crop(NamedTuple):
    """The part of a strip that is shown for one citation. Rectangles are left, top, width and height."""

    strip: int
    window: tuple[int, int, int, int]
    marks: list[tuple[int, int, int, int]]


class MarkedPage(NamedTuple):
    pdf: Path
    page: int
    boxes: tuple[Box, ...]
    side: int

    @property
    def band(self) -> tuple[float, float]:
        top, bottom = min(box[1] for box in self.boxes), max(box[3] for box in self.boxes)
        return max(top - max(ABOVE - (bottom - top) / 2, BELOW), 0), min(bottom + BELOW, 1)


def page_count(pdf: bytes) -> int:
    from factbound.reading.pdf.page import LOCK, opened

    with opened(pdf) as document, LOCK:
        return len(document)


def page_image(pdf: bytes, number: int) -> bytes:
    """A page, counted from 1, as a JPEG."""
    from factbound.reading.pdf.page import draw, opened_page

    with opened_page(pdf, number) as page:
        image = draw(page, side=PAGE_SIDE)
    image.save(packed := io.BytesIO(), "jpeg", quality=85)
    return packed.getvalue()


def picture_boxes(pdf: bytes, locator: str) -> tuple[Box, ...]:
    """Where a figure is on its page. A picture of the whole page has no box."""
    _, number, *place = locator.split(":")
    if not place:
        return ()
    from factbound.reading.pdf.page import opened_page

    with opened_page(pdf, int(number)) as page:
        width, height = page.get_size()
    left, top, right, bottom = map(float, place[0].split(","))
    return ((left / width, top / height, right / width, bottom / height),)


def evidence_boxes(pdf: bytes, number: int, evidence: Sequence[Evidence]) -> tuple[Box, ...]:
    """Where evidence is on a page. What was stored without boxes is looked for in the page's text."""
    boxes = [box for item in evidence for box in item.boxes]
    if unplaced := [item for item in evidence if not item.boxes]:
        from pypdfium2 import raw

        from factbound.reading.pdf.page import opened_page

        with opened_page(pdf, number) as page, closing(page.get_textpage()) as text:
            written = "".join(chr(raw.FPDFText_GetUnicode(text, at)) for at in range(text.count_chars()))
            for first, last in _stretches(written, unplaced):
                count = text.count_rects(first, last + 1 - first)
                boxes += [_as_shown(page, *text.get_rect(each)) for each in range(count)]
    return tuple(dict.fromkeys(boxes))


def _stretches(written: str, evidence: Sequence[Evidence]) -> Iterator[tuple[int, int]]:
    """The first and last character of each quotation. One that could be in several places is left out."""
    pairs = [(letter, at) for at, character in enumerate(written) for letter in _letters(character)]
    letters, places = "".join(letter for letter, _ in pairs), [at for _, at in pairs]

    def find(wanted: str) -> list[tuple[int, int]]:
        starts = (found.start() for found in re.finditer(f"(?={re.escape(wanted)})", letters) if wanted)
        return [(start, start + len(wanted) - 1) for start in starts]

    def is_whole(first: int, last: int) -> bool:
        before, after = written[: places[first]][-2:], written[places[last] + 1 :][:2]
        return not (re.search(r"(\w|\d[.,])\Z", before) or re.match(r"\w|[.,]\d", after))

    for item in evidence:
        found = find(wanted := _letters(item.quote))
        if item.row_label and item.row_label != item.quote:
            found, names = [each for each in found if is_whole(*each)], find(_letters(item.row_label))
            rows = ([each for each in found if 0 < each[0] - end <= ROW_LETTERS] for _, end in names)
            found = list({row[0] for row in rows if row}) or found
        elif not found and (opening := find(wanted[:OPENING_LETTERS])):
            start = opening[0][0]
            same = (a == b for a, b in zip(wanted, letters[start:], strict=False))
            found = [(start, start + [*same, False].index(False) - 1)]
        if len(found) == 1 or (found and len(wanted) > OPENING_LETTERS and not item.row_label):
            yield places[found[0][0]], places[found[0][1]]


def _letters(text: str) -> str:
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKD", text).casefold()))


def _as_shown(page: "PdfPage", left: float, bottom: float, right: float, top: float) -> Box:
    from pypdfium2 import PdfPosConv

    on_grid = PdfPosConv(page, (0, 0, _GRID, _GRID, 0)).to_bitmap
    corners = on_grid(left, top), on_grid(right, bottom)
    across, down = (sorted(at / _GRID for at in side) for side in zip(*corners, strict=True))
    return across[0], down[0], across[1], down[1]


def shows_withdrawn(page: int, location: str, unread: Sequence[Unread]) -> bool:
    """Whether a picture of the page may show struck words or comments, which were not read."""
    causes = "; ".join(each.cause for each in unread if each.location == location)
    for listed, more in _WITHDRAWN.findall(causes):
        numbers = [int(number) for number in listed.split(",")]
        if page in numbers or (more and page > numbers[-1]):
            return True
    return False


def crops(wanted: Mapping[object, MarkedPage]) -> tuple[list[Strip], dict[object, Crop]]:
    """A strip for each cited page, within the limits, and each citation's crop of its strip."""
    pages: dict[tuple[Path, int, int], dict[object, MarkedPage]] = {}
    for name, marked in wanted.items():
        pages.setdefault((marked.pdf, marked.page, marked.side), {})[name] = marked
    strips, made, room = list[Strip](), dict[object, Crop](), CROP_BYTES
    for place, own in list(pages.items())[:CROPPED_PAGES]:
        tops, bottoms = zip(*(marked.band for marked in own.values()), strict=True)
        with suppress(UnreadableError):  # the card still has the words
            if len((strip := _strip(*place, min(tops), max(bottoms))).address) <= room:
                room -= len(strip.address)
                made |= {name: _crop(len(strips), strip, marked) for name, marked in own.items()}
                strips.append(strip)
    return strips, made


@lru_cache(2 * CROPPED_PAGES)
def _strip(pdf: Path, number: int, side: int, top: float, bottom: float) -> Strip:
    """A band of a page as WebP. Cached, since a run draws its page several times."""
    from factbound.reading.pdf.page import draw, opened_page

    with opened_page(pdf.read_bytes(), number) as page:
        image = draw(page, side=side)
    first = min(int(top * image.height), image.height - 1)
    band = image.crop((0, first, image.width, max(round(bottom * image.height), first + 1)))
    left, _, right, _ = band.convert("L").point(lambda grey: grey < 240).getbbox() or (0, 0, band.width, 0)
    band = band.crop((left := max(left - 16, 0), 0, min(right + 16, band.width), band.height))
    band.save(packed := io.BytesIO(), "webp", quality=45, method=2)
    address = f"data:image/webp;base64,{b64encode(packed.getvalue()).decode()}"
    return Strip(address, left, first, *band.size, image.size)


def _crop(number: int, strip: Strip, marked: MarkedPage) -> Crop:
    width, height = strip.page_size
    top, bottom = (round(edge * height) for edge in marked.band)
    marks = [
        (
            round(x * width) - 3,
            round(y * height) - 2,
            round((x2 - x) * width) + 6,
            round((y2 - y) * height) + 4,
        )
        for x, y, x2, y2 in marked.boxes
    ]
    return Crop(number, (strip.left, top, strip.width, max(bottom - top, 1)), marks)
