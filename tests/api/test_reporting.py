import json
import shutil
import socket
import subprocess
import sys

import pytest

import factbound
from factbound.api.requests import load_request
from factbound.app.cli import main
from factbound.core.errors import UsageError
from factbound.core.settings import Settings
from factbound.harness.plan import Plan, PlannedSection
from tests.support.chat_server import ChatServer
from tests.support.running import NO_BROWSER, VOLCANO_QUESTION, quoted_report, volcano_folder
from tests.support.scripted_roles import play

NO_BROWSER_OPTIONS = ["--skip-hook", "html_refine", "--skip-hook", "render"]


def report_command(tmp_path, *options, question=VOLCANO_QUESTION):
    places = ["--docs", str(volcano_folder(tmp_path)), "--out", str(tmp_path / "run")]
    return main(["report", question, *places, *NO_BROWSER_OPTIONS, *options])


def test_the_path_goes_to_standard_output_and_progress_to_standard_error(tmp_path, capsys):
    assert report_command(tmp_path) == 0
    printed = capsys.readouterr()
    assert printed.out == f"{tmp_path / 'run' / 'report.html'}\n"
    assert "Researching" in printed.err
    stored = json.loads((tmp_path / "run" / "report.json").read_text("utf-8"))
    assert (stored["format"], stored["usage"]["model_calls"]) == (1, 0)
    assert [source["location"] for source in stored["sources"]] == ["kessa.md"]


def test_no_evidence_exits_3_and_says_what_was_searched(tmp_path, capsys):
    assert report_command(tmp_path, question="Who wrote the opera Carmen?") == 3
    assert "Searched:\n  Who wrote the opera Carmen?" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [([" ", "--docs", "."], "question is empty"), (["Why?", "--docs", "absent"], "absent")],
)
def test_wrong_usage_is_one_line_and_leaves_nothing(arguments, cause, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    assert main(["report", *arguments]) == 2
    [line] = capsys.readouterr().err.splitlines()
    assert cause in line
    assert not list(tmp_path.iterdir())


def test_an_unreachable_model_is_named_and_the_folder_can_be_used_again(tmp_path, capsys):
    with socket.socket() as unlistening:
        unlistening.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{unlistening.getsockname()[1]}"
        assert report_command(tmp_path, "--model", "m", "--base-url", f"http://{address}/v1") == 1
    assert address in capsys.readouterr().err.splitlines()[-1]
    assert report_command(tmp_path) == 0


def test_a_run_never_overwrites_another(tmp_path, monkeypatch):
    docs = volcano_folder(tmp_path)
    monkeypatch.chdir(tmp_path)
    first, second = (quoted_report(VOLCANO_QUESTION, docs, None) for _ in range(2))
    assert first.folder != second.folder
    with pytest.raises(UsageError, match="already holds a run"):
        quoted_report(VOLCANO_QUESTION, docs, first.folder)


def test_resume_finishes_a_capped_run_and_repeats_no_call(tmp_path):
    with ChatServer(play, context=8192) as server:
        model = ["--model", "scripted", "--base-url", server.url]
        assert report_command(tmp_path, *model, "--max-tokens", "4000") == 3
        capped = factbound.open_report(tmp_path / "run")
        assert capped.status == "partial"
        assert capped.usage.prompt_tokens + capped.usage.completion_tokens <= 4000
        assert any("4,000 tokens" in gap for gap in capped.gaps)
        assert main(["resume", str(tmp_path / "run"), "--max-tokens", "200000"]) == 0
    asked = [request.text for request in server.requests]
    assert len(set(asked)) == len(asked)
    assert factbound.verify(tmp_path / "run").ok


def test_a_run_from_elsewhere_names_no_server_or_folder(tmp_path, monkeypatch):
    with ChatServer(play, context=8192) as server:
        assert (
            report_command(tmp_path, "--model", "scripted", "--base-url", server.url, "--max-tokens", "900")
            == 3
        )
        moved = shutil.move(tmp_path / "run", tmp_path / "moved")
        elsewhere = tmp_path / "other-home"
        elsewhere.mkdir()
        monkeypatch.setenv("FACTBOUND_HOME", str(elsewhere))
        with pytest.raises(UsageError, match="started elsewhere"):
            factbound.resume(moved)


async def test_the_blocking_api_works_inside_a_loop_and_shows_in_a_notebook(tmp_path):
    settings = factbound.load_settings(report=NO_BROWSER)
    report = factbound.report(
        VOLCANO_QUESTION, docs=volcano_folder(tmp_path), out=tmp_path / "run", settings=settings
    )
    assert report._repr_html_().startswith("<iframe")
    assert "Kessa" in report._repr_html_()


def test_help_loads_nothing_heavy():
    program = "import sys, factbound.app.cli as c; c.build_parser(); print(*sys.modules)"
    loaded = subprocess.run(
        [sys.executable, "-c", program], capture_output=True, text=True, check=True
    ).stdout
    assert not {"pydantic", "numpy", "openai", "rich"} & set(loaded.split())


def test_resume_does_not_send_one_server_s_key_to_another(tmp_path, monkeypatch):
    with ChatServer(play, context=8192) as server:
        assert (
            report_command(tmp_path, "--model", "scripted", "--base-url", server.url, "--max-tokens", "900")
            == 3
        )
        monkeypatch.setenv("OPENAI_BASE_URL", "http://127.0.0.1:1/v1")
        monkeypatch.setenv("OPENAI_API_KEY", "for-the-other-server")
        assert main(["resume", str(tmp_path / "run"), "--max-tokens", "200000"]) == 0
    assert not any("for-the-other-server" in str(request.headers) for request in server.requests)


@pytest.mark.parametrize(
    ("asked", "cap"),
    [
        ({}, 15_000),
        ({"words": 100}, 15_000),
        ({"words": 1300}, 30_000),
        (
            {"plan": Plan(title="A", sections=[PlannedSection(title="B", goal="C", queries=["D"])] * 12)},
            45_000,
        ),
        ({"words": 1300, "settings": Settings(budget={"tokens": 9000})}, 9000),
        ({"words": 1300, "depth": "standard"}, None),
    ],
)
def test_a_quick_reports_cap_follows_the_length_asked_for(asked, cap, tmp_path):
    options = {"depth": "quick", "out": tmp_path / "run"} | asked
    made = factbound.report("Who wrote the opera Carmen?", docs=volcano_folder(tmp_path), **options)
    assert load_request(made.folder)[1].settings["budget"].get("tokens") == cap
