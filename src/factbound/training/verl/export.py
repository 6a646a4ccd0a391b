"""Questions as verl's parquet, with its tool configuration and the command that trains on them."""

import json
import math
import shlex
from base64 import b64encode
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pyarrow
from pyarrow import parquet

from factbound.agent.toolbox import Toolbox
from factbound.agent.tools import LENS
from factbound.models.prompts import prompt
from factbound.runtime.run_folder import write_whole
from factbound.training.folder import DataFolder
from factbound.training.questions.question import Question, Split
from factbound.training.recipe import Recipe

SERVED = ("text_search", "image_search_by_text_query", LENS)
PROMPT_TOKENS, RESPONSE_TOKENS = 4096, 16384
RESPONSE_CHARACTERS = 8000  # verl's own limit is 256


def export(folder: DataFolder, recipe: Recipe, url: str, out: Path, *, sees: bool) -> list[Path]:
    toolbox = Toolbox([name for name in recipe.tools if name in SERVED], recipe.agent)
    out.mkdir(parents=True, exist_ok=True)
    splits: tuple[Split, ...] = ("train", "test")
    for split in splits:
        questions = enumerate(folder.questions(split))
        rows = [_row(number, question, folder, toolbox, sees) for number, question in questions]
        parquet.write_table(pyarrow.Table.from_pylist(rows), out / f"{split}.parquet")
    config = {"type": "native", "url": url, "hidden": folder.summary().test_sources, "sees": sees}
    config |= {
        "passages": recipe.agent.passages,
        "pictures": recipe.agent.pictures,
        "queries": recipe.agent.queries,
    }
    tools = [
        {
            "class_name": "factbound.training.verl.tool.RetrieveTool",
            "config": config,
            "tool_schema": {"type": "function", "function": tool.model_dump()},
        }
        for tool in toolbox.offered(pictures=True)
    ]
    write_whole(out / "tools.yaml", json.dumps({"tools": tools}, indent=1).encode())  # JSON is YAML
    write_whole(out / "train.sh", _script(recipe, len(folder.questions("train"))).encode())
    return [out / name for name in ("train.parquet", "test.parquet", "tools.yaml", "train.sh")]


def _row(number: int, question: Question, folder: DataFolder, toolbox: Toolbox, sees: bool) -> dict[str, Any]:
    pictures = folder.pictures_of(question)
    shown = pictures if sees else []
    # verl counts these marks, also in the question's own words.
    text = (
        question.text.replace("<image>", "‹image>")
        .replace("<video>", "‹video>")
        .replace("<audio>", "‹audio>")
    )
    return {
        "data_source": "factbound",
        "agent_name": "tool_agent",
        "ability": "search",
        "prompt": [
            {"role": "system", "content": prompt("factbound.training", "verl_system")},
            {"role": "user", "content": "<image>" * len(shown) + text},
        ],
        "images": [{"bytes": picture} for picture in shown],
        "reward_model": {
            "style": "rule",
            "ground_truth": {"target": list(question.answers)},
            "candidate_answers": json.dumps(question.answers[1:]),
        },
        "extra_info": {
            "index": number,
            "question": question.text,
            "split": question.split,
            "tool_selection": [tool.name for tool in toolbox.offered(pictures=bool(pictures))],
            "need_tools_kwargs": True,
            "tools_kwargs": {
                name: {
                    "create_kwargs": {
                        "split": question.split,
                        "picture": b64encode(b"".join(pictures)).decode() if name == LENS else "",
                    }
                }
                for name in toolbox.names
            },
        },
    }


