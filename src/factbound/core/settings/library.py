from factbound.core.settings.base import SettingsGroup


class LibrarySettings(SettingsGroup):
    pass
