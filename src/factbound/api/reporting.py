"""`report`, `plan` and `resume`, and the finished report that they give."""

import tempfile
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from html import escape
from pathlib import Path
from typing import Unpack

from pydantic import Field

from factbound.api.requests import Request, Setup, clean_question, load_request, save_request
from factbound.checking import Checker
from factbound.checking.runs import seal_run
from factbound.core.errors import UsageError
from factbound.core.report import Report, Status
from factbound.core.settings import Depth, ReportSettings, Settings
from factbound.harness.context import EFFORTS, RunContext
from factbound.harness.figures import FigureService
from factbound.harness.pipeline import Pipeline, choose_strategy
from factbound.harness.plan import Plan
from factbound.models.chat import RoleModels
from factbound.reading.language import detect_language
from factbound.retrieval.corpus import CombinedCorpus
from factbound.retrieval.library import Library
from factbound.retrieval.opening import Paths, Place, existing_paths, open_sources
from factbound.runtime.concurrency import blocking
from factbound.runtime.configuration import (
    SettingChanges,
    changed,
    load_settings,
    with_model,
    without_models,
    without_stray_key,
)
from factbound.runtime.events import Listener, ignore
from factbound.runtime.extensions import Extensions, extensible, supplied
from factbound.runtime.heartbeat import with_heartbeat
from factbound.runtime.permissions import keep_private
from factbound.runtime.run import Run
from factbound.runtime.run_folder import (
    PLAN,
    has_report,
    load,
    load_report,
    new_folder,
    require_unused,
    write_whole,
    writing_report,
)

REPORTS = Path("reports")


class FinishedReport(Report):
    """The fields of report.json, and where the run is."""

    folder: Path = Field(exclude=True)

    @property
    def html(self) -> Path:
        return self.folder / "report.html"

    @property
    def markdown(self) -> str:
        return (self.folder / "report.md").read_text("utf-8")

    def __repr__(self) -> str:
        return f"<Report {self.title!r}: {self.status}, {len(self.claims)} claims, in {self.folder}>"

    __str__ = __repr__

    def _repr_html_(self) -> str:
        # A frame keeps the page's styles and the notebook's apart.
        # Without a base of its own, a link to a section would load the notebook's page into it.
        page = escape(self.html.read_text("utf-8").replace("<head>", '<head><base href="about:srcdoc">', 1))
        return (
            f'<iframe title="{escape(self.title)}" sandbox="allow-scripts allow-popups" '
            f'style="width:100%;height:80vh;border:0" srcdoc="{page}"></iframe>'
        )


@extensible
@with_heartbeat("Making the report")
async def report_async(
    question: str,
    *,
    docs: Paths = (),
    library: Place | Library | None = None,
    web: bool = False,
    images: Paths = (),
    out: Place | None = None,
    model: str | None = None,
    base_url: str | None = None,
    depth: Depth | None = None,
    words: int | None = None,
    instructions: str | None = None,
    plan: Plan | Place | None = None,
    settings: Settings | None = None,
    listener: Listener = ignore,
    **extensions: Unpack[Extensions],
) -> FinishedReport:
    """Researches the question and writes the run folder `out`, by default a new one under ./reports."""
    question, setup = clean_question(question), _setup(docs, library, web, images)
    plan = plan if plan is None or isinstance(plan, Plan) else load(Path(plan), Plan)
    settings = _settings(settings, model, base_url, plan, depth=depth, words=words, instructions=instructions)
    if plan and not plan.sections:
        raise UsageError("The plan has no sections.")
    folder = Path(out).expanduser() if out else new_folder(REPORTS, question)
    require_unused(folder)
    keep_private(folder)
    request = Request(question=question, report=settings.report, planned=plan is not None)
    return await _run(folder, request, setup, settings, plan, listener)


@extensible
@with_heartbeat("Planning")
async def plan_async(
    question: str,
    *,
    docs: Paths = (),
    library: Place | Library | None = None,
    web: bool = False,
    images: Paths = (),
    model: str | None = None,
    base_url: str | None = None,
    depth: Depth | None = None,
    words: int | None = None,
    instructions: str | None = None,
    settings: Settings | None = None,
    listener: Listener = ignore,
    **extensions: Unpack[Extensions],
) -> Plan:
    """The plan alone, to edit and pass to `report`. It has no sections if the sources don't answer."""
    question, setup = clean_question(question), _setup(docs, library, web, images)
    settings = _settings(settings, model, base_url, depth=depth, words=words, instructions=instructions)
    with tempfile.TemporaryDirectory() as scratch, Run(None, settings.budget, listener) as run:
        async with _open_pipeline(question, setup, settings, run, Path(scratch)) as pipeline:
            return await pipeline.plan(setup.images)


