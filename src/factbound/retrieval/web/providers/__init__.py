"""Search providers behind one protocol, and the choice among them."""

import os
from importlib.util import find_spec
from typing import cast

import httpx2

from factbound.core.errors import MissingExtraError, UsageError
from factbound.core.settings import ProviderName, WebSettings
from factbound.retrieval.web.providers.archives import Arxiv, EuropePmc
from factbound.retrieval.web.providers.base import Provider
from factbound.retrieval.web.providers.engines import Brave, Ddgs, Searxng, SerpApi, Serper, Tavily
from factbound.retrieval.web.providers.wikimedia import Commons, Wikipedia

SEARXNG_VARIABLE = "SEARXNG_URL"
PROVIDERS = {
    cast(ProviderName, kind.name): kind
    for kind in (Searxng, Brave, Tavily, Serper, SerpApi, Ddgs, Wikipedia, Commons, Arxiv, EuropePmc)
}


def chosen_names(settings: WebSettings) -> list[ProviderName]:
    """The providers that the settings name; else those with a key or address; else the keyless."""
    set_up = [name for name in PROVIDERS if _key(name, settings) or _address(name, settings)]
    keyless: list[ProviderName] = ["wikipedia", "commons", "arxiv", "europepmc"]
    if find_spec("ddgs"):
        keyless.insert(0, "ddgs")
    return list(dict.fromkeys(settings.providers or set_up or keyless))


def build_provider(name: ProviderName, settings: WebSettings, client: httpx2.AsyncClient) -> Provider:
    kind, key, address = PROVIDERS[name], _key(name, settings), _address(name, settings)
    if kind.key_variable and not key:
        raise UsageError(f"The provider {name} needs a key: set {kind.key_variable}.")
    if not (key.isascii() and key.isprintable()):
        raise UsageError(f"The key of {name} holds a character that no key has: copy it again.")
    if name == "searxng" and not address:
        raise UsageError(f"The provider searxng needs an address: give --searxng or set {SEARXNG_VARIABLE}.")
    if address and not address.startswith(("http://", "https://")):
        raise UsageError(f"The address of {name} must start with http:// or https://.")
    if name == "ddgs" and address:
        raise UsageError("The provider ddgs takes no address: it chooses its own engines.")
    if name == "ddgs" and not find_spec("ddgs"):
        raise MissingExtraError("The provider ddgs", "ddgs")
    return cast(Provider, kind(client, settings, address, key))


def _key(name: ProviderName, settings: WebSettings) -> str:
    if name in settings.keys:
        return settings.keys[name].get_secret_value().strip()
    return os.environ.get(PROVIDERS[name].key_variable, "").strip()


def _address(name: ProviderName, settings: WebSettings) -> str:
    if name == "searxng":
        return (
            settings.searxng or settings.addresses.get(name) or os.environ.get(SEARXNG_VARIABLE, "")
        ).strip()
    return settings.addresses.get(name, "").strip()
