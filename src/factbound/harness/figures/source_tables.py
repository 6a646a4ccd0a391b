"""Which of a source's tables bear on a section, and which of their rows and columns."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from factbound.agent.queries import holds_records, is_queryable, read_query
from factbound.checking.figures.sheets import Sheet, bare, is_year, split_unit
from factbound.checking.wording import term_set
from factbound.harness.figures import records
from factbound.harness.figures.charts import MOST_BARS
from factbound.harness.figures.memory import Place, SectionQuery, SourceTable
from factbound.harness.figures.records import names_column, rows_in_time
from factbound.harness.figures.scoring import ANSWERING, fit
from factbound.models.prompts import clip
from factbound.reading.labels import is_period
from factbound.retrieval.relevance import embed, relevance

SHORTLIST = 3
WORTH_OFFERING = 0.4
WORTH_A_PLACE = 0.57
CENTRAL = 0.78  # such a table is always shown, and any measure of it is worth a chart
MOST_ROWS, MOST_COLUMNS, MOST_MEASURE_ROWS = 12, 4, 6  # beside the row labels
MOST_SERIES, MOST_YEARS = 4, 60
LONGEST_CELL = 240
MANY_TABLES = 12
ROWS_READ = 5000
# A measure's weight: its cosine with what is asked, and more if the question or the evidence names it.
BEARS, BEARS_STRONGLY = 0.3, 0.5
_ADDRESS = re.compile(r"https?://|www\.")


@dataclass
class TableAxes:
    """A table as things and their measures, whichever way round it lies. Both are labels by position."""

    sheet: Sheet
    turned: bool  # a column for each thing
    things: dict[int, str]
    measures: dict[int, str]

    def place(self, thing: int, measure: int) -> Place:
        return (measure, thing) if self.turned else (thing, measure)

    def numbers(self, measure: int, things: Sequence[int]) -> list[Place]:
        """A measure's cells, if nearly all are numbers and no other has a digit: no point is lost."""
        found = [place for thing in things if self.sheet.value(*(place := self.place(thing, measure)))]
        others = (self.place(thing, measure) for thing in things if self.place(thing, measure) not in found)
        lost = any(re.search(r"\d", self.sheet.rows[row][column]) for row, column in others)
        are_years = all(is_year(self.sheet.rows[r][c]) and not self.unit((r, c)) for r, c in found)
        return found if len(found) >= max(2, 0.75 * len(things)) and not (lost or are_years) else []

    def unit(self, place: Place) -> str:
        value = self.sheet.value(*place)
        return value.unit if value else ""


def bearing(asked: SectionQuery, sheets: Sequence[tuple[Sheet, float]]) -> list[SourceTable]:
    """The tables that bear on a section, best first. Each sheet comes with its nearness to the evidence."""

    def promise(offer: tuple[Sheet, float]) -> float:
        sheet, nearness = offer
        labels = " ".join(
            [sheet.title, *sheet.columns, *(row[sheet.name_column] for row in sheet.rows[:200])]
        )
        return len(asked.terms & term_set(labels)) / max(len(asked.terms), 1) + nearness / 2

    # Tables that only lay out a page have no header.
    headed = [
        offer for offer in sheets if offer[0].rows and offer[0].columns[1:] and all(offer[0].columns[1:])
    ]
    likely = sorted((offer for offer in headed if promise(offer)), key=promise, reverse=True)[:SHORTLIST]
    tables = [
        _or_rows_asked_for(asked, sheet, _trimmed(asked, _grid(sheet, asked.question), nearness))
        for sheet, nearness in likely
    ]
    return sorted((t for t in tables if t and t.score >= WORTH_OFFERING), key=lambda table: -table.score)


def _or_rows_asked_for(asked: SectionQuery, sheet: Sheet, table: SourceTable | None) -> SourceTable | None:
    """The table as it was trimmed, unless that would leave out rows that the question asks for."""
    shown = table if table and table.score >= WORTH_A_PLACE else None
    rows, columns = records.named_rows(asked, sheet)
    listed = set(shown.rows) if shown and not shown.sample else set()
    if not (rows or listed or asked.paragraphs):
        rows, columns = records.likeliest_rows(asked, sheet)
    charted = {row for row, _ in shown.plotted} if shown and len(rows) > 2 else set()
    if set(rows) <= charted | listed:
        return table
    return SourceTable(sheet, rows, columns, sheet.title, CENTRAL, plot_bears=False)


