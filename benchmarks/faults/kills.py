"""`factbound report` killed at a random moment and resumed, against the same run left alone."""

import json
import random
import subprocess
import sys
import threading
import time
from collections import Counter

from benchmarks.faults.scene import TOPICS, Liar, content, serve_book
from factbound.api.reporting import report, resume
from factbound.core.settings import Settings
from tests.support.chat_server import ChatServer
from tests.support.running import NO_BROWSER
from tests.support.web_server import WebServer

LONGEST_DELAY = 0.3  # seconds between the chosen request and the kill


def trial(seed, scratch):
    question, pages = TOPICS[seed % len(TOPICS)]
    dice, liar, moment, chosen = random.Random(seed), Liar(), threading.Event(), [None]

    def count(request):
        if chosen[0] and len(site.requests) + len(chat.requests) >= chosen[0]:
            moment.set()

    with WebServer(count) as site, ChatServer(lambda r: count(r) or liar(r), context=32768) as chat:
        serve_book(site, pages)
        # With no cache by address, only the journal can spare a request.
        settings = Settings(model=chat.settings(), web=site.settings(cache_hours=0), report=NO_BROWSER)
        (config := scratch / f"{seed}.toml").write_text(_toml(settings))
        report(question, web=True, out=(whole := scratch / f"{seed}-whole"), settings=settings)
        needed = _take_requests(site, chat)

        # The moment is counted in requests, so that it is spread over the run however fast the machine is.
        chosen[0], folder = dice.randint(1, needed.total()), scratch / f"{seed}-killed"
        command = [sys.executable, "-m", "factbound", "report", question, "--config", config, "--out", folder]
        with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
            while not moment.wait(0.05) and process.poll() is None:
                pass
            time.sleep(dice.uniform(0, LONGEST_DELAY))
            alive = process.poll() is None
            process.kill()
        time.sleep(0.2)  # for requests that were on their way
        before, journaled = _take_requests(site, chat), _journaled(folder)
        resume(folder, settings=Settings())
        after = _take_requests(site, chat)
    return {
        "seed": seed,
        "killed": alive,
        "same_report": content(folder) == content(whole),
        "progress": round(before.total() / needed.total(), 2),
        "finished_repeated": sum(max(after[kind] + journaled[kind] - needed[kind], 0) for kind in needed),
        "in_flight": {kind: before[kind] - journaled[kind] for kind in needed},
    }


def _toml(settings):
    groups = settings.model_dump(mode="json", exclude_unset=True)
    return "\n".join(
        f"{group}.{key} = {json.dumps(value)}"
        for group, table in groups.items()
        for key, value in table.items()
    )


def _take_requests(site, chat):
    # A search is one step, however many pages of results it takes.
    steps = [request for request in site.requests if request.query.get("pageno", "1") == "1"]
    paths = [request.path for request in steps if request.path != "/robots.txt"]
    counts = Counter(model=len(chat.requests), search=paths.count("/search"))
    counts["page"] = len(paths) - counts["search"]
    site.requests.clear()
    chat.requests.clear()
    return counts


def _journaled(folder):
    lines = (folder / "journal.jsonl").read_text("utf-8").split("\n")[:-1]
    kinds = Counter(json.loads(line).get("kind") for line in lines)
    return Counter(model=kinds["model"], search=kinds["search"], page=kinds["page"] + kinds["picture"])


def figures(results):
    return {
        "kills": sum(result["killed"] for result in results),
        "same_report_after_resume": sum(result["killed"] and result["same_report"] for result in results),
        "finished_requests_repeated": sum(result["finished_repeated"] for result in results),
        "most_in_flight": {
            kind: max(each["in_flight"][kind] for each in results) for kind in results[0]["in_flight"]
        },
        "progress_at_kill": sorted(result["progress"] for result in results),
    }
