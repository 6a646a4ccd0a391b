"""Train a search agent: tool experts, SFT and GRPO.

Run a stage again to go on from its last checkpoint. --model names a judge of answers, not the model to train.
"""

import json
import os
from argparse import ArgumentParser, Namespace
from collections.abc import Iterable
from pathlib import Path
from statistics import fmean
from typing import TYPE_CHECKING, Any

from factbound.app.options import DONE, INCOMPLETE, add_stage, run_stage, workspace_from
from factbound.app.terminal import terminal_progress

if TYPE_CHECKING:
    from factbound.training.fitting import Trained

run = run_stage


def add_arguments(parser: ArgumentParser) -> None:
    stages = parser.add_subparsers(metavar="STAGE", required=True)
    for train in (experts, sft, grpo):
        stage = add_stage(stages, train, library=train is not sft)
        stage.add_argument(
            "--out", type=Path, required=True, metavar="DIR", help="for checkpoints and the result"
        )
        stage.add_argument(
            "--from",
            dest="start",
            metavar="MODEL",
            help="a hub name or a folder (default: the recipe's model)",
        )
        if train is sft:
            stage.add_argument("--only", choices=("trajectories", "demonstrations"), help="default: both")
    stage = add_stage(stages, score)
    stage.add_argument("trained", metavar="MODEL", help="a trained folder, a checkpoint or a hub name")
    stage.add_argument("--most", type=int, metavar="N", help="try only this many questions")


def experts(arguments: Namespace) -> int:
    """Train one LoRA expert for each tool, by SFT and then GRPO."""
    return _shown(_trained("train_experts", arguments).values())


def sft(arguments: Namespace) -> int:
    """Train on solved trajectories."""
    return _shown(
        [_trained("train_sft", arguments, **{"examples": [arguments.only]} if arguments.only else {})]
    )


def grpo(arguments: Namespace) -> int:
    """Train on rewards, searching the library."""
    return _shown([_trained("train_grpo", arguments)])


def score(arguments: Namespace) -> int:
    """Score a model on the test questions."""
    with terminal_progress("Scoring"):
        from factbound.training.stages import evaluate

        scored = evaluate(workspace_from(arguments), arguments.trained, most=arguments.most)
        outcomes = [outcome for _, outcome in scored]
    means = {
        name: round(fmean(getattr(one, name) for one in outcomes), 4)
        for name in ("accuracy", "format", "reward")
    }
    print(json.dumps({"questions": len(outcomes), **means}))
    return DONE


def _trained(stage: str, arguments: Namespace, **options: Any) -> Any:
    with terminal_progress() as listener:
        from factbound.training import stages

        work = workspace_from(arguments)
        seconds = work.settings.budget.seconds
        return getattr(stages, stage)(
            work, arguments.out, start=arguments.start, seconds=seconds, listener=listener, **options
        )


def _shown(results: Iterable["Trained"]) -> int:
    results = list(results)
    for trained in results if os.environ.get("RANK", "0") == "0" else ():
        state = "Finished" if trained.finished else "Run it again to go on. Stopped"
        print(f"{state} at step {trained.steps:,}: {trained.folder}")
    return DONE if results and all(trained.finished for trained in results) else INCOMPLETE
