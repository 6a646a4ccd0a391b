"""Keeps a listener from silence: while no event comes, it hears what is being done, and for how long."""

import threading
import time
from collections.abc import Callable, Coroutine, Iterator
from contextlib import contextmanager
from contextvars import ContextVar, copy_context
from functools import wraps
from typing import Any, NamedTuple, ParamSpec, TypeVar, cast

from factbound.runtime.events import Event, Listener, ignore

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")
Call = Callable[Arguments, Coroutine[Any, Any, Result]]

BEAT_SECONDS = 0.75


class _Activity(NamedTuple):
    event: Event
    since: float


class Heartbeat:
    """A listener that passes events on, and knows what is under way: a stage, a step, and each `doing`."""

    def __init__(self, listener: Listener) -> None:
        self._listener, self._heard = listener, time.monotonic()
        self._open: dict[object, _Activity] = {}  # in the order of their latest news
        self._lock = threading.Lock()

    def __call__(self, event: Event) -> None:
        self._heard = time.monotonic()
        if event.kind == "stage":
            self.end("step")
            self.begin("stage", event)
        elif event.total and event.done == event.total:
            self.end("step")
        elif event.is_step:
            self.begin("step", event)
        self._listener(event)

    def begin(self, key: object, event: Event) -> None:
        with self._lock:
            earlier = self._open.pop(key, None)
            since = earlier.since if earlier and earlier.event.message == event.message else time.monotonic()
            self._open[key] = _Activity(event, since)

    def end(self, key: object) -> None:
        with self._lock:
            # A step need not announce its end, which comes at the latest with that of the work around it.
            if key in self._open and "step" in list(self._open)[list(self._open).index(key) :]:
                del self._open["step"]
            self._open.pop(key, None)

    def beat(self) -> None:
        """Tells of what began last. Of many waits for one thing, the time is that of the longest."""
        with self._lock:
            activities = list(self._open.values())
        self._heard = time.monotonic()
        if activities:
            latest = activities[-1].event
            since = min(each.since for each in activities if each.event.message == latest.message)
            told = latest.model_dump(include={"message", "done", "total"})
            self._listener(Event(kind="waiting", seconds=round(self._heard - since), **told))

    def beat_until(self, stopped: threading.Event) -> None:
        while not stopped.wait(self._heard + BEAT_SECONDS - time.monotonic()):
            if time.monotonic() - self._heard >= BEAT_SECONDS:
                self.beat()


_current = ContextVar[Heartbeat | None]("heartbeat", default=None)
_beating: set[Heartbeat] = set()


@contextmanager
def heartbeat(listener: Listener, message: str) -> Iterator[Listener]:
    """The listener for some work, which `message` describes. Work within other work shares its heartbeat."""
    if isinstance(listener, Heartbeat) or listener is ignore:
        own = listener if isinstance(listener, Heartbeat) else _current.get() or Heartbeat(ignore)
        with _within(own), doing(message):
            yield listener
        return
    own, stopped = Heartbeat(listener), threading.Event()
    # A thread, since local models and parsers keep an event loop from its timers.
    thread = threading.Thread(target=copy_context().run, args=(own.beat_until, stopped), daemon=True)
    with _within(own), doing(message):
        thread.start()
        _beating.add(own)
        try:
            yield own
        finally:
            _beating.discard(own)
            stopped.set()
            thread.join()


@contextmanager
def _within(own: Heartbeat) -> Iterator[None]:
    token = _current.set(own)
    try:
        yield
    finally:
        _current.reset(token)


@contextmanager
def doing(message: str) -> Iterator[None]:
    """Names what may take a while. It is told only if it does.

    A pool's thread belongs to no call and may hold up any, as when it loads a model, so all hear of it.
    """
    hearers, key = [own] if (own := _current.get()) else list(_beating), object()
    for each in hearers:
        each.begin(key, Event(kind="waiting", message=message))
    try:
        yield
    finally:
        for each in hearers:
            each.end(key)


def with_heartbeat(message: str) -> Callable[[Call[Arguments, Result]], Call[Arguments, Result]]:
    """Gives a function's keyword `listener` a heartbeat."""

    def decorate(function: Call[Arguments, Result]) -> Call[Arguments, Result]:
        @wraps(function)
        async def call(*arguments: Arguments.args, **keywords: Arguments.kwargs) -> Result:
            with heartbeat(cast(Listener, keywords.get("listener", ignore)), message) as listener:
                keywords["listener"] = listener
                return await function(*arguments, **keywords)

        return call

    return decorate
