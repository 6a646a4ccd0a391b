"""PTAHEval: a vision model rates a report's pictures (ICQ) and the look of its first screen (MPQ)."""

import asyncio
from collections.abc import Awaitable, Callable
from pathlib import Path
from statistics import fmean

from pydantic import BaseModel, Field

from factbound.evals.results import Attempt, Marks, Score, Task
from factbound.evals.runner import Scorer
from factbound.evals.showing import interleaved
from factbound.models.messages import Message, Model
from factbound.models.prompts import prompt
from factbound.render.browser import FIRST_SCREEN, screenshot_html
from factbound.runtime.run_folder import write_whole

SCREENSHOT_PIXELS = 2_000_000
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
