"""Growth, level by level. Nodes are expanded together and merged in order, so the graph never varies."""

from collections import Counter
from collections.abc import Awaitable, Callable, Sequence

import numpy as np

from factbound.core.errors import ContextOverflowError, ReplyError
from factbound.models.messages import Message, Model
from factbound.models.prompts import clip, prompt
from factbound.retrieval.fingerprints import same_picture
from factbound.runtime.concurrency import each
from factbound.runtime.events import Listener
from factbound.training.folder import DataFolder
from factbound.training.graph.expanding import Candidate, prose_of
from factbound.training.hypergraph import Hyperedge, Hypergraph, Node
from factbound.training.recipe import GraphRecipe

PAGE_TOKENS, DESCRIPTION_TOKENS = 2000, 120
BRIGHTNESS_GAP = 4  # copies of a picture differ by less, on average, so only these need comparing
EXPANDED_AT_ONCE = 32


class Growth:
    def __init__(self, recipe: GraphRecipe, listener: Listener) -> None:
        self._recipe, self._listener = recipe, listener
        self._graph = Hypergraph()
        self._pictures: list[Candidate] = []
        self._brightness: list[float] = []

    async def grow(
        self,
        seeds: Sequence[Candidate],
        expand: Callable[[Candidate], Awaitable[list[Candidate]]],
        describe: Callable[[Node], Awaitable[None]],
    ) -> Hypergraph:
        level = [seed for seed in seeds if not self._merged(seed) and self._added(seed, 0)]
        for depth in range(1, self._recipe.depth + 2):
            await each(describe, [one.node for one in level], doing="Describing", listener=self._listener)
            parents, level = (level if depth <= self._recipe.depth else []), []
            for start in range(0, len(parents), EXPANDED_AT_ONCE):
                if len(self._graph.nodes) >= self._recipe.nodes:
                    break
                group, doing = parents[start : start + EXPANDED_AT_ONCE], f"{len(self._graph.nodes)} nodes"
                found = await each(expand, group, at_once=4, doing=doing, listener=self._listener)
                for parent, candidates in zip(group, found, strict=True):
                    level += self._children(parent, candidates, depth)
        return self._graph

    def _children(self, parent: Candidate, candidates: Sequence[Candidate], depth: int) -> list[Candidate]:
        children, taken = [], Counter[str]()
        for one in candidates:
            room = taken[one.node.route] < self._recipe.children
            if not self._merged(one) and room and self._added(one, depth):
                children.append(one)
                taken[one.node.route] += 1
        if children:
            self._graph.edges.append(Hyperedge(parent=parent.node.id, children=[c.node.id for c in children]))
        return children

    def _merged(self, candidate: Candidate) -> bool:
        """Whether it is in the graph already. A picture's node learns of each place that shows it."""
        known = self._graph.nodes.get(candidate.node.id) or self._copy_of(candidate)
        if known:
            known.places += [place for place in candidate.node.places if place not in known.places]
            known.title, known.text = known.title or candidate.node.title, known.text or candidate.node.text
        return known is not None

    def _copy_of(self, candidate: Candidate) -> Node | None:
        if not candidate.fingerprint:
            return None
        near = np.flatnonzero(np.abs(np.array(self._brightness) - _brightness(candidate)) <= BRIGHTNESS_GAP)
        others = (self._pictures[number] for number in near)
        return next(
            (one.node for one in others if same_picture(one.fingerprint, candidate.fingerprint)), None
        )

    def _added(self, candidate: Candidate, depth: int) -> bool:
        if len(self._graph.nodes) >= self._recipe.nodes:
            return False
        candidate.node.depth = depth
        self._graph.nodes[candidate.node.id] = candidate.node
        if candidate.fingerprint:
            self._pictures.append(candidate)
            self._brightness.append(_brightness(candidate))
        return True


def _brightness(candidate: Candidate) -> float:
    return float(np.frombuffer(candidate.fingerprint, np.uint8).mean())


async def describe(node: Node, folder: DataFolder, writer: Model | None, viewer: Model | None) -> None:
    """Without a model that can do it, a node keeps its source's caption or opening words."""
    if node.kind == "page" and (model := writer):
        page = clip(prose_of(folder.document(node.id)), PAGE_TOKENS)
        asked = Message("user", prompt("factbound.training", "summary", title=node.title, page=page))
    elif node.kind == "picture" and (model := viewer) and await model.sees_pictures():
        text = prompt("factbound.training", "caption", caption=node.text)
        asked = Message("user", text, (folder.picture_path(node.id).read_bytes(),))
    else:
        return
    try:
        reply = await model.complete([asked], stage="graph", max_tokens=DESCRIPTION_TOKENS)
    except (ReplyError, ContextOverflowError):
        return
    node.text, node.model_written = " ".join(reply.text.split()), True
