import math

import pytest

from factbound.app import terminal
from factbound.runtime.events import Event


@pytest.mark.parametrize(("quiet", "steps"), [(0, ["  Reading files 3/39"]), (math.inf, [])])
def test_a_log_gets_finer_steps_only_after_a_silence(quiet, steps, monkeypatch, capsys):
    monkeypatch.setattr(terminal, "QUIET_SECONDS", quiet)
    with terminal.terminal_progress() as listener:
        listener(Event(kind="stage", message="Planning"))
        listener(Event(kind="indexing", message="Reading files", done=3, total=39))
    assert capsys.readouterr().err.splitlines() == ["Planning", *steps]


def test_a_log_says_a_long_wait_once_and_then_shows_that_it_goes_on(monkeypatch, capsys):
    monkeypatch.setattr(terminal, "QUIET_SECONDS", 0)
    with terminal.terminal_progress() as listener:
        for message in ("Waiting for quill", "Searching"):
            for seconds in range(2, 6):
                listener(Event(kind="waiting", message=message, seconds=seconds))
    assert capsys.readouterr().err == "  Waiting for quill (2 s)\n  ...\n  Searching (2 s)\n  ...\n"
