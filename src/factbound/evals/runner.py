"""Does and scores the tasks, several at once, and keeps each finished piece."""

import asyncio
import shutil
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from factbound.core.errors import FactboundError, MissingExtraError, UsageError
from factbound.core.report import StageUsage
from factbound.evals import results
from factbound.evals.comparison import measure
from factbound.evals.page import summary_page
from factbound.evals.results import Attempt, EvaluationSetup, Marks, Metric, Score, Summary, Task, TaskResult
from factbound.runtime.concurrency import each
from factbound.runtime.journal import JOURNAL_FILE, digest
from factbound.runtime.permissions import keep_private
from factbound.runtime.run import Run, total
from factbound.runtime.run_folder import load, write_whole

Solve = Callable[[Task, Path], Awaitable[Attempt]]  # given the task's own folder
MOST_GROUPS = 40
ATTEMPT = "attempt.json"


@dataclass(frozen=True)
class Scorer:
    name: str
    scales: Mapping[str, tuple[float, float]]  # of each measure
    score: Callable[[Task, Attempt, Path], Awaitable[Marks]]
    basis: Callable[[Task], object] = lambda task: None  # what else a kept score depends on
    on_failure: Mapping[str, Score] = field(default_factory=dict)  # where it isn't the foot of the scale
    most_unjudged: float = 1  # of the tasks; past this share, its measures are withheld

    def failed(self) -> Marks:
        return Marks(
            scores={name: Score(value=low) for name, (low, _) in self.scales.items()} | {**self.on_failure}
        )


@dataclass(frozen=True)
class Evaluation:
    folder: Path
    setup: EvaluationSetup
    solve: Solve
    scorers: Sequence[Scorer]
    judging: Run  # which the judge's calls are charged to
    judge: str | None = None

    async def run(self, tasks: Sequence[Task], concurrency: int) -> Summary:
        self._require_own_folder()
        with Run(self.folder / "tasks"):  # for its lock
            self._require_own_setup()
            spent = self.folder / "tasks" / "judge-usage.json"
            earlier = load(spent, StageUsage) if spent.exists() else StageUsage()

            async def finish(task: Task) -> TaskResult:
                result = await self._result(task)
                write_whole(spent, total([earlier, self.judging.usage()]).model_dump_json().encode())
                self._announce(result)
                return result

            rows = await each(
                finish, tasks, at_once=concurrency, doing="Tasks done:", listener=self.judging.emit
            )
            return await asyncio.to_thread(self._publish, rows, load(spent, StageUsage))

    def _require_own_folder(self) -> None:
        if (self.folder / results.SETUP).exists():
            return
        if self.folder.exists() and (not self.folder.is_dir() or any(self.folder.iterdir())):
            raise UsageError(f"{self.folder} holds something else. Name an empty or new folder.")
        keep_private(self.folder)
        self._write_setup()

    def _require_own_setup(self) -> None:
        """One that stopped at its start, as on a misspelt model, holds nothing and gives way."""
        was, now = (
            {"benchmark": setup.benchmark, "model": setup.model, **setup.settings}
            for setup in (load(self.folder / results.SETUP, EvaluationSetup), self.setup)
        )
        if not (name := next((name for name in was | now if was.get(name) != now.get(name)), None)):
            return
        homes = [home for home in (self.folder / "tasks").iterdir() if home.is_dir()]
        if (self.folder / results.SUMMARY).exists() or any(map(_holds_work, homes)):
            raise UsageError(
                f"{self.folder} holds an evaluation whose {name} is {was.get(name)}, "
                f"not {now.get(name)}. Name another folder."
            )
        for home in homes:
            shutil.rmtree(home)
        self._write_setup()

    def _write_setup(self) -> None:
        write_whole(self.folder / results.SETUP, self.setup.model_dump_json(indent=1).encode())

    async def _result(self, task: Task) -> TaskResult:
        home = self.folder / "tasks" / task.key
        attempt = await self._attempt(task, home)
        result = TaskResult(
            id=task.id, question=task.question, group=task.group, answers=task.answers, attempt=attempt
        )
        for scorer in self.scorers:
            try:
                marks = scorer.failed() if attempt.error else await self._marks(scorer, task, attempt, home)
            except (UsageError, MissingExtraError):
                raise
            except FactboundError as error:
                result.judge_errors[scorer.name] = str(error)
            else:
                result.scores |= marks.scores
                result.details |= marks.details
        return result

    async def _attempt(self, task: Task, home: Path) -> Attempt:
        kept = home / ATTEMPT
        if kept.exists() and not (attempt := load(kept, Attempt)).passing:
            return attempt
        try:
            attempt = await self.solve(task, home)
        except (UsageError, MissingExtraError):
            raise  # such as a wrong key, which says nothing of the system under test
        except FactboundError as error:
            attempt = Attempt(error=str(error), passing=True)
        write_whole(kept, attempt.model_dump_json().encode())
        return attempt

    async def _marks(self, scorer: Scorer, task: Task, attempt: Attempt, home: Path) -> Marks:
        kept = home / f"{scorer.name}-{digest([self.judge, attempt.output, scorer.basis(task)])[:12]}.json"
        if not kept.exists():
            write_whole(kept, (await scorer.score(task, attempt, home)).model_dump_json().encode())
        return load(kept, Marks)

    def _announce(self, result: TaskResult) -> None:
        if result.attempt.error:
            self.judging.notice(f"Task {result.id} failed: {result.attempt.error}")
        for scorer, cause in result.judge_errors.items():
            self.judging.notice(f"Task {result.id} was not judged ({scorer}): {cause}")

    def _publish(self, rows: list[TaskResult], judge_usage: StageUsage) -> Summary:
        scales = {
            name: scale
            for scorer in self.scorers
            if sum(scorer.name in row.judge_errors for row in rows) <= scorer.most_unjudged * len(rows)
            for name, scale in scorer.scales.items()
        }

        def measured(name: str, among: list[TaskResult]) -> Metric | None:
            return measure(name, [row.scores[name] for row in among if name in row.scores], scales[name])

        measures = list(filter(None, (measured(name, rows) for name in scales)))
        names = sorted({row.group for row in rows})
        groups = {
            group or "other": measured(measures[0].name, [row for row in rows if row.group == group])
            for group in (names if measures and 1 < len(names) <= MOST_GROUPS else ())
        }
        summary = Summary(
            **vars(self.setup),
            judge=self.judge,
            tasks=len(rows),
            failed=sum(bool(row.attempt.error) for row in rows),
            unjudged=sum(bool(row.judge_errors) for row in rows),
            measures=measures,
            groups={group: found for group, found in groups.items() if found},
            usage=total([row.attempt.usage for row in rows]),
            judge_usage=judge_usage,
            folder=self.folder,
        )
        write_whole(self.folder / results.RESULTS, "".join(f"{r.model_dump_json()}\n" for r in rows).encode())
        write_whole(self.folder / results.PAGE, summary_page(summary, rows).encode())
        write_whole(self.folder / results.SUMMARY, summary.model_dump_json(indent=1).encode())
        return summary


def _holds_work(home: Path) -> bool:
    """An answer, or a report for which a model has been paid."""
    if (home / ATTEMPT).exists() and load(home / ATTEMPT, Attempt).output:
        return True
    for journal in home.glob(f"*/{JOURNAL_FILE}"):
        with Run(journal.parent) as run:
            if run.budget.charges:
                return True
    return False
