"""Finds the table cell of a document that answers a short question, such as "Revenue in 2020".

A cell is named by its row, row group and column. It answers if that name has the question's own terms, or
if each entails the other ("Net sales" and "Revenue"). Where several do, the value that the document repeats
most, in its most central tables, is taken for the whole and the others for its parts.
"""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from functools import lru_cache
from itertools import islice
from typing import NamedTuple

from factbound.core.documents import Document, Span
from factbound.models.local.entailment import BASE, MULTILINGUAL, entail
from factbound.reading.terms import terms
from factbound.retrieval.cell_index import (
    CellIndex,
    NamedCell,
    cell_index,
    name_terms,
    period_of,
    plain_label,
    series_of,
    unit_of,
    year_in,
    year_of,
)
from factbound.retrieval.english import is_english
from factbound.retrieval.relevance import embed, similarity

NAMES_COMPARED, SHORTLIST = 300, 6  # for one question: by the encoder, and then by the entailment model
SAME_WORD, SAME_NAME = 0.5, 0.7  # cosines
# Log odds of entailment. A name that adds words to the measure's is hardly ever entailed by it.
ENTAILED, SURELY_ENTAILED, NOT_RULED_OUT = 1.5, 4, -2.5
AN_AMOUNT = 2.5
CENTRAL, MAIN = 0.25, 0.5  # of a table: the share of its numbers that others repeat
MANY_TABLES = 20
SYNONYM = 0.8  # the surest that another name can be
NAME_WEIGHT, TABLE_WEIGHT = 3, 1.5
CLEAR_LEAD = 0.25  # of the best value's score over the next
NEUTRAL = {"net", "consolid"}  # they change no measure, unless the question has them

_PART_OF_YEAR = re.compile(r"(?i)\b(?:Q[1-4]|quarter(?:ly|s)?|half|(?:three|six|nine) months)\b")
_NO_AMOUNT = re.compile(r"(?i)\s*(?:who|whose|where|when|why)\b")
_PERIOD = re.compile(r"(?i)\b(?:(?:in|for|of|during|at) )?(?:the )?(?:fiscal |FY ?)?(?:year )?\d{2,4}\b")


class CellLookup(NamedTuple):
    cell: Span | None
    cause: str = ""  # why there is none
    exact: bool = False  # its name has the question's own terms


def best_cell(question: str, document: Document, *, periods_back: int = 0, exact: bool = False) -> CellLookup:
    """The cell for the year that the question names, or else for the document's own period.

    `exact` takes only a name with the question's own terms, and runs no model.
    """
    index = cell_index(document)
    if not index.cells:
        return CellLookup(None, "The document has no tables.")
    measure = _measure(question, index)
    asked, named_year = name_terms(measure, index.language), year_in(question)
    if not asked:
        return CellLookup(None, "The question names no measure.")
    years = [named_year] if named_year else index.own_years
    named = [
        (cell, (1 if own == asked else 0.9 if asked <= own else 0.7) - _doubt(name, cell))
        for name, own in index.terms.items()
        if own and own - NEUTRAL <= asked
        for cell in index.cells[name]
        if asked <= own | index.context[cell.span.block]
        and (asked <= own or (own <= asked and not cell.span.row_group))
    ]
    # No other name can beat the question's own in a main statement, so no model need look for one.
    is_settled = any(
        like == 1 and cell.year in years and index.centrality[cell.span.block] >= MAIN for cell, like in named
    )
    if not (exact or is_settled or _NO_AMOUNT.match(question)):
        # Nor need it read a name that, even as a synonym, would be clearly behind one of these.
        best = max((_merit(cell.span, like, index) for cell, like in named if cell.year in years), default=0)
        least = (best - CLEAR_LEAD - NAME_WEIGHT * SYNONYM) / TABLE_WEIGHT
        others = _equivalent(measure, years, index, least)
        named += [
            (cell, like - _doubt(name, cell))
            for name, like in others.items()
            for cell in index.cells[name]
            if not _is_unsigned_loss(name, cell.span, measure)
        ]
    if not named:
        return CellLookup(None, f"No table has a row or column for “{measure}”.")
    if document.source.period and not _PART_OF_YEAR.search(f"{document.source.period} {question}"):
        named = [each for each in named if not _PART_OF_YEAR.search(each[0].span.labels)]
    match = _chosen(_in_period(named, years, strict=bool(named_year)), index)
    if match.cell and periods_back:
        earlier = (year_of(match.cell) or 0) - periods_back
        cell = next((each for each in series_of(match.cell, document) if year_of(each) == earlier), None)
        return CellLookup(cell, "" if cell else "Its table has no earlier period.", match.exact)
    return match


@lru_cache(1_000)
def names_amount(measure: str) -> bool:
    """Whether only a number can answer it, as for "Net income" and not "Auditor". If in doubt, not."""
    pair = f"The report gives the {plain_label(measure)}.", "The report gives an amount."
    return is_english(measure) and entail([pair])[0].entailed >= AN_AMOUNT


