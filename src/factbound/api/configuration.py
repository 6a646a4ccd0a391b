"""Settings from factbound.toml, the environment and the caller, each overriding the one before."""

import os
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from factbound.core.errors import UsageError
from factbound.core.settings import Settings

SETTINGS_FILE = "factbound.toml"
MODEL_VARIABLES = {"name": "FACTBOUND_MODEL", "base_url": "OPENAI_BASE_URL", "api_key": "OPENAI_API_KEY"}


def load_settings(file: str | Path | None = None, **groups: Mapping[str, Any]) -> Settings:
    """For example `load_settings(model={"name": "qwen3"})`. A value of None overrides nothing."""
    tables = _read_file(Path(file or SETTINGS_FILE)) if file or Path(SETTINGS_FILE).exists() else {}
    environment = {key: os.environ.get(variable) or None for key, variable in MODEL_VARIABLES.items()}
    for group, values in [("model", environment), *groups.items()]:
        if not isinstance(table := tables.setdefault(group, {}), dict):
            raise UsageError(f"The setting {group} must be a table: write [{group}] above its keys.")
        table.update({key: value for key, value in values.items() if value is not None})
    try:
        return Settings.model_validate(tables)
    except ValidationError as error:
        first = error.errors()[0]
        raise UsageError(
            f"The setting {'.'.join(map(str, first['loc']))} is wrong: {first['msg']}."
        ) from None


def _read_file(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(path.read_text("utf-8-sig"))
    except (OSError, ValueError) as error:
        raise UsageError(f"Cannot read the settings in {path}: {error}") from error
