"""A report's parts as blocks for reading: groups of sentences, paragraphs, lists, figures and tables."""

import math
import re
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate, groupby
from typing import ClassVar, Literal

from factbound.core.claims import Claim, Evidence, Verdict
from factbound.core.figures import Cell, Figure, ReportTable
from factbound.core.report import SUMMARY, Part, Report
from factbound.render.citations import block_of
from factbound.render.text import reading_length, space_after

LONG_UNIT = re.compile(r"(.*?[\d⁰¹²³⁴-⁹](?: (?:[mb]|tr)illion| thousand)?+)( [^\d×]{4,})")
MARKED = (Verdict.ANALYSIS, Verdict.READ_FROM_IMAGE, Verdict.UNCHECKED)
LISTED = ("item", "step")
SIGNS = {"analysis": "†", "read_from_image": "‡"}  # too common to be marked by words


@dataclass
class ClaimGroup:
    """Neighbouring sentences that share one mark: they have the same tags or, with none, the same sources."""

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
    kind: Literal["paragraph", "heading", "item", "step", "code", "maths"]
    runs: list[ClaimGroup]

    @property
    def claims(self) -> list[Claim]:
        return [claim for run in self.runs for claim in run.claims]

    @property
    def evidence(self) -> list[Evidence]:
        return [item for run in self.runs for item in run.evidence]

    @property
    def quoted(self) -> bool:
        return self.kind == "paragraph" and all(run.quoted for run in self.runs)


@dataclass
class NumberedFigure:
    kind: ClassVar[str] = "figure"
    number: int
    figure: Figure


NUMERIC = re.compile(r"\W{0,3}\d[\d\W⁰¹²³⁴-⁹]{0,24}\S{0,6}")
TablePlace = tuple[int, int]  # a row and a column
HEADER = -1  # the row of the columns' names


class NumberedTable:
    kind: ClassVar[str] = "table"

    def __init__(self, number: int | None, table: ReportTable, claims: Mapping[str, Claim]) -> None:
        """A table without a caption has no number."""
        self.number, self.table = number, table
        width = max(1, len(table.columns), *map(len, table.rows))
        self.columns = table.columns + [""] * (width - len(table.columns))
        self.rows = [row + [Cell(text="")] * (width - len(row)) for row in table.rows]
        self.values = {
            (row, column): cell
            for row, cells in enumerate(self.rows)
            for column, cell in enumerate(cells)
            if column and cell.text.strip()
        }
        self.inferred = {
            place
            for place, cell in self.values.items()
            if (claim := claims.get(cell.claim or "")) and claim.verdict is Verdict.ANALYSIS
        }

    @property
    def is_analysis(self) -> bool:
        return bool(self.inferred) and len(self.inferred) == len(self.values)

    @cached_property
    def analysis_marks(self) -> set[TablePlace]:
        """Where to mark analysis: at the name of a column or row that is all analysis, or at the cell."""
        if self.is_analysis:
            return set()
        stated = self.values.keys() - self.inferred
        columns = {(row, column): (HEADER, column) for row, column in self.inferred if self.columns[column]}
        rows = {(row, column): (row, 0) for row, column in self.inferred if self.rows[row][0].text}
        mixed = {name for row, column in stated for name in ((HEADER, column), (row, 0))}
        columns, rows = (
            {at: name for at, name in one.items() if name not in mixed} for one in (columns, rows)
        )
        choices = (rows | columns, columns | rows)
        return min(({names.get(place, place) for place in self.inferred} for names in choices), key=len)

    @property
    def is_wordy(self) -> bool:
        """Whether a phone would squeeze its phrases to a word a line."""
        return len(self.columns) > 2 and any(len(cell.text) > 40 for cell in self.values.values())

    @property
    def is_even(self) -> bool:
        """Whether its columns of values are alike enough to share one width."""
        columns = list(zip(self.columns, *([cell.text for cell in row] for row in self.rows), strict=True))
        lengths = [max(map(len, column)) for column in columns[1:]]
        return 1 < len(lengths) < 5 and max(lengths) <= 2 * min(lengths)

    @property
    def label_size(self) -> str:
        """The first column's width: "short", "medium" or, if far longer than the cells, "long"."""
        length = max(map(len, [self.columns[0], *(row[0].text for row in self.rows)]))
        if length > max([24, *(1.5 * len(cell.text) for cell in self.values.values())]):
            return "long"
        return "short" if length < 12 else "medium"

    @cached_property
    def numeric_columns(self) -> list[int]:
        """The columns to align as numbers. There are none if any row is all words."""
        filled = [[cell.text for cell in row[1:] if cell.text.strip(" —–-")] for row in self.rows]
        if any(len(row) > 1 and not any(map(str.isdigit, "".join(row))) for row in filled):
            return []
        # Nor where numbers that carry words, as in "11 (onshore)", would stand on the other side.
        columns = [[cell.text for cell in cells] for cells in zip(*self.rows, strict=True)]
        if any(not _are_numbers(texts) and _open_with_numbers(texts) for texts in columns[1:]):
            return []
        return [column for column, texts in enumerate(columns) if column and _are_numbers(texts)]

    @property
    def evidence(self) -> list[Evidence]:
        return [item for row in self.rows for cell in row for item in cell.evidence]


