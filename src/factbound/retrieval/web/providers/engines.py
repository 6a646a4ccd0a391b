"""General search engines: those with an HTTP API, and the ddgs package, which needs no key."""

import asyncio
import re
from typing import Any

from factbound.core.errors import OutageError
from factbound.retrieval.web.http import HttpResponse, TransientError
from factbound.retrieval.web.providers.base import (
    HttpProvider,
    ProviderRefusedError,
    Query,
    ResultPage,
    SearchResult,
    dig,
    recency,
    results_of,
)

GOOGLE_DATES = "cdr:1,cd_min:{0:%m/%d/%Y},cd_max:{1:%m/%d/%Y}"
GOOGLE_PAGE = 10
ALWAYS_FOUND = "weather"
_NONE_FOR_THE_MONTH = re.compile(r"\d+,\s*0")


class Searxng(HttpProvider):
    name = "searxng"

    async def search(self, query: Query, page: int) -> ResultPage:
        pictures = query.kind == "pictures"
        parameters = {
            # A word that starts with one of these signs is a command to SearXNG.
            "q": re.sub(r"(?<!\S)[!:<]+", "", self.with_sites(query)),
            "format": "json",
            "categories": "images" if pictures else "general",
            "pageno": page + 1,
            "time_range": recency(self.settings),
            "safesearch": 1,
        }
        body = await self.ask_json("GET", f"{self.address.removesuffix('/search')}/search", params=parameters)
        image = {"image": "img_src"} if pictures else {}
        found = results_of(body["results"], url="url", title="title", published="publishedDate", **image)
        if not found and not page and (blocked := body.get("unresponsive_engines")):
            raise TransientError(f"its engines did not answer: {self.quote(blocked)}")
        return ResultPage(found, more=len(found) >= 5)

    def failure(self, reply: HttpResponse) -> OutageError:
        if reply.status == 403:
            return ProviderRefusedError("HTTP 403; add json to search.formats in the server's settings.yml")
        return super().failure(reply)


class Brave(HttpProvider):
    name = "brave"
    usual_address = "https://api.search.brave.com"
    key_variable = "BRAVE_API_KEY"

    async def search(self, query: Query, page: int) -> ResultPage:
        headers = {"X-Subscription-Token": self.key, "Accept": "application/json"}
        parameters: dict[str, Any] = {"q": self.with_sites(query)[:400], "count": min(query.count, 20)}
        if query.kind == "pictures":
            body = await self.ask_json("GET", "/res/v1/images/search", params=parameters, headers=headers)
            return ResultPage(results_of(body["results"], url="url", title="title", image="properties.url"))
        parameters |= {"offset": page, "freshness": self.dates("{0}to{1}"), "text_decorations": "false"}
        body = await self.ask_json("GET", "/res/v1/web/search", params=parameters, headers=headers)
        # An empty search has no "web", but still repeats the query.
        rows = [] if "web" not in body and "query" in body else body["web"]["results"]
        found = results_of(rows, url="url", title="title", published="page_age")
        return ResultPage(found, more=bool(dig(body, "query.more_results_available")))

    def failure(self, reply: HttpResponse) -> OutageError:
        failure = super().failure(reply)
        if reply.status == 422 and b"TOKEN" in reply.body.upper():
            return ProviderRefusedError(f"{failure}; check {self.key_variable}")
        if reply.status == 429:
            # Pairs: for the second, and for the month.
            limits, left, resets = (
                reply.headers.get(f"x-ratelimit-{name}", "") for name in ("limit", "remaining", "reset")
            )
            # A metered plan has no monthly limit, which it states as 0.
            if _NONE_FOR_THE_MONTH.fullmatch(left) and not _NONE_FOR_THE_MONTH.fullmatch(limits):
                return ProviderRefusedError("its monthly quota is spent")
            if wait := re.match(r"\d{1,9}", resets):
                return TransientError(str(failure), wait=float(wait[0]), crowded=True)
        return failure


class Tavily(HttpProvider):
    name = "tavily"
    usual_address = "https://api.tavily.com"
    key_variable = "TAVILY_API_KEY"
    refusals = (401, 403, 432, 433)

    async def search(self, query: Query, page: int) -> ResultPage:
        pictures = query.kind == "pictures"
        request = {
            "query": query.text,
            "max_results": min(query.count, 20),
            "include_domains": self.settings.domains,
            "exclude_domains": self.settings.exclude_domains,
            "start_date": str(self.settings.since or ""),
            "end_date": str(self.settings.until or ""),
            "include_images": pictures,
            "include_image_descriptions": pictures,
        }
        body = await self.ask_json(
            "POST",
            "/search",
            json={name: value for name, value in request.items() if value},
            headers={"Authorization": f"Bearer {self.key}"},
        )
        if pictures:
            rows = [{"url": row} if isinstance(row, str) else row for row in body["images"]]
            return ResultPage(results_of(rows, image="url", title="description"))
        return ResultPage(results_of(body["results"], url="url", title="title", published="published_date"))


