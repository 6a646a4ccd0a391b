"""The well-known model hosts: which one serves a model that is only named, and which key it may be sent."""

import os
import re
from typing import NamedTuple
from urllib.parse import urlsplit

from factbound.core.settings import ModelSettings

ANY_SERVER_KEY = "OPENAI_API_KEY"  # also for a server that the user gives the address of


class Host(NamedTuple):
    kind: str
    base_url: str
    key_variables: tuple[str, ...]
    model_names: str  # a pattern for the start of the names that only this host serves

    @property
    def key(self) -> str:
        return next(filter(None, (os.environ.get(name, "").strip() for name in self.key_variables)), "")


class Endpoint(NamedTuple):
    base_url: str
    key: str
    key_variable: str  # where the user would put the key


HOSTS = (
    Host(
        "openai", "https://api.openai.com/v1", (ANY_SERVER_KEY,), r"ft:|(gpt-(?!oss)|o\d|chatgpt|codex)[^:]*$"
    ),
    Host("anthropic", "https://api.anthropic.com/v1", ("ANTHROPIC_API_KEY",), r"claude-[^:]*$"),
    Host(
        "gemini",
        "https://generativelanguage.googleapis.com/v1beta/openai",
        ("GEMINI_API_KEY", "GOOGLE_API_KEY"),
        r"(models/)?gemini-[^:]*$",
    ),
    Host("openrouter", "https://openrouter.ai/api/v1", ("OPENROUTER_API_KEY",), r"[\w-]+/[^/]+$"),
    Host("ollama_cloud", "https://ollama.com/v1", ("OLLAMA_API_KEY",), r"(?!)"),
)


def host_at(base_url: str) -> Host | None:
    return next((host for host in HOSTS if urlsplit(host.base_url)[:2] == urlsplit(base_url)[:2]), None)


def host_of_model(name: str) -> Host | None:
    """The host that a model's name belongs to. OpenRouter needs its key: Ollama has such names too."""
    hosts = (host for host in HOSTS if host.kind != "openrouter" or host.key)
    return next((host for host in hosts if re.match(host.model_names, name.lower())), None)


def ollama_url() -> str:
    """From OLLAMA_HOST, as Ollama's own client reads it: a host, a host and port, or an address."""
    given = os.environ.get("OLLAMA_HOST", "").strip().rstrip("/").replace("0.0.0.0", "") or "localhost"
    if "://" not in given:
        given = re.sub(r"^(?=:)", "localhost", given)
        given = f"http://{given}" if re.search(r":\d+$", given) else f"http://{given}:11434"
    return f"{given}/v1"


def endpoint_of(settings: ModelSettings) -> Endpoint:
    """With no address, a model is at the host that its name belongs to, or else on Ollama.

    A host that was not named gets only the key in its own variable.
    """
    given = settings.api_key.get_secret_value().strip() if settings.api_key else ""
    if not settings.base_url:
        if not (host := host_of_model(settings.name or "")):
            return Endpoint(ollama_url(), "", ANY_SERVER_KEY)
        return Endpoint(host.base_url, given if host.kind == "openai" else host.key, host.key_variables[0])
    if not (host := host_at(settings.base_url)) or host.kind == "openai":
        return Endpoint(settings.base_url, given, ANY_SERVER_KEY)
    own = given if given != os.environ.get(ANY_SERVER_KEY, "").strip() else ""
    base_url = host.base_url if urlsplit(settings.base_url).path == "/v1" else settings.base_url
    return Endpoint(base_url, own or host.key or given, host.key_variables[0])
