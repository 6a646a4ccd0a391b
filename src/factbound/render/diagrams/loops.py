"""A layout for diagrams with feedback: each loop is a ring, and the rest is hung outside it.

Points are complex numbers.
"""

import cmath
import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import product
from typing import NamedTuple

from factbound.core.figures import DiagramEdge
from factbound.render import style
from factbound.render.diagrams.layering import PADDING, longest_word, wrapped_label
from factbound.render.text import line_count, text_width, wrap

STEP = 4  # pixels between the points of an arrow, at most
CLEARANCE = 5


class NodeFrame(NamedTuple):
    text: str
    centre: complex
    half: complex  # from the centre to a corner

    def holds(self, point: complex, margin: complex) -> bool:
        apart, reach = point - self.centre, self.half + margin
        return abs(apart.real) < reach.real and abs(apart.imag) < reach.imag

    def meets(self, other: "NodeFrame") -> bool:
        return self.holds(other.centre, other.half + 2 * CLEARANCE * (1 + 1j))

    def is_crossed(self, points: Iterable[complex]) -> bool:
        return any(self.holds(point, CLEARANCE * (1 + 1j) / 2) for point in points)


class Arrow(NamedTuple):
    points: list[complex]
    label: NodeFrame | None
    in_loop: bool


@dataclass
class RingLayout:
    """What has been drawn so far."""

    nodes: dict[str, NodeFrame] = field(default_factory=dict)
    arrows: dict[int, Arrow] = field(default_factory=dict)  # by the id of the edge
    rings: list[NodeFrame] = field(default_factory=list)  # the inside of each, where no node may lie

    @property
    def frames(self) -> list[NodeFrame]:
        return [*self.nodes.values(), *(arrow.label for arrow in self.arrows.values() if arrow.label)]

    def has(self, edge: DiagramEdge) -> bool:
        return id(edge) in self.arrows

    def bounds(self) -> tuple[complex, complex]:
        """The top left corner, and the size."""
        points = [frame.centre + side * frame.half for frame in self.frames for side in (1, -1)]
        points += [point for arrow in self.arrows.values() for point in arrow.points[::STEP]]
        xs, ys = [point.real for point in points], [point.imag for point in points]
        return complex(min(xs), min(ys)), complex(max(xs) - min(xs), max(ys) - min(ys))

    def __or__(self, other: "RingLayout") -> "RingLayout":
        return RingLayout(self.nodes | other.nodes, self.arrows | other.arrows, self.rings + other.rings)

    def admits(self, addition: "RingLayout") -> bool:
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


def outside(points: Sequence[complex], *frames: NodeFrame) -> list[complex]:
    margin = CLEARANCE * (1 + 1j) * 0.6
    return [point for point in points if not any(frame.holds(point, margin) for frame in frames)]


def line(start: complex, end: complex, bow: float = 0) -> list[complex]:
    """`bow` bends it aside, by that share of its length."""
    count = int(abs(end - start) * (1 + 2 * abs(bow)) / STEP) + 1
    shares = (number / count for number in range(count + 1))
    return [start + (end - start) * (share + 4j * bow * share * (1 - share)) for share in shares]


MOST_EDGES = 16  # beyond this, rings are a tangle too
TEXT_WIDTHS = (160, 120, 92)
SQUEEZE_COST = 80  # the height that narrower text must save
RING_HEIGHTS = (115, 145, 185, 240, 320)  # radii
RING_WIDTH = 180
SHAFT = 22  # the least that shows of an arrow on each side of its label
HEADINGS = (1, 1j, -1, -1j, 1 + 1j, -1 + 1j, 1 - 1j, -1 - 1j)

Loop = list[DiagramEdge]


def ringed(edges: Sequence[DiagramEdge], room: float) -> RingLayout | None:
    """None if there is no loop, or no way to draw it in the room with nothing crossing."""
    if len(edges) > MOST_EDGES or not (loop := _longest_loop(edges)):
        return None
    options = []
    for squeeze, text_room in enumerate(TEXT_WIDTHS):
        plan = RingPlanner(edges, text_room, room)
        # Any node may lead the ring, at its top or just before it.
        starts = product(range(len(loop) if len(loop) < len(edges) else 1), (0, 0.5)[: len(loop) - 1])
        rings = (plan.first_ring(loop[first:] + loop[:first], turn) for first, turn in starts)
        layouts = [layout for ring in rings if ring and (layout := plan.completed(ring))]
        options += [(plan.cost(layout) + SQUEEZE_COST * squeeze, layout) for layout in layouts]
    return min(options, key=lambda option: option[0])[1] if options else None


def _longest_loop(edges: Sequence[DiagramEdge]) -> Loop:
    """Of the shortest loops through each edge."""
    return max((_loop_through(edge, edges) for edge in edges), key=len, default=[])


def _loop_through(first: DiagramEdge, edges: Sequence[DiagramEdge]) -> Loop:
    paths, seen = [[first]], {first.end}
    for path in paths:
        if path[-1].end == first.start:
            return path
        for edge in edges:
            if edge.start == path[-1].end and edge.end not in seen:
                seen.add(edge.end)
                paths.append([*path, edge])
    return []


