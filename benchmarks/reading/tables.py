"""PDF tables against the cells that people labelled for the ICDAR 2013 table competition."""

import json
import re
import unicodedata
from collections import Counter
from itertools import pairwise
from pathlib import Path
from statistics import mean

from factbound.core.documents import Table
from factbound.reading import read_bytes

_NUMBER = re.compile(r"[-−–+<>($€£]*\.?\d[\d.,\s]*[%)*]*")
_YEAR = re.compile(r"(?:19|20)\d\d")


def measure(data: Path) -> dict:
    """F1 and bound for the files used in tuning, for every third, which was kept aside, and for all."""
    scores = []
    for line in (data / "real" / "tables.jsonl").read_text("utf-8").splitlines():
        truth = json.loads(line)
        document = read_bytes((data / "real" / "tables" / truth["file"]).read_bytes(), truth["file"])
        scores.append(score(truth["tables"], [block for block in document.blocks if block.kind == "table"]))
    tuning = [each for place, each in enumerate(scores) if place % 3 != 2]
    return {"tuning": summary(tuning), "held_out": summary(scores[2::3]), "all": summary(scores)}


def summary(scores: list[dict]) -> dict:
    return {
        "files": len(scores),
        "f1": round(mean(each["f1"] for each in scores), 3),
        "bound": round(sum(each["bound"] for each in scores) / sum(each["numbers"] for each in scores), 3),
    }


def score(labelled: list[dict], found: list[Table]) -> dict:
    """One file. A table's `columns` count as its first row, so a stacked head loses some pairs."""
    true = sum((neighbours(_labelled_grid(table["cells"])) for table in labelled), Counter())
    given = sum((neighbours(_found_grid(table)) for table in found), Counter())
    numbers = [(table["page"], *each) for table in labelled for each in _numbers(table["cells"])]
    return {
        "f1": 2 * (true & given).total() / max(true.total() + given.total(), 1),
        "numbers": len(numbers),
        "bound": sum(is_bound(*number, found) for number in numbers),
    }


def _plain(text: str) -> str:
    return re.sub(r"[\W_]", "", unicodedata.normalize("NFKC", text).lower()) or "-" * bool(text.strip())


def _labelled_grid(cells: list[dict]) -> dict:
    return {
        (y, x): (number, cell["text"])
        for number, cell in enumerate(cells)
        for y in range(cell["rows"][0], cell["rows"][1] + 1)
        for x in range(cell["columns"][0], cell["columns"][1] + 1)
        if cell["text"].strip()
    }


def _found_grid(table: Table) -> dict:
    rows = enumerate([table.columns, *table.rows])
    return {(y, x): ((y, x), text) for y, row in rows for x, text in enumerate(row) if text}


def neighbours(grid: dict) -> Counter:
    """Each cell's text with that of the next cell that has any, to its right and below it."""
    pairs = set()
    for axis in (0, 1):
        places = sorted(grid, key=lambda place: (place[axis], place[1 - axis]))
        pairs |= {(grid[a], grid[b], axis) for a, b in pairwise(places) if a[axis] == b[axis]}
    return Counter((_plain(a[1]), _plain(b[1]), axis) for a, b, axis in pairs if a != b)


def _numbers(cells: list[dict]) -> list[tuple[str, str, str]]:
    """Each number under a table's head, with its row's label and its lowest column heading."""
    grid = {place: text for place, (_, text) in _labelled_grid(cells).items()}
    top, left = min(y for y, _ in grid), min(x for _, x in grid)
    numbers = {
        (y, x): text for (y, x), text in grid.items() if y > top and x > left and _NUMBER.fullmatch(text)
    }
    body = min((y for (y, _), text in numbers.items() if not _YEAR.fullmatch(text)), default=10**6)
    return [
        (
            text,
            grid.get((y, left), ""),
            next((grid[up, x] for up in range(body - 1, -2, -1) if (up, x) in grid), ""),
        )
        for (y, x), text in numbers.items()
        if y >= body
    ]


def is_bound(page: int, number: str, label: str, heading: str, found: list[Table]) -> bool:
    number, label, heading = map(_plain, (number, label, heading))
    return any(
        _plain(text) == number and heading in _plain(column) and label in _plain(row[0])
        for table in found
        if table.page == page
        for row in table.rows
        for column, text in zip(table.columns, row, strict=True)
    )
