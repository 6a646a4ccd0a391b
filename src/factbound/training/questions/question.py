"""A training question, and the split into training and test questions with no page or picture in common."""

from collections.abc import Iterable, Sequence
from typing import Literal

from pydantic import BaseModel, Field, computed_field

from factbound.core.documents import Span
from factbound.core.settings import ToolName
from factbound.runtime.journal import digest
from factbound.training.hypergraph import Hypergraph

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


def placed(questions: Iterable[Question], graph: Hypergraph) -> list[Question]:
    """With the sources of each, and whether one hyperedge holds all that it draws on."""
    pictures = {place: node for node in graph.of_kind("picture") for place in node.places}
    edges: dict[str, list[set[str]]] = {}
    for edge in graph.edges:
        for member in edge.members:
            edges.setdefault(member, []).append(set(edge.members))
    found = []
    for question in questions:
        spans = [span for hop in question.hops for span in hop.evidence]
        shown = [pictures[place] for span in spans if (place := (span.source, span.block)) in pictures]
        shown += [graph.nodes[question.picture]] if question.picture else []
        pages = {span.source for span in spans if (span.source, span.block) not in pictures}
        nodes = pages | {node.id for node in shown}
        within = len(nodes) < 2 or any(nodes <= members for members in edges.get(min(nodes), []))
        sources = tuple(sorted(pages.union(*(node.sources for node in shown))))
        found.append(
            question.model_copy(update={"sources": sources, "scope": "within" if within else "across"})
        )
    return found


def held_out(graph: Hypergraph, share: float, seed: int) -> set[str]:
    """Each source's side follows from its id alone, so it stays there when the graph grows.

    A source that shows a picture of a test source joins it.
    """
    sources = {source for node in graph.nodes.values() for source in node.sources}
    test = {source for source in sources if int(digest([seed, source])[:8], 16) < share * 16**8}
    shared = (node.sources for node in graph.of_kind("picture") if not test.isdisjoint(node.sources))
    return test.union(*shared)


def split(questions: Sequence[Question], test: set[str]) -> tuple[list[Question], list[Question]]:
    """Those that lie on one side, marked with it, and those that draw on both."""
    kept, both = [], []
    for question in questions:
        if test.isdisjoint(question.sources):
            kept.append(question.model_copy(update={"split": "train"}))
        elif test.issuperset(question.sources):
            kept.append(question.model_copy(update={"split": "test"}))
        else:
            both.append(question)
    return kept, both
