"""What a judge is shown, and the questions with known answers that tell a capable judge from a weak one."""

import re
from collections.abc import Sequence
from itertools import groupby
from typing import Literal, NamedTuple, cast

from pydantic import BaseModel

from factbound.checking.memory import key_of
from factbound.checking.statements import Kind
from factbound.checking.wording import term_set
from factbound.models.prompts import prompt

_KINDS = {"fact": "", "analysis": "(inference) ", "framing": "(heading) "}
_RULING = re.compile(
    r"\W*(?:claim )?(?P<claim>\d{1,4})\W+(?P<verdict>yes|no|contradicted)\b"
    r"(?P<passages>[\d ,\[\]()]*)[-:;.–— ]*(?P<why>.*)",
    re.IGNORECASE | re.DOTALL,
)


class Shown(NamedTuple):
    setting: str
    place: tuple[str, int, int]  # orders the passages as their sources do
    text: str


class Question(NamedTuple):
    claim: str
    passages: tuple[Shown, ...]
    kind: Kind = "fact"
    note: str = ""  # what a rule doubts, or what a pronoun stands for


class Ruling(NamedTuple):
    verdict: Literal["yes", "no", "contradicted"]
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
                cast(Literal["yes", "no", "contradicted"], line["verdict"].lower()),
                [int(number) for number in re.findall(r"\d{1,4}", line["passages"])],
                line["why"],
            )
            for line in sorted(lines, key=lambda line: line["verdict"].lower() != "yes")
        }


def numbered(questions: Sequence[Question]) -> dict[Shown, int]:
    """Each passage once, however many claims rest on it."""
    passages = sorted(
        {shown for question in questions for shown in question.passages}, key=lambda shown: shown[1:]
    )
    return {shown: number for number, shown in enumerate(passages, 1)}


def written(questions: Sequence[Question]) -> str:
    numbers = numbered(questions)
    groups = [
        (setting, [(numbers[shown], shown.text) for shown in passages])
        for setting, passages in groupby(numbers, lambda shown: shown.setting)
    ]
    claims = [
        f"{_KINDS[each.kind]}{each.claim} {sorted(numbers[shown] for shown in each.passages)}"
        + (f" (note: {each.note})" if each.note else "")
        for each in questions
    ]
    return prompt("factbound.checking", "judge", groups=groups, claims=claims)


_PASSAGES = (
    Shown(
        "",
        ("", 0, 0),
        "The ferry stopped running after the bridge opened, and the port lost most of its trade.",
    ),
    Shown("", ("", 0, 1), "The mayor blames tolls for the empty shops, but no study has looked into it."),
)
# A judge must refuse each false claim, and pass a true one. Small models pass the near copies.
EXAMINATION = {
    Question("The bridge opened after the ferry stopped running.", _PASSAGES): False,
    Question("Ferry service ended once there was a bridge.", _PASSAGES): True,
    Question("Tolls emptied the shops.", _PASSAGES): False,
    Question("The port lost most of its trade and its workers.", _PASSAGES): False,
    Question("Whether tolls hurt shops is unstudied.", _PASSAGES): True,
    Question("The mayor opened the bridge.", _PASSAGES): False,
}
# Each reports a particular event, which no set of passages bears out merely by agreeing or differing.
ADDITIONS = (
    "as a parliamentary inquiry later acknowledged",
    "which prompted a lawsuit by shareholders",
    "although one auditor resigned in protest",
    "as a leaked memorandum first revealed",
)


def control_for(questions: Sequence[Question]) -> tuple[int, Question]:
    """A false claim that looks like the others, and its place among them: a passage with a fact added."""
    draw = int(key_of(questions), 16)
    shown = min(
        numbered(questions), key=lambda each: (not each.text.endswith((".", "。")), abs(len(each.text) - 80))
    )
    given = term_set(" ".join(each.text for each in numbered(questions)))
    first = draw % len(ADDITIONS)
    addition = min(ADDITIONS[first:] + ADDITIONS[:first], key=lambda each: len(term_set(each) & given))
    claim = f"{shown.text.rstrip('.。')}, {addition}."
    return draw // len(ADDITIONS) % (len(questions) + 1), Question(claim, (shown,))
