"""A finished figure or table, with its claims and the notes of its gate."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from factbound.checking.figures.sheets import MismatchError
from factbound.core.claims import Claim, Evidence
from factbound.core.errors import (
    BudgetSpentError,
    ContextOverflowError,
    OutageError,
    ReplyError,
    UnreadableError,
    UsageError,
)
from factbound.core.figures import Figure, ReportTable
from factbound.core.report import GateNote
from factbound.render.browser import NoBrowserError
from factbound.runtime.run_folder import write_whole

STAGE = "visuals"


@dataclass(eq=False)
class Visual:
    """A figure or a table that passed its gate, or neither, with the reason in `notes`."""

    figure: Figure | None = None
    table: ReportTable | None = None
    claims: list[Claim] = field(default_factory=list)
    text: str = ""  # what it is about, for placing it beside the right paragraph
    notes: list[GateNote] = field(default_factory=list)
    beside: str = ""  # the paragraph that it follows
    unasked: bool = False  # code chose it from a source's table
    pinned: bool = False  # a sentence was read from it, so it must stay

    @property
    def id(self) -> str | None:
        shown = self.figure or self.table
        return shown.id if shown else None

    @property
    def caption(self) -> str:
        shown = self.figure or self.table
        return shown.caption if shown else ""

    @property
    def file(self) -> str:
        return self.figure.file if self.figure else ""

    @property
    def evidence(self) -> list[Evidence]:
        if self.table:
            return [each for row in self.table.rows for cell in row for each in cell.evidence]
        return self.figure.evidence if self.figure else []

    @property
    def blocks(self) -> set[tuple[str, int]]:
        """The source and block of everything that it cites."""
        return {(each.source, int(each.span.split(".")[-2])) for each in self.evidence}

    @property
    def sources(self) -> list[str]:
        """The ids of every source that the report must store for it."""
        cited = [*self.evidence, *(each for claim in self.claims for each in claim.evidence)]
        own = [self.figure.source] if self.figure and self.figure.source else []
        return list(dict.fromkeys(own + [each.source for each in cited]))


class PictureFact(NamedTuple):
    text: str
    handle: str
    source: str  # empty for one of the user's own pictures
    block: int


class VisualError(Exception):
    """A visual cannot be made as asked. The message says why, in words that a writer can act on."""


# None of these fails a report: the step goes on as it would with no model, and leaves a note.
MODEL_FAULTS = (OutageError, ReplyError, BudgetSpentError, ContextOverflowError, UsageError)
# These cost only the one visual.
VISUAL_FAULTS = (*MODEL_FAULTS, VisualError, MismatchError, UnreadableError, NoBrowserError)


def save(folder: Path, name: str, data: bytes) -> str:
    """Writes a figure's file, and returns its path within the run folder."""
    write_whole(folder / "figures" / name, data)
    return f"figures/{name}"
