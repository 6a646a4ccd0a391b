"""The hooks that refine finished work: each figure once its text is final, and then the page's layout."""

import asyncio
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Literal

from pydantic import BaseModel

from factbound.checking.figures.sheets import Stored
from factbound.checking.judge import CHECKS
from factbound.core.errors import UnreadableError
from factbound.core.report import GateNote, Layout
from factbound.harness.context import RunContext
from factbound.harness.figures import charts
from factbound.harness.figures.captions import recaption
from factbound.harness.figures.memory import SectionMemory
from factbound.harness.figures.pictures import paint, place
from factbound.harness.figures.pixels import for_model
from factbound.harness.figures.vision import look, probe, seeing, trusted_vision
from factbound.harness.figures.visual import MODEL_FAULTS, VISUAL_FAULTS, Visual, VisualError
from factbound.models.chat import ChatModel
from factbound.models.prompts import clip
from factbound.reading.pictures import open_picture
from factbound.render.browser import PageInspection
from factbound.retrieval.relevance import embed

STAGE = "image_refine"
UNRELATED = 0.2  # the cosine below which a visual has nothing to do with any paragraph
PREVIEW_PIXELS = 1024
LEAST_CROP = 0.25  # of the picture's area


class FigureEdit(BaseModel):
    picture: int
    reason: str
    action: Literal["keep", "delete", "crop", "restyle", "recaption"]
    box: list[int] = []
    change: str = ""


class FigureEdits(BaseModel):
    edits: list[FigureEdit]


def actions_for(visuals: Sequence[Visual]) -> tuple[str, ...]:
    """What a model may ask for, when it has these before its eyes."""
    kinds = {visual.figure.kind for visual in visuals if visual.figure}
    special = {"crop": {"source", "search"}, "restyle": {"chart", "generated"}}
    return ("keep", "delete", "recaption", *(action for action, own in special.items() if own & kinds))


async def refine(
    context: RunContext,
    memory: SectionMemory,
    text: str,
    visuals: Sequence[Visual],
    reviewed: Mapping[Visual, FigureEdit | None],
) -> tuple[list[Visual], list[GateNote]]:
    """The visuals that stay, and what was done. The vision model looks at those not `reviewed` before."""

    def note(action: Literal["removed", "repaired", "skipped"], about: str, reason: str) -> None:
        notes.append(
            GateNote(stage=STAGE, action=action, section=memory.id, text=clip(about, 60), reason=reason)
        )

    def must_stay(visual: Visual) -> bool:
        candidate = memory.placed.get(visual.id or "")
        return visual.pinned or (candidate is not None and candidate.given)

    notes: list[GateNote] = []
    kept, made = [], [visual for visual in visuals if visual.id]
    for visual, related in zip(
        made, await asyncio.to_thread(_related, text, made, memory.language), strict=True
    ):
        if related or must_stay(visual):
            kept.append(visual)
        else:
            note("removed", visual.caption, "The section's text no longer speaks of it.")
    edits = [(visual, edit) for visual in kept if (edit := reviewed.get(visual))]
    # A review judges a picture by its close reading, which has also said where to crop it.
    edits += [
        (visual, FigureEdit(picture=0, reason="wide margins or stray text", action="crop", box=[*read.box]))
        for visual in kept
        if visual in reviewed and (read := memory.placed.get(visual.id or "")) and read.box
        if not ((edit := reviewed[visual]) and edit.action in ("delete", "crop"))
    ]
    try:
        edits += await _edits(context, memory, text, [v for v in kept if v.figure and v not in reviewed])
    except (*MODEL_FAULTS, UnreadableError) as cause:
        note("skipped", "The vision model's look at the figures", str(cause))

    edits = [(v, e) for v, e in edits if not (e.action in ("delete", "crop") and must_stay(v))]
    captions = [visual.caption for visual, _ in edits]
    faults = await CHECKS.together(*(_attempt(context, memory, visual, edit) for visual, edit in edits))
    for (visual, edit), before, fault in zip(edits, captions, faults, strict=True):
        if edit.action == "delete":
            kept.remove(visual)
            note("removed", before, edit.reason)
        elif fault:
            note("skipped", before, f"{edit.action.capitalize()} was not applied. {fault}")
        else:
            note("repaired", before, f"{edit.action.capitalize()}: {edit.reason}")
    return kept, notes


