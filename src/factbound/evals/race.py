"""RACE, of DeepResearch Bench: a report and a reference, scored on the task's own weighted criteria."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any

from pydantic import BaseModel, Field, ValidationError, create_model

from factbound.core.errors import UsageError
from factbound.evals.articles import without_citations
from factbound.evals.results import Attempt, Marks, Score, Task
from factbound.evals.runner import Scorer
from factbound.evals.sets import plain
from factbound.evals.tables import cell, file_rows
from factbound.models.messages import Message, Model
from factbound.models.prompts import prompt
from factbound.runtime.mistakes import first_mistake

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
