"""A conversation, independent of any server."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Literal, Protocol, TypeVar

from pydantic import BaseModel, ConfigDict, with_config

Schema = TypeVar("Schema", bound=BaseModel)


class ToolCall(BaseModel, frozen=True):
    id: str = ""
    name: str
    arguments: str  # JSON as the model wrote it, which may be malformed
    extra_content: dict[str, Any] | None = None  # Gemini's thought signature, which must be sent back


class ToolSpec(BaseModel, frozen=True):
    name: str
    description: str
    parameters: dict[str, Any]  # a JSON schema


@with_config(ConfigDict(ser_json_bytes="base64", val_json_bytes="base64"))
@dataclass(frozen=True, slots=True)
class Message:
    role: Literal["system", "user", "assistant", "tool"]
    text: str
    pictures: tuple[bytes, ...] = ()  # raster files of any size
    tool_calls: tuple[ToolCall, ...] = ()
    tool_call_id: str = ""


class Reply(BaseModel, frozen=True):
    text: str = ""  # never holds the model's thinking
    thought: str = ""
    tool_calls: tuple[ToolCall, ...] = ()
    cut_off: bool = False  # it reached the limit on its length


# Fixed messages, or a function that builds them within a number of tokens, as `count_tokens` counts.
# The function is called again, with fewer, if the prompt turns out not to fit.
Prompt = Sequence[Message] | Callable[[int], Sequence[Message]]


class Model(Protocol):
    """What the agent needs of a model, served or in this process."""

    async def sees_pictures(self) -> bool: ...

    async def complete(
        self, messages: Prompt, *, stage: str, max_tokens: int, tools: Sequence[ToolSpec] = ()
    ) -> Reply: ...

    async def structured(
        self, messages: Prompt, schema: type[Schema], *, stage: str, max_tokens: int
    ) -> Schema: ...
