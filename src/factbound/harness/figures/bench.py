"""What every step of the studio works with."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from factbound.checking import Checker
from factbound.checking.figures.sheets import MismatchError
from factbound.core.documents import Document, Span
from factbound.core.errors import (
    UnreadableError,
)
from factbound.core.settings import VisualSettings
from factbound.harness.figures.vision import MODEL_FAULTS, PictureReading, probe, seeing
from factbound.harness.figures.visual import VisualError
from factbound.models.chat import ChatModel
from factbound.render.browser import NoBrowserError
from factbound.retrieval.corpus import Corpus, Passage, PictureHit
from factbound.runtime.run import Run

# These cost only the one visual.
VISUAL_FAULTS = (*MODEL_FAULTS, VisualError, MismatchError, UnreadableError, NoBrowserError)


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
    readings: dict[tuple[str, int], asyncio.Task[PictureReading]] = field(default_factory=dict)  # by picture
    written: set[str] = field(default_factory=set)

    _probe: asyncio.Task[None] | None = None

    async def trusted_vision(self) -> ChatModel | None:
        """The vision model, if it may choose, read and delete pictures. It is examined once."""
        vision = await seeing(self.vision)
        if vision and self.settings.examine_vision:
            self._probe = self._probe or asyncio.create_task(probe(vision))
            await self._probe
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
