"""Short answers: a normalised match, and then a judge."""

import re
from pathlib import Path

from factbound.agent.scoring import exact_match, is_correct, normalise
from factbound.evals.results import Attempt, Marks, Score, Task
from factbound.evals.runner import Scorer
from factbound.models.messages import Model

# Only answers that don't match reach the judge, so leaving out its failures flatters the rest.
MOST_UNJUDGED = 0.01
_NUMBER = re.compile(r"-?\d*\.?\d+")
_WHOLE = re.compile(r"(?<=\d)\.0$")


def answer_scorers(judge: Model | None) -> list[Scorer]:
    """Apart, so that a judge that fails leaves the exact matches standing."""

    async def judged(task: Task, attempt: Attempt, folder: Path) -> Marks:
        accepted = [
            *task.answers,
            *(f"any value from {low:.10g} to {high:.10g}" for low, high in task.ranges),
        ]
        right = matches(task, attempt.output) or await is_correct(
            task.question, attempt.output, accepted, judge
        )
        return Marks(scores={"accuracy": Score(value=100 * right)})

    async def matched(task: Task, attempt: Attempt, folder: Path) -> Marks:
        return Marks(scores={"exact match": Score(value=100 * matches(task, attempt.output))})

    def basis(task: Task) -> object:
        return [task.answers, task.ranges]

    match = Scorer("match", {"exact match": (0, 100)}, matched, basis)
    return (
        [Scorer("answer", {"accuracy": (0, 100)}, judged, basis, most_unjudged=MOST_UNJUDGED), match]
        if judge
        else [match]
    )


def matches(task: Task, answer: str) -> bool:
    """Only a bare number is held against a range: "3 million" or "3 miles" is for the judge."""
    number = _NUMBER.fullmatch(normalise(answer))
    within = number is not None and any(low <= float(number[0]) <= high for low, high in task.ranges)
    # A spreadsheet saves 1987 as 1987.0 once its column holds a fraction.
    return within or exact_match(_WHOLE.sub("", answer), [_WHOLE.sub("", each) for each in task.answers])
