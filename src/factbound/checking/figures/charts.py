"""A chart is true if each point's value, label, series, year and unit are its evidence's."""

import math
import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import combinations
from statistics import median

from factbound.checking.figures.amounts import Amount, amount_for, amount_named, only_year, year_for
from factbound.checking.figures.formulas import FormulaError, operand_values, worked
from factbound.checking.figures.queries import run_query
from factbound.checking.figures.sheets import (
    ChartValue,
    MismatchError,
    Sheet,
    Stored,
    bare,
    check_claim,
    is_sum,
    is_year,
)
from factbound.checking.quantities import find_quantities, parse_quantity
from factbound.checking.statements import cell_claim
from factbound.checking.wording import folded, term_set
from factbound.core.claims import Claim
from factbound.core.documents import Span
from factbound.core.figures import Chart, ChartPoint, SheetQuery

# Series with no stated unit, and this far apart, are taken to measure different things.
UNLIKE_SERIES = 30
PERIODS = {"month": r"\d{4}-\d\d", "year": r"\d{4}"}


def check_chart(chart: Chart, stored: Stored, claims: Mapping[str, Claim] | None = None) -> None:
    names = [(point.label, point.series) for point in chart.points]
    if len(names) < 2 or len(set(names)) < len(names):
        raise MismatchError("A chart needs several points, each with a label of its own.")
    if len({bool(series) for _, series in names}) > 1:
        raise MismatchError("Some points name their series, and some do not.")
    cited = [stored.spans(point.evidence) for point in chart.points]
    claimed = _claimed(chart, cited, stored, claims or {})
    results = _queried(chart, cited, stored) if any(point.computed for point in chart.points) else {}
    values = []
    for place, (point, spans) in enumerate(zip(chart.points, cited, strict=True)):
        if amount := claimed.get(place):
            value = ChartValue(amount.low, chart.unit, amount.shown, amount.step)
        elif point.formula:
            value = _worked(chart, point, spans, claims or {})
        else:
            value = results[folded(point.label)] if results else _stated(chart, point, spans, stored)
        if spans[0].value and not point.evidence[0].value:
            value = _as_in_format_1(chart, point, value)
        if point.high != (amount.high if amount else None) or (point.high and chart.form != "range"):
            raise MismatchError(f"The source gives {value.shown} for {point.label}.")
        if value.unit != chart.unit:
            units = f"“{value.unit or 'no unit'}”, on an axis in “{chart.unit or 'no unit'}”"
            raise MismatchError(f"Mixed units: {point.label} is in {units}.")
        # Stored runs give a sum with more decimals, which are zeros.
        shown = re.sub(r"\.0+\b", "", point.shown) if point.formula else point.shown
        if not math.isclose(point.value, value.number) or not {"", value.shown} & {point.shown, shown}:
            raise MismatchError(f"The source gives {value.shown} for {point.label}.")
        _check_position(chart, point, spans, stored)
        values.append(value)
    if chart.form != "timeline":
        _check_totals(chart, cited, values, stored)
        _check_axis(chart)


def point_claim(chart: Chart, point: ChartPoint) -> str:
    return cell_claim(", ".join(filter(None, (point.label, point.series))), chart.y_label, point.shown)


def _claimed(
    chart: Chart, cited: list[list[Span]], stored: Stored, claims: Mapping[str, Claim]
) -> dict[int, Amount]:
    """The amounts of the points that a writer labelled, by their places."""
    amounts, labels = {}, [point.label for point in chart.points]
    for place, (point, spans) in enumerate(zip(chart.points, cited, strict=True)):
        if not point.claim or point.formula:
            continue
        check_claim(point.claim, point_claim(chart, point), claims)
        if len(spans) != 1 or point.computed or not (amount := amount_named(point.shown, spans[0], stored)):
            raise MismatchError(f"The source does not give {point.shown} for {point.label}.")
        # Where the rules can tell whose number is whose, they overrule the claim.
        if spans[0].kind != "cell" and not point.series and amount.high is None:
            document = stored.documents[spans[0].source]
            bound = amount_for(point.label, labels, amount.unit.name, spans[0], document)
            if bound and bound.value != amount.low:
                raise MismatchError(f"The source gives {bound.text} for {point.label}.")
        amounts[place] = amount
    units = [name for each in amounts.values() for name in (each.full_unit, each.unit.name)]
    alike = all(one.shares_unit(other) for one, other in combinations(amounts.values(), 2))
    if amounts and not (alike and chart.unit in units):
        named = dict.fromkeys(unit or "no unit" for unit in [chart.unit, *units])
        raise MismatchError(f"Mixed units: {', '.join(named)}.")
    return amounts


