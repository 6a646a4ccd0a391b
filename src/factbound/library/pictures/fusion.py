"""Pictures ranked against words, by their descriptions and their pixels together."""

from collections.abc import Callable, Mapping, Sequence

import numpy as np

from factbound.library.pictures.features import PictureIndex
from factbound.ranking.relevance import relevance

KEYWORD_CANDIDATES = 200


def rank_pictures(
    query: str,
    keywords: Mapping[int, float],
    descriptions: Callable[[Sequence[int]], Sequence[str]],
    index: PictureIndex | None,
    k: int,
) -> list[tuple[int, float]]:
    """`keywords` holds the best BM25 scores by id, and `descriptions` looks up what `describe` gave."""
    ids = sorted(keywords, key=lambda id_: -keywords[id_])[: max(k, 16)]
    if index and index.encoded:
        ids = list(
            dict.fromkeys(ids + [index.ids[row] for row in np.argsort(-index.text_cosines(query))[:k]])
        )
    scores = relevance(query, descriptions(ids))
    return [(ids[row], float(scores[row])) for row in np.argsort(-scores, kind="stable")[:k]]
