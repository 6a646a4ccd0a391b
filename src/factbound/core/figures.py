"""Figures and tables as typed specifications. Our code draws them; nothing a model wrote is executed."""

from typing import Literal

from pydantic import BaseModel

from factbound.core.claims import Evidence


class ChartPoint(BaseModel):
    label: str  # the category, the year, or the name of a scattered point or event
    value: float
    high: float | None = None  # the upper end of a range, whose lower end is `value`
    series: str = ""
    x: float | None = None  # on a line, area, scatter or timeline
    shown: str = ""  # the value as the source writes it
    computed: Literal["sum", "mean"] | None = None  # over the cells in `evidence`
    claim: str | None = None  # the id of the checked claim behind a point that a writer labelled
    evidence: list[Evidence]


class Chart(BaseModel):
    form: Literal["bar", "line", "scatter", "area", "share", "timeline", "range"]
    x_label: str = ""
    y_label: str = ""
    unit: str = ""  # of the values, whose measure is `y_label`
    log_scale: bool = False
    points: list[ChartPoint]


class DiagramEdge(BaseModel):
    start: str
    end: str
    label: str = ""
    claim: str  # the id of the checked claim that states this link


class Diagram(BaseModel):
    form: Literal["flow", "cause", "hierarchy"]
    edges: list[DiagramEdge]


class Figure(BaseModel):
    id: str
    section: str
    kind: Literal["source", "search", "chart", "diagram", "generated"]
    file: str  # relative to the run folder
    caption: str
    alt: str = ""
    source: str | None = None
    location: str | None = None  # where the picture is, in or beside its source
    page: int | None = None
    credit: str = ""
    licence: str = ""
    cropped: bool = False  # only a part of the source's picture is shown
    evidence: list[Evidence] = []
    chart: Chart | None = None
    diagram: Diagram | None = None


class Cell(BaseModel):
    text: str
    evidence: list[Evidence] = []
    claim: str | None = None  # the id of the checked claim behind a cell that isn't a source's cell


class ReportTable(BaseModel):
    id: str
    section: str
    caption: str
    columns: list[str]
    rows: list[list[Cell]]


class KeyFigure(BaseModel):
    """A tile on the first screen."""

    value: str
    label: str
    evidence: list[Evidence]
