"""A capable model writes a section, and then reviews, repairs and copy-edits it in one call."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache, partial
from typing import Annotated, Any, Literal, get_args

from pydantic import BaseModel, Field, WithJsonSchema, create_model
from pydantic.json_schema import SkipJsonSchema

from factbound.agent.citations import plain, unmark
from factbound.agent.document_tools import keep_transcript
from factbound.agent.evidence import EvidenceStore, Note
from factbound.checking.judge import CHECKS
from factbound.core.documents import Source, Span
from factbound.core.errors import ReplyError
from factbound.harness.blocks import Draft, DraftBlock, Edit, Sentence
from factbound.harness.context import Review, RunContext
from factbound.harness.evidence import SectionEvidence, Synthesis, in_reading_order
from factbound.harness.figures import Visual
from factbound.harness.figures.directives import as_written, handles_in
from factbound.harness.figures.refining import FigureEdit, actions_for, by_visual, previews
from factbound.harness.gates import apply_edits, judge, settle
from factbound.harness.illustration import FailedVisual, carry_out, place_visuals
from factbound.harness.markup import (
    CitationReader,
    WrittenText,
    read_directive,
    read_markdown,
    sentence_handles,
    show_drafts,
)
from factbound.harness.prompting import Handle, Prompter
from factbound.harness.research import research
from factbound.harness.strategies.extractive.topics import topic_of
from factbound.models.messages import Reply
from factbound.models.prompts import clip
from factbound.render.templating import label
from factbound.retrieval.corpus import Passage
from factbound.retrieval.passages import split_passages, word_count

STAGE, REVIEW = "writing", "review"
SHORTEST_UNCITED = 5  # sentences; fewer are most likely a refusal
SHORT = 0.7  # of the words that the section should have
UNUSED_TOKENS = 350  # of untold findings that a review sees, beside the evidence of what was refused
REMARKED_TOKENS = 2500  # and that it sees once something was found lacking
CAPTION_TOKENS = 120
NO_SECTION = dict.fromkeys(("section", "remarks", "copy_edit", "shown", "failed", "picture_guide"), ())


class Change(BaseModel):
    sentence: Handle
    action: Literal["replace", "insert_after", "delete"]
    text: str = ""


class Revision(Review):
    edits: list[Change] = Field(default=[], max_length=40)
    visuals: list[str] = Field(default=[], max_length=3)
    figures: list[FigureEdit] = Field(default=[], max_length=6)


@cache
def revision_schema(mends_visuals: bool, actions: tuple[str, ...]) -> type[Revision]:
    """Asks only for the fields and the actions on figures that the prompt explains."""
    known = get_args(FigureEdit.model_fields["action"].annotation)
    action: Any = Annotated[Literal[known], WithJsonSchema({"enum": [*actions], "type": "string"})]
    box: dict[str, Any] = {} if "crop" in actions else {"box": (SkipJsonSchema[list[int]], [])}
    edit: Any = create_model("FigureEdit", __base__=FigureEdit, action=(action, ...), **box)
    figures: Any = (
        (list[edit], Field([], max_length=6)) if actions else (SkipJsonSchema[list[FigureEdit]], [])
    )
    visuals: dict[str, Any] = {} if mends_visuals else {"visuals": (SkipJsonSchema[list[str]], [])}
    return create_model("Revision", __base__=Revision, figures=figures, **visuals)


@dataclass
class SectionWriter:
    context: RunContext
    section: SectionEvidence
    sections: Sequence[SectionEvidence]
    synthesis: Synthesis
    store: EvidenceStore  # a view of the run's, which holds what this writer was shown
    _readings: list[Passage] = field(default_factory=list)
    _seen: set[Visual] = field(default_factory=set)  # by a review

    async def write(self) -> Draft:
        """The writer may first ask, once, for evidence that it lacks."""
        context, section = self.context, self.section
        await self._transcribe_pictures()
        for passage in section.cited_passages(context.store, whole=False):
            self.store.add(passage)  # so that no row is offered twice
        offer = context.figures.offer(section.id, self.store)
        written = await self._compose(offer, may_ask=True)
        if written.missing and not written.blocks:
            context.note(STAGE, "rejected", section.id, section.plan.title, " ".join(written.missing))
            self.store.notes += (await research(context, section, self.store, written.missing[:3])).notes
            written = await self._compose(offer, may_ask=False)
        return new_draft(section, written, self.store)

    async def pass_gate(self, draft: Draft) -> None:
        """Checks the draft, makes its visuals, and has it revised until it is accepted or tries run out."""
        context, section = self.context, self.section
        _, failed = await CHECKS.together(
            judge(context, draft, once=True), carry_out(context, draft, self.store)
        )
        remarks = self._too_short(draft)
        objections: list[str] = []
        for _ in range(
            context.effort.rounds if context.settings.gates or context.runs_hook("section") else 0
        ):
            revision = await context.attempt(STAGE, draft.id, self._revise(draft, failed, remarks))
            if context.settings.gates and (revision or not objections):
                remarks = objections = context.note_review(REVIEW, draft.id, draft.name, revision)
            if not revision:
                break
            edits = read_edits(revision.edits, [draft], CitationReader(context.language, self.store))
            again = zip(failed, map(read_directive, revision.visuals), strict=False)
            mended = [(each.block, directive) for each, directive in again if directive]
            await CHECKS.together(
                apply_edits(context, [draft], edits, STAGE, hook="section_refine"),
                place_visuals(context, draft, mended, self.store),
            )
            failed = []
            if not objections and not (edits and any(sentence.verdict.refused for sentence in draft)):
                break
        context.gaps.update(f"{section.plan.title}: {objection}" for objection in objections)
        await settle(context, [draft], STAGE)

    @property
    def _words(self) -> int:
        return self.context.section_words(len(self.sections))

    async def _transcribe_pictures(self) -> None:
        """What the vision model read in the section's pictures becomes evidence, like any other text."""
        context, facts = self.context, self.context.figures.picture_facts(self.section.id)
        for handle, source in dict.fromkeys((fact.handle, fact.source) for fact in facts):
            own = [fact for fact in facts if fact.handle == handle]
            document = await context.document(source) if source else None
            shown_in = document.source if document else _users_picture(context)
            page = document.blocks[own[0].block].page if document else None
            transcript = keep_transcript(
                context.corpus, "\n\n".join(fact.text for fact in own), shown_in, page
            )
            self.section.pictures[transcript.source.id] = handle
            self._readings += split_passages(transcript)

    def _evidence(self, tokens: int) -> str:
        """Whole passages if they all fit, or else the cited sentences."""
        room = min(tokens, 2 * self.context.effort.evidence_tokens)
        for whole in (True, False):
            passages = [*self.section.cited_passages(self.context.store, whole=whole), *self._readings]
            if len(kept := self.store.fitting(passages, room)) == len(passages):
                break
        return self.store.show(in_reading_order(kept))

    async def _compose(self, offer: str, *, may_ask: bool) -> WrittenText:
        context, section, store = self.context, self.section, self.store
        notes = [note for note in (*context.store.notes, *store.notes) if note.topic == section.id]
        documents = await context.load(section.retrieved)
        blocks = (documents[span.source].blocks[span.block] for span in section.retrieved)
        cells = any(span.kind == "cell" for span in store.spans)

        def material(tokens: int) -> dict[str, object]:
            return {
                "evidence": self._evidence(tokens),
                "notes": list(map(store.show_note, notes)),
                "arguments": list(map(store.show_note, section.arguments)),
            }

        values = {
            "section": section,
            "sections": self.sections,
            "synthesis": self.synthesis,
            "words": self._words,
            "may_ask": may_ask,
            "has_code": any(getattr(block, "style", "") == "code" for block in blocks),
            "visuals": context.figures.guide(section.id, cells=cells) if context.settings.pictures else "",
            "offer": offer,
        }
        return await Prompter(context, "writer", STAGE, "write", values, material).compose(
            partial(self._read, may_ask=may_ask), 1000 + 7 * self._words
        )

    def _read(self, reply: Reply, *, may_ask: bool) -> WrittenText:
        """Of a reply that was cut off, it keeps the sentences up to the last mark."""
        context, section = self.context, self.section
        text = reply.text[: reply.text.rfind("]") + 1] if reply.cut_off else reply.text
        written = read_markdown(text, CitationReader(context.language, self.store))
        if not any(each.spans for block in written.blocks for each in block.sentences):
            if may_ask and written.missing:
                return WrittenText(missing=written.missing)
            sentences = [each for block in written.blocks if block.is_prose for each in block.sentences]
            if len(sentences) < SHORTEST_UNCITED:
                raise ReplyError("no sentence was followed by the handles of its evidence")
            for sentence in sentences:  # Small models forget to cite, and the checker seeks the spans.
                sentence.kind = "fact"
        if reply.cut_off:
            title = written.title or section.plan.title
            context.fall_short(f"The model's reply was cut off, so “{title}” is not whole.")
        for fault, reason in written.faults:
            context.note("visuals", "removed", section.id, fault, reason)
        return written

    def _too_short(self, draft: Draft) -> list[str]:
        words = word_count(draft.text)
        if words >= SHORT * self._words or not self._unused(draft):
            return []
        return [f"The section has {words} words of {self._words}. Deepen it, if unused evidence allows."]

    def _unused(self, draft: Draft) -> list[Passage]:
        """The findings that the draft has not told, the best first."""
        used = {span for sentence in draft for span in (*sentence.spans, *sentence.evidence)}
        cited = self.section.cited_passages(self.context.store, whole=False)
        return [passage for passage in cited if used.isdisjoint(passage.spans)]

    async def _revise(self, draft: Draft, failed: Sequence[FailedVisual], remarks: Sequence[str]) -> Revision:
        """The review sees each figure once. If its model is the vision model, it edits the figures too.

        A picture that was read at full size before is given by that reading, at a tenth of the tokens.
        """
        context, figures, model = self.context, self.context.figures, self.context.models.get("writer")
        unseen = [visual for visual in draft.visuals if visual.file and visual not in self._seen]
        read = [visual for visual in unseen if figures.reading(draft.id, visual)]
        unread = [visual for visual in unseen if visual not in read]
        attached = unread if model and unread and await model.sees_pictures() else []
        shown = [*attached, *read]
        actions = actions_for(attached) if model and shown and await figures.may_edit(draft.id, model) else ()
        directives = [as_written(each.directive) for each in failed]
        values = {
            "section": self.section,
            "remarks": remarks,
            "copy_edit": context.runs_hook("section"),
            "shown": list(self._describe_visuals(draft, shown)),
            "picture_guide": figures.editing_guide(actions),
            "failed": [(directive, each.reason) for directive, each in zip(directives, failed, strict=True)],
        }
        drawn = set(self.store.cited(handles_in(" ".join(directives))))
        more = [passage for passage in self.store.passages if not drawn.isdisjoint(passage.spans)]
        more += self.store.fitting(self._unused(draft), REMARKED_TOKENS if remarks else UNUSED_TOKENS)
        pictures = await previews(context, attached)
        revision = await revise(context, [draft], self.store, more, values, pictures, actions)
        self._seen.update(shown)
        figures.reviewed |= by_visual(shown, revision.figures) if actions else {}
        return revision

    def _describe_visuals(self, draft: Draft, shown: Sequence[Visual]) -> Iterator[str]:
        names = {sentence: name for name, sentence in sentence_handles([draft]).items()}
        for block in draft.blocks:
            place = f", after {names[block.sentences[-1]]}" if block.sentences else ""
            for visual in block.visuals:
                if visual not in shown or not visual.figure:
                    yield f"Its visual{place}: {visual.caption}"
                    continue
                yield f"Picture {shown.index(visual) + 1} ({visual.figure.kind}){place}: {visual.caption}"
                if seen := self.context.figures.reading(draft.id, visual):
                    yield f"It is not attached. Seen in it: {seen}"
                if (own := self.context.figures.source_caption(draft.id, visual)) not in visual.caption:
                    yield f"The source's caption: {clip(own, CAPTION_TOKENS)}"


