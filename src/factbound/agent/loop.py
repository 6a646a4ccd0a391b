"""The one tool loop: researchers, `ask`, evaluation, tree search and training all run it."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, field, fields, replace
from typing import Any

from pydantic import BaseModel

from factbound.agent.conversation import Conversation
from factbound.agent.dialects import CALLS_A_TURN, Turn
from factbound.agent.evidence import EvidenceStore
from factbound.agent.toolbox import Toolbox, ToolUse
from factbound.agent.trajectory import Ending, Observation, Step, Trajectory
from factbound.core.errors import BudgetSpentError, ContextOverflowError, OutageError, ReplyError
from factbound.core.settings import AgentSettings
from factbound.models.chat import TextOnlyError, ToolsRefusedError, ToolsUnknownError
from factbound.models.messages import Message, Model

# Takes the answer, as text or as its type. Gives what is wrong with it, or None.
Check = Callable[[Any], Awaitable[str | None]]


@dataclass(frozen=True)
class Agent:
    model: Model
    toolbox: Toolbox = field(default_factory=Toolbox)
    instructions: str = ""
    answer_type: type[BaseModel] | None = None
    check: Check | None = None
    stage: str = "agent"

    @property
    def settings(self) -> AgentSettings:
        return self.toolbox.settings

    async def run(
        self,
        store: EvidenceStore,
        question: str,
        pictures: Sequence[bytes] = (),
        seeds: Sequence[ToolUse | Observation] = (),
        *,
        record_failures: bool = False,
    ) -> Trajectory:
        """An outage or a spent budget is raised, unless it is to be recorded or an answer would be lost."""
        trajectory = await self.start(store, question, pictures)
        try:
            trajectory = await self.start(store, question, pictures, seeds)
            while not trajectory.ending:
                trajectory = await self.step(trajectory, store)
        except (OutageError, BudgetSpentError) as error:
            if not record_failures and trajectory.answer is None:
                raise
            return _ended(trajectory, "outage" if isinstance(error, OutageError) else "budget", str(error))
        return trajectory

    async def start(
        self,
        store: EvidenceStore,
        question: str,
        pictures: Sequence[bytes] = (),
        seeds: Sequence[ToolUse | Observation] = (),
    ) -> Trajectory:
        """`seeds` are searches to make, or made already with this store, before the model's first turn."""
        dialect = self.settings.dialect or ("json" if self.answer_type else "native")
        trajectory = Trajectory(question=question, pictures=tuple(pictures), dialect=dialect)
        return await self.toolbox.seed(seeds, store, trajectory)

    async def step(self, trajectory: Trajectory, store: EvidenceStore) -> Trajectory:
        """One more turn. To branch, give each branch its own `EvidenceStore(corpus, trajectory.passages)`."""
        try:
            trajectory, step = await self._turn(trajectory)
        except (ReplyError, ContextOverflowError) as error:
            return _ended(trajectory, "no_answer" if trajectory.answer is None else "rejected", str(error))
        if step.calls:
            step = await self._with_observations(step, trajectory, store)
        elif step.answer is not None and self.check:
            answer = self.answer_type.model_validate_json(step.answer) if self.answer_type else step.answer
            step = step.model_copy(update={"feedback": await self.check(answer) or ""})
        steps = (*trajectory.steps, step)
        trajectory = trajectory.model_copy(update={"steps": steps, "passages": tuple(store.passages)})
        if step.answer is not None and not step.feedback:
            return _ended(trajectory, "answered")
        refused = sum(taken.answer is not None for taken in steps)
        if refused > self.settings.retries or len(steps) >= self.settings.turns + self.settings.retries:
            return _ended(trajectory, "rejected" if refused else "no_answer", step.feedback)
        return trajectory

    def conversation(self, trajectory: Trajectory, *, sees: bool = True) -> Conversation:
        """`.messages()` of this is the whole trajectory, as a model is trained on it."""
        tools = self.toolbox.offered(pictures=bool(trajectory.pictures)) if self.settings.turns > 1 else []
        return Conversation(
            trajectory, self.instructions, tools, self.answer_type, sees, brief=self.settings.brief
        )

    async def _turn(self, trajectory: Trajectory) -> tuple[Trajectory, Step]:
        conversation = self.conversation(trajectory, sees=await self.model.sees_pictures())
        forced = bool(conversation.tools) and self._must_answer(trajectory)
        conversation = replace(conversation, forced=forced)

        def prompt(tokens: int) -> list[Message]:
            return conversation.messages(min(tokens, self.settings.prompt_tokens or tokens))

        turn = Turn(
            self.model,
            prompt,
            () if forced else conversation.tools,
            self.answer_type,
            self.settings,
            self.stage,
        )
        try:
            step = await turn.take(trajectory.dialect)
        except TextOnlyError:
            if not conversation.sees or await self.model.sees_pictures():
                raise
            return await self._turn(trajectory)
        except ToolsRefusedError as refusal:
            if self.settings.dialect or trajectory.dialect != "native":
                raise
            dialect = "json" if isinstance(refusal, ToolsUnknownError) else "tags"
            return await self._turn(trajectory.model_copy(update={"dialect": dialect}))
        return trajectory, step.model_copy(update={"forced": forced})

    def _must_answer(self, trajectory: Trajectory) -> bool:
        """On the last turn, or after two in a row that brought nothing."""
        steps = trajectory.steps
        idle = [
            step.answer is None and not any(seen.queries for seen in step.observations) for step in steps[-2:]
        ]
        return len(steps) + 1 >= self.settings.turns or idle == [True, True]

    async def _with_observations(self, step: Step, trajectory: Trajectory, store: EvidenceStore) -> Step:
        sees, number = await self.model.sees_pictures(), len(trajectory.steps)
        calls = tuple(
            call if call.id else call.model_copy(update={"id": f"call{number:03}{place:02}"})
            for place, call in enumerate(step.calls[:CALLS_A_TURN])
        )
        seen = await self.toolbox.call(calls, store, trajectory, sees=sees)
        return step.model_copy(update={"calls": calls, "observations": tuple(seen)})


def _ended(trajectory: Trajectory, ending: Ending, error: str = "") -> Trajectory:
    return trajectory.model_copy(update={"ending": ending, "error": error})


async def run_agent(model: Model, shelf: EvidenceStore, question: str, **options: Any) -> Trajectory:
    """Makes an `Agent` and runs it. `options` are the agent's fields, and the keywords of `run`."""
    own = {each.name: options.pop(each.name) for each in fields(Agent) if each.name in options}
    return await Agent(model, **own).run(shelf, question, **options)
