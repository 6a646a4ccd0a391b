"""A block while it is still being read."""

from dataclasses import dataclass
from typing import Literal

from factbound.reading.grids import Grid

Style = Literal["prose", "list_item", "definition", "code", "formula"]


@dataclass(slots=True)
class Part:
    kind: Literal["heading", "paragraph", "table", "picture"]
    text: str  # of a table or picture, its whole caption
    outline: tuple[tuple[int, str], ...]  # the headings above it, each with its level
    page: int | None
    anchor: str | None
    furniture: bool
    style: Style = "prose"
    linked: int = 0
    grid: Grid | None = None
    alt: str = ""
    location: str | None = None
    locator: str | None = None
