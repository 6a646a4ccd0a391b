"""Accuracy on labelled claims, through the checker itself, with calibrations that never saw them."""

import asyncio
from collections.abc import Sequence
from typing import Any

import numpy as np
from sklearn.metrics import balanced_accuracy_score

from benchmarks.verifier import labelled
from benchmarks.verifier.fitting import FOLDS, Fitter
from factbound.checking import Checker, Judgement
from factbound.checking.cache import AnswerCache, key_of
from factbound.checking.claim_rows import claim_row
from factbound.checking.entailment import Calibration, EntailmentScorer
from factbound.core.settings import CheckingSettings


def checker_with(calibration: Calibration, **options: Any) -> Checker:
    return Checker(
        CheckingSettings(),
        local=EntailmentScorer(AnswerCache(), calibration, labelled.kept_entail),
        **options,
    )


async def judge_rows(rows: Sequence[dict[str, Any]], checker: Checker) -> list[Judgement]:
    prepared = [claim_row(row, 0).to_check() for row in rows]
    documents = {document.source.id: document for _, document in prepared}
    return await checker.check([statement for statement, _ in prepared], documents)


def measure(fitter: Fitter) -> dict[str, float]:
    rows = labelled.rows()
    for row in rows:
        row["fold"] = int(key_of(claim_row(row, 0).to_check()[1].source.id), 16) % FOLDS
    for fold in range(FOLDS):
        calibration = fitter.fit(lambda _, other, fold=fold: other != fold)
        _judge([row for row in rows if row["fold"] == fold], "crossed", calibration)
    for subset in dict.fromkeys(row["subset"] for row in rows):
        calibration = fitter.fit(lambda other, _, subset=subset: other != subset)
        _judge([row for row in rows if row["subset"] == subset], "unseen", calibration)

    figures = {}
    for name in labelled.FILES:
        chosen = [row for row in rows if row["set"] == name]
        figures |= {f"{name}_{figure}": value for figure, value in rates(chosen, "crossed").items()}
        unseen = rates(chosen, "unseen")
        figures |= {
            f"{name}_unseen_{figure}": unseen[figure] for figure in ("balanced_accuracy", "false_accepts")
        }
    return figures


def rates(rows: Sequence[dict[str, Any]], key: str) -> dict[str, float]:
    true = np.array([row["supported"] for row in rows])
    passed = np.array([row[key].verdict == "supported" for row in rows])
    refused = np.array([row[key].verdict.refused for row in rows])
    shares = {
        "balanced_accuracy": balanced_accuracy_score(true, [row[key].score > 0.5 for row in rows]),
        "false_accepts": passed[~true].mean(),
        "true_passed": passed[true].mean(),
        "false_refused": refused[~true].mean(),
        "true_refused": refused[true].mean(),
    }
    return {name: round(100 * float(share), 1) for name, share in shares.items()}


def _judge(rows: list[dict[str, Any]], key: str, calibration: Calibration) -> None:
    judgements = asyncio.run(judge_rows(rows, checker_with(calibration, auditing=True)))
    for row, judgement in zip(rows, judgements, strict=True):
        row[key] = judgement
