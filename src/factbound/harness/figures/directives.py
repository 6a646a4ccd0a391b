"""The visuals that a planner or writer may ask for. A directive names handles; code fills in the values.

A writer sees examples and no schema, so whatever has one plain meaning is accepted.
"""

import json
import re
from string import ascii_lowercase
from typing import Annotated, Any, ClassVar, Literal

from pydantic import BaseModel, BeforeValidator, model_validator

from factbound.core.figures import Aggregation, RowFilter

_HANDLES = re.compile(r"(?i)\W*(?:s\d+\W*)+")
_WORKED = re.compile(r"(?=.*(?:[*/^]| [-+] ))(?=.*s\d)(?:s\d|abs|[-+*/^()=\d. ])+")
_FORMS = {"pie": "share", "donut": "share", "loop": "cause", "cycle": "cause", "tree": "hierarchy"}


def _one_of(*forms: str) -> BeforeValidator:
    """The first form stands for any that is unknown."""

    def read(said: object) -> str:
        form = _FORMS.get(word := str(said).strip().lower(), word)
        return form if form in forms else forms[0]

    return BeforeValidator(read)


def handles_in(text: str) -> list[str]:
    return re.findall(r"(?i)s\d+", text) or ([text] if text.strip() else [])


class _Listed(BaseModel, coerce_numbers_to_str=True):
    """May be written as a list of its `WORDS`, in order, with its handles anywhere among them."""

    WORDS: ClassVar[tuple[str, ...]]

    @model_validator(mode="before")
    @classmethod
    def _from_list(cls, written: Any) -> Any:
        if isinstance(written, dict):
            cited = written.get("handles", written.get("handle", ""))
            return written | {"handles": handles_in(_flat(cited))}
        items = [_flat(item) for item in written] if isinstance(written, list) else [str(written)]
        cited = [item for item in items if _HANDLES.fullmatch(item)]
        # A thing may be called "S3": a handle is in lower case, unless none is.
        cited = [item for item in cited if item.islower()] or cited[-1:]
        words = [item.strip() for item in items if item not in cited]
        return dict(zip(cls.WORDS, words, strict=False)) | {"handles": handles_in(" ".join(cited))}


def _flat(item: object) -> str:
    return " ".join(map(str, item)) if isinstance(item, list) else "" if item is None else str(item)


VisualForm = Literal["chart", "table", "diagram", "photo", "screenshot"]


class VisualNeed(BaseModel):
    form: VisualForm
    subject: str
    role: str = ""
    placement: str = ""


class Reference(BaseModel):
    kind: Literal["reference", "picture"]
    handle: str
    caption: str = ""


class Search(BaseModel):
    kind: Literal["search"]
    query: str


class Point(_Listed):
    WORDS = ("label", "value", "series")

    handles: list[str]  # the first holds the value; on a scatter, the second is the cell for the x axis
    label: str = ""
    value: str = ""  # picks one of a sentence's numbers or ranges
    series: str = ""
    formula: str = ""  # such as "a / b * 100", where a and b are the handles in order

    @model_validator(mode="before")
    @classmethod
    def _with_formula(cls, written: Any) -> Any:
        """Reads ["Acme", "s3 / s4 * 100"], and a series after that."""
        items = [_flat(item) for item in written] if isinstance(written, list) else []
        if not (sums := [item.rpartition("=")[2] for item in items if _WORKED.fullmatch(item)]):
            return written
        handles = list(dict.fromkeys(handles_in(sums[0])))[: len(ascii_lowercase)]
        letters = dict(zip(handles, ascii_lowercase, strict=False))
        formula = re.sub(r"(?i)s\d+", lambda found: letters.get(found[0], "?"), sums[0]).strip()
        label, series, *_ = [*(item for item in items if not _WORKED.fullmatch(item)), "", ""]
        return {"label": label, "series": series, "handles": handles, "formula": formula}

    def as_list(self) -> list[str]:
        if self.formula:
            handles = dict(zip(ascii_lowercase, self.handles, strict=False))
            worked = re.sub(r"\b[a-z]\b", lambda found: handles.get(found[0], found[0]), self.formula)
            return list(filter(None, (self.label, worked, self.series)))
        words = [self.label, self.value] if self.value or self.series else [self.label] * bool(self.label)
        return [*words, " ".join(self.handles), *filter(None, [self.series])]


class Plot(BaseModel):
    kind: Literal["chart"]
    form: Annotated[str, _one_of("bar", "line", "scatter", "area", "share", "timeline")] = "bar"
    measure: str = ""
    points: list[Point]
    caption: str = ""


class Aggregate(BaseModel):
    kind: Aggregation
    form: Annotated[str, _one_of("bar", "line", "area", "share")] = "bar"
    of: str
    by: str
    where: list[RowFilter] = []


class Link(_Listed):
    WORDS = ("start", "label", "end")

    start: str
    label: str = ""
    end: str = ""
    handles: list[str]

    @model_validator(mode="after")
    def _without_a_verb(self) -> "Link":
        if not self.end:
            self.label, self.end = "", self.label
        return self


class Sketch(BaseModel):
    kind: Literal["diagram"]
    form: Annotated[Literal["cause", "flow", "hierarchy"], _one_of("cause", "flow", "hierarchy")] = "cause"
    edges: list[Link]
    caption: str = ""


def as_written(directive: Plot | Sketch) -> str:
    """The line of JSON in the short form that writers are taught, which is the form that they then mend."""
    if isinstance(directive, Plot):
        lists = {"points": [point.as_list() for point in directive.points]}
    else:
        lists = {"edges": [[e.start, e.label, e.end, " ".join(e.handles)] for e in directive.edges]}
    return json.dumps(directive.model_dump() | lists, ensure_ascii=False, separators=(",", ":"))


class Screenshot(BaseModel):
    kind: Literal["screenshot"]
    handle: str


class Illustration(BaseModel):
    kind: Literal["illustration"]
    subject: str


Directive = Reference | Search | Plot | Aggregate | Sketch | Screenshot | Illustration


class SimpleDirective(BaseModel):
    handle: str


class KeyFigurePick(BaseModel):
    label: str
    handle: str
    value: str
    sentence: str = ""  # the report's checked sentence that states it, which the label may draw on
