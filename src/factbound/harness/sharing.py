"""Passages dealt out among the sections of a quick report, before any model reads them."""

import asyncio
from collections.abc import Sequence
from dataclasses import replace

from factbound.core.documents import Span
from factbound.harness.context import RunContext
from factbound.harness.evidence import SectionEvidence
from factbound.harness.strategies.extractive.topics import topic_of
from factbound.retrieval.corpus import Passage
from factbound.retrieval.relevance import BEARS_ON, rerank

PASSAGES = 4  # about what one quick prompt holds


async def deal_passages(context: RunContext, packages: Sequence[SectionEvidence]) -> None:
    """No rubric reads a quick plan, so its queries may stray or overlap. Sections pick in turn."""
    choices = await asyncio.gather(*(_choices(context, package) for package in packages))
    taken: set[Span] = set()
    for _ in range(PASSAGES):
        for package, passages in zip(packages, choices, strict=True):
            if best := next((passage for passage in passages if taken.isdisjoint(passage.spans)), None):
                taken.update(best.spans)
                package.passages.append(best)


async def _choices(context: RunContext, package: SectionEvidence) -> list[Passage]:
    """What bears on the section and on the question, best first, and before all what its title names."""
    results = await context.search(package.plan.searches, package.id)
    found = {passage.spans: passage for passages in reversed(results) for passage in passages}
    asked = await asyncio.to_thread(rerank, context.question, list(found.values()))
    both = [replace(passage, score=(passage.score * found[passage.spans].score) ** 0.5) for passage in asked]
    bearing = [passage for passage in both if passage.score >= BEARS_ON]
    return sorted(bearing, key=lambda passage: (topic_of(passage) != package.plan.title, -passage.score))
