"""HTTP to one model server: replies within limits of size and silence, and what its errors mean."""

import asyncio
import json
import re
from collections.abc import AsyncGenerator, AsyncIterator
from contextlib import aclosing, asynccontextmanager
from typing import TYPE_CHECKING, Any, Literal
from urllib.parse import urlsplit

from factbound.models.servers import SMALLEST_CONTEXT
from factbound.models.wire import Received
from factbound.runtime.concurrency import retry_after

if TYPE_CHECKING:
    import httpx2

CONNECT_SECONDS = 5
PAGE_SECONDS = 10
LOADING_SECONDS = 120
LARGEST_REPLY = 32 * 2**20
LOOPBACK = ("localhost", "127.0.0.1", "::1")

Cause = Literal[
    "overflow", "key", "credit", "quota", "model", "pictures", "tools", "busy", "passing", "request"
]

_OVERFLOW = re.compile(
    r"context[_ ](?:length|size|window|overflow)|maximum context|prompt is too long|max_model_len"
    r"|exceeds the maximum number of tokens|too many tokens|input (?:is )?too long|maximum model length"
)
_STATED_CONTEXT = re.compile(
    r"(?:n_ctx\W+|> |allowed \(|model length of "
    r"|context (?:length|size|window)(?: is| of)?(?: only)? \(?)(\d[\d,]*)"
)
_KEY = re.compile(r"api.key (?:is )?not valid|(?:invalid|incorrect).(?:x-)?api.key")
_CREDIT = re.compile(r"insufficient_quota|credit balance|insufficient credits")
_MODEL = re.compile(
    r"model_not_found|model.{0,80}(?:not found|not exist)|(?:unknown|invalid|not a valid) model"
)
_PICTURES = re.compile(r"image|vision|multi.?modal|content.{0,40}string")
_CANNOT = re.compile(
    r"support|not a multi|mmproj|unknown variant|not (?:allowed|accept)|cannot (?:see|process)"
    r"|string|at most 0|missing data|not enabled|only"
)
# Gemini tells these in the body, not in headers.
_RETRY_DELAY = re.compile(r"retryDelay\W+(\d+(?:\.\d+)?)s")
_MINUTE_QUOTA = re.compile(r"RequestsPerMinute[^\]]*?quotaValue\W+(\d+)")
_DAY_QUOTA = re.compile(r"quotaid\W+\w*perday")
_SHARED_CONTEXT_FULL = "context size has been exceeded"  # llama.cpp, of all its requests together
_TOOLS = re.compile(r"\btools?\b|tool.choice|tool.call|function.call")


class Refusal(Exception):
    """A request that failed. `status` is 0 where no whole HTTP reply came."""

    def __init__(self, status: int, body: str, wait: float | None = None) -> None:
        self.status, self.body = status, body
        self.wait = float(told[1]) if (told := _RETRY_DELAY.search(body)) else wait
        self.requests_a_minute = int(quota[1]) if (quota := _MINUTE_QUOTA.search(body)) else 0
        try:
            error = json.loads(body)
        except (ValueError, RecursionError):
            error = "an HTML page" if body.lstrip().startswith("<") else body
        while isinstance(error, list | dict) and error:
            if isinstance(error, list):
                error = error[0]
                continue
            if status == 200 and isinstance(error.get("code"), int):
                self.status = error["code"]
            error = error.get("error") or error.get("message") or error.get("detail") or json.dumps(error)
        words = "".join(filter(str.isprintable, " ".join(str(error or "").split())))[:240].rstrip(".")
        super().__init__(f"HTTP {self.status}: {words}".rstrip(": ") if self.status > 200 else words)

    def cause(self, *, pictures: bool = False, tools: bool = False) -> Cause:
        """`pictures` and `tools` say whether the request had any."""
        said = self.body.lower()
        if self.status == 402 or _CREDIT.search(said):
            return "credit"
        if self.status == 429 and _DAY_QUOTA.search(said):
            return "quota"
        if self.status == 429 and "request too large" in said:  # for a minute's tokens, so no wait helps
            return "overflow"
        if self.status == 429 or _SHARED_CONTEXT_FULL in said:
            return "busy"
        if self.status in (401, 403) or _KEY.search(said):
            return "key"
        if self.status == 413 or _OVERFLOW.search(said):
            return "overflow"
        if pictures and _PICTURES.search(said) and _CANNOT.search(said):
            return "pictures"
        if tools and _TOOLS.search(said) and (400 <= self.status < 500 or "--jinja" in said):
            return "tools"
        if _MODEL.search(said):
            return "model"
        return "request" if 300 <= self.status < 500 and self.status not in (408, 409) else "passing"

    @property
    def stated_context(self) -> int | None:
        sizes = (int(number.replace(",", "")) for number in _STATED_CONTEXT.findall(self.body.lower()))
        return next((size for size in sizes if size >= SMALLEST_CONTEXT), None)


class Unreachable(Refusal):
    """No connection was made."""


class Silence(Refusal):
    """The server stopped sending."""


