"""Charts: the form and scale that the values allow, the gate, and the drawing."""

import asyncio
from collections.abc import Sequence

from factbound.agent.shelf import Shelf
from factbound.checking import Statement
from factbound.checking.cells import cell_claim
from factbound.checking.figures.charts import check_chart, point_claim, position_of
from factbound.checking.figures.stored import Stored
from factbound.checking.figures.tables import with_unit
from factbound.checking.wording import term_set
from factbound.core.claims import Claim, Verdict
from factbound.core.documents import Span
from factbound.core.figures import Chart, Figure
from factbound.harness.visuals import points
from factbound.harness.visuals.bench import Bench
from factbound.harness.visuals.captions import Caption
from factbound.harness.visuals.directives import Aggregate, Plot
from factbound.harness.visuals.judging import judge, removal, span_for
from factbound.harness.visuals.visual import RefusedError, Visual
from factbound.render.charts import draw_chart
from factbound.render.labels import label

# The ratio of extremes that makes a scale logarithmic. Bars carry their numbers, and a line shows a shape.
WIDE_RANGE = {"scatter": 100, "bar": 1000, "range": 1000, "line": 10_000}
LINEAR_UNITS = ("%", "°C", "°F")
MOST_BARS = 40
MOST_SERIES = 6
MOST_PREMISES = 12
SOURCE_ORDER = 5  # up to this many bars keep the source's order; more are sorted


async def plot(bench: Bench, section: str, figure_id: str, directive: Plot, shelf: Shelf) -> Visual:
    cited = [[span_for(handle, shelf) for handle in point.handles or [""]] for point in directive.points]
    if len(cited) < 2:
        raise RefusedError("A chart needs several points.")
    stored = Stored(await bench.documents([span for spans in cited for span in spans]))
    chart, left_out = _read(directive, cited, stored)
    statements = {}
    for number, point in enumerate(chart.points, 1):
        if point.claim is not None:
            point.claim = f"{figure_id}-p{number}"
            statements[point.claim] = Statement(
                point_claim(chart, point), tuple(stored.spans(point.evidence))
            )
    cells = {} if statements else _cell_claims(chart, section, figure_id, stored)
    own = [span for point in chart.points for span in stored.spans(point.evidence)]
    drawn = {name: each.text for name, each in (statements or cells).items()}
    caption = Caption.of(figure_id, directive.caption, own, shelf, drawn=drawn)
    judged = await judge(bench, section, statements | caption.statements, shelf.spans)

    doubted = {name: judged[name] for name in statements if judged[name].verdict != Verdict.SUPPORTED}
    left_out += [(p.label, doubted[p.claim].reason) for p in chart.points if p.claim in doubted]
    chart.points = [point for point in chart.points if point.claim not in doubted]
    lost = term_set(" ".join(name for name, _ in left_out)) - term_set(_listing(chart))
    # Without a point that its caption speaks of, a chart no longer shows what it was asked for.
    if left_out and (len(chart.points) <= max(len(left_out), 1) or lost & term_set(directive.caption)):
        raise RefusedError(" ".join(f"“{text}”: {reason}" for text, reason in left_out[:3]))
    claims = [judged[name] for name in statements if name not in doubted]
    visual = await draw(bench, section, figure_id, styled(chart, directive.form), stored, claims)
    visual.notes = [removal(section, text, reason) for text, reason in left_out]
    visual.claims += cells.values()
    visual.notes += filter(None, [caption.put_on(visual, judged)])
    if not any(claim.premises for claim in visual.claims):
        visual.claims = [claim for claim in visual.claims if claim.id not in cells]
    return visual


def _read(
    directive: Plot, cited: Sequence[Sequence[Span]], stored: Stored
) -> tuple[Chart, list[tuple[str, str]]]:
    """The chart, and each point that it leaves out, with the reason."""
    spans = [each[0] for each in cited]
    named = [(point.label.strip(), span) for point, span in zip(directive.points, spans, strict=True)]
    if directive.form == "timeline":
        chart = points.timeline(named, stored)
        labels, dated = {p.label for p in chart.points}, {p.evidence[0].span for p in chart.points}
        undated = [
            n for n, span in named if n not in labels and (span.kind != "cell" or span.id not in dated)
        ]
        return chart, [(name, "Its span gives it no one year.") for name in undated]
    if directive.form == "scatter":
        return points.scattered([(each[0], each[-1]) for each in cited], stored), []
    measure, cells = directive.measure.strip(), all(span.kind == "cell" for span in spans)
    if cells:
        # One table names its own values. Across tables, or for ranges, the writer's names must serve.
        plain = all(s[:2] == spans[0][:2] and (t := stored.sheet(s)).value(*t.locate(s)) for s in spans)
        if plain or not (measure and all(name for name, _ in named)):
            return points.from_cells(spans, stored), []
    picks = [
        points.Pick(span, name, point.value, point.series)
        for point, (name, span) in zip(directive.points, named, strict=True)
    ]
    return points.labelled(picks, measure, stored)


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


