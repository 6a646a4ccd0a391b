"""The runs in the server's folder, also those of the command line, and the state of each."""

import asyncio
import logging
import os
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel

from factbound.api.follow_up import extend_async, uses_web
from factbound.api.reporting import plan_async, report_async, resume_async
from factbound.api.requests import Request, clean_question, forget_setup, setup_of
from factbound.app.jobs import Job, JobQueue, Work
from factbound.app.offer import Offer
from factbound.app.server.bodies import Order, RunDetail, RunSummary, SourceChoices, State
from factbound.app.server.uploads import Uploads
from factbound.core.documents import Unread
from factbound.core.errors import FactboundError, UsageError
from factbound.core.report import Section, Status
from factbound.harness.plan import Plan
from factbound.runtime.configuration import changed
from factbound.runtime.events import Listener
from factbound.runtime.permissions import PRIVATE_FILE
from factbound.runtime.run import Run
from factbound.runtime.run_folder import (
    PLAN,
    REPORT,
    REQUEST,
    delete_folder,
    has_report,
    last_step,
    load,
    new_folder,
    write_whole,
)

OWN_FOLDER = ".server"
NOT_ADDED = "The section “{}” was not added: it was cancelled, or the server stopped."
NO_CAP = 10**12  # tokens


class Record(BaseModel):
    """Kept beside the run folders, since those are passed on to others."""

    format: Literal[1] = 1
    question: str
    created: str
    order: Order | None = None  # none for a run of the command line
    proposal: Plan | None = None
    state: State = "interrupted"  # what holds whenever no job is at work, as after a crash
    error: str | None = None
    topic: str | None = None  # of a section that is being added, or could not be
    sections: int = 0  # before that one


class Heading(BaseModel):
    format: Literal[1]
    title: str
    status: Status
    settled: bool = False
    gaps: list[str] = []
    unread: list[Unread] = []
    sections: list[Section] = []

    @property
    def resumable(self) -> bool:
        return self.status is Status.PARTIAL and not self.settled


@dataclass
class Entry:
    folder: Path
    record: Record
    heading: Heading | None = None
    job: Job[Any] | None = None
    busy: bool = False

    def summary(self) -> RunSummary:
        record, heading = self.record, self.heading
        state = "finished" if heading else record.state
        if self.busy and self.job:
            state = "running" if self.job.started else "queued"
        return RunSummary(
            id=self.folder.name,
            question=record.question,
            title=heading.title if heading else record.question,
            created=record.created,
            state=state,
            status=heading.status if heading else None,
            topic=record.topic if self.busy else None,
            error=record.error or (self.failed_topic and NOT_ADDED.format(record.topic)),
        )

    @property
    def failed_topic(self) -> str | None:
        """By the report itself, since the server may have died just before or after a section was stored."""
        added = self.heading and len(self.heading.sections) > self.record.sections
        return None if self.busy or added else self.record.topic

    def detail(self, sources: list[str]) -> RunDetail:
        plan = self.record.proposal
        with suppress(UsageError):
            plan = load(self.folder / PLAN, Plan)
        figures = sorted(f"figures/{file.name}" for file in self.folder.glob("figures/[!.]*"))
        detail = RunDetail(
            **vars(self.summary()),
            plan=plan,
            figures=figures,
            sources=sources,
            failed_topic=self.failed_topic,
            undo=last_step(self.folder),
        )
        if heading := self.heading:
            detail.gaps, detail.unread, detail.resumable = heading.gaps, heading.unread, heading.resumable
        return detail

    def read_heading(self) -> None:
        try:
            self.heading = load(self.folder / REPORT, Heading) if has_report(self.folder) else None
        except UsageError as error:
            self.heading, self.record.state, self.record.error = None, "failed", str(error)

    def save(self) -> None:
        write_whole(record_path(self.folder), self.record.model_dump_json().encode(), PRIVATE_FILE)

    @property
    def uploads(self) -> list[str]:
        return [*self.record.order.uploads, *self.record.order.images] if self.record.order else []


