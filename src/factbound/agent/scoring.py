"""Whether an answer is right, and whether a trajectory keeps to the protocol."""

import re
import unicodedata
from collections.abc import Iterable, Sequence

from pydantic import BaseModel

from factbound.agent.dialects import parse_call
from factbound.agent.trajectory import Trajectory
from factbound.models.messages import Message, Model
from factbound.models.prompts import clip, prompt

_CITATION = re.compile(r"\[\s*s\d+(?:\W+s?\d+)*\s*\]")
_THOUSANDS = re.compile(r"(?<=\d),(?=\d{3}(?!\d))")
# A sign or decimal point belongs to its number, and a sharp or plus to its name: -3.5, C#, C++.
_NUMBER_MARK = r"(?<!\w)-(?=\.?\d)|(?<![^\W\d])\.(?=\d)|(?<=\w)[+#]+(?!\w)"
_ACCENT = re.compile(r"(?<=[a-zα-ω])[\u0300-\u036f]+")
_UNSPACED = re.compile(r" (?=[\u3040-\u9fff])|(?<=[\u3040-\u9fff]) ")
_TAG = re.compile(r"<(/?)(think|tool_call|tool_response|answer)>")
_ORDER = re.compile(r"(?:think (?:tool_call )+(?:tool_response )+)*think answer ")
_ARTICLES = ("a", "an", "the")


def normalise(answer: str) -> str:
    """Without case, accents, punctuation, citations or a leading article."""
    text = unicodedata.normalize("NFKD", answer).casefold().replace("−", "-")
    text = _THOUSANDS.sub("", _CITATION.sub(" ", _ACCENT.sub("", text)))
    kept = {place for mark in re.finditer(_NUMBER_MARK, text) for place in range(*mark.span())}
    words = "".join(
        character if place in kept or unicodedata.category(character)[0] in "LNM" else " "
        for place, character in enumerate(text)
    ).split()
    while len(words) > 1 and words[0] in _ARTICLES:
        del words[0]
    return _UNSPACED.sub("", " ".join(words))


def exact_match(answer: str | None, accepted: Iterable[str]) -> bool:
    given = normalise(answer or "")
    return bool(given) and any(given == normalise(target) for target in accepted)


def well_formed(transcript: str) -> bool:
    """Whether all the turns after the question, in the tag protocol, are in order and their calls parse."""
    tags = list(_TAG.finditer(transcript))
    if len(tags) % 2:
        return False
    order = ""
    for opening, closing in zip(tags[::2], tags[1::2], strict=True):
        name, inside = opening[2], transcript[opening.end() : closing.start()]
        if opening[1] or not closing[1] or closing[2] != name:
            return False
        if (name == "tool_call" and not parse_call(inside)) or (name == "answer" and not inside.strip()):
            return False
        order += f"{name} "
    return bool(_ORDER.fullmatch(order))


def format_reward(trajectory: Trajectory) -> float:
    """1 for a trajectory that ends in an answer, and whose every turn and call could be read."""
    steps = trajectory.steps
    if not steps or steps[-1].answer is None or any(seen.mistaken for seen in trajectory.observations):
        return 0
    if any(not step.calls and step.answer is None for step in steps):
        return 0
    if trajectory.dialect == "tags":
        responses = "<tool_response></tool_response>"
        return float(well_formed("".join(step.text + responses * len(step.calls) for step in steps)))
    return 1


ANSWER_TOKENS = 500


class _Ruling(BaseModel):
    correct: bool


async def is_correct(question: str, answer: str | None, accepted: Sequence[str], judge: Model | None) -> bool:
    """A judge that is down or gives no usable reply raises: that says nothing of the answer."""
    if exact_match(answer, accepted):
        return True
    if not judge or not answer or not normalise(answer):
        return False
    text = prompt(
        "factbound.agent", "judge", question=question, accepted=accepted, answer=clip(answer, ANSWER_TOKENS)
    )
    return (await judge.structured([Message("user", text)], _Ruling, stage="judge", max_tokens=50)).correct
