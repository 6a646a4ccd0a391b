"""The table and charts that answer a question itself: its measures, for its things and years.

The cells are found as `extract` finds them. A question about a sheet's rows is answered by its query instead.
"""

import asyncio
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

from factbound.agent.queries import CHANGE, MOST_GROUPS, evidence_for, queries_in
from factbound.checking.figures.charts import point_claim
from factbound.checking.figures.queries import described, run_query
from factbound.checking.figures.sheets import MismatchError, Sheet, Stored, bare
from factbound.checking.statements import cell_claim
from factbound.checking.wording import term_set
from factbound.core.claims import Claim, Evidence, Verdict, cite
from factbound.core.documents import Document, Source, Span, Table
from factbound.core.figures import NOT_FOUND_CELL, Cell, ReportTable, SheetQuery
from factbound.core.report import SUMMARY
from factbound.harness.context import RunContext
from factbound.harness.extraction import year_of_source
from factbound.harness.figures import charts
from factbound.harness.figures.visual import Visual, VisualError
from factbound.retrieval.cells import best_cell, has_years, series_of, year_of
from factbound.retrieval.relevance import BEARS_ON
from factbound.retrieval.scope import Identities

MOST_THINGS, MOST_DOCUMENTS, MOST_MEASURES, MOST_CHARTS = 6, 4, 8, 3
FEW_TABLES, MOST_YEARS = 3, 60
LONGEST_MEASURE = 6  # words
MOST_COLUMNS = 6  # of years; more go down the rows
COMPARING = r"compar\w+|differ\w*|gr[eo]w\w*|develop(?:ed)?|evolved?|r[io]sen?|f[ae]ll(?:en)?"
ONE_AXIS = 8  # measures within this factor of each other share a chart


class Series(NamedTuple):
    thing: str  # empty where the question is about one
    measure: str
    cells: dict[int, Span]  # by year
    asked: str = ""  # the measure in the question's words


async def answering_visuals(context: RunContext) -> list[Visual]:
    """A table and then charts, or nothing if no table of the sources answers the question."""
    things = await _things(context)
    documents = [document for each in things.values() for document in each]
    stored = Stored({document.source.id: document for document in documents})
    for query, sheet in await asyncio.to_thread(queries_in, context.question, documents):
        return await _of_query(context, query, sheet, stored)
    found = await asyncio.to_thread(_series, context.question, things)
    found = found or _titled_series(context.question, documents)
    if sum(len(series.cells) for series in found) < 2:
        return []
    visuals = [_table(found, stored)]
    for number, (measure, together) in enumerate(list(_chart_groups(found))[:MOST_CHARTS], 1):
        try:
            visuals.append(await _chart(context, f"{SUMMARY}-f{number}", measure, together, stored))
        except (VisualError, MismatchError):
            continue  # the table has the values
    return visuals


async def named_series(context: RunContext) -> list[Series]:
    """The measures that the question names, for each of its things whose tables have them."""
    found = await asyncio.to_thread(_series, context.question, await _things(context))
    return [series for series in found if series.cells]


async def _things(context: RunContext) -> dict[str, list[Document]]:
    """The documents of each subject that the question names or, failing that, those that its search found."""
    sources = [source for source in await context.corpus.sources() if source.subject and source.period]
    named = Identities(sources).scope(context.question).named
    chosen = [source for source in sources if source.id in named]
    if not chosen:
        (passages,) = await context.search([context.question])
        found = [each.source for n, each in enumerate(passages) if each.score >= BEARS_ON or n < 3]
        chosen = list(dict.fromkeys(found))
    # Only reports on a period are things to compare. Other documents are read together.
    groups: dict[str, list[Source]] = defaultdict(list)
    for source in sorted(
        chosen, key=lambda source: -(year_of_source(source) or 0) if source in sources else 0
    ):
        groups[source.subject.casefold() if source in sources else ""].append(source)
    if len(groups) > MOST_THINGS:
        return {}
    groups = {name: each for name, each in groups.items() if name} or groups
    return {
        each[0].subject if name else "": [await context.document(s.id) for s in each[:MOST_DOCUMENTS]]
        for name, each in sorted(groups.items())
    }


