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
