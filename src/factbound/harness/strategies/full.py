"""A report by a capable model: researchers with tools, a synthesis that sends them out again, and reviews."""

import asyncio
from collections.abc import Mapping, Sequence
from functools import partial

from factbound.core.errors import ContextOverflowError
from factbound.core.report import SUMMARY
from factbound.harness.blocks import Draft, SummaryDrafts
from factbound.harness.context import RunContext
from factbound.harness.ending import write_ending
from factbound.harness.evidence import SectionEvidence, Synthesis
from factbound.harness.hooks import finish_section
from factbound.harness.illustration import balance_visuals, gather_visuals, illustrate
from factbound.harness.plan import Plan, pass_plan, review_plan, write_plan
from factbound.harness.research import research
from factbound.harness.strategies.compact import MIN_FACTS, CompactStrategy
from factbound.harness.strategies.extractive import ExtractiveStrategy
from factbound.harness.synthesis import find_disputes, synthesise
from factbound.harness.writing import SectionWriter

RESEARCH_SHARE = 0.4  # of a capped budget: past it, nobody is sent out again
FULL_CONTEXT = 6_000  # tokens; in fewer, the full prompts would leave no room for evidence


async def has_room(context: RunContext) -> bool:
    return min([await model.context_tokens() for model in context.writing_models]) >= FULL_CONTEXT


class FullStrategy:
    """Where the model's work fails, quotations stand in. Where a prompt overflows, the compact one does."""

    def __init__(self, context: RunContext) -> None:
        self._context = context
        self._compact, self._extractive = CompactStrategy(context), ExtractiveStrategy(context)

    async def plan(self, leads: Sequence[str]) -> Plan:
        context = self._context
        plan = await pass_plan(context, partial(write_plan, context, leads), reviewer=review_plan)
        if not await has_room(context):  # The server has only now shown it, and the planner saw too little.
            return await self._compact.plan(leads)
        plan = plan or await self._extractive.plan(leads)
        del plan.sections[context.effort.sections :]
        return plan

    async def research(self, sections: list[SectionEvidence]) -> Synthesis:
        context, synthesis = self._context, Synthesis()
        wanted: Mapping[str, Sequence[str]] = {section.id: () for section in sections}
        for round_number in range(1, context.effort.rounds + 1):
            sent = [section for section in sections if section.id in wanted]
            with context.stage("research", "Researching" if round_number == 1 else "Following leads"):
                await asyncio.gather(self._research(sent, wanted), context.prepare_checker())
            with context.stage("synthesis", "Weighing the evidence"):
                last = (
                    round_number == context.effort.rounds or context.run.budget.share_spent > RESEARCH_SHARE
                )
                # First, since the model waits for them, and the pictures need the same cores.
                disputes = await find_disputes(context, sections)
                # The synthesis may change a section while its pictures are gathered, so they get copies.
                gathering = gather_visuals(context, [section.copy() for section in sent])
                weighing = synthesise(context, sections, disputes, last=last)
                (made, wanted), _ = await asyncio.gather(weighing, gathering)
            synthesis = made or synthesis
            if not wanted:
                break
        return synthesis

    async def _research(
        self, sections: Sequence[SectionEvidence], wanted: Mapping[str, Sequence[str]]
    ) -> None:
        context, store = self._context, self._context.store
        views = await asyncio.gather(*(research(context, each, store, wanted[each.id]) for each in sections))
        store.leads = [lead for lead in store.leads if lead.topic not in wanted]
        for section, view in zip(sections, views, strict=True):
            store.merge(view, section.spans)
        empty = [section for section in sections if not section.findings and not section.gaps]
        await asyncio.gather(*map(self._compact.find_quotations, empty))

    async def write(self, sections: Sequence[SectionEvidence], synthesis: Synthesis) -> list[Draft]:
        drafts = await asyncio.gather(*(self._write_section(each, sections, synthesis) for each in sections))
        synthesis.not_found = [gap for section in sections for gap in section.gaps]
        await balance_visuals(self._context, drafts, enough=0.5)
        return drafts

    async def _write_section(
        self, section: SectionEvidence, sections: Sequence[SectionEvidence], synthesis: Synthesis
    ) -> Draft:
        context = self._context
        writer = SectionWriter(context, section, sections, synthesis, context.store.view())

        async def write() -> Draft:
            try:
                draft = await writer.write()
            except ContextOverflowError:  # A server may show only now how small its context is.
                return await self._compact.draft(section)
            written = [sentence.text for sentence in draft]
            await writer.pass_gate(draft)
            left = sum(not sentence.quoted or sentence.text in written for sentence in draft)
            return (
                draft
                if left >= min(MIN_FACTS, len(written))
                else await self._compact.with_quotations(section, draft)
            )

        draft = await context.attempt("writing", section.id, write()) if section.findings else None
        if not draft:
            draft = await self._compact.with_quotations(section, None)
            await illustrate(context, section, draft)
        await finish_section(context, draft)
        return draft

    async def conclude(self, plan: Plan, drafts: Sequence[Draft], synthesis: Synthesis) -> SummaryDrafts:
        if not (written := [draft for draft in drafts if draft.text.strip()]):
            self._context.gaps.update(synthesis.gaps)
            return SummaryDrafts(Draft(SUMMARY, self._context.question, []))
        ending = await write_ending(self._context, plan, written, synthesis)
        if not ending.summary.has_claims:
            quoted = await self._extractive.conclude(plan, drafts, synthesis)
            ending.summary, ending.key_figures = quoted.summary, quoted.key_figures
        return ending
