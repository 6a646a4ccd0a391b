"""/api/runs: make, watch, steer, read and export reports."""

import asyncio
import re
import shutil
import tempfile
from collections.abc import AsyncIterator, Callable, Coroutine
from pathlib import Path
from typing import Annotated, Any, Literal
from urllib.parse import quote, urlencode

from fastapi import APIRouter, Header, Response
from fastapi.responses import FileResponse, StreamingResponse
from pydantic import BaseModel

from factbound.api.editing import edit_async, rename_source_async, restore_async, undo_async
from factbound.api.exporting import export_async
from factbound.api.verifying import verify_async
from factbound.app.jobs import Job, JobQueue
from factbound.app.server.bodies import (
    Approval,
    EditBody,
    Edited,
    ExtendBody,
    Order,
    Renaming,
    RunDetail,
    RunSummary,
)
from factbound.app.server.runs import MissingError, Runs
from factbound.checking.results import Verification
from factbound.checking.runs import PAGES, edited_parts
from factbound.harness.editing import RefusedEditError
from factbound.reading import load_document
from factbound.render.article import Article
from factbound.render.citations import file_name
from factbound.render.page import render_page
from factbound.runtime.run_folder import load_report

EVENT_STREAM = "text/event-stream"
LONGEST_LINE = 1_000_000  # characters


def event_stream(
    job: Job[Any] | None, last: Callable[[], tuple[str, BaseModel]], *, start: int = 0, owns_job: bool = False
) -> StreamingResponse:
    """Numbered `progress` events, and then the one that `last` names. A job that it owns ends with it.

    A step is never sent again, so it has the number of the event before it.
    """

    async def lines() -> AsyncIterator[str]:
        number = start
        try:
            if job:
                async for event in job.follow(start):
                    number += not event.is_step
                    yield f"id: {number}\n{_event('progress', event)}"
                await asyncio.wait([job.task])  # so that its end has been noted
            yield _event(*last())
        finally:
            if job and owns_job:
                job.task.cancel()

    headers = {"Cache-Control": "no-store", "X-Accel-Buffering": "no"}
    return StreamingResponse(lines(), media_type=EVENT_STREAM, headers=headers)


def _event(name: str, data: BaseModel) -> str:
    """HTTP clients refuse lines of a megabyte, so large data takes several, which its reader joins."""
    text = data.model_dump_json()
    if len(text) > LONGEST_LINE:
        text = data.model_dump_json(indent=0).replace("\n", "\ndata: ")
    return f"event: {name}\ndata: {text}\n\n"


BYTES = "application/octet-stream"
INERT = "sandbox; default-src 'none'; style-src 'unsafe-inline'"
# The report's own script runs, but in an origin of its own, from which the API is out of reach.
REPORT_POLICY = (
    "sandbox allow-scripts allow-popups allow-popups-to-escape-sandbox allow-downloads; default-src 'none'; "
    "script-src 'unsafe-inline'; style-src 'unsafe-inline'; img-src data:; frame-ancestors 'self'"
)
SHOWN = {
    r"report\.html": "text/html",
    r"report\.md": "text/plain",
    r"(report|plan)\.json": "application/json",
    r"(preview|figures/[\w-]+)\.png": "image/png",
    r"figures/[\w-]+\.jpg": "image/jpeg",
    r"figures/[\w-]+\.svg": "image/svg+xml",
    r"sources/\w+\.(original|pdf|jpg|json)": BYTES,
}


