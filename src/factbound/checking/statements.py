"""What the checker is asked, and what it answers. A cell of a table is asked as a sentence."""

import re
from dataclasses import dataclass
from typing import Literal, NamedTuple

from factbound.core.claims import Verdict
from factbound.core.documents import Span

Kind = Literal["fact", "analysis", "framing"]


@dataclass(frozen=True, slots=True)
class Statement:
    text: str
    cited: tuple[Span, ...] = ()
    kind: Kind = "fact"  # what the writer calls it, which is checked too
    premises: tuple[str, ...] = ()  # the supported claims that an analysis is said to follow from
    context: str = ""  # the sentence before, for pronouns
    pool: tuple[Span, ...] = ()  # where else to look for this statement alone
    workings: tuple[str, ...] = ()  # the arithmetic behind an analysis's new numbers, such as "3.5% * 90"
    headings: tuple[str, ...] = ()  # that it stands under in its own text, from the title inwards


@dataclass(frozen=True, slots=True)
class Judgement:
    verdict: Verdict
    score: float  # from 0 to 1: at 0.5, support is as likely as not
    reason: str
    spans: tuple[Span, ...] = ()  # what supports it or, when it is refused, what comes nearest
    confirmations: int = 1  # independent sources that state it
    disputed_by: tuple[Span, ...] = ()
    quoted: bool = False  # the text is the source's own
    correction: str = ""  # the sentence with the source's values, where only a value is wrong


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
