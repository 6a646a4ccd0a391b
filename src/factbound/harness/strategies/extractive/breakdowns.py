"""A question about the parts of a company, such as its segments, which a table of its report lists."""

import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from factbound.agent.queries import CHANGE
from factbound.checking.figures.sheets import Sheet, bare
from factbound.checking.wording import term_set
from factbound.core.documents import Document, Span, Table
from factbound.core.report import SUMMARY
from factbound.harness.evidence import Finding
from factbound.harness.figures import Visual
from factbound.harness.figures.definitions import DEFINITIONS, defined_measures
from factbound.harness.figures.placement import trimmed
from factbound.harness.figures.records import MOST_NAMED_COLUMNS
from factbound.harness.figures.series import COMPARING
from factbound.harness.strategies.extractive.measures import bare_terms, named_within
from factbound.harness.strategies.extractive.outline import MAX_SUBJECTS, QuestionPart
from factbound.harness.strategies.extractive.quotable import in_turns, quotable_runs
from factbound.retrieval.cell_index import year_of
from factbound.retrieval.cells import best_cell
from factbound.retrieval.relevance import best_first, relevance

MEASURES = ("Revenue", "Operating income")  # that reports give for their parts
SMALL_PART = 0.03  # of the revenue, such as a head office's
RUNS, RUN_SENTENCES = 2, 4  # on one measure
NAMED_WITHIN = 7  # terms from a sentence's start
A_SIGN, NEARLY = 0.1, 0.02  # of a score
ROUNDING = 0.002


class Breakdown(NamedTuple):
    """A column of a table in which some rows add up to the company's own figure."""

    measure: str
    parts: list[Span]
    total: Span

    @property
    def names(self) -> list[str]:
        return [bare(each.row_label) for each in self.parts]


def find_breakdowns(question: str, document: Document) -> list[Breakdown]:
    """Of each measure, if the question's other words only say by what: "How did its segments perform?"."""
    words = re.findall(r"[^\W\d]+", re.sub(rf"(?i)\b(?:{CHANGE}|{COMPARING}|fiscal|year)\b", " ", question))
    phrases = [*words, *map(" ".join, pairwise(words))]
    named = {phrase: measures for phrase in phrases if (measures := defined_measures(phrase))}
    asked = [each for each in MEASURES if any(each in measures for measures in named.values())]
    known = term_set(" ".join([*named, document.source.subject]))
    others = [own for word in words if (own := term_set(word) - known)]
    if not (document.source.period and asked and 0 < len(others) <= 2):
        return []
    found = [each for measure in MEASURES for each in _of_measure(measure, question, document)]
    # One table says what its rows are. Another may have the same rows without saying so.
    listed = next((each for each in found if others[-1] <= term_set(_surroundings(each, document))), None)
    shared = [len({*each.names} & {*listed.names}) if listed else 0 for each in found]
    alike = [found[number] for number in best_first(np.array(shared)) if shared[number] > 1]
    return [first for measure in asked if (first := next((b for b in alike if b.measure == measure), None))]


def breakdown_parts(found: Sequence[Breakdown]) -> list[QuestionPart]:
    first = found[0]
    sizes = {name: abs(_amount(cell)) for name, cell in zip(first.names, first.parts, strict=True)}
    names = [name for name, size in sizes.items() if size >= SMALL_PART * abs(_amount(first.total))]
    asked = " and ".join(each.measure.lower() for each in found)
    return [QuestionPart(name, f"{name} {asked}", name) for name in names[:MAX_SUBJECTS]]


def part_findings(part: str, found: Sequence[Breakdown], document: Document) -> list[Finding]:
    """What the report says of each measure in a sentence, or under a heading, that names this part alone."""
    own = term_set(part)
    others = [term_set(name) for name in found[0].names if not term_set(name) <= own]
    signs: dict[tuple[Span, ...], int] = {}  # that a run is about the part: its first words, and its headings
    for number, block in enumerate(document.blocks):
        under = own <= term_set(" ".join(block.headings[-2:]))
        for run in quotable_runs(document, number, RUN_SENTENCES):
            count = under + named_within(run[0].text, [bare_terms(part)], NAMED_WITHIN)
            if count and not any(other <= term_set(run[0].text) for other in others):
                signs[run] = count
    queues = []
    for measure in (each.measure for each in found):
        names = list(map(bare_terms, DEFINITIONS[measure].rows))
        runs = [run for run in signs if named_within(run[0].text, names, NAMED_WITHIN)]
        asked = f"How much did {part} {measure.lower()} increase or decrease in {year_of(found[0].total)}?"
        scores = relevance(asked, [f"{part}: {run[0].text}" for run in runs])
        scores += [A_SIGN * signs[run] for run in runs]
        queues.append([runs[n] for n in best_first(scores)[:RUNS] if scores[n] >= scores.max() - NEARLY])
    return in_turns(queues)


def breakdown_table(found: Breakdown, document: Document, number: int) -> Visual:
    sheet = Sheet(document, found.total.block)
    rows = [sheet.locate(each)[0] for each in (*found.parts, found.total)]
    table = trimmed(
        SUMMARY, f"{SUMMARY}-x{number}", sheet, rows, range(len(sheet.columns))[:MOST_NAMED_COLUMNS]
    )
    return replace(table, unasked=False)


def _of_measure(measure: str, question: str, document: Document) -> Iterator[Breakdown]:
    years = re.findall(r"\b(?:19|20)\d\d\b", question)
    whole = best_cell(" ".join([measure, *sorted(years)[-1:]]), document).cell
    if not (whole and whole.value):
        return
    digits = whole.text.strip("$€£ ")
    for number, table in enumerate(document.blocks):
        if (
            isinstance(table, Table)
            and not table.furniture
            and any(digits in " ".join(r) for r in table.rows)
        ):
            cells, width = document.spans_of(number), len(table.columns)
            for total in (each for each in cells if each.value and each.value.amount == whole.value.amount):
                if parts := _addends(cells[total.place % width : total.place : width], total):
                    yield Breakdown(measure, parts, total)
                    break


def _addends(above: Sequence[Span], total: Span) -> list[Span]:
    """The cells above a total that add up to it, without their subtotals."""
    cells = [each for each in above if each.value and each.row_label]
    for start in range(len(cells) - 1):
        parts: list[Span] = []
        for cell in cells[start:]:
            if not any(_is_sum(cell, parts[first:]) for first in range(len(parts) - 1)):
                parts.append(cell)
        if _is_sum(total, parts):
            return parts
    return []


def _is_sum(whole: Span, parts: Sequence[Span]) -> bool:
    return math.isclose(_amount(whole), sum(map(_amount, parts)), rel_tol=ROUNDING)


def _amount(cell: Span) -> float:
    return cell.value.amount if cell.value else 0


def _surroundings(found: Breakdown, document: Document) -> str:
    table = document.blocks[found.total.block]
    assert isinstance(table, Table)
    return " ".join([table.caption[-300:], *table.headings[-1:], table.columns[0], found.total.row_group])
