"""What is written last, from the checked sections alone: the answer, how sure it is, and what follows."""

import asyncio
import re
from collections.abc import Callable, Sequence

from pydantic import BaseModel, Field

from factbound.agent.citations import plain
from factbound.agent.evidence import EvidenceStore
from factbound.checking.quantities import find_quantities
from factbound.core.documents import Span
from factbound.core.figures import KeyFigure
from factbound.core.report import SUMMARY
from factbound.harness.agents.base import Role
from factbound.harness.agents.markup import read_markdown
from factbound.harness.agents.sentences import Handle, Handles
from factbound.harness.agents.showing import named, shown
from factbound.harness.agents.writer import STAGE, BriefSentence, in_paragraphs
from factbound.harness.blocks import CLOSING, Draft, DraftBlock, Sentence
from factbound.harness.evidence import Synthesis
from factbound.harness.figures import KeyFigurePick
from factbound.harness.plan import Plan
from factbound.harness.roles import Ending
from factbound.models.prompts import data, fitting
from factbound.render.templating import label
from factbound.retrieval.corpus import Passage
from factbound.retrieval.relevance import best_first, relevance

ANSWER_MATERIAL = 6  # sentences
CLOSING_TOKENS = 1500


class BriefAnswer(BaseModel):
    sentences: list[BriefSentence] = Field(min_length=1, max_length=3, json_schema_extra={"minItems": 2})


class Tile(BaseModel):
    cite: Handle
    value: str
    label: str


class Opening(BaseModel):
    title: str
    answer: list[str] = Field(min_length=1, max_length=6)
    key_figures: list[Tile] = Field(default=[], max_length=4)
    table: str = ""
    figure: int = 0


class ModelConcluder(Role):
    async def conclude(self, plan: Plan, drafts: Sequence[Draft], synthesis: Synthesis) -> Ending:
        context, names = self.context, named(drafts)
        handles = Handles(context.language, sentences=names)
        pool = list(dict.fromkeys(span for sentence in names.values() for span in sentence.evidence))
        if not await self.works_in_full():
            summary = Draft(SUMMARY, context.question, await self._brief_answer(handles), pool)
            return Ending(summary, [], await context.figures.find_key_figures())
        visuals = [visual for draft in drafts for visual in draft.visuals if not visual.pinned]

        def task(part: str) -> Callable[[int], str]:
            values = {"part": part, "synthesis": synthesis, "visuals": visuals}
            return lambda tokens: self.text("conclude_task", lines=shown(drafts, names, tokens), **values)

        async def close(part: str) -> Draft | None:
            writing = self.compose(self.text(part), task(part), handles, STAGE, part, CLOSING_TOKENS)
            if not (written := await context.attempt(STAGE, part, writing)):
                return None
            heading = Sentence(written.title, kind="framing") if written.title else None
            return Draft(part, label(context.language, "conclusion"), written.paragraphs, pool, heading)

        async def begin() -> Ending:
            reply = await self.ask(self.text("opening"), task(SUMMARY), Opening, stage=STAGE, max_tokens=1800)
            answer = DraftBlock([sentence for each in reply.answer for sentence in handles.read(each)])
            table = [each for each in read_markdown(reply.table, handles).paragraphs if each.grid][:1]
            title = Sentence(plain(reply.title) or plan.title, kind="framing")
            summary = Draft(SUMMARY, context.question, [answer, *table], pool, title, plan.title)
            summary.opening = visuals[reply.figure - 1] if 0 < reply.figure <= len(visuals) else None
            return Ending(summary, [], await self._key_figures(reply.key_figures, names))

        # The closing sections are nearly all inference, which only a capable judge can pass.
        parts = () if context.checker.weak_judge else CLOSING
        ending, closing = await asyncio.gather(
            context.attempt(STAGE, SUMMARY, begin()), asyncio.gather(*map(close, parts))
        )
        ending = ending or Ending(Draft(SUMMARY, context.question, []))
        ending.closing = list(filter(None, closing))
        return ending

    async def _brief_answer(self, handles: Handles) -> list[DraftBlock]:
        """A small model takes what it sees first, so it sees the sentences nearest to the question."""
        lines = [f"[{name}] {data(sentence.text)}" for name, sentence in handles.sentences.items()]
        order = best_first(await asyncio.to_thread(relevance, self.context.question, lines))
        nearest = [lines[number] for number in order[:ANSWER_MATERIAL]]
        brief = await self.ask(
            self.text("conclude_briefly"),
            lambda tokens: self.text("refine_task", lines=fitting(nearest, tokens)),
            BriefAnswer,
            stage=STAGE,
            max_tokens=220,
        )
        return in_paragraphs(handles, brief.sentences)

    async def _key_figures(self, tiles: Sequence[Tile], names: dict[str, Sentence]) -> list[KeyFigure]:
        """A tile names a checked sentence; its evidence is that sentence's span with the number."""
        store, picks = EvidenceStore(self.context.corpus), []
        for tile in tiles:
            sentence = names.get(tile.cite.strip("[] ").lower())
            if not sentence or not sentence.evidence:
                reason = "It cites no supported sentence."
                self.context.note(STAGE, "removed", SUMMARY, f"{tile.label}: {tile.value}", reason)
                continue
            span = _stating(tile.value, sentence.evidence)
            for each in sentence.evidence:
                store.add(Passage((await self.context.document(each.source)).source, (each,), each.text))
            # A tile shows the bare quantity, so a rate's "per hour" goes with its label.
            rate = re.search(r" per .+", tile.value)
            caption = f"{tile.label},{rate.group()}" if rate and " per " not in tile.label else tile.label
            picks.append(
                KeyFigurePick(
                    label=caption, handle=store.handle(span), value=tile.value, sentence=sentence.claim
                )
            )
        figures, notes = await self.context.figures.key_figures(picks, store)
        self.context.notes += notes
        return figures


def _stating(value: str, spans: Sequence[Span]) -> Span:
    """The span with most of the value's numbers, in digits or in words."""
    wanted = {quantity.value for quantity in find_quantities(value)}
    return max(
        spans, key=lambda span: len(wanted & {quantity.value for quantity in find_quantities(span.text)})
    )
