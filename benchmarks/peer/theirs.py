"""GPT Researcher in an environment of its own, with every address pointed at loopback."""

import base64
import json
import re
import shutil
import subprocess
import venv
from functools import partial
from itertools import cycle, islice
from pathlib import Path

from benchmarks import BOOK
from benchmarks.harness.script import QUESTION
from benchmarks.peer.meter import measured
from factbound.models.local import text_encoder
from tests.support.chat_server import ChatServer, Request
from tests.support.embedding_server import EmbeddingServer

PACKAGES = ["gpt-researcher==0.15.1", "faiss-cpu"]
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
    _install(home)
    python, report = home / "bin" / "python", work / f"{name}.md"
    text_encoder().encode_passages(["Loaded before the clock starts."])
    script = partial(_reply, words)
    with ChatServer(script, pages={"/v1/search": lambda: []}) as model, EmbeddingServer(_embed) as embedder:
        environment = _environment(home, model.url, embedder.url) | {"TOTAL_WORDS": str(words)}
        # So that neither compiling nor a cold disk counts against it.
        subprocess.run([python, "-c", "import gpt_researcher"], env=environment, cwd=work, check=True)
        command = [python, "-P", Path(__file__).with_name("their_program.py"), QUESTION, report, *store]
        figures = measured(command, environment, work / f"{name}.log")
    written = len(report.read_text("utf-8").split())
    if written < words:  # It answers most failures with an empty report and status 0.
        raise SystemExit(f"The peer wrote only {written} words: see {work / name}.log.")
    return figures | {
        "words": written,
        "model_calls": len(model.requests),
        "texts_embedded": len(embedder.texts),
    }


def _install(home: Path) -> None:
    installed = home / "installed.txt"
    if not installed.exists() or installed.read_text("utf-8").split() != PACKAGES:
        venv.create(home, with_pip=True, clear=True)
        subprocess.run([home / "bin" / "pip", "install", "--quiet", "--no-compile", *PACKAGES], check=True)
        installed.write_text("\n".join(PACKAGES), "utf-8")


def _environment(home: Path, model: str, embedder: str) -> dict[str, str]:
    """Nothing is inherited, so no key of the user's can switch a service on."""
    return {
        "HOME": str(home),
        "LANG": "C.UTF-8",
        "DOC_PATH": str(BOOK),
        "OPENAI_API_KEY": "none",
        "OPENAI_BASE_URL": model,
        **dict.fromkeys(["FAST_LLM", "SMART_LLM", "STRATEGIC_LLM"], "openai:scripted"),
        "EMBEDDING": "openai:minilm",
        "EMBEDDING_URL": embedder,
        "EMBEDDING_KWARGS": json.dumps({"openai_api_base": embedder, "check_embedding_ctx_length": False}),
        # It searches the web even for local documents.
        "RETRIEVER": "custom",
        "RETRIEVER_ENDPOINT": f"{model}/search",
        # It would download these; one of its own packages holds copies.
        "TIKTOKEN_CACHE_DIR": str(
            next(home.glob("lib/*/site-packages/litellm/litellm_core_utils/tokenizers"))
        ),
        "LITELLM_LOCAL_MODEL_COST_MAP": "True",
        "DO_NOT_TRACK": "true",
    }


def _reply(words: int, request: Request) -> str | dict:
    if "agent_role_prompt" in request.text:
        return {"server": "Astronomy agent", "agent_role_prompt": "You are an astronomer."}
    if re.search(r"Write \d+ search queries", request.text):
        return json.dumps(QUERIES)
    passages = request.last.rpartition("Using the above information")[0]
    return " ".join(islice(cycle(passages.split()), words))


def _embed(texts: list[str]) -> tuple[int, dict]:
    """Factbound's own encoder, on every core, in the compact form that the client asks for."""
    vectors = text_encoder().encode_passages(texts)
    rows = [
        {"index": n, "embedding": base64.b64encode(each.tobytes()).decode()} for n, each in enumerate(vectors)
    ]
    return 200, {"data": rows}
