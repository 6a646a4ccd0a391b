"""Which rows and columns of a source's table bear on a section."""

from collections.abc import Sequence
from typing import NamedTuple

from factbound.checking.figures.sheets import Sheet, bare, is_year
from factbound.checking.wording import term_set
from factbound.core.documents import Span
from factbound.harness.visuals.memory import SourceTable
from factbound.models.prompts import clip
from factbound.ranking.relevance import embed, relevance

SHORTLIST = 3
WORTH_OFFERING = 0.3
WORTH_A_PLACE = 0.45
MOST_THINGS = 12
MOST_YEARS = 60
MOST_COLUMNS = 5
MOST_MEASURE_ROWS = 7
LONGEST_CELL = 240
BEARS = 0.3
BEARS_STRONGLY = 0.5


class Asked(NamedTuple):
    question: str
    topic: str
    spans: Sequence[Span]
    language: str

    @property
    def terms(self) -> frozenset[str]:
        return term_set(f"{self.question} {self.topic}")


def bearing(asked: Asked, sheets: Sequence[tuple[Sheet, float]]) -> list[SourceTable]:
    """The tables that bear on a section, best first. Each comes with its nearness to the evidence."""

    def promise(offer: tuple[Sheet, float]) -> float:
        sheet, nearness = offer
        labels = " ".join(
            [sheet.title, *sheet.columns, *(row[sheet.name_column] for row in sheet.rows[:200])]
        )
        return len(asked.terms & term_set(labels)) / max(len(asked.terms), 1) + nearness / 2

    usable = [offer for offer in sheets if _is_data(offer[0]) and promise(offer) > 0]
    tables = [_trimmed(asked, *offer) for offer in sorted(usable, key=promise, reverse=True)[:SHORTLIST]]
    return sorted(
        (each for each in tables if each and each.score >= WORTH_OFFERING), key=lambda each: -each.score
    )


def _is_data(sheet: Sheet) -> bool:
    """Tables that only lay out a page have no header, or hold whole paragraphs."""
    headed = len(sheet.columns) > 1 and all(sheet.columns[1:])
    return headed and len(sheet.rows) > 1


