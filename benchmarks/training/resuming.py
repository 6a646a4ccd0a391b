"""Stages whose results are kept in a folder, and which pause when their time is up."""

import json
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from benchmarks._stages import kept
from factbound.runtime.events import Event
from factbound.training.policy.card import card_of
from factbound.training.stages import evaluate
from factbound.training.workspace import Workspace


class PausedError(Exception):
    """The time is up."""


class Resumable:
    def __init__(self, folder: Path, seconds: float | None) -> None:
        self._folder, self._deadline = folder, seconds and time.monotonic() + seconds
        folder.mkdir(exist_ok=True)

    def _trained(self, train: Callable, work: Workspace, name: str, start: Path | None = None) -> Path:
        if not card_of(out := self._folder / name):
            train(work, out, start=start, seconds=self._left(), listener=show)
        if not card_of(out):
            raise PausedError
        return out

    def _scored(self, name: str, work: Workspace, model: str | Path, **options: Any) -> dict:
        """Columns with a value for each question. `options` are those of `evaluate`."""
        if not (path := self._folder / f"scores-{name}.json").exists():
            self._left()
            results = evaluate(work, model, **options)
            columns = {
                key: [getattr(one, key) for _, one in results] for key in ("accuracy", "format", "reward")
            }
            steps = [outcome.trajectory.steps for _, outcome in results]
            columns["template"] = [question.template for question, _ in results]
            columns["calls"] = [[(c.name, c.arguments) for step in own for c in step.calls] for own in steps]
            columns["turns"] = [[step.text for step in own] for own in steps]
            path.write_text(json.dumps(columns), "utf-8")
        return json.loads(path.read_bytes())

    def _kept(self, name: str, produce: Callable):
        return kept(self._folder, name, lambda: (self._left(), produce())[1])

    def _left(self) -> float | None:
        if self._deadline and time.monotonic() >= self._deadline:
            raise PausedError
        return self._deadline and self._deadline - time.monotonic()


def show(event: Event) -> None:
    print(event.message, event.done or "", f"({time.process_time():.0f} s of CPU)", file=sys.stderr)
