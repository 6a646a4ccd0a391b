"""One section, from its evidence to checked and illustrated text."""

import asyncio
from collections.abc import Sequence

from factbound.core.claims import Verdict
from factbound.harness import hooks
from factbound.harness.agents.showing import as_written
from factbound.harness.blocks import Draft, DraftBlock
from factbound.harness.context import RunContext
from factbound.harness.evidence import SectionEvidence, Synthesis
from factbound.harness.figures import Directive, SimpleDirective, Visual
from factbound.harness.figures.directives import Plot, Reference, Sketch
from factbound.harness.gates.research import describe
from factbound.harness.gates.sentences import judge
from factbound.harness.gates.writing import STAGE, pass_writing
from factbound.harness.roles import Opinion, Team
from factbound.reading.terms import terms
from factbound.retrieval.passages import word_count
from factbound.runtime.events import Event

MIN_FACTS = 4
SPARE_EVIDENCE = 8  # spans
SHORT = 0.8  # of the words that the depth aims at


async def gather_visuals(context: RunContext, package: SectionEvidence) -> None:
    if context.settings.pictures and (package.findings or package.passages):
        cells = [span for span in package.retrieved if span.kind == "cell"]
        spans = [*package.spans, *cells] or package.retrieved
        await context.figures.gather(package.id, _topic(context, package), package.plan.visuals, spans)


def _topic(context: RunContext, package: SectionEvidence) -> str:
    """A title such as "Mars" says too little without the query that it stands for."""
    title = package.plan.title
    return title if len(terms(title, context.language)) > 2 else f"{title}: {package.plan.searches[0]}"


async def write(
    context: RunContext,
    team: Team,
    fallback: Team,
    package: SectionEvidence,
    packages: Sequence[SectionEvidence],
    synthesis: Synthesis,
) -> Draft:
    draft = None
    if package.findings and team is not fallback:
        if context.effort.deliberates:
            package.picture_facts = context.figures.picture_facts(package.id)
        draft = await context.attempt(STAGE, package.id, team.writer.write(package, packages, synthesis))
        if not draft:
            context.fall_short(f"The model's writing could not be used, so “{package.plan.title}” is quoted.")
    if draft:
        feedback, *_ = await asyncio.gather(
            _review(context, team, package, draft),
            _carry_out(context, team, draft),
            judge(context, draft, only_new=True),
        )
        await pass_writing(
            context, team, draft, feedback + _too_short(draft, context.effort.words_among(len(packages)))
        )
    if not draft or _facts_in(draft) < MIN_FACTS:
        draft = _joined(draft, await fallback.writer.write(package, packages, synthesis))
        await pass_writing(context, fallback, draft)
    await _illustrate(context, package, draft)
    await asyncio.gather(hooks.refine_section(context, team, draft), hooks.refine_images(context, draft))
    if count := len(list(draft)):
        message = f"{draft.name}: {count} sentences checked"
        context.run.emit(Event(kind="section", message=message, section=draft.id))
    return draft


def _facts_in(draft: Draft) -> int:
    """A weak writer says one thing several times."""
    return len({s.evidence for s in draft if s.verdict in (Verdict.SUPPORTED, Verdict.UNCHECKED)})


def _joined(written: Draft | None, quoted: Draft) -> Draft:
    """The written sentences, and then the runs that say something else."""
    if not written:
        return quoted
    used = {span for sentence in written for span in sentence.evidence}
    written.paragraphs += [
        p for p in quoted.paragraphs if not all(used.issuperset(s.spans) for s in p.sentences)
    ]
    return written


async def _review(context: RunContext, team: Team, package: SectionEvidence, draft: Draft) -> list[str]:
    if not team.reviewer:
        return []
    texts = {sentence: sentence.text for sentence in draft}
    lines = [
        line
        for paragraph in draft.paragraphs
        for line in (
            as_written(paragraph, texts),
            *(f"(Visual: {getattr(each, 'caption', '')})" for each in paragraph.directives),
        )
    ]
    review = team.reviewer.review("writing", "\n".join([describe(package), "", "Text:", *lines]))
    opinion = await context.attempt(STAGE, draft.id, review) or Opinion()
    if opinion.accepted:
        draft.remarks = list(opinion.remarks)
    else:
        context.note(STAGE, "rejected", draft.id, package.plan.title, " ".join(opinion.remarks))
    return opinion.objections


def _too_short(draft: Draft, wanted: int) -> list[str]:
    """A request for more, if there is evidence to make it from."""
    words = word_count(draft.text)
    unused = set(draft.store.spans if draft.store else ()) - {span for s in draft for span in s.spans}
    if words >= SHORT * wanted or len(unused) < SPARE_EVIDENCE:
        return []
    return [
        f"The section has {words} words of {wanted}. Insert sentences that deepen it, from unused evidence."
    ]


