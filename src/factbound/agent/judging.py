"""Whether an answer is right: by exact match, and else in a judge's opinion."""

from collections.abc import Sequence

from pydantic import BaseModel

from factbound.agent.scoring import exact_match, normalise
from factbound.models.messages import Message, Model
from factbound.models.prompts import clip, prompt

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