def _series(question: str, things: dict[str, list[Document]]) -> list[Series]:
    things = {name: dated for name, each in things.items() if (dated := list(filter(has_years, each)))}
    years = sorted(set(map(int, re.findall(r"(?<!\d)(?:19|20)\d\d(?!\d)", question))))
    over_time = len(things) == 1 or len(years) > 1 or bool(re.search(CHANGE, question))
    first = years[0] if len(years) > 1 or re.search(r"(?i)\b(?:since|from) \d", question) else 0
    last = years[-1] if years[1:] or (years and not first) else 9999
    found = []
    for measure in _measures(question, [document for each in things.values() for document in each]):
        for thing, documents in things.items():
            cells = {
                y: c
                for y, c in sorted(_by_year(measure, documents, merged=bool(thing)).items())
                if first <= y <= last
            }
            latest = [year for year in list(cells)[-1:] if not years or year == last]
            found.append(
                Series(
                    thing, measure, cells if over_time else {year: cells[year] for year in latest}, measure
                )
            )
    found = [each for each in found if any(other.cells for other in found if other.measure == each.measure)]
    if len(things) > 1:
        return found
    # Of one thing, a measure goes by its source's own name, and needs several years.
    named = [
        each._replace(thing="", measure=_unshouted(_name(each), each.thing))
        for each in found
        if len(each.cells) > 1
    ]
    return list({each.measure: each for each in named}.values())


def _titled_series(question: str, documents: Sequence[Document]) -> list[Series]:
    """For a question about change: the columns of a short document's table of years, whose title it names."""
    asked = term_set(re.sub(CHANGE, " ", question)) if re.search(rf"{CHANGE}|\d{{4}}", question) else set()
    for document in documents:
        tables = [n for n, block in enumerate(document.blocks) if isinstance(block, Table)]
        for sheet in (Sheet(document, number) for number in tables if len(tables) <= FEW_TABLES):
            if not asked & term_set(" ".join([sheet.title, *sheet.columns[1:]])) or sheet.rows[MOST_YEARS:]:
                continue
            columns = zip(
                *(document.row_spans(sheet.block, row) for row in range(len(sheet.rows))), strict=True
            )
            found = [
                Series("", bare(cells[0].column_label), by_year)
                for cells in columns
                if len(by_year := {year: cell for cell in cells if (year := year_of(cell))}) == len(cells) > 2
            ]
            if found:
                return ([each for each in found if asked & term_set(each.measure)] or found)[:MOST_MEASURES]
    return []


def _unshouted(label: str, subjects: str) -> str:
    """A label in capitals as a sentence would have it, with the names of the subjects kept."""
    names = {word.lower(): word for word in subjects.split()}
    words = " ".join(names.get(word, word) for word in label.lower().split())
    return words[0].upper() + words[1:] if label.isupper() and len(label) > 6 else label


def _name(series: Series) -> str:
    first, *_, last = series.cells.values()
    label = (
        last.column_label if first.row_label != last.row_label and first[:2] == last[:2] else last.row_label
    )
    return (
        bare(label)
        if term_set(label) >= term_set(series.measure) or len(label.split()) > 1
        else series.measure
    )


def _by_year(measure: str, documents: Sequence[Document], *, merged: bool) -> dict[int, Span]:
    """The latest document's values, and for earlier years those of earlier documents."""
    cells: dict[int, Span] = {}
    for document in documents:
        if (merged or not cells) and (cell := best_cell(measure, document).cell) and cell.value:
            cells = {year: each for each in series_of(cell, document) if (year := year_of(each))} | cells
    return cells


def _measures(question: str, documents: Sequence[Document]) -> list[str]:
    """The phrases of a question that name a row or column in some document: the longest at each place."""
    subjects = term_set(" ".join(document.source.subject for document in documents))
    measures: list[str] = []
    for clause in re.split(r"[,;:?.]|['’]s\b|\b(?:19|20)\d\d\b", question if documents else ""):
        words, start = clause.split(), 0
        telling = [_may_name_a_measure(word, subjects) for word in words]
        while start < len(words):
            # A phrase is a whole run of such words or, in a table's own words, several with what joins them.
            ends = [n + 1 for n in range(start, len(words)) if telling[n] and not any(telling[n + 1 : n + 2])]
            ends = [end for end in ends if end - start <= LONGEST_MEASURE]
            run = next((n for n in range(start, len(words)) if not telling[n]), len(words))
            tries = [*((end, True) for end in reversed(ends)), *((end, False) for end in ends[:1])]
            named = (end for end, exact in tries if _is_named(" ".join(words[start:end]), documents, exact))
            end = next(named, None) if telling[start] else None
            measures += [" ".join(words[start:end])] if end else []
            start = end or max(run, start + 1)
    return [measure[0].upper() + measure[1:] for measure in dict.fromkeys(measures)][:MOST_MEASURES]


def _may_name_a_measure(word: str, subjects: frozenset[str]) -> bool:
    is_subject = word[0].isupper() and term_set(word) <= subjects
    return bool(term_set(word)) and not is_subject and not re.fullmatch(f"(?i){CHANGE}|{COMPARING}", word)


def _is_named(phrase: str, documents: Sequence[Document], exact: bool) -> bool:
    cells = (best_cell(phrase, document, exact=exact).cell for document in documents[: None if exact else 2])
    return any(cell and year_of(cell) for cell in cells)


def _claim(name: str, text: str, evidence: Iterable[Evidence]) -> Claim:
    reason = "it is the source's own cell"
    return Claim(
        id=name, section=SUMMARY, text=text, verdict=Verdict.SUPPORTED, evidence=list(evidence), reason=reason
    )


