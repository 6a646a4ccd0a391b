"""Filling a section's memory after its research, and the writer's own searches."""

import asyncio
from collections.abc import Sequence
from dataclasses import replace
from statistics import mode

from factbound.core.documents import Span
from factbound.harness.figures import finding, looking, scoring, selection, source_tables
from factbound.harness.figures.bench import Bench
from factbound.harness.figures.directives import VisualNeed
from factbound.harness.figures.memory import Asked, Candidate, SectionMemory
from factbound.harness.figures.visual import RefusedError
from factbound.models.prompts import clip
from factbound.runtime.events import Event

SEARCHES = 2  # for each section


async def gather(
    bench: Bench,
    memory: SectionMemory,
    topic: str,
    needs: Sequence[VisualNeed],
    spans: Sequence[Span],
    given: Sequence[Candidate],
) -> None:
    memory.topic, memory.spans = topic, list(dict.fromkeys([*memory.spans, *spans]))
    near, sheets = await finding.near_evidence(bench, memory.spans)
    spoken = [each.source.language for each in (await bench.documents(memory.spans)).values()]
    memory.language = mode(spoken or ["en"]).partition("-")[0] if bench.language == "en" else bench.language
    # "What is this?" means nothing without the picture that came with it.
    question = " ".join([bench.question, *(clip(each.leads, 30) for each in given)])
    asked = Asked(question, topic, memory.spans, memory.language)
    sheets += await finding.tables_for_question(bench, {sheet.document.source.id for sheet, _ in sheets})
    memory.weighed_tables = await asyncio.to_thread(source_tables.bearing, asked, sheets)
    memory.tables = list(memory.weighed_tables)

    async def weighed(found: Sequence[Candidate]) -> list[Candidate]:
        fresh = [each for each in found if each.key not in memory.seen]
        memory.seen.update(each.key for each in fresh)
        return await asyncio.to_thread(scoring.weigh, asked, fresh)

    ranked = await weighed([*map(replace, given), *near])
    # The question's own pictures are found once for all sections; a section searches only if it must.
    subjects = [need.subject for need in needs if need.form != "table" and need.subject.strip()]
    for query in dict.fromkeys([bench.question, *(subjects[:SEARCHES] or [topic])] if spans else []):
        provided = any(each.nearness and each.score >= selection.WORTH_A_PLACE for each in ranked)
        if query == bench.question or bench.vision or not provided:
            ranked += await weighed(await finding.by_search(bench, memory, query))
    ranked.sort(key=lambda each: (not each.given, -each.score))
    memory.weighed += ranked
    limit = bench.settings.pictures_per_section + sum(each.given for each in ranked)
    await asyncio.to_thread(scoring.mark_charts, ranked, memory.tables, memory.language)
    chosen = await selection.select(bench, memory, topic, needs, ranked, limit)
    kept = await looking.read_closely(bench, memory, chosen)
    for candidate in kept:
        memory.keep(candidate)
    new_tables = [table for table in memory.tables if table.key not in memory.seen]
    memory.seen.update(table.key for table in new_tables)
    for name in [*(each.caption or each.context for each in kept), *(t.sheet.title for t in new_tables)]:
        bench.run.emit(Event(kind="visual", message=f"Remembered: {clip(name, 20)}", section=memory.id))


async def search(
    bench: Bench, memory: SectionMemory, allotted: Sequence[SectionMemory], query: str
) -> Candidate:
    """A new picture belongs to the section that it suits best, so no two sections find the same."""
    await asyncio.sleep(0)  # the section's other directives first take the pictures that they name
    others = [each for each in allotted if each is not memory]
    taken = [picture for other in others for picture in other.pictures.values()]
    # One that facts were read from is shown under the id that those facts point at.
    read = [each for each in memory.pictures.values() if each.facts]
    excluded = memory.used | {each.key for each in [*taken, *read]}
    found = [each for each in await finding.by_search(bench, memory, query) if each.key not in excluded]
    ranked = await asyncio.to_thread(scoring.weigh, Asked(query, query, (), memory.language), found)
    topics = {each.id: each.topic for each in [*allotted, memory]}
    ours = await asyncio.to_thread(scoring.suiting, memory.id, topics, ranked[:4])
    offered = {each.key: each for each in memory.pictures.values()}
    if ranked and ranked[0].key in offered and ranked[0].score >= selection.WORTH_A_PLACE:
        return offered[ranked[0].key]
    taken += [each for each in memory.placed.values() if each.fingerprint]
    for candidate in await selection.select(bench, memory, query, (), ours, 2):
        if not any(map(candidate.repeats, taken)):
            return candidate
    raise RefusedError(f"No picture of “{query}” was found that this section could use.")
