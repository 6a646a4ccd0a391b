"""HTTP for the web: exchanges capped in time and size, paced and tried again, to checked addresses only."""

import asyncio
import logging
import re
import ssl
import time
from collections.abc import Awaitable, Callable, Collection
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from http.cookiejar import CookieJar, DefaultCookiePolicy
from importlib.metadata import version
from typing import Any, TypeVar

import httpcore2
import httpx2

from factbound.core.errors import OutageError, UnreadableError
from factbound.core.settings import WebSettings
from factbound.retrieval.web.addresses import checked_addresses
from factbound.runtime.concurrency import Limiter

AGENT = "Factbound"
CONNECTIONS = 32
_SECRET = re.compile(r"(?<=api_key=)[^&\s]+|(?<=://)[^/\s]+(?=@)")


class TransientError(OutageError):
    """A failure that may pass. `wait` is what the server asked for; `crowded`, that it was too much."""

    def __init__(self, cause: str, *, wait: float | None = None, crowded: bool = False) -> None:
        super().__init__(cause)
        self.wait, self.crowded = wait, crowded


class NoReplyError(TransientError):
    """The whole time limit passed."""


@dataclass(frozen=True, slots=True)
class HttpResponse:
    status: int
    headers: httpx2.Headers
    body: bytes

    @property
    def media_type(self) -> str:
        return self.headers.get("content-type", "")


async def exchange(
    client: httpx2.AsyncClient, method: str, url: httpx2.URL | str, settings: WebSettings, **details: Any
) -> HttpResponse:
    """Redirects are returned, never followed. Errors don't quote the address, which may hold a key."""
    limit = settings.max_megabytes * 1e6
    too_large = UnreadableError(f"it is larger than {settings.max_megabytes:g} MB (web.max_megabytes)")
    try:
        async with asyncio.timeout(settings.timeout_seconds), client.stream(method, url, **details) as reply:
            if (length := reply.headers.get("content-length", "")).isdecimal() and int(length) > limit:
                raise too_large
            body = bytearray()
            async for unpacked in reply.aiter_bytes():
                body += unpacked
                if len(body) > limit:
                    raise too_large
            return HttpResponse(reply.status_code, reply.headers, bytes(body))
    except TimeoutError:
        raise NoReplyError(f"no whole reply within {settings.timeout_seconds:g} s") from None
    except httpx2.ConnectError as error:
        raise TransientError(f"cannot connect: {error}") from None
    except (httpx2.RequestError, httpx2.InvalidURL, ssl.SSLError, UnicodeError) as error:
        raise TransientError(f"the reply broke off or was malformed ({type(error).__name__})") from None


def service_client(settings: WebSettings) -> httpx2.AsyncClient:
    """A client for search providers, whose addresses are the user's own choice."""
    logging.getLogger("httpx2").addFilter(_hide_keys)
    return _client(settings, httpx2.AsyncHTTPTransport(verify=_certificates(), proxy=_proxy(settings)))


def page_client(settings: WebSettings) -> httpx2.AsyncClient:
    """A client for pages, which connects only to public addresses and named intranet hosts."""
    return _client(settings, _CheckedTransport(settings))


def _client(settings: WebSettings, transport: httpx2.AsyncBaseTransport) -> httpx2.AsyncClient:
    agent = f"{AGENT}/{version('factbound')}" + (f" ({settings.contact})" if settings.contact else "")
    no_cookies = CookieJar(DefaultCookiePolicy(allowed_domains=()))
    return httpx2.AsyncClient(
        transport=transport, headers={"User-Agent": agent}, cookies=no_cookies, timeout=None
    )


def _proxy(settings: WebSettings) -> str | None:
    return settings.proxy.get_secret_value() if settings.proxy else None


@cache
def _certificates() -> ssl.SSLContext:
    return httpx2.create_ssl_context()


def _hide_keys(record: logging.LogRecord) -> bool:
    record.msg, record.args = _SECRET.sub("[hidden]", record.getMessage()), ()
    return True


