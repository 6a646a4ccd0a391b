"""A writer that argues from the evidence in its own words, and places its visuals as it goes."""

import asyncio
import re
from collections.abc import Sequence
from dataclasses import replace

from pydantic import BaseModel, Field

from factbound.agent.shelf import Shelf
from factbound.checking.quantities import find_quantities
from factbound.core.documents import Span
from factbound.core.figures import KeyFigure
from factbound.core.report import SUMMARY
from factbound.harness.agents.base import Role, within
from factbound.harness.agents.sentences import Handle, Handles, Written, named, plain, shown
from factbound.harness.extractive.topics import topic_of
from factbound.harness.plan import Plan
from factbound.harness.references import leans_on_previous
from factbound.harness.roles import Ending
from factbound.harness.visuals import Directive, KeyFigurePick, SimpleDirective
from factbound.harness.work import Draft, Package, Paragraph, Sentence, Synthesis
from factbound.models.prompts import data, fitting
from factbound.ranking.corpus import Passage
from factbound.ranking.relevance import best_first, relevance
from factbound.render.labels import label

STAGE = "writing"
BRIEF_TOKENS = 520
BRIEF_PARAGRAPH, LONG_PARAGRAPH, ANSWER_MATERIAL = 4, 6, 6  # sentences


class WrittenParagraph(BaseModel):
    sentences: list[Written] = Field(min_length=1, max_length=9)
    visual: Directive | None = None


class WrittenSection(BaseModel):
    title: str = ""
    paragraphs: list[WrittenParagraph] = Field(min_length=1, max_length=10)


class BriefSentence(BaseModel):
    cites: list[Handle] = Field(min_length=1, max_length=2)
    text: str = Field(json_schema_extra={"minLength": 45})  # or a small model writes captions


class BriefSection(BaseModel):
    picture: str = Field(default="", max_length=4)
    sentences: list[BriefSentence] = Field(min_length=1, max_length=7, json_schema_extra={"minItems": 6})


class BriefAnswer(BaseModel):
    sentences: list[BriefSentence] = Field(min_length=1, max_length=3, json_schema_extra={"minItems": 2})


class Tile(BaseModel):
    cite: Handle
    value: str
    label: str


class WrittenEnding(BaseModel):
    title: str
    answer: list[Written] = Field(min_length=1, max_length=6)
    key_figures: list[Tile] = Field(default=[], max_length=4)
    opening: int = 0
    conclusion: list[Written] = Field(default=[], max_length=12)


