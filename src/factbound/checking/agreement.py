"""Where independent sources confirm each other, and where they disagree."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from math import isclose
from statistics import mean
from urllib.parse import urlsplit

from factbound.checking.context import DocumentSet, stated
from factbound.checking.dates import Period, find_dates, period_in
from factbound.checking.entailment import Pair, PairScores
from factbound.checking.evidence import SpanIndex, plain
from factbound.checking.mentions import Mention, comparable, mentions_of, states
from factbound.checking.names import missing_names
from factbound.checking.quantities import Quantity
from factbound.checking.scope import about_the_same
from factbound.checking.wording import label_terms, likeness, term_set
from factbound.core.documents import Source, Span

COPIED = 0.8  # of a source's sentences, in another that only reprints it


class Independence:
    def __init__(self, sources: DocumentSet) -> None:
        self._sources = sources
        self._sentences: dict[str, frozenset[str]] = {}

    def between(self, first: str, second: str) -> bool:
        """Not so for one site, one publisher, or a reprint."""
        documents = self._sources.documents
        if first == second or first not in documents or second not in documents:
            return first != second
        if _origins(documents[first].source) & _origins(documents[second].source):
            return False
        fewer, more = sorted(map(self._sentences_of, (first, second)), key=len)
        return len(fewer) < 2 or len(fewer & more) < COPIED * len(fewer)

    def _sentences_of(self, source: str) -> frozenset[str]:
        if source not in self._sentences:
            blocks = range(len(self._sources.documents[source].blocks))
            spans = (span for number in blocks for span in self._sources.block(source, number))
            self._sentences[source] = frozenset(span.text for span in spans)
        return self._sentences[source]


def _origins(source: Source) -> set[str]:
    site = urlsplit(source.location).netloc if source.location.startswith(("http://", "https://")) else ""
    return {site.removeprefix("www."), source.publisher or ""} - {""}


PairReader = Callable[[Sequence[Pair]], list[PairScores]]

ALIKE = 0.4  # the share of words that two sentences on one fact have in common, at least
ALIKE_ENOUGH = 0.55  # of a sentence's words, in one that is worth asking the model about
NEARLY_SAME = 0.8  # from here on, the rules decide without the model
FEWEST_WORDS = 2
SURE = 3.0  # log odds
BORNE_OUT = 0.3  # mean support of a sentence's tokens
ROUNDED = 0.001  # two sources that differ by less only round differently
COMPARED = 4  # other spans for each span


@dataclass(frozen=True, slots=True)
class Agreement:
    span: Span
    confirmed_by: tuple[Span, ...] = ()  # one span for each further independent source
    disputed_by: tuple[Span, ...] = ()

    @property
    def confirmations(self) -> int:
        return 1 + len(self.confirmed_by)


class Comparer:
    def __init__(self, pool: SpanIndex, sources: DocumentSet) -> None:
        self._pool, self._sources = pool, sources
        self._independence = Independence(sources)
        self._present = {span.source for span in pool.spans}

    def compare(self, span: Span, read: PairReader | None) -> Agreement:
        """Without the model to `read` them, only sentences that are nearly the same are compared."""
        confirming: list[Span] = []
        disputing: dict[str, Span] = {}
        found = self._pool.search(_subject(span)) if self._present - {span.source} else []
        alike = [other for other in found if other.source != span.source and _likeness(span, other) >= ALIKE]
        for other in alike[:COMPARED]:
            new = all(self._independence.between(other.source, each.source) for each in (span, *confirming))
            agrees = self._agrees(span, other, read if self._english(span, other) else None, new)
            if agrees and new:
                confirming.append(other)
            elif agrees is False:
                disputing.setdefault(other.source, other)
        return Agreement(span, tuple(confirming), tuple(disputing.values()))

    def _english(self, *spans: Span) -> bool:
        return all(self._sources.language(span) == "en" for span in spans)

    def _agrees(self, span: Span, other: Span, read: PairReader | None, may_confirm: bool) -> bool | None:
        """None where the two are not about one fact."""
        sources, ours, theirs = self._sources, stated(span), stated(other)
        if not (
            about_the_same(span, other, sources) and _names_cell(span, other) and _names_cell(other, span)
        ):
            return None
        first, second = self._period(span), self._period(other)
        if (
            first.differs(second)
            or second.differs(first)
            or self._is_no_fact(span)
            or self._is_no_fact(other)
        ):
            return None
        if plain(ours) == plain(theirs):
            return True
        claimed, given = (
            [it for it in mentions_of(each, sources) if not it.implied] for each in (span, other)
        )
        unmatched, spare = _unmatched(claimed, given), _unmatched(given, claimed)
        rivals = [(a, b) for a in unmatched for b in spare if comparable(a.quantity, b.quantity)]
        days = [{date[:3] for readings in find_dates(text) for date in readings} for text in (ours, theirs)]
        dated = all(days) and not days[0] & days[1]
        kinds = {a.quantity.kind for a, _ in rivals}
        measured = any(each.quantity.kind == "amount" for each in claimed)
        if kinds & {"ordinal", "label"} or (measured and (dated or "year" in kinds)):
            return None  # another item's value, or another year's
        if missing_names(ours, f"{sources.setting(other)} {theirs}") and missing_names(
            theirs, f"{sources.setting(span)} {ours}"
        ):
            return None
        nested = _subject(span) <= _subject(other) or _subject(other) <= _subject(span)
        same_words = nested and _likeness(span, other) >= NEARLY_SAME
        if rivals or dated:
            if same_words or (read and len(rivals) == 1 and _one_fact(ours, theirs, *rivals[0], read)):
                return False
            return None
        shared = len(_subject(span) & _subject(other)) >= ALIKE_ENOUGH * len(_subject(span))
        if unmatched or not read or not shared or not (may_confirm or same_words):
            return None
        [scores] = read([(theirs, ours)])
        return False if same_words and scores.contradicted > SURE else scores.entailed > SURE or None

    def _period(self, span: Span) -> Period:
        """The period of a span's amounts: its own, or else its document's."""
        if not any(each.quantity.kind == "amount" for each in mentions_of(span, self._sources)):
            return Period()
        own = period_in(stated(span))
        document = self._sources.documents.get(span.source)
        return own if own.years or not document else period_in(f"{own.part} {document.source.period}")

    def _is_no_fact(self, span: Span) -> bool:
        return bool((frame := self._sources.frame(span)) and frame.certain)


def _unmatched(ours: Sequence[Mention], theirs: Sequence[Mention]) -> list[Mention]:
    return [a for a in ours if not any(_alike(a.quantity, b.quantity) for b in theirs)]


def _alike(first: Quantity, second: Quantity) -> bool:
    close = (
        first.kind == "amount"
        and first.unit.name == second.unit.name
        and first.unit.size_against(second.unit) == 1
        and isclose(first.value, second.value, rel_tol=ROUNDED)
    )
    return close or states(first, second) or states(second, first)


def _names_cell(span: Span, other: Span) -> bool:
    """A cell is so few words that the other must have all of its row and column."""
    return span.kind != "cell" or label_terms(f"{span.row_label} {span.column_label}") <= term_set(
        stated(other)
    )


def _one_fact(ours: str, theirs: str, our: Mention, their: Mention, read: PairReader) -> bool:
    """Whether one sentence would bear out the other, if only their numbers were the same."""
    agreeing = ours.replace(our.quantity.text, their.quantity.text, 1)
    looks = read([(theirs, agreeing), (agreeing, theirs)])
    return all(look.contradicted < 0 for look in looks) and any(
        mean(look.support) > BORNE_OUT for look in looks
    )


def _subject(span: Span) -> frozenset[str]:
    return frozenset(term for term in term_set(stated(span)) if not term[0].isdigit())


def _likeness(first: Span, second: Span) -> float:
    ours, theirs = _subject(first), _subject(second)
    return likeness(ours, theirs) if len(ours & theirs) >= FEWEST_WORDS else 0
