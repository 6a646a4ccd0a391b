"""Evidence tables with no model, against a key to 33 annual reports.

The key is model-labelled, from each filing's statements as pdftotext prints them, in millions of dollars
except per share. "a|b" accepts either: net income with or without minority interests. An empty field means
that the filing doesn't state the measure, so that "not found" is right.
"""

import argparse
import csv
import math
import sys
import time
from collections import Counter
from pathlib import Path

import factbound
from benchmarks import DATA
from factbound.core.extraction import EvidenceCell
from factbound.core.settings import home

FILINGS = DATA / "real" / "filings"
MAIN_MEASURES = 6  # the key's first; the others are reported one by one


def main(argv: list[str]) -> dict:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--part", choices=["tuning", "held out"])
    parser.add_argument("--first", type=int, help="only so many filings of each part")
    parser.add_argument("--afresh", action="store_true", help="forget finished cells, to time them")
    parser.add_argument("--model", help="a chat model, at OPENAI_BASE_URL")
    arguments = parser.parse_args(argv)
    if arguments.afresh:
        (home() / "cells.sqlite").unlink(missing_ok=True)
    with Path(__file__).with_name("key.csv").open(encoding="utf-8") as file:
        key = list(csv.DictReader(file))
    parts = [arguments.part] if arguments.part else ["tuning", "held out"]
    return {
        part: measure([row for row in key if row["part"] == part][: arguments.first], arguments.model)
        for part in parts
    }


def measure(key: list[dict[str, str]], model: str | None) -> dict:
    columns, seconds = list(key[0])[2:], []
    counts: dict[str, Counter[str]] = {}
    for wanted in key:
        started = time.process_time()
        (row,) = factbound.extract(columns, docs=FILINGS / f"{wanted['filing']}_10K.pdf", model=model).rows
        seconds.append(time.process_time() - started)
        for number, (column, cell) in enumerate(zip(columns, row.cells, strict=True)):
            outcome = _outcome(column, cell, wanted[column])
            counts.setdefault("six measures" if number < MAIN_MEASURES else column, Counter())[outcome] += 1
            if outcome != "right":
                quoted = [(each.page, each.row_label or each.quote[:200]) for each in cell.evidence[:1]]
                print(outcome, wanted["filing"], column, cell.text, cell.reason, quoted, file=sys.stderr)
    tenth = max(len(seconds) // 10, 1)
    cpu = {"first_tenth": round(sum(seconds[:tenth]), 1), "all": round(sum(seconds), 1)}
    return {"filings": len(key), **counts, "cpu_seconds": cpu}


def _outcome(column: str, cell: EvidenceCell, wanted: str) -> str:
    if not cell.evidence:
        return "not_found" if wanted else "right"
    if column.endswith("?"):
        return "right" if wanted.casefold() in cell.text.casefold() and len(cell.text) < 100 else "wrong"
    # A cash flow statement prints an expenditure as an outflow, and a discussion of it as an amount.
    value = abs(cell.value or 0) if "expenditures" in column else cell.value or 0
    scale = 1 if "per share" in column else 1e6
    accepted = [float(each) * scale for each in wanted.split("|") if each]
    return "right" if any(math.isclose(value, each, abs_tol=cell.step / 2) for each in accepted) else "wrong"
