import subprocess
import sys

import pytest

from factbound.core.settings import LibrarySettings
from factbound.retrieval.library import Library
from tests.support.shelves import jsonl, numbered, write

# Indexes in small steps, and stands still at the third event that starts with the given words.
CHILD = """
import sys, time
from factbound.core.settings import LibrarySettings
from factbound.retrieval.library import Library, indexer, vectors

docs, folder, url, stage = sys.argv[1:]
indexer.RECORDS_A_TASK = vectors.BATCH = 10
indexer.CHECKPOINT_SECONDS, indexer.CHECKPOINT_SHARE = 0, 1e9
seen = []

def listen(event):
    seen.extend([event] * event.message.startswith(stage))
    if len(seen) == 3:
        print("standing", flush=True)
        time.sleep(120)

Library(folder, LibrarySettings(encoder="words", encoder_url=url)).index(docs, listen)
"""


@pytest.mark.parametrize(
    ("stage", "visible", "steps_left"),
    [
        ("Reading files", "Honeybees", 2 + 6 + 7),
        ("Reading corpus", "mark15", 4 + 7),
        ("Embedding", "mark59", 4),
    ],
)
def test_a_killed_run_is_searchable_and_goes_on(
    library, docs, tmp_path, embedding_server, stage, visible, steps_left, monkeypatch
):
    monkeypatch.setattr("factbound.retrieval.library.indexer.RECORDS_A_TASK", 10)
    monkeypatch.setattr("factbound.retrieval.library.vectors.BATCH", 10)
    write(docs, {"corpus.jsonl": jsonl(numbered(60))})
    command = [sys.executable, "-c", CHILD, docs, library.folder, embedding_server.url, stage]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as child:
        try:
            assert child.stdout.readline() == "standing\n"
            assert visible in library.search(visible)[0].text
        finally:
            child.kill()
    settings, events = LibrarySettings(encoder="words", encoder_url=embedding_server.url), []
    assert Library(library.folder, settings).index(docs, events.append).passages == 64
    assert len(events) == steps_left
    whole = Library(tmp_path / "whole", settings)
    whole.index(docs)
    queries = [f"mark{number}" for number in range(60)]
    for resumed, expected in zip(
        library.search_many(queries, k=3), whole.search_many(queries, k=3), strict=True
    ):
        assert [hit.id for hit in resumed] == [hit.id for hit in expected]
