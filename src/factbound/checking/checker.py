"""The one checker behind every gate and `factbound verify`: cheap tests first, dear ones last."""

import asyncio
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from factbound.checking.agreement import Agreement, Comparer
from factbound.checking.cache import AnswerCache
from factbound.checking.entailment import EntailmentScorer, may_refute
from factbound.checking.evidence import DocumentSet, SpanIndex
from factbound.checking.judge import Judge, JudgeQuestion
from factbound.checking.statements import Judgement, Statement
from factbound.checking.verdicts import ClaimCheck, judged_verdict, local_verdict, question_for, ruled_out
from factbound.checking.wording import term_set, without_marks
from factbound.core.claims import Verdict
from factbound.core.documents import Document, Span
from factbound.core.errors import FactboundError
from factbound.core.settings import CheckingSettings

if TYPE_CHECKING:
    from factbound.models.chat import ChatModel

# Parallel calls that one check aims at. Fixed, since batches that followed a setting could not be replayed.
AUDIT_CALLS = 8
SECTION_CALLS = 2  # a report's sections are checked side by side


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
        local: EntailmentScorer | None = None,
    ) -> None:
        memory = AnswerCache(cache)
        self._local = local or EntailmentScorer(memory)
        calls = AUDIT_CALLS if auditing else SECTION_CALLS
        self._judge = Judge(judge, memory, settings.claims_per_call, calls) if judge else None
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
        sources, index = DocumentSet(documents), SpanIndex(pool)
        found: list[Judgement | None] = [None] * len(statements)
        if self._judge and not self.weak_judge:
            checks = [ClaimCheck(statement, sources, index, judged=True) for statement in statements]
            found = await self._by_judge(self._judge, checks, stage)
        left = [ClaimCheck(s, sources, index) for s, each in zip(statements, found, strict=True) if not each]
        local = iter(await asyncio.to_thread(self._by_local_model, left))
        judgements = [each or next(local) for each in found]
        return await asyncio.to_thread(self._conclude, statements, judgements, sources, index)

    async def compare(self, spans: Sequence[Span], documents: Mapping[str, Document]) -> list[Agreement]:
        """Those of the spans that a span of another source confirms or disputes. Calls no chat model."""
        index = SpanIndex(spans)
        compare = partial(Comparer(index, DocumentSet(documents)).compare, read=self._local.look)
        found: list[Agreement] = await asyncio.to_thread(list, map(compare, index.spans))
        return [each for each in found if each.confirmed_by or each.disputed_by]

    def _by_local_model(self, checks: list[ClaimCheck]) -> list[Judgement]:
        for step in (ClaimCheck.open, ClaimCheck.search, ClaimCheck.narrow):
            self._local.read([case for check in checks for case in step(check)])
        return [check.judgement or local_verdict(check, self._auditing) for check in checks]

    async def _by_judge(self, judge: Judge, checks: list[ClaimCheck], stage: str) -> list[Judgement | None]:
        """None where the judge proved weak. Meanwhile the local model reads what it might refute."""
        asked = await asyncio.to_thread(self._questions, checks)
        near_copies = (check.argued for check, *_ in asked if may_refute(check.argued))
        answers, _ = await asyncio.gather(
            judge.answer([question for _, question, _ in asked], stage),
            asyncio.to_thread(lambda: self._local.read(list(near_copies))),
        )

        def rule() -> list[Judgement | None]:
            for (check, _, shown), answer in zip(asked, answers, strict=True):
                check.judgement = None if answer.verdict == "weak" else judged_verdict(check, answer, shown)
            return [check.judgement for check in checks]

        return await asyncio.to_thread(rule)

    def _questions(self, checks: list[ClaimCheck]) -> list[tuple[ClaimCheck, JudgeQuestion, list[Span]]]:
        self._local.read([case for check in checks for case in check.open_for_judge()])
        for check in checks:
            check.judgement = check.judgement or ruled_out(check)
        return [(check, *question_for(check)) for check in checks if not check.judgement]

    def _conclude(
        self,
        statements: Sequence[Statement],
        judgements: list[Judgement],
        sources: DocumentSet,
        pool: SpanIndex,
    ) -> list[Judgement]:
        shared = Comparer(pool, sources)
        return [
            self._with_other_sources(
                judgement,
                without_marks(statement.text),
                Comparer(SpanIndex([*pool.spans, *statement.pool]), sources) if statement.pool else shared,
            )
            for statement, judgement in zip(statements, judgements, strict=True)
        ]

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