def _users_picture(context: RunContext) -> Source:
    title = label(context.language, "read_from_image")
    return Source(id="", title=title, location=title, sha256="", retrieved="", language=context.language)


async def revise(
    context: RunContext,
    drafts: Sequence[Draft],
    store: EvidenceStore,
    more: Sequence[Passage],
    values: Mapping[str, object],
    pictures: Sequence[bytes] = (),
    figure_actions: tuple[str, ...] = (),
) -> Revision:
    """A review and edits. The model sees the evidence of each refused sentence, and then `more`."""
    names = sentence_handles(drafts)
    refused = {name: sentence for name, sentence in names.items() if sentence.verdict.refused}
    wanted = dict.fromkeys(span for each in refused.values() for span in (*each.evidence, *each.spans))
    await context.load(wanted)
    nearest = [passage for passage in store.passages if not wanted.keys().isdisjoint(passage.spans)]
    alone = [Passage(context.documents[span.source].source, (span,), span.text) for span in wanted]
    passages = _each_once([*sorted(nearest, key=lambda each: -len(each.spans)), *alone, *more])

    def evidence(tokens: int) -> dict[str, object]:
        shown = store.show(store.fitting(passages, min(tokens, context.effort.evidence_tokens)))
        notes = {name: Note("", each.reason, each.spans, each.workings) for name, each in refused.items()}
        return {"evidence": shown, "refused": {name: store.show_note(note) for name, note in notes.items()}}

    values = {**NO_SECTION, **values, "text": show_drafts(drafts, names)}
    values = {**values, "has_code": any(each.notation == "code" for each in names.values())}
    schema = revision_schema(bool(values["failed"]), figure_actions)
    return await Prompter(context, "writer", REVIEW, "revise", values, evidence).ask(schema, 2500, pictures)


