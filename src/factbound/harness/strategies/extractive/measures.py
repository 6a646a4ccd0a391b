"""The measures that a question names: their values, which open a brief, and the sentences about them."""

import asyncio
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace

from factbound.agent.queries import CHANGE
from factbound.agent.quotations import is_disowned
from factbound.checking.anaphora import leans_on_previous
from factbound.core.documents import Document, Span
from factbound.harness.blocks import Sentence
from factbound.harness.context import RunContext
from factbound.harness.evidence import Finding, SectionEvidence
from factbound.harness.figures.comparison import Series
from factbound.harness.strategies.extractive.outline import QuestionPart
from factbound.harness.strategies.extractive.quotable import is_quotable
from factbound.reading.terms import terms
from factbound.retrieval.corpus import Passage
from factbound.retrieval.documents import search_within
from factbound.retrieval.relevance import BEARS_ON, best_first, relevance
from factbound.retrieval.scope import years_in

FEW_PARTS = 3
PASSAGES, SENTENCES = 20, 3  # that are read, and that are quoted, for one measure of one document

_CHANGES = frozenset(terms("growth change trend"))
_QUALIFIERS = frozenset(terms("total consolidated fiscal company"))


def measures_of(title: str, measures: Sequence[Series]) -> list[Series]:
    """Those that a part of the question, such as "revenue growth", asks for."""
    return [series for series in measures if set(terms(series.asked)) == set(terms(title)) - _CHANGES]


def measure_parts(question: str, measures: Sequence[Series], names: Sequence[str]) -> list[QuestionPart]:
    """One for each measure, if the question has no other words but subjects, years and those of change."""
    asked = list(dict.fromkeys(series.asked for series in measures))
    known = terms(" ".join([*names, *asked]))
    if any(term not in known and not years_in(term) for term in terms(re.sub(CHANGE, " ", question))):
        return []
    return [QuestionPart(measure, measure, measure) for measure in asked]


def with_measures(parts: Sequence[QuestionPart], measures: Sequence[Series]) -> list[QuestionPart]:
    """A list's last item has no comma to end it, so "revenue and net income" may have been cut at "net"."""

    def whole(part: QuestionPart) -> QuestionPart:
        longer = (each.asked for each in measures if each.asked.lower().startswith(f"{part.item.lower()} "))
        name = None if measures_of(part.item, measures) else next(longer, None)
        return replace(part, title=name, item=name) if name else part

    return list(map(whole, parts))


async def find_measure(context: RunContext, section: SectionEvidence, series: Series) -> None:
    """Adds the best sentences that open with the measure's name and give a number."""
    year, cell = max(series.cells.items())
    document, query = await context.document(cell.source), f"{series.asked} {year}"
    found = await search_within(context.corpus, [cell.source], query, PASSAGES)
    language = document.source.language
    # A total goes by the names of its few parts too, such as "Net sales".
    group = {
        each.row_label for each in document.spans_of(cell.block) if each.row_group == cell.row_group != ""
    }
    labels = {series.asked, cell.row_label, *(group if len(group) <= FEW_PARTS else ())}

    def bare(text: str) -> str:
        return " ".join(
            term for term in terms(text, language) if term not in _QUALIFIERS and not years_in(term)
        )

    names = tuple(f"{bare(label)} " for label in labels)

    def tells(span: Span) -> bool:
        return (
            bare(span.text).startswith(names)
            and not all(map(years_in, re.findall(r"\d+", span.text)))
            and is_quotable(span)
            and not leans_on_previous(span.text)
            and not is_disowned(span, document, context.question)
        )

    def best() -> list[Finding]:
        spans = [span for passage in found for span in passage.spans if tells(span)]
        scores = relevance(f"{', '.join(sorted(labels))} {year}", [span.text for span in spans])
        return [
            Finding((spans[n],), scores[n] / scores.max())
            for n in best_first(scores)[:SENTENCES]
            if scores[n] >= BEARS_ON
        ]

    section.findings += await asyncio.to_thread(best)
    section.passages += [passage for passage in found if passage.spans[0].kind != "cell"]
    # With no sentence the section is left out, but is no gap: the summary has its values.
    section.passages.append(Passage(document.source, tuple(series.cells.values()), cell.meaning))


def measure_sentences(measures: Sequence[Series], documents: Mapping[str, Document]) -> list[Sentence]:
    """The first and last value of each measure or, of several subjects, of the first measure."""
    several = len({series.thing for series in measures}) > 1
    told = [series for series in measures if not several or series.asked == measures[0].asked]
    sentences: list[Sentence] = []
    for series in told:
        ends = dict((min(series.cells.items()), max(series.cells.items())))
        last = ends[max(ends)]
        subject = documents[last.source].source.subject if several or not sentences else ""
        name = series.asked if series.measure.isupper() else series.measure
        values = ", ".join(f"{cell.shown} ({year})" for year, cell in ends.items())
        text = ": ".join(filter(None, (subject, name, values)))
        sentences.append(Sentence(f"{text}.", tuple(ends.values()), emphasis=last.shown))
    return sentences
