"""Short questions, answered by the tool loop alone or by `ask`, and scored by match and by a judge."""

import asyncio
import re
from collections.abc import Awaitable, Callable, Mapping, Sequence
from contextlib import AsyncExitStack
from dataclasses import replace
from pathlib import Path
from typing import Any, get_args

from factbound.agent.answers import Answer
from factbound.agent.evidence import EvidenceStore
from factbound.agent.loop import Agent
from factbound.agent.scoring import exact_match, is_correct, normalise
from factbound.agent.toolbox import Toolbox
from factbound.agent.tools import for_model
from factbound.core.errors import UnreadableError, UsageError
from factbound.core.report import Status
from factbound.core.settings import AgentSettings, Settings, ToolName
from factbound.evals.page import trajectory_page
from factbound.evals.results import Attempt, Marks, Score, Summary, Task
from factbound.evals.runner import Scorer
from factbound.evals.sets import NOT_ANSWERABLE, QUESTION_SETS, load_tasks
from factbound.evals.trial import Trial
from factbound.models.chat import RoleModels
from factbound.models.messages import Model
from factbound.models.prompts import prompt
from factbound.reading.files import read_within
from factbound.retrieval.corpus import CombinedCorpus
from factbound.retrieval.opening import Place, existing_paths, open_sources
from factbound.runtime.run import Run, total
from factbound.runtime.run_folder import write_whole
from factbound.training.policy.card import open_trained, served_only

Ask = Callable[..., Awaitable[Answer]]  # `factbound.ask_async`

TOOLS: tuple[ToolName, ...] = get_args(ToolName)
# Only answers that don't match reach the judge, so leaving out its failures flatters the rest.
MOST_UNJUDGED = 0.01
NO_ANSWER = "The model gave no answer."
PICTURE_PIXELS = 4_000_000
_NUMBER = re.compile(r"-?\d*\.?\d+")
_WHOLE = re.compile(r"(?<=\d)\.0$")


def answer_scorers(judge: Model | None) -> list[Scorer]:
    """Apart, so that a judge that fails leaves the exact matches standing."""

    async def judged(task: Task, attempt: Attempt, folder: Path) -> Marks:
        accepted = [
            *task.answers,
            *(f"any value from {low:.10g} to {high:.10g}" for low, high in task.ranges),
        ]
        right = matches(task, attempt.output) or await is_correct(
            task.question, attempt.output, accepted, judge
        )
        return Marks(scores={"accuracy": Score(value=100 * right)})

    async def matched(task: Task, attempt: Attempt, folder: Path) -> Marks:
        return Marks(scores={"exact match": Score(value=100 * matches(task, attempt.output))})

    def basis(task: Task) -> object:
        return [task.answers, task.ranges]

    match = Scorer("match", {"exact match": (0, 100)}, matched, basis)
    return (
        [Scorer("answer", {"accuracy": (0, 100)}, judged, basis, most_unjudged=MOST_UNJUDGED), match]
        if judge
        else [match]
    )


def matches(task: Task, answer: str) -> bool:
    """Only a bare number is held against a range: "3 million" or "3 miles" is for the judge."""
    number = _NUMBER.fullmatch(normalise(answer))
    within = number is not None and any(low <= float(number[0]) <= high for low, high in task.ranges)
    # A spreadsheet saves 1987 as 1987.0 once its column holds a fraction.
    return within or exact_match(_WHOLE.sub("", answer), [_WHOLE.sub("", each) for each in task.answers])


async def score_answers(
    ask: Ask,
    benchmark: str,
    trial: Trial,
    *,
    data: Place | None = None,
    images: Place | None = None,
    split: str | None = None,
    tools: Sequence[str] | None = None,
    checked: bool = False,
) -> Summary:
    """`data` is a local copy of the set, and `images` the folder of its pictures. `tools` may be empty.

    With `checked`, the questions go to `ask`, with all its tools and checks, and not to the tool loop alone.
    """
    benchmark = benchmark.casefold()
    if not trial.settings.model_for("agent").name:
        raise UsageError("Name the model that answers: --model NAME.")
    if checked and tools is not None:
        raise UsageError("--checked uses every tool of `factbound ask`. Leave out --tools.")
    tasks = await asyncio.to_thread(_tasks, benchmark, data, images, split, trial.limit)
    files = _documents(tasks, trial.sources["docs"])
    if checked:
        return await _by_ask(ask, benchmark, trial, tasks, files)
    return await _by_tool_loop(benchmark, trial, tasks, files, tools)


async def _by_ask(
    ask: Ask, benchmark: str, trial: Trial, tasks: Sequence[Task], files: Mapping[str, Path]
) -> Summary:
    async def solve(task: Task, folder: Path) -> Attempt:
        sources = {"docs": files[task.document]} if task.document else trial.sources
        pictures = await asyncio.to_thread(_pictures, task)
        answer = await ask(task.question, images=pictures, settings=trial.settings, **sources)
        write_whole(folder / "answer.json", answer.model_dump_json().encode())
        # Finding nothing is an answer, unless the search was cut short.
        failed = not answer.answer and answer.status is Status.PARTIAL
        return Attempt(
            output="" if failed else answer.answer or NOT_ANSWERABLE,
            error=(" ".join(answer.notes) or NO_ANSWER) if failed else "",
            passing=failed and any(note.startswith("A search failed") for note in answer.notes),
            link=trial.link(folder / "answer.json"),
            usage=total([answer.usage]),
        )

    await _require_served(trial.settings)
    async with trial.open_judge(needed=True) as evaluator:
        setup = trial.setup(benchmark, "agent", checked=True, **_described(trial.settings.agent))
        # Whole sentences never match an accepted answer exactly.
        return await evaluator.evaluate(setup, tasks, solve, answer_scorers(evaluator.judge)[:1])


