"""Long work beside a server that must keep answering, in a bounded queue."""

import asyncio
from collections.abc import AsyncIterator, Callable, Coroutine
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Any, Generic, TypeVar

from factbound.core.errors import FactboundError
from factbound.runtime.events import Event, Listener
from factbound.runtime.heartbeat import doing, heartbeat

Result = TypeVar("Result")
Work = Callable[[Listener], Coroutine[Any, Any, Result]]


class BusyError(FactboundError):
    """The queue is full."""


class Job(Generic[Result]):
    """Work on a thread and an event loop of its own. `task` ends only when all of that has stopped.

    `events` holds no steps, so it doesn't grow with the time or the size of the work.
    """

    def __init__(self, work: Work[Result], slots: asyncio.Semaphore, threads: ThreadPoolExecutor) -> None:
        self.events: list[Event] = []
        self._step: Event | None = None  # the latest, if no other event has come since
        self.started = False
        self._news = asyncio.Event()
        self.task = asyncio.create_task(self._run(work, slots, threads))
        self.task.add_done_callback(lambda _: self._news.set())

    async def follow(self, start: int = 0) -> AsyncIterator[Event]:
        """Every one of `events` from `start` until the work ends, and the latest step whenever it is new."""
        told = None
        while True:
            if start < len(self.events):
                yield self.events[start]
                start += 1
            elif self._step and self._step is not told:
                yield (told := self._step)
            elif self.task.done():
                return
            else:
                await self._news.wait()

    async def cancel(self) -> None:
        if not self.task.cancelling():
            self.task.cancel()
        await asyncio.wait([self.task])

    def _add(self, event: Event) -> None:
        self._step = event if event.is_step else None
        if not event.is_step:
            self.events.append(event)
        self._news.set()
        self._news = asyncio.Event()

    async def _run(self, work: Work[Result], slots: asyncio.Semaphore, threads: ThreadPoolExecutor) -> Result:
        here = asyncio.get_running_loop()

        def hear(event: Event) -> None:
            here.call_soon_threadsafe(self._add, event)

        with heartbeat(hear, "Waiting for earlier jobs") as listener:
            async with slots:
                self.started = True
                with doing("Working"):
                    return await _on_own_loop(work(listener), threads)


async def _on_own_loop(work: Coroutine[Any, Any, Result], threads: ThreadPoolExecutor) -> Result:
    there = asyncio.new_event_loop()
    inner = there.create_task(work)

    def finish() -> None:
        with asyncio.Runner(loop_factory=lambda: there):
            there.run_until_complete(asyncio.wait([inner]))

    ended = asyncio.get_running_loop().run_in_executor(threads, finish)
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
