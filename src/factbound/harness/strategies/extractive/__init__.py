"""A report with no model: it outlines from the retrieved material, and quotes it."""

import asyncio
import math
from collections.abc import Awaitable, Callable, Sequence
from functools import cached_property
from itertools import chain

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
from factbound.harness.strategies.extractive.measures import (
    find_measure,
    measure_parts,
    measures_of,
    with_measures,
)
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
        queries = [context.question, *(query for part in parts for query in part.queries), *leads]
        if sources := await summarised_sources(context):
            plan = Plan(title=context.question, sections=await overview_sections(context, sources))
        elif results := await self.survey(queries, planner.rephrase):
            of_items = any(part.subjects for part in parts) or await self._listed_measures()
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
            await self._note_missing_subjects(sections)
            await gather_visuals(context, sections)
        return synthesis

    async def find(self, section: SectionEvidence) -> None:
        """Adds to the section the runs of sentences that it could quote."""
        context, queries, title = self._context, section.plan.searches, section.plan.title
        if sources := await summarised_sources(context):
            section.findings += await overview_findings(context, sources, title)
            queries = [] if section.findings else queries
        elif section.plan.goal != context.question and (measures := measures_of(title, await self._measures)):
            for series in measures:
                await find_measure(context, section, series)
            # Of several subjects, those that nothing was found for are searched as usual.
            told, scope = {span.source for span in section.spans}, (await self._identities()).scope
            queries = [query for query in queries if len(queries) > 1 and told.isdisjoint(scope(query).named)]
        await find_quotations(context, section, queries)
        await context.load(section.spans)

    async def _identities(self) -> Identities:
        return Identities(await self._context.store.documents())

    async def _note_missing_subjects(self, sections: Sequence[SectionEvidence]) -> None:
        """In a comparison, each subject has a quotation or a value in each section, or that is a gap."""
        context, scope = self._context, (await self._identities()).scope
        for section in (section for section in sections if len(section.plan.searches) > 1):
            measures = measures_of(section.plan.title, await self._measures)
            told = {span.source for span in chain(section.spans, *(each.cells.values() for each in measures))}
            for query in section.plan.searches:
                if (named := scope(query).named) and told.isdisjoint(named):
                    context.unanswered.add(label(context.language, "gap_near_miss", topic=query))

    async def _lead(self) -> list[Finding]:
        """What the summary quotes. Named measures take its place, and a near miss has nothing to quote."""
        context = self._context
        if sources := await summarised_sources(context):
            return (await overview_findings(context, sources))[:2]
        compares = any(part.subjects for part in await self._parts())
        if await self._is_near_miss() or compares or await self._listed_measures():
            return []
        return await lead_findings(context)

    async def _parts(self) -> list[QuestionPart]:
        context = self._context
        names = (await self._identities()).scope(context.question).names
        parts, measures = question_parts(context.question, context.language, names), await self._measures
        return with_measures(parts, measures) if parts else measure_parts(context.question, measures, names)

    async def _listed_measures(self) -> list[Series]:
        """Those that are a whole part of the question, and not just a word in it."""
        measures = await self._measures
        return [series for part in await self._parts() for series in measures_of(part.item, measures)]

    async def _is_near_miss(self) -> bool:
        """Whether nothing that is asked is answered. What is not, for all that came close, becomes a gap."""
        context, measures, parts = self._context, await self._measures, await self._parts()
        asked = [query for part in parts if not measures_of(part.item, measures) for query in part.queries]
        asked = asked if parts else [context.question]
        of_subjects = {query for part in parts if part.subjects for query in part.queries}
        missed = 0
        for query, passages in zip(asked, await context.search(asked), strict=True):
            words = await asyncio.to_thread(missing_words, query, passages)
            if words or (passages and (query in of_subjects or not parts) and passages[0].score < BEARS_ON):
                context.unanswered.add(
                    label(
                        context.language,
                        "gap_near_miss",
                        topic=query if query in of_subjects else ", ".join(words) or query,
                    )
                )
                missed += 1
        return missed == len(asked) and not await self._listed_measures()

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
            synthesis.lead or await self._lead(), await self._listed_measures()
        )


def _answers(survey: Survey) -> bool:
    """One stray passage that shares the question's words is not an answer, unless it is a sure one."""
    for passages in survey.values():
        scores = [passage.score for passage in passages]
        bearing = sum(score >= BEARS_ON for score in scores)
        if scores and max(scores) >= (ANSWERS if bearing >= min(COMPANY, len(scores) / 4) else SURE):
            return True
    return False
