"""Candidate evidence for each sentence of a report, at a cost that doesn't grow with the report."""

import asyncio
from collections.abc import Sequence

from factbound.checking.evidence import SpanIndex, stated
from factbound.checking.wording import term_set
from factbound.core.documents import Document, Source, Span
from factbound.core.errors import BudgetSpentError, OutageError, UnreadableError
from factbound.core.settings import Settings
from factbound.ranking.corpus import Corpus
from factbound.render.annotated import TITLE_PREFIX
from factbound.runtime.events import Event
from factbound.runtime.run import Run

PASSAGES = 8
NEARLY_ALL = 0.75
MOST_ROWS = 500  # a longer table is left to the library's own index


class Finder:
    def __init__(self, report: Source) -> None:
        self.documents: dict[str, Document] = {}
        self.corpus: Corpus | None = None
        self.pages: dict[str, SpanIndex] = {}
        self.failures: dict[str, str] = {}
        self._report = report
        self._all_pages, self._opened = SpanIndex(), SpanIndex()

    async def fetch(self, links: Sequence[str], settings: Settings, run: Run) -> None:
        from factbound.web import WebCorpus

        async def read(link: str) -> None:
            try:
                async with run.budget.in_time():
                    document = await web.read(link)
            except (UnreadableError, OutageError, BudgetSpentError) as error:
                self.failures[link] = str(error)
            else:
                self.documents[document.source.id] = document
                self.pages[link] = SpanIndex(document.spans())
            done = len(self.pages) + len(self.failures)
            run.emit(Event(kind="search", message="Reading cited pages", done=done, total=len(links)))

        async with WebCorpus(settings.web, run) as web:
            await asyncio.gather(*map(read, links))
        self._all_pages = SpanIndex(
            span for link in links if link in self.pages for span in self.pages[link].spans
        )

    async def candidates(self, query: str, links: Sequence[str]) -> tuple[Span, ...]:
        indexes = [self.pages[link] for link in links if link in self.pages] if links else [self._all_pages]
        wanted = term_set(query)
        spans = await asyncio.to_thread(
            lambda: [span for index in indexes for span in index.search(wanted) or index.spans[:1]]
        )
        if self.corpus:
            spans += await self._in_documents(query, self.corpus)
        return tuple(spans)

    async def _in_documents(self, query: str, corpus: Corpus) -> list[Span]:
        """A report keeps to a few sources, so those already opened often spare a search of them all."""
        wanted = term_set(query)
        spans = await asyncio.to_thread(self._opened.search, wanted)
        if any(_nearly_all(wanted, term_set(stated(span))) for span in spans):
            return spans
        for passage in await corpus.search(query, PASSAGES):
            if not self._is_the_report(passage.source):
                if passage.source.id not in self.documents:
                    document = self.documents[passage.source.id] = await corpus.document(passage.source.id)
                    self._opened.add(await asyncio.to_thread(_indexable, document))
                spans += passage.spans
        return spans + await asyncio.to_thread(self._opened.search, wanted)

    def _is_the_report(self, source: Source) -> bool:
        """A report that lies among its sources, or its annotated copy, is no evidence for itself."""
        return source.sha256 == self._report.sha256 or source.title.startswith(TITLE_PREFIX)

    def unreached(self, links: Sequence[str]) -> str | None:
        """A cited page that could not be read, and might have supported the sentence."""
        return next((link for link in links or sorted(self.failures) if link in self.failures), None)


def _nearly_all(wanted: frozenset[str], given: frozenset[str]) -> bool:
    """With every number: where one differs, another source may have it."""
    missing = wanted - given
    return len(missing) <= (1 - NEARLY_ALL) * len(wanted) and not any(term[0].isdigit() for term in missing)


def _indexable(document: Document) -> list[Span]:
    blocks = (
        n for n, block in enumerate(document.blocks) if block.kind != "table" or len(block.rows) <= MOST_ROWS
    )
    return [span for number in blocks for span in document.spans_of(number)]
