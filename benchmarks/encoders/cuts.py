"""The share of questions whose best passage reaches each cut, with an answer and without."""

import tomllib
from collections.abc import Iterable, Sequence
from functools import cache
from pathlib import Path

import numpy as np

from benchmarks import DATA
from benchmarks.search.datasets import astronomy_exercises, cranfield, xquad
from factbound.reading import read_bytes, read_record
from factbound.retrieval.corpus import Passage
from factbound.retrieval.keywords import keyword_scores
from factbound.retrieval.passages import split_passages, with_headings
from factbound.retrieval.relevance import ANSWERS, BEARS_ON, best_first, relevance, similarity
from factbound.retrieval.search import rank_passages

# The language of the questions, and that of the passages.
PAIRS = [
    *((code, code) for code in ("en", "de", "zh", "ar", "vi")),
    ("de", "en"),
    ("zh", "en"),
    ("ar", "en"),
    ("en", "zh"),
]
PARAGRAPHS_AN_ARTICLE = 5
RIVALS = 4
NEAREST = 20
QUESTIONS = tomllib.loads(Path(__file__).with_name("questions.toml").read_text("utf-8"))


def collections() -> dict:
    """Each collection with its own questions and the other's."""
    aeronautics = cranfield()
    abstracts = [
        passage for record in aeronautics.records.items() for passage in split_passages(read_record(*record))
    ]
    queries = aeronautics.queries[1::4]
    exercises = astronomy_exercises().queries[::12]
    return {
        "exercises_on_astronomy": _best_of(exercises, _astronomy()),
        "cranfield_on_cranfield": _best_of(queries, abstracts),
        "cranfield_on_astronomy": _best_of(queries, _astronomy()),
        "exercises_on_cranfield": _best_of(exercises, abstracts),
    }


def report_questions() -> dict:
    return {name: _best_of(QUESTIONS[name], _astronomy()) for name in ("answered", "unanswered")}


def report_questions_across_languages() -> dict:
    texts = list(map(with_headings, _astronomy()))

    def best(question: str) -> float:
        nearest = best_first(similarity(question, texts))[:NEAREST]
        return relevance(question, [texts[row] for row in nearest]).max()

    return {
        name: _shares(map(best, QUESTIONS[f"{name}_across_languages"])) for name in ("answered", "unanswered")
    }


def xquad_pair(asked: str, written: str) -> dict:
    """The answering paragraph, the rest of its article, and the other articles' best matches by keywords."""
    questions, data = xquad(asked).queries, xquad(written)
    texts = list(data.records.values())
    scores: dict[str, list[float]] = {"answer": [], "same_article": [], "other_articles": []}
    # The cuts were chosen on even-numbered questions.
    for number in range(1, len(questions), 16):
        answer = int(min(data.relevant[number]))
        article = [
            row
            for row in range(len(texts))
            if row // PARAGRAPHS_AN_ARTICLE == answer // PARAGRAPHS_AN_ARTICLE
        ]
        matches = best_first(keyword_scores(data.queries[number], texts, [written] * len(texts)))
        groups = (
            [answer],
            [row for row in article if row != answer],
            [row for row in matches if row not in article][:RIVALS],
        )
        for found, rows in zip(scores.values(), groups, strict=True):
            found.append(relevance(questions[number], [texts[row] for row in rows]).max())
    return {name: _shares(found) for name, found in scores.items()}


@cache
def _astronomy() -> list[Passage]:
    pages = sorted((DATA / "astronomy" / "docs").glob("*.html"))
    return [passage for page in pages for passage in split_passages(read_bytes(page.read_bytes(), page.name))]


def _best_of(questions: Sequence[str], passages: Sequence[Passage]) -> dict:
    return _shares(rank_passages(question, passages, 1)[0].score for question in questions)


def _shares(scores: Iterable[float]) -> dict:
    best = np.array(list(scores))
    reached = {"bears_on": best >= BEARS_ON, "answers": best >= ANSWERS}
    return {"questions": len(best)} | {name: round(float(found.mean()), 2) for name, found in reached.items()}
