"""Scanned pages and picture-only slides: OCR gives them lines and rules like those of any other page."""

import hashlib
import json
import math
import re
import uuid
from collections import Counter
from contextlib import suppress
from itertools import pairwise
from typing import TYPE_CHECKING

import numpy as np

from factbound.models.local.ocr import (
    OCR_VERSION,
    RecognisedText,
    TextLine,
    connected_areas,
    recognise,
    straightened,
)
from factbound.reading.grids import Grid
from factbound.reading.pdf import tables
from factbound.reading.pdf.layout import reading_order
from factbound.reading.pdf.page import Box, Line, Page, Region, Segment, around
from factbound.reading.pdf.strikes import remove_struck
from factbound.runtime.permissions import cache_folder

if TYPE_CHECKING:
    from PIL.Image import Image

SCAN_SIDE = 2000  # pixels
_MARKER = re.compile(r"\(?\w{1,2}[.)]|[•·●■▪☐☒-]")
_MIN_OUTLINES = 300
_MAX_STAMP_LENGTH = 200
_SIZE_OF_HEIGHT = 0.72
_MIN_RULE_LENGTH = 28  # points
_PICTURED_SHARE = 0.03
_ILLEGIBLE_SHARE = 0.1
ILLEGIBLE = "text that OCR cannot read"


def is_scan(page: Page) -> bool:
    """No text but a stamp in the margin, over a large image or letters that were turned into outlines."""
    covered = sum(box.area for box in page.images) / max(page.box.area, 1)
    length = sum(len(line.text) for line in page.lines)
    is_stamp = length < _MAX_STAMP_LENGTH and not any(
        page.box.height * 0.08 < line.box.top < page.box.height * 0.9 for line in page.lines
    )
    if covered > 0.8 and (length < 40 or is_stamp):
        return True
    return (is_stamp and covered > 0.3) or (not length and len(page.shapes) > _MIN_OUTLINES)


def read_scan(image: "Image", page: Page) -> Page:
    """`image` is the page as it is shown. The result's `images` holds the page if it has more than text."""
    lines, turns, skew, illegible = _recognised(image)
    level = straightened(image, turns, skew)
    scan = Page(
        page.number, page.frame._replace(turns=(page.frame.shown_turns + turns) % 4), [], is_scan=True
    )
    scale = scan.box.width / level.width
    shades = np.asarray(level.convert("L"), np.int16)
    sizes, printed = _sizes(lines), lines
    lines, struck = remove_struck(lines, shades)
    scan.left_out |= {"struck text"} if struck else set()
    scan.left_out |= {ILLEGIBLE} if illegible > _ILLEGIBLE_SHARE else set()
    scan.lines = [
        _line(line, sizes[line.bottom - line.top] * _SIZE_OF_HEIGHT * scale, scale) for line in lines
    ]
    scan.lines = _rows(scan.lines)
    ink = np.abs(shades - np.median(shades[::8, ::8])) > 40
    length = max(round(_MIN_RULE_LENGTH / scale), 8)
    strokes = _strokes(ink, length) + [Box(y, x, y2, x2) for x, y, x2, y2 in _strokes(ink.T, length)]
    rules = [box for box in strokes if not _is_strike(box, struck)]
    scan.rules = [Box(*(side * scale for side in box)) for box in rules]
    for line in printed:
        ink[
            int(line.top) : int(line.bottom), max(int(line.words[0][1]) - 4, 0) : int(line.words[-1][2]) + 4
        ] = 0
    for left, top, right, bottom in strokes:
        ink[int(top) : int(bottom), int(left) : int(right)] = 0
    if ink.mean() > _PICTURED_SHARE or (level.width > level.height and _has_a_drawing(ink)):
        scan.images.append(scan.box)
    return scan


