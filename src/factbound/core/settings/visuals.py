from pydantic import Field

from factbound.core.settings.base import SettingsGroup
from factbound.core.settings.chat import ModelSettings


class VisualSettings(SettingsGroup):
    pictures_per_section: int = Field(default=4, ge=0, le=9)  # kept in a section's working memory
    picture_pixels: int = Field(default=1400, ge=200)  # the longer side of a stored picture
    picture_kilobytes: int = Field(default=130, ge=10)
    examine_vision: bool = True  # whether the vision model must read a test chart before it is trusted
    images: ModelSettings | None = None  # an images endpoint; without one nothing is ever generated
