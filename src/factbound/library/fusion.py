"""One ranking from keywords and vectors."""

from collections.abc import Mapping

import numpy as np

from factbound.library.vectors import Rows, VectorIndex, Vectors

Ranking = list[tuple[int, float]]


def by_keywords(keywords: Mapping[int, float]) -> Ranking:
    best = max(keywords.values(), default=1.0)
    return [(row, score / best) for row, score in keywords.items()]


def fuse(keywords: Mapping[int, float], cut: bool, near: Rows, query: Vectors, index: VectorIndex) -> Ranking:
    """Candidates of both kinds by their summed standard scores. If `cut`, more rows match the keywords."""
    rows = np.fromiter(dict.fromkeys([*keywords, *near.tolist()]), np.int64)
    vectors = index.vectors(rows)
    matched = np.fromiter(keywords.values(), np.float32, len(keywords))
    words = np.full(len(rows), matched[-1] if cut else 0, np.float32)
    words[: len(matched)] = matched
    similarity = vectors @ query
    embedded = similarity != 0
    if not embedded.any():
        return by_keywords(keywords)
    scores = _standard(words)
    # A row that is not embedded yet has only its keywords to go by.
    meaning = scores.copy()
    meaning[embedded] = _standard(similarity[embedded])
    scores += meaning
    order = np.argsort(-scores, kind="stable")
    order = order[(embedded | (words > 0))[order]]
    return list(zip(rows[order].tolist(), (1 / (1 + np.exp(-scores[order] / 4))).tolist(), strict=True))


def _standard(values: Vectors) -> Vectors:
    centred = values - values.sum() / len(values)
    result: Vectors = centred / (np.sqrt(centred @ centred / len(values)) + 1e-6)
    return result
