"""A rollout's environment: the tools of `ask`, the library without the test's sources, and the reward."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Collection, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeVar

from cachetools import LRUCache

from factbound.agent.evidence import EvidenceStore
from factbound.agent.loop import Agent
from factbound.agent.scoring import format_reward, is_correct
from factbound.agent.toolbox import Toolbox
from factbound.agent.trajectory import Trajectory
from factbound.core.documents import Document, Unread
from factbound.models.messages import Model
from factbound.retrieval.corpus import Corpus, Passage, PictureHit
from factbound.retrieval.library import Library
from factbound.runtime.concurrency import each
from factbound.runtime.journal import digest
from factbound.training.folder import DataFolder
from factbound.training.questions.question import Hop, Question

REMEMBERED_CALLS = 50_000
DEEPER = 8  # how many more results are fetched, in case the best ones are hidden

Found = TypeVar("Found", Passage, PictureHit)


class NoSources:
    """A corpus in which every search finds nothing."""

    unread: Sequence[Unread] = ()

    async def search(self, query: str, k: int) -> list[Passage]:
        return []

    async def search_pictures(self, query: str, k: int) -> list[PictureHit]:
        return []

    async def search_by_picture(self, picture: bytes, k: int) -> list[PictureHit]:
        return []

    async def document(self, source: str) -> Document:
        raise KeyError(source)

    async def original(self, source: str) -> bytes:
        raise KeyError(source)

    async def picture(self, source: str, block: int) -> bytes:
        raise KeyError(source)


class TrainingCorpus:
    """The library as `ask` searches it, less the `hidden` sources. Each distinct search is made once."""

    def __init__(self, library: Library, hidden: Collection[str] = ()) -> None:
        self._corpus = library.corpus()
        self._hidden = frozenset(hidden)
        self._results = LRUCache[str, list[Any]](REMEMBERED_CALLS)
        self._running: dict[str, asyncio.Future[list[Any]]] = {}
        self._since = 0.0
        self.unread = self._corpus.unread
        self.seconds = 0.0  # in which some search was under way

    async def search(self, query: str, k: int) -> list[Passage]:
        return await self._once(["text", query], k, lambda depth: self._corpus.search(query, depth))

    async def search_pictures(self, query: str, k: int) -> list[PictureHit]:
        return await self._once(["about", query], k, lambda depth: self._corpus.search_pictures(query, depth))

    async def search_by_picture(self, picture: bytes, k: int) -> list[PictureHit]:
        return await self._once([picture], k, lambda depth: self._corpus.search_by_picture(picture, depth))

    async def document(self, source: str) -> Document:
        return await self._corpus.document(source)

    async def original(self, source: str) -> bytes:
        return await self._corpus.original(source)

    async def picture(self, source: str, block: int) -> bytes:
        return await self._corpus.picture(source, block)

    async def _once(
        self, call: object, k: int, search: Callable[[int], Awaitable[list[Found]]]
    ) -> list[Found]:
        key = digest([call, k])
        if key in self._results:
            return self._results[key]
        if key not in self._running:
            self._since = self._since if self._running else time.perf_counter()
            self._running[key] = asyncio.ensure_future(self._searched(key, k, search))
        return await asyncio.shield(self._running[key])

    async def _searched(
        self, key: str, k: int, search: Callable[[int], Awaitable[list[Found]]]
    ) -> list[Found]:
        try:
            found = await search(k + DEEPER if self._hidden else k)
        finally:
            del self._running[key]
            self.seconds += 0 if self._running else time.perf_counter() - self._since
        self._results[key] = kept = [one for one in found if one.source.id not in self._hidden][:k]
        return kept


ACCURACY_WEIGHT, FORMAT_WEIGHT = 0.9, 0.1


class Episode(NamedTuple):
    trajectory: Trajectory
    accuracy: float
    format: float

    @property
    def reward(self) -> float:
        return ACCURACY_WEIGHT * self.accuracy + FORMAT_WEIGHT * self.format

    @property
    def solved(self) -> bool:
        return bool(self.accuracy and self.format)


@dataclass(frozen=True)
class Environment:
    """An outage of the search or of the judge is raised. It never becomes a reward of 0."""

    folder: DataFolder
    corpus: Corpus
    toolbox: Toolbox
    instructions: str
    judge: Model | None = None

    def start(self, question: Question) -> Trajectory:
        return Trajectory(
            question=question.text, pictures=tuple(self.folder.pictures_of(question)), dialect="tags"
        )

    async def step(self, model: Model, trajectory: Trajectory) -> Trajectory:
        agent = Agent(model, self.toolbox, self.instructions)
        return await agent.step(trajectory, EvidenceStore(self.corpus, trajectory.passages))

    async def score(self, question: Question, trajectory: Trajectory) -> Episode:
        correct = await is_correct(question.text, trajectory.answer, question.answers, self.judge)
        return Episode(trajectory, float(correct), format_reward(trajectory))

    async def play(self, players: Sequence[tuple[Model, Question]]) -> list[Episode]:
        """All take each turn together, so that a local model's batches are full and always the same."""
        trajectories = [self.start(question) for _, question in players]

        async def advance(number: int) -> None:
            trajectories[number] = await self.step(players[number][0], trajectories[number])

        while going := [number for number, trajectory in enumerate(trajectories) if not trajectory.ending]:
            await each(advance, going, at_once=len(going))
        return await each(lambda n: self.score(players[n][1], trajectories[n]), range(len(players)))


def handles(trajectory: Trajectory, hop: Hop) -> list[str]:
    """Of the hop's evidence, if the tools have shown all of it."""
    store, shown = (
        EvidenceStore(NoSources(), trajectory.passages),
        " ".join(seen.text for seen in trajectory.observations),
    )
    held = {span.id: span for span in store.spans}
    spans = [held[span.id] for span in hop.evidence if span.id in held]
    whole = [span for span in spans if _shown(f"[{store.handle(span)}] ", span.text, shown)]
    return [f"[{store.handle(span)}]" for span in whole] if len(whole) == len(hop.evidence) else []


def _shown(mark: str, text: str, shown: str) -> bool:
    """A response may have been cut in the middle of a sentence."""
    _, found, after = shown.partition(mark)
    length = len(" ".join(text.split()))
    return bool(found) and len(after) >= length and after[:length].count("…") <= text.count("…")
