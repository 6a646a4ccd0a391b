"""Figures and tables as typed specifications. Our code draws them; nothing a model wrote is executed."""

from typing import Literal

from pydantic import BaseModel, Field

from factbound.core.claims import Evidence
from factbound.core.values import Value

NOT_FOUND_CELL = "not found"  # an empty cell could be read as zero
Aggregation = Literal["sum", "mean", "count", "min", "max"]


class RowFilter(BaseModel):
    """Keeps the rows whose cell in a column is one of some texts, or compares so with a number or a date."""

    column: str
    test: Literal["=", "!=", "<", "<=", ">", ">="] = "="
    values: list[str] = Field(min_length=1)  # a year or a month stands for each date in it


class SheetQuery(BaseModel):
    """A filter, group and aggregate over one table of a source. Columns go by their headers."""

    source: str
    block: int
    how: Aggregation
    of: str = ""  # a count needs none
    by: str = ""
    period: Literal["", "month", "year"] = ""  # to which the dates of `by` are cut
    where: list[RowFilter] = []


class ChartPoint(BaseModel):
    label: str  # the category, the year, or the name of a scattered point or event
    value: float
    high: float | None = None  # the upper end of a range, whose lower end is `value`
    series: str = ""
    x: float | None = None  # on a line, area, scatter or timeline
    shown: str = ""  # the value as the source writes it
    computed: Aggregation | None = None  # by the chart's query; `evidence` has the first of its cells
    formula: str = ""  # by which it is worked out, with a, b, c for the spans in `evidence`
    claim: str | None = None  # the id of the checked claim behind a point that a writer labelled
    evidence: list[Evidence]


class Chart(BaseModel):
    form: Literal["bar", "line", "scatter", "area", "share", "timeline", "range"]
    x_label: str = ""
    y_label: str = ""
    unit: str = ""  # of the values, whose measure is `y_label`
    scale: float = 1  # that `unit` names: a point's value times this is in whole units
    log_scale: bool = False
    query: SheetQuery | None = None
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
    block: int | None = None  # its number in the source
    page: int | None = None
    credit: str = ""
    licence: str = ""
    cropped: bool = False  # only a part of the source's picture is shown
    evidence: list[Evidence] = []
    chart: Chart | None = None
    diagram: Diagram | None = None


class Cell(BaseModel):
    text: str
    value: Value | None = None  # of a query's result
    evidence: list[Evidence] = []
    claim: str | None = None  # the id of the checked claim behind a cell that isn't a source's cell


class ReportTable(BaseModel):
    id: str
    section: str
    caption: str
    columns: list[str]
    rows: list[list[Cell]]
    query: SheetQuery | None = None  # whose result it is


class KeyFigure(BaseModel):
    """A tile on the first screen."""

    value: str
    label: str
    evidence: list[Evidence]
