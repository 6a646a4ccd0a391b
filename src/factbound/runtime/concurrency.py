"""Concurrency: many tasks at once, rate limits, and the asynchronous API called from ordinary code."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Coroutine, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from email.utils import parsedate_to_datetime
from functools import wraps
from typing import Any, ParamSpec, TypeVar

from factbound.runtime.events import Event, Listener, ignore

Item = TypeVar("Item")
Result = TypeVar("Result")


async def each(
    work: Callable[[Item], Awaitable[Result]],
    items: Sequence[Item],
    *,
    at_once: int = 16,
    doing: str = "",
    listener: Listener = ignore,
) -> list[Result]:
    """Results in order. The first failure cancels the rest, and is raised as it is."""
    waiting, results = enumerate(items), dict[int, Result]()

    async def worker() -> None:
        for number, item in waiting:
            results[number] = await work(item)
            listener(Event(kind="search", message=doing, done=len(results), total=len(items)))

    try:
        async with asyncio.TaskGroup() as group:
            for _ in range(min(at_once, len(items))):
                group.create_task(worker())
    except ExceptionGroup as failures:
        raise failures.exceptions[0] from None
    return [results[number] for number in range(len(items))]


class Limiter:
    """`async with limiter:` around each request. Callers are admitted in the order they came."""

    def __init__(self, concurrency: int, interval: float = 0) -> None:
        self._most = concurrency
        self._allowed = float(concurrency)
        self._interval = self._least_interval = interval
        self._running = 0
        self._next_start = 0.0
        self._door = asyncio.Lock()
        self._left = asyncio.Event()

    async def __aenter__(self) -> None:
        async with self._door:
            while True:
                if self._running >= int(self._allowed):
                    self._left.clear()
                    await self._left.wait()
                elif (wait := self._next_start - time.monotonic()) > 0:
                    await asyncio.sleep(wait)
                else:
                    break
            self._running += 1
            self._next_start = time.monotonic() + self._interval

    async def __aexit__(self, *_: object) -> None:
        self._running -= 1
        self._left.set()

    def back_off(self, seconds: float) -> None:
        """The service refused: nobody starts for `seconds`, and half as many run at once."""
        self._next_start = max(self._next_start, time.monotonic() + seconds)
        self._allowed = max(self._allowed / 2, 1)

    def slow_to(self, interval: float, *, stated: bool) -> None:
        """Keeps `interval` seconds between starts: for good if the service stated it, else for a while."""
        self._least_interval = interval if stated else self._least_interval
        self._interval = max(interval, self._least_interval)

    def recover(self) -> None:
        """The service answered: one more may run at once after a round of these, and a little sooner."""
        self._interval = max(0.97 * self._interval, self._least_interval)
        self._allowed = min(self._allowed + 1 / self._allowed, self._most)


def retry_after(headers: Mapping[str, str]) -> float | None:
    """The seconds that a Retry-After header asks for, as a number or as a date."""
    value = headers.get("retry-after", "")
    try:
        return max(0.0, float(value))
    except ValueError:
        pass
    try:
        return max(0.0, parsedate_to_datetime(value).timestamp() - time.time())
    except (ValueError, OverflowError):
        return None


Arguments = ParamSpec("Arguments")


def wait_for(work: Coroutine[Any, Any, Result]) -> Result:
    """Run to the end, also where a loop is already running, as in a notebook."""
    try:
        asyncio.get_running_loop()
    except RuntimeError:
        pass
    else:
        return _wait_in_thread(work)
    return asyncio.run(work)


def _wait_in_thread(work: Coroutine[Any, Any, Result]) -> Result:
    loop = asyncio.new_event_loop()
    task = loop.create_task(work)

    def finish() -> Result:
        with asyncio.Runner(loop_factory=lambda: loop):
            return loop.run_until_complete(task)

    with ThreadPoolExecutor(1) as thread:
        try:
            return thread.submit(finish).result()
        except KeyboardInterrupt:
            loop.call_soon_threadsafe(task.cancel)
            raise


def blocking(function: Callable[Arguments, Coroutine[Any, Any, Result]]) -> Callable[Arguments, Result]:
    @wraps(function)
    def call(*arguments: Arguments.args, **keywords: Arguments.kwargs) -> Result:
        return wait_for(function(*arguments, **keywords))

    return call