@extensible
@with_heartbeat("Making the report")
async def resume_async(
    run: Place,
    *,
    docs: Paths = (),
    library: Place | Library | None = None,
    web: bool = False,
    settings: Settings | None = None,
    changes: SettingChanges | None = None,
    listener: Listener = ignore,
    **extensions: Unpack[Extensions],
) -> FinishedReport:
    """Finishes a run that stopped or is partial, and repeats no finished call.

    It runs as it was started, with keys from `settings`, and with `changes` such as
    `{"budget": {"tokens": 1_000_000}}`.
    """
    folder = Path(run).expanduser()
    if has_report(folder) and (
        (report := open_report(folder)).status is not Status.PARTIAL or report.settled
    ):
        return report
    request, setup, settings = recall(folder, _setup(docs, library, web, ()), settings, changes)
    if missing := ", ".join(sorted(set(setup.parts) - supplied().keys())):
        raise UsageError(f"{folder} was started with your own {missing}. Pass the same to factbound.resume.")
    plan = load(folder / PLAN, Plan) if request.planned else None
    return await _run(folder, request, setup, settings, plan, listener)


def open_report(run: Place) -> FinishedReport:
    """The report of a finished run."""
    folder = Path(run).expanduser()
    return FinishedReport(**vars(load_report(folder)), folder=folder)


report, plan, resume = blocking(report_async), blocking(plan_async), blocking(resume_async)


def recall(
    folder: Path, named: Setup, settings: Settings | None, changes: SettingChanges | None
) -> tuple[Request, Setup, Settings]:
    """How a run was started, with the sources and settings that the caller names now."""
    request, stored = load_request(folder)
    if named.docs or named.library or named.web:
        setup = named.model_copy(update={"images": stored.images if stored else []})
    elif stored:
        setup = stored
    elif supplied().get("sources"):
        setup = named
    else:
        raise UsageError(f"{folder} was started elsewhere. Name its sources: --docs, --library or --web.")
    earlier = (stored.settings if stored else {}) | {"report": request.report.model_dump()}
    now = settings or load_settings()
    if stored and not stored.has_model:  # its sources were kept from any model, and stay so
        now = without_models(now)
    recalled = changed(changed(now, **earlier), **(changes or {}))
    return request, setup, without_stray_key(recalled, now)


@asynccontextmanager
async def _open_pipeline(
    question: str, setup: Setup, settings: Settings, run: Run, folder: Path
) -> AsyncIterator[Pipeline]:
    sources = open_sources(
        settings, run, docs=setup.docs, library=setup.library, web=setup.web, question=question
    )
    language = settings.report.language or detect_language(question)
    async with sources as corpus, RoleModels(settings, run) as models:
        yield await pipeline_on(
            corpus, models, question, language, settings, run, folder, looks=bool(setup.images)
        )


async def pipeline_on(
    corpus: CombinedCorpus,
    models: RoleModels,
    question: str,
    language: str,
    settings: Settings,
    run: Run,
    folder: Path,
    *,
    looks: bool = False,
) -> Pipeline:
    """A pipeline over open sources and models. With `looks`, even a quick one has the vision model."""
    checker = Checker(settings.checking, models.get("judge"))
    vision = models.get("vision") if looks or settings.report.depth != "quick" else None
    context = RunContext(
        question, language, settings.report, corpus, run, checker, folder, settings.visuals, vision, models
    )
    context.figures = FigureService(context)
    return Pipeline(context, await choose_strategy(context))


async def _run(
    folder: Path, request: Request, setup: Setup, settings: Settings, plan: Plan | None, listener: Listener
) -> FinishedReport:
    with Run(folder, settings.budget, listener) as run:
        if plan:
            write_whole(folder / PLAN, plan.model_dump_json(indent=1).encode())
        save_request(folder, request, setup, settings)
        with writing_report(folder) as target:
            async with _open_pipeline(request.question, setup, settings, run, target) as pipeline:
                report = await pipeline.report(plan, setup.images)
            seal_run(target)
    return FinishedReport(**vars(report), folder=folder)


def _setup(docs: Paths, library: Place | Library | None, web: bool, images: Paths) -> Setup:
    place = library.folder if isinstance(library, Library) else library
    return Setup(
        docs=[path.absolute() for path in existing_paths(docs)],
        library=existing_paths(place)[0].absolute() if place is not None else None,
        web=web,
        parts=sorted(supplied()),
        images=[path.absolute() for path in existing_paths(images)],
    )


def _settings(
    settings: Settings | None,
    model: str | None,
    base_url: str | None,
    plan: Plan | None = None,
    **report: object,
) -> Settings:
    settings = changed(with_model(settings, model, base_url), report=report)
    return changed(settings, budget={"tokens": settings.budget.tokens or _token_cap(settings.report, plan)})


def _token_cap(report: ReportSettings, plan: Plan | None) -> int | None:
    """The depth's cap, if it has one, raised in proportion to a longer report or plan."""
    usual = EFFORTS[report.depth]
    asked = usual.for_length(report.words)
    by_words = asked.sections * asked.words / (usual.sections * usual.words)
    by_plan = len(plan.sections) / usual.sections if plan else 1
    return usual.tokens and int(round(usual.tokens * max(1, by_words, by_plan), -3))
