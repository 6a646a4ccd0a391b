"""Where a model tries a question: the tools of `ask`, a corpus, and the paper's reward."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from factbound.agent.evidence import EvidenceStore
from factbound.agent.loop import Agent
from factbound.agent.scoring import format_reward, is_correct
from factbound.agent.tools import Toolbox
from factbound.agent.trajectory import Trajectory
from factbound.models.messages import Model
from factbound.retrieval.corpus import Corpus
from factbound.runtime.concurrency import each
from factbound.training.folder import DataFolder
from factbound.training.questions.question import Question

ACCURACY_WEIGHT, FORMAT_WEIGHT = 0.9, 0.1


class Outcome(NamedTuple):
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
class Arena:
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

    async def score(self, question: Question, trajectory: Trajectory) -> Outcome:
        correct = await is_correct(question.text, trajectory.answer, question.answers, self.judge)
        return Outcome(trajectory, float(correct), format_reward(trajectory))

    async def play(self, players: Sequence[tuple[Model, Question]]) -> list[Outcome]:
        """All take each turn together, so that a local model's batches are full and always the same."""
        trajectories = [self.start(question) for _, question in players]

        async def advance(number: int) -> None:
            trajectories[number] = await self.step(players[number][0], trajectories[number])

        while going := [number for number, trajectory in enumerate(trajectories) if not trajectory.ending]:
            await each(advance, going, at_once=len(going))
        return await each(lambda n: self.score(players[n][1], trajectories[n]), range(len(players)))
