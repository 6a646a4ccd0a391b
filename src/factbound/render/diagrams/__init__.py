"""Flow, cause and hierarchy diagrams as SVG."""

from factbound.core.errors import UsageError
from factbound.core.figures import Diagram, DiagramEdge
from factbound.render import style
from factbound.render.diagrams.loops import ringed
from factbound.render.diagrams.placing import fit, fold, is_chain
from factbound.render.diagrams.shapes import layered_shapes, ringed_shapes
from factbound.render.text import starts_right_to_left

MAX_EDGES = 60
MARGIN, HEADROOM = 6, 20


def draw_diagram(diagram: Diagram, *, narrow: bool = False) -> str:
    """An SVG for a page or, with `narrow`, for a phone."""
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
    if arrows and (sheet := ringed(edges, room)):
        return ringed_shapes(sheet, edges, mirrored=mirrored), sheet.bounds()[1]
    drawing = fit(edges, room, prefer_sideways=arrows)
    if folded := arrows and not narrow and not drawing.sideways and is_chain(drawing.layers):
        drawing = fold(edges, room)
    if mirrored:
        drawing.mirror()
    return layered_shapes(drawing, folded=folded, arrows=arrows), complex(drawing.width, drawing.height)
