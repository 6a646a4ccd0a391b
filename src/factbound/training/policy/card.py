"""What a trained model's folder says of how to prompt it, and that folder as the model of `ask`."""

import asyncio
import os
import sys
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from pydantic import BaseModel

from factbound.core.errors import MissingExtraError, UsageError
from factbound.core.settings import AgentSettings, Settings, ToolName
from factbound.runtime.run import Run
from factbound.runtime.run_folder import load, write_whole

CARD, SETUP = "factbound-model.json", "training.json"
NEEDED = ("accelerate", "datasets", "peft", "torch", "transformers", "trl")


class ModelCard(BaseModel):
    format: Literal[1] = 1
    base: str | None  # the model under the adapter; None where the folder holds every weight
    instructions: str
    tools: list[ToolName]
    agent: AgentSettings

    def save(self, folder: Path) -> None:
        write_whole(folder / CARD, self.model_dump_json(indent=1).encode())


def card_of(model: str | Path | None) -> ModelCard | None:
    """None unless the name is that of a folder written by `factbound train`."""
    return load(Path(model).expanduser() / CARD, ModelCard) if model and _holds(model, CARD) else None


def require_finished(model: str | Path) -> None:
    if _holds(model, SETUP) and not _holds(model, CARD):
        raise UsageError(f"The training in {model} is unfinished. Run it again, or name a checkpoint in it.")


def _holds(model: str | Path, file: str) -> bool:
    """Through `os.path`, which takes any name, however long."""
    return os.path.isfile(os.path.join(os.path.expanduser(model), file))  # noqa: PTH111, PTH113, PTH118


def require_extra(feature: str) -> None:
    if not all(map(find_spec, NEEDED)):
        raise MissingExtraError(feature, "train")
    # TRL would report each run to the hub. The variable is read once, on import.
    if os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1") == "1" and "huggingface_hub" in sys.modules:
        from huggingface_hub import constants

        constants.HF_HUB_DISABLE_TELEMETRY = True
    os.environ.setdefault("TRL_EXPERIMENTAL_SILENCE", "1")


if TYPE_CHECKING:
    from factbound.training.policy.local_model import LocalPolicy


async def open_trained(settings: Settings, run: Run) -> "tuple[LocalPolicy, ModelCard] | None":
    """None unless the agent's model is a folder that `factbound train` wrote."""
    named = settings.model_for("agent")
    if named.name:
        require_finished(named.name)
    if not named.name or not (card := card_of(named.name)):
        return None
    require_extra("Asking a trained model")

    def load(name: str) -> "LocalPolicy":
        from factbound.training.policy.local_model import open_local

        return open_local([name])[0]

    return replace(
        await asyncio.to_thread(load, named.name), run=run, temperature=named.temperature or 0
    ), card


def served_only(settings: Settings) -> Settings:
    """No other role may take a trained folder's path to a server as a model's name."""
    if not card_of(settings.model.name):
        return settings
    return settings.model_copy(update={"model": settings.model.model_copy(update={"name": None})})
