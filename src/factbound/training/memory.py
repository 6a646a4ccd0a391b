"""The least GPU memory that a training needs, from the model's configuration alone."""

from typing import Any, NamedTuple

import torch

from factbound.core.errors import UsageError
from factbound.training.policy.vision import vision_weights
from factbound.training.recipe import Recipe

TRAINED_BYTES = 16  # a weight, its gradient and Adam's two moments, in float32


class Launch(NamedTuple):
    gpu_bytes: int
    bfloat16: bool = True
    shards: int = 0  # the processes among which FSDP divides the model; 0 without it
    rollouts: bool = False  # as in GRPO
    vllm: bool = False


def least_bytes(model: Any, recipe: Recipe, launch: Launch) -> float:
    """On each GPU. The conversations' activations and caches come on top. `model` needs no weights."""
    weights, half = int(model.num_parameters()), 2 if launch.bfloat16 else 4
    frozen = set(map(id, vision_weights(model).values() if recipe.freeze_vision else ()))
    trained: int
    if recipe.full:
        trained = sum(weight.numel() for weight in model.parameters() if id(weight) not in frozen)
        fixed = 4 * (weights - trained)
    else:
        layers = [one for one in model.base_model.modules() if isinstance(one, torch.nn.Linear)]
        trained = recipe.lora.rank * sum(sum(x.weight.shape) for x in layers if id(x.weight) not in frozen)
        fixed = half * weights
    if launch.rollouts and recipe.grpo.kl:
        fixed += 4 * (weights if recipe.full else trained)  # the reference policy
    shards = launch.shards or 1
    updating = (fixed + TRAINED_BYTES * trained) / shards
    if not launch.rollouts:
        return updating
    # While it generates there are no gradients, but there is vLLM's share, or a sharded model's whole copy.
    generator = (
        recipe.grpo.vllm_share * launch.gpu_bytes if launch.vllm else half * weights * bool(launch.shards)
    )
    return max(updating, updating - 4 * trained / shards + generator)


def require_memory(model: Any, recipe: Recipe, launch: Launch) -> None:
    weights, share = (2 if launch.bfloat16 else 4) * model.num_parameters(), recipe.grpo.vllm_share
    if (needed := least_bytes(model, recipe, launch)) > launch.gpu_bytes:
        remedies = [
            *["train an adapter (--set full=false)"] * recipe.full,
            *["lower grpo.vllm_share"] * launch.vllm,
            "divide the model among more GPUs with FSDP",
        ]
        raise UsageError(
            f"This recipe needs at least {needed / 1e9:.3g} GB on each GPU, and they have "
            f"{launch.gpu_bytes / 1e9:.3g} GB. You can {', or '.join(remedies)}."
        )
    if launch.vllm and weights > share * launch.gpu_bytes:
        raise UsageError(
            f"The model's {weights / 1e9:.3g} GB do not fit in vLLM's share of a GPU. "
            "Raise grpo.vllm_share, or set it to 0 to generate without vLLM."
        )
