"""`POST /retrieve`, as Search-R1 and verl clients send it. Requests that arrive together are batched."""

import asyncio
import base64
from collections import deque
from collections.abc import Awaitable, Callable, Sequence
from typing import Any, Generic, NamedTuple, TypeVar

from fastapi import APIRouter, Request, Response
from pydantic import BaseModel, Field, ValidationError
from pydantic_core import to_json

from factbound.core.errors import FactboundError, UnreadableError, UsageError
from factbound.reading.pictures import picture_type
from factbound.retrieval.library import Hit, Library
from factbound.runtime.configuration import first_mistake

Answer = TypeVar("Answer")

BATCH_QUERIES = 64
# While one batch is in the encoder, which releases the interpreter, another can be in Python.
BATCHES_AT_ONCE = 2


class _Waiting(NamedTuple, Generic[Answer]):
    queries: Sequence[str]
    k: int
    answers: asyncio.Future[list[Answer]]


class SearchBatcher(Generic[Answer]):
    """Searches requests together, with no timer: a batch is what arrived while the last ones ran."""

    def __init__(self, search: Callable[[Sequence[str], int], list[Answer]]) -> None:
        self._search = search
        self._waiting = deque[_Waiting[Answer]]()
        self._runners = set[asyncio.Task[None]]()

    async def __call__(self, queries: Sequence[str], k: int) -> list[Answer]:
        """A long request queues a part at a time, so that short ones get their turn."""
        answers: list[Answer] = []
        step = BATCH_QUERIES * BATCHES_AT_ONCE
        for start in range(0, len(queries), step):
            firsts = range(start, min(start + step, len(queries)), BATCH_QUERIES)
            parts = [self._submit(queries[first : first + BATCH_QUERIES], k) for first in firsts]
            for part in await asyncio.gather(*parts):
                answers += part
        return answers

    def _submit(self, queries: Sequence[str], k: int) -> asyncio.Future[list[Answer]]:
        self._waiting.append(_Waiting(queries, k, asyncio.get_running_loop().create_future()))
        self._runners = {runner for runner in self._runners if not runner.done()}
        if len(self._runners) < BATCHES_AT_ONCE:
            self._runners.add(asyncio.create_task(self._run()))
        return self._waiting[-1].answers

    async def _run(self) -> None:
        while batch := self._take():
            queries = [query for request in batch for query in request.queries]
            search = asyncio.get_running_loop().run_in_executor(None, self._search, queries, batch[0].k)
            await asyncio.wait([search])
            start = 0
            for request in batch:
                end = start + len(request.queries)
                if request.answers.cancelled():
                    pass
                elif error := search.exception():
                    request.answers.set_exception(error)
                else:
                    request.answers.set_result(search.result()[start:end])
                start = end

    def _take(self) -> list[_Waiting[Answer]]:
        """The oldest request, and those that ask for as many results, while there is room."""
        batch, left, room = [], deque[_Waiting[Answer]](), BATCH_QUERIES
        for request in self._waiting:
            if request.k == self._waiting[0].k and len(request.queries) <= room:
                batch.append(request)
                room -= len(request.queries)
            else:
                left.append(request)
        self._waiting = left
        return batch


DEFAULT_RESULTS = 3
MAX_BODY_BYTES = 64_000_000
MAX_QUERIES, MAX_IMAGES, MAX_TOPK = 10_000, 256, 1_000
MAX_RESULTS = 200_000  # of one request
PICTURE_HEADERS = {
    "Content-Security-Policy": "sandbox; default-src 'none'",
    "X-Content-Type-Options": "nosniff",
}


class _Options(BaseModel):
    topk: int | None = Field(None, ge=1, le=MAX_TOPK)
    return_scores: bool = False


class TextQueries(_Options):
    queries: list[str] = Field(max_length=MAX_QUERIES)


class PictureQueries(_Options):
    queries: list[str] | None = Field(None, max_length=MAX_QUERIES)
    images: list[str] | None = Field(None, max_length=MAX_IMAGES)  # base64, or data: URLs


