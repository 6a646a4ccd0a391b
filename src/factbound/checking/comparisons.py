"""Which of a source's values are put in order for the entailment models, which cannot compare numbers."""

from collections.abc import Iterator, Sequence
from itertools import permutations

from factbound.checking.arithmetic import is_change
from factbound.checking.evidence import Premise
from factbound.checking.mentions import Mention
from factbound.checking.units import CURRENCY_SIGNS, NO_UNIT
from factbound.core.documents import Span

MOST_COMPARISONS = 3


def pairs_to_compare(
    pairs: Sequence[tuple[Mention, Mention]], matched: Sequence[Mention], premise: Premise
) -> list[tuple[Mention, Mention]]:
    """The pairs of values whose order the claim may speak of: one change for each thing, then the others."""
    spans = {each.span for each in matched}
    found: dict[object, tuple[Mention, Mention]] = {}
    for base, other in sorted(
        pairs, key=lambda pair: (not is_change(*pair), -max(pair[1].period.years or [0]))
    ):
        if _is_unordered(base, other, premise.spans[0]) and (not spans or other.span in spans):
            key = other.terms if is_change(base, other) else frozenset((base.span, other.span))
            found.setdefault(key, (base, other))
    return list(found.values())[:MOST_COMPARISONS]


def a_year_earlier(matched: Sequence[Mention]) -> Iterator[str]:
    """A model cannot tell from two dates that they are a year apart."""
    for base, other in permutations(matched, 2):
        if is_change(base, other) and other.period.years == {year + 1 for year in base.period.years} != set():
            yield f"It was {other.written}, and a year earlier it was {base.written}"


def _is_unordered(base: Mention, other: Mention, anchor: Span) -> bool:
    """Whether the source gives two amounts side by side, and leaves their order to its reader."""
    first, second = base.quantity.value, other.quantity.value
    if not (base.span and other.span) or base.quantity.kind != "amount" or first == second:
        return False
    if base.span.kind == "cell":
        measured = all(
            each.span and (each.span.value or each.quantity.unit != NO_UNIT) for each in (base, other)
        )
        losses = is_change(base, other) and base.quantity.unit in CURRENCY_SIGNS.values()
        beside = base.span != other.span and base.span[:2] == other.span[:2]
        return beside and measured and (min(first, second) >= 0 or losses)
    one_thing = min(len(base.terms - other.terms), len(other.terms - base.terms)) <= 1
    return (
        base.span == other.span == anchor
        and one_thing
        and is_change(base, other)
        and not (base.role or other.role)
    )
