"""A page's words and lines with their places, from the characters that pdfium gives."""

import ctypes
import math
import re
import unicodedata
from collections import Counter
from collections.abc import Iterator
from contextlib import closing
from itertools import pairwise
from typing import Literal, NamedTuple

import pypdfium2 as pdfium
from pypdfium2 import raw

from factbound.reading.characters import RIGHT_TO_LEFT, subscript, superscript
from factbound.reading.pdf.graphics import read_graphics
from factbound.reading.pdf.page import HYPHEN, Box, Line, Page, PageFrame, Segment

_WORD = re.compile(f"[^\\s{HYPHEN}]+{HYPHEN}?")
_MAY_HIDE_SHIFT = re.compile(r"[\d\u3000-\u9fff]")
_LIGATURE = re.compile("[\ufb00-\ufdff\ufe70-\ufefc]+")
_LOOSE_MARK = re.compile(" ([\u064b-\u0652]+) ?")
_BOLD = re.compile(rb"(?i)bold|black|heavy|demi|medi\b|-medi|cmbx|sfbx|-bd")
_FIXED = re.compile(rb"(?i)mono|courier|consol|cmtt|sftt|menlo|nimbusmon")
_WIDE_GAP = 0.85  # of the font size


class _Run(NamedTuple):
    """Characters of one word on one baseline."""

    text: str
    left: float
    right: float
    baseline: float
    size: float
    spaced: bool
    place: int


def read_page(loaded: pdfium.PdfPage, number: int) -> Page:
    with closing(loaded.get_textpage()) as text_page:
        glyphs = _Glyphs(loaded, text_page)
        lines = [glyphs.line(runs) for runs in _by_line(glyphs.runs())]
    page = Page(number, glyphs.frame, lines)
    read_graphics(loaded, page)
    return page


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
        self.frame = PageFrame.of(page, turns.most_common(1)[0][0] if turns else None)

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
        segments, words = [], []
        for group in groups[::-1] if leftward else groups:
            box = Box(min(run.left for run in group), top, max(run.right for run in group), bottom)
            own = [Segment(_leftward_text(group), box)] if leftward else _words(group, main, top, bottom)
            segments.append(Segment(" ".join([word.text for word in own]), box))
            words += own
        face = self._face(main.place)
        if face != "plain" and {self._face(runs[0].place), self._face(runs[-1].place)} != {face}:
            face = "plain"
        return Line(segments, round(main.size, 1), face, words)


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


def _words(runs: list[_Run], main: _Run, top: float, bottom: float) -> list[Segment]:
    """Runs joined into words, with raised and lowered characters written as such."""
    words: list[Segment] = []
    for before, run in zip([runs[0], *runs], runs, strict=False):
        text, left = run.text, run.left
        if run.size < main.size * 0.92:
            rise = (main.baseline - run.baseline) / main.size
            text = superscript(text) if rise > 0.15 else subscript(text) if rise < -0.04 else text
        # pdfium invents a space at a change of baseline.
        touches = run.baseline != before.baseline and left - before.right < main.size * 0.12
        if words and (touches or not run.spaced):
            start = words.pop()
            text, left = start.text + text, min(left, start.box.left)
        words.append(Segment(text, Box(left, top, run.right, bottom)))
    return words


def _leftward_text(runs: list[_Run]) -> str:
    """Words from right to left; neighbouring Latin words keep their own order."""
    words: list[str] = []
    latin = 0
    for run in reversed(runs):
        is_latin = run.text.isascii() and run.text[0].isalpha()
        words.insert(len(words) - latin if is_latin else len(words), run.text)
        latin = latin + 1 if is_latin else 0
    return _LOOSE_MARK.sub(r"\1", " ".join(words))
