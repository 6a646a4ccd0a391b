"""/api/sources: a document at a cited place, as its own page or as it was read."""

import asyncio
import io
from collections.abc import AsyncIterator, Awaitable, Callable, Collection, Iterator
from contextlib import suppress
from itertools import accumulate
from typing import Annotated, TypeVar

from fastapi import APIRouter, Path, Query, Response

from factbound.api.follow_up import stored_corpus
from factbound.app.server.bodies import Piece, ShownBlock, SourcePlace, SourceScope, SourceView
from factbound.app.server.run_routes import BYTES, INERT, gives, inert_headers
from factbound.app.server.runs import MissingError, Runs
from factbound.core.claims import cite
from factbound.core.documents import Document, Paragraph, Picture, Span, Table
from factbound.core.errors import UnreadableError
from factbound.reading import formats
from factbound.reading.limits import unpacked
from factbound.reading.pictures import open_picture
from factbound.render import source_pages
from factbound.render.citations import file_name
from factbound.retrieval.corpus import Corpus
from factbound.retrieval.library import Library, open_folders

Result = TypeVar("Result")
ScopeQuery = Annotated[SourceScope, Query()]
Id = Annotated[str, Path(pattern="^[0-9a-zA-Z]{1,64}$")]
JPEG = "image/jpeg"
WINDOW = 200  # paragraphs and rows that are sent at once


def source_router(runs: Runs, library: Library | None) -> APIRouter:
    router = APIRouter(prefix="/api/sources", tags=["sources"])

    async def corpora(scope: SourceScope, source: str) -> AsyncIterator[Corpus]:
        """The places that a question with the same choices may search. The web is never one."""
        given = runs.follow_up_arguments(scope.run, scope) if scope.run else runs.arguments(scope)
        if scope.run and (stored := await asyncio.to_thread(stored_corpus, given["run"], source)):
            yield stored
        if given["docs"]:
            yield await open_folders(given["docs"], runs.offer.settings.library)
        if given["library"] and library:
            yield await asyncio.to_thread(library.corpus)

    async def fetch(scope: SourceScope, source: str, get: Callable[[Corpus], Awaitable[Result]]) -> Result:
        async for corpus in corpora(scope, source):
            with suppress(UnreadableError):
                return await get(corpus)
        raise MissingError(
            "This is not among the server's sources. Its file may have been changed or removed."
        )

    @router.get("/{source}")
    async def view_source(source: Id, place: Annotated[SourcePlace, Query()]) -> SourceView:
        """The part of a source that holds some spans, with those marked."""

        async def read(corpus: Corpus) -> tuple[Document, bytes]:
            document = await corpus.document(source)
            is_pdf = document.source.media_type == formats.PDF
            return document, unpacked(await corpus.original(source)) if is_pdf else b""

        return await asyncio.to_thread(_view, *await fetch(place, source, read), place)

    @router.get("/{source}/pages/{page}", response_class=Response, responses={200: gives(JPEG)})
    async def source_page(
        source: Id, page: Annotated[int, Path(ge=1, le=10**6)], scope: ScopeQuery
    ) -> Response:
        pdf = unpacked(await fetch(scope, source, lambda corpus: corpus.original(source)))
        data = await asyncio.to_thread(source_pages.page_image, pdf, page)
        return Response(data, media_type=JPEG, headers=inert_headers(INERT))

    @router.get("/{source}/pictures/{block}", response_class=Response, responses={200: gives(JPEG)})
    async def source_picture(source: Id, block: Annotated[int, Path(ge=0)], scope: ScopeQuery) -> Response:
        """As pixels, whatever its format was."""

        async def read(corpus: Corpus) -> bytes:
            if not any(isinstance(it, Picture) for it in (await corpus.document(source)).blocks[block:][:1]):
                raise MissingError(f"Block {block} of this source is not a picture.")
            return await corpus.picture(source, block)

        data = await asyncio.to_thread(_as_jpeg, await fetch(scope, source, read))
        return Response(data, media_type=JPEG, headers=inert_headers(INERT))

    @router.get("/{source}/file", response_class=Response, responses={200: gives(BYTES)})
    async def download_source(source: Id, scope: ScopeQuery) -> Response:
        """Under its own name."""

        async def read(corpus: Corpus) -> Response:
            name = file_name((await corpus.document(source)).source)
            return Response(await corpus.original(source), 200, inert_headers(INERT, name), BYTES)

        return await fetch(scope, source, read)

    return router


