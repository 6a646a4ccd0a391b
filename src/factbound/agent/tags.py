"""The tag protocol of MM-DeepResearch: <think>, then <tool_call> or <answer>."""

import json
import re
from typing import NamedTuple

from factbound.models.messages import ToolCall

_CALL = re.compile(r"<tool_call>(.*?)(?:</tool_call>|(?=<tool_call>)|\Z)", re.DOTALL)
_ANSWER = re.compile(r"<answer>(.*?)(?:</answer>|\Z)", re.DOTALL)


class Tagged(NamedTuple):
    text: str  # up to where the model should have stopped
    calls: tuple[ToolCall, ...]
    answer: str | None
    malformed: bool  # some call could not be read


def read_tags(text: str) -> Tagged:
    """Reads one turn, without its thinking. An answer beside a call is a guess, and is dropped."""
    text = text.partition("<tool_response>")[0].strip()  # a model may go on to invent the response
    if found := list(_CALL.finditer(text)):
        calls = [parse_call(call[1]) for call in found]
        return Tagged(text[: found[-1].end()], tuple(filter(None, calls)), None, None in calls)
    answers = _ANSWER.findall(text)
    return Tagged(text, (), answers[-1].strip() if answers else None, False)


def parse_call(text: str) -> ToolCall | None:
    try:
        call = json.loads(text)
        name, arguments = call["name"], call.get("arguments", {})
    except (ValueError, RecursionError, LookupError, TypeError):
        return None
    if not isinstance(name, str):
        return None
    return ToolCall(name=name, arguments=arguments if isinstance(arguments, str) else json.dumps(arguments))


def tool_call(call: ToolCall) -> str:
    return f'<tool_call>\n{{"name": {json.dumps(call.name)}, "arguments": {call.arguments}}}\n</tool_call>'


def tool_response(text: str) -> str:
    return f"<tool_response>\n{text}\n</tool_response>"
