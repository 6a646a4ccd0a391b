"""Flow, cause and hierarchy diagrams as SVG."""

import json
from collections.abc import Iterable, Sequence
from functools import lru_cache
from html import escape
from itertools import pairwise

from factbound.core.errors import UsageError
from factbound.core.figures import Diagram, DiagramEdge
from factbound.render import style
from factbound.render.diagrams.layering import LayeredLayout, Vertex, fit, fold, is_chain, pack
from factbound.render.diagrams.loops import NodeFrame, RingLayout, ringed
from factbound.render.text import embedded, starts_right_to_left

MAX_EDGES = 60
MARGIN, HEADROOM = 6, 20


def draw_diagram(diagram: Diagram, *, narrow: bool = False) -> str:
    """An SVG for a page or, with `narrow`, for a phone."""
    return _draw(json.dumps(diagram.model_dump()), narrow)


@lru_cache(maxsize=64)  # a run draws its page several times
def _draw(specification: str, narrow: bool) -> str:
    diagram = Diagram.model_validate(json.loads(specification))
    distinct = {(edge.start, edge.end, edge.label): edge for edge in diagram.edges if edge.start != edge.end}
    if not 0 < len(edges := list(distinct.values())) <= MAX_EDGES:
        raise UsageError(f"A diagram needs 1 to {MAX_EDGES} links between different things.")
    room = style.NARROW if narrow else style.WIDE
    shapes, size = _shapes(edges, room - 2 * MARGIN, narrow=narrow, arrows=diagram.form != "hierarchy")
    width, height = round(max(size.real + 2 * MARGIN, room)), round(size.imag + 2 * HEADROOM)
    return style.themed(
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" '
        f'viewBox="0 0 {width} {height}" font-family="{style.FONT}" text-anchor="middle">'
        f'<rect width="{width}" height="{height}" fill="{style.PAPER}"/>'
        f'<g transform="translate({(width - size.real) / 2:.1f} {HEADROOM})">{"".join(shapes)}</g></svg>'
    )


def _shapes(edges: list[DiagramEdge], room: int, *, narrow: bool, arrows: bool) -> tuple[list[str], complex]:
    """The elements, and the size of them all."""
    mirrored = starts_right_to_left(edges[0].start)
    if arrows and (layout := ringed(edges, room)):
        return ringed_shapes(layout, edges, mirrored=mirrored), layout.bounds()[1]
    drawing = fit(edges, room, prefer_sideways=arrows)
    if folded := arrows and not narrow and not drawing.sideways and is_chain(drawing.layers):
        drawing = fold(edges, room)
    if mirrored:
        drawing.mirror()
    return layered_shapes(drawing, folded=folded, arrows=arrows), complex(drawing.width, drawing.height)


ARROW, CORNER = 11, 8
NODE = f'rx="{CORNER}" fill="{style.COOL_WASH}" stroke="{style.SERIES[0]}"'
ASIDE = f'rx="{CORNER}" fill="{style.PLAIN_WASH}" stroke="{style.RULE}"'
INK = f'fill="{style.INK}"'


def curved_edge(drawing: LayeredLayout, route: list[Vertex], *, arrow: bool) -> str:
    sign = 1 if route[-1].along > route[0].along else -1
    start = (route[0].along + sign * route[0].length / 2, _port(route[0], route[1], arrow))
    tip = (route[-1].along - sign * route[-1].length / 2, _port(route[-1], route[-2], arrow))
    end = (tip[0] - sign * ARROW, tip[1]) if arrow else tip
    points = [start]
    for box in route[1:-1]:
        # Straight past the whole layer, so that no curve cuts through a neighbour.
        row = next(row for row in drawing.layers.rows if box in row)
        half = max(other.length for other in row) / 2
        if half:
            points += [(box.along - sign * half, box.across), (box.along + sign * half, box.across)]
    path = f"M{drawing.coordinates(start)}"
    for (along, across), (next_along, next_across) in pairwise([*points, end]):
        middle = (along + next_along) / 2
        path += f"C{drawing.coordinates((middle, across), (middle, next_across), (next_along, next_across))}"
    return _line(path) + (_head(drawing, complex(*end), sign) if arrow else "")


