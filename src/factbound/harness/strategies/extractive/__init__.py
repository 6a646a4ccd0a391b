"""A report with no model: it outlines from the retrieved material, and quotes it."""

import asyncio
import math
from collections.abc import Awaitable, Callable, Sequence
from functools import cached_property

from factbound.harness.blocks import Draft, SummaryDrafts
from factbound.harness.context import RunContext
from factbound.harness.evidence import Finding, SectionEvidence, Synthesis
from factbound.harness.figures.comparison import Series, named_series
from factbound.harness.gates import settle
from factbound.harness.hooks import finish_section
from factbound.harness.illustration import balance_visuals, gather_visuals, illustrate
from factbound.harness.plan import Plan
from factbound.harness.strategies.extractive.allotment import ExtractiveSynthesiser
from factbound.harness.strategies.extractive.findings import find_quotations, lead_findings
from factbound.harness.strategies.extractive.measures import asks_only_for, find_measure, measures_of
from factbound.harness.strategies.extractive.outline import ExtractivePlanner, QuestionPart, question_parts
from factbound.harness.strategies.extractive.overview import (
    overview_findings,
    overview_sections,
    summarised_sources,
)
from factbound.harness.strategies.extractive.writer import ExtractiveWriter
from factbound.render.templating import label
from factbound.retrieval.answers import is_near, missing_words
from factbound.retrieval.corpus import Passage
from factbound.retrieval.relevance import ANSWERS, BEARS_ON
from factbound.retrieval.scope import Identities

COMPANY = 3  # passages on the subject
SURE = 0.75

Survey = dict[str, list[Passage]]  # by query, the question first


class ExtractiveStrategy:
    """The other strategies also use `survey`, `find` and `quote`, and fall back on `plan` and `conclude`."""

    def __init__(self, context: RunContext) -> None:
        self._context = context

    @cached_property
    def _measures(self) -> asyncio.Task[list[Series]]:
        return asyncio.create_task(named_series(self._context))

    async def plan(self, leads: Sequence[str]) -> Plan:
        context, planner = self._context, ExtractivePlanner(self._context)
        parts = await self._parts()
        queries = [context.question, *(part.query for part in parts), *leads]
        if sources := await summarised_sources(context):
            plan = Plan(title=context.question, sections=await overview_sections(context, sources))
        elif results := await self.survey(queries, planner.rephrase):
            measures = await self._measures
            of_items = any(measures_of(part.item, measures) for part in parts)
            plan = await planner.plan(results, parts, with_topics=not of_items)
            if await self._is_near_miss():
                del plan.sections[1:]  # enough to show what the sources have instead
        else:
            return Plan(title=context.question, sections=[])
        context.note("plan", "accepted", text=plan.title)
        return plan

    async def survey(self, queries: Sequence[str], rephrase: Callable[[], Awaitable[list[str]]]) -> Survey:
        """The first searches, tried in other words if need be. It is empty if the sources don't answer."""
        results = dict(zip(queries, await self._context.search(queries), strict=True))
        if not _answers(results):
            others = await rephrase()
            results |= zip(others, await self._context.search(others), strict=True)
        near = any(is_near(query, passages) for query, passages in results.items())
        return results if near or _answers(results) else {}

    async def research(self, sections: list[SectionEvidence]) -> Synthesis:
        context = self._context
        with context.stage("research", "Researching"):
            await asyncio.gather(*map(self.find, sections))
        with context.stage("synthesis", "Weighing the evidence"):
            synthesis = await ExtractiveSynthesiser(context).synthesise(sections, await self._lead())
            await gather_visuals(context, sections)
        return synthesis

    async def find(self, section: SectionEvidence) -> None:
        """Adds to the section the runs of sentences that it could quote."""
        context = self._context
        if sources := await summarised_sources(context):
            section.findings += await overview_findings(context, sources, section.plan.title)
        measures = (
            measures_of(section.plan.title, await self._measures)
            if section.plan.goal != context.question
            else []
        )
        for series in measures:
            await find_measure(context, section, series)
        if not measures and not (sources and section.findings):
            await find_quotations(context, section)
        await context.load(section.spans)

    async def _lead(self) -> list[Finding]:
        """What the summary quotes. Named measures take its place, and a near miss has nothing to quote."""
        context = self._context
        if sources := await summarised_sources(context):
            return (await overview_findings(context, sources))[:2]
        measures = await self._measures
        if await self._is_near_miss() or any(
            measures_of(part.item, measures) for part in await self._parts()
        ):
            return []
        return await lead_findings(context)

    async def _parts(self) -> list[QuestionPart]:
        context = self._context
        names = Identities(await context.store.documents()).scope(context.question).names
        parts, measures = question_parts(context.question, context.language, names), await self._measures
        if parts or not asks_only_for(context.question, measures, names):
            return parts
        return [
            QuestionPart(asked, asked, asked) for asked in dict.fromkeys(series.asked for series in measures)
        ]

    async def _is_near_miss(self) -> bool:
        """Whether nothing that is asked is answered. What is not, for all that came close, becomes a gap."""
        context, measures, parts = self._context, await self._measures, await self._parts()
        asked = [part.query for part in parts if not measures_of(part.item, measures)]
        asked = asked if parts or measures else [context.question]
        missed = 0
        for query, passages in zip(asked, await context.search(asked), strict=True):
            words = await asyncio.to_thread(missing_words, query, passages)
            if words or (passages and not parts and passages[0].score < BEARS_ON):
                context.unanswered.add(
                    label(context.language, "gap_near_miss", topic=", ".join(words) or query)
                )
                missed += 1
        return not measures and missed == len(asked)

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
        return await ExtractiveWriter(self._context).write(section)

    async def conclude(self, plan: Plan, drafts: Sequence[Draft], synthesis: Synthesis) -> SummaryDrafts:
        return await ExtractiveWriter(self._context).summary(
            synthesis.lead or await self._lead(), await self._measures
        )


def _answers(survey: Survey) -> bool:
    """One stray passage that shares the question's words is not an answer, unless it is a sure one."""
    for passages in survey.values():
        scores = [passage.score for passage in passages]
        bearing = sum(score >= BEARS_ON for score in scores)
        if scores and max(scores) >= (ANSWERS if bearing >= min(COMPANY, len(scores) / 4) else SURE):
            return True
    return False