def record_path(folder: Path) -> Path:
    return folder.parent / OWN_FOLDER / f"{folder.name}.json"


def read_record(folder: Path) -> Record | None:
    record = None
    with suppress(UsageError, OSError):  # a folder that holds no run is not listed
        record = load(record_path(folder), Record)
    with suppress(UsageError, OSError):
        question = load(folder / REQUEST, Request).question
        if not record or record.question != question:
            created = datetime.fromtimestamp((folder / REQUEST).stat().st_mtime, UTC).isoformat()
            record = Record(question=question, created=created)
    return record


class MissingError(UsageError):
    """There is no such run or file."""


class ConflictError(UsageError):
    """The run is in no state for that."""


class Runs:
    def __init__(self, offer: Offer, queue: JobQueue) -> None:
        self.offer, self.uploads = offer, Uploads(offer.runs / OWN_FOLDER / "uploads")
        self._queue, self._closing = queue, False
        self._entries: dict[str, Entry] = {}
        self._unknown: set[Path] = set()  # folders that held no run
        self._scanned = 0
        self._scan()
        self.uploads.prune(self.uploads_in_use())

    def summaries(self) -> list[RunSummary]:
        self._scan()
        entries = sorted(self._entries.values(), key=lambda entry: entry.record.created, reverse=True)
        for entry in entries:
            if not (entry.record.order or entry.heading or entry.busy):
                entry.read_heading()  # the command line may have finished it
        return [entry.summary() for entry in entries]

    def get(self, name: str) -> Entry:
        self._scan()
        if not (entry := self._entries.get(name)):
            raise MissingError(f"There is no run {name!r}.")
        if not entry.busy:
            entry.read_heading()  # the command line may have finished or extended it
        return entry

    def detail(self, name: str) -> RunDetail:
        entry = self.get(name)
        if not (setup := setup_of(entry.folder)):
            return entry.detail([])
        uploaded = [path for path in setup.docs if path.parent == self.uploads.folder]
        names = [path.name for path in (*setup.docs, setup.library) if path and path not in uploaded]
        names += [file.name for path in uploaded for file in sorted(path.glob("*"))]
        names = [os.fsencode(name).decode(errors="replace") for name in names]
        return entry.detail(names + ["the web"] * uses_web(setup))

    def model_of(self, entry: Entry) -> str | None:
        """As `settings_for` takes it. Sources that were kept from any model stay so."""
        if (setup := setup_of(entry.folder)) and not setup.has_model:
            return ""
        return entry.record.order.model if entry.record.order else None

    def finished(self, name: str) -> Path:
        if not (entry := self.get(name)).heading:
            raise ConflictError("This run has no report yet.")
        return entry.folder

    def arguments(self, choices: SourceChoices, *, default: bool = True) -> dict[str, Any]:
        """A request's sources and settings, as the API takes them."""
        docs = [*map(self.offer.path, choices.docs), *map(self.uploads.path, choices.uploads)]
        sources = self.offer.sources(docs, choices.library, choices.web, default=default)
        settings = self.offer.settings_for(choices.model)
        if choices.uploads:  # nothing of an upload may outlive it
            settings = changed(settings, checking={"cache": False})
        return sources | {"settings": settings}

    def follow_up_arguments(self, name: str, choices: SourceChoices) -> dict[str, Any]:
        """With no source chosen, those of the run's own that this server offers. The web is never implied."""
        entry, given = self.get(name), self.arguments(choices, default=False)
        if not (given["docs"] or given["library"]) and (setup := setup_of(entry.folder)):
            for path in filter(Path.exists, setup.docs):
                with suppress(UsageError):
                    is_upload = path.parent == self.uploads.folder
                    given["docs"].append(path if is_upload else self.offer.path(os.fspath(path)))
            if setup.library and setup.library.resolve() == self.offer.library:
                given["library"] = self.offer.library
        if entry.uploads:
            given["settings"] = changed(given["settings"], checking={"cache": False})
        return given | {"run": self.finished(name), "stored_only": True}

    def create(self, order: Order) -> Entry:
        self._queue.require_room()
        question = clean_question(order.question)
        self.arguments(order), self.uploads.files(order.images)  # refused now, not in the queue
        if not (self.offer.settings.model.name or self.offer.settings.roles):
            order.model = order.model or ""  # also if the server has one when it is restarted
        record = Record(question=question, created=datetime.now(UTC).isoformat(), order=order)
        entry = Entry(new_folder(self.offer.runs, question), record)
        self._entries[entry.folder.name] = entry
        return self._start(entry, partial(self._research, entry))

    def approve(self, name: str, plan: Plan | None) -> Entry:
        entry = self._idle(name)
        if entry.summary().state != "review" or not entry.record.order:
            raise ConflictError("This run has no plan that awaits review.")
        self._queue.require_room()
        entry.record.order.plan = entry.record.proposal = plan or entry.record.proposal
        return self._start(entry, partial(self._research, entry))

    def resume(self, name: str) -> Entry:
        entry = self._idle(name)
        if entry.record.state == "review" or (entry.heading and not entry.heading.resumable):
            raise ConflictError("Only a run that stopped, or whose report is partial, can be resumed.")
        if self._needs_the_web(entry):
            raise ConflictError("This run uses the web, and this server does not. Start it with --web.")
        return self._start(entry, partial(self._research, entry))

    def extend(self, name: str, topic: str) -> Entry:
        entry, topic = self._idle(name), clean_question(topic)
        if not entry.heading or entry.heading.resumable or entry.heading.status is Status.NO_EVIDENCE:
            raise ConflictError("Only a complete report can be extended.")
        given = self._recalled(entry)
        given |= {"stored_only": self._needs_the_web(entry) or not self._offers_its_folders(entry)}
        self._queue.require_room()
        entry.record.topic, entry.record.sections = topic, len(entry.heading.sections)
        return self._start(
            entry, lambda listener: extend_async(entry.folder, topic, listener=listener, **given)
        )

    def to_edit(self, name: str) -> tuple[Path, dict[str, Any]]:
        """A finished run that is not at work, and the settings under which its edits are checked."""
        entry = self._idle(name)
        if not entry.heading or entry.heading.resumable:
            raise ConflictError("Only a finished report can be changed.")
        if entry.record.topic and not entry.failed_topic:  # or an undo would make it look lost
            entry.record.topic = None
            entry.save()
        return entry.folder, self._recalled(entry)

    async def cancel(self, name: str) -> Entry:
        if (entry := self.get(name)).job:
            await entry.job.cancel()
        return entry

    async def delete(self, name: str) -> None:
        await self.cancel(name)
        entry = self._idle(name)
        Run(entry.folder).close()  # refuses while the command line works on it
        del self._entries[name]
        record_path(entry.folder).unlink(missing_ok=True)
        forget_setup(entry.folder)
        await asyncio.to_thread(delete_folder, entry.folder)
        await asyncio.to_thread(self.uploads.prune, self.uploads_in_use(), entry.uploads)

    def uploads_in_use(self) -> set[str]:
        return {upload for entry in self._entries.values() for upload in entry.uploads}

    async def close(self) -> None:
        self._closing = True
        await self._queue.close()

    def explain(self, error: BaseException) -> str:
        if isinstance(error, FactboundError | OSError):
            return self.uploads.unnamed(str(error))
        logging.getLogger(__name__).error("A job failed", exc_info=error)
        return f"An unexpected {type(error).__name__}. The server's log has the details."

    async def _research(self, entry: Entry, listener: Listener) -> Plan | None:
        """Carries a run on from wherever it stands. Gives the plan, if that is to be reviewed first."""
        order = entry.record.order
        if not order or (entry.folder / REQUEST).exists():
            await resume_async(entry.folder, listener=listener, **self._recalled(entry))
            return None
        given = self.arguments(order)
        given |= {
            "images": self.uploads.files(order.images),
            **order.model_dump(include={"depth", "words", "instructions"}),
        }
        if order.review and not order.plan:
            plan = await plan_async(order.question, listener=listener, **given)
            if plan.sections:
                return plan
        await report_async(order.question, out=entry.folder, plan=order.plan, listener=listener, **given)
        return None

    def _recalled(self, entry: Entry) -> dict[str, Any]:
        """The server's own runs follow its present address and caps, which may be what was mended."""
        if not entry.record.order:
            return {"settings": self.offer.settings}
        settings = self.offer.settings_for(self.model_of(entry))
        budget = settings.budget.model_dump()
        if entry.heading and entry.heading.resumable:
            budget["tokens"] = budget["tokens"] or NO_CAP  # a depth's own cap would stop it again
        model = settings.model.model_dump(include={"name", "base_url"})
        return {"settings": settings, "changes": {"model": model, "budget": budget}}

    def _offers_its_folders(self, entry: Entry) -> bool:
        """A run of the command line may have read folders that this server's users are not given."""
        if not (setup := setup_of(entry.folder)):
            return True
        offered = [*self.offer.folders.values(), self.uploads.folder, self.offer.library]
        places = [place.resolve() for place in (*setup.docs, setup.library) if place]
        return all(any(root and place.is_relative_to(root) for root in offered) for place in places)

    def _needs_the_web(self, entry: Entry) -> bool:
        setup = setup_of(entry.folder)
        return not self.offer.web and bool(setup and uses_web(setup))

    def _idle(self, name: str) -> Entry:
        if (entry := self.get(name)).busy:
            raise ConflictError("This run is at work. Wait for it, or cancel it.")
        return entry

    def _start(self, entry: Entry, work: Work[Any]) -> Entry:
        entry.job, entry.busy = self._queue.start(work), True
        entry.job.task.add_done_callback(partial(self._ended, entry))
        entry.record.state, entry.record.error = "interrupted", None
        entry.save()
        return entry

    def _ended(self, entry: Entry, task: asyncio.Task[Any]) -> None:
        record, entry.busy = entry.record, False
        if task.cancelled():
            record.state = "interrupted" if self._closing else "cancelled"
        elif error := task.exception():
            record.state, record.error = "failed", self.explain(error)
        elif isinstance(task.result(), Plan):
            record.state, record.proposal = "review", task.result()
        else:
            record.topic = None
        entry.read_heading()
        entry.save()

    def _scan(self) -> None:
        """Notices runs that came or went. When none did, it costs a `stat` of each folder that holds none."""
        parent = self.offer.runs
        changed = parent.stat().st_mtime_ns if parent.exists() else 0
        if anew := changed != self._scanned:
            self._scanned = changed
            records = list(parent.glob(f"{OWN_FOLDER}/*.json"))
            names = {path.name for path in parent.glob("[!.]*") if path.name.isprintable()}
            for path in records:
                if path.stem not in names:  # a later folder of that name must not inherit it
                    path.unlink(missing_ok=True)
            self._entries = {name: each for name, each in self._entries.items() if name in names or each.busy}
            unknown = (parent / name for name in names - set(self._entries))
            self._unknown = {folder for folder in unknown if folder.is_dir() and not folder.is_symlink()}
        # A folder is seen before its files are, when a run starts or is copied in.
        for folder in sorted(self._unknown):
            if (anew or os.access(folder / REQUEST, os.R_OK)) and (record := read_record(folder)):
                self._unknown.remove(folder)
                self._entries.setdefault(folder.name, Entry(folder, record)).read_heading()
