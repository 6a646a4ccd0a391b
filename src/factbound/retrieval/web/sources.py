"""The pages and pictures that one run has read, each fetched once and noted in its journal."""

import asyncio
import hashlib
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cached_property, partial

from pydantic import BaseModel

from factbound import reading
from factbound.core.documents import SOURCE_ID_LENGTH, Document, Paragraph, Picture, Source
from factbound.core.errors import OutageError, UnreadableError
from factbound.reading.language import detect_language
from factbound.reading.pictures import open_picture
from factbound.reading.sentences import split_sentences
from factbound.retrieval.corpus import Passage
from factbound.retrieval.passages import split_passages
from factbound.retrieval.web.addresses import host_of, web_url
from factbound.retrieval.web.cache import Download
from factbound.retrieval.web.copies import Wording
from factbound.retrieval.web.fetcher import Fetcher
from factbound.retrieval.web.links import PdfLinks, pdf_links
from factbound.retrieval.web.providers.protocol import Result
from factbound.runtime.run import Run

FAILURES = (UnreadableError, OutageError)


class Receipt(BaseModel, frozen=True):
    """All that is needed to build a source again from the cache, exactly as it was."""

    download: Download
    lead: Result = Result()
    picture: bool = False


@dataclass
class Page:
    receipt: Receipt
    document: Document
    data: bytes

    @cached_property
    def passages(self) -> list[Passage]:
        return split_passages(self.document)

    @cached_property
    def wording(self) -> Wording:
        return Wording.of(self.document)

    @cached_property
    def pdfs(self) -> PdfLinks:
        source = self.document.source
        if "html" in source.media_type:
            return pdf_links(self.data, source.location)
        return PdfLinks("" if "pdf" in source.media_type else self.receipt.lead.full_text, {})


class Sources:
    def __init__(self, fetcher: Fetcher, run: Run) -> None:
        self._fetcher, self._run = fetcher, run
        self._built: dict[Receipt, Page] = {}

    async def page(self, lead: Result) -> Page:
        """Raises `UnreadableError`, or `OutageError` for a failure that may pass."""
        if lead.record and not lead.image:
            return await self._remembered("record", lead.url, partial(self._record, lead))
        return await self._remembered("page", lead.url, partial(self._read, lead.url, lead))

    async def picture(self, lead: Result) -> Page:
        """A picture as a source by itself."""
        return await self._remembered("picture", lead.image, partial(self._read, lead.image, lead, True))

    async def rebuilt(self, receipt: Receipt) -> Page:
        if receipt not in self._built:
            cache, download = self._fetcher.cache, receipt.download
            data = await asyncio.to_thread(cache.content, download.sha256)
            if data is None and receipt.lead.record and not receipt.picture:
                data = receipt.lead.record.encode()
            if data is None:  # the cache was emptied, or the run was moved to another machine
                download, data = await self._fetcher.fetch(download.url)
            same = download.sha256 == receipt.download.sha256
            current = receipt if same else receipt.model_copy(update={"download": download})
            self._built.setdefault(receipt, await asyncio.to_thread(_build, current, data))
        return self._built[receipt]

    async def _remembered(self, kind: str, url: str, produce: Callable[[], Awaitable[Receipt]]) -> Page:
        async def outcome() -> Receipt | str:
            try:
                return await produce()
            except UnreadableError as error:
                return str(error)

        receipt = await self._run.journal.remember(kind, url, outcome, Receipt | str)
        if isinstance(receipt, str):
            raise UnreadableError(receipt)
        return await self.rebuilt(receipt)

    async def _read(self, url: str, lead: Result, picture: bool = False) -> Receipt:
        download, data = await self._fetcher.fetch(url)
        receipt = Receipt(download=download, lead=lead, picture=picture)
        try:
            self._built[receipt] = await asyncio.to_thread(_build, receipt, data)
        except UnreadableError:
            self._fetcher.cache.forget(str(web_url(url)))  # a challenge may be gone next time
            raise
        return receipt

    async def _record(self, lead: Result) -> Receipt:
        sha256, now = (
            hashlib.sha256(lead.record.encode()).hexdigest(),
            datetime.now(UTC).replace(microsecond=0),
        )
        return Receipt(
            download=Download(url=lead.url, media_type="text/plain", sha256=sha256, retrieved=now), lead=lead
        )


def _build(receipt: Receipt, data: bytes) -> Page:
    download, lead = receipt.download, receipt.lead
    if receipt.picture or lead.record:
        document = _described(receipt, data)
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
    return Page(receipt, document.model_copy(update={"source": source.model_copy(update=facts)}), data)


def _described(receipt: Receipt, data: bytes) -> Document:
    """A picture, or an archive's own record. An engine's title for a picture is no caption, and no span."""
    download, lead = receipt.download, receipt.lead
    language = detect_language(lead.record or lead.title)
    sentences = split_sentences(lead.record, language)
    block: Picture | Paragraph = Paragraph(text=lead.record, sentences=sentences)
    if receipt.picture:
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
