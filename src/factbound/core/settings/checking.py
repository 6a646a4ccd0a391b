from pydantic import Field

from factbound.core.settings.base import SettingsGroup


class CheckingSettings(SettingsGroup):
    claims_per_call: int = Field(default=24, ge=1, le=100)  # fewer are sent where the context is small
    cache: bool = True  # `verify` keeps what models answered, so that a second look is instant
