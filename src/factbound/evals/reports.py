"""DeepResearch Bench and DeepConsult: reports are written, or given, and then scored."""

import asyncio
import csv
import io
import json
from collections.abc import Awaitable, Callable, Sequence
from contextlib import AsyncExitStack
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, get_args
from urllib.parse import unquote

from factbound.core.documents import Document
from factbound.core.errors import UnreadableError, UsageError
from factbound.core.report import Report, Status
from factbound.core.settings import Hook
from factbound.evals.fact import fact_scorer
from factbound.evals.ptah import open_fetch, ptah_scorers
from factbound.evals.reference import consult_scorer, load_rubrics, race_scorer
from factbound.evals.report_files import markdown_page, text_of, whole_page
from factbound.evals.results import Attempt, EvaluationSetup, Summary, Task, load_evaluation
from factbound.evals.runner import Scorer
from factbound.evals.sets import DEEP_CONSULT, DEEP_RESEARCH_BENCH, load_tasks, with_articles
from factbound.evals.trial import Evaluator, Trial
from factbound.models.chat import RoleModels
from factbound.reading import load_document
from factbound.retrieval.opening import Place, existing_paths
from factbound.runtime.configuration import changed
from factbound.runtime.run import Run, total
from factbound.runtime.run_folder import load_report, write_whole

COLUMNS = {"drb": DEEP_RESEARCH_BENCH, "deepconsult": DEEP_CONSULT}
SCORES = {"drb": ("race", "fact", "ptah"), "deepconsult": ("pairwise", "fact", "ptah")}
ABLATIONS: dict[str, dict[str, Any]] = {
    "verifier": {"gates": False},
    "hooks": {"skip_hooks": get_args(Hook)},
    "images": {"pictures": False},
}
RUN = "run"

# The system under test: writes a report on a question into a run folder, or finishes the one there.
WriteReport = Callable[[Trial, str, Path], Awaitable[Report]]


async def score_reports(
    write: WriteReport,
    benchmark: str,
    data: Place,
    trial: Trial,
    *,
    references: Place | None = None,
    criteria: Place | None = None,
    articles: Place | None = None,
    scores: Sequence[str] | None = None,
    without: Sequence[str] = (),
    fetch: bool = False,
) -> Summary:
    """`benchmark` is drb or deepconsult. With `articles`, those are scored and no report is written."""
    if benchmark not in COLUMNS:
        raise UsageError(f"There is no report benchmark {benchmark}. They are: {', '.join(COLUMNS)}.")
    if unknown := [*(set(without) - set(ABLATIONS)), *(set(scores or ()) - set(SCORES[benchmark]))]:
        raise UsageError(f"{min(unknown)} is not an ablation or a score of {benchmark}.")
    tasks = load_tasks(COLUMNS[benchmark], existing_paths(data)[0], limit=trial.limit)
    for path, as_reference in ((references, True), (articles, False)):
        tasks = with_articles(tasks, existing_paths(path)[0], as_reference=as_reference) if path else tasks
    given = all(task.article is not None for task in tasks)
    if given and without:
        raise UsageError("An ablation changes how reports are written, and these are already written.")
    if scores is None:
        compared = criteria or any(task.reference for task in tasks)
        scores = [SCORES[benchmark][0]] if compared else []
        scores += ["fact"] if benchmark == "drb" and trial.judge_settings() else []
    if {"race", "pairwise"} & set(scores) and (lacking := [task.id for task in tasks if not task.reference]):
        raise UsageError(f"Task {lacking[0]} has no reference report. Name their file: --references FILE.")
    if "race" in scores and not criteria:
        raise UsageError("RACE needs the benchmark's criteria.jsonl: --criteria FILE.")
    rubrics = load_rubrics(existing_paths(criteria)[0], tasks) if criteria and "race" in scores else {}
    for name in without:
        trial = replace(trial, settings=changed(trial.settings, report=ABLATIONS[name]))
    async with trial.open_judge(needed=bool(scores) or given) as evaluator, AsyncExitStack() as stack:
        scorers: list[Scorer] = []
        if judge := evaluator.judge:
            scorers += [race_scorer(judge, rubrics)] if "race" in scores else []
            scorers += [consult_scorer(judge)] if "pairwise" in scores else []
            scorers += [await _fact(evaluator, stack, stored=not given)] if "fact" in scores else []
            scorers += await _ptah(evaluator, stack, fetch) if "ptah" in scores else []
        setup = EvaluationSetup(benchmark=benchmark) if given else await _setup(benchmark, trial)
        solve = partial(_given, trial) if given else partial(_written, write, trial)
        summary = await evaluator.evaluate(setup, tasks, solve, scorers)
    _write_submission(benchmark, trial.folder, tasks)
    return summary


