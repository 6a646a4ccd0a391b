"""The files of a run folder. It can be moved to another machine and verified there."""

import os
import re
from itertools import count
from pathlib import Path
from typing import TypeVar

from pydantic import BaseModel, ValidationError

from factbound.core.documents import Document
from factbound.core.errors import UsageError
from factbound.core.report import Report
from factbound.runtime.configuration import first_mistake
from factbound.runtime.journal import JOURNAL_FILE

Stored = TypeVar("Stored", bound=BaseModel)

REPORT, REQUEST, PLAN, PREVIEW = "report.json", "request.json", "plan.json", "preview.png"
NAME_BYTES = 60


def require_unused(folder: Path) -> None:
    """A run never overwrites another, nor any other file. One that failed at its start holds nothing."""
    if folder.exists() and not folder.is_dir():
        raise UsageError(f"{folder} is a file; a run needs a folder.")
    journal = folder / JOURNAL_FILE
    names = [REPORT, PLAN, PREVIEW, "report.html", "report.md", "sources", "figures"]
    if not journal.exists():
        names.append(REQUEST)
    has_steps = journal.exists() and b"\n" in journal.read_bytes().strip()  # the first line is its format
    if has_steps or any((folder / name).exists() for name in names):
        raise UsageError(
            f"{folder} already holds a run. Name another folder, or continue it: factbound resume {folder}"
        )


def new_folder(parent: Path, question: str) -> Path:
    """An empty folder under `parent`, named after the question."""
    words = "-".join(re.findall(r"\w+", question.casefold()))
    name = os.fsdecode(words.encode()[:NAME_BYTES].decode(errors="ignore").strip("-").encode()) or "report"
    for number in count(1):
        folder = parent / (name if number == 1 else f"{name}-{number}")
        try:
            folder.mkdir(parents=True)
        except FileExistsError:
            continue
        break
    return folder


def write_whole(path: Path, data: bytes) -> None:
    """A reader, or a run that was killed, finds the old file or the new one, never a part."""
    path.parent.mkdir(parents=True, exist_ok=True)
    unfinished = path.with_name(f".{path.name}.part")
    unfinished.write_bytes(data)
    unfinished.replace(path)


def store_source(folder: Path, document: Document, original: bytes) -> None:
    path = original_path(folder, document.source.id)
    # A browser opens a PDF at a page only under its own suffix. No other source may open as a page.
    is_read_picture = document.source.transcribed and document.source.media_type == "image/jpeg"
    suffix = ".pdf" if original.startswith(b"%PDF-") else ".jpg" if is_read_picture else path.suffix
    write_whole(path.with_suffix(suffix), original)
    write_whole(path.with_suffix(".json"), document.model_dump_json().encode())


def original_path(folder: Path, source: str) -> Path:
    if not source.isalnum():
        raise UsageError(f"{source!r} is not the id of a source.")
    *viewable, other = (folder / "sources" / f"{source}.{suffix}" for suffix in ("pdf", "jpg", "original"))
    return next(filter(Path.exists, viewable), other)


def load_report(folder: Path) -> Report:
    if not (folder / REPORT).exists() and (folder / REQUEST).exists():
        raise UsageError(f"The run in {folder} has no report yet. Continue it: factbound resume {folder}")
    return load(folder / REPORT, Report)


def load(path: Path, kind: type[Stored]) -> Stored:
    try:
        return kind.model_validate_json(path.read_text("utf-8-sig"))
    except (FileNotFoundError, NotADirectoryError):
        raise UsageError(f"{path} does not exist.") from None
    except UnicodeDecodeError:
        raise UsageError(f"{path} is not UTF-8 text.") from None
    except ValidationError as error:
        if (first := error.errors()[0])["loc"] == ("format",) and first["type"] != "missing":
            raise UsageError(f"{path} was written by a later release of Factbound: upgrade it.") from None
        raise UsageError(f"Cannot read {path}: {first_mistake(error)}.") from None
