"""A brief on the documents themselves: "Summarise this paper", "What are these files about?"."""

import asyncio
import re
from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from factbound.core.documents import Document, Source, Span
from factbound.harness.context import RunContext
from factbound.harness.evidence import Finding
from factbound.harness.plan import MAX_SECTIONS, PlannedSection
from factbound.harness.strategies.extractive.quotable import quotable_runs, readability
from factbound.harness.strategies.extractive.topics import sums_up, topic_under
from factbound.reading.sentences import cut_at_word
from factbound.reading.terms import terms
from factbound.retrieval.english import is_english
from factbound.retrieval.relevance import best_first, embed, similarity

# Examples, beside which an encoder places the question's own words.
ASKING = (
    *("summarise", "summary", "overview", "gist", "takeaways", "findings", "conclusions", "contribution"),
    *("document", "paper", "report", "file", "folder", "pdf", "article", "study", "survey", "slides", "book"),
    *("contract", "highlights"),
)
NEUTRAL = (
    "compare",
    "differ",
    "explain",
    "describe",
    "give",
    "tell",
    "say",
    "find",
    "main",
    "key",
    "points",
    "two",
)
QUESTIONS = ("Summarise this document", "What are these documents about?", "Compare these papers")
LIKE_WORD, LIKE_QUESTION = 0.68, 0.75  # cosines
MOST_WORDS = 8
RUNS, RUN_SENTENCES = 30, 3  # that are weighed for one section
QUOTED_RUNS = 4  # some may be in the summary already
OPENING_BLOCKS = 60
LEAST_SENTENCES = 3  # under a heading, for it to be a section


async def summarised_sources(context: RunContext) -> list[Source]:
    """The documents that the question asks about as wholes. None, if it asks about any subject."""
    sources = await context.store.documents()
    return (
        await asyncio.to_thread(_asked_about, context.question, sources, context.language) if sources else []
    )


def _asked_about(question: str, sources: list[Source], language: str) -> list[Source]:
    if not is_english(question) and len(terms(question, language)) > 1:
        return sources if similarity(question, QUESTIONS).max() >= LIKE_QUESTION else []
    words = [word for word in re.findall(r"\w+", question.lower()) if terms(word) and len(word) > 1]
    if len(words) > MOST_WORDS:
        return []
    asking = [word for word in words if similarity(word, ASKING).max() >= LIKE_WORD]
    others = (word for word in words if word not in asking and similarity(word, NEUTRAL).max() < LIKE_WORD)
    named = set(terms(" ".join(others)))
    return [each for each in sources if named <= set(terms(each.name))] if asking else []


async def overview_sections(context: RunContext, sources: Sequence[Source]) -> list[PlannedSection]:
    """One for each document or, of a single document, for its weightiest headings."""
    titles = list(_titled(sources))[:MAX_SECTIONS]
    if len(sources) == 1:
        document = await context.document(sources[0].id)
        titles = await asyncio.to_thread(_main_topics, document, context.effort.sections) or titles
    return [PlannedSection(title=title, goal=title, queries=[title]) for title in titles]


async def overview_findings(context: RunContext, sources: Sequence[Source], title: str = "") -> list[Finding]:
    """What sums up the document or heading with this title. With no title, what sums up a single document."""
    source = _titled(sources).get(title) or (sources[0] if len(sources) == 1 else None)
    if not source:
        return []
    document = await context.document(source.id)
    blocks = _topics(document).get(title) if len(sources) == 1 else None
    if not blocks and title and title not in _titled(sources):
        return []
    runs = await asyncio.to_thread(_central_runs, document, blocks or _opening(document), context.language)
    return runs[:QUOTED_RUNS]


def _titled(sources: Sequence[Source]) -> dict[str, Source]:
    titles = [source.title for source in sources]
    return {
        cut_at_word(each.title if titles.count(each.title) == 1 else each.name, 300): each for each in sources
    }


def _topics(document: Document) -> dict[str, list[int]]:
    """The blocks under each heading of the outermost level that divides the document."""
    topics = defaultdict[str, list[int]](list)
    for depth in range(1, 4):
        topics.clear()
        for number, block in enumerate(document.blocks):
            if block.kind == "paragraph" and not block.furniture and block.style == "prose":
                topics[topic_under(block.headings[:depth], document.source)].append(number)
        if len(topics) > 3:
            break
    topics.pop(topic_under((), document.source), None)
    return topics


def _main_topics(document: Document, count: int) -> list[str]:
    """Long ones that are near the document's own summary, in reading order."""
    sizes = {
        topic: size
        for topic, blocks in _topics(document).items()
        if (
            size := sum(
                len(run) for block in blocks[:RUNS] for run in quotable_runs(document, block, RUN_SENTENCES)
            )
        )
        >= LEAST_SENTENCES
    }
    opening = _central_runs(document, _opening(document), document.source.language)[:2]
    about = " ".join([document.source.title, *(finding.quotation for finding in opening)])
    merits = (
        np.log(list(sizes.values())) / 10 + similarity(about, list(sizes)) - np.linspace(0, 0.2, len(sizes))
    )
    return [list(sizes)[number] for number in sorted(best_first(merits)[:count])]


def _opening(document: Document) -> list[int]:
    """What stands under a heading such as "Abstract", and the first paragraphs."""
    prose = [
        n for n, block in enumerate(document.blocks) if block.kind == "paragraph" and not block.furniture
    ]
    summaries = [number for number in prose if sums_up(document.blocks[number].headings)]
    return list(dict.fromkeys([*summaries[: RUNS // 3], *prose[:OPENING_BLOCKS]]))


def _central_runs(document: Document, blocks: Sequence[int], language: str) -> list[Finding]:
    """Best first: near what the blocks have in common with the title, early, and able to stand alone."""
    runs: list[tuple[Span, ...]] = []
    for block in blocks:
        runs += quotable_runs(document, block, RUN_SENTENCES) if len(runs) < RUNS else ()
    if not runs:  # slides and notes
        runs = [
            tuple(spans[:RUN_SENTENCES]) for block in blocks[:RUNS] if (spans := document.spans_of(block))
        ]
    if not runs:
        return []
    title, *vectors = embed(
        [document.source.title, *(Finding(run).quotation for run in runs)], document.source.language
    )
    centre = np.mean(vectors, axis=0) + title / 4
    merits = np.array(vectors) @ centre / np.linalg.norm(centre) + np.linspace(0.2, 0, len(runs))
    merits += [0.15 * sums_up(run[0].headings) for run in runs]
    merits *= [readability(run, document, language) ** 0.5 for run in runs]
    return [Finding(runs[number], max(float(merits[number]), 0.01)) for number in best_first(merits)]
