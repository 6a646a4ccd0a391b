"""Flow, cause and hierarchy diagrams as SVG."""

from factbound.core.errors import UsageError
from factbound.core.figures import Diagram
from factbound.render import style
from factbound.render.diagrams.placing import fit, fold, is_chain
from factbound.render.diagrams.shapes import curved_edge, edge_label, node, straight_edge
from factbound.render.text import starts_right_to_left

MAX_EDGES = 60
MARGIN = 6


def draw_diagram(diagram: Diagram, *, narrow: bool = False) -> str:
    """An SVG for a page or, with `narrow`, for a phone."""
    distinct = {(edge.start, edge.end, edge.label): edge for edge in diagram.edges if edge.start != edge.end}
    if not 0 < len(edges := list(distinct.values())) <= MAX_EDGES:
        raise UsageError(f"A diagram needs 1 to {MAX_EDGES} links between different things.")
    room = style.NARROW if narrow else style.WIDE
    drawing = fit(edges, room - 2 * MARGIN, prefer_sideways=diagram.form != "hierarchy")
    chain = is_chain(drawing.layers)
    if folded := chain and not narrow and not drawing.sideways and diagram.form != "hierarchy":
        drawing = fold(edges, room - 2 * MARGIN)
    if starts_right_to_left(edges[0].start):
        drawing.mirror()
    width, height = round(max(drawing.width + 2 * MARGIN, room)), round(drawing.height + 2 * MARGIN)
    nodes = drawing.layers.nodes.values()
    shapes = [
        *(
            straight_edge(drawing, route)
            if folded
            else curved_edge(drawing, route, arrow=diagram.form != "hierarchy")
            for route in drawing.layers.routes
        ),
        *(edge_label(drawing, box) for box in drawing.texts if box not in nodes),
        *(node(drawing, box, diagram.form) for box in nodes),
    ]
    return style.themed(
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" '
        f'viewBox="0 0 {width} {height}" font-family="{style.FONT}" text-anchor="middle">'
        f'<rect width="{width}" height="{height}" fill="{style.PAPER}"/>'
        f'<g transform="translate({(width - drawing.width) / 2:.1f} {MARGIN})">{"".join(shapes)}</g></svg>'
    )
