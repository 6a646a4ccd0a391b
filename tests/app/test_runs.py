import io
import json
import shutil
import threading
import zipfile

import pytest

from factbound import Library
from tests.support.chat_server import ChatServer
from tests.support.running import VOLCANO, VOLCANO_QUESTION
from tests.support.scripted_roles import play, role_of
from tests.support.serving import Held, serving, settled, start, upload
from tests.support.web_server import WebServer, article, photograph

EVENTS = {"accept": "text/event-stream"}


def events_in(text):
    blocks = [
        dict(line.split(": ", 1) for line in block.split("\n")) for block in text.split("\n\n") if block
    ]
    return [(block["event"], json.loads(block["data"])) for block in blocks if "event" in block]


def test_a_run_from_an_upload_to_its_deletion(client, tmp_path):
    uploaded = upload(client, **{"notes/火山.md": VOLCANO.replace("1987", "1911").encode()})
    run = start(client, uploads=[uploaded])
    events = events_in(client.get(f"{run}/events").text)
    assert {"stage", "plan", "search", "gate", "section"} <= {data.get("kind") for _, data in events}
    assert events[-1][0] == "state" and events[-1][1]["status"] == "complete"
    kept = [event for event in events if event[1].get("kind") != "indexing"]
    assert events_in(client.get(f"{run}/events", headers={"Last-Event-ID": "3"}).text) == kept[3:]

    report = client.get(f"{run}/files/report.json").json()
    assert [source["location"] for source in report["sources"]] == ["notes/火山.md"]
    assert "1911" in client.get(f"{run}/export/md").text
    assert (
        "word/document.xml"
        in zipfile.ZipFile(io.BytesIO(client.get(f"{run}/export/docx").content)).namelist()
    )
    assert client.post(f"{run}/verify").json()["ok"]
    answer = client.post(
        "/api/ask", json={"question": "When did Kessa last erupt?", "run": events[-1][1]["id"]}
    )
    assert "1911" in answer.text and "1987" not in answer.text
    assert client.post(f"{run}/resume").status_code == client.post(f"{run}/approve").status_code == 409

    assert client.post(f"{run}/extend", json={"topic": "The rules of cricket"}).status_code == 202
    failed = settled(client, run)
    assert failed["state"] == "finished" and "nothing about" in failed["error"]

    assert client.delete(run).status_code == 204
    assert client.get(run).status_code == 404 and client.get("/api/runs").json() == []
    assert not [path for path in (tmp_path / "runs").rglob("*") if path.is_file() and path.read_bytes()]


def test_a_plan_waits_for_review_across_a_restart(tmp_path, docs):
    with serving(tmp_path / "runs", docs=[docs]) as client:
        run = start(client, review=True)
        assert settled(client, run)["state"] == "review"
    with serving(tmp_path / "runs", docs=[docs]) as client:
        plan = client.get(run).json()["plan"]
        assert plan["sections"]
        assert client.post(f"{run}/approve", json={"plan": plan | {"sections": []}}).status_code == 422
        plan["sections"] = [{"title": "Watching the volcano", "queries": ["How is the volcano monitored?"]}]
        assert client.post(f"{run}/approve", json={"plan": plan}).status_code == 202
        assert settled(client, run)["status"] == "complete"
        assert "Watching the volcano" in client.get(f"{run}/files/report.md").text


def test_a_run_outlives_its_event_stream(tmp_path, docs):
    with (
        ChatServer(held := Held("plan_briefly"), context=8192) as chat,
        serving(tmp_path / "runs", docs=[docs], chat=chat) as client,
    ):
        run = start(client, depth="quick")
        with client.stream("GET", f"{run}/events") as stream:
            assert next(stream.iter_lines())
            held.wait()
        assert client.get(run).json()["state"] == "running"
        held.released.set()
        assert settled(client, run)["status"] == "complete"


def test_cancelled_and_interrupted_runs_resume_with_no_call_repeated(tmp_path, docs):
    with ChatServer(held := Held("write_briefly"), context=8192) as chat:
        with serving(tmp_path / "runs", docs=[docs], chat=chat) as client:
            run = start(client, depth="quick")
            held.wait()
            assert client.post(f"{run}/resume").status_code == 409
            assert client.post(f"{run}/cancel").json()["state"] == "cancelled"
            assert client.post(f"{run}/resume").status_code == 202
        held.released.set()
        with serving(tmp_path / "runs", docs=[docs], chat=chat) as client:
            assert [each["state"] for each in client.get("/api/runs").json()] == ["interrupted"]
            client.post(f"{run}/resume")
            assert settled(client, run)["status"] == "complete"
    assert [role_of(request) for request in chat.requests].count("plan_briefly") == 1


def test_a_failed_run_names_its_cause_and_resumes_at_the_mended_address(tmp_path, docs):
    with (
        ChatServer([401], context=8192) as chat,
        serving(tmp_path / "runs", docs=[docs], chat=chat) as client,
    ):
        run = start(client, depth="quick")
        failed = settled(client, run)
        assert failed["state"] == "failed" and "key" in failed["error"]
        calls = len(chat.requests)
        quoted = settled(client, start(client, model=""))
        assert quoted["status"] == "complete"
        assert client.post("/api/ask", json={"question": "Why?", "run": quoted["id"]}).status_code == 200
        assert len(chat.requests) == calls
    with ChatServer(play, context=8192) as chat, serving(tmp_path / "runs", docs=[docs], chat=chat) as client:
        client.post(f"{run}/resume")
        assert settled(client, run)["status"] == "complete"


