"""What a search provider is asked and answers, and what those that speak HTTP share."""

import json
import re
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date
from typing import Any, ClassVar, Literal, NamedTuple, Protocol

import httpx2
import lxml.html
from pydantic import BaseModel, field_validator

from factbound.core.errors import OutageError, UnreadableError
from factbound.core.settings import WebSettings
from factbound.reading.terms import terms
from factbound.retrieval.web.http import HttpResponse, TransientError, exchange
from factbound.runtime.concurrency import retry_after
from factbound.runtime.extensions import Searchable, name_of, search_part

QueryKind = Literal["pages", "pictures", "similar"]


class ProviderRefusedError(OutageError):
    """The provider will not serve this user: a wrong key, no credit. Asking again is useless."""


@dataclass(frozen=True, slots=True)
class Query:
    kind: QueryKind
    count: int
    text: str = ""
    language: str = "en"
    picture: bytes = b""  # a small JPEG without metadata
    picture_url: str = ""  # where the picture is already public


class SearchResult(BaseModel, frozen=True, coerce_numbers_to_str=True):
    """A lead. Its title and snippet are the provider's words, and never evidence."""

    url: str = ""
    title: str = ""
    published: str = ""
    image: str = ""
    # Only from an archive that answers with its own record: an abstract, or a picture's description.
    record: str = ""
    full_text: str = ""  # the address of the paper that the record describes
    publisher: str = ""
    credit: str = ""
    licence: str = ""

    @field_validator("*", mode="before")
    @classmethod
    def _text(cls, value: Any) -> Any:
        """Providers leave out any field, or give null; JSON can also carry half a surrogate pair."""
        return value.encode(errors="replace").decode() if isinstance(value, str) else value or ""


class ResultPage(NamedTuple):
    found: list[SearchResult]
    more: bool = False


class Provider(Protocol):
    name: str
    title: str
    # Engines cover the whole web and stand in for each other; an archive is asked beside them.
    archive: bool
    parallel: int
    interval: float  # seconds between requests

    def answers(self, query: Query) -> bool: ...

    async def search(self, query: Query, page: int) -> ResultPage:
        """One page of results, counted from 0. Raises a kind of `OutageError`."""


class SuppliedProvider:
    """A user's own search provider. It gives addresses, and the pages are then fetched as usual."""

    archive, parallel, interval = False, 4, 0.0

    def __init__(self, part: Searchable) -> None:
        self._part = part
        self.name = self.title = name_of(part)

    def answers(self, query: Query) -> bool:
        return query.kind == "pages"

    async def search(self, query: Query, page: int) -> ResultPage:
        results = await search_part(self._part, query.text, query.count, needs=("location",))
        return ResultPage([SearchResult(url=each["location"], title=each["title"]) for each in results])


EARLIEST = date(1991, 1, 1)
MOST_KEYWORDS = 8


class HttpProvider:
    name: str
    title = ""  # of an archive, as readers know it
    usual_address: ClassVar[str] = ""
    key_variable: ClassVar[str] = ""
    kinds: ClassVar[tuple[QueryKind, ...]] = ("pages", "pictures")
    refusals: ClassVar[tuple[int, ...]] = (401, 402, 403)
    archive = False
    parallel = 4
    interval = 0.0

    def __init__(self, client: httpx2.AsyncClient, settings: WebSettings, address: str, key: str) -> None:
        self.client, self.settings, self.key = client, settings, key
        self.address = (address or self.usual_address).rstrip("/")

    def answers(self, query: Query) -> bool:
        return query.kind in self.kinds

    async def ask(self, method: str, url: str, **details: Any) -> HttpResponse:
        if "params" in details:
            details["params"] = {name: value for name, value in details["params"].items() if value}
        try:
            reply = await exchange(self.client, method, url, self.settings, **details)
        except UnreadableError as error:
            raise TransientError(f"its reply cannot be read: {error}") from None
        if reply.status != 200:
            raise self.failure(reply)
        return reply

    async def ask_json(self, method: str, path: str, **details: Any) -> Any:
        reply = await self.ask(method, path if "://" in path else self.address + path, **details)
        try:
            return json.loads(reply.body)
        except (ValueError, RecursionError):
            raise TransientError("it answered with something other than JSON") from None

    def failure(self, reply: HttpResponse) -> OutageError:
        cause = f"HTTP {reply.status} {self.quote(_message(reply))}".strip()
        if reply.status in self.refusals:
            return ProviderRefusedError(f"{cause}; check {self.key_variable}" if self.key_variable else cause)
        if 300 <= reply.status < 400:
            # Following it would hand the key and the query to another address.
            return OutageError(f"{cause}, a redirect, which is not followed; check its address")
        if reply.status in (202, 408, 429) or reply.status >= 500:
            return TransientError(cause, wait=retry_after(reply.headers), crowded=reply.status in (202, 429))
        return OutageError(cause)

    def quote(self, said: object) -> str:
        """The provider's own words, short and without our key, which some of them echo."""
        text = str(said).replace(self.key, "[key]") if self.key else str(said)
        return " ".join(text.encode(errors="replace").decode().split())[:160]

    def with_sites(self, query: Query) -> str:
        """The query with the domain filters as operators. Results are filtered again afterwards."""
        wanted = " OR ".join(f"site:{domain}" for domain in self.settings.domains[:5])
        unwanted = [f"-site:{domain}" for domain in self.settings.exclude_domains[:3]]
        operators = [wanted] if 0 < len(self.settings.domains) <= 5 else []
        return " ".join([query.text, *operators, *unwanted])

    def dates(self, pattern: str) -> str:
        """The date range put into `pattern` as {0} and {1}; empty when none is set."""
        since, until = self.settings.since, self.settings.until
        return pattern.format(since or EARLIEST, until or date.today()) if since or until else ""


def keywords(query: Query) -> list[str]:
    """The words that carry a query, without any sign that an archive would take for an operator."""
    words = re.findall(r"[^\s\"'’“”()?？!,，。:;*~\\/-]+", query.text.lower())
    return list(dict.fromkeys(word for word in words if terms(word, query.language)))[:MOST_KEYWORDS]


def without_markup(markup: object) -> str:
    return " ".join(lxml.html.fragment_fromstring(str(markup), create_parent="div").text_content().split())


def results_of(rows: Any, **fields: str) -> list[SearchResult]:
    """`fields` names the provider's key for each field of a `SearchResult`; "a.b" lies in a nested object."""
    if not isinstance(rows, list):
        raise TypeError("the results are not a list")
    return [SearchResult(**{name: dig(row, path) for name, path in fields.items()}) for row in rows]


def dig(value: Any, path: str) -> Any:
    for key in path.split("."):
        value = value.get(key) if isinstance(value, Mapping) else None
    return value


def recency(settings: WebSettings) -> str:
    """The shortest of "day", "month" and "year" that reaches back to `since`, for those with no dates."""
    days = (date.today() - (settings.since or EARLIEST)).days
    return next((name for name, most in (("day", 0), ("month", 28), ("year", 364)) if days <= most), "")


def _message(reply: HttpResponse) -> str:
    try:
        body = json.loads(reply.body)
    except (ValueError, RecursionError):
        return ""
    said = (dig(body, path) for path in ("detail.error", "error.detail", "error.code", "error", "message"))
    return next((text for text in said if isinstance(text, str)), "")
