"""Settings from factbound.toml, the environment and the caller, each overriding the one before."""

import hashlib
import logging
import os
import re
import tomllib
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from pydantic import BaseModel, ValidationError

from factbound.core.errors import UsageError
from factbound.core.settings import ModelSettings, Settings, UnpairedKey, home
from factbound.runtime.hosts import endpoint_of

SettingChanges = Mapping[str, Mapping[str, Any]]  # settings by group: {"budget": {"tokens": 1_000_000}}

PLAINER = {"extra_forbidden": "there is no such key", "model_type": "it should hold keys and values"}


def first_mistake(error: Any, whole: str = "", *, skip: int = 0) -> str:
    """As `model.timeout: why`, of pydantic's or FastAPI's error. `whole` stands for a place with no name."""
    first = error.errors()[0]
    place = ".".join(str(step) for step in first["loc"][skip:] if step != "[key]") or whole
    reason = PLAINER.get(first["type"]) or first["msg"].removeprefix("Value error, ")
    return f"{place}: {reason}" if place else reason


SETTINGS_FILE = "factbound.toml"
MODEL_VARIABLES = {"name": "FACTBOUND_MODEL", "base_url": "OPENAI_BASE_URL", "api_key": "OPENAI_API_KEY"}
_CREDENTIALS = re.compile(r"^(\w+://)?[^/?#]*@")
# Matched as text, since parsers disagree on the host of an odd address.
_THIS_MACHINE = re.compile(
    r"(\w+://)?(localhost|127(\.\d+){3}|0\.0\.0\.0|\[::1\])(:\d+)?(/.*)?", re.IGNORECASE
)


class _Outlet(NamedTuple):
    """A way for questions, documents or keys to leave: an address, or a setting that lets more out."""

    name: str
    key: str = ""  # whoever owns it may be able to read what is sent


def load_settings(file: str | Path | None = None, **groups: Mapping[str, Any]) -> Settings:
    """For example `load_settings(model={"name": "qwen3"})`. A value of None overrides nothing.

    ./factbound.toml may be a stranger's: it sends nothing off this machine until it is once named as `file`.
    """
    path = Path(file or SETTINGS_FILE)
    if not (file or path.exists()):
        return _combined({}, groups)
    settings = _combined(_read_file(path), groups)
    added = sorted({outlet.name for outlet in set(_outlets(settings)) - set(_outlets(_combined({}, groups)))})
    if file:
        _approve(path, added)
    else:
        _require_approved(path, added)
        _announce(f"Using the settings in {path.absolute()}{': ' * bool(added)}{', '.join(added)}")
    return settings


def _outlets(settings: Settings) -> Iterator[_Outlet]:
    web, library = settings.web, settings.library
    for model in (settings.model, *map(settings.model_for, settings.roles), settings.visuals.images):
        if model:
            endpoint = endpoint_of(model)
            yield _Outlet(endpoint.base_url, endpoint.key)
            if model.api_key and not model.base_url:  # it goes to the host of a model that is named later
                yield _Outlet("api_key", model.api_key.get_secret_value())
    proxy = _CREDENTIALS.sub(r"\1", web.proxy.get_secret_value()) if web.proxy else None
    addresses = [library.encoder_url, web.searxng, proxy, *web.addresses.values(), *web.intranet_hosts]
    yield from (_Outlet(address) for address in addresses if address)
    yield from (_Outlet(f"web.keys.{name}") for name in web.keys if name not in web.addresses)
    yield from (
        _Outlet(f"web.{name}") for name in ("send_pictures", "send_document_text") if getattr(web, name)
    )


def _approvals(file: Path, outlets: Iterable[str]) -> dict[str, Path]:
    """For each outlet that leads off this machine, the record that the user allowed it to this file."""
    place = os.fsencode(file.parent.resolve() / file.name)  # a link to an allowed file is not allowed
    return {
        outlet: home() / "allowed" / hashlib.sha256(place + b"\0" + os.fsencode(outlet)).hexdigest()[:32]
        for outlet in outlets
        if not _THIS_MACHINE.fullmatch(outlet)
    }


