"""Reports during which a fifth of all model, search and page requests fail."""

import asyncio
import gzip
import json
import logging
import random
import threading
import traceback
from collections import Counter
from logging.handlers import BufferingHandler

from benchmarks.faults.scene import TOPICS, Liar, serve_book
from factbound.api.reporting import report_async
from factbound.core.errors import FactboundError
from factbound.core.settings import Settings
from tests.support.chat_server import DROP, ENDLESS, HANG, ChatServer, Fail, Say
from tests.support.running import NO_BROWSER
from tests.support.web_server import Reply, WebServer, article, redirect

FAILING = 0.2
PATIENCE_SECONDS = 2  # of one request, so that a silent server costs little
HUNG_SECONDS = 240
AT_ONCE = 4

MODEL_FAULTS = [
    Fail(429, headers={"Retry-After": "0.1"}),
    500,
    503,
    Fail(200, "The upstream provider failed."),
    Fail(502, b"<html>Bad gateway</html>"),
    DROP,
    HANG,
    ENDLESS,
    "I would be glad to help with that!",
    '<think>Let me see {"sections": [',
    '{"unexpected": true}',
    Say('{"title": "Cut o', finish="length"),
    Say(None),
]
LIMITED = Reply("Slow down", 429, {"Retry-After": "0.1"})
SEARCH_FAULTS = [LIMITED, Reply(status=500), Reply("<p>Wait</p>", 202), {"query": "?"}, "<html>", DROP, HANG]
CHALLENGE = article("Just a moment...", "Checking your browser before you go on.")
PAGE_FAULTS = [
    LIMITED,
    Reply(status=500),
    Reply(status=404),
    CHALLENGE,
    Reply(CHALLENGE, 403),
    Reply("<html><p>Cut", headers={"Content-Length": 9999}),
    Reply(gzip.compress(bytes(6_000_000)), headers={"Content-Encoding": "gzip"}),
    DROP,
    HANG,
    ENDLESS,
]


class Saboteur:
    """Whether a request fails depends on the seed, the request and how often it came: not on timing."""

    def __init__(self, seed):
        self._seed, self._seen, self._lock = seed, Counter(), threading.Lock()
        self.requests, self.failed = Counter(), Counter()

    def fault(self, kind, identity, faults):
        with self._lock:
            self._seen[identity] += 1
            dice = random.Random(f"{self._seed} {self._seen[identity]} {identity}")
            fails = dice.random() < FAILING
            self.requests[kind] += 1
            self.failed[kind] += fails
        return dice.choice(faults) if fails else None


async def trial(seed, folder):
    question, pages = TOPICS[seed % len(TOPICS)]
    saboteur, liar = Saboteur(seed), Liar()

    def model(request):
        return saboteur.fault("model", request.text, MODEL_FAULTS) or liar(request)

    def web(request):
        if request.path == "/search":
            return saboteur.fault("search", json.dumps(request.query), SEARCH_FAULTS)
        return saboteur.fault("page", request.path, [*PAGE_FAULTS, redirect(f"{forbidden.url}/secret")])

    result = {"seed": seed, "ending": "report", "supported": 0, "unchecked": 0, "false_as_supported": 0}
    with WebServer() as forbidden, WebServer(web) as site, ChatServer(model, context=32768) as chat:
        serve_book(site, pages)
        settings = Settings(
            model=chat.settings(timeout=PATIENCE_SECONDS),
            web=site.settings(timeout_seconds=PATIENCE_SECONDS, cache_hours=0, max_megabytes=5),
            report=NO_BROWSER,
        )
        try:
            work = report_async(question, web=True, out=folder, settings=settings)
            report = await asyncio.wait_for(work, HUNG_SECONDS)
        except TimeoutError:
            result["ending"] = "hang"
        except FactboundError as error:
            result |= {"ending": "error", "cause": str(error)}
        except Exception:  # noqa: BLE001 - these are what is being counted
            result |= {"ending": "traceback", "cause": traceback.format_exc()}
        else:
            verdicts = Counter(claim.verdict.value for claim in report.claims)
            false = [c.text for c in report.claims if c.text in liar.planted and c.verdict != "unchecked"]
            result |= {"status": report.status.value, "gaps": report.gaps, "false": false}
            result |= {"supported": verdicts["supported"], "unchecked": verdicts["unchecked"]}
            result["false_as_supported"] = len(false)
            if not (report.sections and verdicts["supported"] and (folder / "report.html").exists()):
                result["ending"] = "empty"
    counts = {"requests": saboteur.requests, "failed": saboteur.failed, "planted": len(liar.planted)}
    return result | counts | {"forbidden_requests": len(forbidden.requests)}


async def trials(seeds, scratch):
    """Each trial's result, and the errors that nobody caught, which asyncio would print."""
    stray = BufferingHandler(10**6)
    stray.setLevel(logging.ERROR)
    logging.getLogger("asyncio").addHandler(stray)
    turns = asyncio.Semaphore(AT_ONCE)

    async def in_turn(seed):
        async with turns:
            return await trial(seed, scratch / str(seed))

    try:
        results = await asyncio.gather(*map(in_turn, seeds))
    finally:
        logging.getLogger("asyncio").removeHandler(stray)
    return {"results": results, "stray": [record.getMessage() for record in stray.buffer]}


def figures(batches):
    results = [result for batch in batches for result in batch["results"]]
    endings = Counter(result["ending"] for result in results)
    asked, failed = (
        sum((Counter(each[key]) for each in results), Counter()) for key in ("requests", "failed")
    )
    totals = ("supported", "unchecked", "planted", "false_as_supported", "forbidden_requests")
    return {
        "runs": len(results),
        "reports": endings["report"],
        "complete": sum(result.get("status") == "complete" for result in results),
        "hangs": endings["hang"],
        "tracebacks": endings["traceback"] + sum(len(batch["stray"]) for batch in batches),
        "seeds_without_report": [result["seed"] for result in results if result["ending"] != "report"],
        **{name: sum(result[name] for result in results) for name in totals},
        "requests": dict(asked),
        "failed_share": {kind: round(failed[kind] / asked[kind], 3) for kind in asked},
    }
