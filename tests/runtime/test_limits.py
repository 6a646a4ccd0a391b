import asyncio
import time
from email.utils import formatdate

from factbound.runtime.concurrency import Limiter, retry_after


async def peak(limiter):
    running, most = set(), 0

    async def request(number):
        nonlocal most
        async with limiter:
            running.add(number)
            most = max(most, len(running))
            await asyncio.sleep(0.001)
            running.remove(number)

    await asyncio.gather(*map(request, range(12)))
    return most


async def test_a_refusal_pauses_and_halves_until_the_service_recovers():
    limiter = Limiter(4)
    assert await peak(limiter) == 4
    started = time.monotonic()
    limiter.back_off(0.05)
    assert await peak(limiter) == 2
    assert time.monotonic() - started >= 0.05
    for _ in range(20):
        limiter.recover()
    assert await peak(limiter) == 4


def test_retry_after_is_a_number_or_a_date():
    assert retry_after({"retry-after": "3"}) == 3
    assert 900 < retry_after({"retry-after": formatdate(time.time() + 1000, usegmt=True)}) <= 1000
    assert retry_after({"retry-after": "soon"}) is retry_after({}) is None