def _open_with_numbers(texts: Sequence[str]) -> bool:
    return 2 * sum(bool(NUMERIC.match(text)) for text in texts) > len(texts)


def _are_numbers(texts: Iterable[str]) -> bool:
    """Mostly numbers, and no phrase that would have to wrap."""
    filled = [text for text in texts if text.strip(" —–-")]
    words = [text for text in filled if not NUMERIC.fullmatch(text)]
    return 3 * len(words) < len(filled) and all(len(text) <= 12 for text in words)


ArticleBlock = Prose | NumberedFigure | NumberedTable


@dataclass
class Chapter:
    title: str
    blocks: list[ArticleBlock]


def together(blocks: Iterable[ArticleBlock]) -> list[list[ArticleBlock]]:
    """Each block alone, but for a list's items, and quotations that can share an attribution."""

    def bond(block: ArticleBlock) -> object:
        if isinstance(block, Prose) and block.quoted:
            return {item.source for item in block.evidence}
        return block.kind if block.kind in LISTED else object()

    return [list(group) for _, group in groupby(blocks, bond)]


def number_and_unit(value: str) -> tuple[str, str]:
    """A key figure's number, and its unit if that is long enough to be set smaller."""
    found = LONG_UNIT.fullmatch(value)
    return (found[1], found[2]) if found else (value, "")


def tags_of(claim: Claim) -> list[str]:
    """The keys of the labels that must stand beside a claim."""
    own = ["own"] * (claim.edited == "itself" and claim.verdict is Verdict.UNCHECKED)
    return own + [claim.verdict.value] * (claim.verdict in MARKED) + ["disputed"] * bool(claim.disputed_by)


def emphasised(claim: Claim) -> tuple[str, str, str]:
    """The text before the bold stretch, in it and after it.

    Markdown cannot begin or end bold on punctuation that touches a word, so such signs are left outside.
    """
    bold = claim.emphasis.strip()
    if not bold or bold not in claim.text:
        return claim.text, "", ""
    before, _, after = claim.text.partition(bold)
    while bold and not _in_word(bold[0]) and _in_word(before[-1:] or " "):
        before, bold = before + bold[0], bold[1:]
    while bold and not _in_word(bold[-1]) and (_in_word(after[0]) if after else not space_after(claim.text)):
        bold, after = bold[:-1], bold[-1] + after
    return (before, bold, after) if bold.strip() else (claim.text, "", "")


def _in_word(character: str) -> bool:
    return unicodedata.category(character)[0] in "LMN"


def runs(claims: Iterable[Claim]) -> list[ClaimGroup]:
    return [ClaimGroup(list(run)) for _, run in groupby(claims, _run_key)]


def paragraphs(claims: list[Claim], sentences: int, letters: int) -> list[Prose]:
    """Paragraphs of nearly equal length. A quoted answer also breaks between its passages."""
    if all(claim.quoted and claim.section == SUMMARY for claim in claims) and len(quoted := runs(claims)) > 1:
        return [one for passage in quoted for one in paragraphs(passage.claims, sentences, letters)]
    broken = []
    while claims:
        size = _first_break(claims, max(sentences, 1), letters)
        broken.append(Prose("paragraph", runs(claims[:size])))
        claims = claims[size:]
    return broken