class Serper(HttpProvider):
    name = "serper"
    usual_address = "https://google.serper.dev"
    key_variable = "SERPER_API_KEY"

    def answers(self, query: Query) -> bool:
        # Its reverse search takes no upload, only the address of a public picture.
        return query.kind != "similar" or bool(query.picture_url)

    async def search(self, query: Query, page: int) -> ResultPage:
        request: dict[str, Any] = {"url": query.picture_url}
        if query.kind != "similar":
            request = {"q": self.with_sites(query), "num": GOOGLE_PAGE, "page": page + 1}
            request |= {"tbs": dates} if (dates := self.dates(GOOGLE_DATES)) else {}
        path = {"pages": "/search", "pictures": "/images", "similar": "/lens"}[query.kind]
        body = await self.ask_json("POST", path, json=request, headers={"X-API-KEY": self.key})
        rows = body["images" if query.kind == "pictures" else "organic"]
        fields = {"published": "date"} if query.kind == "pages" else {"image": "imageUrl"}
        found = results_of(rows, url="link", title="title", **fields)
        return ResultPage(found, more=query.kind != "similar" and len(found) >= GOOGLE_PAGE)

    def failure(self, reply: HttpResponse) -> OutageError:
        if reply.status == 400 and b"credit" in reply.body.lower():
            return ProviderRefusedError("its credits are spent")
        return super().failure(reply)


class SerpApi(HttpProvider):
    name = "serpapi"
    usual_address = "https://serpapi.com"
    key_variable = "SERPAPI_API_KEY"
    kinds = ("pages", "pictures", "similar")

    async def search(self, query: Query, page: int) -> ResultPage:
        if query.kind == "similar":
            return ResultPage(await self._similar(query))
        words = {"q": self.with_sites(query), "tbs": self.dates(GOOGLE_DATES)}
        if query.kind == "pictures":
            rows, more = await self._rows("images_results", engine="google_images", ijn=page, **words)
            return ResultPage(results_of(rows, url="link", title="title", image="original"), more)
        rows, more = await self._rows("organic_results", engine="google", start=page * GOOGLE_PAGE, **words)
        return ResultPage(results_of(rows, url="link", title="title", published="date"), more)

    async def _similar(self, query: Query) -> list[SearchResult]:
        picture = {"url": query.picture_url}
        if not query.picture_url:
            upload = {"image": ("picture.jpg", query.picture, "image/jpeg")}
            body = await self.ask_json("POST", "/image", data={"api_key": self.key}, files=upload)
            picture = {"image_id": body["image_id"]}
        rows, _ = await self._rows("visual_matches", engine="google_lens", **picture)
        return results_of(rows, url="link", title="title", image="image")

    async def _rows(self, key: str, **parameters: Any) -> tuple[Any, bool]:
        body = await self.ask_json("GET", "/search.json", params={**parameters, "api_key": self.key})
        # It reports an empty search as a success with an error text.
        if key not in body and dig(body, "search_metadata.status") == "Success":
            return [], False
        return body[key], bool(dig(body, "serpapi_pagination.next"))

    def failure(self, reply: HttpResponse) -> OutageError:
        if reply.status == 429 and b"run out" in reply.body.lower():
            return ProviderRefusedError("its searches are spent")
        return super().failure(reply)


class Ddgs(HttpProvider):
    name = "ddgs"
    parallel = 2
    interval = 1.0

    async def search(self, query: Query, page: int) -> ResultPage:
        return await asyncio.to_thread(self._search, query, page)

    def _search(self, query: Query, page: int) -> ResultPage:
        from ddgs import DDGS
        from ddgs.exceptions import DDGSException

        proxy = self.settings.proxy.get_secret_value() if self.settings.proxy else None
        scraper = DDGS(proxy=proxy, timeout=round(self.settings.timeout_seconds))
        search = scraper.images if query.kind == "pictures" else scraper.text
        period = recency(self.settings)[:1] or None

        def found(text: str, **options: Any) -> Any:
            try:
                return search(text, max_results=query.count, **options)
            except DDGSException as error:
                if str(error).startswith("No results"):
                    return []
                raise TransientError(self.quote(error), crowded=True) from None

        rows = found(self.with_sites(query), timelimit=period, page=page + 1)
        # It says "No results" also when every engine blocked it. Only another search tells the two apart.
        if not rows and not page and not found(ALWAYS_FOUND):
            raise TransientError("its engines block this machine: no query finds anything", crowded=True)
        fields = {"url": "url", "image": "image"} if query.kind == "pictures" else {"url": "href"}
        return ResultPage(results_of(rows, title="title", **fields), more=len(rows) >= query.count)
