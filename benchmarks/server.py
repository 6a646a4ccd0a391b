"""Ten reports at once through `factbound serve`, while the run list and /retrieve are timed.

The model is scripted and answers at once, so the runs keep the server as busy as they can.
"""

import argparse
import asyncio
import os
import tempfile
import time
from collections.abc import Awaitable, Callable
from pathlib import Path

import httpx2
import numpy as np

from benchmarks import workspace
from benchmarks.search.load import HOST, server
from factbound import Library, load_settings
from tests.support.chat_server import ChatServer
from tests.support.running import EXAMPLES, VOLCANO_QUESTION, volcano_folder
from tests.support.scripted_roles import play

QUESTIONS = [
    "How does a solar cell turn light into electricity?",
    "What limits the output of a wind turbine?",
    "How safe is nuclear power?",
    "How has the cost of batteries changed?",
    "What are the life-cycle emissions of coal and gas?",
    "How do grids balance supply and demand?",
    "What does hydropower contribute to the world's electricity?",
    "How much land does each source of electricity need?",
    "Why do estimates of the cost of electricity differ?",
    "How reliable are solar and wind power?",
]
PAUSE = 0.05


def main(argv: list[str]) -> dict:
    parser = argparse.ArgumentParser(prog="python -m benchmarks server", description=__doc__)
    parser.add_argument("--depth", default="standard", choices=["quick", "standard", "deep"])
    parser.add_argument("--small", action="store_true", help="one short document, not the example library")
    arguments, work = parser.parse_args(argv), workspace("server")
    library = work / ("small" if arguments.small else "library")
    questions = [VOLCANO_QUESTION] * len(QUESTIONS) if arguments.small else QUESTIONS
    with Library(library, load_settings(library={"look_at_pictures": False})) as opened:
        opened.index(volcano_folder(work) if arguments.small else EXAMPLES)
    with tempfile.TemporaryDirectory() as runs, ChatServer(play, context=8192) as chat:
        options = ["--library", library, "--runs", Path(runs), "--model", "scripted", "--base-url", chat.url]
        with server(
            "factbound", "serve", *options, "--at-once", len(QUESTIONS), "--queue", 0, "--port"
        ) as port:
            return asyncio.run(_measure(port, questions, arguments.depth)) | {"cores": os.cpu_count()}


async def _measure(port: int, questions: list[str], depth: str) -> dict:
    async with httpx2.AsyncClient(base_url=f"http://{HOST}:{port}", timeout=600, trust_env=False) as client:

        async def order(question: str) -> httpx2.Response:
            return await client.post("/api/runs", json={"question": question, "depth": depth})

        async def timed(call: Callable[[int], Awaitable[httpx2.Response]]) -> list[float]:
            times: list[float] = []
            while not watching.done():
                before = time.perf_counter()
                (await call(len(times))).raise_for_status()
                times.append(1000 * (time.perf_counter() - before))
                await asyncio.sleep(PAUSE)
            return times

        await client.get("/api/runs")
        start = time.perf_counter()
        started = [reply.raise_for_status() for reply in await asyncio.gather(*map(order, questions))]
        before = time.perf_counter()
        refusal = await order("One too many?")
        refusal_ms = 1000 * (time.perf_counter() - before)
        watching = asyncio.gather(*(client.get(f"/api/runs/{each.json()['id']}/events") for each in started))
        listing, retrieving = await asyncio.gather(
            timed(lambda _: client.get("/api/runs")),
            timed(
                lambda n: client.post("/retrieve", json={"queries": [f"{questions[n % len(questions)]} {n}"]})
            ),
        )
        seconds = time.perf_counter() - start
        runs = (await client.get("/api/runs")).json()
    return {
        "runs": len(runs),
        "finished": sum(run["state"] == "finished" for run in runs),
        "complete": sum(run["status"] == "complete" for run in runs),
        "seconds": round(seconds, 1),
        "list_ms": _spread(listing),
        "retrieve_ms": _spread(retrieving),
        "past_the_queue": {"status": refusal.status_code, "ms": round(refusal_ms)},
    }


def _spread(times: list[float]) -> dict:
    middle, high, most = np.percentile(times, [50, 95, 100]).round().tolist()
    return {"requests": len(times), "p50": middle, "p95": high, "max": most}
