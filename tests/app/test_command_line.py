"""What every command does with mistakes, interruptions and awkward text."""

import os
import subprocess
import sys
from importlib.metadata import version

import pytest

from factbound.app.cli import main
from factbound.app.terminal import printable
from tests.support.chat_server import ChatServer

QUESTION = "When did the Kessa volcano last erupt?"


@pytest.fixture(autouse=True)
def _elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_controls_are_dropped_but_no_space_or_joiner():
    assert printable("5\xa0km,\n1\u202f000\x1b[2J\u202e می\u200cرود") == "5 km, 1 000[2J می\u200cرود"


def test_the_version(capsys):
    with pytest.raises(SystemExit):
        main(["--version"])
    assert capsys.readouterr().out == f"factbound {version('factbound')}\n"


def test_an_empty_path_is_not_the_current_folder(docs, capsys):
    with pytest.raises(SystemExit):
        main(["ask", QUESTION, "--docs", ""])
    assert "--docs: the path is empty" in capsys.readouterr().err


def test_a_file_in_the_way_is_named(docs, capsys):
    assert main(["report", QUESTION, "--docs", "docs", "--out", "docs/kessa.md/run"]) == 1
    assert capsys.readouterr().err.endswith("factbound: docs/kessa.md/run: Not a directory.\n")


def test_a_report_that_stops_says_how_to_go_on(docs, tmp_path, capsys):
    assert main(["report", QUESTION, "--docs", "absent"]) == 2
    assert not (tmp_path / "reports").exists()
    with ChatServer([402], context=8192) as chat:
        assert (
            main(["report", QUESTION, "--docs", "docs", "--model", "scripted", "--base-url", chat.url]) == 1
        )
    assert "factbound resume reports/when-did-the-kessa-volcano-last-erupt\n" in capsys.readouterr().err


def test_an_unchecked_sentence_is_not_printed_as_cited(docs, capsys):
    with ChatServer(["Purple monkeys wash dishes."], context=8192) as chat:
        assert main(["ask", QUESTION, "--docs", "docs", "--model", "scripted", "--base-url", chat.url]) == 3
    assert capsys.readouterr().out.startswith("Purple monkeys wash dishes. (unchecked: ")


def test_a_reader_that_leaves_is_no_error_to_tell_of(docs):
    reading, writing = os.pipe()
    os.close(reading)
    command = [sys.executable, "-m", "factbound", "ask", QUESTION, "--docs", "docs"]
    ended = subprocess.run(command, stdout=writing, stderr=subprocess.PIPE, check=False)
    os.close(writing)
    assert (ended.returncode, b"pipe" in ended.stderr) == (1, False)


def test_an_index_that_could_read_nothing_is_not_done(tmp_path, capsys):
    (tmp_path / "broken.pdf").write_bytes(b"%PDF-1.7 and no more")
    assert main(["index", "broken.pdf", "--library", "library"]) == 3
    assert "Not read: broken.pdf" in capsys.readouterr().err
