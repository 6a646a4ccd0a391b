"""Finds and reads the text in a picture, with the PP-OCR models that the rapidocr package installs.

They run directly on ONNX Runtime, one line at a time, which is faster than rapidocr's own pipeline.
"""

import math
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from factbound.core.errors import FactboundError
from factbound.models.local.sessions import cpu_session, in_parallel, shared

if TYPE_CHECKING:
    from PIL.Image import Image

OCR_VERSION = "PP-OCRv6-small.4"  # change it whenever the same picture would give other words

_DETECTION_PIXELS = 900_000
_LINE_HEIGHT = 48
_STRIDE = 8  # pixels of a line for each step of the recogniser
_MAX_LINE_WIDTH = 4000
_MAX_LINES = 2000
_MIN_CONFIDENCE, _SURE = 0.6, 0.85
_SHORTEST_LINE = 5  # times its height; a shorter patch may be a part of a picture
_MIN_SKEW = 0.3  # degrees


class TextLine(NamedTuple):
    top: float
    bottom: float
    words: list[tuple[str, float, float]]  # each with its left and right
    middles: list[float]  # of the words' characters


class RecognisedText(NamedTuple):
    """Lines, in pixels of the picture once it is turned clockwise by `turns` quarters and `skew` degrees."""

    lines: list[TextLine]
    turns: int = 0
    skew: float = 0.0
    illegible: float = 0.0  # the share of the text's length that was found, but could not be read


class _Patch(NamedTuple):
    left: int
    top: int
    right: int
    bottom: int
    slope: float


def recognise(image: "Image") -> RecognisedText:
    return shared(_TextReader).read(image)


def straightened(image: "Image", turns: int, skew: float) -> "Image":
    from PIL.Image import Resampling

    image = image.rotate(-90 * turns, expand=True) if turns else image
    return image.rotate(-skew, Resampling.BILINEAR, fillcolor="white") if skew else image


