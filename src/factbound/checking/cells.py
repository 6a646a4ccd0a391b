"""A table's cell as a claim: its text under its column's and its row's labels."""

import re
from typing import NamedTuple

_BRACKETED = r"\((?:[^()]|\([^()]*\))*\)"
_CELL = re.compile(rf"((?:[^()]|{_BRACKETED})*?) ({_BRACKETED}): (.+)\.")


class CellClaim(NamedTuple):
    row: str
    column: str
    text: str


def cell_claim(row: str, column: str, text: str) -> str:
    return f"{column} ({row}): {text}."


def read_cell(claim: str) -> CellClaim | None:
    """The parts of what `cell_claim` wrote; None for any other sentence."""
    found = _CELL.fullmatch(claim) if "): " in claim else None
    return CellClaim(found[2][1:-1], found[1], found[3]) if found else None
