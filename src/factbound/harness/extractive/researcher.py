"""Evidence as runs of sentences that can be quoted, each scored against what the section asks."""

import asyncio
from collections.abc import Sequence
from itertools import takewhile

import numpy as np

from factbound.core.documents import Document, Span
from factbound.harness.extractive.topics import (
    centrality,
    nearness,
    place_of,
    topic_of,
    topic_under,
    with_neighbouring_topics,
)
from factbound.harness.quotable import is_untranslated, quotable_runs, readability
from factbound.harness.references import points_elsewhere
from factbound.harness.work import Finding, Package
from factbound.harness.workshop import Workshop
from factbound.retrieval.corpus import Passage
from factbound.retrieval.relevance import ANSWERS, BEARS_ON, relevance

RUN_SENTENCES = 4
PASSAGES = 20
LEAST_SCORE = 0.2
WEAK_RUN = 0.45  # of the best one's score
FEW = 4  # passages
BLOCKS = 14  # read under one heading


class ExtractiveResearcher:
    def __init__(self, workshop: Workshop) -> None:
        self._workshop = workshop

    async def research(self, package: Package, queries: Sequence[str], feedback: Sequence[str]) -> None:
        results = await self._workshop.search(queries, package.id)
        known = {finding.spans for finding in package.findings}
        for query, passages in zip(queries, results, strict=True):
            bearing = [passage for passage in passages if passage.score >= BEARS_ON]
            if query == self._workshop.question and package.plan.title not in map(topic_of, bearing):
                bearing = await with_neighbouring_topics(self._workshop, query, bearing)
            under_title = [passage for passage in bearing if topic_of(passage) == package.plan.title]
            # A section that is named after a heading reads on under it, in the source where it ranks best.
            is_heading = bool(under_title) and package.plan.goal == self._workshop.question
            chosen = [p for p in under_title if p.source == under_title[0].source] if is_heading else bearing
            package.passages += chosen[:PASSAGES]
            findings = await quotable_findings(self._workshop, query, chosen[:PASSAGES], read_on=is_heading)
            for finding in findings or ([] if is_heading and len(bearing) > FEW else as_they_stand(chosen)):
                if finding.spans not in known:
                    known.add(finding.spans)
                    package.findings.append(finding)
        package.findings.sort(key=lambda finding: -finding.score)


async def quotable_findings(
    workshop: Workshop, query: str, passages: Sequence[Passage], *, read_on: bool = False
) -> list[Finding]:
    """The runs that bear on the query, best first: in the passages, or anywhere under their one heading."""
    runs: dict[tuple[Span, ...], Passage] = {}
    for passage in passages:
        document = await workshop.document(passage.source.id)
        blocks = list(dict.fromkeys(span.block for span in passage.spans))
        for block in blocks + (_blocks_under(document, passage) if read_on and not runs else []):
            for run in quotable_runs(document, block, RUN_SENTENCES):
                if read_on or set(run) & set(passage.spans):
                    runs.setdefault(run, passage)
    if not runs:
        return []
    own = {run: passage for run, passage in runs.items() if not is_untranslated(run[0], workshop.language)}
    runs = own if len(own) > FEW else runs
    texts = [f"{topic_of(passage)}. {Finding(run).quotation}" for run, passage in runs.items()]

    [found] = await workshop.search([query])

    def scores() -> np.ndarray:
        places = nearness(query, list(map(place_of, runs.values())))
        central = centrality(found, texts, workshop.language)
        answering = 0.35 * relevance(query, texts) + 0.25 * nearness(query, texts)
        return np.asarray(answering + 0.2 * (central + places))

    findings = [
        Finding(
            run, score=float(score) * readability(run, workshop.documents[run[0].source], workshop.language)
        )
        for run, score in zip(runs, await asyncio.to_thread(scores), strict=True)
    ]
    findings.sort(key=lambda finding: -finding.score)
    # Under a heading that was chosen whole, a run needs less merit of its own.
    least = max(LEAST_SCORE, WEAK_RUN * findings[0].score) * (0.8 if read_on else 1)
    return [finding for finding in findings if finding.score >= least]


def _blocks_under(document: Document, passage: Passage) -> list[int]:
    """The opening of a passage's topic, and what lies nearest to the passage."""
    topic, hit = topic_of(passage), passage.spans[0].block
    under = {hit}
    for numbers in (range(hit - 1, -1, -1), range(hit + 1, len(document.blocks))):
        under.update(
            takewhile(lambda n: topic_under(document.blocks[n].headings, document.source) == topic, numbers)
        )
    nearest = sorted(under, key=lambda number: (abs(number - hit), number))
    return sorted({*sorted(under)[: BLOCKS // 2], *nearest[:BLOCKS]})


def as_they_stand(passages: Sequence[Passage]) -> list[Finding]:
    """Slides and notes have no well-made sentences, and may answer all the same."""
    return [
        Finding(run[: 2 * RUN_SENTENCES], score=passage.score)
        for passage in passages[:PASSAGES]
        if passage.score >= ANSWERS
        and (run := tuple(s for s in passage.spans if s.kind != "cell" and not points_elsewhere(s.text)))
    ]
