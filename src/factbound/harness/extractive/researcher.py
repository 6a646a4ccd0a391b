"""Evidence as runs of sentences that can be quoted, each scored against what the section asks."""

import asyncio
from collections.abc import Sequence

from factbound.core.documents import Span
from factbound.harness.extractive.planner import topic_of
from factbound.harness.quotable import quotable_runs
from factbound.harness.work import Finding, Package
from factbound.harness.workshop import Workshop
from factbound.ranking.corpus import Passage
from factbound.ranking.relevance import ANSWERS, BEARS_ON, relevance

RUN_SENTENCES = 4
PASSAGES = 12
NEIGHBOURS = 4  # blocks on each side of a passage, under the same heading


class ExtractiveResearcher:
    def __init__(self, workshop: Workshop) -> None:
        self._workshop = workshop

    async def research(self, package: Package, queries: Sequence[str], feedback: Sequence[str]) -> None:
        results = await self._workshop.search(queries, package.id)
        known = {finding.spans for finding in package.findings}
        for query, passages in zip(queries, results, strict=True):
            bearing = [passage for passage in passages if passage.score >= BEARS_ON]
            under_title = [passage for passage in bearing if topic_of(passage) == package.plan.title]
            # A section that is named after a heading reads on under it.
            is_heading = (under_title and query != package.plan.goal) or query == self._workshop.question
            chosen = (under_title if is_heading and under_title else bearing)[:PASSAGES]
            package.passages += chosen
            reach = NEIGHBOURS if is_heading else 0
            for finding in await quotable_findings(self._workshop, query, chosen, reach):
                if finding.spans not in known:
                    known.add(finding.spans)
                    package.findings.append(finding)
        package.findings.sort(key=lambda finding: -finding.score)


async def quotable_findings(
    workshop: Workshop, query: str, passages: Sequence[Passage], reach: int = 0
) -> list[Finding]:
    """The runs in and around the passages that bear on the query, best first."""
    runs: dict[tuple[Span, ...], Passage] = {}
    for passage in passages:
        document = await workshop.document(passage.source.id)
        first, last = passage.spans[0], passage.spans[-1]
        for block in range(max(first.block - reach, 0), min(last.block + reach + 1, len(document.blocks))):
            if document.blocks[block].headings == first.headings:
                for run in quotable_runs(document, block, RUN_SENTENCES):
                    if reach or set(run) & set(passage.spans):
                        runs.setdefault(run, passage)
    if not runs:
        runs = _as_they_stand(passages)
    texts = [f"{topic_of(passage)}. {Finding(run).quotation}" for run, passage in runs.items()]
    scores = await asyncio.to_thread(relevance, query, texts)
    findings = [
        Finding(run, score=(2 * float(score) + passage.score) / 3)
        for (run, passage), score in zip(runs.items(), scores, strict=True)
    ]
    return sorted((f for f in findings if f.score >= BEARS_ON), key=lambda finding: -finding.score)


def _as_they_stand(passages: Sequence[Passage]) -> dict[tuple[Span, ...], Passage]:
    """Slides and notes have no well-made sentences, and may answer all the same."""
    return {
        run[: 2 * RUN_SENTENCES]: passage
        for passage in passages
        if passage.score >= ANSWERS and (run := tuple(s for s in passage.spans if s.kind == "sentence"))
    }
