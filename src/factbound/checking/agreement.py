"""Where independent sources confirm each other, and where they disagree."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from urllib.parse import urlsplit

from factbound.checking.evidence import Sources, SpanIndex, stated
from factbound.checking.features import Look, Pair
from factbound.checking.quotation import plain
from factbound.checking.rules.dates import check_dates
from factbound.checking.rules.matching import comparable, states
from factbound.checking.rules.mentions import mentions_of
from factbound.checking.rules.names import missing_names
from factbound.checking.rules.stance import check_stance
from factbound.checking.wording import term_set
from factbound.core.documents import Span

ALIKE = 0.5  # the share of words that two sentences on one fact have in common, at least
NEARLY_SAME = 0.8  # from here on, the rules decide without the model
FEWEST_WORDS = 2
COPIED = 0.8  # of a source's sentences, in another that only reprints it
SURE = 3.0  # log odds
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
    def __init__(self, pool: SpanIndex, sources: Sources) -> None:
        self._pool, self._sources = pool, sources
        self._sentences: dict[str, frozenset[str]] = {}
        self._several = len({span.source for span in pool.spans}) > 1

    def compare(
        self, spans: Sequence[Span], look: Callable[[Sequence[Pair]], list[Look]] | None
    ) -> list[Agreement]:
        """Without `look`, only sentences that are nearly the same are compared."""
        pairs = [(span, other) for span in spans for other in self._alike(span)]
        unsure = [pair for pair in pairs if _likeness(*pair) < NEARLY_SAME and self._english(*pair)]
        texts = [(stated(other), stated(span)) for span, other in unsure]
        read = dict(zip(unsure, look(texts), strict=True)) if look and texts else {}
        found: dict[Span, dict[bool, list[Span]]] = {span: {True: [], False: []} for span in spans}
        for span, other in pairs:
            agrees = self._agrees(span, other, read.get((span, other)))
            if agrees is None:
                continue
            counted = [span, *found[span][True]] if agrees else []
            new = other.source not in {each.source for each in found[span][agrees]}
            if new and all(self.independent(other.source, each.source) for each in counted):
                found[span][agrees].append(other)
        return [Agreement(span, tuple(found[span][True]), tuple(found[span][False])) for span in spans]

    def independent(self, first: str, second: str) -> bool:
        """Not so for one site, one publisher, or a reprint."""
        documents = self._sources.documents
        if first == second or first not in documents or second not in documents:
            return first != second
        one, other = documents[first].source, documents[second].source
        hosts = [
            (urlsplit(each.location).hostname or "").removeprefix("www.") if "://" in each.location else ""
            for each in (one, other)
        ]
        if (hosts[0] and hosts[0] == hosts[1]) or (one.publisher and one.publisher == other.publisher):
            return False
        fewer, more = sorted(map(self._sentences_of, (first, second)), key=len)
        return len(fewer) < 2 or len(fewer & more) < COPIED * len(fewer)

    def _sentences_of(self, source: str) -> frozenset[str]:
        if source not in self._sentences:
            blocks = range(len(self._sources.documents[source].blocks))
            spans = (span for number in blocks for span in self._sources.block(source, number))
            self._sentences[source] = frozenset(span.text for span in spans)
        return self._sentences[source]

    def _alike(self, span: Span) -> list[Span]:
        if not self._several and self._pool.spans[:1] and self._pool.spans[0].source == span.source:
            return []
        others = (other for other in self._pool.search(_subject(span)) if other.source != span.source)
        return [other for other in others if _likeness(span, other) >= ALIKE][:COMPARED]

    def _english(self, *spans: Span) -> bool:
        return all(self._sources.language(span) == "en" for span in spans)

    def _agrees(self, span: Span, other: Span, look: Look | None) -> bool | None:
        """None where the two are not about one fact."""
        ours, theirs, setting = stated(span), stated(other), self._sources.setting
        if plain(ours) == plain(theirs):
            return True
        if missing_names(ours, f"{setting(other)} {theirs}") or missing_names(
            theirs, f"{setting(span)} {ours}"
        ):
            return None
        claimed, given = (
            [m.quantity for m in mentions_of(each, self._sources.language(each))] for each in (span, other)
        )
        unmatched = [q for q in claimed if not any(states(g, q) or states(q, g) for g in given)]
        rivalled = {
            q.kind
            for q in unmatched
            for g in given
            if comparable(g, q) and not any(states(g, c) for c in claimed)
        }
        measured = any(quantity.kind == "amount" for quantity in claimed)
        if rivalled - {"amount"} and (measured or rivalled != {"year"}):
            return None  # another year's value, or another item's
        stance = check_stance(ours, [theirs]) if self._english(span, other) else []
        dates = check_dates(ours, theirs, english=True)
        if dates and measured:
            return None
        one_subject = _subject(span) <= _subject(other) or _subject(other) <= _subject(span)
        if rivalled or any(finding.contradicts for finding in stance + dates):
            return (
                False
                if one_subject or (look and look.contradicted > SURE and _likeness(span, other) > 0.6)
                else None
            )
        if unmatched or stance or dates:
            return None
        return (
            True
            if (
                look.entailed > SURE
                if look
                else _subject(span) <= _subject(other) and _likeness(span, other) >= NEARLY_SAME
            )
            else None
        )


def _subject(span: Span) -> frozenset[str]:
    return frozenset(term for term in term_set(stated(span)) if not term[0].isdigit())


def _likeness(first: Span, second: Span) -> float:
    ours, theirs = _subject(first), _subject(second)
    shared = len(ours & theirs)
    return 2 * shared / (len(ours) + len(theirs)) if shared >= FEWEST_WORDS else 0
