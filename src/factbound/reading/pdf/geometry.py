"""Boxes, lines and pages, in points from the top left of the upright page."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from factbound.reading.grids import Grid

HYPHEN = "\x02"  # pdfium's mark for a hyphen at the end of a line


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

    def shares_columns(self, other: "Box") -> bool:
        return self.left < other.right and other.left < self.right

    def holds_centre_of(self, other: "Box") -> bool:
        x, y = (other.left + other.right) / 2, (other.top + other.bottom) / 2
        return self.left <= x <= self.right and self.top <= y <= self.bottom

    def grown(self, margin: float) -> "Box":
        return Box(self.left - margin, self.top - margin, self.right + margin, self.bottom + margin)


def around(boxes: Iterable[Box]) -> Box:
    lefts, tops, rights, bottoms = zip(*boxes, strict=True)
    return Box(min(lefts), min(tops), max(rights), max(bottoms))


class Segment(NamedTuple):
    """Words of one line with no wide gap between them."""

    text: str
    box: Box


@dataclass(slots=True)
class Line:
    segments: list[Segment]
    size: float
    face: Literal["plain", "bold", "fixed"] = "plain"
    text: str = field(init=False)
    box: Box = field(init=False)

    def __post_init__(self) -> None:
        self.text = " ".join(segment.text for segment in self.segments)
        self.box = around(segment.box for segment in self.segments)


@dataclass(slots=True)
class Region:
    """Lines that belong together; or, with `grid` or `locator`, a table or figure and its caption's lines."""

    lines: list[Line]
    box: Box
    grid: Grid | None = None
    locator: str | None = None


@dataclass(slots=True)
class Page:
    number: int
    box: Box
    lines: list[Line]
    images: list[Box] = field(default_factory=list)
    drawings: list[Box] = field(default_factory=list)
    is_upright: bool = True  # false where the text runs sideways on the page as it is shown
    is_scan: bool = False