def _table(found: Sequence[Series], stored: Stored) -> Visual:
    """Years across, or down if they are many. With one year for each thing, measures across."""
    years = sorted({year for series in found for year in series.cells})
    places: dict[tuple[str, str], Span | None] = {}
    if all(len(series.cells) <= 1 for series in found):
        for series in found:
            year = max((y for each in found if each.thing == series.thing for y in each.cells), default=None)
            places[f"{series.thing}, {year}" if year else series.thing, series.measure] = next(
                iter(series.cells.values()), None
            )
    else:
        for series, year in ((series, year) for series in found for year in years):
            names = ", ".join(filter(None, (series.measure, series.thing))), str(year)
            places[names[::-1] if len(years) > MOST_COLUMNS else names] = series.cells.get(year)
    rows, columns = (list(dict.fromkeys(names)) for names in zip(*places, strict=True))
    table_id, claims, cells = f"{SUMMARY}-x1", [], dict[tuple[str, str], Cell]()
    for (row, column), span in places.items():
        cells[row, column] = Cell(text=NOT_FOUND_CELL)
        if span:
            name = f"{table_id}-r{rows.index(row) + 1}c{columns.index(column) + 1}"
            claims.append(
                _claim(name, cell_claim(row, column, span.shown), [cite(span, stored.documents[span.source])])
            )
            cells[row, column] = Cell(text=span.shown, evidence=claims[-1].evidence, claim=name)
    table = ReportTable(
        id=table_id,
        section=SUMMARY,
        caption=_caption(found, stored),
        columns=["", *columns],
        rows=[[Cell(text=row), *(cells[row, column] for column in columns)] for row in rows],
    )
    return Visual(table=table, claims=claims, text=table.caption)


def _caption(found: Sequence[Series], stored: Stored) -> str:
    years = sorted({year for series in found for year in series.cells})
    source = next(stored.documents[cell.source].source for series in found for cell in series.cells.values())
    whose = "" if found[0].thing else source.subject if source.period else source.title
    what = [
        *dict.fromkeys(series.measure for series in found),
        "–".join(map(str, dict.fromkeys((years[0], years[-1])))),
    ]
    return ": ".join(filter(None, (whose, ", ".join(what))))


def _chart_groups(found: Sequence[Series]) -> Iterator[tuple[str, list[Series]]]:
    """Each measure of several things. Of one thing, the measures that can share an axis."""
    if found[0].thing:
        yield from ((measure, list(each)) for measure, each in groupby(found, lambda series: series.measure))
        return
    groups: list[list[Series]] = []
    for series in found:
        unit, size = _axis(series)
        near = (
            g
            for g in groups
            if unit and _axis(g[0])[0] == unit and 1 / ONE_AXIS <= _axis(g[0])[1] / size <= ONE_AXIS
        )
        if (group := next(near, None)) is None:
            groups.append(group := [])
        group.append(series)
    yield from ((", ".join(series.measure for series in group), group) for group in groups)


def _axis(series: Series) -> tuple[str, float]:
    values = [cell.value for cell in series.cells.values() if cell.value]
    return values[0].unit, max(abs(value.amount) for value in values) or 1


def _loses_a_year(series: Series, stored: Stored) -> bool:
    """Whether its line in the source has a year's cell with digits but no value, such as "> 40"."""
    first, *others = series.cells.values()
    if not others or first[:2] != others[-1][:2]:
        return False
    sheet = stored.sheet(first)
    (row, column), (last_row, _) = sheet.locate(first), sheet.locate(others[-1])
    line = (
        [(row, n) for n in range(1, len(sheet.columns))]
        if row == last_row
        else [(n, column) for n in range(len(sheet.rows))]
    )
    return any(re.search(r"\d", sheet.rows[r][c]) and not sheet.cell_value(r, c) for r, c in line)


async def _chart(
    context: RunContext, figure_id: str, measure: str, found: Sequence[Series], stored: Stored
) -> Visual:
    over_time = any(len(series.cells) > 1 for series in found)
    wanted = [
        charts.WorkedValue(str(year), (series.thing or series.measure) * (len(found) > 1), "a", [cell])
        if over_time
        else charts.WorkedValue(f"{series.thing}, {year}", "", "a", [cell])
        for series in found
        for year, cell in series.cells.items()
    ]
    if len(wanted) < 3 or not all(series.cells and not _loses_a_year(series, stored) for series in found):
        raise VisualError("It would have too few points, or lack one.")
    chart = charts.styled(charts.from_formulas(wanted, measure, stored), "line")
    claims = []
    for number, point in enumerate(chart.points, 1):
        point.claim = f"{figure_id}-p{number}"
        claims.append(_claim(point.claim, point_claim(chart, point), point.evidence))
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
