from pydantic import BaseModel


class SettingsGroup(BaseModel, extra="forbid"):
    """A table of factbound.toml. A misspelt key is an error, not a silent default."""
