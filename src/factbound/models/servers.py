"""What a chat server says of itself, and how much its model can read."""

import math
import re
from collections.abc import Awaitable, Callable, Sequence
from typing import Any
from urllib.parse import quote, urlsplit

from pydantic import BaseModel

from factbound.models.messages import Message, Prompt
from factbound.models.wire import message_tokens
from factbound.runtime.hosts import host_at

HOSTED_CONTEXT = 128_000
OLLAMA_CONTEXT = 4096
SMALLEST_CONTEXT = 400

# Takes a URL and, for a POST, its body. Gives {} where there is no such page.
FetchJson = Callable[[str, dict[str, Any] | None], Awaitable[dict[str, Any]]]


class ServerFacts(BaseModel):
    kind: str = "unknown"
    context_tokens: int | None = None
    assumed_context: int | None = None  # where the server doesn't say; the user's setting beats it
    sees_pictures: bool | None = None
    knows_tools: bool = True  # whether the model's chat template has a place for them
    models: list[str] = []


async def describe_server(base_url: str, name: str, fetch: FetchJson) -> ServerFacts:
    """Reads the server's own pages about itself. Nothing is generated."""
    kind = host.kind if (host := host_at(base_url)) else "unknown"
    if (urlsplit(base_url).hostname or "").endswith(".azure.com"):
        kind = "openai"
    if kind in ("openai", "anthropic", "gemini"):
        return ServerFacts(kind=kind, assumed_context=HOSTED_CONTEXT)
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


async def served_models(base_url: str, fetch: FetchJson) -> list[str]:
    return [str(model.get("id")) for model in _records((await fetch(f"{base_url}/models", None)).get("data"))]


async def _ask_llama_cpp(root: str, name: str, fetch: FetchJson) -> ServerFacts | None:
    properties = await fetch(f"{root}/props", None)
    if not (context := _size(_dig(properties, "default_generation_settings", "n_ctx"))):
        return None
    vision = _dig(properties, "modalities", "vision")
    sees = vision if isinstance(vision, bool) else None
    tools = _dig(properties, "chat_template_caps", "supports_tools") is not False
    return ServerFacts(kind="llamacpp", context_tokens=context, sees_pictures=sees, knows_tools=tools)


async def _ask_ollama(root: str, name: str, fetch: FetchJson) -> ServerFacts | None:
    async def running_context() -> int | None:
        running = _records((await fetch(f"{root}/api/ps", None)).get("models"))
        own = (model for model in running if model.get("name") in (name, f"{name}:latest"))
        return _size(*(model.get("context_length") for model in own))

    in_cloud = bool(host_at(root))
    if not in_cloud and "models" not in await fetch(f"{root}/api/ps", None):
        return None
    shown = await fetch(f"{root}/api/show", {"model": name})
    if in_cloud := in_cloud or bool(shown.get("remote_host")) or name.endswith((":cloud", "-cloud")):
        # A cloud model is never listed as running, and is served with its whole context.
        details = shown.get("model_info") or {}
        context = _size(*(size for key, size in details.items() if key.endswith(".context_length")))
    elif not (context := await running_context()):
        # The context is chosen when the model is loaded, which a request without a prompt does.
        await fetch(f"{root}/api/generate", {"model": name})
        context = await running_context()
    abilities = shown.get("capabilities")
    return ServerFacts(
        kind="ollama_cloud" if in_cloud else "ollama",
        context_tokens=context,
        assumed_context=HOSTED_CONTEXT if in_cloud else OLLAMA_CONTEXT,
        sees_pictures="vision" in abilities if isinstance(abilities, list) else None,
        knows_tools="tools" in abilities if isinstance(abilities, list) else True,
    )


async def _ask_lm_studio(root: str, name: str, fetch: FetchJson) -> ServerFacts | None:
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


DEFAULT_CONTEXT = 8192
MARGIN = 0.95
SHRINK = 0.75
REBUILDS = 4
WORST_RATIO = 2  # of an English vocabulary's count to ours, on other languages
_UNSPACED = re.compile(r"[\u2e80-\ud7af]{2}")


class ContextWindow:
    """How many tokens a model can read: the least that is stated, less if its server refuses that many."""

    def __init__(self, *stated: int | None, assumed: int | None = None) -> None:
        sizes = [size for size in stated if size] or ([assumed] if assumed else [])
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
        """Whether a prompt that overflowed must have fitted, so that later ones need not shrink."""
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
