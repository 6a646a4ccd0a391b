"""Everything that can be set, in the shape of factbound.toml."""

import os
from pathlib import Path

from platformdirs import user_cache_path
from pydantic import Field

from factbound.core.settings.agent import AgentSettings
from factbound.core.settings.base import SettingsGroup
from factbound.core.settings.chat import BudgetSettings, ModelSettings, Role
from factbound.core.settings.checking import CheckingSettings
from factbound.core.settings.library import LibrarySettings
from factbound.core.settings.report import ReportSettings
from factbound.core.settings.visuals import VisualSettings
from factbound.core.settings.web import WebSettings


def home() -> Path:
    """Where every cache and all state is kept."""
    return Path(os.environ.get("FACTBOUND_HOME") or user_cache_path("factbound")).expanduser()


class Settings(SettingsGroup):
    model: ModelSettings = Field(default_factory=ModelSettings)
    roles: dict[Role, ModelSettings] = Field(default_factory=dict)
    budget: BudgetSettings = Field(default_factory=BudgetSettings)
    report: ReportSettings = Field(default_factory=ReportSettings)
    visuals: VisualSettings = Field(default_factory=VisualSettings)
    checking: CheckingSettings = Field(default_factory=CheckingSettings)
    library: LibrarySettings = Field(default_factory=LibrarySettings)
    web: WebSettings = Field(default_factory=WebSettings)
    agent: AgentSettings = Field(default_factory=AgentSettings)

    def model_for(self, role: Role) -> ModelSettings:
        """The one model setting, with what the role overrides."""
        override = self.roles.get(role, ModelSettings())
        changes = {name: getattr(override, name) for name in override.model_fields_set}
        if changes.get("base_url", self.model.base_url) != self.model.base_url:
            # One server's key is never sent to another.
            changes.setdefault("api_key", None)
        return self.model.model_copy(update=changes)
