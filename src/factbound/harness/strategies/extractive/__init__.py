"""A report with no model: it outlines from the retrieved material, and quotes it."""

import asyncio
import math
from collections.abc import Awaitable, Callable, Sequence
from functools import cached_property

from factbound.checking.figures.sheets import Stored
from factbound.core.documents import Document, Source, Span
from factbound.harness.blocks import Draft, DraftBlock, SummaryDrafts
from factbound.harness.context import RunContext
from factbound.harness.evidence import Finding, SectionEvidence, Synthesis
from factbound.harness.figures import Visual
from factbound.harness.figures.comparison import series_table
from factbound.harness.figures.placement import first_table
from factbound.harness.figures.series import Series, cells_of, named_series
from factbound.harness.gates import settle
from factbound.harness.hooks import finish_section
from factbound.harness.illustration import balance_visuals, gather_visuals, illustrate
from factbound.harness.plan import Plan, PlannedSection
from factbound.harness.strategies.extractive.allotment import ExtractiveSynthesiser
from factbound.harness.strategies.extractive.breakdowns import (
    Breakdown,
    breakdown_parts,
    breakdown_table,
    find_breakdowns,
    part_findings,
)
from factbound.harness.strategies.extractive.findings import find_quotations, lead_findings
from factbound.harness.strategies.extractive.measures import (
    measure_findings,
    measure_parts,
    measures_of,
    with_measures,
)
from factbound.harness.strategies.extractive.outline import (
    ExtractivePlanner,
    QuestionPart,
    part_sections,
    question_parts,
    undivided,
)
from factbound.harness.strategies.extractive.overview import (
    chapter_points,
    in_own_words,
    overview_findings,
    overview_sections,
    own_summary,
    summarised_sources,
)
from factbound.harness.strategies.extractive.quotable import in_turns
from factbound.harness.strategies.extractive.slides import is_deck, show_slide, slide_sections
from factbound.harness.strategies.extractive.topics import topic_of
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
        self._visuals: dict[str, list[Visual]] = {}  # of each section that needs no search for them

    @cached_property
    def _measures(self) -> asyncio.Task[list[Series]]:
        return asyncio.create_task(named_series(self._context))

    @cached_property
    def _breakdowns(self) -> asyncio.Task[list[Breakdown]]:
        async def find() -> list[Breakdown]:
            document = await self._only_document()
            return (
                await asyncio.to_thread(find_breakdowns, self._context.question, document) if document else []
            )

        return asyncio.create_task(find())

    async def _only_document(self) -> Document | None:
        """The one that there is, or the one report of the subject and year that the question names."""
        sources, scope = await self._context.store.documents(), (await self._identities()).scope
        named = [ids[0] for ids in scope(self._context.question).subjects] or [each.id for each in sources]
        return await self._context.document(named[0]) if len(named) == 1 else None

    async def _deck(self) -> Document | None:
        document = await self._only_document()
        found = document is not None and await asyncio.to_thread(is_deck, document)
        return document if found else None

    async def _in_own_words(self) -> str | None:
        document, question = await self._only_document(), self._context.question
        return await asyncio.to_thread(in_own_words, question, document) if document else None

    async def _found_slides(self) -> list[Passage]:
        queries = [self._context.question, *(query for part in await self._parts() for query in part.queries)]
        return [passage for found in await self._context.search(queries) for passage in found]

    async def plan(self, leads: Sequence[str]) -> Plan:
        context, planner = self._context, ExtractivePlanner(self._context)
        plan = Plan(title=context.question, sections=[])
        if sources := await self._summarised():
            plan.sections = await overview_sections(context, sources)
        elif await self._listed_measures() or await self._breakdowns or await self._in_own_words():
            plan.sections = part_sections(await self._parts())
        else:
            parts = await self._parts()
            queries = [context.question, *(query for part in parts for query in part.queries), *leads]
            if not (results := await self.survey(queries, planner.rephrase)):
                return plan
            compares = any(part.subjects for part in parts)
            if await self._deck():
                found, count = await self._found_slides(), context.effort.sections
                plan.sections = await asyncio.to_thread(slide_sections, context.question, found, count)
            if not plan.sections:
                plan.sections = part_sections(parts) if compares else await planner.sections(results, parts)
        if not sources and await self._is_near_miss():
            del plan.sections[1:]  # enough to show what the sources have instead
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
            await asyncio.gather(*map(self._research, sections))
        with context.stage("synthesis", "Weighing the evidence"):
            synthesis = await ExtractiveSynthesiser(context).synthesise(sections, await self._lead())
            await self._note_missing_subjects(sections)
            await gather_visuals(context, [each for each in sections if await self._is_searched(each)])
        return synthesis

    async def _research(self, section: SectionEvidence) -> None:
        deck, plan = await self._deck(), section.plan
        found = await self._found_slides() if deck and plan.goal == plan.title else []
        if deck and plan.title in map(topic_of, found) and not await self._summarised():
            self._visuals[section.id] = await show_slide(self._context, section, deck, found)
        elif not await self._tell_of_part(section):
            await self.find(section)

    async def _tell_of_part(self, section: SectionEvidence) -> bool:
        """Whether the section is on a part of a company. The summary has its values."""
        found, title = await self._breakdowns, section.plan.title
        if not found or title not in found[0].names:
            return False
        document, cell = await self._context.document(found[0].total.source), found[0].total
        section.findings += await asyncio.to_thread(part_findings, title, found, document)
        section.passages.append(Passage(document.source, (cell,), cell.meaning))
        self._visuals[section.id] = []
        return True

    async def find(self, section: SectionEvidence) -> None:
        """Adds to the section the runs of sentences that it could quote."""
        context, plan = self._context, section.plan
        if sources := await self._summarised():
            found = await overview_findings(context, sources, plan.title)
        elif measures := await self._measures_of(plan):
            documents = await context.load(cells := cells_of(measures))
            found = await asyncio.to_thread(measure_findings, measures, documents, context.question)
            # With no sentence the section may be left out, but is no gap: the summary has its values.
            section.passages += [Passage(documents[c.source].source, (c,), c.meaning) for c in cells[-1:]]
        else:
            found = in_turns(list((await self._chapters(plan)).values()))
        section.findings += found
        await find_quotations(context, section, [] if sources and found else await self._to_search(plan))
        await context.load(section.spans)

    async def _summarised(self) -> list[Source]:
        """The documents that are asked about as wholes. An annual report is summed up by its measures."""
        sources = await summarised_sources(self._context)
        periodic = len(sources) == 1 and sources[0].period
        return [] if periodic and await self._listed_measures() else sources

    async def _measures_of(self, plan: PlannedSection) -> list[Series]:
        """A section that is named after a source's heading has the question for its goal, and none."""
        return [] if plan.goal == self._context.question else measures_of(plan.title, await self._measures)

    async def _chapters(self, plan: PlannedSection) -> dict[str, list[tuple[Span, ...]]]:
        """By query: the main points of the chapter that its subject's document has on the section."""
        context, scope = self._context, (await self._identities()).scope
        found = {
            query: chapter_points(await context.document(subjects[0][0]), plan.title)
            for query in plan.searches
            if plan.goal != context.question and len(subjects := scope(query).subjects) == 1
        }
        return {query: points for query, points in found.items() if points}

    async def _to_search(self, plan: PlannedSection) -> list[str]:
        """The section's queries that neither a table nor a chapter answers."""
        answered = plan.searches if await self._measures_of(plan) else await self._chapters(plan)
        return [query for query in plan.searches if query not in answered]

    async def _is_searched(self, section: SectionEvidence) -> bool:
        return section.id not in self._visuals and bool(await self._to_search(section.plan))

    async def _identities(self) -> Identities:
        return Identities(await self._context.store.documents())

    async def _note_missing_subjects(self, sections: Sequence[SectionEvidence]) -> None:
        """In a comparison, a subject that lacks a value, or a quotation in some other section, is a gap."""
        context, scope = self._context, (await self._identities()).scope
        missing = [
            f"{each.thing}: {each.measure}" for each in await self._listed_measures() if not each.years
        ]
        for section in sections:
            if len(section.plan.searches) > 1 and not await self._measures_of(section.plan):
                told = {span.source for span in section.spans}
                missing += [q for q in section.plan.searches if (ids := scope(q).named) and not ids & told]
        context.unanswered.update(label(context.language, "gap_near_miss", topic=each) for each in missing)

    async def _lead(self) -> list[Finding]:
        """What the summary quotes. Named measures take its place, and a near miss has nothing to quote."""
        context = self._context
        if sources := await self._summarised():
            document = await context.document(sources[0].id)
            return [] if sources[1:] else await asyncio.to_thread(own_summary, document, context.language)
        compares = any(part.subjects for part in await self._parts())
        if await self._is_near_miss() or compares or await self._listed_measures() or await self._breakdowns:
            return []
        return await lead_findings(context, await self._parts())

    async def _parts(self) -> list[QuestionPart]:
        context = self._context
        if found := await self._breakdowns:
            return breakdown_parts(found)
        if query := await self._in_own_words():
            return [QuestionPart(label(context.language, "overview"), query)]
        names = (await self._identities()).scope(context.question).names
        parts, measures = question_parts(context.question, context.language, names), await self._measures
        parts = with_measures(parts, measures)
        if any(measures_of(part.item, measures) for part in parts):
            return parts
        return measure_parts(context.question, measures, names) or await undivided(context, parts)

    async def _listed_measures(self) -> list[Series]:
        """Those that are a whole part of the question, and not just a word in it."""
        measures = await self._measures
        return [series for part in await self._parts() for series in measures_of(part.item, measures)]

    async def _is_near_miss(self) -> bool:
        """Whether nothing that is asked is answered. What is not, for all that came close, becomes a gap."""
        context, parts = self._context, await self._parts()
        if await self._breakdowns or await self._in_own_words():
            return False
        queries = [query for part in parts for query in part.queries] or [context.question]
        asked = [query for plan in part_sections(parts) for query in await self._to_search(plan)]
        asked = asked if parts else queries
        of_subjects = {query for part in parts if part.subjects for query in part.queries}
        missed = 0
        for query, passages in zip(asked, await context.search(asked), strict=True):
            words = await asyncio.to_thread(missing_words, query, passages)
            if words or (passages and (query in of_subjects or not parts) and passages[0].score < BEARS_ON):
                topic = query if query in of_subjects else ", ".join(words) or query
                context.unanswered.add(label(context.language, "gap_near_miss", topic=topic))
                missed += 1
        return missed == len(queries)

    async def write(self, sections: Sequence[SectionEvidence], synthesis: Synthesis) -> list[Draft]:
        context = self._context

        async def write_section(section: SectionEvidence) -> Draft:
            draft = await self.quote(section)
            await settle(context, [draft], "writing")
            if await self._is_searched(section):
                await illustrate(context, section, draft)
            if not (draft.text or draft.visuals) and (table := await self._in_place_of_text(section)):
                draft.blocks = [DraftBlock([], visuals=[table])]
            await finish_section(context, draft)
            if visuals := self._visuals.get(section.id):  # after the hook, which wants text about them
                draft.blocks.append(DraftBlock([], visuals=visuals))
            return draft

        drafts = await asyncio.gather(*map(write_section, sections))
        await balance_visuals(context, drafts, enough=math.inf)
        return drafts

    async def _in_place_of_text(self, section: SectionEvidence) -> Visual | None:
        """The values of a measure that the user planned a section on, or the table of a sheet to sum up."""
        context = self._context
        if section.approved and (measures := await self._measures_of(section.plan)):
            return series_table(measures, Stored(context.documents), section.id)
        for source in await self._summarised():
            if source.title == section.plan.title:
                return first_table(await context.document(source.id), section.id)
        return None

    async def quote(self, section: SectionEvidence) -> Draft:
        """The section's findings as quotations, not yet checked."""
        return await ExtractiveWriter(self._context).write(section)

    async def conclude(self, plan: Plan, drafts: Sequence[Draft], synthesis: Synthesis) -> SummaryDrafts:
        ending = await ExtractiveWriter(self._context).summary(
            synthesis.lead or await self._lead(), await self._listed_measures()
        )
        for number, found in enumerate(await self._breakdowns, 1):
            table = breakdown_table(found, await self._context.document(found.total.source), number)
            ending.summary.blocks.append(DraftBlock([], visuals=[table]))
        return ending


def _answers(survey: Survey) -> bool:
    """One stray passage that shares the question's words is not an answer, unless it is a sure one."""
    for passages in survey.values():
        scores = [passage.score for passage in passages]
        bearing = sum(score >= BEARS_ON for score in scores)
        if scores and max(scores) >= (ANSWERS if bearing >= min(COMPANY, len(scores) / 4) else SURE):
            return True
    return False
