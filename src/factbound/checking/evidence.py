"""Chooses the few spans that bear on a claim, and writes them out as a premise."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby

from factbound.checking.anaphora import leans_back
from factbound.checking.context import GLOSSES, NEAR_ROWS, DocumentSet, stated
from factbound.checking.wording import folded, label_terms, length, term_set, without_marks
from factbound.core.documents import Span

MOST_SPANS = 7
NARROW_SPANS = 4
SPAN_WORDS = 90  # a longer span is no sentence, and only its best stretch is read
PREMISE_WORDS = 125  # the entailment model's time grows with its input, and its accuracy falls
SHORTLIST, RERANKED = 60, 32
PERIODS = 3  # of one row, read together
LEAD_INS = 3
IN_SETTING = 0.5  # the worth of a word in a span's heading or caption, against one in the span
REPEATED = 0.15  # and of a word that a chosen span has already
ADDS = 0.12  # of a claim's weight, for another span to join a narrow premise
ADDS_FROM_AFAR = 0.2  # and for a span of another section to join a wide one
_ENDS = " \"'.。"


@dataclass(frozen=True)
class Premise:
    """The spans chosen for a claim, with the neighbours that are read along with them."""

    spans: tuple[Span, ...]
    context: tuple[Span, ...]
    sources: DocumentSet
    wanted: frozenset[str]

    @cached_property
    def read(self) -> list[Span]:
        return sorted({*self.spans, *self.context}, key=lambda span: span[:3])

    @cached_property
    def settings(self) -> str:
        return "\n".join(dict.fromkeys(map(self.sources.setting, self.read)))

    @cached_property
    def text(self) -> str:
        pieces: list[str] = []
        for setting, spans in groupby(self.read, self.sources.setting):
            texts = " ".join(
                _closed(
                    in_voice(span, self.sources, self.wanted) if span in self.spans else self._plain(span)
                )
                for span in spans
            )
            pieces.append(f"{setting}: {texts}" if setting not in " ".join([*pieces, texts]) else texts)
        text = " ".join(pieces)
        for source in dict.fromkeys(span.source for span in self.read):
            for short, meaning in self.sources.spelt_out(source, text).items():
                if (term_set(meaning) & self.wanted) - term_set(text) and not term_set(short) <= self.wanted:
                    text = re.sub(rf"\b{short}\b", f"{meaning} ({short})".replace("\\", ""), text, count=1)
        return text

    def _plain(self, span: Span) -> str:
        return best_stretch(stated(span), self.wanted)

    @cached_property
    def coverage(self) -> float:
        """The share of the claim's words that it has."""
        return len(self.wanted & term_set(self.text)) / max(len(self.wanted), 1)


def in_voice(
    span: Span, sources: DocumentSet, wanted: frozenset[str], size: int = SPAN_WORDS, *, glossed: bool = True
) -> str:
    """A span as a sentence, with the frame that its setting leaves out.

    If `glossed`, it also says what the frame makes of it, which a small model needs and a judge doesn't.
    """
    text = best_stretch(stated(span), wanted, size)
    if not (frame := sources.frame(span)):
        return text
    if frame.follows:
        text = f"{_closed(text)} {_closed(frame.text)}"
    elif frame.text.rstrip(":. ") not in sources.setting(span):
        text = f"{frame.text.rstrip(':.')}: {text}"
    glossed = glossed and frame.certain and frame.voice != "denied"
    return f"{_closed(text)} {GLOSSES[frame.voice]}" if glossed else text


def _closed(text: str) -> str:
    return text if re.search(r"[.!?:。]\W?$", text) else f"{text}."


class SpanIndex:
    """Spans by term, so that a search costs no more than the spans that share a word with the claim."""

    def __init__(self, spans: Iterable[Span] = ()) -> None:
        self.spans = [span for span in dict.fromkeys(spans) if span.text.strip()]

    @cached_property
    def _places(self) -> dict[str, list[int]]:
        places = defaultdict(list)
        for place, span in enumerate(self.spans):
            for term in term_set(stated(span)):
                places[term].append(place)
        return places

    def weight(self, term: str) -> float:
        return math.log(1 + (len(self.spans) + 1) / (len(self._places.get(term, ())) + 1))

    def search(self, wanted: frozenset[str], k: int = SHORTLIST) -> list[Span]:
        scores: dict[int, float] = defaultdict(float)
        for term in sorted(wanted):
            weight = self.weight(term)
            for place in self._places.get(term, ()):
                scores[place] += weight
        return [self.spans[place] for place in sorted(scores, key=lambda place: (-scores[place], place))[:k]]


