"""Checked drafts put together as the report."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from factbound.agent.answering import judged_claim
from factbound.checking import Judgement, Statement
from factbound.checking.figures import check_visuals
from factbound.core.claims import Claim, Verdict
from factbound.core.errors import FactboundError
from factbound.core.figures import Figure, ReportTable
from factbound.core.report import SUMMARY, Part, Report, Section, Status
from factbound.harness.blocks import Draft, Sentence, as_table, claim_ids
from factbound.harness.context import RunContext
from factbound.render.page import shown_claims
from factbound.render.templating import label
from factbound.render.text import printable
from factbound.runtime.run_folder import store_source

STAGES = ["plan", "research", "synthesis", "writing", "visuals"]


async def assemble(context: RunContext, report: Report, drafts: Sequence[Draft]) -> None:
    """Adds the drafts to the report, and keeps in its folder only the sources and figures that it uses."""
    await add_drafts(context, report, drafts)
    _drop_unsound_visuals(context, report)
    await _store_sources(context, report)
    context.figures.sweep(report.figures)
    if not (report.claims or report.sections or report.tables) and not context.corpus.outages:
        context.gaps.add(label(report.language, "gap_not_found", topic=report.question))


async def add_drafts(context: RunContext, report: Report, drafts: Sequence[Draft]) -> None:
    ids = {s: f"{draft.id}-c{number}" for draft in drafts for number, s in enumerate(draft, 1)}
    for draft in drafts:
        for table in draft.tables:
            ids |= claim_ids(draft, table)
    for draft in drafts:
        if all(sentence.verdict is Verdict.FRAMING for sentence in draft) and not draft.visuals:
            continue
        for sentence in draft:
            disputing = sentence.judgement.disputed_by if sentence.judgement else ()
            await context.load([*sentence.evidence, *sentence.spans, *disputing])
        claims = {sentence: _claim(context, draft, sentence, ids) for sentence in draft}
        report.claims += claims.values()
        title, parts = draft.name, _parts(report, draft, claims)
        if draft.id == SUMMARY:
            report.title = title
        elif same := next((s for s in report.sections if s.title.casefold() == title.casefold()), None):
            # Two sections never share a heading.
            same.parts += parts
            placed: list[Claim | Figure | ReportTable] = [*report.claims, *report.figures, *report.tables]
            for moved in placed:
                moved.section = same.id if moved.section == draft.id else moved.section
        else:
            report.sections.append(Section(id=draft.id, title=title, parts=parts))
    for source in cited_sources(report):
        await context.document(source)


def _parts(report: Report, draft: Draft, claims: dict[Sentence, Claim]) -> list[Part]:
    parts = []
    for block in draft.blocks:
        if block in draft.tables:
            report.tables.append(as_table(draft, block, claims))
            parts.append(Part(kind="table", ids=[report.tables[-1].id]))
        elif block.sentences:
            parts.append(Part(kind=block.form, ids=[claims[each].id for each in block.sentences]))
        for visual in block.visuals:
            report.claims += visual.claims
            if visual.figure:
                report.figures.append(visual.figure)
                parts.append(Part(kind="figure", ids=[visual.figure.id]))
            elif visual.table:
                report.tables.append(visual.table)
                parts.append(Part(kind="table", ids=[visual.table.id]))
    return parts


def _claim(context: RunContext, draft: Draft, sentence: Sentence, ids: dict[Sentence, str]) -> Claim:
    judgement = sentence.judgement or Judgement(Verdict.UNCHECKED, 0, "")
    disputes = (
        other
        for other in judgement.disputed_by
        if not any(frozenset((span, other)) in context.dismissed for span in sentence.evidence)
    )
    judgement, cited = replace(judgement, disputed_by=tuple(disputes)), sentence.spans
    premises = sentence.premises if judgement.verdict is Verdict.ANALYSIS else ()
    if premises and not (sentence.place or sentence.workings):
        # Beside its premises, an inference shows the passages that only it recalls. A value shows them all.
        stated = {span for premise in premises for span in (*premise.spans, *premise.evidence)}
        judgement, cited = replace(judgement, spans=()), tuple(span for span in cited if span not in stated)
    statement = Statement(sentence.claim, cited, workings=sentence.workings)
    claim = judged_claim(ids[sentence], draft.id, statement, judgement, context.documents)
    claim.premises = [ids[premise] for premise in premises]
    claim.emphasis, claim.code, claim.maths = sentence.emphasis, list(sentence.code), list(sentence.maths)
    if sentence.picture and claim.verdict is Verdict.READ_FROM_IMAGE:
        claim.figure = context.figures.figure_id(draft.id, sentence.picture)
    return claim


def _drop_unsound_visuals(context: RunContext, report: Report) -> None:
    for problem in check_visuals(report, context.documents):
        captions = [each.caption for each in report.visuals if each.id == problem.id]
        context.note("visuals", "removed", text="".join(captions), reason=problem.reason)
        report.figures = [figure for figure in report.figures if figure.id != problem.id]
        report.tables = [table for table in report.tables if table.id != problem.id]
        report.claims = [claim for claim in report.claims if not claim.id.startswith(f"{problem.id}-")]
        for section in report.sections:
            section.parts = [part for part in section.parts if part.ids != [problem.id]]


def cited_sources(report: Report) -> list[str]:
    points = [point for figure in report.figures if figure.chart for point in figure.chart.points]
    cells = [cell for table in report.tables for row in table.rows for cell in row]
    claims = sorted(report.claims, key=lambda claim: claim.section != SUMMARY)
    citing = (claims, report.key_figures, report.figures, points, cells)
    cited = [each.source for items in citing for item in items for each in item.evidence]
    cited += [each.source for claim in claims for each in claim.disputed_by]
    return list(dict.fromkeys(cited + [figure.source for figure in report.figures if figure.source]))


async def _store_sources(context: RunContext, report: Report) -> None:
    stored = {source.id: source for source in report.sources}
    for source in cited_sources(report):
        if source not in stored:
            store_source(context.folder, context.documents[source], await context.corpus.original(source))
            report.sources.append(context.documents[source].source)


def add_record(context: RunContext, report: Report) -> None:
    """What was searched, what went wrong, and hence the status. Their order doesn't depend on timing."""
    shortfalls = set(context.shortfalls)
    shortfalls |= {f"Outage: {cause}" for cause in context.corpus.outages.values()}
    shortfalls |= {context.run.budget.stopped} if context.run.budget.stopped else set()
    if unchecked := sum(claim.verdict is Verdict.UNCHECKED and not claim.edited for claim in report.claims):
        shortfalls.add(label(report.language, "gap_unchecked", count=unchecked))
    report.gaps = sorted(shortfalls) + sorted(context.unanswered) + sorted(context.gaps - context.unanswered)
    report.settled = bool(context.unanswered) and not shortfalls
    if shortfalls or context.unanswered:
        report.status = Status.PARTIAL
    elif report.claims or report.sections or report.tables:
        report.status = Status.COMPLETE
    else:
        report.status = Status.NO_EVIDENCE
    report.searched = sorted(context.corpus.searched, key=lambda query: (query != report.question, query))
    report.unread = sorted(set(context.corpus.unread), key=lambda unread: (unread.location, unread.cause))
    report.checks = sorted(
        [*context.notes, *context.figures.notes],
        key=lambda note: ([*STAGES, note.stage].index(note.stage), note.stage, note.section),
    )
    report.usage = context.run.usage()
    without_addresses(report, context.models.addresses)


def without_addresses(report: Report, addresses: Iterable[str]) -> None:
    """An outage names the model's server, which is no business of the report's readers."""
    for address in addresses:
        report.gaps = [gap.replace(f" at {address}", "") for gap in report.gaps]
        for items in (report.checks, report.claims):
            for item in items:
                item.reason = item.reason.replace(f" at {address}", "")


def require_page_shows_checked_text(report: Report, page: str) -> None:
    checked = {
        claim.id: printable(claim.text).split() for claim in report.claims if not claim.verdict.refused
    }
    shown = {name: text.split() for name, text in shown_claims(page).items()}
    placed = {claim.id for claim in report.summary} | {
        name
        for s in report.sections
        for part in s.parts
        if part.kind not in ("figure", "table")
        for name in part.ids
    }
    if wrong := sorted(
        name for name in {*shown, *placed} if name not in checked or shown.get(name) != checked[name]
    ):
        raise FactboundError(f"The page does not show the text that was checked, at {', '.join(wrong)}.")
