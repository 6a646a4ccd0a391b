"""Candidate evidence for each sentence of a report, at a cost that doesn't grow with the report."""

import asyncio
from collections.abc import Sequence

from factbound.checking.evidence import SpanIndex, stated
from factbound.checking.wording import term_set
from factbound.core.documents import Document, Source, Span
from factbound.core.errors import BudgetSpentError, OutageError, UnreadableError
from factbound.core.settings import Settings
from factbound.render.annotated import TITLE_PREFIX
from factbound.retrieval.corpus import Passage
from factbound.retrieval.library import LibraryCorpus
from factbound.runtime.events import Event
from factbound.runtime.run import Run

PASSAGES = 8
NEARLY_ALL = 0.6


class Finder:
    def __init__(self, report: Source) -> None:
        self.documents: dict[str, Document] = {}
        self.corpora: list[LibraryCorpus] = []
        self.pages: dict[str, SpanIndex] = {}
        self.failures: dict[str, str] = {}
        self._report = report
        self._all_pages = SpanIndex()

    async def fetch(self, links: Sequence[str], settings: Settings, run: Run) -> None:
        from factbound.retrieval.web import WebCorpus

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
        # Keywords are far cheaper than meaning, and find any other source that has a missing number.
        if not any(_nearly_all(wanted, span) and _has_numbers(wanted, span) for span in spans):
            for corpus in self.corpora:
                spans += await self._spans(await corpus.matching(query, PASSAGES), corpus)
        if not any(_nearly_all(wanted, span) for span in spans):
            for corpus in self.corpora:
                spans += await self._spans(await corpus.search(query, PASSAGES), corpus)
        return tuple(spans)

    async def _spans(self, passages: Sequence[Passage], corpus: LibraryCorpus) -> list[Span]:
        passages = [passage for passage in passages if not self._is_the_report(passage.source)]
        for passage in passages:
            if passage.source.id not in self.documents:
                self.documents[passage.source.id] = await corpus.document(passage.source.id)
        return [span for passage in passages for span in passage.spans]

    def _is_the_report(self, source: Source) -> bool:
        """A report that lies among its sources, or its annotated copy, is no evidence for itself."""
        return source.sha256 == self._report.sha256 or source.title.startswith(TITLE_PREFIX)

    def unreached(self, links: Sequence[str]) -> str | None:
        """A cited page that could not be read, and might have supported the sentence."""
        return next((link for link in links or sorted(self.failures) if link in self.failures), None)


def _nearly_all(wanted: frozenset[str], span: Span) -> bool:
    return len(wanted & term_set(stated(span))) >= NEARLY_ALL * len(wanted)


def _has_numbers(wanted: frozenset[str], span: Span) -> bool:
    return not any(term[0].isdigit() for term in wanted - term_set(stated(span)))
