"""Pages and pictures for a list of queries, stored in a library for searching offline."""

import asyncio
import json
import shutil
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from factbound.core.documents import Document, Picture, Unread
from factbound.core.errors import OutageError, UnreadableError, UsageError
from factbound.core.settings import Settings, home
from factbound.reading.characters import decode
from factbound.retrieval.library import Fetched, IndexSummary, Library
from factbound.retrieval.web import WebCorpus
from factbound.runtime.concurrency import blocking
from factbound.runtime.events import Event, Listener, ignore
from factbound.runtime.journal import digest
from factbound.runtime.run import Run

QUERIES_A_BATCH = 16
PICTURES_A_QUERY = 3
PICTURES_A_PAGE = 8


async def prefetch_async(
    queries_file: Path, library: Library, settings: Settings, listener: Listener = ignore
) -> IndexSummary:
    """Stores what a file's queries find in a library. Called again, it repeats no finished search."""
    queries = read_queries(queries_file)
    progress = home() / "prefetch" / digest([str(library.folder), settings.web])
    summary, stored, unread, outages = IndexSummary(), set[str](), set[Unread](), list[str]()
    with Run(progress, listener=listener) as run:
        for start in range(0, len(queries), QUERIES_A_BATCH):
            listener(Event(kind="search", message="Searching the web", done=start, total=len(queries)))
            # A corpus keeps its pages in memory, so each batch has its own.
            async with WebCorpus(settings.web, run) as web:
                fetched, failed = await _fetch(web, queries[start : start + QUERIES_A_BATCH], stored)
                unread.update(web.unread)
            outages += failed
            if failed and not fetched:
                break
            before, summary = summary, await asyncio.to_thread(library.add, fetched, listener)
            for count in "added", "changed", "unchanged":
                setattr(summary, count, getattr(summary, count) + getattr(before, count))
    if outages:
        raise OutageError(
            f"{outages[0]} {len(stored):,} pages are stored; run the command again for the rest."
        )
    shutil.rmtree(progress)
    summary.unread += sorted(unread, key=lambda item: (item.location, item.cause))
    return summary


prefetch = blocking(prefetch_async)


def read_queries(path: Path) -> list[str]:
    """One query a line: plain text, or a JSON object with a `query` or `question`."""
    try:
        lines = decode(path.read_bytes()).splitlines()
    except (OSError, UnreadableError) as error:
        raise UsageError(f"Cannot read the queries in {path}: {error}") from None
    queries = []
    for number, line in enumerate(map(str.strip, lines), 1):
        query: object = line
        if line.startswith(("{", "[{", '["')) or line == "[":
            query = None
            with suppress(ValueError, AttributeError):
                row = json.loads(line)
                query = row.get("query") or row.get("question")
        if not isinstance(query, str):
            raise UsageError(f'{path}, line {number}: write plain text, or {{"query": "..."}} on one line.')
        queries.append(query)
    if not any(queries):
        raise UsageError(f"{path} holds no query. Write one on each line.")
    return list(dict.fromkeys(filter(None, queries)))


async def _fetch(web: WebCorpus, queries: Sequence[str], stored: set[str]) -> tuple[list[Fetched], list[str]]:
    outages: list[str] = []

    async def find(query: str) -> list[tuple[Document, int | None]]:
        found: list[tuple[Document, int | None]] = []
        try:
            found += [(document, None) for document in await web.documents(query)]
            hits = await web.search_pictures(query, PICTURES_A_QUERY)
            found += [(await web.document(hit.source.id), hit.block) for hit in hits]
        except OutageError as error:
            outages.append(str(error))
        return found

    documents: dict[str, Document] = {}
    blocks: dict[str, set[int]] = {}
    for found in await asyncio.gather(*map(find, queries)):
        for document, block in found:
            if (location := document.source.location) not in stored:
                documents[location] = document
                figures = [n for n, each in enumerate(document.blocks) if isinstance(each, Picture)]
                blocks.setdefault(location, set(figures[:PICTURES_A_PAGE])).update(
                    n for n in figures if n == block
                )
    stored.update(documents)
    pages = (_with_pictures(web, document, blocks[location]) for location, document in documents.items())
    return await asyncio.gather(*pages), outages


async def _with_pictures(web: WebCorpus, document: Document, blocks: set[int]) -> Fetched:
    pictures = {}
    for block in sorted(blocks):
        with suppress(UnreadableError):  # the page is worth storing without it
            pictures[block] = await web.picture(document.source.id, block)
    return Fetched(document, await web.original(document.source.id), pictures)