async def _carry_out(context: RunContext, team: Team, draft: Draft) -> None:
    """A directive that fails leaves a note, and no hole. A picture stands beside what was read from it."""
    if not (store := draft.store) or not context.settings.pictures:
        return
    pictures: dict[str, tuple[DraftBlock, Directive | SimpleDirective]] = {}
    for paragraph in draft.paragraphs:
        for handle in filter(None, (sentence.picture for sentence in paragraph.sentences)):
            pictures.setdefault(handle, (paragraph, SimpleDirective(handle=handle)))
    wanted = []
    for paragraph in draft.paragraphs:
        for directive in paragraph.directives:
            if isinstance(directive, Reference) and directive.handle in pictures:
                # The writer's own reference has its caption, and moves there.
                pictures[directive.handle] = pictures[directive.handle][0], directive
            else:
                wanted.append((paragraph, directive))
    wanted = [*pictures.values(), *wanted]
    made = await asyncio.gather(*(context.figures.carry_out(draft.id, each, store) for _, each in wanted))
    for (paragraph, directive), visual in zip(wanted, made, strict=True):
        _show(context, draft, paragraph, visual)
        if not visual.id and team.editor and isinstance(directive, Plot | Sketch):
            mending = team.editor.mend_visual(store, directive, visual.notes[0].reason)
            if mended := await context.attempt("visuals", draft.id, mending):
                _show(context, draft, paragraph, await context.figures.carry_out(draft.id, mended, store))


async def _illustrate(context: RunContext, package: SectionEvidence, draft: Draft) -> None:
    """Makes up the visuals that the writer didn't place, each after the paragraph that it suits best."""
    room = context.effort.visuals - len(draft.visuals)
    table_answers = bool(package.passages) and package.passages[0].spans[0].kind == "cell"
    # A picture that a capable writer saw and passed over would stand beside text that ignores it.
    chosen = draft.store and (draft.visuals or context.effort.deliberates)
    if room <= 0 or chosen or not (package.retrieved and context.settings.pictures):
        return
    if not draft.text.strip() and not table_answers:
        return
    spans = [span for sentence in draft for span in sentence.evidence] or package.retrieved
    draft.paragraphs = [p for p in draft.paragraphs if p.sentences or p.visuals] or [DraftBlock([])]
    room = min(room, sum(not paragraph.visuals for paragraph in draft.paragraphs))  # never back to back
    for visual in await context.figures.illustrate(draft.id, _topic(context, package), spans, room):
        _show(context, draft, _best_paragraph(context, draft, visual), visual)


async def balance_visuals(context: RunContext, drafts: Sequence[Draft]) -> None:
    """Only when every section is written is it known which figures repeat, and if there are too few."""
    repeats = context.figures.repeats([visual for draft in drafts for visual in draft.visuals])
    context.notes += repeats.values()
    for paragraph in (paragraph for draft in drafts for paragraph in draft.paragraphs):
        paragraph.visuals = [visual for visual in paragraph.visuals if visual not in repeats]
    chosen = sum(len(draft.visuals) + len(draft.tables) for draft in drafts if draft.store)
    if not context.settings.pictures or chosen >= len(drafts) * (0.5 if context.effort.deliberates else 1):
        return  # Code would only repeat what the writers showed.
    written = {draft.id: draft for draft in drafts if draft.text.strip()}
    shown = {name: draft.visuals for name, draft in written.items()}
    places = {name: len(draft.paragraphs) for name, draft in written.items()}
    for visual in await context.figures.top_up(shown, context.effort.visuals, places):
        part = visual.figure or visual.table
        assert part
        draft = written[part.section]
        _show(context, draft, _best_paragraph(context, draft, visual), visual)


def _best_paragraph(context: RunContext, draft: Draft, visual: Visual) -> DraftBlock:
    about = set(terms(visual.text, context.language))

    def fit(paragraph: DraftBlock) -> tuple[bool, int, float]:
        words = set(terms(paragraph.text, context.language))
        return (
            paragraph.form == "paragraph",
            -len(paragraph.visuals),
            len(about & words) / (len(words) + 1) ** 0.5,
        )

    return max(draft.paragraphs, key=fit)


def _show(context: RunContext, draft: Draft, paragraph: DraftBlock, visual: Visual) -> None:
    context.notes += visual.notes
    if visual.id:
        paragraph.visuals.append(visual)
        context.run.emit(Event(kind="visual", message=f"Placed: {visual.text}", section=draft.id))
