"""Everything that can be set, in the shape of factbound.toml."""

import os
from datetime import date
from pathlib import Path
from typing import Literal, Self
from urllib.parse import urlsplit

from platformdirs import user_cache_path
from pydantic import BaseModel, Field, JsonValue, SecretStr, field_validator, model_validator


class SettingsGroup(BaseModel, extra="forbid"):
    """A table of factbound.toml. A misspelt key is an error, not a silent default."""


Role = Literal["planner", "researcher", "writer", "judge", "vision", "agent", "expert"]


class UnpairedKey(SecretStr):
    """A key that was set with no address beside it, and so may not be meant for the server in use."""


class ModelSettings(SettingsGroup):
    name: str | None = None
    base_url: str | None = None
    api_key: SecretStr | None = Field(default=None, exclude=True)
    context_tokens: int | None = Field(default=None, gt=0)  # asked of the server when not given
    sees_pictures: bool | None = None  # likewise
    picture_pixels: int = Field(default=1_000_000, ge=1024)  # larger pictures are scaled down
    temperature: float | None = Field(default=None, ge=0)
    thinking: bool = False  # whether a reasoning model thinks as much as it would by default
    concurrency: int = Field(default=8, gt=0)
    timeout: float = Field(default=600, gt=0)  # seconds in which the server sends nothing, to any request
    prompt_price: float | None = Field(default=None, ge=0)  # for a million tokens
    cached_price: float | None = Field(default=None, ge=0)  # read from the cache; unset, the prompt's
    cache_write_price: float | None = Field(default=None, ge=0)  # unset, 1.25 times the prompt's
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
        azure = parts.hostname.endswith(
            (".openai.azure.com", ".cognitiveservices.azure.com", ".services.ai.azure.com")
        )
        if azure or "/openai/deployments/" in parts.path:
            # Azure's portal shows an address for each deployment and version; this one serves them all.
            root = parts.path.partition("/openai")[0] if "/openai" in parts.path else ""
            parts = parts._replace(
                scheme="https" if azure else parts.scheme, path=f"{root}/openai/v1", query=""
            )
        if parts.username or parts.password or parts.query:
            raise ValueError("the address takes no user, password or query; give the key in OPENAI_API_KEY")
        path = parts.path.rstrip("/").removesuffix("/chat/completions")
        return f"{parts.scheme}://{parts.netloc}{path or '/v1'}"


class BudgetSettings(SettingsGroup):
    seconds: float | None = Field(default=None, gt=0)
    tokens: int | None = Field(default=None, gt=0)
    cost: float | None = Field(default=None, gt=0)


Depth = Literal["quick", "standard", "deep"]
Hook = Literal["section", "image", "overall", "html_generate", "html_refine", "render"]


class ReportSettings(SettingsGroup):
    depth: Depth = "standard"
    language: str | None = None  # the question's, when not given
    words: int | None = Field(default=None, ge=100, le=20_000)  # by default the length follows the question
    instructions: str = Field(default="", max_length=4_000)  # on audience, form and focus
    # For ablations: without gates every sentence is shipped, and marked, as unchecked.
    gates: bool = True
    pictures: bool = True
    skip_hooks: frozenset[Hook] = frozenset()


class PictureSettings(SettingsGroup):
    pictures_per_section: int = Field(default=4, ge=0, le=9)  # kept in a section's working memory
    picture_pixels: int = Field(default=1400, ge=200)  # the longer side of a stored picture
    picture_kilobytes: int = Field(default=130, ge=10)
    examine_vision: bool = True  # whether the vision model must read a test chart before it is trusted
    images: ModelSettings | None = None  # an images endpoint; without one nothing is ever generated


class CheckingSettings(SettingsGroup):
    claims_per_call: int = Field(default=40, ge=1, le=100)  # fewer are sent where the context is small
    cache: bool = True  # `verify` keeps what models answered, so that a second look is instant


class LibrarySettings(SettingsGroup):
    # A model's name or folder. Unset, a library keeps the one it has, or chooses by its languages.
    encoder: str | None = Field(None, min_length=1)
    encoder_url: str | None = None  # an OpenAI-compatible embedding server that has the encoder
    encoder_key: SecretStr | None = Field(default=None, exclude=True)
    rerank: bool = False
    # Without it, a text finds pictures by their words only. Unset: as last time, or else true.
    look_at_pictures: bool | None = None
    workers: int | None = Field(None, ge=1)  # processes that read files; unset, one a core


ProviderName = Literal[
    "searxng", "brave", "tavily", "serper", "serpapi", "ddgs", "wikipedia", "commons", "arxiv", "europepmc"
]


