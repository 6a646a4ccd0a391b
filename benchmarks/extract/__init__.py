"""Evidence tables, against keys to 33 annual reports and five papers.

The keys are model-labelled, from each document as pdftotext prints it. Amounts are in millions of dollars,
except per share. "a|b" accepts either, as for net income with or without minority interests, and "a&b" needs
both. An empty field means that the document doesn't say, so that "not found" is right.
"""

import argparse
import csv
import math
import sys
import time
from collections import Counter
from itertools import islice
from pathlib import Path

import factbound
from benchmarks import DATA, relayed
from factbound.core.extraction import EvidenceCell
from factbound.core.settings import Settings, home

REAL = DATA / "real"
MAIN_COLUMNS = 6  # the key's first; the others are reported one by one


def main(argv: list[str]) -> dict:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--part", choices=["tuning", "held out", "papers"])
    parser.add_argument("--first", type=int, help="only so many filings of each part")
    parser.add_argument("--afresh", action="store_true", help="forget finished cells, to time them")
    parser.add_argument("--base-url", help="a model's server: it fills the cells, in place of no model")
    parser.add_argument("--model", default="relay")
    arguments = parser.parse_args(argv)
    if arguments.afresh:
        (home() / "cells.sqlite").unlink(missing_ok=True)
    settings = Settings()
    if arguments.base_url:
        settings = Settings(model=relayed(arguments.model, arguments.base_url))
    parts = [arguments.part] if arguments.part else ["tuning", "held out"]
    return {part: measure(dict(islice(key_of(part).items(), arguments.first)), settings) for part in parts}


def key_of(part: str) -> dict[Path, dict[str, str]]:
    """Each document's right answers, by column."""
    with (
        Path(__file__)
        .with_name("papers.csv" if part == "papers" else "key.csv")
        .open(encoding="utf-8") as file
    ):
        rows = list(csv.DictReader(file))
    if part == "papers":
        return {REAL / "long" / f"{row.pop('paper')}.pdf": row for row in rows}
    return {REAL / "filings" / f"{row.pop('filing')}_10K.pdf": row for row in rows if row.pop("part") == part}


def measure(key: dict[Path, dict[str, str]], settings: Settings) -> dict:
    seconds = []
    counts: dict[str, Counter[str]] = {}
    for path, wanted in key.items():
        started, columns = time.process_time(), list(wanted)
        (row,) = factbound.extract(columns, docs=path, settings=settings).rows
        seconds.append(time.process_time() - started)
        for number, (column, cell) in enumerate(zip(columns, row.cells, strict=True)):
            outcome = _outcome(column, cell, wanted[column])
            counts.setdefault("six columns" if number < MAIN_COLUMNS else column, Counter())[outcome] += 1
            if outcome != "right":
                quoted = [(each.page, each.row_label or each.quote[:200]) for each in cell.evidence[:1]]
                print(outcome, path.stem, column, cell.text, cell.reason, quoted, file=sys.stderr)
    tenth = max(len(seconds) // 10, 1)
    cpu = {"first_tenth": round(sum(seconds[:tenth]), 1), "all": round(sum(seconds), 1)}
    return {"documents": len(key), **counts, "cpu_seconds": cpu}


def _outcome(column: str, cell: EvidenceCell, wanted: str) -> str:
    if not cell.evidence:
        return "not_found" if wanted else "right"
    if column.endswith("?"):
        given = _letters(cell.text)
        named = all(any(_letters(name) in given for name in each.split("|")) for each in wanted.split("&"))
        return "right" if wanted and named and len(cell.text) < 100 * len(wanted.split("&")) else "wrong"
    # A cash flow statement prints an expenditure as an outflow, and a discussion of it as an amount.
    value = abs(cell.value or 0) if "expenditures" in column else cell.value or 0
    scale = 1 if "per share" in column else 1e6
    accepted = [float(each) * scale for each in wanted.split("|") if each]
    return "right" if any(math.isclose(value, each, abs_tol=cell.step / 2) for each in accepted) else "wrong"


def _letters(text: str) -> str:
    return "".join(filter(str.isalnum, text.casefold()))
