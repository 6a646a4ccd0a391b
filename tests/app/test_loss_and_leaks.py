"""Nothing of a user's is overwritten, left half written, sent to a model or kept after its deletion."""

import json
import os
import shutil
import signal
import subprocess
import sys
from itertools import count, groupby
from pathlib import Path

import httpx2
import pytest

import factbound
from factbound.app.offer import Offer
from factbound.core.errors import UsageError
from factbound.core.settings import home
from factbound.runtime.run_folder import UNFINISHED, last_step
from tests.support.chat_server import ChatServer
from tests.support.running import NO_BROWSER, VOLCANO, VOLCANO_QUESTION, quoted_report
from tests.support.scripted_roles import play
from tests.support.serving import serving, settled, start, upload


def states_during(monkeypatch, folder, work):
    """A copy of the folder as a kill would leave it, before each file is put in place, renamed or deleted."""
    copies, numbers, copying = [], count(), []

    def watch(name):
        change = getattr(os, name)

        def changed(path, *others, **options):
            if not copying and (Path(path).is_relative_to(folder) or options.get("dir_fd")):
                copying.append(True)
                copies.append(shutil.copytree(folder, folder.parent / f"killed-{next(numbers)}"))
                copying.clear()
            return change(path, *others, **options)

        return changed

    with monkeypatch.context() as patch:
        for name in ("replace", "rename", "unlink"):
            patch.setattr(os, name, watch(name))
        work()
    return copies


def test_a_kill_at_any_write_of_extend_leaves_the_old_run_or_the_new(quoted, monkeypatch):
    states = states_during(
        monkeypatch, quoted.folder, lambda: factbound.extend(quoted.folder, "Coffee farming")
    )
    assert all(factbound.verify(folder).ok for folder in states)
    added = [len(factbound.open_report(folder).sections) - len(quoted.sections) for folder in states]
    assert added == sorted(added) and set(added) == {0, 1}


def test_a_kill_at_any_write_of_an_edit_or_its_undoing_leaves_the_old_run_or_the_new(quoted, monkeypatch):
    [old] = [claim for claim in quoted.claims if "14 seismometers" in claim.text]

    def work():
        factbound.edit(quoted.folder, old.id, "The observatory runs 14 seismometers.")
        factbound.undo(quoted.folder)

    states = states_during(monkeypatch, quoted.folder, work)
    assert all(factbound.verify(folder).ok for folder in states)
    edited = [old not in factbound.open_report(folder).claims for folder in states]
    assert [state for state, _ in groupby(edited)] == [False, True, False]
    assert edited == [last_step(folder) is not None for folder in states]


def test_a_kill_at_any_write_of_a_reports_end_leaves_a_run_to_resume(tmp_path, docs, monkeypatch):
    run = tmp_path / "run"
    states = states_during(monkeypatch, run, lambda: quoted_report(VOLCANO_QUESTION, docs, run))
    ending = [folder for folder in states if (folder / "report.html").exists()]
    assert any((folder / "report.json").exists() for folder in ending)
    for folder in ending:
        with pytest.raises(UsageError, match="no report yet"):
            factbound.verify(folder)
        assert factbound.resume(folder).status == "complete" and factbound.verify(folder).ok


def test_an_export_replaces_only_an_unchanged_export(quoted, tmp_path):
    file = factbound.export(quoted.folder, "md", tmp_path / "notes.md")
    assert factbound.export(quoted.folder, "md", file) == file
    file.write_text("My own notes.")
    with pytest.raises(UsageError, match="--overwrite"):
        factbound.export(quoted.folder, "md", file)
    assert file.read_text() == "My own notes."
    assert "Kessa" in factbound.export(quoted.folder, "md", file, overwrite=True).read_text()


def test_an_edited_report_is_not_exported_as_checked(quoted):
    stored = json.loads((quoted.folder / "report.json").read_text())
    stored["claims"][0]["text"] = "The volcano is harmless."
    (quoted.folder / "report.json").write_text(json.dumps(stored))
    with pytest.raises(UsageError, match="changed after its check"):
        factbound.export(quoted.folder, "docx")


def test_a_run_without_a_model_never_gains_one(tmp_path, docs):
    with serving(tmp_path / "runs", docs=[docs]) as client:
        settled(client, run := start(client, uploads=[upload(client, **{"kessa.md": VOLCANO})]))
    (folder := tmp_path / "runs" / run.rpartition("/")[2]).joinpath(UNFINISHED).touch()
    with ChatServer(play) as chat, serving(tmp_path / "runs", docs=[docs], chat=chat) as client:
        assert client.post(f"{run}/resume").status_code == 202
        assert settled(client, run)["status"] == "complete"
        assert client.post(
            "/api/ask", json={"question": "How many seismometers?", "run": folder.name}
        ).is_success
        (folder / UNFINISHED).touch()
        with_one = factbound.load_settings(
            model={"name": "scripted", "base_url": chat.url}, report=NO_BROWSER
        )
        assert factbound.resume(folder, settings=with_one).model is None
    assert not chat.requests


