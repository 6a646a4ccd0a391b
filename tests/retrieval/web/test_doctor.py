import json

import pytest

from factbound.app.cli import main
from tests.support.chat_server import ChatServer
from tests.support.web_server import Reply, article


@pytest.fixture
def doctor(tmp_path, monkeypatch, capsys):
    """On a machine with no encoders and no browser."""
    monkeypatch.setenv("FACTBOUND_HOME", str(tmp_path))
    monkeypatch.setenv("FACTBOUND_BROWSER", "no-such-browser")

    def run(*options):
        status = main(["doctor", "--json", *options])
        return status, {(each["part"], each["name"]): each for each in json.loads(capsys.readouterr().out)}

    return run


def test_by_default_no_provider_is_contacted_and_nothing_is_downloaded(doctor, site, tmp_path):
    status, found = doctor("--searxng", site.url)
    assert status == 0 and found["provider", "searxng"]["state"] == "untried" and not site.requests
    encoders = [each for (part, _), each in found.items() if part == "encoder"]
    assert len(encoders) == 9 and all("--download" in each["detail"] for each in encoders)
    assert not (tmp_path / "models").exists()
    assert found["browser", "Chromium"]["state"] == found["model", "none"]["state"] == "absent"
    assert found["font", "Latin"]["state"] == "ok"


def test_a_model_and_a_provider_that_work(doctor, site):
    site.add("/a", article("Moon", "The Moon."))
    with ChatServer([{"word": "ready"}], context=4096) as chat:
        status, found = doctor(*site.options(), "--model", "scripted", "--base-url", chat.url)
    assert status == 0 and found["provider", "searxng"]["state"] == "ok" and len(chat.requests) == 1
    assert "OLLAMA_CONTEXT_LENGTH" in found["model", "scripted"]["detail"]


def test_each_fault_comes_with_its_fix(doctor, site, tmp_path):
    site.routes["/search"] = Reply("Forbidden", 403)
    with ChatServer([401]) as chat:
        status, found = doctor(*site.options(), "--provider", "brave", "--model", "m", "--base-url", chat.url)
    fixes = {"searxng": "search.formats", "brave": "BRAVE_API_KEY", "m": "OPENAI_API_KEY"}
    broken = {name: each["detail"] for (_, name), each in found.items() if each["state"] == "broken"}
    assert status == 1 and broken.keys() == fixes.keys()
    assert all(fix in broken[name] for name, fix in fixes.items())
