"""Puts visuals into drafts: those that a writer asks for, and those that code adds."""

from collections.abc import Sequence
from typing import NamedTuple

from factbound.agent.evidence import EvidenceStore
from factbound.checking.judge import CHECKS
from factbound.harness.blocks import Draft, DraftBlock
from factbound.harness.context import RunContext
from factbound.harness.evidence import SectionEvidence
from factbound.harness.figures import Directive, SimpleDirective, Visual
from factbound.harness.figures.comparison import answering_visuals
from factbound.harness.figures.directives import Plot, Reference, Sketch
from factbound.harness.figures.selection import CHOICES
from factbound.reading.terms import terms
from factbound.runtime.events import Event


class FailedVisual(NamedTuple):
    """A chart or diagram that was refused, and that its writer might mend."""

    block: DraftBlock
    directive: Plot | Sketch
    reason: str


async def gather_visuals(context: RunContext, sections: Sequence[SectionEvidence]) -> None:
    """Fills each section's visual working memory from around its evidence."""

    async def gather(section: SectionEvidence) -> None:
        cells = [span for span in section.retrieved if span.kind == "cell"]
        spans = [*section.spans, *cells] or section.retrieved
        await context.figures.gather(section.id, _topic(context, section), section.plan.visuals, spans)

    if context.settings.pictures:
        await CHOICES.together(
            *(gather(section) for section in sections if section.findings or section.passages)
        )


def _topic(context: RunContext, section: SectionEvidence) -> str:
    """A title such as "Mars" says too little without the query that it stands for."""
    title = section.plan.title
    return title if len(terms(title, context.language)) > 2 else f"{title}: {section.plan.searches[0]}"


async def carry_out(context: RunContext, draft: Draft, store: EvidenceStore) -> list[FailedVisual]:
    """A directive that fails leaves a note, and no hole. A picture stands beside what was read from it."""
    if not context.settings.pictures:
        return []
    pictures: dict[str, tuple[DraftBlock, Directive | SimpleDirective]] = {}
    for block in draft.blocks:
        for handle in filter(None, (sentence.picture for sentence in block.sentences)):
            pictures.setdefault(handle, (block, SimpleDirective(handle=handle)))
    wanted = []
    for block in draft.blocks:
        for directive in block.directives:
            if isinstance(directive, Reference) and directive.handle in pictures:
                # The writer's own reference has its caption, and moves there.
                pictures[directive.handle] = pictures[directive.handle][0], directive
            else:
                wanted.append((block, directive))
    wanted = [*pictures.values(), *wanted]
    made = await place_visuals(context, draft, wanted, store)
    return [
        FailedVisual(block, directive, visual.notes[0].reason)
        for (block, directive), visual in zip(wanted, made, strict=True)
        if not visual.id and isinstance(directive, Plot | Sketch)
    ]


async def place_visuals(
    context: RunContext,
    draft: Draft,
    wanted: Sequence[tuple[DraftBlock, Directive | SimpleDirective]],
    store: EvidenceStore,
) -> list[Visual]:
    made = await CHECKS.together(*(context.figures.carry_out(draft.id, each, store) for _, each in wanted))
    for (block, _), visual in zip(wanted, made, strict=True):
        _show(context, draft, block, visual)
    return made


async def illustrate(context: RunContext, section: SectionEvidence, draft: Draft) -> None:
    """Adds the visuals that no writer placed, each after the paragraph that it suits best."""
    table_answers = bool(section.passages) and section.passages[0].spans[0].kind == "cell"
    if draft.visuals or not (
        section.retrieved and context.settings.pictures and (draft.text.strip() or table_answers)
    ):
        return
    spans = [span for sentence in draft for span in sentence.evidence] or section.retrieved
    draft.blocks = [block for block in draft.blocks if block.sentences] or [DraftBlock([])]
    room = min(context.effort.visuals, len(draft.blocks))  # never back to back
    for visual in await context.figures.illustrate(draft.id, _topic(context, section), spans, room):
        _show(context, draft, _best_block(context, draft, visual), visual)


