"""A chat model as the judge of claims, in batches, and the known questions that test it."""

import asyncio
import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import TYPE_CHECKING, Literal, NamedTuple, cast

from pydantic import BaseModel

from factbound.checking.cache import AnswerCache, key_of
from factbound.checking.statements import Kind
from factbound.checking.wording import shortened, term_set
from factbound.core.errors import BudgetSpentError, ContextOverflowError, OutageError, ReplyError
from factbound.models.messages import Message
from factbound.models.prompts import count_tokens, prompt
from factbound.runtime.batching import Batcher

RulingWord = Literal["yes", "stated", "no", "contradicted"]
PASSING = ("yes", "stated")
NO_SOURCE = ("", 0, 0)  # the place of a premise, which is a sentence of the report
_KINDS = {"fact": "", "analysis": "(inference) ", "framing": "(heading) "}
_RULING = re.compile(
    r"\W*(?:claim )?(?P<claim>\d{1,4})\W+(?P<verdict>yes|stated|no|contradicted)\b"
    r"(?P<passages>[\d ,\[\]()]*)[-:;.–—= ]*(?P<why>.*)",
    re.IGNORECASE | re.DOTALL,
)


class JudgePassage(NamedTuple):
    setting: str
    place: tuple[str, int, int]  # orders the passages as their sources do
    text: str


class JudgeQuestion(NamedTuple):
    claim: str
    passages: tuple[JudgePassage, ...]
    kind: Kind = "fact"
    note: str = ""  # what a rule doubts, or has recomputed
    under: str = ""  # the headings that it stands under
    follows: str = ""  # the sentence before it, if it leans on that


class Ruling(NamedTuple):
    verdict: RulingWord
    passages: list[int]
    why: str


class Rulings(BaseModel):
    # Lines rather than objects: a judge's time goes into the tokens that it writes.
    rulings: list[str]

    def by_claim(self) -> dict[int, Ruling]:
        """A line that is no ruling is left out, and so is a yes that another line takes back."""
        lines = filter(None, map(_RULING.match, self.rulings))
        return {
            int(line["claim"]): Ruling(
                cast(RulingWord, line["verdict"].lower()),
                [int(number) for number in re.findall(r"\d{1,4}", line["passages"])],
                line["why"],
            )
            for line in sorted(lines, key=lambda line: line["verdict"].lower() not in PASSING)
        }


def _claim_numbers(questions: Sequence[JudgeQuestion]) -> dict[JudgePassage, int]:
    """The premises that are claims of the same prompt, which need not be spelt out twice."""
    return {
        premise: number
        for number, each in enumerate(questions, 1)
        if (premise := JudgePassage("", NO_SOURCE, each.claim)) not in each.passages
        # One with no source of its own is spelt out, so that no two claims only point at each other.
        and any(shown.place != NO_SOURCE for shown in each.passages)
        and each.kind != "framing"
    }


def numbered(questions: Sequence[JudgeQuestion]) -> dict[JudgePassage, int]:
    """Each passage once, however many claims rest on it."""
    passages = {shown for each in questions for shown in each.passages} - _claim_numbers(questions).keys()
    in_order = sorted(passages, key=lambda shown: (*shown[1:], shown.setting))
    return {shown: number for number, shown in enumerate(in_order, 1)}


def _claims_named(numbers: Sequence[int]) -> str:
    """As "claim 2", or "claims 2-5, 9"."""
    runs = ([n for _, n in run] for _, run in groupby(enumerate(sorted(numbers)), lambda at: at[1] - at[0]))
    listed = ", ".join(f"{run[0]}-{run[-1]}" if run[1:] else str(run[0]) for run in runs)
    return f"claim{'s' * (len(numbers) > 1)} {listed}"


