"""The one way to a page, picture or PDF on the web, with its cache on disk."""

import asyncio
import hashlib
import os
import time
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from typing import Self

import httpx2
from protego import Protego
from pydantic import BaseModel, ValidationError

from factbound.core.errors import UnreadableError
from factbound.core.settings import WebSettings
from factbound.retrieval.web.addresses import web_url
from factbound.retrieval.web.http import (
    AGENT,
    CONNECTIONS,
    HttpResponse,
    Pacer,
    TransientError,
    exchange,
    page_client,
)
from factbound.runtime.concurrency import Limiter, retry_after
from factbound.runtime.permissions import cache_folder
from factbound.runtime.run_folder import write_whole

KEPT_DAYS = 30


class Download(BaseModel, frozen=True):
    url: str  # after redirects
    media_type: str
    sha256: str
    retrieved: datetime


class PageCache:
    def __init__(self, settings: WebSettings) -> None:
        self._folder = cache_folder("web") / "1"
        self._fresh_seconds = settings.cache_hours * 3600
        # What was fetched under one permission is not served under another.
        self._permissions = " ".join(sorted(settings.intranet_hosts))

    def fresh(self, url: str) -> tuple[Download, bytes] | None:
        try:
            download = Download.model_validate_json(self._entry(url).read_bytes())
        except (FileNotFoundError, ValidationError):
            return None
        if time.time() - download.retrieved.timestamp() >= self._fresh_seconds:
            return None
        return None if (data := self.content(download.sha256)) is None else (download, data)

    def content(self, sha256: str) -> bytes | None:
        with suppress(FileNotFoundError):
            data = (self._folder / sha256).read_bytes()
            return data if hashlib.sha256(data).hexdigest() == sha256 else None
        return None

    def store(self, url: str, final_url: str, media_type: str, data: bytes) -> tuple[Download, bytes]:
        sha256, now = hashlib.sha256(data).hexdigest(), datetime.now(UTC).replace(microsecond=0)
        download = Download(url=final_url, media_type=media_type, sha256=sha256, retrieved=now)
        for path, content in (
            (self._folder / sha256, data),
            (self._entry(url), download.model_dump_json().encode()),
        ):
            with suppress(FileNotFoundError):  # another writer of the same file finished first
                write_whole(path, content)
        return download, data

    def forget(self, url: str) -> None:
        self._entry(url).unlink(missing_ok=True)

    def prune(self) -> None:
        oldest = time.time() - max(KEPT_DAYS * 86400, self._fresh_seconds)
        self._folder.mkdir(parents=True, exist_ok=True)
        for entry in os.scandir(self._folder):
            with suppress(FileNotFoundError):
                if entry.stat().st_mtime < oldest:
                    Path(entry).unlink()

    def _entry(self, url: str) -> Path:
        return self._folder / f"{hashlib.sha256(f'{url} {self._permissions}'.encode()).hexdigest()}.json"


PER_HOST = 2
MOST_REDIRECTS = 6
ROBOTS_BYTES = 500 * 1024  # as much as RFC 9309 asks a crawler to read
REDIRECTS = (301, 302, 303, 307, 308)


@dataclass
class _Site:
    pacer: Pacer
    rules: Protego | None = None
    asking: asyncio.Lock = field(default_factory=asyncio.Lock)
    failure: tuple[float, str] = (0, "")  # when robots.txt last failed, and why
    crawl_delay: float = 0
    turns: Limiter = field(default_factory=lambda: Limiter(PER_HOST))
    waiting: int = 0


class Fetcher:
    """Raises `UnreadableError` for what will not change, and `OutageError` for what may."""

    def __init__(self, settings: WebSettings) -> None:
        self._settings = settings
        self.cache = PageCache(settings)
        self._client = page_client(settings)
        self._sites: dict[tuple[str, bytes], _Site] = {}
        # Waiting for a connection must not count against a request's time limit.
        self._connections = asyncio.Semaphore(CONNECTIONS)

    async def __aenter__(self) -> Self:
        await asyncio.to_thread(self.cache.prune)
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._client.aclose()

    async def fetch(self, address: str, *, ask_robots: bool = True) -> tuple[Download, bytes]:
        url = first = web_url(address)
        if cached := await asyncio.to_thread(self.cache.fresh, str(first)):
            return cached
        for _ in range(MOST_REDIRECTS + 1):
            reply = await (self._polite_get(url) if ask_robots else self._get(url))
            if reply.status not in REDIRECTS:
                break
            try:
                url = web_url(str(url.join(reply.headers["location"])))
            except (KeyError, ValueError, httpx2.InvalidURL):
                raise UnreadableError("it redirects to no valid address") from None
        else:
            raise UnreadableError(f"it redirects more than {MOST_REDIRECTS} times")
        if reply.status in (200, 203):
            return await asyncio.to_thread(
                self.cache.store, str(first), str(url), reply.media_type, reply.body
            )
        refused = ": the site refuses automated readers" if reply.status in (202, 401, 403) else ""
        raise UnreadableError(f"HTTP {reply.status}{refused}")

    def _site(self, url: httpx2.URL) -> _Site:
        if (origin := (url.scheme, url.netloc)) not in self._sites:
            self._sites[origin] = _Site(Pacer(self._settings, PER_HOST, self._settings.host_delay_seconds))
        return self._sites[origin]

    async def _polite_get(self, url: httpx2.URL) -> HttpResponse:
        site = self._site(url)
        if not (await self._rules(site, url)).can_fetch(str(url), AGENT):
            raise UnreadableError("the site's robots.txt forbids it")
        if site.crawl_delay > 1 and site.waiting * site.crawl_delay > self._settings.timeout_seconds:
            raise TransientError(f"the site allows only one request in {site.crawl_delay:g} s")
        site.waiting += 1
        try:
            async with site.turns:
                return await self._get(url)
        finally:
            # The request holds its place until the delay after it has passed.
            asyncio.get_running_loop().call_later(site.crawl_delay, _leave, site)

    async def _get(self, url: httpx2.URL) -> HttpResponse:
        async def request() -> HttpResponse:
            async with self._connections:
                reply = await exchange(self._client, "GET", url, self._settings)
            if reply.status in (408, 429) or reply.status >= 500:
                wait = retry_after(reply.headers)
                raise TransientError(f"HTTP {reply.status}", wait=wait, crowded=reply.status == 429)
            return reply

        return await self._site(url).pacer.call(request)

    async def _rules(self, site: _Site, url: httpx2.URL) -> Protego:
        """By RFC 9309: a robots.txt that is absent allows everything, and one that is down, nothing."""
        asked = time.monotonic()
        async with site.asking:
            if site.rules is None:
                if site.failure[0] > asked:
                    raise TransientError(site.failure[1])
                try:
                    _, text = await self.fetch(str(url.copy_with(raw_path=b"/robots.txt")), ask_robots=False)
                except UnreadableError:
                    text = b""
                except TransientError as error:
                    site.failure = (time.monotonic(), f"{error} (asking for robots.txt)")
                    raise TransientError(site.failure[1]) from None
                rules = await asyncio.to_thread(
                    Protego.parse, text[:ROBOTS_BYTES].decode("utf-8-sig", "replace")
                )
                site.crawl_delay = min(max(rules.crawl_delay(AGENT) or 0, 0), 86400)
                site.rules, site.turns = rules, Limiter(PER_HOST, site.crawl_delay)
            return site.rules


def _leave(site: _Site) -> None:
    site.waiting -= 1
