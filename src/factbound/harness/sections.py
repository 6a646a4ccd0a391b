"""One section, from its evidence to checked and illustrated text."""

import asyncio
from collections.abc import Sequence

from factbound.core.claims import Verdict
from factbound.harness import hooks
from factbound.harness.gates.research import describe
from factbound.harness.gates.sentences import judge
from factbound.harness.gates.writing import STAGE, pass_writing
from factbound.harness.roles import Opinion, Team
from factbound.harness.visuals import Directive, SimpleDirective, Visual
from factbound.harness.visuals.directives import Reference
from factbound.harness.work import Draft, Package, Paragraph, Synthesis
from factbound.harness.workshop import Workshop
from factbound.ranking.passages import word_count
from factbound.ranking.terms import terms
from factbound.runtime.events import Event

MIN_FACTS = 4
SPARE_EVIDENCE = 8  # spans
SHORT = 0.8  # of the words that the depth aims at


async def gather_visuals(workshop: Workshop, package: Package) -> None:
    if workshop.settings.pictures and (package.findings or package.passages):
        cells = [span for span in package.retrieved if span.kind == "cell"]
        spans = [*package.spans, *cells] or package.retrieved
        await workshop.studio.gather(package.id, _topic(workshop, package), package.plan.visuals, spans)


def _topic(workshop: Workshop, package: Package) -> str:
    """A title such as "Mars" says too little without the query that it stands for."""
    title = package.plan.title
    return title if len(terms(title, workshop.language)) > 2 else f"{title}: {package.plan.searches[0]}"


async def write(
    workshop: Workshop,
    team: Team,
    fallback: Team,
    package: Package,
    packages: Sequence[Package],
    synthesis: Synthesis,
) -> Draft:
    draft = None
    if package.findings and team is not fallback:
        if workshop.effort.deliberates:
            package.picture_facts = await workshop.studio.read_pictures(package.id, package.plan.goal)
        draft = await workshop.attempt(STAGE, package.id, team.writer.write(package, packages, synthesis))
        if not draft:
            workshop.fall_short(
                f"The model's writing could not be used, so “{package.plan.title}” is quoted."
            )
    if draft:
        feedback, _ = await asyncio.gather(
            _show_and_review(workshop, team, package, draft), judge(workshop, draft)
        )
        await pass_writing(
            workshop, team, draft, feedback + _too_short(draft, workshop.effort.words_among(len(packages)))
        )
    if not draft or _facts_in(draft) < MIN_FACTS:
        draft = _joined(draft, await fallback.writer.write(package, packages, synthesis))
        await pass_writing(workshop, fallback, draft)
    await _illustrate(workshop, package, draft)
    await asyncio.gather(hooks.refine_section(workshop, team, draft), hooks.refine_images(workshop, draft))
    if count := len(list(draft)):
        message = f"{draft.heading.text if draft.heading else draft.title}: {count} sentences checked"
        workshop.run.emit(Event(kind="section", message=message, section=draft.id))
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


async def _show_and_review(workshop: Workshop, team: Team, package: Package, draft: Draft) -> list[str]:
    if workshop.settings.pictures:
        await _carry_out(workshop, draft)
    if not team.reviewer:
        return []
    lines = [line for p in draft.paragraphs for line in (p.text, *map(_described, p.visuals))]
    review = team.reviewer.review("writing", "\n".join([describe(package), "", "Text:", *lines]))
    opinion = await workshop.attempt(STAGE, draft.id, review) or Opinion()
    if opinion.accepted:
        draft.remarks = list(opinion.remarks)
    else:
        workshop.note(STAGE, "rejected", draft.id, package.plan.title, " ".join(opinion.remarks))
    return opinion.objections


def _described(visual: Visual) -> str:
    rows = [" | ".join(cell.text for cell in row) for row in visual.table.rows] if visual.table else []
    return "\n".join([f"(Visual: {visual.text})", *rows])


