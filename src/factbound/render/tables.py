"""A table arranged for reading: even rows, aligned numbers, and as few marks as say the same."""

import re
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from typing import ClassVar

from factbound.core.claims import Claim, Evidence, Verdict
from factbound.core.figures import Cell, ReportTable

NUMERIC = re.compile(r"\W{0,3}\d[\d\W⁰¹²³⁴-⁹]{0,24}\S{0,6}")
Place = tuple[int, int]  # a row and a column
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
    def analysis_marks(self) -> set[Place]:
        """A column or row of analysis is marked at its name, and a whole table only by its note."""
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
        """The rows' names get a wide column only where they are far longer than the cells."""
        length = max(map(len, [self.columns[0], *(row[0].text for row in self.rows)]))
        if length > max([24, *(1.5 * len(cell.text) for cell in self.values.values())]):
            return "long"
        return "short" if length < 12 else "medium"

    @cached_property
    def numeric_columns(self) -> list[int]:
        """None where a row is all words: its columns compare things, and should be aligned alike."""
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
