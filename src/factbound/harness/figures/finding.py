"""Pictures and tables that lie near a section's evidence, or that a search finds."""

import asyncio
import re
from collections import defaultdict
from collections.abc import Collection, Sequence

from factbound.checking.figures.sheets import Sheet
from factbound.core.documents import Picture, Span, Table
from factbound.core.errors import BudgetSpentError, OutageError, UnreadableError
from factbound.harness.figures.bench import Bench
from factbound.harness.figures.memory import Candidate, SectionMemory
from factbound.harness.figures.pictures import fitted, flaw
from factbound.reading.pictures import open_picture
from factbound.retrieval.fingerprints import fingerprint
from factbound.retrieval.relevance import BEARS_ON

REACH = 8  # blocks between a piece of evidence and a figure that may belong to it
HITS = 10
ANSWERS_READ = 20


async def near_evidence(
    bench: Bench, spans: Sequence[Span]
) -> tuple[list[Candidate], list[tuple[Sheet, float]]]:
    """The pictures within reach of the evidence, and every table of its sources, each with its nearness."""
    by_source: dict[str, dict[int, list[Span]]] = defaultdict(lambda: defaultdict(list))
    for span in spans:
        by_source[span.source][span.block].append(span)
    pictures, tables = [], []
    for source, document in (await bench.documents(spans)).items():
        for number, block in enumerate(document.blocks):
            if block.furniture or not isinstance(block, Picture | Table):
                continue
            nearness = max(_nearness(number, block, each) for each in by_source[source].values())
            if isinstance(block, Table):
                tables.append((Sheet(document, number), nearness))
            elif nearness:
                pictures.append(Candidate(document, number, block, nearness=nearness))
    return pictures, tables


def _nearness(number: int, block: Picture | Table, spans: Sequence[Span]) -> float:
    """To the evidence in one other block."""
    label, first = block.label.rstrip(".:"), spans[0]
    named = label and any(re.search(rf"{re.escape(label)}(?!\.?\d)", span.text) for span in spans)
    if number == first.block or named:
        return 1
    closeness = max(1 - abs(number - first.block) / (REACH + 1), 0)
    return closeness if block.headings == first.headings else closeness / 2


async def tables_for_question(bench: Bench, known: Collection[str]) -> list[tuple[Sheet, float]]:
    """The tables of other sources that answer the question, since no prose near them may be cited."""
    if bench.answers is None:
        bench.answers = asyncio.create_task(bench.corpus.search(bench.question, ANSWERS_READ))
    try:
        sources = dict.fromkeys(each.source.id for each in await bench.answers if each.score >= BEARS_ON)
    except (OutageError, BudgetSpentError):
        return []  # the planner made the same search, and has reported its failure
    documents = [await bench.corpus.document(source) for source in sources if source not in known]
    return [
        (Sheet(document, number), 0)
        for document in documents
        for number, block in enumerate(document.blocks)
        if isinstance(block, Table) and not block.furniture
    ]


async def by_search(bench: Bench, memory: SectionMemory, query: str) -> list[Candidate]:
    if query not in bench.searches:
        bench.searches[query] = asyncio.create_task(bench.corpus.search_pictures(query, HITS))
    try:
        return [
            Candidate(await bench.corpus.document(hit.source.id), hit.block, hit.picture, "search")
            for hit in await bench.searches[query]
            if not hit.picture.furniture
        ]
    except (OutageError, BudgetSpentError) as cause:
        memory.skip(f"Picture search for “{query}”", cause)
        return []


async def load(bench: Bench, memory: SectionMemory, candidate: Candidate) -> bool:
    """Fetch and filter a picture. Its pixels are kept, so a host that goes away later loses nothing."""
    if candidate.image:
        return True
    try:
        data = await bench.corpus.picture(*candidate.key)
        return await asyncio.to_thread(_open, candidate, data, bench.settings.picture_pixels)
    except (UnreadableError, OutageError, BudgetSpentError) as cause:
        memory.skip(f"The picture “{candidate.picture.location or candidate.caption[:80]}”", cause)
        return False


def _open(candidate: Candidate, data: bytes, side: int) -> bool:
    image = open_picture(data, side)
    if flaw(image, data, captioned=bool(candidate.picture.text)):
        return False
    candidate.image = fitted(image, side)
    candidate.fingerprint = fingerprint(candidate.image)
    return True
