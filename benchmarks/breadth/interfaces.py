"""The same jobs by four ways in. Each runs in other processes, and lacks the methods that it does not offer.

A command pays for its start-up every time. The other three are one process, which pays in its first job.
"""

import json
import os
import re
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryFile

import httpx2
import mcp
from anyio.from_thread import start_blocking_portal

import factbound
from benchmarks.search.load import HOST, server
from factbound.harness.plan import Plan

MODEL = "scripted"
_NO_WORDS = re.compile(r"\x1b\[[\d;?]*[a-zA-Z]|[\u2800-\u28ff]")  # escape codes, and a spinner's dots


class Interface:
    """Reports go to `runs`. Every job names local sources, so none reaches the web."""

    def __init__(self, docs: Path, scratch: Path, model_url: str) -> None:
        self.docs, self.scratch, self.model_url = docs, scratch, model_url
        self.runs, self.library = scratch / "runs", scratch / "library"
        self.runs.mkdir()
        self.heard: list[float] = []  # when progress was shown

    def start(self, stack: ExitStack) -> None:
        pass

    def new_run(self) -> Path:
        return self.runs / f"run-{len(list(self.runs.iterdir()))}"

    @property
    def model_options(self) -> list[str]:
        return ["--model", MODEL, "--base-url", self.model_url]


class CommandLine(Interface):
    def run(self, *arguments: object) -> str:
        command = [sys.executable, "-m", "factbound", *map(str, arguments)]
        screen, terminal = os.openpty()
        streams = {"stderr": terminal, "env": os.environ | {"TERM": "xterm"}, "cwd": self.scratch}
        with TemporaryFile() as output, subprocess.Popen(command, stdout=output, **streams) as process:
            os.close(terminal)
            shown = self._watch(screen)
            if process.wait() not in (0, 3):
                raise SystemExit(f"factbound {arguments[0]} failed: {' '.join(shown[-10:])}")
            output.seek(0)
            return output.read().decode()

    def _watch(self, screen: int) -> list[str]:
        """What a terminal shows until the command ends. Only new words are progress: a spinner is none."""
        shown = [""]
        with open(screen, "rb", buffering=0) as stream, suppress(OSError):
            while chunk := stream.read(65_536):
                for line in _NO_WORDS.sub("", chunk.decode(errors="ignore")).splitlines():
                    if line.strip() not in ("", shown[-1]):
                        shown.append(line.strip())
                        self.heard.append(time.time())
        return shown

    def read(self) -> str:
        return self.run("read", self.docs)

    def extract(self, columns: Sequence[str]) -> dict:
        options = [f"--column={column}" for column in columns]
        return json.loads(self.run("extract", *options, "--docs", self.docs, "--json"))

    def report(self, question: str, *, model: bool = False, plan: Path | None = None) -> Path:
        options = [*(self.model_options if model else ()), *(("--plan", plan) if plan else ())]
        self.run("report", question, "--docs", self.docs, "--out", run := self.new_run(), *options)
        return run

    def resume(self, run: Path) -> None:
        self.run("resume", run)

    def extend(self, run: Path, topic: str) -> None:
        self.run("extend", run, topic)

    def export(self, run: Path, to: str) -> bytes:
        return Path(
            self.run("export", run, "--to", to, "--out", self.scratch / "exports").strip()
        ).read_bytes()

    def ask(self, question: str) -> dict:
        return json.loads(self.run("ask", question, "--docs", self.docs, "--json"))

    def verify_run(self, run: Path) -> dict:
        return json.loads(self.run("verify", run, "--json"))

    def verify_report(self, file: Path) -> dict:
        return json.loads(self.run("verify", file, "--docs", self.docs, "--json"))

    def verify_claims(self, file: Path) -> dict:
        return json.loads(self.run("verify", "--claims", file, "--json"))

    def index(self) -> None:
        self.run("index", self.docs, "--library", self.library)

    def search(self, text: str = "", *, image: Path | None = None, images: bool = False) -> list[dict]:
        options = [*(("--image", image) if image else (text,)), *["--images"] * images]
        return json.loads(self.run("search", *options, "--library", self.library, "--json"))


class Python(Interface):
    def start(self, stack: ExitStack) -> None:
        self._process = stack.enter_context(ProcessPoolExecutor(1, get_context("spawn")))
        self._process.submit(int).result()

    def _call(self, name: str, *arguments: object, **keywords: object):
        result, heard = self._process.submit(_in_python, name, arguments, keywords).result()
        self.heard += heard
        return result

    def extract(self, columns: Sequence[str]) -> dict:
        return self._call("extract", columns, docs=self.docs)

    def edit(self, run: Path, claim: str, text: str) -> None:
        self._call("edit", run, claim, text)

    def undo(self, run: Path) -> None:
        self._call("undo", run)

    def report(self, question: str, *, model: bool = False, plan: Path | None = None) -> Path:
        named = {"model": MODEL, "base_url": self.model_url} if model else {}
        self._call("report", question, docs=self.docs, out=(run := self.new_run()), plan=plan, **named)
        return run

    def resume(self, run: Path) -> None:
        self._call("resume", run)

    def extend(self, run: Path, topic: str) -> None:
        self._call("extend", run, topic)

    def export(self, run: Path, to: str) -> bytes:
        return self._call("export", run, to, self.scratch / "exports").read_bytes()

    def ask(self, question: str) -> dict:
        return self._call("ask", question, docs=self.docs)

    def verify_run(self, run: Path) -> dict:
        return self._call("verify", run)

    def verify_report(self, file: Path) -> dict:
        return self._call("verify", file, docs=self.docs)

    def search(self, text: str) -> list[dict]:
        return self._process.submit(_search_in_python, self.library, text).result()