def run_router(runs: Runs, short_jobs: JobQueue) -> APIRouter:
    router = APIRouter(prefix="/api/runs", tags=["runs"])

    @router.get("")
    async def list_runs() -> list[RunSummary]:
        """The newest first."""
        return runs.summaries()

    @router.post("", status_code=202)
    async def start_run(order: Order) -> RunSummary:
        return runs.create(order).summary()

    @router.get("/{run}")
    async def get_run(run: str) -> RunDetail:
        return runs.detail(run)

    @router.get("/{run}/events", response_class=StreamingResponse, responses={200: gives(EVENT_STREAM)})
    async def watch_run(run: str, last_event_id: Annotated[int, Header(ge=0)] = 0) -> Response:
        """`progress` events from the start of its present work, and then one `state`, which is the run."""
        entry = runs.get(run)
        return event_stream(entry.job, lambda: ("state", entry.summary()), start=last_event_id)

    @router.post("/{run}/approve", status_code=202)
    async def approve_plan(run: str, approval: Approval | None = None) -> RunSummary:
        """Research the edited plan or, with none, the plan as it was proposed."""
        return runs.approve(run, approval.plan if approval else None).summary()

    @router.post("/{run}/cancel")
    async def cancel_run(run: str) -> RunSummary:
        return (await runs.cancel(run)).summary()

    @router.post("/{run}/resume", status_code=202)
    async def resume_run(run: str) -> RunSummary:
        return runs.resume(run).summary()

    @router.post("/{run}/extend", status_code=202)
    async def extend_run(run: str, body: ExtendBody) -> RunSummary:
        """Add a section. If that fails, the report stays as it was and the run's `error` says why."""
        return runs.extend(run, body.topic).summary()

    async def checked(change: Callable[..., Coroutine[Any, Any, object]], run: str, body: EditBody) -> Edited:
        folder, given = runs.to_edit(run)
        try:
            await short_jobs.start(
                lambda _: change(folder, body.target, body.text, keep=body.keep, **given)
            ).task
        except RefusedEditError as refusal:
            sources = load_report(folder).sources
            return Edited(refused=refusal.claim, correction=refusal.correction, sources=sources)
        return Edited()

    @router.post("/{run}/edit")
    async def edit_run(run: str, body: EditBody) -> Edited:
        """Rewrite a sentence or a cell. It is checked, and stored unless it is `refused`."""
        return await checked(edit_async, run, body)

    @router.post("/{run}/restore")
    async def restore_sentence(run: str, body: EditBody) -> Edited:
        """Put back what the checks removed, as an edit."""
        return await checked(restore_async, run, body)

    @router.post("/{run}/rename")
    async def rename_source(run: str, body: Renaming) -> RunDetail:
        folder, _ = runs.to_edit(run)
        await short_jobs.start(lambda _: rename_source_async(folder, body.target, body.text)).task
        return runs.detail(run)

    @router.post("/{run}/undo")
    async def undo_change(run: str) -> RunDetail:
        """Take back the last edit, renaming or added section."""
        folder, _ = runs.to_edit(run)
        await short_jobs.start(lambda _: undo_async(folder)).task
        return runs.detail(run)

    @router.post("/{run}/verify")
    async def verify_run(run: str) -> Verification:
        folder = runs.finished(run)
        found = await short_jobs.start(lambda _: verify_async(folder)).task
        plainly = Article(load_report(folder)).in_plain_words
        for problem in found.problems:
            problem.where, problem.reason = plainly(problem.where), plainly(problem.reason)
        return found

    @router.delete("/{run}", status_code=204)
    async def delete_run(run: str) -> None:
        await runs.delete(run)

    @router.get("/{run}/export/{to}", response_class=Response, responses={200: gives(BYTES)})
    async def export_run(run: str, to: Literal["html", "pdf", "docx", "md", "xlsx"]) -> Response:
        """Markdown with figures comes as a zip file."""
        folder = runs.finished(run)
        suffix, data = await short_jobs.start(lambda _: _exported(folder, to)).task
        return Response(data, media_type=BYTES, headers=inert_headers(INERT, download=f"{run}{suffix}"))

    @router.get("/{run}/page", response_class=Response, responses={200: gives("text/html")})
    async def run_page(run: str) -> Response:
        """The report, with links into the source viewer. A run that was changed by hand is shown as it is."""
        folder, viewer = runs.finished(run), f"/#/source?{urlencode({'run': run})}"

        def page() -> bytes:
            if edited_parts(folder) - set(PAGES):
                return (folder / "report.html").read_bytes()
            return render_page(load_report(folder), folder, viewer=viewer).encode()

        return Response(await asyncio.to_thread(page), 200, inert_headers(REPORT_POLICY), "text/html")

    @router.get("/{run}/files/{path:path}", response_class=Response, responses={200: gives("*/*")})
    async def run_file(run: str, path: str) -> Response:
        """report.html, .md or .json, or a figure. A stored source only ever downloads."""
        folder = runs.get(run).folder
        kind = next((kind for name, kind in SHOWN.items() if re.fullmatch(name, path[:200], re.A)), None)
        if not kind or path[200:] or not (file := folder / path).is_file() or file.resolve() != file:
            raise MissingError(f"This run has no file {path!r}.")
        policy, name = REPORT_POLICY if kind == "text/html" else INERT, file.name if kind == BYTES else ""
        if name and file.suffix != ".json":
            name = file_name((await asyncio.to_thread(load_document, folder, file.stem)).source)
        return FileResponse(file, media_type=kind, headers=inert_headers(policy, name))

    return router


async def _exported(folder: Path, to: str) -> tuple[str, bytes]:
    with tempfile.TemporaryDirectory() as scratch:
        file = await export_async(folder, to, target := Path(scratch, "report"))
        if len(list(target.glob("*"))) > 1:
            file = Path(shutil.make_archive(str(target), "zip", target))
        return file.suffix, file.read_bytes()


def inert_headers(policy: str, download: str = "") -> dict[str, str]:
    headers = {"Content-Security-Policy": policy, "X-Content-Type-Options": "nosniff"}
    if download:
        headers["Content-Disposition"] = f"attachment; filename*=utf-8''{quote(download)}"
    return headers | {"Cache-Control": "no-cache"}


def gives(media_type: str) -> dict[str, object]:
    return {"content": {media_type: {}}}
