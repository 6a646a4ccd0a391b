"""One report's visuals, from the working memory to the stored figure.

Each section works only on its own memory, and sections are compared only at the barrier, so no result
depends on which section finishes first.
"""

import asyncio
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from factbound.agent.evidence import EvidenceStore
from factbound.core.documents import Document, Picture, Span
from factbound.core.figures import Figure, KeyFigure
from factbound.core.report import GateNote
from factbound.harness.context import RunContext
from factbound.harness.figures import (
    directives,
    drawings,
    gathering,
    key_figures,
    pictures,
    placement,
    refining,
    selection,
)
from factbound.harness.figures.captions import recaption, removal, span_for
from factbound.harness.figures.directives import Directive, KeyFigurePick, SimpleDirective, VisualNeed
from factbound.harness.figures.memory import PictureCandidate, SectionMemory, allot
from factbound.harness.figures.vision import PROMPTS, trusted_vision
from factbound.harness.figures.visual import MODEL_FAULTS, VISUAL_FAULTS, PictureFact, Visual, VisualError
from factbound.models.chat import ChatModel
from factbound.models.prompts import prompt


class FigureService:
    def __init__(self, context: RunContext) -> None:
        self._context = context
        self._tasks: dict[object, asyncio.Task[Any]] = {}
        self._sections: dict[str, SectionMemory] = {}
        self._allotted: list[SectionMemory] = []
        self._given: list[PictureCandidate] = []
        self.reviewed: dict[Visual, refining.FigureEdit | None] = {}  # by a section's review

    def _memory(self, section_id: str) -> SectionMemory:
        return self._sections.setdefault(
            section_id, SectionMemory(section_id, language=self._context.language, tasks=self._tasks)
        )

    @property
    def notes(self) -> list[GateNote]:
        """The steps that could not be taken, such as a search or a look by the vision model."""
        notes = (note for _, memory in sorted(self._sections.items()) for note in memory.notes)
        return [note for _, note in sorted({(note.text, note.reason): note for note in notes}.items())]

    async def add_user_pictures(self, files: Sequence[Path]) -> list[str]:
        """What the user's pictures show: leads for the planner, never evidence."""
        leads = []
        for file in files:
            picture, found = await selection.user_picture(
                self._context, self._memory(""), len(self._given), Path(file)
            )
            self._given.append(picture)
            leads += found
        return leads

    async def gather(
        self, section_id: str, topic: str, needs: Sequence[VisualNeed], spans: Sequence[Span]
    ) -> None:
        """Fill a section's memory after its research. A later call adds to it."""
        await gathering.gather(self._context, self._memory(section_id), topic, needs, spans, self._given)

    async def show(self, section_id: str, document: Document, block: int) -> Visual | None:
        """A source's picture that code has chosen, unless it is unfit."""
        picture, memory = document.blocks[block], self._memory(section_id)
        assert isinstance(picture, Picture)
        if not await selection.load(
            self._context, memory, chosen := PictureCandidate(document, block, picture)
        ):
            return None
        return await pictures.place(self._context, memory, memory.id_for(), chosen)

    def allot(self, section_ids: Sequence[str]) -> None:
        self._allotted = [self._memory(each) for each in section_ids]
        allot(self._allotted)

    def picture_facts(self, section_id: str) -> list[PictureFact]:
        pictures = self._memory(section_id).pictures
        return [
            PictureFact(fact, handle, *each.key) for handle, each in pictures.items() for fact in each.facts
        ]

    def figure_id(self, section_id: str, handle: str) -> str:
        return self._memory(section_id).id_for(handle)

    def guide(self, section_id: str, *, cells: bool) -> str:
        """How directives work, for a writer whose evidence has `cells` of tables or has none."""
        pictures, illustrations = self._memory(section_id).pictures, self._context.visuals.images
        return prompt(PROMPTS, "directives", cells=cells, pictures=pictures, illustrations=illustrations)

    async def may_edit(self, section_id: str, model: ChatModel) -> bool:
        """Whether a model that reviews the figures may edit them, as only the vision model may."""
        context = self._context
        try:
            is_editor = context.runs_hook("image") and model is context.vision
            return is_editor and bool(await trusted_vision(context, self._memory(section_id)))
        except MODEL_FAULTS:
            return False  # The hook then tries by itself, and records the cause.

    def editing_guide(self, actions: Sequence[str]) -> str:
        return prompt(PROMPTS, "edits", actions=actions) if actions else ""

    def reading(self, section_id: str, visual: Visual) -> str:
        """What the vision model saw in a picture at full size, if it has looked."""
        picture = self._memory(section_id).placed.get(visual.id or "")
        return " ".join(picture.seen) if picture else ""

    def source_caption(self, section_id: str, visual: Visual) -> str:
        picture = self._memory(section_id).placed.get(visual.id or "")
        return picture.caption if picture else ""

    def offer(self, section_id: str, store: EvidenceStore, tables: bool = True) -> str:
        others = [memory for memory in self._allotted if memory.id != section_id]
        return placement.offer(self._memory(section_id), others, store, tables)

    async def carry_out(
        self, section_id: str, directive: Directive | SimpleDirective, store: EvidenceStore
    ) -> Visual:
        """Safe to call for many directives at once: each takes its id before it first waits."""
        memory = self._memory(section_id)
        try:
            visual = await self._make(memory, directive, store)
        except VISUAL_FAULTS as cause:
            what = getattr(directive, "caption", "") or getattr(directive, "kind", "reference").capitalize()
            return Visual(notes=[removal(section_id, what, str(cause))])
        # What the writer drew from a source's table is not drawn again unasked.
        memory.used.update(visual.blocks & {table.key for table in memory.tables})
        return visual

    async def _make(
        self, memory: SectionMemory, directive: Directive | SimpleDirective, store: EvidenceStore
    ) -> Visual:
        context = self._context
        if isinstance(directive, directives.Reference | SimpleDirective):
            handle = "P" + re.sub(r"^\W*[Pp]?|\W+$", "", directive.handle)
            if (picture := memory.pictures.get(handle)) is None or picture.key in memory.used:
                raise VisualError(f"The picture “{directive.handle}” is not on offer, or is already shown.")
            visual = await pictures.place(context, memory, memory.id_for(handle), picture)
            caption = directive.caption if isinstance(directive, directives.Reference) else ""
            visual.notes += filter(
                None, [await recaption(context, visual, caption, store.spans, store, picture.seen)]
            )
            return visual
        name = memory.id_for()
        match directive:
            case directives.Search():
                async with memory.searching:
                    picture = await gathering.search(context, memory, self._allotted, directive.query)
                    return await pictures.place(context, memory, name, picture)
            case directives.Plot():
                return await drawings.plot(context, memory.id, name, directive, store)
            case directives.Aggregate():
                return await drawings.aggregate(context, memory.id, name, directive, store)
            case directives.Sketch():
                return await drawings.sketch(context, memory.id, name, directive, store)
            case directives.Screenshot():
                return await pictures.screenshot(context, memory, name, span_for(directive.handle, store))
            case directives.Illustration():
                return await pictures.paint(context, memory, name, directive.subject)

    async def illustrate(
        self, section_id: str, topic: str, spans: Sequence[Span], limit: int
    ) -> list[Visual]:
        """The best of what a section remembers and hasn't shown. In doubt, nothing."""
        memory = self._memory(section_id)
        if not memory.topic:
            await self.gather(section_id, topic, (), spans)
        return await placement.unasked(self._context, memory, limit)

    async def top_up(
        self, shown: Mapping[str, Sequence[Visual]], per_section: int, paragraphs: Mapping[str, int]
    ) -> list[Visual]:
        """More visuals for a report that has too few, given the visuals of each section that has text."""
        return await placement.backfill(self._context, self._sections, shown, per_section, paragraphs)

    async def key_figures(
        self, picks: Sequence[KeyFigurePick], store: EvidenceStore
    ) -> tuple[list[KeyFigure], list[GateNote]]:
        return await key_figures.picked(self._context, picks, store)

    async def find_key_figures(self) -> list[KeyFigure]:
        remembered = [table for memory in self._allotted for table in memory.tables]
        return await asyncio.to_thread(key_figures.found, self._context, remembered)

    async def refine_images(
        self, section_id: str, text: str, visuals: Sequence[Visual]
    ) -> tuple[list[Visual], list[GateNote]]:
        return await refining.refine(self._context, self._memory(section_id), text, visuals, self.reviewed)

    def repeats(self, visuals: Sequence[Visual]) -> dict[Visual, GateNote]:
        """The charts and diagrams that say no more than another. Sections are written side by side."""
        placed = (pair for section in self._sections.values() for pair in section.placed.items())
        return placement.among(visuals, {name: picture.facts for name, picture in placed})

    async def opening(self, visuals: Sequence[Visual]) -> Visual | None:
        """The figure that best answers the whole question, for the first screen."""
        memory = {name: each for section in self._sections.values() for name, each in section.placed.items()}
        return await asyncio.to_thread(placement.most_telling, self._context, visuals, memory)

    def sweep(self, figures: Sequence[Figure]) -> None:
        """Deletes the files of figures that the report doesn't use, and frees the pixels of all."""
        self._tasks.clear()
        for memory in self._sections.values():
            for picture in (*memory.weighed, *memory.pictures.values(), *memory.placed.values()):
                picture.image = None
        folder = self._context.folder
        for file in set(folder.glob("figures/*")) - {folder / figure.file for figure in figures}:
            file.unlink()
