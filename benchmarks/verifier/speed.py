"""Claims a second through `factbound verify`, with nothing cached, and the same model in transformers."""

import json
import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

from benchmarks import DATA
from benchmarks.verifier import labelled, textbook
from factbound.models.local.entailment import BASE, entail

CLAIMS = 150  # of each set
REPORT_SIZES = (100, 500)
CHAPTERS = ("07", "08", "09", "10")  # the reports are on the inner planets; all pages are searched
PEER_PAIRS = 24


def measure() -> dict[str, Any]:
    figures: dict[str, Any] = {}
    rows, draw = labelled.rows(), random.Random(0)
    entail([("Prepared.", "Prepared.")])
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        (folder / "factbound.toml").write_text("[checking]\ncache = false\n")
        for name in ("wice", "attributionbench"):
            sample = draw.sample([row for row in rows if row["set"] == name], CLAIMS)
            (folder / "claims.jsonl").write_text("\n".join(map(json.dumps, sample)))
            figures[f"{name}_claims_per_second"] = round(
                CLAIMS / _seconds(folder, "--claims", "claims.jsonl"), 1
            )
        docs = str(DATA / "astronomy" / "docs")
        chapters = [
            span
            for span in textbook.sentences()
            if textbook.pages()[span.source].source.location.startswith(CHAPTERS)
        ]
        for size in (1, *REPORT_SIZES):  # the first run reads the documents
            # Words are put in front, so that no sentence is a quotation.
            sentences = [f"In fact, {span.text}" for span in draw.sample(chapters, size)]
            (folder / "report.md").write_text("\n\n".join(sentences), "utf-8")
            seconds = _seconds(folder, "report.md", "--docs", docs)
            figures |= {f"report_of_{size}_seconds": round(seconds, 1)} if size > 1 else {}
    return figures | _beside_transformers(draw.sample(rows, PEER_PAIRS))


def _seconds(folder: Path, *arguments: str) -> float:
    """Start-up and loading the model are included."""
    started = time.perf_counter()
    done = subprocess.run(
        [sys.executable, "-m", "factbound", "verify", *arguments], cwd=folder, capture_output=True
    )
    if done.returncode not in (0, 3):
        raise RuntimeError(done.stderr.decode())
    return time.perf_counter() - started


def _beside_transformers(rows: list[dict[str, Any]]) -> dict[str, float]:
    import torch
    import transformers

    pairs = [(" ".join(row["evidence"].split()[:110]), row["claim"]) for row in rows]
    tokenizer = transformers.AutoTokenizer.from_pretrained(BASE.name)
    model = transformers.AutoModelForSequenceClassification.from_pretrained(BASE.name, dtype=torch.float32)

    def theirs(some: list[tuple[str, str]]) -> None:
        with torch.inference_mode():
            for pair in some:
                model(**tokenizer(*pair, return_tensors="pt", truncation=True))

    figures = {}
    for name, run in (("pairs_per_second", entail), ("transformers_pairs_per_second", theirs)):
        run(pairs[:2])
        started = time.perf_counter()
        run(pairs)
        figures[name] = round(len(pairs) / (time.perf_counter() - started), 1)
    return figures