async def balance_visuals(context: RunContext, drafts: Sequence[Draft], enough: float) -> None:
    """Drops figures that repeat, and adds more unless the sections have `enough` visuals and tables each."""
    repeats = context.figures.repeats([visual for draft in drafts for visual in draft.visuals])
    context.notes += repeats.values()
    for block in (block for draft in drafts for block in draft.blocks):
        block.visuals = [visual for visual in block.visuals if visual not in repeats]
    chosen = sum(len(draft.visuals) + len(draft.tables) for draft in drafts)
    if not context.settings.pictures or chosen >= len(drafts) * enough:
        return
    written = {draft.id: draft for draft in drafts if draft.text.strip()}
    shown = {name: draft.visuals for name, draft in written.items()}
    places = {name: len(draft.blocks) for name, draft in written.items()}
    for visual in await context.figures.top_up(shown, context.effort.visuals, places):
        part = visual.figure or visual.table
        assert part
        draft = written[part.section]
        _show(context, draft, _best_block(context, draft, visual), visual)


async def show_answering_table(context: RunContext, drafts: Sequence[Draft]) -> bool:
    """Opens the report with the table that its question asks for. The first draft is the summary.

    It displaces the tables and charts that code chose, but not a writer's own of the same cells.
    Gives whether anything was added.
    """
    visuals = await answering_visuals(context) if context.settings.pictures else []
    summary, *sections = drafts
    for block in (block for draft in drafts for block in draft.blocks if visuals):
        block.visuals = [each for each in block.visuals if not each.unasked]
    tabled = [
        span for d in drafts for table in d.tables for each in table.sentences for span in each.evidence
    ]
    charted = [v for d in drafts for v in d.visuals if v.figure and v.figure.chart]
    for visual in visuals:
        own = (
            [span.value for span in tabled]
            if visual.table
            else [e.value for v in charted for e in v.evidence]
        )
        written = {value.amount for value in own if value}
        amounts = [each.value.amount for each in visual.evidence if each.value]
        if 2 * sum(amount in written for amount in amounts) > len(amounts) or (
            visual.table and summary.tables
        ):
            continue
        places = [(summary, summary.blocks[-1] if summary.blocks else DraftBlock([]))]
        about = set(terms(visual.caption, context.language))
        if visual.figure and (summary.opening or any(each.figure for each in summary.visuals)):
            # A section that is named after the measure takes its chart, even if it has no text.
            named = [d for d in sections if set() < set(terms(d.title, context.language)) <= about]
            homes = named or [d for d in sections if d.has_claims]
            if context.writing_models:
                titled = [d for d in homes if about & set(terms(d.title, context.language))]
                if not (homes := [d for d in titled if not d.visuals]):
                    continue  # its section's writer has drawn their own
            places = [(d, _best_block(context, d, visual)) for d in homes] or places
        draft, block = max(places, key=lambda at: (-len(at[1].visuals), len(about & set(terms(at[1].text)))))
        draft.blocks += [block] * (block not in draft.blocks)
        for part in filter(None, (visual.figure, visual.table, *visual.claims)):
            part.section = draft.id
        _show(context, draft, block, visual)
    return bool(visuals)


def _best_block(context: RunContext, draft: Draft, visual: Visual) -> DraftBlock:
    about = set(terms(visual.text, context.language))

    def fit(block: DraftBlock) -> tuple[bool, int, float]:
        words = set(terms(block.text, context.language))
        return block.form == "paragraph", -len(block.visuals), len(about & words) / (len(words) + 1) ** 0.5

    return max(draft.blocks, key=fit, default=DraftBlock([]))


def _show(context: RunContext, draft: Draft, block: DraftBlock, visual: Visual) -> None:
    context.notes += visual.notes
    if visual.id:
        block.visuals.append(visual)
        context.run.emit(Event(kind="visual", message=f"Placed: {visual.text}", section=draft.id))
