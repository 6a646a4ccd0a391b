"""The best passages for a question: a first search, and a second in the words that its best results use."""

from collections import Counter, defaultdict
from collections.abc import Sequence

from factbound.retrieval.library.keywords import Weights
from factbound.retrieval.library.texts import TextHit, TextSearch
from factbound.retrieval.relevance import BEARS_ON, relevance

FIRST_ROUND, KEYWORD_ROUND, SECOND_ROUND = 24, 8, 10
POOL, A_HEADING = 5, 3
FEEDBACK_PASSAGES, FEEDBACK_TERMS = 5, 12


def best_passages(search: TextSearch, query: str, k: int) -> list[TextHit]:
    """Scored by `relevance`."""
    best: list[TextHit] = []

    def consider(hits: Sequence[TextHit], count: int) -> None:
        seen = {hit.passage.identity for hit in best}
        unseen = [hit for hit in hits if hit.passage.identity not in seen]
        best.extend(scored(query, _varied(unseen, count, leaders=count // 3)))
        best.sort(key=lambda hit: -hit.score)

    count = max(FIRST_ROUND, k)
    consider(search.search([query], POOL * count)[0], count)
    # A fact may stand in a section that is about something else.
    consider(search.search_terms(search.keywords.weigh(query), KEYWORD_ROUND), KEYWORD_ROUND)
    count = max(SECOND_ROUND, k - len(best), k // 2)
    expanded = _expanded(search, query, best[:FEEDBACK_PASSAGES])
    consider(search.search_terms(expanded, len(best) + POOL * count), count)
    good = [hit for hit in best if hit.score >= max(BEARS_ON, best[0].score / 2)]
    return (_varied(good, k) + best[len(good) :])[:k]


def _varied(hits: Sequence[TextHit], count: int, leaders: int = 0) -> list[TextHit]:
    """`count` of the hits, in their order. After the `leaders`, no page or heading crowds out the others."""
    taken, crowding = Counter[object](), []
    for place, hit in enumerate(hits):
        document = hit.passage.document
        section = (document, hit.passage.heading, hit.passage.page)
        full = taken[section] >= A_HEADING or taken[document] >= max(A_HEADING, count // 3)
        crowding.append(full and place >= leaders)
        if not crowding[-1]:
            taken.update((document, section))
    return [hits[place] for place in sorted(sorted(range(len(hits)), key=crowding.__getitem__)[:count])]


def scored(query: str, hits: Sequence[TextHit]) -> list[TextHit]:
    scores = relevance(query, [hit.passage.heading + hit.passage.text for hit in hits])
    rescored = [TextHit(hit.passage, float(score)) for hit, score in zip(hits, scores, strict=True)]
    return sorted(rescored, key=lambda hit: -hit.score)


def _expanded(search: TextSearch, query: str, best: Sequence[TextHit]) -> Weights:
    """Half of the weight stays with the query's own terms, as in RM3."""
    used = defaultdict[str, float](float)
    for hit in best:
        words = search.contents.rows("SELECT terms FROM entries WHERE id = ?", hit.passage.entry)[0][
            0
        ].split()
        for term, count in Counter(words).items():
            used[term] += hit.score * count / len(words)
    telling = {term: share * search.keywords.rarity(term) for term, share in used.items()}
    added = dict(sorted(telling.items(), key=lambda item: -item[1])[:FEEDBACK_TERMS])
    weights = defaultdict[str, float](float)
    for half in (search.keywords.weigh(query), {term: weight for term, weight in added.items() if weight}):
        for term, weight in half.items():
            weights[term] += weight / sum(half.values())
    return weights
