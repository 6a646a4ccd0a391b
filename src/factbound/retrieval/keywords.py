"""The one lexical scorer: BM25 in tantivy, over a library's index on disk or over texts in memory."""

import math
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache
from typing import Self, cast

import numpy as np
from tantivy import Document, Index, Occur, Query, SchemaBuilder

from factbound.reading.terms import terms

Weights = Mapping[str, float]

MAX_QUERY_CHARACTERS, MAX_QUERY_TERMS = 10_000, 256
REMEMBERED_WORDS = 50_000
MEMORY_WRITER_BYTES = 64_000_000
SCHEMA = (
    SchemaBuilder()
    .add_unsigned_field("id", indexed=True, fast=True)
    .add_text_field("terms", tokenizer_name="whitespace", index_option="freq")
    .build()
)


class KeywordIndex:
    """The index as it stood when it was opened. `languages` holds each one's share of the documents."""

    def __init__(self, index: Index, languages: Mapping[str, float]) -> None:
        self._searcher = index.searcher()
        self._size, self._languages = self._searcher.num_docs, languages or {"en": 1}
        self._weigh_word = lru_cache(REMEMBERED_WORDS)(self._word)

    @classmethod
    def in_memory(cls, rows: Iterable[str], languages: Mapping[str, float]) -> Self:
        """Each row is its terms, joined by spaces, and is known by its position."""
        index = Index(SCHEMA)
        index.config_reader("manual")
        writer = index.writer(MEMORY_WRITER_BYTES, num_threads=1)
        for row, words in enumerate(rows):
            writer.add_document(keyword_row(row, words))
        writer.commit()
        writer.wait_merging_threads()
        index.reload()
        return cls(index, languages)

    def __len__(self) -> int:
        return self._size

    def rarity(self, term: str) -> float:
        return self._rarity(self._searcher.doc_freq("terms", term))

    def weigh(self, query: str) -> Weights:
        """A query's terms, such that a row of average length with each of its words scores 1."""
        weights: dict[str, float] = {}
        whole = 0.0
        for word in dict.fromkeys(query[:MAX_QUERY_CHARACTERS].lower().split()):
            for rarity, forms in self._weigh_word(word):
                if len(weights) < MAX_QUERY_TERMS and weights.keys().isdisjoint(forms):
                    weights |= forms
                    whole += rarity
        return {term: weight / whole for term, weight in weights.items()}

    def search(self, weights: Weights, k: int) -> dict[int, float]:
        """Rows with their scores, best first."""
        if not weights or not self._size:
            return {}
        clauses = [
            (Occur.Should, Query.boost_query(Query.term_query(SCHEMA, "terms", term, "freq"), weight))
            for term, weight in weights.items()
        ]
        hits = self._searcher.search(Query.boolean_query(clauses), min(k, self._size), count=False).hits
        rows = cast(list[int], self._searcher.fast_field_values("id", [address for _, address in hits]))
        return {row: score for row, (score, _) in zip(rows, hits, strict=True)}

    def scores(self, weights: Weights) -> np.ndarray:
        """The score of every row of an index in memory."""
        found, scores = self.search(weights, self._size), np.zeros(self._size)
        scores[list(found)] = list(found.values())
        return scores

    def _word(self, word: str) -> list[tuple[float, Weights]]:
        """Each term of a word, with its rarity and its forms in the languages of the documents.

        A few words don't tell which language they are in, so all are tried. The forms share one rarity, or
        the documents of a rare language would always win. A stop word counts as in all of its language.
        """
        readings = [(terms(word, language), share) for language, share in self._languages.items()]
        stopped = sum(share for reading, share in readings if not reading)
        if stopped > 0.5:
            return []
        length = next((len(reading) for reading, _ in readings if reading), 0)
        weighed: list[tuple[float, Weights]] = []
        for forms in zip(*(reading for reading, _ in readings if len(reading) == length), strict=True):
            counts = {form: self._searcher.doc_freq("terms", form) for form in dict.fromkeys(forms)}
            rarity = self._rarity(sum(counts.values()) + stopped * self._size)
            weighed.append((rarity, {form: rarity / self._rarity(n) for form, n in counts.items() if n}))
        return weighed

    def _rarity(self, frequency: float) -> float:
        """BM25's inverse document frequency."""
        return math.log(1 + (max(self._size - frequency, 0) + 0.5) / (frequency + 0.5))


def keyword_row(row: int, words: str) -> Document:
    document = Document()
    document.add_unsigned("id", row)
    document.add_text("terms", words)
    return document


def language_shares(languages: Iterable[str]) -> dict[str, float]:
    counts = Counter(languages)
    return {name: count / counts.total() for name, count in counts.most_common()}


def keyword_scores(query: str, texts: Sequence[str], languages: Sequence[str]) -> np.ndarray:
    """The score of each text, which is read in its own language. The last texts asked about stay indexed."""
    index = _index_of(tuple(texts), tuple(languages))
    return index.scores(index.weigh(query))


@lru_cache(4)
def _index_of(texts: tuple[str, ...], languages: tuple[str, ...]) -> KeywordIndex:
    rows = (" ".join(terms(text, language)) for text, language in zip(texts, languages, strict=True))
    return KeywordIndex.in_memory(rows, language_shares(languages))
