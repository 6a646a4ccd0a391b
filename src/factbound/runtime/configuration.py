"""Settings from factbound.toml, the environment and the caller, each overriding the one before."""

import os
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ValidationError

from factbound.core.errors import UsageError
from factbound.core.settings import ModelSettings, Settings, UnpairedKey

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


def load_settings(file: str | Path | None = None, **groups: Mapping[str, Any]) -> Settings:
    """For example `load_settings(model={"name": "qwen3"})`. A value of None overrides nothing."""
    tables = _read_file(Path(file or SETTINGS_FILE)) if file or Path(SETTINGS_FILE).exists() else {}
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