def _each_once(passages: Sequence[Passage]) -> list[Passage]:
    """Without those whose every span an earlier one has."""
    kept, held = [], set[Span]()
    for passage in passages:
        if not held.issuperset(passage.spans):
            kept.append(passage)
            held.update(passage.spans)
    return kept


def new_draft(section: SectionEvidence, written: WrittenText, store: EvidenceStore) -> Draft:
    """A section that the user planned keeps its title. Any other heading is a model's, and is checked."""
    draft = Draft(
        section.id,
        section.plan.title,
        written.blocks,
        list(dict.fromkeys([*store.spans, *section.retrieved])),
    )
    if not section.approved:
        draft.heading = Sentence(written.title or section.plan.title, kind="framing")
        draft.spare_heading = section.plan.title
        draft.title = topic_of(store.passages[0]) if store.passages else draft.title
    for sentence in draft:
        sentence.picture = next(filter(None, (section.pictures.get(s.source) for s in sentence.spans)), None)
    return draft


def read_edits(changes: Sequence[Change], drafts: Sequence[Draft], handles: CitationReader) -> list[Edit]:
    handles.sentences = sentence_handles(drafts)
    blocks = {sentence: block for draft in drafts for block in draft.blocks for sentence in block.sentences}
    return [
        edit
        for change in changes
        if (target := handles.sentences.get(change.sentence.strip("[] ").lower()))
        for edit in _edits(change, target, blocks[target], handles)
    ]


