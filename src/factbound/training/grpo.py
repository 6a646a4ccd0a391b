"""Multi-turn GRPO. TRL does the training; the rollouts come from the loop that `ask` runs."""

import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any

from datasets import Dataset
from trl import GRPOConfig, GRPOTrainer
from trl.models import unwrap_model_for_generation

from factbound.core.errors import UsageError
from factbound.models.messages import Model
from factbound.training.environment import ACCURACY_WEIGHT, FORMAT_WEIGHT, Episode
from factbound.training.fitting import Fitting, Trained
from factbound.training.policy.encoding import IGNORED, Encoder
from factbound.training.policy.local_model import Rollout, Sampler
from factbound.training.policy.sharding import whole_copy
from factbound.training.policy.vllm import VllmSampler, vllm_arguments
from factbound.training.questions.question import Question

# Gives the outcomes, and the seconds spent searching.
Play = Callable[[Sequence[tuple[Model, Question]]], tuple[list[Episode], float]]


class _Rollouts:
    def __init__(self, fitting: Fitting, encoder: Encoder, questions: Sequence[Question], play: Play) -> None:
        self._fitting, self._encoder, self._play = fitting, encoder, play
        self._questions = {question.id: question for question in questions}
        self._written: dict[tuple[int, ...], list[int]] = {}

    def __call__(self, prompts: Sequence[str], trainer: Any) -> dict[str, Any]:
        """Each prompt is a question's id, already repeated for each rollout of its group."""
        with self._sampler(trainer) as sampler:
            rollout = partial(Rollout, sampler, temperature=self._fitting.recipe.grpo.temperature)
            players = [(rollout(), self._questions[prompt]) for prompt in prompts]
            outcomes, searching = self._play(players)
        transcripts = [rollout.transcript() for rollout, _ in players]
        self._written = {tuple(one.ids): one.written for one in transcripts}
        cut = [(one, one.written.index(1)) for one in transcripts]
        return {
            "prompt_ids": [one.ids[:start] for one, start in cut],
            "completion_ids": [one.ids[start:] for one, start in cut],
            "env_mask": [one.written[start:] for one, start in cut],
            "logprobs": None,
            "pictures": [one.pictures for one in transcripts],
            "outcome": outcomes,
            "search_ms": [1000 * searching / len(prompts)] * len(prompts),
        }

    @contextmanager
    def _sampler(self, trainer: Any) -> Iterator[Sampler]:
        """Once for all turns: processes take different numbers of them, and must gather weights together."""
        fitting, encoder, batch = self._fitting, self._encoder, self._fitting.recipe.generation_batch
        if trainer.use_vllm:
            yield VllmSampler(trainer.model, encoder, sys.maxsize, trainer.vllm_generation)
        elif trainer.is_fsdp_enabled:
            model = whole_copy(trainer.model, sees=encoder.sees, bfloat16=fitting.bfloat16)
            yield Sampler(model, encoder, batch, bfloat16=fitting.bfloat16)
            model.to("meta")  # frees it now, whatever still refers to it
        else:
            training = trainer.model.training
            with unwrap_model_for_generation(trainer.model_wrapped, trainer.accelerator) as model:
                yield Sampler(model.eval(), encoder, batch, bfloat16=fitting.bfloat16)
                model.train(training)

    def skip_responses(self, _: object, positional: object, inputs: dict[str, Any]) -> None:
        """A forward hook. TRL masks tool responses from the loss only after it has paid to score them."""
        for row, labels in enumerate(inputs.get("labels", ())):
            real = inputs["attention_mask"][row].bool()
            if written := self._written.get(tuple(inputs["input_ids"][row][real].tolist())):
                labels[real] = labels[real].masked_fill(labels.new_tensor(written) == 0, IGNORED)


class _Trainer(GRPOTrainer):
    def _generate(self, prompts: list[str]) -> tuple[Any, ...]:
        """TRL would take only the dataset's pictures from a custom rollout, not those that tools returned."""
        *generated, fields, _ = super()._generate(prompts)
        pictures = fields.pop("pictures")
        return *generated, fields, pictures if any(pictures) else None


def _reward(name: str) -> Callable[..., list[float]]:
    def reward(outcome: list[Episode], search_ms: list[float], log_metric: Any, **_: Any) -> list[float]:
        log_metric("search_ms", search_ms[0])
        return [getattr(one, name) for one in outcome]

    reward.__name__ = name
    return reward


def grpo_trainer(fitting: Fitting, questions: Sequence[Question], play: Play) -> Any:
    schedule = fitting.recipe.grpo
    if len(questions) < schedule.questions:
        raise UsageError(f"grpo.questions is {schedule.questions}, but there are only {len(questions)}.")
    arguments = fitting.arguments(schedule, schedule.questions * schedule.rollouts)
    encoder, model = fitting.load(rollouts=True)
    arguments |= vllm_arguments(model["model"], encoder, fitting.recipe) if fitting.vllm else {}
    fitting.claim(schedule, [question.id for question in questions])
    rollouts = _Rollouts(fitting, encoder, questions, play)
    trainer = _Trainer(
        **model,
        args=GRPOConfig(
            **arguments,
            loss_type="grpo",
            lr_scheduler_type="constant",
            num_generations=schedule.rollouts,
            num_iterations=schedule.iterations,
            temperature=schedule.temperature,
            beta=schedule.kl,
            epsilon=schedule.clip_low,
            epsilon_high=schedule.clip_high,
            reward_weights=[ACCURACY_WEIGHT, FORMAT_WEIGHT],
        ),
        train_dataset=Dataset.from_dict({"prompt": [question.id for question in questions]}),
        reward_funcs=[_reward("accuracy"), _reward("format")],
        rollout_func=rollouts,
    )
    for scorer in filter(None, (trainer.model, trainer.ref_model)):
        scorer.register_forward_pre_hook(rollouts.skip_responses, with_kwargs=True)
    return trainer


def train_grpo(fitting: Fitting, questions: Sequence[Question], play: Play) -> Trained:
    return fitting.run(grpo_trainer(fitting, questions, play))
