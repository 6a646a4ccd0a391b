"""A planner that has searched before it commits."""

import asyncio
from collections.abc import Sequence

from pydantic import BaseModel, Field

from factbound.agent.evidence import EvidenceStore
from factbound.harness.agents.base import Role, within
from factbound.harness.figures.directives import VisualForm, VisualNeed
from factbound.harness.plan import Plan, PlannedSection
from factbound.harness.roles import Survey

STAGE = "plan"
SAMPLE_TOKENS = 1000  # enough to show the sources' language and terms


class Rephrasings(BaseModel):
    queries: list[str] = Field(max_length=3)


class WantedVisual(BaseModel):
    form: VisualForm
    subject: str


class SectionOutline(BaseModel):
    title: str = Field(min_length=1, max_length=120)
    goal: str


class SectionNeeds(BaseModel):
    queries: list[str] = Field(min_length=1, max_length=3)
    visuals: list[WantedVisual] = Field(max_length=2)


class Outline(BaseModel):
    title: str
    overview: str
    sections: list[SectionOutline] = Field(max_length=12)


class BriefSectionOutline(BaseModel):
    title: str = Field(min_length=1, max_length=80)
    query: str = Field(min_length=1, max_length=160)


class BriefOutline(BaseModel):
    sections: list[BriefSectionOutline] = Field(min_length=1, max_length=4)


class ModelPlanner(Role):
    async def rephrase(self) -> list[str]:
        task = self.text("question")
        reply = await self.ask(
            self.text("rephrase"), lambda _: task, Rephrasings, stage=STAGE, max_tokens=120
        )
        return [query for query in dict.fromkeys(reply.queries) if query.strip()]

    async def plan(self, survey: Survey, rejected: Plan | None, feedback: Sequence[str]) -> Plan:
        effort, store = self.context.effort, EvidenceStore(self.context.corpus)
        task = self.text("plan_task", leads=survey.leads, rejected=rejected, feedback=feedback)
        if not await self.works_in_full():
            brief = await self.investigate(
                store,
                self.text("plan_briefly"),
                task,
                survey.results,
                BriefOutline,
                stage=STAGE,
                max_tokens=250,
                evidence_tokens=effort.evidence_tokens // 2,
            )
            return Plan(title=self.context.question, sections=list(map(_expanded, brief.sections)))
        outline = await self.investigate(
            store,
            self.text("plan"),
            task,
            survey.results,
            Outline,
            stage=STAGE,
            max_tokens=200 + 100 * effort.sections,
            evidence_tokens=effort.evidence_tokens,
        )
        del outline.sections[effort.sections :]
        # Nothing else can start until the plan is written, so its longer half is written in parallel.
        sections = await asyncio.gather(
            *(self._detailed(outline, section, store, feedback) for section in outline.sections)
        )
        return Plan(title=outline.title, overview=outline.overview, sections=sections)

    async def _detailed(
        self, outline: Outline, section: SectionOutline, store: EvidenceStore, feedback: Sequence[str]
    ) -> PlannedSection:
        def task(tokens: int) -> str:
            sample = store.show(within(store, store.passages, min(tokens, SAMPLE_TOKENS)))
            return self.text("needs_task", outline=outline, section=section, sample=sample, feedback=feedback)

        asking = self.ask(self.text("needs"), task, SectionNeeds, stage=STAGE, max_tokens=300)
        needs = await self.context.attempt(STAGE, "", asking)
        wanted = needs.model_dump() if needs else {"queries": [section.goal]}
        return PlannedSection(title=section.title, goal=section.goal, **wanted)


def _expanded(section: BriefSectionOutline) -> PlannedSection:
    need = VisualNeed(form="diagram", subject=section.title, role="explains the section")
    return PlannedSection(title=section.title, goal=section.query, queries=[section.query], visuals=[need])