def _related(text: str, visuals: Sequence[Visual], language: str) -> list[bool]:
    paragraphs = [line for line in text.splitlines() if line.strip()]
    if not paragraphs or not visuals:
        # A section about a sheet may consist of its chart or table alone.
        return [bool(each.table or (each.figure and each.figure.chart)) for each in visuals]
    likeness = embed([clip(each.text, 90) for each in visuals], language) @ embed(paragraphs, language).T
    return [bool(row.max() >= UNRELATED) for row in likeness]


async def _edits(
    context: RunContext, memory: SectionMemory, text: str, visuals: Sequence[Visual]
) -> list[tuple[Visual, FigureEdit]]:
    figures = [visual.figure for visual in visuals if visual.figure]
    if not figures or not (vision := await trusted_vision(context, memory)):
        return []
    pictures = await previews(context, visuals)
    paragraphs = [clip(visual.beside or text, 600) for visual in visuals]
    originals = [each.caption if (each := memory.placed.get(figure.id)) else "" for figure in figures]
    shown = list(zip(figures, paragraphs, originals, strict=True))
    reply = await look(
        vision,
        "refine",
        pictures,
        FigureEdits,
        max_tokens=150 * len(figures),
        stage=STAGE,
        figures=shown,
        actions=actions_for(visuals),
    )
    return [(visual, edit) for visual, edit in by_visual(visuals, reply.edits).items() if edit]


async def previews(context: RunContext, visuals: Sequence[Visual]) -> list[bytes]:
    """The figures as pictures for a model."""
    files = [context.folder / visual.file for visual in visuals]
    return await asyncio.to_thread(
        lambda: [for_model(open_picture(file.read_bytes()), PREVIEW_PIXELS) for file in files]
    )


def by_visual(visuals: Sequence[Visual], edits: Sequence[FigureEdit]) -> dict[Visual, FigureEdit | None]:
    """What a model that was shown the visuals wants done to each, if anything."""
    said = {edit.picture: edit for edit in edits if edit.action != "keep"}
    return {visual: said.get(number) for number, visual in enumerate(visuals, 1)}


async def _attempt(context: RunContext, memory: SectionMemory, visual: Visual, edit: FigureEdit) -> str:
    """Why the edit could not be made, if it could not."""
    try:
        if edit.action != "delete":
            await _apply(context, memory, visual, edit)
    except VISUAL_FAULTS as cause:
        return str(cause)
    return ""


async def _apply(context: RunContext, memory: SectionMemory, visual: Visual, edit: FigureEdit) -> None:
    figure = visual.figure
    assert figure
    candidate = memory.placed.get(figure.id)
    if edit.action == "recaption":
        before, seen = figure.caption, candidate.seen if candidate else []
        refusal = await recaption(context, visual, edit.change, memory.spans, seen=seen)
        if refusal and figure.caption == before:
            raise VisualError(refusal.reason)
    elif edit.action == "crop" and candidate and candidate.image:
        left, top, right, bottom = edit.box if len(edit.box) == 4 else (0, 0, 0, 0)
        if not (0 <= left < right <= 100 and 0 <= top < bottom <= 100):
            raise VisualError("The box is not within the picture.")
        if not LEAST_CROP <= (right - left) * (bottom - top) / 100**2 < 1:
            raise VisualError("A crop must keep a quarter of the picture, and less than all of it.")
        x, y = (side / 100 for side in candidate.image.size)
        cropped = replace(candidate, image=candidate.image.crop((left * x, top * y, right * x, bottom * y)))
        redone = await place(context, memory, figure.id, cropped)
        figure.file, figure.cropped = redone.file, True
    elif edit.action == "restyle" and figure.chart:
        chart = charts.styled(figure.chart, edit.change.strip().lower())
        if chart == figure.chart:
            raise VisualError(f"These values cannot be drawn as “{edit.change}”.")
        stored = Stored({source: await context.corpus.document(source) for source in visual.sources})
        figure.file, figure.chart = (
            (await charts.draw(context, memory.id, figure.id, chart, stored, visual.claims)).file,
            chart,
        )
    elif edit.action == "restyle" and figure.kind == "generated":
        original = await asyncio.to_thread((context.folder / figure.file).read_bytes)
        figure.file = (await paint(context, memory, figure.id, edit.change, original)).file
    else:
        raise VisualError("A source's figure is never redrawn, and a drawing is never cropped.")


