"""The measures that a question names: their values, which open a brief, and the sentences about them."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace

from factbound.agent.queries import CHANGE
from factbound.agent.quotations import is_disowned
from factbound.checking import Judgement, Statement
from factbound.checking.anaphora import leans_on_previous
from factbound.checking.figures.formulas import operand_values
from factbound.checking.quantities import Quantity, find_quantities
from factbound.checking.wording import term_set
from factbound.core.claims import Verdict
from factbound.core.documents import Document, Paragraph, Span, Table
from factbound.harness.blocks import Sentence
from factbound.harness.evidence import Finding
from factbound.harness.figures.definitions import defined_measures
from factbound.harness.figures.series import COMPARING, Series, asks_over_time, is_stated
from factbound.harness.strategies.extractive.outline import QuestionPart
from factbound.harness.strategies.extractive.quotable import in_turns, quotable_runs
from factbound.reading.terms import terms
from factbound.retrieval.cell_index import series_of
from factbound.retrieval.scope import years_in

RUNS, RUN_SENTENCES = 4, 4  # that are quoted from one document; one fewer, and half as long, in a comparison
MAIN_PART = 0.9  # of a total, which then goes by that part's name too, as revenue does by "net sales"
DISCUSSED_WITHIN = 6  # blocks after a table
NAMED_WITHIN = 5  # terms from a sentence's start

_CHANGES = frozenset(terms("growth change trend"))
_QUALIFIERS = frozenset(terms("total consolidated fiscal company year annual report"))


def measures_of(title: str, measures: Sequence[Series]) -> list[Series]:
    """Those that a part of the question, such as "revenue growth", asks for."""
    asked = term_set(title) - _CHANGES
    return [each for each in measures if asked in (term_set(each.asked), term_set(each.measure) - _CHANGES)]


def measure_parts(question: str, measures: Sequence[Series], names: Sequence[str]) -> list[QuestionPart]:
    """One for each measure, if the question has no other words but subjects, years and those of change."""
    known = _QUALIFIERS | term_set(" ".join([*names, *(series.asked for series in measures)]))
    rest = terms(re.sub(rf"(?i)\b(?:{CHANGE}|{COMPARING})\b", " ", question))
    if any(term not in known and not years_in(term) for term in rest):
        return []
    titles = {term_set(series.measure) - _CHANGES: series.measure for series in measures}
    return [QuestionPart(title, title, title) for title in titles.values()]


def with_measures(parts: Sequence[QuestionPart], measures: Sequence[Series]) -> list[QuestionPart]:
    """A list's last item has no comma to end it, so "revenue and net income" may have been cut at "net"."""

    def whole(part: QuestionPart) -> QuestionPart:
        longer = (each.asked for each in measures if each.asked.lower().startswith(f"{part.item.lower()} "))
        name = None if measures_of(part.item, measures) else next(longer, None)
        return replace(part, title=name, item=name) if name else part

    return list(map(whole, parts))


