"""Accuracy on claims that people labelled, through the checker itself, alone and with a judge."""

import asyncio
import random
from collections.abc import Sequence
from typing import Any

import numpy as np
from sklearn.metrics import balanced_accuracy_score

from benchmarks.verifier import labelled
from benchmarks.verifier.fitting import FOLDS, Fitter, fold_of
from factbound.checking import Checker, Judgement, Statement
from factbound.checking.cache import AnswerCache
from factbound.checking.claim_rows import claim_row
from factbound.checking.entailment import Calibration, EntailmentScorer, shipped
from factbound.core.documents import Document
from factbound.core.settings import CheckingSettings, ModelSettings
from factbound.models.chat import ChatModel
from factbound.reading import read_bytes
from factbound.runtime.run import Run

UNFITTED = ("summaries", "tables", "expertqa")
JUDGED = 25  # true and false claims of each set that the calibration is fitted on
Row = dict[str, Any]


def checker_with(calibration: Calibration, **options: Any) -> Checker:
    scorer = EntailmentScorer(AnswerCache(), calibration, labelled.kept_entail)
    return Checker(CheckingSettings(), scorer=scorer, auditing=True, **options)


def crossed(fitter: Fitter) -> dict[str, Any]:
    """Samples of WiCE and AttributionBench, each row by a calibration that never saw its fold."""
    rows = [row for name in labelled.FITTED for row in labelled.sample(name)]
    folds = [fold_of(_prepared(row)[1]) for row in rows]
    for fold in range(FOLDS):
        checker = checker_with(fitter.fit(lambda _, other, fold=fold: other != fold))
        asyncio.run(_judge([row for row, its in zip(rows, folds, strict=True) if its == fold], checker))
    return {name: rates([row for row in rows if row["set"] == name]) for name in labelled.FITTED}


def unfitted(names: Sequence[str] = UNFITTED) -> dict[str, Any]:
    """Seeded samples of the sets that nothing is fitted to."""
    samples = {name: labelled.sample(name) for name in names}
    for rows in samples.values():
        asyncio.run(_judge(rows, checker_with(shipped())))
    return {name: rates(rows) for name, rows in samples.items()}


async def judged(model: ModelSettings) -> dict[str, Any]:
    rows = [row for name in labelled.FITTED for row in labelled.sample(name, JUDGED)]
    random.Random(labelled.SEED).shuffle(rows)
    with Run() as run:
        async with ChatModel(model, run) as judge:
            await _judge(rows, checker := checker_with(shipped(), judge=judge))
        usage = run.usage()
    figures = {name: rates([row for row in rows if row["set"] == name]) for name in labelled.FITTED}
    tokens = usage.prompt_tokens + usage.completion_tokens
    return {"judged": {**rates(rows), **figures, "tokens": tokens, "judge_is_weak": checker.weak_judge}}


def rates(rows: Sequence[Row]) -> dict[str, float]:
    true = np.array([row["supported"] for row in rows])
    judgements: list[Judgement] = [row["judgement"] for row in rows]
    passed = np.array([each.verdict == "supported" for each in judgements])
    refused = np.array([each.verdict.refused for each in judgements])
    shares = {
        "balanced_accuracy": balanced_accuracy_score(true, [each.score > 0.5 for each in judgements]),
        "false_accepts": passed[~true].mean(),
        "true_passed": passed[true].mean(),
        "false_refused": refused[~true].mean(),
        "true_refused": refused[true].mean(),
    }
    return {"claims": len(rows), **{name: round(100 * float(share), 1) for name, share in shares.items()}}


async def _judge(rows: Sequence[Row], checker: Checker) -> None:
    prepared = list(map(_prepared, rows))
    documents = {document.source.id: document for _, document in prepared}
    judgements = await checker.check([statement for statement, _ in prepared], documents)
    for row, judgement in zip(rows, judgements, strict=True):
        row["judgement"] = judgement


def _prepared(row: Row) -> tuple[Statement, Document]:
    if "table" not in row:
        return claim_row(row, 0).to_check()
    head, *body = (
        "| " + " | ".join(cell.replace("|", "/") for cell in cells) + " |" for cells in row["table"]
    )
    lines = [row["caption"], "", head, "|" + "---|" * len(row["table"][0]), *body]
    document = read_bytes("\n".join(lines).encode(), "table.md")
    return Statement(row["claim"].replace("[CONTINUE] ", ""), pool=tuple(document.spans())), document
