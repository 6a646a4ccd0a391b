"""A library, or the cache of some folders, as a place to research."""

import asyncio
import weakref
from collections.abc import Sequence

from factbound.core.documents import Document, Picture, Source, Unread
from factbound.retrieval.corpus import Passage, PictureHit
from factbound.retrieval.library.images import FoundPicture, ImageSearch
from factbound.retrieval.library.preparing import unpack_spans
from factbound.retrieval.library.texts import LibraryIndex
from factbound.retrieval.search import TextHit, search


class LibraryCorpus:
    """It sees the library as it was when it was opened, whatever is indexed meanwhile."""

    def __init__(
        self,
        texts: LibraryIndex,
        images: ImageSearch,
        unread: Sequence[Unread],
    ) -> None:
        weakref.finalize(self, texts.contents.close)
        self._texts, self._images, self._contents, self.unread = texts, images, texts.contents, unread

    async def search(self, query: str, k: int) -> list[Passage]:
        return await asyncio.to_thread(self._search, query, k)

    async def matching(self, query: str, k: int) -> list[Passage]:
        """By keywords alone, with no model. Scores say how fully the words match, not how relevant it is."""
        return await asyncio.to_thread(self._matching, query, k)

    async def sources(self) -> list[Source]:
        return await asyncio.to_thread(self._texts.sources)

    async def search_pictures(self, query: str, k: int) -> list[PictureHit]:
        return await asyncio.to_thread(lambda: self._picture_hits(self._images.by_text(query, k)))

    async def search_by_picture(self, picture: bytes, k: int) -> list[PictureHit]:
        return await asyncio.to_thread(lambda: self._picture_hits(self._images.by_picture(picture, k)))

    async def document(self, source: str) -> Document:
        return await asyncio.to_thread(self._document, source)

    async def original(self, source: str) -> bytes:
        return await asyncio.to_thread(lambda: self._contents.original(self._contents.document_of(source)))

    async def picture(self, source: str, block: int) -> bytes:
        return await asyncio.to_thread(
            lambda: self._contents.picture(self._contents.document_of(source), block)
        )

    def _document(self, source: str) -> Document:
        return self._contents.document(self._contents.document_of(source))

    def _search(self, query: str, k: int) -> list[Passage]:
        return self._passages(search(self._texts, query, k))

    def _matching(self, query: str, k: int) -> list[Passage]:
        return self._passages(self._texts.matching(self._texts.keywords.weigh(query), k)) if k > 0 else []

    def _passages(self, hits: Sequence[TextHit]) -> list[Passage]:
        passages = []
        for stored, score in hits:
            document = self._contents.document(stored.document)
            if spans := unpack_spans(stored.spans, document):
                passages.append(Passage(document.source, spans, stored.text, score))
        return passages

    def _picture_hits(self, found: Sequence[FoundPicture]) -> list[PictureHit]:
        hits = []
        for stored, score in found:
            document = self._document(stored.source)
            picture = document.blocks[stored.block]
            assert isinstance(picture, Picture)
            hits.append(PictureHit(document.source, stored.block, picture, score))
        return hits
