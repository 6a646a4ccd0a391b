"""One limiter for everything that calls a service: how many at once, how often, and when not at all."""

import asyncio
import time
from collections.abc import Mapping
from email.utils import parsedate_to_datetime


class Limiter:
    """`async with limiter:` around each request. Callers are admitted in the order they came."""

    def __init__(self, concurrency: int, interval: float = 0) -> None:
        self._most = concurrency
        self._allowed = float(concurrency)
        self._interval = interval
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

    def recover(self) -> None:
        """The service answered: one more may run at once after a round of these."""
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
