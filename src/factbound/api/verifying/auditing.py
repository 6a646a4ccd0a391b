"""The checker as `verify` uses it."""

from collections.abc import AsyncIterator, Mapping
from contextlib import AsyncExitStack, asynccontextmanager

from factbound.checking import Checker, Judgement
from factbound.checking.results import CheckedClaim
from factbound.core.claims import cite
from factbound.core.documents import Document
from factbound.core.settings import Settings, home
from factbound.runtime.run import Run

CLAIMS_AT_ONCE = 100  # keeps memory flat, and progress moving


@asynccontextmanager
async def open_auditor(settings: Settings, run: Run) -> AsyncIterator[Checker]:
    cache = home() / "verdicts.sqlite" if settings.checking.cache else None
    async with AsyncExitStack() as stack:
        judge = None
        if (wanted := settings.model_for("judge")).name:
            from factbound.models.chat import ChatModel

            judge = await stack.enter_async_context(ChatModel(wanted, run))
        checker = Checker(settings.checking, judge, auditing=True, cache=cache)
        yield checker
    if checker.weak_judge:
        run.notice(f"The model {wanted.name} misjudged known claims, so the local model decided instead.")


def checked(name: object, text: str, judgement: Judgement, documents: Mapping[str, Document]) -> CheckedClaim:
    return CheckedClaim(
        id=name,
        text=text,
        verdict=judgement.verdict,
        score=round(judgement.score, 4),
        reason=judgement.reason,
        evidence=[cite(span, documents[span.source]) for span in judgement.spans],
        confirmations=judgement.confirmations,
        disputed_by=[cite(span, documents[span.source]) for span in judgement.disputed_by],
    )
