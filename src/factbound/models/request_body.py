"""The body of a chat request, written for one server from its kind and from what it has refused."""

import json
import re
from collections.abc import Sequence
from typing import Any

from factbound.core.settings import ModelSettings
from factbound.models.hosts import host_of_model
from factbound.models.messages import ToolSpec
from factbound.models.replies import JsonSchema, is_strict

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
