"""A page's images and drawings, sorted into rules, filled rectangles and other shapes."""

import math
from collections.abc import Iterator
from itertools import compress, pairwise, repeat
from typing import NamedTuple

import numpy as np
import pypdfium2 as pdfium
from pypdfium2 import raw

from factbound.reading.pdf.page import Box, Page, address, call_each, fill_each, zipped

_MAX_OBJECTS = 50_000
_MAX_SEGMENTS = 4_000
_THIN = 2.5  # points: a rectangle no thicker than this is a rule
_WHITE = (255, 255, 255)

PathPoint = tuple[float, float]


class Paint(NamedTuple):
    """What may hide text: the order in which objects are drawn, and each filled rectangle or image."""

    order: dict[int, int]  # by an object's address
    covers: list[tuple[float, ...]]  # a box, the object's order, and its brightness (-1 for an image)
    nested: set[int]  # the objects in forms, which may be cropped


def read_graphics(loaded: pdfium.PdfPage, page: Page) -> Paint:
    """Fill the page's `images`, `rules`, `fills`, `colours` and `shapes`."""
    paint = Paint({}, [], set())
    count = min(raw.FPDFPage_CountObjects(loaded), _MAX_OBJECTS)
    items = call_each(raw.FPDFPage_GetObject, repeat(address(loaded)), range(count))
    top = pdfium.PdfMatrix()
    for group, kinds, outer in _groups(items, top, paint.order):
        paths = [item for item, kind in zip(group, kinds, strict=True) if kind == raw.FPDF_PAGEOBJ_PATH]
        if paths:
            _add_paths(paths, outer, page, paint)
        for wanted, found in (raw.FPDF_PAGEOBJ_IMAGE, page.images), (raw.FPDF_PAGEOBJ_SHADING, page.shapes):
            if wanted in kinds:
                own = [item for item, kind in zip(group, kinds, strict=True) if kind == wanted]
                found += (boxes := _bounds(own, outer, page))
                paint.covers.extend(
                    (*box, paint.order[item], -1) for box, item in zip(boxes, own, strict=True)
                )
        if outer is not top:
            paint.nested.update(group)
    return paint


def _groups(
    items: list[int], outer: pdfium.PdfMatrix, order: dict[int, int]
) -> Iterator[tuple[list[int], list[int], pdfium.PdfMatrix]]:
    """Objects in the order of drawing, with their kinds and the matrix of the forms around them."""
    kinds = call_each(raw.FPDFPageObj_GetType, items)
    forms = [place for place, kind in enumerate(kinds) if kind == raw.FPDF_PAGEOBJ_FORM]
    start = 0
    for end in [*forms, len(kinds)]:
        order.update(zip(items[start:end], range(len(order), len(order) + end - start), strict=True))
        yield items[start:end], kinds[start:end], outer
        if end < len(kinds):
            [count] = call_each(raw.FPDFFormObj_CountObjects, [items[end]])
            places = range(min(count, _MAX_OBJECTS - len(order)))
            inner = call_each(raw.FPDFFormObj_GetObject, repeat(items[end]), places)
            yield from _groups(inner, _matrix(items[end]).multiply(outer), order)
        start = end + 1


def _matrix(item: int) -> pdfium.PdfMatrix:
    return pdfium.PdfMatrix(*fill_each(raw.FPDFPageObj_GetMatrix, [item], fields=6)[0].tolist())


def _bounds(items: list[int], outer: pdfium.PdfMatrix, page: Page) -> list[Box]:
    sides = fill_each(raw.FPDFPageObj_GetBounds, items, outputs=4).astype(float)
    if outer.get() != (1, 0, 0, 1, 0, 0):
        sides = np.array([outer.on_rect(*own) for own in sides.tolist()])
    corners = np.array([page.frame.point(*sides.T[:2]), page.frame.point(*sides.T[2:])])
    return zipped(Box, *corners.min(axis=0).tolist(), *corners.max(axis=0).tolist())