class _CheckedTransport(httpx2.AsyncHTTPTransport):
    def __init__(self, settings: WebSettings) -> None:
        super().__init__(verify=_certificates(), proxy=_proxy(settings))
        self._settings = settings
        if not settings.proxy:
            self._pool = httpcore2.AsyncConnectionPool(
                ssl_context=_certificates(),
                max_connections=CONNECTIONS,
                keepalive_expiry=5,
                network_backend=_CheckedConnections(settings.intranet_hosts),
            )

    async def handle_async_request(self, request: httpx2.Request) -> httpx2.Response:
        if self._settings.proxy:
            # The proxy makes the connection, so this look-up is the only check that we can make.
            url = request.url
            port = url.port or (443 if url.scheme == "https" else 80)
            await _look_up(url.raw_host.decode(), port, self._settings.intranet_hosts)
        return await super().handle_async_request(request)


class _CheckedConnections(httpcore2.AsyncNetworkBackend):
    """Connects to the very address that passed the check, so a second DNS answer cannot change it."""

    def __init__(self, intranet_hosts: Collection[str]) -> None:
        self._intranet_hosts = intranet_hosts
        self._network = httpcore2.AnyIOBackend()

    async def connect_tcp(self, host: str, port: int, *others: Any, **options: Any) -> Any:
        *first, last = await _look_up(host, port, self._intranet_hosts)
        for address in first:
            with suppress(httpcore2.ConnectError):
                return await self._network.connect_tcp(address, port, *others, **options)
        return await self._network.connect_tcp(last, port, *others, **options)


async def _look_up(host: str, port: int, intranet_hosts: Collection[str]) -> list[str]:
    try:
        return await checked_addresses(host, port, intranet_hosts)
    except (OSError, UnicodeError):
        raise TransientError(f"cannot find the host {host}") from None


Value = TypeVar("Value")

ATTEMPTS = 4
SILENT_ATTEMPTS = 2  # each costs the whole time limit
SILENCES_BEFORE_REST = 4
REST_SECONDS = 60
LONGEST_WAIT = 90  # limits are usually by the minute
TOLD_WAITS = 8  # a wait that the server names costs no attempt


class Pacer:
    def __init__(self, settings: WebSettings, parallel: int, interval: float) -> None:
        self._settings = settings
        self._limiter = Limiter(parallel, interval)
        self._silences = 0
        self._closed_until = 0.0
        self._closed_because = ""

    async def call(self, request: Callable[[], Awaitable[Value]]) -> Value:
        """Raises the last `TransientError` when the attempts are spent."""
        attempt = silent = told = 0
        while True:
            self._check_open()
            async with self._limiter:
                self._check_open()
                try:
                    value = await request()
                except TransientError as error:
                    silent += isinstance(error, NoReplyError)
                    told += bool(error.crowded and error.wait)
                    attempt += not (error.crowded and error.wait and told <= TOLD_WAITS)
                    pause = self._after_failure(error, max(attempt, 1))
                    if pause is None or attempt >= ATTEMPTS or silent >= SILENT_ATTEMPTS:
                        raise
                else:
                    self._silences = 0
                    self._limiter.recover()
                    return value
            await asyncio.sleep(pause)

    def _after_failure(self, error: TransientError, attempt: int) -> float | None:
        """The pause before the next attempt, or None if the server asks for too long a one."""
        pause = max(error.wait or 0, self._settings.backoff_seconds * 2.0 ** (attempt - 1))
        if (error.wait or 0) > LONGEST_WAIT:
            self._close(pause, f"{error}, and it asks for a wait of {pause:.0f} s")
            return None
        if error.crowded or error.wait:
            self._limiter.back_off(pause)
        if isinstance(error, NoReplyError):
            self._silences += 1
            if self._silences >= SILENCES_BEFORE_REST:
                self._close(REST_SECONDS, str(error))
        return pause

    def _close(self, seconds: float, cause: str) -> None:
        self._closed_until, self._closed_because = time.monotonic() + seconds, cause

    def _check_open(self) -> None:
        if time.monotonic() < self._closed_until:
            raise TransientError(self._closed_because)
