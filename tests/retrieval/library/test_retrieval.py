import asyncio
import base64

import httpx2
import pytest
from fastapi import FastAPI

from factbound.app.server import retrieval
from factbound.app.server.retrieval import SearchBatcher
from factbound.core.errors import OutageError
from tests.support.drawings import saved, scene
from tests.support.shelves import illustrated, jsonl, numbered, write

RECORDS = numbered(20)


@pytest.fixture
async def client(library, docs):
    library.index(write(docs, illustrated() | {"corpus.jsonl": jsonl(RECORDS)}))
    (app := FastAPI()).include_router(retrieval.retrieval_router(library))
    async with httpx2.AsyncClient(transport=httpx2.ASGITransport(app), base_url="http://localhost") as client:
        yield client


async def test_replies_have_the_shape_that_training_clients_expect(client):
    document = {"id": "r7", "contents": RECORDS["r7"]}
    scored = await client.post(
        "/retrieve", json={"queries": ["mark7", " "], "topk": 2, "return_scores": True}
    )
    (first, second), nothing = scored.json()["result"]
    assert (first["document"], nothing) == (document, [])
    assert first["score"] > second["score"]
    (bare,) = (await client.post("/retrieve", json={"queries": ["mark7"], "topk": None})).json()["result"]
    assert (bare[0], len(bare)) == (document, 3)


async def test_pictures_are_found_by_text_and_by_picture(client):
    for asked in ({"queries": ["cathedral"]}, {"images": [base64.b64encode(saved(scene(2))).decode()]}):
        document = (await client.post("/retrieve/images", json=asked)).json()["result"][0][0]
        assert document["img_path"] == "media/glass.png"
        assert (await client.get(document["img_url"])).content == saved(scene(2))
    assert (await client.get("/retrieve/images/absent/0")).status_code == 404


async def test_bad_requests_name_their_cause(client, monkeypatch):
    monkeypatch.setattr(retrieval, "MAX_BODY_BYTES", 10_000)
    for path, body, status, cause in [
        ("", {"queries": "one"}, 422, "queries"),
        ("", {"queries": ["a"], "topk": 0}, 422, "topk"),
        ("", {"queries": ["a"] * 300, "topk": 1000}, 422, "results in all"),
        ("", {"queries": ["a" * 10_000]}, 413, "bytes"),
        ("/images", {}, 422, "either"),
        ("/images", {"images": ["bm90aGluZw=="]}, 422, "picture"),
        ("/images", {"images": ["é"]}, 422, "picture"),
    ]:
        reply = await client.post(f"/retrieve{path}", json=body)
        assert (reply.status_code, cause in reply.json()["detail"]) == (status, True)


async def test_an_outage_is_no_empty_result(client, library, monkeypatch):
    def fail(*_, **__):
        raise OutageError("The embedding server did not answer")

    monkeypatch.setattr(library, "search_many", fail)
    assert (await client.post("/retrieve", json={"queries": ["a"]})).status_code == 503


async def test_concurrent_requests_share_calls_and_get_their_own_answers():
    calls = []

    def search(queries, k):
        calls.append(len(queries))
        return [(query, k) for query in queries]

    batcher = SearchBatcher(search)
    requests = [([f"{n}.{m}" for m in range(300 if n == 5 else 1)], 3 + n % 2) for n in range(32)]
    answers = await asyncio.gather(*(batcher(*request) for request in requests))
    assert answers == [[(query, k) for query in queries] for queries, k in requests]
    assert len(calls) < 12