class _TextReader:
    def __init__(self) -> None:
        package = find_spec("rapidocr")  # importing it would load OpenCV
        folder = Path(package.origin).with_name("models") if package and package.origin else Path()
        files = [folder / f"PP-OCRv6_{task}_small.onnx" for task in ("det", "rec")]
        if not all(file.is_file() for file in files):
            raise FactboundError("The OCR models are missing; install Factbound again to get rapidocr 3.10.")
        self._detector, self._recogniser = map(cpu_session, files)
        listed = self._recogniser.get_modelmeta().custom_metadata_map["character"]
        self._characters = ["", *listed.removesuffix("\n").split("\n"), " "]

    def read(self, image: "Image") -> RecognisedText:
        patches = self._detect(image)
        upright = sum(each.bottom - each.top > (each.right - each.left) * 2 for each in patches)
        turns = int(upright * 2 > len(patches))
        patches = self._detect(straightened(image, turns, 0)) if turns else patches
        slopes = [each.slope for each in patches if each.right - each.left > (each.bottom - each.top) * 5]
        skew = -round(math.degrees(math.atan(np.median(slopes))), 1) if len(slopes) > 2 else 0.0
        skew = skew if abs(skew) >= _MIN_SKEW else 0.0
        level = straightened(image, turns, skew)
        patches = self._detect(level) if skew else patches
        if self._is_upside_down(level, patches):
            level, turns, (width, height) = level.rotate(180), turns + 2, level.size
            patches = [
                _Patch(width - right, height - bottom, width - left, height - top, 0)
                for left, top, right, bottom, _ in patches
            ]
        lines = in_parallel(lambda patch: self._line(level, patch), patches)
        lengths = [(each.right - each.left) / (each.bottom - each.top) for each in patches]
        kept, lost = [], 0.0
        for (line, sure), length in zip(lines, lengths, strict=True):
            is_long = length > _SHORTEST_LINE
            # Of another script, such as Cyrillic, the model gives only the few letters that look Latin.
            is_sparse = is_long and len(line.middles) < length
            has_word = any(sum(map(str.isalnum, word[0])) > 1 for word in line.words)
            if (sure >= _SURE and has_word) if is_sparse else sure >= _MIN_CONFIDENCE:
                kept.append(line)
            elif is_long:
                lost += length
        return RecognisedText(kept, turns, skew, lost / max(sum(lengths), 1))

    def _is_upside_down(self, image: "Image", patches: list[_Patch]) -> bool:
        """Tries the start of the longest lines, and turns them over only if they cannot be read."""
        longest = sorted(patches, key=lambda each: each.left - each.right)[:2]
        starts = [
            each._replace(right=min(each.right, each.left + (each.bottom - each.top) * 7)) for each in longest
        ]
        sure = sum(self._line(image, start)[1] for start in starts)
        if sure >= len(starts) * 0.9:
            return False
        turned = [image.crop(start[:4]).rotate(180) for start in starts]
        return sum(self._line(each, _Patch(0, 0, *each.size, 0))[1] for each in turned) > sure + 0.15 * len(
            starts
        )

    def _detect(self, image: "Image") -> list[_Patch]:
        scale = min(math.sqrt(_DETECTION_PIXELS / (image.width * image.height)), 1)
        width, height = (max(round(side * scale / 32), 1) * 32 for side in image.size)
        [[[chances]]] = self._detector.run(None, {"x": _tensor(image, width, height)})
        across, down = image.width / width, image.height / height
        patches = []
        for runs in connected_areas(chances > 0.3)[:_MAX_LINES]:
            rows, starts, ends = runs.T
            lengths = ends - starts
            left, right, top, bottom = starts.min(), ends.max(), rows[0], rows[-1] + 1
            if min(right - left, bottom - top) < 2 or chances[top:bottom, left:right].max() < 0.6:
                continue
            # The model marks a line's core, shrunk by a share of its area over its perimeter.
            thickness = min(lengths.sum() / (right - left) + 1, bottom - top)
            margin = 0.8 * thickness * (right - left) / (thickness + right - left) + 0.5
            sides = (
                (left - margin) * across,
                (top - margin) * down,
                (right + margin) * across,
                (bottom + margin) * down,
            )
            limits = (image.width, image.height) * 2
            box = [min(max(round(side), 0), limit) for side, limit in zip(sides, limits, strict=True)]
            middles = (starts + ends) / 2 - np.average((starts + ends) / 2, weights=lengths)
            slope = (lengths * middles * rows).sum() / (lengths * (middles**2 + lengths**2 / 12)).sum()
            patches.append(_Patch(box[0], box[1], box[2], box[3], float(slope) * down / across))
        return patches

    def _line(self, image: "Image", patch: _Patch) -> tuple[TextLine, float]:
        """The words of a patch, and the model's mean confidence in their characters."""
        crop = image.crop(patch[:4])
        natural = crop.width / crop.height * _LINE_HEIGHT
        steps = math.ceil(min(natural, _MAX_LINE_WIDTH) / _STRIDE)
        pixels = _tensor(crop, max(steps, 2) * _STRIDE, _LINE_HEIGHT)
        [[chances]] = self._recogniser.run(None, {"x": np.pad(pixels, [(0, 0)] * 3 + [(0, 2 * _STRIDE)])})
        best = chances.argmax(axis=1)
        places = np.flatnonzero((best != 0) & (np.diff(best, prepend=0) != 0))
        step, reach = crop.width / max(steps, 2), crop.height * 0.2
        words: list[tuple[str, float, float]] = []
        middles, is_open = list[float](), False
        for place in places.tolist():
            character, middle = self._characters[best[place]], patch.left + (place + 0.5) * step
            if not character.isspace():
                text, left, _ = words.pop() if is_open else ("", middle - reach, 0)
                words.append((text + character, round(left, 1), round(middle + reach, 1)))
                middles += [round(middle, 1)] * len(character)
            is_open = not character.isspace()
        sure = float(chances[places, best[places]].mean()) if words else 0.0
        return TextLine(patch.top, patch.bottom, words, middles), sure


def _tensor(image: "Image", width: int, height: int) -> np.ndarray:
    from PIL.Image import Resampling

    pixels = np.asarray(image.resize((width, height), Resampling.BILINEAR), np.float32)
    return np.ascontiguousarray(pixels[None, :, :, ::-1].transpose(0, 3, 1, 2)) / 127.5 - 1


def connected_areas(mask: np.ndarray) -> list[np.ndarray]:
    """The connected areas of a mask, each as its runs: row, start and end."""
    rows, columns = np.nonzero(np.diff(mask, axis=1, prepend=False, append=False))
    runs = np.column_stack([rows[::2], columns[::2], columns[1::2]])
    listed = runs.tolist()
    parents = list(range(len(listed)))

    def root(place: int) -> int:
        while parents[place] != place:
            parents[place] = parents[parents[place]]
            place = parents[place]
        return place

    above = 0
    for place, (row, start, end) in enumerate(listed):
        while (listed[above][0], listed[above][2]) < (row - 1, start):
            above += 1
        other = above
        while listed[other][0] == row - 1 and listed[other][1] <= end:
            parents[root(other)] = root(place)
            other += 1
    groups: dict[int, list[int]] = {}
    for place in range(len(listed)):
        groups.setdefault(root(place), []).append(place)
    return [runs[group] for group in groups.values()]
