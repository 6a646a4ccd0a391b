"""What every evaluation is given: a folder, settings, sources and a judge."""

import os
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, get_args

from pydantic import SecretStr

from factbound.core.errors import UsageError
from factbound.core.settings import ModelSettings, Role, Settings
from factbound.evals.results import EvaluationSetup, Summary, Task
from factbound.evals.runner import Evaluation, Scorer, Solve
from factbound.models.chat import ChatModel
from factbound.retrieval.opening import Paths, Place, existing_paths
from factbound.runtime.configuration import changed, load_settings
from factbound.runtime.events import Listener, ignore
from factbound.runtime.run import Run

SCREENSHOT_PIXELS = 2_000_000
JUDGE_KEY = "FACTBOUND_JUDGE_API_KEY"


@dataclass(frozen=True, kw_only=True)
class Trial:
    """With no source named, the source is the web. The caps in `settings.budget` hold for each task."""

    out: Place
    settings: Settings = field(default_factory=load_settings)
    docs: Paths = ()
    library: Place | None = None
    web: bool = False
    judge: str | None = None  # by default the role `judge`, where the settings have one
    judge_url: str | None = None
    limit: int | None = None
    concurrency: int = 4
    listener: Listener = ignore

    def __post_init__(self) -> None:
        if self.concurrency < 1 or (self.limit is not None and self.limit < 1):
            raise UsageError("The limit and the concurrency must each be at least 1.")

    @property
    def folder(self) -> Path:
        return Path(self.out).expanduser()

    @property
    def sources(self) -> dict[str, Any]:
        docs, library = existing_paths(self.docs), self.library and existing_paths(self.library)[0]
        return {"docs": docs, "library": library or None, "web": self.web or not (docs or library)}

    def link(self, path: Path) -> str:
        """From the evaluation's folder to a file in it."""
        return path.relative_to(self.folder).as_posix()

    def setup(self, benchmark: str, role: Role, **settings: Any) -> EvaluationSetup:
        """It names no path and no address, so that results can be shared."""
        sources, given = self.sources, self.settings
        local = [path.resolve().name for path in filter(None, [*sources["docs"], sources["library"]])]
        others = {name: given.model_for(name).name for name in get_args(Role) if name in given.roles}
        if role == "agent":
            others.pop("judge", None)  # it takes no part in answering
        shared = {
            "sources": [*local, *(["the web"] if sources["web"] else [])],
            "providers": list(given.web.providers) if sources["web"] else None,
            "roles": others,
            "temperature": given.model_for(role).temperature,
            "thinking": given.model_for(role).thinking or None,
            "caps": given.budget.model_dump(exclude_none=True),
        }
        stated = {name: value for name, value in (shared | settings).items() if value not in (None, [], {})}
        return EvaluationSetup(benchmark=benchmark, model=given.model_for(role).name, settings=stated)

    def judge_settings(self) -> ModelSettings | None:
        """It takes only the address of the model under test, and that model's key only if it does."""
        given = {"name": self.judge, "base_url": self.judge_url}
        roles = self.settings.roles
        judge = changed(self.settings, roles={"judge": given}).roles["judge"]
        if not judge.name:
            if self.judge_url:
                raise UsageError("Name the model at --judge-url: --judge NAME.")
            return None
        address = judge.base_url or self.settings.model.base_url
        keys = [SecretStr(own) if (own := os.environ.get(JUDGE_KEY)) else None]
        keys += [
            each.api_key
            for each in filter(None, (roles.get("judge"), self.settings.model))
            if (each.base_url or self.settings.model.base_url) == address
        ]
        pixels = max(judge.picture_pixels, SCREENSHOT_PIXELS)
        key = next(filter(None, keys), None)
        return judge.model_copy(update={"base_url": address, "api_key": key, "picture_pixels": pixels})

    @asynccontextmanager
    async def open_judge(self, *, needed: bool) -> AsyncIterator["Evaluator"]:
        run = Run(listener=self.listener)
        if not (settings := self.judge_settings()):
            if needed:
                raise UsageError("This needs a judge: --judge NAME [--judge-url URL].")
            yield Evaluator(self, run, None)
            return
        async with ChatModel(settings, run) as judge:
            await judge.context_tokens()  # an unreachable server is named before any task is run
            yield Evaluator(self, run, judge)


@dataclass(frozen=True)
class Evaluator:
    trial: Trial
    run: Run
    judge: ChatModel | None

    async def evaluate(
        self, setup: EvaluationSetup, tasks: Sequence[Task], solve: Solve, scorers: Sequence[Scorer]
    ) -> Summary:
        evaluation = Evaluation(
            self.trial.folder, setup, solve, scorers, self.run, self.judge.name if self.judge else None
        )
        return await evaluation.run(tasks, self.trial.concurrency)
