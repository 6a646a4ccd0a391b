"""A writer that argues from the evidence in its own words, and places its visuals as it goes."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace

from pydantic import BaseModel, Field

from factbound.agent.evidence import EvidenceStore
from factbound.checking.anaphora import leans_on_previous
from factbound.core.errors import ContextOverflowError
from factbound.harness.agents.base import Role, within
from factbound.harness.agents.markup import Manuscript
from factbound.harness.agents.sentences import Handle, Handles
from factbound.harness.blocks import Draft, DraftBlock, Sentence
from factbound.harness.evidence import SectionEvidence, Synthesis
from factbound.harness.figures import SimpleDirective
from factbound.harness.strategies.extractive.topics import topic_of
from factbound.retrieval.corpus import Passage

STAGE = "writing"
BRIEF_TOKENS = 520
BRIEF_PARAGRAPH = 4  # sentences


class BriefSentence(BaseModel):
    cites: list[Handle] = Field(min_length=1, max_length=2)
    text: str = Field(json_schema_extra={"minLength": 45})  # or a small model writes captions


class BriefSection(BaseModel):
    picture: str = Field(default="", max_length=4)
    sentences: list[BriefSentence] = Field(min_length=1, max_length=7, json_schema_extra={"minItems": 6})


class ModelWriter(Role):
    async def write(
        self, package: SectionEvidence, packages: Sequence[SectionEvidence], synthesis: Synthesis
    ) -> Draft:
        context, effort = self.context, self.context.effort
        store, passages = EvidenceStore(context.corpus), self._passages(package)
        handles = Handles(context.language, store, picture_facts=package.picture_facts)
        most = effort.evidence_tokens * (2 if effort.deliberates else 1)  # room for what other sections lent

        def task(offer: str) -> Callable[[int], str]:
            values = {"package": package, "packages": packages, "synthesis": synthesis, "offer": offer}
            return lambda tokens: self.text(
                "write_task", evidence=store.show(within(store, passages, min(tokens, most))), **values
            )

        written = None
        if await self.works_in_full():
            words, offer = effort.words_among(len(packages)), context.figures.offer(package.id, store)
            instructions = self.text("write", visuals=context.figures.guide(), words=words)
            # A server may show only now that its context is too small for this prompt.
            with suppress(ContextOverflowError):
                written = await self.compose(instructions, task(offer), handles, STAGE, package.id, 5 * words)
        if not written:
            offer, instructions = (
                context.figures.offer(package.id, store, tables=False),
                self.text("write_briefly"),
            )
            brief = await self.ask(
                instructions, task(offer), BriefSection, stage=STAGE, max_tokens=BRIEF_TOKENS
            )
            written = Manuscript(paragraphs=in_paragraphs(handles, brief.sentences))
            if offer and brief.picture and written.paragraphs:
                written.paragraphs[0].directives.append(SimpleDirective(handle=brief.picture))
        title, paragraphs = written.title or package.plan.title, written.paragraphs
        pool = list(dict.fromkeys([*store.spans, *package.retrieved]))
        heading = Sentence(title, kind="framing")
        return Draft(
            package.id, topic_of(passages[0]), paragraphs, pool, heading, package.plan.title, store=store
        )

    def _passages(self, package: SectionEvidence) -> list[Passage]:
        """The passages that the findings lie in. A tight budget gets only the chosen sentences."""
        chosen = set(package.spans)
        passages: dict[tuple[object, ...], Passage] = {}
        for finding in package.findings:
            holding = [passage for passage in package.passages if set(passage.spans) & set(finding.spans)]
            source = self.context.documents[finding.spans[0].source].source
            for passage in holding or [Passage(source, finding.spans, finding.quotation)]:
                passages.setdefault(passage.spans, passage)
        if self.context.effort.deliberates:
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


def in_paragraphs(handles: Handles, brief: Sequence[BriefSentence]) -> list[DraftBlock]:
    sentences = [sentence for each in brief for sentence in handles.read(each.text, each.cites)]
    return [DraftBlock(sentences[n : n + BRIEF_PARAGRAPH]) for n in range(0, len(sentences), BRIEF_PARAGRAPH)]
