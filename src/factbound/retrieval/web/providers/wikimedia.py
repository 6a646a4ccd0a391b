"""Wikipedia and Wikimedia Commons, which need no key and share one limit on requests."""

import asyncio
import time
from collections import defaultdict, deque
from collections.abc import Sequence
from typing import Any
from urllib.parse import quote

from factbound.core.errors import OutageError
from factbound.reading.terms import terms
from factbound.retrieval.web.http import TransientError
from factbound.retrieval.web.providers.base import (
    HttpProvider,
    Query,
    ResultPage,
    SearchResult,
    dig,
    keywords,
    without_markup,
)

MINUTE = 60.5
ANONYMOUS_REQUESTS, IDENTIFIED_REQUESTS = 10, 200  # a minute, without and with a contact in the User-Agent
ROWS = 50
LONGEST_SEARCH = 270  # characters; MediaWiki takes 300, with our filters
QUERIES_A_REQUEST = 4
OLD_REVISIONS = 3  # for one query: each costs a request
THUMBNAIL_WIDTH = 1280  # one of the widths that Commons serves
BUSY = ("ratelimited", "maxlag", "readonly", "cirrussearch-too-busy-error", "cirrussearch-backend-error")

# The limit is on the machine, so every run in this process counts against it.
_starts: defaultdict[str, deque[float]] = defaultdict(deque)


class _MediaWiki(HttpProvider):
    """Requests go one at a time, within the limit. Queries that had to wait for it share a request."""

    archive = True
    parallel = 64

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self._turn = asyncio.Lock()
        self._waiting: list[Query] = []
        self._found: dict[Query, list[Any]] = {}
        self._paused_until = 0.0

    async def rows(self, query: Query) -> list[Any]:
        """The rows that have any of the query's keywords, best first."""
        if not keywords(query):
            return []
        self._waiting.append(query)
        try:
            async with self._turn:
                if query not in self._found:
                    batch = self._batch(query) if await self._take_slot() else [query]
                    rows = await self.request(query, _any_of(batch))
                    self._found |= {each: self._own(each, rows) if batch[1:] else rows for each in batch}
                return self._found[query]
        finally:
            self._waiting.remove(query)

    async def request(self, query: Query, text: str) -> list[Any]:
        raise NotImplementedError

    async def call(self, site: str, **parameters: Any) -> Any:
        request = {"action": "query", "format": "json", "formatversion": 2}
        try:
            body = await self.ask_json("GET", f"{site}/w/api.php", params=request | parameters)
        except TransientError as refusal:
            self._paused_until = time.monotonic() + min(refusal.wait or 0, MINUTE)
            raise
        if error := body.get("error"):
            failure = TransientError if error["code"] in BUSY else OutageError
            raise failure(self.quote(f"{error['code']}: {error.get('info', '')}"))
        if "query" not in body and "batchcomplete" not in body:
            raise KeyError("query")
        return body

    async def _take_slot(self) -> bool:
        """Waits until the limit allows one more request. True if half of it is used, so that few are left."""
        starts = _starts["" if self.address == self.usual_address else self.address]
        most = IDENTIFIED_REQUESTS if self.settings.contact else ANONYMOUS_REQUESTS
        while True:
            while starts and starts[0] <= time.monotonic() - MINUTE:
                starts.popleft()
            free = max(self._paused_until, starts[0] + MINUTE if len(starts) >= most else 0)
            if free <= time.monotonic():
                starts.append(time.monotonic())
                return 2 * len(starts) > most
            await asyncio.sleep(free - time.monotonic())

    def _batch(self, first: Query) -> list[Query]:
        batch = [first]
        for other in self._waiting:
            fits = len(batch) < QUERIES_A_REQUEST and len(_any_of([*batch, other])) <= LONGEST_SEARCH
            if fits and other.language == first.language and other not in [*batch, *self._found]:
                batch.append(other)
        return batch

    def _own(self, query: Query, rows: list[Any]) -> list[Any]:
        """Of rows found for several queries, those that show most of this one's words come first."""
        wanted = set(terms(query.text, query.language))

        def shared(row: Any) -> int:
            about = row.get("snippet") or dig(_details(row), "extmetadata.ImageDescription.value") or ""
            return len(wanted.intersection(terms(f"{row['title']} {without_markup(about)}", query.language)))

        return sorted(filter(shared, rows), key=shared, reverse=True)