def _as_jpeg(data: bytes) -> bytes:
    picture = open_picture(data)
    picture.thumbnail((source_pages.PAGE_SIDE, source_pages.PAGE_SIDE))
    picture.save(packed := io.BytesIO(), "jpeg", quality=90)
    return packed.getvalue()


def _view(document: Document, pdf: bytes, place: SourcePlace) -> SourceView:
    spans = list(_spans(document, place.span))
    pictures = [number for number, block in enumerate(document.blocks) if number == place.picture]
    marked = {(span.block, span.place) for span in spans} | {(number, -1) for number in pictures}
    view = SourceView(source=document.source)
    # Each paragraph, picture and row of a table is one line of the whole.
    starts = [0, *accumulate(max(len(it.rows), 1) if isinstance(it, Table) else 1 for it in document.blocks)]
    if pdf:
        cited = [*(document.blocks[number].page for number in pictures), *(span.page for span in spans)]
        view.pages = source_pages.page_count(pdf)
        view.page = min(place.page or next(filter(None, cited), 1), view.pages)
        evidence = [cite(span, document) for span in spans if span.page == view.page]
        view.boxes = list(source_pages.evidence_boxes(pdf, view.page, evidence))
        for block in (document.blocks[number] for number in pictures):
            if isinstance(block, Picture) and block.locator and block.page == view.page:
                view.boxes += source_pages.picture_boxes(pdf, block.locator)
        view.unplaced = bool(evidence) and not view.boxes
        numbers, lines = (
            [n for n, it in enumerate(document.blocks) if it.page == view.page],
            range(starts[-1]),
        )
    else:
        cited_lines = [starts[number] for number in pictures] + [
            starts[span.block] + (span.place // len(block.columns) if isinstance(block, Table) else 0)
            for span in spans
            for block in [document.blocks[span.block]]
        ]
        start = max(min(cited_lines, default=0) - WINDOW // 4, 0) if place.start is None else place.start
        lines = range(start, start + WINDOW)
        view.earlier = max(start - WINDOW, 0) if start else None
        view.later = lines.stop if lines.stop < starts[-1] else None
        numbers = [n for n in range(len(document.blocks)) if starts[n] < lines.stop and starts[n + 1] > start]
    for number in numbers:
        rows = slice(max(lines.start - starts[number], 0), lines.stop - starts[number])
        view.blocks.append(_shown(document, number, rows, marked))
    return view


def _spans(document: Document, names: Collection[str]) -> Iterator[Span]:
    for name in names:
        with suppress(LookupError, ValueError, ZeroDivisionError):  # a span of another reading
            if (span := document.span(f"{document.source.id}.{name}")).id.endswith(f".{name}"):
                yield span


def _shown(document: Document, number: int, rows: slice, marked: Collection[tuple[int, int]]) -> ShownBlock:
    block = document.blocks[number]
    kind = block.style if isinstance(block, Paragraph) else block.kind
    shown = ShownBlock(number=number, kind=kind, headings=block.headings, marked=(number, -1) in marked)
    if isinstance(block, Table):
        width = len(block.columns)
        shown.pieces, shown.columns = [Piece(block.caption, False)], block.columns
        shown.rows = [
            [
                Piece(text, (number, place) in marked)
                for place, text in enumerate(block.rows[row], row * width)
            ]
            for row in range(len(block.rows))[rows]
        ]
        return shown
    done = 0
    for place, (start, end) in enumerate(block.sentences):
        if (number, place) in marked:
            shown.pieces += [Piece(block.text[done:start], False), Piece(block.text[start:end], True)]
            done = end
    shown.pieces.append(Piece(block.text[done:], False))
    return shown
