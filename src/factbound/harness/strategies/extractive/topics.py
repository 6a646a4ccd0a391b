"""What a passage is about, and how near that is to the question."""

import asyncio
import re
from collections import Counter
from collections.abc import Sequence

import numpy as np

from factbound.agent.quotations import without_rivals
from factbound.core.documents import Document, Source
from factbound.harness.context import RunContext
from factbound.harness.strategies.extractive.quotable import is_signature
from factbound.reading.sentences import cut_at_word
from factbound.reading.terms import terms
from factbound.retrieval.answers import is_near
from factbound.retrieval.corpus import Passage
from factbound.retrieval.passages import split_passages, with_headings
from factbound.retrieval.relevance import BEARS_ON, best_first, embed, rerank, similarity
from factbound.retrieval.scope import Identities

TITLE_CHARACTERS = 130
MOST = 0.6
CENTRAL_PASSAGES = 8
NEAREST, SAME_SUBJECT = 0.7, 0.5  # of the best passage's score, and of its nearness
BEST_SOURCES, OTHER_TOPICS, NEARBY_BLOCKS = 3, 8, 150
UNRELATED_COSINE, SAME_SUBJECT_COSINE = 0.2, 0.7
# Examples, beside which an encoder places a question's words, and a heading.
NEUTRAL = (
    *("compare", "differ", "explain", "describe", "give", "tell", "say", "show", "find"),
    *("main", "key", "points", "two"),
)
BROAD = ("think", "view", "opinion", "feel", "work", "perform", "achieve", "well")
ANCILLARY = (
    *("about this report", "guide to the report", "how to use this manual", "background to this study"),
    *("how we did this", "survey methodology", "related work", "prior work", "forward-looking statements"),
)
LIKE_HEADING = 0.8  # a cosine
_NAMES_NO_TOPIC = re.compile(
    r"\b(?:summary|introduction|overview|conclusions?|abstract|examples?|notes?|solution|answer|usage"
    r"|options|warning|tip|caution|important|see also|(?:dis)?advantages|drawbacks)\b"
    r"|总结|简介|概述|摘要|结论",
    re.I,
)
_SUMMING_UP = re.compile(r"\b(?:summary|overview|conclusions?|abstract|key \w+)\b|总结|概述|摘要|结论", re.I)
_APPENDIX = re.compile(r"(?i:appendix)\b|[A-Z]\.\d|[B-HJ-M] [A-Z]")
_NUMBERING = re.compile(r"^(?:(?:[A-Z]\.)?\d+(?:\.\d+)*\.?|[A-H]\.|[IVX]+\.|\d+\))\s+")


def topic_of(passage: Passage) -> str:
    return topic_under(passage.spans[0].headings, passage.source)


def topic_under(headings: Sequence[str], source: Source) -> str:
    """The innermost heading that says what a text is about. A signature, a label or a byline does not."""
    whose = source.subject.removesuffix(" et al").casefold()
    for heading in reversed(headings):
        if (
            len(heading) <= TITLE_CHARACTERS
            and not _NAMES_NO_TOPIC.search(heading)
            and not is_signature(heading)
            and not (whose and whose in heading.casefold())
        ):
            return _NUMBERING.sub("", heading)
    return cut_at_word(_NUMBERING.sub("", source.title), TITLE_CHARACTERS) or source.location


def place_of(passage: Passage) -> str:
    return ": ".join(dict.fromkeys([passage.source.title, topic_of(passage)]))


def places_of(passages: Sequence[Passage]) -> list[str]:
    """In one long document the title is on every subject alike, and would hide which headings are not."""
    return list(map(topic_of if in_one_document(passages) else place_of, passages))


def in_one_document(passages: Sequence[Passage]) -> bool:
    return len({each.source.id for each in passages}) == 1 and bool(passages[0].spans[0].page)


async def without_subjects(context: RunContext, query: str) -> str:
    """As a search reads it. Otherwise a sentence that only repeats a company's name would answer best."""
    return Identities(await context.store.documents()).scope(query).query


def is_title(topic: str, document: Document) -> bool:
    """Whether it is a long document's title or subtitle: most of the pages lie under it."""
    paths = Counter(block.headings for block in document.blocks if block.page)
    under = sum(
        count for path, count in paths.items() if topic in (_NUMBERING.sub("", each) for each in path)
    )
    return bool(paths) and (topic == topic_under((), document.source) or under > MOST * paths.total())


def is_named_topic(question: str, passage: Passage) -> bool:
    """Whether its headings have a word of the question that tells a part of a paper from the whole."""
    source, span = passage.source, passage.spans[0]
    asked, whole, own = (
        set(terms(text, source.language))
        for text in (question, " ".join([source.identity, *NEUTRAL, *BROAD]), " ".join(span.headings[-2:]))
    )
    return bool(span.page and (asked - whole) & own)


