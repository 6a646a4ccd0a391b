"""Factbound through its command line, with a model named, so that every gate and hook runs."""

import math
import os
import shutil
import sys
from pathlib import Path
from unittest.mock import patch

import factbound
from benchmarks._written import prose
from benchmarks.harness import stage
from benchmarks.peer.meter import measured
from benchmarks.reports import BOOK, new_home
from factbound.core.claims import Verdict
from tests.support.chat_server import ChatServer


def cold_and_warm(work: Path) -> dict:
    shutil.rmtree(folder := work / "ours", ignore_errors=True)
    folder.mkdir()
    environment = os.environ | new_home(folder)
    with patch.multiple(stage, LATENCY=0, PROMPT_RATE=math.inf, OUTPUT_RATE=math.inf):
        return {run: _report(folder / run, environment) for run in ("cold", "warm")}


def _report(run: Path, environment: dict[str, str]) -> dict:
    with ChatServer(stage.Stage(), context=64_000) as model:
        command = [sys.executable, "-m", "factbound", "report", stage.QUESTION, "--docs", BOOK, "--out", run]
        figures = measured(
            [*command, "--model", "scripted", "--base-url", model.url], environment, run.with_suffix(".log")
        )
    report = factbound.open_report(run)
    return figures | {
        "words": sum(len(claim.text.split()) for claim in prose(report)),
        "model_calls": len(model.requests),
        "claims": len(report.claims),
        "unchecked": sum(claim.verdict is Verdict.UNCHECKED for claim in report.claims),
        "visuals": len(report.figures) + len(report.tables),
    }