def test_past_the_queue_comes_429_while_the_rest_keeps_answering(tmp_path, docs):
    Library(tmp_path / "library").index(docs)
    with (
        ChatServer(held := Held("plan_briefly"), context=8192) as chat,
        serving(tmp_path / "runs", library=tmp_path / "library", chat=chat, at_once=1, waiting=1) as client,
    ):
        runs = [start(client, depth="quick") for _ in range(2)]
        held.wait()
        refused = client.post("/api/runs", json={"question": VOLCANO_QUESTION})
        assert refused.status_code == 429 and refused.headers["Retry-After"]
        assert [each["state"] for each in client.get("/api/runs").json()] == ["queued", "running"]
        assert "14 seismometers" in client.post("/retrieve", json={"queries": ["seismometers"]}).text
        assert client.post("/api/search", json={"text": "mudflows"}).json()[0]["location"] == "kessa.md"
        held.released.set()
        assert [settled(client, run)["status"] for run in runs] == ["complete"] * 2


def test_runs_of_the_command_line_are_listed_and_extended(client, quoted, tmp_path):
    (tmp_path / "runs" / "holiday photos").mkdir()
    assert [(each["id"], each["status"]) for each in client.get("/api/runs").json()] == [("mine", "complete")]
    assert client.delete("/api/runs/holiday photos").status_code == 404
    assert client.post("/api/runs/mine/extend", json={"topic": "Coffee farming"}).json()["topic"]
    assert settled(client, "/api/runs/mine")["error"] is None
    assert "3 tonnes" in client.get("/api/runs/mine/files/report.md").text


def test_a_large_result_comes_in_short_lines(client, monkeypatch):
    monkeypatch.setattr("factbound.app.server.run_routes.LONGEST_LINE", 500)
    text = client.post("/api/ask", json={"question": "When did Kessa last erupt?"}, headers=EVENTS).text
    lines = [line.removeprefix("data: ") for line in text.partition("event: result\n")[2].splitlines()]
    assert len(lines) > 9 and "1987" in str(json.loads("\n".join(lines))["passages"])


def test_a_pasted_report_is_checked_with_progress(client):
    text = "The Kessa volcano last erupted in 1987. The eruption of the volcano lasted 14 days."
    events = events_in(client.post("/api/verify", json={"text": text}, headers=EVENTS).text)
    (name, found), kinds = events[-1], [name for name, _ in events]
    assert name == "result" and "progress" in kinds and "<html" in found["page"]
    assert [claim["verdict"] == "supported" for claim in found["claims"]] == [True, False]


@pytest.mark.parametrize("headers", [{}, EVENTS])
def test_an_upload_with_nothing_to_read_is_named_without_its_place(client, tmp_path, headers):
    asked = {"question": "What is this?", "uploads": [upload(client, **{"a.pdf": b"no PDF"})]}
    response = client.post("/api/ask", json=asked, headers=headers)
    assert "a.pdf" in response.text and str(tmp_path) not in response.text
    assert response.text.count("event: problem") if headers else response.status_code == 422


def test_a_server_with_no_sources_uses_the_web_but_not_for_uploads(tmp_path):
    with WebServer() as site, serving(tmp_path / "runs", site=site) as client:
        site.add("/kessa", article("The Kessa volcano", *VOLCANO.split("\n\n")[2::2]))
        asked = {"question": "When did the Kessa volcano last erupt?"}
        own = {
            "uploads": [upload(client, **{"k.md": VOLCANO.encode()})],
            "images": [upload(client, **{"p.jpg": photograph()})],
        }
        assert "1987" in client.post("/api/ask", json=asked | own).text and not site.requests
        assert "1987" in client.post("/api/ask", json=asked).text and site.asked("/kessa")


def test_ten_runs_work_at_once(tmp_path, docs):
    together = threading.Barrier(10, timeout=200)

    def meeting(request):
        if role_of(request) == "plan_briefly":
            together.wait()
        return play(request)

    with (
        ChatServer(meeting, context=8192) as chat,
        serving(tmp_path / "runs", docs=[docs], chat=chat) as client,
    ):
        runs = [start(client, depth="quick") for _ in range(10)]
        assert [settled(client, run)["status"] for run in runs] == ["complete"] * 10
    assert not together.broken


def test_a_run_that_is_copied_in_is_listed_though_its_folder_was_first_seen_empty(client, quoted):
    (copy := quoted.folder.with_name("copy")).mkdir()
    assert [run["id"] for run in client.get("/api/runs").json()] == ["mine"]
    shutil.copytree(quoted.folder, copy, dirs_exist_ok=True)
    assert client.get("/api/runs/copy").json()["state"] == "finished"


@pytest.mark.parametrize(
    ("request_", "cause"),
    [
        (
            {"content": '{"text": "A claim."}', "headers": {"content-type": "text/plain"}},
            "The body must be valid JSON",
        ),
        (
            {"content": '{"text": ', "headers": {"content-type": "application/json"}},
            "The body must be valid JSON",
        ),
        ({"json": {"txt": "A claim."}}, "txt: there is no such key"),
        ({"json": {"text": "  "}}, "Cannot read the report: it is empty"),
    ],
)
def test_a_refusal_speaks_of_the_request_and_names_no_path_of_the_server(client, request_, cause):
    refused = client.post("/api/verify", **request_)
    assert refused.status_code == 422 and refused.json()["detail"].startswith(cause)
