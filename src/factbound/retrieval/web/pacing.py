"""Requests to one service or host: paced by one limiter, tried again, and given up."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from typing import TypeVar

from factbound.core.settings import WebSettings
from factbound.retrieval.web.http import NoReplyError, TransientError
from factbound.runtime.concurrency import Limiter

Value = TypeVar("Value")

ATTEMPTS = 4
SILENT_ATTEMPTS = 2  # each costs the whole time limit
SILENCES_BEFORE_REST = 4
REST_SECONDS = 60


class Pacer:
    def __init__(self, settings: WebSettings, parallel: int, interval: float) -> None:
        self._settings = settings
        self._limiter = Limiter(parallel, interval)
        self._silences = 0
        self._closed_until = 0.0
        self._closed_because = ""

    async def call(self, request: Callable[[], Awaitable[Value]]) -> Value:
        """Raises the last `TransientError` when the attempts are spent."""
        attempt = silent = 0
        while True:
            attempt += 1
            self._check_open()
            async with self._limiter:
                self._check_open()
                try:
                    value = await request()
                except TransientError as error:
                    silent += isinstance(error, NoReplyError)
                    pause = self._after_failure(error, attempt)
                    if pause is None or attempt >= ATTEMPTS or silent >= SILENT_ATTEMPTS:
                        raise
                else:
                    self._silences = 0
                    self._limiter.recover()
                    return value
            await asyncio.sleep(pause)

    def _after_failure(self, error: TransientError, attempt: int) -> float | None:
        """The pause before the next attempt, or None if the server asks for too long a one."""
        pause = max(error.wait or 0, self._settings.backoff_seconds * 2.0 ** (attempt - 1))
        if (error.wait or 0) > self._settings.timeout_seconds:
            self._close(pause, f"{error}, and it asks for a wait of {pause:.0f} s")
            return None
        if error.crowded or error.wait:
            self._limiter.back_off(pause)
        if isinstance(error, NoReplyError):
            self._silences += 1
            if self._silences >= SILENCES_BEFORE_REST:
                self._close(REST_SECONDS, str(error))
        return pause

    def _close(self, seconds: float, cause: str) -> None:
        self._closed_until, self._closed_because = time.monotonic() + seconds, cause

    def _check_open(self) -> None:
        if time.monotonic() < self._closed_until:
            raise TransientError(self._closed_because)
