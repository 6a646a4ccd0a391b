"""Tools for digging into documents: list and outline them, search one, open its parts, and compute."""

import asyncio
import hashlib
import posixpath
import re
from collections import Counter
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import replace
from itertools import groupby
from urllib.parse import unquote, urldefrag, urljoin

import lxml.etree
import lxml.html

from factbound.agent.tools import QueryError, ToolContext, ToolResult, for_model, tool
from factbound.checking.arithmetic import read_sum
from factbound.core.documents import SOURCE_ID_LENGTH, Block, Document, Picture, Source, Span, Table
from factbound.core.errors import ContextOverflowError, ReplyError, UnreadableError
from factbound.models.messages import Message
from factbound.models.prompts import clip, fitting, prompt
from factbound.reading import read_bytes
from factbound.retrieval.corpus import CombinedCorpus, Corpus, Passage
from factbound.retrieval.documents import DocumentCorpus, search_within
from factbound.retrieval.keywords import keyword_scores
from factbound.retrieval.passages import split_passages
from factbound.retrieval.relevance import BEARS_ON, best_first

LISTED = 50  # documents
OUTLINE_TOKENS, OPENED_TOKENS, READING_TOKENS = 900, 2200, 1200
PAGE_PIXELS = 1400 * 1100
_ADDRESS = re.compile(
    r"\W*([ds]\d{1,9})[\]):,]*\s*(?:p(?:age|\.)?\s*(\d{1,5})\b[):,]*)?\s*(.*)", re.IGNORECASE
)


@tool('Lists the documents, with whose each is and from when. Query: "all", or words to rank them by.')
async def list_documents(context: ToolContext, query: str) -> list[ToolResult]:
    sources = await context.store.documents()
    if len(sources) <= LISTED:
        return [ToolResult(sources=tuple(sources))] if sources else []
    names = [source.name for source in sources]
    scores = await asyncio.to_thread(keyword_scores, query, names, [source.language for source in sources])
    nearest = tuple(sources[number] for number in best_first(scores)[:LISTED])
    return [ToolResult(note=f"These are {LISTED} of {len(sources)} documents.", sources=nearest)]


@tool('Shows a document\'s headings and pages. Query: "d3", or "d3 Item 8" for one part.')
async def outline(context: ToolContext, query: str) -> list[ToolResult]:
    document, _, _, part = await _address(context, query)
    entries: dict[tuple[str, ...], str] = {}
    sizes: Counter[tuple[str, ...]] = Counter()
    for block in document.blocks:
        for path in (block.headings[: depth + 1] for depth in range(len(block.headings))):
            if part.casefold() in " ".join(path).casefold():
                page = f" (p{block.page})" if block.page else ""
                entries.setdefault(path, f"{'-' * len(path)} {clip(path[-1], 16)}{page}")
                sizes[path] += 1
    # A heading has at least as many blocks as any under it, so none is shown without those above it.
    largest = set(fitting(dict(sizes.most_common()), OUTLINE_TOKENS, entries.__getitem__))
    lines = [entry for path, entry in entries.items() if path in largest]
    pages = max((block.page or 0 for block in document.blocks), default=0)
    note = "\n".join([*(lines or ["It has no headings."]), *([f"{pages} pages."] if pages else [])])
    return [ToolResult(note=note, sources=(document.source,))]


@tool(
    'Searches one document. Query: "d3 inventory reserves".',
    searches=True,
)
async def search_document(context: ToolContext, query: str) -> list[ToolResult]:
    document, _, _, words = await _address(context, query)
    found = await search_within(context.store.corpus, [document.source.id], words, context.settings.passages)
    return [ToolResult((passage,)) for passage in found]


@tool('Shows a whole page. Query: "d3 p41", or a handle on it.')
async def read_page(context: ToolContext, query: str) -> list[ToolResult]:
    document, span, page, _ = await _address(context, query)
    if page:
        return _opened(document, lambda _, block: block.page == page)
    return _opened(document, lambda number, _: number >= (span.block if span else 0))


@tool("Shows a whole table, and the text around it. Query: a cell's handle.")
async def read_table(context: ToolContext, query: str) -> list[ToolResult]:
    document, span, _, _ = await _address(context, query)
    if not span or span.kind != "cell":
        raise QueryError(f"{query} is not the handle of a cell.")
    around = (span.block - 1, span.block + 1)
    return _opened(document, lambda n, block: n == span.block or (n in around and block.kind == "paragraph"))


@tool(
    'Reads a chart, diagram, scan or garbled table as a picture, citably. Query: "d3 p41" or a handle, '
    "then what to read off."
)
async def view_page(context: ToolContext, query: str) -> list[ToolResult]:
    assert context.vision
    document, span, page, wanted = await _address(context, query)
    try:
        picture = await asyncio.to_thread(
            for_model, await _picture(context, document, span, page), PAGE_PIXELS
        )
        asked = Message("user", prompt("factbound.agent", "transcribe", wanted=wanted), (picture,))
        reply = await context.vision.complete([asked], stage=context.stage, max_tokens=READING_TOKENS)
        reading = keep_transcript(context.store.corpus, reply.text, document.source, page, picture)
    except (UnreadableError, ReplyError, ContextOverflowError) as error:
        raise QueryError(f"{query} cannot be looked at: {error}") from None
    first, *rest = _opened(reading, lambda *_: True)
    return [replace(first, picture=picture if context.sees else None), *rest]