def _as_in_format_1(chart: Chart, point: ChartPoint, value: ChartValue) -> ChartValue:
    """Format 1 charted a cell's printed number, with no scale from its table, and named units otherwise."""
    if point.computed:
        return value._replace(unit=chart.unit, shown=point.shown)
    printed = point.evidence[0].quote
    numbers = [each.value for language in ("en", "de") for each in find_quantities(printed, language)]
    number = point.value if point.value in numbers else value.number
    return ChartValue(
        number, chart.unit, point.shown if point.claim or point.shown in printed else printed, value.step
    )


def _queried(chart: Chart, cited: list[list[Span]], stored: Stored) -> dict[str, ChartValue]:
    """The result of a computed chart's query, by folded label. The chart must show all of it."""
    how = chart.points[0].computed
    if not how or not all(cited) or any(point.computed != how or point.series for point in chart.points):
        raise MismatchError("The points are not all computed alike.")
    cell, sheet = cited[0][0], stored.sheet(cited[0][0])
    # Format 1 kept no query: its labels say what was computed.
    period = next((name for name, form in PERIODS.items() if re.fullmatch(form, chart.points[0].label)), "")
    fields = {"how": how, "of": cell.column_label, "by": chart.x_label, "period": period}
    query = chart.query or SheetQuery.model_validate({"source": cell.source, "block": cell.block} | fields)
    if (how, chart.x_label, chart.y_label) != (query.how, query.by, bare(query.of)):
        raise MismatchError("The points are computed from other columns than the chart names.")
    scale = chart.scale if chart.query else None
    results = {folded(group.label): ChartValue.of(group.value, scale) for group in run_query(query, sheet)}
    if results.keys() != {folded(point.label) for point in chart.points}:
        raise MismatchError(f"The chart does not show exactly the groups of {query.by}.")
    return results


def _worked(chart: Chart, point: ChartPoint, spans: list[Span], claims: Mapping[str, Claim]) -> ChartValue:
    """Code works out the value again. That it is of this measure and label is the claim's to say."""
    check_claim(point.claim, point_claim(chart, point), claims)
    try:
        value = worked(point.formula, operand_values(spans))
    except FormulaError as error:
        raise MismatchError(f"{point.label} cannot be worked out: {error}.") from None
    return ChartValue.of(value, chart.scale)._replace(shown=value.text)


def position_of(label: str) -> float | None:
    """Where a label that is a year or a number lies on an axis."""
    number = parse_quantity(label)
    return number.value if number and number.text == label.strip() and not number.spelt else None


def _stated(chart: Chart, point: ChartPoint, spans: list[Span], stored: Stored) -> ChartValue:
    if not spans or (len(spans) > 1 + (chart.form == "scatter")):
        raise MismatchError(f"{point.label} does not refer to one cell or sentence.")
    span = spans[0]
    if chart.form == "timeline":
        return _year(point, span, stored)
    if span.kind != "cell":
        labels = [each.label for each in chart.points]
        document = stored.documents[span.source]
        number = amount_for(point.label, labels, chart.unit, span, document)
        if number is None or point.series:
            raise MismatchError(f"“{span.text}” gives {point.label} no one number in this unit.")
        return ChartValue(number.value, number.unit.name, number.text, number.step)
    sheet = stored.sheet(span)
    if not (value := sheet.value(*sheet.locate(span), chart.scale)):
        raise MismatchError(f"The cell “{span.text}” is not one number.")
    _check_names(chart, point, sheet, span)
    return value


def _year(point: ChartPoint, span: Span, stored: Stored) -> ChartValue:
    if span.kind == "cell":
        sheet = stored.sheet(span)
        year = only_year(span) if point.label in map(bare, sheet.rows[sheet.locate(span)[0]]) else None
    else:
        year = year_for(point.label, span)
    if year is None:
        raise MismatchError(f"“{span.text}” gives no one year for “{point.label}”.")
    return ChartValue(year.value, "", span.text if span.kind == "cell" else year.text, 1)


