import json
from dataclasses import dataclass
from pathlib import Path

import pytest

from factbound.app.cli import main
from tests.faults.tides import QUESTION, SETTINGS, fill
from tests.support.web_server import WebServer


@dataclass
class Outcome:
    status: int
    folder: Path
    output: str
    errors: str

    @property
    def report(self):
        return json.loads((self.folder / "report.json").read_text("utf-8"))

    @property
    def page(self):
        return (self.folder / "report.html").read_text("utf-8")

    @property
    def gaps(self):
        return " ".join(self.report["gaps"])

    def claims(self, verdict=None):
        return [claim for claim in self.report["claims"] if verdict in (None, claim["verdict"])]


@pytest.fixture
def site():
    with WebServer() as server:
        fill(server)
        yield server


@pytest.fixture(autouse=True)
def _in_a_folder_with_settings(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("factbound.toml").write_text(SETTINGS)


@pytest.fixture
def command(tmp_path, capsys):
    def run(*words):
        status = main([str(word) for word in words])
        return Outcome(status, tmp_path / "run", *capsys.readouterr())

    return run


@pytest.fixture
def report(command):
    """`factbound report` into ./run, from a site or a folder, with a scripted chat server or none."""

    def run(source, chat=None, *options, question=QUESTION):
        sources = source.options() if isinstance(source, WebServer) else ["--docs", source]
        model = ["--model", "scripted", "--base-url", chat.url] if chat else []
        return command("report", question, "--out", "run", *sources, *model, *options)

    return run
