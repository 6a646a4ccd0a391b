"""Three ways for a model to take a turn: native tool calls, tags, and JSON held to a schema."""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any, Literal, NamedTuple

from pydantic import BaseModel, Field, create_model

from factbound.agent.trajectory import Step
from factbound.core.errors import ReplyError
from factbound.core.settings import AgentSettings, DialectName
from factbound.models.messages import Model, Prompt, Reply, ToolCall, ToolSpec
from factbound.models.replies import read_structured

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


CALLS_A_TURN, MOST_QUERIES = 6, 12
MALFORMED_CALL = (
    'A call must be JSON: <tool_call>{"name": "...", "arguments": {"query_list": ["..."]}}</tool_call>'
)
UNTAGGED = "Either call a function inside <tool_call></tool_call>, or answer inside <answer></answer>."
NO_MORE_CALLS = "No more tools can be called. Give the final answer."


class TextAnswer(BaseModel):
    answer: str


@dataclass(frozen=True)
class Turn:
    """What is asked of the model in one turn. With no tools, it must answer."""

    model: Model
    prompt: Prompt
    tools: Sequence[ToolSpec]
    answer_type: type[BaseModel] | None
    settings: AgentSettings
    stage: str

    async def take(self, dialect: DialectName) -> Step:
        if dialect == "json" or (dialect == "native" and self.answer_type and not self.tools):
            return await self._held_to_schema()
        tools = self.tools if dialect == "native" else ()
        limit = self.settings.reply_tokens
        reply = await self.model.complete(self.prompt, stage=self.stage, max_tokens=limit, tools=tools)
        return self._read(reply, dialect)

    def _read(self, reply: Reply, dialect: DialectName) -> Step:
        # Tags are read in both dialects: a server with no parser for them leaves calls in the text.
        tagged = read_tags(reply.text)
        thinking = f"<think>{reply.thought}</think>\n" if reply.thought and dialect == "tags" else ""
        step = Step(text=thinking + tagged.text, thought=reply.thought)
        if calls := reply.tool_calls or tagged.calls:
            if not self.tools:
                return step.model_copy(update={"feedback": NO_MORE_CALLS})
            text = step.text if dialect == "tags" else step.text.partition("<tool_call>")[0].strip()
            return step.model_copy(update={"calls": calls, "text": text})
        if tagged.malformed:
            return step.model_copy(update={"feedback": MALFORMED_CALL})
        if tagged.answer is None and dialect == "tags" and self.tools:
            return step.model_copy(update={"feedback": UNTAGGED})
        answer = tagged.text if tagged.answer is None else tagged.answer
        try:
            if self.answer_type:
                typed = read_structured(Reply(text=answer, cut_off=reply.cut_off), self.answer_type)
                answer = typed.model_dump_json(by_alias=True)
            elif not answer or (reply.cut_off and "</answer>" not in tagged.text):
                raise ReplyError("it was too long and was cut off" if answer else "it was empty")
        except ReplyError as error:
            return step.model_copy(update={"feedback": f"That answer could not be used: {error}."})
        return step.model_copy(update={"answer": answer})

    async def _held_to_schema(self) -> Step:
        schema = self.answer_type or TextAnswer
        if self.tools:
            schema = _step_type(tuple(tool.name for tool in self.tools), self.answer_type)
        limit = self.settings.reply_tokens
        reply: Any = await self.model.structured(self.prompt, schema, stage=self.stage, max_tokens=limit)
        text = reply.model_dump_json(by_alias=True)
        if self.tools and not hasattr(reply.step, "answer"):
            calls = (
                ToolCall(
                    name=use.tool, arguments=json.dumps({"query_list": use.query_list}, ensure_ascii=False)
                )
                for use in getattr(reply.step, "calls", [reply.step])
            )
            return Step(text=text, calls=tuple(calls))
        answer = reply.step.answer if self.tools else reply if self.answer_type else reply.answer
        return Step(text=text, answer=answer.model_dump_json(by_alias=True) if self.answer_type else answer)


@cache
def _step_type(tools: tuple[str, ...], answer_type: type[BaseModel] | None) -> type[BaseModel]:
    names: Any = Literal[tools]
    use: Any = create_model(
        "Use", tool=(names, ...), query_list=(list[str], Field([], max_length=MOST_QUERIES))
    )
    several = create_model("Uses", calls=(list[use], Field(min_length=1, max_length=CALLS_A_TURN)))
    finish = create_model("Finish", answer=(answer_type or str, ...))
    return create_model("NextStep", step=(finish | use | several, ...))
