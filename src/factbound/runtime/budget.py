"""Caps on time, tokens and cost, and what has been spent against them."""

import asyncio
import math
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import NamedTuple

from pydantic import BaseModel

from factbound.core.errors import BudgetSpentError
from factbound.core.settings import BudgetSettings


class Charge(BaseModel, frozen=True):
    """What one call to a model used."""

    stage: str
    prompt_tokens: int = 0
    completion_tokens: int = 0
    cost: float = 0

    @property
    def tokens(self) -> int:
        return self.prompt_tokens + self.completion_tokens


class Prices(NamedTuple):
    prompt_token: float = 0
    completion_token: float = 0
    call: float = 0

    def cost(self, prompt_tokens: int, completion_tokens: int) -> float:
        return self.call + prompt_tokens * self.prompt_token + completion_tokens * self.completion_token


class Budget:
    def __init__(self, caps: BudgetSettings, earlier: list[Charge] | None = None) -> None:
        """`earlier` was spent before an interruption, and counts against the caps."""
        self.caps = caps
        self.charges = list(earlier or [])
        self.stopped: str | None = None  # why the first refused call was refused
        self._tokens = self._unreplayed_tokens = sum(charge.tokens for charge in self.charges)
        self._cost = sum(charge.cost for charge in self.charges)
        self._held: dict[asyncio.Event, tuple[int, float]] = {}
        self._started = time.monotonic()

    @property
    def tokens_left(self) -> int | None:
        """None without a cap. During a replay it falls call by call, as it did the first time."""
        if self.caps.tokens is None:
            return None
        return max(self.caps.tokens - self._tokens + self._unreplayed_tokens, 0)

    @property
    def seconds_left(self) -> float | None:
        if self.caps.seconds is None:
            return None
        return max(self.caps.seconds - (time.monotonic() - self._started), 0)

    @property
    def share_spent(self) -> float:
        """The largest share of any cap that has been used, or 0 without one."""
        caps, tokens, seconds = self.caps, self.tokens_left, self.seconds_left
        return max(
            1 - tokens / caps.tokens if caps.tokens and tokens is not None else 0,
            1 - seconds / caps.seconds if caps.seconds and seconds is not None else 0,
            self._cost / caps.cost if caps.cost else 0,
        )

    def check_time(self) -> None:
        if self.seconds_left == 0:
            raise self._out_of_time()

    @asynccontextmanager
    async def in_time(self) -> AsyncIterator[None]:
        """Cuts the work inside when the time cap is reached."""
        self.check_time()
        try:
            async with asyncio.timeout(self.seconds_left) as limit:
                yield
        except TimeoutError:
            if limit.expired():
                raise self._out_of_time() from None
            raise

    @asynccontextmanager
    async def reserve(self, prompt: int, least: int, most: int, prices: Prices) -> AsyncIterator[int]:
        """Holds a call's worst case, and gives the completion tokens that it may use. Charge it inside.

        Calls in flight usually use less than they hold, so a call that doesn't fit waits for them.
        """
        while self._held and min(self._affordable(prompt, prices)) < most:
            await next(iter(self._held)).wait()
        by_tokens, by_cost = self._affordable(prompt, prices)
        if by_tokens < least:
            raise self._stop(f"The cap of {self.caps.tokens:,} tokens was reached.")
        if by_cost < least:
            raise self._stop(f"The cost cap of {self.caps.cost:g} was reached.")
        granted = int(min(most, by_tokens, by_cost))
        released = asyncio.Event()
        self._held[released] = (prompt + granted, prices.cost(prompt, granted))
        try:
            yield granted
        finally:
            del self._held[released]
            released.set()

    def charge(self, charge: Charge) -> None:
        self.charges.append(charge)
        self._tokens += charge.tokens
        self._cost += charge.cost

    def replayed(self, charge: Charge) -> None:
        self._unreplayed_tokens -= charge.tokens

    def _affordable(self, prompt: int, prices: Prices) -> tuple[float, float]:
        """The completion tokens that the token cap and the cost cap each leave for this prompt."""
        held_tokens = sum(tokens for tokens, _ in self._held.values())
        held_cost = sum(cost for _, cost in self._held.values())
        by_tokens = (self.caps.tokens or math.inf) - self._tokens - held_tokens - prompt
        money = (self.caps.cost or math.inf) - self._cost - held_cost - prices.cost(prompt, 0)
        if money < 0:
            return by_tokens, -1
        return by_tokens, money / prices.completion_token if prices.completion_token else math.inf

    def _out_of_time(self) -> BudgetSpentError:
        return self._stop(f"The cap of {self.caps.seconds:g} seconds was reached.")

    def _stop(self, reason: str) -> BudgetSpentError:
        self.stopped = self.stopped or reason
        return BudgetSpentError(reason)
