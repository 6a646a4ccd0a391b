"""Two reports compared blind, in both orders, as DeepConsult does."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from statistics import fmean
from typing import Any, Literal

from pydantic import BaseModel, Field, create_model

from factbound.evals.articles import without_citations
from factbound.evals.results import Attempt, Marks, Score, Task
from factbound.evals.runner import Scorer
from factbound.models.messages import Message, Model
from factbound.models.prompts import prompt
from factbound.runtime.together import each

TRIALS = 3  # in each order
DIMENSIONS = {
    "instruction_following": "It does what the question asks, and keeps to its constraints.",
    "comprehensiveness": "It ranges over the aspects and points of view that the subject has.",
    "completeness": "It treats what it takes up in full, and leaves no step or part of the question open.",
    "writing_quality": "It is clear, concise, well ordered and easy to read.",
}


class Preference(BaseModel):
    reason: str
    better: Literal["first", "second", "tie"]
    gap: int = Field(ge=0, le=5)


class Standing(BaseModel):
    """The candidate's, on one dimension."""

    outcome: Literal["win", "tie", "loss"]
    score: float  # from 0 to 10, where 5 is a draw
    gaps: list[int]  # in its favour
    reasons: list[str]


def standing(votes: Sequence[tuple[str, Preference]]) -> Standing:
    """Each vote comes with the place that the candidate had."""
    signs = [0 if vote.better == "tie" else 1 if vote.better == place else -1 for place, vote in votes]
    gaps = [sign * vote.gap for sign, (_, vote) in zip(signs, votes, strict=True)]
    return Standing(
        outcome="win" if sum(signs) > 0 else "loss" if sum(signs) < 0 else "tie",
        score=5 + fmean(gaps),
        gaps=gaps,
        reasons=[f"(candidate {place}) {vote.reason}" for place, vote in votes],
    )


async def compare_reports(
    judge: Model,
    question: str,
    candidate: str,
    baseline: str,
    dimensions: Mapping[str, str] = DIMENSIONS,
    trials: int = TRIALS,
) -> dict[str, Standing]:
    fields: dict[str, Any] = dict.fromkeys(dimensions, (Preference, ...))
    schema, texts = create_model("Preferences", **fields), [*map(without_citations, (candidate, baseline))]

    async def ask(place: str) -> BaseModel:
        first, second = texts if place == "first" else reversed(texts)
        text = prompt(
            __package__, "pairwise", question=question, dimensions=dimensions, first=first, second=second
        )
        reply: BaseModel = await judge.structured(
            [Message("user", text)], schema, stage="pairwise", max_tokens=2000
        )
        return reply

    places = ["first", "second"] * trials
    replies = await each(ask, places)
    return {
        name: standing([(place, getattr(reply, name)) for place, reply in zip(places, replies, strict=True)])
        for name in dimensions
    }


def consult_scorer(judge: Model) -> Scorer:
    outcomes = {"wins": "win", "ties": "tie", "losses": "loss"}
    labels = {name: f"{name.replace('_', ' ')} score" for name in DIMENSIONS}

    async def score(task: Task, attempt: Attempt, folder: Path) -> Marks:
        found = await compare_reports(judge, task.question, attempt.output, task.reference)
        values = {"score": fmean(one.score for one in found.values())}
        values |= {
            name: 100 * fmean(one.outcome == outcome for one in found.values())
            for name, outcome in outcomes.items()
        }
        values |= {labels[name]: one.score for name, one in found.items()}
        return Marks(
            scores={name: Score(value=value) for name, value in values.items()},
            details={"pairwise": {name: one.model_dump() for name, one in found.items()}},
        )

    scales = dict.fromkeys(outcomes, (0.0, 100.0)) | dict.fromkeys(["score", *labels.values()], (0.0, 10.0))
    return Scorer("pairwise", scales, score, lambda task: task.reference, {"losses": Score(value=100)})
