"""Asks a role's model for one step of a report: a typed reply, a text, or a tool loop."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain, zip_longest
from typing import Annotated, TypeVar

from pydantic import WithJsonSchema

from factbound.agent.evidence import EvidenceStore
from factbound.agent.loop import Agent, Check
from factbound.agent.toolbox import Toolbox, ToolUse
from factbound.agent.tools import TOOLS
from factbound.agent.trajectory import Observation
from factbound.core.errors import ContextOverflowError
from factbound.core.settings import AgentSettings, Role
from factbound.harness.context import NoModelError, RunContext
from factbound.models.chat import ChatModel
from factbound.models.messages import Message, Prompt, Reply, Schema
from factbound.models.prompts import clip, count_tokens, prompt
from factbound.models.wire import picture_tokens
from factbound.retrieval.corpus import Passage

Result = TypeVar("Result")
# Takes the tokens that a prompt has left, and gives the template's values that must fit in them.
Material = Callable[[int], Mapping[str, object]]

TASK = "\n=== task ===\n"  # in a template, between the stable instructions and what varies
QUESTION_TOKENS = 800
LEAST_MATERIAL = 400  # tokens
# Small models follow a name better than a code.
LANGUAGE_NAMES = dict(
    pair.split(":")
    for pair in """ar:Arabic de:German en:English es:Spanish fa:Persian fr:French he:Hebrew hi:Hindi
    id:Indonesian it:Italian ja:Japanese ko:Korean nl:Dutch pl:Polish pt:Portuguese ru:Russian th:Thai
    tr:Turkish uk:Ukrainian vi:Vietnamese zh:Chinese""".split()  # noqa: SIM905
)

# Only the schema says so: a grammar holds a small model to it, and other replies are read forgivingly.
Handle = Annotated[str, WithJsonSchema({"type": "string", "pattern": "^[sc][0-9]{1,5}$"})]


@dataclass
class Prompter:
    """Fills the template `name` with `values`, and sends it to the model of `role`."""

    context: RunContext
    role: Role
    stage: str
    name: str
    values: Mapping[str, object]
    material: Material = lambda _: {}

    @property
    def model(self) -> ChatModel:
        if not (model := self.context.models.get(self.role)):
            raise NoModelError
        return model

    async def ask(self, schema: type[Schema], max_tokens: int, pictures: Sequence[bytes] = ()) -> Schema:
        return await self.model.structured(
            self._prompt(pictures), schema, stage=self.stage, max_tokens=max_tokens
        )

    async def compose(self, read: Callable[[Reply], Result], max_tokens: int) -> Result:
        """Text in a form of the caller's. It is asked for again if `read` raises ReplyError."""
        messages = self._prompt(least=LEAST_MATERIAL)
        return await self.model.composed(messages, read, stage=self.stage, max_tokens=max_tokens)

    async def investigate(
        self,
        schema: type[Schema],
        max_tokens: int,
        store: EvidenceStore,
        seeds: Sequence[ToolUse | Observation],
        turns: int = 1,
        check: Check | None = None,
    ) -> Schema:
        """A tool loop that starts from the results of `seeds`. With one turn, no tool is offered."""
        vision = self.context.vision if turns > 1 else None
        toolbox = Toolbox(
            names=tuple(TOOLS),
            settings=AgentSettings(
                turns=turns, retries=int(bool(check)), reply_tokens=max_tokens, queries=4, passages=3
            ),
            vision=vision if vision and await vision.sees_pictures() else None,
            survives_outages=True,
            listener=self.context.run.emit,
            stage=self.stage,
        )
        instructions, task = self._texts(0)
        trajectory = await Agent(self.model, toolbox, instructions, schema, check, self.stage).run(
            store, task, seeds=seeds
        )
        return trajectory.answer_as(schema)

    def _texts(self, room: int) -> tuple[str, str]:
        context = self.context
        shared = {
            "question": clip(context.question, QUESTION_TOKENS),
            "wishes": " ".join(context.settings.instructions.split()),
            "language": LANGUAGE_NAMES.get(context.language, f"ISO 639 code {context.language}"),
            "effort": context.effort,
        }
        text = prompt("factbound.harness", self.name, **shared, **self.values, **self.material(room))
        instructions, _, task = text.partition(TASK)
        return instructions.strip(), task.strip()

    def _prompt(self, pictures: Sequence[bytes] = (), least: int = 0) -> Prompt:
        def messages(tokens: int) -> list[Message]:
            room = tokens - sum(map(count_tokens, self._texts(0))) - sum(map(picture_tokens, pictures))
            if least and room < least:
                raise ContextOverflowError("The model's context leaves no room for the evidence.")
            instructions, task = self._texts(room)
            return [Message("system", instructions), Message("user", task, tuple(pictures))]

        return messages


def search_seed(store: EvidenceStore, results: Mapping[str, Sequence[Passage]], tokens: int) -> Observation:
    """Searches that were made for a model, shown as if it had made them: each query's best passage first.

    Passages from under one heading stand together, in their source's order, and so share its line.
    """
    by_rank = chain.from_iterable(zip_longest(*results.values()))
    best = {passage.spans: passage for passage in by_rank if passage}
    places: dict[object, list[Passage]] = {}
    for passage in store.fitting(best.values(), tokens):
        first = passage.spans[0]
        places.setdefault((first.source, first.headings, first.page), []).append(passage)
    parts = tuple(store.show(sorted(own, key=lambda each: each.spans[0][1:3])) for own in places.values())
    return Observation(tool="text_search", queries=tuple(results), parts=parts or ("Nothing was found.",))
