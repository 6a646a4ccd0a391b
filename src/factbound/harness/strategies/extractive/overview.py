"""A brief on the documents themselves: "Summarise this paper", "What are these files about?"."""

import asyncio
import math
import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import accumulate

import numpy as np

from factbound.core.documents import Document, Source, Span
from factbound.harness.context import RunContext
from factbound.harness.evidence import Finding
from factbound.harness.plan import MAX_SECTIONS, PlannedSection
from factbound.harness.strategies.extractive.quotable import in_turns, quotable_runs, readability
from factbound.harness.strategies.extractive.topics import BROAD, NEUTRAL, sums_up, topic_under
from factbound.reading.sentences import cut_at_word
from factbound.reading.terms import terms
from factbound.retrieval.english import is_english
from factbound.retrieval.relevance import best_first, embed, similarity

# Examples, beside which an encoder places the question's own words.
ASKING = (
    *("summarise", "summary", "overview", "gist", "takeaways", "findings", "conclusions", "contribution"),
    *("document", "paper", "report", "file", "folder", "pdf", "article", "study", "survey", "slides", "book"),
    *("contract", "highlights", "chart", "table", "sheet", "figures", "data"),
)
OUTCOMES = {
    "We conclude and decide": ("conclude", "decide", "rule"),
    "We found failures": ("wrong", "faults", "failings", "criticise"),
    "We recommend": ("recommend", "advise"),
}
QUESTIONS = ("Summarise this document", "What are these documents about?", "Compare these papers")
LIKE_WORD, LIKE_QUESTION = 0.68, 0.75  # cosines
MOST_WORDS = 8
RUNS, RUN_SENTENCES = 30, 3  # that are weighed for one section
QUOTED_RUNS = 4  # some may be in the summary already
OPENING_BLOCKS, SUMMARY_SENTENCES = 60, 7
WHOLE_PAGES, THROUGHOUT = range(4, 100), 0.7
OFTEN, AUTHOR_WORDS = 0.4, 3
CHAPTER_BLOCKS, CHAPTER_POINTS = 15, 5
LEAST_SENTENCES = 3  # under a heading, for it to be a section
_WHAT_THEY_DID = re.compile(r"(?i)what (?:did|do|does) ([^,;?]+)(?:,? and why)?\??")
_LETTERED = re.compile(r"(?i:appendix )?A\b")  # after numbered sections, the first appendix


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


async def overview_findings(context: RunContext, sources: Sequence[Source], title: str) -> list[Finding]:
    """What sums up the document or, in a single one, the heading with this title."""
    source = _titled(sources).get(title) or (sources[0] if len(sources) == 1 else None)
    if not source:
        return []
    document = await context.document(source.id)
    if blocks := _topics(document).get(title) if len(sources) == 1 else None:
        return (await asyncio.to_thread(_central_runs, document, blocks, context.language))[:QUOTED_RUNS]
    if title not in _titled(sources):
        return []
    return await asyncio.to_thread(own_summary, document, context.language, 2 * SUMMARY_SENTENCES)


def own_summary(document: Document, language: str, sentences: int = SUMMARY_SENTENCES) -> list[Finding]:
    """The paragraph that best sums a document up, such as its abstract, and others if there is room."""
    runs = _central_runs(document, _opening(document), language)
    first = runs[0].spans[0].block if runs else None
    runs.sort(key=lambda each: each.spans[0].place if each.spans[0].block == first else math.inf)
    counts = accumulate(len(finding.spans) for finding in runs)
    return in_turns([[each.spans for each, count in zip(runs, counts, strict=True) if count <= sentences]])


def covers(question: str, document: Document) -> bool:
    """Whether a question is as broad as a paper or a survey: no word of it narrows their subject."""
    language, general = document.source.language, _general_terms(document, THROUGHOUT)
    if not general:
        return False
    others = (word for word in question.lower().split() if not set(terms(word, language)) <= general)
    return all(similarity(word.strip("?,."), NEUTRAL + BROAD).max() >= LIKE_WORD for word in others)


