"""Sections of quoted runs, in the order in which their sources tell them."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import accumulate

from factbound.agent.quotations import introduction, quotation
from factbound.core.documents import Document, Span
from factbound.core.report import SUMMARY
from factbound.harness.blocks import Draft, DraftBlock, Sentence, SummaryDrafts
from factbound.harness.context import RunContext
from factbound.harness.evidence import Finding, SectionEvidence
from factbound.harness.figures.series import Series, cells_of
from factbound.harness.strategies.extractive.findings import RUN_SENTENCES
from factbound.harness.strategies.extractive.measures import measure_sentences
from factbound.harness.strategies.extractive.quotable import quotable_runs

PARAGRAPH_SENTENCES = 6


class ExtractiveWriter:
    def __init__(self, context: RunContext) -> None:
        self._context = context

    async def write(self, section: SectionEvidence) -> Draft:
        runs = [run for finding in section.findings for run in await self._runs(finding)]
        # A model's section was not shared out, and may hold far more than one section should quote.
        before = accumulate(map(len, runs), initial=0)
        runs = [
            run
            for run, count in zip(runs, before, strict=False)
            if count < 2 * self._context.effort.quotations
        ]
        return Draft(section.id, section.plan.title, await self.paragraphs(runs, section.plan.title))

    async def summary(self, lead: Sequence[Finding], named: Sequence[Series]) -> SummaryDrafts:
        """The measures that the question names, and then the sentences that answer best."""
        context = self._context
        documents = await context.load(cells_of(named))
        values = measure_sentences(named, documents, context.question)
        told = await self.paragraphs([finding.spans for finding in lead])
        summary = Draft(SUMMARY, context.question, [DraftBlock(values)] * bool(values) + told)
        return SummaryDrafts(summary, [], [] if named else await context.figures.find_key_figures())

    async def paragraphs(self, runs: Sequence[tuple[Span, ...]], title: str = "") -> list[DraftBlock]:
        """Where the documents have several subjects, each paragraph or else the title says whose it is."""
        documents = await self._context.load(run[0] for run in runs)
        subjects = {source.subject for source in await self._context.store.documents()} - {""}
        titled = all(document.source.title == title for document in documents.values())
        return _paragraphs(runs, documents, attributed=len(subjects) > 1 and not titled)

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


def _paragraphs(
    best_first: Iterable[tuple[Span, ...]], documents: Mapping[str, Document], *, attributed: bool
) -> list[DraftBlock]:
    runs = list(dict.fromkeys(best_first))
    sources = list(dict.fromkeys(run[0].source for run in runs))
    paragraphs: list[DraftBlock] = []
    last: Span | None = None
    alone = False
    for run in sorted(runs, key=lambda run: (sources.index(run[0].source), run[0].block, run[0].place)):
        document = documents[run[0].source]
        runs_on = last and (last.source, last.block, last.place + 1) == run[0][:3]
        # Lone sentences of one subject share a paragraph, which names it once.
        joins = runs_on or (attributed and alone and len(run) == 1 and last and last.source == run[0].source)
        if not (joins and len(paragraphs[-1].sentences) + len(run) <= PARAGRAPH_SENTENCES):
            paragraphs.append(DraftBlock([]))
        for span in run:
            subject, sentences = document.source.subject, paragraphs[-1].sentences
            whose = subject if attributed and not sentences and subject not in span.text else ""
            lead = (
                introduction(span, document, if_in_doubt=not sentences)
                if span == run[0] or not span.lead_in
                else ""
            )
            sentences.append(Sentence(quotation(span, whose, lead), (span,)))
        last, alone = run[-1], len(run) == 1
    return paragraphs
