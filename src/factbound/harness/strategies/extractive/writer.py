"""Sections of quoted runs, in the order in which their sources tell them."""

from collections.abc import Iterable, Sequence
from itertools import accumulate

from factbound.core.documents import Span
from factbound.core.report import SUMMARY
from factbound.harness.blocks import Draft, DraftBlock, Sentence, SummaryDrafts
from factbound.harness.context import RunContext
from factbound.harness.evidence import Finding, SectionEvidence, Synthesis
from factbound.harness.plan import Plan
from factbound.harness.strategies.extractive.findings import RUN_SENTENCES, lead_findings
from factbound.harness.strategies.extractive.quotable import quotable_runs

PARAGRAPH_SENTENCES = 6


class ExtractiveWriter:
    def __init__(self, context: RunContext) -> None:
        self._context = context

    async def write(
        self, section: SectionEvidence, sections: Sequence[SectionEvidence], synthesis: Synthesis
    ) -> Draft:
        runs = [run for finding in section.findings for run in await self._runs(finding)]
        # A model's section was not shared out, and may hold far more than one section should quote.
        before = accumulate(map(len, runs), initial=0)
        runs = [
            run
            for run, count in zip(runs, before, strict=False)
            if count < 2 * self._context.effort.quotations
        ]
        return Draft(section.id, section.plan.title, _paragraphs(runs))

    async def conclude(self, plan: Plan, drafts: Sequence[Draft], synthesis: Synthesis) -> SummaryDrafts:
        lead = synthesis.lead or await lead_findings(self._context)
        summary = Draft(SUMMARY, self._context.question, _paragraphs(finding.spans for finding in lead))
        return SummaryDrafts(summary, [], await self._context.figures.find_key_figures())

    async def _runs(self, finding: Finding) -> list[tuple[Span, ...]]:
        """A model's finding may be scattered sentences, which are quoted with what they lean on."""
        if finding.score:
            return [finding.spans]
        return [
            run
            for source, block in dict.fromkeys((span.source, span.block) for span in finding.spans)
            for run in quotable_runs(await self._context.document(source), block, RUN_SENTENCES)
            if set(run) & set(finding.spans)
        ]


def _paragraphs(best_first: Iterable[tuple[Span, ...]]) -> list[DraftBlock]:
    runs = list(dict.fromkeys(best_first))
    sources = list(dict.fromkeys(run[0].source for run in runs))
    paragraphs: list[DraftBlock] = []
    last: Span | None = None
    for run in sorted(runs, key=lambda run: (sources.index(run[0].source), run[0].block, run[0].place)):
        sentences = [Sentence(span.text, (span,)) for span in run]
        runs_on = last and (last.source, last.block, last.place + 1) == run[0][:3]
        if runs_on and len(paragraphs[-1].sentences) + len(run) <= PARAGRAPH_SENTENCES:
            paragraphs[-1].sentences += sentences
        else:
            paragraphs.append(DraftBlock(sentences))
        last = run[-1]
    return paragraphs
