"""Supervised training on solved trajectories, with only the model's own turns in the loss."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from datasets import Dataset
from trl import SFTConfig, SFTTrainer

from factbound.agent.conversation import Conversation
from factbound.agent.toolbox import Toolbox
from factbound.agent.trajectory import Trajectory
from factbound.core.errors import UsageError
from factbound.training.fitting import Fitting, Trained
from factbound.training.policy.encoding import IGNORED, Encoded, Encoder, padded
from factbound.training.recipe import Recipe


@dataclass(frozen=True)
class Collator:
    encoder: Encoder
    recipe: Recipe
    toolbox: Toolbox
    trajectories: Sequence[Trajectory]

    def __call__(self, rows: Sequence[dict[str, int]]) -> dict[str, Any]:
        batch = [self.encoded(self.trajectories[row["number"]]) for row in rows]
        ids = padded([one.ids for one in batch], self.encoder.pad)
        return {
            "input_ids": ids,
            "attention_mask": padded([[1] * len(one.ids) for one in batch], 0),
            "labels": ids.masked_fill(padded([one.written for one in batch], 0) == 0, IGNORED),
            **self.encoder.picture_inputs([one.pictures for one in batch], ids),
        }

    def encoded(self, trajectory: Trajectory) -> Encoded:
        """An expert reads the calls of other experts' tools, but does not learn to make them."""
        tools = self.toolbox.offered(pictures=bool(trajectory.pictures))
        conversation = Conversation(
            trajectory,
            self.recipe.instructions,
            tools,
            None,
            self.encoder.sees,
            brief=self.recipe.agent.brief,
        )
        steps, own = enumerate(trajectory.steps), {tool.name for tool in tools}
        others = [number for number, step in steps if any(call.name not in own for call in step.calls)]
        return self.encoder.encode(conversation.messages(), unlearned=others)


def sft_trainer(fitting: Fitting, toolbox: Toolbox, trajectories: Sequence[Trajectory]) -> Any:
    schedule = fitting.recipe.sft
    if not trajectories:
        raise UsageError("There is no solved trajectory to train on.")
    arguments = fitting.arguments(schedule, schedule.batch)
    encoder, model = fitting.load()
    fitting.claim(schedule, [[one.question, *(step.text for step in one.steps)] for one in trajectories])
    return SFTTrainer(
        **model,
        args=SFTConfig(
            **arguments, warmup_steps=0.05, max_length=None, dataset_kwargs={"skip_prepare_dataset": True}
        ),
        train_dataset=Dataset.from_dict({"number": range(len(trajectories))}),
        data_collator=Collator(encoder, fitting.recipe, toolbox, trajectories),
    )


def train_sft(fitting: Fitting, toolbox: Toolbox, trajectories: Sequence[Trajectory]) -> Trained:
    return fitting.run(sft_trainer(fitting, toolbox, trajectories))