@tool(
    "Opens a heading, note, table, figure, citation or link that a sentence or document names. "
    'Query: "s12 Note 5".'
)
async def follow(context: ToolContext, query: str) -> list[ToolResult]:
    document, span, _, name = await _address(context, query)
    if not name:
        raise QueryError("Give the name of what to open, after the handle.")
    if link := await _link(context.store.corpus, document.source, name):
        document, anchor = await _linked(context, document.source, link)
        start = next((n for n, block in enumerate(document.blocks) if anchor and block.anchor == anchor), 0)
        return _opened(document, lambda number, _: number >= start)
    named = re.compile(rf"(?<!\w){re.escape(name)}(?!\w)", re.IGNORECASE)
    for names_of in (lambda block: [getattr(block, "label", ""), *block.headings], _opening_words):
        for find in (named.match, named.search):
            numbers = {n for n, block in enumerate(document.blocks) if any(map(find, names_of(block)))}
            if numbers := numbers - {span.block if span else -1}:
                return _opened(document, lambda number, _, wanted=numbers: number in wanted)  # type: ignore[misc]
    return await search_document(context, query)


@tool('Works out arithmetic. Query: "(195 - 166) / 166 * 100".')
async def compute(_: ToolContext, query: str) -> list[ToolResult]:
    if not (worked := read_sum(query)):
        raise QueryError(f"{query} is no sum of numbers with + - * / ^ and brackets.")
    return [ToolResult(note=f"{worked.text} = {worked.value:.10g}")]


def keep_transcript(
    corpus: Corpus, text: str, of: Source, page: int | None, picture: bytes = b""
) -> Document:
    """What a vision model read, in Markdown, as a document that the corpus then serves.

    It has the identity of the source that the picture is in. Its original is the `picture`, if given.
    """
    assert isinstance(corpus, CombinedCorpus)
    original = picture or text.encode()
    own = {
        "id": hashlib.sha256(f"{of.id} {page} {text}".encode()).hexdigest()[:SOURCE_ID_LENGTH],
        "sha256": hashlib.sha256(original).hexdigest(),
        "media_type": "image/jpeg" if picture else "text/markdown",
        "transcribed": True,
    }
    blocks = read_bytes(text.encode(), "transcript.md").blocks
    on_page = tuple(
        b.model_copy(update={"page": page, "furniture": False}) for b in blocks if b.kind != "picture"
    )
    document = Document(source=of.model_copy(update=own), blocks=on_page)
    corpus.adopt(document.source, DocumentCorpus([document], lambda _: original))
    return document


async def _address(context: ToolContext, query: str) -> tuple[Document, Span | None, int | None, str]:
    """The document, span and page that a query begins with, and the rest of the query."""
    parts = _ADDRESS.match(query)
    if not parts or not (source := context.store.source(parts[1])):
        raise QueryError(f"“{query}” must begin with a handle that you were shown, such as d3 or s12.")
    span = context.store.span(parts[1])
    page = int(parts[2]) if parts[2] else span.page if span else None
    return await context.store.corpus.document(source.id), span, page, parts[3].strip(" \"'“”")


def _opened(document: Document, wanted: Callable[[int, Block], bool]) -> list[ToolResult]:
    """The wanted blocks in reading order, as far as they fit. A reference list can be opened too."""
    blocks = [
        block.model_copy(update={"furniture": not wanted(number, block)})
        for number, block in enumerate(document.blocks)
    ]
    passages = split_passages(document.model_copy(update={"blocks": tuple(blocks)}))
    if not passages:
        raise QueryError("There is no text there.")
    kept = fitting(passages, OPENED_TOKENS, lambda passage: passage.text) or passages[:1]
    results = [ToolResult(tuple(_chosen(group))) for _, group in groupby(kept, lambda p: p.spans[0].headings)]
    return (
        [*results, ToolResult(note="It goes on: read around its last handle.")]
        if kept != passages
        else results
    )


def _chosen(passages: Iterable[Passage]) -> Iterable[Passage]:
    """No search scored them, but whoever opened them thought that they bear on the question."""
    return (replace(passage, score=BEARS_ON) for passage in passages)


def _opening_words(block: Block) -> list[str]:
    """An entry of a reference list, or a footnote, is known by how it begins."""
    return [(block.caption if isinstance(block, Table) else block.text)[:40]]


async def _picture(context: ToolContext, document: Document, span: Span | None, page: int | None) -> bytes:
    corpus, source = context.store.corpus, document.source
    if page and source.media_type == "application/pdf":
        from factbound.reading.pdf import page_picture

        return await asyncio.to_thread(page_picture, await corpus.original(source.id), page)
    pictures = [
        n for n, block in enumerate(document.blocks) if isinstance(block, Picture) and block.page == page
    ]
    if not pictures:
        raise UnreadableError("there is no picture there")
    return await corpus.picture(source.id, min(pictures, key=lambda n: abs(n - (span.block if span else 0))))


async def _link(corpus: Corpus, source: Source, name: str) -> str:
    """The address of the source's own link with these words. One that a model types is never opened."""
    if "html" not in source.media_type:
        return ""
    with suppress(lxml.etree.ParserError, ValueError):
        page = await asyncio.to_thread(lxml.html.document_fromstring, await corpus.original(source.id))
        for link in page.iterfind(".//a[@href]"):
            if name.casefold() in (
                " ".join(link.text_content().split()).casefold(),
                link.get("href").casefold(),
            ):
                return str(urljoin(source.location, link.get("href").strip()))
    return ""


async def _linked(context: ToolContext, source: Source, link: str) -> tuple[Document, str]:
    corpus, (address, anchor) = context.store.corpus, urldefrag(link)
    for known in await context.store.documents():
        if known.location in (address, posixpath.normpath(unquote(address))):
            return await corpus.document(known.id), anchor
    try:
        if isinstance(corpus, CombinedCorpus) and (document := await corpus.linked(source, address)):
            return document, anchor
    except UnreadableError as error:
        raise QueryError(f"The link cannot be read: {error}") from None
    raise QueryError("The link leads outside the sources.")
