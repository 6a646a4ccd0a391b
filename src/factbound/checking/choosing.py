"""Finds the few spans that bear on a claim among many."""

import math
from collections import Counter
from collections.abc import Sequence

from factbound.checking.evidence import (
    MOST_SPANS,
    SPAN_WORDS,
    Excerpt,
    Sources,
    SpanIndex,
    excerpt_of,
    stated,
)
from factbound.checking.wording import length, term_set
from factbound.core.documents import Span

EXCERPT_WORDS = 125  # the entailment model's time grows with its input, and its accuracy falls


def choose(claim: str, candidates: Sequence[Span], sources: Sources, barred: Sequence[Span] = ()) -> Excerpt:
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
    return Excerpt(tuple(needed), tuple(context), sources, wanted)


def _needed(chosen: list[Span], wanted: frozenset[str]) -> list[Span]:
    """The first of the chosen spans, up to the last that adds a word of the claim."""
    count = 1
    for number, span in enumerate(chosen, 1):
        count = number if wanted & term_set(stated(span)) else count
        wanted -= term_set(stated(span))
    return chosen[:count]


def _size(span: Span) -> int:
    return min(length(stated(span)), SPAN_WORDS)
