"""Evidence as runs of sentences that can be quoted, each scored against what the section asks."""

import asyncio
import re
from collections.abc import Sequence
from itertools import takewhile

import numpy as np

from factbound.agent.quotations import is_disowned
from factbound.checking.anaphora import points_elsewhere
from factbound.core.documents import Document, Span
from factbound.harness.context import RunContext
from factbound.harness.evidence import Finding, SectionEvidence
from factbound.harness.strategies.extractive.outline import QuestionPart
from factbound.harness.strategies.extractive.overview import covers, own_summary
from factbound.harness.strategies.extractive.quotable import is_untranslated, quotable_runs, readability
from factbound.harness.strategies.extractive.topics import (
    bearing,
    best_sources,
    centrality,
    nearness,
    places_of,
    sums_up,
    topic_of,
    topic_under,
    with_neighbouring_topics,
    without_subjects,
)
from factbound.retrieval.corpus import Passage
from factbound.retrieval.relevance import ANSWERS, BEARS_ON, best_first, relevance

RUN_SENTENCES = 4
PASSAGES = 20
LEAST_SCORE = 0.2
WEAK_RUN = 0.45  # of the best one's score
A_QUERY = 3  # runs, in a section that has several queries
FEW = 4  # passages
BLOCKS = 14  # read under one heading
LEAD_SENTENCES = 4
LEAD_PASSAGES, SUMMARY_BLOCKS = 12, 6
OPENING_PAGES = range(1, 6)
NEARLY_AS_GOOD = 0.2
AGREEING = 3  # passages of one source, which then is the one that is asked about
UNTRANSLATED = 0.7
HARD_TO_READ, STANDS_ALONE = 0.3, 0.7
_ASKS_TO_COMPARE = re.compile(r"^how\b.*\b(?:they|these) (?:compare|differ)\?", re.I)  # no new subject


