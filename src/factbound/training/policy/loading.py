"""Models and adapters, from the hub or a folder. No code that comes with a model is run."""

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch
import transformers
from peft import PeftModel

from factbound.core.errors import UsageError
from factbound.training.policy.card import card_of, require_finished
from factbound.training.policy.encoding import Encoder
from factbound.training.recipe import Precision


def uses_bfloat16(precision: Precision) -> bool:
    """By default only where the hardware has it: emulated, it is many times slower."""
    if precision != "auto":
        return precision == "bfloat16"
    if torch.cuda.is_available():
        return bool(torch.cuda.is_bf16_supported(including_emulation=False))
    return bool(getattr(torch.cpu, "_is_avx512_bf16_supported", bool)())


def located(name: str | Path) -> str:
    """A folder's whole path, or else the name on the hub."""
    folder = Path(name).expanduser()
    return str(folder.resolve()) if folder.is_dir() else str(name)


def base_of(name: str | Path) -> str:
    card = card_of(name)
    return card.base if card and card.base else located(name)


def load_encoder(name: str | Path, options: Mapping[str, Any] | None = None) -> Encoder:
    require_finished(name)
    with _explained(name):
        return Encoder(
            transformers.AutoProcessor.from_pretrained(
                located(name), trust_remote_code=False, **options or {}
            )
        )


def load_model(name: str | Path, *, sees: bool, bfloat16: bool, trainable: bool = False) -> Any:
    """With its adapter on, if the name is an adapter's."""
    kind = transformers.AutoModelForImageTextToText if sees else transformers.AutoModelForCausalLM
    base = base_of(name)
    if not torch.cuda.is_available():
        # A CPU needs no copy of the keys for each attention head, and making one dominates a batch's turn.
        os.environ.setdefault("TRANSFORMERS_SDPA_FORCE_GQA", "1")
    with _explained(base):
        model = kind.from_pretrained(
            base, dtype=torch.bfloat16 if bfloat16 else torch.float32, trust_remote_code=False
        )
    return (
        model
        if base == located(name)
        else PeftModel.from_pretrained(model, located(name), is_trainable=trainable)
    )


@contextmanager
def _explained(name: str | Path) -> Iterator[None]:
    transformers.logging.disable_progress_bar()
    try:
        yield
    except (OSError, ValueError, ImportError) as error:
        cause = " ".join(str(error).split()).partition(". ")[0].rstrip(".")
        if str(name).startswith((".", "/", "~")) and not Path(name).expanduser().is_dir():
            cause = "there is no such folder"
        raise UsageError(f"Cannot load the model {name}: {cause}.") from error