def _add_paths(paths: list[int], outer: pdfium.PdfMatrix, page: Page, paint: Paint) -> None:
    modes = fill_each(raw.FPDFPath_GetDrawMode, paths, outputs=2, kind=np.int32).tolist()
    # A pattern has no colour, and keeps this grey.
    colours = fill_each(raw.FPDFPageObj_GetFillColor, paths, outputs=4, kind=np.int32, default=128).tolist()
    counts = call_each(raw.FPDFPath_CountSegments, paths)
    boxes = _bounds(paths, outer, page)
    are_thin = [min(right - left, bottom - top) <= _THIN for left, top, right, bottom in boxes]
    thick = [item for item, is_thin in zip(paths, are_thin, strict=True) if not is_thin]
    square = set(compress(thick, _turn_squarely(thick)))
    found = zip(paths, boxes, are_thin, modes, colours, counts, strict=True)
    for item, box, is_thin, (is_filled, is_stroked), (red, green, blue, alpha), count in found:
        colour = (red, green, blue) if is_filled and alpha else None
        if not (colour or is_stroked):
            continue
        pieces: list[tuple[Box, list[PathPoint]]] | None
        if count <= 5 and (is_thin or (item in square and count == 5 and not is_stroked)):
            pieces = [(box, [])]  # most paths, told without their points
        else:
            pieces = _straight_pieces(item, outer, count, page) if count <= _MAX_SEGMENTS else None
        if pieces is None:
            page.shapes.append(box)
        for piece, points in pieces or ():
            if min(piece.width, piece.height) <= _THIN:
                if is_stroked or colour != _WHITE:
                    page.rules.append(piece)
                continue
            if colour:
                page.fills.append(piece)
                page.colours.append(colour)
                paint.covers.append((*piece, paint.order[item], sum(colour) / 3))
            if is_stroked:
                page.rules += [_around([start, end]) for start, end in pairwise(points) if start != end]


def _turn_squarely(paths: list[int]) -> list[bool]:
    """Whether the first two lines of each path are level or upright, as a rectangle's are."""
    segments = [call_each(raw.FPDFPath_GetPathSegment, paths, repeat(place)) for place in range(3)]
    points = np.stack([fill_each(raw.FPDFPathSegment_GetPoint, own, outputs=2) for own in segments])
    found: list[bool] = (np.abs(np.diff(points, axis=0)).min(axis=2) < 0.01).all(axis=0).tolist()
    return found


def _straight_pieces(
    item: int, outer: pdfium.PdfMatrix, count: int, page: Page
) -> list[tuple[Box, list[PathPoint]]] | None:
    """Each subpath's box and corners, or None if any line is curved or slanted."""
    segments = call_each(raw.FPDFPath_GetPathSegment, repeat(item), range(count))
    kinds = call_each(raw.FPDFPathSegment_GetType, segments)
    is_curved = raw.FPDF_SEGMENT_BEZIERTO in kinds
    if is_curved and (count > 24 or raw.FPDF_SEGMENT_LINETO not in kinds):
        return None
    a, b, c, d, e, f = _matrix(item).multiply(outer).get()
    stated = fill_each(raw.FPDFPathSegment_GetPoint, segments, outputs=2).tolist()
    points = [page.frame.point(a * x + c * y + e, b * x + d * y + f) for x, y in stated]
    if is_curved:
        return _rounded_rectangle(points, kinds)
    pieces: list[list[PathPoint]] = []
    for kind, point in zip(kinds, points, strict=True):
        if kind == raw.FPDF_SEGMENT_MOVETO or not pieces:
            pieces.append([point])
            continue
        steps = [abs(now - before) for now, before in zip(point, pieces[-1][-1], strict=True)]
        if min(steps) > 0.3 and max(steps) > _THIN:
            return None
        pieces[-1].append(point)
    found = [(_around(points), points) for points in pieces if len(points) > 1]
    # A curve that is drawn in tiny steps has many corners.
    return None if any(len(points) > 16 for _, points in found) else found


def _rounded_rectangle(points: list[PathPoint], kinds: list[int]) -> list[tuple[Box, list[PathPoint]]] | None:
    """As a plain one, if the path keeps to the edges of its box and is mostly straight."""
    left, top, right, bottom = box = _around(points)
    lines = (
        pair
        for pair, kind in zip(pairwise(points), kinds[1:], strict=True)
        if kind == raw.FPDF_SEGMENT_LINETO
    )
    is_on_edges = all(min(x - left, right - x, y - top, bottom - y) < 0.3 for x, y in points)
    if (
        is_on_edges
        and box.area > 150
        and sum(math.dist(*line) for line in lines) > (box.width + box.height) * 1.2
    ):
        return [(box, [(left, top), (right, top), (right, bottom), (left, bottom), (left, top)])]
    return None


def _around(points: list[PathPoint]) -> Box:
    xs, ys = zip(*points, strict=True)
    return Box(min(xs), min(ys), max(xs), max(ys))
