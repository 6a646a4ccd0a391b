"""Pictures from an OpenAI-compatible images endpoint, journaled and held to the budget like any call."""

import asyncio
import base64
from typing import Any, Self

from factbound.core.errors import ReplyError, UsageError
from factbound.core.settings import ModelSettings
from factbound.models.connection import Connection
from factbound.models.transport import Refusal
from factbound.models.wire import scaled_down
from factbound.runtime.budget import Charge, Prices
from factbound.runtime.run import Charged, Run

LONGEST_PROMPT = 32_000
LINK_ONLY = 'it sent a link; set extra_body.response_format = "b64_json" for it'
EDITED_PIXELS = 4_000_000


class _ImageResult(Charged, ser_json_bytes="base64", val_json_bytes="base64"):
    picture: bytes = b""
    refusal: str = ""


class ImageModel:
    """A prompt that the server declines raises `ReplyError`."""

    def __init__(self, settings: ModelSettings, run: Run) -> None:
        self._connection = Connection(settings, run.notice)
        if run.budget.caps.cost and settings.picture_price is None:
            raise UsageError(f"A cost cap needs the price of a picture from {settings.name}.")
        self._prices = Prices(call=settings.picture_price or 0)
        self._run, self._extra_body = run, settings.extra_body
        self.name = self._connection.name

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._connection.transport.aclose()

    async def generate(self, prompt: str, *, stage: str, size: str = "1536x1024") -> bytes:
        return await self._call({"prompt": prompt[:LONGEST_PROMPT], "size": size}, None, stage)

    async def edit(self, picture: bytes, prompt: str, *, stage: str) -> bytes:
        original = await asyncio.to_thread(scaled_down, picture, EDITED_PIXELS)
        return await self._call({"prompt": prompt[:LONGEST_PROMPT]}, original, stage)

    async def _call(self, fields: dict[str, Any], original: bytes | None, stage: str) -> bytes:
        body = {"model": self.name, **fields, **self._extra_body}
        key = (body, original)

        async def attempt() -> _ImageResult:
            async with self._run.budget.reserve(0, 0, 0, self._prices):
                result = await self._request(body, original, stage)
                self._run.record_call(key, result)
                self._connection.rate("picture", usable=True)
                return result

        if not (result := self._run.replay_call(key, _ImageResult)):
            async with self._run.budget.in_time():
                result = await self._connection.persist(attempt)
        if result.refusal:
            raise ReplyError(f"The model {self.name} made no picture: {result.refusal}.")
        return result.picture

    async def _request(self, body: dict[str, Any], original: bytes | None, stage: str) -> _ImageResult:
        try:
            if original:
                files = [("image", ("picture.jpg", original, "image/jpeg"))]
                reply = await self._connection.transport.post("/images/edits", body, files)
            else:
                reply = await self._connection.transport.post("/images/generations", body)
        except Refusal as refusal:
            if refusal.status == 400 and refusal.cause() == "request":
                return _ImageResult(refusal=str(refusal))
            raise
        charge = Charge(stage=stage, cost=self._prices.call)
        try:
            made = reply["data"][0]
            encoded = made.get("b64_json") or made["url"].partition(";base64,")[2]
            picture = base64.b64decode(encoded)
        except (AttributeError, LookupError, TypeError, ValueError):
            raise Refusal(0, "the reply held no picture") from None
        # A link is not followed, since a server could point it anywhere.
        return _ImageResult(picture=picture, refusal="" if picture else LINK_ONLY, charge=charge)
