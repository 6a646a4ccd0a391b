"""What a tool is, and the search tools of MM-DeepResearch.

A tool is an async function from one query to its results. `@tool` offers it to researchers and to `ask`.
"""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, replace
from heapq import nlargest
from math import isqrt

from pydantic import BaseModel

from factbound.agent.evidence import EvidenceStore
from factbound.core.documents import Source, Span
from factbound.core.errors import ContextOverflowError, ReplyError, UnreadableError
from factbound.core.settings import AgentSettings
from factbound.models.messages import Message, Model
from factbound.models.prompts import clip, prompt
from factbound.models.wire import as_jpeg
from factbound.reading.terms import terms
from factbound.retrieval.corpus import Passage, PictureHit
from factbound.retrieval.documents import search_within
from factbound.retrieval.passages import split_passages

LENS = "image_search_by_lens"
FOUND_PICTURE_PIXELS = 448 * 448
AUXILIARY_TOKENS = 300
NOTE_TOKENS = 80


@dataclass(frozen=True)
class ToolResult:
    passages: tuple[Passage, ...] = ()
    note: str = ""  # has no handle, and so cannot be cited
    hit: PictureHit | None = None
    picture: bytes | None = None
    sources: tuple[Source, ...] = ()  # documents to list by their handles


@dataclass(frozen=True)
class ToolContext:
    """What a tool may use. It reads handles from the store, and leaves adding to it to the toolbox."""

    store: EvidenceStore
    settings: AgentSettings
    stage: str
    pictures: dict[str, bytes]  # the question's own, by name
    sees: bool = False  # the caller can be shown pictures
    expert: Model | None = None
    vision: Model | None = None

    async def passages_of(self, source: str) -> list[Passage]:
        return await asyncio.to_thread(split_passages, await self.store.corpus.document(source))


class QueryError(Exception):
    """A tool cannot serve a query. The message tells the model why."""


ToolFunction = Callable[[ToolContext, str], Awaitable[list[ToolResult]]]


@dataclass(frozen=True)
class Tool:
    run: ToolFunction
    description: str
    searches: bool  # a search leaves out what was shown before, and ignores the order of its words


TOOLS: dict[str, Tool] = {}


def tool(description: str, *, searches: bool = False) -> Callable[[ToolFunction], ToolFunction]:
    """Registers a function as the tool of its name."""

    def register(function: ToolFunction) -> ToolFunction:
        TOOLS[function.__name__] = Tool(function, description, searches)
        return function

    return register


@tool("Finds passages. Each query is a short phrase or question about one thing.", searches=True)
async def text_search(context: ToolContext, query: str) -> list[ToolResult]:
    store, k = context.store, context.settings.passages
    found = await store.corpus.search(query, k)
    if transcripts := store.transcripts():
        found = [*found, *await search_within(store.corpus, transcripts, query, k)]
        found = sorted(found, key=lambda passage: -passage.score)[:k]
    return [_named_rows(passage, query, context.settings.rows) for passage in found]


def _named_rows(passage: Passage, query: str, most: int | None) -> ToolResult:
    """A table cut to the `most` rows whose names the query holds most fully. Prose stays whole."""
    rows = {(span.row_group, span.row_label): span for span in passage.spans if span.kind == "cell"}
    if not most or len(rows) <= most:
        return ToolResult((passage,))
    language = passage.source.language
    asked = set(terms(query, language))
    # In "Mass (Earth = 1) of Mars", Earth is there to name the column.
    spare = asked.difference(*(terms(f"{s.lead_in} {s.column_label}", language) for s in passage.spans))

    def named(cell: Span) -> tuple[bool, float, int]:
        name = set(terms(cell.row_label, language))
        return bool(name & spare), len(name & asked) / max(len(name), 1), len(name & asked)

    kept = with_rows(passage, set(nlargest(most, rows.values(), key=named)))
    return ToolResult((kept,), f"{most} of {len(rows)} rows:")


@tool("Finds pictures, with their captions. Each query describes a picture.", searches=True)
async def image_search_by_text_query(context: ToolContext, query: str) -> list[ToolResult]:
    hits = await context.store.corpus.search_pictures(query, context.settings.pictures)
    return [await _described(context, hit, neighbours=0) for hit in hits]


@tool("Finds the pages that show the user's picture, or one like it. Needs no query.", searches=True)
async def image_search_by_lens(context: ToolContext, name: str) -> list[ToolResult]:
    hits = await context.store.corpus.search_by_picture(context.pictures[name], context.settings.pictures)
    return [await _described(context, hit, neighbours=2) for hit in hits]


