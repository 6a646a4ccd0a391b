from pydantic import Field, SecretStr

from factbound.core.settings.base import SettingsGroup


class VisualSettings(SettingsGroup):
    pictures_per_section: int = Field(default=4, ge=0, le=9)  # kept in a section's working memory
    picture_pixels: int = Field(default=1400, ge=200)  # the longer side of a stored picture
    picture_kilobytes: int = Field(default=140, ge=10)
    # An OpenAI-compatible images endpoint. With no model named, nothing is ever generated.
    images_model: str | None = None
    images_base_url: str | None = None
    images_api_key: SecretStr | None = Field(default=None, exclude=True)
