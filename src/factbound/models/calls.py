"""One call to a chat model: replayed from the journal, or reserved, sent, charged and recorded."""

import asyncio
import json
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal

from pydantic import Field

from factbound.core.errors import UsageError
from factbound.core.settings import ModelSettings
from factbound.models.connection import Connection
from factbound.models.messages import Message, Reply, ToolSpec
from factbound.models.prompts import count_tokens
from factbound.models.replies import JsonSchema, outline
from factbound.models.servers import ContextWindow, ServerFacts
from factbound.models.transport import Refusal
from factbound.models.wire import REASONING_TOKENS, Received, RequestWriter, encode_messages, message_tokens
from factbound.runtime.budget import Charge, Prices
from factbound.runtime.heartbeat import doing
from factbound.runtime.run import Charged, Run

SHORTEST_COMPLETION = 256
UNSEEN_TOKENS = 20  # beyond what another tokenizer could explain
CACHE_WRITE = 1.25  # times the prompt's price, at OpenAI and Anthropic


@dataclass(frozen=True)
class ChatRequest:
    messages: tuple[Message, ...]
    stage: str
    max_tokens: int
    tools: tuple[ToolSpec, ...] = ()
    schema: JsonSchema | None = None

    @cached_property
    def schema_note(self) -> str:
        return f"Reply with only a JSON object of this form: {outline(self.schema)}" if self.schema else ""

    @cached_property
    def frame_tokens(self) -> int:
        """What may be added to the messages."""
        return count_tokens(self.schema_note + "".join(tool.model_dump_json() for tool in self.tools))

    @cached_property
    def tokens(self) -> int:
        return message_tokens(self.messages) + self.frame_tokens


class CallResult(Charged):
    """A reply, or a refusal that changes later prompts and so must be replayed too."""

    reply: Reply | None = None
    refused: Literal["overflow", "pictures", "tools"] | None = None
    context_tokens: int = 0  # to work within, after the context proved too small
    final: bool = True  # whether the same messages would overflow even with a shorter reply
    cut_by_reasoning: bool = False  # the next request leaves more room for it
    replayed: bool = Field(default=False, exclude=True)


@dataclass
class ServerState:
    writer: RequestWriter
    context: ContextWindow
    sees_pictures: bool
    knows_tools: bool


def with_note(messages: tuple[Message, ...], note: str) -> tuple[Message, ...]:
    """The messages with a note at the end, which keeps the server's cache and the order of turns."""
    if messages and messages[-1].role == "user":
        return (*messages[:-1], replace(messages[-1], text=f"{messages[-1].text}\n\n{note}"))
    return (*messages, Message("user", note))


