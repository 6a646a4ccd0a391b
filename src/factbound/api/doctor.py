"""What works on this machine, and how to mend what doesn't."""

import asyncio
import os
import tempfile
from collections.abc import Awaitable, Callable, Iterable
from contextlib import aclosing
from dataclasses import dataclass
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import Literal, get_args

from pydantic import BaseModel

from factbound.core.errors import FactboundError, MissingExtraError
from factbound.core.settings import BudgetSettings, ProviderName, Role, Settings, WebSettings, home
from factbound.models import local
from factbound.models.chat import ChatModel, RoleModels
from factbound.models.local import entailment
from factbound.models.local.catalogue import ModelSpec
from factbound.models.messages import Message
from factbound.models.servers import served_models
from factbound.models.transport import PAGE_SECONDS, Refusal, Transport
from factbound.render.browser import open_browser
from factbound.render.fonts import SERIF, families_for
from factbound.retrieval.web.providers import PROVIDERS, chosen_names
from factbound.retrieval.web.providers.base import Query
from factbound.retrieval.web.searcher import Searcher
from factbound.runtime.concurrency import blocking
from factbound.runtime.configuration import load_settings
from factbound.runtime.hosts import HOSTS, endpoint_of, ollama_url
from factbound.runtime.run import Run

# "absent" is something optional that is not there, and "untried" something that was not contacted.
Health = Literal["ok", "absent", "untried", "broken"]
Outcome = tuple[Health, str]

MODEL_SECONDS = 180  # a local server may first have to load the model
MODELS_SHOWN = 20
NEEDED_CONTEXT = 8192
SCRIPTS = {
    "Latin": ("Åé", "en"),
    "Chinese": ("火星", "zh"),
    "Arabic": ("المريخ", "ar"),
    "Hindi": ("मंगल", "hi"),
}
PROBE = "The Moon raises the tides."


@dataclass(frozen=True)
class Diagnosis:
    part: str
    name: str
    state: Health
    detail: str


class _Probe(BaseModel):
    word: str


async def doctor_async(
    settings: Settings | None = None, *, web: bool = False, download: bool = False
) -> list[Diagnosis]:
    """Calls each named model once. Providers are asked only with `web`; encoders fetched with `download`."""
    settings = settings or load_settings()
    async with RoleModels(settings, Run(budget=BudgetSettings(seconds=MODEL_SECONDS))) as models:
        checks = [
            _check("storage", str(home()), partial(asyncio.to_thread, _storage)),
            *_models(settings, models),
            *_hosts(settings),
            *(
                _check("provider", name, partial(_provider, name, settings.web, web))
                for name in chosen_names(settings.web)
            ),
            *_proxy(settings.web),
            *(
                _check("encoder", name, partial(asyncio.to_thread, _encoder, name, use, trial, download))
                for name, use, trial in _encoders(settings)
            ),
            *(_check("font", name, partial(asyncio.to_thread, _font, name), "absent") for name in SCRIPTS),
            _check("browser", "Chromium", _browser, "absent"),
            _check("extra", "ddgs", _keyless_search, "absent"),
        ]
        return await asyncio.gather(*checks)


doctor = blocking(doctor_async)


async def _check(
    part: str, name: str, trial: Callable[[], Awaitable[Outcome]], failed: Health = "broken"
) -> Diagnosis:
    try:
        return Diagnosis(part, name, *await trial())
    except (FactboundError, OSError) as error:
        return Diagnosis(part, name, failed, str(error))


async def _stated(part: str, name: str, state: Health, detail: str) -> Diagnosis:
    return Diagnosis(part, name, state, detail)


def _storage() -> Outcome:
    try:
        home().mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=home()).close()
    except OSError as error:
        return "broken", f"{error.strerror}. Name a folder that you can write to in FACTBOUND_HOME."
    return "ok", "caches can be written"


def _models(settings: Settings, models: RoleModels) -> Iterable[Awaitable[Diagnosis]]:
    roles: dict[tuple[str, str | None], Role] = {}
    for role in get_args(Role):
        if name := (model := settings.model_for(role)).name:
            roles.setdefault((name, model.base_url), role)
    if not roles:
        advice = "Reports will quote their sources. For prose, give --model NAME."
        yield _stated("model", "none", "absent", advice)
    for (name, _), role in roles.items():
        yield _check("model", name, partial(_model, partial(models.get, role)))


def _hosts(settings: Settings) -> Iterable[Awaitable[Diagnosis]]:
    """Ollama, and each host whose own key is set. Nothing is generated."""
    yield _check("host", "ollama", partial(_served, ollama_url(), ""), "absent")
    for host in HOSTS:
        # OPENAI_API_KEY may be meant for any server, so only a model of OpenAI's sends it there.
        if host.key and (host.kind != "openai" or endpoint_of(settings.model).base_url == host.base_url):
            yield _check("host", host.kind, partial(_served, host.base_url, host.key), "absent")


