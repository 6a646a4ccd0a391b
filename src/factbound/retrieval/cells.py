"""Finds the table cell of a document that answers a short question, such as "Revenue in 2020".

A cell is named by its row, row group and column. It answers if that name has the question's own terms, or
if each entails the other ("Net sales" and "Revenue"). Where several do, the value that the document repeats
most, in its most central tables, is taken for the whole and the others for its parts.
"""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import islice, takewhile
from typing import NamedTuple

from cachetools import LRUCache, cached

from factbound.core.documents import Document, Span, Table
from factbound.models.local.entailment import BASE, MULTILINGUAL, entail
from factbound.reading.terms import terms
from factbound.retrieval.relevance import embed, similarity

MOST_ROWS = 1000  # a longer table holds records, which are queried instead
NAMES_COMPARED, SHORTLIST = 300, 6  # for one question: by the encoder, and then by the entailment model
SAME_WORD, SAME_NAME = 0.5, 0.7  # cosines
# Log odds of entailment. A name that adds words to the measure's is hardly ever entailed by it.
ENTAILED, SURELY_ENTAILED, NOT_RULED_OUT = 1.5, 4, -2.5
CENTRAL, MANY_TABLES = 0.25, 20
CLEAR_LEAD = 0.25  # of the best value's score over the next
# Stop words that change a measure, and words that don't unless the question has them.
QUALIFIERS, NEUTRAL = {"%", "other", "not", "no", "before", "after"}, {"net", "consolid"}

Terms = frozenset[str]

_YEAR = re.compile(r"(?<![\d.,])(?:19|20)\d\d(?![.,]?\d)|(?<=\bFY)\d\d\b")
_PART_OF_YEAR = re.compile(r"(?i)\b(?:Q[1-4]|quarter(?:ly|s)?|half|(?:three|six|nine) months)\b")
_ASIDE = re.compile(r"/?\s*\([^()]*\)/?|[*†‡⁰¹²³⁴-⁹⁽⁾:]+")
_PERIOD = re.compile(r"(?i)\b(?:(?:in|for|of|during|at) )?(?:the )?(?:fiscal |FY ?)?(?:year )?\d{2,4}\b")


class CellMatch(NamedTuple):
    cell: Span | None
    cause: str = ""  # why there is none
    exact: bool = False  # its name has the question's own terms


class NamedCell(NamedTuple):
    span: Span
    name: str  # by its row and column
    aliases: tuple[str, ...]  # with its row group, or without its owner
    year: int | None


@dataclass
class CellIndex:
    """A document's cells by name, and how much the document makes of each table."""

    cells: dict[str, list[NamedCell]]
    terms: dict[str, Terms]  # of each name
    context: dict[int, Terms]  # of each table's caption, headings and corner
    centrality: dict[int, float]  # the share of a table's numbers that other tables repeat
    own_years: list[int]  # latest first
    subject: Terms
    language: str


def best_cell(question: str, document: Document, *, periods_back: int = 0, exact: bool = False) -> CellMatch:
    """The cell for the year that the question names, or else for the document's own period.

    `exact` takes only a name with the question's own terms, and runs no model.
    """
    index = _index(document)
    if not index.cells:
        return CellMatch(None, "The document has no tables.")
    measure = _measure(question, index)
    asked, named_year = _terms(measure, index.language), year_in(question)
    if not asked:
        return CellMatch(None, "The question names no measure.")
    years = [named_year] if named_year else index.own_years
    named = [
        (cell, (1 if own == asked else 0.9 if asked <= own else 0.7) - _doubt(name, cell))
        for name, own in index.terms.items()
        if own and own - NEUTRAL <= asked
        for cell in index.cells[name]
        if asked <= own | index.context[cell.span.block]
        and (asked <= own or (own <= asked and not cell.span.row_group))
    ]
    if not exact and not re.match(
        r"(?i)\s*(?:who|whose|where|when|why)\b", question
    ):  # no amount answers those
        others = _equivalent(measure, years, index)
        named += [
            (cell, like - _doubt(name, cell))
            for name, like in others.items()
            for cell in index.cells[name]
            if not _is_unsigned_loss(name, cell.span, measure)
        ]
    if not named:
        return CellMatch(None, f"No table has a row or column for “{measure}”.")
    if document.source.period and not _PART_OF_YEAR.search(f"{document.source.period} {question}"):
        named = [each for each in named if not _PART_OF_YEAR.search(each[0].span.labels)]
    match = _chosen(_in_period(named, years, strict=bool(named_year)), index)
    if match.cell and periods_back:
        earlier = (year_of(match.cell) or 0) - periods_back
        cell = next((each for each in series_of(match.cell, document) if year_of(each) == earlier), None)
        return CellMatch(cell, "" if cell else "Its table has no earlier period.", match.exact)
    return match