class Caller:
    def __init__(self, settings: ModelSettings, run: Run) -> None:
        self.connection = Connection(settings, run.notice)
        if run.budget.caps.cost and None in (settings.prompt_price, settings.completion_price):
            raise UsageError(
                f"A cost cap needs the prices of {settings.name} for a million tokens: "
                "set model.prompt_price and model.completion_price."
            )
        self._settings, self._run = settings, run
        prompt, write = settings.prompt_price or 0, settings.cache_write_price
        self._prompt_price = prompt / 1e6
        self._read_price = (prompt if settings.cached_price is None else settings.cached_price) / 1e6
        self._write_price = (CACHE_WRITE * prompt if write is None else write) / 1e6
        # What a call must reserve: any part of its prompt may be written to the cache.
        self._prices = Prices(
            max(self._prompt_price, self._write_price), (settings.completion_price or 0) / 1e6
        )
        self._server: ServerState | None = None

    async def server(self) -> ServerState:
        if not self._server:
            facts = await self._run.journal.remember(
                "server", self._settings.name, self._describe, ServerFacts
            )
            self.connection.served_models = facts.models
            sees = self._settings.sees_pictures
            self._server = self._server or ServerState(
                RequestWriter(self._settings, facts.kind),
                ContextWindow(
                    self._settings.context_tokens, facts.context_tokens, assumed=facts.assumed_context
                ),
                facts.sees_pictures is not False if sees is None else sees,
                facts.knows_tools,
            )
        return self._server

    async def _describe(self) -> ServerFacts:
        async with self._run.budget.in_time():
            with self._waiting():
                return await self.connection.describe()

    async def call(self, request: ChatRequest) -> CallResult:
        # The key is what was asked, not how it was worded for this server, which is learned on the way.
        asked = [(m.role, m.text, m.pictures, m.tool_calls) for m in request.messages]
        key = (self._settings.name, asked, request.max_tokens, request.tools, request.schema)
        if outcome := self._run.replay_call(key, CallResult):
            return outcome.model_copy(update={"replayed": True})
        async with self._run.budget.in_time():
            with self._waiting():
                return await self.connection.persist(lambda: self._attempt(request, key))

    def _waiting(self) -> AbstractContextManager[None]:
        return doing(f"Waiting for {self._settings.name}")

    async def _attempt(self, request: ChatRequest, key: object) -> CallResult:
        server = await self.server()
        limit = request.max_tokens + server.writer.reasoning_tokens
        if server.context.known:
            room = max(server.context.tokens - request.tokens, SHORTEST_COMPLETION)
            limit = min(limit, room)
        # Some servers put the schema itself into the prompt, and count it.
        at_worst = server.context.most_tokens(request.tokens) + len(json.dumps(request.schema)) // 4
        least = min(request.max_tokens // 2, limit) or 1
        async with self._run.budget.reserve(at_worst, least, limit, self._prices) as granted:
            received = Received()
            try:
                outcome = await self._send(request, server, granted, received)
            except (Refusal, asyncio.CancelledError):
                if received.written:  # lost, but paid for
                    self._run.record_call("lost", CallResult(charge=self._charge(request, received, granted)))
                raise
            self._run.record_call(key, outcome)
            return outcome

    async def _send(
        self, request: ChatRequest, server: ServerState, limit: int, received: Received
    ) -> CallResult:
        pictures = any(message.pictures for message in request.messages)
        body = await self._body(request, server.writer, limit)
        while True:
            try:
                await self.connection.transport.chat(body, limit, received)
            except Refusal as refusal:
                cause = refusal.cause(pictures=pictures, tools=bool(request.tools))
                if cause == "overflow":
                    stated = refusal.stated_context
                    if server.context.surely_fits(request.tokens + limit, stated):
                        raise
                    size = server.context.overflowed(request.tokens + limit, stated)
                    final = request.tokens + SHORTEST_COMPLETION > size
                    return CallResult(refused=cause, context_tokens=size, final=final)
                about_the_request = cause in ("request", "tools") or refusal.status in (200, 500, 501)
                if about_the_request and not received.written and server.writer.adapt(body, refusal.body):
                    refused, body = body, await self._body(request, server.writer, limit)
                    if body != refused:
                        continue
                if cause in ("pictures", "tools"):
                    return CallResult(refused=cause)
                raise
            return self._outcome(request, server, limit, received)

    async def _body(self, request: ChatRequest, writer: RequestWriter, limit: int) -> dict[str, Any]:
        messages, pixels = request.messages, self._settings.picture_pixels
        if request.schema and writer.schema_in_prompt:
            messages = with_note(messages, request.schema_note)
        if any(message.pictures for message in messages):
            encoded = await asyncio.to_thread(encode_messages, messages, pixels)
        else:
            encoded = encode_messages(messages, pixels)
        return writer.body(encoded, request.tools, request.schema, request.max_tokens, limit)

    def _outcome(
        self, request: ChatRequest, server: ServerState, limit: int, received: Received
    ) -> CallResult:
        reply, charge = received.reply(), self._charge(request, received, limit)
        if (counted := received.prompt_tokens) is None:
            if received.streamed:
                server.writer.stop_streaming()  # the caps and the check below need the server's counts
        elif server.context.was_truncated(request.messages, message_tokens(request.messages), counted):
            # Of a longer conversation, whole turns may be dropped, which leaves far less than would fit.
            kept = counted if len(request.messages) <= 2 else max(counted, request.tokens // 2)
            size = server.context.overflowed(request.tokens, kept)
            return CallResult(refused="overflow", context_tokens=size, charge=charge)
        # A server that hides the reasoning still counts it.
        unseen = charge.completion_tokens - 1.5 * count_tokens(received.written)
        reasoned = bool(reply.thought or received.reasoning_tokens) or unseen > UNSEEN_TOKENS
        server.writer.takes_effort |= received.reasoning_tokens > 0
        if starved := reply.cut_off and (reasoned or not reply.text):
            spare = 2 * (limit - request.max_tokens)
            server.writer.reasoning_tokens = min(max(spare, REASONING_TOKENS), 4 * REASONING_TOKENS)
        elif reasoned:
            server.writer.reasoning_tokens = server.writer.reasoning_tokens or REASONING_TOKENS
        size = server.context.after_cut(request.tokens, charge.prompt_tokens, charge.completion_tokens)
        return CallResult(
            reply=reply, context_tokens=size if reply.cut_off else 0, cut_by_reasoning=starved, charge=charge
        )

    def _charge(self, request: ChatRequest, received: Received, limit: int) -> Charge:
        prompt = received.prompt_tokens or request.tokens
        completion = received.completion_tokens or min(count_tokens(received.written), limit)
        read, written = received.cached_tokens, received.cache_write_tokens
        cost = max(prompt - read - written, 0) * self._prompt_price + self._prices.cost(0, completion)
        cost += read * self._read_price + written * self._write_price
        return Charge(stage=request.stage, prompt_tokens=prompt, completion_tokens=completion, cost=cost)
