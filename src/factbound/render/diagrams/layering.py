"""A layered layout for small directed graphs, in the manner of Sugiyama.

Nodes lie on even layers. An edge passes through a waypoint on each layer that it crosses, and its
label is one of those waypoints, so that labels get room of their own.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import combinations, pairwise
from statistics import fmean

from factbound.core.figures import DiagramEdge
from factbound.render import style
from factbound.render.text import BREAKABLE, line_count, text_width, wrap

SWEEPS = 8


@dataclass(eq=False)
class Vertex:
    """A node or waypoint. `along` and `length` run with the edges; `across` and `breadth` within a layer."""

    length: float = 0
    breadth: float = 0
    along: float = 0
    across: float = 0
    before: list["Vertex"] = field(default_factory=list, repr=False)
    after: list["Vertex"] = field(default_factory=list, repr=False)


@dataclass
class Layers:
    rows: list[list[Vertex]]
    nodes: dict[str, Vertex]
    routes: list[list[Vertex]]  # for each edge, from its start to its end


def arrange(edges: Sequence[tuple[str, str]]) -> Layers:
    """Layers in an order with few crossings. No edge may join a node to itself."""
    depths = _depths(edges)
    rows: list[list[Vertex]] = [[] for _ in range(2 * max(depths.values()) + 1)]
    nodes = {name: Vertex() for name in depths}
    for name, box in nodes.items():
        rows[2 * depths[name]].append(box)
    routes = []
    for start, end in edges:
        upper, lower = sorted((start, end), key=depths.__getitem__)
        route = [nodes[upper]]
        for row in rows[2 * depths[upper] + 1 : 2 * depths[lower]]:
            row.append(Vertex())
            route.append(row[-1])
        route.append(nodes[lower])
        for first, second in pairwise(route):
            first.after.append(second)
            second.before.append(first)
        routes.append(route if upper == start else route[::-1])
    return Layers(_untangle(rows), nodes, routes)


def _depths(edges: Sequence[tuple[str, str]]) -> dict[str, int]:
    """Longest paths, leaving out each edge that would close a cycle."""
    below: dict[str, list[str]] = {name: [] for edge in edges for name in edge}

    def reaches(start: str, end: str) -> bool:
        seen = [start]
        for name in seen:
            seen += [child for child in below[name] if child not in seen]
        return end in seen

    for start, end in edges:
        if not reaches(end, start):
            below[start].append(end)
    depths = dict.fromkeys(below, 0)
    for _ in below:
        for name, children in below.items():
            for child in children:
                depths[child] = max(depths[child], depths[name] + 1)
    # A node that nothing leads to sits just above what it leads to.
    for name, children in below.items():
        if children and not depths[name]:
            depths[name] = min(depths[child] for child in children) - 1
    return depths


def _untangle(rows: list[list[Vertex]]) -> list[list[Vertex]]:
    attempts = []
    for sweep in range(SWEEPS):
        order = rows[::-1] if sweep % 2 else rows
        for fixed, row in pairwise(order):
            means = {
                box: fmean(
                    [fixed.index(other) for other in box.before + box.after if other in fixed] or [place]
                )
                for place, box in enumerate(row)
            }
            row.sort(key=means.__getitem__)
        attempts.append([list(row) for row in rows])
    return min(attempts, key=_crossings)


def _crossings(rows: list[list[Vertex]]) -> int:
    return sum(
        lower.index(end) > lower.index(other_end)
        for upper, lower in pairwise(rows)
        for first, second in combinations(upper, 2)
        for end in first.after
        for other_end in second.after
    )


def position(rows: list[list[Vertex]], layer_gap: float, gap: float, room: float) -> tuple[float, float]:
    """Centre each box on its neighbours, within `room` if its layer allows. Gives length and breadth."""
    length = 0.0
    room = max(room, *(sum(box.breadth + gap for box in row) - gap for row in rows))
    for row in rows:
        thickness = max((box.length for box in row), default=0)
        for box in row:
            box.along = length + thickness / 2
        length += thickness + layer_gap
        pack(row, [room / 2] * len(row), gap, room)
    for sweep in range(SWEEPS + 1):
        for row in rows if sweep % 2 else rows[::-1]:
            pulls = [(box.before or box.after) if sweep % 2 else (box.after or box.before) for box in row]
            pack(row, [fmean(other.across for other in others) for others in pulls], gap, room)
    for row in rows[1::2]:
        pack(row, [_quieter_end(box).across for box in row], gap, room)
    boxes = [box for row in rows for box in row]
    edge = min(box.across - box.breadth / 2 for box in boxes)
    for box in boxes:
        box.across -= edge
    return length - layer_gap, max(box.across + box.breadth / 2 for box in boxes)


def _quieter_end(waypoint: Vertex) -> Vertex:
    """The end of an edge that has fewer other edges. Lined up with it, the edge bends only once."""
    (upper,), (lower,) = waypoint.before, waypoint.after
    return min(
        upper, lower, key=lambda end: (len(upper.after if end is upper else lower.before), end.breadth)
    )


def pack(row: list[Vertex], wishes: list[float], gap: float, room: float) -> None:
    """As near to the wishes as order and gaps allow: isotonic regression, by pooling neighbours."""
    offsets, used = [], 0.0
    for box in row:
        offsets.append(used + box.breadth / 2)
        used += box.breadth + gap
    pools: list[list[float]] = []
    for wish, offset in zip(wishes, offsets, strict=True):
        pools.append([wish - offset])
        while len(pools) > 1 and fmean(pools[-2]) > fmean(pools[-1]):
            pools[-2:] = [pools[-2] + pools[-1]]
    shifts = [min(max(fmean(pool), 0), room - used + gap) for pool in pools for _ in pool]
    for box, offset, shift in zip(row, offsets, shifts, strict=True):
        box.across = offset + shift


PADDING = 10
FOLD = 3  # steps in a row of a folded chain
TEXT_WIDTHS = (260, 200, 160, 130, 110, 92, 78)  # tried in turn, until the diagram fits


@dataclass
class LayeredLayout:
    layers: Layers
    texts: dict[Vertex, str]
    sideways: bool
    width: float
    height: float

    def point(self, along: float, across: float) -> tuple[float, float]:
        return (along, across) if self.sideways else (across, along)

    def mirror(self) -> None:
        for box in (box for row in self.layers.rows for box in row):
            if self.sideways:
                box.along = self.width - box.along
            else:
                box.across = self.width - box.across

    def coordinates(self, *points: tuple[float, float]) -> str:
        return " ".join("{:.1f},{:.1f}".format(*self.point(*point)) for point in points)


def longest_word(*texts: str, size: int = style.TEXT_SIZE) -> float:
    """The width that the texts need, if no word of a sensible length is to be broken."""
    words = [word.strip() for text in texts for word in BREAKABLE.findall(text)]
    return min(max((text_width(word, size) for word in words), default=0), TEXT_WIDTHS[2])


def wrapped_label(edge: DiagramEdge, room: float) -> str:
    return wrap(edge.label, max(room, longest_word(edge.label, size=style.SMALL_SIZE)), style.SMALL_SIZE)


def fit(edges: list[DiagramEdge], room: float, *, prefer_sideways: bool) -> LayeredLayout:
    """The first layout that fits with no word broken; failing that, the narrowest."""
    longest, drawings = longest_word(*(f"{edge.start} {edge.end}" for edge in edges)), []
    for sideways in (True, False) if prefer_sideways else (False, True):
        for text_room in TEXT_WIDTHS:
            drawings.append(_lay_out(edges, max(text_room, longest), room, sideways))
            squat = all(line_count(text) <= 4 for text in drawings[-1].texts.values())
            if drawings[-1].width <= room + 1 and (squat or not sideways):
                return drawings[-1]
    return min(drawings, key=lambda drawing: drawing.width)


def _lay_out(edges: list[DiagramEdge], text_room: float, room: float, sideways: bool) -> LayeredLayout:
    layers = arrange([(edge.start, edge.end) for edge in edges])
    texts = {box: wrap(name, text_room) for name, box in layers.nodes.items()}
    sizes = {}
    for row in layers.rows[::2]:
        nodes = [box for box in row if box in texts]
        for box in nodes:
            width = max(text_width(texts[other]) for other in (nodes if sideways else [box]))
            lines = max(line_count(texts[other]) for other in ([box] if sideways else nodes))
            sizes[box] = (max(width, 56) + 2 * PADDING, lines * style.LINE_HEIGHT + 2 * PADDING)
    for edge, route in zip(edges, layers.routes, strict=True):
        if edge.label.strip():
            box = route[len(route) // 2 | 1]
            texts[box] = text = wrapped_label(edge, min(text_room, 80 if sideways else 160))
            sizes[box] = (text_width(text, style.SMALL_SIZE) + 6, line_count(text) * style.LINE_HEIGHT + 2)
    for box, (width, height) in sizes.items():
        box.length, box.breadth = (width, height) if sideways else (height, width)
    gap = 16.0 + 5 * min(max(map(len, layers.rows)), 5)
    if sideways:
        spare = room - sum(max(box.length for box in row) for row in layers.rows)
        gap = min(gap, max(spare / (len(layers.rows) - 1), 17))
    length, breadth = position(layers.rows, gap, 16, 600 if sideways else room)
    return LayeredLayout(layers, texts, sideways, *((length, breadth) if sideways else (breadth, length)))


def is_chain(layers: Layers) -> bool:
    return all(len(row) == 1 for row in layers.rows) and all(
        route[1] in route[0].after for route in layers.routes
    )


def fold(edges: list[DiagramEdge], room: float) -> LayeredLayout:
    """A chain too long for one row turns back at the end of each."""
    gap = 112 if any(edge.label.strip() for edge in edges) else 44
    width = (room - (FOLD - 1) * gap) / FOLD
    drawing = _lay_out(edges, width - 2 * PADDING, room, sideways=True)
    boxes = [row[0] for row in drawing.layers.rows]
    height = max(box.breadth for box in boxes)
    drop = height + max(box.breadth for box in boxes[1::2]) + 40
    for number, box in enumerate(boxes[::2]):
        row, column = divmod(number, FOLD)
        box.length, box.breadth, box.across = width, height, height / 2 + row * drop
        box.along = width / 2 + (FOLD - 1 - column if row % 2 else column) * (width + gap)
    for start, middle, end in drawing.layers.routes:
        middle.along, middle.across = (start.along + end.along) / 2, (start.across + end.across) / 2
    drawing.width, drawing.height = room, boxes[-1].across + height / 2
    return drawing
