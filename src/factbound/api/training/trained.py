"""A trained model's folder as the model of `ask`."""

import asyncio
from dataclasses import replace
from typing import TYPE_CHECKING

from factbound.core.settings import Settings
from factbound.runtime.run import Run
from factbound.training.policy.card import Card, card_of, require_extra, require_finished

if TYPE_CHECKING:
    from factbound.training.policy.local_model import LocalModel


async def open_trained(settings: Settings, run: Run) -> "tuple[LocalModel, Card] | None":
    """None unless the agent's model is a folder that `factbound train` wrote."""
    named = settings.model_for("agent")
    if named.name:
        require_finished(named.name)
    if not named.name or not (card := card_of(named.name)):
        return None
    require_extra("Asking a trained model")

    def load(name: str) -> "LocalModel":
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
