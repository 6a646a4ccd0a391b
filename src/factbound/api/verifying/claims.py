"""Claims that each bring their own evidence."""

import asyncio
import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from factbound.api.verifying.auditing import CLAIMS_AT_ONCE, checked, open_auditor
from factbound.checking.claim_rows import ClaimRow, claim_row, read_claim_rows
from factbound.checking.results import Verification
from factbound.core.settings import Settings
from factbound.runtime.events import Event, Listener
from factbound.runtime.run import Run


async def verify_claims(
    claims: str | os.PathLike[str] | Iterable[Mapping[str, Any]], settings: Settings, listener: Listener
) -> Verification:
    if isinstance(claims, str | os.PathLike):
        rows = await asyncio.to_thread(read_claim_rows, Path(claims).expanduser())
    else:
        rows = [claim_row(record, number) for number, record in enumerate(claims, 1)]
    results = []
    with Run(None, settings.budget, listener) as run:
        async with open_auditor(settings, run) as checker:
            for start in range(0, len(rows), CLAIMS_AT_ONCE):
                run.emit(Event(kind="gate", message="Checking claims", done=start, total=len(rows)))
                batch = rows[start : start + CLAIMS_AT_ONCE]
                prepared = await asyncio.to_thread(list, map(ClaimRow.to_check, batch))
                documents = {document.source.id: document for _, document in prepared}
                judgements = await checker.check([statement for statement, _ in prepared], documents)
                for row, judgement in zip(batch, judgements, strict=True):
                    results.append(checked(row.id, row.claim, judgement, documents))
    return Verification(claims=results)
