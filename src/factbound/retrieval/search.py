"""The one path from a query to ranked passages, over a library's index or over passages in memory.

It chooses documents by who and when, gathers candidates from the whole index and from the structure of the
likeliest long documents, reranks them, and searches again where the reranker is not yet sure.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cached_property, lru_cache
from itertools import zip_longest
from typing import NamedTuple

import numpy as np

from factbound.core.documents import Source
from factbound.reading.language import detect_language
from factbound.reading.terms import terms
from factbound.retrieval.corpus import IndexedPassage, Passage
from factbound.retrieval.english import is_english
from factbound.retrieval.keywords import KeywordIndex, Weights, language_shares
from factbound.retrieval.passages import BAR, with_headings, without_instructions
from factbound.retrieval.relevance import ANSWERS, BEARS_ON, best_first, relevance, similarity
from factbound.retrieval.scope import Identities
from factbound.retrieval.structure import ALONE, BESIDE_RERANKER, DocumentIndex, Signals, names_table

FIRST_ROUND, KEYWORD_ROUND, SECOND_ROUND = 24, 8, 10  # passages that the reranker reads
BATCH = 4  # that it reads before it asks whether there are enough
ENOUGH_SURE = 8
# Once this many passages answer, and this share of the first round is read, each round reads one batch.
ENOUGH_ANSWERS, LEAST_SHARE = 4, 2 / 3
POOL, A_HEADING = 5, 3
FEEDBACK_PASSAGES, FEEDBACK_TERMS = 5, 12
MAX_EMBEDDED = 400
# A long document has pages, and from and up to this many passages.
LONG_DOCUMENT, TOO_LONG = 12, 10_000
LEADING_DOCUMENTS, REMEMBERED_DOCUMENTS = 3, 32
POINTED_AT, NAMED_TABLE, SURE = 0.3, 0.8, 0.85  # scores
# In log odds.
USUAL_STRUCTURE = 1.5  # what a passage that is in no long document is credited with
MEANING_WEIGHT = 2.2  # of a cosine


class TextHit(NamedTuple):
    passage: IndexedPassage
    score: float


class PassageIndex:
    """What a search needs of the place that holds the passages."""

    def __init__(self, keywords: KeywordIndex) -> None:
        self.keywords = keywords
        self.long_document = lru_cache(REMEMBERED_DOCUMENTS)(self._long_document)

    def sources(self) -> Iterable[Source]:
        raise NotImplementedError

    def passages_of(self, source: str, limit: int) -> Sequence[IndexedPassage]:
        """In reading order."""
        raise NotImplementedError

    def candidates(self, queries: Sequence[str], k: int) -> list[list[TextHit]]:
        """By keywords and meaning together, best first."""
        raise NotImplementedError

    def matching(self, weights: Weights, k: int) -> list[TextHit]:
        """By keywords alone, best first."""
        raise NotImplementedError

    def unembedded(self, query: str) -> Sequence[IndexedPassage]:
        """Passages that may be near the query, and that `candidates` did not compare with it."""
        return ()

    @cached_property
    def identities(self) -> Identities:
        return Identities(self.sources())

    def _long_document(self, source: str) -> DocumentIndex | None:
        passages = self.passages_of(source, TOO_LONG)
        if not LONG_DOCUMENT <= len(passages) < TOO_LONG or not passages[-1].page:
            return None
        return DocumentIndex(passages, passages[0].language)


class MemoryIndex(PassageIndex):
    """Passages at hand. Only those that keywords cannot speak for are embedded."""

    def __init__(self, passages: Sequence[Passage]) -> None:
        self._passages = passages
        self._rows = [_indexed(row, passage) for row, passage in enumerate(passages)]
        languages = language_shares(row.language for row in self._rows)
        super().__init__(KeywordIndex.in_memory((row.terms for row in self._rows), languages))

    def search(self, query: str, k: int) -> list[Passage]:
        return [replace(self._passages[row.entry], score=score) for row, score in search(self, query, k)]

    def sources(self) -> Iterable[Source]:
        return {passage.source.id: passage.source for passage in self._passages}.values()

    def passages_of(self, source: str, limit: int) -> Sequence[IndexedPassage]:
        return [row for row in self._rows if row.source == source][:limit]

    def matching(self, weights: Weights, k: int) -> list[TextHit]:
        return [TextHit(self._rows[row], score) for row, score in self.keywords.search(weights, k).items()]

    def candidates(self, queries: Sequence[str], k: int) -> list[list[TextHit]]:
        return [self._candidates(query, k) for query in queries]

    def _candidates(self, query: str, k: int) -> list[TextHit]:
        matched = self.matching(self.keywords.weigh(query), k)
        # Keywords cannot speak for another language, nor for anything if few passages have the query's words.
        language, found = "en" if is_english(query) else detect_language(query), {row for row, _ in matched}
        few = len(matched) < FIRST_ROUND
        rest = [row for row in self._rows if row not in found and (few or row.language != language)]
        if len(self._rows) <= FIRST_ROUND:
            return matched + [TextHit(row, 0) for row in rest]
        nearest = _nearest(query, rest[:: math.ceil(len(rest) / MAX_EMBEDDED) or 1])
        return [hit for pair in zip_longest(matched, nearest) for hit in pair if hit][:k]


def _indexed(row: int, passage: Passage) -> IndexedPassage:
    searched, source = with_headings(passage), passage.source
    heading, words = searched.removesuffix(passage.text), " ".join(terms(searched, source.language))
    page = passage.spans[0].page if passage.spans else None
    return IndexedPassage(row, source.id, source.title, source.language, heading, passage.text, words, page)


def rank_passages(query: str, passages: Sequence[Passage], k: int) -> list[Passage]:
    """The best `k` of any number of passages that have no index."""
    return MemoryIndex(passages).search(query, k) if passages else []


def search(index: PassageIndex, query: str, k: int) -> list[TextHit]:
    """The best `k` passages, with scores on the scale of `relevance`."""
    if k < 1 or not query.strip():
        return []
    found, count = _Candidates(index, query, k), max(FIRST_ROUND, k)
    first = index.candidates([query], POOL * count)[0]
    structured = found.by_structure(first)
    found.consider(structured, count - KEYWORD_ROUND // 2)
    # Little more is needed where the long documents are those that the query names, or all that it finds.
    leading = {hit.passage.source for hit in first[:count]}
    settled = structured and (found.scope.leading or leading) <= found.long_documents
    found.consider(first, count // 4 if settled else count, leaders=count // 3)
    if not settled:
        # A fact may stand in a section that is about something else.
        found.consider(index.matching(index.keywords.weigh(query), KEYWORD_ROUND), KEYWORD_ROUND)
    if not (found.sure or found.answered or found.scope.subjects):
        found.consider(_nearest(query, index.unembedded(query)), KEYWORD_ROUND)
    if not structured or len(found.hits) < k or k > SECOND_ROUND:
        count = max(SECOND_ROUND, k - len(found.hits), k // 2)
        expanded = _expanded(index, query, found.hits[:FEEDBACK_PASSAGES])
        more = index.matching(expanded, len(found.hits) + POOL * count)
        found.consider(more, count, leaders=count // 3, least=k)
    if len(found.hits) < k:
        found.consider(first, k - len(found.hits), least=k)
    found.credit_named_tables()
    best = found.ranked()
    good = [hit for hit in best if hit.score >= max(BEARS_ON, best[0].score / 2)]
    # A short list shows each page once.
    if structured and k <= SECOND_ROUND:
        return _varied(best, k, a_page=1, a_document=k)
    return (_varied(good, k) + best[len(good) :])[:k]


class _Candidates:
    """The passages that the reranker has read for one query."""

    def __init__(self, index: PassageIndex, query: str, k: int) -> None:
        self._index, self._query, self._wanted = index, query, max(k, ENOUGH_SURE)
        self._least = LEAST_SHARE * max(FIRST_ROUND, k)
        self.scope = index.identities.scope(query)
        self.hits: list[TextHit] = []  # best first
        self.long_documents: set[str] = set()
        self._structure: dict[int, float] = {}  # by entry
        self._pointed_at: set[int] = set()

    @property
    def sure(self) -> bool:
        return bool(self.hits) and self.hits[0].score >= SURE

    @property
    def answered(self) -> bool:
        return self._has(ENOUGH_ANSWERS, ANSWERS)

    def _has(self, count: int, score: float) -> bool:
        """Hits of that score, from several documents. Within a long one, structure must choose among many."""
        found = Counter(hit.passage.source for hit in self.hits if hit.score >= score)
        return not self.long_documents and sum(min(n, A_HEADING) for n in found.values()) >= count

    def by_structure(self, first: Sequence[TextHit]) -> list[TextHit]:
        """The passages of the likeliest long documents, best first, with each named subject's in turn."""
        leading = [hit.passage.source for hit in first[:SECOND_ROUND] if hit.passage.page]
        rankings = []
        for sources in self.scope.subjects or [leading]:
            hits = []
            for source in self.scope.likeliest(sources)[:LEADING_DOCUMENTS]:
                if document := self._index.long_document(source):
                    hits += self._read_structure(source, document)
            hits.sort(key=lambda hit: -hit.score)
            rankings.append(
                _varied(hits[: POOL * FIRST_ROUND], 2 * FIRST_ROUND, a_page=2, a_document=TOO_LONG)
            )
        return [hit for turn in zip_longest(*rankings) for hit in turn if hit]

    def _read_structure(self, source: str, document: DocumentIndex) -> list[TextHit]:
        self.long_documents.add(source)
        signals, entries = (
            document.signals(self.scope.query),
            np.array([each.entry for each in document.passages]),
        )
        self._structure |= zip(entries.tolist(), (signals @ BESIDE_RERANKER).tolist(), strict=True)
        self._pointed_at.update(entries[signals[:, Signals._fields.index("pointed_at")] > 0].tolist())
        odds = signals @ ALONE - self.scope.losses.get(source, 0)
        return list(map(TextHit, document.passages, odds.tolist()))

    def consider(
        self, hits: Sequence[TextHit], count: int, leaders: int | None = None, least: int = 0
    ) -> None:
        """Has the reranker read up to `count` more hits. Those of the wrong company or year come last.

        If the query is answered, it stops early, though not before it has `least` hits in all.
        """
        seen = {hit.passage.identity for hit in self.hits}
        unseen = {hit.passage.identity: None for hit in hits if hit.passage.identity not in seen}
        new = [hit for hit in hits if unseen.pop(hit.passage.identity, True) is None]
        new.sort(key=lambda hit: self.scope.is_wrong(hit.passage))
        chosen = _varied(new, count, leaders=leaders) if leaders is not None else new[:count]
        size = count if self.long_documents else BATCH
        while chosen and not self._has(self._wanted, SURE):
            batch, chosen = chosen[:size], chosen[size:]
            for named in (True, False):
                passages = [hit.passage for hit in batch if (hit.passage.source in self.scope.named) == named]
                self.hits += map(TextHit, passages, self._scores(passages, named).tolist())
            if len(self.hits) >= max(self._least, least) and self.answered:
                break
        self.hits.sort(key=lambda hit: -hit.score)

    def _scores(self, passages: Sequence[IndexedPassage], named: bool) -> np.ndarray:
        """A named subject's passages are read without that name, which would make all look relevant."""
        query = without_instructions(self.scope.query if named else self._query)
        scores = relevance(query, [self._shown(passage) for passage in passages])
        scores = np.maximum(
            scores, [POINTED_AT * (passage.entry in self._pointed_at) for passage in passages]
        )
        kept = np.exp([-self.scope.loss(passage) for passage in passages])
        return np.asarray(scores * kept / (1 - scores + scores * kept))

    def _shown(self, passage: IndexedPassage) -> str:
        named = passage.source in self.scope.named
        heading = passage.heading.removeprefix(passage.title).lstrip(":. ") if named else passage.heading
        return heading + passage.text

    def credit_named_tables(self) -> None:
        """A reranker reads prose, and scores rows of numbers low even where the query names their labels."""
        if any(hit.score >= NAMED_TABLE / 2 and BAR not in hit.passage.text for hit in self.hits):
            return
        query = without_instructions(self.scope.query)
        for place, (passage, score) in enumerate(self.hits):
            if BAR in passage.text and not self.scope.is_wrong(passage) and names_table(query, passage):
                self.hits[place] = TextHit(passage, max(score, NAMED_TABLE))
        self.hits.sort(key=lambda hit: -hit.score)

    def ranked(self) -> list[TextHit]:
        """Structure and meaning change the order. The reranker's scores are dealt out again in that order,
        since only they tell whether anything answers at all."""
        scores = np.array([hit.score for hit in self.hits]).clip(1e-9, 1 - 1e-9)
        passages = [hit.passage for hit in self.hits]
        odds = np.log(scores / (1 - scores))
        odds += [self._structure.get(passage.entry, USUAL_STRUCTURE) for passage in passages]
        if not (self.sure or self.long_documents):  # beside structure, it adds only time
            odds += MEANING_WEIGHT * similarity(self.scope.query, list(map(self._shown, passages)))
        return [
            TextHit(passages[row], hit.score) for row, hit in zip(best_first(odds), self.hits, strict=True)
        ]


def _nearest(query: str, passages: Sequence[IndexedPassage]) -> list[TextHit]:
    cosines = similarity(query, [passage.heading + passage.text for passage in passages])
    return [TextHit(passages[row], cosines[row]) for row in best_first(cosines)]


def _varied(
    hits: Sequence[TextHit], count: int, *, leaders: int = 0, a_page: int = A_HEADING, a_document: int = 0
) -> list[TextHit]:
    """`count` of the hits, in their order. After the `leaders`, no page or heading crowds out the others."""
    taken, crowding, a_document = Counter[object](), [], a_document or max(A_HEADING, count // 3)
    for place, (passage, _) in enumerate(hits):
        page = (passage.source, passage.page or passage.heading)
        full = taken[page] >= a_page or taken[passage.source] >= a_document
        crowding.append(full and place >= leaders)
        if not crowding[-1]:
            taken.update((passage.source, page))
    return [hits[place] for place in sorted(sorted(range(len(hits)), key=crowding.__getitem__)[:count])]


def _expanded(index: PassageIndex, query: str, best: Sequence[TextHit]) -> Weights:
    """The query with the words of its best results. Half of the weight stays with its own, as in RM3."""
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
