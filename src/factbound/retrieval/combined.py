"""Several corpora searched as one, with a record of what was searched and what failed."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from typing import TypeVar

from factbound.core.documents import Document, Unread
from factbound.core.errors import OutageError
from factbound.retrieval.corpus import Corpus, Passage, PictureHit

Hit = TypeVar("Hit", Passage, PictureHit)


class CombinedCorpus:
    def __init__(self, corpora: Sequence[Corpus]) -> None:
        self._corpora = corpora
        self._owners: dict[str, Corpus] = {}
        self.searched: set[str] = set()
        self.outages: dict[str, str] = {}  # the cause, by query; also where another corpus answered

    @property
    def unread(self) -> list[Unread]:
        return [unread for corpus in self._corpora for unread in corpus.unread]

    async def search(self, query: str, k: int) -> list[Passage]:
        self.searched.add(query)
        return await self._merged(query, lambda corpus: corpus.search(query, k), k)

    async def search_pictures(self, query: str, k: int) -> list[PictureHit]:
        return await self._merged(query, lambda corpus: corpus.search_pictures(query, k), k)

    async def search_by_picture(self, picture: bytes, k: int) -> list[PictureHit]:
        return await self._merged("(a picture)", lambda corpus: corpus.search_by_picture(picture, k), k)

    async def document(self, source: str) -> Document:
        return await self._owners[source].document(source)

    async def original(self, source: str) -> bytes:
        return await self._owners[source].original(source)

    async def picture(self, source: str, block: int) -> bytes:
        return await self._owners[source].picture(source, block)

    async def _merged(
        self, query: str, search: Callable[[Corpus], Awaitable[list[Hit]]], k: int
    ) -> list[Hit]:
        failures: list[OutageError] = []

        async def ask(corpus: Corpus) -> list[Hit]:
            try:
                return await search(corpus)
            except OutageError as error:
                self.outages[query] = str(error)
                failures.append(error)
                return []

        results = await asyncio.gather(*map(ask, self._corpora))
        if len(failures) == len(self._corpora):
            raise failures[0]
        hits: list[Hit] = []
        for corpus, found in zip(self._corpora, results, strict=True):
            # A file that two corpora hold is taken from one of them.
            hits += [hit for hit in found if self._owners.setdefault(hit.source.id, corpus) is corpus]
        return sorted(hits, key=lambda hit: -hit.score)[:k] if len(results) > 1 else hits
