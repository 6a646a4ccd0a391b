"""Runs each page's examples in order, at a reader's desk. A new example may need a file in `desk.py`."""

import argparse
import json
import re
import shlex
import shutil
import subprocess
import sys
import tomllib
from contextlib import ExitStack
from importlib.util import find_spec
from pathlib import Path

import pytest

import factbound
from factbound.app.cli import build_parser, main
from factbound.app.options import DONE, INCOMPLETE
from tests.release import desk, manual
from tests.support import lessons
from tests.support.chat_server import ChatServer
from tests.support.running import ROOT, VOLCANO_QUESTION
from tests.support.web_server import WebServer

EXTRAS = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]["optional-dependencies"]
PLACEHOLDERS = {
    "QUESTION": VOLCANO_QUESTION,
    "FOLDER": "notes",
    "FILE": "FILE.md",
}
# What a page takes to be there already, and the command that makes it.
PREPARED = {
    "RUN": "report 'How tall is Olympus Mons?' --docs notes --depth quick --out RUN",
    "reports/tides": "report 'How tall is Olympus Mons?' --docs notes --depth quick --out reports/tides",
    "mm-without-tools": "eval answers mmsearch --data mmsearch.jsonl --model M --tools none "
    "--out mm-without-tools",
}
# A provider named outright would be the real one.
ONLY_PARSED = ["--provider "]
if not find_spec("trl"):
    ONLY_PARSED += ["^train ", "--experts ", "--model agent"]
if not (find_spec("playwright") and shutil.which("chromium")):
    ONLY_PARSED += ["^eval ptah"]
# A model with random weights solves nothing.
FINDING_NOTHING = ["--experts ", "--model agent"]
ADDRESS_OPTIONS = ("--base-url", "--judge-url", "--url")
NOT_OURS = {"--mmproj"}

pages = pytest.mark.parametrize("page", manual.PAGES, ids=lambda page: page.name)


class Reader:
    def __init__(self, chat, stack):
        self.chat, self.stack = chat, stack
        self.names = {"factbound": factbound}
        self.served = self.upload = ""

    def sh(self, block):
        for program, *words in manual.commands(block):
            getattr(self, f"_{Path(program).name}")(words)

    def python(self, block):
        exec(block, self.names)

    def toml(self, block):
        Path("example.toml").write_text(block, "utf-8")
        factbound.load_settings("example.toml")

    def json(self, block):
        for server in json.loads(block).get("mcpServers", {}).values():
            build_parser().parse_args(server["args"])

    def text(self, block):
        """Output, or a file's layout."""

    def _factbound(self, words):
        build_parser().parse_args(words)
        line = " ".join(words)
        if any(re.search(pattern, line) for pattern in ONLY_PARSED):
            return None
        if words[0] == "serve":
            return self._serve(words)
        self._prepare(words)
        pairs = zip(["", *words], words, strict=False)
        words = [self.chat.url if a in ADDRESS_OPTIONS else PLACEHOLDERS.get(b, b) for a, b in pairs]
        expected = INCOMPLETE if any(pattern in line for pattern in FINDING_NOTHING) else DONE
        assert main([*words, *self._in_small(words)]) == expected, line
        return None

    def _in_small(self, words):
        if words[0] == "train" and not Path("tiny").exists():
            lessons.tiny_text_model(Path("tiny"))
        if words[0] in ("data", "train"):
            return [f"--set={change}" for change in (*lessons.SMALL, "model=tiny", "tree.nodes=3")]
        if "mmsearch" in words:
            return ["--data", "mmsearch.jsonl"]
        return ["--depth", "quick"] if words[:2] == ["eval", "drb"] else []

    def _prepare(self, names):
        for name in names:
            if name in PREPARED and not Path(name).exists():
                assert main(shlex.split(PREPARED[name])) == DONE

    def _serve(self, words):
        command = [sys.executable, "-m", "factbound", *words, "--port", "0"]
        server = self.stack.enter_context(subprocess.Popen(command, stderr=subprocess.PIPE, text=True))
        self.stack.callback(server.terminate)
        self.served = next(line for line in server.stderr if line.startswith("Serving on ")).split()[-1]

    def _curl(self, words):
        assert self.served
        words = [
            re.sub(r"^localhost:8000", self.served, word).replace("UPLOAD", self.upload) for word in words
        ]
        assert any(word.startswith(self.served) for word in words)
        command = ["curl", "--silent", "--fail-with-body", "--noproxy", "*", *words]
        done = subprocess.run(command, capture_output=True, text=True)
        assert done.returncode == 0, (words, done.stdout)
        if words[-1].endswith("/uploads"):
            self.upload = json.loads(done.stdout)["id"]

    def _torchrun(self, words):
        build_parser().parse_args(words[words.index("factbound") + 1 :])

    _accelerate = _torchrun

    def _pip(self, words):
        assert set(re.findall(r"[\[,](\w+)", words[-1])) <= set(EXTRAS)

    def _python3(self, words):
        assert words[:2] == ["-m", "venv"]

    def _pytest(self, words):
        """It is running."""


@pytest.mark.parametrize("page", [*filter(manual.examples, manual.PAGES)], ids=lambda page: page.name)
def test_the_examples_work(page, tmp_path, monkeypatch):
    with ChatServer(desk.reply, context=16_384) as chat, WebServer() as site, ExitStack() as stack:
        monkeypatch.chdir(desk.furnish(tmp_path, site, chat))
        reader = Reader(chat, stack)
        for language, block in manual.examples(page):
            getattr(reader, language)(block)


@pages
def test_links_lead_somewhere(page):
    for link in manual.links(page):
        if not link.startswith("https://"):
            path, _, anchor = link.partition("#")
            target = page.parent / (path or page.name)
            assert target.exists(), link
            assert not anchor or anchor in manual.anchors(target), link


def options_of(parser):
    for action in parser._actions:
        yield from action.option_strings
        if isinstance(action, argparse._SubParsersAction):
            for inner in action.choices.values():
                yield from options_of(inner)


@pages
def test_options_and_benchmarks_in_the_text_exist(page):
    code = " ".join(manual.inline_code(page))
    benchmarks = {path.stem for path in (ROOT / "benchmarks").iterdir()}
    assert set(re.findall(r"-m benchmarks ([a-z]+)", code)) <= benchmarks
    if page.name != "measurements.md":  # whose options are the benchmarks'
        assert set(re.findall(r"--[a-z][a-z-]+", code)) - NOT_OURS <= set(options_of(build_parser()))


def test_the_readme_leads_to_every_page():
    assert {f"docs/{page.name}" for page in manual.PAGES[1:]} <= set(manual.links(manual.PAGES[0]))
