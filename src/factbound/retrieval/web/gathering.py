"""From a search's leads to sources: read, filtered, with their PDFs, and each counted once."""

import asyncio
from collections.abc import Awaitable, Sequence

from pydantic import BaseModel

from factbound.core.documents import Picture, Unread
from factbound.core.errors import OutageError, UnreadableError
from factbound.core.settings import WebSettings
from factbound.retrieval.relevance import ANSWERS, BEARS_ON, relevance
from factbound.retrieval.search import rank_passages
from factbound.retrieval.web.authority import origin
from factbound.retrieval.web.pages import FAILURES, PageRecord, PageStore, WebPage
from factbound.retrieval.web.providers.base import SearchResult
from factbound.retrieval.web.searcher import left_out

PDFS_A_SEARCH = 2
STRAGGLERS_ONE_IN = 4
Failures = dict[str, UnreadableError | OutageError]


class Gathered(BaseModel):
    found: list[tuple[PageRecord, int]]  # each source, with the block of its picture where one was sought
    unread: list[Unread]


class Gatherer:
    def __init__(self, settings: WebSettings, sources: PageStore) -> None:
        self._settings, self._sources = settings, sources
        self._kept: dict[str, WebPage] = {}

    def keep(self, page: WebPage) -> WebPage:
        return self._kept.setdefault(page.document.source.id, page)

    def page(self, source: str) -> WebPage:
        if source not in self._kept:
            raise UnreadableError(f"No page that was read has the id {source}.")
        return self._kept[source]

    def addresses(self) -> set[str]:
        records = [page.record for page in self._kept.values() if not page.record.picture]
        return {url for record in records for url in (record.lead.url, record.download.url)}

    async def pages(self, query: str, leads: Sequence[SearchResult]) -> Gathered:
        failures: Failures = {}
        pages: list[WebPage] = []
        waiting = leads
        while waiting and (wanted := self._settings.pages_per_search - len(pages)):
            pages += filter(None, await self._read_all(waiting[:wanted], failures))
            waiting = waiting[wanted:]
        down = [lead for lead in leads if isinstance(failures.get(lead.url), OutageError)]
        # Some dead links are normal. Where the best or most are down, the rest may not speak for the web.
        telling = down and (down[0] is leads[0] or len(down) >= len(pages))
        if telling and not await asyncio.to_thread(_bear_on, query, pages):
            raise _outage(down[0].url, failures)
        pages = await self._with_pdfs(query, pages, failures)
        compared = [*pages, *self._kept.values()]
        await asyncio.to_thread(lambda: [page.shingles for page in compared])  # off the event loop
        # Of copies, the one nearest to the facts stays; then the first published, then the fullest.
        originals = {page.record: self._original(page, query) for page in sorted(pages, key=_precedence)}
        return _gathered([(originals[page.record], 0) for page in pages], failures)

    async def pictures(self, leads: Sequence[SearchResult]) -> Gathered:
        failures: Failures = {}
        found = await asyncio.gather(*(self._picture(lead, failures) for lead in leads))
        down = sorted(url for url, error in failures.items() if isinstance(error, OutageError))
        if down and not any(found):
            raise _outage(down[0], failures)
        return _gathered([(self.keep(page), block) for page, block in filter(None, found)], failures)

    async def _picture(self, lead: SearchResult, failures: Failures) -> tuple[WebPage, int] | None:
        """A lead's picture as a page and a block: within its page, for the caption, or else alone."""
        if lead.url and not lead.publisher and (page := await self._read(SearchResult(url=lead.url), {})):
            for number, block in enumerate(page.document.blocks):
                if isinstance(block, Picture) and block.location == lead.image and not block.furniture:
                    return page, number
        alone = await _attempt(lead.image, self._sources.picture(lead), failures) if lead.image else None
        return (alone, 0) if alone else None

    async def _read_all(self, leads: Sequence[SearchResult], failures: Failures) -> list[WebPage | None]:
        """Each lead's page, or None. The slowest are given up once the others are in."""
        tasks = [asyncio.create_task(self._read(lead, failures)) for lead in leads]
        try:
            pending = set(tasks)
            while len(pending) > len(tasks) // STRAGGLERS_ONE_IN:
                _, pending = await asyncio.wait(pending, return_when=asyncio.FIRST_COMPLETED)
            if pending:
                await asyncio.wait(pending, timeout=self._settings.timeout_seconds / 2)
            for lead, task in zip(leads, tasks, strict=True):
                if not task.done():
                    failures[lead.url] = OutageError("it was still loading long after the other pages")
            return [task.result() if task.done() else None for task in tasks]
        finally:
            for task in tasks:
                task.cancel()

    async def _read(self, lead: SearchResult, failures: Failures) -> WebPage | None:
        page = await _attempt(lead.url, self._sources.page(lead), failures)
        # A provider's date and address can differ from the page's own, and from where it redirects.
        if page and (
            cause := left_out(self._settings, page.document.source.location, page.document.source.published)
        ):
            failures[lead.url] = UnreadableError(cause)
            return None
        return page

    async def _with_pdfs(self, query: str, pages: list[WebPage], failures: Failures) -> list[WebPage]:
        """The pages with their relevant PDFs. A paper replaces the page that describes it."""
        chosen = await asyncio.to_thread(self._promising_pdfs, query, pages)
        pdfs = await self._read_all([lead for lead, _ in chosen], failures)
        described = [page for (_, page), pdf in zip(chosen, pdfs, strict=True) if pdf]
        return [*(page for page in pages if not any(page is each for each in described)), *filter(None, pdfs)]

    def _promising_pdfs(self, query: str, pages: list[WebPage]) -> list[tuple[SearchResult, WebPage | None]]:
        known = {page.record.download.url for page in pages}
        candidates: dict[str, tuple[str, SearchResult, WebPage | None]] = {}
        for page in pages:
            source = page.document.source
            if url := page.pdfs.full_text:
                facts = {"title": source.title, "published": source.published, "publisher": source.publisher}
                about = " ".join([source.title, *(passage.text for passage in page.passages[:1])])
                candidates[url] = (about, SearchResult(url=url, full_text=url, **facts), page)
            for url, label in page.pdfs.labelled.items():
                candidates.setdefault(url, (label, SearchResult(url=url, title=label), None))
        new = [
            each
            for url, each in candidates.items()
            if url not in known and not left_out(self._settings, url, "")
        ]
        scores = relevance(query, [about for about, _, _ in new])
        best = sorted(zip(scores, new, strict=True), key=lambda scored: -scored[0])[:PDFS_A_SEARCH]
        return [(lead, page) for score, (_, lead, page) in best if score >= ANSWERS]

    def _original(self, page: WebPage, query: str) -> WebPage:
        if page.document.source.id not in self._kept:
            for known in self._kept.values():
                if not known.record.picture and page.shingles.copies(known.shingles, query):
                    return known
        return self.keep(page)


def _precedence(page: WebPage) -> tuple[float, str, int]:
    source = page.document.source
    return -origin(source), source.published or "9999", -len(page.shingles.hashes)


async def _attempt(url: str, reading: Awaitable[WebPage], failures: Failures) -> WebPage | None:
    try:
        return await reading
    except FAILURES as error:
        failures[url] = error
        return None


def _bear_on(query: str, pages: list[WebPage]) -> bool:
    passages = [passage for page in pages for passage in page.passages]
    return bool(passages) and rank_passages(query, passages, 1)[0].score >= BEARS_ON


def _outage(url: str, failures: Failures) -> OutageError:
    return OutageError(f"What the search found could not be fetched ({url}: {failures[url]}).")


def _gathered(found: list[tuple[WebPage, int]], failures: Failures) -> Gathered:
    causes = sorted(failures.items(), key=lambda failure: failure[0])
    return Gathered(
        found=list(dict.fromkeys((page.record, block) for page, block in found)),
        unread=[Unread(location=url, cause=str(error)) for url, error in causes],
    )
