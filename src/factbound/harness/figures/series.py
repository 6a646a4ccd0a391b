"""The measures that a question names, with their values by year for each thing that it asks about.

The cells are found as `extract` finds them.
"""

import asyncio
import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import NamedTuple

from cachetools import LRUCache, cached

from factbound.agent.queries import CHANGE
from factbound.checking.dates import Period, period_in
from factbound.checking.figures.formulas import LETTERS, FormulaError, operand_values, worked
from factbound.checking.figures.sheets import Sheet, bare
from factbound.checking.wording import term_set
from factbound.core.documents import Document, Source, Span, Table
from factbound.core.values import Value
from factbound.harness.columns import read_columns
from factbound.harness.context import RunContext
from factbound.harness.extraction import year_of_source
from factbound.harness.figures.definitions import DEFINITIONS, Definition, defined_measures
from factbound.retrieval.cell_index import has_years, series_of, year_of
from factbound.retrieval.cells import best_cell
from factbound.retrieval.relevance import BEARS_ON
from factbound.retrieval.scope import Identities, years_in

MOST_THINGS, MOST_DOCUMENTS, MOST_MEASURES = 6, 4, 8
FEW_TABLES, MOST_YEARS = 3, 60
LONGEST_MEASURE = 6  # words
COMPARING = r"compar\w+|differ\w*|gr[eo]w\w*|develop(?:ed)?|evolved?|r[io]sen?|f[ae]ll(?:en)?"
GROWTH = "(a - b) / b * 100"


class Datum(NamedTuple):
    """A measure in one year: a cell, or a formula in which a, b, c stand for several."""

    cells: tuple[Span, ...]
    formula: str = "a"

    @property
    def value(self) -> Value:
        return worked(self.formula, operand_values(self.cells))

    @property
    def period(self) -> Period:
        return period_in(value.period if (value := self.cells[0].value) else "")

    def dated(self, year: int) -> str:
        """Its year or, since a quarter must not pass for one, the source's words for a part of it."""
        return self.value.period if self.period.months else str(year)


ByYear = dict[int, Datum]


class Series(NamedTuple):
    thing: str  # empty where the question is about one
    measure: str
    years: ByYear  # the earliest first; empty if the thing's documents lack the measure
    asked: str = ""  # the question's words for it


async def named_series(context: RunContext) -> list[Series]:
    return await asyncio.to_thread(series_in, context.question, await things_of(context))


async def things_of(context: RunContext) -> dict[str, list[Document]]:
    """The documents of each subject that the question names or, failing that, those that its search found."""
    reports = {each.id: each for each in await context.corpus.sources() if each.subject and each.period}
    subjects = Identities(reports.values()).scope(context.question).subjects
    chosen = [reports[source] for sources in subjects for source in sources]
    if not chosen:
        (passages,) = await context.search([context.question])
        chosen = [each.source for n, each in enumerate(passages) if each.score >= BEARS_ON or n < 3]
        chosen.sort(key=lambda source: -(year_of_source(source) or 0) if source.id in reports else 0)
    # Only reports on a period are things to compare. Other documents are read together.
    groups: dict[str, list[Source]] = defaultdict(list)
    for source in dict.fromkeys(chosen):
        groups[source.subject.casefold() if source.id in reports else ""].append(source)
    if len(groups) > MOST_THINGS:
        return {}
    groups = {name: each for name, each in groups.items() if name} or groups
    return {
        each[0].subject if name else "": [await context.document(s.id) for s in each[:MOST_DOCUMENTS]]
        for name, each in groups.items()
    }


def asks_over_time(question: str) -> bool:
    return len(years_in(question)) > 1 or bool(re.search(CHANGE, question))


