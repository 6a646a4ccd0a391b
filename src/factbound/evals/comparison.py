"""Two evaluations side by side, on the tasks that both had."""

from pathlib import Path

from pydantic import BaseModel, Field

from factbound.core.errors import UsageError
from factbound.evals.results import Measure, Result, Summary, load_evaluation
from factbound.evals.statistics import difference, measure


class Change(BaseModel):
    first: Measure
    second: Measure
    difference: Measure  # second minus first


class Comparison(BaseModel):
    first: Summary
    second: Summary
    shared_tasks: int
    changes: list[Change]
    pairs: list[tuple[Result, Result]] = Field(exclude=True)


def compare(first: Path, second: Path) -> Comparison:
    (one, its_rows), (other, other_rows) = load_evaluation(first), load_evaluation(second)
    by_task = {(row.id, row.question): row for row in other_rows}
    pairs = [(row, by_task[row.id, row.question]) for row in its_rows if (row.id, row.question) in by_task]
    if not pairs:
        raise UsageError(f"{first} and {second} have no task in common.")
    changes, given = [], {each.name for each in other.measures}
    for name, scale in ((each.name, each.scale) for each in one.measures if each.name in given):
        judged = [(a.scores[name], b.scores[name]) for a, b in pairs if name in a.scores and name in b.scores]
        before, after = [a for a, _ in judged], [b for _, b in judged]
        was, now = measure(name, before, scale), measure(name, after, scale)
        if was and now and (change := difference(name, before, after)):
            changes.append(Change(first=was, second=now, difference=change))
    if not changes:
        raise UsageError(f"{first} and {second} have no score in common.")
    return Comparison(first=one, second=other, shared_tasks=len(pairs), changes=changes, pairs=pairs)
