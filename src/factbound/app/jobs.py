"""Long work beside a server that must keep answering, in a bounded queue."""

import asyncio
from collections.abc import AsyncIterator, Callable, Coroutine
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Any, Generic, TypeVar

from factbound.core.errors import FactboundError
from factbound.runtime.events import Event, Listener

Result = TypeVar("Result")
Work = Callable[[Listener], Coroutine[Any, Any, Result]]


class BusyError(FactboundError):
    """The queue is full."""


class Job(Generic[Result]):
    """Work on a thread and an event loop of its own. `task` ends only when all of that has stopped."""

    def __init__(self, work: Work[Result], slots: asyncio.Semaphore, threads: ThreadPoolExecutor) -> None:
        self.events: list[Event] = []
        self.started = False
        self._news = asyncio.Event()
        self.task = asyncio.create_task(self._run(work, slots, threads))
        self.task.add_done_callback(lambda _: self._news.set())

    async def follow(self, start: int = 0, patience: float | None = None) -> AsyncIterator[Event | None]:
        """Every event from `start` until the work ends, and None after `patience` quiet seconds."""
        while start < len(self.events) or not self.task.done():
            if start < len(self.events):
                yield self.events[start]
                start += 1
                continue
            try:
                await asyncio.wait_for(self._news.wait(), patience)
            except TimeoutError:
                yield None

    async def cancel(self) -> None:
        if not self.task.cancelling():
            self.task.cancel()
        await asyncio.wait([self.task])

    def _add(self, event: Event) -> None:
        self.events.append(event)
        self._news.set()
        self._news = asyncio.Event()

    async def _run(self, work: Work[Result], slots: asyncio.Semaphore, threads: ThreadPoolExecutor) -> Result:
        async with slots:
            self.started = True
            here, there = asyncio.get_running_loop(), asyncio.new_event_loop()

            def listener(event: Event) -> None:
                here.call_soon_threadsafe(self._add, event)

            inner = there.create_task(work(listener))

            def finish() -> None:
                with asyncio.Runner(loop_factory=lambda: there):
                    there.run_until_complete(asyncio.wait([inner]))

            ended = here.run_in_executor(threads, finish)
            try:
                await asyncio.shield(ended)
            except asyncio.CancelledError:
                with suppress(RuntimeError):  # its loop has just closed
                    there.call_soon_threadsafe(inner.cancel)
                await ended
            return inner.result()


class JobQueue:
    def __init__(self, at_once: int, waiting: int) -> None:
        self._room = at_once + waiting
        self._slots = asyncio.Semaphore(at_once)
        self._threads = ThreadPoolExecutor(at_once, "job")
        self._jobs: set[Job[Any]] = set()

    def require_room(self) -> None:
        if len(self._jobs) >= self._room:
            raise BusyError(f"The queue is full, with {self._room} running or waiting. Try again later.")

    def start(self, work: Work[Result]) -> Job[Result]:
        self.require_room()
        self._jobs.add(job := Job(work, self._slots, self._threads))
        job.task.add_done_callback(lambda _: self._jobs.discard(job))
        return job

    async def close(self) -> None:
        await asyncio.gather(*(job.cancel() for job in list(self._jobs)))
        self._threads.shutdown(wait=False)