def is_ancillary(passage: Passage) -> bool:
    """Whether it lies in an appendix, or tells of the document itself or of others' work."""
    span = passage.spans[0]
    headings = [_NUMBERING.sub("", each).lower() for each in span.headings] if span.page else []
    return bool(headings) and (
        any(map(_APPENDIX.match, span.headings))
        or any(similarity(each, ANCILLARY).max() >= LIKE_HEADING for each in headings)
    )


def bearing(query: str, passages: Sequence[Passage]) -> list[Passage]:
    """Those on the query's subject or, in long documents that have its words, the nearest there are."""
    best = max((passage.score for passage in passages), default=0)
    least = NEAREST * best if best < BEARS_ON and is_near(query, passages) else BEARS_ON
    found = without_rivals(query, [passage for passage in passages if passage.score >= least])
    # A reranker can take a passage on another subject for a weak answer. The encoder seldom agrees.
    firsts = list({passage.source.id: passage for passage in reversed(found)}.values())
    doubtful = [passage for passage in firsts if passage.score < NEAREST * best]
    if not doubtful:
        return found
    top, *others = nearness(query, list(map(with_headings, [found[0], *doubtful])))
    strays = {
        each.source.id for each, near in zip(doubtful, others, strict=True) if near < SAME_SUBJECT * top
    }
    return [passage for passage in found if passage.source.id not in strays]


async def best_sources(context: RunContext, query: str, passages: Sequence[Passage]) -> list[Document]:
    """Those that are most about the query, by their titles as well as by the passages found in them."""
    titles = await asyncio.to_thread(nearness, query, [passage.source.title for passage in passages])
    ranked = dict.fromkeys(passages[n].source.id for n in best_first(titles + [p.score for p in passages]))
    return [await context.document(source) for source in list(ranked)[:BEST_SOURCES]]


async def with_neighbouring_topics(
    context: RunContext, query: str, passages: Sequence[Passage]
) -> list[Passage]:
    """The passages, which bear on the query, and the openings of the other topics in the best sources.

    A chapter that answers a question seldom repeats its words under every heading.
    """
    seen = {(passage.source.id, topic_of(passage)) for passage in passages}
    documents = await best_sources(context, query, passages)

    def openings() -> list[Passage]:
        firsts: dict[tuple[str, str], Passage] = {}
        for document in documents:
            hits = [passage.spans[0].block for passage in passages if passage.source.id == document.source.id]
            for passage in split_passages(document, tables=False):
                near = abs(passage.spans[0].block - hits[0]) <= NEARBY_BLOCKS
                if passage.spans[0].kind == "sentence" and (near or is_named_topic(query, passage)):
                    firsts.setdefault((document.source.id, topic_of(passage)), passage)
        unseen = [passage for place, passage in firsts.items() if place not in seen]
        named = [is_named_topic(query, passage) for passage in unseen]
        order = best_first(nearness(query, [topic_of(passage) for passage in unseen]) + named)
        return rerank(query, [unseen[number] for number in order[:OTHER_TOPICS]])

    others = [passage for passage in await asyncio.to_thread(openings) if passage.score >= BEARS_ON / 2]
    return without_rivals(query, [*passages, *others])


def nearness(query: str, texts: Sequence[str]) -> np.ndarray:
    """From 0 to 1. A reranker rewards the question's words; this rewards its subject, in any words."""
    cosines = similarity(query, texts)
    return np.asarray(np.clip((cosines - UNRELATED_COSINE) / (SAME_SUBJECT_COSINE - UNRELATED_COSINE), 0, 1))


def centrality(passages: Sequence[Passage], texts: Sequence[str], language: str) -> np.ndarray:
    """How near each text is to what the best passages have in common, from 0 to 1.

    Together they say what a question is about more exactly than its few words do.
    """
    if not passages or not texts:
        return np.zeros(len(texts))
    best = embed([with_headings(passage) for passage in passages[: 2 * CENTRAL_PASSAGES]], language)
    # Passages that only share the question's words have little in common with each other.
    agreeing = np.argsort(-(best @ best.mean(axis=0)), kind="stable")[:CENTRAL_PASSAGES]
    centre = best[agreeing].mean(axis=0)
    cosines = embed(texts, language) @ (centre / np.linalg.norm(centre))
    return np.asarray(np.clip((cosines - 0.35) / 0.5, 0, 1))


def sums_up(headings: Sequence[str]) -> bool:
    return bool(headings and _SUMMING_UP.search(headings[-1]))
