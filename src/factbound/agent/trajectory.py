"""Everything that happened in one conversation. It is immutable, so a tree search can branch from it."""

from typing import Literal

from pydantic import BaseModel

from factbound.core.errors import ReplyError
from factbound.core.settings import DialectName
from factbound.models.messages import Schema, ToolCall
from factbound.retrieval.corpus import Passage, PictureHit

Ending = Literal["answered", "rejected", "no_answer", "outage", "budget"]


class _Record(BaseModel, frozen=True, ser_json_bytes="base64", val_json_bytes="base64"):
    pass


class Observation(_Record, frozen=True):
    """What one call of a tool gave."""

    tool: str
    queries: tuple[str, ...] = ()  # those that were run
    parts: tuple[str, ...] = ()  # as the model reads them, best first
    hits: tuple[PictureHit, ...] = ()
    pictures: tuple[bytes, ...] = ()  # small copies, for a model that sees
    outages: tuple[str, ...] = ()
    mistaken: bool = False  # the call itself was wrong

    @property
    def text(self) -> str:
        return "\n\n".join(self.parts)


class Step(_Record, frozen=True):
    """One turn of the model, and what it was told in return."""

    text: str = ""  # as the model wrote it
    thought: str = ""
    calls: tuple[ToolCall, ...] = ()
    observations: tuple[Observation, ...] = ()  # one for each call
    answer: str | None = None  # JSON, where the answer has a type
    feedback: str = ""  # on a mistake, or from the answer's check
    forced: bool = False  # the model was told that it must answer now


class Trajectory(_Record, frozen=True):
    format: Literal[1] = 1
    question: str
    pictures: tuple[bytes, ...] = ()
    dialect: DialectName
    seeds: tuple[Observation, ...] = ()  # searches made before the first turn
    steps: tuple[Step, ...] = ()
    passages: tuple[
        Passage, ...
    ] = ()  # `EvidenceStore(corpus, passages)` gives back the conversation's handles
    ending: Ending | None = None  # None while it goes on
    error: str = ""

    @property
    def answer(self) -> str | None:
        """The last answer given. It passed its check only if the ending is "answered"."""
        return next((step.answer for step in reversed(self.steps) if step.answer is not None), None)

    def answer_as(self, schema: type[Schema]) -> Schema:
        if self.answer is None:
            raise ReplyError(self.error or "The model gave no answer.")
        return schema.model_validate_json(self.answer)

    @property
    def observations(self) -> list[Observation]:
        return [*self.seeds, *(observation for step in self.steps for observation in step.observations)]

    @property
    def searched(self) -> list[str]:
        searches = (seen for seen in self.observations if "search" in seen.tool and "lens" not in seen.tool)
        return list(dict.fromkeys(query for seen in searches for query in seen.queries))

    @property
    def outages(self) -> list[str]:
        failed = [outage for seen in self.observations for outage in seen.outages]
        return list(dict.fromkeys([*failed, *([self.error] if self.ending == "outage" else [])]))