def straight_edge(drawing: LayeredLayout, route: list[Vertex]) -> str:
    start, end = (complex(box.along, box.across) for box in (route[0], route[-1]))
    heading = (end - start) / abs(end - start)
    half = heading * (route[0].length if heading.real else route[0].breadth) / 2
    tail, neck = start + half, end - half - ARROW * heading
    return _line(f"M{drawing.coordinates((tail.real, tail.imag), (neck.real, neck.imag))}") + _head(
        drawing, neck, heading
    )


def _port(box: Vertex, toward: Vertex, spread: bool) -> float:
    """An arrow meets a node as nearly head on as the node's side and the other arrows allow."""
    if not spread:
        return box.across
    side = sorted(box.after if toward in box.after else box.before, key=lambda other: other.across)
    room = box.breadth - 2 * CORNER
    edge, ports = box.across - room / 2, [Vertex() for _ in side]
    pack(ports, [other.across - edge for other in side], min(14, room / max(len(side) - 1, 1)), room)
    return edge + ports[side.index(toward)].across


def _line(path: str, colour: str = style.MUTED, width: float = 1.6) -> str:
    return f'<path d="{path}" fill="none" stroke="{colour}" stroke-width="{width}"/>'


def _head(drawing: LayeredLayout, neck: complex, heading: complex) -> str:
    neck, heading = (complex(*drawing.point(one.real, one.imag)) for one in (neck, heading))
    return _triangle(neck, heading * ARROW, style.MUTED)


def _triangle(neck: complex, to_tip: complex, colour: str) -> str:
    corners = _points(neck + to_tip * corner for corner in (1, 0.5j, -0.5j))
    return f'<polygon points="{corners}" fill="{colour}"/>'


def _points(points: Iterable[complex]) -> str:
    return " ".join(f"{point.real:.1f},{point.imag:.1f}" for point in points)


def layered_shapes(drawing: LayeredLayout, *, folded: bool, arrows: bool) -> list[str]:
    nodes = drawing.layers.nodes.values()
    shapes = [
        straight_edge(drawing, route) if folded else curved_edge(drawing, route, arrow=arrows)
        for route in drawing.layers.routes
    ]
    for box, text in drawing.texts.items():
        centre, size = drawing.point(box.along, box.across), drawing.point(box.length, box.breadth)
        frame = NodeFrame(text, complex(*centre), complex(*size) / 2)
        shapes.append(_boxed_text(frame, NODE, INK) if box in nodes else _label(frame))
    return shapes


def ringed_shapes(layout: RingLayout, edges: Sequence[DiagramEdge], *, mirrored: bool) -> list[str]:
    """What is on a loop is blue and bold, and what leads in or out is grey."""
    corner, size = layout.bounds()

    def moved(point: complex) -> complex:
        return size.real - (point - corner).conjugate() if mirrored else point - corner

    shapes = []
    for points, label, in_loop in layout.arrows.values():
        colour, width, head = (style.SERIES[0], 2.6, 15) if in_loop else (style.MUTED, 1.6, ARROW)
        tip = moved(points[-1])
        shaft = [point for point in map(moved, points) if abs(point - tip) >= head - 2]
        shapes += [_line(f"M{_points(shaft)}", colour, width), _triangle(shaft[-1], tip - shaft[-1], colour)]
        shapes += [_label(label._replace(centre=moved(label.centre)))] if label else []
    looped = {edge.start for edge in edges if layout.arrows[id(edge)].in_loop}
    for name, frame in layout.nodes.items():
        looks = (NODE, f'{INK} font-weight="600"') if name in looped else (ASIDE, INK)
        shapes.append(_boxed_text(frame._replace(centre=moved(frame.centre)), *looks))
    return shapes


def _label(frame: NodeFrame) -> str:
    return _boxed_text(frame, f'fill="{style.PAPER}"', INK, style.SMALL_SIZE)


def _boxed_text(frame: NodeFrame, look: str, lettering: str, size: int = style.TEXT_SIZE) -> str:
    corner, whole, lines = frame.centre - frame.half, 2 * frame.half, frame.text.split("\n")
    x, first = frame.centre.real, frame.centre.imag - (len(lines) - 1) * style.LINE_HEIGHT / 2 + size * 0.35
    place = f'x="{corner.real:.1f}" y="{corner.imag:.1f}" width="{whole.real:.1f}" height="{whole.imag:.1f}"'
    return f"<rect {place} {look}/>" + "".join(
        f'<text x="{x:.1f}" y="{first + number * style.LINE_HEIGHT:.1f}" font-size="{size}" '
        f"{lettering}>{escape(embedded(line))}</text>"
        for number, line in enumerate(lines)
    )
