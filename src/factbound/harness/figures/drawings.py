"""The charts and diagrams that a writer asks for. Each edge or point that it labelled is a checked claim."""

import asyncio
import re
from collections.abc import Sequence

from factbound.agent.evidence import EvidenceStore
from factbound.agent.queries import period_for
from factbound.checking import Statement
from factbound.checking.figures import spelt_out
from factbound.checking.figures.charts import point_claim
from factbound.checking.figures.formulas import operand_values, written
from factbound.checking.figures.sheets import MismatchError, Stored, with_unit
from factbound.checking.statements import cell_claim
from factbound.checking.wording import folded
from factbound.core.claims import Claim, Verdict
from factbound.core.documents import Span
from factbound.core.figures import Chart, ChartPoint, Diagram, DiagramEdge, Figure, SheetQuery
from factbound.harness.context import RunContext
from factbound.harness.figures import charts
from factbound.harness.figures.captions import DraftCaption, judge, removal, span_for
from factbound.harness.figures.directives import Aggregate, Plot, Sketch
from factbound.harness.figures.visual import Visual, VisualError, save
from factbound.render.diagrams import draw_diagram

MOST_PREMISES = 12
REMEDY = "For each such point, copy the value and its name from the source, cite another handle, or drop it."


async def plot(
    context: RunContext, section: str, figure_id: str, directive: Plot, store: EvidenceStore
) -> Visual:
    """In the writer's words. If those are refused, the cells of one table are drawn in the table's own."""
    cited = [[span_for(handle, store) for handle in point.handles or [""]] for point in directive.points]
    if len(cited) < 2:
        raise VisualError("A chart needs several points.")
    stored = Stored(await context.load([span for spans in cited for span in spans]))
    try:
        return await _plot(context, section, figure_id, directive, cited, stored, store)
    except (VisualError, MismatchError) as refusal:
        if not (directive.measure.strip() and _are_one_tables_numbers([each[0] for each in cited])):
            raise
        unnamed = directive.model_copy(update={"measure": ""})
        try:
            visual = await _plot(context, section, figure_id, unnamed, cited, stored, store)
        except (VisualError, MismatchError):
            raise refusal from None
        reason = f"The chart has its table's own labels. {refusal}"
        visual.notes.append(removal(section, directive.measure, reason))
        return visual


async def _plot(
    context: RunContext,
    section: str,
    figure_id: str,
    directive: Plot,
    cited: Sequence[Sequence[Span]],
    stored: Stored,
    store: EvidenceStore,
) -> Visual:
    chart, left_out = _chart(directive, cited, stored)
    _require_all(left_out)
    statements = {}
    for number, point in enumerate(chart.points, 1):
        if point.claim is not None:
            point.claim = f"{figure_id}-p{number}"
            statements[point.claim] = _statement(chart, point, stored)
    cells = {} if statements else _cell_claims(chart, section, figure_id, stored)
    own = [span for point in chart.points for span in stored.spans(point.evidence)]
    drawn = {name: each.text for name, each in (statements or cells).items()}
    caption = DraftCaption.of(figure_id, directive.caption, own, store, drawn=drawn)
    judged = await judge(context, section, statements | caption.statements, store.spans)

    claims = [judged[name] for name in statements]
    for point, claim in zip((each for each in chart.points if each.claim), claims, strict=True):
        claim.workings = list(statements[claim.id].workings)
        claim.evidence = point.evidence if claim.workings else claim.evidence
        if claim.verdict != Verdict.SUPPORTED and not (point.formula and claim.verdict == Verdict.ANALYSIS):
            left_out.append((point.label, claim.reason))
    _require_all(left_out)
    visual = await charts.draw(
        context, section, figure_id, charts.styled(chart, directive.form), stored, claims
    )
    visual.claims += cells.values()
    visual.notes += filter(None, [caption.put_on(visual, judged)])
    if not any(claim.premises for claim in visual.claims):
        visual.claims = [claim for claim in visual.claims if claim.id not in cells]
    return visual


def _require_all(left_out: Sequence[tuple[str, str]]) -> None:
    """A chart without one of its points may say the opposite, so its writer must mend it."""
    if left_out:
        raise VisualError(" ".join([*(f"“{text}”: {reason}" for text, reason in left_out[:3]), REMEDY]))


