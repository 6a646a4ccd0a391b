"""PTAHEval: a vision model rates any report's pictures (ICQ) and the look of its first screen (MPQ)."""

import asyncio
import os
from collections import Counter
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from pathlib import Path
from statistics import fmean

from pydantic import BaseModel, Field

from factbound.core.errors import UnreadableError, UsageError
from factbound.evals.report_files import (
    HTML,
    MARKDOWN,
    Fetch,
    interleaved,
    markdown_page,
    text_of,
    whole_page,
)
from factbound.evals.results import Attempt, EvaluationSetup, Marks, Score, Summary, Task
from factbound.evals.runner import Scorer
from factbound.evals.trial import Trial
from factbound.models.messages import Message, Model
from factbound.models.prompts import prompt
from factbound.render.browser import FIRST_SCREEN, screenshot_html
from factbound.retrieval.opening import Paths, existing_paths
from factbound.runtime.concurrency import blocking
from factbound.runtime.run_folder import REPORT, load_report, write_whole

SCREENSHOT = "screenshot.png"

# A task's report as HTML that needs no other file.
Page = Callable[[Task, Attempt, Path], Awaitable[str]]


class Rating(BaseModel):
    reason: str
    score: int = Field(ge=1, le=5)


class ContentQuality(BaseModel):
    visual_clarity: Rating
    cross_modal_alignment: Rating
    information_complementarity: Rating
    evidentiary_support: Rating


class PresentationQuality(BaseModel):
    density_legibility_balance: Rating
    informational_saliency: Rating
    visual_encoding_diversity: Rating
    visual_ergonomics: Rating


def ptah_scorers(judge: Model, content: Page, appearance: Page) -> list[Scorer]:
    async def icq(task: Task, attempt: Attempt, folder: Path) -> Marks:
        report, pictures = await asyncio.to_thread(interleaved, await content(task, attempt, folder))
        text = prompt(__package__, "icq", report=report, pictures=len(pictures))
        messages = [Message("user", text, tuple(pictures))]
        return _marks("ICQ", await judge.structured(messages, ContentQuality, stage="icq", max_tokens=1200))

    async def mpq(task: Task, attempt: Attempt, folder: Path) -> Marks:
        screenshot = await screenshot_html(await appearance(task, attempt, folder), height=FIRST_SCREEN)
        write_whole(folder / SCREENSHOT, screenshot)
        messages = [Message("user", prompt(__package__, "mpq"), (screenshot,))]
        return _marks(
            "MPQ", await judge.structured(messages, PresentationQuality, stage="mpq", max_tokens=1200)
        )

    return [
        Scorer("icq", _scales("ICQ", ContentQuality), icq),
        Scorer("mpq", _scales("MPQ", PresentationQuality), mpq),
    ]


def _scales(name: str, schema: type[BaseModel]) -> dict[str, tuple[float, float]]:
    return dict.fromkeys([name, *(field.replace("_", " ") for field in schema.model_fields)], (1, 5))


def _marks(name: str, ratings: BaseModel) -> Marks:
    values = {field.replace("_", " "): rating.score for field, rating in ratings}
    scores = {label: Score(value=value) for label, value in ({name: fmean(values.values())} | values).items()}
    return Marks(scores=scores, details={name.lower(): ratings.model_dump()})


async def rate_reports_async(reports: Paths, trial: Trial, *, fetch: bool = False) -> Summary:
    """Each is an HTML or Markdown file, or a run folder. `fetch` gets the pictures that they link to."""
    files = list(dict.fromkeys(_file(path) for path in existing_paths(reports)))[: trial.limit]
    if not files:
        raise UsageError("Name the reports to rate.")
    names = [path.parent.name if path.stem in ("report", "index") else path.name for path in files]
    repeats = Counter(names)
    tasks, places, contents = [], {}, {}
    async with trial.open_judge(needed=True) as evaluator, open_fetch(trial, fetch) as fetcher:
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

        assert evaluator.judge
        scorers = ptah_scorers(evaluator.judge, content, appearance)
        return await evaluator.evaluate(EvaluationSetup(benchmark="ptah"), tasks, solve, scorers)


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
