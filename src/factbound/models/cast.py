"""The chat model of each role."""

from contextlib import AsyncExitStack
from typing import Self

from factbound.core.settings import Settings
from factbound.core.settings.chat import ModelSettings, Role
from factbound.models.chat import ChatModel
from factbound.runtime.run import Run


class Cast:
    """Roles with the same settings share one model, so that its limits hold across them."""

    def __init__(self, settings: Settings, run: Run) -> None:
        self._settings, self._run = settings, run
        self._models: list[tuple[ModelSettings, ChatModel]] = []
        self._open = AsyncExitStack()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._open.aclose()

    @property
    def addresses(self) -> list[str]:
        return [settings.base_url for settings, _ in self._models if settings.base_url]

    def get(self, role: Role) -> ChatModel | None:
        wanted = self._settings.model_for(role)
        if not wanted.name:
            return None
        for settings, model in self._models:
            if vars(settings) == vars(wanted):
                return model
        model = ChatModel(wanted, self._run)
        self._open.push_async_exit(model)
        self._models.append((wanted, model))
        return model