def measure_findings(
    measures: Sequence[Series], documents: Mapping[str, Document], question: str
) -> list[Finding]:
    """What the documents say of their measures' last values. Documents take turns, and so do measures."""
    by_source: dict[str, list[list[tuple[Span, ...]]]] = {}
    several = any(series.thing for series in measures)
    for series in (each for each in measures if each.years):
        document = documents[series.years[max(series.years)].cells[0].source]
        runs = (run[: RUN_SENTENCES // (1 + several)] for run in _discussion(series, document))
        believed = [run for run in runs if not is_disowned(run[0], document, question)]
        by_source.setdefault(document.source.id, []).append(believed)
    return in_turns([[each.spans for each in in_turns(own)[: RUNS - several]] for own in by_source.values()])


def _discussion(series: Series, document: Document) -> list[tuple[Span, ...]]:
    """Runs that name the measure and state its value or change, or that discuss a table which has its value.

    A segment's figures go by the same names, so a name alone is not enough. No model is needed.
    """
    lines = list(_lines(series, document))
    labels = (series.measure, *defined_measures(series.measure), *(line[-1].row_label for line in lines))
    names = {bare_terms(label) for label in labels} - {""}
    hint = re.compile("|".join(re.escape(name.split()[-1][:4]) for name in names), re.I)
    printed = {line[-1].text for line in lines}
    found, table = [], -DISCUSSED_WITHIN
    for number, block in enumerate(document.blocks):
        if isinstance(block, Table) and any(printed.intersection(row) for row in block.rows):
            table = number
        headed = bare_terms(re.sub(r"\(.*\)", "", " ".join(block.headings[-1:]))) in names
        above = document.blocks[max(table, 0)].headings
        under = block.headings[: len(above) if headed else None] == above
        discusses = under and number - table < DISCUSSED_WITHIN
        if not isinstance(block, Paragraph) or not ((discusses and headed) or hint.search(block.text)):
            continue
        for run in quotable_runs(document, number, len(block.sentences)):
            for place, span in enumerate(run):
                numbers = [each for each in find_quantities(span.text) if each.kind == "amount"]
                stated = any(_states(each, line) for each in numbers for line in lines)
                stated = stated and named_within(span.text, names, NAMED_WITHIN)
                told = discusses and numbers and (headed or named_within(span.text, names, 1))
                if (stated or told) and not leans_on_previous(span.text):
                    found.append(((not discusses, block.style == "list_item", not stated), run[place:]))
                    break
    return [run for _, run in sorted(found, key=lambda each: each[0])]


def named_within(text: str, names: Iterable[str], opening: int) -> bool:
    splits = (bare_terms(text).partition(name) for name in names)
    return any(name and len(before.split()) < opening for before, name, _ in splits)


def _states(number: Quantity, line: Sequence[Span]) -> bool:
    """Whether it is the line's last value or change, to two digits or more. Prose may leave out the scale."""
    values = operand_values(line[-2:])
    amounts = values[-1].amount, values[-1].amount - values[0].amount
    gaps = (abs(abs(number.value) - abs(each) / scale) for each in amounts for scale in (1, values[-1].scale))
    return abs(number.value) >= 10 * number.step and min(gaps) <= number.step / 2


def _lines(series: Series, document: Document) -> Iterator[list[Span]]:
    """The cells, up to its last year, of the measure or of the operand that it is named after."""
    cells = series.years[max(series.years)].cells
    named = (each for each in cells if not cells[1:] or term_set(each.row_label) & term_set(series.measure))
    if not (cell := next(named, None)) or not cell.value:
        return
    parts = [
        each
        for each in document.spans_of(cell.block)
        if bare_terms(cell.row_label) == bare_terms(cell.row_group.rpartition(": ")[2])
        if (each.row_group, each.column_label) == (cell.row_group, cell.column_label)
        if each.value and each.place < cell.place
        if MAIN_PART * cell.value.amount <= each.value.amount < cell.value.amount
    ]
    for each in (cell, *parts):
        line = series_of(each, document)
        yield line[: line.index(each) + 1] if each in line else [each]


def bare_terms(text: str) -> str:
    """Its terms, with a space at each end, and without those that leave a measure the same."""
    words = [term for term in terms(text) if term not in _QUALIFIERS and not years_in(term)]
    return f" {' '.join(words)} " if words else ""


def measure_sentences(
    measures: Sequence[Series], documents: Mapping[str, Document], question: str
) -> list[Sentence]:
    """The first and last stated value of each measure or, of several subjects, of the first measure."""
    stated = [series for series in measures if series.years and is_stated(series)]
    sentences: list[Sentence] = []
    for series in (each for each in stated if not each.thing or each.measure == stated[0].measure):
        first = max if series.thing and not asks_over_time(question) else min
        ends = {year: series.years[year] for year in (first(series.years), max(series.years))}
        *_, last = cells = tuple(datum.cells[0] for datum in ends.values())
        subject = documents[last.source].source.subject if series.thing or not sentences else ""
        values = ", ".join(f"{datum.value.text} ({datum.dated(year)})" for year, datum in ends.items())
        text = ": ".join(filter(None, (subject, series.measure, values)))
        sentence = Sentence(f"{text}.", cells, emphasis=last.shown, checked=Statement(f"{text}.", cells))
        # Like the table below it, it is copied from the cells by code, and leaves a model nothing to read.
        sentence.judgement = Judgement(Verdict.SUPPORTED, 1, "these are the source's own cells", cells)
        sentences.append(sentence)
    return sentences