def _doubt(name: str, cell: NamedCell) -> float:
    """An alias is less sure than a cell's own name, and a total of parts than the whole's own figure."""
    return 0.05 * (name != cell.name) + 0.15 * name.endswith(" total")


def _is_unsigned_loss(name: str, cell: Span, measure: str) -> bool:
    """A loss that is printed as a positive number would pass for a gain."""
    is_loss = _as_gain(name) != name and _as_gain(measure) == measure and not re.search("/| or ", name)
    return is_loss and cell.value is not None and cell.value.amount > 0


def _measure(question: str, index: CellIndex) -> str:
    """The question without its year, the document's subject, and the stop words at its ends."""
    text = _PERIOD.sub(
        lambda found: "" if year_in(found[0]) else found[0], plain_label(question).replace("fy", "FY")
    )
    words = [word.strip("?,.") for word in re.sub(r"['’]s\b", "", text).split()]
    telling = [n for n, word in enumerate(words) if set(terms(word, index.language)) - index.subject]
    return " ".join(words[telling[0] : telling[-1] + 1]) if telling else " ".join(words)


def _equivalent(measure: str, years: Sequence[int], index: CellIndex, least: float) -> dict[str, float]:
    """Other names for the measure, each with how sure that is, below 1.

    The entailment model reads only those of tables whose centrality is `least` or more.
    """
    asked, measure = name_terms(measure, index.language), _as_gain(measure)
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
        plain, language = _as_gain(name), index.language
        if name_terms(plain, language) == asked:
            found[name] = 0.9
        elif weights[name] >= least:
            own = iter(terms(plain, language))
            lengthened = all(term in own for term in terms(measure, language) if term in asked)  # in order
            adds_one = len(name_terms(plain, language) - asked - NEUTRAL) == 1
            narrowing = _odds(measure, plain, language)  # first, since most names fail it
            if narrowing >= (NOT_RULED_OUT if lengthened else ENTAILED):
                if (widening := _odds(plain, measure, language)) >= ENTAILED:
                    found[name] = min(0.3 + 0.04 * min(narrowing, widening) + 0.4 * cosines[name], SYNONYM)
            elif (
                adds_one
                and _is_only_kind(name, measure, weights, index)
                and _odds(plain, measure, language) >= SURELY_ENTAILED
            ):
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
    own, asked = name_terms(name, language), name_terms(measure, language)
    words = [word for word in measure.split() if name_terms(word, language)]
    lacking = [word for word in words if not name_terms(word, language) <= own]
    others = [word for word in name.split() if name_terms(word, language) - asked - NEUTRAL]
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
def _odds(given: str, inferred: str, language: str) -> float:
    """The log odds that an amount under one name is also the amount under the other."""
    premise, claim = (f"The company's {each} was $5 million." for each in (given, inferred))
    return entail([(premise, claim)], BASE if language.startswith("en") else MULTILINGUAL)[0].entailed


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


def _merit(cell: Span, like: float, index: CellIndex) -> float:
    return NAME_WEIGHT * like + TABLE_WEIGHT * index.centrality[cell.block]


def _chosen(named: Sequence[tuple[NamedCell, float]], index: CellIndex) -> CellLookup:
    if not named:
        return CellLookup(None, "Its tables give that only for other periods.")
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
        return _merit(*pair, index)

    def leader(cells: Collection[tuple[Span, float]]) -> tuple[Span, float]:
        kinds = Counter(unit_of(cell) for cell, _ in cells)
        return max(cells, key=lambda pair: (2 * kinds[unit_of(pair[0])] > len(cells), merit(pair)))

    leaders = {key: leader(cells.values()) for key, cells in by_value.items()}

    def score(key: object) -> float:
        tables = len({cell.block for cell, _ in by_value[key].values()})
        unit = unit_of(leaders[key][0])[0]
        alike = [
            each for each in by_value if isinstance(each, float) and unit_of(leaders[each][0])[0] == unit
        ]
        smallness = math.log10(max(alike) / key) if isinstance(key, float) and key else 0
        return merit(leaders[key]) + 0.5 * math.log(tables) - 0.8 * min(smallness, 2)

    best, *others = sorted(by_value, key=score, reverse=True)
    cell, like = leaders[best]
    for other in others:
        rival = leaders[other][0]
        if score(best) - score(other) < CLEAR_LEAD and not _is_variant(cell, rival):
            return CellLookup(None, f"Its tables give several values: {_where(cell)} and {_where(rival)}.")
    return CellLookup(cell, exact=like >= 0.85)


def _is_variant(cell: Span, rival: Span) -> bool:
    """Whether the rival is the same row for another part of the year, or nearly the same value elsewhere."""
    if cell.block == rival.block:
        return cell.row_label == rival.row_label and period_of(cell) != period_of(rival)
    amounts = [abs(each.value.amount) for each in (cell, rival) if each.value]
    return len(amounts) == 2 and math.isclose(*amounts, rel_tol=0.06)


def _where(cell: Span) -> str:
    place = ", ".join(
        filter(None, (cell.row_label, cell.column_label, f"page {cell.page}" if cell.page else ""))
    )
    return f"{cell.value.text if cell.value else cell.text} ({place})"
