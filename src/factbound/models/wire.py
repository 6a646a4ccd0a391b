"""The chat completions format: a request written for one server, and its reply, whole or streamed."""

import base64
import io
import json
import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from typing import TYPE_CHECKING, Any

from factbound.core.errors import UnreadableError
from factbound.core.settings import ModelSettings
from factbound.models.messages import Message, Reply, ToolCall, ToolSpec
from factbound.models.prompts import count_tokens
from factbound.models.replies import JsonSchema, is_strict, split_thought
from factbound.runtime.hosts import host_of_model

if TYPE_CHECKING:
    from PIL.Image import Image as Picture

MESSAGE_TOKENS = 8  # what a chat template adds to each message
PICTURE_TOKENS = 1400  # a megapixel, for the models that spend most on one
NOT_A_PICTURE = "A picture for the model is not a raster image that can be read."
CUT_OFF = ("length", "max_tokens")


# A prompt is counted to fit it, to send it and to pay for it.
_text_tokens = lru_cache(maxsize=64)(count_tokens)


def message_tokens(messages: Sequence[Message]) -> int:
    """The size of a prompt, in the unit that a function building one is given."""
    return sum(
        MESSAGE_TOKENS
        + _text_tokens(message.text)
        + sum(map(picture_tokens, message.pictures))
        + sum(MESSAGE_TOKENS + count_tokens(call.name + call.arguments) for call in message.tool_calls)
        for message in messages
    )


