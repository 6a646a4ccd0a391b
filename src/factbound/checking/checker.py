"""The one checker behind every gate and `factbound verify`: cheap tests first, dear ones last."""

import asyncio
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from factbound.checking.agreement import Agreement, Comparer
from factbound.checking.dockets import Docket
from factbound.checking.evidence import Sources, SpanIndex
from factbound.checking.judge import Answer, Judge
from factbound.checking.local import LocalModel
from factbound.checking.memory import Memory
from factbound.checking.statements import Judgement, Statement
from factbound.checking.verdicts import judged_verdict, local_verdict, question_for, settled
from factbound.checking.wording import term_set
from factbound.core.claims import Verdict
from factbound.core.documents import Document, Span
from factbound.core.errors import FactboundError
from factbound.core.settings.checking import CheckingSettings

if TYPE_CHECKING:
    from factbound.models.chat import ChatModel


class Checker:
    """With no judge it calls no chat model. Safe to use from many tasks at once.

    When `auditing` someone else's text, what is too close to call is `unchecked` rather than refused.
    `cache` is a file that keeps the models' answers between processes.
    """

    def __init__(
        self,
        settings: CheckingSettings,
        judge: "ChatModel | None" = None,
        *,
        auditing: bool = False,
        cache: Path | None = None,
        local: LocalModel | None = None,
    ) -> None:
        memory = Memory(cache)
        self._local = local or LocalModel(memory)
        self._judge = Judge(judge, memory, settings.claims_per_call) if judge else None
        self._auditing = auditing

    @property
    def weak_judge(self) -> bool:
        """Whether the judge failed its examination, so that the local model decides."""
        return self._judge is not None and self._judge.capable is False

    async def prepare(self, stage: str = "check") -> None:
        """Load the local model and examine the judge early. What fails is tried again by `check`."""
        with suppress(FactboundError):
            await asyncio.to_thread(self._local.look, [("It is ready.", "It is ready.")])
        with suppress(FactboundError):
            if self._judge:
                await self._judge.examined(stage)

    async def check(
        self,
        statements: Sequence[Statement],
        documents: Mapping[str, Document],
        *,
        pool: Sequence[Span] = (),
        stage: str = "check",
    ) -> list[Judgement]:
        sources, index = Sources(documents), SpanIndex(pool)
        dockets = [Docket(statement, sources, index) for statement in statements]
        await asyncio.to_thread(self._examine, dockets)
        if self._judge and (open_dockets := [docket for docket in dockets if not docket.judgement]):
            asked = [question_for(docket) for docket in open_dockets]
            answers = await self._judge.answer([question for question, _ in asked], stage)
            await asyncio.to_thread(self._rule, open_dockets, answers, [shown for _, shown in asked])
        return await asyncio.to_thread(self._conclude, dockets, sources)

    async def compare(self, spans: Sequence[Span], documents: Mapping[str, Document]) -> list[Agreement]:
        """Those of the spans that a span of another source confirms or disputes. Calls no chat model."""
        index = SpanIndex(spans)
        compare = partial(Comparer(index, Sources(documents)).compare, read=self._local.look)
        found: list[Agreement] = await asyncio.to_thread(list, map(compare, index.spans))
        return [each for each in found if each.confirmed_by or each.disputed_by]

    def _examine(self, dockets: list[Docket]) -> None:
        for step in (Docket.open, Docket.search, Docket.narrow):
            self._local.read([case for docket in dockets for case in step(docket)])
        for docket in dockets:
            if not docket.judgement:
                docket.judgement = (
                    settled(docket, judged=True) if self._judge else local_verdict(docket, self._auditing)
                )

    def _rule(self, dockets: list[Docket], answers: list[Answer], shown: list[list[Span]]) -> None:
        for docket, answer, spans in zip(dockets, answers, shown, strict=True):
            docket.judgement = judged_verdict(docket, answer, spans, self._auditing)

    def _conclude(self, dockets: list[Docket], sources: Sources) -> list[Judgement]:
        shared = Comparer(dockets[0].pool, sources) if dockets else None
        judgements = []
        for docket in dockets:
            assert docket.judgement is not None and shared is not None
            own = docket.statement.pool
            comparer = Comparer(SpanIndex([*docket.pool.spans, *own]), sources) if own else shared
            judgements.append(self._with_other_sources(docket.judgement, docket.claim, comparer))
        return judgements

    def _with_other_sources(self, judgement: Judgement, claim: str, comparer: Comparer) -> Judgement:
        if judgement.verdict != Verdict.SUPPORTED:
            return judgement
        # Only what the claim mostly rests on: a dispute over some other part of a span is not its concern.
        wanted = term_set(claim)
        spans = [
            span
            for span in judgement.spans
            if 2 * len(wanted & term_set(span.text)) >= len(term_set(span.text))
        ]
        found = [comparer.compare(span, None if judgement.quoted else self._local.look) for span in spans]
        disputes = dict.fromkeys(other for each in found for other in each.disputed_by)
        return replace(
            judgement,
            confirmations=min((each.confirmations for each in found), default=1),
            disputed_by=tuple(other for other in disputes if other not in judgement.spans),
        )
