"""Whether SFT and GRPO run on a GPU, and in how much memory. Weights are random, so nothing is learnt.

A random model calls no tool. It really generates each turn, which a script then replaces with one as long.
Searches are made up, and every response fills the recipe's room for it.
"""

import asyncio
import io
import json
import os
import subprocess
import sys
import time
from itertools import count
from pathlib import Path
from typing import Any
from unittest.mock import patch

from PIL import Image

from benchmarks.training.resuming import show
from factbound.agent.dialects import tool_call
from factbound.agent.tools import LENS
from factbound.core.documents import Document, Paragraph, Picture, Source
from factbound.core.errors import UsageError
from factbound.core.settings import Settings
from factbound.models.messages import Reply, ToolCall
from factbound.retrieval.corpus import Passage, PictureHit
from factbound.runtime.run import Run
from factbound.training.environment import NoSources
from factbound.training.folder import Solution
from factbound.training.policy.card import require_extra
from factbound.training.questions.question import Question, QuestionSummary
from factbound.training.recipe import RECIPES, load_recipe
from factbound.training.stages import evaluate, train_grpo, train_sft
from factbound.training.workspace import Workspace

SHORT = ["agent.reply_tokens=200", "agent.response_tokens=200", "agent.turns=3", "grpo.questions=2"]
# A recipe, its changes, an architecture of `random_models`, and whether FSDP launches it.
TRIALS = {
    "cpu": ("cpu", SHORT, "smol_text", False),
    "cpu-vision": ("cpu-vision", SHORT, "smol_vision", False),
    "gpu": ("gpu", ["grpo.questions=4", "grpo.rollouts=4"], "qwen", False),
    "paper": ("paper", [], "qwen", False),
    "paper-fsdp": ("paper", SHORT, "narrow_qwen", True),
    "gpu-fsdp": ("gpu", SHORT, "narrow_qwen", True),
}
TWO_STEPS = ["sft.steps=2", "sft.batch=4", "grpo.steps=2"]  # the second has the optimiser's state in memory
QUESTIONS, CALL_TOKENS = 4, 130


def measure(name: str, folder: Path) -> dict:
    """Each stage is a process of its own."""
    require_extra("This benchmark")
    from benchmarks.training import random_models

    _, _, architecture, sharded = TRIALS[name]
    if not (model := folder / architecture).exists():
        random_models.save(*getattr(random_models, architecture)(), model)
    asyncio.run(_write_data(_workspace(name, folder)))
    fsdp = ["-m", "accelerate.commands.launch", "--config_file", RECIPES / "fsdp.yaml", "--num_processes=1"]
    figures = {}
    for stage in ("sft", "grpo"):
        subprocess.run([sys.executable, *fsdp * sharded, "-m", __name__, name, stage, folder], check=True)
        figures[stage] = json.loads((folder / name / f"{stage}.json").read_bytes())
        if "refused" in figures[stage]:
            return figures
    # As `ask` would load it.
    work = _workspace(name, folder)
    return figures | {
        "scored": len(evaluate(work, folder / name / "grpo", questions=work.questions("train", 2)))
    }


def _train(name: str, stage: str, folder: Path) -> dict:
    import torch

    from factbound.training.fitting import Fitting
    from factbound.training.memory import least_bytes
    from factbound.training.policy.local_model import Sampler, empty_model, load_config, load_encoder

    work, generate, lengths, began = _workspace(name, folder), Sampler.generate, [], time.monotonic()

    def scripted(sampler: Sampler, requests: list) -> list[list[int]]:
        generate(sampler, requests)
        lengths.extend(len(request.prompt.ids) + request.max_tokens for request in requests)
        turns = (
            _turn(work, sum(map(int.__lt__, one.prompt.written, one.prompt.written[1:]))) for one in requests
        )
        return [[*sampler.encoder.tokenizer.encode(text), sampler.encoder.end] for text in turns]

    train, start = (train_sft, None) if stage == "sft" else (train_grpo, folder / name / "sft")
    out = folder / name / stage
    with patch.object(Sampler, "generate", scripted), patch("factbound.training.fitting.draw_curves"):
        try:
            if TRIALS[name][3]:
                train(work, out, start=start, seconds=0, listener=show)  # to resume from a sharded checkpoint
            last = train(work, out, start=start, listener=show).last
        except UsageError as error:
            return {"refused": str(error)}
    model = empty_model(load_config(work.recipe.model), sees=load_encoder(work.recipe.model).sees)
    launch = Fitting(work.recipe, "", out).launch(rollouts=stage == "grpo")
    return {
        "gpu": torch.cuda.get_device_name(),
        "weights": model.num_parameters(),
        "least_gb": round(least_bytes(model, work.recipe, launch) / 1e9, 1),
        "peak_gb": round(torch.cuda.max_memory_allocated() / 1e9, 1),
        "reserved_gb": round(torch.cuda.max_memory_reserved() / 1e9, 1),
        "longest_rollout": max(lengths, default=None),
        "seconds": round(time.monotonic() - began),
        **{key: last[key] for key in ("loss", "grad_norm", "reward", "kl") if key in last},
    }


