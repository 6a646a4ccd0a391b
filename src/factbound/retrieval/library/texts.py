"""Text search: keywords and vectors, fused."""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from factbound.retrieval.library.contents import Contents, StoredPassage
from factbound.retrieval.library.fusion import Dense, Ranking, by_keywords, fuse
from factbound.retrieval.library.keywords import KeywordIndex, Weights

CANDIDATES = 50  # of each kind, at least


class TextHit(NamedTuple):
    passage: StoredPassage
    score: float


class TextSearch:
    def __init__(
        self,
        contents: Contents,
        keywords: KeywordIndex,
        dense: Callable[[Sequence[str]], Dense | None],
    ) -> None:
        """`dense` gives the vectors that suit some queries, if there are any."""
        self.contents, self.keywords, self._dense = contents, keywords, dense

    def search(self, queries: Sequence[str], k: int) -> list[list[TextHit]]:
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

    def search_terms(self, weights: Weights, k: int) -> list[TextHit]:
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


def _first_of_each(ranking: Ranking, stored: Mapping[int, StoredPassage]) -> list[TextHit]:
    hits: dict[int | str, TextHit] = {}
    for entry, score in ranking:
        if passage := stored.get(entry):
            hits.setdefault(passage.identity, TextHit(passage, score))
    return list(hits.values())
