"""Archives of papers that need no key: arXiv and Europe PMC."""

from collections.abc import Iterable
from typing import Any
from urllib.parse import quote
from xml.etree import ElementTree

from factbound.core.errors import OutageError
from factbound.reading.terms import terms
from factbound.retrieval.web.http import TransientError
from factbound.retrieval.web.providers.base import (
    HttpProvider,
    Query,
    ResultPage,
    SearchResult,
    keywords,
    without_markup,
)

ATOM = {"": "http://www.w3.org/2005/Atom"}
ROWS = 25


class _Papers(HttpProvider):
    """Their abstracts are in English."""

    kinds = ("pages",)
    archive = True

    def answers(self, query: Query) -> bool:
        return super().answers(query) and bool(self.words(query))

    def words(self, query: Query) -> list[str]:
        return [word for word in keywords(query) if word.isascii() and word.isalnum()]

    def on_the_subject(self, query: Query, papers: Iterable[SearchResult]) -> ResultPage:
        """The papers that have enough of a query's words. An archive finds something for any query."""
        wanted = set(terms(" ".join(self.words(query))))
        return ResultPage(
            [
                paper
                for paper in papers
                if 2 * len(wanted.intersection(terms(f"{paper.title} {paper.record}"))) > len(wanted)
            ]
        )


class EuropePmc(_Papers):
    name, title = "europepmc", "Europe PMC"
    usual_address = "https://www.ebi.ac.uk/europepmc/webservices/rest"
    parallel = 2

    async def search(self, query: Query, page: int) -> ResultPage:
        # Its terms allow only the open-access papers to be downloaded.
        conditions = [*self.words(query), "OPEN_ACCESS:y", self.dates("FIRST_PDATE:[{0} TO {1}]")]
        parameters = {"format": "json", "resultType": "core", "pageSize": ROWS}
        body = await self.ask_json(
            "GET", "/search", params={"query": " AND ".join(filter(None, conditions)), **parameters}
        )
        rows = body["resultList"]["result"]
        return self.on_the_subject(query, (self._paper(row) for row in rows if row.get("abstractText")))

    def _paper(self, row: Any) -> SearchResult:
        return SearchResult(
            url=f"https://europepmc.org/article/{quote(row['source'])}/{quote(row['id'])}",
            title=without_markup(row.get("title") or ""),
            published=row.get("firstPublicationDate"),
            record=without_markup(row["abstractText"].replace("</h4>", ": ").replace("<h4>", " ")),
            full_text=f"{self.address}/{quote(row['pmcid'])}/fullTextXML" if row.get("pmcid") else "",
            publisher=self.title,
        )


class Arxiv(_Papers):
    name, title = "arxiv", "arXiv"
    usual_address = "https://export.arxiv.org"
    parallel = 1
    interval = 3.0

    async def search(self, query: Query, page: int) -> ResultPage:
        conditions = ["(" + " OR ".join(f"all:{word}" for word in self.words(query)) + ")"]
        conditions.append(self.dates("submittedDate:[{0:%Y%m%d}0000 TO {1:%Y%m%d}2359]"))
        parameters = {
            "search_query": " AND ".join(filter(None, conditions)),
            "max_results": ROWS,
            "sortBy": "relevance",
        }
        reply = await self.ask("GET", f"{self.address}/api/query", params=parameters)
        try:
            feed = ElementTree.fromstring(reply.body)
        except ElementTree.ParseError:
            feed = None
        if feed is None or not feed.tag.endswith("}feed"):
            raise TransientError("it answered with something other than a feed")
        found = [_paper(entry) for entry in feed.findall("entry", ATOM)]
        if found and "/api/errors" in found[0].url:
            raise OutageError(self.quote(found[0].record))
        return self.on_the_subject(query, found)


def _paper(entry: ElementTree.Element) -> SearchResult:
    def text(name: str) -> str:
        return " ".join(entry.findtext(name, "", ATOM).split())

    pdf = entry.find("link[@type='application/pdf']", ATOM)
    return SearchResult(
        url=text("id"),
        title=text("title"),
        published=text("published"),
        record=text("summary"),
        full_text="" if pdf is None else pdf.get("href", ""),
        publisher="arXiv",
    )
