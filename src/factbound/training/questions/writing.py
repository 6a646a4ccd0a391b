"""Questions that a model writes about a picture, from one hyperedge or from two that meet."""

import asyncio
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence, Set
from dataclasses import dataclass
from itertools import chain, zip_longest
from typing import NamedTuple

from pydantic import BaseModel, Field

from factbound.agent.evidence import EvidenceStore
from factbound.core.documents import Span
from factbound.core.errors import ContextOverflowError, ReplyError
from factbound.models.messages import Message, Model
from factbound.models.prompts import count_tokens, fitting, prompt
from factbound.retrieval.corpus import Passage
from factbound.retrieval.keywords import keyword_scores
from factbound.retrieval.passages import split_passages
from factbound.training.environment import NoSources
from factbound.training.folder import DataFolder
from factbound.training.hypergraph import Hyperedge, Hypergraph, Node
from factbound.training.questions.question import Hop, Question
from factbound.training.questions.templates import caption_of, lens_hop

MATERIAL_TOKENS, REPLY_TOKENS, FRAME_TOKENS, PICTURE_TOKENS = 4000, 500, 700, 1000
PASSAGES_A_PAGE = 4


class Assignment(NamedTuple):
    """A picture to ask about, with the nodes of its own hyperedge and perhaps those of a neighbour."""

    picture: Node
    own: list[Node]
    neighbours: list[Node]


class _Step(BaseModel):
    query: str
    fact: str
    handles: list[str]


class _Written(BaseModel):
    """The question comes last, so that it is written from facts that are already chosen."""

    subject: str
    steps: list[_Step] = Field(max_length=3)
    answer: str
    also_accepted: list[str] = Field(max_length=4)
    question: str


def assignments(graph: Hypergraph, test_sources: Set[str]) -> Iterator[Assignment]:
    """For each picture: its own hyperedge, and that with a neighbour.

    Only nodes on the picture's side of the split are kept, since a question that draws on both is dropped.
    """
    holding: defaultdict[str, list[Hyperedge]] = defaultdict(list)
    for edge in reversed(graph.edges):
        for member in edge.members:
            holding[member].append(edge)

    def beside(picture: Node, names: Iterable[str]) -> list[Node]:
        nodes, side = (graph.nodes[name] for name in names), test_sources.isdisjoint(picture.sources)
        return [node for node in nodes if node.sources and test_sources.isdisjoint(node.sources) == side]

    for number, picture in enumerate(graph.of_kind("picture")):
        for edge in holding[picture.id][:1]:
            if not (own := beside(picture, edge.members)):
                continue
            yield Assignment(picture, own, [])
            meeting = (other for member in edge.members for other in holding[member])
            further = ([name for name in other.members if name not in edge.members] for other in meeting)
            if others := [nodes for names in further if (nodes := beside(picture, names))]:
                yield Assignment(picture, own, others[number % len(others)])


@dataclass(frozen=True)
class QuestionWriter:
    folder: DataFolder
    model: Model

    async def write(self, assignment: Assignment) -> Question | None:
        """None if the model declined, or gave nothing usable."""
        picture, store = assignment.picture, EvidenceStore(NoSources())
        caption = caption_of(picture, self.folder)
        own_caption = store.show(self._caption(picture))
        groups = [
            [store.show([passage]) for passage in passages if not store.holds(passage)]
            for passages in await asyncio.to_thread(self._material, assignment)
        ]
        seen = (
            (self.folder.picture_path(picture.id).read_bytes(),) if await self.model.sees_pictures() else ()
        )

        def messages(tokens: int) -> list[Message]:
            left = tokens - FRAME_TOKENS - PICTURE_TOKENS * len(seen) - count_tokens(own_caption)
            shown = [
                "\n\n".join(fitting(group, min(left, MATERIAL_TOKENS) // len(groups))) for group in groups
            ]
            text = prompt(
                "factbound.training", "question", shows=picture.text, caption=own_caption, groups=shown
            )
            return [Message("user", text, seen)]

        try:
            written = await self.model.structured(
                messages, _Written, stage="questions", max_tokens=REPLY_TOKENS
            )
        except (ReplyError, ContextOverflowError):
            return None
        if not written.question.strip():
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

    def _material(self, assignment: Assignment) -> list[list[Passage]]:
        """For each hyperedge, the best passage of every member, then the second best, and so on."""
        picture, groups = assignment.picture, []
        for nodes, pages in ((assignment.own, picture.sources[:1]), (assignment.neighbours, [])):
            pages = [*dict.fromkeys([*pages, *(node.id for node in nodes if node.kind == "page")])]
            ranked = [*(self._about(picture, page) for page in pages), *map(self._caption, nodes)]
            groups += [list(filter(None, chain(*zip_longest(*ranked))))] if nodes else []
        return groups

    def _caption(self, node: Node) -> list[Passage]:
        return [
            passage
            for source, block in node.places[:1]
            for passage in split_passages(self.folder.document(source))
            if passage.spans[0].block == block
        ]

    def _about(self, picture: Node, page: str) -> list[Passage]:
        """The page's prose and tables that are nearest to the picture. Captions would crowd them out."""
        document = self.folder.document(page)
        if not (passages := [p for p in split_passages(document) if p.spans[0].kind != "caption"]):
            return []
        languages = [document.source.language] * len(passages)
        subject = " ".join([*(span.text for span in caption_of(picture, self.folder)[:1]), picture.text])
        scores = keyword_scores(subject, [passage.text for passage in passages], languages)
        return [passages[n] for n in (-scores).argsort(kind="stable")[:PASSAGES_A_PAGE]]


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
