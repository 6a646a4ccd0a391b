"""A layered layout for small directed graphs, in the manner of Sugiyama.

Nodes lie on even layers. An edge passes through a waypoint on each layer that it crosses, and its
label is one of those waypoints, so that labels get room of their own.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import combinations, pairwise
from statistics import fmean

SWEEPS = 8


@dataclass(eq=False)
class Box:
    """A node or waypoint. `along` and `length` run with the edges; `across` and `breadth` within a layer."""

    length: float = 0
    breadth: float = 0
    along: float = 0
    across: float = 0
    before: list["Box"] = field(default_factory=list, repr=False)
    after: list["Box"] = field(default_factory=list, repr=False)


@dataclass
class Layers:
    rows: list[list[Box]]
    nodes: dict[str, Box]
    routes: list[list[Box]]  # for each edge, from its start to its end


def arrange(edges: Sequence[tuple[str, str]]) -> Layers:
    """Layers in an order with few crossings. No edge may join a node to itself."""
    depths = _depths(edges)
    rows: list[list[Box]] = [[] for _ in range(2 * max(depths.values()) + 1)]
    nodes = {name: Box() for name in depths}
    for name, box in nodes.items():
        rows[2 * depths[name]].append(box)
    routes = []
    for start, end in edges:
        upper, lower = sorted((start, end), key=depths.__getitem__)
        route = [nodes[upper]]
        for row in rows[2 * depths[upper] + 1 : 2 * depths[lower]]:
            row.append(Box())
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


def _untangle(rows: list[list[Box]]) -> list[list[Box]]:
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


def _crossings(rows: list[list[Box]]) -> int:
    return sum(
        lower.index(end) > lower.index(other_end)
        for upper, lower in pairwise(rows)
        for first, second in combinations(upper, 2)
        for end in first.after
        for other_end in second.after
    )


def position(rows: list[list[Box]], layer_gap: float, gap: float, room: float) -> tuple[float, float]:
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


def _quieter_end(waypoint: Box) -> Box:
    """Lined up with the end that has fewer edges, an edge bends once, not twice."""
    (upper,), (lower,) = waypoint.before, waypoint.after
    return min(
        upper, lower, key=lambda end: (len(upper.after if end is upper else lower.before), end.breadth)
    )


def pack(row: list[Box], wishes: list[float], gap: float, room: float) -> None:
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