def _in_python(name: str, arguments: tuple, keywords: dict) -> tuple[object, list[float]]:
    function, heard = getattr(factbound, name), []
    if name not in ("export", "undo"):  # they take no listener
        keywords["listener"] = lambda _: heard.append(time.time())
    result = function(*arguments, **keywords)
    return result if isinstance(result, Path) else result.model_dump(mode="json"), heard


def _search_in_python(folder: Path, text: str) -> list[dict]:
    with factbound.Library(folder) as library:
        return [hit.as_json() for hit in library.search(text)]


class Http(Interface):
    def start(self, stack: ExitStack) -> None:
        sources = [
            "--docs",
            self.docs,
            "--runs",
            self.runs,
            *["--library", self.library] * self.library.exists(),
        ]
        port = stack.enter_context(server("factbound", "serve", *sources, *self.model_options, "--port"))
        self._client = stack.enter_context(
            httpx2.Client(base_url=f"http://{HOST}:{port}", timeout=900, trust_env=False)
        )
        self._choices = {"docs": [self.docs.name], "model": ""}

    def _post(self, path: str, **body: object):
        return self._client.post(path, json=body).raise_for_status().json()

    def _followed(self, method: str, path: str, body: dict | None = None) -> dict:
        """The last of its events."""
        with self._client.stream(method, path, json=body, headers={"Accept": "text/event-stream"}) as reply:
            for line in reply.raise_for_status().iter_lines():
                if line.startswith("event: "):
                    self.heard.append(time.time())
                    data = []
                elif line.startswith("data: "):
                    data.append(line.removeprefix("data: "))
        return json.loads("\n".join(data))

    def _finished(self, started: dict) -> Path:
        self._followed("GET", f"/api/runs/{started['id']}/events")
        return self.runs / started["id"]

    def extract(self, columns: Sequence[str]) -> dict:
        return self._followed("POST", "/api/extract", self._choices | {"columns": columns})

    def edit(self, run: Path, claim: str, text: str) -> None:
        self._post(f"/api/runs/{run.name}/edit", target=claim, text=text)

    def undo(self, run: Path) -> None:
        self._post(f"/api/runs/{run.name}/undo")

    def view(self, run: Path, span: str) -> dict:
        """What the web page fetches to show a span in its PDF."""
        source, _, place = span.partition(".")
        path, scope = f"/api/sources/{source}", {"run": run.name}
        view = self._client.get(path, params=scope | {"span": place}).raise_for_status().json()
        self._client.get(f"{path}/pages/{view['page']}", params=scope).raise_for_status()
        return view

    def report(self, question: str, *, model: bool = False, plan: Path | None = None) -> Path:
        order = self._choices | {"question": question, "model": MODEL * model}
        order |= {"plan": Plan.model_validate_json(plan.read_bytes()).model_dump()} if plan else {}
        return self._finished(self._post("/api/runs", **order))

    def resume(self, run: Path) -> None:
        self._finished(self._post(f"/api/runs/{run.name}/resume"))

    def extend(self, run: Path, topic: str) -> None:
        self._finished(self._post(f"/api/runs/{run.name}/extend", topic=topic))

    def export(self, run: Path, to: str) -> bytes:
        return self._client.get(f"/api/runs/{run.name}/export/{to}").raise_for_status().content

    def ask(self, question: str) -> dict:
        return self._followed("POST", "/api/ask", self._choices | {"question": question})

    def verify_run(self, run: Path) -> dict:
        return self._post(f"/api/runs/{run.name}/verify")

    def verify_report(self, file: Path) -> dict:
        return self._followed("POST", "/api/verify", self._choices | {"text": file.read_text("utf-8")})

    def search(self, text: str) -> list[dict]:
        return self._post("/api/search", text=text)

    def retrieve(self, queries: Sequence[str]) -> list[list[dict]]:
        return self._post("/retrieve", queries=queries)["result"]


class Mcp(Interface):
    """Its server has one model or none, so only reports with none are timed."""

    def start(self, stack: ExitStack) -> None:
        arguments = ["-m", "factbound", "mcp", "--runs", str(self.runs)]
        command = mcp.StdioServerParameters(command=sys.executable, args=arguments, env=dict(os.environ))
        self._portal = stack.enter_context(start_blocking_portal())
        self._client = stack.enter_context(self._portal.wrap_async_context_manager(mcp.Client(command)))

    def _call(self, tool: str, **arguments: object):
        async def hear(*_: object) -> None:
            self.heard.append(time.time())

        given = json.loads(json.dumps(arguments, default=str))
        reply = self._portal.call(partial(self._client.call_tool, tool, given, progress_callback=hear))
        if reply.is_error:
            raise SystemExit(f"The tool {tool} failed: {reply.content[0].text}")
        return reply.structured_content

    def report(self, question: str) -> Path:
        return Path(self._call("report", question=question, docs=[self.docs])["run"])

    def ask(self, question: str) -> dict:
        return self._call("ask", question=question, docs=[self.docs])

    def verify_run(self, run: Path) -> dict:
        return self._call("verify", run=run)

    def search(self, text: str) -> list[dict]:
        return self._call("search", text=text, library=self.library)["result"]


@contextmanager
def opened(kind: type[Interface], docs: Path, scratch: Path, model_url: str) -> Iterator[Interface]:
    with ExitStack() as stack:
        (interface := kind(docs, scratch, model_url)).start(stack)
        yield interface
