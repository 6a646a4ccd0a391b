"""Chat models on any OpenAI-compatible server, one for each role, journaled and held to the budget."""

from collections.abc import Callable, Sequence
from contextlib import AsyncExitStack
from dataclasses import replace
from typing import Self, TypeVar

from factbound.core.errors import ContextOverflowError, ReplyError
from factbound.core.settings import ModelSettings, Role, Settings
from factbound.models.calls import Caller, CallResult, ChatRequest, with_note
from factbound.models.messages import Prompt, Reply, Schema, ToolSpec
from factbound.models.prompts import clip, count_tokens
from factbound.models.replies import read_structured, read_text, strict_schema
from factbound.runtime.run import Run

ASKS = 4
SHRINKS = 5
LONGER_ASKS = 3
SMALL_CONTEXT = 16_384  # a model with no more is cut off by its own repetition, which more room only prolongs
CORRECTION_TOKENS = 60

Result = TypeVar("Result")


class TextOnlyError(ReplyError):
    """The model cannot be shown pictures. From now on `sees_pictures` says so."""


class ToolsRefusedError(ReplyError):
    """The server takes no native tool calls for this model."""


class ToolsUnknownError(ToolsRefusedError):
    """The model was not trained to call tools, natively or in tags. llama.cpp would silently drop them."""


class ChatModel:
    """One model on one server. Its limits on concurrency and rate hold across all who share it."""

    def __init__(self, settings: ModelSettings, run: Run) -> None:
        self._caller = Caller(settings, run)
        self._run = run
        self.name = self._caller.connection.name

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._caller.connection.transport.aclose()

    async def context_tokens(self) -> int:
        return (await self._caller.server()).context.tokens

    async def sees_pictures(self) -> bool:
        """Where neither the settings nor the server say, true until a picture is refused."""
        return (await self._caller.server()).sees_pictures

    async def complete(
        self, messages: Prompt, *, stage: str, max_tokens: int, tools: Sequence[ToolSpec] = ()
    ) -> Reply:
        """A reply that has text or tool calls."""
        return await self._ask(messages, ChatRequest((), stage, max_tokens, tuple(tools)), read_text)

    async def structured(
        self, messages: Prompt, schema: type[Schema], *, stage: str, max_tokens: int
    ) -> Schema:
        request = ChatRequest((), stage, max_tokens, schema=strict_schema(schema))
        return await self._ask(messages, request, lambda reply: read_structured(reply, schema))

    async def composed(
        self, messages: Prompt, read: Callable[[Reply], Result], *, stage: str, max_tokens: int
    ) -> Result:
        """Text in a form of the caller's. It is asked for again if `read` raises ReplyError."""
        return await self._ask(
            messages, ChatRequest((), stage, max_tokens), lambda reply: read(read_text(reply))
        )

    async def _ask(self, prompt: Prompt, request: ChatRequest, read: Callable[[Reply], Result]) -> Result:
        correction, kind = "", "json" if request.schema else "text"
        asked = 0
        while asked < ASKS:
            reply, replayed = await self._whole_reply(prompt, request, correction)
            try:
                result = read(reply)
            except ReplyError as error:
                problem = clip(str(error), CORRECTION_TOKENS)
            else:
                self._caller.connection.rate(kind, usable=True)
                if reply.cut_off:
                    self._run.notice(f"A reply of {self.name} was cut off; only its finished part is used.")
                return result
            if not replayed:  # a resumed run gives the model a new chance
                asked += 1
                self._caller.connection.rate(kind, usable=False)
            if reply.text:
                correction = f"An earlier reply could not be used: {problem}."
                correction += " Write much less." if reply.cut_off else ""
                if request.schema and not reply.cut_off:
                    (await self._caller.server()).writer.schema_in_prompt = True
        raise ReplyError(f"The model {self.name} gave no usable reply in {ASKS} tries: {problem}.")

    async def _whole_reply(self, prompt: Prompt, request: ChatRequest, correction: str) -> tuple[Reply, bool]:
        """The reply, and whether it was replayed. One that is cut off is asked for again, with more room."""
        call, doubled = await self._fitted_call(prompt, request, correction), False
        for _ in range(LONGER_ASKS):
            if not (call.reply and call.reply.cut_off):
                break
            if not call.cut_by_reasoning:
                if doubled or await self.context_tokens() <= SMALL_CONTEXT:
                    break
                request, doubled = replace(request, max_tokens=2 * request.max_tokens), True
            call = await self._fitted_call(prompt, request, correction)
        assert call.reply
        return call.reply, call.replayed

    async def _fitted_call(self, prompt: Prompt, request: ChatRequest, correction: str) -> CallResult:
        server = await self._caller.server()
        if request.tools and not server.knows_tools:
            raise ToolsUnknownError(f"The model {self.name} has no native tool calls.")
        context, refused = server.context, None
        for _ in range(SHRINKS):
            completion = min(request.max_tokens, context.tokens // 2)
            messages = tuple(
                context.fit(prompt, completion + request.frame_tokens + count_tokens(correction))
            )
            if correction:
                messages = with_note(messages, correction)
            if context.cannot_hold(messages) or refused == (messages, completion):
                break
            if not server.sees_pictures and any(message.pictures for message in messages):
                raise TextOnlyError(f"The model {self.name} cannot see pictures.")
            outcome = await self._caller.call(replace(request, messages=messages))
            if 0 < outcome.context_tokens < context.tokens:
                self._run.notice(f"Prompts for {self.name} are now cut to {outcome.context_tokens:,} tokens.")
            if outcome.context_tokens:
                context.shrink_to(outcome.context_tokens)
            if outcome.reply:
                return outcome
            if outcome.refused == "tools":
                raise ToolsRefusedError(f"The server takes no tool calls for the model {self.name}.")
            if outcome.refused == "pictures":
                server.sees_pictures = False
                self._run.notice(f"The model {self.name} cannot see pictures.")
                raise TextOnlyError(f"The model {self.name} cannot see pictures.")
            refused = (messages, min(request.max_tokens, context.tokens // 2)) if outcome.final else None
        raise ContextOverflowError(
            f"A prompt does not fit the context of {self.name}, about {context.tokens:,} tokens. "
            "Serve the model with a larger one."
        )


class RoleModels:
    """The chat model for each role. Roles with the same settings share one."""

    def __init__(self, settings: Settings, run: Run) -> None:
        self._settings, self._run = settings, run
        self._models: list[tuple[ModelSettings, ChatModel]] = []
        self._open = AsyncExitStack()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._open.aclose()

    @property
    def addresses(self) -> list[str]:
        return [settings.base_url for settings, _ in self._models if settings.base_url]

    def get(self, role: Role) -> ChatModel | None:
        wanted = self._settings.model_for(role)
        if not wanted.name:
            return None
        for settings, model in self._models:
            if vars(settings) == vars(wanted):
                return model
        model = ChatModel(wanted, self._run)
        self._open.push_async_exit(model)
        self._models.append((wanted, model))
        return model