def _trimmed(asked: Asked, sheet: Sheet, nearness: float) -> SourceTable | None:
    first = sheet.name_column
    across = {n: bare(label) for n, label in enumerate(sheet.columns) if n > first}
    down = {n: bare(row[first]) for n, row in enumerate(sheet.rows) if row[first] and any(row[first + 1 :])}
    if len(down) < 2 or not across:
        return None
    units_across = any(label != sheet.columns[n] for n, label in across.items())
    turned = sheet.measures_in_rows or (
        not units_across and len(_named(across, asked.question)) > max(len(_named(down, asked.question)), 1)
    )
    things, measures = (across, down) if turned else (down, across)
    cited = [
        sheet.locate(span)[turned]
        for span in asked.spans
        if span[:2] == (sheet.document.source.id, sheet.block)
    ]
    named = _named(things, asked.question)
    chosen = _things(asked, things, named, cited, MOST_COLUMNS if turned else MOST_THINGS)
    weights = _weights(asked, dict(list(measures.items())[:40]), [things[n] for n in named])

    def cell(thing: int, measure: int) -> tuple[int, int]:
        return (measure, thing) if turned else (thing, measure)

    def numbers(measure: int, among: Sequence[int]) -> list[tuple[int, int]]:
        found = [cell(thing, measure) for thing in among if sheet.value(*cell(thing, measure))]
        return found if len(found) >= max(3, 0.75 * len(among)) else []

    ranked = sorted(weights, key=lambda measure: -weights[measure])
    room = MOST_MEASURE_ROWS if turned else MOST_COLUMNS - 1
    bearing_most = [measure for measure in ranked if weights[measure] >= BEARS][:room]
    kept = sorted(ranked if len(ranked) <= room else bearing_most if len(bearing_most) > 2 else ranked[:room])
    plotted: list[tuple[int, int]] = []
    if all(map(is_year, measures.values())) and len(measures) > 2:
        plotted = [
            cell(t, m) for t in chosen[:6] for m in list(measures)[-MOST_YEARS:] if sheet.value(*cell(t, m))
        ]
        kept = [list(measures)[round(n * (len(measures) - 1) / (room - 1))] for n in range(room)]
    elif len(measures) > 1 and sheet.shares_one_unit:
        plotted = (
            [place for measure in kept for place in numbers(measure, chosen[:4])] if len(chosen) <= 4 else []
        )
    if not plotted:
        strong = [m for m in ranked if weights[m] >= BEARS_STRONGLY or len(measures) == 1]
        in_time = all(map(is_year, things.values()))
        among = list(things)[-MOST_YEARS:] if in_time else chosen
        plotted = next(filter(None, (numbers(measure, among) for measure in strong)), [])

    kept = list(dict.fromkeys(kept))
    rows, columns = (kept, [first, *chosen]) if turned else (chosen, [first, *kept])
    if len(rows) < 2 or any(
        len(sheet.rows[row][column]) > LONGEST_CELL for row in rows for column in columns
    ):
        return None
    text = _text(sheet, rows, columns)
    match = float(relevance(asked.topic, [text])[0] + relevance(asked.question, [text])[0]) / 2
    score = match + 0.15 * nearness + 0.15 * (len(named) > 1) + 0.1 * (weights[ranked[0]] >= BEARS_STRONGLY)
    answering = [measure for measure in ranked if weights[measure] >= BEARS_STRONGLY]
    headline = [
        cell(thing, measure) for measure in answering[: 4 // max(len(named), 1) or 1] for thing in named
    ]
    table = SourceTable(sheet, rows, columns, plotted, headline, score)
    table.debug = (match, nearness, {measures[m]: round(w, 2) for m, w in weights.items()})
    return table


def _named(labels: dict[int, str], text: str) -> list[int]:
    said = term_set(text)
    return [number for number, label in labels.items() if (terms := term_set(label)) and terms <= said]


def _things(asked: Asked, things: dict[int, str], named: list[int], cited: list[int], room: int) -> list[int]:
    """Those that the question names; else all of a short table; else those that the section speaks of."""
    if len({things[number] for number in named}) > 1:
        return named[:room]
    if len(things) <= room:
        return list(things)
    prose = " ".join(span.text for span in asked.spans if span.kind != "cell")
    touched = [number for number, label in things.items() if asked.terms & term_set(label)]
    spoken = [*named, *_named(things, asked.topic), *_named(things, prose), *touched]
    chosen = list(dict.fromkeys(spoken if len(set(spoken)) > 2 else [*spoken, *cited]))
    return sorted(number for number in chosen[:room] if number in things)


def _weights(asked: Asked, measures: dict[int, str], things: Sequence[str]) -> dict[int, float]:
    """How much each measure bears on what is asked, by its words, its meaning and the evidence."""
    names = frozenset().union(*map(term_set, things))
    rest = " ".join(word for word in f"{asked.question} {asked.topic}".split() if not term_set(word) & names)
    query, *vectors = embed([rest, *measures.values()], asked.language)
    sentences = [term_set(span.text) for span in asked.spans if span.kind != "cell"]
    weights = {}
    for (number, label), vector in zip(measures.items(), vectors, strict=True):
        terms = term_set(label) - names
        shared = len(terms & asked.terms) / max(len(terms), 1)
        discussed = bool(terms) and any(terms <= sentence for sentence in sentences)
        weights[number] = float(query @ vector) + 0.4 * shared + 0.12 * discussed
    return weights


def _text(sheet: Sheet, rows: Sequence[int], columns: Sequence[int]) -> str:
    lines = [
        [sheet.columns[column] for column in columns],
        *([sheet.rows[row][c] for c in columns] for row in rows),
    ]
    return clip("\n".join([sheet.title, *(" | ".join(line) for line in lines)]), 200)
