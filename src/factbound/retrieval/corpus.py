"""What every place that can be searched offers, and several such places searched as one."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol, TypeVar, runtime_checkable

from factbound.core.documents import Document, Picture, Source, Span, Unread
from factbound.core.errors import OutageError, UnreadableError
from factbound.runtime.heartbeat import doing


@dataclass(frozen=True, slots=True)
class Passage:
    """Neighbouring spans of one source: a paragraph or a few, or rows of one table."""

    source: Source
    spans: tuple[Span, ...]
    text: str
    score: float = 0  # from 0 to 1, and comparable between queries


@dataclass(frozen=True, slots=True)
class PictureHit:
    source: Source
    block: int
    picture: Picture
    score: float = 0


class IndexedPassage(NamedTuple):
    """A passage as an index holds it. Only a library fills the fields after `page`."""

    entry: int
    source: str
    title: str
    language: str
    heading: str  # what goes before its text in a search
    text: str
    terms: str
    page: int | None
    document: int = 0
    number: int = 0
    location: str | int = ""
    spans: str | None = None
    contents: str | None = None  # all of a record

    @property
    def identity(self) -> int | str:
        """A record counts once, and so does a text that stands in several places."""
        return self.text if self.contents is None else self.document


Found = TypeVar("Found", Passage, PictureHit)


class Corpus(Protocol):
    """Results are best first and the same on every run. A failed search raises `OutageError`."""

    @property
    def unread(self) -> Sequence[Unread]: ...

    async def search(self, query: str, k: int) -> list[Passage]: ...

    async def search_pictures(self, query: str, k: int) -> list[PictureHit]: ...

    async def search_by_picture(self, picture: bytes, k: int) -> list[PictureHit]: ...

    async def document(self, source: str) -> Document:
        """The whole of a source that a search returned."""

    async def original(self, source: str) -> bytes:
        """The bytes that the document was read from."""

    async def picture(self, source: str, block: int) -> bytes:
        """The bytes of a `Picture` block. Raises `UnreadableError`."""


@runtime_checkable
class ListedCorpus(Protocol):
    async def sources(self) -> list[Source]:
        """Every document that it holds."""


@runtime_checkable
class LinkedCorpus(Corpus, Protocol):
    async def read(self, url: str) -> Document:
        """The page at an address."""


async def list_sources(corpus: Corpus) -> list[Source]:
    """The documents of a corpus, or none where it cannot list them, as the web cannot."""
    return await corpus.sources() if isinstance(corpus, ListedCorpus) else []


class CombinedCorpus:
    """Several corpora searched as one, with a record of what was searched and what failed."""

    def __init__(self, corpora: Sequence[Corpus]) -> None:
        self._corpora = corpora
        self._owners: dict[str, Corpus] = {}
        self._found: dict[str, Source] = {}
        self.searched: set[str] = set()
        self.outages: dict[str, str] = {}  # the cause, by query; also where another corpus answered

    @property
    def unread(self) -> list[Unread]:
        return [unread for corpus in self._corpora for unread in corpus.unread]

    async def sources(self) -> list[Source]:
        """Every local document, then the pages and records that searches have found so far."""
        listed: dict[str, Source] = {}
        for corpus in self._corpora:
            for source in await list_sources(corpus):
                self._owners.setdefault(source.id, corpus)
                listed.setdefault(source.id, source)
        return list((listed | self._found).values())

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

    def adopt(self, source: Source, owner: Corpus) -> None:
        """Serves from now on a document that was made during the run."""
        self._owners.setdefault(source.id, owner)

    async def linked(self, source: Source, url: str) -> Document | None:
        """The page that a page from the web links to. A local document's links are never opened."""
        owner = self._owners[source.id]
        if not isinstance(owner, LinkedCorpus):
            return None
        try:
            document = await owner.read(url)
        except OutageError as error:
            raise UnreadableError(str(error)) from error
        self.adopt(document.source, owner)
        return document

    async def _merged(
        self, query: str, search: Callable[[Corpus], Awaitable[list[Found]]], k: int
    ) -> list[Found]:
        failures: list[OutageError] = []

        async def ask(corpus: Corpus) -> list[Found]:
            try:
                return await search(corpus)
            except OutageError as error:
                self.outages[query] = str(error)
                failures.append(error)
                return []

        with doing("Searching"):
            results = await asyncio.gather(*map(ask, self._corpora))
        if len(failures) == len(self._corpora):
            raise failures[0]
        hits: list[Found] = []
        for corpus, found in zip(self._corpora, results, strict=True):
            # A file that two corpora hold is taken from one of them.
            hits += [hit for hit in found if self._owners.setdefault(hit.source.id, corpus) is corpus]
        self._found |= {hit.source.id: hit.source for hit in hits}
        return sorted(hits, key=lambda hit: -hit.score)[:k] if len(results) > 1 else hits
