"""A report with no model: it outlines from the retrieved material, and quotes it."""

import asyncio
import math
from collections.abc import Awaitable, Callable, Sequence

from factbound.harness.blocks import Draft, SummaryDrafts
from factbound.harness.context import RunContext
from factbound.harness.evidence import SectionEvidence, Synthesis
from factbound.harness.gates import settle
from factbound.harness.hooks import finish_section
from factbound.harness.illustration import balance_visuals, gather_visuals, illustrate
from factbound.harness.plan import Plan
from factbound.harness.strategies.extractive.allotment import ExtractiveSynthesiser
from factbound.harness.strategies.extractive.findings import ExtractiveResearcher
from factbound.harness.strategies.extractive.outline import ExtractivePlanner, question_parts
from factbound.harness.strategies.extractive.writer import ExtractiveWriter
from factbound.retrieval.corpus import Passage
from factbound.retrieval.relevance import ANSWERS, BEARS_ON

COMPANY = 3  # passages on the subject
SURE = 0.75

Survey = dict[str, list[Passage]]  # by query, the question first


class ExtractiveStrategy:
    """The other strategies also use `survey`, `find` and `quote`, and fall back on `plan` and `conclude`."""

    def __init__(self, context: RunContext) -> None:
        self._context = context

    async def plan(self, leads: Sequence[str]) -> Plan:
        context, planner = self._context, ExtractivePlanner(self._context)
        parts = [part.query for part in question_parts(context.question, context.language)]
        if not (results := await self.survey([context.question, *parts, *leads], planner.rephrase)):
            return Plan(title=context.question, sections=[])
        plan = await planner.plan(results)
        context.note("plan", "accepted", text=plan.title)
        return plan

    async def survey(self, queries: Sequence[str], rephrase: Callable[[], Awaitable[list[str]]]) -> Survey:
        """The first searches, tried in other words if need be. It is empty if the sources don't answer."""
        results = dict(zip(queries, await self._context.search(queries), strict=True))
        if not _answers(results):
            others = await rephrase()
            results |= zip(others, await self._context.search(others), strict=True)
        return results if _answers(results) else {}

    async def research(self, sections: list[SectionEvidence]) -> Synthesis:
        context = self._context
        with context.stage("research", "Researching"):
            await asyncio.gather(*map(self.find, sections))
        with context.stage("synthesis", "Weighing the evidence"):
            synthesis = await ExtractiveSynthesiser(context).synthesise(sections)
            await gather_visuals(context, sections)
        return synthesis

    async def find(self, section: SectionEvidence) -> None:
        """Adds to the section the runs of sentences that it could quote."""
        await ExtractiveResearcher(self._context).research(section, section.plan.searches, [])
        await self._context.load(section.spans)

    async def write(self, sections: Sequence[SectionEvidence], synthesis: Synthesis) -> list[Draft]:
        async def write_section(section: SectionEvidence) -> Draft:
            draft = await self.quote(section)
            await settle(self._context, [draft], "writing")
            await illustrate(self._context, section, draft)
            await finish_section(self._context, draft)
            return draft

        drafts = await asyncio.gather(*map(write_section, sections))
        await balance_visuals(self._context, drafts, enough=math.inf)
        return drafts

    async def quote(self, section: SectionEvidence) -> Draft:
        """The section's findings as quotations, not yet checked."""
        return await ExtractiveWriter(self._context).write(section, [section], Synthesis())

    async def conclude(self, plan: Plan, drafts: Sequence[Draft], synthesis: Synthesis) -> SummaryDrafts:
        return await ExtractiveWriter(self._context).conclude(plan, drafts, synthesis)


def _answers(survey: Survey) -> bool:
    """One stray passage that shares the question's words is not an answer, unless it is a sure one."""
    for passages in survey.values():
        scores = [passage.score for passage in passages]
        bearing = sum(score >= BEARS_ON for score in scores)
        if scores and max(scores) >= (ANSWERS if bearing >= min(COMPANY, len(scores) / 4) else SURE):
            return True
    return False