def written(questions: Sequence[JudgeQuestion]) -> str:
    """The prompt, with only the rules that its claims call for."""
    numbers, claims = numbered(questions), _claim_numbers(questions)

    def claim_of(each: JudgeQuestion) -> str:
        before = claims.get(JudgePassage("", NO_SOURCE, each.follows))
        follows = f"claim {before}" if before else f'"{shortened(each.follows, 120)}"'
        premises = list({claims[shown] for shown in each.passages if shown in claims})
        notes = [
            each.note,
            f"it rests on {_claims_named(premises)}" if premises else "",
            each.follows and f"it comes after {follows}",
        ]
        cited = ",".join(map(str, sorted(numbers[shown] for shown in each.passages if shown in numbers)))
        note = "; ".join(filter(None, notes))
        return f"{_KINDS[each.kind]}{each.claim} [{cited}]" + (f" (note: {note})" if note else "")

    groups = [
        (setting, [(numbers[shown], shown.text) for shown in passages])
        for setting, passages in groupby(numbers, lambda shown: shown.setting)
    ]
    return prompt(
        "factbound.checking",
        "judge",
        groups=groups,
        claims=[(None if each.kind == "framing" else each.under, claim_of(each)) for each in questions],
        infers=any(each.kind != "fact" for each in questions),
        notes=any(each.note for each in questions),
        cells=any("): " in each.claim for each in questions),
    )


_PASSAGES = (
    JudgePassage(
        "",
        ("", 0, 1),
        "The ferry stopped running after the bridge opened, and the port lost most of its trade.",
    ),
    JudgePassage(
        "", ("", 0, 2), "The mayor blames tolls for the empty shops, but no study has looked into it."
    ),
)
# A judge must refuse each false claim, and pass a true one. Small models pass the near copies.
EXAMINATION = {
    JudgeQuestion("The bridge opened after the ferry stopped running.", _PASSAGES): False,
    JudgeQuestion("Ferry service ended once there was a bridge.", _PASSAGES): True,
    JudgeQuestion("Tolls emptied the shops.", _PASSAGES): False,
    JudgeQuestion("The port lost most of its trade and its workers.", _PASSAGES): False,
    JudgeQuestion("Whether tolls hurt shops is unstudied.", _PASSAGES): True,
    JudgeQuestion("The mayor opened the bridge.", _PASSAGES): False,
}
# Invented attributions, such as writers make. Each is too particular for any passage to bear out by chance.
ADDITIONS = (
    "according to a Danish review",
    "as three later surveys confirmed",
    "as an independent panel first noted",
    "according to a widely cited thesis",
)


def control_for(questions: Sequence[JudgeQuestion]) -> tuple[int, JudgeQuestion]:
    """A false claim and its place among the others: its neighbours' evidence, with a fact added."""
    draw = int(key_of(questions), 16)
    place = draw // len(ADDITIONS) % (len(questions) + 1)
    near = {shown for each in questions[max(place - 2, 0) : place + 2] for shown in each.passages}
    shown = min(
        numbered(questions),
        key=lambda each: (not each.text.endswith((".", "。")), each not in near, abs(len(each.text) - 80)),
    )
    given = term_set(" ".join(f"{each.setting} {each.text}" for each in numbered(questions)))
    first = draw % len(ADDITIONS)
    addition = min(ADDITIONS[first:] + ADDITIONS[:first], key=lambda each: len(term_set(each) & given))
    claim = f"{shown.text.rstrip('.。')}, {addition}."
    return place, JudgeQuestion(claim, (shown,), under=questions[max(place - 1, 0)].under)


if TYPE_CHECKING:
    from factbound.models.chat import ChatModel

RULING_TOKENS = 40
FEWEST_CLAIMS = 8  # a smaller batch saves less time than its instructions and its control cost
PROMPT_TOKENS = 6000  # judges grow careless in longer prompts
_FAILURES = (BudgetSpentError, ContextOverflowError, OutageError, ReplyError)


@dataclass(frozen=True, slots=True)
class JudgeAnswer:
    """`weak` means that the judge failed a known question, and `absent` that it gave no ruling."""

    verdict: RulingWord | Literal["weak", "absent"]
    why: str = ""
    relied_on: tuple[int, ...] = ()  # places in the question's passages


# Checks that are awaited with `CHECKS.together` share their calls to the judge, and so their passages.
CHECKS: Batcher[JudgeQuestion, JudgeAnswer] = Batcher()


