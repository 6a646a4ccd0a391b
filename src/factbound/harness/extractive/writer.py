"""Sections of quoted runs, in the order in which their sources tell them."""

from collections.abc import Iterable, Sequence
from itertools import accumulate

from factbound.core.documents import Span
from factbound.core.report import SUMMARY
from factbound.harness.extractive.lead import lead_findings
from factbound.harness.extractive.researcher import RUN_SENTENCES
from factbound.harness.plan import Plan
from factbound.harness.quotable import quotable_runs
from factbound.harness.roles import Ending
from factbound.harness.work import Draft, Finding, Package, Paragraph, Sentence, Synthesis
from factbound.harness.workshop import Workshop

PARAGRAPH_SENTENCES = 6


class ExtractiveWriter:
    def __init__(self, workshop: Workshop) -> None:
        self._workshop = workshop

    async def write(self, package: Package, packages: Sequence[Package], synthesis: Synthesis) -> Draft:
        runs = [run for finding in package.findings for run in await self._runs(finding)]
        # A model's package was not shared out, and may hold far more than one section should quote.
        before = accumulate(map(len, runs), initial=0)
        runs = [
            run
            for run, count in zip(runs, before, strict=False)
            if count < 2 * self._workshop.effort.quotations
        ]
        return Draft(package.id, package.plan.title, _paragraphs(runs))

    async def conclude(self, plan: Plan, drafts: Sequence[Draft], synthesis: Synthesis) -> Ending:
        lead = synthesis.lead or await lead_findings(self._workshop)
        summary = Draft(SUMMARY, self._workshop.question, _paragraphs(finding.spans for finding in lead))
        return Ending(summary, [], await self._workshop.studio.find_key_figures())

    async def _runs(self, finding: Finding) -> list[tuple[Span, ...]]:
        """A model's finding may be scattered sentences, which are quoted with what they lean on."""
        if finding.score:
            return [finding.spans]
        return [
            run
            for source, block in dict.fromkeys((span.source, span.block) for span in finding.spans)
            for run in quotable_runs(await self._workshop.document(source), block, RUN_SENTENCES)
            if set(run) & set(finding.spans)
        ]


def _paragraphs(best_first: Iterable[tuple[Span, ...]]) -> list[Paragraph]:
    runs = list(dict.fromkeys(best_first))
    sources = list(dict.fromkeys(run[0].source for run in runs))
    paragraphs: list[Paragraph] = []
    last: Span | None = None
    for run in sorted(runs, key=lambda run: (sources.index(run[0].source), run[0].block, run[0].place)):
        sentences = [Sentence(span.text, (span,)) for span in run]
        runs_on = last and (last.source, last.block, last.place + 1) == run[0][:3]
        if runs_on and len(paragraphs[-1].sentences) + len(run) <= PARAGRAPH_SENTENCES:
            paragraphs[-1].sentences += sentences
        else:
            paragraphs.append(Paragraph(sentences))
        last = run[-1]
    return paragraphs