def _edits(change: Change, target: Sentence, block: DraftBlock, handles: CitationReader) -> list[Edit]:
    """A cell, a caption, a subheading, code and a formula each stay one piece."""
    if change.action == "delete":
        return [Edit(target, "delete")]
    if change.action == "insert_after":
        return [Edit(target, "insert_after", each) for each in handles.read(change.text) if block.is_prose]
    if not plain(change.text):
        return []
    if block.is_prose:
        sentences = handles.read(change.text)
    elif target.place:
        sentences = list(filter(None, [handles.read_phrase(change.text)]))
    elif target.notation:
        sentences = [handles.read_verbatim(change.text, block.form)]
    else:
        return [Edit(target, "replace", Sentence(plain(change.text), kind="framing"))]
    names_nothing = not unmark(change.text).marks
    for sentence in sentences:
        # A rewording keeps the evidence that it doesn't name, and cannot rest on itself.
        sentence.kind = target.kind if names_nothing and target.kind != "framing" else sentence.kind
        others = tuple(base for base in sentence.rests_on if base is not target)
        kept = target.rests_on if target in sentence.rests_on or not (others or sentence.spans) else ()
        sentence.spans, sentence.rests_on = sentence.spans or target.evidence, (*others, *kept)
        sentence.code = sentence.code or tuple(name for name in target.code if name in sentence.text)
        sentence.maths = sentence.maths or tuple(each for each in target.maths if each in sentence.text)
        sentence.workings = sentence.workings or target.workings
        sentence.picture = target.picture if set(sentence.spans) & set(target.spans) else None
    return [Edit(target, "insert_after" if n else "replace", each) for n, each in enumerate(sentences)]
