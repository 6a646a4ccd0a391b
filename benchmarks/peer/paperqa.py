"""PaperQA2 on a folder of filings: from nothing to a first answer, and the pages that it finds."""

import hashlib
import json
import re
import shutil
import subprocess
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from benchmarks.peer.environments import embedding_server, installed, variables
from benchmarks.peer.meter import measured
from tests.support.chat_server import ChatServer, Request, Say

PACKAGES = ["paper-qa==2026.8.12", "fhlmi==0.45.3"]  # later ones lack a method that its agent calls
PROGRAM = Path(__file__).with_name("paperqa_program.py")


def first_answer(work: Path, docs: Path, question: str) -> dict:
    shutil.rmtree(work / "paperqa-index", ignore_errors=True)
    return _asked(work, docs, [question])[0]


def pages_found(work: Path, docs: Path, questions: Sequence[str]) -> list[list[tuple[str, int]]]:
    """For each question, every page of the ten chunks that it retrieves, before its model picks five."""
    files = {hashlib.md5(path.read_bytes()).hexdigest(): path.name for path in docs.iterdir()}

    def pages(shown: list[list[str]]) -> Iterator[tuple[str, int]]:
        for file, name in shown:
            first, last = map(int, name.rpartition(" pages ")[2].split("-"))
            yield from ((files[file], page) for page in range(first, last + 1))

    return [sorted(set(pages(row["shown"]))) for row in _asked(work, docs, questions)[1]]


def _asked(work: Path, docs: Path, questions: Sequence[str]) -> tuple[dict, list[dict]]:
    home, answers, log = work / "paperqa-environment", work / "paperqa-answers.txt", work / "paperqa.log"
    python = installed(home, PACKAGES)
    with ChatServer(_reply) as model, embedding_server(np.ndarray.tolist) as embedder:
        environment = variables(home, model.url, embedder.url)
        # So that neither compiling nor a cold disk counts against it.
        subprocess.run([python, "-c", "import paperqa"], env=environment, cwd=home, check=True)
        command = [python, "-P", PROGRAM, docs, work / "paperqa-index", answers, *questions]
        figures = measured(command, environment, log)
    rows = json.loads(answers.read_text("utf-8"))
    if any(row["status"] != "success" or not row["shown"] for row in rows):
        raise SystemExit(f"PaperQA2 did not answer every question: see {log}.")
    # It passes over a file that it cannot parse.
    unread = log.read_text("utf-8").count("skipping index for this file")
    counts = {"model_calls": len(model.requests), "texts_embedded": len(embedder.texts), "unread": unread}
    return figures | counts, rows


def _reply(request: Request) -> str | dict | Say:
    """It uses each tool once, with the question's own words, and finds every chunk relevant."""
    if request.tools:
        question = re.search(r"answer the question: (.*?)\n\nWhen the answer", request.text, re.S)[1]
        words = " ".join(re.findall(r"\w+", question.lower()))  # its search takes punctuation for syntax
        steps = [
            ("paper_search", {"query": words, "min_year": None, "max_year": None}),
            ("gather_evidence", {"question": question}),
            ("gen_answer", {}),
            ("complete", {"has_successful_answer": True}),
        ]
        return Say(calls=[steps[sum(message["role"] == "tool" for message in request.messages)]])
    if "in MLA Format" in request.last:
        return f"Filer {request.number}. Annual report. 2023."
    if "relevance_score" in request.text:
        return {"summary": " ".join(request.last.split()[:100]), "relevance_score": 5}
    return "The filing says so ({}).".format(re.search(r"pqac-\w+", request.last)[0])
