"""The web as a corpus: searches give leads, and only what was then read is returned."""

import asyncio
import hashlib
import io
from collections.abc import Awaitable, Callable, Sequence
from contextlib import AsyncExitStack
from dataclasses import replace
from typing import Self

from factbound import reading
from factbound.core.documents import Document, Picture, Unread
from factbound.core.errors import UnreadableError
from factbound.core.settings import WebSettings
from factbound.reading.language import detect_language
from factbound.reading.pictures import open_picture
from factbound.retrieval.corpus import Passage, PictureHit
from factbound.retrieval.relevance import relevance
from factbound.retrieval.search import rank_passages
from factbound.retrieval.web.addresses import web_url
from factbound.retrieval.web.authority import weighed
from factbound.retrieval.web.fetcher import Fetcher
from factbound.retrieval.web.gathering import Gathered, Gatherer
from factbound.retrieval.web.pages import FAILURES, PageStore, WebPage
from factbound.retrieval.web.privacy import QueryGuard
from factbound.retrieval.web.providers.base import Query, QueryKind, SearchResult
from factbound.retrieval.web.searcher import Searcher
from factbound.runtime.run import Run

UPLOAD_SIDE = 640  # keeps a JPEG under SerpAPI's 500 KB
SPARE_LEADS = 2  # stand by for pages that cannot be read
MOST_CAPTIONS = 60
SURE_WORDS = 6
REST_OF_THE_WEB = "The rest of the web"
REVERSE_SEARCH = "Reverse image search"


class WebCorpus:
    def __init__(self, settings: WebSettings, run: Run, guard: QueryGuard | None = None) -> None:
        """Give a `guard` when the same run also reads local documents."""
        self._settings, self._run = settings, run
        self._guard = None if settings.send_document_text else guard
        self._searcher, self._fetcher = Searcher(settings, run), Fetcher(settings)
        self._sources = PageStore(self._fetcher, run, dated=bool(settings.since or settings.until))
        self._gatherer = Gatherer(settings, self._sources)
        self._first_query = ""
        self._unread: dict[str, str] = {}
        self._public_pictures: dict[str, str] = {}  # the address of each picture loaded, by its hash
        self._open = AsyncExitStack()

    async def __aenter__(self) -> Self:
        await self._open.enter_async_context(self._searcher)
        await self._open.enter_async_context(self._fetcher)
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._open.aclose()

    @property
    def unread(self) -> Sequence[Unread]:
        read = self._gatherer.addresses()
        return [
            Unread(location=url, cause=why, public=True)
            for url, why in sorted(self._unread.items())
            if url not in read
        ]

    async def search(self, query: str, k: int) -> list[Passage]:
        return await asyncio.to_thread(_best_passages, query, await self._pages(query), k)

    async def documents(self, query: str) -> list[Document]:
        """The pages that were read for a query, whole."""
        return [page.document for page in await self._pages(query)]

    async def read(self, url: str) -> Document:
        """The page at an address. Raises `UnreadableError`, or `OutageError` if that may pass."""
        page = await self._sources.page(SearchResult(url=str(web_url(url))))
        return self._gatherer.keep(page).document

    async def search_pictures(self, query: str, k: int) -> list[PictureHit]:
        if not self._searcher.answers(Query("pictures", k)):
            hits = [hit for page in await self._pages(query) for hit in _pictures_of(page)]
        else:
            hits = await self._found_pictures([query, k], lambda: self._query("pictures", query, k))
        return await asyncio.to_thread(_best_pictures, query, hits, k)

    async def search_by_picture(self, picture: bytes, k: int) -> list[PictureHit]:
        public = self._public_pictures.get(hashlib.sha256(picture).hexdigest(), "")
        if not self._settings.send_pictures:
            return self._not_searched("no picture is sent to a search service without --send-pictures")
        if not self._searcher.answers(Query("similar", k, picture_url=public)):
            return self._not_searched("only the provider serpapi takes an uploaded picture")
        query = Query("similar", k, picture=await asyncio.to_thread(_for_upload, picture), picture_url=public)
        hits = await self._found_pictures([picture, k], lambda: query)
        # The service gives an order and no measure of likeness.
        return [replace(hit, score=0.9**rank) for rank, hit in enumerate(hits[:k], 1)]

    async def document(self, source: str) -> Document:
        return self._gatherer.page(source).document

    async def original(self, source: str) -> bytes:
        return self._gatherer.page(source).data

    async def picture(self, source: str, block: int) -> bytes:
        page = self._gatherer.page(source)
        picture = page.document.blocks[block]
        if not isinstance(picture, Picture):
            raise UnreadableError(f"Block {block} of {page.document.source.location} is not a picture.")
        if not (picture.location or "").startswith(("http://", "https://")):
            return await asyncio.to_thread(reading.load_picture, picture, page.data, None)
        try:
            if not page.record.picture:
                async with asyncio.timeout(self._run.budget.seconds_left):
                    page = await self._sources.picture(SearchResult(image=picture.location or ""))
        except (*FAILURES, TimeoutError) as error:
            cause = str(error) or "the time cap was reached"
            raise UnreadableError(f"Cannot load the picture {picture.location}: {cause}") from None
        self._public_pictures[page.record.download.sha256] = page.record.download.url
        return page.data

    async def _pages(self, query: str) -> list[WebPage]:
        if not self._first_query and (limitation := self._searcher.limitation):
            self._unread[REST_OF_THE_WEB] = limitation
            self._run.notice(f"Of the web, {limitation}.")
        self._first_query = self._first_query or query

        async def gather() -> Gathered:
            leads = await self._leads(
                self._query("pages", query, self._settings.pages_per_search + SPARE_LEADS)
            )
            return await self._gatherer.pages(query, leads)

        return [page for page, _ in await self._gathered("pages", query, gather)]

    async def _found_pictures(self, key: object, query: Callable[[], Query]) -> list[PictureHit]:
        async def gather() -> Gathered:
            return await self._gatherer.pictures(await self._leads(query()))

        found = await self._gathered("pictures", key, gather)
        return [hit for page, block in found for hit in _pictures_of(page) if hit.block == block]

    async def _leads(self, query: Query) -> list[SearchResult]:
        return await self._searcher.search(query) if query.text.strip() or query.picture else []

    def _query(self, kind: QueryKind, text: str, count: int) -> Query:
        text = self._guard.outgoing(text) if self._guard else text
        # A few words don't show their language ("Schrödinger equation"); the first query, the question, does.
        unsure = len(text.split()) < SURE_WORDS and _is_latin(text) and _is_latin(self._first_query)
        return Query(kind, count, text, detect_language(self._first_query if unsure else text))

    async def _gathered(
        self, kind: str, key: object, gather: Callable[[], Awaitable[Gathered]]
    ) -> list[tuple[WebPage, int]]:
        """A search's pages, journaled as one step so that a replay leaves out the same ones."""

        async def in_time() -> Gathered:
            async with self._run.budget.in_time():
                return await gather()

        gathered: Gathered = await self._run.journal.remember(kind, key, in_time, Gathered)
        for unread in gathered.unread:
            self._unread[unread.location] = unread.cause
        found = []
        for record, block in gathered.found:
            try:
                page = self._gatherer.keep(await self._sources.rebuilt(record))
            except FAILURES as error:
                self._unread[record.download.url] = str(error)
                continue
            found.append((page, block))
            if self._guard:
                self._guard.saw_public(page.document)
        return found

    def _not_searched(self, cause: str) -> list[PictureHit]:
        if REVERSE_SEARCH not in self._unread:
            self._run.notice(f"The web was not searched for the picture: {cause}.")
        self._unread[REVERSE_SEARCH] = cause
        return []


