"""Live progress on standard error."""

from collections.abc import Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.text import Text

from factbound.app.terminal import printable
from factbound.runtime.events import Event, Listener

LASTING = {"stage": "bold", "plan": "", "section": "", "notice": "yellow"}


@contextmanager
def terminal_progress() -> Iterator[Listener]:
    """Stages and notices stay on screen; finer steps pass through one status line."""
    console = Console(stderr=True, highlight=False, soft_wrap=True)
    with console.status("") as status:

        def show(event: Event) -> None:
            count = f" {event.done}/{event.total}" if event.total else ""
            line = printable(f"{event.message}{count}")
            if event.kind in LASTING:
                console.print(Text(line if event.kind == "stage" else f"  {line}", LASTING[event.kind]))
            status.update(Text(line, "dim"))

        yield show
