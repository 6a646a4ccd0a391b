"""Questions that a model writes about a picture, from one hyperedge or from two that meet."""

import asyncio
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from pydantic import BaseModel, Field

from factbound.agent.evidence import EvidenceStore
from factbound.core.documents import Span
from factbound.core.errors import ContextOverflowError, ReplyError
from factbound.models.messages import Message, Model
from factbound.models.prompts import fitting, prompt
from factbound.retrieval.corpus import Passage
from factbound.retrieval.keywords import keyword_scores
from factbound.retrieval.passages import split_passages
from factbound.training.environment import NoSources
from factbound.training.folder import DataFolder
from factbound.training.hypergraph import Hyperedge, Hypergraph, Node
from factbound.training.questions.question import Hop, Question
from factbound.training.questions.templates import caption_of, lens_hop

MATERIAL_TOKENS, REPLY_TOKENS, FRAME_TOKENS = 4000, 500, 500
PASSAGES_A_PAGE = 2


class Assignment(NamedTuple):
    picture: Node
    edges: tuple[Hyperedge, ...]


class _Step(BaseModel):
    fact: str
    handles: list[str]
    query: str


class _Written(BaseModel):
    subject: str
    question: str
    answer: str
    also_accepted: list[str] = Field(max_length=4)
    steps: list[_Step] = Field(max_length=3)


def assignments(graph: Hypergraph) -> Iterator[Assignment]:
    """For each picture: its own hyperedge, and that with a neighbour. Each must hold a page."""
    holding: defaultdict[str, list[Hyperedge]] = defaultdict(list)
    for edge in reversed(graph.edges):
        for member in edge.members if any(graph.nodes[m].kind == "page" for m in edge.members) else ():
            holding[member].append(edge)
    for number, picture in enumerate(graph.of_kind("picture")):
        for own in holding[picture.id][:1]:
            yield Assignment(picture, (own,))
            if others := [edge for member in own.members for edge in holding[member] if edge is not own]:
                yield Assignment(picture, (own, others[number % len(others)]))


@dataclass(frozen=True)
class QuestionWriter:
    graph: Hypergraph
    folder: DataFolder
    model: Model

    async def write(self, assignment: Assignment) -> Question | None:
        """None if the model gave nothing usable."""
        picture, edges = assignment
        store, caption = EvidenceStore(NoSources()), caption_of(picture, self.folder)
        material = [await asyncio.to_thread(self._material, picture, edge) for edge in edges]
        groups = [[store.show([p]) for p in passages if not store.holds(p)] for passages in material]
        seen = (
            (self.folder.picture_path(picture.id).read_bytes(),) if await self.model.sees_pictures() else ()
        )

        def messages(tokens: int) -> list[Message]:
            room = min(tokens - FRAME_TOKENS - 1000 * len(seen), MATERIAL_TOKENS) // len(groups)
            shown = ["\n\n".join(fitting(group, room)) for group in groups]
            text = prompt(
                "factbound.training", "question", caption=picture.text, groups=shown, across=edges[1:]
            )
            return [Message("user", text, seen)]

        try:
            written = await self.model.structured(
                messages, _Written, stage="questions", max_tokens=REPLY_TOKENS
            )
        except (ReplyError, ContextOverflowError):
            return None
        hops = [_hop(step, store, caption) for step in written.steps]
        if caption and hops and hops[0].tool != "image_search_by_lens":
            hops.insert(0, lens_hop(caption[0]))
        return Question(
            text=written.question.strip(),
            picture=picture.id,
            subject=written.subject,
            answers=tuple(
                dict.fromkeys(answer.strip() for answer in (written.answer, *written.also_accepted))
            ),
            hops=tuple(hops),
            made_by="model",
        )

    def _material(self, picture: Node, edge: Hyperedge) -> list[Passage]:
        """The picture's caption, then what each member says that is nearest to it."""
        found: list[Passage] = []
        for node in (picture, *(self.graph.nodes[member] for member in edge.members)):
            for source, block in node.places[:1]:
                found += [
                    p for p in split_passages(self.folder.document(source)) if p.spans[0].block == block
                ]
            if node.kind == "page" and (
                passages := split_passages(document := self.folder.document(node.id))
            ):
                languages = [document.source.language] * len(passages)
                scores = keyword_scores(picture.text, [passage.text for passage in passages], languages)
                found += [passages[n] for n in (-scores).argsort(kind="stable")[:PASSAGES_A_PAGE]]
        return found


def _hop(step: _Step, store: EvidenceStore, caption: Sequence[Span]) -> Hop:
    evidence = tuple(filter(None, map(store.span, step.handles)))
    if evidence and all(span in caption for span in evidence):
        return Hop(tool="image_search_by_lens", fact=step.fact, evidence=evidence)
    of_pictures = evidence and all(span.kind == "caption" for span in evidence)
    return Hop(
        tool="image_search_by_text_query" if of_pictures else "text_search",
        query=step.query.strip() or step.fact,
        fact=step.fact,
        evidence=evidence,
    )
