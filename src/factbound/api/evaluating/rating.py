"""PTAHEval of finished reports, whoever wrote them."""

import os
from collections import Counter
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path

from factbound.api.evaluating.trial import Trial
from factbound.core.errors import UnreadableError, UsageError
from factbound.evals.ptah import ptah_scorers
from factbound.evals.results import Attempt, Setup, Summary, Task
from factbound.evals.showing import HTML, MARKDOWN, Fetch, markdown_page, text_of, whole_page
from factbound.retrieval.opening import Paths, existing_paths
from factbound.runtime.concurrency import blocking
from factbound.runtime.run_folder import REPORT, load_report


async def rate_reports_async(reports: Paths, trial: Trial, *, fetch: bool = False) -> Summary:
    """Each is an HTML or Markdown file, or a run folder. `fetch` gets the pictures that they link to."""
    files = list(dict.fromkeys(_file(path) for path in existing_paths(reports)))[: trial.limit]
    if not files:
        raise UsageError("Name the reports to rate.")
    names = [path.parent.name if path.stem in ("report", "index") else path.name for path in files]
    repeats = Counter(names)
    tasks, places, contents = [], {}, {}
    async with trial.open_judge(needed=True) as bench, open_fetch(trial, fetch) as fetcher:
        for number, (name, path) in enumerate(zip(names, files, strict=True), 1):
            name = name if repeats[name] == 1 else f"{name} ({number})"
            # Our page also holds every cited passage, folded away. Its Markdown has just what is read.
            ours = path.name == "report.html" and all(
                path.with_name(n).exists() for n in (REPORT, "report.md")
            )
            page = await _page(path, fetcher)
            tasks.append(Task(name, load_report(path.parent).question if ours else name, article=page))
            places[name] = path
            contents[name] = await _page(path.with_name("report.md"), fetcher) if ours else page

        async def solve(task: Task, folder: Path) -> Attempt:
            return Attempt(link=Path(os.path.relpath(places[task.id], trial.folder)).as_posix())

        async def content(task: Task, attempt: Attempt, folder: Path) -> str:
            return contents[task.id]

        async def appearance(task: Task, attempt: Attempt, folder: Path) -> str:
            return task.article or ""

        assert bench.judge
        scorers = ptah_scorers(bench.judge, content, appearance)
        return await bench.evaluate(Setup(benchmark="ptah"), tasks, solve, scorers)


@asynccontextmanager
async def open_fetch(trial: Trial, allowed: bool) -> AsyncIterator[Fetch | None]:
    if not allowed:
        yield None
        return
    from factbound.retrieval.web.fetcher import Fetcher

    async with Fetcher(trial.settings.web) as fetcher:

        async def fetch(address: str) -> bytes:
            return (await fetcher.fetch(address))[1]

        yield fetch


def _file(path: Path) -> Path:
    if path.is_dir() and not (path := path / "report.html").is_file():
        raise UsageError(f"{path.parent} has no report.html. Name the reports' files.")
    if path.suffix.lower() not in (*HTML, *MARKDOWN):
        raise UsageError(f"{path} is neither HTML nor Markdown.")
    return path.resolve()


async def _page(path: Path, fetch: Fetch | None) -> str:
    try:
        if not (text := text_of(path)).strip():
            raise UnreadableError("it is empty.")
        return await whole_page(
            text if path.suffix.lower() in HTML else markdown_page(text), path.parent, fetch
        )
    except UnreadableError as error:
        raise UsageError(f"Cannot rate {path}: {error}") from error


rate_reports = blocking(rate_reports_async)
