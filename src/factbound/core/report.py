"""The report, exactly as report.json stores it."""

import re
from enum import StrEnum
from typing import Literal

from pydantic import BaseModel

from factbound.core.claims import Claim
from factbound.core.documents import Source, Unread
from factbound.core.figures import Figure, KeyFigure, ReportTable

SUMMARY = "summary"  # the `section` of the claims that answer the question on the first screen

TEXT_STAGES = ("writing", "overall_refine", "final")
Action = Literal["accepted", "rejected", "unreviewed", "repaired", "quoted", "removed", "skipped"]


class Status(StrEnum):
    COMPLETE = "complete"
    PARTIAL = "partial"
    NO_EVIDENCE = "no_evidence"


class Part(BaseModel):
    """A piece of a section, by id: claims, or one figure or table.

    A heading, code and a formula are one claim each. Neighbouring items make a list, and neighbouring
    steps a numbered one.
    """

    kind: Literal["paragraph", "heading", "item", "step", "code", "maths", "figure", "table"]
    ids: list[str]


class Section(BaseModel):
    id: str
    title: str
    parts: list[Part] = []


class GateNote(BaseModel):
    """What a gate or hook did to one piece of work."""

    stage: str
    action: Action
    section: str = ""
    text: str = ""
    reason: str = ""
    replacement: str = ""

    @property
    def is_restorable(self) -> bool:
        """Whether its text is a sentence or a cell that was taken out. Format 1 names a visual by its id."""
        is_text = self.stage in TEXT_STAGES and not re.fullmatch(r"[\w-]*", self.text, re.ASCII)
        return self.action in ("removed", "quoted") and is_text and "\n" not in self.text


class StageUsage(BaseModel):
    model_calls: int = 0
    prompt_tokens: int = 0
    completion_tokens: int = 0
    seconds: float = 0
    cost: float = 0


class Usage(StageUsage):
    stages: dict[str, StageUsage] = {}


class Layout(BaseModel):
    """The choices that the page's refinement may change."""

    density: Literal["compact", "regular", "airy"] = "regular"
    figure_width: Literal["text", "wide"] = "text"
    sentences_per_paragraph: int = 8  # longer paragraphs are broken


class Report(BaseModel):
    format: Literal[1] = 1
    question: str
    title: str
    language: str = "en"
    status: Status
    settled: bool = False  # it is partial for a reason that resuming would not mend
    created: str = ""  # ISO 8601
    model: str | None = None  # with none, every claim is a quotation
    gaps: list[str] = []
    key_figures: list[KeyFigure] = []
    sections: list[Section] = []
    claims: list[Claim] = []
    figures: list[Figure] = []
    tables: list[ReportTable] = []
    sources: list[Source] = []
    searched: list[str] = []
    unread: list[Unread] = []
    checks: list[GateNote] = []
    layout: Layout = Layout()
    usage: Usage = Usage()

    @property
    def visuals(self) -> list[Figure | ReportTable]:
        return [*self.figures, *self.tables]

    @property
    def summary(self) -> list[Claim]:
        """The sentences of the answer, without the cells and caption of a table that goes with it."""
        tables = tuple(f"{table.id}-" for table in self.visuals)
        return [each for each in self.claims if each.section == SUMMARY and not each.id.startswith(tables)]

    def is_editable(self, claim: Claim) -> bool:
        """Whether it is prose or a caption, and no code, formula, cell, chart point or diagram link."""
        kinds = [part.kind for section in self.sections for part in section.parts if claim.id in part.ids]
        return claim.id.endswith("-caption") or (
            kinds[0] not in ("code", "maths") if kinds else claim in self.summary
        )

    @property
    def is_final(self) -> bool:
        """Whether it has something to say, and resuming would not write it anew."""
        return self.status is Status.COMPLETE or (self.status is Status.PARTIAL and self.settled)