LAYOUT_STAGE = "html_refine"
SHORT_PARAGRAPH = 5  # sentences


class LayoutAdvice(BaseModel):
    observation: str
    spacing: Literal["fine", "cramped", "sparse"]
    figures: Literal["fine", "too_small"]
    paragraphs: Literal["fine", "too_long"]


async def refine_layout(
    page: PageInspection, layout: Layout, vision: ChatModel | None
) -> tuple[Layout, list[GateNote]]:
    """Only the layout can change, so no checked word is at risk."""
    changes, notes = _measured(page)
    try:
        if model := await seeing(vision):
            advice = await look(
                model, "layout", [page.screenshot], LayoutAdvice, max_tokens=200, stage=LAYOUT_STAGE
            )
            if advised := _advised(advice):
                await probe(model)  # a weak model finds fault at random
            changes = advised | changes
    except MODEL_FAULTS as cause:
        notes.append(
            GateNote(stage=LAYOUT_STAGE, action="skipped", text="A look at the page", reason=str(cause))
        )

    before = layout.model_dump()
    changes = {name: change for name, change in changes.items() if change[0] != before[name]}
    notes += [
        GateNote(
            stage=LAYOUT_STAGE,
            action="repaired",
            text=f"{name}: {before[name]}",
            replacement=f"{name}: {value}",
            reason=why,
        )
        for name, (value, why) in changes.items()
    ]
    layout = layout.model_copy(update={name: value for name, (value, _) in changes.items()})
    return layout, notes or [GateNote(stage=LAYOUT_STAGE, action="accepted", text="Page check")]


Changes = dict[str, tuple[object, str]]  # a new value and its reason, by the name of the choice


def _measured(page: PageInspection) -> tuple[Changes, list[GateNote]]:
    changes: Changes = {}
    if page.walls_of_text:
        changes["sentences_per_paragraph"] = SHORT_PARAGRAPH, "The page has walls of text."
    if page.tiny_figures:
        changes["figure_width"] = "wide", "Figures are too small to read."
    if page.overflow:
        changes["figure_width"] = "text", "Something is wider than the page."
    faults = {"Something is wider than the page.": page.overflow, "Text has low contrast.": page.low_contrast}
    return changes, [
        GateNote(stage=LAYOUT_STAGE, action="rejected", text="; ".join(where[:5]), reason=fault)
        for fault, where in faults.items()
        if where
    ]


def _advised(advice: LayoutAdvice) -> Changes:
    changes: Changes = {}
    if advice.spacing != "fine":
        density = "airy" if advice.spacing == "cramped" else "compact"
        changes["density"] = density, f"The vision model found the page {advice.spacing}."
    if advice.figures == "too_small":
        changes["figure_width"] = "wide", "The vision model found the figures too small."
    if advice.paragraphs == "too_long":
        changes["sentences_per_paragraph"] = (
            SHORT_PARAGRAPH,
            "The vision model found the paragraphs too long.",
        )
    return changes
