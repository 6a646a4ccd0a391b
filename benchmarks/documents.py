"""`ask` on real filings and long documents: the pages that it finds, its statuses, and a model's answers."""

import argparse
import asyncio
import json
import random
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from statistics import fmean, median
from typing import Any

import factbound
from benchmarks import DATA, relayed, workspace
from factbound.agent.scoring import is_correct
from factbound.core.settings import Settings
from factbound.models.chat import ChatModel
from factbound.runtime.concurrency import each
from factbound.runtime.journal import digest
from factbound.runtime.run import Run

REAL = DATA / "real"
SETS = ("filings", "long")
FIRST = 5
UNANSWERABLE = "Not answerable"

Row = dict[str, Any]


def main(argv: list[str]) -> dict:
    parser = argparse.ArgumentParser(prog="python -m benchmarks documents", description=__doc__)
    parser.add_argument("--set", action="append", choices=SETS, help="only this set")
    parser.add_argument("--part", choices=("tuning", "held-out"), help="every third document is held out")
    parser.add_argument("--again", action="store_true", help="forget the answers that are kept")
    parser.add_argument("--base-url", help="a model's server: it answers a sample, in place of no model")
    parser.add_argument("--judge-url", help="the judge's server, if it is another")
    parser.add_argument("--model", default="relay")
    parser.add_argument("--context-tokens", type=int, default=64_000)
    parser.add_argument("--sample", type=int, default=30, help="questions of each set that a model answers")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args(argv)
    work, figures = workspace("documents"), {}
    for path in work.glob("*.json") if options.again else ():
        path.unlink()
    for name in options.set or SETS:
        rows = [row for row in questions(name) if options.part in (None, row["part"])]
        if options.base_url:
            drawn = random.Random(options.seed).sample(rows, min(options.sample, len(rows)))
            figures[name] = asyncio.run(_judged(drawn, work, options))
            continue
        rows = [row | asyncio.run(_asked(row, work, Settings())) for row in rows]
        figures[name] = _figures(rows)
        for part in () if options.part else ("tuning", "held-out"):
            figures[name][part] = _figures([row for row in rows if row["part"] == part])
    return figures


def questions(name: str) -> Iterator[Row]:
    """Filings are asked of their whole folder, and a long document's questions of that document."""
    rows = [json.loads(line) for line in (REAL / f"{name}.jsonl").read_text("utf-8").splitlines()]
    held_out = sorted({row["file"] for row in rows})[2::3]
    for row in rows:
        docs = REAL / name if name == "filings" else REAL / name / row["file"]
        yield row | {"docs": docs, "part": "held-out" if row["file"] in held_out else "tuning"}


async def _asked(row: Row, work: Path, settings: Settings) -> Row:
    path = work / f"{digest([row['file'], row['question'], settings.model.name])}.json"
    if not path.exists():
        start = time.process_time()
        answer = await factbound.ask_async(row["question"], docs=row["docs"], settings=settings)
        kept = {
            "given": answer.answer,
            "status": answer.status,
            "removed": [(claim.text, claim.reason) for claim in answer.removed],
            "found": [(passage.location, passage.page) for passage in answer.passages[:FIRST]],
            "seconds": time.process_time() - start,
        }
        path.write_text(json.dumps(kept), "utf-8")
    return json.loads(path.read_text("utf-8"))


def _figures(rows: list[Row]) -> Row:
    answerable = [row for row in rows if row["answer"] != UNANSWERABLE]
    unanswerable = [row for row in rows if row["answer"] == UNANSWERABLE]
    shares = {
        "evidence_pages": [
            fmean([row["file"], page] in row["found"] for page in set(row["pages"]))
            for row in answerable
            if row["pages"]
        ],
        "right_file_first": [bool(row["found"]) and row["found"][0][0] == row["file"] for row in answerable],
        "answerable_no_evidence": [row["status"] == "no_evidence" for row in answerable],
        "answerable_complete": [row["status"] == "complete" for row in answerable],
        "unanswerable_complete": [row["status"] == "complete" for row in unanswerable],
    }
    return {
        "questions": len(rows),
        **{name: round(fmean(values), 3) for name, values in shares.items() if values},
        "median_cpu_seconds": round(median(row["seconds"] for row in rows), 2),
    }


async def _judged(rows: list[Row], work: Path, options: argparse.Namespace) -> Row:
    """To give no answer is right exactly where people found none."""
    model = relayed(options.model, options.base_url, options.context_tokens)
    judging = relayed(options.model, options.judge_url or options.base_url)
    answers = await each(lambda row: _asked(row, work, Settings(model=model)), rows, at_once=8)
    async with ChatModel(judging, Run()) as judge:

        async def right(row: Row, given: str) -> bool:
            if not given:
                return bool(row["answer"] == UNANSWERABLE)
            return await is_correct(row["question"], given, [str(row["answer"])], judge)

        judged = await asyncio.gather(*map(right, rows, (answer["given"] for answer in answers)))
    for row, answer, is_right in zip(rows, answers, judged, strict=True):
        if not is_right:
            print(
                f"{row['question']}\n  wanted: {row['answer']}\n  given: {answer['given']}", file=sys.stderr
            )
    return {"questions": len(rows), "right": round(fmean(judged), 3)}
