import os
import shutil
import subprocess
import sys

import pytest

from factbound.core.errors import UnreadableError, UsageError
from factbound.core.settings import home
from factbound.retrieval.library import folders, indexer, open_folders
from factbound.retrieval.passages import with_headings
from factbound.retrieval.relevance import relevance
from tests.support.drawings import saved, scene, worn
from tests.support.shelves import NOTES, illustrated, numbered, write


async def found(corpus, query, k=10):
    return [
        (passage.source.location, passage.text, passage.score) for passage in await corpus.search(query, k)
    ]


async def files_read(docs):
    events = []
    await open_folders([docs], listener=events.append)
    return len(events)


async def test_a_passage_leads_back_to_its_source_and_has_a_calibrated_score(docs):
    corpus, query = await open_folders([docs]), "Why does the sea rise twice a day?"
    best = (await corpus.search(query, 3))[0]
    assert best.source.location == "tides.md"
    assert best.score == relevance(query, [with_headings(best)])[0]
    assert (await corpus.document(best.source.id)).span(best.spans[0].id) == best.spans[0]
    assert await corpus.original(best.source.id) == NOTES["tides.md"].encode()


@pytest.mark.parametrize(
    "query", ["What makes a car go?", "Wie funktioniert ein Automotor?", "汽车发动机如何工作？"]
)
@pytest.mark.parametrize("small", [True, False])
async def test_passages_are_found_in_other_words_and_languages(docs, query, small, monkeypatch):
    monkeypatch.setattr(folders, "SMALL_PASSAGES", 1000 * small)
    write(
        docs, {f"filler/{name}.txt": text for name, text in numbered(40).items() if "utomobile" not in text}
    )
    assert "cars/engines.md" in [hit[0] for hit in await found(await open_folders([docs]), query, 3)]


async def test_feedback_finds_what_shares_no_word_with_the_query(docs, monkeypatch):
    monkeypatch.setattr(folders, "SMALL_PASSAGES", 0)
    monkeypatch.setattr(folders, "MAX_DOCUMENTS", 0)
    write(docs, {"more.txt": "The waggle dance points toward flowers, and its length gives their distance."})
    assert [hit[0] for hit in await found(await open_folders([docs]), "honeybees")] == ["bees.md", "more.txt"]


@pytest.mark.parametrize("small", [True, False])
async def test_a_cache_with_a_history_gives_what_a_new_one_gives(tmp_path, monkeypatch, small):
    monkeypatch.setattr(folders, "SMALL_PASSAGES", 1000 * small)
    files = {f"{name}.txt": text for name, text in numbered(90).items()}
    docs = write(tmp_path / "docs", dict(list(files.items())[30:]) | {"old.txt": "The Moon, the Moon."})
    await found(await open_folders([docs]), "mark")
    (docs / "old.txt").unlink()
    write(docs, files)
    kept = await open_folders([docs])  # or SQLite would delete its own files while the folder goes
    warm = await found(kept, "the Moon, a loaf, a hive, petrol", 30)
    shutil.rmtree(home() / "folders")
    assert len(warm) == 30
    assert await found(await open_folders([docs]), "the Moon, a loaf, a hive, petrol", 30) == warm


async def test_only_what_changed_is_read_again(docs, monkeypatch):
    assert [await files_read(docs), await files_read(docs)] == [4, 0]
    os.utime(docs / "bees.md", (1, 1))
    assert await files_read(docs) == 0
    write(docs, {"bees.md": NOTES["bees.md"].replace("waggle", "wiggle")})
    os.utime(docs / "bees.md", (1, 1))
    assert await files_read(docs) == 1
    monkeypatch.setattr(indexer, "READER", "another")
    assert await files_read(docs) == 4


async def test_copies_count_once_and_namesakes_stay_apart(docs, tmp_path):
    quoted = NOTES["bread.txt"]
    write(docs, {f"copies/{n}.md": f"# Loaf {n}\n\n{quoted}" for n in range(120)} | {"b/bread.txt": quoted})
    other = write(tmp_path / "other", {"bread.txt": "Sourdough rises by wild yeast and sours by bacteria."})
    hits = await found(await open_folders([docs, other]), "yeast makes a loaf of dough rise", 5)
    assert [text for _, text, _ in hits].count(quoted) == 1
    assert [location for location, text, _ in hits if "Sourdough" in text] == ["bread.txt"]