def _general_terms(document: Document, share: float) -> set[str]:
    """Those of a paper's or a survey's title, and on a share of its pages. Other documents have none."""
    language, pages = document.source.language, defaultdict[int, list[str]](list)
    for block in document.blocks:
        if block.kind == "paragraph" and block.page and not block.furniture:
            pages[block.page].append(block.text)
    if len(pages) not in WHOLE_PAGES or document.source.period:
        return set()
    counts = Counter(term for texts in pages.values() for term in set(terms(" ".join(texts), language)))
    general = {term for term, count in counts.items() if count >= share * len(pages)}
    general -= set(
        terms(" ".join({each for block in document.blocks for each in block.headings[-1:]}), language)
    )
    return general.union(terms(document.source.title, language))


def in_own_words(question: str, document: Document) -> str | None:
    """A query for what a document's authors concluded or found wrong, which they say as "we".

    The question's own words would find where they tell of themselves, or of what others decided.
    """
    if not (asked := _WHAT_THEY_DID.fullmatch(question)) or not is_english(question):
        return None
    general = _general_terms(document, OFTEN)
    words = re.findall(r"\w+", asked[1])
    for place, word in enumerate(words[: AUTHOR_WORDS + 2] if general else ()):
        if word[0].isupper() and not set(terms(word)) <= general:
            return None  # someone whom it tells of
        for query, examples in OUTCOMES.items():
            if terms(word) and similarity(word, examples).max() >= LIKE_WORD:
                return " ".join([query, *(w for w in words[place + 1 :] if not set(terms(w)) <= general)])
    return None


def chapter_points(document: Document, subject: str) -> list[tuple[Span, ...]]:
    """The first main points of the outermost chapter whose heading names a subject, such as "main risks".

    A point is a sentence that opens a subheading, or stands alone above the paragraphs that explain it.
    """
    language, chapters = document.source.language, defaultdict[tuple[str, ...], list[int]](list)
    wanted = set(terms(subject, language)) - set(terms(" ".join(NEUTRAL)))
    for number, block in enumerate(document.blocks):
        if block.kind == "paragraph" and block.style == "prose" and not block.furniture:
            for depth in range(len(block.headings)):
                chapters[block.headings[: depth + 1]].append(number)
    named = [
        path
        for path, blocks in chapters.items()
        if CHAPTER_BLOCKS <= len(blocks) < len(document.blocks) / 2
        if wanted and wanted <= set(terms(path[-1], language))
    ]
    blocks = chapters[min(named, key=lambda path: (len(path), len(path[-1])), default=())]
    points = []
    for before, number, after in zip(blocks, blocks[1:], blocks[2:], strict=False):
        opens = document.blocks[before].headings != document.blocks[number].headings
        lengths = len(document.spans_of(number)), len(document.spans_of(after))
        if opens or (after == number + 1 and lengths[0] == 1 < lengths[1]):
            points += [run[:1] for run in quotable_runs(document, number, 1) if not run[0].place]
    return points[:CHAPTER_POINTS]


def _titled(sources: Sequence[Source]) -> dict[str, Source]:
    titles = [source.title for source in sources]
    return {
        cut_at_word(each.title if titles.count(each.title) == 1 else each.name, 300): each for each in sources
    }


def _topics(document: Document) -> dict[str, list[int]]:
    """The blocks under each heading of the outermost level that divides the document."""
    topics = defaultdict[str, list[int]](list)
    numbered = any(heading[:1].isdigit() for block in document.blocks for heading in block.headings)
    for depth in range(1, 4):
        topics.clear()
        for number, block in enumerate(document.blocks):
            if numbered and any(map(_LETTERED.match, block.headings[:depth])) and len(topics) > 2:
                break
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
    # Front matter, such as a note on the publisher or the method, stands outside the title's heading.
    body = [number for number in prose if document.blocks[number].headings[:1] == (document.source.title,)]
    first = body if len(body) >= len(prose) / 10 else prose
    return list(dict.fromkeys([*summaries[: RUNS // 3], *first[:OPENING_BLOCKS]]))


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
