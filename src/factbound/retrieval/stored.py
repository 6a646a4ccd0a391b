"""A finished run's stored sources, as a place to search. The folders that they came from may be gone."""

import asyncio
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

from factbound.core.documents import Document, Picture, Unread
from factbound.reading import load_picture
from factbound.retrieval.corpus import Passage, PictureHit
from factbound.retrieval.passages import split_passages
from factbound.retrieval.search import rank_passages
from factbound.runtime.run_folder import original_path


class StoredCorpus:
    """Pictures are found beside the evidence, not by search: a run keeps only those inside its sources."""

    unread: Sequence[Unread] = ()

    def __init__(self, folder: Path, documents: Sequence[Document]) -> None:
        self._folder = folder
        self._documents = {document.source.id: document for document in documents}

    @cached_property
    def _passages(self) -> list[Passage]:
        return [passage for document in self._documents.values() for passage in split_passages(document)]

    async def search(self, query: str, k: int) -> list[Passage]:
        if not query.strip() or not self._documents:
            return []
        return await asyncio.to_thread(lambda: rank_passages(query, self._passages, k))

    async def search_pictures(self, query: str, k: int) -> list[PictureHit]:
        return []

    async def search_by_picture(self, picture: bytes, k: int) -> list[PictureHit]:
        return []

    async def document(self, source: str) -> Document:
        return self._documents[source]

    async def original(self, source: str) -> bytes:
        return await asyncio.to_thread(original_path(self._folder, source).read_bytes)

    async def picture(self, source: str, block: int) -> bytes:
        picture = self._documents[source].blocks[block]
        assert isinstance(picture, Picture)
        return await asyncio.to_thread(load_picture, picture, await self.original(source), None)
