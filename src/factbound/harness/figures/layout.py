"""Hook 5: the page is measured in a browser and looked at, and its typed layout is adjusted."""

from typing import Literal

from pydantic import BaseModel

from factbound.core.report import GateNote, Layout
from factbound.harness.figures.bench import MODEL_FAULTS, examine, look, seeing
from factbound.models.chat import ChatModel
from factbound.render.browser import PageInspection

STAGE = "html_refine"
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
            advice = await look(model, "layout", [page.screenshot], LayoutAdvice, max_tokens=200, stage=STAGE)
            if advised := _advised(advice):
                await examine(model)  # a weak model finds fault at random
            changes = advised | changes
    except MODEL_FAULTS as cause:
        notes.append(GateNote(stage=STAGE, action="skipped", text="A look at the page", reason=str(cause)))

    before = layout.model_dump()
    changes = {name: change for name, change in changes.items() if change[0] != before[name]}
    notes += [
        GateNote(
            stage=STAGE,
            action="repaired",
            text=f"{name}: {before[name]}",
            replacement=f"{name}: {value}",
            reason=why,
        )
        for name, (value, why) in changes.items()
    ]
    layout = layout.model_copy(update={name: value for name, (value, _) in changes.items()})
    return layout, notes or [GateNote(stage=STAGE, action="accepted", text="Page check")]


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
        GateNote(stage=STAGE, action="rejected", text="; ".join(where[:5]), reason=fault)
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
