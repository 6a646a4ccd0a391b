"""The pieces of an article: runs of sentences, paragraphs, and numbered figures and tables."""

import math
import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import groupby
from typing import ClassVar

from factbound.core.claims import Claim, Evidence, Verdict
from factbound.core.figures import Cell, Figure, ReportTable
from factbound.core.report import SUMMARY
from factbound.render.citations import block_of

NUMERIC = re.compile(r"\W{0,3}\d[\d\W⁰¹²³⁴-⁹]{0,24}\S{0,6}")
LONG_UNIT = re.compile(r"(.*?[\d⁰¹²³⁴-⁹](?: (?:[mb]|tr)illion| thousand)?+)( [^\d×]{4,})")
MARKED = (Verdict.ANALYSIS, Verdict.READ_FROM_IMAGE, Verdict.UNCHECKED)


@dataclass
class Run:
    """Neighbouring sentences of one kind that rest on the same sources, and so share one mark."""

    claims: list[Claim]

    @property
    def quoted(self) -> bool:
        return self.claims[0].quoted

    @property
    def evidence(self) -> list[Evidence]:
        return [item for claim in self.claims for item in claim.evidence]

    @property
    def tags(self) -> list[str]:
        return tags_of(self.claims[0])

    def skips_before(self, place: int) -> bool:
        """Whether a quotation leaves words out before this sentence."""
        if not (self.quoted and place and self.claims[place].evidence and self.claims[place - 1].evidence):
            return False
        last, following = self.claims[place - 1].evidence[-1], self.claims[place].evidence[0]
        return not last.after.lstrip().startswith(following.quote)


@dataclass
class Prose:
    kind: str  # "paragraph" or "list", in which each run is an item
    runs: list[Run]

    @property
    def claims(self) -> list[Claim]:
        return [claim for run in self.runs for claim in run.claims]

    @property
    def evidence(self) -> list[Evidence]:
        return [item for run in self.runs for item in run.evidence]

    @property
    def quoted(self) -> bool:
        return all(run.quoted for run in self.runs)


@dataclass
class NumberedFigure:
    kind: ClassVar[str] = "figure"
    number: int
    figure: Figure


@dataclass
class NumberedTable:
    kind: ClassVar[str] = "table"
    number: int
    table: ReportTable

    @property
    def columns(self) -> list[str]:
        """As many as the longest row needs."""
        return self.table.columns + [""] * (max(1, *map(len, self.table.rows)) - len(self.table.columns))

    @property
    def rows(self) -> list[list[Cell]]:
        width = len(self.columns)
        return [row + [Cell(text="")] * (width - len(row)) for row in self.table.rows]

    @property
    def is_wordy(self) -> bool:
        """Whether a phone would squeeze its phrases to a word a line."""
        return len(self.columns) > 3 and any(len(cell.text) > 40 for row in self.rows for cell in row[1:])

    @property
    def numeric_columns(self) -> list[int]:
        filled = [
            [cell.text for cell in cells if cell.text.strip(" —–-")] for cells in zip(*self.rows, strict=True)
        ]
        return [
            column
            for column, texts in enumerate(filled)
            if column and 3 * sum(bool(NUMERIC.fullmatch(text)) for text in texts) > 2 * len(texts)
        ]

    @property
    def evidence(self) -> list[Evidence]:
        return [item for row in self.table.rows for cell in row for item in cell.evidence]


Block = Prose | NumberedFigure | NumberedTable


@dataclass
class Chapter:
    title: str
    blocks: list[Block] = field(default_factory=list)


def quotations_together(blocks: Iterable[Block]) -> list[list[Block]]:
    """Each block alone, but for neighbouring quotations of the same sources, which share an attribution."""

    def origin(block: Block) -> object:
        if isinstance(block, Prose) and block.quoted:
            return {item.source for item in block.evidence}
        return object()

    return [list(group) for _, group in groupby(blocks, origin)]


def number_and_unit(value: str) -> tuple[str, str]:
    """A key figure's number, and its unit if that is long enough to be set smaller."""
    found = LONG_UNIT.fullmatch(value)
    return (found[1], found[2]) if found else (value, "")


def tags_of(claim: Claim) -> list[str]:
    """The keys of the labels that must stand beside a claim."""
    return [claim.verdict.value] * (claim.verdict in MARKED) + ["disputed"] * bool(claim.disputed_by)


def paragraphs(claims: list[Claim], longest: int) -> list[Prose]:
    """Paragraphs of nearly equal length. A quoted answer also breaks between its passages."""
    passages = [list(run) for _, run in groupby(claims, _run_key)]
    if len(passages) > 1 and all(claim.quoted and claim.section == SUMMARY for claim in claims):
        return [paragraph for passage in passages for paragraph in paragraphs(passage, longest)]
    size = math.ceil(len(claims) / math.ceil(len(claims) / max(longest, 1)))
    return [
        Prose("paragraph", [Run(list(run)) for _, run in groupby(claims[start : start + size], _run_key)])
        for start in range(0, len(claims), size)
    ]


def _run_key(claim: Claim) -> object:
    places = {block_of(item) if claim.quoted else (item.source, item.page) for item in claim.evidence}
    return claim.verdict, claim.quoted, places, claim.id if claim.disputed_by else None
