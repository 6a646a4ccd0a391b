"""What every part of one run shares: its journal, its budget and its listener."""

import time
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Self, TypeVar

from pydantic import BaseModel

from factbound.core.report import StageUsage, Usage
from factbound.core.settings import BudgetSettings
from factbound.runtime.budget import Budget, Charge
from factbound.runtime.events import Event, Listener, ignore, progress
from factbound.runtime.journal import Journal

MODEL_CALL = "model"


class Charged(BaseModel):
    """The base of what the journal holds for a call to a model."""

    charge: Charge | None = None


Call = TypeVar("Call", bound=Charged)


class Run:
    """A run's journal, budget and listener. It holds the folder's lock until it is closed."""

    def __init__(
        self, folder: Path | None = None, budget: BudgetSettings | None = None, listener: Listener = ignore
    ) -> None:
        self.folder = folder
        self.emit = listener
        progress.set(listener)
        self.journal = Journal(folder)
        earlier = [call.charge for call in self.journal.unreplayed(MODEL_CALL, Charged) if call.charge]
        self.budget = Budget(budget or BudgetSettings(), earlier)
        self._seconds: dict[str, float] = {}
        self._inside: Counter[str] = Counter()
        self._entered: dict[str, float] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self.journal.close()

    def notice(self, message: str) -> None:
        self.emit(Event(kind="notice", message=message))

    def replay_call(self, request: object, type_: type[Call]) -> Call | None:
        call = self.journal.replay(MODEL_CALL, request, type_)
        if call and call.charge:
            self.budget.replayed(call.charge)
        return call

    def record_call(self, request: object, call: Charged) -> None:
        if call.charge:
            self.budget.charge(call.charge)
        self.journal.record(MODEL_CALL, request, call, type(call))

    @contextmanager
    def stage(self, name: str) -> Iterator[None]:
        """Times a stage. Where several tasks are in it at once, that time counts once."""
        self._seconds.setdefault(name, 0)
        self._entered.setdefault(name, time.monotonic())
        self._inside[name] += 1
        try:
            yield
        finally:
            self._inside[name] -= 1
            if not self._inside[name]:
                self._seconds[name] += time.monotonic() - self._entered.pop(name)

    def usage(self) -> Usage:
        now = time.monotonic()
        stages = {
            name: StageUsage(seconds=round(seconds + now - self._entered.get(name, now), 3))
            for name, seconds in self._seconds.items()
        }
        whole = Usage(seconds=round(self.journal.seconds, 3))
        for charge in sorted(self.budget.charges, key=lambda charge: charge.stage):
            for usage in (whole, stages.setdefault(charge.stage, StageUsage())):
                usage.model_calls += 1
                usage.prompt_tokens += charge.prompt_tokens
                usage.completion_tokens += charge.completion_tokens
                usage.cost = round(usage.cost + charge.cost, 9)
        whole.stages = stages
        return whole


def total(usages: Sequence[StageUsage]) -> StageUsage:
    sums = {name: round(sum(getattr(each, name) for each in usages), 9) for name in StageUsage.model_fields}
    return StageUsage.model_validate(sums)
