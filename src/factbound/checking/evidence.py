"""Chooses the few spans that bear on a claim, and writes them out as a premise."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import groupby

from factbound.checking.quantities import label_measure
from factbound.checking.statements import read_cell
from factbound.checking.units import NO_UNIT
from factbound.checking.wording import folded, leans_back, length, term_set, without_marks
from factbound.core.documents import Document, Span, Table

MOST_SPANS = 7
SPAN_WORDS = 90  # a longer span is no sentence, and only its best stretch is read
SHORTLIST = 60
NEAR_ROWS = 15
LEAD_INS = 3
_UNIT_NOTE = re.compile(r" ?\((?![$€£¥]|US|in |\w+s of )([^()]+)\)$")
_BARE = re.compile(r"[-−–]?[\d.,]+")


class DocumentSet:
    """The documents of one check, with what is worked out from them once."""

    def __init__(self, documents: Mapping[str, Document], language: str = "en") -> None:
        self.documents = documents
        self._language = language  # of spans that have no document
        self._blocks: dict[tuple[str, int], list[Span]] = {}
        self._terms: dict[str, frozenset[str]] = {}

    def block(self, source: str, number: int) -> list[Span]:
        """The sentences of a paragraph or caption."""
        document = self.documents.get(source)
        if not document or not 0 <= number < len(document.blocks) or document.blocks[number].kind == "table":
            return []
        if (source, number) not in self._blocks:
            self._blocks[source, number] = document.spans_of(number)
        return self._blocks[source, number]

    def beside(self, span: Span, step: int) -> Span | None:
        """The sentence before (-1) or after (1), under the same heading."""
        block = self.block(span.source, span.block)
        if span.kind == "cell" or not block:
            return None
        if 0 <= span.place + step < len(block):
            return block[span.place + step]
        other = self.block(span.source, span.block + step) if span.kind == "sentence" else []
        end = other[0 if step > 0 else -1] if other else None
        return end if end and end.kind == "sentence" and end.headings == span.headings else None

    def near(self, span: Span) -> list[Span]:
        """Where a writer who named the wrong span most likely read the fact."""
        if span.kind == "cell":
            return self.rows(span, NEAR_ROWS)
        blocks = (self.block(span.source, span.block + step)[:SHORTLIST] for step in (-1, 1))
        return self.block(span.source, span.block) + [other for block in blocks for other in block]

    def rows(self, cell: Span, around: int = 0) -> list[Span]:
        """The cells of a cell's row, and of the rows around it."""
        document = self.documents.get(cell.source)
        if not document or not isinstance(table := document.blocks[cell.block], Table):
            return []
        row = cell.place // len(table.columns)
        rows = range(max(row - around, 0), min(row + around + 1, len(table.rows)))
        return [span for number in rows for span in document.row_spans(cell.block, number)]

    def language(self, span: Span) -> str:
        document = self.documents.get(span.source)
        return document.source.language.partition("-")[0].lower() if document else self._language

    def setting(self, span: Span) -> str:
        """The title, heading and table caption that say what a span is about."""
        parts = list(span.headings[-1:])
        if document := self.documents.get(span.source):
            parts.insert(0, document.source.title)
            block = document.blocks[span.block] if span.block < len(document.blocks) else None
            parts += [block.caption] if isinstance(block, Table) else []
        return ": ".join(part[:200] for part in dict.fromkeys(parts) if part)

    def terms(self, source: str) -> frozenset[str]:
        """Every term of a document's prose, headings and title."""
        if source not in self._terms and (document := self.documents.get(source)):
            texts = {
                document.source.title,
                *(heading for block in document.blocks for heading in block.headings),
            }
            texts |= {block.caption if isinstance(block, Table) else block.text for block in document.blocks}
            self._terms[source] = term_set.__wrapped__("\n".join(texts))
        return self._terms.get(source, frozenset())


@lru_cache(maxsize=65_536)
def stated(span: Span) -> str:
    """A span as a sentence: a cell is read with its row and column."""
    if span.kind != "cell":
        return without_marks(span.text)
    labels = ["" if span.row_label == span.text else span.row_label, span.column_label]
    for label, thing in (labels[::-1], labels):
        note = _UNIT_NOTE.search(label)
        if note and thing and label_measure(label) != (1, NO_UNIT) and _BARE.fullmatch(span.text):
            # "6.4" under "Mass (10²³ kg)" is a mass of 6.4 × 10²³ kg.
            unit = f"× {note[1]}" if note[1][0].isdigit() else note[1]
            return f"The {label[: note.start()]} of {thing} is {span.text} {unit}."
    # Nothing tells whether the rows or the columns are the things that are measured.
    return f"{', '.join(filter(None, labels))}: {span.text}." if any(labels) else span.text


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
            texts = [best_stretch(stated(span), self.wanted) for span in spans]
            pieces += texts if setting in " ".join([*pieces, *texts]) else [setting, *texts]
        return " ".join(piece if re.search(r"[.!?。]\W?$", piece) else f"{piece}." for piece in pieces)

    @property
    def coverage(self) -> float:
        """The share of the claim's words that it has."""
        return len(self.wanted & term_set(self.text)) / max(len(self.wanted), 1)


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


