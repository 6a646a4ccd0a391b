"""The roles of a report. With a model they are agents; with none they are extractive."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple, Protocol

from factbound.agent.evidence import EvidenceStore
from factbound.core.figures import KeyFigure
from factbound.harness.blocks import Draft, Edit, Sentence
from factbound.harness.evidence import SectionEvidence, Synthesis
from factbound.harness.figures import Directive
from factbound.harness.plan import Plan
from factbound.retrieval.corpus import Passage

Rubric = Literal["plan", "research", "writing"]


@dataclass
class Survey:
    """The first searches, made before anything is planned."""

    results: dict[str, list[Passage]]
    leads: list[str] = field(default_factory=list)  # what the user's pictures show


@dataclass
class Ending:
    """What is written last, from the checked sections."""

    summary: Draft  # its title is the report's
    closing: list[Draft] = field(default_factory=list)
    key_figures: list[KeyFigure] = field(default_factory=list)


class Planner(Protocol):
    async def rephrase(self) -> list[str]:
        """The question in other words, for when its own words find nothing."""

    async def plan(self, survey: Survey, rejected: Plan | None, feedback: Sequence[str]) -> Plan: ...


class Researcher(Protocol):
    async def research(
        self, package: SectionEvidence, queries: Sequence[str], feedback: Sequence[str]
    ) -> None:
        """Adds to the package."""


class Synthesiser(Protocol):
    async def synthesise(self, packages: Sequence[SectionEvidence]) -> Synthesis: ...


class Writer(Protocol):
    async def write(
        self, package: SectionEvidence, packages: Sequence[SectionEvidence], synthesis: Synthesis
    ) -> Draft: ...


class Concluder(Protocol):
    async def conclude(self, plan: Plan, drafts: Sequence[Draft], synthesis: Synthesis) -> Ending: ...


class Editor(Protocol):
    async def repair(
        self, draft: Draft, refused: Sequence[Sentence], feedback: Sequence[str]
    ) -> list[Edit]: ...

    async def refine_section(self, draft: Draft) -> list[Edit]: ...

    async def refine_report(self, drafts: Sequence[Draft], own: Sequence[Draft]) -> list[Edit]:
        """Reads `drafts`, and edits only `own`."""

    async def mend_visual(
        self, store: EvidenceStore, directive: Directive, reason: str
    ) -> Directive | None: ...


class Opinion(NamedTuple):
    accepted: bool = True
    remarks: Sequence[str] = ()

    @property
    def objections(self) -> list[str]:
        return [] if self.accepted else list(self.remarks)


class Reviewer(Protocol):
    async def review(self, rubric: Rubric, work: str) -> Opinion: ...


@dataclass(frozen=True)
class Team:
    planner: Planner
    researcher: Researcher
    synthesiser: Synthesiser
    writer: Writer
    concluder: Concluder
    editor: Editor | None = None
    reviewer: Reviewer | None = None