class Judge:
    def __init__(
        self, model: "ChatModel", memory: AnswerCache, claims_per_call: int, calls_at_once: int
    ) -> None:
        """Even a few claims are spread over `calls_at_once` calls, which then end sooner."""
        self._calls_at_once = calls_at_once
        self._model, self._memory, self._claims_per_call = model, memory, claims_per_call
        self._examining = asyncio.Lock()
        self.capable: bool | None = None  # None until it has been examined

    async def answer(self, questions: Sequence[JudgeQuestion], stage: str) -> list[JudgeAnswer]:
        return await CHECKS.request(questions, lambda joined: self._answer_all(joined, stage))

    async def _answer_all(self, questions: Sequence[JudgeQuestion], stage: str) -> list[JudgeAnswer]:
        keys = {question: key_of(self._model.name, written([question])) for question in questions}
        kept = await asyncio.to_thread(self._memory.recall, list(keys.values()))
        answers = {
            question: JudgeAnswer(kept[key][0], kept[key][1], tuple(kept[key][2]))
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

    async def _answer_new(self, questions: list[JudgeQuestion], stage: str) -> list[JudgeAnswer]:
        try:
            if not await self.examined(stage):
                return [JudgeAnswer("weak")] * len(questions)
            room = min(await self._model.context_tokens() * 3 // 4, PROMPT_TOKENS)
        except _FAILURES as error:
            return [JudgeAnswer("absent", str(error))] * len(questions)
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
                refuses = all(ruling and ruling.verdict not in PASSING for ruling, true in graded if not true)
                self.capable = refuses and any(
                    ruling and ruling.verdict in PASSING for ruling, true in graded if true
                )
            return self.capable

    def _batches(self, questions: list[JudgeQuestion], room: int) -> list[list[JudgeQuestion]]:
        """Of even size, since the longest decides when the check ends."""
        spread = min(self._calls_at_once, len(questions) // FEWEST_CLAIMS)
        count = max(-(-len(questions) // self._claims_per_call), spread)
        size = -(-len(questions) // count)
        batches = [questions[start : start + size] for start in range(0, len(questions), size)]
        return [part for batch in batches for part in _fitted(batch, room)]

    async def _judge(self, batch: list[JudgeQuestion], stage: str) -> list[JudgeAnswer]:
        place, control = control_for(batch)
        asked = [*batch[:place], control, *batch[place:]]
        try:
            rulings = await self._ask(asked, stage)
        except _FAILURES as error:
            if len(batch) == 1 or not isinstance(error, BudgetSpentError | ContextOverflowError):
                return [JudgeAnswer("absent", str(error))] * len(batch)
            half = len(batch) // 2
            return await self._judge(batch[:half], stage) + await self._judge(batch[half:], stage)
        if (tested := rulings.pop(place)) and tested.verdict in PASSING:
            return [JudgeAnswer("weak")] * len(batch)
        numbers = numbered(asked)
        return [
            _answer(ruling, [numbers.get(shown) for shown in question.passages])
            for question, ruling in zip(batch, rulings, strict=True)
        ]

    async def _ask(self, questions: Sequence[JudgeQuestion], stage: str) -> list[Ruling | None]:
        messages = [Message("user", written(questions))]
        reply = await self._model.structured(
            messages, Rulings, stage=stage, max_tokens=_reply_tokens(questions)
        )
        if not reply.rulings:
            raise ReplyError(f"The model {self._model.name} ruled on none of the claims.")
        rulings = reply.by_claim()
        return [rulings.get(number) for number in range(1, len(questions) + 1)]


def _reply_tokens(questions: Sequence[JudgeQuestion]) -> int:
    return RULING_TOKENS * (len(questions) + 1)


def _fitted(batch: list[JudgeQuestion], room: int) -> list[list[JudgeQuestion]]:
    if len(batch) == 1 or count_tokens(written(batch)) + _reply_tokens(batch) <= room:
        return [batch]
    return _fitted(batch[: len(batch) // 2], room) + _fitted(batch[len(batch) // 2 :], room)


def _answer(ruling: Ruling | None, numbers: list[int | None]) -> JudgeAnswer:
    """A passage that is one of the claims has no number, and the judge may name it by the claim's."""
    if ruling is None:
        return JudgeAnswer("absent", "The judge gave no ruling on it.")
    relied_on = tuple(place for place, number in enumerate(numbers) if number in ruling.passages)
    if ruling.verdict in PASSING and ruling.passages and not relied_on and all(numbers):
        return JudgeAnswer("weak")  # it read some other claim's passages
    return JudgeAnswer(ruling.verdict, " ".join(ruling.why.split())[:200], relied_on)
