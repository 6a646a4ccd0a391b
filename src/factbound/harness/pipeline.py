"""The life of a report: plan, research, write, conclude and publish. A strategy does each step."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from factbound.core.errors import OutageError
from factbound.core.report import SUMMARY, Report, Status
from factbound.harness import assembly, hooks
from factbound.harness.blocks import Draft
from factbound.harness.context import RunContext
from factbound.harness.evidence import SectionEvidence, Synthesis
from factbound.harness.gates import settle
from factbound.harness.illustration import show_answering_table
from factbound.harness.plan import Plan
from factbound.harness.repeats import remove_repeats
from factbound.harness.strategies import Strategy
from factbound.harness.strategies.compact import CompactStrategy
from factbound.harness.strategies.extractive import ExtractiveStrategy
from factbound.harness.strategies.full import FullStrategy, has_room
from factbound.render import write_report
from factbound.render.page import render_page
from factbound.render.templating import label
from factbound.runtime.events import Event
from factbound.runtime.run_folder import PLAN, write_whole


async def choose_strategy(context: RunContext) -> Strategy:
    if not context.writing_models:
        if context.settings.instructions:
            context.run.notice("Instructions need a model. With none, the report is a brief of quotations.")
        return ExtractiveStrategy(context)
    if context.settings.depth == "quick" or not await has_room(context):
        return CompactStrategy(context)
    return FullStrategy(context)


@dataclass
class Pipeline:
    context: RunContext
    strategy: Strategy

    async def report(self, approved: Plan | None = None, pictures: Sequence[Path] = ()) -> Report:
        """Writes the report into the context's folder, to the user's plan if there is one."""
        context = self.context
        context.will_research = True
        plan = await self._plan(pictures, approved)
        write_whole(context.folder / PLAN, plan.model_dump_json(indent=1).encode())
        report = _empty_report(context)
        if not plan.sections:
            drafts = [Draft(SUMMARY, context.question, [])]
            return await self.publish(report, drafts if await show_answering_table(context, drafts) else [])
        sections = [SectionEvidence(f"s{n}", each, bool(approved)) for n, each in enumerate(plan.sections, 1)]
        synthesis, drafts = await self.write_sections(sections)
        async with hooks.browser(context) as inspect:
            with context.stage("refine", "Writing the answer, and checking the whole"):
                ending = await self.strategy.conclude(plan, drafts, synthesis)
                has_table = await show_answering_table(context, [ending.summary, *drafts])
            report.key_figures = [] if has_table and not report.model else ending.key_figures
            return await self.publish(report, [ending.summary, *drafts, *ending.closing], inspect)

    async def plan(self, pictures: Sequence[Path] = ()) -> Plan:
        """The plan alone. One with no sections means that the sources don't answer."""
        plan = await self._plan(pictures)
        if not plan.sections and (
            causes := [*self.context.corpus.outages.values(), *self.context.shortfalls]
        ):
            raise OutageError(causes[0])
        return plan

    async def write_sections(self, sections: list[SectionEvidence]) -> tuple[Synthesis, list[Draft]]:
        """Researches and writes the sections. One that comes to nothing is a gap with its cause."""
        context = self.context
        for section in sections:
            context.run.emit(Event(kind="plan", message=section.plan.title, section=section.id))
        synthesis = await self.strategy.research(sections)
        await context.finish_searches()
        context.figures.allot([section.id for section in sections])
        with context.stage("writing", "Writing and checking"):
            drafts = await self.strategy.write(sections, synthesis)
        for section, draft in zip(sections, drafts, strict=True):
            if (
                not draft.text.strip()
                and not draft.visuals
                and (section.approved or draft.heading or not section.passages)
            ):
                _record_missing(context, section)
        return synthesis, drafts

    async def publish(
        self, report: Report, drafts: Sequence[Draft], inspect: hooks.Inspector | None = None
    ) -> Report:
        """Adds the drafts to the report, and writes it once it has passed the final gate."""
        context = self.context
        with context.stage("render", "Laying out the page"):
            remove_repeats(context, drafts)
            await settle(context, drafts, "final")
            await hooks.lead_with_a_figure(context, drafts)
            await assembly.assemble(context, report, drafts)
            hooks.generate_layout(context, report)
            assembly.add_record(context, report)
            if report.sections and inspect:
                await hooks.refine_and_render_page(context, report, inspect)
        assembly.add_record(context, report)
        page = await asyncio.to_thread(render_page, report, context.folder)
        assembly.require_page_shows_checked_text(report, page)
        await asyncio.to_thread(write_report, report, context.folder, page)
        return report

    async def _plan(self, pictures: Sequence[Path], approved: Plan | None = None) -> Plan:
        await self.context.store.documents()  # listed before any search, so the list never depends on timing
        leads = await self.context.figures.add_user_pictures(pictures)
        if approved:
            return approved
        with self.context.stage("plan", "Planning"):
            return await self.strategy.plan(leads)


def _empty_report(context: RunContext) -> Report:
    writer = context.models.get("writer")
    return Report(
        question=context.question,
        title=context.question,
        language=context.language,
        status=Status.NO_EVIDENCE,
        created=datetime.now(UTC).isoformat(timespec="seconds"),
        model=writer.name if writer else None,
    )


def _record_missing(context: RunContext, section: SectionEvidence) -> None:
    topic, outages = section.plan.title, context.corpus.outages
    if causes := [outages[query] for query in section.plan.searches if query in outages]:
        context.fall_short(label(context.language, "gap_outage", topic=topic, cause=causes[0]))
    elif context.run.budget.stopped:
        context.fall_short(label(context.language, "gap_budget", topic=topic))
    elif section.findings:
        context.fall_short(label(context.language, "gap_rejected", topic=topic))
    else:
        context.gaps.add(label(context.language, "gap_not_found", topic=topic))
