"""A trajectory as the messages that a model reads, cut to the room that there is."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, replace

from pydantic import BaseModel

from factbound.agent.dialects import tool_call, tool_response
from factbound.agent.trajectory import Observation, Step, Trajectory
from factbound.models.messages import Message, ToolSpec
from factbound.models.prompts import clip, count_tokens, data, fitting, prompt
from factbound.models.replies import outline, strict_schema
from factbound.models.wire import message_tokens, picture_tokens

LAST_TURN = "No more tools can be called. Give the final answer now, from the sources above."
LEFT_OUT = "(More was left out for lack of room.)"
UNSEEN = "(The question comes with a picture that you cannot see.)"
OLD_TURN_TOKENS = 60
NEWEST_WEIGHT = 2


@dataclass(frozen=True)
class Conversation:
    trajectory: Trajectory
    instructions: str
    tools: Sequence[ToolSpec]
    answer_type: type[BaseModel] | None
    sees: bool
    forced: bool = False
    brief: bool = False

    def messages(self, tokens: int | None = None) -> list[Message]:
        """Whole if it fits, so that each prompt extends the last and a server can cache it."""
        observations, steps = self.trajectory.observations, self.trajectory.steps
        if not self.sees:
            observations = [seen.model_copy(update={"pictures": ()}) for seen in observations]
        whole = self._written(observations, steps)
        if tokens is None or message_tokens(whole) <= tokens:
            return whole
        # The newest turn stays whole: its feedback may be about any part of it.
        steps = (*map(_shortened, steps[:-1]), *steps[-1:])
        frame = message_tokens(self._written([_cut(seen, 0) for seen in observations], steps))
        newest = len(steps[-1].observations) if steps else 0
        weights = [1] * (len(observations) - newest) + [NEWEST_WEIGHT] * newest
        return self._written(_share(observations, weights, tokens - frame), steps)

    def _written(self, observations: Sequence[Observation], steps: Sequence[Step]) -> list[Message]:
        remaining = iter(observations)
        messages = [self._system(), self._opening([next(remaining) for _ in self.trajectory.seeds])]
        for step in steps:
            if step.forced:
                messages[-1] = replace(messages[-1], text=f"{messages[-1].text}\n\n{LAST_TURN}")
            messages += self._exchange(step, [next(remaining) for _ in step.calls])
        if self.forced:
            messages[-1] = replace(messages[-1], text=f"{messages[-1].text}\n\n{LAST_TURN}")
        return messages

    def _system(self) -> Message:
        if self.brief:
            names = ", ".join(tool.name for tool in self.tools)
            return Message("system", f"{self.instructions}\nTools: {names or 'none'}".strip())
        signatures = [json.dumps({"type": "function", "function": tool.model_dump()}) for tool in self.tools]
        text = prompt(
            "factbound.agent",
            "system",
            instructions=self.instructions,
            dialect=self.trajectory.dialect,
            tools=self.tools,
            signatures=signatures,
            answer_form=outline(strict_schema(self.answer_type)) if self.answer_type else "",
        )
        return Message("system", text)

    def _opening(self, seeds: Sequence[Observation]) -> Message:
        """Searches made in advance stand before the question: no server accepts calls that it didn't make."""
        parts = []
        for seen in seeds:
            queries = data(json.dumps(seen.queries, ensure_ascii=False))
            parts.append(f"Results of {seen.tool} {queries}:\n<sources>\n{seen.text}\n</sources>")
        own = self.trajectory.pictures
        if own and not self.sees:
            parts.append(UNSEEN)
        text = "\n\n".join([*parts, self.trajectory.question])
        return Message("user", text, own if self.sees else ())

    def _exchange(self, step: Step, observations: Sequence[Observation]) -> list[Message]:
        if not step.calls:
            feedback = [Message("user", step.feedback)] if step.feedback else []
            return [Message("assistant", step.text or "…"), *feedback]
        if self.trajectory.dialect == "native":
            answers = zip(step.calls, observations, strict=True)
            return [
                Message("assistant", step.text, tool_calls=step.calls),
                *(Message("tool", seen.text, seen.pictures, tool_call_id=call.id) for call, seen in answers),
            ]
        text = "\n".join(tool_response(seen.text) for seen in observations)
        pictures = tuple(picture for seen in observations for picture in seen.pictures)
        # A server's parser may have taken the calls out of the text.
        parsed_out = self.trajectory.dialect == "tags" and "<tool_call>" not in step.text
        said = step.text + "".join(map(tool_call, step.calls if parsed_out else ()))
        return [Message("assistant", said), Message("user", text, pictures)]


def _shortened(step: Step) -> Step:
    if step.calls:
        return step.model_copy(update={"text": step.text.rpartition("</think>")[2].strip()})
    short = {"text": clip(step.text, OLD_TURN_TOKENS), "feedback": clip(step.feedback, OLD_TURN_TOKENS)}
    return step.model_copy(update=short)


def _share(observations: Sequence[Observation], weights: Sequence[int], tokens: int) -> list[Observation]:
    """Each gets its share of the room, and what one leaves unused goes to the others."""
    shared, weight_left = list(observations), sum(weights)
    for number in sorted(range(len(shared)), key=lambda n: _size(observations[n]) / weights[n]):
        shared[number] = _cut(observations[number], tokens * weights[number] // weight_left)
        tokens -= _size(shared[number])
        weight_left -= weights[number]
    return shared


def _size(seen: Observation) -> int:
    return sum(count_tokens(f"{part}\n") + 1 for part in seen.parts) + sum(map(picture_tokens, seen.pictures))


def _cut(seen: Observation, tokens: int) -> Observation:
    """Pictures go first, then the worst passages."""
    if _size(seen) <= tokens:
        return seen
    parts = fitting(seen.parts, tokens, lambda part: f"{part}\n")
    if not parts and seen.parts and tokens > OLD_TURN_TOKENS:
        parts = [clip(seen.parts[0], tokens - 2)]
    ending = () if tuple(parts) == seen.parts else (LEFT_OUT,)
    return seen.model_copy(update={"parts": (*parts, *ending), "pictures": ()})
