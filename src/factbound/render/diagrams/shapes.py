"""A diagram's boxes and arrows as SVG elements."""

from html import escape
from itertools import pairwise

from factbound.render import style
from factbound.render.diagrams.layering import Box, pack
from factbound.render.diagrams.placing import Drawing
from factbound.render.text import embedded

ARROW, CORNER = 8, 10


def curved_edge(drawing: Drawing, route: list[Box], *, arrow: bool) -> str:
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


def straight_edge(drawing: Drawing, route: list[Box]) -> str:
    start, end = (complex(box.along, box.across) for box in (route[0], route[-1]))
    heading = (end - start) / abs(end - start)
    half = heading * (route[0].length if heading.real else route[0].breadth) / 2
    tail, neck = start + half, end - half - ARROW * heading
    return _line(f"M{drawing.coordinates((tail.real, tail.imag), (neck.real, neck.imag))}") + _head(
        drawing, neck, heading
    )


def _port(box: Box, toward: Box, spread: bool) -> float:
    """An arrow meets a node as nearly head on as the node's side and the other arrows allow."""
    if not spread:
        return box.across
    side = sorted(box.after if toward in box.after else box.before, key=lambda other: other.across)
    room = box.breadth - 2 * CORNER
    edge, ports = box.across - room / 2, [Box() for _ in side]
    pack(ports, [other.across - edge for other in side], min(14, room / max(len(side) - 1, 1)), room)
    return edge + ports[side.index(toward)].across


def _line(path: str) -> str:
    return f'<path d="{path}" fill="none" stroke="{style.RULE}" stroke-width="1.5"/>'


def _head(drawing: Drawing, neck: complex, heading: complex) -> str:
    corners = [neck + heading * corner for corner in (ARROW, 4.5j, -4.5j)]
    points = drawing.coordinates(*((corner.real, corner.imag) for corner in corners))
    return f'<polygon points="{points}" fill="{style.RULE}"/>'


def node(drawing: Drawing, box: Box, form: str) -> str:
    fill, stroke = style.PLAIN_WASH, style.RULE
    # A loop has no first cause, so it is entered at its first layer.
    if box in drawing.layers.rows[0] or all(route[-1] is not box for route in drawing.layers.routes):
        fill, stroke = style.COOL_WASH, style.SERIES[0]
    elif form != "hierarchy" and all(route[0] is not box for route in drawing.layers.routes):
        fill, stroke = style.WARM_WASH, style.SERIES[1]
    look = f'rx="{CORNER if form == "cause" else 4}" fill="{fill}" stroke="{stroke}"'
    return _boxed_text(drawing, box, look, style.TEXT_SIZE, style.INK)


def edge_label(drawing: Drawing, box: Box) -> str:
    return _boxed_text(drawing, box, f'fill="{style.PAPER}"', style.SMALL_SIZE, style.MUTED)


def _boxed_text(drawing: Drawing, box: Box, look: str, size: int, colour: str) -> str:
    x, y = drawing.point(box.along, box.across)
    width, height = drawing.point(box.length, box.breadth)
    lines = drawing.texts[box].split("\n")
    first = y - (len(lines) - 1) * style.LINE_HEIGHT / 2 + size * 0.35
    frame = f'x="{x - width / 2:.1f}" y="{y - height / 2:.1f}" width="{width:.1f}" height="{height:.1f}"'
    return f"<rect {frame} {look}/>" + "".join(
        f'<text x="{x:.1f}" y="{first + number * style.LINE_HEIGHT:.1f}" font-size="{size}" '
        f'fill="{colour}">{escape(embedded(line))}</text>'
        for number, line in enumerate(lines)
    )
