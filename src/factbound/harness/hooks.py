"""The six hooks, in order. Each can be switched off by its name in `report.skip_hooks`."""

import asyncio
import math
from collections.abc import Awaitable, Callable, Sequence
from contextlib import AbstractAsyncContextManager, nullcontext
from pathlib import Path

from factbound.core.report import SUMMARY, Layout, Report
from factbound.core.settings import Hook
from factbound.harness.blocks import Draft
from factbound.harness.context import RunContext
from factbound.harness.figures import refine_layout
from factbound.harness.gates.final import rest_on_too
from factbound.harness.gates.writing import apply_edits
from factbound.harness.roles import Team
from factbound.models.chat import ChatModel
from factbound.render.browser import NoBrowserError, PageInspection, page_inspector
from factbound.render.page import render_page
from factbound.runtime.run_folder import PREVIEW, write_whole

Inspector = Callable[[str], Awaitable[PageInspection]]

EDITORS = 3
VISUALS_TO_SPARE_ONE = 3
LONG_REPORT = 150  # claims
WIDE_TABLE = 5  # columns


def is_on(context: RunContext, hook: Hook) -> bool:
    return hook not in context.settings.skip_hooks


async def refine_section(context: RunContext, team: Team, draft: Draft) -> None:
    if is_on(context, "section") and team.editor and draft.store:
        edits = await context.attempt("section_refine", draft.id, team.editor.refine_section(draft))
        await apply_edits(context, [draft], edits or [], "section_refine")


async def refine_images(context: RunContext, draft: Draft) -> None:
    if is_on(context, "image") and draft.visuals:
        read = {context.figures.figure_id(draft.id, each.picture) for each in draft if each.picture}
        for paragraph in draft.paragraphs:
            for visual in paragraph.visuals:
                visual.beside, visual.pinned = paragraph.text, visual.id in read
        kept, notes = await context.figures.refine_images(draft.id, draft.text, draft.visuals)
        context.notes += notes
        by_id = {visual.id: visual for visual in kept}
        for paragraph in draft.paragraphs:
            paragraph.visuals = [by_id[visual.id] for visual in paragraph.visuals if visual.id in by_id]


async def refine_overall(context: RunContext, team: Team, drafts: Sequence[Draft]) -> None:
    if is_on(context, "overall") and team.editor:
        # A long reply is slow, so each editor has a share, and reads all that comes before it.
        size = math.ceil(len(drafts) / EDITORS)
        starts = range(0, len(drafts), size)
        editing = (team.editor.refine_report(drafts[: n + size], drafts[n : n + size]) for n in starts)
        replies = await asyncio.gather(*(context.attempt("overall_refine", "", each) for each in editing))
        edits = [edit for reply in replies for edit in reply or []]
        targets = dict.fromkeys(edit.target for edit in edits if edit.action != "insert_after")
        staying = [s for draft in drafts for s in draft if s.kind == "fact" and s not in targets]
        for target in targets:
            rest_on_too(drafts, target, [s for s in staying if set(s.evidence) & set(target.evidence)])
        await apply_edits(context, drafts, edits, "overall_refine")


async def lead_with_a_figure(context: RunContext, drafts: Sequence[Draft]) -> None:
    """The figure that best answers the question goes under the answer, if the sections can spare it."""
    visuals = [visual for draft in drafts if draft.text.strip() for visual in draft.visuals]
    summary = next((draft for draft in drafts if draft.id == SUMMARY and draft.text.strip()), None)
    if not is_on(context, "html_generate") or not summary or len(visuals) < VISUALS_TO_SPARE_ONE:
        return
    # A writer who gave the report its title has also chosen this, or chosen none.
    best = summary.opening if summary.heading else await context.figures.opening(visuals)
    beside_text = {
        context.figures.figure_id(draft.id, sentence.picture)
        for draft in drafts
        for sentence in draft
        if sentence.picture
    }
    if best and (exhibit := best.figure or best.table) and best.id not in beside_text:
        for paragraph in (paragraph for draft in drafts for paragraph in draft.paragraphs):
            paragraph.visuals = [visual for visual in paragraph.visuals if visual is not best]
        exhibit.section = SUMMARY
        summary.paragraphs[-1].visuals.append(best)


def generate_layout(context: RunContext, report: Report) -> None:
    if is_on(context, "html_generate"):
        wide = any(len(table.columns) > WIDE_TABLE for table in report.tables)
        report.layout = Layout(
            density="compact" if len(report.claims) > LONG_REPORT else "regular",
            figure_width="wide" if wide else "text",
        )


def browser(context: RunContext) -> AbstractAsyncContextManager[Inspector | None]:
    """Chromium, starting in the background while the report is written."""
    return page_inspector() if is_on(context, "html_refine") or is_on(context, "render") else nullcontext()


async def refine_and_render_page(
    context: RunContext, report: Report, folder: Path, inspect: Inspector, vision: ChatModel | None
) -> None:
    """Hooks 5 and 6 share one look in Chromium, unless the layout changes."""

    async def look() -> PageInspection:
        return await inspect(await asyncio.to_thread(render_page, report, folder))

    page: PageInspection | None = None
    try:
        if is_on(context, "html_refine"):
            page = await look()
            layout, notes = await refine_layout(page, report.layout, vision)
            context.notes += notes
            if layout != report.layout:
                report.layout, page = layout, None
        if is_on(context, "render"):
            write_whole(folder / PREVIEW, (page or await look()).screenshot)
    except NoBrowserError as cause:
        context.note("html_refine", "skipped", text="Page check", reason=str(cause))
