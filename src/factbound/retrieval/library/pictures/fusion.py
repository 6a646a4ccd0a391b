"""Pictures ranked against words, by their descriptions and their pixels together."""

from collections.abc import Callable, Mapping, Sequence

import numpy as np

from factbound.retrieval.library.pictures.features import PictureIndex
from factbound.retrieval.relevance import best_first

KEYWORD_CANDIDATES = 200
SHORTLIST = 24

# Each kind of evidence adds its weight times its excess over a neutral value to a picture's log odds.
KEYWORD_WEIGHT, NEUTRAL_KEYWORDS = 2, 0.8  # BM25, as a share of the best
MEANING_WEIGHT, NEUTRAL_MEANING = 10, 0.45  # the description's cosine
PIXEL_WEIGHT, NEUTRAL_PIXELS = 40, 0.07  # SigLIP's cosine
PIXELS_ALONE = 0.11  # where a picture matches whatever its words say


def rank_pictures(
    query: str,
    keywords: Mapping[int, float],
    cosines: Callable[[Sequence[int]], np.ndarray],
    index: PictureIndex | None,
    k: int,
) -> list[tuple[int, float]]:
    """Ids and scores. `keywords` has the best BM25 scores by id; `cosines` gives those of descriptions."""
    seen = index.text_cosines(query, max(k, KEYWORD_CANDIDATES), including=keywords) if index else {}
    ids = sorted({*keywords, *seen})
    shares = np.array([keywords.get(id_, 0) for id_ in ids]) / (max(keywords.values(), default=0) or 1)
    pixels = np.array([seen.get(id_, NEUTRAL_PIXELS) for id_ in ids])
    odds = KEYWORD_WEIGHT * (shares - NEUTRAL_KEYWORDS) + PIXEL_WEIGHT * (pixels - NEUTRAL_PIXELS)

    rows = best_first(odds)[: max(k, SHORTLIST)]
    if seen:
        rows = list(dict.fromkeys(rows + best_first(pixels)[:k]))
    meaning = cosines([ids[row] for row in rows])
    odds = odds[rows] + MEANING_WEIGHT * (meaning - NEUTRAL_MEANING)
    if seen:
        odds = np.maximum(odds, PIXEL_WEIGHT * (pixels[rows] - PIXELS_ALONE))
    return [(ids[rows[place]], float(1 / (1 + np.exp(-odds[place])))) for place in best_first(odds)[:k]]