async def _by_tool_loop(
    benchmark: str,
    trial: Trial,
    tasks: Sequence[Task],
    files: Mapping[str, Path],
    tools: Sequence[str] | None,
) -> Summary:
    settings, sources = trial.settings, trial.sources
    trained, card = await open_trained(settings, Run()) or (None, None)
    names = _tools(tools, card.tools if card else TOOLS, expert="expert" in settings.roles)
    chosen = (
        card.agent.model_copy(update=settings.agent.model_dump(exclude_unset=True))
        if card
        else settings.agent
    )
    giving_up = NOT_ANSWERABLE if QUESTION_SETS[benchmark].has_unanswerable else ""
    instructions = (
        card.instructions if card else prompt("factbound.evals", "answer", not_answerable=giving_up)
    )
    await _require_served(settings)

    async with trial.open_judge(needed=False) as evaluator, AsyncExitStack() as shared:
        # Each task has the web to itself: its question is what its queries may draw on.
        corpus = None if names else CombinedCorpus([])
        if not corpus and not sources["web"] and not files:
            corpus = await shared.enter_async_context(open_sources(settings, evaluator.run, **sources))

        unseen: list[str] = []

        async def solve(task: Task, folder: Path) -> Attempt:
            pictures, run = await asyncio.to_thread(_pictures, task), Run(None, settings.budget)
            async with RoleModels(served_only(settings), run) as models, AsyncExitStack() as own:
                model = replace(trained, run=run) if trained else models.get("agent")
                assert model
                toolbox = Toolbox(
                    names,
                    chosen,
                    expert=models.get("expert") if "model_search" in names else None,
                    summariser=models.get("researcher") if chosen.summarise else None,
                )
                named = {"docs": files[task.document]} if task.document else sources
                searched = corpus or await own.enter_async_context(
                    open_sources(settings, run, question=task.question, **named)
                )
                agent = Agent(model, toolbox, instructions)
                trajectory = await agent.run(
                    EvidenceStore(searched), task.question, pictures, record_failures=True
                )
                if pictures and not await model.sees_pictures():
                    unseen.append(task.id)
            write_whole(folder / "trajectory.json", trajectory.model_dump_json().encode())
            write_whole(folder / "trajectory.html", trajectory_page(trajectory).encode())
            return Attempt(
                output=trajectory.answer or "",
                error="" if trajectory.answer else trajectory.error or NO_ANSWER,
                passing=trajectory.ending == "outage",
                link=trial.link(folder / "trajectory.html"),
                usage=total([run.usage()]),
            )

        described = _described(chosen) | ({} if names else {"sources": None, "providers": None})
        setup = trial.setup(benchmark, "agent", tools=list(names) or "none", **described)
        summary = await evaluator.evaluate(setup, tasks, solve, answer_scorers(evaluator.judge))
        if unseen:
            evaluator.run.notice(
                f"The model cannot see pictures, and answered {len(unseen)} tasks without theirs."
            )
        return summary


async def _require_served(settings: Settings) -> None:
    """Raises if the model's server cannot be reached, or every task would fail, one by one."""
    async with RoleModels(served_only(settings), Run()) as models:
        if served := models.get("agent"):
            await served.context_tokens()


def _described(settings: AgentSettings) -> dict[str, Any]:
    return settings.model_dump(exclude_defaults=True) | {"passages": settings.passages}


def _tasks(
    name: str, data: Place | None, images: Place | None, split: str | None, limit: int | None
) -> list[Task]:
    if name not in QUESTION_SETS:
        raise UsageError(f"There is no question set {name}. They are: {', '.join(QUESTION_SETS)}.")
    file, folder = (existing_paths(place)[0] if place else None for place in (data, images))
    tasks = load_tasks(QUESTION_SETS[name], file, images=folder, split=split, limit=limit)
    files = [picture for task in tasks for picture in task.pictures if isinstance(picture, Path)]
    if files and not any(path.is_file() for path in files):
        raise UsageError(
            f"No picture of the set was found, such as {files[0]}. Unpack them, and add --images DIR."
        )
    return tasks


def _documents(tasks: Sequence[Task], docs: Sequence[Path]) -> dict[str, Path]:
    """The file of each task that is asked of one file, by its name."""
    if not (wanted := {task.document for task in tasks} - {""}):
        return {}
    files = {file.name: file for path in docs for file in (path, *path.rglob("*")) if file.name in wanted}
    if missing := wanted - files.keys():
        raise UsageError(f"The set's document {min(missing)} was not found. Name their folder: --docs DIR.")
    return files


def _tools(asked: Sequence[str] | None, usual: Sequence[ToolName], *, expert: bool) -> list[ToolName]:
    if asked is None:
        return [name for name in usual if expert or name != "model_search"]
    if unknown := [name for name in asked if name not in TOOLS]:
        raise UsageError(f"There is no tool {unknown[0]}. They are: {', '.join(TOOLS)}.")
    if "model_search" in asked and not expert:
        raise UsageError("model_search needs an expert: name one under [roles.expert] in the settings.")
    return [name for name in TOOLS if name in asked]


def _pictures(task: Task) -> list[bytes]:
    pictures = []
    for given in task.pictures:
        try:
            data = given if isinstance(given, bytes) else read_within(given, given.resolve().parent)
            pictures.append(for_model(data, PICTURE_PIXELS))
        except UnreadableError as error:
            name = given.name if isinstance(given, Path) else "its picture"
            raise UnreadableError(f"Cannot read {name}: {error}.") from error
    return pictures
