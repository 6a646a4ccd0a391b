"""A report by a small model: short prompts, replies held to schemas, and quotations where it fails."""

import asyncio
from collections.abc import Sequence
from dataclasses import replace

from pydantic import BaseModel, Field

from factbound.core.claims import Verdict
from factbound.core.documents import Span
from factbound.core.report import SUMMARY
from factbound.harness.blocks import Draft, DraftBlock, SummaryDrafts
from factbound.harness.context import RunContext
from factbound.harness.evidence import SectionEvidence, Synthesis
from factbound.harness.figures import SimpleDirective, VisualNeed
from factbound.harness.gates import judge, settle
from factbound.harness.hooks import finish_section
from factbound.harness.illustration import balance_visuals, carry_out, gather_visuals, illustrate
from factbound.harness.markup import CitationReader, WrittenText, sentence_handles
from factbound.harness.plan import Plan, PlannedSection, pass_plan
from factbound.harness.prompting import Handle, Prompter, search_seed
from factbound.harness.research import add_findings
from factbound.harness.strategies.extractive import ExtractiveStrategy
from factbound.harness.strategies.extractive.topics import topic_of
from factbound.harness.writing import new_draft
from factbound.models.prompts import data, fitting
from factbound.retrieval.corpus import Passage
from factbound.retrieval.relevance import BEARS_ON, best_first, relevance, rerank

SECTIONS, PASSAGES_A_SECTION = 4, 3
DEALT = 4  # passages: about what one prompt holds
MIN_SPANS, MIN_FACTS = 5, 4
PARAGRAPH = 4  # sentences
ANSWER_MATERIAL = 6  # sentences


class Rephrasings(BaseModel):
    queries: list[str] = Field(max_length=3)


class BriefTopic(BaseModel):
    title: str = Field(min_length=1, max_length=80)
    query: str = Field(min_length=1, max_length=160)

    def planned(self) -> PlannedSection:
        need = VisualNeed(form="diagram", subject=self.title, role="explains the section")
        return PlannedSection(title=self.title, goal=self.query, queries=[self.query], visuals=[need])


class BriefOutline(BaseModel):
    sections: list[BriefTopic] = Field(min_length=1, max_length=SECTIONS)


class ChosenSpans(BaseModel):
    cites: list[Handle] = Field(max_length=10, json_schema_extra={"minItems": 7})


class BriefSentence(BaseModel):
    cites: list[Handle] = Field(min_length=1, max_length=2)
    text: str = Field(json_schema_extra={"minLength": 45})  # or a small model writes captions


class BriefSection(BaseModel):
    picture: str = Field(default="", max_length=4)
    sentences: list[BriefSentence] = Field(min_length=1, max_length=7, json_schema_extra={"minItems": 6})


class BriefAnswer(BaseModel):
    sentences: list[BriefSentence] = Field(min_length=1, max_length=3, json_schema_extra={"minItems": 2})


