from typing import Literal

from pydantic import Field, SecretStr

from factbound.core.settings.base import SettingsGroup

Role = Literal["planner", "researcher", "writer", "judge", "vision", "agent", "expert"]


class ModelSettings(SettingsGroup):
    name: str | None = None
    base_url: str | None = None
    api_key: SecretStr | None = Field(default=None, exclude=True)
    context_tokens: int | None = Field(default=None, gt=0)  # asked of the server when not given


class BudgetSettings(SettingsGroup):
    seconds: float | None = Field(default=None, gt=0)
    tokens: int | None = Field(default=None, gt=0)
    cost: float | None = Field(default=None, gt=0)
