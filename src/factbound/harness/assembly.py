"""Checked drafts put together as the report."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from factbound.core.claims import Claim, Evidence, Verdict, cite
from factbound.core.documents import Span
from factbound.core.figures import Figure, ReportTable
from factbound.core.report import SUMMARY, Part, Report, Section, Status
from factbound.harness.blocks import Draft, Sentence, as_table, claim_ids
from factbound.harness.context import RunContext
from factbound.render.templating import label
from factbound.runtime.run_folder import store_source

STAGES = ["plan", "research", "synthesis", "writing", "visuals", "section_refine"]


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
    for paragraph in draft.paragraphs:
        if paragraph in draft.tables:
            report.tables.append(as_table(draft, paragraph, claims))
            parts.append(Part(kind="table", ids=[report.tables[-1].id]))
        elif paragraph.sentences:
            parts.append(Part(kind=paragraph.form, ids=[claims[each].id for each in paragraph.sentences]))
        for visual in paragraph.visuals:
            report.claims += visual.claims
            if visual.figure:
                report.figures.append(visual.figure)
                parts.append(Part(kind="figure", ids=[visual.figure.id]))
            elif visual.table:
                report.tables.append(visual.table)
                parts.append(Part(kind="table", ids=[visual.table.id]))
    return parts


def _claim(context: RunContext, draft: Draft, sentence: Sentence, ids: dict[Sentence, str]) -> Claim:
    def cited(spans: Sequence[Span]) -> list[Evidence]:
        return [cite(span, context.documents[span.source]) for span in spans]

    claim = Claim(id=ids[sentence], section=draft.id, text=sentence.claim, verdict=sentence.verdict)
    claim.emphasis, claim.code = sentence.emphasis, list(sentence.code)
    if judgement := sentence.judgement:
        claim.quoted, claim.reason, claim.confirmations = (
            judgement.quoted,
            judgement.reason,
            judgement.confirmations,
        )
        claim.disputed_by = cited(
            [
                other
                for other in judgement.disputed_by
                if not any(frozenset((span, other)) in context.dismissed for span in sentence.evidence)
            ]
        )
    if sentence.picture:
        claim.figure = context.figures.figure_id(draft.id, sentence.picture)
        claim.evidence = context.figures.picture_evidence(draft.id, sentence.picture)
    elif claim.verdict is Verdict.ANALYSIS:
        claim.premises = [ids[premise] for premise in sentence.premises]
        claim.workings = list(sentence.workings)
        # A sentence may recall a fact and reason from it at once. The reader gets that passage too.
        stated = {span for premise in sentence.premises for span in (*premise.spans, *premise.evidence)}
        claim.evidence = cited([span for span in sentence.spans if span not in stated])
    elif claim.verdict is not Verdict.FRAMING:
        claim.evidence = cited(sentence.evidence)
    return claim


def cited_sources(report: Report) -> list[str]:
    points = [point for figure in report.figures if figure.chart for point in figure.chart.points]
    cells = [cell for table in report.tables for row in table.rows for cell in row]
    claims = sorted(report.claims, key=lambda claim: claim.section != SUMMARY)
    citing = (claims, report.key_figures, report.figures, points, cells)
    cited = [each.source for items in citing for item in items for each in item.evidence]
    cited += [each.source for claim in claims for each in claim.disputed_by]
    return list(dict.fromkeys(cited + [figure.source for figure in report.figures if figure.source]))


async def store_sources(context: RunContext, report: Report, folder: Path) -> None:
    stored = {source.id: source for source in report.sources}
    for source in cited_sources(report):
        if source not in stored:
            store_source(folder, context.documents[source], await context.corpus.original(source))
            report.sources.append(context.documents[source].source)


def add_record(context: RunContext, report: Report) -> None:
    """What was searched, what went wrong, and hence the status. Their order doesn't depend on timing."""
    shortfalls = set(context.shortfalls)
    shortfalls |= {f"Outage: {cause}" for cause in context.corpus.outages.values()}
    shortfalls |= {context.run.budget.stopped} if context.run.budget.stopped else set()
    if unchecked := sum(claim.verdict is Verdict.UNCHECKED for claim in report.claims):
        shortfalls.add(label(report.language, "gap_unchecked", count=unchecked))
    report.gaps = sorted(shortfalls) + sorted(context.gaps)
    if shortfalls:
        report.status = Status.PARTIAL
    elif report.claims or report.sections:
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


def hide_addresses(report: Report, addresses: Iterable[str]) -> None:
    """An outage names the model's server, which is no business of the report's readers."""
    for address in addresses:
        report.gaps = [gap.replace(f" at {address}", "") for gap in report.gaps]
        for items in (report.checks, report.claims):
            for item in items:
                item.reason = item.reason.replace(f" at {address}", "")