def _has_a_drawing(ink: np.ndarray) -> bool:
    """Whether connected ink spans a fifth of a slide each way, as a thin curve or a diagram does."""
    step = max(ink.shape[1] // 100, 1)
    rows, columns = ink.shape[0] // step, ink.shape[1] // step
    inked = ink[: rows * step, : columns * step].reshape(rows, step, columns, step).sum(axis=(1, 3)) >= step
    return any(
        np.ptp(runs[:, 0]) > rows / 5 and np.ptp(runs[:, 1:]) > columns / 5 for runs in connected_areas(inked)
    )


def _is_strike(stroke: Box, struck: list[Box]) -> bool:
    return any(
        word.shares_columns(stroke) and word.top < stroke.top < stroke.bottom < word.bottom for word in struck
    )


def read_labels(image: "Image", page: Page, chart: Region) -> None:
    """Replace a chart's labels by those that OCR finds in its picture."""
    scale, origin = chart.box.width / image.width, chart.box[:2] * 2
    for line in chart.lines:  # the caption is known, and would take longest
        left, top, right, bottom = (
            round((side - start) / scale) for side, start in zip(line.box.grown(1), origin, strict=True)
        )
        image.paste("white", (left, top, right, bottom))
    lines, turns, *_ = _recognised(image)
    labels = [_line(line, (line.bottom - line.top) * _SIZE_OF_HEIGHT * scale, scale) for line in lines]
    labels = [line for line in labels if len(line.text) > 1 or line.text.isdigit()]  # a dot reads as O
    chart.labels = chart.labels if turns else page.figure(None, [], labels).labels


def in_order(lines: list[Line], *, leftward: bool) -> list[Line]:
    """The pieces of the lines in reading order, which a scan doesn't give."""
    pieces = []
    for line in lines:
        # A number or bullet stays with the words that it marks.
        starts = [
            n for n in range(len(line.segments)) if not n or not _MARKER.fullmatch(line.segments[n - 1].text)
        ]
        parts = [
            line.part(*line.segments[start:end]) for start, end in pairwise([*starts, len(line.segments)])
        ]
        pieces += [Region([part], part.box) for part in parts]
    return [region.lines[0] for region in reading_order(pieces, leftward=leftward)]


def take_tables(page: Page) -> list[Region]:
    """The tables of a scan. Among pictures, labels line up by chance, so only a well-filled table counts."""
    lines = page.lines
    found = tables.take_tables(page)
    kept = [table for table in found if not page.images or (table.grid and _is_well_filled(table.grid))]
    page.lines = lines
    for table in kept:
        page.take_lines(table.box)
    return kept


def _is_well_filled(grid: Grid) -> bool:
    cells = [text for row in grid.rows if any(row[1:]) for text in row]
    is_distinct = all(len(set(row)) * 2 > len(row) or len(row[-1]) < 20 for row in grid.rows if any(row[1:]))
    is_named = all(len(label.split()) < 9 for label in grid.columns)
    return sum(map(bool, cells)) > len(cells) * 0.75 and is_distinct and is_named


def take_picture(page: Page, regions: list[Region]) -> list[Region]:
    """The whole page as a figure, if it has pictures or a chart's stray numbers. These leave `regions`."""
    stray = [region for region in regions if not re.search(r"[^\W\d]{3}|[^\0-\u2fff]", region.text)]
    if not page.images and len(stray) < max(8, len(regions) / 3):
        return []
    regions[:] = [region for region in regions if not any(region is own for own in stray)]
    upper = [region for region in regions if region.box.top < page.box.height * 0.3 and len(region.lines) < 4]
    title = max(upper, key=lambda region: (region.lines[0].size, -region.box.top), default=None)
    short = [region for region in regions if region is not title and len(region.text) < 30]
    labels = [line for own in stray + short for line in own.lines]
    return [page.figure(None, title.lines if title else [], labels)]


def _recognised(image: "Image") -> RecognisedText:
    """OCR of an image, cached by its pixels so that a changed reader needs no new OCR."""
    digest = hashlib.sha256(f"{OCR_VERSION}{image.size}".encode() + image.tobytes()).hexdigest()
    file = cache_folder("ocr") / f"{digest[:32]}.json"
    with suppress(OSError, ValueError, TypeError):
        lines, *rest = json.loads(file.read_bytes())
        return RecognisedText([TextLine(*line) for line in lines], *rest)
    text = recognise(image)
    with suppress(OSError):  # a cache that can't be written only costs time
        unfinished = file.with_suffix(f".{uuid.uuid4().hex}")
        unfinished.write_text(json.dumps(text), "ascii")
        unfinished.replace(file)
    return text


def _sizes(lines: list[TextLine]) -> dict[float, float]:
    """Each measured height's nearest common one: heights wobble with the letters in a line."""
    weights: Counter[float] = Counter()
    for line in lines:
        weights[line.bottom - line.top] += sum(len(word[0]) for word in line.words)
    sizes: dict[float, float] = {}
    while left := [height for height in weights if height not in sizes]:
        usual = max(left, key=lambda own: sum(weights[h] for h in left if abs(math.log(h / own)) < 0.08))
        sizes |= {height: usual for height in left if abs(math.log(height / usual)) < 0.27}
    return sizes


def _line(line: TextLine, size: float, scale: float) -> Line:
    top = (line.top + line.bottom) / 2 * scale - size / 2
    words = [
        Segment(text, Box(left * scale, top, right * scale, top + size)) for text, left, right in line.words
    ]
    cuts = [
        n for n, (one, other) in enumerate(pairwise(words), 1) if other.box.left - one.box.right > size * 1.2
    ]
    segments = [
        Segment(
            " ".join(word.text for word in words[start:end]), around(word.box for word in words[start:end])
        )
        for start, end in pairwise([0, *cuts, len(words)])
    ]
    return Line(segments, round(size, 1), "plain", words)


def _rows(lines: list[Line]) -> list[Line]:
    """Lines of one size that stand side by side, joined as a PDF would draw a table's row."""
    rows: list[list[Line]] = []
    for line in sorted(lines, key=lambda line: (line.size, line.box.top)):
        if not rows or line.size != rows[-1][0].size or line.box.top - rows[-1][0].box.top > line.size * 0.4:
            rows.append([])
        rows[-1].append(line)
    joined = []
    for row in rows:
        row.sort(key=lambda line: line.box.left)
        segments, words = (
            [own for line in row for own in line.segments],
            [own for line in row for own in line.words],
        )
        joined.append(Line(segments, row[0].size, "plain", words))
    return sorted(joined, key=lambda line: line.box.top)


def _strokes(ink: np.ndarray, length: int) -> list[Box]:
    """The thin, level lines of at least `length` pixels."""
    step = length // 2
    height, count = ink.shape[0], ink.shape[1] // step
    # A line of a scan drifts by a pixel, so neighbouring rows count together.
    thick = (ink[:-1] | ink[1:])[:, : count * step].reshape(height - 1, count, step).all(axis=2)
    boxes = []
    for runs in connected_areas(thick):
        rows, starts, ends = runs.T
        left, right, middle = starts.min() * step, ends.max() * step, int(np.median(rows))
        if right - left >= length and (ends - starts).sum() * step / (right - left) < length / 8:
            row = ink[middle] | ink[middle + 1]
            left -= int(row[max(left - step, 0) : left].sum())
            right += int(row[right : right + step].sum())
            boxes.append(Box(float(left), middle - 1, float(right), middle + 3))
    return boxes