class CompactStrategy:
    def __init__(self, context: RunContext) -> None:
        self._context = context
        self._extractive = ExtractiveStrategy(context)

    async def plan(self, leads: Sequence[str]) -> Plan:
        context = self._context
        if not (results := await self._extractive.survey([context.question, *leads], self._rephrase)):
            return Plan(title=context.question, sections=[])
        bearing = {query: [p for p in passages if p.score >= BEARS_ON] for query, passages in results.items()}

        async def planner(rejected: Plan | None, feedback: Sequence[str]) -> Plan:
            store, values = context.store.view(), {"leads": leads, "rejected": rejected, "feedback": feedback}
            seed = search_seed(store, bearing, context.effort.evidence_tokens // 2)
            prompter = Prompter(context, "planner", "plan", "plan_briefly", values)
            outline = await prompter.investigate(BriefOutline, 250, store, [seed])
            return Plan(title=context.question, sections=[topic.planned() for topic in outline.sections])

        found = {passage.spans[0].id for passages in bearing.values() for passage in passages}
        plan = await pass_plan(context, planner, min(SECTIONS, len(found) // PASSAGES_A_SECTION))
        plan = plan or await self._extractive.plan(leads)
        del plan.sections[context.effort.sections :]  # Spare sections cost a model's tokens.
        return plan

    async def _rephrase(self) -> list[str]:
        asking = Prompter(self._context, "planner", "plan", "rephrase", {}).ask(Rephrasings, 120)
        reply = await self._context.attempt("plan", "", asking)
        return list(filter(str.strip, reply.queries)) if reply else []

    async def research(self, sections: list[SectionEvidence]) -> Synthesis:
        context = self._context
        with context.stage("research", "Researching"):
            await self._deal_passages(sections)
            await asyncio.gather(*map(self._choose_spans, sections), context.prepare_checker())
            await gather_visuals(context, sections)
        return Synthesis()

    async def _deal_passages(self, sections: Sequence[SectionEvidence]) -> None:
        """No rubric has read the plan, so its queries may stray or overlap. Sections pick in turn."""
        choices = await asyncio.gather(*map(self._choices, sections))
        taken: set[Span] = set()
        for _ in range(DEALT):
            for section, passages in zip(sections, choices, strict=True):
                if best := next((passage for passage in passages if taken.isdisjoint(passage.spans)), None):
                    taken.update(best.spans)
                    section.passages.append(best)

    async def _choices(self, section: SectionEvidence) -> list[Passage]:
        """What bears on the section and on the question, best first, and before all what its title names."""
        results = await self._context.search(section.plan.searches, section.id)
        found = {passage.spans: passage for passages in reversed(results) for passage in passages}
        asked = await asyncio.to_thread(rerank, self._context.question, list(found.values()))
        both = [
            replace(passage, score=(passage.score * found[passage.spans].score) ** 0.5) for passage in asked
        ]
        bearing = [passage for passage in both if passage.score >= BEARS_ON]
        return sorted(bearing, key=lambda passage: (topic_of(passage) != section.plan.title, -passage.score))

    async def _choose_spans(self, section: SectionEvidence) -> None:
        context, store = self._context, self._context.store.view()
        if section.passages:
            seed = search_seed(
                store, {section.plan.searches[0]: section.passages}, context.effort.evidence_tokens
            )
            prompter = Prompter(context, "researcher", "research", "research_briefly", {"section": section})
            reply = await context.attempt(
                "research", section.id, prompter.investigate(ChosenSpans, 80, store, [seed])
            )
            add_findings(context, section, store, reply.cites if reply else [])
        if len(section.spans) < MIN_SPANS:
            await self.find_quotations(section)
        await context.load(section.spans)

    async def find_quotations(self, section: SectionEvidence) -> None:
        """Evidence from the encoders, for a section in which a model found too little."""
        await self._extractive.find(section)
        while len(section.spans) > self._context.effort.quotations and len(section.findings) > 1:
            section.findings.pop()
        await self._context.load(section.spans)

    async def write(self, sections: Sequence[SectionEvidence], synthesis: Synthesis) -> list[Draft]:
        drafts = await asyncio.gather(*map(self.write_section, sections))
        await balance_visuals(self._context, drafts, enough=1)
        return drafts

    async def write_section(self, section: SectionEvidence) -> Draft:
        context = self._context
        draft = (
            await context.attempt("writing", section.id, self.draft(section)) if section.findings else None
        )
        if (
            not draft
            or len({s.evidence for s in draft if s.verdict in (Verdict.SUPPORTED, Verdict.UNCHECKED)})
            < MIN_FACTS
        ):
            draft = await self.with_quotations(section, draft)
        await illustrate(context, section, draft)
        await finish_section(context, draft)
        return draft

    async def draft(self, section: SectionEvidence) -> Draft:
        context, store = self._context, self._context.store.view()
        passages = section.cited_passages(store, whole=False)

        def evidence(tokens: int) -> dict[str, object]:
            return {
                "evidence": store.show(store.fitting(passages, min(tokens, context.effort.evidence_tokens)))
            }

        values = {"section": section, "offer": context.figures.offer(section.id, store, tables=False)}
        reply = await Prompter(context, "writer", "writing", "write_briefly", values, evidence).ask(
            BriefSection, 520
        )
        written = WrittenText(blocks=_paragraphs(CitationReader(context.language, store), reply.sentences))
        if values["offer"] and reply.picture and written.blocks:
            written.blocks[0].directives.append(SimpleDirective(handle=reply.picture))
        draft = new_draft(section, written, store)
        await asyncio.gather(carry_out(context, draft, store), judge(context, draft))
        await settle(context, [draft], "writing")
        return draft

    async def with_quotations(self, section: SectionEvidence, written: Draft | None) -> Draft:
        """What a model wrote, if anything, and then the quotations that say something else."""
        context, draft = self._context, await self._extractive.quote(section)
        if written:
            used = {span for sentence in written for span in sentence.evidence}
            written.blocks += [
                b for b in draft.blocks if not all(used.issuperset(s.spans) for s in b.sentences)
            ]
        elif section.findings and context.models.get("writer"):
            context.fall_short(f"The model's writing could not be used, so “{section.plan.title}” is quoted.")
        await settle(context, [written or draft], "writing")
        return written or draft

    async def conclude(self, plan: Plan, drafts: Sequence[Draft], synthesis: Synthesis) -> SummaryDrafts:
        context = self._context
        # A model too weak to judge a claim picks a worse answer than the encoders do.
        able = not context.checker.weak_judge and any(draft.text.strip() for draft in drafts)
        summary = await context.attempt("writing", SUMMARY, self._answer(drafts)) if able else None
        if summary and summary.has_claims:
            return SummaryDrafts(summary, [], await context.figures.find_key_figures())
        return await self._extractive.conclude(plan, drafts, synthesis)

    async def _answer(self, drafts: Sequence[Draft]) -> Draft:
        """A small model takes what it sees first, so it sees the sentences nearest to the question."""
        context, names = self._context, sentence_handles(drafts)
        lines = [f"[{name}] {data(sentence.text)}" for name, sentence in names.items()]
        order = best_first(await asyncio.to_thread(relevance, context.question, lines))
        nearest = [lines[number] for number in order[:ANSWER_MATERIAL]]
        reply = await Prompter(
            context,
            "writer",
            "writing",
            "conclude_briefly",
            {},
            lambda tokens: {"lines": fitting(nearest, tokens)},
        ).ask(BriefAnswer, 220)
        blocks = _paragraphs(CitationReader(context.language, sentences=names), reply.sentences)
        pool = list(dict.fromkeys(span for sentence in names.values() for span in sentence.evidence))
        await settle(context, [summary := Draft(SUMMARY, context.question, blocks, pool)], "writing")
        return summary


def _paragraphs(handles: CitationReader, brief: Sequence[BriefSentence]) -> list[DraftBlock]:
    sentences = [sentence for each in brief for sentence in handles.read(each.text, each.cites)]
    return [DraftBlock(sentences[start : start + PARAGRAPH]) for start in range(0, len(sentences), PARAGRAPH)]
