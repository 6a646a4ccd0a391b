"""A page's characters as pdfium gives them, gathered into runs: the parts of words on one baseline."""

import ctypes
import re
import unicodedata
from itertools import pairwise, repeat
from typing import NamedTuple

import numpy as np
import pypdfium2 as pdfium
from pypdfium2 import raw

from factbound.reading.characters import RIGHT_TO_LEFT
from factbound.reading.pdf.page import (
    HYPHEN,
    PageFrame,
    Segment,
    address,
    around,
    call_each,
    fill_each,
    untyped,
    zipped,
)

_IS_SPACE = np.array([chr(code).isspace() for code in range(0x3002)])  # no later character is one
# Ligatures, the letters of formulas, and the halves in which pdfium gives any character beyond 16 bits.
_COMPOSED = re.compile("[\ufb00-\ufdff\ufe70-\ufefc\u210e\ud800-\udfff\U0001d400-\U0001d7ff]+")


class TextRun(NamedTuple):
    text: str
    left: float
    right: float
    baseline: float
    size: float
    spaced: bool  # it begins a word
    place: int  # of its first character; -1 for what is not in the page's text


class Glyphs:
    """A page's runs as arrays, one entry a run, which pdfium fills for the whole page at once."""

    def __init__(self, loaded: pdfium.PdfPage, text_page: pdfium.PdfTextPage) -> None:
        self._page, self._name = address(text_page), ctypes.create_string_buffer(128)
        self._text = text = _text_of(text_page)
        codes = np.frombuffer(text.encode("utf-32-le", "surrogatepass"), np.uint32)
        places = np.flatnonzero(~_IS_SPACE.take(codes, mode="clip"))
        sample = places[:: len(places) // 25 + 1]
        turns = np.bincount(self._shapes(sample)[1] + 1, minlength=1).argmax() - 1
        self.frame = PageFrame.of(loaded, int(turns))
        self._x, self._y = np.zeros((2, len(codes)))
        origins = self._ask(raw.FPDFText_GetCharOrigin, places, outputs=2, kind=np.float64)
        self._x[places], self._y[places] = self.frame.point(*origins.T)
        self._begins_word = np.zeros(len(codes), bool)
        self._begins_word[places] = (np.diff(places, prepend=-2) > 1) | (codes[places - 1] == ord(HYPHEN))
        is_shifted = np.abs(np.diff(self._y[places], prepend=0)) > 0.5
        firsts = np.flatnonzero(self._begins_word[places] | is_shifted)
        self.starts, self.ends = places[firsts], places[np.roll(firsts, -1) - 1] + 1
        drawn_by = call_each(raw.FPDFText_GetTextObject, repeat(self._page), self.starts.tolist())
        objects, samples, owners = np.unique(
            [item or 0 for item in drawn_by], return_index=True, return_inverse=True
        )
        self.sizes, own_turns = (own[owners] for own in self._shapes(self.starts[samples]))
        # The others are watermarks, stamps in the margin and the titles of axes.
        is_upright = own_turns == self.frame.turns
        self.turned = self._turned(self.starts[~is_upright], self.ends[~is_upright])
        self.starts, self.ends, self.sizes = (own[is_upright] for own in (self.starts, self.ends, self.sizes))
        self.objects: list[int] = objects.tolist()  # the addresses of the text objects
        self.owners = owners[is_upright]  # for each run, the place in `objects` of the one that draws it
        self.lefts, self.baselines = self._x[self.starts], self._y[self.starts]
        self.rights = np.maximum(self.lefts, self._rights(self.ends - 1))
        self._close_empty_spaces(codes)

    def _close_empty_spaces(self, codes: np.ndarray) -> None:
        """White space that takes no room parts no words, such as a line break between touching letters."""
        gaps, lengths = (self.lefts[1:] - self.rights[:-1]) / self.sizes[1:], self.ends - self.starts
        touches = (np.abs(gaps) < 0.05) & (np.abs(np.diff(self.baselines)) < 0.5)
        self._begins_word[self.starts[1:][touches & (codes[self.ends[:-1]] == ord("\r"))]] = False
        # Of a space the gap doesn't tell, since an italic letter, or any "f", may hang over the whole of it.
        is_letters = (np.minimum(lengths[1:], lengths[:-1]) < 3) & (codes[self.ends[:-1] - 1] != ord("f"))
        tight = np.flatnonzero(touches & is_letters & (self.starts[1:] == self.ends[:-1] + 1)) + 1
        spaces = self._ask(raw.FPDFText_GetCharOrigin, self.starts[tight] - 1, outputs=2, kind=np.float64)
        is_empty = np.abs(self.frame.point(*spaces.T)[0] - self.lefts[tight]) < self.sizes[tight] * 0.01
        self._begins_word[self.starts[tight[is_empty]]] = False

    def _ask(self, function: object, places: np.ndarray, **shape: object) -> np.ndarray:
        return fill_each(function, places.tolist(), owner=self._page, **shape)  # type: ignore[arg-type]

    def _shapes(self, places: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The characters' sizes, and by how many quarter turns each is rotated (-1 if it lies between)."""
        a, b, c, d, _, _ = self._ask(raw.FPDFText_GetMatrix, places, fields=6).T
        stated = call_each(raw.FPDFText_GetFontSize, repeat(self._page), places.tolist())
        sizes, angles = np.abs(stated * np.hypot(c, d)).round(2), np.arctan2(b, a) / (np.pi / 2)
        turns = np.where(np.abs(angles - angles.round()) < 0.1, angles.round() % 4, -1)
        return np.where(sizes > 0, sizes, 1.0), turns.astype(int)

    def _rights(self, places: np.ndarray) -> np.ndarray:
        left, top, right, bottom = self._ask(raw.FPDFText_GetLooseCharBox, places, fields=4).T.astype(float)
        found: np.ndarray = np.maximum(self.frame.point(left, top)[0], self.frame.point(right, bottom)[0])
        return found

    def _turned(self, starts: np.ndarray, ends: np.ndarray) -> list[Segment]:
        if not len(starts):
            return []
        is_first = self._begins_word[starts] | (starts != np.roll(ends, 1))
        is_first[0] = True
        starts, ends = starts[is_first], ends[np.roll(is_first, -1)]
        firsts, lasts = (
            self._ask(raw.FPDFText_GetLooseCharBox, own, fields=4).tolist() for own in (starts, ends - 1)
        )
        return [
            Segment(self._text[start:end], around([self.frame.box(*first), self.frame.box(*last)]))
            for start, end, first, last in zip(starts, ends, firsts, lasts, strict=True)
        ]

    def runs(self) -> list[TextRun]:
        text, starts, ends = self._text, self.starts.tolist(), self.ends.tolist()
        pieces = [text[start:end] for start, end in zip(starts, ends, strict=True)]
        columns = self.lefts, self.rights, self.baselines, self.sizes, self._begins_word[self.starts]
        runs = zipped(TextRun, pieces, *(own.tolist() for own in columns), starts)
        if not (RIGHT_TO_LEFT.search(text) or _COMPOSED.search(text)):
            return runs
        runs = [self._right_to_left(run) if RIGHT_TO_LEFT.search(run.text) else run for run in runs]
        return [run._replace(text=_COMPOSED.sub(_plain_letters, run.text)) for run in runs]

    def with_missed_spaces(self, runs: list[TextRun]) -> list[TextRun]:
        """The runs, cut at the spaces that pdfium misses in large type that is set tightly."""
        large = float(np.sort(self.sizes)[len(self.sizes) // 2]) * 1.15 if runs else 0
        parted = []
        for run in runs:
            if run.size > large and len(run.text) > 4 and self._text.startswith(run.text, run.place):
                parted += self._parted(run)
            else:
                parted.append(run)
        return parted

    def _parted(self, run: TextRun) -> list[TextRun]:
        places = np.arange(run.place, run.place + len(run.text))
        lefts, rights = self._x[places].tolist(), self._rights(places).tolist()
        gaps = [(left - right) / run.size for right, left in zip(rights, lefts[1:], strict=False)]
        usual = sorted(gaps)[len(gaps) // 2]
        cuts = [n for n, gap in enumerate(gaps, 1) if gap > max(usual + 0.13, 0.05)]
        if not (cuts and -0.2 < usual < -0.02):
            return [run]
        return [
            TextRun(run.text[a:b], lefts[a], rights[b - 1], *run[3:5], run.spaced or a > 0, run.place + a)
            for a, b in pairwise([0, *cuts, len(places)])
        ]

    def _right_to_left(self, run: TextRun) -> TextRun:
        """The run with its letters ordered by position, since files store such words in either order."""
        places = range(run.place, run.place + len(run.text))
        # The letters of a ligature share one place, and pdfium gives them reversed.
        order = sorted(places, key=lambda place: (-round(float(self._x[place]), 1), -place))
        word = "".join(self._text[place] for place in order)
        word = re.sub(r"[0-9A-Za-z٠-٩](?:[.,/]?[0-9A-Za-z٠-٩])+", lambda found: found[0][::-1], word)
        left, right = float(self._x[order[-1]]), float(self._rights(np.array(order[:1]))[0])
        return run._replace(text=word, left=left, right=max(left, right))

    def characters(self, run: TextRun) -> list[TextRun]:
        """The run cut into single characters, unless it was reordered or its ligatures were taken apart."""
        end = run.place + len(run.text)
        if self._text[run.place : end] != run.text:
            return [run]
        edges = [*self._x[run.place : end].tolist(), run.right]
        return [
            TextRun(
                letter, edges[n], edges[n + 1], run.baseline, run.size, run.spaced and not n, run.place + n
            )
            for n, letter in enumerate(run.text)
        ]

    def font(self, run: TextRun) -> str:
        """Its name, without the prefix of a subset."""
        self._name.value = b""
        untyped("FPDFText_GetFontInfo", 5)(self._page, run.place, self._name, len(self._name), None)
        return self._name.value.decode("latin-1").rpartition("+")[2]


def _plain_letters(found: re.Match[str]) -> str:
    return unicodedata.normalize(
        "NFKC", found[0].encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    )


def _text_of(text_page: pdfium.PdfTextPage) -> str:
    """One character for each of pdfium's places."""
    count = text_page.count_chars()
    text: str = text_page.get_text_range() if count > 0 else ""
    if len(text) != count:
        codes = call_each(raw.FPDFText_GetUnicode, repeat(address(text_page)), range(count))
        text = "".join(chr(code) if 0 < code < 0x110000 else " " for code in codes)
    return text.replace("\ufffe", HYPHEN)
