"""What a model wrote for a visual goes through the same checker as the report's sentences."""

from collections.abc import Sequence

from factbound.agent.shelf import Shelf
from factbound.checking import Statement
from factbound.core.citing import cite
from factbound.core.claims import Claim, Verdict
from factbound.core.documents import Document, Span
from factbound.core.report import GateNote
from factbound.harness.visuals.bench import Bench
from factbound.harness.visuals.visual import STAGE, RefusedError, Visual

CAPTION_SPANS = 24
LEAD_IN = 3  # sentences


def span_for(handle: str, shelf: Shelf) -> Span:
    if span := shelf.span(handle):
        return span
    raise RefusedError(f"There is no sentence or cell with the handle “{handle}”.")


def with_lead_in(span: Span, document: Document) -> tuple[Span, ...]:
    """A label such as "US cost in 2024" often draws on the sentences before the one with the number."""
    if span.kind == "cell":
        return (span,)
    return (span, *document.spans_of(span.block)[max(span.place - LEAD_IN, 0) : span.place])


async def judge(
    bench: Bench, section: str, statements: dict[str, Statement], pool: Sequence[Span] = ()
) -> dict[str, Claim]:
    """A claim for each statement, under the same id."""
    if not statements:
        return {}
    documents = await bench.documents([*(span for each in statements.values() for span in each.cited), *pool])
    judgements = await bench.checker.check(list(statements.values()), documents, pool=pool, stage=STAGE)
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


async def recaption(bench: Bench, visual: Visual, caption: str, pool: Sequence[Span] = ()) -> GateNote | None:
    """Use a model's caption if it passes. Otherwise the present one stays, and the note says why."""
    shown, caption = visual.figure or visual.table, " ".join(caption.split())
    if shown is None or caption in ("", shown.caption):
        return None
    own = [
        (await bench.corpus.document(each.source)).span(each.span) for each in visual.evidence[:CAPTION_SPANS]
    ]
    is_sentence = caption.endswith((".", "。", "!"))
    name = f"{shown.id}-caption"
    statement = Statement(caption, tuple(dict.fromkeys(own)), "fact" if is_sentence else "framing")
    claim = (await judge(bench, shown.section, {name: statement}, pool))[name]
    if claim.verdict not in (Verdict.SUPPORTED, Verdict.FRAMING):
        return GateNote(
            stage=STAGE,
            action="quoted",
            section=shown.section,
            text=caption,
            reason=claim.reason,
            replacement=shown.caption,
        )
    shown.caption = caption
    visual.claims = [each for each in visual.claims if each.id != name] + [claim]
    return None
