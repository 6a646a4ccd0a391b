"""Solved questions for SFT: demonstrations and tree search, made in this process or on Ray."""

import json
import os
from collections.abc import Mapping, Sequence
from contextlib import AsyncExitStack, nullcontext
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any, cast

from pydantic import BaseModel

from factbound.agent.citations import unmark
from factbound.agent.dialects import tool_call
from factbound.agent.evidence import EvidenceStore
from factbound.agent.tools import LENS
from factbound.agent.trajectory import Trajectory
from factbound.core.errors import ReplyError, UsageError
from factbound.core.settings import AgentSettings, ModelSettings, ToolName
from factbound.models.chat import ChatModel
from factbound.models.messages import Model, Prompt, Reply, Schema, ToolCall, ToolSpec
from factbound.models.prompts import prompt
from factbound.retrieval.library.workers import ThisProcess, ray_cluster
from factbound.retrieval.opening import Place
from factbound.runtime.concurrency import each, wait_for
from factbound.runtime.events import Event, Listener, ignore
from factbound.runtime.journal import digest
from factbound.runtime.run import Run
from factbound.training.environment import Environment, TrainingCorpus, handles
from factbound.training.folder import Examples, Solution
from factbound.training.policy.card import CARD, card_of, require_extra
from factbound.training.questions.question import Question
from factbound.training.tree import Expert, Tree
from factbound.training.workspace import Workspace

TEACHER_TRIES = 2
CHUNK = 64  # questions that are under way together, and kept together
THOUGHTS: dict[ToolName, str] = {
    "text_search": "I need a passage.",
    "image_search_by_text_query": "I need a picture.",
    "image_search_by_lens": "I need this picture's page.",
}


class _FixedReply:
    """A model that says one given thing."""

    def __init__(self, thought: str, text: str) -> None:
        self._reply = Reply(thought=thought, text=text)

    async def sees_pictures(self) -> bool:
        return True

    async def complete(
        self, messages: Prompt, *, stage: str, max_tokens: int, tools: Sequence[ToolSpec] = ()
    ) -> Reply:
        return self._reply

    async def structured(
        self, messages: Prompt, schema: type[Schema], *, stage: str, max_tokens: int
    ) -> Schema:
        raise ReplyError("A script gives no structured replies.")


async def scripted(environment: Environment, question: Question) -> list[Solution]:
    """Each hop's search and the answer; nothing if the evidence isn't shown, which would teach guessing."""
    trajectory = environment.start(question)
    for hop in question.hops:
        if not handles(trajectory, hop) and not trajectory.ending:
            arguments = json.dumps({"query_list": [hop.query] if hop.query else []}, ensure_ascii=False)
            call = tool_call(ToolCall(name=hop.tool, arguments=arguments))
            trajectory = await environment.step(
                _FixedReply(THOUGHTS.get(hop.tool, "I need more."), call), trajectory
            )
        if trajectory.ending or not handles(trajectory, hop):
            return []
    cited = "".join(handles(trajectory, question.hops[-1]))
    answer = _FixedReply("I have the answer.", f"<answer>{question.answers[0]} {cited}</answer>")
    outcome = await environment.score(question, await environment.step(answer, trajectory))
    return [Solution(question=question.id, made_by="script", trajectory=outcome.trajectory)] * outcome.solved


async def taught(environment: Environment, teacher: Model, question: Question) -> list[Solution]:
    """The teacher's first trajectory that is right, well formed and rests on its searches, if it has one."""
    # A teacher has not been trained on the protocol, and needs it spelt out.
    settings = environment.toolbox.settings
    room = max(settings.reply_tokens, AgentSettings().reply_tokens)
    spelt_out = settings.model_copy(update={"brief": False, "reply_tokens": room})
    environment = replace(
        environment,
        toolbox=replace(environment.toolbox, settings=spelt_out),
        instructions=prompt("factbound.training", "teacher", turns=settings.turns),
    )
    for _ in range(TEACHER_TRIES):
        (outcome,) = await environment.play([(teacher, question)])
        if outcome.solved and _rests_on_searches(outcome.trajectory, question, environment):
            return [Solution(question=question.id, made_by="teacher", trajectory=outcome.trajectory)]
    return []


def _rests_on_searches(trajectory: Trajectory, question: Question, environment: Environment) -> bool:
    """Whether it looked its picture up and cites what it was shown. A student lacks the teacher's memory."""
    needs_lens = LENS in question.tools and LENS in environment.toolbox.names
    if needs_lens and all(seen.tool != LENS for seen in trajectory.observations):
        return False
    marks = [mark for _, mark in unmark(trajectory.answer or "").marks]
    return bool(EvidenceStore(environment.corpus, trajectory.passages).cited(marks))


class Solved(BaseModel):
    """How many questions were tried and solved, and the file that holds the trajectories."""

    file: Path
    questions: int
    solved: int
    trajectories: int


def make_demonstrations(
    work: Workspace, *, most: int | None = None, ray: str | None = None, listener: Listener = ignore
) -> Solved:
    """From the model of the `agent` role as teacher or, with none, scripted from each question's evidence."""
    return _solve(_Solver(work, {}), "demonstrations", most, ray, listener)


def search_trees(
    work: Workspace,
    experts: Place | Mapping[str, str],
    *,
    most: int | None = None,
    ray: str | None = None,
    listener: Listener = ignore,
) -> Solved:
    """`experts` is the folder of `train experts`, or for each tool a trained folder, NAME or NAME@URL."""
    named = dict(experts) if isinstance(experts, Mapping) else experts_in(Path(experts))
    if unknown := [tool for tool in named if tool not in work.recipe.tools]:
        raise UsageError(f"{unknown[0]} is not among the recipe's tools: {', '.join(work.recipe.tools)}.")
    if not named:
        raise UsageError("Name the experts: --experts DIR, or --expert TOOL=MODEL.")
    for name in named.values():
        if os.path.isdir(name) and not card_of(name):  # noqa: PTH112
            raise UsageError(f"{name} holds no finished training.")
    return _solve(_Solver(work, named), "trajectories", most, ray, listener)