def _statement(chart: Chart, point: ChartPoint, stored: Stored) -> Statement:
    spans = tuple(stored.spans(point.evidence))
    if point.formula in ("", "a", "-a"):
        return Statement(point_claim(chart, point), spans)
    working = written(point.formula, [value.text for value in operand_values(spans)])
    return Statement(
        point_claim(chart, point),
        spans,
        "analysis",
        workings=(working,),
    )


def _chart(
    directive: Plot, cited: Sequence[Sequence[Span]], stored: Stored
) -> tuple[Chart, list[tuple[str, str]]]:
    """The chart, and each point that it leaves out, with the reason."""
    spans = [each[0] for each in cited]
    named = [(point.label.strip(), span) for point, span in zip(directive.points, spans, strict=True)]
    if directive.form == "timeline":
        chart = charts.timeline(named, stored)
        labels, dated = {p.label for p in chart.points}, {p.evidence[0].span for p in chart.points}
        undated = [
            n for n, span in named if n not in labels and (span.kind != "cell" or span.id not in dated)
        ]
        return chart, [(name, "Its span gives it no one year.") for name in undated]
    if directive.form == "scatter":
        return charts.scattered([(each[0], each[-1]) for each in cited], stored), []
    measure = directive.measure.strip()
    # Outflows that a statement prints in brackets, and that the writer gives as amounts.
    outflows = all(
        span.value and span.value.amount < 0 and re.match(r"[^-−(]*\d", point.value)
        for point, span in zip(directive.points, spans, strict=True)
    )
    if outflows or any(point.formula for point in directive.points):
        wanted = [
            charts.WorkedValue(point.label.strip(), point.series, point.formula or "-" * outflows + "a", each)
            for point, each in zip(directive.points, cited, strict=True)
        ]
        return charts.from_formulas(wanted, measure, stored), []
    if all(span.kind == "cell" for span in spans) and not (measure and all(name for name, _ in named)):
        return _named_by_table(spans, measure, stored)
    picks = [
        charts.PickedValue(span, name, point.value, point.series)
        for point, (name, span) in zip(directive.points, named, strict=True)
    ]
    return charts.labelled(picks, measure, stored)


def _named_by_table(
    cells: Sequence[Span], measure: str, stored: Stored
) -> tuple[Chart, list[tuple[str, str]]]:
    """Cells under their table's labels, and under the writer's measure if there is one."""
    own = charts.from_cells(cells, stored)
    if measure in ("", own.y_label):
        return own, []
    picks = [charts.PickedValue(stored.spans(p.evidence)[0], p.label, series=p.series) for p in own.points]
    chart, left_out = charts.labelled(picks, measure, stored)
    return chart.model_copy(update={"x_label": own.x_label}), left_out


def _are_one_tables_numbers(cells: Sequence[Span]) -> bool:
    return all(cell.kind == "cell" and cell.value and cell[:2] == cells[0][:2] for cell in cells)


def _cell_claims(chart: Chart, section: str, figure_id: str, stored: Stored) -> dict[str, Claim]:
    """A small chart's cells as claims, so that its caption can be an inference from them."""
    if chart.form != "bar" or len(chart.points) > MOST_PREMISES:
        return {}
    claims = []
    for number, point in enumerate(chart.points, 1):
        (cell,) = stored.spans(point.evidence)
        sheet, name = stored.sheet(cell), ", ".join(filter(None, (point.label, point.series)))
        claims.append(
            Claim(
                id=f"{figure_id}-p{number}",
                section=section,
                text=cell_claim(name, chart.y_label or sheet.title, with_unit(sheet, cell)),
                verdict=Verdict.SUPPORTED,
                evidence=point.evidence,
                reason="it is the source's own cell",
            )
        )
    return {claim.id: claim for claim in claims}


async def aggregate(
    context: RunContext, section: str, figure_id: str, directive: Aggregate, store: EvidenceStore
) -> Visual:
    of, by = span_for(directive.of, store), span_for(directive.by, store)
    if of.kind != "cell" or of[:2] != by[:2]:
        raise VisualError("A sum or mean needs two cells of one table.")
    stored = Stored(await context.load([of]))
    sheet = stored.sheet(of)
    query = SheetQuery(
        source=of.source,
        block=of.block,
        how=directive.kind,
        of="" if directive.kind == "count" else of.column_label,
        by=by.column_label,
        period=period_for(sheet, sheet.locate(by)[1]),
        where=directive.where,
    )
    chart = await asyncio.to_thread(charts.from_query, query, sheet)
    return await charts.draw(context, section, figure_id, charts.styled(chart, directive.form), stored)


