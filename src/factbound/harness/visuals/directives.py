"""What a planner or writer may ask of the studio. A directive names handles; code fills in the values."""

from typing import Literal

from pydantic import BaseModel


class VisualNeed(BaseModel):
    form: Literal["chart", "table", "diagram", "photo", "screenshot"]
    subject: str
    role: str = ""
    placement: str = ""


class Reference(BaseModel):
    kind: Literal["reference"]
    handle: str
    caption: str = ""


class Search(BaseModel):
    kind: Literal["search"]
    query: str


class Point(BaseModel):
    handle: str
    label: str = ""
    words: str = ""  # picks one of a sentence's numbers
    x: str = ""


class Plot(BaseModel):
    kind: Literal["chart"]
    form: Literal["bar", "line", "scatter", "area", "share", "timeline"]
    measure: str = ""
    points: list[Point]
    caption: str = ""


class Aggregate(BaseModel):
    kind: Literal["sum", "mean"]
    form: Literal["bar", "line", "area", "share"] = "bar"
    of: str
    by: str


class Entry(BaseModel):
    handle: str
    words: str = ""


class Row(BaseModel):
    label: str
    cells: list[Entry]


class Comparison(BaseModel):
    kind: Literal["table"]
    columns: list[str]
    rows: list[Row]
    caption: str = ""


class Link(BaseModel):
    start: str
    label: str = ""
    end: str
    sentence: str
    handles: list[str]


class Sketch(BaseModel):
    kind: Literal["diagram"]
    form: Literal["flow", "cause", "hierarchy"]
    edges: list[Link]
    caption: str = ""


class Screenshot(BaseModel):
    kind: Literal["screenshot"]
    handle: str


class Illustration(BaseModel):
    kind: Literal["illustration"]
    subject: str


# A plain union, because strict servers accept `anyOf` and refuse the `oneOf` of a discriminated one.
Directive = Reference | Search | Plot | Aggregate | Comparison | Sketch | Screenshot | Illustration


class SimpleDirective(BaseModel):
    handle: str


class KeyFigurePick(BaseModel):
    label: str
    handle: str
    value: str