def _too_short(draft: Draft, wanted: int) -> list[str]:
    """A request for more, if there is evidence to make it from."""
    words = word_count(draft.text)
    unused = set(draft.shelf.spans if draft.shelf else ()) - {span for s in draft for span in s.spans}
    if words >= SHORT * wanted or len(unused) < SPARE_EVIDENCE:
        return []
    return [
        f"The section has {words} words of {wanted}. Insert sentences that deepen it, from unused evidence."
    ]


async def _carry_out(workshop: Workshop, draft: Draft) -> None:
    """A directive that fails leaves a note, and no hole. A picture stands beside what was read from it."""
    if not (shelf := draft.shelf):
        return
    references = {p.directive.handle: p for p in draft.paragraphs if isinstance(p.directive, Reference)}
    placed: set[str] = set()
    for paragraph in draft.paragraphs:
        directives: list[Directive | SimpleDirective | None] = []
        for handle in (s.picture for s in paragraph.sentences if s.picture and s.picture not in placed):
            placed.add(handle)
            # The writer's own reference has its caption, and moves here.
            if (home := references.get(handle)) and home.directive:
                directives.append(home.directive)
                home.directive = None
            else:
                directives.append(SimpleDirective(handle=handle))
        directives.append(paragraph.directive)
        for directive in filter(None, directives):
            _show(workshop, draft, paragraph, await workshop.studio.carry_out(draft.id, directive, shelf))
            if isinstance(directive, Reference):
                placed.add(directive.handle)


async def _illustrate(workshop: Workshop, package: Package, draft: Draft) -> None:
    """Makes up the visuals that the writer didn't place, each after the paragraph that it suits best."""
    room = workshop.effort.visuals - len(draft.visuals)
    table_answers = bool(package.passages) and package.passages[0].spans[0].kind == "cell"
    if room <= 0 or (draft.shelf and draft.visuals) or not (package.retrieved and workshop.settings.pictures):
        return
    if not draft.text.strip() and not table_answers:
        return
    spans = [span for sentence in draft for span in sentence.evidence] or package.retrieved
    draft.paragraphs = [p for p in draft.paragraphs if p.sentences or p.visuals] or [Paragraph([])]
    room = min(room, sum(not paragraph.visuals for paragraph in draft.paragraphs))  # never back to back
    for visual in await workshop.studio.illustrate(draft.id, _topic(workshop, package), spans, room):
        _show(workshop, draft, _best_paragraph(workshop, draft, visual), visual)


async def top_up_visuals(workshop: Workshop, drafts: Sequence[Draft]) -> None:
    """Only when every section is written is it known whether the report has too few figures."""
    chosen = sum(len(draft.visuals) for draft in drafts if draft.shelf)
    if not workshop.settings.pictures or chosen >= len(drafts):
        return  # Code would only repeat what the writers showed.
    written = {draft.id: draft for draft in drafts if draft.text.strip()}
    shown = {name: draft.visuals for name, draft in written.items()}
    places = {name: len(draft.paragraphs) for name, draft in written.items()}
    for visual in await workshop.studio.top_up(shown, workshop.effort.visuals, places):
        part = visual.figure or visual.table
        assert part
        draft = written[part.section]
        _show(workshop, draft, _best_paragraph(workshop, draft, visual), visual)


def _best_paragraph(workshop: Workshop, draft: Draft, visual: Visual) -> Paragraph:
    about = set(terms(visual.text, workshop.language))

    def fit(paragraph: Paragraph) -> tuple[int, float]:
        words = set(terms(paragraph.text, workshop.language))
        return -len(paragraph.visuals), len(about & words) / (len(words) + 1) ** 0.5

    return max(draft.paragraphs, key=fit)


def _show(workshop: Workshop, draft: Draft, paragraph: Paragraph, visual: Visual) -> None:
    workshop.notes += visual.notes
    if visual.id:
        paragraph.visuals.append(visual)
        workshop.run.emit(Event(kind="visual", message=f"Placed: {visual.text}", section=draft.id))
