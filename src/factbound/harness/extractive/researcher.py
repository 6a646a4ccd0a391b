"""Evidence as runs of sentences that can be quoted, each scored against what the section asks."""

import asyncio
from collections.abc import Sequence

from factbound.core.documents import Span
from factbound.harness.extractive.topics import nearness, topic_of
from factbound.harness.quotable import points_elsewhere, quotable_runs, readability
from factbound.harness.work import Finding, Package
from factbound.harness.workshop import Workshop
from factbound.ranking.corpus import Passage
from factbound.ranking.relevance import ANSWERS, BEARS_ON, relevance

RUN_SENTENCES = 4
PASSAGES = 12
WEAK_RUN = 0.45  # of the best one's score
FEW = 4  # passages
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
            # A section that is named after a heading reads on under it, in the source where it ranks best.
            is_heading = bool(under_title) and package.plan.goal == self._workshop.question
            chosen = [p for p in under_title if p.source == under_title[0].source] if is_heading else bearing
            package.passages += chosen[:PASSAGES]
            reach = NEIGHBOURS if is_heading else 0
            findings = await quotable_findings(self._workshop, query, chosen[:PASSAGES], reach)
            for finding in findings or ([] if is_heading and len(bearing) > FEW else as_they_stand(chosen)):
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
    texts = [f"{topic_of(passage)}. {Finding(run).quotation}" for run, passage in runs.items()]
    scores = await asyncio.to_thread(lambda: 0.4 * relevance(query, texts) + 0.4 * nearness(query, texts))
    findings = [
        Finding(run, score=(float(score) + 0.2 * passage.score) * readability(run))
        for (run, passage), score in zip(runs.items(), scores, strict=True)
    ]
    findings.sort(key=lambda finding: -finding.score)
    return [finding for finding in findings if finding.score >= max(BEARS_ON, WEAK_RUN * findings[0].score)]


def as_they_stand(passages: Sequence[Passage]) -> list[Finding]:
    """Slides and notes have no well-made sentences, and may answer all the same."""
    return [
        Finding(run[: 2 * RUN_SENTENCES], score=passage.score)
        for passage in passages[:PASSAGES]
        if passage.score >= ANSWERS
        and (run := tuple(s for s in passage.spans if s.kind != "cell" and not points_elsewhere(s.text)))
    ]
