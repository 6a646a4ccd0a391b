"""What every model role needs: its prompts, its calls, and its tool loop."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import chain, zip_longest

from factbound.agent.evidence import EvidenceStore
from factbound.agent.loop import Agent
from factbound.agent.toolbox import Toolbox
from factbound.agent.trajectory import Observation
from factbound.core.errors import ContextOverflowError, ReplyError
from factbound.core.settings import AgentSettings
from factbound.harness.agents.markup import Manuscript, read_markdown
from factbound.harness.agents.sentences import Handles
from factbound.harness.context import RunContext
from factbound.models.chat import ChatModel
from factbound.models.messages import Message, Prompt, Reply, Schema
from factbound.models.prompts import clip, count_tokens, fitting, prompt
from factbound.retrieval.corpus import Passage
from factbound.retrieval.relevance import BEARS_ON

QUESTION_TOKENS = 800
FULL_CONTEXT = 6_000
LEAST_MATERIAL = 400  # tokens
SHORTEST_UNCITED = 5  # sentences; fewer are most likely a refusal
# Small models follow a name better than a code.
LANGUAGE_NAMES = dict(
    pair.split(":")
    for pair in """ar:Arabic de:German en:English es:Spanish fa:Persian fr:French he:Hebrew hi:Hindi
    id:Indonesian it:Italian ja:Japanese ko:Korean nl:Dutch pl:Polish pt:Portuguese ru:Russian th:Thai
    tr:Turkish uk:Ukrainian vi:Vietnamese zh:Chinese""".split()  # noqa: SIM905
)


@dataclass
class Role:
    context: RunContext
    model: ChatModel

    def text(self, name: str, **values: object) -> str:
        context = self.context
        question = clip(context.question, QUESTION_TOKENS)
        language = LANGUAGE_NAMES.get(context.language, f"ISO 639 code {context.language}")
        shared = {"question": question, "language": language, "effort": context.effort}
        return prompt(__package__, name, **shared, **values)

    async def works_in_full(self) -> bool:
        """In a very small context the full prompts would leave no room for evidence."""
        return self.context.effort.deliberates and await self.model.context_tokens() >= FULL_CONTEXT

    async def ask(
        self,
        instructions: str,
        task: Callable[[int], str],
        schema: type[Schema],
        *,
        stage: str,
        max_tokens: int,
    ) -> Schema:
        messages = _messages(instructions, task)
        return await self.model.structured(messages, schema, stage=stage, max_tokens=max_tokens)

    async def compose(
        self,
        instructions: str,
        task: Callable[[int], str],
        handles: Handles,
        stage: str,
        section: str,
        max_tokens: int,
    ) -> Manuscript:
        """Text in Markdown. Of one that was cut off, the sentences up to the last mark."""

        def read(reply: Reply) -> Manuscript:
            whole = reply.text[: reply.text.rfind("]") + 1] if reply.cut_off else reply.text
            written = read_markdown(whole, handles)
            sentences = [each for p in written.paragraphs if p.is_prose for each in p.sentences]
            if not any(s.spans or s.rests_on for p in written.paragraphs for s in p.sentences):
                if len(sentences) < SHORTEST_UNCITED:
                    raise ReplyError("no sentence was followed by the handles of its evidence")
                for sentence in sentences:  # Small models forget to cite, and the checker seeks the spans.
                    sentence.kind = "fact"
            return written

        messages = _messages(instructions, task, LEAST_MATERIAL)
        written = await self.model.composed(messages, read, stage=stage, max_tokens=max_tokens)
        for text, reason in written.faults:
            self.context.note("visuals", "removed", section, text, reason)
        return written

    async def investigate(
        self,
        store: EvidenceStore,
        instructions: str,
        task: str,
        found: dict[str, list[Passage]],
        schema: type[Schema],
        *,
        stage: str,
        max_tokens: int,
        evidence_tokens: int,
    ) -> Schema:
        """A tool loop that starts from searches already made, so that one call can be enough."""
        effort = self.context.effort
        by_rank = chain.from_iterable(
            zip_longest(*(passages[: effort.passages] for passages in found.values()))
        )
        best = {passage.spans: passage for passage in by_rank if passage and passage.score >= BEARS_ON}
        shown = within(store, list(best.values()), evidence_tokens)
        seed = Observation(
            tool="text_search", queries=tuple(found), parts=tuple(store.show([p]) for p in shown)
        )
        toolbox = Toolbox(
            names=("text_search", "read"),
            settings=AgentSettings(turns=effort.turns, retries=0, reply_tokens=max_tokens),
            survives_outages=True,
            listener=self.context.run.emit,
        )
        trajectory = await Agent(self.model, toolbox, instructions, schema, stage=stage).run(
            store, task, seeds=[seed]
        )
        return trajectory.answer_as(schema)


def _messages(instructions: str, task: Callable[[int], str], least: int = 0) -> Prompt:
    """The stable instructions come first. `task` is given the tokens that its material may take."""

    def messages(tokens: int) -> list[Message]:
        room = tokens - count_tokens(instructions) - count_tokens(task(0))
        if least and room < least:
            raise ContextOverflowError("The model's context leaves no room for the evidence.")
        return [Message("system", instructions), Message("user", task(room))]

    return messages


def within(store: EvidenceStore, passages: Sequence[Passage], tokens: int) -> list[Passage]:
    """The passages, best first, that fit together. One that is too long doesn't shut out the rest."""
    trial = EvidenceStore(store.corpus, store.passages)
    kept = []
    for passage in passages:
        if fitting([shown := trial.show([passage])], tokens):
            tokens -= count_tokens(shown) + 1
            kept.append(passage)
    return kept
