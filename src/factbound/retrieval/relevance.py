"""How well a text answers a query, from 0 to 1. A score depends on that query and that text alone."""

import math
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import groupby

import numpy as np

from factbound.models.local import ENGLISH_ENCODER, MULTILINGUAL_ENCODER, local_encoder, reranker
from factbound.reading.terms import terms
from factbound.retrieval.corpus import Passage
from factbound.retrieval.english import english_among, is_english
from factbound.retrieval.passages import BAR, query_windows, with_headings

BEARS_ON = 0.25  # from here up, a text is on the query's subject
ANSWERS = 0.5  # from here up, it answers at least a part of the query

# Each reranker's logits at those two cuts. `python -m benchmarks encoders` shows what they let through.
_ENGLISH_CUTS, _MULTILINGUAL_CUTS = (-6.0, -3.0), (-2.8, -1.2)
UNRELATED_COSINE, VETO_WEIGHT = 0.25, 20
QUERY_WINDOWS = 3
TELLING_ROWS = 3

# Vectors by whether the multilingual encoder made them, and by their text.
StoredVectors = Mapping[tuple[bool, str], np.ndarray]
NONE_STORED: StoredVectors = {}


def relevance(query: str, texts: Sequence[str]) -> np.ndarray:
    """By a reranker, in any language and across languages."""
    return _by_language(_reranked, query, texts, lambda texts: map(is_english, texts))


def similarity(query: str, texts: Sequence[str], stored: StoredVectors = NONE_STORED) -> np.ndarray:
    """Cosines. They are rougher than `relevance`, but a text that is stored or was seen costs nothing."""
    return _by_language(partial(_cosines, stored=stored), query, texts, english_among)


def own_vectors(texts: Sequence[str]) -> StoredVectors:
    """What `similarity` needs of some texts, for a query in their own language."""
    found: dict[tuple[bool, str], np.ndarray] = {}
    for multilingual, group in groupby(sorted(texts, key=is_english), lambda text: not is_english(text)):
        keys = [(multilingual, text) for text in group]
        found |= dict(zip(keys, _embed([text for _, text in keys], multilingual), strict=True))
    return found


def embed(texts: Sequence[str], language: str = "en") -> np.ndarray:
    """Unit vectors. Those for English cannot be compared with those for other languages."""
    return _embed(texts, multilingual=language != "en")


def rerank(query: str, passages: Sequence[Passage]) -> list[Passage]:
    """Every passage, scored, best first."""
    scores = relevance(query, [with_headings(passage) for passage in passages])
    return [replace(passages[row], score=float(scores[row])) for row in best_first(scores)]


def best_first(scores: np.ndarray) -> list[int]:
    """Row numbers. Ties keep their order."""
    return list(np.argsort(-scores, kind="stable").tolist())


def _by_language(
    score: Callable[[str, Sequence[str], bool], np.ndarray],
    query: str,
    texts: Sequence[str],
    english: Callable[[Sequence[str]], Iterable[bool]],
) -> np.ndarray:
    """The English models, which are twice as fast, see only pairs that are English on both sides."""
    scores = np.zeros(len(texts))
    if not query.strip():
        return scores
    groups: dict[bool, list[int]] = {}
    for row, both in enumerate(english(texts) if is_english(query) else [False] * len(texts)):
        if texts[row].strip():
            groups.setdefault(not both, []).append(row)
    for multilingual, rows in groups.items():
        scores[rows] = score(query, [texts[row] for row in rows], multilingual)
    return scores


def _reranked(query: str, texts: Sequence[str], multilingual: bool) -> np.ndarray:
    model, windows = reranker(multilingual), query_windows(query, QUERY_WINDOWS)
    bears_on, answers = _MULTILINGUAL_CUTS if multilingual else _ENGLISH_CUTS
    best = np.full(len(texts), -np.inf)
    for window in windows:
        shown = [with_telling_rows(window, text) for text in texts]
        logits = model.score(window, shown)
        # Across languages, and for a part of a query, a reranker can take any "because" for an answer to
        # any "why". The encoder then has a veto.
        if (multilingual or len(windows) > 1) and (rows := np.flatnonzero(logits >= bears_on).tolist()):
            cosines = _cosines(window, [shown[row] for row in rows], multilingual)
            logits[rows] -= VETO_WEIGHT * np.maximum(UNRELATED_COSINE - cosines, 0)
        best = np.maximum(best, logits)
    slope = math.log(1 / BEARS_ON - 1) / (answers - bears_on)
    return np.asarray(1 / (1 + np.exp(slope * (answers - best))))


def _cosines(
    query: str, texts: Sequence[str], multilingual: bool, stored: StoredVectors = NONE_STORED
) -> np.ndarray:
    new = _embed([query, *(text for text in texts if (multilingual, text) not in stored)], multilingual)
    rest = iter(new[1:])
    vectors = [stored[multilingual, text] if (multilingual, text) in stored else next(rest) for text in texts]
    # A matrix product would round each row by its place in the matrix.
    return np.asarray((np.array(vectors) * new[0]).sum(axis=1))


def _embed(texts: Sequence[str], multilingual: bool) -> np.ndarray:
    return local_encoder(MULTILINGUAL_ENCODER if multilingual else ENGLISH_ENCODER).encode_recurring(texts)


def with_telling_rows(query: str, text: str) -> str:
    """A table's head and the rows with most of the query's words: among many, a reranker misses them."""
    if BAR not in text:
        return text
    lines = text.split("\n")
    first_row = next(number for number, line in enumerate(lines, 1) if BAR in line)
    head, rows = lines[:first_row], lines[first_row:]
    if len(rows) <= TELLING_ROWS or not all(BAR in row for row in rows):
        return text
    asked = set(terms(query))
    shared = [asked.intersection(terms(row)) for row in rows]
    holders = Counter(term for row in shared for term in row)
    scores = np.array([sum(1 / holders[term] for term in sorted(row)) for row in shared])
    if not scores.any():
        return text
    best = np.argsort(-scores, kind="stable")[:TELLING_ROWS]
    return "\n".join([*head, *(rows[number] for number in sorted(best))])
