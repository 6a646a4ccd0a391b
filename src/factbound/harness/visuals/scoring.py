"""How well a picture suits a section, judged by the words around it."""

import re
from collections.abc import Sequence

import numpy as np

from factbound.checking.wording import length, term_set
from factbound.core.documents import Paragraph, Span
from factbound.harness.visuals.memory import Candidate
from factbound.models.prompts import clip
from factbound.ranking.relevance import relevance

SHORTLIST = 10
DESCRIPTION_TOKENS = 90
_FILE_NAME = re.compile(r"\S+\.(?:png|jpe?g|gif|svg|webp)|\S*[/_]\S*", re.IGNORECASE)


def own_words(candidate: Candidate) -> str:
    """Its caption or alternative text, unless that is only a file's name."""
    return "" if _FILE_NAME.fullmatch(candidate.caption) else candidate.caption


def is_weak(candidate: Candidate) -> bool:
    """Whether its own words are too few to tell what it shows."""
    return length(own_words(candidate)) < (1 if candidate.picture.text else 3)


def description(candidate: Candidate) -> str:
    """A short caption borrows from the paragraph that leads up to the picture."""
    words = candidate.shows if candidate.document is None else own_words(candidate)
    if candidate.document and length(words) < 12:
        before = reversed(candidate.document.blocks[max(candidate.block - 3, 0) : candidate.block])
        prose = (each for each in before if isinstance(each, Paragraph) and each.style != "code")
        words += " " + next((each.text for each in prose if each.headings == candidate.picture.headings), "")
    return clip(f"{candidate.context}. {words}".strip(". "), DESCRIPTION_TOKENS)


def weigh(question: str, topic: str, spans: Sequence[Span], found: Sequence[Candidate]) -> list[Candidate]:
    """Scores the likeliest candidates, and returns them best first."""
    asked = term_set(f"{question} {topic}")

    def promise(candidate: Candidate) -> float:
        shared = len(asked & term_set(description(candidate))) / max(len(asked), 1)
        return shared + candidate.nearness / 2 + candidate.given

    shortlist = sorted(found, key=promise, reverse=True)[:SHORTLIST]
    texts = list(map(description, shortlist))
    for candidate, on_topic, on_question in zip(
        shortlist, relevance(topic, texts), relevance(question, texts), strict=True
    ):
        candidate.score = float(np.mean([on_topic, on_question])) + 0.2 * candidate.nearness
        candidate.debug = (on_topic, on_question)
    return sorted(shortlist, key=lambda candidate: -candidate.score)


def suiting(section: str, topics: dict[str, str], found: Sequence[Candidate]) -> list[Candidate]:
    """The candidates that suit this section's topic better than any other's."""
    if not found:
        return []
    scores = np.array([relevance(topic, list(map(description, found))) for topic in topics.values()])
    return [
        each for each, best in zip(found, scores.argmax(axis=0), strict=True) if list(topics)[best] == section
    ]
