"""The one path from a query to ranked passages, over a library's index or over passages in memory."""

import math
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace
from itertools import zip_longest
from typing import NamedTuple, Protocol

from factbound.reading.language import detect_language
from factbound.reading.terms import terms
from factbound.retrieval.corpus import Passage
from factbound.retrieval.english import is_english
from factbound.retrieval.keywords import KeywordIndex, Weights, language_shares
from factbound.retrieval.passages import with_headings
from factbound.retrieval.relevance import BEARS_ON, best_first, relevance, similarity

FIRST_ROUND, KEYWORD_ROUND, SECOND_ROUND = 24, 8, 10
POOL, A_HEADING = 5, 3
FEEDBACK_PASSAGES, FEEDBACK_TERMS = 5, 12
MAX_EMBEDDED = 400


class IndexedPassage(NamedTuple):
    """A passage as an index holds it. Only a library fills the fields after `page`."""

    entry: int
    source: str
    heading: str  # what goes before its text in a search
    text: str
    terms: str
    page: int | None
    document: int = 0
    number: int = 0
    location: str | int = ""
    title: str = ""
    spans: str | None = None
    contents: str | None = None  # all of a record

    @property
    def identity(self) -> int | str:
        """A record counts once, and so does a text that stands in several places."""
        return self.text if self.contents is None else self.document


class TextHit(NamedTuple):
    passage: IndexedPassage
    score: float


class PassageIndex(Protocol):
    keywords: KeywordIndex

    def candidates(self, queries: Sequence[str], k: int) -> list[list[TextHit]]:
        """By keywords and meaning together, best first."""

    def matching(self, weights: Weights, k: int) -> list[TextHit]:
        """By keywords alone, best first."""


class MemoryIndex:
    """Passages at hand. Only those that keywords cannot speak for are embedded."""

    def __init__(self, passages: Sequence[Passage]) -> None:
        self._passages = passages
        self._rows = [_indexed(row, passage) for row, passage in enumerate(passages)]
        self._languages = [passage.source.language for passage in passages]
        self.keywords = KeywordIndex.in_memory(
            (row.terms for row in self._rows), language_shares(self._languages)
        )

    def search(self, query: str, k: int) -> list[Passage]:
        return [replace(self._passages[row.entry], score=score) for row, score in search(self, query, k)]

    def matching(self, weights: Weights, k: int) -> list[TextHit]:
        return [TextHit(self._rows[row], score) for row, score in self.keywords.search(weights, k).items()]

    def candidates(self, queries: Sequence[str], k: int) -> list[list[TextHit]]:
        return [self._candidates(query, k) for query in queries]

    def _candidates(self, query: str, k: int) -> list[TextHit]:
        matched = self.matching(self.keywords.weigh(query), k)
        # Keywords cannot speak for another language, nor for anything if few passages have the query's words.
        language, found = "en" if is_english(query) else detect_language(query), {row for row, _ in matched}
        few = len(matched) < FIRST_ROUND
        rest = [r for r in self._rows if r not in found and (few or self._languages[r.entry] != language)]
        rest = rest[:: math.ceil(len(rest) / MAX_EMBEDDED) or 1]
        if len(self._rows) <= FIRST_ROUND:
            return matched + [TextHit(row, 0) for row in rest]
        cosines = similarity(query, [row.heading + row.text for row in rest])
        nearest = [TextHit(rest[place], cosines[place]) for place in best_first(cosines)[:k]]
        return [hit for pair in zip_longest(matched, nearest) for hit in pair if hit][:k]


def _indexed(row: int, passage: Passage) -> IndexedPassage:
    searched, source = with_headings(passage), passage.source
    words = " ".join(terms(searched, source.language))
    page = passage.spans[0].page if passage.spans else None
    return IndexedPassage(row, source.id, searched.removesuffix(passage.text), passage.text, words, page)


def rank_passages(query: str, passages: Sequence[Passage], k: int) -> list[Passage]:
    """The best `k` of any number of passages that have no index."""
    return MemoryIndex(passages).search(query, k) if passages else []


def search(index: PassageIndex, query: str, k: int) -> list[TextHit]:
    """The best `k`, scored by `relevance`: a first search, and a second in the words of its best results."""
    if k < 1 or not query.strip():
        return []
    best: list[TextHit] = []

    def consider(hits: Sequence[TextHit], count: int) -> None:
        seen = {hit.passage.identity for hit in best}
        unseen = [hit for hit in hits if hit.passage.identity not in seen]
        best.extend(_scored(query, _varied(unseen, count, leaders=count // 3)))
        best.sort(key=lambda hit: -hit.score)

    count = max(FIRST_ROUND, k)
    consider(index.candidates([query], POOL * count)[0], count)
    # A fact may stand in a section that is about something else.
    consider(index.matching(index.keywords.weigh(query), KEYWORD_ROUND), KEYWORD_ROUND)
    count = max(SECOND_ROUND, k - len(best), k // 2)
    expanded = _expanded(index, query, best[:FEEDBACK_PASSAGES])
    consider(index.matching(expanded, len(best) + POOL * count), count)
    good = [hit for hit in best if hit.score >= max(BEARS_ON, best[0].score / 2)]
    return (_varied(good, k) + best[len(good) :])[:k]


def _varied(hits: Sequence[TextHit], count: int, leaders: int = 0) -> list[TextHit]:
    """`count` of the hits, in their order. After the `leaders`, no page or heading crowds out the others."""
    taken, crowding = Counter[object](), []
    for place, hit in enumerate(hits):
        document = hit.passage.source
        section = (document, hit.passage.heading, hit.passage.page)
        full = taken[section] >= A_HEADING or taken[document] >= max(A_HEADING, count // 3)
        crowding.append(full and place >= leaders)
        if not crowding[-1]:
            taken.update((document, section))
    return [hits[place] for place in sorted(sorted(range(len(hits)), key=crowding.__getitem__)[:count])]


def _scored(query: str, hits: Sequence[TextHit]) -> list[TextHit]:
    scores = relevance(query, [hit.passage.heading + hit.passage.text for hit in hits])
    rescored = [TextHit(hit.passage, float(score)) for hit, score in zip(hits, scores, strict=True)]
    return sorted(rescored, key=lambda hit: -hit.score)


def _expanded(index: PassageIndex, query: str, best: Sequence[TextHit]) -> Weights:
    """Half of the weight stays with the query's own terms, as in RM3."""
    used = defaultdict[str, float](float)
    for hit in best:
        words = hit.passage.terms.split()
        for term, count in Counter(words).items():
            used[term] += hit.score * count / len(words)
    telling = {term: share * index.keywords.rarity(term) for term, share in used.items()}
    added = dict(sorted(telling.items(), key=lambda item: -item[1])[:FEEDBACK_TERMS])
    weights = defaultdict[str, float](float)
    for half in (index.keywords.weigh(query), {term: weight for term, weight in added.items() if weight}):
        for term, weight in half.items():
            weights[term] += weight / sum(half.values())
    return weights
