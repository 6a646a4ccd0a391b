"""A page's images and drawings, sorted into rules, filled rectangles and other shapes."""

import ctypes
import math
from collections.abc import Iterator
from itertools import pairwise
from typing import Any

import pypdfium2 as pdfium
from pypdfium2 import raw

from factbound.reading.pdf.page import Box, Page

_MAX_OBJECTS = 50_000
_MAX_SEGMENTS = 4_000
_THIN = 2.5  # points: a rectangle no thicker than this is a rule
_WHITE = (255, 255, 255)

Point = tuple[float, float]


def read_graphics(loaded: pdfium.PdfPage, page: Page) -> None:
    """Fill the page's `images`, `rules`, `fills`, `colours` and `shapes`."""
    paths = _Paths(page)
    for kind, item, outer in _objects(loaded):
        if kind == raw.FPDF_PAGEOBJ_PATH:
            paths.add(item, outer)
        elif kind == raw.FPDF_PAGEOBJ_IMAGE:
            page.images.append(paths.bounds(item, outer))
        else:
            page.shapes.append(paths.bounds(item, outer))


def _objects(page: pdfium.PdfPage) -> Iterator[tuple[int, Any, pdfium.PdfMatrix | None]]:
    """Every object but text, with its kind and the matrix of the forms around it."""
    kind_of, handle = raw.FPDFPageObj_GetType, page.raw
    count = min(raw.FPDFPage_CountObjects(handle), _MAX_OBJECTS)
    pending: list[tuple[Any, pdfium.PdfMatrix | None]]
    pending = [(raw.FPDFPage_GetObject(handle, place), None) for place in range(count)]
    for item, outer in pending:
        kind = kind_of(item)
        if kind == raw.FPDF_PAGEOBJ_FORM:
            own = _matrix(item)
            placed = own.multiply(outer) if outer else own
            room = min(raw.FPDFFormObj_CountObjects(item), _MAX_OBJECTS - len(pending))
            pending += [(raw.FPDFFormObj_GetObject(item, place), placed) for place in range(room)]
        elif kind != raw.FPDF_PAGEOBJ_TEXT:
            yield kind, item, outer


def _matrix(item: Any) -> pdfium.PdfMatrix:
    raw.FPDFPageObj_GetMatrix(item, matrix := raw.FS_MATRIX())
    return pdfium.PdfMatrix.from_raw(matrix)


class _Paths:
    def __init__(self, page: Page) -> None:
        self._page = page
        self._sides = [ctypes.c_float() for _ in range(4)]
        self._channels = [ctypes.c_uint() for _ in range(4)]
        self._filled, self._stroked = ctypes.c_int(), ctypes.c_int()

    def bounds(self, item: Any, outer: pdfium.PdfMatrix | None) -> Box:
        left, bottom, right, top = self._sides
        raw.FPDFPageObj_GetBounds(item, left, bottom, right, top)
        sides = left.value, bottom.value, right.value, top.value
        return self._page.frame.box(*(outer.on_rect(*sides) if outer else sides))

    def add(self, item: Any, outer: pdfium.PdfMatrix | None) -> None:
        page, box = self._page, self.bounds(item, outer)
        raw.FPDFPath_GetDrawMode(item, self._filled, self._stroked)
        colour = self._colour(raw.FPDFPageObj_GetFillColor, item) if self._filled.value else None
        pen = self._colour(raw.FPDFPageObj_GetStrokeColor, item) if self._stroked.value else None
        if not (colour or pen):
            return
        count = raw.FPDFPath_CountSegments(item)
        if count <= 5 and min(box.width, box.height) <= _THIN:  # most paths, told without their points
            if pen or colour != _WHITE:
                page.rules.append(box)
            return
        pieces = self._straight_pieces(item, outer, count) if count <= _MAX_SEGMENTS else None
        if pieces is None:
            page.shapes.append(box)
            return
        for points in pieces:
            xs, ys = zip(*points, strict=True)
            piece = Box(min(xs), min(ys), max(xs), max(ys))
            is_thin = min(piece.width, piece.height) <= _THIN
            if colour and not is_thin:
                page.fills.append(piece)
                page.colours.append(colour)
            if is_thin and (pen or colour != _WHITE):
                page.rules.append(piece)
            elif pen:
                page.rules += [
                    Box(min(x0, x1), min(y0, y1), max(x0, x1), max(y0, y1))
                    for (x0, y0), (x1, y1) in pairwise(points)
                    if (x0, y0) != (x1, y1)
                ]

    def _colour(self, getter: Any, item: Any) -> tuple[int, int, int] | None:
        """None where it is wholly transparent."""
        red, green, blue, alpha = self._channels
        if not getter(item, red, green, blue, alpha):  # a pattern
            return 128, 128, 128
        return (red.value, green.value, blue.value) if alpha.value else None

    def _straight_pieces(
        self, item: Any, outer: pdfium.PdfMatrix | None, count: int
    ) -> list[list[Point]] | None:
        """The corners of each subpath, or None if any of its lines is curved or slanted."""
        a, b, c, d, e, f = (_matrix(item).multiply(outer) if outer else _matrix(item)).get()
        x, y = self._sides[:2]
        pieces: list[list[Point]] = []
        for place in range(count):
            segment = raw.FPDFPath_GetPathSegment(item, place)
            kind = raw.FPDFPathSegment_GetType(segment)
            if kind == raw.FPDF_SEGMENT_BEZIERTO:
                return None
            raw.FPDFPathSegment_GetPoint(segment, x, y)
            point = self._page.frame.point(a * x.value + c * y.value + e, b * x.value + d * y.value + f)
            if kind == raw.FPDF_SEGMENT_MOVETO or not pieces:
                pieces.append([point])
                continue
            last = pieces[-1][-1]
            if min(abs(point[0] - last[0]), abs(point[1] - last[1])) > 0.3 and math.dist(point, last) > 3:
                return None
            pieces[-1].append(point)
        return [points for points in pieces if len(points) > 1]
