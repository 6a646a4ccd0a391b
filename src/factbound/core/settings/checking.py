from factbound.core.settings.base import SettingsGroup


class CheckingSettings(SettingsGroup):
    pass
