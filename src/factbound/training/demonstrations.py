"""The cold start: a teacher's trajectories, or ones scripted from a question's evidence."""

import json
from collections.abc import Sequence

from factbound.agent.dialects import tool_call
from factbound.agent.evidence import EvidenceStore
from factbound.agent.trajectory import Trajectory
from factbound.core.errors import ReplyError
from factbound.core.settings import ToolName
from factbound.models.messages import Model, Prompt, Reply, Schema, ToolCall, ToolSpec
from factbound.training.arena import Arena
from factbound.training.engine import NoSources
from factbound.training.folder import Solution
from factbound.training.questions.question import Hop, Question

TEACHER_TRIES = 2
THOUGHTS: dict[ToolName, str] = {
    "text_search": "I need a passage.",
    "image_search_by_text_query": "I need a picture.",
    "image_search_by_lens": "I need this picture's page.",
}


class _Line:
    """A model that says one given thing."""

    def __init__(self, thought: str, text: str) -> None:
        self._reply = Reply(thought=thought, text=text)

    async def sees_pictures(self) -> bool:
        return True

    async def complete(
        self, messages: Prompt, *, stage: str, max_tokens: int, tools: Sequence[ToolSpec] = ()
    ) -> Reply:
        return self._reply

    async def structured(
        self, messages: Prompt, schema: type[Schema], *, stage: str, max_tokens: int
    ) -> Schema:
        raise ReplyError("A script gives no structured replies.")


async def scripted(arena: Arena, question: Question) -> list[Solution]:
    """The tools really run. None is made if they don't show the evidence: it would teach guessing."""
    trajectory = arena.start(question)
    for hop in question.hops:
        if not handles(trajectory, hop) and not trajectory.ending:
            arguments = json.dumps({"query_list": [hop.query] if hop.query else []}, ensure_ascii=False)
            call = tool_call(ToolCall(name=hop.tool, arguments=arguments))
            trajectory = await arena.step(_Line(THOUGHTS.get(hop.tool, "I need more."), call), trajectory)
        if trajectory.ending or not handles(trajectory, hop):
            return []
    cited = "".join(handles(trajectory, question.hops[-1]))
    answer = _Line("I have the answer.", f"<answer>{question.answers[0]} {cited}</answer>")
    outcome = await arena.score(question, await arena.step(answer, trajectory))
    return [Solution(question=question.id, made_by="script", trajectory=outcome.trajectory)] * outcome.solved


async def taught(arena: Arena, teacher: Model, question: Question) -> list[Solution]:
    for _ in range(TEACHER_TRIES):
        (outcome,) = await arena.play([(teacher, question)])
        if outcome.solved and outcome.trajectory.observations:
            return [Solution(question=question.id, made_by="teacher", trajectory=outcome.trajectory)]
    return []


def handles(trajectory: Trajectory, hop: Hop) -> list[str]:
    """Of the hop's evidence, if the tools have shown all of it."""
    store, shown = (
        EvidenceStore(NoSources(), trajectory.passages),
        " ".join(seen.text for seen in trajectory.observations),
    )
    held = {span.id: span for span in store.spans}
    spans = [held[span.id] for span in hop.evidence if span.id in held]
    whole = [span for span in spans if _shown(f"[{store.handle(span)}] ", span.text, shown)]
    return [f"[{store.handle(span)}]" for span in whole] if len(whole) == len(hop.evidence) else []


def _shown(mark: str, text: str, shown: str) -> bool:
    """A response may have been cut in the middle of a sentence."""
    _, found, after = shown.partition(mark)
    length = len(" ".join(text.split()))
    return bool(found) and len(after) >= length and after[:length].count("…") <= text.count("…")
