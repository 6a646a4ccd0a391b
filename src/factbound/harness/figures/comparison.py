"""The table and charts that answer a question itself: its measures, for its things and years.

A question about a sheet's rows is answered by its query instead.
"""

import asyncio
import re
from collections.abc import Sequence
from contextlib import suppress
from itertools import product

from factbound.agent.queries import MOST_GROUPS, evidence_for, queries_in
from factbound.checking.figures.charts import point_claim
from factbound.checking.figures.formulas import operand_values, written
from factbound.checking.figures.queries import described, run_query
from factbound.checking.figures.sheets import MismatchError, Sheet, Stored
from factbound.checking.statements import cell_claim
from factbound.core.claims import Claim, Verdict, cite
from factbound.core.figures import NOT_FOUND_CELL, Cell, ReportTable, SheetQuery
from factbound.core.report import SUMMARY
from factbound.harness.context import RunContext
from factbound.harness.figures import charts
from factbound.harness.figures.series import (
    Datum,
    Series,
    asks_over_time,
    cells_of,
    is_stated,
    series_in,
    things_of,
    titled_series,
)
from factbound.harness.figures.visual import Visual, VisualError

CHARTS_IN_AN_ESSAY = 3  # whose writers draw their own
LEAST_POINTS = 3
MOST_COLUMNS = 6  # of years; more go down the rows
ONE_AXIS = 8  # measures within this factor of each other share a chart


async def answering_visuals(context: RunContext) -> list[Visual]:
    """A table and then charts, or nothing if no table of the sources answers the question."""
    things = await things_of(context)
    documents = [document for each in things.values() for document in each]
    stored = Stored({document.source.id: document for document in documents})
    for query, sheet in await asyncio.to_thread(queries_in, context.question, documents):
        return await _of_query(context, query, sheet, stored)
    found = await asyncio.to_thread(series_in, context.question, things)
    found = found or titled_series(context.question, documents)
    if sum(len(series.years) for series in found) < 2:
        return []
    lengths = {datum.period.months for series in found for datum in series.years.values()}
    side_by_side = bool(found[0].thing) and (len(lengths) > 1 or not asks_over_time(context.question))
    visuals = [series_table(_latest(found) if side_by_side else found, stored)]
    most = CHARTS_IN_AN_ESSAY if context.writing_models else None
    for number, together in enumerate(_chart_groups(found, side_by_side, stored)[:most], 1):
        with suppress(VisualError, MismatchError):  # the table has the values
            visuals.append(await _chart(context, f"{SUMMARY}-f{number}", together, stored))
    return visuals


def _latest(found: Sequence[Series]) -> list[Series]:
    """Each series with only the last year that its thing has."""
    last = dict(sorted((series.thing, year) for series in found for year in series.years))
    return [
        each._replace(years={year: datum for year, datum in each.years.items() if year == last[each.thing]})
        for each in found
    ]


def _claim(name: str, text: str, datum: Datum, stored: Stored) -> Claim:
    evidence = [cite(cell, stored.documents[cell.source]) for cell in datum.cells]
    section = name.partition("-")[0]
    claim = Claim(id=name, section=section, text=text, verdict=Verdict.SUPPORTED, evidence=evidence)
    claim.reason = "it is the source's own cell"
    if datum.cells[1:]:
        claim.verdict, claim.reason = Verdict.ANALYSIS, "code worked it out from the source's cells"
        claim.workings = [written(datum.formula, [value.text for value in operand_values(datum.cells)])]
    return claim


