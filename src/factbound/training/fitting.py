"""What SFT and GRPO share around TRL's trainers: the model, the schedule, checkpoints and curves."""

import json
import math
import os
import time
from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from statistics import fmean
from typing import Any
from unittest.mock import patch

import torch
from accelerate import PartialState
from accelerate.utils import gather_object
from peft import LoraConfig, PeftModel
from pydantic import BaseModel
from transformers import PrinterCallback, TrainerCallback, set_seed

from factbound.core.errors import UsageError
from factbound.core.figures import Chart, ChartPoint
from factbound.render.charts import draw_chart
from factbound.runtime.events import Event, Listener, ignore
from factbound.runtime.journal import digest
from factbound.runtime.run_folder import write_whole
from factbound.training.memory import Launch, require_memory
from factbound.training.policy.card import CARD, SETUP, ModelCard
from factbound.training.policy.encoding import Encoder
from factbound.training.policy.local_model import (
    base_of,
    empty_model,
    load_config,
    load_encoder,
    load_model,
    located,
    uses_bfloat16,
)
from factbound.training.policy.vision import vision_weights
from factbound.training.recipe import Recipe, Schedule

MOST_POINTS = 200
CURVES = {
    "loss": {"loss": "loss"},
    "reward": {"reward": "reward", "rewards/accuracy/mean": "accuracy", "rewards/format/mean": "format"},
    "kl": {"kl": "KL"},
}


def draw_curves(logs: Sequence[Mapping[str, float]], folder: Path) -> None:
    for name, series in CURVES.items():
        points = [point for key, label in series.items() for point in _points(logs, key, label)]
        if points:
            chart = Chart(form="line", x_label="step", y_label=next(iter(series.values())), points=points)
            write_whole(folder / f"{name}.svg", draw_chart(chart).encode())


def _points(logs: Sequence[Mapping[str, float]], key: str, label: str) -> list[ChartPoint]:
    """A long run is shown as the means of stretches of steps."""
    logged = [log for log in logs if key in log]
    size, points = len(logged) // MOST_POINTS + 1, []
    for start in range(0, len(logged), size):
        stretch = logged[start : start + size]
        step, value = stretch[-1]["step"], fmean(log[key] for log in stretch)
        points.append(
            ChartPoint(
                label=f"{step:.0f}", x=step, value=value, shown=f"{value:.3g}", series=label, evidence=[]
            )
        )
    return points


# A run may be resumed with other values of these.
FREE = {"steps", "epochs", "save_steps", "micro_batch", "gradient_checkpointing", "vllm_share"}


class Trained(BaseModel):
    folder: Path
    steps: int
    finished: bool  # else it stopped at the time limit, and goes on when it is run again
    last: dict[str, float]  # what the last step logged


