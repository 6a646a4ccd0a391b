"""FACT, of DeepResearch Bench: whether each cited page supports the statement that cites it."""

import asyncio
import math
from collections import Counter
from collections.abc import Awaitable, Callable, Iterator, Sequence
from pathlib import Path
from typing import Any, Literal
from urllib.parse import unquote

from pydantic import BaseModel, create_model

from factbound.agent.scoring import normalise
from factbound.core.documents import Document
from factbound.core.errors import OutageError, UnreadableError
from factbound.evals.reference import split_references
from factbound.evals.results import Attempt, Marks, Score, Task
from factbound.evals.runner import Scorer
from factbound.models.messages import Message, Model
from factbound.models.prompts import count_tokens, fitting, prompt
from factbound.retrieval.keywords import keyword_scores
from factbound.retrieval.passages import split_passages, with_headings

Label = Literal["supported", "unsupported", "unknown"]
ReadSource = Callable[[str, Path], Awaitable[Document]]  # given an address, and the task's folder

PART_TOKENS = 1200  # of the report in one call, so that its citations fit into one reply
PAGE_TOKENS = 20_000
STATEMENTS_A_CALL = 10
ACCURACY, EFFECTIVE, UNKNOWN = "citation accuracy", "effective citations", "unknown citations"


class Citation(BaseModel):
    statement: str
    source: str


class _Citations(BaseModel):
    citations: list[Citation]


def fact_scores(labels: Sequence[Label]) -> dict[str, Score]:
    count = Counter(labels)
    return {
        ACCURACY: Score(value=100 * count["supported"], weight=count["supported"] + count["unsupported"]),
        EFFECTIVE: Score(value=count["supported"]),
        UNKNOWN: Score(value=count["unknown"]),
    }


def fact_scorer(judge: Model, read: ReadSource) -> Scorer:
    async def score(task: Task, attempt: Attempt, folder: Path) -> Marks:
        cited = await _cited_statements(judge, attempt.output)
        pages = await asyncio.gather(*(read(source, folder) for source in cited), return_exceptions=True)
        if pages and all(isinstance(page, OutageError) for page in pages):
            raise OutageError(f"No cited page could be reached: {pages[0]}")
        rows: list[Any] = []
        for (source, statements), page in zip(cited.items(), pages, strict=True):
            if isinstance(page, UnreadableError | OutageError):
                rows += [
                    {"statement": s, "source": source, "label": "unknown", "cause": str(page)}
                    for s in statements
                ]
                continue
            if isinstance(page, BaseException):
                raise page
            for start in range(0, len(statements), STATEMENTS_A_CALL):
                batch = statements[start : start + STATEMENTS_A_CALL]
                labelled = zip(batch, await _labels(judge, batch, page), strict=True)
                rows += [{"statement": s, "source": source, "label": label} for s, label in labelled]
        return Marks(scores=fact_scores([row["label"] for row in rows]), details={"fact": rows})

    scales = {ACCURACY: (0.0, 100.0), EFFECTIVE: (0.0, math.inf), UNKNOWN: (0.0, math.inf)}
    return Scorer("fact", scales, score, on_failure=fact_scores([]))


async def _cited_statements(judge: Model, article: str) -> dict[str, list[str]]:
    """By source, without repeats. A source that the report does not name is the judge's invention."""
    body, references = split_references(article)
    named, found = unquote(article.replace("\\", "")), dict[str, dict[str, str]]()
    for part in _parts(body):
        text = prompt(__package__, "citations", part=part, references=references)
        reply = await judge.structured([Message("user", text)], _Citations, stage="fact", max_tokens=4000)
        for citation in reply.citations:
            source = citation.source.replace("\\", "").strip().partition("#")[0]
            if source and unquote(source) in named and (same := normalise(citation.statement)):
                found.setdefault(source, {}).setdefault(same, citation.statement)
    return {source: list(statements.values()) for source, statements in found.items()}


def _parts(body: str) -> Iterator[str]:
    lines = [line for line in body.splitlines() if line.strip()]
    while lines:
        part = fitting(lines, PART_TOKENS) or lines[:1]
        lines = lines[len(part) :]
        yield "\n".join(part)


async def _labels(judge: Model, statements: Sequence[str], page: Document) -> list[Label]:
    texts, ranked = await asyncio.to_thread(_ranked_passages, statements, page)
    numbered = {f"s{number}": statement for number, statement in enumerate(statements, 1)}

    def messages(tokens: int) -> list[Message]:
        room = min(
            tokens - count_tokens(prompt(__package__, "support", statements=numbered, page="")), PAGE_TOKENS
        )
        shown = "\n".join(texts[number] for number in sorted(fitting(ranked, room, texts.__getitem__)))
        return [Message("user", prompt(__package__, "support", statements=numbered, page=shown))]

    fields: dict[str, Any] = dict.fromkeys(numbered, (Label, ...))
    reply = await judge.structured(messages, create_model("Labels", **fields), stage="fact", max_tokens=300)
    return [getattr(reply, key) for key in numbered]


def _ranked_passages(statements: Sequence[str], page: Document) -> tuple[list[str], list[int]]:
    """Of a page that is too long, each statement's best passage is shown, then its second best, and so on."""
    texts = list(map(with_headings, split_passages(page)))
    languages = [page.source.language] * len(texts)
    orders = [(-keyword_scores(each, texts, languages)).argsort(kind="stable") for each in statements]
    return texts, list(dict.fromkeys(int(number) for rank in zip(*orders, strict=True) for number in rank))
