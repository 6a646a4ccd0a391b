from factbound.core.settings.base import SettingsGroup


class WebSettings(SettingsGroup):
    pass
