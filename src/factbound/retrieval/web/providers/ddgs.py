"""The ddgs package, which scrapes several engines and needs no key."""

import asyncio

from factbound.retrieval.web.http import TransientError
from factbound.retrieval.web.providers.protocol import Query, Results
from factbound.retrieval.web.providers.service import Service, recency, results_of


class Ddgs(Service):
    name = "ddgs"
    parallel = 2
    interval = 1.0

    async def search(self, query: Query, page: int) -> Results:
        return await asyncio.to_thread(self._search, query, page)

    def _search(self, query: Query, page: int) -> Results:
        from ddgs import DDGS
        from ddgs.exceptions import DDGSException

        proxy = self.settings.proxy.get_secret_value() if self.settings.proxy else None
        scraper = DDGS(proxy=proxy, timeout=round(self.settings.timeout_seconds))
        search = scraper.images if query.kind == "pictures" else scraper.text
        period = recency(self.settings)[:1] or None
        try:
            rows = search(self.with_sites(query), timelimit=period, max_results=query.count, page=page + 1)
        except DDGSException as error:
            # It raises for an empty search too; only the wording tells that from a failure.
            if str(error).startswith("No results"):
                return Results([])
            raise TransientError(self.quote(error), crowded=True) from None
        fields = {"url": "url", "image": "image"} if query.kind == "pictures" else {"url": "href"}
        return Results(results_of(rows, title="title", **fields), more=len(rows) >= query.count)
