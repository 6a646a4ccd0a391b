"""A sample of the labelled claims, alone and with a chat model as the judge."""

import random
from typing import Any

from benchmarks.verifier import labelled
from benchmarks.verifier.accuracy import checker_with, judge_rows, rates
from benchmarks.verifier.fitting import STRICT_SETS
from factbound.checking.entailment import shipped
from factbound.core.settings import ModelSettings
from factbound.models.chat import ChatModel
from factbound.runtime.run import Run

EACH = 15  # true and false claims of each set


async def measure(model: ModelSettings, seed: int) -> dict[str, Any]:
    draw, every = random.Random(seed), labelled.rows()
    kinds = [
        [row for row in every if (row["set"], row["supported"]) == (name, true)]
        for name in STRICT_SETS
        for true in (True, False)
    ]
    rows = [row for kind in kinds for row in draw.sample(kind, EACH)]
    draw.shuffle(rows)
    with Run() as run:
        async with ChatModel(model, run) as judge:
            checkers = {"alone": checker_with(shipped()), "judged": checker_with(shipped(), judge=judge)}
            for key, checker in checkers.items():
                for row, judgement in zip(rows, await judge_rows(rows, checker), strict=True):
                    row[key] = judgement
        usage = run.usage()
    figures: dict[str, Any] = {
        f"sample_{key}_{name}": rates(rows, key)[name]
        for key in checkers
        for name in ("true_passed", "false_accepts")
    }
    tokens = usage.prompt_tokens + usage.completion_tokens
    return figures | {
        "sample": len(rows),
        "judge_tokens": tokens,
        "judge_is_weak": checkers["judged"].weak_judge,
    }
