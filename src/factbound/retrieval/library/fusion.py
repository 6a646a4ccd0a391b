"""One ranking from keywords and vectors.

Each kind of score is put on a scale that means the same for every query, so a lone match of a weak word
counts for little: BM25 against that of a passage with every query term, and cosine against that of unrelated
texts.
"""

import math
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from factbound.models.local import MULTILINGUAL_ENCODER, TextEncoder
from factbound.retrieval.library.vectors import Rows, VectorIndex, Vectors

Ranking = list[tuple[int, float]]

KEYWORD_WEIGHT = 0.6  # doubled for the multilingual encoder, which was trained on paraphrases, not questions
# Rocchio's feedback: candidates near the leaders gain. A lead of 0.05 makes one count e times as much.
FEEDBACK_WEIGHT, FEEDBACK_LEAD = 0.3, 0.05
UNRELATED = (
    "The recipe calls for two eggs and a cup of flour.",
    "Parliament passed the budget after a long debate.",
    "Restart the router if the light keeps blinking.",
    "The goalkeeper saved a penalty in the last minute.",
    "Glaciers carved these valleys long ago.",
    "Her second novel is set in a small harbour town.",
)


class Dense(NamedTuple):
    encoder: TextEncoder
    vectors: VectorIndex
    unrelated: float  # its `background`


def background(encoder: TextEncoder) -> float:
    """The cosine that an encoder gives unrelated texts: about 0 for some, and 0.7 for others."""
    cosines = encoder.encode_queries(UNRELATED) @ encoder.encode_passages(UNRELATED).T
    return min(float(cosines[~np.eye(len(UNRELATED), dtype=bool)].mean()), 0.95)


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
