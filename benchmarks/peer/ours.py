"""Factbound through its command line, with a model named, so that every gate and hook runs."""

import os
import shutil
import sys
from pathlib import Path

import factbound
from benchmarks import BOOK
from benchmarks._written import words_in
from benchmarks.harness.script import QUESTION, Script
from benchmarks.peer.meter import measured
from benchmarks.reports import new_home
from factbound.core.claims import Verdict
from tests.support.chat_server import ChatServer


def cold_and_warm(work: Path) -> dict:
    shutil.rmtree(folder := work / "ours", ignore_errors=True)
    folder.mkdir()
    environment = os.environ | new_home(folder)
    return {run: _report(folder / run, environment) for run in ("cold", "warm")}


def _report(run: Path, environment: dict[str, str]) -> dict:
    with ChatServer(Script(), context=64_000) as model:
        command = [sys.executable, "-m", "factbound", "report", QUESTION, "--docs", BOOK, "--out", run]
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
