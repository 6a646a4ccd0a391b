"""BM25 over the terms of a table's rows, in tantivy."""

import math
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Literal, cast

from tantivy import Document, FieldType, Index, Occur, Query, SchemaBuilder

from factbound.library.database import DamagedError, Database

Kind = Literal["entries", "pictures"]
Weights = Mapping[str, float]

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
    added, removed = (0, state[1]) if afresh else before or ()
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
    for row, terms in database.execute(
        f"SELECT id, terms FROM {kind} WHERE id > ? ORDER BY {order}", (added,)
    ):
        document = Document()
        document.add_unsigned("id", row)
        document.add_text("terms", terms)
        writer.add_document(document)
    writer.commit()
    writer.wait_merging_threads()
    database.set_note(f"keywords of {kind}", state)
    database.commit()


class KeywordIndex:
    """The index as it stood when it was opened."""

    def __init__(self, folder: Path, kind: Kind) -> None:
        exists = (folder / "keywords" / kind / "meta.json").exists()
        self._searcher = (_open(folder, kind) if exists else Index(SCHEMA)).searcher()
        self._size = self._searcher.num_docs

    def __len__(self) -> int:
        return self._size

    def rarity(self, term: str) -> float:
        """BM25's inverse document frequency."""
        frequency = self._searcher.doc_freq("terms", term)
        return math.log(1 + (max(self._size - frequency, 0) + 0.5) / (frequency + 0.5))

    def search(self, readings: Sequence[Weights], k: int) -> dict[int, float]:
        """Rows, best first, each by the reading of the query that suits it best.

        A score of 1 is that of a row of average length that has each term once.
        """
        readings = [weights for weights in readings if weights]
        if not readings or not self._size:
            return {}
        queries = list(map(_any_of, readings))
        query = queries[0] if len(queries) == 1 else Query.disjunction_max_query(queries)
        hits = self._searcher.search(query, min(k, self._size), count=False).hits
        rows = cast(list[int], self._searcher.fast_field_values("id", [address for _, address in hits]))
        whole = min(
            sum(weight * self.rarity(term) for term, weight in weights.items()) for weights in readings
        )
        return {row: score / whole for row, (score, _) in zip(rows, hits, strict=True)}


def _any_of(weights: Weights) -> Query:
    clauses = []
    for term, weight in weights.items():
        query = Query.term_query(SCHEMA, "terms", term, "freq")
        clauses.append((Occur.Should, query if weight == 1 else Query.boost_query(query, weight)))
    return Query.boolean_query(clauses)
