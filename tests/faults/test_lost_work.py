"""Kills, torn journals, silent servers and caps."""

import json
import signal
import subprocess
import sys
import threading

import pytest

from tests.faults.tides import QUESTION, save
from tests.support.chat_server import ENDLESS, HANG, ChatServer
from tests.support.scripted_roles import play, role_of


@pytest.mark.parametrize("stop", [signal.SIGKILL, signal.SIGINT] if sys.platform != "win32" else [])
def test_a_run_stopped_after_its_sections_resumes_without_repeating_a_call(command, site, tmp_path, stop):
    reached = threading.Event()

    def script(request):
        if role_of(request) == "conclude" and not reached.is_set():
            reached.set()
            return HANG
        return play(request)

    with ChatServer(script) as chat:
        words = ["report", QUESTION, "--out", "run", *site.options(), "--model", "m", "--base-url", chat.url]
        with subprocess.Popen([sys.executable, "-m", "factbound", *words], stderr=subprocess.PIPE) as process:
            try:
                assert reached.wait(300)
                process.send_signal(stop)
                assert b"Traceback" not in process.communicate(timeout=120)[1]
            finally:
                process.kill()
        finished, fetched = len(chat.requests) - 1, len(site.requests)
        with (tmp_path / "run" / "journal.jsonl").open("a") as journal:
            journal.write('{"kind": "model", "key": "half-writ')
        site.routes.clear()
        resumed = command("resume", "run")
        calls = [json.dumps(request.body) for request in chat.requests]
        assert resumed.status == 0 and len(site.requests) == fetched and resumed.report["figures"]
        assert not set(calls[:finished]) & set(calls[finished + 1 :])
        assert resumed.report["usage"]["model_calls"] == len(calls) - 1


@pytest.mark.parametrize("reply", [HANG, ENDLESS], ids=["silent", "endless"])
def test_a_writer_that_never_finishes_leaves_a_report_and_resume_completes_it(
    report, command, tmp_path, reply
):
    docs = save(tmp_path / "docs")
    with (tmp_path / "factbound.toml").open("a") as settings:
        settings.write("model.timeout = 1.5")
    with ChatServer(lambda request: reply if role_of(request) == "write" else play(request)) as chat:
        run = report(docs, chat)
        assert (run.status, run.report["status"]) == (3, "partial") and run.claims("supported") and run.gaps
        chat.script, before = play, len(chat.requests)
        assert command("resume", "run").status == 0
    assert not {"plan", "research"} & set(map(role_of, chat.requests[before:]))


def test_the_time_cap_ends_a_run_whose_search_never_replies(report, site):
    site.routes["/search"] = HANG
    run = report(site, None, "--max-seconds", 0.5)
    assert (run.status, run.report["status"]) == (3, "partial") and "0.5 seconds" in run.gaps


@pytest.mark.parametrize(("option", "cap"), [("--max-tokens", 6000), ("--max-cost", 0.006)])
def test_a_cap_holds_and_a_raised_cap_repeats_no_call(report, command, site, tmp_path, option, cap):
    with (tmp_path / "factbound.toml").open("a") as settings:
        settings.write("model = { prompt_price = 1, completion_price = 1 }")
    with ChatServer(play) as chat:
        run = report(site, chat, option, cap)
        usage, before = run.report["usage"], len(chat.requests)
        assert (run.status, run.report["status"]) == (3, "partial") and "cap" in run.gaps
        assert 0 < usage["prompt_tokens"] + usage["completion_tokens"] <= 6000 and run.claims("supported")
        assert command("resume", "run", option, cap * 100).status == 0
    prompts = [request.text for request in chat.requests]
    assert not set(prompts[:before]) & set(prompts[before:])


def test_a_run_never_overwrites_another_and_holds_no_key(report, site, monkeypatch, tmp_path):
    monkeypatch.setenv("OPENAI_API_KEY", key := "sk-test-5c1e77b2")
    with ChatServer(play) as chat:
        monkeypatch.setenv("OPENAI_BASE_URL", chat.url)
        page = report(site, chat).page
        again = report(site, chat)
    assert key in chat.requests[0].headers["authorization"]
    assert again.status == 2 and "resume" in again.errors and again.page == page
    assert not [file for file in tmp_path.rglob("*") if file.is_file() and key.encode() in file.read_bytes()]
