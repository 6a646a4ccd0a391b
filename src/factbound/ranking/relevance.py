"""How well a text answers a query, from 0 to 1."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from factbound.models.local import ENGLISH_ENCODER, MULTILINGUAL_ENCODER, reranker, text_encoder
from factbound.ranking.corpus import Passage
from factbound.ranking.english import is_english
from factbound.ranking.keywords import keyword_scores
from factbound.ranking.memo import Memo
from factbound.ranking.passages import with_headings

BEARS_ON = 0.2
ANSWERS = 0.5

_logits = Memo(200_000)
_vectors = Memo(30_000)


def relevance(query: str, texts: Sequence[str]) -> np.ndarray:
    scores = np.zeros(len(texts))
    english = np.array([is_english(query) and is_english(text) for text in texts], bool)
    for multilingual, chosen in ((False, english), (True, ~english)):
        if chosen.any():
            model = reranker(multilingual)
            some = [texts[number] for number in np.flatnonzero(chosen)]
            logits = _logits.rows(f"{model.name} {query}", some, partial(model.score, query))
            scores[chosen] = 1 / (1 + np.exp(-0.4 * logits))
    return scores


def embed(texts: Sequence[str], language: str = "en") -> np.ndarray:
    encoder = text_encoder(ENGLISH_ENCODER if language == "en" else MULTILINGUAL_ENCODER)
    return _vectors.rows(encoder.name, texts, encoder.encode_passages)


def rank_passages(query: str, passages: Sequence[Passage], k: int) -> list[Passage]:
    texts = [with_headings(passage) for passage in passages]
    keywords = keyword_scores(query, texts, [passage.source.language for passage in passages])
    shortlist = np.argsort(-keywords, kind="stable")[: max(2 * k, 24)]
    return rerank(query, [passages[number] for number in shortlist])[:k]


def rerank(query: str, passages: Sequence[Passage]) -> list[Passage]:
    scores = relevance(query, [with_headings(passage) for passage in passages])
    return [replace(passages[n], score=float(scores[n])) for n in np.argsort(-scores, kind="stable")]
