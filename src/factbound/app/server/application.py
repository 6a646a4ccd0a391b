"""The page, the API and /retrieve, behind the guard."""

import re
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib.metadata import version
from pathlib import Path
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import FileResponse, JSONResponse

from factbound.app.jobs import BusyError, JobQueue
from factbound.app.offer import Offer
from factbound.app.server.answer_routes import answer_router
from factbound.app.server.bodies import ErrorBody
from factbound.app.server.guard import Access, Guard
from factbound.app.server.retrieval import retrieval_router
from factbound.app.server.run_routes import run_router
from factbound.app.server.runs import ConflictError, MissingError, Runs
from factbound.app.server.source_routes import source_router
from factbound.core.errors import FactboundError, UnreadableError, UsageError
from factbound.retrieval.library import Library
from factbound.runtime.configuration import first_mistake

STATIC = Path(__file__).with_name("static")
MEDIA_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}
PAGE_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src 'self' blob:; base-uri 'none'; "
    "form-action 'none'; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-cache",
}
STATUSES = {MissingError: 404, ConflictError: 409, BusyError: 429, UsageError: 422, UnreadableError: 422}
PROBLEMS: dict[int | str, dict[str, Any]] = {
    "4XX": {"model": ErrorBody, "description": "Refused. 429: the queue is full"},
    503: {"model": ErrorBody, "description": "A model, a search service or the disk failed"},
}
RETRY_SECONDS = 10


def build_app(offer: Offer, access: Access, at_once: int = 10, waiting: int = 40) -> FastAPI:
    # Short work has a queue of its own, so that it doesn't wait for reports.
    runs, short_jobs = Runs(offer, JobQueue(at_once, waiting)), JobQueue(at_once, waiting)
    library = Library(offer.library, offer.settings.library) if offer.library else None

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        yield
        await runs.close()
        await short_jobs.close()
        if library:
            library.close()

    # FastAPI's pages of documentation load scripts from a CDN.
    app = FastAPI(
        title="Factbound", version=version("factbound"), docs_url=None, redoc_url=None, lifespan=lifespan
    )
    app.add_middleware(Guard, access=access)
    if library:
        library.search("ready")  # a missing library fails here, and no request waits for the encoder
        app.include_router(retrieval_router(library))
    app.include_router(run_router(runs, short_jobs), responses=PROBLEMS)
    app.include_router(source_router(runs, library), responses=PROBLEMS)
    app.include_router(answer_router(runs, short_jobs, library), responses=PROBLEMS)

    @app.get("/", include_in_schema=False)
    @app.get("/static/{name}", include_in_schema=False)
    async def page(name: str = "index.html") -> Response:
        if not re.fullmatch(r"[a-z]{1,20}\.[a-z]{1,4}", name) or not (file := STATIC / name).is_file():
            raise MissingError("There is no such file.")
        return FileResponse(file, media_type=MEDIA_TYPES[file.suffix], headers=PAGE_HEADERS)

    @app.exception_handler(FactboundError)
    @app.exception_handler(OSError)
    async def refuse(_: Request, error: Exception) -> Response:
        status = next((status for kind, status in STATUSES.items() if isinstance(error, kind)), 503)
        headers = {"Retry-After": str(RETRY_SECONDS)} if status == 429 else None
        return _problem(runs.explain(error), status, headers)

    @app.exception_handler(RequestValidationError)
    async def refuse_malformed(_: Request, error: RequestValidationError) -> Response:
        if isinstance(error.body, bytes) or error.errors()[0]["type"] == "json_invalid":
            return _problem("The body must be valid JSON, sent with Content-Type: application/json.", 422)
        return _problem(first_mistake(error, "The body", skip=1), 422)

    return app


def _problem(message: str, status: int, headers: dict[str, str] | None = None) -> Response:
    return JSONResponse({"detail": message.encode(errors="replace").decode()}, status, headers)