async def _served(base_url: str, key: str) -> Outcome:
    async with aclosing(Transport(base_url, key, PAGE_SECONDS)) as transport:
        try:
            names = await served_models(base_url, transport.page)
        except (Refusal, TimeoutError):
            return "absent", f"Nothing answers at {base_url}."
    if not names:
        return "absent", f"{base_url} lists no model." + (" Is the key right?" if key else "")
    more = f" and {len(names) - MODELS_SHOWN} more" if names[MODELS_SHOWN:] else ""
    return "ok", f"for --model: {', '.join(names[:MODELS_SHOWN])}{more}"


async def _model(open_model: Callable[[], ChatModel | None]) -> Outcome:
    model = open_model()
    assert model
    request = Message("user", 'Reply with this JSON object: {"word": "ready"}')
    await model.structured([request], _Probe, stage="doctor", max_tokens=200)
    if (context := await model.context_tokens()) < NEEDED_CONTEXT:
        advice = f"Serve it with {NEEDED_CONTEXT:,} or more (for Ollama, set OLLAMA_CONTEXT_LENGTH)."
        return "ok", f"answers, but a context of {context:,} tokens holds little evidence. {advice}"
    pictures = "" if await model.sees_pictures() else "; text only, so pictures are judged by their captions"
    return "ok", f"answers in JSON, with a context of {context:,} tokens{pictures}"


async def _provider(name: ProviderName, settings: WebSettings, contact: bool) -> Outcome:
    unfiltered = {"providers": (name,), "since": None, "until": None, "domains": (), "exclude_domains": ()}
    async with Searcher(settings.model_copy(update=unfiltered), Run()) as searcher:
        if not contact:
            return "untried", "Set up, but not contacted: add --web to try one search."
        found = await searcher.search(Query(PROVIDERS[name].kinds[0], 3, "moon"))
    if not found:
        return "broken", 'It answers, but finds nothing for "moon". Check its address and its engines.'
    if name in ("wikipedia", "commons") and not settings.contact:
        return "ok", "answers. Put your e-mail address in web.contact: Wikimedia limits unnamed users."
    return "ok", "answers"


def _proxy(settings: WebSettings) -> Iterable[Awaitable[Diagnosis]]:
    if not settings.proxy and (os.environ.get("HTTPS_PROXY") or os.environ.get("https_proxy")):
        yield _stated(
            "provider", "proxy", "absent", "The web is not reached through HTTPS_PROXY: set web.proxy."
        )


def _encoders(settings: Settings) -> list[tuple[str, str, Callable[[], object]]]:
    def embedding(name: str) -> Callable[[], object]:
        return lambda: local.text_encoder(name).encode_queries([PROBE])

    def entailing(spec: ModelSpec) -> Callable[[], object]:
        return lambda: entailment.entail([(PROBE, PROBE)], spec)

    own = settings.library.encoder if not settings.library.encoder_url else None
    return [
        (own or local.ENGLISH_ENCODER, "search", embedding(own or local.ENGLISH_ENCODER)),
        (local.ENGLISH_RERANKER, "ranking", lambda: local.reranker().score(PROBE, [PROBE])),
        (local.ANSWER_MARKER, "marking answers", lambda: local.answer_marker().mark(PROBE, [PROBE])),
        (entailment.BASE.name, "checking claims", entailing(entailment.BASE)),
        (entailment.LARGE.name, "second opinions on claims", entailing(entailment.LARGE)),
        (
            entailment.MULTILINGUAL.name,
            "checking claims in other languages",
            entailing(entailment.MULTILINGUAL),
        ),
        (local.MULTILINGUAL_ENCODER, "search in other languages", embedding(local.MULTILINGUAL_ENCODER)),
        (
            local.MULTILINGUAL_RERANKER,
            "ranking in other languages",
            lambda: local.reranker(True).score(PROBE, [PROBE]),
        ),
        (local.PICTURE_ENCODER, "pictures", _look_at_a_picture),
    ]


def _look_at_a_picture() -> object:
    from PIL import Image

    encoder = local.picture_encoder()
    return encoder.encode_pictures([Image.new("RGB", (64, 64))]) @ encoder.encode_texts([PROBE]).T


def _encoder(name: str, use: str, trial: Callable[[], object], download: bool) -> Outcome:
    prepared = [folder.parent for folder in (home() / "models").glob(f"{Path(name).name}.*/tokenizer.json")]
    if not download and all(folder.suffix == ".partial" for folder in prepared):
        return "absent", f"For {use}. It is downloaded when first needed, or now with --download."
    try:
        trial()
    except FactboundError:
        raise
    except Exception as error:  # noqa: BLE001 - ONNX Runtime's and the tokenizer's errors share no other base
        cause = str(error).partition("\n")[0][:120]
        return "broken", f"{cause}. Delete {home() / 'models' / Path(name).name}.* and add --download."
    return "ok", f"for {use}"


def _font(script: str) -> Outcome:
    text, language = SCRIPTS[script]
    return "ok", families_for(text, SERIF, language)[-1]


async def _browser() -> Outcome:
    async with open_browser() as browser:
        return "ok", f"version {browser.version}, to inspect a report's layout"


async def _keyless_search() -> Outcome:
    if not find_spec("ddgs"):
        raise MissingExtraError("Keyless search of the whole web", "ddgs")
    return "ok", "keyless search of the whole web"