def _check_names(chart: Chart, point: ChartPoint, sheet: Sheet, span: Span) -> None:
    """Label, series and measure must all be the cell's, and between them name its row and its column."""
    row, column = sheet.locate(span)
    header = bare(sheet.columns[column])
    beside = [bare(text) for number, text in enumerate(sheet.rows[row]) if number != column]
    labelling = [n for n, label in enumerate(sheet.columns) if label and label == chart.x_label]
    labels = (
        [bare(sheet.rows[row][n]) for n in labelling] if labelling and chart.form != "scatter" else beside
    )
    if point.label not in (*labels, header) or point.series not in ("", header, *beside):
        raise MismatchError(
            f"{span.text} belongs to {span.row_label} and {span.column_label}, not {point.label}."
        )
    names = (point.label, point.series)
    if header and header not in names:
        measures = [header]
    elif not any(name and name in beside for name in names):
        measures = beside
    else:
        measures = ["", bare(sheet.title)]
    if not any(_shortens(chart.y_label, measure) for measure in measures):
        raise MismatchError(f"{span.text} measures {next(filter(None, measures))}, not {chart.y_label}.")


def _shortens(name: str, header: str) -> bool:
    """Whether a measure's name is a header, or the header without a qualifier such as "mean"."""
    return name == header or (
        bool(name) and folded(header).endswith(f" {folded(name)}") and bool(term_set(name))
    )


def _check_position(chart: Chart, point: ChartPoint, spans: list[Span], stored: Stored) -> None:
    if chart.form == "scatter":
        if len(spans) != 2 or any(span.kind != "cell" or span[:2] != spans[0][:2] for span in spans):
            raise MismatchError(f"{point.label} needs two cells of one table.")
        sheet = stored.sheet(spans[0])
        (row, column), (x_row, x_column) = map(sheet.locate, spans)
        header = (
            sheet.columns[x_column] if row == x_row else sheet.rows[x_row][0] if column == x_column else None
        )
        across = sheet.value(x_row, x_column)
        right = across is not None and header == chart.x_label and point.x == across.number
    else:
        right = point.x in (None, point.value if chart.form == "timeline" else position_of(point.label))
    if not right:
        raise MismatchError(f"{point.label} is not where its source puts it on the horizontal axis.")


def _check_totals(chart: Chart, cited: list[list[Span]], values: list[ChartValue], stored: Stored) -> None:
    cells = [
        spans[0]
        for point, spans in zip(chart.points, cited, strict=True)
        if not (point.computed or point.formula)
    ]
    if totals := totals_among([span for span in cells if span.kind == "cell"], stored):
        raise MismatchError(f"{totals[0].text} is a total, charted beside its parts.")
    if chart.form in ("bar", "share") and all(spans[0].kind != "cell" for spans in cited):
        whole, *parts = sorted(values, reverse=True)
        if is_sum(whole, parts) or any("total" in folded(point.label).split() for point in chart.points):
            raise MismatchError(f"{whole.shown} is a total, charted beside its parts.")


def totals_among(cells: Sequence[Span], stored: Stored) -> list[Span]:
    """The cells that are totals of others among them, from the same table."""
    sheets = [(cell, stored.sheet(cell)) for cell in cells]
    in_rows = [cell for cell, sheet in sheets if sheet.locate(cell)[0] in sheet.total_rows]
    in_columns = [cell for cell, sheet in sheets if sheet.locate(cell)[1] in sheet.total_columns]
    return [
        total
        for totals in (in_rows, in_columns)
        for total in totals
        if any(cell[:2] == total[:2] and cell not in totals for cell in cells)
    ]


def _check_axis(chart: Chart) -> None:
    series = defaultdict(list)
    for point in chart.points:
        series[point.series].append(abs(point.value))
    if len(series) > 1 and not chart.unit and not all(map(is_year, series)):
        sizes = sorted(map(median, series.values()))
        if any("_" in name for name in series) or sizes[-1] > sizes[0] * UNLIKE_SERIES:
            raise MismatchError("The series state no unit, and may not share one.")
    lowest = min(point.value for point in chart.points)
    if (chart.log_scale and lowest <= 0) or (chart.form == "share" and (lowest < 0 or len(series) > 1)):
        raise MismatchError(
            f"These values cannot be drawn {'on a log scale' if chart.log_scale else 'as shares'}."
        )
    if chart.form == "share" and chart.unit == "%" and sum(point.value for point in chart.points) > 102:
        raise MismatchError("The shares add up to more than 100%.")
