"""What commands print on a terminal: safe text, live progress, and a finished report's summary."""

import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from factbound.app.options import DONE, INCOMPLETE

if TYPE_CHECKING:
    from factbound.api.reporting import FinishedReport
    from factbound.runtime.events import Event, Listener

LASTING = {
    "stage": "bold",
    "plan": "",
    "section": "",
    "notice": "yellow",
}  # kinds of event, with their styles
UNREAD_SHOWN = 10
QUIET_SECONDS = 2
JOINERS = "\u200c\u200d"  # part of the spelling of Persian and of Indic scripts


def printable(text: object) -> str:
    """One line, without the control characters that a document or a file's name may hold."""
    spaced = (" " if each.isspace() else each for each in str(text))
    return "".join(each for each in spaced if each.isprintable() or each in JOINERS)


@contextmanager
def terminal_progress() -> Iterator["Listener"]:
    """Stages and notices stay on screen; finer steps pass through one status line.

    A log has no status line, so it gets a finer step whenever it has been quiet for a while.
    """
    from rich.console import Console
    from rich.text import Text

    console = Console(stderr=True, highlight=False, soft_wrap=True)
    printed = time.monotonic()
    with console.status(Text("Starting", "dim")) as status:

        def show(event: "Event") -> None:
            nonlocal printed
            count = f" {event.done}/{event.total}" if event.total else ""
            line = printable(f"{event.message}{count}")
            is_overdue = not console.is_terminal and time.monotonic() - printed >= QUIET_SECONDS
            if event.kind in LASTING or is_overdue:
                console.print(
                    Text(line if event.kind == "stage" else f"  {line}", LASTING.get(event.kind, ""))
                )
                printed = time.monotonic()
            status.update(Text(line, "dim"))

        yield show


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
