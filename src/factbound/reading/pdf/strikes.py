"""Letters in a picture that a line was drawn through. Lengths are in heights of the text's line."""

from collections.abc import Iterator
from itertools import groupby

import numpy as np

from factbound.models.local.ocr import TextLine
from factbound.reading.pdf.page import Box

Word = tuple[str, float, float]

_BAND = (0.3, 0.72)  # of a line, where a strike may be
_SLOPES = np.array([0, 0.04, -0.04, 0.1, -0.1])  # a pen is not level
_CLEARANCE = 0.12  # from the middle of a strike to the letters' parts above and below it
_OVERSHOOT = 3  # a grid line goes further beyond the words
_RUN = 4  # letters that are tried together. OCR often joins a struck word to its neighbour
_INK = 0.45  # of the letters' darkness
_EVEN = 0.85  # the least darkness along a strike, over its mean
_RIDGE = 0.35  # the most darkness beside a strike where it is bare, over its own
_MIN_HEIGHT = 12  # pixels


def remove_struck(lines: list[TextLine], shades: np.ndarray) -> tuple[list[TextLine], list[Box]]:
    """The lines without their struck letters, and the places of those."""
    kept, places = [], []
    for line in lines:
        if not (struck := _struck_letters(line, lines, shades)).any():
            kept.append(line)
            continue
        words: list[Word] = []
        height, cut_until = line.bottom - line.top, None
        for is_struck, (text, left, right) in _pieces(line, struck):
            if is_struck:
                places.append(Box(left, line.top, right, line.bottom))
                is_next = words and left - (cut_until or words[-1][2]) < height
                cut_until = right if is_next else None
                continue
            # The gap is closed, so that it is not taken for a table's.
            if cut_until and left - cut_until < height:
                left = words[-1][2]
            words.append((text, left, right))
            cut_until = None
        kept += [TextLine(line.top, line.bottom, words, [])] if words else []
    return kept, places


def _pieces(line: TextLine, struck: np.ndarray) -> Iterator[tuple[bool, Word]]:
    """Each word's struck and unstruck parts."""
    reach = (line.bottom - line.top) * 0.2
    for start, text in _starts(line):
        for is_struck, group in groupby(range(start, start + len(text)), key=lambda at: bool(struck[at])):
            first, *_, last = [*group] * 2
            part = text[first - start : last - start + 1]
            yield is_struck, (part, line.middles[first] - reach, line.middles[last] + reach)


def _starts(line: TextLine) -> Iterator[tuple[int, str]]:
    """Each word, after the number of its first letter in the line."""
    start = 0
    for text, *_ in line.words:
        yield start, text
        start += len(text)


def _struck_letters(line: TextLine, lines: list[TextLine], shades: np.ndarray) -> np.ndarray:
    height, middles, struck = line.bottom - line.top, line.middles, np.zeros(len(line.middles), bool)
    strip = shades[int(line.top) : int(line.bottom)]
    own = strip[:, max(int(line.words[0][1]), 0) : int(line.words[-1][2])]
    if len(strip) < max(height - 1, _MIN_HEIGHT) or not own.size:
        return struck
    # The line's own paper and ink: a slide has light words on dark boxes too.
    paper = np.median(own)
    dark = np.abs(strip - paper) / max(np.percentile(np.abs(own - paper), 98), 1)
    is_bridged = (dark[slice(*(round(height * share) for share in _BAND))] > _INK).any(axis=0)
    level = [word for each in lines if each.top < line.top + height / 2 < each.bottom for word in each.words]

    def mark(first: int, last: int, margin: float = 0.1) -> None:
        left, right = max(int(middles[first] - height * margin), 0), int(middles[last] + height * margin)
        if left < len(is_bridged) and is_bridged[left:right].all():
            row = _strike_row(dark[:, left:right])
            if row is not None and _ends_near_words(dark[row] > _INK, (left + right) // 2, level, height):
                struck[first : last + 1] = True

    letters = "".join(word[0] for word in line.words)
    for start, text in _starts(line):
        size = min(len(text), _RUN)
        for first in range(start, start + len(text) - size + 1):
            # Fewer letters may make a line of their own bars, of which Chinese characters have many.
            if sum(map(str.isalnum, letters[first : first + size])) > (1 if max(text) < "\u2e80" else 3):
                mark(first, first + size - 1)
        if len(text) >= _RUN and text[:2].isdigit():  # "30 60" with a stroke through 30 reads as "3060"
            mark(start, start + 1)
    # A strike goes on over short words and stops.
    for way, order in ((1, range(1, len(letters))), (-1, range(len(letters) - 2, -1, -1))):
        for at in order:
            if struck[at - way] and not struck[at]:
                left, right = sorted((middles[at - way], middles[at] + way * height * 0.05))
                stretch = dark[:, max(int(left), 0) : int(right)]
                struck[at] = _strike_row(stretch, is_known=True) is not None
    return struck


def _strike_row(dark: np.ndarray, *, is_known: bool = False) -> int | None:
    """Where a thin, even line crosses the whole stretch, with parts of letters above it and below it."""
    height, width = dark.shape
    if width < 3:
        return None
    rows, columns = np.arange(*(round(height * share) for share in _BAND)), np.arange(width)
    drifts = np.round(_SLOPES[:, None] * (columns - width / 2)).astype(int)
    paths = (drifts[:, None] + rows[:, None]).reshape(-1, width)
    clearance = max(round(height * _CLEARANCE), 2)
    upper, lower, above, below = (
        dark[(paths + shift).clip(0, height - 1), columns] for shift in (0, 1, -clearance, clearance + 1)
    )
    on, beside = np.maximum(upper, lower), np.maximum(above, below)
    weakest, is_bare = on.min(axis=1), beside < on * _RIDGE
    fits = (weakest > _INK) & (is_bare.mean(axis=1) > 0.15)
    if not is_known:
        # Blurred letters touch too, but more faintly than their own bars, and not in a thin line.
        fits &= weakest * is_bare.sum(axis=1) > _EVEN * (on * is_bare).sum(axis=1)
        fits &= np.take_along_axis(is_bare, (on + beside).argmin(axis=1)[:, None], 1)[:, 0]
        fits &= ((above > _INK).mean(axis=1) > 0.12) & ((below > _INK).mean(axis=1) > 0.12)
    return int(rows[np.argmax(fits * weakest) % len(rows)]) if fits.any() else None


def _ends_near_words(row: np.ndarray, middle: int, words: list[Word], height: float) -> bool:
    gaps = np.flatnonzero(~row)
    ends = gaps[gaps <= middle].max(initial=0), gaps[gaps >= middle].min(initial=len(row))
    reach = height * _OVERSHOOT
    return all(any(left - reach < end < right + reach for _, left, right in words) for end in ends)