async def find_quotations(context: RunContext, section: SectionEvidence, queries: Sequence[str]) -> None:
    """Adds the passages that some of the section's queries find, and the runs in them that it could quote."""
    title, share = section.plan.title, len(section.plan.searches)
    known = {finding.spans for finding in section.findings}
    for query, passages in zip(queries, await context.search(queries, section.id), strict=True):
        found = bearing(query, passages)
        if query == context.question and title not in map(topic_of, found):
            found = await with_neighbouring_topics(context, query, found)
        under_title = [passage for passage in found if topic_of(passage) == title]
        # A section that is named after a heading reads on under it, in the source where it ranks best.
        is_heading = bool(under_title) and section.plan.goal == context.question
        chosen = [p for p in under_title if p.source == under_title[0].source] if is_heading else found
        chosen = chosen[: max(PASSAGES // share, FEW)]
        section.passages += chosen
        findings = await quotable_findings(context, query, chosen, read_on=is_heading)
        if not findings and not (is_heading and len(found) > FEW):
            findings = await as_they_stand(context, chosen)
        if share > 1:  # each query gets its turn, however well the others score
            findings = [Finding(each.spans, each.score / findings[0].score) for each in findings[:A_QUERY]]
        section.findings += [finding for finding in findings if finding.spans not in known]
        known.update(finding.spans for finding in findings)
    section.findings.sort(key=lambda finding: -finding.score)


def _is_believed(context: RunContext, run: Sequence[Span]) -> bool:
    return not any(is_disowned(span, context.documents[span.source], context.question) for span in run)


async def quotable_findings(
    context: RunContext, query: str, passages: Sequence[Passage], *, read_on: bool = False
) -> list[Finding]:
    """The runs that bear on the query, best first: in the passages, or anywhere under their one heading."""
    runs: dict[tuple[Span, ...], Passage] = {}
    for passage in passages:
        document = await context.document(passage.source.id)
        blocks = list(dict.fromkeys(span.block for span in passage.spans))
        for block in blocks + (_blocks_under(document, passage) if read_on and not runs else []):
            for run in quotable_runs(document, block, RUN_SENTENCES):
                if (read_on or set(run) & set(passage.spans)) and _is_believed(context, run):
                    runs.setdefault(run, passage)
    if not runs:
        return []
    own = {run: passage for run, passage in runs.items() if not is_untranslated(run[0], context.language)}
    runs = own if len(own) > FEW else runs
    texts = [f"{topic_of(passage)}. {Finding(run).quotation}" for run, passage in runs.items()]

    [found], asked = await context.search([query]), await without_subjects(context, query)

    def scores() -> np.ndarray:
        places = nearness(asked, places_of(list(runs.values())))
        central = centrality(found, texts, context.language)
        answering = 0.35 * relevance(asked, texts) + 0.25 * nearness(asked, texts)
        return np.asarray(answering + 0.2 * (central + places))

    findings = [
        Finding(
            run, score=float(score) * readability(run, context.documents[run[0].source], context.language)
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


async def as_they_stand(context: RunContext, passages: Sequence[Passage]) -> list[Finding]:
    """Slides and notes have no well-made sentences, and may answer all the same."""
    await context.load(passage.spans[0] for passage in passages[:PASSAGES])
    return [
        Finding(run[: 2 * RUN_SENTENCES], score=passage.score)
        for passage in passages[:PASSAGES]
        if passage.score >= ANSWERS
        and (run := tuple(s for s in passage.spans if s.kind != "cell" and not points_elsewhere(s.text)))
        and _is_believed(context, run)
    ]


async def lead_findings(context: RunContext, parts: Sequence[QuestionPart]) -> list[Finding]:
    """A question that asks two things gets an answer to each. A comparison is one thing."""
    asked = dict.fromkeys(part.compared_in or part for part in parts)
    queries = [part.query for part in asked if not _ASKS_TO_COMPARE.search(part.title)]
    if len(queries) == len(asked) == 2:
        room = LEAD_SENTENCES // 2, LEAD_PASSAGES // 2
        both = (await _if_broad(context, queries[0]) or await _answer(context, queries[0], *room))[:1]
        taken = [each.spans[0][:2] for each in both]
        both += [
            each for each in await _answer(context, queries[1], *room) if each.spans[0][:2] not in taken
        ][:1]
        if len(both) == 2 and not any(is_untranslated(each.spans[0], context.language) for each in both):
            return both
    query = parts[0].query if len(parts) == 1 else context.question
    return await _if_broad(context, query) or await _answer(context, query, LEAD_SENTENCES, LEAD_PASSAGES)


async def _if_broad(context: RunContext, question: str) -> list[Finding]:
    """The document's own summary, where one answers and the question is as broad as it is."""
    [found] = await context.search([question])
    if len({passage.source for passage in found[:AGREEING]}) != 1:
        return []
    document = await context.document(found[0].source.id)
    is_broad = await asyncio.to_thread(covers, question, document)
    return await asyncio.to_thread(own_summary, document, context.language) if is_broad else []


async def _answer(context: RunContext, question: str, sentences: int, passages: int) -> list[Finding]:
    language = context.language
    [found] = await context.search([question])
    found = bearing(question, found)
    runs: dict[tuple[Span, ...], Passage] = {}
    for passage in [*found[:passages], *await _summaries(context, question, found)]:
        document = await context.document(passage.source.id)
        for block in dict.fromkeys(span.block for span in passage.spans):
            for run in quotable_runs(document, block, min(sentences, RUN_SENTENCES)):
                if set(run) & set(passage.spans) and _is_believed(context, run):
                    runs.setdefault(run, passage)
    ease = {run: readability(run, context.documents[run[0].source], language) for run in runs}
    runs = {run: passage for run, passage in runs.items() if ease[run] > HARD_TO_READ} or runs
    if not runs:
        return []
    texts, asked = [Finding(run).quotation for run in runs], await without_subjects(context, question)

    def merits() -> tuple[np.ndarray, np.ndarray]:
        answering = np.clip(relevance(asked, texts), 0.001, 0.999)
        places = nearness(asked, places_of(list(runs.values())))
        subject = nearness(asked, texts) + 1.5 * places + centrality(found, texts, language)
        # A source's own summary or opening was written to stand first, a report's findings come as shares,
        # and a lone sentence seldom is an answer.
        form = [
            ease[run]
            + 0.25 * sums_up(run[0].headings)
            + 0.3 * (run[0].page in OPENING_PAGES)
            + 0.3 * (bool(run[0].page) and "%" in run[0].text)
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


async def _summaries(context: RunContext, question: str, found: Sequence[Passage]) -> list[Passage]:
    """What the sources that are most about the question say in their own summaries, or first pages."""
    summaries: list[Passage] = []
    for document in await best_sources(context, question, found):
        own = [(number, block) for number, block in enumerate(document.blocks) if block.kind == "paragraph"]
        chosen = [number for number, block in own if sums_up(block.headings)]
        chosen = chosen or [n for n, block in own if block.page in OPENING_PAGES and len(block.sentences) > 1]
        spans = (tuple(document.spans_of(number)) for number in chosen[:SUMMARY_BLOCKS])
        summaries += [Passage(document.source, each, "") for each in spans if each]
    return summaries
