from factbound.core.settings.base import SettingsGroup


class AgentSettings(SettingsGroup):
    pass
