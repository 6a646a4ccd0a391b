"""Fills a section's memory with the pictures and tables that lie near its evidence or that a search finds."""

import asyncio
import re
from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import replace
from functools import partial
from statistics import mode

from factbound.checking.figures.sheets import Sheet
from factbound.core.documents import Picture, Span, Table
from factbound.core.errors import BudgetSpentError, OutageError
from factbound.harness.context import RunContext
from factbound.harness.figures import scoring, selection, source_tables
from factbound.harness.figures.directives import VisualNeed
from factbound.harness.figures.memory import PictureCandidate, SectionMemory, SectionQuery
from factbound.harness.figures.visual import VisualError
from factbound.models.prompts import clip
from factbound.retrieval.relevance import BEARS_ON
from factbound.runtime.events import Event

REACH = 8  # blocks between a piece of evidence and a figure that may belong to it
HITS = 10


async def near_evidence(
    context: RunContext, spans: Sequence[Span]
) -> tuple[list[PictureCandidate], list[tuple[Sheet, float]]]:
    """The pictures within reach of the evidence, and every table of its sources, each with its nearness."""
    by_source: dict[str, dict[int, list[Span]]] = defaultdict(lambda: defaultdict(list))
    for span in spans:
        by_source[span.source][span.block].append(span)
    pictures, tables = [], []
    for source, document in (await context.load(spans)).items():
        for number, block in enumerate(document.blocks):
            if block.furniture or not isinstance(block, Picture | Table):
                continue
            nearness = max(_nearness(number, block, each) for each in by_source[source].values())
            if isinstance(block, Table):
                tables.append((Sheet(document, number), nearness))
            elif nearness:
                pictures.append(PictureCandidate(document, number, block, nearness=nearness))
    return pictures, tables


def _nearness(number: int, block: Picture | Table, spans: Sequence[Span]) -> float:
    """To the evidence in one other block."""
    label, first = block.label.rstrip(".:"), spans[0]
    named = label and any(re.search(rf"{re.escape(label)}(?!\.?\d)", span.text) for span in spans)
    if number == first.block or named:
        return 1
    closeness = max(1 - abs(number - first.block) / (REACH + 1), 0)
    return closeness if block.headings == first.headings else closeness / 2


async def tables_for_question(context: RunContext, known: Collection[str]) -> list[tuple[Sheet, float]]:
    """The tables of other sources that answer the question, since no prose near them may be cited."""
    (answers,) = await context.search([context.question])
    sources = dict.fromkeys(each.source.id for each in answers if each.score >= BEARS_ON)
    documents = [await context.corpus.document(source) for source in sources if source not in known]
    return [
        (Sheet(document, number), 0)
        for document in documents
        for number, block in enumerate(document.blocks)
        if isinstance(block, Table) and not block.furniture
    ]


async def by_search(context: RunContext, memory: SectionMemory, query: str) -> list[PictureCandidate]:
    try:
        return [
            PictureCandidate(await context.corpus.document(hit.source.id), hit.block, hit.picture, "search")
            for hit in await memory.once(
                ("search", query), partial(context.corpus.search_pictures, query, HITS)
            )
            if not hit.picture.furniture
        ]
    except (OutageError, BudgetSpentError) as cause:
        memory.skip(f"Picture search for “{query}”", cause)
        return []


SEARCHES = 2  # for each section


async def gather(
    context: RunContext,
    memory: SectionMemory,
    topic: str,
    needs: Sequence[VisualNeed],
    spans: Sequence[Span],
    given: Sequence[PictureCandidate],
) -> None:
    memory.topic, memory.spans = topic, list(dict.fromkeys([*memory.spans, *spans]))
    near, sheets = await near_evidence(context, memory.spans)
    spoken = [each.source.language for each in (await context.load(memory.spans)).values()]
    memory.language = (
        mode(spoken or ["en"]).partition("-")[0] if context.language == "en" else context.language
    )
    # "What is this?" means nothing without the picture that came with it.
    question = " ".join([context.question, *(clip(each.leads, 30) for each in given)])
    asked = SectionQuery(question, topic, memory.spans, memory.language)
    sheets += await tables_for_question(context, {sheet.document.source.id for sheet, _ in sheets})
    memory.weighed_tables = await asyncio.to_thread(source_tables.bearing, asked, sheets)
    memory.tables = list(memory.weighed_tables)

    async def weighed(found: Sequence[PictureCandidate]) -> list[PictureCandidate]:
        fresh = [each for each in found if each.key not in memory.seen]
        memory.seen.update(each.key for each in fresh)
        return await asyncio.to_thread(scoring.weigh, asked, fresh)

    ranked = await weighed([*map(replace, given), *near])
    # The question's own pictures are found once for all sections; a section searches only if it must.
    subjects = [need.subject for need in needs if need.form != "table" and need.subject.strip()]
    for query in dict.fromkeys([context.question, *(subjects[:SEARCHES] or [topic])] if spans else []):
        provided = any(each.nearness and each.score >= selection.WORTH_A_PLACE for each in ranked)
        if query == context.question or context.vision or not provided:
            ranked += await weighed(await by_search(context, memory, query))
    ranked.sort(key=lambda each: (not each.given, -each.score))
    memory.weighed += ranked
    limit = context.visuals.pictures_per_section + sum(each.given for each in ranked)
    await asyncio.to_thread(scoring.mark_charts, ranked, memory.tables, memory.language)
    chosen = await selection.select(context, memory, topic, needs, ranked, limit)
    kept = await selection.read_closely(context, memory, chosen)
    for candidate in kept:
        memory.keep(candidate)
    new_tables = [table for table in memory.tables if table.key not in memory.seen]
    memory.seen.update(table.key for table in new_tables)
    for name in [*(each.caption or each.context for each in kept), *(t.sheet.title for t in new_tables)]:
        context.run.emit(Event(kind="visual", message=f"Remembered: {clip(name, 20)}", section=memory.id))


async def search(
    context: RunContext, memory: SectionMemory, allotted: Sequence[SectionMemory], query: str
) -> PictureCandidate:
    """A new picture belongs to the section that it suits best, so no two sections find the same."""
    await asyncio.sleep(0)  # the section's other directives first take the pictures that they name
    others = [each for each in allotted if each is not memory]
    taken = [picture for other in others for picture in other.pictures.values()]
    # One that facts were read from is shown under the id that those facts point at.
    read = [each for each in memory.pictures.values() if each.facts]
    excluded = memory.used | {each.key for each in [*taken, *read]}
    found = [each for each in await by_search(context, memory, query) if each.key not in excluded]
    ranked = await asyncio.to_thread(scoring.weigh, SectionQuery(query, query, (), memory.language), found)
    topics = {each.id: each.topic for each in [*allotted, memory]}
    ours = await asyncio.to_thread(scoring.suiting, memory.id, topics, ranked[:4])
    offered = {each.key: each for each in memory.pictures.values()}
    if ranked and ranked[0].key in offered and ranked[0].score >= selection.WORTH_A_PLACE:
        return offered[ranked[0].key]
    taken += [each for each in memory.placed.values() if each.fingerprint]
    for candidate in await selection.select(context, memory, query, (), ours, 2):
        if not any(map(candidate.repeats, taken)):
            return candidate
    raise VisualError(f"No picture of “{query}” was found that this section could use.")
