"""The pages and pictures that one run has read, each fetched once, with their PDF links and near-copies."""

import asyncio
import hashlib
import re
import zlib
from collections.abc import Awaitable, Callable, Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cached_property, partial
from typing import NamedTuple, Self
from urllib.parse import urljoin, urlsplit

import lxml.etree
import lxml.html
from pydantic import BaseModel

from factbound import reading
from factbound.core.documents import SOURCE_ID_LENGTH, Document, Paragraph, Picture, Source, Table
from factbound.core.errors import OutageError, UnreadableError
from factbound.reading.language import detect_language
from factbound.reading.pictures import open_picture
from factbound.reading.sentences import split_sentences
from factbound.reading.terms import UNSPACED, terms
from factbound.retrieval.corpus import Passage
from factbound.retrieval.passages import split_passages
from factbound.retrieval.web.addresses import host_of, web_url
from factbound.retrieval.web.fetcher import Download, Fetcher
from factbound.retrieval.web.providers.base import SearchResult
from factbound.runtime.run import Run

SHINGLE_WORDS = 5
COPIED_SHARE = 0.8
STATEMENT_WORDS = 7  # a shorter line with a number is a date or a counter, in which mirrors differ

_WORD = re.compile(rf"[{UNSPACED}]|[^\W{UNSPACED}]+")
_NUMBER = re.compile(r"\d+(?:[.,]\d+)*")


@dataclass(frozen=True)
class Shingles:
    language: str
    terms: frozenset[str]
    hashes: frozenset[int]  # a hash of each run of a few words
    numbered: frozenset[str]  # sentences and table rows that hold numbers
    patterns: frozenset[str]  # the same without their numbers

    @classmethod
    def of(cls, document: Document) -> Self:
        text = " ".join(span.text for span in document.spans()).casefold()
        words, language = _WORD.findall(text), document.source.language
        runs = zip(*(words[start:] for start in range(min(SHINGLE_WORDS, len(words)))), strict=False)
        numbered = frozenset(filter(_NUMBER.search, _statements(document)))
        return cls(
            language,
            frozenset(terms(text, language)),
            frozenset(zlib.crc32(" ".join(run).encode()) for run in runs),
            numbered,
            frozenset(_NUMBER.sub("#", line) for line in numbered),
        )

    def copies(self, known: "Shingles", query: str) -> bool:
        """Nearly all of it is in `known`, it names nothing asked for that `known` doesn't, and it changes
        no number. Next year's edition of a page, or its twin for another country, is therefore no copy."""
        return (
            len(self.hashes & known.hashes) >= COPIED_SHARE * len(self.hashes) > 0
            and self.terms.intersection(terms(query, self.language)) <= known.terms
            and not any(_NUMBER.sub("#", line) in known.patterns for line in self.numbered - known.numbered)
        )


def _statements(document: Document) -> Iterator[str]:
    for number, block in enumerate(document.blocks):
        if isinstance(block, Table):
            yield from map(" ".join, block.rows)
        else:
            sentences = (span.text for span in document.spans_of(number))
            yield from (text for text in sentences if len(_WORD.findall(text)) >= STATEMENT_WORDS)


MOST_LINKS = 40
IN_CONTENT = "//a[@href][not(ancestor::nav or ancestor::footer or ancestor::header or ancestor::aside)]"


class PdfLinks(NamedTuple):
    full_text: str  # the paper that the page only describes, if it is such a page
    labelled: dict[str, str]  # other PDFs, each with the words at and around its link


def pdf_links(markup: bytes, location: str) -> PdfLinks:
    if b"pdf" not in markup.lower():
        return PdfLinks("", {})
    try:
        page = lxml.html.document_fromstring(markup)
    except lxml.etree.ParserError:
        return PdfLinks("", {})
    full_text = next(iter(page.xpath("//meta[@name='citation_pdf_url']/@content")), "")
    labelled: dict[str, str] = {}
    for link in page.xpath(IN_CONTENT):
        path = link.get("href").lower().partition("#")[0].partition("?")[0].strip()
        if (path.endswith(".pdf") or link.get("type") == "application/pdf") and len(labelled) < MOST_LINKS:
            words = link.text_content().split()
            # "PDF" or "Download" says nothing; the line that holds it does.
            label = words if len(words) > 2 else link.getparent().text_content().split()[:40]
            labelled.setdefault(_absolute(link.get("href"), location), " ".join(label))
    labelled.pop("", None)
    return PdfLinks(full_text and _absolute(full_text, location), labelled)


def _absolute(address: str, location: str) -> str:
    try:
        return urljoin(location, address.strip())
    except ValueError:
        return ""


FAILURES = (UnreadableError, OutageError)
SHORT_PAGE = 1000  # characters
_HOME = re.compile(r"/?(?:[a-z]{2}(?:-[a-z]{2})?/?)?(?:(?:index|default|home)(?:\.\w+)?/?)?", re.IGNORECASE)
_SIGN_IN = re.compile(r"\b(?:log[ _-]?(?:in|on)|sign[ _-]?in|sso|oauth2?)\b", re.IGNORECASE)
_PASSWORD = re.compile(rb"<input[^>]+type=.?password", re.IGNORECASE)
_NOT_FOUND = re.compile(r"\b(?:404|not found)\b", re.IGNORECASE)


class PageRecord(BaseModel, frozen=True):
    """All that is needed to build a source again from the cache, exactly as it was."""

    download: Download
    lead: SearchResult = SearchResult()
    picture: bool = False


@dataclass
class WebPage:
    record: PageRecord
    document: Document
    data: bytes

    @cached_property
    def passages(self) -> list[Passage]:
        return split_passages(self.document)

    @cached_property
    def shingles(self) -> Shingles:
        return Shingles.of(self.document)

    @cached_property
    def pdfs(self) -> PdfLinks:
        source = self.document.source
        if "html" in source.media_type:
            return pdf_links(self.data, source.location)
        return PdfLinks("" if "pdf" in source.media_type else self.record.lead.full_text, {})


