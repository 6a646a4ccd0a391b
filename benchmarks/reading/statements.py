"""Numbers in the income statements, balance sheets and cash flow statements of ten annual reports.

`statements.csv` is a seeded sample of six numbers a statement, model-labelled from each page's plain text
without sight of the tables that were read: how the row's label begins, the year, and the signed amount.
"""

import csv
import math
from itertools import groupby
from pathlib import Path

from factbound.core.documents import Span
from factbound.reading import read_bytes


def measure(data: Path) -> dict:
    with Path(__file__).with_name("statements.csv").open(encoding="utf-8") as file:
        labels = list(csv.DictReader(file))
    wrong = []
    for name, own in groupby(labels, key=lambda label: label["file"]):
        document = read_bytes((data / "real" / "filings" / name).read_bytes(), name)
        cells = [span for span in document.spans() if span.value]
        wrong += [label for label in own if not any(_is_right(cell, label) for cell in cells)]
    return {"numbers": len(labels), "right": round(1 - len(wrong) / len(labels), 3), "wrong": wrong}


def _is_right(cell: Span, label: dict) -> bool:
    return (
        cell.page == int(label["page"])
        and cell.row_label.startswith(label["row"])
        and cell.value.period.endswith(label["year"])
        and math.isclose(cell.value.amount, float(label["amount"]))
    )
