"""Tasks, what was made of each, and the folder that holds an evaluation."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, Field, JsonValue

from factbound.core.errors import UsageError
from factbound.core.report import StageUsage
from factbound.runtime.journal import digest
from factbound.runtime.run_folder import load

SETUP, RESULTS, SUMMARY, PAGE = "evaluation.json", "results.jsonl", "summary.json", "summary.html"


@dataclass(frozen=True)
class Task:
    id: str
    question: str
    pictures: tuple[bytes | Path, ...] = ()
    answers: tuple[str, ...] = ()  # those that are accepted
    ranges: tuple[tuple[float, float], ...] = ()  # a number within one is accepted too
    group: str = ""
    article: str | None = None  # a report that was written elsewhere, and is only to be scored
    reference: str = ""
    document: str = ""  # the name of the one file that it is asked of

    @property
    def key(self) -> str:
        """Its folder's name. A task that has been reworded is another task."""
        pictures = [each.name if isinstance(each, Path) else each for each in self.pictures]
        name = re.sub(r"[^A-Za-z0-9]+", "-", self.id).strip("-")[-40:]
        return f"{name or 'task'}-{digest([self.id, self.question, pictures, self.article])[:8]}"


class Attempt(BaseModel):
    """An answer or a report. With an `error`, the task failed."""

    output: str = ""
    error: str = ""
    passing: bool = False  # cut short by something that may pass, so a resumed evaluation tries again
    link: str = ""  # to its trajectory or report, from the evaluation's folder
    usage: StageUsage = StageUsage()


class Score(BaseModel, frozen=True):
    """A measure is the sum of the values over the sum of the weights, so that one can be pooled."""

    value: float
    weight: float = 1


class Marks(BaseModel):
    scores: dict[str, Score] = {}
    details: dict[str, JsonValue] = {}


class TaskResult(BaseModel):
    """One line of results.jsonl."""

    format: Literal[1] = 1
    id: str
    question: str
    group: str = ""
    answers: tuple[str, ...] = ()
    attempt: Attempt
    scores: dict[str, Score] = {}
    judge_errors: dict[str, str] = {}  # by scorer, none of whose scores is then given
    details: dict[str, JsonValue] = {}


class Metric(BaseModel):
    name: str
    value: float
    low: float | None  # a 95% interval, where there are tasks enough for one
    high: float | None
    tasks: int
    scale: tuple[float, float]


class EvaluationSetup(BaseModel):
    """What is measured. One folder never mixes two of these."""

    format: Literal[1] = 1
    benchmark: str
    model: str | None = None
    settings: dict[str, JsonValue] = {}


class Summary(EvaluationSetup):
    judge: str | None = None
    tasks: int
    failed: int  # these have the lowest score
    unjudged: int  # these have none
    measures: list[Metric]
    groups: dict[str, Metric] = {}  # the first measure, for each group of tasks
    usage: StageUsage
    judge_usage: StageUsage
    folder: Path = Field(default=Path(), exclude=True)


def load_evaluation(folder: Path) -> tuple[Summary, list[TaskResult]]:
    if not (folder / SUMMARY).is_file():
        raise UsageError(f"{folder} holds no finished evaluation: it has no {SUMMARY}.")
    summary = load(folder / SUMMARY, Summary).model_copy(update={"folder": folder})
    try:
        lines = (folder / RESULTS).read_bytes().splitlines()
        return summary, [TaskResult.model_validate_json(line) for line in lines if line.strip()]
    except ValueError:
        raise UsageError(f"{folder / RESULTS} is damaged. Run the evaluation again to rewrite it.") from None
