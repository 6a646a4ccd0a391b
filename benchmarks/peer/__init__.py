"""Beside two peers, with one instant model and encoder. On Linux.

GPT Researcher writes a long report from a textbook, and PaperQA2 answers questions on a folder of filings.
"""

import argparse
import shutil
from collections.abc import Callable
from functools import partial
from pathlib import Path
from statistics import fmean
from typing import Any

from benchmarks import workspace
from benchmarks._stages import kept
from benchmarks.documents import REAL, questions
from benchmarks.peer import ours, paperqa, researcher

RESEARCHERS = {"peer": researcher.by_default, "peer_with_store": researcher.with_store}
ON_FILINGS = {"ours_on_filings": ours, "paperqa": paperqa}

Side = Callable[[str, Callable[[], Any]], Any]


def main(argv: list[str]) -> dict:
    parser = argparse.ArgumentParser(prog="python -m benchmarks peer", description=__doc__)
    add = parser.add_argument
    add("--peer", choices=["gpt-researcher", "paperqa"], help="only this comparison")
    add(
        "--only",
        choices=["ours", *RESEARCHERS, *ON_FILINGS],
        help="measure this side anew, and keep the rest",
    )
    add("--resume", action="store_true", help="keep the sides that were measured before")
    add("--filings", type=int, metavar="N", help="only the first N filings, and their questions")
    options, work = parser.parse_args(argv), workspace("peer")

    def side(name: str, measure: Callable[[], Any]) -> Any:
        again = name.partition("-")[0] == options.only if options.only else not options.resume
        return kept(work, name, measure, again=again)

    figures = {} if options.peer == "paperqa" else _on_the_book(work, side)
    return figures if options.peer == "gpt-researcher" else figures | _on_filings(work, side, options.filings)


def _on_the_book(work: Path, side: Side) -> dict:
    figures = {"ours": side("ours", partial(ours.cold_and_warm, work))}
    for name, measure in RESEARCHERS.items():
        figures[name] = side(name, partial(measure, work, figures["ours"]["cold"]["words"]))
    for run, own in figures["ours"].items():
        figures[f"vs_peer_{run}"] = _ratios(figures["peer"], own)
        figures[f"vs_store_{run}"] = _ratios(figures["peer_with_store"][run], own)
    return figures


def _on_filings(work: Path, side: Side, count: int | None) -> dict:
    files = sorted((REAL / "filings").glob("*.pdf"))[:count]
    (docs := work / f"filings-{len(files)}").mkdir(exist_ok=True)
    for file in files:
        if not (docs / file.name).exists():
            shutil.copyfile(file, docs / file.name)
    rows = [row for row in questions("filings") if row["pages"] and (docs / row["file"]).exists()]
    asked = [row["question"] for row in rows]
    figures = {
        name: side(f"{name}-{len(files)}", partial(program.first_answer, work, docs, asked[0]))
        for name, program in ON_FILINGS.items()
    }
    for name, program in ON_FILINGS.items():
        found = side(f"{name}-{len(files)}-pages", partial(_evidence, program.pages_found, work, docs, rows))
        figures[name] |= found
    ratios = _ratios(figures["paperqa"], figures["ours_on_filings"])
    return {"filings": len(files), "questions": len(rows), **figures, "vs_paperqa_cold": ratios}


def _evidence(pages_found: Callable, work: Path, docs: Path, rows: list[dict]) -> dict:
    """The mean share of a question's evidence pages that are among those shown."""
    shown = pages_found(work, docs, [row["question"] for row in rows])
    shares = [
        (row["part"], fmean((row["file"], page) in pages for page in set(row["pages"])))
        for row, pages in zip(rows, shown, strict=True)
    ]
    held_out = [share for part, share in shares if part == "held-out"]
    return {
        "evidence_pages": round(fmean(share for _, share in shares), 3),
        "held_out": round(fmean(held_out), 3) if held_out else None,
        "pages_shown": round(fmean(map(len, shown)), 1),
    }


def _ratios(peer: dict, own: dict) -> dict:
    return {
        "wall": round(peer["seconds"] / own["seconds"], 2),
        "cpu": round(peer["cpu_seconds"] / own["cpu_seconds"], 2),
    }