_answers = count()


def _turn(work: Workspace, number: int) -> str:
    """The lens, searches, and on the last turn an answer that is right two times in three."""
    from benchmarks.training.random_models import WORD

    thought = f"<think>{WORD * (work.recipe.agent.reply_tokens - CALL_TOKENS)}</think>"
    if number + 1 == work.recipe.agent.turns:
        return f"{thought}<answer>{'sun' if next(_answers) % 3 else 'moon'}</answer>"
    arguments = json.dumps({"query_list": [str(number)]})
    return thought + tool_call(ToolCall(name="text_search" if number else LENS, arguments=arguments))


class _Teacher:
    def __init__(self, work: Workspace) -> None:
        self._turns = (Reply(text=_turn(work, number)) for number in count())

    async def sees_pictures(self) -> bool:
        return True

    async def complete(self, *_: Any, **__: Any) -> Reply:
        return next(self._turns)


class _LongSources(NoSources):
    seconds = 0.0

    async def search(self, query: str, k: int) -> list[Passage]:
        document = await self.document(query)
        return [Passage(document.source, tuple(document.spans_of(1)), document.blocks[1].text)]

    async def search_by_picture(self, picture: bytes, k: int) -> list[PictureHit]:
        document = await self.document("lens")
        return [PictureHit(document.source, 0, document.blocks[0], 1)]

    async def document(self, source: str) -> Document:
        from benchmarks.training.random_models import WORD

        text = {"text": (WORD * 2000).strip(), "sentences": ((0, len(WORD) * 2000 - 1),)}
        named = Source(id=source, title=source, location=source, sha256="", retrieved="")
        return Document(source=named, blocks=(Picture(**text), Paragraph(**text)))

    async def picture(self, source: str, block: int) -> bytes:
        Image.effect_noise((640, 640), 60).convert("RGB").save(data := io.BytesIO(), "JPEG")
        return data.getvalue()


class _Workspace(Workspace):
    def engine(self, split: str) -> Any:
        return _LongSources()


def _workspace(name: str, folder: Path) -> Workspace:
    recipe, changes, architecture, _ = TRIALS[name]
    changes = [*changes, *TWO_STEPS, f"model={json.dumps(str(folder / architecture))}"]
    return _Workspace(folder / name / "data", None, load_recipe(recipe, changes), Settings())


async def _write_data(work: Workspace) -> None:
    folder, corpus = work.folder, work.engine("train")
    asked = Question(text="", picture="noise", answers=("sun",), hops=(), made_by="template")
    questions = [asked.model_copy(update={"text": f"What is {n}?"}) for n in range(QUESTIONS)]
    counts = {"made": QUESTIONS, "train": QUESTIONS, "test": 0, "dropped": {}, "test_sources": []}
    folder.write(
        "questions-summary.json", QuestionSummary(**counts, made_by="template", asked_without_tools=False)
    )
    folder.write_rows("questions", questions)
    folder.picture_path("noise").parent.mkdir(exist_ok=True)
    folder.picture_path("noise").write_bytes(await corpus.picture("", 0))
    async with work.environment(corpus, Run()) as (environment, _):
        played = await environment.play([(_Teacher(work), question) for question in questions])
    pairs = zip(questions, played, strict=True)
    folder.write_rows(
        "demonstrations",
        (Solution(question=q.id, made_by="script", trajectory=e.trajectory) for q, e in pairs),
    )


if __name__ == "__main__":
    require_extra("This benchmark")
    trial, step, place = sys.argv[1:]
    result = _train(trial, step, Path(place))
    if os.environ.get("RANK", "0") == "0":
        Path(place, trial, f"{step}.json").write_text(json.dumps(result), "utf-8")
