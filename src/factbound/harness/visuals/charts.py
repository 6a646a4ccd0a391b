"""Charts: the form and scale that the values allow, the gate, and the drawing."""

import asyncio
from collections.abc import Sequence

from factbound.agent.shelf import Shelf
from factbound.checking import Statement
from factbound.checking.figures.charts import check_chart, position_of
from factbound.checking.figures.stored import Stored
from factbound.checking.figures.tables import cell_claim
from factbound.checking.wording import term_set
from factbound.core.claims import Claim, Verdict
from factbound.core.figures import Chart, Figure
from factbound.harness.visuals import points
from factbound.harness.visuals.bench import Bench
from factbound.harness.visuals.directives import Aggregate, Plot
from factbound.harness.visuals.judging import judge, removal, span_for
from factbound.harness.visuals.visual import RefusedError, Visual
from factbound.render.charts import draw_chart
from factbound.render.labels import label

# The ratio of extremes that makes a scale logarithmic. Bars carry their numbers, and a line shows a shape.
WIDE_RANGE = {"scatter": 100, "bar": 1000, "line": 10_000}
LINEAR_UNITS = ("%", "°C", "°F")
MOST_BARS = 40
MOST_SERIES = 6
SOURCE_ORDER = 5  # up to this many bars keep the source's order; more are sorted


async def plot(bench: Bench, section: str, figure_id: str, directive: Plot, shelf: Shelf) -> Visual:
    named = [(point.label.strip(), span_for(point.handle, shelf)) for point in directive.points]
    spans = [span for _, span in named]
    across = [span_for(point.x, shelf) for point in directive.points if directive.form == "scatter"]
    if len(spans) < 2:
        raise RefusedError("A chart needs several points.")
    stored, statements = Stored(await bench.documents([*spans, *across])), {}
    if directive.form == "timeline":
        chart = points.timeline(named, stored)
    elif directive.form == "scatter":
        chart = points.scattered(list(zip(spans, across, strict=True)), stored)
    elif all(span.kind == "cell" for span in spans):
        chart = points.from_cells(spans, stored)
    elif any(span.kind == "cell" for span in spans) or not directive.measure.strip():
        raise RefusedError("A chart is drawn either from cells, or from sentences with a named measure.")
    else:
        # Only the checker can tell that a sentence's number is of this measure.
        words = [point.words for point in directive.points]
        chart = points.from_sentences(named, directive.measure.strip(), stored, words)
        for number, (point, span) in enumerate(zip(chart.points, spans, strict=True), 1):
            point.claim = f"{figure_id}-p{number}"
            statements[point.claim] = Statement(cell_claim(point.label, chart.y_label, point.shown), (span,))
    claims = list((await judge(bench, section, statements)).values())
    if doubted := [claim for claim in claims if claim.verdict != Verdict.SUPPORTED]:
        raise RefusedError(f"{doubted[0].text} {doubted[0].reason}")
    visual = await draw(bench, section, figure_id, styled(chart, directive.form), stored, claims)
    if chart.form == "timeline":
        dated = {point.evidence[0].span for point in chart.points}, {point.label for point in chart.points}
        left_out = [
            name
            for name, span in named
            if name not in dated[1] and (span.kind != "cell" or span.id not in dated[0])
        ]
        visual.notes = [removal(section, name, "Its span gives it no one year.") for name in left_out]
    return visual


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
        if wanted == "share" and whole and min(values) >= 0 and len(series) == 1 and len(values) <= 8:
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
    if len(series) > MOST_SERIES or (chart.form == "bar" and len(values) > MOST_BARS):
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
    title = stored.sheet(span).title if span.kind == "cell" else place if chart.form == "timeline" else ""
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
