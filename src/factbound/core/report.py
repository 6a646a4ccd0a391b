"""The report, exactly as report.json stores it."""

from enum import StrEnum
from typing import Literal

from pydantic import BaseModel

from factbound.core.claims import Claim
from factbound.core.documents import Source, Unread
from factbound.core.figures import Figure, KeyFigure, ReportTable

SUMMARY = "summary"  # the `section` of the claims that answer the question on the first screen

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
    def summary(self) -> list[Claim]:
        """The sentences of the answer, without the cells and caption of a table that goes with it."""
        tables = tuple(f"{table.id}-" for table in (*self.tables, *self.figures))
        return [each for each in self.claims if each.section == SUMMARY and not each.id.startswith(tables)]
