"""Requests of tasks that run side by side are joined alike, however the tasks are delayed."""

import asyncio
import random

import pytest

from factbound.runtime.batching import Batcher


class Doubler:
    def __init__(self, seed=0):
        self.batcher, self.batches, self._random = Batcher(), [], random.Random(seed)

    async def double(self, numbers):
        self.batches.append(numbers)
        if 13 in numbers:
            raise ValueError("unlucky")
        return [2 * number for number in numbers]

    async def ask(self, *requests):
        results = []
        for numbers in (*requests, None):
            for _ in range(self._random.randrange(6)):
                await asyncio.sleep(0)
            results += await self.batcher.request(numbers, self.double) if numbers else []
        return results


@pytest.mark.parametrize("seed", range(20))
async def test_the_batches_follow_the_order_of_the_tasks_and_never_their_timing(seed):
    at = Doubler(seed)

    async def nested():
        return await at.batcher.together(at.ask([3]), at.ask(), at.ask([4], [6])), await at.ask([7])

    results = await at.batcher.together(at.ask([1, 2], [5]), nested(), at.ask(), at.batcher.together())
    assert results == [[2, 4, 10], ([[6], [], [8, 12]], [14]), [], []]
    assert at.batches == [[1, 2, 3, 4], [5, 6], [7]]


async def test_outside_a_group_a_request_goes_alone():
    at = Doubler()
    assert await asyncio.gather(at.ask([1]), at.ask([2])) == [[2], [4]]
    assert sorted(at.batches) == [[1], [2]]


async def test_a_batch_that_fails_fails_every_request_in_it():
    at = Doubler()

    async def failing(number):
        with pytest.raises(ValueError, match="unlucky"):
            await at.ask([number])

    await at.batcher.together(failing(13), failing(1))
    assert at.batches == [[13, 1]]