def settings(recipe: Recipe, questions: int) -> dict[str, object]:
    """Overrides of verl's configuration, for a training split of `questions`."""
    grpo, actor, rollout = recipe.grpo, "actor_rollout_ref.actor", "actor_rollout_ref.rollout"
    steps = grpo.steps or max(round(grpo.epochs * (questions // grpo.questions)), 1)
    return {
        "algorithm.adv_estimator": "grpo",
        "data.train_files": "train.parquet",
        "data.val_files": "test.parquet",
        "data.train_batch_size": grpo.questions,
        "data.max_prompt_length": PROMPT_TOKENS,
        "data.max_response_length": RESPONSE_TOKENS,
        "actor_rollout_ref.model.path": recipe.model,
        "actor_rollout_ref.ref.log_prob_micro_batch_size_per_gpu": grpo.micro_batch,
        f"{actor}.optim.lr": grpo.learning_rate,
        f"{actor}.ppo_mini_batch_size": grpo.questions,
        f"{actor}.ppo_micro_batch_size_per_gpu": grpo.micro_batch,
        f"{actor}.use_kl_loss": grpo.kl > 0,
        f"{actor}.kl_loss_coef": grpo.kl,
        f"{actor}.clip_ratio_low": grpo.clip_low,
        f"{actor}.clip_ratio_high": grpo.clip_high,
        f"{rollout}.name": "vllm",
        f"{rollout}.mode": "async",
        f"{rollout}.n": grpo.rollouts,
        f"{rollout}.temperature": grpo.temperature,
        f"{rollout}.log_prob_micro_batch_size_per_gpu": grpo.micro_batch,
        f"{rollout}.agent.default_agent_loop": "tool_agent",
        f"{rollout}.multi_turn.enable": True,
        f"{rollout}.multi_turn.format": "hermes",
        f"{rollout}.multi_turn.tool_config_path": "tools.yaml",
        f"{rollout}.multi_turn.max_assistant_turns": recipe.agent.turns,
        f"{rollout}.multi_turn.max_tool_response_length": RESPONSE_CHARACTERS,
        "reward.custom_reward_function.path": "pkg://factbound.training.verl.reward",
        "reward.custom_reward_function.name": "compute_score",
        # verl's own defaults: 30 epochs, no checkpoint, 8 GPUs in pairs, and an end at the first long prompt.
        "trainer.total_epochs": grpo.steps or math.ceil(grpo.epochs),
        "trainer.total_training_steps": steps,
        "trainer.save_freq": grpo.save_steps,
        "trainer.test_freq": grpo.save_steps,
        "trainer.project_name": "factbound",
        "trainer.experiment_name": "grpo",
        "trainer.logger": "console",
        "data.filter_overlong_prompts": True,
        "data.seed": recipe.seed,
        f"{rollout}.tensor_model_parallel_size": 1,
        f"{rollout}.agent.num_workers": math.gcd(
            grpo.questions * grpo.rollouts, 8
        ),  # they share a batch evenly
        f"{rollout}.multi_turn.max_parallel_calls": recipe.agent.queries,
        f"{rollout}.multi_turn.tool_response_truncate_side": "right",  # which keeps the best results
        f"{actor}.ppo_epochs": grpo.iterations,
        f"{actor}.ppo_max_token_len_per_gpu": PROMPT_TOKENS + RESPONSE_TOKENS,
        "actor_rollout_ref.model.lora_rank": 0 if recipe.full else recipe.lora.rank,
        "actor_rollout_ref.model.lora_alpha": recipe.lora.alpha,
        f"{rollout}.load_format": "dummy" if recipe.full else "safetensors",  # an adapter needs its base
    }


def _script(recipe: Recipe, questions: int) -> str:
    files: Sequence[str] = ("train.parquet", "test.parquet", "tools.yaml")
    lines = [
        f'{key}="$here/{value}"' if value in files else shlex.quote(f"{key}={value}")
        for key, value in settings(recipe, questions).items()
    ]
    lines += [
        'trainer.default_local_dir="$here/checkpoints"',
        'trainer.nnodes="${NODES:-1}"',
        'trainer.n_gpus_per_node="${GPUS:-$(nvidia-smi -L | wc -l)}"',
    ]
    command = " \\\n    ".join(["python -m verl.trainer.main_ppo", *lines, '"$@"'])
    return f'#!/bin/sh\nhere=$(cd "$(dirname "$0")" && pwd)\n{command}\n'