class PageStore:
    def __init__(self, fetcher: Fetcher, run: Run, *, dated: bool = False) -> None:
        """With `dated`, the user asked for a range of dates, and a page that states none is marked."""
        self._fetcher, self._run, self._build = fetcher, run, partial(_build, dated=dated)
        self._built: dict[PageRecord, WebPage] = {}

    async def page(self, lead: SearchResult) -> WebPage:
        """Raises `UnreadableError`, or `OutageError` for a failure that may pass."""
        if lead.record and not lead.image:
            return await self._remembered("record", lead.url, partial(self._record, lead))
        return await self._remembered("page", lead.url, partial(self._read, lead.url, lead))

    async def picture(self, lead: SearchResult) -> WebPage:
        """A picture as a source by itself."""
        return await self._remembered("picture", lead.image, partial(self._read, lead.image, lead, True))

    async def rebuilt(self, record: PageRecord) -> WebPage:
        if record not in self._built:
            cache, download = self._fetcher.cache, record.download
            data = await asyncio.to_thread(cache.content, download.sha256)
            if data is None and record.lead.record and not record.picture:
                data = record.lead.record.encode()
            if data is None:  # the cache was emptied, or the run was moved to another machine
                download, data = await self._fetcher.fetch(download.url)
            same = download.sha256 == record.download.sha256
            current = record if same else record.model_copy(update={"download": download})
            self._built.setdefault(record, await asyncio.to_thread(self._build, current, data))
        return self._built[record]

    async def _remembered(self, kind: str, url: str, produce: Callable[[], Awaitable[PageRecord]]) -> WebPage:
        async def outcome() -> PageRecord | str:
            try:
                return await produce()
            except UnreadableError as error:
                return str(error)

        record = await self._run.journal.remember(kind, url, outcome, PageRecord | str)
        if isinstance(record, str):
            raise UnreadableError(record)
        return await self.rebuilt(record)

    async def _read(self, url: str, lead: SearchResult, picture: bool = False) -> PageRecord:
        download, data = await self._fetcher.fetch(url)
        record = PageRecord(download=download, lead=lead, picture=picture)
        try:
            self._built[record] = await asyncio.to_thread(self._build, record, data)
        except UnreadableError:
            self._fetcher.cache.forget(str(web_url(url)))  # a challenge may be gone next time
            raise
        return record

    async def _record(self, lead: SearchResult) -> PageRecord:
        sha256, now = (
            hashlib.sha256(lead.record.encode()).hexdigest(),
            datetime.now(UTC).replace(microsecond=0),
        )
        return PageRecord(
            download=Download(url=lead.url, media_type="text/plain", sha256=sha256, retrieved=now), lead=lead
        )


def _build(record: PageRecord, data: bytes, *, dated: bool) -> WebPage:
    download, lead = record.download, record.lead
    if record.picture or lead.record:
        document = _described(record, data)
    else:
        document = reading.read_bytes(data, download.url, media_type=download.media_type or None, web=True)
    source = document.source
    facts = {
        "retrieved": download.retrieved.isoformat(),
        # An archive knows its own dates; an engine only guesses them.
        "published": (lead.publisher and lead.published) or source.published or lead.published or None,
        "publisher": lead.publisher or source.publisher or host_of(lead.url or download.url),
        "title": (lead.title if lead.full_text else "") or source.title or lead.title or download.url,
    }
    source = source.model_copy(update={**facts, "undated": dated and not facts["published"]})
    return WebPage(record, document.model_copy(update={"source": source}), data)


def _described(record: PageRecord, data: bytes) -> Document:
    """A picture, or an archive's own record. An engine's title for a picture is no caption, and no span."""
    download, lead = record.download, record.lead
    language = detect_language(lead.record or lead.title)
    sentences = split_sentences(lead.record, language)
    block: Picture | Paragraph = Paragraph(text=lead.record, sentences=sentences)
    if record.picture:
        open_picture(data, enough=1)  # raises unless it is a whole picture
        block = Picture(
            text=lead.record,
            sentences=sentences,
            alt=lead.title,
            credit=lead.credit,
            licence=lead.licence,
            location=lead.image,
        )
    source = Source(
        id=download.sha256[:SOURCE_ID_LENGTH],
        title=lead.title,
        # An engine only says that the picture is on a page; that page was not read.
        location=lead.url if lead.publisher else download.url,
        sha256=download.sha256,
        retrieved="",
        language=language,
        media_type=download.media_type.partition(";")[0] or "application/octet-stream",
    )
    return Document(source=source, blocks=(block,))


def require_requested_page(address: str, document: Document, data: bytes) -> None:
    """Raises `UnreadableError` if a site sent its home page, a sign-in form or an error page for a page."""
    asked, sent, title = urlsplit(address), urlsplit(document.source.location), document.source.title
    if _HOME.fullmatch(sent.path) and not sent.query and (asked.query or not _HOME.fullmatch(asked.path)):
        raise UnreadableError("it redirects to the site's home page")
    prose = (block.text for block in document.blocks if isinstance(block, Paragraph))
    is_short = sum(map(len, prose)) < SHORT_PAGE
    sent_to_sign_in = _SIGN_IN.search(sent.netloc + sent.path) and not _SIGN_IN.search(address)
    if sent_to_sign_in or (is_short and (_PASSWORD.search(data) or _SIGN_IN.search(title))):
        raise UnreadableError("the site asks to sign in")
    if is_short and _NOT_FOUND.search(title):
        raise UnreadableError("the site says that the page was not found")
