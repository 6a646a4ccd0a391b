"""GPT Researcher's report on the textbook, by default and with its optional store."""

import base64
import json
import re
import shutil
import subprocess
from functools import partial
from itertools import cycle, islice
from pathlib import Path

from benchmarks import BOOK
from benchmarks.harness.script import QUESTION
from benchmarks.peer.environments import embedding_server, installed, variables
from benchmarks.peer.meter import measured
from tests.support.chat_server import ChatServer, Request

PACKAGES = ["gpt-researcher==0.15.1", "faiss-cpu"]
PROGRAM = Path(__file__).with_name("researcher_program.py")
QUERIES = [
    "composition and pressure of the atmospheres of Venus, Earth and Mars",
    "runaway greenhouse effect on Venus",
    "how Mars lost its atmosphere and how life changed Earth's",
]


def by_default(work: Path, words: int) -> dict:
    """It keeps nothing between runs, so one run is both its cold and its warm one."""
    return _report(work, "default", words)


def with_store(work: Path, words: int) -> dict:
    shutil.rmtree(store := work / "store", ignore_errors=True)
    return {run: _report(work, f"store-{run}", words, store) for run in ("cold", "warm")}


def _report(work: Path, name: str, words: int, *store: Path) -> dict:
    home = work / "environment"
    python, report = installed(home, PACKAGES), work / f"{name}.md"
    script = partial(_reply, words)
    embedder = embedding_server(lambda vector: base64.b64encode(vector.tobytes()).decode())
    with ChatServer(script, pages={"/v1/search": lambda: []}) as model, embedder:
        environment = variables(home, model.url, embedder.url) | _settings(model.url, embedder.url, words)
        # So that neither compiling nor a cold disk counts against it.
        subprocess.run([python, "-c", "import gpt_researcher"], env=environment, cwd=work, check=True)
        command = [python, "-P", PROGRAM, QUESTION, report, *store]
        figures = measured(command, environment, work / f"{name}.log")
    written = len(report.read_text("utf-8").split())
    if written < words:  # It answers most failures with an empty report and status 0.
        raise SystemExit(f"The peer wrote only {written} words: see {work / name}.log.")
    return figures | {
        "words": written,
        "model_calls": len(model.requests),
        "texts_embedded": len(embedder.texts),
    }


def _settings(model: str, embedder: str, words: int) -> dict[str, str]:
    return {
        "DOC_PATH": str(BOOK),
        "TOTAL_WORDS": str(words),
        **dict.fromkeys(["FAST_LLM", "SMART_LLM", "STRATEGIC_LLM"], "openai:scripted"),
        "EMBEDDING": "openai:minilm",
        "EMBEDDING_KWARGS": json.dumps({"openai_api_base": embedder, "check_embedding_ctx_length": False}),
        # It searches the web even for local documents.
        "RETRIEVER": "custom",
        "RETRIEVER_ENDPOINT": f"{model}/search",
    }


def _reply(words: int, request: Request) -> str | dict:
    if "agent_role_prompt" in request.text:
        return {"server": "Astronomy agent", "agent_role_prompt": "You are an astronomer."}
    if re.search(r"Write \d+ search queries", request.text):
        return json.dumps(QUERIES)
    passages = request.last.rpartition("Using the above information")[0]
    return " ".join(islice(cycle(passages.split()), words))