def _grid(sheet: Sheet, question: str) -> TableAxes:
    """Measures carry the units, and years are things. Failing both, things are what the question lists."""
    first = sheet.name_column
    across = {
        n: bare(label)
        for n, label in enumerate(sheet.columns)
        if (n > first or (n < first and split_unit(label)[1])) and not _ADDRESS.match(sheet.rows[0][n])
    }
    down = {
        n: bare(row[first])
        for n, row in enumerate(sheet.rows[:ROWS_READ])
        if row[first] and any(row[first + 1 :])
    }
    if holds_records(sheet):
        turned = False
    elif _are_years(across) or _are_years(down):
        turned = _are_years(across)
    elif any(label != sheet.columns[n] for n, label in across.items()) or sheet.measures_in_rows:
        turned = sheet.measures_in_rows
    else:
        turned = len(_named(across, question)) > max(len(_named(down, question)), 1)
    return TableAxes(sheet, turned, *((across, down) if turned else (down, across)))


def _trimmed(asked: SectionQuery, grid: TableAxes, nearness: float) -> SourceTable | None:
    if len(grid.things) < 2 or not grid.measures:
        return None
    sheet, named = grid.sheet, _named(grid.things, asked.question)
    things, weights = _things(asked, grid, named), _weights(asked, grid, named)
    ranked = sorted(weights, key=lambda measure: -weights[measure])
    room = MOST_MEASURE_ROWS if grid.turned else MOST_COLUMNS
    telling = [measure for measure in ranked if weights[measure] >= BEARS]
    measures = sorted(telling[:room] if len(ranked) > room and len(telling) > 1 else ranked[:room])
    rows, columns = (measures, things) if grid.turned else (things, measures)
    rows = [row for row in rows if any(sheet.rows[row][column] for column in columns)]
    columns = [sheet.name_column, *columns]
    if (
        len(things) < 2
        or not rows
        or any(len(sheet.rows[r][c]) > LONGEST_CELL for r in rows for c in columns)
    ):
        return None

    labels = dict.fromkeys([*(grid.measures[n] for n in measures), *(grid.things[n] for n in things)])
    about = clip(f"{sheet.title}: {', '.join(labels)}", 80)
    strong = [measure for measure in ranked if weights[measure] >= BEARS_STRONGLY]
    placed = ". ".join(dict.fromkeys([*sheet.table.headings[-1:], about]))
    score = fit(asked, [placed], [nearness])[0] + ANSWERING * float(relevance(asked.question, [placed])[0])
    numeric = [measure for measure in ranked if grid.numbers(measure, things)]
    idle = not numeric and not named and weights[ranked[0]] < BEARS / 2  # such as a list of abbreviations
    score += 0.1 * (len(named) > 1) + 0.05 * bool(strong) - 0.2 * idle
    table = SourceTable(sheet, rows, columns, about, score)
    if _is_one_of_many(sheet):
        # Some table of a long report is near any subject, so only what is asked for by name is shown.
        strong = numeric = [
            n for n in strong if n in _named(grid.measures, f"{asked.question} {asked.topic}")
        ]
        if not strong and len(named) < 2:
            return None
    telling = [*strong, *numeric] if len(numeric) <= 2 else strong
    if holds_records(sheet):
        return _of_records(table, asked, [m for m in [*strong, *numeric] if m in numeric], bool(named))
    table.plotted = _plotted(grid, things, named, telling, measures)
    if not table.plotted:
        table.plotted, table.plot_bears = _plotted(grid, things, named, numeric[:1], measures), False
    table.headline = _headline(
        grid, named if len(named) > 1 else _touched(grid, asked.question), strong, table
    )
    return table


def _is_one_of_many(sheet: Sheet) -> bool:
    return sum(block.kind == "table" for block in sheet.document.blocks) > MANY_TABLES and bool(
        sheet.table.page
    )


def _of_records(table: SourceTable, asked: SectionQuery, numeric: Sequence[int], named: bool) -> SourceTable:
    """A few records say nothing of the rest, so they are charted in time or in groups."""
    sheet = table.sheet
    table.sample = not named or len(table.rows) == MOST_ROWS < len(sheet.rows)
    if not (measures := [each for each in numeric if each not in sheet.label_columns]):
        return table
    # Each clause of a question may ask for a chart of its own.
    own = [each for each in measures if names_column(asked.topic, sheet, each)]
    question = asked.topic if own and asked.topic.partition(":")[0].endswith("?") else asked.question
    measure = (own or measures)[0]
    rows = rows_in_time(sheet, asked.question)
    table.plotted = [(row, measure) for row in rows if sheet.value(row, measure)]
    if not table.plotted and is_queryable(sheet) and (query := read_query(question, sheet, whole=False)):
        table.query = query if query.by else None
    return table


def _are_years(labels: dict[int, str]) -> bool:
    return len(set(labels.values())) > 1 and all(map(is_period, labels.values()))