def experts_in(folder: Path) -> dict[str, str]:
    """Each tool's last finished stage."""
    folder = folder.expanduser().absolute()
    cards = [card for stage in ("sft", "grpo") for card in sorted(folder.glob(f"*/{stage}/{CARD}"))]
    if not cards:
        raise UsageError(f"{folder} holds no finished expert. Make them with: factbound train experts")
    return {card.parents[1].name: str(card.parent) for card in cards}


def _solve(
    solver: "_Solver", name: Examples, most: int | None, ray: str | None, listener: Listener
) -> Solved:
    """Tries the training questions that the journal lacks, and writes all that are solved."""
    work, budget = solver.work, solver.work.settings.budget
    if ray and budget.model_dump(exclude_none=True):
        raise UsageError("Caps on time, tokens and cost cannot be kept across Ray's workers.")
    questions, setup = work.questions("train", most), digest(solver.setup())
    with Run(work.folder.journal(name), budget, listener) as run:
        found = {one.id: run.journal.replay(name, [setup, one.id], list[Solution]) for one in questions}
        waiting = [question for question in questions if found[question.id] is None]
        chunks = [waiting[start : start + CHUNK] for start in range(0, len(waiting), CHUNK)]
        with ray_cluster(ray) if ray and chunks else nullcontext(ThisProcess()) as workers:
            solve = partial(solver, run=None if workers.remote else run)
            for chunk, results in zip(chunks, workers.map(solve, chunks), strict=True):
                for question, solutions in zip(chunk, results, strict=True):
                    run.journal.record(name, [setup, question.id], solutions, list[Solution])
                    found[question.id] = solutions
                done = sum(solutions is not None for solutions in found.values())
                listener(Event(kind="section", message="Questions tried:", done=done, total=len(found)))
    rows = [solution for solutions in found.values() for solution in solutions or ()]
    file, solved = work.folder.write_rows(name, rows), sum(map(bool, found.values()))
    return Solved(file=file, questions=len(questions), solved=solved, trajectories=len(rows))


@dataclass
class _Solver:
    """Solves a chunk of questions. On Ray it is sent before it has opened anything."""

    work: Workspace
    experts: dict[str, str]
    _corpus: TrainingCorpus | None = None
    _local: dict[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        library = self.work.library and Path(self.work.library).expanduser().absolute()
        self.work = replace(self.work, data=self.work.folder.path, library=library)

    def setup(self) -> object:
        """What a kept result depends on."""
        recipe, settings = self.work.recipe, self.work.settings
        cards = [Path(name) / CARD for name in self.experts.values() if card_of(name)]
        return [
            recipe.model_dump(include={"instructions", "tools", "agent", "seed"}),
            [recipe.tree, self.experts, [card.stat().st_mtime_ns for card in cards]]
            if self.experts
            else None,
            None if self.experts else prompt("factbound.training", "teacher", turns=0),
            [settings.model_for("agent").name, settings.model_for("judge").name],
            self.work.folder.summary().test_sources,
            sorted(self.work.open_library().locations()),
        ]

    def __call__(self, questions: Sequence[Question], run: Run | None) -> list[list[Solution]]:
        return wait_for(self._solved(questions, run or Run()))

    async def _solved(self, questions: Sequence[Question], run: Run) -> list[list[Solution]]:
        self._corpus = self._corpus or self.work.engine("train")
        async with (
            self.work.environment(self._corpus, run) as (environment, models),
            AsyncExitStack() as stack,
        ):
            run.budget.check_time()
            if self.experts:
                experts = [await self._expert(tool, run, stack) for tool in self.experts]
                return await each(partial(self._searched, environment, experts), questions, at_once=CHUNK)
            if teacher := models.get("agent"):
                return await each(partial(taught, environment, teacher), questions, at_once=CHUNK)
            return await each(partial(scripted, environment), questions)

    async def _searched(
        self, environment: Environment, experts: Sequence[Expert], question: Question
    ) -> list[Solution]:
        found = await Tree(environment, experts, question, self.work.recipe.tree).search()
        return [Solution(question=question.id, made_by="tree", trajectory=trajectory) for trajectory in found]

    async def _expert(self, tool: str, run: Run, stack: AsyncExitStack) -> Expert:
        recipe, name = self.work.recipe, self.experts[tool]
        if card := card_of(name):
            require_extra("A trained expert")
            from factbound.training.policy.local_model import open_local

            if not self._local:
                names = [name for name in self.experts.values() if card_of(name)]
                self._local = dict(
                    zip(names, open_local(names, recipe.precision, recipe.generation_batch), strict=True)
                )
            model = replace(self._local[name], temperature=recipe.tree.temperature, run=run)
            return Expert(cast(ToolName, tool), model, card.instructions, card.agent.brief)
        name, at, address = name.partition("@http")
        served = {"name": name, **({"base_url": f"http{address}"} if at else {})}
        try:
            role = ModelSettings.model_validate(served)
        except ValueError:
            raise UsageError(f"The expert for {tool} must be a trained folder, NAME or NAME@URL.") from None
        settings = self.work.settings.model_copy(update={"roles": {"agent": role}}).model_for("agent")
        return Expert(cast(ToolName, tool), await stack.enter_async_context(ChatModel(settings, run)))