def _any_of(queries: Sequence[Query]) -> str:
    """A query for any of its keywords. MediaWiki would demand them all."""
    return " OR ".join(dict.fromkeys(word for query in queries for word in keywords(query)))


def _details(file: Any) -> Any:
    return (file.get("imageinfo") or [{}])[0]


class Wikipedia(_MediaWiki):
    name, title = "wikipedia", "Wikipedia"
    usual_address = "https://{language}.wikipedia.org"
    kinds = ("pages",)

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self._revisions: dict[tuple[str, str], Any] = {}

    async def request(self, query: Query, text: str) -> list[Any]:
        body = await self.call(self._site(query), list="search", srsearch=text, srlimit=ROWS)
        return list(dig(body, "query.search") or [])

    async def search(self, query: Query, page: int) -> ResultPage:
        """An article is read as a page, since its plain-text extract would lose the tables and figures."""
        site, until, found = self._site(query), self.settings.until, []
        for rank, row in enumerate(await self.rows(query)):
            url = f"{site}/wiki/{quote(row['title'].replace(' ', '_'), safe='/:(),')}"
            edited = row.get("timestamp") or ""
            if until and edited[:10] > until.isoformat():
                if rank >= OLD_REVISIONS or not (old := await self._revision(site, row["title"])):
                    continue
                url, edited = f"{url}?oldid={int(old['revid'])}", old["timestamp"]
            found.append(SearchResult(url=url, title=row["title"], published=edited, publisher=self.title))
        return ResultPage(found)

    async def _revision(self, site: str, title: str) -> Any:
        """The article as it stood on the day `until`, or None if it was not yet written."""
        async with self._turn:
            if (site, title) not in self._revisions:
                await self._take_slot()
                body = await self.call(
                    site,
                    prop="revisions",
                    titles=title,
                    rvprop="ids|timestamp",
                    rvlimit=1,
                    rvstart=f"{self.settings.until}T23:59:59Z",
                )
                self._revisions[site, title] = (body["query"]["pages"][0].get("revisions") or [None])[0]
        return self._revisions[site, title]

    def _site(self, query: Query) -> str:
        return self.address.replace("{language}", query.language.partition("-")[0])


class Commons(_MediaWiki):
    name, title = "commons", "Wikimedia Commons"
    usual_address = "https://commons.wikimedia.org"
    kinds = ("pictures",)

    async def request(self, query: Query, text: str) -> list[Any]:
        body = await self.call(
            self.address,
            generator="search",
            gsrsearch=f"{text} filetype:bitmap|drawing",
            gsrnamespace=6,
            gsrlimit=ROWS,
            prop="imageinfo",
            iiprop="url|size|mime|extmetadata",
            iiurlwidth=THUMBNAIL_WIDTH,
        )
        # A generator lists its pages by id; `index` is their rank.
        return sorted(dig(body, "query.pages") or [], key=lambda file: file.get("index", 0))

    async def search(self, query: Query, page: int) -> ResultPage:
        return ResultPage([found for file in await self.rows(query) if (found := self._picture(file))])

    def _picture(self, file: Any) -> SearchResult | None:
        details = _details(file)

        def stated(name: str) -> str:
            return without_markup(dig(details, f"extmetadata.{name}.value") or "")

        if not details.get("mime", "image/").startswith("image/") or stated("NonFree").lower() == "true":
            return None
        return SearchResult(
            url=details.get("descriptionurl") or f"{self.address}/wiki/{quote(file['title'])}",
            title=file["title"].removeprefix("File:").rsplit(".", 1)[0],
            image=details.get("thumburl") or details.get("url"),
            record=stated("ImageDescription"),
            published=stated("DateTimeOriginal"),
            publisher=self.title,
            credit=stated("Artist") or stated("Credit"),
            licence=stated("LicenseShortName"),
        )
