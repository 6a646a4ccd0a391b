"""What a model wrote for a visual goes through the same checker as the report's sentences."""

from collections.abc import Sequence

from factbound.agent.shelf import Shelf
from factbound.checking import Statement
from factbound.core.claims import Claim, cite
from factbound.core.documents import Span
from factbound.core.report import GateNote
from factbound.harness.figures.bench import Bench
from factbound.harness.figures.visual import STAGE, RefusedError


def span_for(handle: str, shelf: Shelf) -> Span:
    if span := shelf.span(handle):
        return span
    raise RefusedError(f"There is no sentence or cell with the handle “{handle}”.")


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
