"""A page's text and graphics with their places, as pdfium gives them."""

import ctypes
import math
import re
import unicodedata
from collections import Counter
from collections.abc import Iterator
from contextlib import closing
from itertools import pairwise
from typing import Any, Literal, NamedTuple

import pypdfium2 as pdfium
from pypdfium2 import raw

from factbound.reading.blocks import FIGURE_LABEL
from factbound.reading.characters import RIGHT_TO_LEFT, subscript, superscript
from factbound.reading.pdf.page import HYPHEN, Box, Line, Page, Segment

_WORD = re.compile(f"[^\\s{HYPHEN}]+{HYPHEN}?")
_MAY_HIDE_SHIFT = re.compile(r"[\d\u3000-\u9fff]")
_LIGATURE = re.compile("[\ufb00-\ufdff\ufe70-\ufefc]+")
_LOOSE_MARK = re.compile(" ([\u064b-\u0652]+) ?")
_BOLD = re.compile(rb"(?i)bold|black|heavy|demi|medi\b|-medi|cmbx|sfbx|-bd")
_FIXED = re.compile(rb"(?i)mono|courier|consol|cmtt|sftt|menlo|nimbusmon")
_WIDE_GAP = 0.85  # of the font size
_MAX_OBJECTS = 50_000


class _Run(NamedTuple):
    """Characters of one word on one baseline."""

    text: str
    left: float
    right: float
    baseline: float
    size: float
    spaced: bool
    place: int


class _Frame:
    """Maps the PDF's coordinates to those of the page turned so that its text is upright."""

    def __init__(self, page: pdfium.PdfPage, turns: int) -> None:
        self._bounds, self.turns = page.get_bbox(), turns

    def point(self, x: float, y: float) -> tuple[float, float]:
        left, bottom, right, top = self._bounds
        if self.turns == 0:
            return x - left, top - y
        return ((y - bottom, x - left), (right - x, y - bottom), (top - y, right - x))[self.turns - 1]

    def box(self, left: float, bottom: float, right: float, top: float) -> Box:
        (x0, y0), (x1, y1) = self.point(left, bottom), self.point(right, top)
        return Box(min(x0, x1), min(y0, y1), max(x0, x1), max(y0, y1))


def read_page(page: pdfium.PdfPage, number: int) -> Page:
    with closing(page.get_textpage()) as text_page:
        glyphs = _Glyphs(page, text_page)
        lines = [glyphs.line(runs) for runs in _by_line(glyphs.runs())]
    frame = glyphs.frame
    found = Page(
        number, frame.box(*page.get_bbox()), lines, is_upright=frame.turns * 90 == page.get_rotation()
    )
    # Drawings matter only beside a caption, or where they may be text turned into outlines.
    wants_drawings = not lines or any(FIGURE_LABEL.match(line.text) for line in lines)
    for kind, bounds in _graphics(page, wants_drawings):
        (found.images if kind == raw.FPDF_PAGEOBJ_IMAGE else found.drawings).append(frame.box(*bounds))
    return found


