"""Builds charts from cells and sentences, chooses their form and scale, and checks and draws them."""

import asyncio
from collections.abc import Sequence
from typing import NamedTuple

from factbound.agent.queries import MOST_GROUPS, evidence_for
from factbound.checking.figures.amounts import Amount, amount_for, amount_named, amounts, only_year, year_for
from factbound.checking.figures.charts import check_chart, position_of, totals_among
from factbound.checking.figures.formulas import FormulaError, operand_values, worked
from factbound.checking.figures.queries import described, run_query
from factbound.checking.figures.sheets import (
    ChartValue,
    Sheet,
    Stored,
    bare,
    is_time,
    is_year,
)
from factbound.checking.wording import term_set
from factbound.core.claims import Claim, cite
from factbound.core.documents import Span
from factbound.core.figures import Chart, ChartPoint, Figure, SheetQuery
from factbound.harness.context import RunContext
from factbound.harness.figures.visual import Visual, VisualError, save
from factbound.reading.labels import is_period
from factbound.render.charts import draw_chart
from factbound.render.templating import label as localised
from factbound.retrieval.cell_index import year_in


def _point(
    label: str, value: ChartValue, spans: Sequence[Span], stored: Stored, series: str = ""
) -> ChartPoint:
    evidence = [cite(span, stored.documents[span.source]) for span in spans]
    return ChartPoint(label=label, value=value.number, series=series, shown=value.shown, evidence=evidence)


def _value(cell: Span, stored: Stored, scale: float | None = None) -> ChartValue:
    sheet = stored.sheet(cell)
    if value := sheet.value(*sheet.locate(cell), scale):
        return value
    raise VisualError(f"The cell “{cell.text}” is not one number.")


def _row(cell: Span, stored: Stored) -> list[str]:
    sheet = stored.sheet(cell)
    return [bare(text) for text in sheet.rows[sheet.locate(cell)[0]]]


def _row_name(cell: Span, stored: Stored) -> str:
    return _row(cell, stored)[stored.sheet(cell).name_column]


def from_cells(cells: Sequence[Span], stored: Stored) -> Chart:
    """A bar chart. Which way the cells lie in their table decides what is label, series and measure."""
    totals = totals_among(cells, stored)
    cells = [cell for cell in dict.fromkeys(cells) if cell not in totals]
    if len(cells) < 2:
        raise VisualError("A chart needs several values that are not totals.")
    scale = min(_value(cell, stored).scale for cell in cells)
    sheet, values = stored.sheet(cells[0]), [_value(cell, stored, scale) for cell in cells]
    headers, names = [bare(cell.column_label) for cell in cells], [_row_name(cell, stored) for cell in cells]
    shortest, series = min(headers, key=len), [""] * len(cells)
    x_label = sheet.columns[sheet.name_column]
    if all(header.casefold().endswith(shortest.casefold()) for header in headers) and (
        len(set(headers)) == 1 or len({cell[:2] for cell in cells}) > 1
    ):
        labels, measure = names, shortest
        if len(set(names)) < len(names):
            x_label, labels, series = _long_form(cells, stored)
    elif len(set(names)) == 1:
        labels, measure, x_label = headers, names[0], ""
    else:
        labels, series, measure = names, headers, ""  # a whole caption is no name for an axis
        if is_sequence(headers) or all(map(is_period, headers)):
            labels, series, x_label = headers, names, ""
    points = [
        _point(label, value, [cell], stored, name)
        for label, value, cell, name in zip(labels, values, cells, series, strict=True)
    ]
    return Chart(
        form="bar", x_label=x_label, y_label=measure, unit=values[0].unit, scale=scale, points=points
    )


def _long_form(cells: Sequence[Span], stored: Stored) -> tuple[str, list[str], list[str]]:
    """The axis, labels and series of a sheet that has a row for each thing and year."""
    sheet = stored.sheet(cells[0])
    if any(cell[:2] != cells[0][:2] for cell in cells):
        raise VisualError("Two points have the same label.")
    columns = [list(texts) for texts in zip(*(_row(cell, stored) for cell in cells), strict=True)]
    varying = [n for n in sheet.label_columns if len(set(columns[n])) > 1 and n != sheet.locate(cells[0])[1]]
    varying.sort(key=lambda n: not all(map(is_time, columns[n])))
    for n in varying:
        for series in ([""] * len(cells), *(columns[other] for other in varying if other != n)):
            if len(set(zip(columns[n], series, strict=True))) == len(cells):
                return sheet.columns[n], columns[n], series
    raise VisualError("Two points have the same label: chart their sum or mean.")


