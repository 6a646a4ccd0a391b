"""A chat model as the judge of claims, in batches, and only as long as it proves able to."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

from factbound.checking.memory import Memory, key_of
from factbound.checking.questions import (
    EXAMINATION,
    Question,
    Ruling,
    Rulings,
    control_for,
    numbered,
    written,
)
from factbound.core.errors import BudgetSpentError, ContextOverflowError, OutageError, ReplyError
from factbound.models.messages import Message
from factbound.models.prompts import count_tokens

if TYPE_CHECKING:
    from factbound.models.chat import ChatModel

RULING_TOKENS = 40
FEWEST_CLAIMS = 8  # a smaller batch saves less time than its instructions and its control cost
PROMPT_TOKENS = 6000  # judges grow careless in longer prompts
_FAILURES = (BudgetSpentError, ContextOverflowError, OutageError, ReplyError)


@dataclass(frozen=True, slots=True)
class Answer:
    """`weak` means that the judge failed a known question, and `absent` that it gave no ruling."""

    verdict: Literal["yes", "no", "contradicted", "weak", "absent"]
    why: str = ""
    relied_on: tuple[int, ...] = ()  # places in the question's passages


class Judge:
    def __init__(self, model: "ChatModel", memory: Memory, claims_per_call: int, calls_at_once: int) -> None:
        """Even a few claims are spread over `calls_at_once` calls, which then end sooner."""
        self._calls_at_once = calls_at_once
        self._model, self._memory, self._claims_per_call = model, memory, claims_per_call
        self._examining = asyncio.Lock()
        self.capable: bool | None = None  # None until it has been examined

    async def answer(self, questions: Sequence[Question], stage: str) -> list[Answer]:
        keys = {question: key_of(self._model.name, written([question])) for question in questions}
        kept = await asyncio.to_thread(self._memory.recall, list(keys.values()))
        answers = {
            question: Answer(kept[key][0], kept[key][1], tuple(kept[key][2]))
            for question, key in keys.items()
            if key in kept
        }
        if new := [question for question in keys if question not in answers]:
            fresh = dict(zip(new, await self._answer_new(new, stage), strict=True))
            ruled = {
                keys[q]: (a.verdict, a.why, a.relied_on)
                for q, a in fresh.items()
                if a.verdict not in ("weak", "absent")
            }
            await asyncio.to_thread(self._memory.keep, ruled)
            answers |= fresh
        return [answers[question] for question in questions]

    async def _answer_new(self, questions: list[Question], stage: str) -> list[Answer]:
        try:
            if not await self.examined(stage):
                return [Answer("weak")] * len(questions)
            room = min(await self._model.context_tokens() * 3 // 4, PROMPT_TOKENS)
        except _FAILURES as error:
            return [Answer("absent", str(error))] * len(questions)
        batches = await asyncio.gather(
            *(self._judge(batch, stage) for batch in self._batches(questions, room))
        )
        return [answer for batch in batches for answer in batch]

    async def examined(self, stage: str) -> bool:
        async with self._examining:
            if self.capable is None:
                rulings = await self._ask(list(EXAMINATION), stage)
                graded = list(zip(rulings, EXAMINATION.values(), strict=True))
                # A judge that is a little too strict does no harm.
                refuses = all(ruling and ruling.verdict != "yes" for ruling, true in graded if not true)
                self.capable = refuses and any(
                    ruling and ruling.verdict == "yes" for ruling, true in graded if true
                )
            return self.capable

    def _batches(self, questions: list[Question], room: int) -> list[list[Question]]:
        """Of even size, since the longest decides when the check ends."""
        spread = min(self._calls_at_once, len(questions) // FEWEST_CLAIMS)
        count = max(-(-len(questions) // self._claims_per_call), spread)
        size = -(-len(questions) // count)
        batches = [questions[start : start + size] for start in range(0, len(questions), size)]
        return [part for batch in batches for part in _fitted(batch, room)]

    async def _judge(self, batch: list[Question], stage: str) -> list[Answer]:
        place, control = control_for(batch)
        asked = [*batch[:place], control, *batch[place:]]
        try:
            rulings = await self._ask(asked, stage)
        except _FAILURES as error:
            if len(batch) == 1 or not isinstance(error, BudgetSpentError | ContextOverflowError):
                return [Answer("absent", str(error))] * len(batch)
            half = len(batch) // 2
            return await self._judge(batch[:half], stage) + await self._judge(batch[half:], stage)
        if (tested := rulings.pop(place)) and tested.verdict == "yes":
            return [Answer("weak")] * len(batch)
        numbers = numbered(asked)
        return [
            _answer(ruling, [numbers[shown] for shown in question.passages])
            for question, ruling in zip(batch, rulings, strict=True)
        ]

    async def _ask(self, questions: Sequence[Question], stage: str) -> list[Ruling | None]:
        messages = [Message("user", written(questions))]
        reply = await self._model.structured(
            messages, Rulings, stage=stage, max_tokens=_reply_tokens(questions)
        )
        if not reply.rulings:
            raise ReplyError(f"The model {self._model.name} ruled on none of the claims.")
        rulings = reply.by_claim()
        return [rulings.get(number) for number in range(1, len(questions) + 1)]


def _reply_tokens(questions: Sequence[Question]) -> int:
    return RULING_TOKENS * (len(questions) + 1)


def _fitted(batch: list[Question], room: int) -> list[list[Question]]:
    if len(batch) == 1 or count_tokens(written(batch)) + _reply_tokens(batch) <= room:
        return [batch]
    return _fitted(batch[: len(batch) // 2], room) + _fitted(batch[len(batch) // 2 :], room)


def _answer(ruling: Ruling | None, numbers: list[int]) -> Answer:
    if ruling is None:
        return Answer("absent", "The judge gave no ruling on it.")
    relied_on = tuple(place for place, number in enumerate(numbers) if number in ruling.passages)
    if ruling.verdict == "yes" and ruling.passages and not relied_on:
        return Answer("weak")  # it read some other claim's passages
    return Answer(ruling.verdict, " ".join(ruling.why.split())[:200], relied_on)