def series_in(question: str, things: Mapping[str, Sequence[Document]]) -> list[Series]:
    """Each measure that some thing's tables give, for every thing, in the years that the question names."""
    years = sorted(years_in(question))

    def may_answer(document: Document) -> bool:
        """Among a survey's many tables, some row is named like a word of any question."""
        few = sum(block.kind == "table" for block in document.blocks) <= FEW_TABLES
        return bool(document.source.period or few or years or asks_over_time(question)) and has_years(
            document
        )

    things = {name: dated for name, each in things.items() if (dated := list(filter(may_answer, each)))}
    first = years[0] if years[1:] or (years and re.search(r"(?i)\b(?:since|from) \d", question)) else 0
    last = years[-1] if years[1:] or (years and not first) else 9999
    found: list[Series] = []

    def add(measure: str, asked: str, by_thing: Mapping[str, ByYear]) -> None:
        wanted = {
            thing: {year: datum for year, datum in sorted(each.items()) if first <= year <= last}
            if first or not years or last in each
            else {}
            for thing, each in by_thing.items()
        }
        if any(wanted.values()):
            found.extend(Series(thing, measure, each, asked) for thing, each in wanted.items())

    for asked in _measures(question, [document for each in things.values() for document in each]):
        defined = defined_measures(asked) if all(things) else ()
        for measure in defined or [asked]:
            values = {thing: _by_year(measure, each, merged=bool(thing)) for thing, each in things.items()}
            name = measure if defined[1:] else asked
            add(name, asked, values)
            if re.search(rf"(?i){re.escape(asked)} growth|growth (?:in|of) {re.escape(asked)}", question):
                add(f"{name} growth", asked, {thing: _growth(each) for thing, each in values.items()})
    if len(things) > 1:
        return list({each[:2]: each for each in found}.values())
    # Of one thing, a measure goes by its source's own name, and a stated one needs several years.
    named = [
        each._replace(thing="", measure=_own_name(each))
        for each in found
        if len(each.years) > 1 or not is_stated(each)
    ]
    return list({each.measure: each for each in named}.values())


def cells_of(found: Sequence[Series]) -> list[Span]:
    return [cell for series in found for datum in series.years.values() for cell in datum.cells]


def is_stated(series: Series) -> bool:
    return all(datum.formula == "a" for datum in series.years.values())


def titled_series(question: str, documents: Sequence[Document]) -> list[Series]:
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
                Series("", bare(cells[0].column_label), years)
                for cells in columns
                if len(years := _dated(cells)) == len(cells) > 2
            ]
            if found:
                return ([each for each in found if asked & term_set(each.measure)] or found)[:MOST_MEASURES]
    return []


def _dated(cells: Sequence[Span]) -> ByYear:
    return dict(sorted((year, Datum((cell,))) for cell in cells if (year := year_of(cell))))


def _own_name(series: Series) -> str:
    """The label of its row or column, out of capitals but for the subject's name."""
    if not is_stated(series):
        return series.measure
    (first,), *_, (last,) = (datum.cells for datum in series.years.values())
    in_column = first.row_label != last.row_label and first[:2] == last[:2]
    label = bare(last.column_label if in_column else last.row_label)
    asked = term_set(series.measure)
    if len(label.split()) < 2 and not (term_set(label) >= asked or (in_column and term_set(label) & asked)):
        return series.measure
    names = {word.lower(): word for word in series.thing.split()}
    words = " ".join(names.get(word, word) for word in label.lower().split())
    return words[0].upper() + words[1:] if label.isupper() and len(label) > 6 else label


def _by_year(measure: str, documents: Sequence[Document], *, merged: bool) -> ByYear:
    """The first document's values and, if they are to be `merged`, other years of the same length."""
    values: ByYear = {}
    for document in documents:
        if merged or not values:
            more = _in_document(measure, document) | values
            values = more if len({each.period.months for each in more.values()}) < 2 else values
    return values