class _RefusedError(Exception):
    """Its arguments are a status and a message."""


def retrieval_router(library: Library) -> APIRouter:
    router = APIRouter()
    passages = SearchBatcher(lambda queries, k: library.search_many(queries, k=k))
    pictures = SearchBatcher(lambda queries, k: library.search_many(queries, k=k, images=True))

    async def retrieve(body: bytes) -> Response:
        asked = TextQueries.model_validate_json(body)
        return await _reply(await passages(asked.queries, _depth(asked, asked.queries)), asked)

    async def retrieve_images(body: bytes) -> Response:
        asked = await asyncio.to_thread(PictureQueries.model_validate_json, body)
        if (asked.queries is None) == (asked.images is None):
            raise _RefusedError(422, "Send either queries or images.")
        if asked.queries is not None:
            return await _reply(await pictures(asked.queries, _depth(asked, asked.queries)), asked)
        k = _depth(asked, images := asked.images or [])
        return await _reply([await asyncio.to_thread(by_picture, image, k) for image in images], asked)

    def by_picture(image: str, k: int) -> list[Hit]:
        try:
            return library.search(image=base64.b64decode(image.rpartition(",")[2]), k=k)
        except (ValueError, UsageError) as error:
            raise _RefusedError(422, f"An image must be a picture in base64: {error}") from error

    @router.get("/retrieve/images/{source}/{block}")
    def picture(source: str, block: int) -> Response:
        try:
            data = library.picture_at(source, block)
        except UnreadableError as error:
            return _json({"detail": str(error)}, 404)
        return Response(data, headers=PICTURE_HEADERS, media_type=picture_type(data))

    # Plain routes: FastAPI's injection and encoding would cost as much as the search.
    router.add_route("/retrieve", _endpoint(retrieve), methods=["POST"])
    router.add_route("/retrieve/images", _endpoint(retrieve_images), methods=["POST"])
    return router


def _endpoint(answer: Callable[[bytes], Awaitable[Response]]) -> Callable[[Request], Awaitable[Response]]:
    async def endpoint(request: Request) -> Response:
        try:
            return await answer(await _body(request))
        except ValidationError as error:
            status, message = 422, first_mistake(error, "The body")
        except _RefusedError as error:
            status, message = error.args
        except FactboundError as error:
            status, message = 503, str(error)
        return _json({"detail": message}, status)

    return endpoint


async def _body(request: Request) -> bytes:
    body = bytearray()
    async for chunk in request.stream():
        body += chunk
        if len(body) > MAX_BODY_BYTES:
            raise _RefusedError(413, f"A request may have at most {MAX_BODY_BYTES:,} bytes.")
    return bytes(body)


def _depth(options: _Options, queries: Sequence[str]) -> int:
    k = options.topk or DEFAULT_RESULTS
    if k * len(queries) > MAX_RESULTS:
        raise _RefusedError(422, f"A request may ask for at most {MAX_RESULTS:,} results in all.")
    return k


async def _reply(results: Sequence[Sequence[Hit]], options: _Options) -> Response:
    def item(hit: Hit) -> dict[str, Any]:
        return {"document": _document(hit), "score": hit.score} if options.return_scores else _document(hit)

    def reply() -> Response:
        return _json({"result": [list(map(item, hits)) for hits in results]})

    return reply() if len(results) == 1 else await asyncio.to_thread(reply)


def _document(hit: Hit) -> dict[str, Any]:
    document: dict[str, Any] = {"id": hit.id, "contents": hit.contents}
    if hit.location != str(hit.id):
        document["location"] = hit.location
    if hit.page:
        document["page"] = hit.page
    if hit.image:
        document |= {"img_path": hit.image, "img_url": f"/retrieve/images/{hit.source}/{hit.block}"}
    return document


def _json(content: object, status: int = 200) -> Response:
    return Response(to_json(content), status, media_type="application/json")
