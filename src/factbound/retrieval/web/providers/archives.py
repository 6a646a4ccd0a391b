"""Collections that need no key: Wikipedia, Wikimedia Commons and arXiv."""

import re
from typing import Any
from urllib.parse import quote
from xml.etree import ElementTree

import lxml.html

from factbound.core.errors import OutageError
from factbound.reading.terms import terms
from factbound.retrieval.web.http import TransientError
from factbound.retrieval.web.providers.base import Query, ResultPage, SearchResult, Service, dig

ATOM = {"": "http://www.w3.org/2005/Atom"}
MOST_KEYWORDS = 8
THUMBNAIL_WIDTH = 1280  # one of the widths that Commons serves
BUSY = ("ratelimited", "maxlag", "readonly", "cirrussearch-too-busy-error", "cirrussearch-backend-error")


def keywords(query: Query) -> list[str]:
    """These archives demand every word of a query, so a whole question finds nothing."""
    words = re.findall(r"[^\s\"'’“”()?？!,，。:;*~\\/-]+", query.text.lower())
    return list(dict.fromkeys(word for word in words if terms(word, query.language)))[:MOST_KEYWORDS]


class _MediaWiki(Service):
    archive = True
    parallel = 1

    async def query(self, site: str, query: Query, key: str, suffix: str = "", **parameters: Any) -> Any:
        """With all the keywords or, where that finds nothing, with any of them."""
        words, body = keywords(query), {}
        for text in dict.fromkeys([" ".join(words), " OR ".join(words)] if words else []):
            request = {"action": "query", "format": "json", "formatversion": 2, key: text + suffix}
            body = await self.ask_json("GET", f"{site}/w/api.php", params=request | parameters)
            if error := body.get("error"):
                failure = TransientError if error["code"] in BUSY else OutageError
                raise failure(self.quote(f"{error['code']}: {error.get('info', '')}"))
            if dig(body, "query.search") or dig(body, "query.pages"):
                break
            if "query" not in body and "batchcomplete" not in body:
                raise KeyError("query")
        return body


class Wikipedia(_MediaWiki):
    name = "wikipedia"
    usual_address = "https://{language}.wikipedia.org"
    kinds = ("pages",)

    async def search(self, query: Query, page: int) -> ResultPage:
        site = self.address.replace("{language}", query.language.partition("-")[0])
        body = await self.query(
            site, query, "srsearch", list="search", srlimit=query.count, sroffset=page * query.count
        )
        # The article is read as a page: its plain-text extract would lose the tables and figures.
        found = [
            SearchResult(
                url=f"{site}/wiki/{quote(row['title'].replace(' ', '_'), safe='/:(),')}",
                title=row["title"],
                published=row.get("timestamp"),  # of the last edit; the page states that of the first
                publisher="Wikipedia",
            )
            for row in dig(body, "query.search") or []
        ]
        return ResultPage(found, more="continue" in body)


class Commons(_MediaWiki):
    name = "commons"
    usual_address = "https://commons.wikimedia.org"
    kinds = ("pictures",)

    async def search(self, query: Query, page: int) -> ResultPage:
        body = await self.query(
            self.address,
            query,
            "gsrsearch",
            " filetype:bitmap|drawing",
            generator="search",
            gsrnamespace=6,
            gsrlimit=query.count,
            gsroffset=page * query.count,
            prop="imageinfo",
            iiprop="url|size|mime|extmetadata",
            iiurlwidth=THUMBNAIL_WIDTH,
        )
        # A generator lists its pages by id; `index` is their rank.
        files = sorted(dig(body, "query.pages") or [], key=lambda file: file.get("index", 0))
        return ResultPage(
            [found for file in files if (found := self._picture(file))], more="continue" in body
        )

    def _picture(self, file: Any) -> SearchResult | None:
        details = (file.get("imageinfo") or [{}])[0]

        def stated(name: str) -> str:
            markup = str(dig(details, f"extmetadata.{name}.value") or "")
            return " ".join(lxml.html.fragment_fromstring(markup, create_parent="div").text_content().split())

        if not details.get("mime", "image/").startswith("image/") or stated("NonFree").lower() == "true":
            return None
        return SearchResult(
            url=details.get("descriptionurl") or f"{self.address}/wiki/{quote(file['title'])}",
            title=file["title"].removeprefix("File:").rsplit(".", 1)[0],
            image=details.get("thumburl") or details.get("url"),
            record=stated("ImageDescription"),
            published=stated("DateTimeOriginal"),
            publisher="Wikimedia Commons",
            credit=stated("Artist") or stated("Credit"),
            licence=stated("LicenseShortName"),
        )


class Arxiv(Service):
    name = "arxiv"
    usual_address = "https://export.arxiv.org"
    kinds = ("pages",)
    archive = True
    parallel = 1
    interval = 3.0

    def answers(self, query: Query) -> bool:
        # Each request costs three seconds, and its abstracts are in English.
        return super().answers(query) and any(word.isascii() for word in keywords(query))

    async def search(self, query: Query, page: int) -> ResultPage:
        conditions = [f"all:{word}" for word in keywords(query) if word.isascii()][:5]
        conditions.append(self.dates("submittedDate:[{0:%Y%m%d}0000 TO {1:%Y%m%d}2359]"))
        parameters = {
            "search_query": " AND ".join(filter(None, conditions)),
            "start": page * query.count,
            "max_results": query.count,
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
        return ResultPage(found, more=len(found) == query.count)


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
