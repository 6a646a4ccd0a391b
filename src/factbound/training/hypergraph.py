"""The hypergraph of pictures and pages, and its drawing."""

from typing import Literal

from pydantic import BaseModel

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
