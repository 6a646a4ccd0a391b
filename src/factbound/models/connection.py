"""Requests to one OpenAI-compatible server: which failures to try again, and when to stop waiting."""

import asyncio
import os
from collections import Counter
from collections.abc import Awaitable, Callable
from typing import TypeVar

from factbound.core.errors import FactboundError, OutageError, ReplyError, UsageError
from factbound.core.settings import ModelSettings
from factbound.models.servers import DEFAULT_BASE_URL, ServerFacts, describe_server
from factbound.models.transport import Refusal, Silence, Transport, Unreachable
from factbound.runtime.concurrency import Limiter

ATTEMPTS = 7
GIVE_UP_AFTER = 20  # failed or unusable calls in a row; with those in flight, under 30
FIRST_WAIT = 0.25
LONGEST_WAIT = 120

Result = TypeVar("Result")


class Connection:
    def __init__(self, settings: ModelSettings) -> None:
        if not settings.name:
            raise UsageError("No model is named. Give --model, or set FACTBOUND_MODEL.")
        self.name = settings.name
        self.base_url = settings.base_url or DEFAULT_BASE_URL
        self.served_models: list[str] = []
        self._failures = 0  # since the last usable reply
        self._unusable: Counter[str] = Counter()
        self._key = settings.api_key.get_secret_value().strip() if settings.api_key else ""
        if self.name.startswith((".", "/", "~")) and not settings.base_url:
            raise UsageError(f"{self.name} is not a trained model's folder. Is the path right?")
        if not self._key and self.base_url == DEFAULT_BASE_URL:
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
        if os.environ.get("OPENAI_API_KEY", "").strip() in ("", self._key):
            return "Set OPENAI_API_KEY."
        return (
            "OPENAI_API_KEY is not sent to it: set its api_key in the settings "
            "or, for an evaluation's judge, FACTBOUND_JUDGE_API_KEY."
        )

    def end(self, error: FactboundError) -> FactboundError:
        """Every later request fails at once, with this error."""
        self._ended = self._ended or error
        return self._ended

    def rate(self, kind: str, *, usable: bool) -> None:
        """Kinds of reply are counted apart: any babble passes as free text, which says nothing of JSON."""
        if usable:
            self._failures = self._unusable[kind] = 0
            return
        self._unusable[kind] += 1
        if self._hopeless():
            self.end(ReplyError(f"The model {self.name} keeps giving replies that cannot be used."))

    def _hopeless(self) -> bool:
        return self._failures + self._unusable.total() >= GIVE_UP_AFTER

    async def persist(self, request: Callable[[], Awaitable[Result]]) -> Result:
        """Tries a request until it succeeds or is hopeless."""
        for attempt in range(ATTEMPTS):
            async with self._limiter:
                if self._ended:
                    raise self._ended.with_traceback(None)
                try:
                    result = await request()
                except Refusal as refusal:
                    self._failures += 1
                    outage = OutageError(f"The model {self.name} at {self.base_url} failed: {refusal}.")
                    self._judge(refusal, attempt, outage)
                    if self._hopeless():
                        raise self.end(outage) from None
                    wait = FIRST_WAIT * 2**attempt if refusal.wait is None else refusal.wait
                    if refusal.status == 503 or refusal.cause() in ("busy", "overflow"):
                        self._limiter.back_off(wait)
                else:
                    self._answered = True
                    self._limiter.recover()
                    return result
            if attempt + 1 < ATTEMPTS:
                await asyncio.sleep(wait)
        raise outage

    def _judge(self, refusal: Refusal, attempt: int, outage: OutageError) -> None:
        """Raises unless another attempt could go better."""
        where, cause = f"The server at {self.base_url}", refusal.cause()
        if cause == "credit":
            raise self.end(OutageError(f"{where} says that the account has no credit left ({refusal})."))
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
        return self.end(OutageError(problem))
