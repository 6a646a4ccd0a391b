"""`factbound data graph`."""

import asyncio
from collections.abc import Sequence
from functools import partial
from pathlib import Path

from factbound.api.training.workspace import Workspace
from factbound.core.errors import UnreadableError, UsageError
from factbound.models.chat import RoleModels
from factbound.reading.files import read_within
from factbound.retrieval.corpus import Corpus
from factbound.retrieval.library import Fetched, Library
from factbound.retrieval.opening import Paths, existing_paths, open_sources
from factbound.runtime.concurrency import blocking
from factbound.runtime.events import Listener, ignore
from factbound.runtime.journal import digest
from factbound.runtime.run import Run
from factbound.runtime.run_folder import original_path
from factbound.training.engine import Engine
from factbound.training.folder import DataFolder
from factbound.training.graph.drawing import draw_graph
from factbound.training.graph.expanding import Candidate, Expander
from factbound.training.graph.growing import Growth, describe
from factbound.training.hypergraph import Hypergraph


async def grow_graph_async(
    work: Workspace, seeds: Paths = (), *, web: bool = False, listener: Listener = ignore
) -> Hypergraph:
    """From seed pictures, or else those that the recipe's topics find. Writes graph.json and graph.svg."""
    if web == (work.library is not None):
        raise UsageError("Name one source for the graph: --library or --web.")
    files, folder = existing_paths(seeds), work.folder
    engine = None if web else Engine(work.open_library())
    with Run(folder.journal("graph"), work.settings.budget, listener) as run:
        if engine:
            graph = await _grown(work, files, engine, run)
        else:
            async with open_sources(work.settings, run, web=True) as corpus:
                graph = await _grown(work, files, corpus, run)
    folder.write("graph.json", graph)
    folder.write("graph.svg", await asyncio.to_thread(draw_graph, graph, folder))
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

    async def remembered(parent: Candidate) -> list[Candidate]:
        key = [version, parent.node.id, parent.node.text, parent.node.places]
        return await run.journal.remember("expansion", key, partial(expander.expand, parent), list[Candidate])

    async with RoleModels(work.settings, run) as models:
        described = partial(describe, folder=folder, writer=models.get("writer"), viewer=models.get("vision"))
        return await Growth(recipe, run.emit).grow(seeds, expander.expand if web else remembered, described)


async def _seed(expander: Expander, file: Path) -> Candidate:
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
