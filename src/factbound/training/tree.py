"""DR-TTS: a tree of turns, in which every expert proposes a child of each node that is expanded.

The search learns nothing of the answer but whether a leaf is right, unless the recipe has `use_evidence`.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from factbound.agent.scoring import normalise, well_formed
from factbound.agent.trajectory import Step, Trajectory
from factbound.core.settings import ToolName
from factbound.models.messages import Model
from factbound.runtime.concurrency import each
from factbound.training.environment import Environment, handles
from factbound.training.questions.question import Question
from factbound.training.recipe import TreeRecipe

CALL_COST = 0.25  # of a step or an expansion, where showing one hop's evidence is worth 1


class Expert(NamedTuple):
    tool: ToolName
    model: Model
    instructions: str = ""
    brief: bool = False  # it was trained on the protocol

    def suits(self, environment: Environment, question: Question) -> bool:
        """Whether its tool can be used on this question."""
        return bool(self._own(environment).toolbox.offered(pictures=bool(question.picture)))

    async def propose(self, environment: Environment, parent: Trajectory) -> Trajectory | None:
        """The trajectory after one more turn, or None if that is malformed or its call ran nothing."""
        child = await self._own(environment).step(self.model, parent)
        return child if len(child.steps) > len(parent.steps) and _is_sound(child.steps[-1]) else None

    def _own(self, environment: Environment) -> Environment:
        """The environment with this expert's one tool, and the prompt that it expects."""
        settings = environment.toolbox.settings.model_copy(update={"brief": self.brief})
        toolbox = replace(environment.toolbox, names=[self.tool], settings=settings)
        return replace(environment, toolbox=toolbox, instructions=self.instructions)


@dataclass(eq=False)
class _Node:
    trajectory: Trajectory
    value: float = 0
    outcomes: set[object] = field(default_factory=set)  # of its children, so that no two are the same
    expansions: int = 0

    @property
    def priority(self) -> tuple[float, int]:
        """Each expansion counts against it, so that no node takes every call. Ties go to the shortest."""
        return self.value - CALL_COST * self.expansions, -len(self.trajectory.steps)


class Tree:
    """The search for one question. A prefix is generated once, however many leaves share it."""

    def __init__(
        self, environment: Environment, experts: Sequence[Expert], question: Question, recipe: TreeRecipe
    ) -> None:
        self._environment, self._question, self._recipe = environment, question, recipe
        self._experts = [expert for expert in experts if expert.suits(environment, question)]
        self._open = [_Node(environment.start(question))]
        self._solutions: list[Trajectory] = []
        self.model_calls = 0

    async def search(self) -> list[Trajectory]:
        """Right trajectories: as many as the recipe asks for, or as its model calls could find."""
        level: list[_Node] = []
        while self._experts and self._calls_left and len(self._solutions) < self._recipe.solutions:
            # When a descent has ended, the next starts from the best prefix.
            level = await self._next_level(level or [max(self._open, key=lambda node: node.priority)])
        return self._solutions[: self._recipe.solutions]

    @property
    def _calls_left(self) -> int:
        return self._recipe.nodes - self.model_calls

    async def _next_level(self, parents: Sequence[_Node]) -> list[_Node]:
        proposals = [(parent, expert) for parent in parents for expert in self._in_turn(parent)]
        del proposals[self._calls_left :]
        self.model_calls += len(proposals)
        for parent in parents:
            parent.expansions += 1
        level = []
        for (parent, _), child in zip(proposals, await each(self._propose, proposals), strict=True):
            if not child or (outcome := _outcome(child.steps[-1])) in parent.outcomes:
                continue
            parent.outcomes.add(outcome)
            if not child.ending:
                level.append(_Node(child, self._value(child)))
            elif await is_solution(self._environment, self._question, child):
                self._solutions.append(child)
        self._open += level
        return sorted(level, key=lambda node: -node.value)[: self._recipe.width]

    async def _propose(self, proposal: tuple[_Node, Expert]) -> Trajectory | None:
        parent, expert = proposal
        return await expert.propose(self._environment, parent.trajectory)

    def _in_turn(self, parent: _Node) -> list[Expert]:
        """The expert whose call led here comes first, in case the budget runs out within a level."""
        last = parent.trajectory.observations[-1].tool if parent.trajectory.observations else None
        return sorted(self._experts, key=lambda expert: expert.tool != last)

    def _value(self, trajectory: Trajectory) -> float:
        if not self._recipe.use_evidence:
            return 0
        return hops_shown(self._question, trajectory) - CALL_COST * len(trajectory.steps)


def hops_shown(question: Question, trajectory: Trajectory) -> int:
    """For how many of the question's hops the tools have shown the known evidence."""
    return sum(bool(handles(trajectory, hop)) for hop in question.hops)


async def is_solution(environment: Environment, question: Question, trajectory: Trajectory) -> bool:
    """Whether it is right and well formed, and searched first: a lucky guess would teach guessing."""
    return bool(trajectory.observations) and (await environment.score(question, trajectory)).solved


def _is_sound(step: Step) -> bool:
    if step.answer is not None:
        return True
    finished = f"{step.text}<tool_response></tool_response><think></think><answer>.</answer>"
    return bool(step.calls) and well_formed(finished) and all(seen.queries for seen in step.observations)


def _outcome(step: Step) -> object:
    """What a turn brought: the tools' responses, or an answer."""
    return tuple(seen.text for seen in step.observations) if step.calls else normalise(step.answer or "")
