"""What a passage is about, and how near that is to the question."""

import re
from collections.abc import Sequence

import numpy as np

from factbound.ranking.corpus import Passage
from factbound.ranking.relevance import similarity

TITLE_CHARACTERS = 90
UNRELATED_COSINE, SAME_SUBJECT_COSINE = 0.2, 0.7
_NAMES_NO_TOPIC = re.compile(
    r"\b(?:summary|introduction|overview|conclusions?|abstract|examples?|notes?|solution|answer|usage|options)\b"
    r"|总结|简介|概述|摘要|结论",
    re.I,
)
_NUMBERING = re.compile(r"^(?:[A-Z]\.)?\d+(?:\.\d+)*\.?\s+")


def topic_of(passage: Passage) -> str:
    """The innermost heading that says what a passage is about. A signature or a label does not."""
    for heading in reversed(passage.spans[0].headings):
        if len(heading) <= TITLE_CHARACTERS and not _NAMES_NO_TOPIC.search(heading) and "(" not in heading:
            return _NUMBERING.sub("", heading)
    return _NUMBERING.sub("", passage.source.title)[:TITLE_CHARACTERS] or passage.source.location


def nearness(query: str, texts: Sequence[str]) -> np.ndarray:
    """From 0 to 1. A reranker rewards the question's words; this rewards its subject, in any words."""
    return np.clip(
        (similarity(query, texts) - UNRELATED_COSINE) / (SAME_SUBJECT_COSINE - UNRELATED_COSINE), 0, 1
    )
