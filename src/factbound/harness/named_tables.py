"""A reranker reads prose, and scores rows of numbers low even when the query names their very columns."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from factbound.checking.figures.sheets import bare, is_time
from factbound.checking.wording import term_set
from factbound.retrieval.corpus import Passage

NAMED = 0.8  # the score of rows from such a table
ASKS_FOR_SUM = re.compile(r"(?i)\b(?:total|sum|overall|altogether|most|insgesamt|gesamt\w*)\b|总|合计")
ASKS_FOR_TIME = re.compile(
    r"(?i)\b(?:when|over time|(?:(?:over|during|through) the )?(?:year|month|week)(?:s|ly)?"
    r"|daily|chang\w+|trends?|season\w*)\b|变化|趋势"
)
_PARTICULAR = re.compile(r"(?<=\w )[A-Z]\w+|\d+")


def with_named_tables(query: str, passages: Sequence[Passage]) -> list[Passage]:
    """The passages, best first, once those of a table that the query names have been scored as answers."""
    tables: dict[object, list[Passage]] = defaultdict(list)
    for passage in passages:
        if passage.spans and passage.spans[0].kind == "cell":
            tables[passage.spans[0][:2]].append(passage)
    # Where prose answers, its tables are found by way of it.
    if any(passage.score >= NAMED / 2 and passage.spans[0].kind != "cell" for passage in passages):
        return list(passages)
    named = {key for key, rows in tables.items() if _names(query, rows)}
    scored = [replace(p, score=max(p.score, NAMED)) if p.spans[0][:2] in named else p for p in passages]
    return sorted(scored, key=lambda passage: -passage.score) if named else list(passages)


def _names(query: str, rows: Sequence[Passage]) -> bool:
    """A column and something to read it by, and no name or year that the table lacks."""
    cells = [cell for passage in rows for cell in passage.spans]
    asked = term_set(ASKS_FOR_SUM.sub(" ", ASKS_FOR_TIME.sub(" ", query)))
    headers = {term_set(bare(cell.column_label).replace("_", " ")) for cell in cells}
    columns = [header for header in headers if header and header <= asked]
    known = term_set(" ".join([rows[0].source.title, *(each.text for each in rows)]).replace("_", " "))
    by_time = ASKS_FOR_TIME.search(query) and any(is_time(cell.text) for cell in cells)
    by_row = any((name := term_set(cell.row_label)) and name <= asked for cell in cells)
    return (
        bool(columns)
        and bool(len(columns) > 1 or by_time or by_row)
        and len(asked & known) > len(asked - known)
        and term_set(" ".join(_PARTICULAR.findall(query))) <= known
    )
