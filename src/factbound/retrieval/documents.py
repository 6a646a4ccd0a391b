"""Documents in memory as a corpus: a run's stored sources, a part of a corpus, or a user's own source."""

import asyncio
from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache

from factbound.core.documents import Document, Picture, Source, Unread
from factbound.reading import load_picture, read_record
from factbound.retrieval.corpus import Corpus, Passage, PictureHit
from factbound.retrieval.passages import split_passages
from factbound.retrieval.search import MemoryIndex
from factbound.runtime.extensions import Searchable, search_part, supplied

REMEMBERED_INDEXES = 16


def search_documents(documents: Iterable[Document], query: str, k: int) -> list[Passage]:
    """The best `k` passages of some documents, ranked as every search is."""
    return _index_of(tuple(documents)).search(query, k)


async def search_within(corpus: Corpus, sources: Iterable[str], query: str, k: int) -> list[Passage]:
    """The best `k` passages of the documents with these ids, which the corpus has listed or found."""
    documents = [await corpus.document(source) for source in sources]
    return await asyncio.to_thread(search_documents, documents, query, k)


@lru_cache(REMEMBERED_INDEXES)
def _index_of(documents: tuple[Document, ...]) -> MemoryIndex:
    return MemoryIndex([passage for document in documents for passage in split_passages(document)])


class DocumentCorpus:
    """`original` gives a source's bytes by its id. Pictures are found beside the evidence, not by search."""

    unread: Sequence[Unread] = ()

    def __init__(self, documents: Iterable[Document], original: Callable[[str], bytes]) -> None:
        self._documents = {document.source.id: document for document in documents}
        self._original = original

    async def sources(self) -> list[Source]:
        return [document.source for document in self._documents.values()]

    async def search(self, query: str, k: int) -> list[Passage]:
        return await asyncio.to_thread(search_documents, list(self._documents.values()), query, k)

    async def search_pictures(self, query: str, k: int) -> list[PictureHit]:
        return []

    async def search_by_picture(self, picture: bytes, k: int) -> list[PictureHit]:
        return []

    async def document(self, source: str) -> Document:
        return self._documents[source]

    async def original(self, source: str) -> bytes:
        return await asyncio.to_thread(self._original, source)

    async def picture(self, source: str, block: int) -> bytes:
        picture = self._documents[source].blocks[block]
        assert isinstance(picture, Picture)
        return await asyncio.to_thread(load_picture, picture, await self.original(source), None)


class SuppliedCorpus(DocumentCorpus):
    """A user's own source. What its search returns is kept as documents, and ranked like any others."""

    def __init__(self, source: Searchable) -> None:
        self._source, self._originals = source, dict[str, bytes]()
        super().__init__((), self._originals.__getitem__)

    async def search(self, query: str, k: int) -> list[Passage]:
        if k < 1 or not query.strip():
            return []
        results = await search_part(self._source, query, k, needs=("location", "text"))
        found = (self._keep(**result) for result in results if result["text"].strip())
        return await asyncio.to_thread(search_documents, found, query, k)

    async def matching(self, query: str, k: int) -> list[Passage]:
        return await self.search(query, k)

    def _keep(self, title: str, location: str, text: str) -> Document:
        title = " ".join(title.split())
        contents = f"{title}\n{text}" if title else text
        document = read_record(location, contents)
        source = document.source.model_copy(update={"title": title or location})
        self._originals[source.id] = f"{location}\n{contents}".encode(errors="replace")
        return self._documents.setdefault(source.id, document.model_copy(update={"source": source}))


def supplied_corpora() -> list[SuppliedCorpus]:
    """One for each of the `sources` that the call under way was given."""
    return [SuppliedCorpus(source) for source in supplied().get("sources", ())]