def series_table(found: Sequence[Series], stored: Stored, section: str = SUMMARY) -> Visual:
    """Years across, or down if they are many. With one year for each thing, whichever are fewer across."""
    places: dict[tuple[str, ...], Datum | None] = {}
    data = sorted(((y, s, d) for s in found for y, d in s.years.items()), key=lambda each: each[0])
    if found[0].thing and all(len(series.years) <= 1 for series in found):
        own = {(series.thing, series.measure): f"{series.thing}, {d.dated(year)}" for year, series, d in data}
        usual = {thing: name for (thing, _), name in own.items()}
        for series in found:
            name = own.get(series[:2]) or usual.get(series.thing, series.thing)
            places[name, series.measure] = next(iter(series.years.values()), None)
        turned = len(found) > len({series.thing for series in found}) ** 2
    else:
        periods = dict.fromkeys(datum.dated(year) for year, _, datum in data)
        for series in found:
            name = ", ".join(filter(None, (series.measure, series.thing)))
            dated = {datum.dated(year): datum for year, datum in series.years.items()}
            places |= {(name, period): dated.get(period) for period in periods}
        turned = len(periods) > MOST_COLUMNS
    places = {names[::-1] if turned else names: datum for names, datum in places.items()}
    rows, columns = (list(dict.fromkeys(names)) for names in zip(*places, strict=True))
    table_id, claims, cells = f"{section}-x1", [], dict[tuple[str, str], Cell]()
    for row, column in product(rows, columns):
        cells[row, column] = Cell(text=NOT_FOUND_CELL)
        if datum := places.get((row, column)):
            name, value = f"{table_id}-r{rows.index(row) + 1}c{columns.index(column) + 1}", datum.value
            claims.append(_claim(name, cell_claim(row, column, value.text), datum, stored))
            cells[row, column] = Cell(text=value.text, value=value, evidence=claims[-1].evidence, claim=name)
    table = ReportTable(
        id=table_id,
        section=section,
        caption=_caption(found, stored),
        columns=["", *columns],
        rows=[[Cell(text=row), *(cells[row, column] for column in columns)] for row in rows],
    )
    return Visual(table=table, claims=claims, text=table.caption)


def _measures(found: Sequence[Series]) -> str:
    return ", ".join(dict.fromkeys(series.measure for series in found))


def _caption(found: Sequence[Series], stored: Stored) -> str:
    """Labels name the periods where these differ between things, or are parts of years."""
    years = sorted({year for series in found for year in series.years})
    cell = next(datum.cells[0] for series in found for datum in series.years.values())
    source = stored.documents[cell.source].source
    whose = (
        ""
        if found[0].thing
        else source.subject
        if source.period
        else cell.lead_in.rstrip(".:") or source.title
    )
    period = "–".join(map(str, dict.fromkeys((years[0], years[-1]))))
    dated = len(years) == 1 or any(len(series.years) > 1 for series in found)
    dated &= not any(datum.period.months for series in found for datum in series.years.values())
    return ": ".join(filter(None, (whose, _measures(found) + f", {period}" * dated)))


def _chart_groups(found: Sequence[Series], side_by_side: bool, stored: Stored) -> list[list[Series]]:
    """The series that share each chart.

    From periodic reports, those of one measure, or rates that were asked for together, such as margins.
    From other tables, those of like size.
    """
    periodic = all(stored.documents[cell.source].source.period for cell in cells_of(found))

    def together(one: Series, other: Series) -> bool:
        (unit, size), (other_unit, other_size) = _axis(one), _axis(other)
        if not periodic:
            return bool(unit) and unit == other_unit and 1 / ONE_AXIS <= size / other_size <= ONE_AXIS
        rates = one.asked == other.asked and unit == other_unit == "%" and (side_by_side or not one.thing)
        return rates or one.measure == other.measure

    groups: list[list[Series]] = []
    for series in found:
        if (group := next((g for g in groups if any(together(each, series) for each in g)), None)) is None:
            groups.append(group := [])
        group.append(series)
    # Two things' one measure says more over its years than as two bars.
    return [_latest(each) if side_by_side and len(each) >= LEAST_POINTS else each for each in groups]


def _axis(series: Series) -> tuple[str, float]:
    values = [datum.value for datum in series.years.values()]
    return (values[0].unit, max(abs(value.amount) for value in values) or 1) if values else ("", 1)


