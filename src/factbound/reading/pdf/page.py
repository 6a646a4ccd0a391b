"""PDF pages: what stands on one, in points from the top left of the upright page, and drawing them."""

import ctypes
import io
import threading
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from functools import cache
from itertools import repeat
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, TypeVar

import numpy as np
import pypdfium2 as pdfium
from pypdfium2 import raw

from factbound.core.errors import UnreadableError
from factbound.reading.grids import Grid

if TYPE_CHECKING:
    from PIL.Image import Image

LOCK = threading.RLock()  # pdfium is not thread-safe, so every use of it holds this
_PICTURE_SIDE = 1600
_MAX_SCALE = 4
_MAX_LABELS_LENGTH = 1500
HYPHEN = "\x02"  # pdfium's mark for a hyphen at the end of a line

Face = Literal["plain", "bold", "italic", "fixed"]


Row = TypeVar("Row", bound=tuple[Any, ...])


class Box(NamedTuple):
    left: float
    top: float
    right: float
    bottom: float

    @property
    def width(self) -> float:
        return self.right - self.left

    @property
    def height(self) -> float:
        return self.bottom - self.top

    @property
    def area(self) -> float:
        return (self.right - self.left) * (self.bottom - self.top)

    def overlaps(self, other: "Box") -> bool:
        return self.shares_columns(other) and self.top < other.bottom and other.top < self.bottom

    def holds(self, other: "Box") -> bool:
        return around([self, other]) == self

    def distance(self, other: "Box") -> float:
        """The wider of the gaps across and down; negative where the boxes overlap."""
        return max(
            self.left - other.right, other.left - self.right, self.top - other.bottom, other.top - self.bottom
        )

    def shares_columns(self, other: "Box") -> bool:
        return self.left < other.right and other.left < self.right

    def holds_centre_of(self, other: "Box") -> bool:
        return (
            self.top <= (other.top + other.bottom) / 2 <= self.bottom
            and self.left <= (other.left + other.right) / 2 <= self.right
        )

    def grown(self, margin: float) -> "Box":
        return Box(self.left - margin, self.top - margin, self.right + margin, self.bottom + margin)


def around(boxes: Iterable[Box]) -> Box:
    lefts, tops, rights, bottoms = zip(*boxes, strict=True)
    return Box(min(lefts), min(tops), max(rights), max(bottoms))


def zipped(kind: type[Row], *columns: Iterable[Any]) -> list[Row]:
    """Named tuples from their columns, in a third of the time that calling their class takes."""
    return list(map(tuple.__new__, repeat(kind), zip(*columns, strict=False)))


class Segment(NamedTuple):
    """A word, or words of one line with no wide gap between them."""

    text: str
    box: Box


@dataclass(slots=True)
class Line:
    segments: list[Segment]
    size: float
    face: Face = "plain"
    words: list[Segment] = field(default_factory=list)  # its segments, if none are given
    font: str = ""
    head: str = ""  # the words of a run-in head that `text` begins with
    text: str = field(init=False)
    box: Box = field(init=False)

    def __post_init__(self) -> None:
        self.words = self.words or self.segments
        if len(self.segments) == 1:
            self.text, self.box = self.segments[0]
        else:
            self.text = " ".join(segment.text for segment in self.segments)
            self.box = around(segment.box for segment in self.segments)

    def part(self, *segments: Segment) -> "Line":
        """A line of some of its segments."""
        words = [word for word in self.words if any(own.box.holds_centre_of(word.box) for own in segments)]
        return Line(list(segments), self.size, self.face, words, self.font)


@dataclass(slots=True)
class Region:
    """Lines that belong together; or, with `grid` or `locator`, a table or figure and its caption's lines."""

    lines: list[Line]
    box: Box
    grid: Grid | None = None
    locator: str | None = None
    cells: list[Box | None] = field(default_factory=list)  # of the grid's body, row by row
    parts: list["Region"] = field(default_factory=list)  # of a caption that is a title and notes
    labels: str = ""  # the lettering in a figure
    is_outlined: bool = False  # its lettering is drawn as shapes, which only OCR can read

    @property
    def text(self) -> str:
        return " ".join([line.text for line in self.lines])


