"""Every difference between chat servers: what each says of itself, and takes in a request."""

import re
from collections.abc import Awaitable, Callable, Sequence
from typing import Any
from urllib.parse import quote, urlsplit

from pydantic import BaseModel

from factbound.core.settings.chat import ModelSettings
from factbound.models.messages import ToolSpec
from factbound.models.schemas import JsonSchema, is_strict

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


class Quirks:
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