@dataclass
class RingPlanner:
    edges: Sequence[DiagramEdge]
    text_room: float
    room: float

    def first_ring(self, loop: Loop, turn: float) -> RingLayout | None:
        angle = -math.pi / 2 - turn * math.tau / len(loop)
        return next((ring for ring in self._rings(loop, 0, angle, 1) if self._fits(RingLayout(), ring)), None)

    def completed(self, layout: RingLayout) -> RingLayout | None:
        while left := [edge for edge in self.edges if not layout.has(edge)]:
            options = (layout | one for one in self._additions(layout, left) if self._fits(layout, one))
            if not (best := min(options, key=self.cost, default=None)):
                return None
            layout = best
        return layout

    def cost(self, layout: RingLayout) -> float:
        """Low for a short drawing whose other arrows are short, square, uncrowded, and run right or down."""
        cost = layout.bounds()[1].imag
        ports = [arrow.points[end] for arrow in layout.arrows.values() if arrow.in_loop for end in (0, -1)]
        for arrow in (arrow for arrow in layout.arrows.values() if not arrow.in_loop):
            run = arrow.points[-1] - arrow.points[0]
            slanted, backward = min(abs(run.real), abs(run.imag)) > 1, min(run.real, run.imag) < -1
            crowded = sum(abs(arrow.points[end] - port) < SHAFT for end in (0, -1) for port in ports)
            cost += len(arrow.points) + 90 * slanted + 70 * backward + 60 * crowded
        return cost

    def _fits(self, layout: RingLayout, addition: RingLayout) -> bool:
        return (layout | addition).bounds()[1].real <= self.room and layout.admits(addition)

    def _additions(self, layout: RingLayout, left: Sequence[DiagramEdge]) -> Iterator[RingLayout]:
        """The ways to draw one more loop or, failing that, one more edge."""
        for edge in left:
            loop = _loop_through(edge, left)
            if [one.start for one in loop if one.start in layout.nodes] == [edge.start]:
                shared = layout.nodes[edge.start].centre
                for heading in HEADINGS[:4]:
                    # Against the first ring's turn, so that both pass the shared node the same way.
                    yield from self._rings(loop, shared + 10 * heading, cmath.phase(-heading), -1, layout)
                return
        edge = max(left, key=lambda one: (one.start in layout.nodes) + (one.end in layout.nodes))
        if edge.start in layout.nodes and edge.end in layout.nodes:
            yield from self._joins(edge, layout, RingLayout(), (0, 0.2, -0.2, 0.45, -0.45))
        elif edge.start in layout.nodes or edge.end in layout.nodes:
            known, new = (edge.start, edge.end) if edge.start in layout.nodes else (edge.end, edge.start)
            anchor, label = layout.nodes[known], self._label(edge, 0)
            reach = anchor.half + self._node(new, 0).half + (2 * label.half if label else 0)
            for heading, shaft in product(HEADINGS, (SHAFT + 8, 3 * SHAFT)):
                far = reach + 2 * shaft * (1 + 1j)
                centre = anchor.centre + complex(heading.real * far.real, heading.imag * far.imag)
                yield from self._joins(edge, layout, RingLayout({new: self._node(new, centre)}), (0,))

    def _joins(
        self, edge: DiagramEdge, layout: RingLayout, new: RingLayout, bows: Sequence[float]
    ) -> Iterator[RingLayout]:
        start, end = ((layout.nodes | new.nodes)[name] for name in (edge.start, edge.end))
        for bow in bows:
            points = outside(line(start.centre, end.centre, bow), start, end)
            if arrow := self._arrow(edge, points, in_loop=bool(_loop_through(edge, self.edges))):
                yield RingLayout(new.nodes, {id(edge): arrow})

    def _rings(
        self, loop: Loop, first: complex, angle: float, sense: int, layout: RingLayout | None = None
    ) -> Iterator[RingLayout]:
        """Ever taller ellipses, with the loop's first node at `first`, which is at `angle` on them."""
        known = layout.nodes if layout else {}
        widest = max(self._node(edge.start, 0).half.real for edge in loop)
        wide = min(RING_WIDTH, self.room / 2 - widest)
        for tall in RING_HEIGHTS:
            count = int(math.tau * max(wide, tall) / STEP / len(loop)) + 1
            turns = (angle + sense * math.tau * n / count / len(loop) for n in range(count * len(loop) + 1))
            rim = [complex(wide * math.cos(turn), tall * math.sin(turn)) for turn in turns]
            centre = first - rim[0]
            nodes = {
                edge.start: known.get(edge.start) or self._node(edge.start, centre + rim[place * count])
                for place, edge in enumerate(loop)
            }
            arrows = {}
            for place, edge in enumerate(loop):
                arc = [centre + point for point in rim[place * count : (place + 1) * count + 1]]
                if arrow := self._arrow(edge, outside(arc, nodes[edge.start], nodes[edge.end]), in_loop=True):
                    arrows[id(edge)] = arrow
            if len(arrows) == len(loop):
                new = {name: frame for name, frame in nodes.items() if name not in known}
                yield RingLayout(new, arrows, [NodeFrame("", centre, complex(wide, tall) / 2)])

    def _arrow(self, edge: DiagramEdge, points: list[complex], *, in_loop: bool) -> Arrow | None:
        """None if too little of it would show."""
        if not points or abs(points[-1] - points[0]) < 2 * SHAFT:
            return None
        label = self._label(edge, points[len(points) // 2])
        ends = (points[0], points[-1])
        if label and any(label.holds(end, SHAFT * (1 + 1j) * 0.8) for end in ends):
            return None
        return Arrow(points, label, in_loop)

    def _node(self, name: str, centre: complex) -> NodeFrame:
        text = wrap(name, max(self.text_room, longest_word(name)))
        size = complex(max(text_width(text) * style.BOLD, 56), line_count(text) * style.LINE_HEIGHT)
        return NodeFrame(text, centre, size / 2 + PADDING * (1 + 1.2j))

    def _label(self, edge: DiagramEdge, centre: complex) -> NodeFrame | None:
        if not (text := wrapped_label(edge, self.text_room * 0.75)):
            return None
        size = complex(text_width(text, style.SMALL_SIZE) + 6, line_count(text) * style.LINE_HEIGHT + 4)
        return NodeFrame(text, centre, size / 2)