def _in_document(measure: str, document: Document) -> ByYear:
    """Only from a row whose labels have the measure's name, or one that its definition lists."""
    if not document.source.period:
        return _stated(measure, document, True)
    definition = DEFINITIONS.get(measure, Definition((measure,)))
    for row in definition.rows:
        stated = _stated(measure, document, False) if definition.sought else _stated(row, document, True)
        # A total of something else may stand under a caption that has the row's words.
        wanted = term_set(row) - term_set("total")
        if stated and all(wanted <= term_set(each.cells[0].labels) for each in stated.values()):
            negated = definition.paid and all(each.value.amount < 0 for each in stated.values())
            return {year: each._replace(formula="-a" if negated else "a") for year, each in stated.items()}
    if not definition.formula:
        return {}
    column, *columns = read_columns([f"Worked = {definition.formula}"])
    operands = [_shifted(_in_document(each.question, document), each.periods_back) for each in columns]
    return _worked(column.formula, operands)


@cached(LRUCache(1024), key=lambda measure, document, exact: (measure, document.source.id, exact))
def _stated(measure: str, document: Document, exact: bool) -> ByYear:
    cell = best_cell(measure, document, exact=exact).cell
    if not cell or not cell.value:
        return {}
    # The same row may stand in another table with more years.
    twins = (
        other
        for number, table in enumerate(document.blocks)
        if isinstance(table, Table) and table.page and not table.furniture and number != cell.block
        for row, texts in enumerate(table.rows)
        if cell.text in texts
        for other in document.row_spans(number, row)
        if (other.shown, year_of(other)) == (cell.shown, year_of(cell))
        if term_set(other.row_label) >= term_set(cell.row_label)
    )
    own, *others = (_dated(series_of(each, document)) for each in (cell, *twins))
    return max([own, *(each for each in others if _printed(own) < _printed(each))], key=len)


def _printed(values: ByYear) -> set[tuple[int, str, int]]:
    return {(year, datum.value.text, datum.period.months) for year, datum in values.items()}


def _shifted(values: ByYear, years: int) -> ByYear:
    return {year + years: datum for year, datum in values.items()}


def _growth(values: ByYear) -> ByYear:
    """A rate from a loss, or of a rate, would mean nothing."""
    bases = {year: each for year, each in values.items() if each.value.amount > 0 and each.value.unit != "%"}
    return _worked(GROWTH, [values, _shifted(bases, 1)])


def _worked(formula: str, operands: Sequence[ByYear]) -> ByYear:
    """For each year in which every operand has a value for as long a period, and the formula a result."""
    values = {}
    for year in set(operands[0]).intersection(*operands):
        parts = [operand[year] for operand in operands]
        # This also rules out a quarter's flow over a balance, which would pass for a year's.
        if len({part.period.months for part in parts}) > 1:
            continue
        cells = tuple(dict.fromkeys(cell for part in parts for cell in part.cells))
        inner = [_filled(part.formula, [LETTERS[cells.index(cell)] for cell in part.cells]) for part in parts]
        datum = Datum(cells, _filled(formula, [each if len(each) == 1 else f"({each})" for each in inner]))
        with suppress(FormulaError):
            worked(datum.formula, operand_values(cells))
            values[year] = datum
    return values


def _filled(formula: str, operands: Sequence[str]) -> str:
    return re.sub(r"\b[a-z]\b", lambda letter: operands[LETTERS.index(letter[0])], formula)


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
            named = (end for end in reversed(ends) if _is_named(" ".join(words[start:end]), documents))
            end = next(named, None) if telling[start] else None
            measures += [" ".join(words[start:end])] if end else []
            start = end or max(run, start + 1)
    return list(dict.fromkeys(measure[0].upper() + measure[1:] for measure in measures))[:MOST_MEASURES]


def _may_name_a_measure(word: str, subjects: frozenset[str]) -> bool:
    is_subject = word[0].isupper() and term_set(word) <= subjects
    return (
        bool(term_set(word))
        and not is_subject
        and not re.fullmatch(f"(?i){CHANGE}|{COMPARING}|reports?", word)
    )


def _is_named(phrase: str, documents: Sequence[Document]) -> bool:
    if defined_measures(phrase) and all(document.source.period for document in documents):
        return True
    return any(_in_document(phrase, document) for document in documents)
