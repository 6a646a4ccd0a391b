"""The hypergraph of pictures and pages, and its drawing."""

from collections.abc import Callable, Iterator
from html import escape
from itertools import islice
from pathlib import Path
from typing import Literal

from pydantic import BaseModel

from factbound.models.wire import data_url
from factbound.render import style
from factbound.render.text import one_line, wrap

Route = Literal["seed", "reverse_search", "visual_search", "related_page", "on_page"]


class Node(BaseModel):
    id: str  # a page's is its source's
    kind: Literal["picture", "page"]
    route: Route
    depth: int = 0
    title: str = ""
    text: str = ""  # a caption or a summary, which is never evidence
    model_written: bool = False
    places: list[tuple[str, int]] = []  # of a picture: each source that shows it, and the block

    @property
    def sources(self) -> list[str]:
        return [self.id] if self.kind == "page" else [source for source, _ in self.places]


class Hyperedge(BaseModel):
    parent: str
    children: list[str]

    @property
    def members(self) -> list[str]:
        return [self.parent, *self.children]


class Hypergraph(BaseModel):
    format: Literal[1] = 1
    nodes: dict[str, Node] = {}
    edges: list[Hyperedge] = []

    def of_kind(self, kind: str) -> list[Node]:
        return [node for node in self.nodes.values() if node.kind == kind]


MOST_EDGES, MOST_CHILDREN = 40, 10
TILE_WIDTH, TILE_HEIGHT, GAP, INDENT, TOP = 104, 70, 8, 36, 64
STEP, ROW = TILE_WIDTH + GAP, TILE_HEIGHT + 4 * GAP + 10
LABEL_SIZE, LABEL_LINES = 11, 4


def draw_graph(graph: Hypergraph, picture_path: Callable[[str], Path]) -> str:
    edges = {edge.parent: edge for edge in graph.edges}

    def below(name: str) -> Iterator[Hyperedge]:
        if edge := edges.get(name):
            yield edge
            for child in edge.children[:MOST_CHILDREN]:
                yield from below(child)

    seeds = (node.id for node in graph.nodes.values() if node.route == "seed")
    shown = list(islice((edge for seed in seeds for edge in below(seed)), MOST_EDGES))
    shapes, rows, width = [], dict[str, int](), style.WIDE
    for number, edge in enumerate(shown):
        nodes = [graph.nodes[name] for name in edge.members[: MOST_CHILDREN + 1]]
        x, y, length = GAP + nodes[0].depth * INDENT, TOP + number * ROW, len(nodes) * STEP + 3 * GAP
        if edge.parent in rows:
            elbow = f"M{x - INDENT // 2} {rows[edge.parent] + ROW - GAP}V{y + ROW // 2}H{x}"
            shapes.append(f'<path d="{elbow}" fill="none" stroke="{style.RULE}" stroke-width="1.5"/>')
        rows |= dict.fromkeys(edge.children, y)
        wash = style.PLAIN_WASH if nodes[0].kind == "picture" else style.COOL_WASH
        shapes.append(f'<rect x="{x}" y="{y}" width="{length}" height="{ROW - GAP}" rx="14" fill="{wash}"/>')
        shapes.append(_text("→", x + STEP + 1.5 * GAP, y + GAP + TILE_HEIGHT / 2 + 5, 16))
        for place, node in enumerate(nodes):
            shapes.append(_tile(node, picture_path, x + GAP + place * STEP + 2 * GAP * bool(place), y + GAP))
        width = max(width, x + length + GAP)
    height = TOP + len(shown) * ROW
    counts = f"{len(graph.of_kind('picture')):,} pictures, {len(graph.of_kind('page')):,} pages"
    key = f"The first {len(shown)} are shown. Each joins a parent to the new nodes that it led to."
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" '
        f'viewBox="0 0 {width} {height}" font-family="{style.FONT}" fill="{style.INK}">'
        f'<rect width="{width}" height="{height}" fill="{style.PAPER}"/>'
        f'<text x="{GAP}" y="26" font-size="18">{counts} and {len(graph.edges):,} hyperedges</text>'
        f'<text x="{GAP}" y="48" font-size="13" fill="{style.MUTED}">{key}</text>{"".join(shapes)}</svg>'
    )


def _tile(node: Node, picture_path: Callable[[str], Path], x: int, y: int) -> str:
    box, middle = f'x="{x}" y="{y}" width="{TILE_WIDTH}" height="{TILE_HEIGHT}"', x + TILE_WIDTH / 2
    if node.kind == "picture":
        thumbnail = data_url(picture_path(node.id).read_bytes(), 2 * TILE_WIDTH * TILE_HEIGHT)
        face = f'<image {box} href="{thumbnail}"/>'
    else:
        lines = wrap(one_line(node.title), TILE_WIDTH - GAP, LABEL_SIZE).splitlines()[:LABEL_LINES]
        top = y + TILE_HEIGHT / 2 + 11 - 7 * len(lines)
        face = f'<rect {box} rx="4" fill="{style.PAPER}" stroke="{style.RULE}"/>'
        face += "".join(_text(line, middle, top + 14 * number) for number, line in enumerate(lines))
    route = _text(node.route.replace("_", " "), middle, y + TILE_HEIGHT + 16, colour=style.MUTED)
    return f"<g><title>{escape(one_line(node.text))}</title>{face}{route}</g>"


def _text(text: str, x: float, y: float, size: int = LABEL_SIZE, colour: str = style.INK) -> str:
    return (
        f'<text x="{x}" y="{y}" font-size="{size}" fill="{colour}" text-anchor="middle">{escape(text)}</text>'
    )
