"""What the roles and gates of one report share, and the record of what happened to it."""

import asyncio
from collections.abc import Awaitable, Iterable
from dataclasses import dataclass, field
from typing import TypeVar

from factbound.checking import Checker
from factbound.core.documents import Document, Span
from factbound.core.errors import BudgetSpentError, ContextOverflowError, OutageError, ReplyError
from factbound.core.report import Action, GateNote
from factbound.core.settings import ReportSettings
from factbound.harness.effort import EFFORTS, Effort
from factbound.harness.figures import FigureService
from factbound.harness.named_tables import with_named_tables
from factbound.retrieval.combined import CombinedCorpus
from factbound.retrieval.corpus import Passage
from factbound.runtime.events import Event
from factbound.runtime.run import Run

Result = TypeVar("Result")

SEARCH_DEPTH = 20


@dataclass
class Workshop:
    question: str
    language: str
    settings: ReportSettings
    corpus: CombinedCorpus
    run: Run
    checker: Checker
    studio: FigureService
    documents: dict[str, Document] = field(default_factory=dict)
    notes: list[GateNote] = field(default_factory=list)
    gaps: set[str] = field(default_factory=set)  # what the sources don't say
    shortfalls: set[str] = field(default_factory=set)  # what went wrong: these make a report partial
    dismissed: set[frozenset[Span]] = field(default_factory=set)  # pairs that only seem to disagree
    _searches: dict[str, asyncio.Task[list[Passage]]] = field(default_factory=dict)

    @property
    def effort(self) -> Effort:
        return EFFORTS[self.settings.depth]

    async def search(self, queries: Iterable[str], section: str = "") -> list[list[Passage]]:
        """Each query's passages. A search that failed has none, and is named as a shortfall."""
        queries = list(queries)
        for query in queries:
            if query not in self._searches:
                self._searches[query] = asyncio.create_task(self._search(query, section))
        return list(await asyncio.gather(*(self._searches[query] for query in queries)))

    async def _search(self, query: str, section: str) -> list[Passage]:
        self.run.emit(Event(kind="search", message=f"Searching: {query}", section=section))
        try:
            return with_named_tables(query, await self.corpus.search(query, SEARCH_DEPTH))
        except OutageError as error:
            self.run.notice(f"The search for “{query}” failed: {error}")  # the corpus keeps the record
        except BudgetSpentError as error:
            self.fall_short(str(error))
        return []

    async def document(self, source: str) -> Document:
        if source not in self.documents:
            self.documents[source] = await self.corpus.document(source)
        return self.documents[source]

    async def load(self, spans: Iterable[Span]) -> None:
        for source in dict.fromkeys(span.source for span in spans):
            await self.document(source)

    async def attempt(self, stage: str, section: str, work: Awaitable[Result]) -> Result | None:
        """A model's work, or None if it failed, so that the caller can go on without it."""
        try:
            return await work
        except (ReplyError, ContextOverflowError) as error:
            self.note(stage, "skipped", section, reason=str(error))
        except (OutageError, BudgetSpentError) as error:
            if isinstance(error, OutageError) and not self.run.budget.charges:
                raise  # The model has never answered: most likely a wrong address.
            self.note(stage, "skipped", section, reason=str(error))
            self.fall_short(f"Outage: {error}" if isinstance(error, OutageError) else str(error))
        return None

    def fall_short(self, message: str) -> None:
        if message not in self.shortfalls:
            self.shortfalls.add(message)
            self.run.notice(message)

    def note(
        self,
        stage: str,
        action: Action,
        section: str = "",
        text: str = "",
        reason: str = "",
        replacement: str = "",
    ) -> None:
        self.notes.append(
            GateNote(
                stage=stage, action=action, section=section, text=text, reason=reason, replacement=replacement
            )
        )
        message = f"{stage.capitalize()}: {action}. {reason or text}"
        self.run.emit(Event(kind="gate", message=message.strip(), section=section))
