"""The visual working memory: each section's pictures and source tables, with their provenance."""

import asyncio
from collections.abc import Callable, Coroutine, Sequence
from dataclasses import dataclass, field
from itertools import groupby
from typing import Any, Literal, NamedTuple, TypeVar

from PIL.Image import Image

from factbound.checking.figures.queries import described
from factbound.checking.figures.sheets import Sheet, unnumbered
from factbound.checking.wording import term_set
from factbound.core.claims import Evidence, cite
from factbound.core.documents import Document, Picture, Span
from factbound.core.figures import SheetQuery
from factbound.core.report import GateNote
from factbound.harness.figures.visual import STAGE
from factbound.models.prompts import clip
from factbound.retrieval.fingerprints import same_picture

MOST_PARAGRAPHS = 8
MOST_PANELS = 8
AT_HOME = 0.1  # counts for the section whose evidence stands beside a picture in its source


Result = TypeVar("Result")
Key = tuple[str, int]  # a source's id and a block's number
Place = tuple[int, int]  # a row and a column


class SectionQuery(NamedTuple):
    """What a section's visuals must bear on."""

    question: str
    topic: str
    spans: Sequence[Span]
    language: str

    @property
    def terms(self) -> frozenset[str]:
        return term_set(f"{self.question} {self.topic}")

    @property
    def paragraphs(self) -> list[str]:
        """The prose of the evidence, a block at a time. Captions are left out: each would match itself."""
        blocks = groupby((span for span in self.spans if span.kind == "sentence"), lambda span: span[:2])
        return [clip(" ".join(span.text for span in spans), 100) for _, spans in blocks][:MOST_PARAGRAPHS]


@dataclass(eq=False)
class PictureCandidate:
    """A picture that may earn a place. One of the user's own has no document."""

    document: Document | None
    block: int
    picture: Picture
    origin: Literal["source", "search"] = "source"
    nearness: float = 0  # to the section's evidence, from 0 to 1
    score: float = 0
    point: str = ""  # the finding that it shows, in the vision model's words
    leads: str = ""  # what one of the user's own pictures seems to show
    approved: bool | None = None  # by the vision model, if it gave an opinion
    image: Image | None = None
    fingerprint: bytes = b""
    given: bool = False  # by the user
    charts: Key | None = None  # the table whose values it draws, and which is charted in its stead
    shows: str = ""  # as the vision model saw it at full size
    facts: Sequence[str] = ()  # read from it by the vision model
    box: Sequence[int] = ()  # what it would crop the picture to

    @property
    def seen(self) -> list[str]:
        return [self.shows, *self.facts] if self.shows else []

    @property
    def key(self) -> Key:
        return self.document.source.id if self.document else "", self.block

    @property
    def claim(self) -> float:
        """How strong its section's claim to it is."""
        return self.score + AT_HOME * self.nearness

    @property
    def caption(self) -> str:
        return self.picture.text or self.picture.alt

    @property
    def context(self) -> str:
        title = self.document.source.title if self.document else ""
        return unnumbered(self.picture.headings[-1] if self.picture.headings else title)

    @property
    def evidence(self) -> list[Evidence]:
        document = self.document
        return [cite(span, document) for span in document.spans_of(self.block)] if document else []

    def repeats(self, other: "PictureCandidate") -> bool:
        """The same picture, or another part of the same figure, which would read as the same."""
        names = {(each.key[0], each.picture.label or each.picture.text) for each in (self, other)}
        one_figure = len(names) == 1 and all(names.pop()) and abs(self.block - other.block) <= MOST_PANELS
        return self.key == other.key or one_figure or same_picture(self.fingerprint, other.fingerprint)


@dataclass(eq=False)
class SourceTable:
    """A source's table, with the rows and columns that bear on a section."""

    sheet: Sheet
    rows: list[int]
    columns: list[int]
    about: str
    score: float
    plotted: Sequence[Place] = ()  # the cells of the measure that bears most, if one does
    plot_bears: bool = True  # or else its measure is merely the likeliest
    query: SheetQuery | None = None  # or how to sum it up
    headline: Sequence[Place] = ()  # the cells that may be key figures
    sample: bool = False  # the rows only show what the sheet is like

    @property
    def key(self) -> Key:
        return self.sheet.document.source.id, self.sheet.block


@dataclass
class SectionMemory:
    id: str
    topic: str = ""
    language: str = "en"  # "en" only if the report and the evidence both are, since it picks the encoder
    pictures: dict[str, PictureCandidate] = field(default_factory=dict)  # by handle
    tables: list[SourceTable] = field(default_factory=list)
    seen: set[Key] = field(default_factory=set)  # every block that was considered
    weighed_tables: list[SourceTable] = field(default_factory=list)  # as they were before the allotting
    weighed: list[PictureCandidate] = field(default_factory=list)
    used: set[Key] = field(default_factory=set)
    placed: dict[str, PictureCandidate] = field(default_factory=dict)  # by figure id
    notes: list[GateNote] = field(default_factory=list)
    spans: list[Span] = field(default_factory=list)
    searching: asyncio.Lock = field(default_factory=asyncio.Lock)
    tasks: dict[object, asyncio.Task[Any]] = field(default_factory=dict)  # shared by all sections
    _handles: int = 0
    _ids: dict[object, str] = field(default_factory=dict)

    async def once(self, key: object, work: Callable[[], Coroutine[Any, Any, Result]]) -> Result:
        """The result of a search or a look, which is made once however many sections need it."""
        if key not in self.tasks:
            self.tasks[key] = asyncio.create_task(work())
        result: Result = await self.tasks[key]
        return result

    def keep(self, candidate: PictureCandidate) -> None:
        self._handles += 1
        self.pictures[f"P{self._handles}"] = candidate

    def id_for(self, handle: str | None = None) -> str:
        """The id of a remembered picture's figure, or a new one."""
        return self._ids.setdefault(handle or object(), f"{self.id}-f{len(self._ids) + 1}")

    def skip(self, step: str, cause: Exception) -> None:
        self.notes.append(
            GateNote(stage=STAGE, action="skipped", section=self.id, text=step, reason=str(cause))
        )


def allot(sections: Sequence[SectionMemory]) -> None:
    """Leave each picture and table with the one section that it suits best; the earlier one wins a tie."""
    offers = [(section, handle, each) for section in sections for handle, each in section.pictures.items()]
    kept: list[PictureCandidate] = []
    offers.sort(key=lambda offer: (not offer[2].given, -offer[2].claim))
    for section, handle, candidate in offers:
        if any(map(candidate.repeats, kept)):
            del section.pictures[handle]
        else:
            kept.append(candidate)

    tables = [(section, each) for section in sections for each in section.tables]
    taken: set[object] = set()
    for section, each in sorted(tables, key=lambda offer: -offer[1].score):
        # A copy in another file is the same table, but records may be summed up in several ways.
        content = (each.sheet.columns, each.sheet.rows, each.query and described(each.query))
        if content in taken:
            section.tables.remove(each)
        taken.add(content)
