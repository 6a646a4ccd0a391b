"""The run context: what the stages of one report share, and the record of what happened to it."""

import asyncio
from collections.abc import Awaitable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Literal, TypeVar

from pydantic import BaseModel, Field

from factbound.agent.evidence import EvidenceStore
from factbound.checking import Checker
from factbound.core.documents import Document, Span
from factbound.core.errors import BudgetSpentError, ContextOverflowError, OutageError, ReplyError
from factbound.core.report import Action, GateNote
from factbound.core.settings import Depth, Hook, PictureSettings, ReportSettings
from factbound.models.chat import ChatModel, RoleModels
from factbound.retrieval.corpus import CombinedCorpus, Passage
from factbound.runtime.events import Event
from factbound.runtime.run import Run

if TYPE_CHECKING:
    from factbound.harness.figures import FigureService


Result = TypeVar("Result")

SEARCH_DEPTH = 20
BODY = 0.8  # the share of a report's words that its sections have
MOST_SECTIONS = 16
WORDS_A_QUOTATION = 25
ACCEPTED = 4  # of 5


@dataclass(frozen=True)
class Effort:
    """What a depth may spend."""

    sections: int
    words: int  # in a section that a model writes
    quotations: int  # sentences in a quoted section
    passages: int  # returned by one search
    evidence_tokens: int  # of source text in one prompt, where the model's context allows
    turns: int  # of a researcher's tool loop
    rounds: int  # tries at a gate
    visuals: int  # in a section
    follow_ups: int  # sections that the synthesis may send out again
    tokens: int | None = None

    def for_length(self, words: int | None) -> "Effort":
        """The effort for a report of about so many words, or this one."""
        if not words:
            return self
        sections = min(max(round(BODY * words / self.words), 1), MOST_SECTIONS)
        each = round(BODY * words / sections)
        return replace(self, sections=sections, words=each, quotations=max(each // WORDS_A_QUOTATION, 2))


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
        tokens=15_000,
    ),
    "standard": Effort(
        sections=6,
        words=450,
        quotations=13,
        passages=8,
        evidence_tokens=4_500,
        turns=5,
        rounds=2,
        visuals=2,
        follow_ups=3,
    ),
    "deep": Effort(
        sections=9,
        words=650,
        quotations=20,
        passages=12,
        evidence_tokens=10_000,
        turns=10,
        rounds=4,
        visuals=3,
        follow_ups=5,
    ),
}


class Review(BaseModel):
    """A rubric's score, and what would raise it."""

    weaknesses: list[str] = Field(default=[], max_length=3)
    score: Literal[1, 2, 3, 4, 5]

    @property
    def accepted(self) -> bool:
        return self.score >= ACCEPTED


class NoModelError(Exception):
    """A role has no model, so its step is left to the extractive strategy."""


@dataclass
class RunContext:
    question: str
    language: str
    settings: ReportSettings
    corpus: CombinedCorpus
    run: Run
    checker: Checker
    folder: Path
    visuals: PictureSettings
    vision: ChatModel | None
    models: RoleModels
    figures: "FigureService" = field(init=False)  # it is made from this context
    documents: dict[str, Document] = field(default_factory=dict)
    notes: list[GateNote] = field(default_factory=list)
    gaps: set[str] = field(default_factory=set)  # what the sources don't say
    shortfalls: set[str] = field(default_factory=set)  # what went wrong: these make a report partial
    unanswered: set[str] = field(default_factory=set)  # asked for and not given: partial, even if resumed
    dismissed: set[frozenset[Span]] = field(default_factory=set)  # pairs that only seem to disagree
    will_research: bool = False  # the plan is not all that is wanted, so later work may start early
    _searches: dict[str, asyncio.Task[list[Passage]]] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.effort = EFFORTS[self.settings.depth].for_length(self.settings.words)
        self.store = EvidenceStore(self.corpus)

    def section_words(self, sections: int) -> int:
        """A plan with fewer sections has longer ones: within reason, unless the user gave a length."""
        stretch = self.effort.sections / max(sections, 1)
        return int(round(self.effort.words * (stretch if self.settings.words else min(stretch, 1.3)), -1))

    @property
    def writing_models(self) -> list[ChatModel]:
        """Those that plan, research and write. With none, the report is quoted."""
        return [model for role in ("planner", "researcher", "writer") if (model := self.models.get(role))]

    def runs_hook(self, hook: Hook) -> bool:
        return hook not in self.settings.skip_hooks

    @contextmanager
    def stage(self, name: str, message: str) -> Iterator[None]:
        self.run.emit(Event(kind="stage", message=message))
        with self.run.stage(name):
            yield

    async def prepare_checker(self) -> None:
        """To be awaited while a model is busy."""
        if self.settings.gates:
            await self.checker.prepare()

    async def search(self, queries: Iterable[str], section: str = "") -> list[list[Passage]]:
        """Each query's passages. A search that failed has none, and is named as a shortfall."""
        self.start_searches(queries := list(queries), section)
        return list(await asyncio.gather(*(self._searches[query] for query in queries)))

    def start_searches(self, queries: Iterable[str], section: str = "") -> None:
        for query in queries:
            if query not in self._searches:
                self._searches[query] = asyncio.create_task(self._search(query, section))

    async def finish_searches(self) -> None:
        """Even those that nobody came to want, so that the run's record never depends on timing."""
        await asyncio.gather(*self._searches.values())

    async def _search(self, query: str, section: str) -> list[Passage]:
        self.run.emit(Event(kind="search", message=f"Searching: {query}", section=section))
        try:
            return await self.corpus.search(query, SEARCH_DEPTH)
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
        except NoModelError:
            pass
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

    def note_review(self, stage: str, section: str, text: str, review: Review | None) -> list[str]:
        """Records a gate's outcome, which is accepted, rejected or unreviewed, and gives its objections."""
        if not review:
            self.note(stage, "unreviewed", section, text, "No review could be had.")
            return []
        objections = [] if review.accepted else review.weaknesses or [f"It scored {review.score} of 5."]
        self.note(stage, "rejected" if objections else "accepted", section, text, " ".join(objections))
        return objections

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
        message = f"{stage.replace('_', ' ').capitalize()}: {action}. {reason or text}"
        self.run.emit(Event(kind="gate", message=message.strip(), section=section))
