"""A cell's rank in its table, in words: entailment models cannot find the greatest of many numbers."""

import re
from collections.abc import Iterator, Sequence

from factbound.checking.context import DocumentSet
from factbound.checking.wording import term_set
from factbound.core.documents import Span

MOST_ROWS = 60
FEWEST = 3  # of two values, one is only the greater
# Only says when a rank is worth stating, so a word such as "interest" does no harm.
SUPERLATIVE = re.compile(
    r"(?i)\b(?<!\bat )(?:\w{2,}(?<!er)(?<!inv)est|best|worst|most|least|top|than (?:any|all|every))\b"
)


def ranks(cell: Span, sources: DocumentSet) -> Iterator[str]:
    """Where it stands among the rows of its column, and among the columns of its row."""
    rows = [each for each in sources.rows(cell, MOST_ROWS) if each.row_group == cell.row_group]
    column = [each for each in rows if each.column_label == cell.column_label]
    for peers, label in ((column, "row_label"), (sources.rows(cell), "column_label")):
        peers = _alike(cell, peers, label)
        names = {getattr(each, label) for each in peers}
        if cell not in peers or not FEWEST <= len(peers) == len(names):
            continue
        ordered = sorted(peers, key=_amount)
        measure = cell.column_label if label == "row_label" else cell.row_label
        lowest, highest = (getattr(each, label) for each in (ordered[0], ordered[-1]))
        if _amount(ordered[0]) < _amount(ordered[1]) and _amount(ordered[-2]) < _amount(ordered[-1]):
            yield f'Of all, "{highest}" has the highest and "{lowest}" the lowest "{measure}"'


def _alike(cell: Span, peers: Sequence[Span], label: str) -> list[Span]:
    """Those in the same unit, without a total of the others."""
    unit = cell.value.unit if cell.value else None
    alike = [each for each in peers if each.value and each.value.unit == unit and getattr(each, label)]
    whole = sum(map(_amount, alike))
    return [
        each
        for each in alike
        if "total" not in term_set(getattr(each, label))
        if len(alike) <= FEWEST or abs(2 * _amount(each) - whole) > abs(whole) / 1000
    ]


def _amount(cell: Span) -> float:
    return cell.value.amount if cell.value else 0
