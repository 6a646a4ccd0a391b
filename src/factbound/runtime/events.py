"""Progress, as events that a terminal, a web page or an MCP client can show."""

from collections.abc import Callable
from typing import Literal

from pydantic import BaseModel


class Event(BaseModel, frozen=True):
    kind: Literal["stage", "indexing", "plan", "search", "gate", "visual", "section", "notice"]
    message: str
    section: str = ""
    done: int | None = None
    total: int | None = None


Listener = Callable[[Event], None]


def ignore(event: Event) -> None:
    """The listener of a caller who wants no progress."""
