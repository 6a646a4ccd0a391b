"""Checks claims that each bring their own evidence, and opens the checker for `verify`."""

import asyncio
import os
from collections.abc import AsyncIterator, Iterable, Mapping
from contextlib import AsyncExitStack, asynccontextmanager
from pathlib import Path
from typing import Any

from factbound.checking import Checker, Judgement
from factbound.checking.claim_rows import ClaimRow, claim_row, read_claim_rows
from factbound.checking.results import CheckedClaim, Verification
from factbound.core.claims import cite
from factbound.core.documents import Document
from factbound.core.settings import Settings, home
from factbound.runtime.events import Event, Listener
from factbound.runtime.run import Run

CLAIMS_AT_ONCE = 100  # keeps memory flat, and progress moving


@asynccontextmanager
async def open_checker(settings: Settings, run: Run) -> AsyncIterator[Checker]:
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
        correction=judgement.correction,
        evidence=[cite(span, documents[span.source]) for span in judgement.spans],
        confirmations=judgement.confirmations,
        disputed_by=[cite(span, documents[span.source]) for span in judgement.disputed_by],
    )


async def verify_claims(
    claims: str | os.PathLike[str] | Iterable[Mapping[str, Any]], settings: Settings, listener: Listener
) -> Verification:
    if isinstance(claims, str | os.PathLike):
        rows = await asyncio.to_thread(read_claim_rows, Path(claims).expanduser())
    else:
        rows = [claim_row(record, number) for number, record in enumerate(claims, 1)]
    results = []
    with Run(None, settings.budget, listener) as run:
        async with open_checker(settings, run) as checker:
            for start in range(0, len(rows), CLAIMS_AT_ONCE):
                run.emit(Event(kind="gate", message="Checking claims", done=start, total=len(rows)))
                batch = rows[start : start + CLAIMS_AT_ONCE]
                prepared = await asyncio.to_thread(list, map(ClaimRow.to_check, batch))
                documents = {document.source.id: document for _, document in prepared}
                judgements = await checker.check([statement for statement, _ in prepared], documents)
                for row, judgement in zip(batch, judgements, strict=True):
                    results.append(checked(row.id, row.claim, judgement, documents))
    return Verification(claims=results)
