"""`POST /retrieve`, as Search-R1 and verl clients send it, and the same for pictures."""

import asyncio
import base64
from collections.abc import Awaitable, Callable, Sequence
from typing import Any

from fastapi import APIRouter, Request, Response
from pydantic import BaseModel, Field, ValidationError
from pydantic_core import to_json

from factbound.app.server.batching import Batcher
from factbound.core.errors import FactboundError, UnreadableError, UsageError
from factbound.reading.pictures import picture_type
from factbound.retrieval.library import Hit, Library
from factbound.runtime.mistakes import first_mistake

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
    passages = Batcher(lambda queries, k: library.search_many(queries, k=k))
    pictures = Batcher(lambda queries, k: library.search_many(queries, k=k, images=True))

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
