"""The life of a report: plan, research, synthesise, write, refine, with a gate after each stage."""

import asyncio
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from factbound.core.errors import OutageError
from factbound.core.report import Report, Status
from factbound.harness import assembly, hooks, sections
from factbound.harness.agents import model_team
from factbound.harness.blocks import Draft
from factbound.harness.context import RunContext
from factbound.harness.evidence import SectionEvidence, Synthesis
from factbound.harness.gates import final
from factbound.harness.gates.plan import accepted_plan
from factbound.harness.gates.research import research_section
from factbound.harness.gates.writing import pass_writing
from factbound.harness.plan import Plan
from factbound.harness.roles import Ending, Survey
from factbound.harness.sharing import deal_passages
from factbound.harness.strategies.extractive import extractive_team
from factbound.harness.strategies.extractive.outline import question_parts
from factbound.models.chat import RoleModels
from factbound.render import write_report
from factbound.render.page import render_page
from factbound.render.templating import label
from factbound.retrieval.relevance import ANSWERS, BEARS_ON
from factbound.runtime.events import Event
from factbound.runtime.run_folder import PLAN, write_whole

COMPANY = 3  # passages on the subject
SURE = 0.75


@dataclass
class Pipeline:
    context: RunContext
    cast: RoleModels

    def __post_init__(self) -> None:
        # The extractive roles also stand in wherever a model's work fails.
        self._fallback = extractive_team(self.context)
        self._team = model_team(self.context, self.cast, self._fallback)

    async def plan(self, pictures: Sequence[Path] = ()) -> Plan:
        """A plan with no sections means that the sources don't answer."""
        plan = await self._plan(await self._look_at(pictures))
        if not plan.sections and (
            causes := [*self.context.corpus.outages.values(), *self.context.shortfalls]
        ):
            raise OutageError(causes[0])
        return plan

    async def report(self, folder: Path, plan: Plan | None = None, pictures: Sequence[Path] = ()) -> Report:
        leads = await self._look_at(pictures)
        plan = plan or await self._plan(leads)
        context, writer = self.context, self.cast.get("writer")
        report = Report(
            question=context.question,
            title=context.question,
            language=context.language,
            status=Status.NO_EVIDENCE,
            created=datetime.now(UTC).isoformat(timespec="seconds"),
            model=writer.name if writer else None,
        )
        write_whole(folder / PLAN, plan.model_dump_json(indent=1).encode())
        if not plan.sections:
            await self.publish(report, [], folder)
            return report
        packages = [SectionEvidence(f"s{number}", section) for number, section in enumerate(plan.sections, 1)]
        for package in packages:
            context.run.emit(Event(kind="plan", message=package.plan.title, section=package.id))
        async with hooks.browser(context) as inspect:
            synthesis, drafts = await self.write_sections(packages)
            with self._stage("refine", "Writing the answer, and checking the whole"):
                ending = await self._conclude(plan, drafts, synthesis)
                drafts = [ending.summary, *drafts, *ending.closing]
                await hooks.refine_overall(context, self._team, drafts)
                report.key_figures = ending.key_figures
            await self.publish(report, drafts, folder, inspect)
        return report

    async def write_sections(self, packages: list[SectionEvidence]) -> tuple[Synthesis, list[Draft]]:
        context, teams = self.context, (self._team, self._fallback)
        gathering: list[asyncio.Task[None]] = []

        async def research(package: SectionEvidence) -> None:
            await self._research(package, package.plan.searches)
            if self._team is not self._fallback:
                gathering.append(asyncio.create_task(sections.gather_visuals(context, package)))

        try:
            with self._stage("research", "Researching"):
                if self._team is not self._fallback and not context.effort.deliberates:
                    await deal_passages(context, packages)
                tasks = list(map(research, packages))
                if self._team is not self._fallback and context.settings.gates:
                    tasks.append(context.checker.prepare())  # while the researchers wait for their model
                await asyncio.gather(*tasks)
            with self._stage("synthesis", "Weighing the evidence"):
                synthesis = await self._synthesise(packages, gathering)
        finally:
            for task in gathering:
                task.cancel()
        with self._stage("writing", "Writing and checking"):
            work = (sections.write(context, *teams, package, packages, synthesis) for package in packages)
            drafts = list(await asyncio.gather(*work))
            await sections.balance_visuals(context, drafts)
        for package, draft in zip(packages, drafts, strict=True):
            if not package.passages or (draft.heading and not draft.text.strip()):
                self._report_missing(package)
        return synthesis, drafts

    async def publish(
        self, report: Report, drafts: Sequence[Draft], folder: Path, inspect: hooks.Inspector | None = None
    ) -> None:
        """Adds the drafts to the report, and writes it once it has passed the final gate."""
        context = self.context
        with self._stage("render", "Laying out the page"):
            await final.pass_final(context, drafts)
            await hooks.lead_with_a_figure(context, drafts)
            await assembly.add_drafts(context, report, drafts)
            final.drop_unsound_visuals(context, report)
            await assembly.store_sources(context, report, folder)
            context.figures.sweep(report.figures)
            if not report.claims and not report.sections and not context.corpus.outages:
                context.gaps.add(label(report.language, "gap_not_found", topic=report.question))
            hooks.generate_layout(context, report)
            self._add_record(report)
            if report.sections and inspect:
                vision = self.cast.get("vision") if context.effort.deliberates else None
                await hooks.refine_and_render_page(context, report, folder, inspect, vision)
        self._add_record(report)
        page = await asyncio.to_thread(render_page, report, folder)
        final.require_page_shows_checked_text(report, page)
        await asyncio.to_thread(write_report, report, folder, page)

    def _add_record(self, report: Report) -> None:
        assembly.add_record(self.context, report)
        assembly.hide_addresses(report, self.cast.addresses)

    async def _look_at(self, pictures: Sequence[Path]) -> list[str]:
        return await self.context.figures.add_user_pictures(pictures) if pictures else []

    async def _plan(self, leads: list[str]) -> Plan:
        with self._stage("plan", "Planning"):
            survey = await self._survey(leads)
            if not _answers(survey):
                return Plan(title=self.context.question, sections=[])
            return await accepted_plan(self.context, self._team, self._fallback, survey)

    async def _survey(self, leads: list[str]) -> Survey:
        context, survey = self.context, Survey({}, leads)

        async def search(queries: list[str]) -> None:
            survey.results.update(zip(queries, await context.search(queries), strict=True))

        parts = [part.query for part in question_parts(context.question, context.language)]
        await search([context.question, *parts, *survey.leads])
        if not _answers(survey):
            await search(await context.attempt("plan", "", self._team.planner.rephrase()) or [])
        return survey

    async def _synthesise(
        self, packages: list[SectionEvidence], gathering: list[asyncio.Task[None]]
    ) -> Synthesis:
        """The only barrier. It may send researchers out again, and it shares out the visuals."""
        context = self.context
        weighing = context.attempt("synthesis", "", self._team.synthesiser.synthesise(packages))
        synthesis = await weighing or Synthesis()
        # With no model, it is known only now which passages each section quotes.
        await (asyncio.gather(*gathering) if gathering else self._gather_visuals(packages))
        again = [package for package in packages if package.id in synthesis.follow_ups]
        await asyncio.gather(
            *(self._research(package, synthesis.follow_ups[package.id]) for package in again)
        )
        await self._gather_visuals(again)
        context.gaps.update(synthesis.gaps)
        context.figures.allot([package.id for package in packages])
        return synthesis

    async def _research(self, package: SectionEvidence, queries: Sequence[str]) -> None:
        await research_section(self.context, self._team, self._fallback, package, queries)

    async def _gather_visuals(self, packages: Sequence[SectionEvidence]) -> None:
        await asyncio.gather(*(sections.gather_visuals(self.context, package) for package in packages))

    async def _conclude(self, plan: Plan, drafts: list[Draft], synthesis: Synthesis) -> Ending:
        context, ending = self.context, None
        # A model too weak to judge a claim picks a worse answer than the encoders do.
        able = self._team is not self._fallback and (
            context.effort.deliberates or not context.checker.weak_judge
        )
        if able and any(draft.text.strip() for draft in drafts):
            ending = await context.attempt(
                "writing", "", self._team.concluder.conclude(plan, drafts, synthesis)
            )
        if ending:
            last = [ending.summary, *ending.closing]
            await asyncio.gather(*(pass_writing(context, self._team, draft) for draft in last))
        if not ending or not any(sentence.evidence or sentence.premises for sentence in ending.summary.prose):
            quoted = await self._fallback.concluder.conclude(plan, drafts, synthesis)
            ending = Ending(quoted.summary, ending.closing if ending else [], quoted.key_figures)
        return ending

    def _report_missing(self, package: SectionEvidence) -> None:
        context, topic = self.context, package.plan.title
        causes = [context.corpus.outages[q] for q in package.plan.searches if q in context.corpus.outages]
        if causes:
            context.fall_short(label(context.language, "gap_outage", topic=topic, cause=causes[0]))
        elif context.run.budget.stopped:
            context.fall_short(label(context.language, "gap_budget", topic=topic))
        elif package.findings:
            context.fall_short(label(context.language, "gap_rejected", topic=topic))
        else:
            context.gaps.add(label(context.language, "gap_not_found", topic=topic))

    @contextmanager
    def _stage(self, name: str, message: str) -> Iterator[None]:
        self.context.run.emit(Event(kind="stage", message=message))
        with self.context.run.stage(name):
            yield


def _answers(survey: Survey) -> bool:
    """One stray passage that shares the question's words is not an answer, unless it is a sure one."""
    for passages in survey.results.values():
        scores = [passage.score for passage in passages]
        bearing = sum(score >= BEARS_ON for score in scores)
        if scores and max(scores) >= (ANSWERS if bearing >= min(COMPANY, len(scores) / 4) else SURE):
            return True
    return False
