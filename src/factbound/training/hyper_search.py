"""Hyper-Search: a hypergraph grown level by level from seed pictures. It never varies, and can be resumed."""

import asyncio
import hashlib
import threading
from collections import Counter
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import groupby
from pathlib import Path

import numpy as np
from pydantic import BaseModel

from factbound.core.documents import SOURCE_ID_LENGTH, Document, Paragraph, Picture
from factbound.core.errors import ContextOverflowError, ReplyError, UnreadableError, UsageError
from factbound.models.chat import RoleModels
from factbound.models.messages import Message, Model
from factbound.models.prompts import clip, fitting, prompt
from factbound.models.wire import as_jpeg
from factbound.reading.files import read_within
from factbound.reading.pictures import open_picture
from factbound.retrieval.corpus import Corpus, PictureHit
from factbound.retrieval.fingerprints import fingerprint, same_picture
from factbound.retrieval.library import Fetched, Library
from factbound.retrieval.opening import Paths, existing_paths, open_sources
from factbound.runtime.concurrency import blocking, each
from factbound.runtime.events import Listener, ignore
from factbound.runtime.journal import digest
from factbound.runtime.permissions import keep_private
from factbound.runtime.run import Run
from factbound.runtime.run_folder import original_path, store_source, write_whole
from factbound.training.environment import TrainingCorpus
from factbound.training.folder import DataFolder
from factbound.training.hypergraph import Hyperedge, Hypergraph, Node, Route, draw_graph
from factbound.training.questions.templates import caption_of
from factbound.training.recipe import GraphRecipe
from factbound.training.workspace import Workspace

PICTURE_PIXELS = 640 * 640
SMALLEST_SIDE = 64
SUMMARY_TOKENS = 80
SPARE = 3  # candidates for each child, since many are in the graph already
PAGE_TOKENS, CAPTION_TOKENS, DESCRIPTION_TOKENS = 1500, 300, 120
BRIGHTNESS_GAP = 4  # copies of a picture differ by less, on average, so only these need comparing
EXPANDED_AT_ONCE = 32


class CandidateNode(BaseModel, ser_json_bytes="base64", val_json_bytes="base64"):
    """A node that a search found, which may be in the graph already."""

    node: Node
    fingerprint: bytes = b""


@dataclass(frozen=True)
class Expander:
    """Finds the candidates that a node leads to, and keeps their pictures and documents in `folder`."""

    corpus: Corpus
    folder: DataFolder
    children: int
    keeps_originals: bool
    _loaded: dict[tuple[str, int], CandidateNode | None] = field(default_factory=dict)
    _writing: threading.Lock = field(default_factory=threading.Lock)

    async def seed(self, data: bytes) -> CandidateNode:
        return await asyncio.to_thread(self._stored, data)

    async def seeds_about(self, topic: str) -> list[CandidateNode]:
        return await self._pictures(await self.corpus.search_pictures(topic, self.children), "seed")

    async def expand(self, parent: CandidateNode) -> list[CandidateNode]:
        """May hold the parent again, with a new place at which it is shown."""
        return await (self._of_page(parent.node) if parent.node.kind == "page" else self._of_picture(parent))

    async def _of_picture(self, parent: CandidateNode) -> list[CandidateNode]:
        data = self.folder.picture_path(parent.node.id).read_bytes()
        copies: list[CandidateNode] = []
        similar: list[CandidateNode] = []
        for found in await self._pictures(await self.corpus.search_by_picture(data, SPARE * self.children)):
            if same_picture(found.fingerprint, parent.fingerprint):
                node = found.node.model_copy(update={"id": parent.node.id})
                copies.append(CandidateNode(node=node, fingerprint=parent.fingerprint))
            else:
                similar.append(found)
        # Where nothing compares pixels, the caption still leads to pictures like it.
        words = next(filter(None, (one.node.text for one in (parent, *copies))), "")
        if not similar and words:
            similar = await self._pictures(await self.corpus.search_pictures(words, SPARE * self.children))
        sources = dict.fromkeys(source for one in (parent, *copies) for source in one.node.sources)
        return [*copies, *(self._page(source, "reverse_search") for source in sources), *similar]

    async def _of_page(self, parent: Node) -> list[CandidateNode]:
        passages = await self.corpus.search(f"{parent.title}. {parent.text}", 2 * SPARE * self.children)
        sources = list(dict.fromkeys(passage.source.id for passage in passages))[: SPARE * self.children]
        for source in sources:
            await self._document(source)
        blocks = self.folder.document(parent.id).blocks
        numbers = [n for n, block in enumerate(blocks) if isinstance(block, Picture) and not block.furniture]
        own = [await self._picture(parent.id, n, "on_page") for n in numbers[: SPARE * self.children]]
        return [*(self._page(source, "related_page") for source in sources), *filter(None, own)]

    async def _pictures(
        self, hits: Sequence[PictureHit], route: Route = "visual_search"
    ) -> list[CandidateNode]:
        found = [await self._picture(hit.source.id, hit.block, route) for hit in hits]
        return list(filter(None, found))

    async def _picture(self, source: str, block: int, route: Route) -> CandidateNode | None:
        if (source, block) not in self._loaded:
            self._loaded[source, block] = await self._load(source, block)
        if not (found := self._loaded[source, block]):
            return None
        return found.model_copy(update={"node": found.node.model_copy(update={"route": route}, deep=True)})

    async def _load(self, source: str, block: int) -> CandidateNode | None:
        document = await self._document(source)
        try:
            found = await self.seed(await self.corpus.picture(source, block))
        except UnreadableError:
            return None
        picture = document.blocks[block]
        assert isinstance(picture, Picture)
        found.node.title, found.node.places = document.source.title, [(source, block)]
        found.node.text = clip(picture.text or picture.alt, SUMMARY_TOKENS)
        return found

    def _stored(self, data: bytes) -> CandidateNode:
        image = open_picture(data)
        if min(image.size) < SMALLEST_SIDE:
            raise UnreadableError(f"it is under {SMALLEST_SIDE} pixels on a side")
        name = hashlib.sha256(data).hexdigest()[:SOURCE_ID_LENGTH]
        with self._writing:
            if not (path := self.folder.picture_path(name)).exists():
                write_whole(path, as_jpeg(image, PICTURE_PIXELS))
        return CandidateNode(node=Node(id=name, kind="picture", route="seed"), fingerprint=fingerprint(image))

    async def _document(self, source: str) -> Document:
        if not (path := original_path(self.folder.path, source).with_suffix(".json")).exists():
            document = await self.corpus.document(source)
            if self.keeps_originals:
                store_source(self.folder.path, document, await self.corpus.original(source))
            else:
                write_whole(path, document.model_dump_json().encode())
        return self.folder.document(source)

    def _page(self, source: str, route: Route) -> CandidateNode:
        document = self.folder.document(source)
        summary = clip(" ".join(block.text for block in _paragraphs(document)), SUMMARY_TOKENS)
        return CandidateNode(
            node=Node(id=source, kind="page", route=route, title=document.source.title, text=summary)
        )


