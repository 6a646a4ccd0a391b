"""A library as training searches it: without the reranker, each call made once, the test's sources hidden."""

import asyncio
import time
from collections import OrderedDict
from collections.abc import Awaitable, Callable, Collection, Sequence
from dataclasses import replace
from functools import lru_cache
from typing import Any, TypeVar

from factbound.core.documents import Document, Unread
from factbound.retrieval.corpus import Passage, PictureHit
from factbound.retrieval.library import Library
from factbound.retrieval.passages import split_passages
from factbound.runtime.journal import digest

REMEMBERED_CALLS, REMEMBERED_DOCUMENTS = 50_000, 2_000
DEEPER = 8  # how many more results are fetched, in case the best ones are hidden

Found = TypeVar("Found", Passage, PictureHit)


class NoSources:
    """A corpus in which every search finds nothing."""

    unread: Sequence[Unread] = ()

    async def search(self, query: str, k: int) -> list[Passage]:
        return []

    async def search_pictures(self, query: str, k: int) -> list[PictureHit]:
        return []

    async def search_by_picture(self, picture: bytes, k: int) -> list[PictureHit]:
        return []

    async def document(self, source: str) -> Document:
        raise KeyError(source)

    async def original(self, source: str) -> bytes:
        raise KeyError(source)

    async def picture(self, source: str, block: int) -> bytes:
        raise KeyError(source)


class Engine:
    """Passages are ranked as `/retrieve` ranks them. Pictures that score below `least_match` are left out."""

    def __init__(self, library: Library, hidden: Collection[str] = (), least_match: float = 0) -> None:
        self._library, self._corpus = library, library.corpus()
        self._hidden, self._least_match = frozenset(hidden), least_match
        self._results: OrderedDict[str, list[Any]] = OrderedDict()
        self._running: dict[str, asyncio.Future[list[Any]]] = {}
        self._split = lru_cache(REMEMBERED_DOCUMENTS)(_passages_by_text)
        self._since = 0.0
        self.unread = self._corpus.unread
        self.seconds = 0.0  # in which some search was under way

    async def search(self, query: str, k: int) -> list[Passage]:
        return await self._once(["text", query], k, lambda depth: self._passages(query, depth, k))

    async def search_pictures(self, query: str, k: int) -> list[PictureHit]:
        hits = await self._once(["about", query], k, lambda depth: self._corpus.search_pictures(query, depth))
        return [hit for hit in hits if hit.score >= self._least_match]

    async def search_by_picture(self, picture: bytes, k: int) -> list[PictureHit]:
        hits = await self._once([picture], k, lambda depth: self._corpus.search_by_picture(picture, depth))
        return [hit for hit in hits if hit.score >= self._least_match]

    async def document(self, source: str) -> Document:
        return await self._corpus.document(source)

    async def original(self, source: str) -> bytes:
        return await self._corpus.original(source)

    async def picture(self, source: str, block: int) -> bytes:
        return await self._corpus.picture(source, block)

    async def _passages(self, query: str, depth: int, k: int) -> list[Passage]:
        (hits,) = await asyncio.to_thread(self._library.search_many, [query], k=depth)
        passages = []
        for hit in [hit for hit in hits if hit.source not in self._hidden][:k]:
            document = await self.document(hit.source)
            # A record of a corpus is indexed whole.
            passage = self._split(document).get(hit.text) or Passage(
                document.source, tuple(document.spans()), hit.text
            )
            passages += [replace(passage, score=hit.score)] if passage.spans else []
        return passages

    async def _once(
        self, call: object, k: int, search: Callable[[int], Awaitable[list[Found]]]
    ) -> list[Found]:
        key = digest([call, k])
        if key in self._results:
            self._results.move_to_end(key)
            return self._results[key]
        if key not in self._running:
            self._since = self._since if self._running else time.perf_counter()
            self._running[key] = asyncio.ensure_future(self._searched(key, k, search))
        return await asyncio.shield(self._running[key])

    async def _searched(
        self, key: str, k: int, search: Callable[[int], Awaitable[list[Found]]]
    ) -> list[Found]:
        try:
            found = await search(k + DEEPER if self._hidden else k)
        finally:
            del self._running[key]
            self.seconds += 0 if self._running else time.perf_counter() - self._since
        self._results[key] = kept = [one for one in found if one.source.id not in self._hidden][:k]
        if len(self._results) > REMEMBERED_CALLS:
            self._results.popitem(last=False)
        return kept


def _passages_by_text(document: Document) -> dict[str, Passage]:
    return {passage.text: passage for passage in reversed(split_passages(document))}
