"""One report's visuals, from the working memory to the stored figure."""

from collections.abc import Sequence
from pathlib import Path

from factbound.agent.shelf import Shelf
from factbound.checking import Checker
from factbound.core.claims import Evidence
from factbound.core.documents import Span
from factbound.core.figures import Figure, KeyFigure
from factbound.core.report import GateNote
from factbound.core.settings.visuals import VisualSettings
from factbound.harness.visuals import finding, references, selection
from factbound.harness.visuals.directives import (
    Directive,
    KeyFigurePick,
    Reference,
    SimpleDirective,
    VisualNeed,
)
from factbound.harness.visuals.memory import SectionMemory, allot
from factbound.harness.visuals.visual import STAGE, PictureFact, Visual
from factbound.harness.visuals.workshop import PROMPTS, Workshop
from factbound.models.chat import ChatModel
from factbound.models.prompts import clip, data, prompt
from factbound.ranking.corpus import Corpus
from factbound.runtime.run import Run


class Studio:
    def __init__(
        self,
        corpus: Corpus,
        run: Run,
        folder: Path,
        settings: VisualSettings,
        checker: Checker,
        vision: ChatModel | None,
        language: str,
        question: str,
    ) -> None:
        self._shop = Workshop(corpus, run, folder, settings, checker, vision, language, question)
        self._sections: dict[str, SectionMemory] = {}

    def _memory(self, section_id: str) -> SectionMemory:
        return self._sections.setdefault(section_id, SectionMemory(section_id))

    @property
    def notes(self) -> list[GateNote]:
        return [note for _, memory in sorted(self._sections.items()) for note in memory.notes]

    async def gather(
        self, section_id: str, topic: str, needs: Sequence[VisualNeed], spans: Sequence[Span]
    ) -> None:
        shop, memory = self._shop, self._memory(section_id)
        near, _ = await finding.near_evidence(shop, spans)
        found = {each.key: each for each in [*await finding.by_search(shop, memory, [topic]), *near]}
        fresh = [each for key, each in found.items() if key not in memory.seen]
        memory.seen.update(found)
        for each in await selection.select(shop, memory, topic, fresh, shop.settings.pictures_per_section):
            memory.keep(each)

    def allot(self, section_ids: Sequence[str]) -> None:
        allot([self._memory(each) for each in section_ids])

    async def read_pictures(self, section_id: str, question: str) -> list[PictureFact]:
        return []

    async def add_user_pictures(self, files: Sequence[Path]) -> list[str]:
        return []

    def figure_id(self, section_id: str, handle: str) -> str:
        return self._memory(section_id).id_for(handle)

    def picture_evidence(self, section_id: str, handle: str) -> list[Evidence]:
        return self._memory(section_id).pictures[handle].evidence

    def guide(self, simple: bool = False) -> str:
        return prompt(
            PROMPTS, "directives", simple=simple, illustrations=bool(self._shop.settings.images_model)
        )

    def key_figure_guide(self) -> str:
        return prompt(PROMPTS, "key_figures")

    def offer(self, section_id: str, shelf: Shelf, tables: bool = True) -> str:
        pictures = self._memory(section_id).pictures
        return "\n".join(f"[{handle}] {data(clip(each.caption, 60))}" for handle, each in pictures.items())

    async def carry_out(
        self, section_id: str, directive: Directive | SimpleDirective, shelf: Shelf
    ) -> Visual:
        memory = self._memory(section_id)
        if isinstance(directive, Reference | SimpleDirective):
            picture = memory.pictures.get(directive.handle)
            if picture and picture.key not in memory.used:
                return await references.place(self._shop, memory, memory.id_for(directive.handle), picture)
        return Visual(
            notes=[GateNote(stage=STAGE, action="rejected", section=section_id, reason="no such picture")]
        )

    async def illustrate(
        self, section_id: str, topic: str, spans: Sequence[Span], limit: int
    ) -> list[Visual]:
        memory = self._memory(section_id)
        unused = [(handle, each) for handle, each in memory.pictures.items() if each.key not in memory.used]
        return [
            await references.place(self._shop, memory, memory.id_for(h), each) for h, each in unused[:limit]
        ]

    async def key_figures(
        self, picks: Sequence[KeyFigurePick], shelf: Shelf
    ) -> tuple[list[KeyFigure], list[GateNote]]:
        return [], []

    async def find_key_figures(self) -> list[KeyFigure]:
        return []

    async def refine_images(
        self, section_id: str, text: str, visuals: Sequence[Visual]
    ) -> tuple[list[Visual], list[GateNote]]:
        return [each for each in visuals if each.id], []

    def sweep(self, figures: Sequence[Figure]) -> None:
        """Delete the files that the studio wrote and the report doesn't use."""
        for file in self._shop.written - {figure.file for figure in figures}:
            (self._shop.folder / file).unlink(missing_ok=True)