def scattered(pairs: Sequence[tuple[Span, Span]], stored: Stored) -> Chart:
    if any(up == across or {up.kind, across.kind} != {"cell"} for up, across in pairs):
        raise VisualError("A scatter needs two cells for each point.")
    across, chart = dict(pairs), from_cells([up for up, _ in pairs], stored)
    for point in chart.points:
        up = stored.spans(point.evidence)[0]
        other = across[up]
        point.x = _value(other, stored).number
        point.evidence.append(cite(other, stored.documents[other.source]))
        chart.x_label = other.row_label if other.column_label == up.column_label else other.column_label
    return chart.model_copy(update={"form": "scatter"})


class PickedValue(NamedTuple):
    """A value that a writer found in a sentence or a cell, and what it calls it."""

    span: Span
    label: str
    words: str = ""
    series: str = ""


def labelled(
    picks: Sequence[PickedValue], measure: str, stored: Stored
) -> tuple[Chart, list[tuple[str, str]]]:
    """A chart in the unit that most picks have, and each pick that is left out, with the reason.

    Only the checker can tell that a value is of this measure, so every point awaits its claim.
    """
    if not measure or not all(pick.label for pick in picks):
        raise VisualError("A chart from sentences, or from several tables, needs a measure and labels.")
    readings = [_readings(pick, [each.label for each in picks], stored) for pick in picks]

    def in_unit_of(model: Amount) -> list[Amount | None]:
        return [next((each for each in found if each.shares_unit(model)), None) for found in readings]

    options = (in_unit_of(each) for found in readings for each in found)
    chosen = max(options, key=lambda amounts: sum(map(bool, amounts)), default=[None] * len(picks))
    units = (each.full_unit for each in chosen if each)
    unit = max(units, key=lambda name: ("/" in name, len(name)), default="")
    points, left_out = [], []
    for pick, found, amount in zip(picks, readings, chosen, strict=True):
        if amount:
            value = ChartValue(amount.low, unit, amount.shown, amount.step)
            point = _point(pick.label, value, [pick.span], stored, pick.series)
            points.append(point.model_copy(update={"high": amount.high, "claim": ""}))
        elif found:
            left_out.append((pick.label, f"{found[0].shown} is not in the unit of the others."))
        else:
            wanted = f"does not give it “{pick.words}” as" if pick.words else "does not give it"
            left_out.append((pick.label, f"“{pick.span.text}” {wanted} one number or range."))
    return Chart(form="bar", y_label=measure, unit=unit, points=points), left_out


def _readings(pick: PickedValue, labels: Sequence[str], stored: Stored) -> list[Amount]:
    """The amount that the words name or, with no words, the label's own number in each unit."""
    span, document = pick.span, stored.documents[pick.span.source]
    if pick.words or span.kind == "cell":
        return list(filter(None, [amount_named(pick.words, span, stored)]))
    units = dict.fromkeys(each.unit.name for each in amounts(span, document))
    bound = (amount_for(pick.label, labels, unit, span, document) for unit in units)
    return list(filter(None, (amount_named(each.text, span, stored) for each in bound if each)))


def timeline(named: Sequence[tuple[str, Span]], stored: Stored) -> Chart:
    """Events whose span gives them no one year are left out."""
    points = []
    for label, span in named:
        if span.kind == "cell":
            others = [text for text in _row(span, stored) if text and text != span.text]
            label = label if label in others else next(iter(others), "")
            year = only_year(span)
        else:
            year = year_for(label, span)
        if year is None:
            continue
        value = ChartValue(year.value, "", span.text if span.kind == "cell" else year.text, 1)
        points.append(_point(label, value, [span], stored).model_copy(update={"x": year.value}))
    if len(points) < 3:
        raise VisualError("A timeline needs three events, each named in the words of a span with its year.")
    return Chart(form="timeline", points=sorted(points, key=lambda point: point.value))


def from_query(query: SheetQuery, sheet: Sheet) -> Chart:
    """A bar for each group of the query's result."""
    groups = run_query(query, sheet)
    if not 2 <= len(groups) <= MOST_GROUPS:
        raise VisualError(f"A chart needs from 2 to {MOST_GROUPS} groups, and {query.by} has {len(groups)}.")
    values = [ChartValue.of(group.value) for group in groups]
    points = [
        ChartPoint(
            label=group.label,
            value=value.number,
            shown=value.shown,
            computed=query.how,
            evidence=evidence_for(group, query, sheet),
        )
        for group, value in zip(groups, values, strict=True)
    ]
    unit, scale = values[0].unit, values[0].scale
    return Chart(
        form="bar",
        x_label=query.by,
        y_label=bare(query.of),
        unit=unit,
        scale=scale,
        query=query,
        points=points,
    )