class PageFrame(NamedTuple):
    """Maps the PDF's coordinates to those of the page turned so that its text is upright."""

    left: float
    bottom: float
    right: float
    top: float
    turns: int = 0  # clockwise quarter turns that make the text upright
    shown_turns: int = 0  # those with which a viewer shows the page

    @classmethod
    def of(cls, page: pdfium.PdfPage, turns: int | None = None) -> "PageFrame":
        shown = page.get_rotation() // 90
        left, bottom, right, top = page.get_bbox()
        return cls(left, bottom, right, top, shown if turns is None or turns < 0 else turns, shown)

    def point(self, x: Any, y: Any) -> tuple[Any, Any]:
        """Takes numbers or arrays."""
        left, bottom, right, top, turns, _ = self
        if turns == 0:
            return x - left, top - y
        return ((y - bottom, x - left), (right - x, y - bottom), (top - y, right - x))[turns - 1]

    def box(self, left: float, bottom: float, right: float, top: float) -> Box:
        (x0, y0), (x1, y1) = self.point(left, bottom), self.point(right, top)
        return Box(min(x0, x1), min(y0, y1), max(x0, x1), max(y0, y1))


@dataclass(slots=True)
class Page:
    number: int
    frame: PageFrame
    lines: list[Line]
    images: list[Box] = field(default_factory=list)
    rules: list[Box] = field(default_factory=list)  # level and upright strokes, and thin rectangles
    fills: list[Box] = field(default_factory=list)  # other filled rectangles, such as shading and bars
    colours: list[tuple[int, int, int]] = field(default_factory=list)  # of each fill
    shapes: list[Box] = field(default_factory=list)  # curves, slanted lines and gradients
    turned: list[Segment] = field(default_factory=list)  # words that run across the lines
    left_out: set[str] = field(default_factory=set)  # such as "struck text"
    is_scan: bool = False
    box: Box = field(init=False)

    def __post_init__(self) -> None:
        self.box = self.frame.box(*self.frame[:4])

    @property
    def drawings(self) -> list[Box]:
        return self.rules + self.fills + self.shapes

    @property
    def is_upright(self) -> bool:
        """False where the text runs sideways on the page as it is shown."""
        return self.frame.turns == self.frame.shown_turns

    def shown(self, box: Box) -> Box:
        """A box as fractions of the page as it is shown."""
        width, height = self.box.right or 1, self.box.bottom or 1
        left, top, right, bottom = box.left / width, box.top / height, box.right / width, box.bottom / height
        for _ in range((self.frame.shown_turns - self.frame.turns) % 4):
            left, top, right, bottom = 1 - bottom, left, 1 - top, right
        return Box(max(left, 0), max(top, 0), min(right, 1), min(bottom, 1))

    def in_points(self, box: Box) -> Box:
        """A box in points of the page as it is shown."""
        size = self.frame._replace(turns=self.frame.shown_turns).box(*self.frame[:4])[2:] * 2
        return Box(*(side * length for side, length in zip(self.shown(box), size, strict=True)))

    def text_in(self, box: Box) -> list[Segment]:
        level = (line for line in self.lines if box.top < line.box.bottom and line.box.top < box.bottom)
        return [own for line in level for own in line.segments if box.holds_centre_of(own.box)]

    def take_lines(self, box: Box) -> list[Line]:
        """Remove and return the text inside a box."""
        inside, outside = [], []
        for line in self.lines:
            own = [segment for segment in line.segments if box.holds_centre_of(segment.box)]
            rest = [segment for segment in line.segments if segment not in own]
            inside += [line.part(*own) if rest else line] if own else []
            outside += [line.part(*rest) if own else line] if rest else []
        self.lines = outside
        return inside

    def figure(self, box: Box | None, caption: list[Line], labels: list[Line]) -> Region:
        """A picture of the box, or of the whole page. Its labels are listed row by row."""
        place = ":" + ",".join(f"{side:.0f}" for side in self.in_points(box)) if box else ""
        rows: list[list[Segment]] = []
        for own in sorted((own for line in labels for own in line.segments), key=lambda own: own.box.bottom):
            if not rows or own.box.bottom - rows[-1][0].box.bottom > own.box.height * 0.7:
                rows.append([])
            rows[-1].append(own)
        texts = [" ".join(own.text for own in sorted(row, key=lambda own: own.box.left)) for row in rows]
        texts.append(" ".join(word.text for word in self.turned if box and box.holds_centre_of(word.box)))
        lettering = "; ".join(filter(None, texts)).replace(HYPHEN, "-")[:_MAX_LABELS_LENGTH]
        return Region(caption, box or self.box, locator=f"page:{self.number}{place}", labels=lettering)


