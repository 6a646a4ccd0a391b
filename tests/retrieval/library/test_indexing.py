import gzip
import os
import shutil
import sqlite3
from contextlib import closing

import pytest
from hypothesis import given
from hypothesis import strategies as st

from factbound.core.errors import OutageError, UsageError
from factbound.core.settings import LibrarySettings
from factbound.models.local import ENGLISH_ENCODER, MULTILINGUAL_ENCODER
from factbound.models.local.texts import LocalTextEncoder
from factbound.reading import read_bytes, read_record
from factbound.retrieval.library import Fetched, Library, indexer
from factbound.retrieval.library.preparing import prepare_records, unpack_spans
from factbound.retrieval.library.workers import Processes
from tests.support.drawings import saved, scene, worn
from tests.support.embedding_server import embeddings
from tests.support.shelves import NOTES, illustrated, jsonl, numbered, page, write


def served(library, server, **more):
    return Library(library.folder, LibrarySettings(encoder="words", encoder_url=server.url, **more))


def test_only_added_and_changed_passages_are_embedded(library, docs, embedding_server):
    library = served(library, embedding_server)
    write(docs, {"long.md": "# Ice\n\nIce floats on water.\n\n# Salt\n\nSalt lowers the freezing point."})
    assert library.index(docs).added == 5
    assert library.search("waggle")[0].location == "bees.md"
    (docs / "bees.md").unlink()
    write(
        docs,
        {"long.md": "# Ice\n\nIce floats on water.\n\n# Salt\n\nSalt melts snow.", "new.txt": "Owls hunt."},
    )
    embedding_server.texts.clear()
    summary = library.index(docs)
    assert (summary.added, summary.changed, summary.removed, summary.unchanged) == (1, 1, 1, 3)
    assert len(embedding_server.texts) == 2
    texts = [hit.text for hit in library.search("waggle freezing snow", k=20)]
    assert texts[0] == "Salt melts snow."
    assert len(texts) == summary.passages == 6


async def test_a_moved_library_needs_no_file(library, docs, tmp_path):
    library.index(write(docs, illustrated()))
    shutil.rmtree(docs)
    moved = Library(library.folder.rename(tmp_path / "moved"))
    assert moved.original(moved.search("What makes a car go?")[0]) == NOTES["cars/engines.md"].encode()
    assert moved.picture(moved.search("cathedral", images=True)[0]) == saved(scene(2))
    corpus = moved.corpus()
    hit = (await corpus.search_pictures("kites on a beach", 1))[0]
    assert await corpus.picture(hit.source.id, hit.block) == saved(scene(1))


def test_folders_are_independent(library, docs, tmp_path):
    other = write(tmp_path / "docs2", {"bees.md": "Bumblebees nest in the ground."})
    library.index(other)
    library.index(docs)
    assert [hit.location for hit in library.search("bees", k=2)] == ["bees.md", "bees.md"]
    shutil.rmtree(other)
    with pytest.raises(UsageError, match="does not exist"):
        library.index(other)
    assert library.index(docs).passages == 5
    assert library.remove(other).passages == 4


def test_a_renamed_folder_replaces_its_old_self(library, docs, tmp_path):
    other = write(tmp_path / "other", {"bread.txt": NOTES["bread.txt"], "owls.txt": "Owls nest in barns."})
    library.index([docs, other])
    shutil.rmtree(other)
    renamed = write(docs.rename(tmp_path / "renamed"), {"bees.md": "Honeybees waggle in a figure of eight."})
    library.index(renamed)
    assert [hit.text for hit in library.search("honeybees") if "oneybees" in hit.text] == [
        "Honeybees waggle in a figure of eight."
    ]
    assert "owls.txt" in library.locations()


def test_nonsense_finds_nothing(library, docs):
    library.index(docs)
    assert library.search("xqzt blorp wibbleflarn") == []
    assert library.search("vehicle motor")[0].location == "cars/engines.md"


def test_a_copy_takes_over_from_a_deleted_file(library, docs):
    library.index(write(docs, {"backup/bees.md": NOTES["bees.md"]}))
    assert [hit.location for hit in library.search("waggle") if "waggle" in hit.text] == ["bees.md"]
    (docs / "bees.md").unlink()
    library.index(docs)
    assert library.original(hit := library.search("waggle")[0]) == NOTES["bees.md"].encode()
    assert hit.location == "backup/bees.md"