async def test_an_open_corpus_is_not_disturbed_by_a_refresh(docs):
    corpus = await open_folders([docs])
    (docs / "bees.md").unlink()
    assert "bees.md" not in [hit[0] for hit in await found(await open_folders([docs]), "waggle dance")]
    best = (await corpus.search("waggle dance", 1))[0]
    assert best.source.location == "bees.md"
    with pytest.raises(UnreadableError, match=r"bees\.md"):
        await corpus.original(best.source.id)


async def test_pictures_that_pages_show_are_found_by_caption_without_being_opened(docs):
    write(docs, illustrated() | {"media/glass.png": b"no picture at all"})
    corpus = await open_folders([docs])
    assert not corpus.unread
    assert (await corpus.search_pictures("church window", 1))[0].picture.location == "media/glass.png"
    assert (await corpus.search_pictures("海滩上的风筝", 1))[0].picture.location == "media/kites.png"
    hit = (await corpus.search_by_picture(saved(worn(scene(1), (0.1,) * 4)), 3))[0]
    assert hit.source.location == "kites.html"
    assert await corpus.picture(hit.source.id, hit.block) == saved(scene(1))


async def test_pages_that_link_to_each_other_are_all_kept(docs):
    link = '<html><head><link rel="next" href="{0}"></head><body><p>Owls nest in {1}. <a href="{0}">More</a>'
    write(docs, {"a.html": link.format("b.html", "barns"), "b.html": link.format("a.html", "oaks")})
    assert {hit[0] for hit in await found(await open_folders([docs]), "owls", 2)} == {"a.html", "b.html"}


async def test_one_long_page_does_not_crowd_out_the_others(docs):
    stubs = "".join(f"## Handler {n}\n\nLogging works through handler number {n}.\n\n" for n in range(60))
    guide = (
        "Logging works by passing each event from a logger to its handlers, and they write it down somewhere."
    )
    write(docs, {"reference.md": f"# How logging works\n\n{stubs}", "guide.txt": guide})
    hits = await found(await open_folders([docs]), "How does logging work?", 6)
    assert sorted(hit[0] for hit in hits) == ["guide.txt", *["reference.md"] * 5]
    assert hits == sorted(hits, key=lambda hit: -hit[2])


async def test_matching_goes_by_words_alone(docs):
    corpus = await open_folders([docs])
    assert [passage.source.location for passage in await corpus.matching("crankshaft pistons", 5)] == [
        "cars/engines.md"
    ]
    assert await corpus.matching("vehicle", 5) == []


async def test_unreadable_files_are_listed_on_every_open(docs):
    write(docs, {"broken.pdf": b"%PDF-1.4 cut", "old.doc": b"x"})
    for _ in range(2):
        assert [item.location for item in (await open_folders([docs])).unread] == ["broken.pdf", "old.doc"]


async def test_a_missing_or_empty_folder_is_named(tmp_path):
    with pytest.raises(UsageError, match="absent does not exist"):
        await open_folders([tmp_path / "absent"])
    with pytest.raises(UsageError, match="no document to read"):
        await open_folders([tmp_path])
    with pytest.raises(UsageError, match=r"broken\.pdf"):
        await open_folders([write(tmp_path, {"broken.pdf": b"%PDF-1.4 cut"})])


@pytest.mark.parametrize("part", ["library.sqlite", "keywords/entries/meta.json"])
async def test_a_damaged_cache_is_made_again(docs, part):
    command = (
        f"import asyncio, factbound.retrieval.library as l; asyncio.run(l.open_folders([{str(docs)!r}]))"
    )
    processes = [subprocess.Popen([sys.executable, "-c", command]) for _ in range(2)]
    assert [process.wait() for process in processes] == [0, 0]
    assert await files_read(docs) == 0
    next(home().glob(f"folders/*/{part}")).write_bytes(b"damage" * 1000)
    assert (await found(await open_folders([docs]), "waggle dance"))[0][0] == "bees.md"


async def test_old_caches_are_dropped(tmp_path, monkeypatch):
    monkeypatch.setattr(folders, "KEPT_CACHES", 2)
    for name in "abcd":
        await open_folders([write(tmp_path / name, NOTES)])
    assert len(list(home().glob("folders/*/library.sqlite"))) == 2
    assert [await files_read(tmp_path / "d"), await files_read(tmp_path / "a")] == [0, 4]