@dataclass(frozen=True)
class Fitting:
    recipe: Recipe
    start: str  # a base model, or the folder of a trained one
    out: Path
    seconds: float | None = None
    listener: Listener = ignore

    @property
    def bfloat16(self) -> bool:
        return uses_bfloat16(self.recipe.precision)

    @property
    def sharded(self) -> bool:
        return os.environ.get("ACCELERATE_USE_FSDP") == "true"

    @property
    def vllm(self) -> bool:
        """Whether rollouts run on vLLM, which cannot be given the processor's options."""
        wanted = self.recipe.grpo.vllm_share and not self.recipe.processor
        return bool(wanted and torch.cuda.is_available() and find_spec("vllm"))

    def launch(self, *, rollouts: bool) -> Launch:
        """Needs a GPU."""
        state = PartialState()
        memory = torch.cuda.get_device_properties(state.device).total_memory
        return Launch(
            memory, self.bfloat16, self.sharded * state.num_processes, rollouts, rollouts and self.vllm
        )

    def load(self, *, rollouts: bool = False) -> tuple[Encoder, dict[str, Any]]:
        """The encoder, and the trainer's arguments that concern the model. What cannot fit is not loaded."""
        self.listener(Event(kind="stage", message=f"Training {self.start}"))
        encoder, lora, full = (
            load_encoder(self.start, self.recipe.processor),
            self.recipe.lora,
            self.recipe.full,
        )
        if self.sharded and encoder.sees and self.recipe.questions.without_picture:
            # A process whose batch had none would skip the picture encoder, and the others wait for it.
            raise UsageError("Under FSDP, a vision model's questions must all have a picture.")
        if torch.cuda.is_available():
            empty = empty_model(load_config(self.start), sees=encoder.sees)
            require_memory(empty, self.recipe, self.launch(rollouts=rollouts))
        set_seed(self.recipe.seed)
        # Weights that are trained stay in float32: small updates would be lost in bfloat16.
        model = load_model(self.start, sees=encoder.sees, bfloat16=self.bfloat16 and not full, trainable=True)
        arguments = {"model": model, "processing_class": encoder.processor}
        if full and isinstance(model, PeftModel):
            arguments["model"] = model = model.merge_and_unload().requires_grad_()
        frozen = vision_weights(model) if self.recipe.freeze_vision else {}
        for weight in frozen.values():
            weight.requires_grad_(False)
        if not full and not isinstance(model, PeftModel):
            arguments["peft_config"] = LoraConfig(
                r=lora.rank,
                lora_alpha=lora.alpha,
                target_modules="all-linear",
                exclude_modules=sorted({name.rpartition(".")[0] for name in frozen}) or None,
                task_type="CAUSAL_LM",
            )
        return encoder, arguments

    def arguments(self, schedule: Schedule, batch: int) -> dict[str, Any]:
        """`batch` is the conversations of one step, over all processes."""
        on_cpu = not torch.cuda.is_available()
        processes = PartialState(cpu=on_cpu).num_processes
        if batch % processes:
            raise UsageError(
                f"A step's {batch} conversations cannot be shared evenly by {processes} processes."
            )
        own = batch // processes
        micro_batch = max(size for size in range(1, min(own, schedule.micro_batch) + 1) if own % size == 0)
        return {
            "output_dir": str(self.out),
            "learning_rate": schedule.learning_rate,
            "num_train_epochs": schedule.epochs,
            "max_steps": schedule.steps or -1,
            "per_device_train_batch_size": micro_batch,
            "gradient_accumulation_steps": own // micro_batch,
            # Gradients that wait for a step's last pass would be whole on every GPU.
            "accelerator_config": {"gradient_accumulation_kwargs": {"sync_each_batch": self.sharded}},
            "activation_checkpointing": schedule.gradient_checkpointing,
            "save_steps": schedule.save_steps,
            "seed": self.recipe.seed,
            "use_cpu": on_cpu,
            "bf16": self.bfloat16,
            "dataloader_pin_memory": not on_cpu,
            "remove_unused_columns": False,
            "logging_steps": 1,
            "disable_tqdm": True,
            "report_to": "none",
        }

    def claim(self, schedule: Schedule, data: object) -> None:
        """The folder must be new, hold this same training, or hold one that saved nothing."""
        shape = self.recipe.model_dump(
            mode="json", include={"full", "lora", "seed", "instructions", "tools", "agent"}
        )
        setup = {"format": 1, "start": located(self.start), "data": digest(data), **shape}
        setup |= {"freeze_vision": True} if self.recipe.freeze_vision else {}
        setup["schedule"] = schedule.model_dump(mode="json", exclude=FREE)
        state, path = PartialState(cpu=not torch.cuda.is_available()), self.out / SETUP
        with state.main_process_first():
            if path.exists() and any(self.out.rglob(CARD)):
                earlier = json.loads(path.read_text("utf-8"))
                if changed := [
                    name for name in setup | earlier if _differs(earlier.get(name), setup.get(name))
                ]:
                    raise UsageError(
                        f"{self.out} holds a training with another {changed[0]}. Choose a new --out."
                    )
            elif self.out.exists() and not path.exists() and (self.out.is_file() or any(self.out.iterdir())):
                raise UsageError(f"{self.out} is not empty. Choose a new --out.")
            elif state.is_main_process:
                write_whole(path, json.dumps(setup, indent=1).encode())

    def run(self, trainer: Any) -> Trained:
        card = ModelCard(
            base=None if self.recipe.full else base_of(self.start),
            instructions=self.recipe.instructions,
            tools=self.recipe.tools,
            agent=self.recipe.agent,
        )
        trainer.remove_callback(PrinterCallback)
        trainer.add_callback(_Watch(self, card))
        # The card is written last, so a checkpoint that has one is whole.
        saved = {
            int(path.parent.name.rpartition("-")[2]): path.parent
            for path in self.out.glob(f"checkpoint-*/{CARD}")
        }
        # Off a GPU, TRL scores every position, for the sake of compilers. On a CPU it doubles the cost.
        sparing = patch("trl.trainer.utils._use_triton", lambda _: True)
        try:
            with sparing if trainer.args.use_cpu else nullcontext():
                trainer.train(resume_from_checkpoint=str(saved[max(saved)]) if saved else None)
        except torch.OutOfMemoryError as error:
            raise UsageError(
                "The GPU ran out of memory. Lower micro_batch or generation_batch, and run it again to go on."
            ) from error
        state = trainer.state
        if finished := state.global_step >= state.max_steps:
            trainer.save_model(str(self.out))
            if trainer.is_world_process_zero():
                card.save(self.out)
        trainer.accelerator.wait_for_everyone()
        logs = [log for log in state.log_history if "loss" in log]
        return Trained(
            folder=self.out,
            steps=state.global_step,
            finished=finished,
            last=_numbers(logs[-1] if logs else {}),
        )


def _differs(earlier: Any, now: Any) -> bool:
    """A setting that is unset now may not have existed then."""
    if isinstance(earlier, dict) and isinstance(now, dict):
        return any(_differs(earlier.get(name), value) for name, value in now.items())
    return bool(earlier != now)


def _numbers(log: dict[str, Any]) -> dict[str, float]:
    return {
        name: value for name, value in log.items() if isinstance(value, int | float) and math.isfinite(value)
    }


class _Watch(TrainerCallback):
    def __init__(self, fitting: Fitting, card: ModelCard) -> None:
        self._fitting, self._card = fitting, card
        self._deadline = time.monotonic() + (math.inf if fitting.seconds is None else fitting.seconds)

    def on_step_end(self, args: Any, state: Any, control: Any, **_: Any) -> None:
        # Every process must stop at the same step.
        if self._fitting.seconds is not None and any(gather_object([time.monotonic() >= self._deadline])):
            control.should_save = control.should_training_stop = True

    def on_log(self, args: Any, state: Any, control: Any, logs: dict[str, Any], **_: Any) -> None:
        if "loss" in logs and state.is_world_process_zero:
            name = "reward" if "reward" in logs else "loss"
            message = f"{name} {logs[name]:.3f} at step"
            self._fitting.listener(
                Event(kind="section", message=message, done=state.global_step, total=state.max_steps)
            )

    def on_save(self, args: Any, state: Any, control: Any, **_: Any) -> None:
        if state.is_world_process_zero:
            self._card.save(self._fitting.out / f"checkpoint-{state.global_step}")
            draw_curves([_numbers(log) for log in state.log_history], self._fitting.out)
