"""Each model as Factbound runs it, beside the same model unquantised."""

import time
from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from benchmarks.search.baseline import Encoder
from benchmarks.search.datasets import Judged, cranfield, xquad
from factbound.models.local import (
    E5_ENCODER,
    ENGLISH_ENCODER,
    ENGLISH_RERANKER,
    MULTILINGUAL_ENCODER,
    MULTILINGUAL_RERANKER,
    PairClassifier,
    TextEncoder,
    reranker,
    text_encoder,
)
from factbound.models.local.catalogue import ModelSpec
from factbound.models.local.texts import LocalTextEncoder
from factbound.retrieval.keywords import keyword_scores
from factbound.retrieval.relevance import best_first

RERANKED = 8


def speed() -> dict:
    """Texts a second, on every core."""
    data = cranfield()
    passages, queries = list(data.records.values())[:96], data.queries
    baseline = Encoder()
    rates = {"e5_torch": _rates(partial(baseline, "passage"), partial(baseline, "query"), passages, queries)}
    for label, name in (
        ("e5", E5_ENCODER),
        ("english", ENGLISH_ENCODER),
        ("multilingual", MULTILINGUAL_ENCODER),
    ):
        encoder = text_encoder(name)
        rates[label] = _rates(encoder.encode_passages, encoder.encode_queries, passages, queries)
    for label, multilingual in (("english_reranker", False), ("multilingual_reranker", True)):
        rates[label] = {"passages": _rate(partial(reranker(multilingual).score, queries[0]), passages)}
    return rates


def _rates(on_passages: Callable, on_queries: Callable, passages: list[str], queries: list[str]) -> dict:
    return {"passages": _rate(on_passages, passages), "queries": _rate(on_queries, queries)}


def _rate(run: Callable, texts: Sequence[str]) -> float:
    run(texts[:4])
    start = time.perf_counter()
    run(texts)
    return round(len(texts) / (time.perf_counter() - start), 1)


def quantising() -> dict:
    """nDCG@10 of each model alone, in float32 and as it is used."""
    english, german = cranfield(), xquad("de")
    figures = {}
    for name, data in ((ENGLISH_ENCODER, english), (MULTILINGUAL_ENCODER, german)):
        exact = LocalTextEncoder(ModelSpec(name, "text"))
        figures[name] = {"float32": _dense(exact, data), "int8": _dense(text_encoder(name), data)}
    for name, data, language, step in (
        (ENGLISH_RERANKER, english, "en", 2),
        (MULTILINGUAL_RERANKER, german, "de", 20),
    ):
        some = Judged(data.records, data.queries[::step], data.relevant[::step])
        figures[name] = {
            precision: _reranked(
                PairClassifier(ModelSpec(name, "classifier", precision)).score, some, language
            )
            for precision in ("float32", "int8")
        }
    return figures


def _dense(encoder: TextEncoder, data: Judged) -> float:
    names = list(data.records)
    cosines = encoder.encode_queries(data.queries) @ encoder.encode_passages(list(data.records.values())).T
    return data.ndcg([[names[row] for row in best_first(scores)[:10]] for scores in cosines])


def _reranked(score: Callable[[str, list[str]], np.ndarray], data: Judged, language: str) -> float:
    names, texts = list(data.records), list(data.records.values())
    rankings = []
    for query in data.queries:
        rows = best_first(keyword_scores(query, texts, [language] * len(texts)))[:RERANKED]
        rankings.append(
            [names[rows[place]] for place in best_first(score(query, [texts[row] for row in rows]))]
        )
    return data.ndcg(rankings)
