"""The hooks on images and on the page. Each can be switched off by its name in `report.skip_hooks`.

Three are parts of other calls: `section` of a section's review, `overall` of the ending, and `image` of the
review too, if the vision model made it.
"""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from contextlib import AbstractAsyncContextManager, nullcontext

from factbound.core.claims import Verdict
from factbound.core.report import SUMMARY, Layout, Report
from factbound.harness.blocks import Draft, DraftBlock
from factbound.harness.context import RunContext
from factbound.harness.figures import refine_layout
from factbound.models.local import unload_models
from factbound.render.browser import NoBrowserError, PageInspection, page_inspector
from factbound.render.page import render_page
from factbound.runtime.events import Event, TextBlock
from factbound.runtime.run_folder import PREVIEW, write_whole

Inspector = Callable[[str], Awaitable[PageInspection]]

VISUALS_TO_SPARE_ONE = 3
LONG_REPORT = 150  # claims
WIDE_TABLE = 5  # columns


async def _refine_images(context: RunContext, draft: Draft) -> None:
    read = {context.figures.figure_id(draft.id, each.picture) for each in draft if each.picture}
    for block in draft.blocks:
        for visual in block.visuals:
            visual.beside, visual.pinned = block.text, visual.id in read
    if context.runs_hook("image") and draft.visuals:
        kept, notes = await context.figures.refine_images(draft.id, draft.text, draft.visuals)
        context.notes += notes
        by_id = {visual.id: visual for visual in kept}
        for block in draft.blocks:
            block.visuals = [by_id[visual.id] for visual in block.visuals if visual.id in by_id]


async def finish_section(context: RunContext, draft: Draft) -> None:
    """Refines a checked section's images, and tells the listener of it."""
    await _refine_images(context, draft)
    if not (verdicts := [sentence.verdict for sentence in draft]):
        return
    unchecked = verdicts.count(Verdict.UNCHECKED)
    message = f"{draft.name}: {len(verdicts) - unchecked} sentences checked"
    message += f", {unchecked} not checked" if unchecked else ""
    blocks = (TextBlock(form="title", text=draft.name), *(_shown(b) for b in draft.blocks if b.sentences))
    context.run.emit(Event(kind="section", message=message, section=draft.id, text=draft.text, blocks=blocks))


def _shown(block: DraftBlock) -> TextBlock:
    if not (labels := block.labels):
        return TextBlock(form=block.form, text=block.text)
    cells = {each.place[1:]: each.text for each in block.sentences if each.place}
    rows = (
        (label, *(cells.get((row, column), "") for column in range(1, len(labels.columns))))
        for row, label in enumerate(labels.rows)
    )
    caption = block.caption.text if block.caption else ""
    return TextBlock(form="table", text=caption, rows=(tuple(labels.columns), *rows))


async def lead_with_a_figure(context: RunContext, drafts: Sequence[Draft]) -> None:
    """The figure that best answers the question goes under the answer, if the sections can spare it."""
    visuals = [visual for draft in drafts if draft.text.strip() for visual in draft.visuals]
    summary = next((draft for draft in drafts if draft.id == SUMMARY and draft.text.strip()), None)
    if (
        not context.runs_hook("html_generate")
        or not summary
        or any(v.figure for v in summary.visuals)
        or len(visuals) < VISUALS_TO_SPARE_ONE
    ):
        return
    # A writer who gave the report its title has also chosen this, or chosen none.
    best = summary.opening if summary.heading else await context.figures.opening(visuals)
    if best and (exhibit := best.figure or best.table) and not best.pinned:
        for block in (block for draft in drafts for block in draft.blocks):
            block.visuals = [visual for visual in block.visuals if visual is not best]
        exhibit.section = SUMMARY
        summary.blocks[-1].visuals.append(best)


def generate_layout(context: RunContext, report: Report) -> None:
    if context.runs_hook("html_generate"):
        wide = any(len(table.columns) > WIDE_TABLE for table in report.tables)
        report.layout = Layout(
            density="compact" if len(report.claims) > LONG_REPORT else "regular",
            figure_width="wide" if wide else "text",
        )


def browser(context: RunContext) -> AbstractAsyncContextManager[Inspector | None]:
    """Entered before the ending is written. By the time that the page is looked at, all is checked."""
    looks = context.runs_hook("html_refine") or context.runs_hook("render")
    return page_inspector(make_room=unload_models) if looks else nullcontext()


async def refine_and_render_page(context: RunContext, report: Report, inspect: Inspector) -> None:
    """Hooks 5 and 6 share one look in Chromium, unless the layout changes."""

    async def look() -> PageInspection:
        return await inspect(await asyncio.to_thread(render_page, report, context.folder))

    page: PageInspection | None = None
    try:
        if context.runs_hook("html_refine"):
            page = await look()
            layout, notes = await refine_layout(page, report.layout, context.vision)
            context.notes += notes
            if layout != report.layout:
                report.layout, page = layout, None
        if context.runs_hook("render"):
            write_whole(context.folder / PREVIEW, (page or await look()).screenshot)
    except NoBrowserError as cause:
        context.note("html_refine", "skipped", text="Page check", reason=str(cause))