def _named(labels: dict[int, str], text: str) -> list[int]:
    said = term_set(text)
    return [number for number, label in labels.items() if (terms := term_set(label)) and terms <= said]


def _touched(grid: TableAxes, text: str) -> list[int]:
    """The few things that share a word with the text, as "Onshore wind" does with a question on wind."""
    touched = [number for number, label in grid.things.items() if term_set(text) & term_set(label)]
    return touched if len(touched) <= MOST_SERIES else []


def _things(asked: SectionQuery, grid: TableAxes, named: list[int]) -> list[int]:
    """Those that the question names; else all of a short table; else those that the section speaks of."""
    things, room = list(grid.things), MOST_COLUMNS if grid.turned else MOST_ROWS
    if len(named) > 1:
        return named[:room]
    if len(things) <= room:
        return things
    if _are_years(grid.things):
        return [things[round(step * (len(things) - 1) / (room - 1))] for step in range(room)]
    key = grid.sheet.document.source.id, grid.sheet.block
    cited = [grid.sheet.locate(span)[grid.turned] for span in asked.spans if span[:2] == key]
    cited = things if len(things) <= MOST_BARS * 2 else cited  # a table's first rows are its leading ones
    touched = [number for number, label in grid.things.items() if asked.terms & term_set(label)]
    spoken = [*named, *_named(grid.things, f"{asked.topic} {' '.join(asked.paragraphs)}"), *touched]
    chosen = dict.fromkeys(
        spoken if len(set(spoken)) > 2 else [*spoken, *cited] or things[: room * holds_records(grid.sheet)]
    )
    return sorted([number for number in chosen if number in grid.things][:room])


def _weights(asked: SectionQuery, grid: TableAxes, named: Sequence[int]) -> dict[int, float]:
    names = frozenset[str]().union(*(term_set(grid.things[number]) for number in named))
    rest = " ".join(word for word in f"{asked.question} {asked.topic}".split() if not term_set(word) & names)
    likely = sorted(grid.measures, key=lambda number: not asked.terms & term_set(grid.measures[number]))[:24]
    query, *vectors = embed([rest, *(grid.measures[number] for number in likely)], asked.language)
    sentences = [term_set(span.text) for span in asked.spans if span.kind != "cell"]
    weights = {}
    for number, vector in zip(likely, vectors, strict=True):
        terms = term_set(grid.measures[number]) - names
        shared = len(terms & asked.terms) / max(len(terms), 1)
        discussed = bool(terms) and any(terms <= sentence for sentence in sentences)
        weights[number] = float(query @ vector) + 0.4 * shared + 0.12 * discussed
    return weights


def _plotted(
    grid: TableAxes, things: list[int], named: Sequence[int], strong: Sequence[int], shown: Sequence[int]
) -> list[Place]:
    """The measure that bears most, with others in its unit, as a low estimate needs the high one."""
    if _are_years(grid.things):
        things = list(grid.things)[-MOST_YEARS:]
    elif len(named) < 3:  # two bars say little, and a selection that nobody asked for may lack the extremes
        across = grid.sheet.shares_one_unit and len(shown) > 1
        things = things if across and len(named) == 2 else list(grid.things)
        if len(things) > (MOST_ROWS if len(named) == 2 else MOST_BARS):
            return []
    if (
        grid.sheet.shares_one_unit
        and len(things) <= MOST_SERIES
        and shown[1:]
        and not _are_years(grid.things)
    ):
        return [place for measure in shown for place in grid.numbers(measure, things)]
    lines = [line for measure in dict.fromkeys(strong) if (line := grid.numbers(measure, things))]
    unit = grid.unit(lines[0][0]) if lines else ""
    alike = [line for line in lines if grid.unit(line[0]) == unit][: MOST_SERIES if unit else 1]
    if len(grid.measures) == 2 and unit:
        alike = [
            line for m in grid.measures if (line := grid.numbers(m, things)) and grid.unit(line[0]) == unit
        ]
    places = [place for line in alike for place in line]
    return places if len(places) > 2 else []


def _headline(grid: TableAxes, named: list[int], strong: Sequence[int], table: SourceTable) -> list[Place]:
    """The values that the question names; over time, the first and the last."""
    plotted = list(dict.fromkeys(place[not grid.turned] for place in table.plotted))
    lines = [[place for place in table.plotted if place[not grid.turned] == measure] for measure in plotted]
    central = table.score >= CENTRAL
    if named:
        measures = strong or (plotted[:1] if central and len(named) > 2 else [])
        return [
            grid.place(thing, measure) for measure in measures[: max(4 // len(named), 1)] for thing in named
        ]
    if lines and _are_years(grid.things):
        return [place for line in lines[:2] for place in (line[0], line[-1])]
    return []