MOST_EDGES = 14
LINKS = {"flow": "is followed by", "cause": "leads to", "hierarchy": "includes"}


async def sketch(
    context: RunContext, section: str, figure_id: str, directive: Sketch, store: EvidenceStore
) -> Visual:
    if len(directive.edges) > MOST_EDGES:
        raise VisualError(f"A diagram has at most {MOST_EDGES} edges.")
    edges, statements = _edges(directive, figure_id, store, context.language)
    cited = [span for each in statements.values() for span in each.cited]
    drawn = {name: each.text for name, each in statements.items()}
    caption = DraftCaption.of(figure_id, directive.caption, cited, store, drawn=drawn)
    judged = await judge(context, section, statements | caption.statements, store.spans)
    doubted = [judged[name] for name in statements if judged[name].verdict != Verdict.SUPPORTED]
    if not (kept := _joined([edge for edge in edges if judged[edge.claim] not in doubted])):
        reasons = (f"“{claim.text}”: {claim.reason}" for claim in doubted[:3])
        raise VisualError(" ".join(["A diagram needs two supported edges that meet.", *reasons]))

    diagram, claims = Diagram(form=directive.form, edges=kept), [judged[edge.claim] for edge in kept]
    if len(kept) < len(edges):
        # The caption may have followed from an edge that is gone.
        caption.drawn = {claim.id: claim.text for claim in claims}
        judged |= await judge(context, section, caption.statements, store.spans)
    drawing = await asyncio.to_thread(draw_diagram, diagram)
    figure = Figure(
        id=figure_id,
        section=section,
        kind="diagram",
        file=save(context.folder, f"{figure_id}.svg", drawing.encode()),
        caption=_ends(kept),
        alt=" ".join(claim.text for claim in claims),
        evidence=list(dict.fromkeys(each for claim in claims for each in claim.evidence)),
        diagram=diagram,
    )
    visual = Visual(figure=figure, claims=claims, text=figure.alt)
    visual.notes = [removal(section, claim.text, claim.reason) for claim in doubted]
    visual.notes += filter(None, [caption.put_on(visual, judged)])
    return visual


def _edges(
    directive: Sketch, figure_id: str, store: EvidenceStore, language: str
) -> tuple[list[DiagramEdge], dict[str, Statement]]:
    """The reader sees an edge's own words, so it is they that are checked."""
    spellings: dict[str, str] = {}
    edges: dict[tuple[str, str], DiagramEdge] = {}
    statements = {}
    for number, link in enumerate(directive.edges, 1):
        start, end = (spellings.setdefault(folded(name), name.strip()) for name in (link.start, link.end))
        if not (start and end) or start == end or (start, end) in edges:
            continue
        verb = link.label.strip() or (LINKS[directive.form] if language == "en" else "")
        edge = edges[start, end] = DiagramEdge(
            start=start, end=end, label=verb, claim=f"{figure_id}-e{number}"
        )
        cited = tuple(filter(None, map(store.span, link.handles)))
        # Within a sentence, a capital would make a name of a common word.
        first = end.partition(" ")[0]
        is_name = not first[1:].islower() or any(f" {first}" in span.text for span in store.spans)
        worded = edge.model_copy(update={"end": end if is_name else end[0].lower() + end[1:]})
        statements[edge.claim] = Statement(spelt_out(worded), cited)
    return list(edges.values()), statements


def _joined(edges: list[DiagramEdge]) -> list[DiagramEdge]:
    """Without the edges that touch no other: a lone arrow says less than its sentence."""
    return [
        edge
        for edge in edges
        if any(other is not edge and {edge.start, edge.end} & {other.start, other.end} for other in edges)
    ]


def _ends(edges: list[DiagramEdge]) -> str:
    """Where the diagram starts and ends or, for a loop, all its nodes."""
    starts, ends = dict.fromkeys(edge.start for edge in edges), dict.fromkeys(edge.end for edge in edges)
    first, last = [n for n in starts if n not in ends], [n for n in ends if n not in starts]
    return f"{', '.join(first)} → {', '.join(last)}" if first and last else " · ".join(starts | ends)
