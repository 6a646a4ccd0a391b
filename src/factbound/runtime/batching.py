"""Joins the requests of tasks that run side by side into one, in a way that never depends on timing."""

import asyncio
from collections.abc import Awaitable, Callable, Coroutine, Sequence
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any, Generic, NamedTuple, TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")
Place = tuple[int, ...]  # of a task among its siblings, after that of its parent
Work = Callable[[list[Item]], Coroutine[Any, Any, list[Result]]]


class _Request(NamedTuple):
    place: Place
    items: Sequence[Any]
    work: Work[Any, Any]
    sent: asyncio.Future[tuple[asyncio.Task[list[Any]], int]]  # the batch, and where its items start in it


@dataclass
class _Group:
    unfinished: int = 1
    waiting: list[_Request] = field(default_factory=list)

    def send_if_all_wait(self) -> None:
        self.waiting = [request for request in self.waiting if not request.sent.cancelled()]
        if not self.waiting or len(self.waiting) < self.unfinished:
            return
        requests, self.waiting = sorted(self.waiting, key=lambda request: request.place), []
        batch = asyncio.create_task(requests[0].work([item for each in requests for item in each.items]))
        start = 0
        for request in requests:
            request.sent.set_result((batch, start))
            start += len(request.items)


class Batcher(Generic[Item, Result]):
    """A batch goes out when every task of a group has either ended or made a request.

    So a task must make one request at a time, and hold no lock meanwhile that another may need.
    """

    def __init__(self) -> None:
        self._member: ContextVar[tuple[_Group, Place] | None] = ContextVar("member", default=None)

    async def together(self, *tasks: Awaitable[Any]) -> list[Any]:
        """As `asyncio.gather`, with the tasks in one group. Within a group, they join that one."""
        group, parent = self._member.get() or (_Group(), ())
        left = len(tasks)
        group.unfinished += max(left - 1, 0)

        async def run(number: int, task: Awaitable[Any]) -> Any:
            nonlocal left
            self._member.set((group, (*parent, number)))
            try:
                return await task
            finally:
                left -= 1
                if left:  # the last to end hands its count back to the parent
                    group.unfinished -= 1
                    group.send_if_all_wait()

        return await asyncio.gather(*(run(number, task) for number, task in enumerate(tasks)))

    async def request(self, items: Sequence[Item], work: Work[Item, Result]) -> list[Result]:
        """The results of the items. In a group, the first task's `work` gets the items of all."""
        if not items or not (member := self._member.get()):
            return await work(list(items))
        group, place = member
        sent = asyncio.get_running_loop().create_future()
        group.waiting.append(_Request(place, items, work, sent))
        group.send_if_all_wait()
        batch, start = await sent
        return list((await batch)[start : start + len(items)])