async def _setup(benchmark: str, trial: Trial) -> EvaluationSetup:
    async with RoleModels(trial.settings, Run()) as models:
        if writer := models.get("writer"):
            await writer.context_tokens()  # or every task would fail, one by one
    report = trial.settings.report
    return trial.setup(benchmark, "writer", **report.model_dump() | {"skip_hooks": sorted(report.skip_hooks)})


async def _given(trial: Trial, task: Task, folder: Path) -> Attempt:
    if not task.article:
        return Attempt(error="No report was given.")
    write_whole(folder / "article.md", task.article.encode(errors="replace"))
    return Attempt(output=text_of(folder / "article.md"), link=trial.link(folder / "article.md"))


async def _written(write: WriteReport, trial: Trial, task: Task, folder: Path) -> Attempt:
    run = folder / RUN
    report = await write(trial, task.question, run)
    empty = report.status is Status.NO_EVIDENCE or not (report.claims or report.sections)
    return Attempt(
        output="" if empty else text_of(run / "report.md"),
        error=(" ".join(report.gaps) or "The sources gave no evidence.") if empty else "",
        passing=any(gap.startswith("Outage") for gap in report.gaps),
        link=trial.link(run / "report.html"),
        usage=total([report.usage]),
    )


async def _fact(evaluator: Evaluator, stack: AsyncExitStack, *, stored: bool) -> Scorer:
    """Our own runs hold the pages that they cite, so an offline evaluation stays offline."""
    assert evaluator.judge
    if stored:
        return fact_scorer(
            evaluator.judge, lambda address, folder: asyncio.to_thread(_stored, address, folder / RUN)
        )
    from factbound.retrieval.web import WebCorpus

    web = await stack.enter_async_context(WebCorpus(evaluator.trial.settings.web, evaluator.run))
    return fact_scorer(evaluator.judge, lambda address, folder: web.read(address))


def _stored(address: str, run: Path) -> Document:
    for source in load_report(run).sources:
        if unquote(address) in (unquote(source.location.partition("#")[0]), source.title):
            return load_document(run, source.id)
    raise UnreadableError("it is not among the report's sources")


async def _ptah(evaluator: Evaluator, stack: AsyncExitStack, fetch: bool) -> list[Scorer]:
    fetcher = await stack.enter_async_context(open_fetch(evaluator.trial, fetch))

    async def content(task: Task, attempt: Attempt, folder: Path) -> str:
        return await whole_page(markdown_page(attempt.output), folder / RUN, fetcher)

    async def appearance(task: Task, attempt: Attempt, folder: Path) -> str:
        return await content(task, attempt, folder) if task.article else text_of(folder / RUN / "report.html")

    assert evaluator.judge
    return ptah_scorers(evaluator.judge, content, appearance)


def _write_submission(benchmark: str, folder: Path, tasks: Sequence[Task]) -> None:
    """In the shape that the benchmark's own scripts read. A failed task has an empty report."""
    texts = [row.attempt.output for row in load_evaluation(folder)[1]]
    if benchmark == "drb":
        rows = [
            {"id": int(task.id) if task.id.isdecimal() else task.id, "prompt": task.question, "article": text}
            for task, text in zip(tasks, texts, strict=True)
        ]
        lines = "".join(f"{json.dumps(row, ensure_ascii=False)}\n" for row in rows)
        write_whole(folder / "submission.jsonl", lines.encode())
        return
    table = io.StringIO()
    cells = [(task.question, task.reference, text) for task, text in zip(tasks, texts, strict=True)]
    csv.writer(table).writerows(
        [("question", "baseline_answer", "candidate_answer"), *(map(_inert, c) for c in cells)]
    )
    write_whole(folder / "submission.csv", table.getvalue().encode(errors="replace"))


def _inert(cell: str) -> str:
    """A spreadsheet would take it for a formula. Markdown ignores the space."""
    return f" {cell}" if cell.startswith(("=", "+", "-", "@", "\t", "\r")) else cell
