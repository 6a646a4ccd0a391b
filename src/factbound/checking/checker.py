"""The one checker behind every gate and `factbound verify`: cheap tests first, dear ones last."""

import asyncio
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from factbound.checking.agreement import Agreement, Comparer
from factbound.checking.cache import AnswerCache
from factbound.checking.claims import REFUSED, ClaimCheck, bearing
from factbound.checking.context import DocumentSet
from factbound.checking.entailment import EntailmentScorer
from factbound.checking.evidence import SpanIndex, in_voice
from factbound.checking.judge import Judge
from factbound.checking.rulings import JUDGED, JudgeRequest, for_judge, judged_verdict
from factbound.checking.statements import Judgement, Statement
from factbound.checking.verdicts import LocalVerdicts
from factbound.checking.wording import term_set, without_marks
from factbound.core.claims import Verdict
from factbound.core.documents import Document, Span
from factbound.core.errors import FactboundError, OutageError
from factbound.core.settings import CheckingSettings
from factbound.runtime.events import Event, progress
from factbound.runtime.extensions import ClaimChecker, call_part, name_of, supplied

if TYPE_CHECKING:
    from factbound.models.chat import ChatModel

# Parallel calls that one check aims at. Fixed, since batches that followed a setting could not be replayed.
AUDIT_CALLS = 8
SECTION_CALLS = 1  # a report's sections are checked side by side
CLAIMS_AT_ONCE = 16  # each in a thread, so that every core has a pair to read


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
        scorer: EntailmentScorer | None = None,
    ) -> None:
        answers = AnswerCache(cache)
        self._scorer = scorer or EntailmentScorer(answers)
        self._auditing = auditing
        self._local = LocalVerdicts(self._scorer, auditing)
        calls = AUDIT_CALLS if auditing else SECTION_CALLS
        self._judge = Judge(judge, answers, settings.claims_per_call, calls) if judge else None

    @property
    def weak_judge(self) -> bool:
        """Whether the judge failed its examination, so that the local model decides."""
        return self._judge is not None and self._judge.capable is False

    async def prepare(self, stage: str = "check") -> None:
        """Load the local model and examine the judge early. What fails is tried again by `check`."""
        with suppress(FactboundError):
            await asyncio.to_thread(self._scorer.read, [("It is ready.", "It is ready.")])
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
        checks = await asyncio.to_thread(lambda: [ClaimCheck(each, sources, index) for each in statements])
        found: dict[ClaimCheck, Judgement | None] = dict.fromkeys(checks)

        def still_open() -> list[ClaimCheck]:
            return [check for check in checks if not found[check]]

        if own := supplied().get("checker"):
            found |= {check: await _by_own_checker(own, check) for check in checks}
        if self._judge and not self.weak_judge:
            found |= await self._by_judge(self._judge, still_open(), stage)
        found |= await asyncio.to_thread(self._by_local_models, still_open())
        judgements = list(filter(None, found.values()))
        return await asyncio.to_thread(self._conclude, statements, judgements, sources, index)

    async def compare(self, spans: Sequence[Span], documents: Mapping[str, Document]) -> list[Agreement]:
        """Those of the spans that a span of another source confirms or disputes. Calls no chat model."""
        index = SpanIndex(spans)
        compare = partial(Comparer(index, DocumentSet(documents)).compare, read=self._scorer.read)
        found: list[Agreement] = await asyncio.to_thread(list, map(compare, index.spans))
        return [each for each in found if each.confirmed_by or each.disputed_by]

    def _by_local_models(self, checks: list[ClaimCheck]) -> dict[ClaimCheck, Judgement]:
        found = {}
        with ThreadPoolExecutor(CLAIMS_AT_ONCE) as threads:
            for check, judgement in zip(checks, threads.map(self._local.judge, checks), strict=True):
                found[check] = judgement
                if self._auditing:  # a report tells of its own steps
                    progress.get()(
                        Event(kind="gate", message="Reading claims", done=len(found), total=len(checks))
                    )
        return found

    async def _by_judge(
        self, judge: Judge, checks: list[ClaimCheck], stage: str
    ) -> dict[ClaimCheck, Judgement]:
        """Without those on which the judge proved weak."""
        opened = await asyncio.to_thread(lambda: {check: for_judge(check) for check in checks})
        found = {check: each for check, each in opened.items() if isinstance(each, Judgement)}
        requests = [each for each in opened.values() if isinstance(each, JudgeRequest)]
        answers = await judge.answer([each.question for each in requests], stage)

        def rule() -> dict[ClaimCheck, Judgement]:
            for request, answer in zip(requests, answers, strict=True):
                if answer.verdict != "weak":
                    judgement = judged_verdict(request, answer)
                    passed = judgement.verdict == Verdict.SUPPORTED
                    refusal = passed and self._local.overturns(request.check, request.candidate)
                    found[request.check] = refusal or judgement
            return {check: self._local.of_its_subject(check, each) for check, each in found.items()}

        return await asyncio.to_thread(rule)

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
        found = [comparer.compare(span, None if judgement.quoted else self._scorer.read) for span in spans]
        disputes = dict.fromkeys(other for each in found for other in each.disputed_by)
        return replace(
            judgement,
            confirmations=min((each.confirmations for each in found), default=1),
            disputed_by=tuple(other for other in disputes if other not in judgement.spans),
        )


async def _by_own_checker(own: ClaimChecker, check: ClaimCheck) -> Judgement | None:
    """None where the user's checker leaves the claim to Factbound, or there is nothing to show it."""
    if check.seems_a_topic or not (candidate := await asyncio.to_thread(next, check.candidates(), None)):
        return None
    sources, premise = check.sources, candidate.premise
    texts = ((sources.setting(span), in_voice(span, sources, premise.wanted)) for span in premise.read)
    try:
        said = await call_part(own, "check", check.written, [": ".join(filter(None, each)) for each in texts])
    except OutageError as error:
        return Judgement(Verdict.UNCHECKED, 0.5, str(error), bearing(candidate))
    if said is None:
        return None
    if said:
        return Judgement(
            Verdict.SUPPORTED, JUDGED, f"the checker {name_of(own)} passed it", bearing(candidate)
        )
    return Judgement(
        Verdict.UNSUPPORTED, REFUSED, f"the checker {name_of(own)} refused it", bearing(candidate)
    )
