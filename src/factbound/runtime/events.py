"""Progress, as events that a terminal, a web page or an MCP client can show."""

import tempfile
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import partial
from pathlib import Path
from typing import Literal

from pydantic import BaseModel


class TextBlock(BaseModel, frozen=True):
    """A heading, paragraph, item or other part of a section. A table has `rows`, its labels first."""

    form: str
    text: str
    rows: tuple[tuple[str, ...], ...] = ()


class Event(BaseModel, frozen=True):
    kind: Literal["stage", "indexing", "plan", "search", "gate", "visual", "section", "notice", "waiting"]
    message: str
    section: str = ""
    text: str = ""  # of a section that has been checked
    blocks: tuple[TextBlock, ...] = ()  # that text in its parts, the section's title first
    done: int | None = None
    total: int | None = None
    seconds: int | None = None  # of `waiting`: how long that has gone on

    @property
    def is_step(self) -> bool:
        """Whether it only says how far the work is, so that the next event outdates it."""
        return self.kind in ("indexing", "waiting") or self.total is not None

    @property
    def line(self) -> str:
        count = f" {self.done}/{self.total}" if self.total else ""
        return f"{self.message}{count}{f' ({self.seconds} s)' if self.seconds else ''}"


Listener = Callable[[Event], None]


def ignore(event: Event) -> None:
    """The listener of a caller who wants no progress."""


# Hears of slow work deep inside a call that takes no listener, such as OCR.
progress: ContextVar[Listener] = ContextVar("progress", default=ignore)


@contextmanager
def relayed(listener: Listener) -> Iterator[Listener]:
    """A listener that can be sent to other processes on this machine, and passes their events on."""
    finished = threading.Event()

    def follow(file: Path) -> None:
        with file.open("rb") as lines:
            is_last = False
            while not is_last:
                is_last = finished.wait(0.3)
                for line in lines.readlines():
                    listener(Event.model_validate_json(line))

    with tempfile.TemporaryDirectory() as folder:
        (file := Path(folder, "events")).touch()
        (follower := threading.Thread(target=follow, args=(file,), daemon=True)).start()
        try:
            yield partial(_append, file)
        finally:
            finished.set()
            follower.join()


def _append(file: Path, event: Event) -> None:
    with file.open("ab", buffering=0) as lines:
        lines.write(event.model_dump_json().encode() + b"\n")
