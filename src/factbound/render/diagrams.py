"""Flow, cause and hierarchy diagrams as SVG."""

from dataclasses import dataclass
from html import escape
from itertools import pairwise

from factbound.core.errors import UsageError
from factbound.core.figures import Diagram, DiagramEdge
from factbound.render import style
from factbound.render.layering import Box, Layers, arrange, position
from factbound.render.text import line_count, text_width, wrap

MAX_EDGES = 60
MARGIN, PADDING, ARROW = 6, 10, 8
TEXT_WIDTHS = (260, 200, 160, 130, 110, 92, 78)  # tried in turn, until the diagram fits


@dataclass
class Drawing:
    layers: Layers
    texts: dict[Box, str]
    sideways: bool
    width: float
    height: float

    def point(self, along: float, across: float) -> tuple[float, float]:
        return (along, across) if self.sideways else (across, along)

    def coordinates(self, *points: tuple[float, float]) -> str:
        return " ".join("{:.1f},{:.1f}".format(*self.point(*point)) for point in points)


def draw_diagram(diagram: Diagram, *, narrow: bool = False) -> str:
    """An SVG for a page or, with `narrow`, for a phone."""
    distinct = {(edge.start, edge.end, edge.label): edge for edge in diagram.edges if edge.start != edge.end}
    if not 0 < len(edges := list(distinct.values())) <= MAX_EDGES:
        raise UsageError(f"A diagram needs 1 to {MAX_EDGES} links between different things.")
    room = style.NARROW if narrow else style.WIDE
    drawing = _fit(edges, room - 2 * MARGIN, prefer_sideways=diagram.form != "hierarchy")
    width, height = round(max(drawing.width + 2 * MARGIN, room)), round(drawing.height + 2 * MARGIN)
    nodes = drawing.layers.nodes.values()
    shapes = [
        *(_edge(drawing, route, arrow=diagram.form != "hierarchy") for route in drawing.layers.routes),
        *(_label(drawing, box) for box in drawing.texts if box not in nodes),
        *(_node(drawing, box, diagram.form) for box in nodes),
    ]
    return style.themed(
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" '
        f'viewBox="0 0 {width} {height}" font-family="{style.FONT}" text-anchor="middle">'
        f'<rect width="{width}" height="{height}" fill="{style.PAPER}"/>'
        f'<g transform="translate({(width - drawing.width) / 2:.1f} {MARGIN})">{"".join(shapes)}</g></svg>'
    )


def _fit(edges: list[DiagramEdge], room: float, *, prefer_sideways: bool) -> Drawing:
    """The first layout that fits with no word broken; failing that, the narrowest."""
    words = [word for edge in edges for word in f"{edge.start} {edge.end}".split() if word.isascii()]
    longest = min(max(map(text_width, words), default=0), TEXT_WIDTHS[2])
    drawings = []
    for sideways in (True, False) if prefer_sideways else (False, True):
        for text_room in TEXT_WIDTHS:
            drawings.append(_lay_out(edges, max(text_room, longest), room, sideways))
            squat = all(line_count(text) <= 4 for text in drawings[-1].texts.values())
            if drawings[-1].width <= room + 1 and (squat or not sideways):
                return drawings[-1]
    return min(drawings, key=lambda drawing: drawing.width)


def _lay_out(edges: list[DiagramEdge], text_room: float, room: float, sideways: bool) -> Drawing:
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
            texts[box] = text = wrap(edge.label, min(text_room, 80 if sideways else 160), style.SMALL_SIZE)
            sizes[box] = (text_width(text, style.SMALL_SIZE) + 6, line_count(text) * style.LINE_HEIGHT + 2)
    for box, (width, height) in sizes.items():
        box.length, box.breadth = (width, height) if sideways else (height, width)
    fullest = max(map(len, layers.rows))
    length, breadth = position(layers.rows, 16 + 3 * min(fullest, 5), 16, 600 if sideways else room)
    return Drawing(layers, texts, sideways, *((length, breadth) if sideways else (breadth, length)))


def _edge(drawing: Drawing, route: list[Box], *, arrow: bool) -> str:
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
    line = f'<path d="{path}" fill="none" stroke="{style.RULE}" stroke-width="1.5"/>'
    head = drawing.coordinates(tip, (end[0], end[1] - 4.5), (end[0], end[1] + 4.5))
    return f'{line}<polygon points="{head}" fill="{style.RULE}"/>' if arrow else line


def _port(node: Box, toward: Box, spread: bool) -> float:
    """Arrows meet a node side by side, in the order in which they arrive."""
    side = sorted(node.after if toward in node.after else node.before, key=lambda box: box.across)
    step = min(18, (node.breadth - 12) / len(side)) if spread else 0
    return node.across + (side.index(toward) - (len(side) - 1) / 2) * step


def _node(drawing: Drawing, box: Box, form: str) -> str:
    fill, stroke = style.PLAIN_WASH, style.RULE
    if not box.before:
        fill, stroke = style.COOL_WASH, style.SERIES[0]
    elif not box.after and form != "hierarchy":
        fill, stroke = style.WARM_WASH, style.SERIES[1]
    look = f'rx="{14 if form == "cause" else 5}" fill="{fill}" stroke="{stroke}"'
    return _boxed_text(drawing, box, look, style.TEXT_SIZE, style.INK)


def _label(drawing: Drawing, box: Box) -> str:
    return _boxed_text(drawing, box, f'fill="{style.PAPER}"', style.SMALL_SIZE, style.MUTED)


def _boxed_text(drawing: Drawing, box: Box, look: str, size: int, colour: str) -> str:
    x, y = drawing.point(box.along, box.across)
    width, height = drawing.point(box.length, box.breadth)
    lines = drawing.texts[box].split("\n")
    first = y - (len(lines) - 1) * style.LINE_HEIGHT / 2 + size * 0.35
    frame = f'x="{x - width / 2:.1f}" y="{y - height / 2:.1f}" width="{width:.1f}" height="{height:.1f}"'
    return f"<rect {frame} {look}/>" + "".join(
        f'<text x="{x:.1f}" y="{first + number * style.LINE_HEIGHT:.1f}" font-size="{size}" '
        f'fill="{colour}">{escape(line)}</text>'
        for number, line in enumerate(lines)
    )