class WorkedValue(NamedTuple):
    """A point whose value code works out from some spans; with the formula "a", one span's own."""

    label: str
    series: str
    formula: str
    spans: Sequence[Span]


def from_formulas(wanted: Sequence[WorkedValue], measure: str, stored: Stored) -> Chart:
    """A chart in which every point awaits the claim that it is this measure of its label."""
    if not measure or not all(each.label for each in wanted):
        raise VisualError("A chart of worked values needs a measure and labels.")
    try:
        values = [worked(each.formula, operand_values(each.spans)) for each in wanted]
    except FormulaError as error:
        raise VisualError(f"A point cannot be worked out: {error}.") from None
    scale = ChartValue.of(max(values, key=lambda value: value.scale)).scale
    points = [
        _point(each.label, ChartValue.of(value, scale), each.spans, stored, each.series).model_copy(
            update={"formula": each.formula, "shown": value.text, "claim": ""}
        )
        for each, value in zip(wanted, values, strict=True)
    ]
    return Chart(
        form="bar", y_label=measure, unit=ChartValue.of(values[0], scale).unit, scale=scale, points=points
    )


def is_sequence(labels: Sequence[str]) -> bool:
    """Whether labels are years, dates or numbers, so that a line between them means something."""
    return all(position_of(label) is not None or label[:4].isdigit() for label in labels)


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
    ordered, series = is_sequence(labels), {point.series for point in chart.points}
    if chart.form not in ("scatter", "timeline"):
        if not chart.unit and all(is_year(point.shown) for point in chart.points):
            raise VisualError("Years have no length to compare: draw a timeline.")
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
        elif all(map(year_in, labels)) and len(set(map(year_in, labels))) == len(set(labels)):
            chart.points.sort(key=lambda point: year_in(point.label) or 0)
        elif len(series) == 1 and (
            chart.points[0].computed or (values[SOURCE_ORDER:] and not _is_grouped(chart))
        ):
            chart.points.sort(key=lambda point: -point.value)
    wide = 0 < WIDE_RANGE.get(chart.form, 0) * min(values) <= max(values)
    chart.log_scale = wide and chart.unit not in LINEAR_UNITS
    if len(series) > MOST_SERIES or (chart.form in ("bar", "range") and len(values) > MOST_BARS):
        raise VisualError(f"A chart can show at most {MOST_SERIES} series, or {MOST_BARS} bars.")
    return chart


def _is_grouped(chart: Chart) -> bool:
    """Whether a ranking would mix kinds of rows. A printed survey seldom labels those by sex and by age."""
    cells = [point.evidence[0] for point in chart.points]
    return len({each.row_group for each in cells}) > 1 or (chart.unit == "%" and bool(cells[0].page))


async def draw(
    context: RunContext,
    section: str,
    figure_id: str,
    chart: Chart,
    stored: Stored,
    claims: Sequence[Claim] = (),
) -> Visual:
    await asyncio.to_thread(check_chart, chart, stored, {claim.id: claim for claim in claims})
    drawing = await asyncio.to_thread(draw_chart, chart)
    # The figure lists one cell for each computed point.
    evidence = [each for point in chart.points for each in point.evidence[: 1 if point.computed else None]]
    sources = {each.source for each in evidence}
    caption, unit = _caption(context.language, chart, stored), f" ({chart.unit})"
    figure = Figure(
        id=figure_id,
        section=section,
        kind="chart",
        file=save(context.folder, f"{figure_id}.svg", drawing.encode()),
        caption=caption,
        alt=f"{caption}{unit if chart.unit and unit not in caption else ''}: {_listing(chart)}",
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
    if chart.query:
        return caption_of(chart.query, language)
    parts: Sequence[str] = [
        title.rstrip(".。"),
        # Bars have no axis on which to name a table's corner, which may say what the table is of.
        chart.x_label if chart.form == "bar" and len(term_set(chart.x_label) - term_set(title)) > 2 else "",
        "" if term_set(chart.y_label) <= term_set(title) else chart.y_label,
    ]
    return ": ".join(filter(None, parts))


def caption_of(query: SheetQuery, language: str) -> str:
    if language == "en" or query.how not in ("sum", "mean") or query.where:
        return described(query)
    grouped = localised(language, "grouped", measure=bare(query.of), group=query.by)
    return f"{grouped} ({localised(language, query.how)})"


def _listing(chart: Chart) -> str:
    return "; ".join(" ".join(filter(None, (p.label, p.series, p.shown))) for p in chart.points[:12])