def _is_latin(text: str) -> bool:
    return 2 * sum(map(str.isascii, text)) > len(text)


def _best_passages(query: str, pages: list[WebPage], k: int) -> list[Passage]:
    passages = [passage for page in pages for passage in page.passages]
    ranked = rank_passages(query, passages, k + max(k // 2, 2)) if passages else []
    scored = [replace(passage, score=weighed(passage.score, passage.source)) for passage in ranked]
    return sorted(scored, key=lambda passage: -passage.score)[:k]


def _pictures_of(page: WebPage) -> list[PictureHit]:
    blocks = enumerate(page.document.blocks)
    return [
        PictureHit(page.document.source, number, block)
        for number, block in blocks
        if isinstance(block, Picture) and not block.furniture
    ]


def _best_pictures(query: str, hits: list[PictureHit], k: int) -> list[PictureHit]:
    hits = hits[:MOST_CAPTIONS]
    scores = relevance(
        query, [f"{hit.picture.alt} {hit.picture.text}".strip() or hit.source.title for hit in hits]
    )
    scored = [replace(hit, score=float(score)) for hit, score in zip(hits, scores, strict=True)]
    return sorted(scored, key=lambda hit: -hit.score)[:k]


def _for_upload(picture: bytes) -> bytes:
    """A small JPEG of a picture, without where and when it was taken."""
    image, upload = open_picture(picture, UPLOAD_SIDE), io.BytesIO()
    image.thumbnail((UPLOAD_SIDE, UPLOAD_SIDE))
    image.info.clear()
    image.save(upload, "JPEG", quality=85)
    return upload.getvalue()
