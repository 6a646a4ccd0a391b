"""What the server knows of one run, in memory and on disk."""

from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel

from factbound.api.requests import Request
from factbound.app.jobs import Job
from factbound.app.server.bodies import Order, RunDetail, RunSummary, State
from factbound.core.errors import UsageError
from factbound.core.report import Status
from factbound.harness.plan import Plan
from factbound.runtime.run_folder import PLAN, REPORT, REQUEST, load, write_whole

OWN_FOLDER = ".server"


class Record(BaseModel):
    """Kept beside the run folders, since those are passed on to others."""

    format: Literal[1] = 1
    question: str
    created: str
    order: Order | None = None  # none for a run of the command line
    proposal: Plan | None = None
    state: State = "interrupted"  # what holds whenever no job is at work, as after a crash
    error: str | None = None


class Heading(BaseModel):
    format: Literal[1]
    title: str
    status: Status


@dataclass
class Entry:
    folder: Path
    record: Record
    heading: Heading | None = None
    job: Job[Any] | None = None
    busy: bool = False
    topic: str | None = None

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
            topic=self.topic,
            error=record.error,
        )

    def detail(self) -> RunDetail:
        plan = self.record.proposal
        with suppress(UsageError):
            plan = load(self.folder / PLAN, Plan)
        figures = sorted(f"figures/{file.name}" for file in self.folder.glob("figures/[!.]*"))
        return RunDetail(**vars(self.summary()), plan=plan, figures=figures)

    def read_heading(self) -> None:
        try:
            self.heading = load(self.folder / REPORT, Heading) if (self.folder / REPORT).exists() else None
        except UsageError as error:
            self.heading, self.record.state, self.record.error = None, "failed", str(error)

    def save(self) -> None:
        write_whole(record_path(self.folder), self.record.model_dump_json().encode())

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
