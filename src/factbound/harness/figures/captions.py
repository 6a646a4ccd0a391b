"""Checks what a model wrote for a visual. A caption is used as far as it passes."""

import asyncio
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from factbound.agent.citations import names_in, unmark, workings_in
from factbound.agent.evidence import EvidenceStore
from factbound.checking import Statement, rule_refusal
from factbound.core.claims import Claim, Verdict, cite
from factbound.core.documents import Span
from factbound.core.report import GateNote
from factbound.harness.context import RunContext
from factbound.harness.figures.visual import STAGE, Visual, VisualError
from factbound.reading.sentences import split_sentences


def span_for(handle: str, store: EvidenceStore) -> Span:
    if span := store.span(handle):
        return span
    raise VisualError(f"There is no sentence or cell with the handle “{handle}”.")


async def judge(
    context: RunContext, section: str, statements: dict[str, Statement], pool: Sequence[Span] = ()
) -> dict[str, Claim]:
    """A claim for each statement, under the same id."""
    if not statements:
        return {}
    documents = await context.load([*(span for each in statements.values() for span in each.cited), *pool])
    judgements = await context.checker.check(list(statements.values()), documents, pool=pool, stage=STAGE)
    return {
        name: Claim(
            id=name,
            section=section,
            text=statement.text,
            verdict=judgement.verdict,
            evidence=[cite(span, documents[span.source]) for span in judgement.spans],
            reason=judgement.reason,
            quoted=judgement.quoted,
            confirmations=judgement.confirmations,
        )
        for (name, statement), judgement in zip(statements.items(), judgements, strict=True)
    }


def removal(section: str, text: str, reason: str) -> GateNote:
    return GateNote(stage=STAGE, action="removed", section=section, text=text, reason=reason)


MOST_SPANS = 24
MOST_SENTENCES = 3
# Without it a judge refuses the key to a chart, since no source speaks of its bars.
HOW_DRAWN = "The figure shows each value as a bar or dot, a range from low to high, and a link as an arrow."


@dataclass
class DraftCaption:
    """Each sentence must be stated by the sources, or else follow from what the figure shows."""

    figure_id: str
    sentences: list[str]
    cited: Sequence[Span]
    drawn: Mapping[str, str]  # the claims behind a chart or diagram, by id
    seen: Sequence[str]  # what the vision model saw in a picture
    workings: tuple[str, ...]  # the sums behind its own numbers

    @classmethod
    def of(
        cls,
        figure_id: str,
        written: str,
        own: Sequence[Span],
        store: EvidenceStore | None,
        *,
        drawn: Mapping[str, str] | None = None,
        seen: Sequence[str] = (),
    ) -> "DraftCaption":
        text, marked, *_ = unmark(written)
        marks = [mark for _, mark in marked]
        handles = [name for name in names_in(marks) if name.startswith("s")]
        cited = list(dict.fromkeys([*filter(None, map(store.span, handles) if store else ()), *own]))
        sentences = [text[start:end] for start, end in split_sentences(text)][:MOST_SENTENCES]
        return cls(figure_id, sentences, cited[:MOST_SPANS], drawn or {}, seen, workings_in(marks))

    @property
    def statements(self) -> dict[str, Statement]:
        """One for each sentence. The checker passes an inference that the sources state as a fact."""
        premises = (*self.seen, *self.drawn.values(), *([HOW_DRAWN] if self.drawn else []))
        return {
            f"caption {place}": Statement(
                text,
                tuple(self.cited),
                "analysis" if premises else "fact",
                premises,
                " ".join(self.sentences[:place]),
                workings=self.workings,
            )
            for place, text in enumerate(self.sentences)
        }

    def put_on(self, visual: Visual, judged: Mapping[str, Claim]) -> GateNote | None:
        """The note says what was refused. Without its first sentence, which makes its point, all is."""
        shown = visual.figure or visual.table
        assert shown
        claims = [judged[name] for name in self.statements]
        refused = [each for each in claims if each.verdict.refused or each.verdict == Verdict.UNCHECKED]
        if claims and claims[0] not in refused:
            joined = self._joined([each for each in claims if each not in refused], visual)
            visual.claims = [each for each in visual.claims if each.id != joined.id] + [joined]
            shown.caption = joined.text
        if not refused:
            return None
        return GateNote(
            stage=STAGE,
            action="quoted",
            section=shown.section,
            text=" ".join(self.sentences),
            reason=refused[0].reason,
            replacement=shown.caption,
        )

    def _joined(self, claims: Sequence[Claim], visual: Visual) -> Claim:
        """One claim, as sure as its least sure sentence."""
        joined = max(claims, key=lambda claim: claim.verdict == Verdict.ANALYSIS).model_copy()
        gap = "" if claims[0].text.endswith("。") else " "
        joined.id, joined.text = f"{self.figure_id}-caption", gap.join(claim.text for claim in claims)
        joined.evidence = list(dict.fromkeys(each for claim in claims for each in claim.evidence))
        joined.quoted = joined.quoted and len(claims) == 1
        if joined.verdict == Verdict.ANALYSIS and self.seen:
            joined.verdict, joined.figure = Verdict.READ_FROM_IMAGE, self.figure_id
            joined.evidence = list(dict.fromkeys([*joined.evidence, *visual.evidence]))
            joined.reason = "It follows from the source's words and what a vision model saw in the picture."
        elif joined.verdict == Verdict.ANALYSIS:
            joined.premises, joined.workings = list(self.drawn), list(self.workings)
        return joined


async def recaption(
    context: RunContext,
    visual: Visual,
    written: str,
    pool: Sequence[Span],
    store: EvidenceStore | None = None,
    seen: Sequence[str] = (),
) -> GateNote | None:
    """Checks a caption for a figure that is already made, and puts it on."""
    figure = visual.figure
    if figure is None or written.strip() in ("", figure.caption):
        return None
    own = [(await context.corpus.document(e.source)).span(e.span) for e in figure.evidence[:MOST_SPANS]]
    drawn = {claim.id: claim.text for claim in visual.claims if claim.id != f"{figure.id}-caption"}
    caption = DraftCaption.of(figure.id, written, own, store, drawn=drawn, seen=seen)
    judged = await judge(context, figure.section, caption.statements, pool)
    # What a model saw never overrules a source, whereas the values drawn are checked claims.
    for name, statement in caption.statements.items():
        if seen and judged[name].verdict == Verdict.ANALYSIS:
            fact = replace(statement, kind="fact", premises=())
            refusal = await asyncio.to_thread(rule_refusal, fact, await context.load(fact.cited))
            if refusal and refusal.verdict == Verdict.CONTRADICTED:
                judged[name].verdict, judged[name].reason = refusal.verdict, refusal.reason
    return caption.put_on(visual, judged)
