"""The rest of /api: work that is answered in the same request."""

import asyncio
import tempfile
from functools import partial
from pathlib import Path
from typing import Any, Literal

from fastapi import APIRouter, Request, Response
from pydantic import BaseModel
from starlette.datastructures import UploadFile

from factbound.agent.answers import Answer
from factbound.api.asking import ask_async
from factbound.api.extracting import extract_async
from factbound.api.verifying import verify_async
from factbound.app.jobs import JobQueue, Work
from factbound.app.server.bodies import (
    AskBody,
    ErrorBody,
    ExtractBody,
    SearchBody,
    SearchHit,
    ServerInfo,
    Upload,
    VerifyBody,
    VerifyResult,
)
from factbound.app.server.guard import UPLOAD_BYTES
from factbound.app.server.run_routes import EVENT_STREAM, event_stream
from factbound.app.server.runs import Runs
from factbound.app.server.uploads import MOST_FILES
from factbound.core.documents import grid_of
from factbound.core.errors import UnreadableError, UsageError
from factbound.core.extraction import EvidenceTable
from factbound.render.evidence_table import WRITERS
from factbound.retrieval.library import Hit, Library
from factbound.runtime.events import Listener
from factbound.runtime.run_folder import REPORT

STREAMS: dict[int | str, dict[str, Any]] = {200: {"content": {EVENT_STREAM: {}}}}
TableFormat = Literal["json", "xlsx", "csv", "html"]
TABLE_TYPES = {
    "xlsx": "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
    "csv": "text/csv",
    "html": "text/html",
}
TABLES: dict[int | str, dict[str, Any]] = {
    200: {"content": {kind: {} for kind in (EVENT_STREAM, *TABLE_TYPES.values())}}
}
FILES = {"type": "array", "items": {"type": "string", "format": "binary"}, "maxItems": MOST_FILES}
FORM = {
    "multipart/form-data": {
        "schema": {"type": "object", "properties": {"files": FILES}, "required": ["files"]}
    }
}


def answer_router(runs: Runs, short_jobs: JobQueue, library: Library | None) -> APIRouter:
    router, offer, uploads = APIRouter(prefix="/api"), runs.offer, runs.uploads

    async def answer(request: Request, work: Work[BaseModel]) -> Any:
        """The result or, for a client that accepts events, `progress` and then `result` or `problem`."""
        job = short_jobs.start(work)
        if EVENT_STREAM not in request.headers.get("accept", ""):
            return await job.task

        def last() -> tuple[str, BaseModel]:
            error = job.task.exception()
            return (
                ("problem", ErrorBody(detail=runs.explain(error))) if error else ("result", job.task.result())
            )

        return event_stream(job, last, owns_job=True)

    def only_file(upload: str) -> Path:
        if len(files := uploads.files([upload])) != 1:
            raise UsageError(f"This takes an upload of one file, not of {len(files)}.")
        return files[0]

    @router.get("/server")
    async def what_is_offered() -> ServerInfo:
        return ServerInfo(
            docs=list(offer.folders),
            library=offer.library.name if offer.library else None,
            web=offer.web,
            models=offer.models,
            model=offer.settings.model.name,
            depth=offer.settings.report.depth,
            upload_bytes=UPLOAD_BYTES,
            upload_files=MOST_FILES,
        )

    @router.post(
        "/uploads", status_code=201, openapi_extra={"requestBody": {"required": True, "content": FORM}}
    )
    async def upload(request: Request) -> Upload:
        """Documents or pictures. A file's name may have folders."""
        async with request.form(max_files=MOST_FILES) as form:
            files = [(f.filename or "", f.file) for _, f in form.multi_items() if isinstance(f, UploadFile)]
            if not files:
                raise UsageError("Send files as multipart/form-data, in the field `files`.")
            await asyncio.to_thread(uploads.prune, runs.uploads_in_use())
            name, stored = await asyncio.to_thread(uploads.add, files)
        return Upload(id=name, files=stored)

    @router.post("/ask", response_model=Answer, responses=STREAMS)
    async def ask(body: AskBody, request: Request) -> Any:
        """A few checked sentences or, with no model, the best passages."""
        if body.run is not None and body.model is None:
            body.model = runs.model_of(runs.get(body.run))
        given = runs.arguments(body) if body.run is None else runs.follow_up_arguments(body.run, body)
        given |= {"images": uploads.files(body.images)}

        async def work(listener: Listener) -> Answer:
            found = await ask_async(body.question, listener=listener, **given)
            found.notes = list(map(uploads.unnamed, found.notes))
            return found

        return await answer(request, work)

    @router.post("/extract", response_model=EvidenceTable, responses=TABLES)
    async def extract(body: ExtractBody, request: Request, to: TableFormat = "json") -> Any:
        """A table of documents by questions, as JSON or, with `to`, as a file."""
        given = runs.arguments(body)
        work = partial(extract_async, body.columns, rows=body.rows, **given)
        if to == "json":
            return await answer(request, lambda listener: work(listener=listener))
        table = await short_jobs.start(lambda listener: work(listener=listener)).task
        saved = {"Content-Disposition": f'attachment; filename="table.{to}"'}
        return Response(await asyncio.to_thread(WRITERS[f".{to}"], table), 200, saved, TABLE_TYPES[to])

    @router.post("/verify", response_model=VerifyResult, responses=STREAMS)
    async def verify(body: VerifyBody, request: Request) -> Any:
        """Check anyone's report against documents or, with `web`, against the pages that it cites."""
        if (body.text is None) == (body.file is None):
            raise UsageError("Send either a text or a file.")
        given, file = runs.arguments(body), None if body.file is None else only_file(body.file)

        async def work(listener: Listener) -> VerifyResult:
            with tempfile.TemporaryDirectory() as scratch:
                # A run's own file name would make `verify` look for its folder.
                name = file.name if file else "your-report.md"
                target = Path(scratch, f"your-{name}" if name == REPORT else name)
                target.write_bytes(file.read_bytes() if file else (body.text or "").encode())
                try:
                    found = await verify_async(target, listener=listener, **given)
                except (UsageError, UnreadableError) as error:
                    message = str(error).replace(str(target), "the report").replace(": --docs PATH", ".")
                    raise UsageError(message[:1].upper() + message[1:]) from error
                page = found.annotated.read_text("utf-8") if found.annotated else None
            return VerifyResult(**vars(found) | {"annotated": None}, page=page)

        return await answer(request, work)

    @router.post("/search")
    async def search(body: SearchBody) -> list[SearchHit]:
        """Search the library by text or by a picture."""
        if not library:
            raise UsageError("This server has no library. Start it with --library DIR.")
        image = None if body.image is None else only_file(body.image)
        hits = await asyncio.to_thread(library.search, body.text, image=image, images=body.images, k=body.k)
        return await asyncio.to_thread(lambda: [_found(hit, library) for hit in hits])

    return router


def _found(hit: Hit, library: Library) -> SearchHit:
    address = None if hit.block is None else f"/retrieve/images/{hit.source}/{hit.block}"
    document, spans = library.located(hit)
    place = {"source": hit.source, "spans": [span.id for span in spans], "block": hit.block}
    shown = {"title": hit.title, "image_url": address, "table": grid_of(spans, document)}
    return SearchHit.model_validate(hit.as_json() | place | shown)
