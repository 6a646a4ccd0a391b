"""Requests to one OpenAI-compatible server: which failures to try again, and when to stop waiting."""

import asyncio
import os
import time
from collections import Counter, deque
from collections.abc import Awaitable, Callable
from typing import TypeVar

from factbound.core.errors import FactboundError, OutageError, ReplyError, UsageError
from factbound.core.settings import ModelSettings
from factbound.models.servers import ServerFacts, describe_server
from factbound.models.transport import Refusal, Silence, Transport, Unreachable
from factbound.runtime.concurrency import Limiter
from factbound.runtime.hosts import ANY_SERVER_KEY, endpoint_of, host_at

ATTEMPTS = 7
GIVE_UP_AFTER = 20  # failed or unusable calls in a row; with those in flight, under 30
FIRST_WAIT = 0.25
LONGEST_WAIT = 120  # that an error other than a rate limit may ask for
MINUTE = 60
NOTICED_WAIT = 2
SLOW_REPLY = 60

Result = TypeVar("Result")


class Connection:
    def __init__(self, settings: ModelSettings, notice: Callable[[str], None]) -> None:
        if not settings.name:
            raise UsageError("No model is named. Give --model, or set FACTBOUND_MODEL.")
        self.name = settings.name
        self.base_url, self._key, self._key_variable, self._withheld = endpoint_of(settings)
        self.served_models: list[str] = []
        self._settings, self._notice = settings, notice
        self._failures = 0  # since the last usable reply
        self._unusable: Counter[str] = Counter()
        self._answer_times: deque[float] = deque(maxlen=1000)
        self._limited_since: float | None = None
        self._noticed_until, self._called_slow = 0.0, False
        if self.name.startswith((".", "/", "~")) and not settings.base_url:
            raise UsageError(f"{self.name} is not a trained model's folder. Is the path right?")
        if not self._key and host_at(self.base_url):
            raise UsageError(
                f"The model {self.name} needs its server's --base-url, or a key. {self._key_help}"
            )
        if not (self._key.isascii() and self._key.isprintable()):
            raise UsageError("The API key holds a character that no key has. Copy it again.")
        self.transport = Transport(self.base_url, self._key, settings.timeout)
        self._limiter = Limiter(settings.concurrency)
        self._answered = False
        self._ended: FactboundError | None = None

    @property
    def _key_help(self) -> str:
        if self._withheld:
            return self._withheld
        if self._key_variable != ANY_SERVER_KEY or os.environ.get(ANY_SERVER_KEY, "").strip() in (
            "",
            self._key,
        ):
            return f"Set {self._key_variable}."
        return (
            "OPENAI_API_KEY is not sent to it: set its api_key in the settings "
            "or, for an evaluation's judge, FACTBOUND_JUDGE_API_KEY."
        )

    def end(self, error: FactboundError) -> FactboundError:
        """Every later request fails at once, with this error."""
        self._ended = self._ended or error
        return self._ended

    def rate(self, kind: str, *, usable: bool) -> None:
        """Records whether a reply was usable. Kinds count apart, since any reply passes as free text."""
        if usable:
            self._failures = self._unusable[kind] = 0
            return
        self._unusable[kind] += 1
        if self._hopeless():
            self.end(ReplyError(f"The model {self.name} keeps giving replies that cannot be used."))

    def _hopeless(self) -> bool:
        return self._failures + self._unusable.total() >= GIVE_UP_AFTER

    async def persist(self, request: Callable[[], Awaitable[Result]]) -> Result:
        """Tries a request until it succeeds or is hopeless. A rate limit is waited out, and is no failure."""
        attempt = limits = 0
        while True:
            async with self._limiter:
                if self._ended:
                    raise self._ended.with_traceback(None)
                try:
                    result = await self._watched(request)
                except Refusal as refusal:
                    if refusal.status == 429 and refusal.cause() == "busy":
                        self._slow_down(refusal, limits)
                        limits += 1
                        continue
                    self._failures += 1
                    outage = OutageError(f"The model {self.name} at {self.base_url} failed: {refusal}.")
                    self._judge(refusal, attempt, outage)
                    if self._hopeless():
                        raise self.end(outage) from None
                    wait = FIRST_WAIT * 2**attempt if refusal.wait is None else refusal.wait
                    if refusal.status == 503 or refusal.cause() in ("busy", "overflow"):
                        self._limiter.back_off(wait)
                else:
                    self._answered, self._limited_since = True, None
                    self._answer_times.append(time.monotonic())
                    self._limiter.recover()
                    return result
            if (attempt := attempt + 1) == ATTEMPTS:
                raise outage
            await asyncio.sleep(wait)

    async def _watched(self, request: Callable[[], Awaitable[Result]]) -> Result:
        timer = asyncio.get_running_loop().call_later(SLOW_REPLY, self._notice_slowness)
        try:
            return await request()
        finally:
            timer.cancel()

    def _notice_slowness(self) -> None:
        if not self._called_slow:
            self._called_slow = True
            self._notice(f"{self.name} is slow: a reply has taken over {SLOW_REPLY:g} s. Still waiting.")

    def _slow_down(self, refusal: Refusal, earlier: int) -> None:
        """Holds every request back for the wait, and then to the pace that is stated or was allowed."""
        now = time.monotonic()
        self._limited_since = self._limited_since or now
        wait = max(refusal.wait or 0, min(FIRST_WAIT * 2 ** min(earlier, 10), MINUTE))
        if now + wait - self._limited_since > self._settings.timeout:
            raise self.end(
                OutageError(
                    f"The server at {self.base_url} asks for a wait of {wait:.0f} s, and so would answer "
                    f"nothing for longer than model.timeout ({refusal})."
                )
            )
        self._limiter.back_off(wait)
        pace = refusal.requests_a_minute
        if not pace and wait >= MINUTE / 12:
            pace = sum(answered > now - MINUTE for answered in self._answer_times)
        if pace:
            self._limiter.slow_to(MINUTE / pace, stated=bool(refusal.requests_a_minute))
        if wait >= NOTICED_WAIT and now > self._noticed_until:
            self._noticed_until = now + wait
            allowed = f" to {pace} requests a minute" if pace else ""
            self._notice(f"The server limits {self.name}{allowed}. Waiting {wait:.0f} s.")

    def _judge(self, refusal: Refusal, attempt: int, outage: OutageError) -> None:
        """Raises unless another attempt could go better."""
        where, cause = f"The server at {self.base_url}", refusal.cause()
        if cause == "credit":
            raise self.end(OutageError(f"{where} says that the account has no credit left ({refusal})."))
        if cause == "quota":
            raise self.end(OutageError(f"{where} says that today's quota is spent. Resume the run tomorrow."))
        if (refusal.wait or 0) > LONGEST_WAIT:
            raise self.end(OutageError(f"{where} asks for a wait of {refusal.wait:.0f} s ({refusal})."))
        if not self._answered:
            if cause == "key":
                fault = "refused the key" if self._key else "wants a key"
                raise self.end(UsageError(f"{where} {fault} (HTTP {refusal.status}). {self._key_help}"))
            if cause == "model":
                served = f" It has {', '.join(self.served_models)}." if self.served_models else ""
                raise self.end(UsageError(f"{where} has no model named {self.name}.{served}"))
            if refusal.status in (404, 405):
                raise self.end(UsageError(f"{where} has no such model or endpoint ({refusal})."))
            if isinstance(refusal, Unreachable) and attempt:
                raise self._unreachable()
        if attempt and (cause in ("key", "model", "request") or isinstance(refusal, Silence)):
            raise self.end(outage) if isinstance(refusal, Silence) and not self._answered else outage

    async def describe(self) -> ServerFacts:
        for attempt in range(2):
            if self._ended:
                raise self._ended.with_traceback(None)
            try:
                return await describe_server(self.base_url, self.name, self.transport.page)
            except TimeoutError:
                return ServerFacts()  # busy, perhaps: whether it is alive shows at the first call
            except Unreachable:
                await asyncio.sleep(0 if attempt else FIRST_WAIT)
        raise self._unreachable()

    def _unreachable(self) -> FactboundError:
        problem = f"The model's server at {self.base_url} cannot be reached. Is it running, at that address?"
        if not self._settings.base_url and not host_at(self.base_url):
            problem = f"{self.name} was sought on Ollama, at {self.base_url}. Start it, or give --base-url."
        return self.end(OutageError(problem))
