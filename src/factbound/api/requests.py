"""What a run was asked to do, kept so that it can be resumed."""

import json
import os
import secrets
from contextlib import suppress
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, Field

from factbound.core.errors import UsageError
from factbound.core.settings import ReportSettings, Settings
from factbound.runtime.permissions import cache_folder
from factbound.runtime.run_folder import REQUEST, load, write_whole

MAX_QUESTION_CHARACTERS = 20_000


class Request(BaseModel):
    """request.json. It travels with the run, so it names no path, address or key."""

    format: Literal[1] = 1
    id: str = Field(default_factory=lambda: secrets.token_hex(8), pattern=r"^[0-9a-f]+$")
    question: str
    report: ReportSettings
    planned: bool = False  # plan.json is the user's


class Setup(BaseModel):
    """The run's sources and settings, without keys. It stays on this machine.

    A run folder from elsewhere therefore cannot name a server for your key, or a folder of yours to read.
    """

    format: Literal[1] = 1
    docs: list[Path] = []
    library: Path | None = None
    web: bool = False
    images: list[Path] = []
    parts: list[str] = []  # the keywords of the user's own parts, which cannot be stored
    settings: dict[str, Any] = {}

    @property
    def has_model(self) -> bool:
        named = [self.settings.get("model", {}), *self.settings.get("roles", {}).values()]
        return any(model.get("name") for model in named)


def clean_question(question: str, *, keep_lines: bool = False) -> str:
    # A terminal in another encoding hands over surrogates, which no file or request could hold.
    question = question.encode(errors="surrogateescape").decode(errors="replace")
    question = question.strip() if keep_lines else " ".join(question.split())
    if not any(map(str.isalnum, question)):
        raise UsageError("The question is empty.")
    if len(question) > MAX_QUESTION_CHARACTERS:
        raise UsageError(
            f"The question is over {MAX_QUESTION_CHARACTERS:,} characters. Pass long text with --docs."
        )
    return question


def save_request(folder: Path, request: Request, setup: Setup, settings: Settings) -> None:
    setup.settings = settings.model_dump(mode="json", exclude_unset=True)
    # The json module can hold a file name that is not UTF-8; pydantic's writer and parser cannot.
    write_whole(_setup_path(request), json.dumps(setup.model_dump(), default=os.fspath).encode())
    write_whole(folder / REQUEST, request.model_dump_json(indent=1).encode())


def load_request(folder: Path) -> tuple[Request, Setup | None]:
    """A run's request, and its setup unless it was started on another machine."""
    if not (folder / REQUEST).is_file():
        raise UsageError(f"{folder} is not a run folder: it has no {REQUEST}.")
    request = load(folder / REQUEST, Request)
    path = _setup_path(request)
    return request, Setup.model_validate(json.loads(path.read_bytes())) if path.exists() else None


def setup_of(folder: Path) -> Setup | None:
    return load_request(folder)[1] if (folder / REQUEST).exists() else None


def forget_setup(folder: Path) -> None:
    with suppress(UsageError):  # it never started
        _setup_path(load(folder / REQUEST, Request)).unlink(missing_ok=True)


def _setup_path(request: Request) -> Path:
    return cache_folder("setups") / f"{request.id}.json"
