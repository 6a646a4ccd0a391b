from factbound.core.settings.base import SettingsGroup


class VisualSettings(SettingsGroup):
    pass