def test_a_picture_finds_every_page_that_holds_it_and_follows_its_file(library, docs):
    extra = {"fair.html": page("Fair", "media/kites.png", "The fair."), "lone.png": saved(scene(3))}
    assert library.index(write(docs, illustrated() | extra)).pictures == 3
    copy = saved(worn(scene(1), (0.1,) * 4))
    assert [hit.location for hit in library.search(image=copy)] == ["fair.html", "kites.html"]
    assert library.search("a festival by the sea", image=copy)[0].location == "kites.html"
    assert [hit.image for hit in library.search(image=copy, images=True)] == ["media/kites.png"]
    assert library.search(image=docs / "lone.png")[0].location == "lone.png"
    library.index(write(docs, {"media/kites.png": saved(scene(4))}))
    assert library.search(image=copy) == []
    assert library.search(image=saved(scene(4)))[0].image == "media/kites.png"


def test_a_picture_with_no_words_is_found_by_what_it_shows(tmp_path):
    from tests.support.drawings import shape

    files = {"1.png": saved(shape("ellipse", "red")), "2.png": saved(shape("rectangle", "blue"))}
    library = Library(tmp_path / "library")
    library.index(write(tmp_path / "docs", files))
    assert library.search("a red circle", images=True)[0].location == "1.png"
    assert library.search("a blue square", images=True)[0].location == "2.png"


async def test_records_keep_their_ids_and_contents(library, tmp_path):
    records = {
        "007": '"Owl"\nOwls  hunt\tat night. ',
        "twin": '"Owl"\nOwls  hunt\tat night. ',
        "long": "Nothing happened on that day at all. " * 200 + "Then a zebra crossed the river.",
        "empty": "",
        12: "Ravens remember faces.",
    }
    lines = jsonl(records).replace("\n", "\nnot JSON\n", 1)
    summary = library.index(
        write(tmp_path, {"corpus.jsonl.gz": gzip.compress(lines.encode())}) / "corpus.jsonl.gz"
    )
    assert "line 2" in summary.unread[0].cause
    assert {hit.id: hit.contents for hit in library.search("owls", k=2)} == {
        n: records[n] for n in ("007", "twin")
    }
    assert library.search("ravens")[0].id == 12
    hits = library.search("zebra")
    assert (hits[0].id, hits[0].contents) == ("long", records["long"])
    assert [hit.id for hit in hits].count("long") == 1
    corpus = library.corpus()
    best = (await corpus.search("When do owls hunt?", 1))[0]
    assert (await corpus.document(best.source.id)).source == best.source


@given(st.text(max_size=60), st.integers(1, 100))
def test_any_record_is_stored_so_that_its_spans_come_back(text, repeats):
    contents = f"{text} It goes on. " * repeats
    (prepared,), document = prepare_records([("name", contents)]), read_record("name", contents)
    assert prepared.source == document.source.id
    assert (prepared.body or prepared.passages[0].text) == contents
    for passage in prepared.passages:
        assert set(unpack_spans(passage.spans, document)) <= set(document.spans())


def test_fetched_pages_are_kept_with_their_pictures(library):
    def fetched(caption):
        data = page("Kites", "https://example.org/k.png", caption).encode()
        document = read_bytes(data, "https://example.org/kites")
        blocks = [number for number, block in enumerate(document.blocks) if block.kind == "picture"]
        return Fetched(document, data, {blocks[0]: saved(scene(1))})

    library.add([fetched("Kites over a beach.")])
    assert library.add([fetched("Kites over a meadow.")]).changed == 1
    (hit,) = library.search("kites", images=True)
    assert (hit.text, library.picture(hit)) == ("Kites over a meadow.", saved(scene(1)))
    assert library.locations() == {"https://example.org/kites"}


