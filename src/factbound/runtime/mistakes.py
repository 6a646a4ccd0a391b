"""Why a file, a setting or a request was refused, in words for whoever wrote it."""

from typing import Any

PLAINER = {"extra_forbidden": "there is no such key", "model_type": "it should hold keys and values"}


def first_mistake(error: Any, whole: str = "", *, skip: int = 0) -> str:
    """As `model.timeout: why`, of pydantic's or FastAPI's error. `whole` stands for a place with no name."""
    first = error.errors()[0]
    place = ".".join(str(step) for step in first["loc"][skip:] if step != "[key]") or whole
    reason = PLAINER.get(first["type"]) or first["msg"].removeprefix("Value error, ")
    return f"{place}: {reason}" if place else reason
