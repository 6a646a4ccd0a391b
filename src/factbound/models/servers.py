"""Every difference between chat servers: what each says of itself, its context, and what a request takes."""

import math
import re
from collections.abc import Awaitable, Callable, Sequence
from typing import Any
from urllib.parse import quote, urlsplit

from pydantic import BaseModel

from factbound.core.settings import ModelSettings
from factbound.models.messages import Message, Prompt, ToolSpec
from factbound.models.replies import JsonSchema, is_strict
from factbound.models.wire import message_tokens

DEFAULT_BASE_URL = "https://api.openai.com/v1"
HOSTED_CONTEXT = 128_000
OLLAMA_CONTEXT = 4096
REASONING_TOKENS = 4096
SMALLEST_CONTEXT = 400

HOSTS = {
    "api.openai.com": "openai",
    "api.anthropic.com": "anthropic",
    "generativelanguage.googleapis.com": "gemini",
    "openrouter.ai": "openrouter",
}
_NO_THINKING = {"chat_template_kwargs": {"enable_thinking": False}}
WITHOUT_THINKING: dict[str, dict[str, Any]] = {
    "vllm": _NO_THINKING,
    "sglang": _NO_THINKING,
    "llamacpp": _NO_THINKING,
    "ollama": {"reasoning_effort": "none"},
}
EXTRAS: dict[str, dict[str, Any]] = {
    "openrouter": {"provider": {"require_parameters": True}, "transforms": []},
    "llamacpp": {"return_progress": True},  # signs of life while it reads a long prompt
}

# Takes a URL and, for a POST, its body. Gives {} where there is no such page.
Fetch = Callable[[str, dict[str, Any] | None], Awaitable[dict[str, Any]]]


class ServerFacts(BaseModel):
    kind: str = "unknown"
    context_tokens: int | None = None
    sees_pictures: bool | None = None
    knows_tools: bool = True  # whether the model's chat template has a place for them
    models: list[str] = []


async def describe_server(base_url: str, name: str, fetch: Fetch) -> ServerFacts:
    """Reads the server's own pages about itself. Nothing is generated."""
    kind = HOSTS.get(urlsplit(base_url).hostname or "", "unknown")
    if kind in ("openai", "anthropic", "gemini"):
        return ServerFacts(kind=kind, context_tokens=HOSTED_CONTEXT)
    listed = _records((await fetch(f"{base_url}/models", None)).get("data"))
    own = next((model for model in listed if model.get("id") == name), listed[0] if len(listed) == 1 else {})
    inputs = _dig(own, "architecture", "input_modalities")
    facts = ServerFacts(
        kind=own["owned_by"] if own.get("owned_by") in ("vllm", "sglang") else kind,
        context_tokens=_size(
            *(own.get(key) for key in ("max_model_len", "context_length", "context_window"))
        ),
        sees_pictures="image" in inputs if isinstance(inputs, list) else None,
        models=[str(model.get("id")) for model in listed[:8]],
    )
    if not facts.context_tokens:
        for ask in (_ask_llama_cpp, _ask_ollama, _ask_lm_studio):
            if told := await ask(base_url.removesuffix("/v1"), name, fetch):
                return told.model_copy(update={"models": facts.models})
    return facts


async def _ask_llama_cpp(root: str, name: str, fetch: Fetch) -> ServerFacts | None:
    properties = await fetch(f"{root}/props", None)
    if not (context := _size(_dig(properties, "default_generation_settings", "n_ctx"))):
        return None
    vision = _dig(properties, "modalities", "vision")
    sees = vision if isinstance(vision, bool) else None
    tools = _dig(properties, "chat_template_caps", "supports_tools") is not False
    return ServerFacts(kind="llamacpp", context_tokens=context, sees_pictures=sees, knows_tools=tools)


