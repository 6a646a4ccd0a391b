"""A report judged against a reference: RACE of DeepResearch Bench, and DeepConsult's blind comparison."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from statistics import fmean
from typing import Annotated, Any, Literal

from pydantic import BaseModel, Field, ValidationError, create_model

from factbound.core.errors import UsageError
from factbound.evals.results import Attempt, Marks, Score, Task
from factbound.evals.rows import cell, file_rows
from factbound.evals.runner import Scorer
from factbound.evals.sets import plain
from factbound.models.messages import Message, Model
from factbound.models.prompts import prompt
from factbound.runtime.concurrency import each
from factbound.runtime.configuration import first_mistake

_HEADING = re.compile(
    r"^(#{1,6} *|\**)[\d. ]*(?:references?|sources?|bibliography|works cited|citations"
    r"|参考(?:文献|资料|来源)?|来源)"
    r"[*:： ]*$",
    re.IGNORECASE,
)
_ENTRY = re.compile(r"\s*(?:[-*] +)?(?:\[\^?\w{1,12}\]:\s*\S|\[\d{1,3}\] .*https?://)")
_TARGET = r"\((?:[^()\s]|\([^()\s]*\))*(?: \"[^\"\n]*\")?\)"
_PICTURE = re.compile(rf"!\[((?:\\.|[^\]\\\n])*)\]{_TARGET}")
_NUMBERS = r"\d{1,3}(?:[,，–-]\s?(?:[^\W\d]{1,6}\.?\s)?\d{1,4})*"
_CODE = re.compile(r"(```.*?```|`[^`\n]+`)", re.DOTALL)
_MARK = re.compile(
    rf"[ \xa0]?(?:\[\[{_NUMBERS}\]\]{_TARGET}|\[(?:{_NUMBERS}|\^[\w-]+)\](?:{_TARGET})?"
    rf"|【\d[^】\n]{{0,60}}】)"
)
_LINK = re.compile(rf"\[((?:\\.|[^\[\]\\\n])*)\]{_TARGET}")
_ONLY_LINKS = re.compile(rf" ?\((?:{_LINK.pattern}[,; ]*)+\)")
_ADDRESS = re.compile(r" ?(?:<https?://[^\s>]+>|\(https?://[^\s)]+\)|https?://[^\s)，。]*[^\s).,;，。])")


def split_references(article: str) -> tuple[str, str]:
    """The body, and the list of references."""
    body: list[str] = []
    references: list[str] = []
    level = 0  # of the heading of the list that we are in
    for line in article.splitlines():
        if heading := _HEADING.match(line.strip()):
            level = heading[1].count("#") or 6
        elif 0 < len(line) - len(line.lstrip("#")) <= level:
            level = 0
        (references if level or _ENTRY.match(line) else body).append(line)
    return "\n".join(body).strip(), "\n".join(references).strip()


def without_citations(article: str) -> str:
    text = _PICTURE.sub(r"(Picture: \1)", split_references(article)[0])
    parts = _CODE.split(text)  # in code, [8, 11] is no citation
    parts[::2] = (
        _ADDRESS.sub("", _LINK.sub(r"\1", _ONLY_LINKS.sub("", _MARK.sub("", each)))) for each in parts[::2]
    )
    return "".join(parts)


DIMENSIONS = {
    "comprehensiveness": "It covers the parts of the question that matter, with depth and evidence.",
    "insight": "It explains causes, weighs evidence, connects findings and reaches conclusions of value.",
    "instruction_following": "It answers what was asked, within the scope and constraints that were set.",
    "readability": "It is well ordered, fluent and clear, and makes its data easy to take in.",
}


class Criterion(BaseModel):
    criterion: str
    explanation: str = ""
    weight: float = Field(gt=0, allow_inf_nan=False)


class Rubric(BaseModel):
    """A line of criteria.jsonl."""

    dimension_weight: dict[str, Annotated[float, Field(ge=0, allow_inf_nan=False)]]
    criterions: dict[str, list[Criterion]]


class Grade(BaseModel):
    reason: str
    first: float = Field(ge=0, le=10)
    second: float = Field(ge=0, le=10)


def load_rubrics(path: Path, tasks: Sequence[Task]) -> dict[str, Rubric]:
    rows = {plain(cell(row, "id")): row for row in file_rows(path, ("id",))}
    rubrics = {}
    for task in tasks:
        if task.id not in rows:
            raise UsageError(f"{path} has no weighted criteria for task {task.id}.")
        try:
            rubric = rubrics[task.id] = Rubric.model_validate(rows[task.id])
        except ValidationError as error:
            raise UsageError(f"Cannot read task {task.id} of {path}: {first_mistake(error)}.") from None
        for name in DIMENSIONS:
            if not rubric.criterions.get(name) or name not in rubric.dimension_weight:
                raise UsageError(f"{path} has no criteria or weight for {name} in task {task.id}.")
    return rubrics


def race_scores(rubric: Rubric, grades: Mapping[str, Sequence[Grade]]) -> dict[str, float]:
    """The report's share of what it and the reference scored together, in per cent: 50 is a draw."""
    means = {}
    for name in DIMENSIONS:
        weighed = [
            (each.weight, grade) for each, grade in zip(rubric.criterions[name], grades[name], strict=True)
        ]
        whole = sum(weight for weight, _ in weighed)
        means[name] = (
            sum(weight * grade.first for weight, grade in weighed) / whole,
            sum(weight * grade.second for weight, grade in weighed) / whole,
        )
    target, reference = (
        sum(rubric.dimension_weight[name] * pair[side] for name, pair in means.items()) for side in (0, 1)
    )
    pairs = {"RACE": (target, reference)} | {_label(name): pair for name, pair in means.items()}
    return {name: 100 * own / (own + other) if own + other else 50 for name, (own, other) in pairs.items()}


def race_scorer(judge: Model, rubrics: Mapping[str, Rubric]) -> Scorer:
    async def score(task: Task, attempt: Attempt, folder: Path) -> Marks:
        rubric = rubrics[task.id]
        criteria = {
            name: {f"{name}_{number}": each for number, each in enumerate(rubric.criterions[name], 1)}
            for name in DIMENSIONS
        }
        # One required key for each criterion, so that a reply that skips one is asked for again.
        fields: dict[str, Any] = {key: (Grade, ...) for group in criteria.values() for key in group}
        first, second = without_citations(attempt.output), without_citations(task.reference)
        text = prompt(
            __package__, "race", question=task.question, criteria=criteria, first=first, second=second
        )
        reply = await judge.structured(
            [Message("user", text)], create_model("Grades", **fields), stage="race", max_tokens=8000
        )
        grades = {name: [getattr(reply, key) for key in group] for name, group in criteria.items()}
        scores = {name: Score(value=value) for name, value in race_scores(rubric, grades).items()}
        return Marks(scores=scores, details={"race": reply.model_dump()})

    scales = dict.fromkeys(["RACE", *map(_label, DIMENSIONS)], (0.0, 100.0))
    return Scorer("race", scales, score, lambda task: [task.reference, rubrics[task.id]])


def _label(dimension: str) -> str:
    return dimension.replace("_", " ")


TRIALS = 3  # in each order
CONSULT_DIMENSIONS = {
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
    dimensions: Mapping[str, str] = CONSULT_DIMENSIONS,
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
    labels = {name: f"{name.replace('_', ' ')} score" for name in CONSULT_DIMENSIONS}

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
