"""Requests that arrive together, answered by one call."""

import asyncio
from collections import deque
from collections.abc import Callable, Sequence
from typing import Generic, NamedTuple, TypeVar

Answer = TypeVar("Answer")

BATCH_QUERIES = 64
# While one batch is in the encoder, which releases the interpreter, another can be in Python.
BATCHES_AT_ONCE = 2


class _Waiting(NamedTuple, Generic[Answer]):
    queries: Sequence[str]
    k: int
    answers: asyncio.Future[list[Answer]]


class Batcher(Generic[Answer]):
    """Nothing waits for a timer: a batch is whatever arrived while the ones before it ran."""

    def __init__(self, search: Callable[[Sequence[str], int], list[Answer]]) -> None:
        self._search = search
        self._waiting = deque[_Waiting[Answer]]()
        self._runners = set[asyncio.Task[None]]()

    async def __call__(self, queries: Sequence[str], k: int) -> list[Answer]:
        """A long request queues a part at a time, so that short ones get their turn."""
        answers: list[Answer] = []
        step = BATCH_QUERIES * BATCHES_AT_ONCE
        for start in range(0, len(queries), step):
            firsts = range(start, min(start + step, len(queries)), BATCH_QUERIES)
            parts = [self._submit(queries[first : first + BATCH_QUERIES], k) for first in firsts]
            for part in await asyncio.gather(*parts):
                answers += part
        return answers

    def _submit(self, queries: Sequence[str], k: int) -> asyncio.Future[list[Answer]]:
        self._waiting.append(_Waiting(queries, k, asyncio.get_running_loop().create_future()))
        self._runners = {runner for runner in self._runners if not runner.done()}
        if len(self._runners) < BATCHES_AT_ONCE:
            self._runners.add(asyncio.create_task(self._run()))
        return self._waiting[-1].answers

    async def _run(self) -> None:
        while batch := self._take():
            queries = [query for request in batch for query in request.queries]
            search = asyncio.get_running_loop().run_in_executor(None, self._search, queries, batch[0].k)
            await asyncio.wait([search])
            start = 0
            for request in batch:
                end = start + len(request.queries)
                if request.answers.cancelled():
                    pass
                elif error := search.exception():
                    request.answers.set_exception(error)
                else:
                    request.answers.set_result(search.result()[start:end])
                start = end

    def _take(self) -> list[_Waiting[Answer]]:
        """The oldest request, and those that ask for as many results, while there is room."""
        batch, left, room = [], deque[_Waiting[Answer]](), BATCH_QUERIES
        for request in self._waiting:
            if request.k == self._waiting[0].k and len(request.queries) <= room:
                batch.append(request)
                room -= len(request.queries)
            else:
                left.append(request)
        self._waiting = left
        return batch
