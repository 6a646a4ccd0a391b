"""Where a diagram's boxes go, in the room that there is."""

from dataclasses import dataclass

from factbound.core.figures import DiagramEdge
from factbound.render import style
from factbound.render.diagrams.layering import Box, Layers, arrange, position
from factbound.render.text import BREAKABLE, line_count, text_width, wrap

PADDING = 10
FOLD = 3  # steps in a row of a folded chain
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


def fit(edges: list[DiagramEdge], room: float, *, prefer_sideways: bool) -> Drawing:
    """The first layout that fits with no word broken; failing that, the narrowest."""
    longest, drawings = longest_word(*(f"{edge.start} {edge.end}" for edge in edges)), []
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
            texts[box] = text = wrapped_label(edge, min(text_room, 80 if sideways else 160))
            sizes[box] = (text_width(text, style.SMALL_SIZE) + 6, line_count(text) * style.LINE_HEIGHT + 2)
    for box, (width, height) in sizes.items():
        box.length, box.breadth = (width, height) if sideways else (height, width)
    gap = 16.0 + 5 * min(max(map(len, layers.rows)), 5)
    if sideways:
        spare = room - sum(max(box.length for box in row) for row in layers.rows)
        gap = min(gap, max(spare / (len(layers.rows) - 1), 17))
    length, breadth = position(layers.rows, gap, 16, 600 if sideways else room)
    return Drawing(layers, texts, sideways, *((length, breadth) if sideways else (breadth, length)))


def is_chain(layers: Layers) -> bool:
    return all(len(row) == 1 for row in layers.rows) and all(
        route[1] in route[0].after for route in layers.routes
    )


def fold(edges: list[DiagramEdge], room: float) -> Drawing:
    """A chain too long for one row turns back at the end of each, as a plough does."""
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