@contextmanager
def opened(data: bytes) -> Iterator[pdfium.PdfDocument]:
    with LOCK:
        try:
            document = pdfium.PdfDocument(data)
            if document.get_formtype() == raw.FORMTYPE_ACRO_FORM:
                document.init_forms()
        except pdfium.PdfiumError as error:
            if error.err_code in (raw.FPDF_ERR_PASSWORD, raw.FPDF_ERR_SECURITY):
                raise UnreadableError("it is encrypted with a password; save a copy without one") from error
            raise UnreadableError("the PDF is damaged") from error
    try:
        yield document
    finally:
        with LOCK:
            document.close()


@contextmanager
def opened_page(data: bytes, number: int) -> Iterator[pdfium.PdfPage]:
    """A page, counted from 1, with `LOCK` held."""
    with opened(data) as document, LOCK:
        try:
            with closing(document[number - 1]) as page:
                yield page
        except (pdfium.PdfiumError, ValueError) as error:
            raise UnreadableError(f"page {number} of the PDF cannot be drawn") from error


def address(owner: Any) -> int:
    """Of a page or a text page, for `call_each`."""
    return ctypes.addressof(owner.raw.contents)


def call_each(function: Any, *columns: Iterable[int | None]) -> list[Any]:
    """Call a function of pdfium with each row of the columns. Pointers go in and out as plain addresses.

    This takes a third of the time of pypdfium2's typed calls, of which a page would need thousands.
    """
    return list(map(untyped(function.__name__, len(columns)), *columns))


def fill_each(
    function: Any,
    items: list[int],
    *,
    owner: int | None = None,
    outputs: int = 1,
    fields: int = 1,
    kind: Any = np.float32,
    default: int = 0,
) -> np.ndarray:
    """A row for each item: what the function writes into its last `outputs` arguments, `fields` each."""
    rows = np.full((len(items), outputs * fields), default, kind)
    if items:
        first, size = rows.ctypes.data, rows.itemsize * fields
        into = [range(first + n * size, first + rows.nbytes, size * outputs) for n in range(outputs)]
        call_each(function, *([repeat(owner)] if owner else []), items, *into)
    return rows


@cache
def untyped(name: str, count: int) -> Any:
    """The function of pdfium with this name, taking `count` addresses or integers."""
    function = getattr(raw, name)
    gives = ctypes.c_void_p if hasattr(function.restype, "contents") else function.restype
    return ctypes.cast(function, ctypes.PYFUNCTYPE(gives, *[ctypes.c_void_p] * count))


def annotations(page: pdfium.PdfPage) -> Iterator[tuple[Any, int]]:
    """Each annotation with its kind, open until the next is asked for."""
    for place in range(raw.FPDFPage_GetAnnotCount(page)):
        annotation = raw.FPDFPage_GetAnnot(page, place)
        try:
            yield annotation, raw.FPDFAnnot_GetSubtype(annotation)
        finally:
            raw.FPDFPage_CloseAnnot(annotation)


def draw(page: pdfium.PdfPage, box: Box | None = None, side: int = _PICTURE_SIDE) -> "Image":
    """The page as it is shown, without the comments on it."""
    for annotation, kind in annotations(page):
        if kind in (raw.FPDF_ANNOT_TEXT, raw.FPDF_ANNOT_FREETEXT, raw.FPDF_ANNOT_POPUP):
            raw.FPDFAnnot_SetFlags(annotation, raw.FPDF_ANNOT_FLAG_HIDDEN)
    width, height = page.get_size()
    left, top, right, bottom = box or (0, 0, width, height)
    margins = [max(margin, 0) for margin in (left, height - bottom, width - right, top)]
    scale = min(side / max(right - left, bottom - top, 1), _MAX_SCALE)
    with closing(page.render(scale=scale, crop=margins)) as bitmap:
        image: Image = bitmap.to_pil().convert("RGB")
    return image


def page_picture(data: bytes, page: int, box: tuple[float, float, float, float] | None = None) -> bytes:
    """A page (counted from 1) as a PNG. `box` is left, top, right and bottom, in points from its top left."""
    with opened_page(data, page) as loaded:
        image = draw(loaded, box and Box(*box))
    image.save(buffer := io.BytesIO(), "PNG", compress_level=3)
    return buffer.getvalue()


def located_picture(data: bytes, locator: str) -> bytes:
    _, page, *box = locator.split(":")
    return page_picture(data, int(page), Box(*map(float, box[0].split(","))) if box else None)
