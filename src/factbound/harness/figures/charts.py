"""Charts: the form and scale that the values allow, the gate, and the drawing."""

import asyncio
from collections.abc import Sequence

from factbound.checking.figures.charts import check_chart, position_of
from factbound.checking.figures.stored import Stored
from factbound.checking.wording import term_set
from factbound.core.claims import Claim
from factbound.core.figures import Chart, Figure
from factbound.harness.figures import points
from factbound.harness.figures.bench import Bench
from factbound.harness.figures.visual import RefusedError, Visual
from factbound.render.charts import draw_chart
from factbound.render.templating import label

# The ratio of extremes that makes a scale logarithmic. Bars carry their numbers, and a line shows a shape.
WIDE_RANGE = {"scatter": 100, "bar": 1000, "range": 1000, "line": 10_000}
LINEAR_UNITS = ("%", "°C", "°F")
MOST_BARS = 40
MOST_SERIES = 6
SOURCE_ORDER = 5  # up to this many bars keep the source's order; more are sorted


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
        alt=f"{caption}{f' ({chart.unit})' if chart.unit else ''}: {_listing(chart)}",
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