class WebSettings(SettingsGroup):
    # When empty: those that have a key or an address or, if none has, those that need neither.
    providers: tuple[ProviderName, ...] = ()
    searxng: str | None = None  # a server's address
    addresses: dict[ProviderName, str] = Field(default={})  # in place of a provider's usual one
    keys: dict[ProviderName, SecretStr] = Field(default={}, exclude=True)
    contact: str = Field(default="", pattern=r"^[ -~]*$")  # the operator's, for the User-Agent
    proxy: SecretStr | None = Field(default=None, exclude=True)

    since: date | None = None
    until: date | None = None
    domains: tuple[str, ...] = ()
    exclude_domains: tuple[str, ...] = ()
    intranet_hosts: tuple[str, ...] = ()  # "host" or "host:port"

    send_pictures: bool = False
    send_document_text: bool = False

    pages_per_search: int = Field(default=8, ge=1, le=50)
    timeout_seconds: float = Field(default=20, gt=0)
    max_megabytes: float = Field(default=30, gt=0)  # of one reply, unpacked
    host_delay_seconds: float = Field(default=0.25, ge=0)
    backoff_seconds: float = Field(default=1, ge=0)
    cache_hours: float = Field(default=24, ge=0)

    @field_validator("providers", "domains", "exclude_domains", "intranet_hosts", mode="before")
    @classmethod
    def _as_typed(cls, given: object) -> object:
        """One name or several, in any letter case, apart by commas or spaces."""
        entries = [given] if isinstance(given, str) else given
        if not isinstance(entries, list | tuple):
            return given
        return [name for entry in entries for name in str(entry).lower().replace(",", " ").split()]

    @field_validator("domains", "exclude_domains")
    @classmethod
    def _domains(cls, entries: tuple[str, ...]) -> tuple[str, ...]:
        return tuple(_host_and_port(entry)[0].lstrip("*.").removeprefix("www.") for entry in entries)

    @field_validator("intranet_hosts")
    @classmethod
    def _hosts(cls, entries: tuple[str, ...]) -> tuple[str, ...]:
        pairs = map(_host_and_port, entries)
        hosts = ((f"[{host}]" if ":" in host else host, port) for host, port in pairs)
        return tuple(f"{host}:{port}" if port else host for host, port in hosts)

    @model_validator(mode="after")
    def _dates_in_order(self) -> Self:
        if self.since and self.until and self.since > self.until:
            raise ValueError(f"since ({self.since}) is later than until ({self.until})")
        return self


def _host_and_port(entry: str) -> tuple[str, int | None]:
    address = urlsplit(entry if "//" in entry else f"//{entry}")
    if not (host := (address.hostname or "").strip(".")):
        raise ValueError(f"{entry!r} names no host")
    return host.encode("idna").decode(), address.port


DialectName = Literal["native", "tags", "json"]
ToolName = Literal[
    "text_search", "image_search_by_text_query", "image_search_by_lens", "model_search", "read"
]


class AgentSettings(SettingsGroup):
    # By default: JSON steps for a typed answer; else native calls, where the server and model have them.
    dialect: DialectName | None = None
    turns: int = Field(default=7, gt=0)  # the last one must answer
    retries: int = Field(default=1, ge=0)  # of an answer that its check refused
    reply_tokens: int = Field(default=1024, gt=0)
    prompt_tokens: int | None = Field(default=None, gt=0)  # the model's context, when not given
    response_tokens: int | None = Field(default=None, gt=0)  # of what one call of a tool shows
    brief: bool = False  # for a model trained on the protocol: the system message only names the tools
    queries: int = Field(default=3, gt=0)  # in one call of a tool
    passages: int = Field(default=5, gt=0)  # for one query
    pictures: int = Field(default=3, gt=0)  # likewise
    rows: int | None = Field(default=None, gt=0)  # of a table that a search finds: those that the query names
    summarise: bool = False  # an auxiliary model checks and summarises what each source gave


def home() -> Path:
    """Where every cache and all state is kept."""
    return Path(os.environ.get("FACTBOUND_HOME") or user_cache_path("factbound")).expanduser()


class Settings(SettingsGroup):
    model: ModelSettings = Field(default_factory=ModelSettings)
    roles: dict[Role, ModelSettings] = Field(default_factory=dict)
    budget: BudgetSettings = Field(default_factory=BudgetSettings)
    report: ReportSettings = Field(default_factory=ReportSettings)
    visuals: PictureSettings = Field(default_factory=PictureSettings)
    checking: CheckingSettings = Field(default_factory=CheckingSettings)
    library: LibrarySettings = Field(default_factory=LibrarySettings)
    web: WebSettings = Field(default_factory=WebSettings)
    agent: AgentSettings = Field(default_factory=AgentSettings)

    def model_for(self, role: Role) -> ModelSettings:
        """The one model setting, with what the role overrides."""
        override = self.roles.get(role, ModelSettings())
        changes = {name: getattr(override, name) for name in override.model_fields_set}
        if changes.get("base_url", self.model.base_url) != self.model.base_url:
            # One server's key is never sent to another.
            changes.setdefault("api_key", None)
        return self.model.model_copy(update=changes)
