"""A table's passage as a reranker should see it. Among a dozen rows, it overlooks the one that answers."""

import numpy as np

from factbound.retrieval.keywords import keyword_scores
from factbound.retrieval.passages import BAR

TELLING_ROWS = 3


def with_telling_rows(query: str, text: str) -> str:
    """Its head, and the rows that best match the query's words. Any other text stays whole."""
    if BAR not in text:
        return text
    lines = text.split("\n")
    first_row = next(number for number, line in enumerate(lines, 1) if BAR in line)
    head, rows = lines[:first_row], lines[first_row:]
    if len(rows) <= TELLING_ROWS or not all(BAR in row for row in rows):
        return text
    scores = keyword_scores(query, rows, ["en"] * len(rows))
    if not scores.any():
        return text
    best = np.argsort(-scores, kind="stable")[:TELLING_ROWS]
    return "\n".join([*head, *(rows[number] for number in sorted(best))])