class Transport:
    """Requests to one server. Every failure is a `Refusal`, and no result or error holds the key."""

    def __init__(self, base_url: str, key: str, timeout: float) -> None:
        self.base_url, self._key, self._timeout = base_url, key, timeout
        self._client: asyncio.Future[httpx2.AsyncClient] | None = None
        self._waiting: set[asyncio.Timeout] = set()

    async def aclose(self) -> None:
        if self._client:
            await (await self._client).aclose()

    def redact(self, text: str) -> str:
        # Local servers take any word as a key, such as "ollama", and that word is no secret.
        return text.replace(self._key, "[key]") if len(self._key) >= 8 else text

    async def page(self, url: str, body: dict[str, Any] | None) -> dict[str, Any]:
        """One of the server's pages about itself, or {} where it has none."""
        await self._open_client()
        try:
            async with asyncio.timeout(min(LOADING_SECONDS if body else PAGE_SECONDS, self._timeout)):
                async with self._request("post" if body else "get", url, body) as response:
                    value = json.loads(await _read(response))
        except Unreachable:
            raise
        except (Refusal, ValueError):
            return {}
        return value if isinstance(value, dict) else {}

    async def post(self, path: str, body: dict[str, Any], files: list[Any] | None = None) -> Any:
        async with self._while_alive(), self._request("post", path, body, files) as response:
            return self._decode(await _read(response))

    async def chat(self, body: dict[str, Any], limit: int, received: Received) -> None:
        """Fills `received`, which keeps what came even if the reply then breaks off."""
        async with self._while_alive(), self._request("post", "/chat/completions", body) as response:
            received.streamed = "event-stream" in response.headers.get("content-type", "")
            if not received.streamed:
                self._add(received, await _read(response))
            else:
                async with aclosing(_events(response)) as events:
                    await self._follow(events, limit, received)
        self._heard()
        # Each piece was redacted, but a stream can split a key between two.
        received.content, received.reasoning = self.redact(received.content), self.redact(received.reasoning)
        for call in received.calls:
            call["arguments"] = self.redact(call["arguments"])

    async def _follow(self, events: AsyncIterator[bytes], limit: int, received: Received) -> None:
        async for event in events:
            if event == b"[DONE]":
                return
            pieces = received.pieces
            piece = self._add(received, event)
            # Keep-alives and empty pieces are no sign of life: they can go on for ever.
            if received.pieces > pieces or "prompt_progress" in piece:
                self._heard()
            characters = len(received.written)
            if characters > 16 * limit or (received.pieces > limit + 1 and characters > 4 * limit):
                received.finish = "length"  # the server ignores the limit
                return
            if received.finish and received.prompt_tokens:
                return
        if not received.finish:
            raise Refusal(0, "the reply broke off")

    def _add(self, received: Received, text: bytes) -> dict[str, Any]:
        piece = self._decode(text)
        try:
            received.add(piece)
        except (AttributeError, KeyError, TypeError, ValueError):
            raise Refusal(0, "the reply was not a chat completion") from None
        if received.finish == "error" or not (received.streamed or piece.get("choices")):
            raise Refusal(200, json.dumps(piece.get("choices") or piece or "the reply was empty"))
        return piece

    def _decode(self, body: bytes) -> dict[str, Any]:
        text = self.redact(body.decode(errors="replace"))
        try:
            value = json.loads(text)
        except (ValueError, RecursionError):
            raise Refusal(0, "the reply was not JSON") from None
        if not isinstance(value, dict) or value.get("error") or value.get("object") == "error":
            raise Refusal(200, text)
        return value

    @asynccontextmanager
    async def _while_alive(self) -> AsyncIterator[None]:
        """Raises `Silence` if the server sends nothing for any of our requests within the timeout."""
        await self._open_client()
        try:
            async with asyncio.timeout(self._timeout) as patience:
                self._waiting.add(patience)
                try:
                    yield
                finally:
                    self._waiting.remove(patience)
        except TimeoutError:
            raise Silence(0, f"nothing came for {self._timeout:g} s (the setting model.timeout)") from None

    def _heard(self) -> None:
        for patience in self._waiting:
            if not patience.expired():
                patience.reschedule(asyncio.get_running_loop().time() + self._timeout)

    @asynccontextmanager
    async def _request(
        self, method: str, url: str, body: dict[str, Any] | None, files: list[Any] | None = None
    ) -> AsyncIterator["httpx2.Response"]:
        client = await self._open_client()
        import httpx2

        content: dict[str, Any] = {"data": body, "files": files} if files else {"json": body}
        try:
            async with client.stream(method, url, **content) as response:
                if not response.is_success:
                    text = self.redact((await _read(response)).decode(errors="replace"))
                    raise Refusal(response.status_code, text, retry_after(response.headers))
                yield response
        except (httpx2.ConnectError, httpx2.ConnectTimeout):
            raise Unreachable(0, "no connection") from None
        except httpx2.HTTPError:
            raise Refusal(0, "the connection broke") from None

    async def _open_client(self) -> "httpx2.AsyncClient":
        self._client = self._client or asyncio.ensure_future(asyncio.to_thread(self._new_client))
        return await asyncio.shield(self._client)

    def _new_client(self) -> "httpx2.AsyncClient":
        import httpx2

        return httpx2.AsyncClient(
            **client_options(self.base_url, self._key),
            timeout=httpx2.Timeout(None, connect=CONNECT_SECONDS),
            limits=httpx2.Limits(max_connections=None),
        )


def client_options(base_url: str, key: str | None) -> dict[str, Any]:
    """For an HTTP client of a model server. No proxy in the environment sees what is for this machine."""
    return {
        "base_url": base_url,
        "headers": {"Authorization": f"Bearer {key or 'none'}"},
        "trust_env": urlsplit(base_url).hostname not in LOOPBACK,
    }


async def _chunks(response: "httpx2.Response") -> AsyncIterator[bytes]:
    size = 0
    async for chunk in response.aiter_bytes():
        if (size := size + len(chunk)) > LARGEST_REPLY:
            raise Refusal(0, "the reply had no end")
        yield chunk


async def _read(response: "httpx2.Response") -> bytes:
    return b"".join([chunk async for chunk in _chunks(response)])


async def _events(response: "httpx2.Response") -> AsyncGenerator[bytes, None]:
    unfinished = b""
    async for chunk in _chunks(response):
        *lines, unfinished = (unfinished + chunk).split(b"\n")
        for line in lines:
            if line.startswith(b"data:") and (event := line[5:].strip()):
                yield event
