from pydantic import Field, SecretStr

from factbound.core.settings.base import SettingsGroup


class LibrarySettings(SettingsGroup):
    # A model's name or folder. Unset, a library keeps the one it has, or chooses by its languages.
    encoder: str | None = Field(None, min_length=1)
    encoder_url: str | None = None  # an OpenAI-compatible embedding server that has the encoder
    encoder_key: SecretStr | None = None
    rerank: bool = False
    # Without it, a text finds pictures by their words only. Unset: as last time, or else true.
    look_at_pictures: bool | None = None
    workers: int | None = Field(None, ge=1)  # processes that read files; unset, one a core
