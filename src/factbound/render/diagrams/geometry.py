"""Frames and arrows on a plane whose points are complex numbers, and whether they keep clear."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from factbound.core.figures import DiagramEdge

STEP = 4  # pixels between the points of an arrow, at most
CLEARANCE = 5


class Frame(NamedTuple):
    text: str
    centre: complex
    half: complex  # from the centre to a corner

    def holds(self, point: complex, margin: complex) -> bool:
        apart, reach = point - self.centre, self.half + margin
        return abs(apart.real) < reach.real and abs(apart.imag) < reach.imag

    def meets(self, other: "Frame") -> bool:
        return self.holds(other.centre, other.half + 2 * CLEARANCE * (1 + 1j))

    def is_crossed(self, points: Iterable[complex]) -> bool:
        return any(self.holds(point, CLEARANCE * (1 + 1j) / 2) for point in points)


class Arrow(NamedTuple):
    points: list[complex]
    label: Frame | None
    in_loop: bool


@dataclass
class Sheet:
    """What has been drawn so far."""

    nodes: dict[str, Frame] = field(default_factory=dict)
    arrows: dict[int, Arrow] = field(default_factory=dict)  # by the id of the edge
    rings: list[Frame] = field(default_factory=list)  # the inside of each, where no node may lie

    @property
    def frames(self) -> list[Frame]:
        return [*self.nodes.values(), *(arrow.label for arrow in self.arrows.values() if arrow.label)]

    def has(self, edge: DiagramEdge) -> bool:
        return id(edge) in self.arrows

    def bounds(self) -> tuple[complex, complex]:
        """The top left corner, and the size."""
        points = [frame.centre + side * frame.half for frame in self.frames for side in (1, -1)]
        points += [point for arrow in self.arrows.values() for point in arrow.points[::STEP]]
        xs, ys = [point.real for point in points], [point.imag for point in points]
        return complex(min(xs), min(ys)), complex(max(xs) - min(xs), max(ys) - min(ys))

    def __or__(self, other: "Sheet") -> "Sheet":
        return Sheet(self.nodes | other.nodes, self.arrows | other.arrows, self.rings + other.rings)

    def admits(self, addition: "Sheet") -> bool:
        """Whether nothing in the addition touches anything else."""
        frames, arrows = self.frames, list(self.arrows.values())
        if any(ring.meets(node) for ring in self.rings for node in addition.nodes.values()):
            return False
        for frame in addition.frames:
            if any(map(frame.meets, frames)):
                return False
            frames.append(frame)
        if any(frame.is_crossed(arrow.points) for frame in addition.frames for arrow in arrows):
            return False
        taken = {_square(point) for arrow in arrows for point in arrow.points}
        for arrow in addition.arrows.values():
            squares = set(map(_square, arrow.points))
            if any(square + side in taken for square in squares for side in (0, 1, -1, 1j, -1j)):
                return False
            if any(frame.is_crossed(arrow.points) for frame in frames if frame is not arrow.label):
                return False
            taken |= squares
        return True


def _square(point: complex) -> complex:
    return complex(point.real // CLEARANCE, point.imag // CLEARANCE)


def outside(points: Sequence[complex], *frames: Frame) -> list[complex]:
    margin = CLEARANCE * (1 + 1j) * 0.6
    return [point for point in points if not any(frame.holds(point, margin) for frame in frames)]


def line(start: complex, end: complex, bow: float = 0) -> list[complex]:
    """`bow` bends it aside, by that share of its length."""
    count = int(abs(end - start) * (1 + 2 * abs(bow)) / STEP) + 1
    shares = (number / count for number in range(count + 1))
    return [start + (end - start) * (share + 4j * bow * share * (1 - share)) for share in shares]