def _approve(file: Path, outlets: Iterable[str]) -> None:
    for record in _approvals(file, outlets).values():
        with suppress(OSError):  # the file must then be named each time
            record.parent.mkdir(parents=True, exist_ok=True)
            record.touch()


def _require_approved(file: Path, outlets: Iterable[str]) -> None:
    if new := [outlet for outlet, record in _approvals(file, outlets).items() if not record.exists()]:
        raise UsageError(
            f"{file.absolute()} could send your questions, documents or keys off this machine: "
            f"{', '.join(new)}. If you trust it, add --config {file} once (in Python, "
            f"load_settings({file.name!r})). If not, work from another folder."
        )


@cache  # once a process
def _announce(line: str) -> None:
    logging.getLogger(__name__).warning("".join(filter(str.isprintable, line)))


def _combined(tables: dict[str, Any], groups: SettingChanges) -> Settings:
    environment = {key: os.environ.get(variable) or None for key, variable in MODEL_VARIABLES.items()}
    settings = _validated(_overlaid(_overlaid(tables, {"model": environment}), groups))
    if not groups.get("model", {}).get("api_key"):
        if key := settings.model.api_key:
            settings.model.api_key = UnpairedKey(key.get_secret_value())
        _keep_filed_key_to_its_server(settings.model, tables.get("model", {}), environment)
    return settings


def _keep_filed_key_to_its_server(
    model: ModelSettings, filed: Mapping[str, Any], environment: Mapping[str, Any]
) -> None:
    """Where the file pairs a key with an address, neither gets another partner by accident."""
    if not (filed.get("base_url") and filed.get("api_key")):
        return
    own = _validated({"model": {name: filed[name] for name in ("base_url", "api_key")}}).model
    if model.base_url != own.base_url:
        model.api_key = model.api_key if environment["api_key"] else None
    elif _validated({"model": {"base_url": environment["base_url"]}}).model.base_url != own.base_url:
        model.api_key = own.api_key


def changed(settings: Settings, **groups: Mapping[str, Any]) -> Settings:
    """A copy with some values overridden, as in `load_settings`."""
    return _validated(_overlaid(_given(settings), groups))


def with_model(settings: Settings | None, name: str | None, base_url: str | None) -> Settings:
    """For a function's `model` and `base_url`. Another server doesn't get the key of the settings' own."""
    named = {"name": name, "base_url": base_url}
    if not settings:
        return load_settings(model=named)
    return without_stray_key(changed(settings, model=named), settings)


def without_models(settings: Settings) -> Settings:
    """A copy that names no model. The address and key stay, for a caller who names one later."""
    return settings.model_copy(
        update={"model": settings.model.model_copy(update={"name": None}), "roles": {}}
    )


def without_stray_key(settings: Settings, origin: Settings) -> Settings:
    """The settings without the key of `origin`, if that was for another server."""
    if origin.model.base_url not in (None, settings.model.base_url):
        settings.model.api_key = None
    return settings


def _given(value: Any) -> Any:
    """What was set, keys included, which a dump would leave out."""
    if isinstance(value, BaseModel):
        return {name: _given(getattr(value, name)) for name in value.model_fields_set}
    return {key: _given(inner) for key, inner in value.items()} if isinstance(value, dict) else value


def _overlaid(below: Any, above: Mapping[str, Any]) -> Any:
    if not isinstance(below, dict):
        return below  # Validation names it.
    return below | {
        key: _overlaid(below.get(key, {}), value) if isinstance(value, Mapping) else value
        for key, value in above.items()
        if value is not None
    }


def _validated(tables: dict[str, Any]) -> Settings:
    try:
        return Settings.model_validate(tables)
    except ValidationError as error:
        raise UsageError(f"Wrong setting {first_mistake(error)}.") from None


def _read_file(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(path.read_text("utf-8-sig"))
    except (OSError, ValueError) as error:
        cause = error.strerror if isinstance(error, OSError) else error
        raise UsageError(f"Cannot read the settings in {path}: {cause}.") from error