class _Glyphs:
    def __init__(self, page: pdfium.PdfPage, text_page: pdfium.PdfTextPage) -> None:
        self._page, count = text_page.raw, text_page.count_chars()
        text = text_page.get_text_range() if count > 0 else ""
        if len(text) != count:
            codes = (raw.FPDFText_GetUnicode(self._page, place) for place in range(count))
            text = "".join(chr(code) if 0 < code < 0x110000 else " " for code in codes)
        self._text = text.replace("\ufffe", HYPHEN)
        self._x, self._y = ctypes.c_double(), ctypes.c_double()
        self._rect, self._matrix = raw.FS_RECTF(), raw.FS_MATRIX()
        self._name = ctypes.create_string_buffer(128)
        sampled = [word.start() for word in _WORD.finditer(self._text)]
        turns = Counter(self._shape(place)[1] for place in sampled[:: len(sampled) // 15 + 1])
        self.frame = _Frame(page, turns.most_common(1)[0][0] if turns else page.get_rotation() // 90)

    def _shape(self, place: int) -> tuple[float, int]:
        """A character's size, and by how many quarter turns it is rotated (-1 if it is slanted between)."""
        raw.FPDFText_GetMatrix(self._page, place, matrix := self._matrix)
        turns = math.atan2(matrix.b, matrix.a) / (math.pi / 2)
        size = raw.FPDFText_GetFontSize(self._page, place) * math.hypot(matrix.c, matrix.d)
        return abs(size) or 1.0, round(turns) % 4 if abs(turns - round(turns)) < 0.1 else -1

    def _origin(self, place: int) -> tuple[float, float]:
        raw.FPDFText_GetCharOrigin(self._page, place, self._x, self._y)
        return self.frame.point(self._x.value, self._y.value)

    def _right(self, place: int) -> float:
        raw.FPDFText_GetLooseCharBox(self._page, place, rect := self._rect)
        if self.frame.turns == 0:
            return self.frame.point(max(rect.left, rect.right), 0)[0]
        return self.frame.box(rect.left, rect.bottom, rect.right, rect.top).right

    def runs(self) -> Iterator[_Run]:
        """Asking about each character is slow, so only words that may hold an exponent are taken apart."""
        text, baseline, size, turns = self._text, math.inf, 1.0, 0
        for word in _WORD.finditer(text):
            start, end = word.span()
            first, last = self._origin(start), self._origin(end - 1)
            starts = [(start, first)]
            if abs(first[1] - last[1]) > 0.5 or (end - start > 2 and _MAY_HIDE_SHIFT.search(word[0])):
                for place in range(start + 1, end):
                    if abs((origin := self._origin(place))[1] - starts[-1][1][1]) > 0.5:
                        starts.append((place, origin))
            for (place, (x, y)), stop in zip(starts, [*(place for place, _ in starts[1:]), end], strict=True):
                if abs(y - baseline) > 0.1:
                    baseline, (size, turns) = y, self._shape(place)
                if turns != self.frame.turns:  # a watermark, a stamp in the margin, an axis label
                    continue
                piece, right = text[place:stop], self._right(stop - 1)
                if not piece.isascii():
                    if RIGHT_TO_LEFT.search(piece):
                        piece, x, right = self._right_to_left(place, stop)
                    piece = _LIGATURE.sub(lambda found: unicodedata.normalize("NFKC", found[0]), piece)
                yield _Run(piece, x, max(x, right), y, size, place == start, place)

    def _right_to_left(self, start: int, stop: int) -> tuple[str, float, float]:
        """Files store such words in either order; their places on the page do not lie."""
        lefts = {place: self._origin(place)[0] for place in range(start, stop)}
        # The letters of a ligature share one place, and pdfium gives them reversed.
        order = sorted(lefts, key=lambda place: (-round(lefts[place], 1), -place))
        word = "".join(self._text[place] for place in order)
        word = re.sub(r"[0-9A-Za-z٠-٩](?:[.,/]?[0-9A-Za-z٠-٩])+", lambda found: found[0][::-1], word)
        return word, lefts[order[-1]], self._right(order[0])

    def _face(self, place: int) -> Literal["plain", "bold", "fixed"]:
        raw.FPDFText_GetFontInfo(self._page, place, self._name, len(self._name), None)
        name = self._name.value
        return "fixed" if _FIXED.search(name) else "bold" if _BOLD.search(name) else "plain"

    def line(self, runs: list[_Run]) -> Line:
        lengths: Counter[float] = Counter()
        letters = "".join([run.text for run in runs])
        for run in runs:
            lengths[run.size] += len(run.text)
        # In "10⁻¹²" the exponent is the longer part, but only a much smaller size can be one.
        largest = max(size for size in lengths if lengths[size] > 1 or lengths.total() < 12)
        size = max((size for size in lengths if size > largest * 0.8), key=lengths.__getitem__)
        main = max((run for run in runs if run.size == size), key=lambda run: len(run.text))
        leftward = not letters.isascii() and sum(
            bool(RIGHT_TO_LEFT.search(run.text)) for run in runs
        ) * 2 > len(runs)
        groups: list[list[_Run]] = []
        # Justified text may be spaced widely, but evenly.
        runs = sorted(runs, key=lambda run: run.left) if leftward else runs
        gaps = sorted(after.left - run.right for run, after in pairwise(runs))
        wide = main.size * (_WIDE_GAP if len(gaps) < 4 or gaps[len(gaps) // 4] < main.size * 0.5 else 1.2)
        for run in runs:
            if not groups or run.left - groups[-1][-1].right > wide:
                groups.append([])
            groups[-1].append(run)
        top, bottom = main.baseline - main.size * 0.8, main.baseline + main.size * 0.2
        segments = [
            Segment(
                _leftward_text(group) if leftward else _text(group, main),
                Box(min(run.left for run in group), top, max(run.right for run in group), bottom),
            )
            for group in (groups[::-1] if leftward else groups)
        ]
        face = self._face(main.place)
        if face != "plain" and {self._face(runs[0].place), self._face(runs[-1].place)} != {face}:
            face = "plain"
        return Line(segments, round(main.size, 1), face)


def _by_line(runs: Iterator[_Run]) -> Iterator[list[_Run]]:
    line: list[_Run] = []
    baseline = size = 0.0
    for run in runs:
        went_back = (
            line and run.right < line[-1].left - size and not RIGHT_TO_LEFT.search(run.text + line[0].text)
        )
        if line and (abs(run.baseline - baseline) > 0.55 * max(size, run.size) or went_back):
            yield line
            line = []
        if not line or run.size > size:
            baseline, size = run.baseline, run.size
        line.append(run)
    if line:
        yield line


def _text(runs: list[_Run], main: _Run) -> str:
    if all(run.baseline == main.baseline and run.spaced for run in runs):
        return " ".join([run.text for run in runs])
    pieces: list[tuple[int, str]] = []
    for before, run in zip([runs[0], *runs], runs, strict=False):
        rise = (main.baseline - run.baseline) / main.size if run.size < main.size * 0.92 else 0
        level = 1 if rise > 0.15 else -1 if rise < -0.04 else 0
        # pdfium invents a space at a change of baseline.
        touches = run.baseline != before.baseline and run.left - before.right < main.size * 0.12
        space = " " if run.spaced and run is not before and not touches else ""
        if pieces and pieces[-1][0] == level:
            pieces[-1] = level, pieces[-1][1] + space + run.text
        else:
            pieces += [(0, space), (level, run.text)]
    return "".join(
        text if not level else (superscript if level > 0 else subscript)(text) for level, text in pieces
    )


def _leftward_text(runs: list[_Run]) -> str:
    """Words from right to left; neighbouring Latin words keep their own order."""
    words: list[str] = []
    latin = 0
    for run in reversed(runs):
        is_latin = run.text.isascii() and run.text[0].isalpha()
        words.insert(len(words) - latin if is_latin else len(words), run.text)
        latin = latin + 1 if is_latin else 0
    return _LOOSE_MARK.sub(r"\1", " ".join(words))


def _graphics(page: pdfium.PdfPage, wants_drawings: bool) -> Iterator[tuple[int, Any]]:
    sides = [ctypes.c_float() for _ in range(4)]
    count = min(raw.FPDFPage_CountObjects(page), _MAX_OBJECTS)
    unmoved = pdfium.PdfMatrix()
    pending = [(raw.FPDFPage_GetObject(page.raw, place), unmoved) for place in range(count)]
    area = math.prod(page.get_size())
    for item, matrix in pending:
        kind = raw.FPDFPageObj_GetType(item)
        if kind == raw.FPDF_PAGEOBJ_TEXT or (kind == raw.FPDF_PAGEOBJ_PATH and not wants_drawings):
            continue
        raw.FPDFPageObj_GetBounds(item, *sides)
        bounds = matrix.on_rect(*(side.value for side in sides))
        inner = raw.FPDFFormObj_CountObjects(item) if kind == raw.FPDF_PAGEOBJ_FORM else 0
        # A form is one drawing, unless it only wraps an image or the whole page.
        if inner and (inner < 3 or Box(*bounds).width * Box(*bounds).height > area * 0.5):
            raw.FPDFPageObj_GetMatrix(item, own := raw.FS_MATRIX())
            placed = pdfium.PdfMatrix.from_raw(own).multiply(matrix)
            room = min(inner, _MAX_OBJECTS - len(pending))
            pending += [(raw.FPDFFormObj_GetObject(item, place), placed) for place in range(room)]
        else:
            yield kind, bounds
