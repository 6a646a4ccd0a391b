"""Where independent sources confirm each other, and where they disagree."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from math import isclose
from statistics import mean
from urllib.parse import urlsplit

from factbound.checking.entailment import Pair, PairScores
from factbound.checking.evidence import DocumentSet, SpanIndex, plain, stated
from factbound.checking.quantities import Quantity
from factbound.checking.rules.dates import check_dates
from factbound.checking.rules.mentions import Mention, comparable, mentions_of, states
from factbound.checking.rules.names import missing_names
from factbound.checking.rules.stance import check_stance
from factbound.checking.wording import term_set, vocabulary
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


Reader = Callable[[Sequence[Pair]], list[PairScores]]

ALIKE = 0.4  # the share of words that two sentences on one fact have in common, at least
ALIKE_ENOUGH = 0.55  # of a sentence's words, in one that is worth asking the model about
NEARLY_SAME = 0.8  # from here on, the rules decide without the model
FEWEST_WORDS = 2
SURE = 3.0  # log odds
BORNE_OUT = 0.3  # mean support of a sentence's tokens
ROUNDED = 0.001  # two sources that differ by less only round differently
COMPARED = 4  # other spans for each span
_SUPPOSED = vocabulary("if, would, suppose, imagine, assum\\w+")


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

    def compare(self, span: Span, read: Reader | None) -> Agreement:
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

    def _agrees(self, span: Span, other: Span, read: Reader | None, may_confirm: bool) -> bool | None:
        """None where the two are not about one fact."""
        ours, theirs, setting = stated(span), stated(other), self._sources.setting
        if plain(ours) == plain(theirs):
            return True
        if not (_names_cell(span, other) and _names_cell(other, span)):
            return None
        claimed, given = (mentions_of(each, self._sources.language(each)) for each in (span, other))
        unmatched, spare = _unmatched(claimed, given), _unmatched(given, claimed)
        rivals = [(a, b) for a in unmatched for b in spare if comparable(a.quantity, b.quantity)]
        dates = check_dates(ours, theirs, english=True)
        kinds = {a.quantity.kind for a, _ in rivals}
        measured = any(each.quantity.kind == "amount" for each in claimed)
        if kinds & {"ordinal", "label"} or (measured and (dates or "year" in kinds)):
            return None  # another item's value, or another year's
        if missing_names(ours, f"{setting(other)} {theirs}") and missing_names(
            theirs, f"{setting(span)} {ours}"
        ):
            return None
        nested = _subject(span) <= _subject(other) or _subject(other) <= _subject(span)
        same_words = nested and _likeness(span, other) >= NEARLY_SAME
        stance = check_stance(ours, [theirs]) if self._english(span, other) else []
        if rivals or any(finding.contradicts for finding in stance + dates):
            if same_words:
                return False
            factual = not _SUPPOSED.search(ours[:60]) and not _SUPPOSED.search(theirs[:60])
            return (
                False
                if read and factual and len(rivals) == 1 and _one_fact(ours, theirs, *rivals[0], read)
                else None
            )
        if unmatched or stance or dates or not may_confirm:
            return None
        if same_words and _subject(span) <= _subject(other):
            return True
        if len(_subject(span) & _subject(other)) < ALIKE_ENOUGH * len(_subject(span)):
            return None
        return True if read and read([(theirs, ours)])[0].entailed > SURE else None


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
    labels = re.sub(r"\(.*?\)", "", f"{span.row_label} {span.column_label}")
    return span.kind != "cell" or term_set(labels) <= term_set(stated(other))


def _one_fact(ours: str, theirs: str, our: Mention, their: Mention, read: Reader) -> bool:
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
    shared = len(ours & theirs)
    return 2 * shared / (len(ours) + len(theirs)) if shared >= FEWEST_WORDS else 0
