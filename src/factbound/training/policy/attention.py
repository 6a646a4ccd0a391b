"""Quicker ways to the same attention, which is most of the cost of generating a batch."""

import os
from typing import Any

from torch import Tensor
from torch.nn.attention import SDPBackend
from torch.nn.functional import scaled_dot_product_attention
from transformers import AttentionInterface
from transformers.integrations.sdpa_attention import sdpa_attention_forward

# Not cuDNN's, which makes a new plan for each length, and so for each token.
GENERATING_KERNELS = [SDPBackend.FLASH_ATTENTION, SDPBackend.EFFICIENT_ATTENTION, SDPBackend.MATH]


def speed_attention_on_cpu() -> None:
    """For every model of this process."""
    os.environ.setdefault("TRANSFORMERS_SDPA_FORCE_GQA", "1")  # it needs no copy of the keys for each head
    AttentionInterface.register("sdpa", grouped_attention)


def grouped_attention(
    module: Any, query: Tensor, key: Tensor, value: Tensor, attention_mask: Tensor | None, **options: Any
) -> tuple[Tensor, None]:
    """For one new token, the heads that share keys go through them together, like several tokens."""
    rows, heads, tokens, size = query.shape
    alike = (attention_mask is None or attention_mask.shape[1] == 1) and options.get("position_bias") is None
    if tokens > 1 or not alike:
        return sdpa_attention_forward(module, query, key, value, attention_mask, **options)[0], None
    grouped = query.reshape(rows, key.shape[1], -1, size)
    attended = scaled_dot_product_attention(
        grouped, key, value, attention_mask, options.get("dropout", 0.0), scale=options.get("scaling")
    )
    return attended.reshape(rows, 1, heads, -1), None
