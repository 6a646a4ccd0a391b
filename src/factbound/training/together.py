"""Many pieces of work under way at once."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from typing import TypeVar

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
    """Results in order. The first failure stops the rest, and is raised as it is."""
    room, done = asyncio.Semaphore(at_once), 0

    async def one(item: Item) -> Result:
        nonlocal done
        async with room:
            result = await work(item)
        done += 1
        listener(Event(kind="search", message=doing, done=done, total=len(items)))
        return result

    try:
        async with asyncio.TaskGroup() as group:
            tasks = [group.create_task(one(item)) for item in items]
    except ExceptionGroup as failures:
        raise failures.exceptions[0] from None
    return [task.result() for task in tasks]
