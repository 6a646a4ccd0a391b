"""What every step of the studio works with."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeVar

from pydantic import BaseModel

from factbound.checking import Checker
from factbound.checking.figures.stored import MismatchError
from factbound.core.documents import Document, Span
from factbound.core.errors import (
    BudgetSpentError,
    ContextOverflowError,
    OutageError,
    ReplyError,
    UnreadableError,
    UsageError,
)
from factbound.core.settings import VisualSettings
from factbound.harness.figures.eyesight import Eyesight, examination
from factbound.harness.figures.visual import Reading, RefusedError
from factbound.models.chat import ChatModel
from factbound.models.messages import Message
from factbound.models.prompts import prompt
from factbound.render.browser import NoBrowserError
from factbound.retrieval.corpus import Corpus, Passage, PictureHit
from factbound.runtime.run import Run

PROMPTS = "factbound.harness.figures"
# None of these fails a report: the step goes on as it would with no model, and leaves a note.
MODEL_FAULTS = (OutageError, ReplyError, BudgetSpentError, ContextOverflowError, UsageError)
# And these cost only the one visual.
VISUAL_FAULTS = (*MODEL_FAULTS, RefusedError, MismatchError, UnreadableError, NoBrowserError)

Answer = TypeVar("Answer", bound=BaseModel)


@dataclass
class Bench:
    corpus: Corpus
    run: Run
    folder: Path
    settings: VisualSettings
    checker: Checker
    vision: ChatModel | None
    language: str
    question: str
    searches: dict[str, asyncio.Task[list[PictureHit]]] = field(default_factory=dict)
    answers: asyncio.Task[list[Passage]] | None = None  # to the question itself
    readings: dict[tuple[str, int], asyncio.Task[Reading]] = field(default_factory=dict)  # by picture
    written: set[str] = field(default_factory=set)

    _examination: asyncio.Task[None] | None = None

    async def trusted_vision(self) -> ChatModel | None:
        """The vision model, if it may choose, read and delete pictures. It is examined once."""
        vision = await seeing(self.vision)
        if vision and self.settings.examine_vision:
            self._examination = self._examination or asyncio.create_task(examine(vision))
            await self._examination
        return vision

    async def documents(self, spans: Sequence[Span]) -> dict[str, Document]:
        return {
            source: await self.corpus.document(source) for source in dict.fromkeys(s.source for s in spans)
        }

    def store(self, name: str, data: bytes) -> str:
        """Write a figure's file, and return its path within the run folder."""
        file = f"figures/{name}"
        (self.folder / "figures").mkdir(parents=True, exist_ok=True)
        (self.folder / file).write_bytes(data)
        self.written.add(file)
        return file


async def look(
    vision: ChatModel,
    template: str,
    pictures: Sequence[bytes],
    answer: type[Answer],
    *,
    max_tokens: int,
    stage: str = "visuals",
    **values: object,
) -> Answer:
    message = Message("user", prompt(PROMPTS, template, **values), tuple(pictures))
    return await vision.structured([message], answer, stage=stage, max_tokens=max_tokens)


async def seeing(vision: ChatModel | None) -> ChatModel | None:
    """One model serves every role by default, so the vision role may be blind."""
    return vision if vision and await vision.sees_pictures() else None


async def examine(vision: ChatModel) -> None:
    if not (await look(vision, "eyesight", [examination()], Eyesight, max_tokens=60)).is_right:
        raise ReplyError(
            f"The vision model {vision.name} misread a simple chart, so its judgement is not used."
        )
