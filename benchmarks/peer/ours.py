"""Factbound through its command line, with a model named, so that every gate and hook runs."""

import os
import re
import shutil
import sys
from collections.abc import Sequence
from pathlib import Path
from unittest.mock import patch

import factbound
from benchmarks import BOOK
from benchmarks._written import words_in
from benchmarks.documents import FIRST
from benchmarks.harness.script import QUESTION, Script
from benchmarks.peer.meter import measured
from benchmarks.reports import new_home
from factbound.core.claims import Verdict
from factbound.core.settings import Settings
from tests.support.chat_server import ChatServer, Request
from tests.support.scripted_roles import as_answer, play

FACTBOUND = [sys.executable, "-m", "factbound"]
EARLIER_QUESTION = "How do stars of different masses live and die?"


def cold_and_warm(work: Path) -> dict:
    """The warm run's home has seen only a brief on another subject."""
    cold, warm = (_environment(work / f"ours-{run}") for run in ("cold", "warm"))
    earlier = [*FACTBOUND, "report", EARLIER_QUESTION, "--docs", BOOK, "--out", "earlier"]
    measured(earlier, warm, work / "ours-warm" / "earlier.log")
    return {
        "cold": _report(work / "ours-cold" / "run", cold),
        "warm": _report(work / "ours-warm" / "run", warm),
    }


def first_answer(work: Path, docs: Path, question: str) -> dict:
    environment = _environment(folder := work / "ours-filings")
    with ChatServer(_answer, context=64_000) as model:
        command = [
            *FACTBOUND,
            "ask",
            question,
            "--docs",
            docs,
            "--model",
            "scripted",
            "--base-url",
            model.url,
        ]
        return measured(command, environment, folder / "ask.log") | {"model_calls": len(model.requests)}


def pages_found(work: Path, docs: Path, questions: Sequence[str]) -> list[list[tuple[str, int]]]:
    """For each question, the pages of the first five passages, with no model."""
    with patch.dict(os.environ, FACTBOUND_HOME=str(work / "ours-filings" / "home")):
        answers = [factbound.ask(question, docs=docs, settings=Settings()) for question in questions]
    return [sorted({(each.location, each.page) for each in answer.passages[:FIRST]}) for answer in answers]


def _answer(request: Request) -> object:
    """The longest span that it is shown, which must then be checked."""
    if not request.text.startswith("Answer the user's question"):
        return play(request)
    shown = re.findall(r"\[(s\d+)\] ([^\[\n|]+)", request.text.partition(request.messages[0]["content"])[2])
    handle, text = max(shown, key=lambda span: len(span[1]))
    return as_answer(request, f"Notably, {text.strip()} [{handle}]")


def _environment(folder: Path) -> dict[str, str]:
    """A new home. Like the peers, it may keep its compiled modules."""
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    return os.environ | new_home(folder) | {"PYTHONDONTWRITEBYTECODE": ""}


def _report(run: Path, environment: dict[str, str]) -> dict:
    with ChatServer(Script(), context=64_000) as model:
        command = [*FACTBOUND, "report", QUESTION, "--docs", BOOK, "--out", run]
        figures = measured(
            [*command, "--model", "scripted", "--base-url", model.url], environment, run.with_suffix(".log")
        )
    report = factbound.open_report(run)
    return figures | {
        "words": words_in(report),
        "model_calls": len(model.requests),
        "claims": len(report.claims),
        "unchecked": sum(claim.verdict is Verdict.UNCHECKED for claim in report.claims),
        "visuals": len(report.figures) + len(report.tables),
    }