async def _ask_ollama(root: str, name: str, fetch: Fetch) -> ServerFacts | None:
    async def running_context() -> int | None:
        running = _records((await fetch(f"{root}/api/ps", None)).get("models"))
        own = (model for model in running if model.get("name") in (name, f"{name}:latest"))
        return _size(*(model.get("context_length") for model in own))

    if "models" not in await fetch(f"{root}/api/ps", None):
        return None
    # The context is chosen when the model is loaded, which a request without a prompt does.
    if not (context := await running_context()):
        await fetch(f"{root}/api/generate", {"model": name})
        context = await running_context()
    abilities = (await fetch(f"{root}/api/show", {"model": name})).get("capabilities")
    sees = "vision" in abilities if isinstance(abilities, list) else None
    tools = "tools" in abilities if isinstance(abilities, list) else True
    context = context or OLLAMA_CONTEXT
    return ServerFacts(kind="ollama", context_tokens=context, sees_pictures=sees, knows_tools=tools)


async def _ask_lm_studio(root: str, name: str, fetch: Fetch) -> ServerFacts | None:
    model = await fetch(f"{root}/api/v0/models/{quote(name, safe='')}", None)
    if model.get("type") not in ("llm", "vlm"):
        return None
    context = _size(model.get("loaded_context_length"))
    return ServerFacts(kind="lmstudio", context_tokens=context, sees_pictures=model["type"] == "vlm")


def _records(value: object) -> list[dict[str, Any]]:
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []


def _dig(value: object, *keys: str) -> object:
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def _size(*values: object) -> int | None:
    return next((value for value in values if isinstance(value, int) and value >= SMALLEST_CONTEXT), None)


class RequestWriter:
    """How requests are written for one server. It starts from the server's kind and learns from replies."""

    def __init__(self, settings: ModelSettings, kind: str) -> None:
        self.schema_in_prompt = kind == "anthropic"
        self.reasoning_tokens = REASONING_TOKENS if settings.thinking or kind in ("openai", "gemini") else 0
        self._longest_reply: int | None = None
        self._refused = {"max_tokens"} if kind == "openai" else set()
        self._required = {"model": settings.name, **settings.extra_body}
        self._optional = {
            "stream": True,
            "stream_options": {"include_usage": True},
            **({} if settings.temperature is None else {"temperature": settings.temperature}),
            **({} if settings.thinking else WITHOUT_THINKING.get(kind, {})),
            **EXTRAS.get(kind, {}),
        }

    def body(
        self, messages: list[dict[str, Any]], limit: int, tools: Sequence[ToolSpec], schema: JsonSchema | None
    ) -> dict[str, Any]:
        if "system" in self._refused:
            messages = _without_system(messages)
        body = {key: value for key, value in self._optional.items() if key not in self._refused}
        if "stream" not in body:
            body.pop("stream_options", None)
        limit = min(limit, self._longest_reply or limit)
        body["max_completion_tokens" if "max_tokens" in self._refused else "max_tokens"] = limit
        if tools:
            body["tools"] = [{"type": "function", "function": tool.model_dump()} for tool in tools]
        if schema and "response_format" not in self._refused:
            described = {"name": "reply", "schema": schema, "strict": is_strict(schema)}
            body["response_format"] = {"type": "json_schema", "json_schema": described}
        return {"messages": messages} | body | self._required

    def stop_streaming(self) -> None:
        self._refused.add("stream")

    def adapt(self, body: dict[str, Any], complaint: str) -> bool:
        """Gives up what the server complained of. False if that was nothing which we can do without."""
        complaint = complaint.lower()
        if most := _LONGEST_REPLY.search(complaint):
            self._longest_reply = int(most[1])
            return True
        if "max_tokens" in body and "max_tokens" in complaint and _UNSUPPORTED.search(complaint):
            refused = "max_tokens"
        elif named := [key for key in self._optional if key in body and re.search(rf"\b{key}\b", complaint)]:
            refused = max(named, key=len)
        elif "response_format" in body and _SCHEMA_WORDS.search(complaint):
            refused, self.schema_in_prompt = "response_format", True
        elif body["messages"][0]["role"] == "system" and _NO_SYSTEM.search(complaint):
            refused = "system"
        else:
            return False
        self._refused.add(refused)
        return True


def _without_system(messages: list[dict[str, Any]]) -> list[dict[str, Any]]:
    if len(messages) < 2 or messages[0]["role"] != "system":
        return messages
    system, first, *rest = messages
    if isinstance(first["content"], str):
        return [first | {"content": f"{system['content']}\n\n{first['content']}"}, *rest]
    return [first | {"content": [{"type": "text", "text": system["content"]}, *first["content"]]}, *rest]


