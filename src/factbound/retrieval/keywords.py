"""BM25 over texts at hand, where an index would not repay its making."""

from collections import Counter
from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from factbound.reading.terms import terms

SATURATION, LENGTH_WEIGHT = 1.2, 0.75


def keyword_scores(query: str, texts: Sequence[str], languages: Sequence[str]) -> np.ndarray:
    """The query is read in each text's own language."""
    asked = {language: set(terms(query, language)) for language in set(languages)}
    columns = {term: column for column, term in enumerate(sorted(set().union(*asked.values())))}
    counts, lengths = np.zeros((len(texts), len(columns))), np.zeros((len(texts), 1))
    for row, (text, language) in enumerate(zip(texts, languages, strict=True)):
        held = _term_counts(text, language)
        lengths[row] = held.total()
        for term in asked[language]:
            counts[row, columns[term]] = held[term]
    if not counts.any():
        return np.zeros(len(texts))
    holders = (counts > 0).sum(axis=0)
    rarity = np.log(1 + (len(texts) - holders + 0.5) / (holders + 0.5))
    damping = SATURATION * (1 - LENGTH_WEIGHT + LENGTH_WEIGHT * lengths / lengths.mean())
    return np.asarray((counts * (SATURATION + 1) / (counts + damping) * rarity).sum(axis=1))


@lru_cache(maxsize=8192)
def _term_counts(text: str, language: str) -> Counter[str]:
    return Counter(terms(text, language))
