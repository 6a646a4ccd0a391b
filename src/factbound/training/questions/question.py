"""A training question, with all that is known of how to answer it."""

from typing import Literal

from pydantic import BaseModel, Field, computed_field

from factbound.core.documents import Span
from factbound.core.settings import ToolName
from factbound.runtime.journal import digest

Split = Literal["train", "test"]


class Hop(BaseModel, frozen=True):
    """One search on the way to the answer, and what it establishes."""

    tool: ToolName
    query: str = ""
    fact: str
    evidence: tuple[Span, ...]


class Question(BaseModel, frozen=True):
    format: Literal[1] = 1
    text: str
    picture: str | None = None  # a node of the graph
    subject: str = ""  # what the picture shows, which the text must not give away
    answers: tuple[str, ...] = Field(min_length=1)  # those that are accepted, the usual one first
    hops: tuple[Hop, ...]
    made_by: Literal["template", "model"]
    template: str | None = None
    scope: Literal["within", "across"] = "within"  # one hyperedge, or several
    sources: tuple[str, ...] = ()  # of its evidence, and all that show its picture
    split: Split = "train"

    @computed_field  # type: ignore[prop-decorator]
    @property
    def id(self) -> str:
        return digest([self.text, self.picture, self.answers])[:12]

    @computed_field  # type: ignore[prop-decorator]
    @property
    def tools(self) -> list[ToolName]:
        return list(dict.fromkeys(hop.tool for hop in self.hops))


class QuestionSummary(BaseModel):
    format: Literal[1] = 1
    made: int
    made_by: Literal["template", "model"]
    asked_without_tools: bool  # with no model, only questions that hold their own answer count as search-free
    dropped: dict[str, int]
    train: int
    test: int
    test_sources: list[str]  # no search finds these during training