async def aggregate(bench: Bench, section: str, figure_id: str, directive: Aggregate, shelf: Shelf) -> Visual:
    of, by = span_for(directive.of, shelf), span_for(directive.by, shelf)
    if of.kind != "cell" or of[:2] != by[:2]:
        raise RefusedError("A sum or mean needs two cells of one table.")
    stored = Stored(await bench.documents([of]))
    sheet = stored.sheet(of)
    chart = await asyncio.to_thread(
        points.from_groups, sheet, directive.kind, sheet.locate(of)[1], sheet.locate(by)[1], stored
    )
    return await draw(bench, section, figure_id, styled(chart, directive.form), stored)


def styled(chart: Chart, wanted: str) -> Chart:
    """The chart in the form that was asked for where that is honest, and as bars where it isn't."""
    chart = chart.model_copy(update={"points": [point.model_copy() for point in chart.points]})
    values, labels = [point.value for point in chart.points], [point.label for point in chart.points]
    ordered, series = points.is_sequence(labels), {point.series for point in chart.points}
    if chart.form not in ("scatter", "timeline"):
        whole = chart.points[0].computed == "sum" or (chart.unit == "%" and 90 <= sum(values) <= 102)
        chart.form = "bar"
        if any(point.high is not None for point in chart.points):
            chart.form = "range"
        elif wanted == "share" and whole and min(values) >= 0 and len(series) == 1 and len(values) <= 8:
            chart.form = "share"
        elif wanted in ("line", "area") and ordered and len(set(labels)) > 2:
            chart.form = "area" if wanted == "area" and len(series) == 1 else "line"
        for point in chart.points:
            point.x = position_of(point.label) if chart.form in ("line", "area") else None
        if ordered:
            chart.points.sort(key=lambda point: (position_of(point.label) or 0, point.label))
        elif len(series) == 1 and (len(values) > SOURCE_ORDER or chart.points[0].computed):
            chart.points.sort(key=lambda point: -point.value)
    wide = 0 < WIDE_RANGE.get(chart.form, 0) * min(values) <= max(values)
    chart.log_scale = wide and chart.unit not in LINEAR_UNITS
    if len(series) > MOST_SERIES or (chart.form in ("bar", "range") and len(values) > MOST_BARS):
        raise RefusedError(f"A chart can show at most {MOST_SERIES} series, or {MOST_BARS} bars.")
    return chart


async def draw(
    bench: Bench, section: str, figure_id: str, chart: Chart, stored: Stored, claims: Sequence[Claim] = ()
) -> Visual:
    await asyncio.to_thread(check_chart, chart, stored, {claim.id: claim for claim in claims})
    drawing = await asyncio.to_thread(draw_chart, chart)
    # A computed point keeps all its cells; the figure lists one for each.
    evidence = [each for point in chart.points for each in point.evidence[: 1 if point.computed else 2]]
    sources = {each.source for each in evidence}
    caption = _caption(bench.language, chart, stored)
    figure = Figure(
        id=figure_id,
        section=section,
        kind="chart",
        file=bench.store(f"{figure_id}.svg", drawing.encode()),
        caption=caption,
        alt=f"{caption}: {_listing(chart)}",
        source=sources.pop() if len(sources) == 1 else None,
        evidence=evidence,
        chart=chart,
    )
    return Visual(figure=figure, claims=list(claims), text=figure.alt)


def _caption(language: str, chart: Chart, stored: Stored) -> str:
    span = stored.spans(chart.points[0].evidence[:1])[0]
    place = next(reversed(span.headings), stored.documents[span.source].source.title)
    title = (
        stored.sheet(span).title
        if span.kind == "cell" and not chart.points[0].claim
        else place
        if chart.form == "timeline"
        else ""
    )
    if how := chart.points[0].computed:
        grouped = label(language, "grouped", measure=chart.y_label, group=chart.x_label)
        named = stored.sheet(span).table.caption.rstrip(".。")  # a file's name is in the source line
        return f"{': '.join(filter(None, (named, grouped)))} ({label(language, how)})"
    parts: Sequence[str] = [
        title.rstrip(".。"),
        "" if term_set(chart.y_label) <= term_set(title) else chart.y_label,
    ]
    return ": ".join(filter(None, parts))


def _listing(chart: Chart) -> str:
    return "; ".join(" ".join(filter(None, (p.label, p.series, p.shown))) for p in chart.points[:12])
