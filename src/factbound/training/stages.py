"""Training stages: SFT, GRPO, the experts, a trained model's score, and the export to verl."""

import os
import time
from collections.abc import Sequence
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

from factbound.core.errors import MissingExtraError, UsageError
from factbound.models.chat import RoleModels
from factbound.models.messages import Model
from factbound.retrieval.corpus import Corpus
from factbound.retrieval.opening import Place
from factbound.runtime.concurrency import wait_for
from factbound.runtime.events import Event, Listener, ignore
from factbound.runtime.run import Run
from factbound.training.environment import Episode
from factbound.training.folder import Examples, Solution
from factbound.training.policy.card import card_of, require_extra
from factbound.training.questions.question import Question
from factbound.training.workspace import Workspace

if TYPE_CHECKING:
    from factbound.training.fitting import Fitting, Trained


def train_sft(
    work: Workspace,
    out: Place,
    *,
    start: Place | None = None,
    examples: Sequence[Examples] = ("trajectories", "demonstrations"),
    seconds: float | None = None,
    listener: Listener = ignore,
) -> "Trained":
    """Run again, it goes on from its last checkpoint. After `seconds` it saves one and stops."""
    solutions = _solutions(work, examples)  # before the trainers, which are slow to import
    return _sft(work, _fitting(work, start, out, seconds, listener), solutions)


def train_grpo(
    work: Workspace,
    out: Place,
    *,
    start: Place | None = None,
    seconds: float | None = None,
    listener: Listener = ignore,
) -> "Trained":
    questions = work.questions("train")
    return _grpo(work, _fitting(work, start, out, seconds, listener), questions)


def train_experts(
    work: Workspace,
    out: Place,
    *,
    start: Place | None = None,
    seconds: float | None = None,
    listener: Listener = ignore,
) -> dict[str, "Trained"]:
    """One adapter for each tool that some question needs, in OUT/TOOL/sft and then OUT/TOOL/grpo."""
    questions, solutions = work.questions("train"), _solutions(work, ["demonstrations"])
    began = time.monotonic()
    trained: dict[str, Trained] = {}

    def left() -> float | None:
        return None if seconds is None else max(seconds - (time.monotonic() - began), 0)

    for tool in work.recipe.tools:
        needing = {question.id for question in questions if tool in question.tools}
        if not (own := [solution for solution in solutions if solution.question in needing]):
            listener(Event(kind="notice", message=f"No demonstration needs {tool}, so it gets no expert."))
            continue
        listener(Event(kind="stage", message=f"The expert for {tool}"))
        # With its one tool, an expert can be rewarded only on questions that need no other.
        alone = [question for question in questions if question.tools == [tool]]
        expert, folder = replace(work, recipe=work.recipe.for_expert(tool, len(alone))), Path(out) / tool
        trained[tool] = _sft(expert, _fitting(expert, start, folder / "sft", left(), listener), own)
        if trained[tool].finished and alone:
            trained[tool] = _grpo(
                expert, _fitting(expert, folder / "sft", folder / "grpo", left(), listener), alone
            )
        elif not alone:
            listener(
                Event(kind="notice", message=f"No question needs {tool} alone, so its expert gets no GRPO.")
            )
        if not trained[tool].finished:
            break
    return trained


def evaluate(
    work: Workspace,
    model: Place,
    *,
    most: int | None = None,
    temperature: float = 0,
    corpus: Corpus | None = None,
    questions: Sequence[Question] = (),
) -> list[tuple[Question, Episode]]:
    """One rollout of each test question, or of `questions`. A trained model is prompted as it was trained."""
    questions = questions or work.questions("test", most)
    require_extra("Running a model in this process")
    from transformers import set_seed

    from factbound.training.policy.local_model import open_local

    if card := card_of(Path(model)):
        prompted = {"instructions": card.instructions, "tools": card.tools, "agent": card.agent}
        work = replace(work, recipe=work.recipe.model_copy(update=prompted))
    corpus, recipe = corpus or work.engine("test"), work.recipe
    (local,) = open_local(
        [os.fspath(model)], recipe.precision, recipe.generation_batch, {} if card else recipe.processor
    )
    set_seed(work.recipe.seed)
    players = [(replace(local, temperature=temperature), question) for question in questions]
    return list(
        zip(questions, wait_for(_played(work, corpus, players, Run(None, work.settings.budget))), strict=True)
    )


def _fitting(
    work: Workspace, start: Place | None, out: Place, seconds: float | None, listener: Listener
) -> "Fitting":
    require_extra("Training")
    from factbound.training.fitting import Fitting

    return Fitting(
        work.recipe, os.fspath(start or work.recipe.model), Path(out).expanduser(), seconds, listener
    )


def _solutions(work: Workspace, examples: Sequence[Examples]) -> list[Solution]:
    work.questions("train")
    if not (solutions := [solution for name in examples for solution in work.folder.solutions(name)]):
        commands = " or ".join(f"factbound data {name}" for name in examples)
        raise UsageError(f"{work.folder.path} has no solved question. Make some with: {commands}")
    return solutions


def _sft(work: Workspace, fitting: "Fitting", solutions: Sequence[Solution]) -> "Trained":
    from factbound.training import sft

    toolbox = work.toolbox(RoleModels(work.settings, Run()))
    return sft.train_sft(fitting, toolbox, [solution.trajectory for solution in solutions])


def _grpo(work: Workspace, fitting: "Fitting", questions: Sequence[Question]) -> "Trained":
    from factbound.training import grpo

    engine, run = work.engine("train"), Run(None, work.settings.budget.model_copy(update={"seconds": None}))

    def play(players: Sequence[tuple[Model, Question]]) -> tuple[list[Episode], float]:
        before = engine.seconds
        return wait_for(_played(work, engine, players, run)), engine.seconds - before

    return grpo.train_grpo(fitting, questions, play)


async def _played(
    work: Workspace, corpus: Corpus, players: Sequence[tuple[Model, Question]], run: Run
) -> list[Episode]:
    async with work.environment(corpus, run) as (environment, _):
        return await environment.play(players)


def export_verl(work: Workspace, out: Place, *, url: str, sees: bool = True) -> list[Path]:
    """`url` is where the cluster reaches `factbound serve --library`. Nothing is sent to it now."""
    url = (url if "://" in url else f"http://{url}").rstrip("/").removesuffix("/retrieve")
    try:
        address = urlsplit(url)
    except ValueError:
        address = urlsplit("")
    if "@" in address.netloc:
        raise UsageError("The address takes no password. Set FACTBOUND_TOKEN on the cluster's workers.")
    if address.scheme not in ("http", "https") or not address.hostname:
        raise UsageError(f"The search server's address must look like http://host:8000, not {url}.")
    work.questions("train")
    if not find_spec("pyarrow"):
        raise MissingExtraError("Writing Parquet", "eval")
    from factbound.training.verl.export import export

    return export(work.folder, work.recipe, url, Path(out).expanduser(), sees=sees)
