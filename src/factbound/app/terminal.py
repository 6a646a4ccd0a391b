"""What commands print on a terminal: safe text, live progress, and a finished report's summary."""

import math
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from factbound.app.options import DONE, INCOMPLETE

if TYPE_CHECKING:
    from rich.console import Console

    from factbound.api.reporting import FinishedReport
    from factbound.runtime.events import Event, Listener

LASTING = {
    "stage": "bold",
    "plan": "",
    "section": "",
    "notice": "yellow",
}  # kinds of event, with their styles
UNREAD_SHOWN = 10
QUIET_SECONDS = 1  # with a heartbeat's own wait, under two
REPEATED_AFTER, RESUMED_AFTER = 60, 10  # seconds until a step is put in words again
STARTED = time.monotonic()  # the wait for a first line began with the imports
JOINERS = "\u200c\u200d"  # part of the spelling of Persian and of Indic scripts


def printable(text: object) -> str:
    """One line, without the control characters that a document or a file's name may hold."""
    spaced = (" " if each.isspace() else each for each in str(text))
    return "".join(each for each in spaced if each.isprintable() or each in JOINERS)


@contextmanager
def terminal_progress(doing: str = "Starting") -> Iterator["Listener"]:
    """Stages and notices stay on screen; finer steps pass through one status line. Slow imports go inside."""
    from rich.console import Console
    from rich.text import Text

    from factbound.runtime.heartbeat import heartbeat

    console = Console(stderr=True, highlight=False, soft_wrap=True)
    log, lock = Log(console), threading.Lock()

    def show(event: "Event") -> None:
        line = printable(event.line)
        with lock:
            if event.kind in LASTING:
                log.line(line if event.kind == "stage" else f"  {line}", LASTING[event.kind])
            elif not console.is_terminal:
                log.step(event.message, f"  {line}")
            status.update(Text(line, "dim"))

    try:
        with console.status(Text(doing, "dim")) as status, heartbeat(show, doing) as listener:
            yield listener
    finally:
        log.end_dots()


class Log:
    """Lines that stay. With no status line, a step is written after a silence: in words, and then as dots."""

    def __init__(self, console: "Console") -> None:
        self._console, self._written, self._dotted = console, STARTED, False
        self._latest = ""  # the kind of step that the last line was about
        self._said: dict[str, float] = {}  # when each kind of step was last put in words

    def line(self, line: str, style: str = "") -> None:
        self.end_dots()
        self._console.out(line, style=style)
        self._written, self._latest = time.monotonic(), ""

    def step(self, message: str, line: str) -> None:
        now = time.monotonic()
        if now - self._written < QUIET_SECONDS:
            return
        # Some steps have their count in their words.
        kind = "".join(filter(str.isalpha, message))
        patience = REPEATED_AFTER if kind == self._latest else RESUMED_AFTER
        if now - self._said.get(kind, -math.inf) >= patience:
            self.line(line)
            self._said[kind], self._latest = now, kind
        else:
            self._console.out("." if self._dotted else "  .", end="")
            self._written, self._dotted = now, True

    def end_dots(self) -> None:
        if self._dotted:
            self._console.out()
        self._dotted = False


def announce(report: "FinishedReport") -> int:
    """The page's path goes to standard output, the rest to standard error. Gives the exit status."""
    if report.status == "no_evidence":
        lines = ["The sources do not answer this question. Searched:", *(f"  {q}" for q in report.searched)]
    else:
        cited = sum(bool(claim.evidence) for claim in report.claims)
        visuals = len(report.figures) + len(report.tables)
        lines = [
            f"{report.status.capitalize()}: {len(report.sections)} sections, {cited} cited claims, "
            f"{visuals} visuals, {len(report.sources)} sources, {report.usage.seconds:.1f} s.",
            *(f"  Gap: {gap}" for gap in report.gaps),
        ]
    lines += [f"  Not read: {unread.location}: {unread.cause}" for unread in report.unread[:UNREAD_SHOWN]]
    if len(report.unread) > UNREAD_SHOWN:
        lines.append(f"  The report lists {len(report.unread) - UNREAD_SHOWN} more that were not read.")
    for line in lines:
        print(printable(line), file=sys.stderr)
    print(report.html)
    return DONE if report.status == "complete" else INCOMPLETE
