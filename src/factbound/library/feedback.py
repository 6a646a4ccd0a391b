"""The best passages for a question: a first search, and a second in the words that its best results use."""

import math
from collections import Counter
from collections.abc import Sequence

from factbound.library.keywords import Weights
from factbound.library.texts import TextHit, TextSearch, readings
from factbound.ranking.relevance import relevance

FIRST_ROUND, SECOND_ROUND = 24, 12
FEEDBACK_PASSAGES, FEEDBACK_TERMS = 5, 12


def best_passages(search: TextSearch, query: str, k: int) -> list[TextHit]:
    """Scored by `relevance`."""
    first = scored(query, search.search([query], max(FIRST_ROUND, k))[0])
    seen, wanted = {hit.passage.identity for hit in first}, max(SECOND_ROUND, k // 2)
    more = search.search_terms(_expanded(search, query, first[:FEEDBACK_PASSAGES]), len(seen) + wanted)
    second = scored(query, [hit for hit in more if hit.passage.identity not in seen][:wanted])
    return sorted(first + second, key=lambda hit: -hit.score)[:k]


def scored(query: str, hits: Sequence[TextHit]) -> list[TextHit]:
    scores = relevance(query, [hit.passage.heading + hit.passage.text for hit in hits])
    rescored = [TextHit(hit.passage, float(score)) for hit, score in zip(hits, scores, strict=True)]
    return sorted(rescored, key=lambda hit: -hit.score)


def _expanded(search: TextSearch, query: str, best: Sequence[TextHit]) -> Weights:
    """Half of the weight stays with the query's own terms, as in RM3."""
    used = Counter[str]()
    for hit in best:
        words = search.contents.rows("SELECT terms FROM entries WHERE id = ?", hit.passage.entry)[0][
            0
        ].split()
        for term, count in Counter(words).items():
            used[term] += hit.score * count / len(words)
    size = len(search.keywords)
    telling = {
        term: share * math.log((size + 1) / (search.keywords.frequency(term) + 0.5))
        for term, share in used.items()
    }
    added = dict(sorted(telling.items(), key=lambda item: -item[1])[:FEEDBACK_TERMS])
    own = next(iter(readings(query, search.languages)), {})
    weights, total = {term: 1 / len(own) for term in own}, sum(added.values())
    for term, weight in added.items():
        if weight > 0:
            weights[term] = weights.get(term, 0) + weight / total
    return weights
