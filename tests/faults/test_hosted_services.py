"""A standard report ends complete and whole on each imitation of a hosted model, and on the keyless web."""

import re
import shutil

import pytest

from factbound.models import connection
from factbound.retrieval.web.providers import wikimedia
from tests.faults.tides import PAGES, QUESTION, SETTINGS, pages, save
from tests.support import hosted
from tests.support.chat_server import ChatServer
from tests.support.scripted_roles import play
from tests.support.web_server import Reply, WebServer


def test_an_essay_is_the_same_on_every_host(command, tmp_path, monkeypatch):
    monkeypatch.setattr(connection, "MINUTE", 0.3)
    docs = save(tmp_path / "docs")

    def sentences(name, script, pages=None, context=("--context-tokens", 131072)):
        shutil.rmtree(tmp_path / "run", ignore_errors=True)
        with ChatServer(script, pages=pages) as chat:
            model = ["--model", name, "--base-url", chat.url, *context]
            run = command("report", QUESTION, "--out", "run", "--docs", docs, *model)
        assert (run.status, run.report["status"]) == (0, "complete"), (name, run.errors)
        assert "cut off" not in run.errors
        return [claim["text"] for claim in run.claims()]

    plain = sentences("scripted", play)
    assert len(plain) > 10
    assert sentences("gemini-3-flash", hosted.gemini_free_tier(play, hosted.Window(5, 0.3))) == plain
    assert sentences("scripted", hosted.thinking_unseen(play)) == plain
    assert sentences("gpt-5-mini", hosted.openai_reasoning(play)) == plain
    assert sentences("gpt-oss:120b-cloud", play, hosted.OLLAMA_CLOUD, ()) == plain


@pytest.mark.parametrize("used_by_others", [0, 10])
def test_a_keyless_report_keeps_to_wikimedias_limit(command, tmp_path, monkeypatch, used_by_others):
    monkeypatch.setattr(wikimedia, "MINUTE", 2.2)
    window = hosted.Window(10, 2)

    def api(request):
        for _ in range(used_by_others * (len(site.asked("/w/api.php")) == 1)):
            window.wait()
        if wait := window.wait():
            return Reply("Too many requests", 429, {"Retry-After": f"{wait:.2f}"})
        words = request.query.get("srsearch", "").split(" OR ")
        rows = [
            {"title": f"{number}.html", "snippet": text, "timestamp": "2026-05-01T00:00:00Z"}
            for number, text in enumerate(map(" ".join, PAGES.values()))
            if set(words) & set(re.findall(r"\w+", text.lower()))
        ]
        return {"batchcomplete": True, "query": {"search": rows}}

    with WebServer() as site, ChatServer(play, context=131072) as chat:
        site.routes |= {f"/wiki/{name}": content for name, content in pages()} | {"/w/api.php": api}
        addresses = f'addresses = {{ wikipedia = "{site.url}", commons = "{site.url}" }}, cache_hours'
        (tmp_path / "factbound.toml").write_text(SETTINGS.replace("cache_hours", addresses))
        sources = ["--provider", "wikipedia", "--provider", "commons", "--intranet-host", site.host]
        run = command(
            "report", QUESTION, "--out", "run", *sources, "--model", "scripted", "--base-url", chat.url
        )
    assert (run.status, run.report["status"], len(run.report["sources"])) == (0, "complete", len(PAGES))
    assert bool(window.refused) == bool(used_by_others)
    assert all(
        "only Wikipedia, Wikimedia Commons" in text and "web.contact" in text
        for text in (run.errors, run.page)
    )