@tool("Asks an expert model. Its reply is a lead to search for, and cannot be cited.", searches=True)
async def model_search(context: ToolContext, query: str) -> list[ToolResult]:
    assert context.expert
    asked = [Message("user", prompt("factbound.agent", "expert", query=query))]
    try:
        reply = await context.expert.complete(asked, stage=context.stage, max_tokens=AUXILIARY_TOKENS)
    except ReplyError:
        raise QueryError("The expert gave no usable reply.") from None
    return [ToolResult(note=f"A lead from the expert, which is no source: {reply.text}")]


@tool("Shows more of a source. Each query is a handle, such as s12, to read around.")
async def read(context: ToolContext, handle: str) -> list[ToolResult]:
    if not (span := context.store.span(handle)):
        raise QueryError(f"{handle} is not a handle that you were shown.")
    passages = await context.passages_of(span.source)
    here = next((n for n, passage in enumerate(passages) if span in passage.spans), None)
    if here is None:
        here = sum(passage.spans[0].block < span.block for passage in passages)
    return [ToolResult((passage,)) for passage in passages[max(here - 1, 0) : here + 3]]


async def _described(context: ToolContext, hit: PictureHit, neighbours: int) -> ToolResult:
    """A picture with its caption and, to tell what it shows, the nearest passages of its page."""
    passages = await context.passages_of(hit.source.id)
    caption = [passage for passage in passages if passage.spans[0].block == hit.block]
    others = [passage for passage in passages if passage.spans[0].kind != "caption"]
    others.sort(key=lambda passage: min(abs(span.block - hit.block) for span in passage.spans))
    picture = await _small_copy(context, hit) if context.sees else None
    about = clip(": ".join(filter(None, (hit.source.title, hit.picture.alt))), NOTE_TOKENS)
    note = f"A picture (match {hit.score:.1f}) in {about}"
    return ToolResult((*caption, *others[: neighbours or (0 if caption else 1)]), note, hit, picture)


async def _small_copy(context: ToolContext, hit: PictureHit) -> bytes | None:
    try:
        original = await context.store.corpus.picture(hit.source.id, hit.block)
        return await asyncio.to_thread(for_model, original, FOUND_PICTURE_PIXELS)
    except UnreadableError:
        return None  # its caption still tells of it


def for_model(picture: bytes, most_pixels: int) -> bytes:
    """Any picture that we can read, SVG included, as a raster file of bounded size."""
    from factbound.reading.pictures import open_picture

    return as_jpeg(open_picture(picture, isqrt(most_pixels)), most_pixels)


class _Digest(BaseModel):
    handles: list[str]
    summary: str


async def summarised(
    context: ToolContext, model: Model, query: str, results: list[ToolResult]
) -> list[ToolResult]:
    """One result a source: the sentences that an auxiliary model kept, under its summary."""
    by_source: dict[str, list[Passage]] = {}
    for passage in (passage for result in results for passage in result.passages):
        by_source.setdefault(passage.source.id, []).append(passage)
    digests = await asyncio.gather(*(_digest(context, model, query, group) for group in by_source.values()))
    return [result for result in digests if result.passages]


async def _digest(context: ToolContext, model: Model, query: str, passages: list[Passage]) -> ToolResult:
    own = EvidenceStore(context.store.corpus)
    asked = [
        Message("user", prompt("factbound.agent", "summarise", passages=own.show(passages), query=query))
    ]
    try:
        digest = await model.structured(asked, _Digest, stage=context.stage, max_tokens=AUXILIARY_TOKENS)
    except (ReplyError, ContextOverflowError):
        return ToolResult(tuple(passages))
    chosen = set(filter(None, map(own.span, digest.handles)))
    kept = (with_rows(passage, chosen) for passage in passages)
    return ToolResult(tuple(passage for passage in kept if passage.spans), f"Summary: {digest.summary}")


def with_rows(passage: Passage, chosen: set[Span]) -> Passage:
    """The passage cut to the chosen spans, and to the rest of each chosen cell's row."""
    rows = {(*span[:2], span.row_group, span.row_label) for span in chosen if span.kind == "cell"}
    kept = (s for s in passage.spans if s in chosen or (*s[:2], s.row_group, s.row_label) in rows)
    return replace(passage, spans=tuple(kept))
