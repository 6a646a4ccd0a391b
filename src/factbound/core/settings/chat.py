from typing import Literal
from urllib.parse import urlsplit

from pydantic import Field, JsonValue, SecretStr, field_validator

from factbound.core.settings.base import SettingsGroup

Role = Literal["planner", "researcher", "writer", "judge", "vision", "agent", "expert"]


class ModelSettings(SettingsGroup):
    name: str | None = None
    base_url: str | None = None
    api_key: SecretStr | None = Field(default=None, exclude=True)
    context_tokens: int | None = Field(default=None, gt=0)  # asked of the server when not given
    sees_pictures: bool | None = None  # likewise
    picture_pixels: int = Field(default=1_000_000, ge=1024)  # larger pictures are scaled down
    temperature: float | None = Field(default=None, ge=0)
    thinking: bool = False  # whether a self-hosted reasoning model may think before it replies
    concurrency: int = Field(default=8, gt=0)
    timeout: float = Field(default=600, gt=0)  # seconds in which the server sends nothing, to any request
    prompt_price: float | None = Field(default=None, ge=0)  # for a million tokens
    completion_price: float | None = Field(default=None, ge=0)
    picture_price: float | None = Field(default=None, ge=0)  # for one generated picture
    extra_body: dict[str, JsonValue] = Field(default_factory=dict)

    @field_validator("base_url")
    @classmethod
    def _complete_address(cls, typed: str | None) -> str | None:
        """Accepts an address as people paste it: without its scheme or /v1, or with the endpoint."""
        if not typed or not (typed := typed.strip()):
            return None
        parts = urlsplit(typed if "://" in typed else f"http://{typed}")
        if parts.scheme not in ("http", "https") or not parts.hostname or parts.port == 0:
            raise ValueError("expected an address such as http://localhost:11434/v1")
        if parts.username or parts.password or parts.query:
            raise ValueError("the address takes no user, password or query; give the key in OPENAI_API_KEY")
        path = parts.path.rstrip("/").removesuffix("/chat/completions")
        return f"{parts.scheme}://{parts.netloc}{path or '/v1'}"


class BudgetSettings(SettingsGroup):
    seconds: float | None = Field(default=None, gt=0)
    tokens: int | None = Field(default=None, gt=0)
    cost: float | None = Field(default=None, gt=0)
