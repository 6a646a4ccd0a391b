"""The well-known model hosts: which one serves a model that is only named, and which key it may be sent."""

import os
import re
from contextlib import suppress
from typing import NamedTuple
from urllib.parse import urlsplit

from factbound.core.settings import ModelSettings, UnpairedKey

ANY_SERVER_KEY = "OPENAI_API_KEY"  # also for a server that the user gives the address of


class Host(NamedTuple):
    kind: str
    base_url: str
    key_variables: tuple[str, ...]
    model_names: str  # a pattern for the start of the names that only this host serves
    key_format: str = "(?!)"  # and for the start of the keys that only it issues

    @property
    def key(self) -> str:
        return next(filter(None, (os.environ.get(name, "").strip() for name in self.key_variables)), "")


class Endpoint(NamedTuple):
    base_url: str
    key: str
    key_variable: str  # where the user would put the key
    withheld: str = ""  # why the key at hand is not sent, and how to send it


HOSTS = (
    Host(
        "openai",
        "https://api.openai.com/v1",
        (ANY_SERVER_KEY,),
        r"ft:|(gpt-(?!oss)|o\d|chatgpt|codex)[^:]*$",
        r"sk-((proj|svcacct|admin|None)-|.*T3BlbkFJ)",  # others' keys start with "sk-" too
    ),
    Host("anthropic", "https://api.anthropic.com/v1", ("ANTHROPIC_API_KEY",), r"claude-[^:]*$", "sk-ant-"),
    Host(
        "gemini",
        "https://generativelanguage.googleapis.com/v1beta/openai",
        ("GEMINI_API_KEY", "GOOGLE_API_KEY"),
        r"(models/)?gemini-[^:]*$",
        "AIza",
    ),
    Host("openrouter", "https://openrouter.ai/api/v1", ("OPENROUTER_API_KEY",), r"[\w-]+/[^/]+$", "sk-or-"),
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
    """An unpaired key whose format shows who issued it goes only there, or to OPENAI_BASE_URL."""
    endpoint, key = _endpoint_with_any_key(settings), settings.api_key
    if not isinstance(key, UnpairedKey) or endpoint.key != key.get_secret_value().strip():
        return endpoint
    issuer = next((host for host in HOSTS if re.match(host.key_format, endpoint.key)), None)
    if issuer in (None, host_at(endpoint.base_url)) or _is_named_in_environment(endpoint.base_url):
        return endpoint
    assert issuer
    why = (
        f"The key that is set is one of {urlsplit(issuer.base_url).hostname}, so it was not sent. "
        f"Set {endpoint.key_variable} to this server's own key or, to send it that one, "
        f"set OPENAI_BASE_URL={endpoint.base_url}"
    )
    return endpoint._replace(key="", withheld=why)


def _is_named_in_environment(base_url: str) -> bool:
    with suppress(ValueError):
        named = ModelSettings(base_url=os.environ.get("OPENAI_BASE_URL")).base_url or ""
        return urlsplit(named)[:2] == urlsplit(base_url)[:2]
    return False


def _endpoint_with_any_key(settings: ModelSettings) -> Endpoint:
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