def test_the_encoder_follows_the_languages_unless_it_is_named(library, docs, tmp_path):
    library.index(docs)
    assert library.encoder == ENGLISH_ENCODER
    foreign = {
        "zh.txt": "长城是中国古代为了防御北方游牧民族而修建的军事工程。",
        "ja.txt": "富士山は日本で最も高い山で、夏には多くの登山者が訪れます。",
        "ar.txt": "نهر النيل هو أطول الأنهار في أفريقيا ويصب في البحر المتوسط.",
        "de.txt": "Die alten Häuser in der Altstadt wurden nach dem Krieg wieder aufgebaut.",
    }
    library.index(write(tmp_path / "foreign", foreign))
    assert library.encoder == MULTILINGUAL_ENCODER
    asked = {
        "长城为什么修建": "zh.txt",
        "登山": "ja.txt",
        "نيل": "ar.txt",
        "Haus": "de.txt",
        "longest river": "ar.txt",
    }
    assert {query: library.search(query)[0].location for query in asked} == asked


def test_a_recorded_server_is_used_but_gets_no_key_unasked(library, docs, embedding_server):
    served(library, embedding_server, encoder_key="secret-key").index(docs)
    assert embedding_server.keys == {"Bearer secret-key"}
    assert not any(b"secret-key" in path.read_bytes() for path in library.folder.glob("library.*"))
    embedding_server.keys.clear()
    assert Library(library.folder, LibrarySettings(encoder_key="other-key")).search("moon")
    assert "other-key" not in str(embedding_server.keys)
    assert library.index(docs).unchanged == 4
    assert library.encoder == "words"


def test_an_encoder_that_fails_is_an_outage_and_costs_nothing(library, docs, embedding_server):
    library.index(docs)
    embedding_server.answer = lambda texts: (503, {})
    with pytest.raises(OutageError):
        served(library, embedding_server).index(docs)
    assert library.search("What makes a car go?")[0].location == "cars/engines.md"
    embedding_server.answer = embeddings
    served(library, embedding_server).index(docs)
    embedding_server.answer = lambda texts: (503, {})
    with pytest.raises(OutageError):
        library.search("moon")


def test_deleted_indexes_are_made_again(library, docs):
    library.index(docs)
    before = library.search("What makes a car go?")
    for name in ("keywords", "vectors"):
        shutil.rmtree(library.folder / name)
    library.index(docs)
    assert library.search("What makes a car go?") == before


def test_a_library_inside_its_own_folder_does_not_read_itself(docs):
    library = Library(docs / "library")
    library.index(docs)
    summary = library.index(docs)
    assert (summary.added, summary.unchanged, summary.unread) == (0, 4, [])


def test_wrong_folders_are_refused_and_left_alone(library, docs, tmp_path):
    with pytest.raises(UsageError, match="holds no library"):
        library.search("moon")
    assert not library.folder.exists()
    with pytest.raises(UsageError, match="vectors folder"):
        Library(write(tmp_path / "mine", {"vectors/arrow/a.svg": "mine"})).index(docs)
    library.index(docs)
    with closing(sqlite3.connect(library.folder / "library.sqlite")) as database:
        database.execute("PRAGMA user_version = 2")
    with pytest.raises(UsageError, match="later release"):
        library.index(docs)


def test_processes_read_what_one_process_reads(library, docs, tmp_path, monkeypatch):
    write(docs, {"corpus.jsonl": jsonl(numbered(20))})
    library.index(docs)
    monkeypatch.setattr(indexer, "BYTES_A_PROCESS", 1)
    other = Library(tmp_path / "other", LibrarySettings(workers=2))
    other.index(docs)
    assert other.search("the Moon") == library.search("the Moon")


def test_a_task_that_kills_its_process_stops_no_other():
    results = Processes(2).map(lambda n: os._exit(1) if n == 1 else n * n, range(4), lambda n: "crashed")
    assert list(results) == [0, "crashed", 4, 9]


def test_stored_vectors_of_captions_change_no_result_and_spare_the_encoder(library, docs, monkeypatch):
    def search():
        embedded.clear()
        return library.search("kites on a beach", images=True), len(embedded)

    library.index(write(docs, illustrated()))
    embedded, encode = [], LocalTextEncoder.encode_recurring
    monkeypatch.setattr(
        LocalTextEncoder,
        "encode_recurring",
        lambda self, texts: embedded.extend(texts) or encode(self, texts),
    )
    hits, cost = search()
    library.close()
    with closing(sqlite3.connect(library.folder / "library.sqlite")) as database:
        database.execute("DROP TABLE described")
    same, full_cost = search()
    assert hits == same and cost == 1 < full_cost
