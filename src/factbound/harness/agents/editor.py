"""An editor that answers with edits to named sentences, never with a new text."""

from collections.abc import Callable, Sequence
from typing import Literal

from pydantic import BaseModel, Field

from factbound.agent.citations import plain, unmark
from factbound.agent.evidence import EvidenceStore
from factbound.checking.wording import term_set
from factbound.harness.agents.base import Role, within
from factbound.harness.agents.markup import read_directive
from factbound.harness.agents.sentences import Handle, Handles
from factbound.harness.agents.showing import named, shown
from factbound.harness.blocks import Draft, Edit, Sentence
from factbound.harness.figures import Directive
from factbound.retrieval.corpus import Passage

REMARK_TOKENS = 1000  # of evidence


class Change(BaseModel):
    sentence: Handle
    action: Literal["replace", "insert_after", "delete"]
    text: str = ""


class Changes(BaseModel):
    edits: list[Change] = Field(max_length=20)


class MendedVisual(BaseModel):
    visual: str


class ModelEditor(Role):
    async def repair(self, draft: Draft, refused: Sequence[Sentence], feedback: Sequence[str]) -> list[Edit]:
        store, names = draft.store or EvidenceStore(self.context.corpus), named([draft])
        # What the checker found nearest comes first, then the rest of what the writer saw.
        nearest = [
            Passage(self.context.documents[span.source].source, (span,), span.text)
            for sentence in refused
            for span in dict.fromkeys([*sentence.evidence, *sentence.spans])
        ]
        wanted = {passage.spans[0] for passage in nearest}
        seen = [passage for passage in store.passages if feedback or wanted & set(passage.spans)]
        seen.sort(key=lambda passage: not wanted & set(passage.spans))
        passages = [*(passage for passage in nearest if not store.holds(passage)), *seen]
        faults = {name: s.judgement.reason for name, s in names.items() if s in refused and s.judgement}

        def task(tokens: int) -> str:
            evidence = self._evidence(store, passages, tokens)
            values = {"lines": shown([draft], names), "faults": faults, "feedback": feedback}
            return self.text("repair_task", evidence=evidence, **values)

        return await self._edits("repair", task, [draft], store, "writing")

    async def refine_section(self, draft: Draft) -> list[Edit]:
        if not (names := named([draft])):
            return []
        store, asked = draft.store or EvidenceStore(self.context.corpus), term_set(" ".join(draft.remarks))
        # A reviewer's remark most often asks for a fact.
        nearest = sorted(store.passages, key=lambda passage: -len(asked & term_set(passage.text)))

        def task(tokens: int) -> str:
            evidence = self._evidence(store, nearest if draft.remarks else [], min(tokens, REMARK_TOKENS))
            values = {"lines": shown([draft], names), "faults": {}, "feedback": draft.remarks}
            return self.text("repair_task", evidence=evidence, **values)

        return await self._edits("refine_section", task, [draft], store, "section_refine")

    async def refine_report(self, drafts: Sequence[Draft], own: Sequence[Draft]) -> list[Edit]:
        names, wanted = named(drafts), {sentence for draft in own for sentence in draft}
        if not (handles := [name for name, sentence in names.items() if sentence in wanted]):
            return []

        def task(tokens: int) -> str:
            lines = shown(drafts, names, tokens)
            return self.text("refine_report_task", lines=lines, first=handles[0], last=handles[-1])

        edits = await self._edits("refine_report", task, drafts, None, "overall_refine")
        return [edit for edit in edits if edit.target in wanted]

    async def mend_visual(self, store: EvidenceStore, directive: Directive, reason: str) -> Directive | None:
        def task(tokens: int) -> str:
            evidence = self._evidence(store, store.passages, tokens)
            refused = directive.model_dump_json(exclude_defaults=True)
            return self.text("mend_visual_task", evidence=evidence, refused=refused, reason=reason)

        instructions = self.text("mend_visual", visuals=self.context.figures.guide())
        reply = await self.ask(instructions, task, MendedVisual, stage="visuals", max_tokens=700)
        return read_directive(reply.visual)

    def _evidence(self, store: EvidenceStore, passages: Sequence[Passage], tokens: int) -> str:
        return store.show(within(store, passages, min(tokens, self.context.effort.evidence_tokens)))

    async def _edits(
        self,
        instructions: str,
        task: Callable[[int], str],
        drafts: Sequence[Draft],
        store: EvidenceStore | None,
        stage: str,
    ) -> list[Edit]:
        reply = await self.ask(self.text(instructions), task, Changes, stage=stage, max_tokens=1500)
        handles = Handles(self.context.language, store, named(drafts))
        prose = {sentence for draft in drafts for sentence in draft.prose}
        return [
            edit
            for change in reply.edits
            if (target := handles.sentences.get(change.sentence.strip("[] ").lower()))
            for edit in _read(change, target, target in prose, handles)
        ]


def _read(change: Change, target: Sentence, in_prose: bool, handles: Handles) -> list[Edit]:
    """A cell, a caption or a subheading stays one piece."""
    if change.action == "delete":
        return [Edit(target, "delete")]
    if change.action == "insert_after":
        return [Edit(target, "insert_after", each) for each in handles.read(change.text) if in_prose]
    if target.picture or not plain(change.text):
        return []  # Nothing could check a new wording of what was read from a picture.
    if in_prose:
        sentences = handles.read(change.text)
    elif target.place:
        sentences = list(filter(None, [handles.read_phrase(change.text)]))
    else:
        return [Edit(target, "replace", Sentence(plain(change.text), kind="framing"))]
    names_nothing = not unmark(change.text).marks
    for sentence in sentences:
        # A rewording keeps the evidence that it doesn't name, and cannot rest on itself.
        sentence.kind = target.kind if names_nothing and target.kind != "framing" else sentence.kind
        sentence.spans = sentence.spans or target.evidence
        others = tuple(base for base in sentence.rests_on if base is not target)
        own = target.premises if target in sentence.rests_on or not others else ()
        sentence.rests_on = (*others, *own) or target.rests_on
        sentence.code = sentence.code or tuple(name for name in target.code if name in sentence.text)
        sentence.workings = sentence.workings or target.workings
    return [Edit(target, "insert_after" if n else "replace", each) for n, each in enumerate(sentences)]
