"""What a trained model's folder says of how the model must be prompted."""

import os
import sys
from importlib.util import find_spec
from pathlib import Path
from typing import Literal

from pydantic import BaseModel

from factbound.core.errors import MissingExtraError
from factbound.core.settings.agent import AgentSettings, ToolName
from factbound.runtime.run_folder import load, write_whole

CARD = "factbound-model.json"
NEEDED = ("accelerate", "datasets", "peft", "torch", "transformers", "trl")


class Card(BaseModel):
    format: Literal[1] = 1
    base: str | None  # the model under the adapter; None where the folder holds every weight
    instructions: str
    tools: list[ToolName]
    agent: AgentSettings

    def save(self, folder: Path) -> None:
        write_whole(folder / CARD, self.model_dump_json(indent=1).encode())


def card_of(model: str | Path | None) -> Card | None:
    """None unless the name is that of a folder written by `factbound train`."""
    path = os.path.join(os.path.expanduser(model), CARD) if model else ""  # noqa: PTH111, PTH118
    return load(Path(path), Card) if os.path.isfile(path) else None  # noqa: PTH113  # any name, however long


def require_extra(feature: str) -> None:
    if not all(map(find_spec, NEEDED)):
        raise MissingExtraError(feature, "train")
    # TRL would report each run to the hub. The variable is read once, on import.
    if os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1") == "1" and "huggingface_hub" in sys.modules:
        from huggingface_hub import constants

        constants.HF_HUB_DISABLE_TELEMETRY = True
    os.environ.setdefault("TRL_EXPERIMENTAL_SILENCE", "1")