def test_delete_leaves_nothing_of_an_upload_and_its_id_is_not_used_again(tmp_path, docs):
    def traces():
        files = (file for place in (home(), tmp_path / "runs") for file in place.rglob("*") if file.is_file())
        return [file for file in files if b"zanzibar" in file.read_bytes().lower() or "setups" in file.parts]

    with serving(tmp_path / "runs", docs=[docs]) as client:
        secret = upload(client, **{"plan.md": VOLCANO.replace("Kessa", "Zanzibar")})
        run = start(client, "Why does the volcano erupt?", uploads=[secret], docs=["docs"])
        assert settled(client, run)["sources"] == ["docs", "plan.md"] and traces()
        assert client.delete(run).status_code == 204 and not traces()
        assert (again := start(client, "Why does the volcano erupt?")) != run
        assert client.delete(run).status_code == 404 and settled(client, again)["status"] == "complete"


def test_a_section_that_a_dead_server_was_adding_is_named(quoted, wider_docs):
    (own := quoted.folder.parent / ".server").mkdir()
    record = {
        "question": quoted.question,
        "created": "2027",
        "topic": "Farming",
        "sections": len(quoted.sections),
    }
    (own / "mine.json").write_text(json.dumps(record))
    with serving(quoted.folder.parent, docs=[wider_docs]) as client:
        found = client.get("/api/runs/mine").json()
    assert found["failed_topic"] == "Farming" and "“Farming” was not added" in found["error"]


def test_the_page_counts_unread_files_and_only_their_owner_sees_the_names(tmp_path, docs):
    (docs / "layoffs-plan.pdf").write_bytes(b"%PDF-1.4 damaged")
    report = quoted_report(VOLCANO_QUESTION, docs, tmp_path / "run")
    assert [unread.location for unread in report.unread] == ["layoffs-plan.pdf"]
    assert (
        "layoffs" not in report.html.read_text() + report.markdown
        and "report.json: 1" in report.html.read_text()
    )


async def test_with_no_source_an_assistant_reads_only_the_current_folder(tmp_path, docs, monkeypatch):
    mcp = pytest.importorskip("mcp")
    from factbound.app.mcp_tools import build_server

    (private := tmp_path / "private.md").write_text("The safe opens with 1234.")
    (docs / "link.md").symlink_to(private)
    async with mcp.Client(build_server(Offer(factbound.load_settings(), tmp_path / "runs"))) as client:

        async def ask(path):
            return await client.call_tool("ask", {"question": "How many seismometers?", "docs": [str(path)]})

        monkeypatch.chdir(docs)
        assert "14 seismometers" in (await ask("kessa.md")).content[0].text
        for path in (private, "../private.md", "link.md"):
            assert "not in this server's folders" in (await ask(path)).content[0].text
        monkeypatch.chdir("/")
        assert "no folder to read" in (await ask(private)).content[0].text


def test_ctrl_c_ends_the_server_without_a_traceback(tmp_path, docs):
    with ChatServer(lambda _: chat.closing.wait(), context=8192) as chat:
        words = ["serve", "--port", "0", "--docs", docs, "--model", "scripted", "--base-url", chat.url]
        with subprocess.Popen(
            [sys.executable, "-m", "factbound", *words], stderr=subprocess.PIPE, cwd=tmp_path, text=True
        ) as server:
            try:
                address = server.stderr.readline().split()[-1]
                with (
                    httpx2.Client(base_url=address, timeout=120, trust_env=False) as client,
                    client.stream("GET", f"{start(client)}/events") as events,
                ):
                    next(lines := events.iter_lines())
                    server.send_signal(signal.SIGINT)
                    assert "Traceback" not in server.stderr.read() and lines
            finally:
                server.kill()


def test_extend_reads_no_folder_that_the_server_does_not_offer(quoted, wider_docs, tmp_path):
    (wider_docs / "safe.md").write_text("# The safe\n\nThe safe of the volcano observatory opens with 1234.")
    (other := tmp_path / "other").mkdir()
    with serving(quoted.folder.parent, docs=[other]) as client:
        client.post("/api/runs/mine/extend", json={"topic": "The safe of the observatory"})
        settled(client, "/api/runs/mine")
    assert "1234" not in quoted.markdown