class ModelWriter(Role):
    async def write(self, package: Package, packages: Sequence[Package], synthesis: Synthesis) -> Draft:
        workshop, effort = self.workshop, self.workshop.effort
        shelf, passages = Shelf(workshop.corpus), self._passages(package)
        handles = Handles(workshop.language, shelf, picture_facts=package.picture_facts)
        full = await self.works_in_full()
        offer = workshop.studio.offer(package.id, shelf, tables=full)

        most = effort.evidence_tokens * (2 if effort.deliberates else 1)  # room for what other sections lent

        def task(tokens: int) -> str:
            # A fifth is left for the researcher's points.
            evidence = shelf.show(within(shelf, passages, min(tokens * 4 // 5, most)))
            points = [
                f"{finding.point} [{', '.join(map(shelf.handle, finding.spans))}]"
                for finding in package.findings
                if finding.point and set(finding.spans) <= set(shelf.spans)
            ]
            values = {"package": package, "packages": packages, "synthesis": synthesis, "offer": offer}
            return self.text("write_task", evidence=evidence, points=fitting(points, tokens // 5), **values)

        if full:
            words = effort.words_among(len(packages))
            instructions = self.text("write", visuals=workshop.studio.guide(), words=words)
            section = await self.ask(instructions, task, WrittenSection, stage=STAGE, max_tokens=5 * words)
            title = plain(section.title) or package.plan.title
            paragraphs = [Paragraph(handles.read_all(p.sentences), p.visual) for p in section.paragraphs]
        else:
            instructions = self.text("write_briefly")
            brief = await self.ask(instructions, task, BriefSection, stage=STAGE, max_tokens=BRIEF_TOKENS)
            title, paragraphs = package.plan.title, _in_paragraphs(handles, brief.sentences)
            if offer and brief.picture and paragraphs:
                paragraphs[0].directive = SimpleDirective(handle=brief.picture)
        pool = list(dict.fromkeys([*shelf.spans, *package.retrieved]))
        heading = Sentence(title, kind="framing")
        return Draft(
            package.id, topic_of(passages[0]), paragraphs, pool, heading, package.plan.title, shelf=shelf
        )

    def _passages(self, package: Package) -> list[Passage]:
        """The passages that the findings lie in. A tight budget gets only the chosen sentences."""
        chosen = set(package.spans)
        passages: dict[tuple[object, ...], Passage] = {}
        for finding in package.findings:
            holding = [passage for passage in package.passages if set(passage.spans) & set(finding.spans)]
            source = self.workshop.documents[finding.spans[0].source].source
            for passage in holding or [Passage(source, finding.spans, finding.quotation)]:
                passages.setdefault(passage.spans, passage)
        if self.workshop.effort.deliberates:
            return list(passages.values())

        def narrowed(passage: Passage) -> Passage:
            spans = passage.spans
            kept = [
                span
                for span, following in zip(spans, [*spans[1:], None], strict=True)
                if span in chosen
                or span.kind == "cell"
                or (following in chosen and following and leans_on_previous(following.text))
            ]
            return replace(passage, spans=tuple(kept))

        return list(map(narrowed, passages.values()))

    async def conclude(self, plan: Plan, drafts: Sequence[Draft], synthesis: Synthesis) -> Ending:
        workshop, names = self.workshop, named(drafts)
        handles = Handles(workshop.language, sentences=names)
        pool = list(dict.fromkeys(span for sentence in names.values() for span in sentence.evidence))

        if not await self.works_in_full():
            summary = Draft(SUMMARY, workshop.question, await self._brief_answer(handles), pool)
            return Ending(summary, None, await workshop.studio.find_key_figures())
        visuals = [visual for draft in drafts for visual in draft.visuals]

        def task(tokens: int) -> str:
            lines = [line for draft in drafts for line in shown(draft, names, tokens // len(drafts))]
            return self.text("conclude_task", synthesis=synthesis, lines=lines, visuals=visuals)

        reply = await self.ask(self.text("conclude"), task, WrittenEnding, stage=STAGE, max_tokens=1800)
        title = Sentence(plain(reply.title) or plan.title, kind="framing")
        summary = Draft(
            SUMMARY, workshop.question, [Paragraph(handles.read_all(reply.answer))], pool, title, plan.title
        )
        summary.opening = visuals[reply.opening - 1] if 0 < reply.opening <= len(visuals) else None
        closing = handles.read_all(reply.conclusion)
        half = len(closing) // 2 if len(closing) > LONG_PARAGRAPH else len(closing)
        last = [Paragraph(closing[:half]), Paragraph(closing[half:])]
        conclusion = Draft("conclusion", label(workshop.language, "conclusion"), last, pool)
        return Ending(summary, conclusion, await self._key_figures(reply.key_figures, names))

    async def _brief_answer(self, handles: Handles) -> list[Paragraph]:
        """A small model takes what it sees first, so it sees the sentences nearest to the question."""
        lines = [f"[{name}] {data(sentence.text)}" for name, sentence in handles.sentences.items()]
        order = best_first(await asyncio.to_thread(relevance, self.workshop.question, lines))
        nearest = [lines[number] for number in order[:ANSWER_MATERIAL]]
        brief = await self.ask(
            self.text("conclude_briefly"),
            lambda tokens: self.text("refine_task", lines=fitting(nearest, tokens)),
            BriefAnswer,
            stage=STAGE,
            max_tokens=220,
        )
        return _in_paragraphs(handles, brief.sentences)

    async def _key_figures(self, tiles: Sequence[Tile], names: dict[str, Sentence]) -> list[KeyFigure]:
        """A tile names a checked sentence; its evidence is that sentence's span with the number."""
        shelf, picks = Shelf(self.workshop.corpus), []
        for tile in tiles:
            sentence = names.get(tile.cite.strip("[] ").lower())
            if not sentence or not sentence.evidence:
                reason = "It cites no supported sentence."
                self.workshop.note(STAGE, "removed", SUMMARY, f"{tile.label}: {tile.value}", reason)
                continue
            span = _stating(tile.value, sentence.evidence)
            shelf.add(Passage((await self.workshop.document(span.source)).source, (span,), span.text))
            # A tile shows the bare quantity, so a rate's "per hour" goes with its label.
            rate = re.search(r" per .+", tile.value)
            caption = f"{tile.label},{rate.group()}" if rate and " per " not in tile.label else tile.label
            picks.append(KeyFigurePick(label=caption, handle=shelf.handle(span), value=tile.value))
        figures, notes = await self.workshop.studio.key_figures(picks, shelf)
        self.workshop.notes += notes
        return figures


def _stating(value: str, spans: Sequence[Span]) -> Span:
    """The span with most of the value's numbers, in digits or in words."""
    wanted = {quantity.value for quantity in find_quantities(value)}
    return max(
        spans, key=lambda span: len(wanted & {quantity.value for quantity in find_quantities(span.text)})
    )


def _in_paragraphs(handles: Handles, brief: Sequence[BriefSentence]) -> list[Paragraph]:
    sentences = handles.read_all(Written(cites=each.cites, text=each.text) for each in brief)
    return [Paragraph(sentences[n : n + BRIEF_PARAGRAPH]) for n in range(0, len(sentences), BRIEF_PARAGRAPH)]
