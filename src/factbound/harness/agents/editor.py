"""An editor that answers with edits to named sentences, never with a new text."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Literal

from pydantic import BaseModel, Field

from factbound.agent.shelf import Shelf
from factbound.checking.statements import Kind
from factbound.harness.agents.base import Role, within
from factbound.harness.agents.sentences import Handle, Handles, Written, named, shown
from factbound.harness.work import Draft, Edit, Sentence
from factbound.models.prompts import fitting
from factbound.ranking.corpus import Passage


class Change(BaseModel):
    sentence: Handle
    action: Literal["replace", "insert_after", "delete"]
    cites: list[Handle] = Field(default=[], max_length=12)
    kind: Kind = "fact"
    text: str = ""


class Changes(BaseModel):
    edits: list[Change] = Field(max_length=16)


class ModelEditor(Role):
    async def repair(self, draft: Draft, refused: Sequence[Sentence], feedback: Sequence[str]) -> list[Edit]:
        shelf, names = draft.shelf or Shelf(self.workshop.corpus), named([draft])
        # What the checker found nearest comes first, then the rest of what the writer saw.
        nearest = [
            Passage(self.workshop.documents[span.source].source, (span,), span.text)
            for sentence in refused
            for span in dict.fromkeys([*sentence.evidence, *sentence.spans])
        ]
        wanted = {passage.spans[0] for passage in nearest}
        seen = [passage for passage in shelf.passages if feedback or wanted & set(passage.spans)]
        seen.sort(key=lambda passage: not wanted & set(passage.spans))
        passages = [*(passage for passage in nearest if not shelf.holds(passage)), *seen]
        faults = {name: s.judgement.reason for name, s in names.items() if s in refused and s.judgement}

        def task(tokens: int) -> str:
            evidence = shelf.show(within(shelf, passages, min(tokens, self.workshop.effort.evidence_tokens)))
            values = {"lines": shown(draft, names), "faults": faults, "feedback": feedback}
            return self.text("repair_task", evidence=evidence, **values)

        return await self._edits("repair", task, Handles(self.workshop.language, shelf, names), "writing")

    async def refine_section(self, draft: Draft) -> list[Edit]:
        return await self._refine("refine_section", [draft], "section_refine")

    async def refine_report(self, drafts: Sequence[Draft]) -> list[Edit]:
        return await self._refine("refine_report", drafts, "overall_refine")

    async def _refine(self, instructions: str, drafts: Sequence[Draft], stage: str) -> list[Edit]:
        if not (names := named(drafts)):
            return []

        def task(tokens: int) -> str:
            lines = [line for draft in drafts for line in shown(draft, names)]
            if len(fitting(lines, tokens)) < len(lines):
                lines = [line for d in drafts for line in shown(d, names, tokens // len(drafts))]
            return self.text(
                "refine_task", lines=lines, remarks=drafts[0].remarks if len(drafts) == 1 else []
            )

        return await self._edits(instructions, task, Handles(self.workshop.language, sentences=names), stage)

    async def _edits(
        self, instructions: str, task: Callable[[int], str], handles: Handles, stage: str
    ) -> list[Edit]:
        reply = await self.ask(self.text(instructions), task, Changes, stage=stage, max_tokens=1200)
        return [edit for change in reply.edits for edit in _read(change, handles)]


def _read(change: Change, handles: Handles) -> list[Edit]:
    if not (target := handles.sentences.get(change.sentence.strip("[] ").lower())):
        return []
    if change.action == "delete":
        return [Edit(target, "delete")]
    if change.action == "replace" and target.picture:
        return []  # Nothing could check the new words.
    sentences = handles.read(Written(cites=change.cites, kind=change.kind, text=change.text))
    edits = [Edit(target, "insert_after", sentence) for sentence in sentences]
    if change.action == "replace" and edits:
        edits[0] = replace(edits[0], action="replace")
        for sentence in sentences:
            # A rewording keeps the evidence that it doesn't name, and cannot rest on itself.
            sentence.spans = sentence.spans or target.evidence
            sentence.rests_on = (
                tuple(base for base in sentence.rests_on if base is not target) or target.rests_on
            )
    return edits