def _loses_a_year(series: Series, stored: Stored) -> bool:
    """Whether its line in the source has a year's cell with digits but no value, such as "> 40"."""
    first, *others = (datum.cells[0] for datum in series.years.values())
    if not others or first[:2] != others[-1][:2] or not is_stated(series):
        return False
    sheet = stored.sheet(first)
    (row, column), (last_row, _) = sheet.locate(first), sheet.locate(others[-1])
    line = (
        [(row, n) for n in range(1, len(sheet.columns))]
        if row == last_row
        else [(n, column) for n in range(len(sheet.rows))]
    )
    return any(re.search(r"\d", sheet.rows[r][c]) and not sheet.cell_value(r, c) for r, c in line)


async def _chart(context: RunContext, figure_id: str, found: Sequence[Series], stored: Stored) -> Visual:
    over_time = not found[0].thing or any(len(series.years) > 1 for series in found)
    several = len({series.measure for series in found}) > 1
    wanted = [
        charts.WorkedValue(
            datum.dated(year), series.thing or series.measure * several, datum.formula, datum.cells
        )
        if over_time
        else charts.WorkedValue(
            f"{series.thing}, {datum.dated(year)}", series.measure * several, datum.formula, datum.cells
        )
        for series in found
        for year, datum in series.years.items()
    ]
    if len({datum.period.months for series in found for datum in series.years.values()}) > 1:
        raise VisualError("Its periods differ in length.")
    if len(wanted) < LEAST_POINTS or not all(
        each.years and not _loses_a_year(each, stored) for each in found
    ):
        raise VisualError("It would have too few points, or lack one.")
    chart = charts.from_formulas(wanted, _measures(found), stored)
    # Things keep one order in every chart, the table's.
    chart = charts.styled(chart, "line") if over_time else chart
    if chart.form == "line":  # and so one colour
        order = [each.series for each in wanted]
        chart.points.sort(key=lambda point: order.index(point.series))
    claims = []
    for number, point in enumerate(chart.points, 1):
        point.claim = f"{figure_id}-p{number}"
        datum = Datum(tuple(stored.spans(point.evidence)), point.formula)
        claims.append(_claim(point.claim, point_claim(chart, point), datum, stored))
    visual = await charts.draw(context, SUMMARY, figure_id, chart, stored, claims)
    assert visual.figure
    visual.figure.caption = _caption(found, stored)
    return visual


async def _of_query(context: RunContext, query: SheetQuery, sheet: Sheet, stored: Stored) -> list[Visual]:
    try:
        groups = await asyncio.to_thread(run_query, query, sheet)
    except MismatchError as error:
        context.gaps.add(f"{described(query)}: {error}")
        return []
    if not 0 < len(groups) <= 5 * MOST_GROUPS:
        context.gaps.add(f"{described(query)}: there are {len(groups):,} groups of rows.")
        return []
    in_time = charts.is_sequence([group.label for group in groups])
    rows = [
        [
            Cell(text=group.label or described(query)),
            Cell(text=group.value.text, value=group.value, evidence=evidence_for(group, query, sheet)),
            Cell(text=f"{group.size:,}"),
        ]
        for group in sorted(groups, key=lambda group: group.label if in_time else -group.value.amount)
    ]
    columns = [query.by, described(query.model_copy(update={"by": "", "where": []})), "Rows"]
    table = ReportTable(
        id=f"{SUMMARY}-x1", section=SUMMARY, caption=described(query), columns=columns, rows=rows, query=query
    )
    visuals = [Visual(table=table, text=table.caption)]
    if 3 <= len(groups) <= MOST_GROUPS:
        chart = charts.styled(await asyncio.to_thread(charts.from_query, query, sheet), "line")
        visuals.append(await charts.draw(context, SUMMARY, f"{SUMMARY}-f1", chart, stored))
    return visuals
