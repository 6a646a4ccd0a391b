"""What each tool does for one query."""

import asyncio
from dataclasses import dataclass, replace
from math import isqrt

from pydantic import BaseModel

from factbound.agent.evidence import EvidenceStore
from factbound.core.errors import ContextOverflowError, ReplyError, UnreadableError
from factbound.core.settings import AgentSettings
from factbound.models.messages import Message, Model
from factbound.models.prompts import clip, prompt
from factbound.models.wire import as_jpeg
from factbound.retrieval.corpus import Passage, PictureHit
from factbound.retrieval.passages import split_passages

FOUND_PICTURE_PIXELS = 448 * 448
AUXILIARY_TOKENS = 300
NOTE_TOKENS = 80


@dataclass(frozen=True)
class ToolResult:
    passages: tuple[Passage, ...] = ()
    note: str = ""  # has no handle, and so cannot be cited
    hit: PictureHit | None = None
    picture: bytes | None = None


class _Digest(BaseModel):
    handles: list[str]
    summary: str


@dataclass(frozen=True)
class Lookups:
    store: EvidenceStore
    settings: AgentSettings
    expert: Model | None
    stage: str
    sees: bool

    async def by_name(self, tool: str, query: str) -> list[ToolResult]:
        return await {
            "text_search": self.passages,
            "image_search_by_text_query": self.pictures,
            "model_search": self.lead,
            "read": self.around,
        }[tool](query)

    async def passages(self, query: str) -> list[ToolResult]:
        return [
            ToolResult((found,)) for found in await self.store.corpus.search(query, self.settings.passages)
        ]

    async def pictures(self, query: str) -> list[ToolResult]:
        hits = await self.store.corpus.search_pictures(query, self.settings.pictures)
        return [await self._described(hit, neighbours=0) for hit in hits]

    async def lens(self, picture: bytes) -> list[ToolResult]:
        hits = await self.store.corpus.search_by_picture(picture, self.settings.pictures)
        return [await self._described(hit, neighbours=2) for hit in hits]

    async def lead(self, query: str) -> list[ToolResult]:
        assert self.expert
        asked = [Message("user", prompt("factbound.agent", "expert", query=query))]
        try:
            reply = await self.expert.complete(asked, stage=self.stage, max_tokens=AUXILIARY_TOKENS)
        except ReplyError:
            return [ToolResult(note="The expert gave no usable reply.")]
        return [ToolResult(note=f"A lead from the expert, which is no source: {reply.text}")]

    async def around(self, handle: str) -> list[ToolResult]:
        if not (span := self.store.span(handle)):
            return [ToolResult(note=f"{handle} is not a handle that you were shown.")]
        passages = await self._passages_of(span.source)
        here = next((n for n, passage in enumerate(passages) if span in passage.spans), None)
        if here is None:
            here = sum(passage.spans[0].block < span.block for passage in passages)
        return [ToolResult((passage,)) for passage in passages[max(here - 1, 0) : here + 3]]

    async def summarised(self, model: Model, query: str, results: list[ToolResult]) -> list[ToolResult]:
        """One result a source: the sentences that an auxiliary model kept, under its summary."""
        by_source: dict[str, list[Passage]] = {}
        for passage in (passage for result in results for passage in result.passages):
            by_source.setdefault(passage.source.id, []).append(passage)
        digests = await asyncio.gather(*(self._digest(model, query, group) for group in by_source.values()))
        return [result for result in digests if result.passages]

    async def _digest(self, model: Model, query: str, passages: list[Passage]) -> ToolResult:
        own = EvidenceStore(self.store.corpus)
        asked = [
            Message("user", prompt("factbound.agent", "summarise", passages=own.show(passages), query=query))
        ]
        try:
            digest = await model.structured(asked, _Digest, stage=self.stage, max_tokens=AUXILIARY_TOKENS)
        except (ReplyError, ContextOverflowError):
            return ToolResult(tuple(passages))
        chosen = {own.span(handle) for handle in digest.handles}
        rows = {(span.block, span.row_label) for span in chosen if span and span.kind == "cell"}
        kept = (
            replace(
                passage,
                spans=tuple(s for s in passage.spans if s in chosen or (s.block, s.row_label) in rows),
            )
            for passage in passages
        )
        return ToolResult(tuple(passage for passage in kept if passage.spans), f"Summary: {digest.summary}")

    async def _described(self, hit: PictureHit, neighbours: int) -> ToolResult:
        """A picture with its caption and, to tell what it shows, the nearest passages of its page."""
        passages = await self._passages_of(hit.source.id)
        caption = [passage for passage in passages if passage.spans[0].block == hit.block]
        others = [passage for passage in passages if passage.spans[0].kind != "caption"]
        others.sort(key=lambda passage: min(abs(span.block - hit.block) for span in passage.spans))
        picture = await self._small_copy(hit) if self.sees else None
        about = clip(": ".join(filter(None, (hit.source.title, hit.picture.alt))), NOTE_TOKENS)
        note = f"A picture (match {hit.score:.1f}) in {about}"
        return ToolResult((*caption, *others[: neighbours or (0 if caption else 1)]), note, hit, picture)

    async def _small_copy(self, hit: PictureHit) -> bytes | None:
        try:
            original = await self.store.corpus.picture(hit.source.id, hit.block)
            return await asyncio.to_thread(for_model, original, FOUND_PICTURE_PIXELS)
        except UnreadableError:
            return None  # its caption still tells of it

    async def _passages_of(self, source: str) -> list[Passage]:
        return await asyncio.to_thread(split_passages, await self.store.corpus.document(source))


def for_model(picture: bytes, most_pixels: int) -> bytes:
    """Any picture that we can read, SVG included, as a raster file of bounded size."""
    from factbound.reading.pictures import open_picture

    return as_jpeg(open_picture(picture, isqrt(most_pixels)), most_pixels)
