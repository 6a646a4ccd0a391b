import asyncio

import pytest

from factbound.core.errors import OutageError
from factbound.runtime.concurrency import each


async def test_results_keep_their_order_and_the_limit_holds():
    running, seen, events = set(), [], []

    async def work(number):
        running.add(number)
        seen.append(len(running))
        await asyncio.sleep(0.002 * (6 - number))
        running.remove(number)
        return number * 10

    assert await each(work, range(6), at_once=3, listener=events.append) == [0, 10, 20, 30, 40, 50]
    assert max(seen) == 3 and [event.done for event in events] == [1, 2, 3, 4, 5, 6]


async def test_a_failure_cancels_what_runs_and_starts_no_more():
    started = []

    async def work(number):
        started.append(number)
        await asyncio.sleep(0 if number else 60)
        raise OutageError("Down.")

    with pytest.raises(OutageError):
        await each(work, range(5), at_once=2)
    assert started == [0, 1]