class Shortlist:
    """The candidates for one claim, each with the claim's words and values that it has.

    `values_in` names the claim's values that a span bears out, by terms that stand in for their digits.
    """

    def __init__(
        self,
        claim: str,
        candidates: Iterable[Span],
        sources: DocumentSet,
        values_in: Callable[[Span], frozenset[str]] = lambda span: frozenset(),
        values: frozenset[str] = frozenset(),
    ) -> None:
        self._claim, self._sources, self._values = claim, sources, values
        self.wanted = term_set(claim)
        index = SpanIndex(candidates)
        valued = {span: found for span in index.spans if (found := values_in(span))} if values else {}
        by_words = index.search(self.wanted, 2 * SHORTLIST)
        spans = [span for span in dict.fromkeys((*by_words, *valued)) if _says_something(span, sources)]
        spans = spans or index.spans[:1]
        self._weights = {term: index.weight(term) for term in self.wanted}
        self._weights |= {term: index.weight("") if not term.isalpha() else 1 for term in values}
        self._has = {span: self._terms_of(span, valued.get(span, frozenset())) for span in spans}
        self.spans = sorted(spans, key=lambda span: -self._gain(span, Counter()))[:SHORTLIST]

    def _terms_of(self, span: Span, values: frozenset[str]) -> dict[str, float]:
        text = " ".join([stated(span), *self._sources.spelt_out(span.source, stated(span)).values()])
        own = (self.wanted & term_set(text)) - self._values | values
        around = self.wanted & term_set(self._sources.setting(span)) - self._values
        named = self.wanted & term_set(self._sources.identity(span))  # these tell no span from another
        return {
            term: self._weights[term] * (1 if term in own and term not in named else IN_SETTING)
            for term in sorted(own | around)
        }

    def _gain(self, span: Span, seen: Counter[str], values: bool = True) -> float:
        terms = (each for each in self._has[span].items() if values or each[0] not in self._values)
        # A cell whose row has words that the claim lacks is most likely some other thing's.
        unnamed = len(label_terms(span.row_label) - self.wanted) if span.value else 0
        cost = math.pow(20 + _size(span) + 8 * unnamed, 0.2)
        return sum(weight * REPEATED ** seen[term] for term, weight in terms) / cost

    def share(self, span: Span) -> float:
        """How much of the claim one span has, by weight."""
        return sum(self._has[span].values()) / (sum(self._weights.values()) or 1)

    def by_words(self) -> list[Span]:
        """The spans that are about the claim's subject, whatever values they give."""
        return sorted(self._has, key=lambda span: -self._gain(span, Counter(), values=False))[:SHORTLIST]

    def nearest_in_meaning(self) -> Span:
        """By the reranker, for a claim whose words are not its source's."""
        from factbound.models.local import reranker

        spans = self.spans[:RERANKED]
        texts = [" ".join([*span.headings[-1:], best_stretch(stated(span), self.wanted)]) for span in spans]
        return spans[int(reranker().score(self._claim, texts).argmax())]

    def around(self, anchor: Span) -> Premise:
        """One span, with those that give the claim's other values, and neighbours that add much."""
        chosen, lacking = [anchor], set(self._weights) - set(self._has.get(anchor, ()))
        if anchor.kind != "cell":  # the sentence before says better than a heading what one is about
            lacking |= (
                self.wanted - term_set(f"{self._sources.identity(anchor)} {stated(anchor)}") - self._values
            )
        total = sum(self._weights.values())
        row = self._sources.rows(anchor)

        def adds(span: Span) -> float:
            close = 1.5 if span[:2] == anchor[:2] else 1
            terms = lacking.intersection(self._has[span]) & (self._values | term_set(stated(span)))
            beside = span.source == anchor.source and abs(span.block - anchor.block) <= 1
            beside = span in row if anchor.kind == "cell" else beside and span.kind != "cell"
            related = beside or terms & self._values
            return close * sum(self._weights[term] for term in terms) if related else 0

        while (
            len(chosen) < NARROW_SPANS and (best := max(self.spans, key=adds, default=anchor)) not in chosen
        ):
            gives_value = lacking & self._values & set(self._has[best])
            if not gives_value and adds(best) <= ADDS * total:
                break
            chosen.append(best)
            lacking -= set(self._has[best])
        return premise_of(self._claim, chosen, self._sources)

    def wide(self, words: int = PREMISE_WORDS) -> Premise:
        """Greedily, the spans that add most of the claim's rarer words, and then their neighbours."""
        left, room = list(self.spans), max(words, 3 * length(self._claim))
        most = max(MOST_SPANS * words // PREMISE_WORDS, length(self._claim) // 8)
        seen: Counter[str] = Counter()
        chosen: list[Span] = []
        near: set[tuple[str, int]] = set()  # the chosen spans' blocks, and those beside them
        count = 1  # up to the last that adds a word of the claim
        while left and len(chosen) < most:
            best = max(left, key=lambda span: self._gain(span, seen) * (1.25 if span[:2] in near else 1))
            left.remove(best)
            if chosen and (_size(best) > room or self._is_stray(best, chosen, seen)):
                continue
            chosen.append(best)
            count = len(chosen) if self._has[best].keys() - seen.keys() else count
            room -= _size(best)
            near.update((best.source, best.block + step) for step in (-1, 0, 1))
            seen.update(self._has[best].keys())
        needed = chosen[:count]
        context = [*premise_of(self._claim, needed, self._sources).context, *chosen[count:]]
        for span in (self._sources.beside(span, step) for span in needed for step in (-1, 1)):
            if span and span not in chosen and span not in context and _size(span) <= room:
                context.append(span)
                room -= _size(span)
        context = [span for span in dict.fromkeys(context) if span not in needed]
        return Premise(tuple(needed), tuple(context), self._sources, self.wanted)

    def _is_stray(self, span: Span, chosen: Sequence[Span], seen: Counter[str]) -> bool:
        """In a long document, some sentence of another section has any common word of a claim."""
        if any((other.source, other.headings) == (span.source, span.headings) for other in chosen):
            return False
        new = self._has[span].keys() - seen.keys()
        adds = sum(self._has[span][term] for term in new) / (sum(self._weights.values()) or 1)
        return not new & self._values and adds < ADDS_FROM_AFAR


def _says_something(span: Span, sources: DocumentSet) -> bool:
    """Not so a dash, or a row's label: the row's values are read with that."""
    if span.kind != "cell" or span.text != span.row_label:
        return any(map(str.isalnum, span.text))
    return length(span.text) >= 4 and not any(each.value for each in sources.rows(span))


def _size(span: Span) -> int:
    return min(length(stated(span)), SPAN_WORDS)


def premise_of(claim: str, spans: Sequence[Span], sources: DocumentSet) -> Premise:
    """The spans as they were chosen, each with its antecedent or the other cells that the claim may mean."""
    wanted = term_set(claim)
    before = [sources.beside(span, -1) for span in spans if span.kind != "cell" and leans_back(span.text)]
    for cell in (span for span in spans if span.kind == "cell"):
        row = [other for other in sources.rows(cell) if other.text != other.row_label]
        before += [other for other in row if term_set(other.text) and term_set(other.text) <= wanted]
        if cell.value and cell.value.period:
            periods = [other for other in row if other.value and other.value.period]
            before += sorted(periods, key=lambda other: abs(other.place - cell.place))[:PERIODS]
        before += [other for other in sources.rows(cell, NEAR_ROWS) if _is_named(other, wanted, cell)][
            :MOST_SPANS
        ]
    if "): " in claim:
        before += _lead_ins(term_set(claim.rpartition("): ")[0]), spans, sources)
    context = tuple(span for span in dict.fromkeys(before) if span and span not in spans)
    return Premise(tuple(spans), context, sources, wanted)


def _lead_ins(labels: frozenset[str], spans: Sequence[Span], sources: DocumentSet) -> list[Span]:
    """What opens a paragraph or introduces a table, where a claimed cell's labels have words from it."""
    missing = labels.difference(*(term_set(f"{sources.setting(span)} {stated(span)}") for span in spans))
    earlier = [
        other
        for span in spans
        for other in (
            sources.block(span.source, span.block)[: span.place] or sources.block(span.source, span.block - 1)
        )[::-1]
    ]
    found = []
    for span in earlier:
        if missing & (theirs := term_set(span.text)):
            found.append(span)
            missing -= theirs
    return found[:LEAD_INS]


def _is_named(cell: Span, wanted: frozenset[str], chosen: Span) -> bool:
    """Whether the claim names the cell's row and column, as far as they are not the chosen cell's."""
    labels = (cell.row_label, chosen.row_label), (cell.column_label, chosen.column_label)
    own = [label_terms(ours) for ours, theirs in labels if ours != theirs]
    return (
        cell.text not in ("", cell.row_label)
        and bool(own)
        and all(terms and terms <= wanted for terms in own)
    )


def best_stretch(text: str, wanted: frozenset[str], size: int = SPAN_WORDS) -> str:
    pieces = text.split()
    if len(pieces) <= size:
        return text[: size * 12]
    stretches = (" ".join(pieces[start : start + size]) for start in range(0, len(pieces), size // 3))
    return max(stretches, key=lambda stretch: len(wanted & term_set(stretch)))


def plain(text: str) -> str:
    return folded(without_marks(text)).strip(_ENDS)


def quoted_run(claim: str, starts: Iterable[Span], sources: DocumentSet) -> tuple[Span, ...]:
    """The whole spans that the claim repeats letter for letter. A fragment is no quotation.

    A run may open with its lead-in, its heading or whose it is. After its first span, it goes on with
    another of `starts` or with the source's next sentence.
    """
    wanted, starts = plain(claim), list(starts)
    for first in starts:
        if plain(first.text) not in wanted and plain(first.shown) not in wanted:
            continue
        run, rest, span = [], _without_setting(wanted, first, sources), first
        if first.kind == "cell" and first.text != first.row_label and first.labels:
            if rest in _cell_wordings(first):
                return (first,)
            if first.value:  # a bare number says nothing
                continue
        while (text := plain(span.text)) and rest.startswith(text) and _ends_there(rest, len(text)):
            run.append(span)
            rest = rest[len(text) :].lstrip(_ENDS)
            if not rest:
                return tuple(run)
            following = [sources.beside(span, 1), *(other for other in starts if other.kind != "cell")]
            after = next((other for other in following if other and _opens(rest, other)), None)
            if after is None or span.kind == "cell":
                break
            span = after
    return ()


def _without_setting(claim: str, span: Span, sources: DocumentSet) -> str:
    source = sources.documents[span.source].source if span.source in sources.documents else None
    whose = (source.name, source.identity, source.title, source.subject) if source else ()
    if _opens(claim, span):
        return claim
    before = filter(None, (sources.beside(span, -1), *sources.notices(span)))
    introducing = [each.text for each in before if claim.count(f"{plain(each.text).rstrip(':')}: ")]
    parts = [*whose, *span.headings, span.lead_in, *introducing]
    for part in parts * 2:
        if not _opens(claim, span) and (label := plain(part).rstrip(":")):
            claim = re.sub(rf"^{re.escape(label)}(?:\.?:|\.) ", "", claim)
    return claim


def _cell_wordings(cell: Span) -> set[str]:
    period = cell.value.period if cell.value else ""
    short = ", ".join(
        filter(None, (cell.row_label, "" if period in cell.column_label else cell.column_label, period))
    )
    return {plain(stated(cell)), *([plain(f"{short}: {cell.shown}")] if period else [])}


def _opens(rest: str, span: Span) -> bool:
    return bool(text := plain(span.text)) and rest.startswith(text)


def _ends_there(text: str, place: int) -> bool:
    """Whether the claim's sentence stops where the span does, and doesn't run on."""
    after = text[place : place + 3]
    return (
        not after
        or text[place - 1] in "!?！？"
        or after.lstrip("\"'")[:2].rstrip("\"'") in (". ", ".")
        or after[0] == "。"
    )
