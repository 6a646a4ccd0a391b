"""A library's candidates for a query: keywords and vectors, fused.

Each kind of score is put on a scale that means the same for every query, so a lone match of a weak word
counts for little: BM25 against that of a passage with every query term, and cosine against that of unrelated
texts.
"""

import math
from collections.abc import Callable, Mapping, Sequence
from functools import cache
from typing import NamedTuple

import numpy as np

from factbound.core.documents import Source
from factbound.models.local import MULTILINGUAL_ENCODER, TextEncoder
from factbound.retrieval.corpus import IndexedPassage
from factbound.retrieval.keywords import KeywordIndex, Weights
from factbound.retrieval.library.contents import Contents
from factbound.retrieval.library.vectors import Rows, VectorIndex, Vectors
from factbound.retrieval.search import PassageIndex, TextHit

CANDIDATES = 50  # of each kind, at least

Ranking = list[tuple[int, float]]

KEYWORD_WEIGHT = 0.6  # doubled for the multilingual encoder, which was trained on paraphrases, not questions
# Rocchio's feedback: candidates near the leaders gain. A lead of 0.05 makes one count e times as much.
FEEDBACK_WEIGHT, FEEDBACK_LEAD = 0.3, 0.05


class Dense(NamedTuple):
    encoder: TextEncoder
    vectors: VectorIndex
    unrelated: float  # its `background`


class LibraryIndex(PassageIndex):
    def __init__(
        self,
        contents: Contents,
        keywords: KeywordIndex,
        dense: Callable[[Sequence[str]], Dense | None],
    ) -> None:
        """`dense` gives the vectors that suit some queries, if there are any."""
        super().__init__(keywords)
        self.contents, self._dense = contents, dense
        self._sources = cache(contents.sources)

    def sources(self) -> list[Source]:
        return list(self._sources())

    def passages_of(self, source: str, limit: int) -> list[IndexedPassage]:
        return self.contents.passages_of(source, limit)

    def unembedded(self, query: str) -> list[IndexedPassage]:
        dense = self._dense([query]) if len(self.keywords) else None
        entries = dense.vectors.unembedded(dense.encoder.encode_queries([query])[0]) if dense else []
        stored = self.contents.passages(entries)
        return [stored[entry] for entry in entries if entry in stored]

    def candidates(self, queries: Sequence[str], k: int) -> list[list[TextHit]]:
        depth = max(CANDIDATES, 2 * k)
        results = self._distinct(self._rank(queries, depth), k)
        # Repeated texts can crowd the candidates.
        while depth < len(self.keywords) and depth < 100 * max(k, CANDIDATES):
            short = [number for number, hits in enumerate(results) if len(hits) < k]
            if not short:
                break
            depth *= 8
            again = self._distinct(self._rank([queries[number] for number in short], depth), k)
            for number, hits in zip(short, again, strict=True):
                results[number] = hits
        return results

    def matching(self, weights: Weights, k: int) -> list[TextHit]:
        return self._distinct([by_keywords(self.keywords.search(weights, 4 * k))], k)[0]

    def _rank(self, queries: Sequence[str], depth: int) -> list[Ranking]:
        matches = [self.keywords.search(self.keywords.weigh(query), depth) for query in queries]
        dense = self._dense(queries) if len(self.keywords) else None
        if dense is None:
            return [by_keywords(found) for found in matches]
        vectors = dense.encoder.encode_queries(queries)
        return [
            fuse(found, len(found) == depth, near, vector, dense)
            for found, near, vector in zip(
                matches, dense.vectors.nearest(vectors, depth), vectors, strict=True
            )
        ]

    def _distinct(self, rankings: Sequence[Ranking], k: int) -> list[list[TextHit]]:
        stored = self.contents.passages({entry for ranking in rankings for entry, _ in ranking[:k]})
        results = [_first_of_each(ranking[:k], stored) for ranking in rankings]
        for number, ranking in enumerate(rankings):
            if len(results[number]) < k < len(ranking):
                results[number] = _first_of_each(ranking, self.contents.passages(dict(ranking)))[:k]
        return results


def _first_of_each(ranking: Ranking, stored: Mapping[int, IndexedPassage]) -> list[TextHit]:
    hits: dict[int | str, TextHit] = {}
    for entry, score in ranking:
        if passage := stored.get(entry):
            hits.setdefault(passage.identity, TextHit(passage, score))
    return list(hits.values())


def by_keywords(keywords: Mapping[int, float]) -> Ranking:
    return [(row, math.tanh(score)) for row, score in keywords.items()]


def fuse(keywords: Mapping[int, float], cut: bool, near: Rows, query: Vectors, dense: Dense) -> Ranking:
    """If `cut`, more rows match the keywords than are given."""
    rows = np.fromiter(dict.fromkeys([*keywords, *near.tolist()]), np.int64)
    matched = np.fromiter(keywords.values(), np.float32, len(keywords))
    words = np.full(len(rows), matched[-1] if cut else 0, np.float32)
    words[: len(matched)] = matched
    vectors = dense.vectors.vectors(rows)
    cosines = vectors @ query
    embedded = cosines != 0
    if not embedded.any():
        return by_keywords(keywords)

    def likeness(cosines: Vectors) -> Vectors:
        if not embedded.all():
            # A row that waits to be embedded counts as an average candidate.
            cosines[~embedded] = cosines[embedded].mean()
        return (cosines - dense.unrelated) / (1 - dense.unrelated)

    weight = KEYWORD_WEIGHT * (2 if dense.encoder.name == MULTILINGUAL_ENCODER else 1)
    scores = weight * words + likeness(cosines)
    leaders = np.exp((scores - scores[embedded].max()).clip(max=0) / FEEDBACK_LEAD) * embedded
    scores += FEEDBACK_WEIGHT * likeness(vectors @ (leaders / leaders.sum() @ vectors))
    order = np.argsort(-scores, kind="stable")
    order = order[(embedded[order]) | (order < len(matched))]
    return list(zip(rows[order].tolist(), np.tanh(scores[order].clip(min=0)).tolist(), strict=True))
