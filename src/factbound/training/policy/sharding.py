"""A model that FSDP has divided among processes, made whole for rollouts."""

from typing import Any

import torch
from peft import PeftModel, get_peft_model
from torch.distributed.tensor import DTensor

from factbound.training.policy.local_model import empty_model


def whole_copy(model: Any, *, sees: bool, bfloat16: bool) -> Any:
    """Every process must call it at the same time. Each can then generate alone.

    A sharded model's every pass needs all processes, and their rollouts take different numbers of passes.
    """
    copy = empty_model(model.config, sees=sees)
    if isinstance(model, PeftModel):
        copy = get_peft_model(copy, model.peft_config["default"], low_cpu_mem_usage=True)
    weights, kind = (
        dict(model.named_parameters(remove_duplicate=False)),
        torch.bfloat16 if bfloat16 else torch.float32,
    )
    with torch.no_grad():
        parts = ((name, weights[name].to(kind)) for name, _ in copy.named_parameters(remove_duplicate=False))
        whole = {name: part.full_tensor() if isinstance(part, DTensor) else part for name, part in parts}
    copy.load_state_dict(whole, assign=True, strict=False)  # it has made its own buffers
    return copy.to(model.device).eval()