def _paragraphs(document: Document) -> list[Paragraph]:
    return [block for block in document.blocks if isinstance(block, Paragraph) and not block.furniture]


def _abridged(document: Document, tokens: int) -> str:
    """The start of each section, so that a summary covers a long page's end too."""
    sections = [
        " ".join([*(f"{heading}:" for heading in headings[-1:]), *(block.text for block in blocks)])
        for headings, blocks in groupby(_paragraphs(document), lambda block: block.headings)
    ]
    share = max(tokens // max(len(sections), 1), SUMMARY_TOKENS)
    return "\n".join(fitting((clip(section, share - 1) for section in sections), tokens))


class Growth:
    """Builds the graph breadth first, taking the new candidates that the recipe has room for."""

    def __init__(self, recipe: GraphRecipe, listener: Listener) -> None:
        self._recipe, self._listener = recipe, listener
        self._graph = Hypergraph()
        self._pictures: list[CandidateNode] = []
        self._brightness: list[float] = []

    async def grow(
        self,
        seeds: Sequence[CandidateNode],
        expand: Callable[[CandidateNode], Awaitable[list[CandidateNode]]],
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

    def _children(
        self, parent: CandidateNode, candidates: Sequence[CandidateNode], depth: int
    ) -> list[CandidateNode]:
        children, taken = [], Counter[str]()
        for one in candidates:
            room = taken[one.node.route] < self._recipe.children
            if not self._merged(one) and room and self._added(one, depth):
                children.append(one)
                taken[one.node.route] += 1
        if children:
            self._graph.edges.append(Hyperedge(parent=parent.node.id, children=[c.node.id for c in children]))
        return children

    def _merged(self, candidate: CandidateNode) -> bool:
        """Whether it is in the graph already. A picture's node learns of each place that shows it."""
        known = self._graph.nodes.get(candidate.node.id) or self._copy_of(candidate)
        if known:
            known.places += [place for place in candidate.node.places if place not in known.places]
            known.title, known.text = known.title or candidate.node.title, known.text or candidate.node.text
        return known is not None

    def _copy_of(self, candidate: CandidateNode) -> Node | None:
        if not candidate.fingerprint:
            return None
        near = np.flatnonzero(np.abs(np.array(self._brightness) - _brightness(candidate)) <= BRIGHTNESS_GAP)
        others = (self._pictures[number] for number in near)
        return next(
            (one.node for one in others if same_picture(one.fingerprint, candidate.fingerprint)), None
        )

    def _added(self, candidate: CandidateNode, depth: int) -> bool:
        if len(self._graph.nodes) >= self._recipe.nodes:
            return False
        candidate.node.depth = depth
        self._graph.nodes[candidate.node.id] = candidate.node
        if candidate.fingerprint:
            self._pictures.append(candidate)
            self._brightness.append(_brightness(candidate))
        return True


def _brightness(candidate: CandidateNode) -> float:
    return float(np.frombuffer(candidate.fingerprint, np.uint8).mean())


async def describe(node: Node, folder: DataFolder, writer: Model | None, viewer: Model | None) -> None:
    """Sets the node's text to a model's summary or caption. With no model for it, the source's own stays."""
    if node.kind == "page" and (model := writer):
        page = _abridged(folder.document(node.id), PAGE_TOKENS)
        asked = Message("user", prompt("factbound.training", "summary", title=node.title, page=page))
    elif node.kind == "picture" and (model := viewer) and await model.sees_pictures():
        caption = " ".join(span.text for span in caption_of(node, folder))
        text = prompt("factbound.training", "caption", caption=clip(caption or node.text, CAPTION_TOKENS))
        asked = Message("user", text, (folder.picture_path(node.id).read_bytes(),))
    else:
        return
    try:
        reply = await model.complete([asked], stage="graph", max_tokens=DESCRIPTION_TOKENS)
    except (ReplyError, ContextOverflowError):
        return
    node.text, node.model_written = " ".join(reply.text.split()), True


async def grow_graph_async(
    work: Workspace, seeds: Paths = (), *, web: bool = False, listener: Listener = ignore
) -> Hypergraph:
    """From seed pictures, or else those that the recipe's topics find. Writes graph.json and graph.svg."""
    if web == (work.library is not None):
        raise UsageError("Name one source for the graph: --library or --web.")
    files, folder = existing_paths(seeds), work.folder
    library_corpus = None if web else TrainingCorpus(work.open_library())
    if not folder.journal("graph").exists():
        keep_private(folder.path)
    with Run(folder.journal("graph"), work.settings.budget, listener) as run:
        if library_corpus:
            graph = await _grown(work, files, library_corpus, run)
        else:
            async with open_sources(work.settings, run, web=True) as corpus:
                graph = await _grown(work, files, corpus, run)
    folder.write("graph.json", graph)
    folder.write("graph.svg", await asyncio.to_thread(draw_graph, graph, folder.picture_path))
    if web:
        with Library(folder.library, work.settings.library) as library:
            await asyncio.to_thread(library.add, _fetched(graph, folder), listener)
    return graph


async def _grown(work: Workspace, files: Sequence[Path], corpus: Corpus, run: Run) -> Hypergraph:
    recipe, folder, web = work.recipe.graph, work.folder, work.library is None
    expander = Expander(corpus, folder, recipe.children, keeps_originals=web)
    seeds = [await _seed(expander, file) for file in files]
    for topic in () if files else recipe.topics:
        seeds += await expander.seeds_about(topic)
    if not seeds:
        raise UsageError("The topics found no picture to start from. Give others with --topic, or a --seed.")
    # The web's searches are journaled already, and must be replayed to be read from.
    contents = None if web else await asyncio.to_thread(lambda: sorted(work.open_library().locations()))
    version = [contents and digest(contents), recipe.children]

    async def remembered(parent: CandidateNode) -> list[CandidateNode]:
        key = [version, parent.node.id, parent.node.text, parent.node.places]
        return await run.journal.remember(
            "expansion", key, partial(expander.expand, parent), list[CandidateNode]
        )

    async with RoleModels(work.settings, run) as models:
        described = partial(describe, folder=folder, writer=models.get("writer"), viewer=models.get("vision"))
        return await Growth(recipe, run.emit).grow(seeds, expander.expand if web else remembered, described)


async def _seed(expander: Expander, file: Path) -> CandidateNode:
    try:
        return await expander.seed(read_within(path := file.resolve(), path.parent))
    except UnreadableError as error:
        raise UsageError(f"Cannot use {file.name} as a seed: {error}.") from error


def _fetched(graph: Hypergraph, folder: DataFolder) -> list[Fetched]:
    pictures: dict[str, dict[int, bytes]] = {
        source: {} for node in graph.nodes.values() for source in node.sources
    }
    for node in graph.of_kind("picture"):
        for source, block in node.places:
            pictures[source][block] = folder.picture_path(node.id).read_bytes()
    return [
        Fetched(folder.document(source), original_path(folder.path, source).read_bytes(), shown)
        for source, shown in pictures.items()
    ]


grow_graph = blocking(grow_graph_async)
