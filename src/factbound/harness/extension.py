"""One more section for a finished report, under the same gates, from evidence that it hasn't used."""

import asyncio
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace

from factbound.core.claims import Verdict
from factbound.core.documents import Document, Picture, Span, Unread
from factbound.core.errors import FactboundError
from factbound.core.report import Report, Status
from factbound.harness import assembly, hooks
from factbound.harness.blocks import CLOSING, Draft
from factbound.harness.context import RunContext
from factbound.harness.evidence import SectionEvidence
from factbound.harness.gates import settle
from factbound.harness.pipeline import Pipeline
from factbound.harness.plan import PlannedSection
from factbound.harness.repeats import Said, remove_repeats
from factbound.harness.strategies.extractive.writer import ExtractiveWriter
from factbound.reading.terms import terms
from factbound.retrieval.corpus import Corpus, Passage, PictureHit
from factbound.retrieval.relevance import ANSWERS, rerank


class NothingToAddError(FactboundError):
    def __init__(self, topic: str) -> None:
        super().__init__(f"The sources say nothing about “{topic}” that the report doesn't say already.")


class UsedEvidence:
    """What a report has used of its stored sources."""

    def __init__(self, report: Report, documents: Mapping[str, Document]) -> None:
        self.report, self.documents = report, documents
        self.spans = {each.span for claim in report.claims for each in claim.evidence}
        self.texts = {claim.text.casefold() for claim in report.claims}
        shown = [each for figure in report.figures for each in figure.evidence]
        shown += [
            each for table in report.tables for row in table.rows for cell in row for each in cell.evidence
        ]
        places = {(figure.source, figure.location) for figure in report.figures if figure.location}
        cited = {(each.source, int(each.span.split(".")[-2])) for each in shown}
        self.exhibits = {
            (source, number)
            for source, document in documents.items()
            for number, block in enumerate(document.blocks)
            if (block.kind != "paragraph" and (source, number) in cited)
            or (isinstance(block, Picture) and {(source, block.location), (source, block.locator)} & places)
        }

    def is_new(self, span: Span) -> bool:
        if span[:2] in self.exhibits or span.text.casefold() in self.texts:
            return False
        if span.source not in self.documents:
            return True
        try:
            # A later reader may split the same file otherwise, and citations point into the stored reading.
            same = self.documents[span.source].span(span.id).text == span.text
        except IndexError:
            return False
        return same and (span.kind == "cell" or span.id not in self.spans)


class UnusedCorpus:
    """A corpus without what the report has said or shown. `subject` steers a search such as "costs"."""

    def __init__(self, corpus: Corpus, used: UsedEvidence, subject: str = "") -> None:
        self._corpus, self._used, self._subject = corpus, used, subject

    @property
    def unread(self) -> Sequence[Unread]:
        return [*self._used.report.unread, *self._corpus.unread]

    async def search(self, query: str, k: int) -> list[Passage]:
        language = self._used.report.language
        names_it = set(terms(query, language)) & set(terms(self._subject, language))
        found = await self._corpus.search(query if names_it else f"{query} {self._subject}".strip(), 2 * k)
        unused = [
            passage
            if spans == passage.spans
            else replace(passage, spans=spans, text=" ".join(span.text for span in spans))
            for passage in found
            if (spans := tuple(filter(self._used.is_new, passage.spans)))
        ]
        return (await asyncio.to_thread(rerank, query, unused))[:k] if unused else []

    async def search_pictures(self, query: str, k: int) -> list[PictureHit]:
        hits = await self._corpus.search_pictures(query, k)
        return [hit for hit in hits if (hit.source.id, hit.block) not in self._used.exhibits]

    async def search_by_picture(self, picture: bytes, k: int) -> list[PictureHit]:
        return await self._corpus.search_by_picture(picture, k)

    async def document(self, source: str) -> Document:
        """A figure or table that the report shows counts as furniture, which the figures pass over."""
        document = await self._corpus.document(source)
        blocks = tuple(
            block.model_copy(update={"furniture": True}) if (source, number) in self._used.exhibits else block
            for number, block in enumerate(document.blocks)
        )
        return document.model_copy(update={"blocks": blocks})

    async def original(self, source: str) -> bytes:
        return await self._corpus.original(source)

    async def picture(self, source: str, block: int) -> bytes:
        return await self._corpus.picture(source, block)


async def add_section(pipeline: Pipeline, used: UsedEvidence) -> None:
    """Researches the context's question, and writes the longer report into its folder, a copy of the run."""
    context, report = pipeline.context, used.report
    context.documents.update(used.documents)
    context.notes += report.checks
    (context.unanswered if report.settled else context.gaps).update(report.gaps)
    context.corpus.searched.update(report.searched)
    if writer := context.models.get("writer"):
        report.model = report.model or writer.name
    said = Said[str](context.language)
    for claim in report.claims:
        said.add(claim.id, claim.text, (each.span for each in claim.evidence))
    async with hooks.browser(context) as inspect:
        draft = await _write(pipeline, report)
        remove_repeats(context, [draft], said)
        await settle(context, [draft], "final")
        _require_no_shortfall(context)
        if not draft.visuals and all(sentence.verdict is Verdict.FRAMING for sentence in draft):
            raise NothingToAddError(context.question)
        await assembly.add_drafts(context, report, [draft])
        report.sections.sort(key=lambda section: section.id in CLOSING)
        await pipeline.publish(report, [], inspect)
    if report.status is not Status.COMPLETE and not report.settled:
        raise FactboundError(f"The section was not added. {report.gaps[0]}")


async def _write(pipeline: Pipeline, report: Report) -> Draft:
    context, topic = pipeline.context, pipeline.context.question
    used = [section.id for section in report.sections] + [claim.id for claim in report.claims]
    used += [figure.id for figure in report.figures] + [table.id for table in report.tables]
    used += [note.section for note in report.checks]
    number = 1 + max((int(found[1]) for name in used if (found := re.match(r"s(\d+)", name))), default=0)
    goal = f"{topic} (one more section of a report on: {report.question})"
    section = SectionEvidence(
        f"s{number}", PlannedSection(title=topic[0].upper() + topic[1:], goal=goal), approved=True
    )
    section.plan.queries = [topic]
    await context.store.documents()
    [passages] = await context.search([topic], section.id)
    if not any(passage.score >= ANSWERS for passage in passages):
        _require_no_shortfall(context)
        raise NothingToAddError(topic)
    synthesis, [draft] = await pipeline.write_sections([section])
    # With no model, the best sentences were kept back for a summary. Here they open the section.
    draft.blocks[:0] = await ExtractiveWriter(context).paragraphs([each.spans for each in synthesis.lead])
    return draft


def _require_no_shortfall(context: RunContext) -> None:
    if causes := sorted({*context.shortfalls, *context.corpus.outages.values()}):
        raise FactboundError(f"The section was not added. {causes[0]}")
