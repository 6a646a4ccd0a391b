"""Pictures and tables that lie near a section's evidence, or that a search finds."""

import asyncio
from collections import defaultdict
from collections.abc import Iterator, Sequence

from factbound.core.documents import Document, Picture, Span, Table
from factbound.core.errors import OutageError, UnreadableError
from factbound.harness.visuals.memory import Candidate, Key, SectionMemory, SourceTable
from factbound.harness.visuals.pictures import fitted, flaw
from factbound.harness.visuals.workshop import Workshop
from factbound.ranking.fingerprints import fingerprint
from factbound.reading.pictures import open_picture

REACH = 8  # blocks between a piece of evidence and a figure that may belong to it
HITS = 6


async def near_evidence(shop: Workshop, spans: Sequence[Span]) -> tuple[list[Candidate], list[SourceTable]]:
    by_source: dict[str, list[Span]] = defaultdict(list)
    for span in spans:
        by_source[span.source].append(span)
    pictures, tables = [], []
    for source, document in (await shop.documents(spans)).items():
        for number, nearness in _within_reach(document, by_source[source]):
            block = document.blocks[number]
            if isinstance(block, Picture):
                pictures.append(Candidate(document, number, block, nearness=nearness))
            elif isinstance(block, Table):
                tables.append(SourceTable(document, number, block, nearness))
    return pictures, tables


def _within_reach(document: Document, spans: Sequence[Span]) -> Iterator[tuple[int, float]]:
    for number, block in enumerate(document.blocks):
        if block.furniture or not isinstance(block, Picture | Table):
            continue
        label = block.label if isinstance(block, Picture) else ""
        if nearness := max(_nearness(number, block.headings, label, span) for span in spans):
            yield number, nearness


def _nearness(number: int, headings: tuple[str, ...], label: str, span: Span) -> float:
    _, named, after = span.text.partition(label.rstrip(".:")) if label.rstrip(".:") else ("", "", "")
    if number == span.block or (named and not after.lstrip(".")[:1].isdigit()):
        return 1
    closeness = max(1 - abs(number - span.block) / (REACH + 1), 0)
    return closeness if headings == span.headings else closeness / 2


async def by_search(shop: Workshop, memory: SectionMemory, queries: Sequence[str]) -> list[Candidate]:
    found: dict[Key, Candidate] = {}
    for query in dict.fromkeys(queries):
        try:
            for hit in await shop.corpus.search_pictures(query, HITS):
                if not hit.picture.furniture and (hit.source.id, hit.block) not in found:
                    document = await shop.corpus.document(hit.source.id)
                    found[hit.source.id, hit.block] = Candidate(document, hit.block, hit.picture, "search")
        except OutageError as outage:
            memory.skip(f"Picture search for “{query}”", outage)
            break
    return list(found.values())


async def load(shop: Workshop, memory: SectionMemory, candidate: Candidate) -> bool:
    """Fetch and filter a picture. Its pixels are kept, so a host that goes away later loses nothing."""
    try:
        data = await shop.corpus.picture(*candidate.key)
        return await asyncio.to_thread(_open, candidate, data, shop.settings.picture_pixels)
    except (UnreadableError, OutageError) as cause:
        memory.skip(f"The picture “{candidate.picture.location or candidate.caption[:80]}”", cause)
        return False


def _open(candidate: Candidate, data: bytes, side: int) -> bool:
    image = open_picture(data)
    if flaw(image, data, captioned=bool(candidate.picture.text)):
        return False
    candidate.image = fitted(image, side)
    candidate.fingerprint = fingerprint(candidate.image)
    return True
