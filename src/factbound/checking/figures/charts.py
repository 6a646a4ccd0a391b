"""A chart is true if each point's value, label, series, year and unit are its evidence's."""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import combinations
from statistics import median

from factbound.checking.figures.amounts import Amount, amount_for, amount_named, only_year, year_for
from factbound.checking.figures.sheets import (
    MismatchError,
    Sheet,
    Stored,
    Value,
    bare,
    check_claim,
    groups_of,
    is_missing,
    is_sum,
    is_year,
)
from factbound.checking.quantities import parse_quantity
from factbound.checking.statements import cell_claim
from factbound.checking.wording import folded, term_set
from factbound.core.claims import Claim
from factbound.core.documents import Span
from factbound.core.figures import Chart, ChartPoint

# Series with no stated unit, and this far apart, are taken to measure different things.
UNLIKE_SERIES = 30


def check_chart(chart: Chart, stored: Stored, claims: Mapping[str, Claim] | None = None) -> None:
    names = [(point.label, point.series) for point in chart.points]
    if len(names) < 2 or len(set(names)) < len(names):
        raise MismatchError("A chart needs several points, each with a label of its own.")
    if len({bool(series) for _, series in names}) > 1:
        raise MismatchError("Some points name their series, and some do not.")
    cited = [stored.spans(point.evidence) for point in chart.points]
    claimed = _claimed(chart, cited, stored, claims or {})
    values = []
    for place, (point, spans) in enumerate(zip(chart.points, cited, strict=True)):
        if amount := claimed.get(place):
            value = Value(amount.low, chart.unit, amount.shown, amount.step)
        else:
            value = _stated(chart, point, spans, stored)
        if point.high != (amount.high if amount else None) or (point.high and chart.form != "range"):
            raise MismatchError(f"The source gives {value.shown} for {point.label}.")
        if value.unit != chart.unit:
            units = f"“{value.unit or 'no unit'}”, on an axis in “{chart.unit or 'no unit'}”"
            raise MismatchError(f"Mixed units: {point.label} is in {units}.")
        if not math.isclose(point.value, value.number) or point.shown not in ("", value.shown):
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
        if not point.claim:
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


def computed(how: str, values: Sequence[Value]) -> Value:
    if len(units := {value.unit for value in values}) != 1:
        raise MismatchError(f"Mixed units cannot be added up: {', '.join(sorted(units))}.")
    step = min(value.step for value in values) / (10 if how == "mean" else 1)
    number = math.fsum(value.number for value in values) / (len(values) if how == "mean" else 1)
    decimals = max(-round(math.log10(step)), 0) if step else 0
    return Value(number, units.pop(), f"{number:,.{min(decimals, 6)}f}", step)


def position_of(label: str) -> float | None:
    """Where a label that is a year or a number lies on an axis."""
    number = parse_quantity(label)
    return number.value if number and number.text == label.strip() and not number.spelt else None


def _stated(chart: Chart, point: ChartPoint, spans: list[Span], stored: Stored) -> Value:
    if not spans or (len(spans) > 1 + (chart.form == "scatter") and not point.computed):
        raise MismatchError(f"{point.label} does not refer to one cell or sentence.")
    span = spans[0]
    if point.computed:
        return _recomputed(chart, point, spans, stored)
    if chart.form == "timeline":
        return _year(point, span, stored)
    if span.kind != "cell":
        labels = [each.label for each in chart.points]
        document = stored.documents[span.source]
        number = amount_for(point.label, labels, chart.unit, span, document)
        if number is None or point.series:
            raise MismatchError(f"“{span.text}” gives {point.label} no one number in this unit.")
        return Value(number.value, number.unit.name, number.text, number.step)
    sheet = stored.sheet(span)
    if not (value := sheet.value(*sheet.locate(span))):
        raise MismatchError(f"The cell “{span.text}” is not one number.")
    _check_names(chart, point, sheet, span)
    return value


def _year(point: ChartPoint, span: Span, stored: Stored) -> Value:
    if span.kind == "cell":
        sheet = stored.sheet(span)
        year = only_year(span) if point.label in map(bare, sheet.rows[sheet.locate(span)[0]]) else None
    else:
        year = year_for(point.label, span)
    if year is None:
        raise MismatchError(f"“{span.text}” gives no one year for “{point.label}”.")
    return Value(year.value, "", span.text if span.kind == "cell" else year.text, 1)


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


def _recomputed(chart: Chart, point: ChartPoint, spans: list[Span], stored: Stored) -> Value:
    if any(span.kind != "cell" or span[:2] != spans[0][:2] for span in spans):
        raise MismatchError(f"{point.label} is not computed from one table.")
    sheet = stored.sheet(spans[0])
    column = sheet.locate(spans[0])[1]
    if chart.x_label not in sheet.columns or chart.y_label != bare(sheet.columns[column]) or point.series:
        raise MismatchError(f"{point.label} is computed from other columns than the chart names.")
    by, group = sheet.columns.index(chart.x_label), folded(point.label)
    rows = [
        number
        for number, row in enumerate(sheet.rows)
        if group in groups_of(row[by]) and number not in sheet.total_rows and not is_missing(row[column])
    ]
    values = [value for row in rows if (value := sheet.value(row, column))]
    if [sheet.locate(span) for span in spans] != [(row, column) for row in rows] or len(values) < len(rows):
        raise MismatchError(f"The {point.computed} for {point.label} is not over exactly its rows.")
    return computed(point.computed or "", values)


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


def _check_totals(chart: Chart, cited: list[list[Span]], values: list[Value], stored: Stored) -> None:
    cells = [spans[0] for point, spans in zip(chart.points, cited, strict=True) if not point.computed]
    if totals := totals_among([span for span in cells if span.kind == "cell"], stored):
        raise MismatchError(f"{totals[0].text} is a total, charted beside its parts.")
    if chart.form in ("bar", "share") and all(spans[0].kind != "cell" for spans in cited):
        whole, *parts = sorted(values, reverse=True)
        if is_sum(whole, parts) or any("total" in folded(point.label).split() for point in chart.points):
            raise MismatchError(f"{whole.shown} is a total, charted beside its parts.")


def totals_among(cells: Sequence[Span], stored: Stored) -> list[Span]:
    """The cells that are totals of others among them."""
    sheets = [(cell, stored.sheet(cell)) for cell in cells]
    in_rows = [cell for cell, sheet in sheets if sheet.locate(cell)[0] in sheet.total_rows]
    in_columns = [cell for cell, sheet in sheets if sheet.locate(cell)[1] in sheet.total_columns]
    return [cell for totals in (in_rows, in_columns) if len(totals) < len(cells) for cell in totals]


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
