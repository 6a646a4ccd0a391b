"""A query put to the providers: shortened, paged, filtered, and passed on when one of them fails."""

import asyncio
from collections.abc import Sequence
from dataclasses import replace
from datetime import date
from functools import partial
from itertools import zip_longest
from typing import Self

from factbound.core.errors import OutageError, UnreadableError
from factbound.core.settings import WebSettings
from factbound.reading.terms import terms
from factbound.retrieval.web.addresses import host_of, web_url, within
from factbound.retrieval.web.authority import day_of
from factbound.retrieval.web.http import Pacer, TransientError, service_client
from factbound.retrieval.web.providers import build_provider, chosen_names
from factbound.retrieval.web.providers.base import (
    Provider,
    ProviderRefusedError,
    Query,
    ResultPage,
    SearchResult,
    SuppliedProvider,
)
from factbound.retrieval.web.providers.wikimedia import ANONYMOUS_REQUESTS, IDENTIFIED_REQUESTS
from factbound.runtime.extensions import supplied
from factbound.runtime.run import Run

# Google reads 32 words, and Brave refuses more than 50 words or 400 characters, filters included.
MOST_WORDS, MOST_CHARACTERS = 32, 300
KEPT_WORDS = 16
MOST_PAGES = 3


class Searcher:
    def __init__(self, settings: WebSettings, run: Run) -> None:
        self._settings, self._run = settings, run
        self._client = service_client(settings)
        own = supplied().get("search_provider")
        self.providers: list[Provider] = [] if own is None else [SuppliedProvider(own)]
        names = chosen_names(settings) if own is None else settings.providers
        self.providers += [build_provider(name, settings, self._client) for name in names]
        self._pacers = {each.name: Pacer(settings, each.parallel, each.interval) for each in self.providers}
        self._refused: dict[str, str] = {}
        self._reported: set[str] = set()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._client.aclose()

    @property
    def limitation(self) -> str:
        """What a reader must know where no engine covers the whole web, and how to widen the search."""
        if not all(provider.archive for provider in self.providers):
            return ""
        text = (
            f"only {', '.join(provider.title for provider in self.providers)} were searched. "
            "For the whole web, set BRAVE_API_KEY or TAVILY_API_KEY, give --searxng URL, "
            "or install the ddgs extra"
        )
        if not self._settings.contact and any(
            each.name in ("wikipedia", "commons") for each in self.providers
        ):
            text += (
                f". Wikimedia allows {ANONYMOUS_REQUESTS} requests a minute, or {IDENTIFIED_REQUESTS} "
                "with your e-mail address in the setting web.contact"
            )
        return text

    def answers(self, query: Query) -> bool:
        return any(provider.answers(query) for provider in self.providers)

    async def search(self, query: Query) -> list[SearchResult]:
        """The providers' results, merged. Raises `OutageError` if there are none and any failed."""
        query = replace(query, text=shortened(query.text, query.language))
        return await self._run.journal.remember(
            "search", query, partial(self._search, query), list[SearchResult]
        )

    async def _search(self, query: Query) -> list[SearchResult]:
        able = [provider for provider in self.providers if provider.answers(query)]
        chains = [[each for each in able if not each.archive], *([each] for each in able if each.archive)]
        failures: dict[str, str] = {}
        lists = await asyncio.gather(*(self._first_answer(chain, query, failures) for chain in chains))
        merged = [result for rank in zip_longest(*lists) for result in rank if result]
        causes = [f"{each.name}: {failures[each.name]}" for each in able if each.name in failures]
        if causes and not merged:
            raise OutageError(f"The web search failed ({'; '.join(causes)}).")
        for name in sorted(failures.keys() - self._reported):
            self._reported.add(name)
            self._run.notice(f"The search provider {name} failed ({failures[name]}); the others are used.")
        return _distinct(merged)

    async def _first_answer(
        self, chain: Sequence[Provider], query: Query, failures: dict[str, str]
    ) -> list[SearchResult]:
        for provider in chain:
            try:
                if found := await self.ask(provider, query):
                    return found
            except OutageError as error:
                failures[provider.name] = str(error)
        return []

    async def ask(self, provider: Provider, query: Query) -> list[SearchResult]:
        """One provider's results that pass the filters, from as many of its pages as that takes."""
        found: list[SearchResult] = []
        for page in range(MOST_PAGES):
            try:
                results = await self._pacers[provider.name].call(partial(self._page, provider, query, page))
            except OutageError:
                if found:
                    break
                raise
            seen = len(found)
            found = _distinct(
                found + [each for each in map(_tidy, results.found) if self._wanted(each, query)]
            )
            if len(found) >= query.count or not results.more or 0 < seen == len(found):
                break
        return found[: query.count]

    async def _page(self, provider: Provider, query: Query, page: int) -> ResultPage:
        if provider.name in self._refused:
            raise ProviderRefusedError(self._refused[provider.name])
        try:
            return await provider.search(query, page)
        except ProviderRefusedError as error:
            self._refused[provider.name] = str(error)
            raise
        except (KeyError, TypeError, AttributeError, ValueError):
            raise TransientError("its reply holds no list of results") from None

    def _wanted(self, result: SearchResult, query: Query) -> bool:
        address = result.url or result.image
        usable = (
            result.url if query.kind == "pages" else result.image if query.kind == "pictures" else address
        )
        return bool(usable) and not left_out(self._settings, address, result.published)


def left_out(settings: WebSettings, url: str, published: str | None) -> str:
    """Why the filters exclude a page; empty if they don't. A page of unknown date is kept."""
    host = host_of(url)
    if within(host, settings.exclude_domains) or (settings.domains and not within(host, settings.domains)):
        return f"{host} is outside the domain filter"
    day = day_of(published or "", date.today())
    if day and not (settings.since or day) <= day <= (settings.until or day):
        return f"it was published on {day}, outside the date range"
    return ""


def shortened(text: str, language: str) -> str:
    """A query that providers accept. Of a long one, the repeated words stay, and those near either end:
    a long question usually states its subject first and its request last."""
    words = "".join(each if each.isprintable() else " " for each in text).split()
    if len(words) > MOST_WORDS:
        weights: dict[str, float] = {}
        spellings: dict[str, str] = {}
        for place, word in enumerate(words):
            if stem := " ".join(terms(word, language)):
                weights[stem] = weights.get(stem, 0) + 1 + 20 / (5 + min(place, len(words) - 1 - place))
                spellings.setdefault(stem, word)
        best = sorted(weights, key=lambda stem: -weights[stem])[:KEPT_WORDS]
        words = [word for stem, word in spellings.items() if stem in best] or words[:MOST_WORDS]
    return " ".join(words)[:MOST_CHARACTERS]


def _tidy(result: SearchResult) -> SearchResult:
    day = day_of(result.published, date.today())
    addresses = {name: _address(getattr(result, name)) for name in ("url", "image", "full_text")}
    return result.model_copy(update={**addresses, "published": day.isoformat() if day else ""})


def _address(text: str) -> str:
    try:
        return str(web_url(f"https:{text}" if text.startswith("//") else text))
    except UnreadableError:
        return ""


def _distinct(results: list[SearchResult]) -> list[SearchResult]:
    first: dict[tuple[str, str], SearchResult] = {}
    for result in results:
        first.setdefault((result.url, result.image), result)
    return list(first.values())