def _first_break(claims: list[Claim], sentences: int, letters: int) -> int:
    ends = [0, *accumulate(reading_length(claim.text) for claim in claims)]
    count = max(
        math.ceil(len(claims) / sentences), min(math.ceil(ends[-1] / letters), math.ceil(len(claims) / 2))
    )
    sizes = range(min(sentences, len(claims)), 0, -1)
    return min(sizes, key=lambda size: abs(ends[size] - ends[-1] / count))


def _run_key(claim: Claim) -> object:
    tags = tags_of(claim)
    if claim.quoted:
        return claim.verdict, tags, {block_of(item) for item in claim.evidence}, "quoted"
    return claim.verdict, tags or {(item.source, item.page) for item in claim.evidence}


LISTED_ANSWER = 4  # sentences


class Placement:
    def __init__(self, report: Report, paragraph_letters: int) -> None:
        self._report, self._letters = report, paragraph_letters
        self.claims = {claim.id: claim for claim in report.claims if not claim.verdict.refused}
        self.figures: dict[str, NumberedFigure] = {}
        self.tables: dict[str, NumberedTable] = {}
        self.placed: dict[str, Claim] = {}

    def summary(self) -> list[ArticleBlock]:
        parts = [part for section in self._report.sections if section.id == SUMMARY for part in section.parts]
        taken = {name for part in parts for name in part.ids}
        taken |= {f"{figure.id}-caption" for figure in self._report.figures}
        answer = [claim for claim in self._report.summary if claim.id not in taken]
        return self.section(SUMMARY, [*parts, *_answer_parts(answer)])

    def section(self, section: str, parts: Sequence[Part]) -> list[ArticleBlock]:
        blocks: list[ArticleBlock] = []
        for _, group in groupby(parts, lambda part: part.kind if part.kind in LISTED else object()):
            found = [block for part in group for block in self._part(part)]
            # The picture that a sentence was read from follows its paragraph, or its whole list.
            claims = [claim for block in found if isinstance(block, Prose) for claim in block.claims]
            blocks += found + self._figures([claim.figure for claim in claims if claim.figure])
        # A figure or table that no part places still belongs to its section.
        blocks += self._figures([one.id for one in self._report.figures if one.section == section])
        return blocks + self._tables([one.id for one in self._report.tables if one.section == section])

    def _part(self, part: Part) -> Sequence[ArticleBlock]:
        match part.kind:
            case "figure":
                return self._figures(part.ids)
            case "table":
                return self._tables(part.ids)
        claims = [self.claims[one] for one in dict.fromkeys(part.ids) if one in self.claims]
        if not (claims := [claim for claim in claims if claim.id not in self.placed]):
            return []
        self.placed |= {claim.id: claim for claim in claims}
        if part.kind != "paragraph":
            return [Prose(part.kind, runs(claims))]
        return paragraphs(claims, self._report.layout.sentences_per_paragraph, self._letters)

    def _figures(self, ids: Sequence[str]) -> list[ArticleBlock]:
        blocks: list[ArticleBlock] = []
        for figure in self._report.figures:
            if figure.id in ids and figure.id not in self.figures:
                self.figures[figure.id] = NumberedFigure(len(self.figures) + 1, figure)
                blocks.append(self.figures[figure.id])
        return blocks

    def _tables(self, ids: Sequence[str]) -> list[ArticleBlock]:
        blocks: list[ArticleBlock] = []
        for table in self._report.tables:
            if table.id in ids and table.id not in self.tables and table.rows:
                number = 1 + sum(bool(earlier.number) for earlier in self.tables.values())
                self.tables[table.id] = NumberedTable(number if table.caption else None, table, self.claims)
                blocks.append(self.tables[table.id])
        return blocks


def _answer_parts(answer: Sequence[Claim]) -> list[Part]:
    """The answer as a first sentence and then its reasons, as a list if there are several."""
    ids = [claim.id for claim in answer]
    if all(claim.quoted for claim in answer):
        return [Part(kind="paragraph", ids=ids)]
    if len(ids) < LISTED_ANSWER:
        return [Part(kind="paragraph", ids=ids[:1]), Part(kind="paragraph", ids=ids[1:])]
    led_in = {claim.id for claim in answer[1:] if claim.emphasis and claim.text.startswith(claim.emphasis)}
    parts = [Part(kind="paragraph", ids=ids[:1])]
    for name in ids[1:]:
        if len(led_in) < 2 or name in led_in:
            parts.append(Part(kind="item", ids=[]))
        parts[-1].ids.append(name)
    return parts
