from datetime import date
from typing import Literal, Self
from urllib.parse import urlsplit

from pydantic import Field, SecretStr, field_validator, model_validator

from factbound.core.settings.base import SettingsGroup

ProviderName = Literal[
    "searxng", "brave", "tavily", "serper", "serpapi", "ddgs", "wikipedia", "commons", "arxiv"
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
