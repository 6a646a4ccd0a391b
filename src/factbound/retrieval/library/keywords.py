"""BM25 over the terms of a table's rows, in tantivy."""

import math
from collections.abc import Mapping
from functools import lru_cache
from pathlib import Path
from typing import Literal, cast

from tantivy import Document, FieldType, Index, Occur, Query, SchemaBuilder

from factbound.reading.terms import terms
from factbound.retrieval.library.database import DamagedError, Database

Kind = Literal["entries", "pictures"]
Weights = Mapping[str, float]

MAX_QUERY_CHARACTERS, MAX_QUERY_TERMS = 10_000, 256
REMEMBERED_WORDS = 50_000
WRITER_BYTES = 256_000_000
SCHEMA = (
    SchemaBuilder()
    .add_unsigned_field("id", indexed=True, fast=True)
    .add_text_field("terms", tokenizer_name="whitespace", index_option="freq")
    .build()
)


def _open(folder: Path, kind: Kind) -> Index:
    try:
        index = Index(SCHEMA, str(folder / "keywords" / kind))
        index.config_reader("manual")
    except ValueError as error:
        raise DamagedError(
            f"The keyword index in {folder} is damaged ({error}): delete keywords/ there and index again."
        ) from None
    return index


def update_keywords(database: Database, folder: Path, kind: Kind, *, afresh: bool = False) -> None:
    """Bring the index up to the committed rows. Cut short at any point, it can simply be run again.

    Deleted rows linger in BM25's statistics, and ties fall by order of arrival. An index made `afresh`
    depends on nothing but the rows.
    """
    place = folder / "keywords" / kind
    state = [database.last_id(kind), database.last_id("removed")]
    before = database.note(f"keywords of {kind}") if (place / "meta.json").exists() else None
    if before == state:
        return
    place.mkdir(parents=True, exist_ok=True)
    afresh = afresh or before is None
    # Noted first, so that an index which was emptied and never filled is not taken for a whole one.
    if afresh:
        database.set_note(f"keywords of {kind}", None)
        database.commit()
    added, removed = before if before and not afresh else (0, state[1])
    writer = _open(folder, kind).writer(WRITER_BYTES, num_threads=1)
    if afresh:
        writer.delete_all_documents()
    else:
        writer.delete_documents_by_query(
            Query.range_query(SCHEMA, "id", FieldType.Unsigned, added + 1, 2**62)
        )
    for (row,) in database.execute("SELECT id FROM removed WHERE kind = ? AND number > ?", (kind, removed)):
        writer.delete_documents_by_query(Query.term_query(SCHEMA, "id", row))
    order = "key" if afresh else "id"
    for row, words in database.execute(
        f"SELECT id, terms FROM {kind} WHERE id > ? ORDER BY {order}", (added,)
    ):
        document = Document()
        document.add_unsigned("id", row)
        document.add_text("terms", words)
        writer.add_document(document)
    writer.commit()
    writer.wait_merging_threads()
    database.set_note(f"keywords of {kind}", state)
    database.commit()


class KeywordIndex:
    """The index as it stood when it was opened. `languages` holds each one's share of the documents."""

    def __init__(self, folder: Path, kind: Kind, languages: Mapping[str, float]) -> None:
        exists = (folder / "keywords" / kind / "meta.json").exists()
        self._searcher = (_open(folder, kind) if exists else Index(SCHEMA)).searcher()
        self._size, self._languages = self._searcher.num_docs, languages or {"en": 1}
        self._weigh_word = lru_cache(REMEMBERED_WORDS)(self._word)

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