def picture_tokens(picture: bytes) -> int:
    from PIL import Image

    try:
        width, height = Image.open(io.BytesIO(picture)).size
    except (OSError, ValueError, Image.DecompressionBombError) as error:
        raise UnreadableError(NOT_A_PICTURE) from error
    return min(256 + width * height // 750, PICTURE_TOKENS)


def encode_messages(messages: Sequence[Message], picture_pixels: int) -> list[dict[str, Any]]:
    encoded: list[dict[str, Any]] = []
    from_tools: list[dict[str, Any]] = []
    for message in messages:
        if from_tools and message.role != "tool":
            encoded.append({"role": "user", "content": from_tools})
            from_tools = []
        pictures = [
            {"type": "image_url", "image_url": {"url": data_url(picture, picture_pixels)}}
            for picture in message.pictures
        ]
        # A file name in another encoding can leave half characters, which JSON cannot carry.
        text = message.text.encode(errors="replace").decode()
        entry: dict[str, Any] = {"role": message.role, "content": text}
        if message.role == "tool":  # these are text only, so their pictures follow in a user's turn
            entry["tool_call_id"] = message.tool_call_id
            from_tools += pictures
        elif pictures:
            entry["content"] = [*pictures, {"type": "text", "text": text}]
        if message.tool_calls:
            entry["tool_calls"] = [_encode_call(call) for call in message.tool_calls]
        encoded.append(entry)
    return [*encoded, {"role": "user", "content": from_tools}] if from_tools else encoded


def _encode_call(call: ToolCall) -> dict[str, Any]:
    try:
        arguments = call.arguments if isinstance(json.loads(call.arguments), dict) else "{}"
    except (ValueError, RecursionError):
        arguments = "{}"  # servers refuse a history that holds the model's own malformed call
    encoded = {"id": call.id, "type": "function", "function": {"name": call.name, "arguments": arguments}}
    return encoded | ({"extra_content": call.extra_content} if call.extra_content else {})


def data_url(picture: bytes, most_pixels: int) -> str:
    return f"data:image/jpeg;base64,{base64.b64encode(scaled_down(picture, most_pixels)).decode()}"


def scaled_down(picture: bytes, most_pixels: int) -> bytes:
    from PIL import Image, ImageOps

    try:
        return as_jpeg(ImageOps.exif_transpose(Image.open(io.BytesIO(picture))), most_pixels)
    except (OSError, ValueError, Image.DecompressionBombError) as error:
        raise UnreadableError(NOT_A_PICTURE) from error


def as_jpeg(image: "Picture", most_pixels: int) -> bytes:
    """On white, scaled down and without metadata, in the format that every server reads."""
    from PIL import Image

    image = image.convert("RGBA" if image.has_transparency_data else "RGB")
    scale = math.sqrt(most_pixels / (image.width * image.height))
    image.thumbnail((max(int(image.width * scale), 1), max(int(image.height * scale), 1)))
    page = Image.new("RGB", image.size, "white")
    page.paste(image, mask=image if image.mode == "RGBA" else None)
    file = io.BytesIO()
    page.save(file, "JPEG", quality=90)
    return file.getvalue()


REASONING_TOKENS = 4096
SHORT_JOB = 600  # tokens: a ruling, a choice or a caption, which reasoning makes dearer and no better

_NO_THINKING = {"chat_template_kwargs": {"enable_thinking": False}}
WITHOUT_THINKING: dict[str, dict[str, Any]] = {
    "vllm": _NO_THINKING,
    "sglang": _NO_THINKING,
    "llamacpp": _NO_THINKING,
    "anthropic": {"thinking": {"type": "disabled"}},
}
EXTRAS: dict[str, dict[str, Any]] = {
    "openrouter": {"provider": {"require_parameters": True}, "transforms": []},
    "llamacpp": {"return_progress": True},  # signs of life while it reads a long prompt
}


class RequestWriter:
    def __init__(self, settings: ModelSettings, kind: str) -> None:
        if kind == "unknown" and (host := host_of_model(settings.name or "")):
            kind = host.kind if host.kind != "openrouter" else kind  # a hosted model behind a gateway
        self._kind, self._thinking = kind, settings.thinking
        self.schema_in_prompt = kind in ("anthropic", "ollama_cloud")  # these ignore a schema
        thinks_unseen = kind in ("openai", "gemini", "anthropic", "ollama_cloud")
        self.reasoning_tokens = REASONING_TOKENS if settings.thinking or thinks_unseen else 0
        self.takes_effort = kind in ("openai", "gemini", "ollama", "ollama_cloud")
        self._longest_reply: int | None = None
        self._refused = {"max_tokens"} if kind == "openai" else set()
        self._refused_efforts: set[tuple[str, bool]] = set()  # with tools, a model may take other ones
        self._refused_schemas: set[str] = set()
        self._required = {"model": settings.name, **settings.extra_body}
        self._optional = {
            "stream": True,
            "stream_options": {"include_usage": True},
            **({} if settings.temperature is None else {"temperature": settings.temperature}),
            **({} if settings.thinking else WITHOUT_THINKING.get(kind, {})),
            **EXTRAS.get(kind, {}),
        }

    def body(
        self,
        messages: list[dict[str, Any]],
        tools: Sequence[ToolSpec],
        schema: JsonSchema | None,
        answer_tokens: int,
        limit: int,
    ) -> dict[str, Any]:
        """`limit` is `answer_tokens` and the room for reasoning, as far as the caps allow."""
        if "system" in self._refused:
            messages = _without_system(messages)
        body = {key: value for key, value in self._optional.items() if key not in self._refused}
        if "stream" not in body:
            body.pop("stream_options", None)
        limit = min(limit, self._longest_reply or limit)
        body["max_completion_tokens" if "max_tokens" in self._refused else "max_tokens"] = limit
        if effort := self._effort(answer_tokens, bool(tools)):
            body["reasoning_effort"] = effort
        if tools:
            body["tools"] = [{"type": "function", "function": tool.model_dump()} for tool in tools]
        if (
            schema
            and "response_format" not in self._refused
            and json.dumps(schema) not in self._refused_schemas
        ):
            described = {"name": "reply", "schema": schema, "strict": is_strict(schema)}
            body["response_format"] = {"type": "json_schema", "json_schema": described}
        return {"messages": messages} | body | self._required

    def _effort(self, answer_tokens: int, tools: bool) -> str | None:
        """The best for the job that this model has not refused. Each model takes other levels."""
        if not self.takes_effort or self._thinking:
            return None
        light = answer_tokens < SHORT_JOB or self._kind == "ollama"
        levels = ("none", "minimal", "low") if light else ("low", "none")
        return next((level for level in levels if (level, tools) not in self._refused_efforts), None)

    def stop_streaming(self) -> None:
        self._refused.add("stream")

    def adapt(self, body: dict[str, Any], complaint: str) -> bool:
        """Gives up what the server complained of. False if that was nothing which we can do without."""
        complaint = complaint.lower()
        if most := _LONGEST_REPLY.search(complaint):
            self._longest_reply = int(most[1])
        elif "max_tokens" in body and "max_tokens" in complaint and _UNSUPPORTED.search(complaint):
            self._refused.add("max_tokens")
        elif named := [key for key in self._optional if key in body and re.search(rf"\b{key}\b", complaint)]:
            self._refused.add(max(named, key=len))
        elif "reasoning_effort" in body and re.search("reasoning|think", complaint):
            self._refused_efforts.add((body["reasoning_effort"], "tools" in body))
        elif "response_format" in body and _SCHEMA_WORDS.search(complaint):
            self._refused.add("response_format")
            self.schema_in_prompt = True
        elif body["messages"][0]["role"] == "system" and _NO_SYSTEM.search(complaint):
            self._refused.add("system")
        elif "response_format" in body and re.search("invalid.argument", complaint):
            # Gemini names no cause when one schema is too much for it.
            self._refused_schemas.add(json.dumps(body["response_format"]["json_schema"]["schema"]))
            self.schema_in_prompt = True
        else:
            return False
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


@dataclass
class Received:
    """A reply as it arrives. A whole reply is a stream of one piece."""

    content: str = ""
    reasoning: str = ""
    calls: list[dict[str, Any]] = field(default_factory=list)
    finish: str | None = None
    prompt_tokens: int | None = None
    completion_tokens: int | None = None
    reasoning_tokens: int = 0
    cached_tokens: int = 0
    cache_write_tokens: int = 0
    streamed: bool = False
    pieces: int = 0  # that held text

    @property
    def written(self) -> str:
        return self.reasoning + self.content + "".join(call["arguments"] for call in self.calls)

    def add(self, piece: dict[str, Any]) -> None:
        before = len(self.written)
        if (usage := piece.get("usage")) and usage.get("prompt_tokens"):
            self.prompt_tokens = int(usage["prompt_tokens"])
            # Gemini counts hidden reasoning in the total alone.
            beyond_prompt = int(usage.get("total_tokens") or 0) - self.prompt_tokens
            self.completion_tokens = max(int(usage.get("completion_tokens") or 0), beyond_prompt)
            self.reasoning_tokens = int(
                (usage.get("completion_tokens_details") or {}).get("reasoning_tokens") or 0
            )
            # Gateways to Anthropic keep its own names for these.
            cache = usage.get("prompt_tokens_details") or {}
            self.cached_tokens = int(cache.get("cached_tokens") or usage.get("cache_read_input_tokens") or 0)
            self.cache_write_tokens = int(
                cache.get("cache_write_tokens") or usage.get("cache_creation_input_tokens") or 0
            )
        for choice in (piece.get("choices") or [])[:1]:
            delta = choice.get("delta") or choice.get("message") or {}
            content = delta.get("content") or ""
            if isinstance(content, list):
                content = "".join(part.get("text") or "" for part in content)
            self.content += content
            self.reasoning += delta.get("reasoning") or delta.get("reasoning_content") or ""
            for call in delta.get("tool_calls") or []:
                self._add_call(call)
            self.finish = choice.get("finish_reason") or self.finish
        self.pieces += len(self.written) > before

    def _add_call(self, piece: dict[str, Any]) -> None:
        function, index, call_id = piece.get("function") or {}, piece.get("index"), piece.get("id") or ""
        same = [call for call in self.calls if call["index"] == index and call_id in ("", call["id"])]
        if not same or (index is None and function.get("name")):
            same = [{"index": index, "id": call_id, "name": "", "arguments": ""}]
            self.calls += same
        call, arguments = same[-1], function.get("arguments") or ""
        call["name"] = call["name"] or str(function.get("name") or "")
        call["arguments"] += arguments if isinstance(arguments, str) else json.dumps(arguments)
        if isinstance(piece.get("extra_content"), dict):
            call["extra_content"] = piece["extra_content"]

    def reply(self) -> Reply:
        thought, text = split_thought(self.content)
        calls = tuple(ToolCall.model_validate(call | {"id": str(call["id"])}) for call in self.calls)
        thought = split_thought(self.reasoning)[1] or thought
        return Reply(text=text, thought=thought, tool_calls=calls, cut_off=self.finish in CUT_OFF)
