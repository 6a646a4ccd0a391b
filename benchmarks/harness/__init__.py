"""A standard web report against a timed model, beside the paper's schedule and one request at a time."""

import argparse
import asyncio
import os
import tempfile
import time
from pathlib import Path

import factbound
from benchmarks import workspace
from benchmarks._stages import kept
from benchmarks.faults.scene import serve_book
from benchmarks.harness.gates import account
from benchmarks.harness.paper import run_schedule
from benchmarks.harness.script import QUESTION
from benchmarks.harness.stage import SLOTS, Stage
from benchmarks.reports import new_home, timed
from tests.support.chat_server import ChatServer
from tests.support.web_server import WebServer

RUNS = ("ours", "paper", "serial", "instant")


def main(argv: list[str]) -> dict:
    parser = argparse.ArgumentParser(prog="python -m benchmarks harness", description=__doc__)
    parser.add_argument("--only", choices=RUNS, help="measure one run anew, and stop")
    parser.add_argument("--resume", action="store_true", help="keep the runs that were measured before")
    parser.add_argument(
        "--gates", nargs="+", type=Path, metavar="RUN", help="only account for the gates of finished runs"
    )
    options = parser.parse_args(argv)
    if options.gates:
        return {str(folder): account(factbound.open_report(folder)) for folder in options.gates}
    work = workspace("harness")
    if options.only:
        return kept(work, options.only, lambda: _measure(options.only), again=True)
    ours, paper, serial, instant = (
        kept(work, run, lambda run=run: _measure(run), again=not options.resume) for run in RUNS
    )
    return ours | {
        "paper_seconds": paper["seconds"],
        "serial_seconds": serial["seconds"],
        # At most: all the local work, as if none of it overlapped a wait.
        "local_seconds": instant["seconds"],
        "local_share": round(instant["seconds"] / (ours["seconds"] - instant["seconds"]), 2),
        "vs_paper_schedule": round(paper["seconds"] / ours["seconds"], 2),
        "vs_serial": round(serial["seconds"] / ours["seconds"], 2),
    }


def _measure(run: str) -> dict:
    stage = Stage(instant=run == "instant")
    with ChatServer(stage, context=64_000) as model, WebServer(stage.delay_page) as site:
        serve_book(site)
        if run == "paper":
            start = time.monotonic()
            asyncio.run(run_schedule(model.url, site.url))
            return {"seconds": round(time.monotonic() - start, 1), "tokens": stage.tokens}
        with tempfile.TemporaryDirectory() as scratch:
            return _report(stage, model, site, Path(scratch), 1 if run == "serial" else SLOTS)


def _report(stage: Stage, model: ChatServer, site: WebServer, scratch: Path, concurrency: int) -> dict:
    # One loopback host stands for many sites, so the pause between requests to a host is off.
    (settings := scratch / "factbound.toml").write_text(
        f'[model]\nname = "scripted"\nbase_url = "{model.url}"\nconcurrency = {concurrency}\n'
        "[web]\nhost_delay_seconds = 0\n"
    )
    command = ["report", QUESTION, "--config", str(settings), "--out", str(scratch / "run"), *site.options()]
    seconds, _ = timed(command, os.environ | new_home(scratch))
    report = factbound.open_report(scratch / "run")
    stages = report.usage.stages
    tokens = {
        name: each.prompt_tokens + each.completion_tokens for name, each in stages.items() if each.model_calls
    }
    return {
        "seconds": seconds,
        "tokens": stage.tokens,
        "model_calls": report.usage.model_calls,
        "research_share": round(tokens["research"] / sum(tokens.values()), 2),
        "stage_tokens": tokens,
        "stage_calls": {name: usage.model_calls for name, usage in stages.items() if usage.model_calls},
        "gates": account(report),
        "sections": len(report.sections),
        "words": sum(len(claim.text.split()) for claim in report.claims),
        "visuals": len(report.figures) + len(report.tables),
        "stage_seconds": {
            name: round(usage.seconds) for name, usage in report.usage.stages.items() if usage.seconds
        },
    }
