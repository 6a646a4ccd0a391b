"""The run context: what the stages of one report share, and the record of what happened to it."""

import asyncio
from collections.abc import Awaitable, Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from factbound.checking import Checker
from factbound.core.documents import Document, Span
from factbound.core.errors import BudgetSpentError, ContextOverflowError, OutageError, ReplyError
from factbound.core.report import Action, GateNote
from factbound.core.settings import Depth, ReportSettings, VisualSettings
from factbound.harness.named_tables import with_named_tables
from factbound.models.chat import ChatModel
from factbound.retrieval.corpus import CombinedCorpus, Passage
from factbound.runtime.events import Event
from factbound.runtime.run import Run

if TYPE_CHECKING:
    from factbound.harness.figures import FigureService


@dataclass(frozen=True)
class Effort:
    sections: int
    words: int  # in a section that a model writes
    quotations: int  # sentences in a quoted section
    passages: int  # returned by one search
    evidence_tokens: int  # of source text in one prompt, where the model's context allows
    turns: int  # of a tool loop
    rounds: int  # tries at a gate
    visuals: int  # in a section
    follow_ups: int  # sections that the synthesis may send out again
    deliberates: bool  # rubrics, a model's synthesis and the hooks that edit text
    tokens: int | None = None

    def words_among(self, sections: int) -> int:
        """A plan with fewer sections has longer ones, within reason."""
        return int(round(self.words * min(self.sections / max(sections, 1), 1.3), -1))


EFFORTS: dict[Depth, Effort] = {
    "quick": Effort(
        sections=4,
        words=130,
        quotations=7,
        passages=6,
        evidence_tokens=650,
        turns=1,
        rounds=2,
        visuals=1,
        follow_ups=0,
        deliberates=False,
        tokens=15_000,
    ),
    "standard": Effort(
        sections=6,
        words=420,
        quotations=13,
        passages=8,
        evidence_tokens=4_500,
        turns=3,
        rounds=2,
        visuals=2,
        follow_ups=2,
        deliberates=True,
    ),
    "deep": Effort(
        sections=9,
        words=650,
        quotations=20,
        passages=12,
        evidence_tokens=10_000,
        turns=8,
        rounds=4,
        visuals=3,
        follow_ups=5,
        deliberates=True,
    ),
}

Result = TypeVar("Result")

SEARCH_DEPTH = 20


@dataclass
class RunContext:
    question: str
    language: str
    settings: ReportSettings
    corpus: CombinedCorpus
    run: Run
    checker: Checker
    folder: Path
    visuals: VisualSettings
    vision: ChatModel | None
    figures: "FigureService" = field(init=False)  # it is made from this context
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

    async def load(self, spans: Iterable[Span]) -> dict[str, Document]:
        """The documents of some spans, which are also kept in `documents`."""
        return {source: await self.document(source) for source in dict.fromkeys(s.source for s in spans)}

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
