"""DR-TTS: a tree of turns, in which every expert proposes a child of each node that is expanded."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from factbound.agent.scoring import normalise, well_formed
from factbound.agent.trajectory import Trajectory
from factbound.core.settings import ToolName
from factbound.models.messages import Model
from factbound.runtime.concurrency import each
from factbound.training.environment import Environment, handles
from factbound.training.questions.question import Question
from factbound.training.recipe import TreeRecipe


class Expert(NamedTuple):
    tool: ToolName
    model: Model
    instructions: str = ""
    brief: bool = False  # it was trained on the protocol

    def own(self, environment: Environment) -> Environment:
        """With its one tool, and prompted as it expects."""
        settings = environment.toolbox.settings.model_copy(update={"brief": self.brief})
        toolbox = replace(environment.toolbox, names=[self.tool], settings=settings)
        return replace(environment, toolbox=toolbox, instructions=self.instructions)


@dataclass(eq=False)
class _Node:
    trajectory: Trajectory
    progress: int = 0  # the question's hops whose evidence has been shown
    children: set[object] = field(default_factory=set)  # what each did, so that no two do the same
    expansions: int = 0


def suited(experts: Sequence[Expert], environment: Environment, question: Question) -> list[Expert]:
    """Those whose tool can be used on this question."""
    return [one for one in experts if one.own(environment).toolbox.offered(pictures=bool(question.picture))]


class Tree:
    """A prefix is generated once, however many leaves share it."""

    def __init__(
        self, environment: Environment, experts: Sequence[Expert], question: Question, recipe: TreeRecipe
    ) -> None:
        self._arena, self._question, self._recipe = environment, question, recipe
        self._experts = suited(experts, environment, question)
        self._open = [_Node(environment.start(question))]
        self.solutions: list[Trajectory] = []
        self.model_calls = 0

    async def search(self) -> list[Trajectory]:
        level: list[_Node] = []
        while self._experts and self._budget and len(self.solutions) < self._recipe.solutions:
            # When a descent has ended, the next starts from the most promising prefix.
            level = await self._next_level(level or [max(self._open, key=_promise)])
        return self.solutions[: self._recipe.solutions]

    @property
    def _budget(self) -> int:
        return self._recipe.nodes - self.model_calls

    async def _next_level(self, parents: Sequence[_Node]) -> list[_Node]:
        proposals = [(parent, expert) for parent in parents for expert in self._in_turn(parent)][
            : self._budget
        ]
        self.model_calls += len(proposals)
        for parent in parents:
            parent.expansions += 1

        async def propose(proposal: tuple[_Node, Expert]) -> Trajectory:
            parent, expert = proposal
            return await expert.own(self._arena).step(expert.model, parent.trajectory)

        level = []
        for (parent, _), child in zip(proposals, await each(propose, proposals), strict=True):
            if not _is_new_and_sound(child, parent):
                continue
            if not child.ending:
                level.append(_Node(child, sum(bool(handles(child, hop)) for hop in self._question.hops)))
            elif child.observations and (await self._arena.score(self._question, child)).solved:
                self.solutions.append(child)
        self._open += level
        return sorted(level, key=lambda node: -node.progress)[: self._recipe.width]

    def _in_turn(self, parent: _Node) -> list[Expert]:
        """If the budget runs out within a level, the expert whose call led here has had its turn."""
        last = parent.trajectory.observations[-1].tool if parent.trajectory.observations else None
        return sorted(self._experts, key=lambda expert: expert.tool != last)


def _promise(node: _Node) -> tuple[float, int]:
    """Each expansion counts against a node, so that none takes the whole budget. Ties go to the shortest."""
    return node.progress - (node.expansions + bool(node.trajectory.steps)) / 4, -len(node.trajectory.steps)


def _is_new_and_sound(child: Trajectory, parent: _Node) -> bool:
    """Prunes a malformed turn, a call that ran nothing, and a repeat of a sibling."""
    if len(child.steps) == len(parent.trajectory.steps):
        return False
    step = child.steps[-1]
    if step.answer is None:
        finished = f"{step.text}<tool_response></tool_response><think></think><answer>.</answer>"
        if not step.calls or not well_formed(finished) or not all(seen.queries for seen in step.observations):
            return False
    act = tuple(seen.text for seen in step.observations) if step.calls else normalise(step.answer or "")
    new = act not in parent.children
    parent.children.add(act)
    return new