def _doubt(name: str, cell: NamedCell) -> float:
    """An alias is less sure than a cell's own name, and a total of parts than the whole's own figure."""
    return 0.05 * (name != cell.name) + 0.15 * name.endswith(" total")


def _is_unsigned_loss(name: str, cell: Span, measure: str) -> bool:
    """A loss that is printed as a positive number would pass for a gain."""
    is_loss = _as_gain(name) != name and _as_gain(measure) == measure and not re.search("/| or ", name)
    return is_loss and cell.value is not None and cell.value.amount > 0


def series_of(cell: Span, document: Document) -> list[Span]:
    """The cells of the same measure for each year that its table has, the earliest first."""
    index = _index(document)
    own = next(each for cells in index.cells.values() for each in cells if each.span.id == cell.id)
    alike = [
        each
        for each in index.cells[own.name]
        if each.year and each.span.block == cell.block and _kind(each.span) == _kind(cell)
    ]
    width = len(document.blocks[cell.block].columns)  # type: ignore[union-attr]
    row, column = divmod(cell.place, width)
    in_row = [each for each in alike if each.span.place // width == row]
    line = in_row if len(in_row) > 1 else [each for each in alike if each.span.place % width == column]
    # Of a quarter and a half-year that end together, the one that is worded like the cell's own.
    wording = set(_period(cell).split())
    line.sort(key=lambda each: (each.year, len(wording & set(_period(each.span).split())), each == own))
    return list({each.year: each.span for each in line}.values())


def has_years(document: Document) -> bool:
    """Whether any cell of its tables has a year."""
    return any(cell.year for cells in _index(document).cells.values() for cell in cells)


def year_in(text: str) -> int | None:
    """The last year that a text names."""
    years = _YEAR.findall(text)
    return int(years[-1]) + 2000 * (len(years[-1]) == 2) if years else None


def year_of(cell: Span) -> int | None:
    return year_in(_period(cell))


def _period(cell: Span) -> str:
    return cell.value.period if cell.value else ""


def _kind(cell: Span) -> tuple[str, float]:
    return (cell.value.unit, cell.value.scale) if cell.value else ("", 1)


def _terms(text: str, language: str) -> Terms:
    return frozenset([*terms(text, language), *QUALIFIERS.intersection(text.split())]) - {"total"}


def _plain(label: str) -> str:
    return " ".join(_ASIDE.sub(" ", label).lower().split())


def _measure(question: str, index: CellIndex) -> str:
    """The question without its year, the document's subject, and the stop words at its ends."""
    text = _PERIOD.sub(
        lambda found: "" if year_in(found[0]) else found[0], _plain(question).replace("fy", "FY")
    )
    words = [word.strip("?,.") for word in re.sub(r"['’]s\b", "", text).split()]
    telling = [n for n, word in enumerate(words) if set(terms(word, index.language)) - index.subject]
    return " ".join(words[telling[0] : telling[-1] + 1]) if telling else " ".join(words)


@cached(LRUCache(32), key=lambda document: (document.source.id, len(document.blocks)))
def _index(document: Document) -> CellIndex:
    language = document.source.language
    tables = {
        number: list(_named_cells(document, number, block))
        for number, block in enumerate(document.blocks)
        if isinstance(block, Table) and not block.furniture and len(block.rows) <= MOST_ROWS
    }
    cells = defaultdict(list)
    for cell in (cell for table in tables.values() for cell in table):
        for name in dict.fromkeys(filter(None, (cell.name, *cell.aliases))):
            cells[name].append(cell)
    amounts = {number: _telling_amounts(table) for number, table in tables.items()}
    repeats = Counter(amount for table in amounts.values() for amount in table)
    latest = Counter(max(years) for table in tables.values() if len(years := _years(table)) > 1)
    usual = [year for year, _ in latest.most_common(1)]
    stated = year_in(document.source.period)
    # A year that ends in January is often headed with the year before.
    own = {*usual, stated} if stated and all(abs(stated - year) <= 1 for year in usual) else {stated or 0}
    return CellIndex(
        dict(cells),
        {name: _terms(name, language) for name in cells},
        {n: _terms(_surroundings(document.blocks[n]), language) for n in tables},
        {n: sum(repeats[each] > 1 for each in table) / (len(table) + 4) for n, table in amounts.items()},
        sorted(filter(None, own), reverse=True) or usual,
        frozenset(terms(document.source.subject, language)),
        language,
    )


def _years(table: Iterable[NamedCell]) -> set[int]:
    return {cell.year for cell in table if cell.year}


def _surroundings(table: object) -> str:
    assert isinstance(table, Table)
    return " ".join([table.caption[-200:], *table.headings[-1:], table.columns[0]])


def _telling_amounts(table: Iterable[NamedCell]) -> set[float]:
    """Those that are too particular to recur by chance."""
    values = (cell.span.value for cell in table if cell.span.value)
    return {abs(value.amount) for value in values if abs(value.amount) >= 100 * value.step}


def _named_cells(document: Document, number: int, table: Table) -> Iterable[NamedCell]:
    rows = [document.row_spans(number, row) for row in range(len(table.rows))]
    cells = [cell for row in rows for cell in row[1:] if any(map(str.isalnum, cell.text))]
    periods = {word for cell in cells for word in _plain(_period(cell)).split()}
    headers = {cell.column_label: _plain(cell.column_label).split() for cell in cells if cell.value}
    dated = {cell.column_label for cell in cells if year_in(cell.column_label)}
    # What all years' headers share, such as "Year ended", tells no column from another.
    shared = set.intersection(*(set(headers.get(each, ())) for each in dated)) if len(dated) > 1 else set()
    subject = next(iter(terms(document.source.subject)), None)
    for cell in cells:
        column = " ".join(w for w in _plain(cell.column_label).split() if w not in periods | shared)
        row = "" if set(_plain(cell.row_label).split()) <= periods else _plain(cell.row_label)
        group = _without_owner(_plain(cell.row_group.rpartition(": ")[2]), subject)
        aliases = [_without_owner(row, subject)]
        if group and len(row.split()) == 1:  # such as "Diluted", under "Earnings per share"
            aliases.append(f"{row} {group}")
        if group and _sums_up(cell, rows):
            aliases.append(group)
        name, *aliases = (f"{each} {column}".strip() for each in (row, *aliases))
        if not dated and len(table.columns) == 2:
            aliases.append(row)  # under a header such as "Value"
        yield NamedCell(cell, name, tuple(aliases), year_of(cell))


def _without_owner(label: str, subject: str | None) -> str:
    """In a document about Acme, "income attributable to Acme" is the income."""
    found = re.search(r" \w+ to (.+?)(?= per |$)", label)
    return label.replace(found[0], "") if found and subject in terms(found[1]) else label


def _sums_up(cell: Span, rows: Sequence[Sequence[Span]]) -> bool:
    """Whether a cell is alone in its row group, or the sum of those above it there."""
    row, column = divmod(cell.place, len(rows[0]))
    above = takewhile(lambda each: each[0].row_group == cell.row_group, reversed(rows[:row]))
    parts = [value.amount for each in above if (value := each[column].value)]
    if not cell.value or not parts:
        return not any(each[0].row_group == cell.row_group for each in rows[row + 1 : row + 2])
    return abs(sum(parts) - cell.value.amount) <= cell.value.step


def _equivalent(measure: str, years: Sequence[int], index: CellIndex) -> dict[str, float]:
    """Other names for the measure, each with how sure that is, below 1."""
    asked, measure = _terms(measure, index.language), _as_gain(measure)
    weights = {
        name: max(index.centrality[cell.span.block] for cell in dated)
        for name, cells in index.cells.items()
        if not index.terms[name] - NEUTRAL <= asked <= index.terms[name] and len(name) < 120
        if (dated := [cell for cell in cells if cell.span.value and cell.year in (None, *years)])
    }
    # Among the notes of a long report, some row's name is like any measure.
    weights = {
        name: each
        for name, each in weights.items()
        if each >= CENTRAL / 2 or len(index.centrality) <= MANY_TABLES
    }
    names = sorted(weights, key=lambda name: -weights[name] - bool(asked & index.terms[name]))[
        :NAMES_COMPARED
    ]
    cosines = dict(zip(names, similarity(measure, list(map(_as_gain, names))), strict=True))
    names.sort(key=lambda name: 0.03 * len(index.terms[name]) - cosines[name] - weights[name] / 2)
    covering = (
        n for n in names[: 8 * SHORTLIST] if _covers(_as_gain(n), measure, cosines[n], index.language)
    )
    found = {}
    for name in islice(covering, SHORTLIST):
        narrowing, widening = _odds(measure, _as_gain(name), index.language)
        added = _terms(_as_gain(name), index.language) - asked - NEUTRAL
        own = iter(terms(_as_gain(name), index.language))
        lengthened = all(term in own for term in terms(measure, index.language) if term in asked)  # in order
        if _terms(_as_gain(name), index.language) == asked:
            found[name] = 0.9
        elif widening >= ENTAILED and narrowing >= (NOT_RULED_OUT if lengthened else ENTAILED):
            found[name] = min(0.3 + 0.04 * min(narrowing, widening) + 0.4 * cosines[name], 0.8)
        elif widening >= SURELY_ENTAILED and len(added) == 1 and _is_only_kind(name, measure, weights, index):
            found[name] = 0.6
    return found


def _is_only_kind(name: str, measure: str, weights: dict[str, float], index: CellIndex) -> bool:
    """Whether "merchandise inventories" stands in a central table, and no other kind of them in any."""
    head = terms(measure, index.language)
    kinds = {
        each for each in weights if terms(each, index.language)[-1:] == head and weights[each] >= CENTRAL
    }
    return {index.terms[each] for each in kinds} == {index.terms[name]}


def _covers(name: str, measure: str, cosine: float, language: str) -> bool:
    """Whether a name has the measure's words, like ones in their place, or most of them and its meaning."""
    own, asked = _terms(name, language), _terms(measure, language)
    words = [word for word in measure.split() if _terms(word, language)]
    lacking = [word for word in words if not _terms(word, language) <= own]
    others = [word for word in name.split() if _terms(word, language) - asked - NEUTRAL]
    if not lacking or (cosine >= SAME_NAME and 3 * len(lacking) <= len(words)):
        return True
    fits = 0 < len(others) <= len(lacking) + (cosine >= SAME_NAME or not own & asked)
    if not fits or cosine >= SAME_NAME:
        return fits
    # A lone word doesn't show its language, so the document's chooses the encoder.
    likeness = embed(lacking, language) @ embed(others, language).T
    return bool((likeness.max(axis=1) >= SAME_WORD).all())


def _as_gain(name: str) -> str:
    """A statement calls negative income a loss, which a model takes for its opposite."""
    return re.sub(r"\bloss(?:es)?\b", "income", name)


@lru_cache(10_000)
def _odds(measure: str, name: str, language: str) -> tuple[float, float]:
    """The log odds that the measure entails the name, which a part of it fails, and the reverse."""
    model = BASE if language.startswith("en") else MULTILINGUAL
    asked, stated = (f"The company's {each} was $5 million." for each in (measure, name))
    narrowing, widening = entail([(asked, stated), (stated, asked)], model)
    return narrowing.entailed, widening.entailed


def _in_period(
    named: Sequence[tuple[NamedCell, float]], years: Sequence[int], *, strict: bool
) -> list[tuple[NamedCell, float]]:
    """Each table's cells for the latest of these years. Failing those, cells of no period or of the last."""
    latest: dict[int, int] = {}
    for cell, _ in named:
        if cell.year and (cell.year in years or not years):
            latest[cell.span.block] = max(cell.year, latest.get(cell.span.block, 0))
    dated = [(cell, like) for cell, like in named if cell.year == latest.get(cell.span.block, 0)]
    if dated or strict or any(cell.year for cell, _ in named):
        return dated
    return list(named)


def _chosen(named: Sequence[tuple[NamedCell, float]], index: CellIndex) -> CellMatch:
    if not named:
        return CellMatch(None, "Its tables give that only for other periods.")
    # A table that has a better name for the measure means something else by its other rows.
    finest = {cell.span.block: like for cell, like in sorted(named, key=lambda pair: pair[1])}
    named = [(cell, like) for cell, like in named if like == finest[cell.span.block]]
    # By their digits, since one table may lack the note that gives another its scale.
    by_value: dict[object, dict[str, tuple[Span, float]]] = defaultdict(dict)
    for each, like in sorted(named, key=lambda pair: pair[1]):
        value = each.span.value
        digits = round(abs(value.amount) / value.scale, 9) if value else each.span.text
        by_value[digits][each.span.id] = each.span, like

    def merit(pair: tuple[Span, float]) -> float:
        return 3 * pair[1] + 1.5 * index.centrality[pair[0].block]

    def leader(cells: Collection[tuple[Span, float]]) -> tuple[Span, float]:
        kinds = Counter(_kind(cell) for cell, _ in cells)
        return max(cells, key=lambda pair: (2 * kinds[_kind(pair[0])] > len(cells), merit(pair)))

    leaders = {key: leader(cells.values()) for key, cells in by_value.items()}

    def score(key: object) -> float:
        tables = len({cell.block for cell, _ in by_value[key].values()})
        unit = _kind(leaders[key][0])[0]
        alike = [each for each in by_value if isinstance(each, float) and _kind(leaders[each][0])[0] == unit]
        smallness = math.log10(max(alike) / key) if isinstance(key, float) and key else 0
        return merit(leaders[key]) + 0.5 * math.log(tables) - 0.8 * min(smallness, 2)

    best, *others = sorted(by_value, key=score, reverse=True)
    cell, like = leaders[best]
    for other in others:
        rival = leaders[other][0]
        if score(best) - score(other) < CLEAR_LEAD and not _is_variant(cell, rival):
            return CellMatch(None, f"Its tables give several values: {_where(cell)} and {_where(rival)}.")
    return CellMatch(cell, exact=like >= 0.85)


def _is_variant(cell: Span, rival: Span) -> bool:
    """Whether the rival is the same row for another part of the year, or nearly the same value elsewhere."""
    if cell.block == rival.block:
        return cell.row_label == rival.row_label and _period(cell) != _period(rival)
    amounts = [abs(each.value.amount) for each in (cell, rival) if each.value]
    return len(amounts) == 2 and math.isclose(*amounts, rel_tol=0.06)


def _where(cell: Span) -> str:
    place = ", ".join(
        filter(None, (cell.row_label, cell.column_label, f"page {cell.page}" if cell.page else ""))
    )
    return f"{cell.value.text if cell.value else cell.text} ({place})"