def excerpt_of(claim: str, spans: Sequence[Span], sources: DocumentSet) -> Premise:
    """The spans as they were cited, each with its antecedent or the cells that the claim names."""
    wanted = term_set(claim)
    before = [sources.beside(span, -1) for span in spans if span.kind != "cell" and leans_back(span.text)]
    for cell in (other for span in spans if span.kind == "cell" for other in sources.rows(span)):
        if cell.text != cell.row_label and term_set(cell.text) and term_set(cell.text) <= wanted:
            before.append(cell)
    for cell in (span for span in spans if span.kind == "cell"):
        before += [other for other in sources.rows(cell, NEAR_ROWS) if _is_meant(other, wanted)][:MOST_SPANS]
    if tabled := read_cell(claim):
        before += _lead_ins(term_set(f"{tabled.row} {tabled.column}"), spans, sources)
    context = tuple(span for span in dict.fromkeys(before) if span and span not in spans)
    return Premise(tuple(spans), context, sources, wanted)


def _lead_ins(labels: frozenset[str], spans: Sequence[Span], sources: DocumentSet) -> list[Span]:
    """What opens a paragraph or introduces a table, where a cell's labels have words from it."""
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


def _is_meant(cell: Span, wanted: frozenset[str]) -> bool:
    """Whether the claim names the cell's row and column."""
    row, column = term_set(cell.row_label), term_set(re.sub(r"\(.*\)", "", cell.column_label))
    return cell.text != cell.row_label and bool(row and column) and row | column <= wanted


def best_stretch(text: str, wanted: frozenset[str], size: int = SPAN_WORDS) -> str:
    pieces = text.split()
    if len(pieces) <= size:
        return text[: size * 12]
    stretches = (" ".join(pieces[start : start + size]) for start in range(0, len(pieces), size // 3))
    return max(stretches, key=lambda stretch: len(wanted & term_set(stretch)))


EXCERPT_WORDS = 125  # the entailment model's time grows with its input, and its accuracy falls


def choose(
    claim: str, candidates: Sequence[Span], sources: DocumentSet, barred: Sequence[Span] = ()
) -> Premise:
    """Greedily, the spans that add most of the claim's rarer words; then their neighbours, as room allows."""
    wanted, index = term_set(claim), SpanIndex(span for span in candidates if span not in barred)
    left = index.search(wanted) or index.spans[:1]
    weights = {term: index.weight(term) for term in wanted}
    seen: Counter[str] = Counter()
    chosen: list[Span] = []
    room = max(EXCERPT_WORDS, 3 * length(claim))
    near: set[tuple[str, int]] = set()  # the chosen spans' blocks, and those beside them
    measures = {
        span: (sorted(wanted & term_set(stated(span))), math.pow(20 + _size(span), 0.2)) for span in left
    }

    def gain(span: Span) -> float:
        terms, cost = measures[span]
        return (
            sum(weights[term] * 0.15 ** seen[term] for term in terms)
            * (1.25 if span[:2] in near else 1)
            / cost
        )

    while left and len(chosen) < max(MOST_SPANS, length(claim) // 8):
        best = max(left, key=gain)
        left.remove(best)
        if chosen and _size(best) > room:
            continue
        chosen.append(best)
        room -= _size(best)
        near.update((best.source, best.block + step) for step in (-1, 0, 1))
        seen.update(term_set(stated(best)))
    needed = _needed(chosen, wanted)
    excerpt = excerpt_of(claim, needed, sources)
    context = [*excerpt.context, *chosen[len(needed) :]]
    for span in (sources.beside(span, step) for span in needed for step in (-1, 1)):
        if span and span not in chosen and span not in context and _size(span) <= room:
            context.append(span)
            room -= _size(span)
    context = [span for span in dict.fromkeys(context) if span not in needed and span not in barred]
    return Premise(tuple(needed), tuple(context), sources, wanted)


def _needed(chosen: list[Span], wanted: frozenset[str]) -> list[Span]:
    """The first of the chosen spans, up to the last that adds a word of the claim."""
    count = 1
    for number, span in enumerate(chosen, 1):
        count = number if wanted & term_set(stated(span)) else count
        wanted -= term_set(stated(span))
    return chosen[:count]


def _size(span: Span) -> int:
    return min(length(stated(span)), SPAN_WORDS)


_ENDS = " \"'.。"


def plain(text: str) -> str:
    return folded(without_marks(text)).strip(_ENDS)


def quoted_run(claim: str, starts: Iterable[Span], sources: DocumentSet) -> tuple[Span, ...]:
    """The whole spans that the claim repeats letter for letter. A fragment is no quotation.

    After its first span, a run goes on with another of `starts` or with the source's next sentence.
    """
    wanted, starts = plain(claim), list(starts)
    for first in starts:
        run, rest, span = [], wanted, first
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
