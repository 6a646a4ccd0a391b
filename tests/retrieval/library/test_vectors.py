import numpy as np

from factbound.core.settings import LibrarySettings
from factbound.retrieval.library import Library, vectors
from tests.support.shelves import jsonl, numbered, write


def test_compressed_and_later_rows_are_both_found(tmp_path):
    rows = np.random.default_rng(0).normal(size=(1200, 32)).astype(np.float32)
    rows /= np.linalg.norm(rows, axis=1, keepdims=True)
    vectors.write_rows(tmp_path, list(range(1200)), rows)
    stored = vectors.map_rows(tmp_path, 1200, 32)
    vectors.compress(tmp_path, stored[:600])
    vectors.compress(tmp_path, stored[:1000], start=600)
    index = vectors.VectorIndex(stored, tmp_path / vectors.CODES, 1000)
    assert all(row in near for row, near in enumerate(index.nearest(rows, 10)))
    assert np.allclose(
        index.vectors(np.array([5, 1100, 1200])), [rows[5], rows[1100], np.zeros(32)], atol=1e-3
    )


def test_a_compressed_library_follows_additions_and_removals(tmp_path, embedding_server, monkeypatch):
    monkeypatch.setattr(vectors, "EXACT_ROWS", 100)
    records = list(numbered(400).items())
    library = Library(
        tmp_path / "library", LibrarySettings(encoder="words", encoder_url=embedding_server.url)
    )
    for kept in (records[:300], records, records[250:]):
        library.index(write(tmp_path / "docs", {"corpus.jsonl": jsonl(dict(kept))}))
        assert list(library.folder.glob(f"vectors/*/{vectors.CODES}"))
        results = library.search_many([text for _, text in kept], k=10)
        assert [hits[0].id for hits in results] == [name for name, _ in kept]
        assert {len(hits) for hits in results} == {10}
        assert {hit.id for hits in results for hit in hits} <= set(dict(kept))


def test_without_faiss_a_compressed_library_is_searched_exactly(tmp_path, embedding_server, monkeypatch):
    monkeypatch.setattr(vectors, "EXACT_ROWS", 100)
    settings, records = LibrarySettings(encoder="words", encoder_url=embedding_server.url), numbered(300)
    Library(tmp_path / "library", settings).index(write(tmp_path / "docs", {"corpus.jsonl": jsonl(records)}))
    monkeypatch.setattr(vectors, "can_compress", lambda: False)
    monkeypatch.setattr(vectors, "_faiss", None)
    library, events = Library(tmp_path / "library", settings), []
    library.index(tmp_path / "docs", events.append)
    assert library.search(records["r7"])[0].id == "r7"
    assert any("large extra" in event.message for event in events)