_UNSUPPORTED = re.compile(
    r"unsupported|not supported|unrecognized|unknown|not permitted|max_completion_tokens"
)
_SCHEMA_WORDS = re.compile(r"response.format|schema|grammar|structured output|guided|requested parameters")
_NO_SYSTEM = re.compile(r"system (?:role|message|prompt)|'system'|developer instruction|roles must alternate")
_LONGEST_REPLY = re.compile(r"(?:supports at most |max_tokens: \d+ > |max_tokens\W+must be [a-z ]+)(\d{3,})")

DEFAULT_CONTEXT = 8192
MARGIN = 0.95
SHRINK = 0.75
REBUILDS = 4
WORST_RATIO = 2  # of an English vocabulary's count to ours, on other languages
_UNSPACED = re.compile(r"[\u2e80-\ud7af]{2}")


class Context:
    def __init__(self, *stated: int | None) -> None:
        sizes = [size for size in stated if size]
        self.known = bool(sizes)
        self.tokens = min(sizes, default=DEFAULT_CONTEXT)
        self._stated = self.tokens
        self._longest_read = 0
        self._ratios: set[float] = set()  # the server's counts of prompts, over ours

    def fit(self, prompt: Prompt, reserved: int) -> Sequence[Message]:
        """Builds the messages, asking for less while their frame takes them over the room."""
        if not callable(prompt):
            return prompt
        offered = room = int(self.tokens * MARGIN) - reserved
        for _ in range(REBUILDS):
            messages = prompt(max(offered, 0))
            excess = message_tokens(messages) - room
            if excess <= 0 or offered <= 0:
                break
            offered -= excess + room // 50
        return messages

    def cannot_hold(self, messages: Sequence[Message]) -> bool:
        return self.known and _fewest_tokens(messages) > self.tokens

    def surely_fits(self, needed: int, stated: int | None) -> bool:
        """If so, an overflow was not this prompt's fault, and must not shrink every later one."""
        return needed * WORST_RATIO < stated if stated else needed < self._longest_read

    def overflowed(self, needed: int, stated: int | None) -> int:
        """The size to work within, after a request that we counted as `needed` didn't fit."""
        if stated and needed > stated:
            return stated
        return int(needed * SHRINK)  # the server gave no size, or counts more tokens than we do

    def shrink_to(self, tokens: int) -> None:
        self.tokens, self.known = min(self.tokens, tokens), True

    def most_tokens(self, estimate: int) -> int:
        """What the server could count for a prompt, at worst."""
        ratio = 1.1 * max(1, *self._ratios) if self._ratios else WORST_RATIO
        return math.ceil(estimate * ratio) + 32

    def after_cut(self, estimate: int, counted: int, written: int) -> int:
        """The size to work within if the end of the context cut a reply short, and otherwise 0."""
        if counted > estimate and 0 <= self._stated - counted - written < 16:
            return self._stated * estimate // counted // 256 * 256
        return 0

    def was_truncated(self, messages: Sequence[Message], estimate: int, counted: int) -> bool:
        """Whether the server's count of the prompt shows that it read only a part."""
        if counted >= SMALLEST_CONTEXT and counted < _fewest_tokens(messages):
            return True
        if any(message.pictures for message in messages) or min(counted, estimate) < SMALLEST_CONTEXT:
            return False
        # A slight cut hides within the error of our estimate, but it ends on a round number.
        round_number = -counted % 1024 <= 2 or counted % 1000 == 0
        # Before any count is known, a power of two is telling enough: one prompt in a thousand has one.
        unknown = 1 if any((counted + spare).bit_count() == 1 for spare in range(3)) else 0.8
        if round_number and counted < 0.9 * estimate * min(self._ratios, default=unknown):
            return True
        self._longest_read = max(self._longest_read, min(estimate, counted))
        self._ratios.add(round(counted / estimate, 2))
        return False


def _fewest_tokens(messages: Sequence[Message]) -> int:
    """Fewer than any tokenizer makes of this text."""
    texts = (message.text for message in messages)
    return int(
        0.9 * sum(min(len(text.split()) + len(_UNSPACED.findall(text)), len(text) / 4) for text in texts)
    )
