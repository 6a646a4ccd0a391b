"""The few quoted sentences that answer the whole question best."""

import asyncio
import re
from collections.abc import Sequence

import numpy as np

from factbound.core.documents import Span
from factbound.harness.extractive.researcher import RUN_SENTENCES
from factbound.harness.extractive.topics import best_sources, centrality, nearness, place_of, sums_up
from factbound.harness.question import question_parts
from factbound.harness.quotable import is_untranslated, quotable_runs, readability
from factbound.harness.work import Finding
from factbound.harness.workshop import Workshop
from factbound.retrieval.corpus import Passage
from factbound.retrieval.passages import split_passages
from factbound.retrieval.relevance import BEARS_ON, best_first, relevance

SENTENCES = 4
PASSAGES = 12
NEARLY_AS_GOOD = 0.2
UNTRANSLATED = 0.7
HARD_TO_READ, STANDS_ALONE = 0.3, 0.7
_ASKS_TO_COMPARE = re.compile(r"\b(?:compare|differ)\?", re.I)  # no new subject


async def lead_findings(workshop: Workshop) -> list[Finding]:
    """A question that asks two things gets an answer to each."""
    parts = question_parts(workshop.question, workshop.language)
    if len(parts) == 2 and not any(part.item or _ASKS_TO_COMPARE.search(part.title) for part in parts):
        first, second = [await _answer(workshop, part.query, SENTENCES // 2, PASSAGES // 2) for part in parts]
        both = first[:1] + second[:1]
        starts = [finding.spans[0] for finding in both]
        if len({span[:2] for span in starts}) == 2 and not any(
            is_untranslated(s, workshop.language) for s in starts
        ):
            return both
    return await _answer(workshop, workshop.question, SENTENCES, PASSAGES)


async def _answer(workshop: Workshop, question: str, sentences: int, passages: int) -> list[Finding]:
    language = workshop.language
    [found] = await workshop.search([question])
    found = [passage for passage in found if passage.score >= BEARS_ON]
    runs: dict[tuple[Span, ...], Passage] = {}
    for passage in [*found[:passages], *await _summaries(workshop, question, found)]:
        document = await workshop.document(passage.source.id)
        for block in dict.fromkeys(span.block for span in passage.spans):
            for run in quotable_runs(document, block, min(sentences, RUN_SENTENCES)):
                if set(run) & set(passage.spans):
                    runs.setdefault(run, passage)
    ease = {run: readability(run, workshop.documents[run[0].source], language) for run in runs}
    runs = {run: passage for run, passage in runs.items() if ease[run] > HARD_TO_READ} or runs
    if not runs:
        return []
    texts = [Finding(run).quotation for run in runs]

    def merits() -> tuple[np.ndarray, np.ndarray]:
        answering = np.clip(relevance(question, texts), 0.001, 0.999)
        places = nearness(question, list(map(place_of, runs.values())))
        subject = nearness(question, texts) + 1.5 * places + centrality(found, texts, language)
        # A source's own summary was written to stand first, and a lone sentence seldom is an answer.
        form = [
            ease[run]
            + 0.25 * sums_up(run[0].headings)
            + min(len(run), 3) / 6
            - UNTRANSLATED * is_untranslated(run[0], language)
            for run in runs
        ]
        return answering, np.log(answering / (1 - answering)) / 4 + subject / 2 + form

    answering, merit = await asyncio.to_thread(merits)
    lead: list[Finding] = []
    for number in best_first(merit):
        run = list(runs)[number]
        room = sentences - sum(len(finding.spans) for finding in lead)
        good = merit[number] >= merit.max() - NEARLY_AS_GOOD and ease[run] > STANDS_ALONE
        fits = not lead or (len(run) <= room and good)
        if fits and answering[number] >= BEARS_ON:
            lead.append(Finding(run, score=float(answering[number])))
    return lead


async def _summaries(workshop: Workshop, question: str, found: Sequence[Passage]) -> list[Passage]:
    """What the sources that are most about the question say in their own summaries."""
    summaries: list[Passage] = []
    for document in await best_sources(workshop, question, found):
        if any(sums_up(block.headings) for block in document.blocks):
            passages = await asyncio.to_thread(split_passages, document, tables=False)
            summaries += [passage for passage in passages if sums_up(passage.spans[0].headings)][:2]
    return summaries
