"""The files of a run folder. It can be moved to another machine and verified there."""

import hashlib
import os
import re
import secrets
import shutil
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from itertools import count
from pathlib import Path
from typing import TypeVar
from zipfile import ZIP_DEFLATED, BadZipFile, ZipFile

from filelock import FileLock
from pydantic import BaseModel, ValidationError

from factbound.core.documents import Document
from factbound.core.errors import UsageError
from factbound.core.report import Report
from factbound.runtime.configuration import first_mistake
from factbound.runtime.journal import JOURNAL_FILE
from factbound.runtime.permissions import PRIVATE_FOLDER, make_private, mode_of_new

Stored = TypeVar("Stored", bound=BaseModel)

REPORT, REQUEST, PLAN, PREVIEW = "report.json", "request.json", "plan.json", "preview.png"
NAME_BYTES = 60
# A first report is there once UNFINISHED is gone. A later one is written in DRAFTED, which is then renamed.
UNFINISHED, DRAFTED, COMMITTED = ".unfinished", ".drafted", ".committed"
HISTORY, KEPT_STEPS = "history", 50  # the reports that edits and added sections replaced
SHARED_FOLDERS = ("figures", "sources", HISTORY)


def require_unused(folder: Path) -> None:
    """Raises `UsageError` if a run would overwrite anything. One that failed at its start is unused."""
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
        if _tombstone(folder).exists():
            continue
        try:
            folder.mkdir(PRIVATE_FOLDER, parents=True)
        except FileExistsError:
            continue
        break
    return folder


def delete_folder(folder: Path) -> None:
    """Removes a run. Its name is never given to another, which an old link or tab would then reach."""
    write_whole(_tombstone(folder), b"")
    shutil.rmtree(folder.rename(folder.with_name(f".deleted-{secrets.token_hex(8)}")))


def _tombstone(folder: Path) -> Path:
    return folder.parent / ".retired" / hashlib.sha256(os.fsencode(folder.name)).hexdigest()[:24]


@contextmanager
def writing_report(folder: Path) -> Iterator[Path]:
    """Where to write a run's report, pages and seal. A kill leaves the old ones or the new, whole.

    A run that has a report gets a copy with its figures and sources. Hold the run's lock meanwhile.
    """
    if not has_report(folder):
        (folder / UNFINISHED).touch()
        yield folder
        (folder / UNFINISHED).unlink()
        return
    copy = folder / DRAFTED
    shutil.rmtree(copy, ignore_errors=True)
    try:
        copy.mkdir(PRIVATE_FOLDER)
        for name in SHARED_FOLDERS:
            (copy / name).mkdir()
            for file in filter(Path.is_file, folder.glob(f"{name}/[!.]*")):
                _share(file, copy / name / file.name)
        yield copy
        copy.rename(folder / COMMITTED)
    finally:
        shutil.rmtree(copy, ignore_errors=True)
    _finish_commit(folder)


def has_report(folder: Path) -> bool:
    """Whether a run has a whole report, after finishing any replacement that was cut short."""
    _finish_commit(folder)
    return (folder / REPORT).exists() and not (folder / UNFINISHED).exists()


def _finish_commit(folder: Path) -> None:
    """Moves a committed report into place. It can be repeated from any point."""
    if not (new := folder / COMMITTED).is_dir() or new.is_symlink():
        return
    with FileLock(folder / f"{COMMITTED}.lock"), suppress(FileNotFoundError):  # another reader finished it
        files = {file.relative_to(new) for file in new.rglob("*") if file.is_file() and not file.is_symlink()}
        if not files or any((folder / name).is_symlink() for name in SHARED_FOLDERS):
            return
        for path in files:
            _share(new / path, folder / path)
        for name in SHARED_FOLDERS:
            for file in folder.glob(f"{name}/[!.]*"):
                if file.is_file() and file.relative_to(folder) not in files:
                    file.unlink()
        shutil.rmtree(new.rename(folder / DRAFTED))


def _share(file: Path, path: Path) -> None:
    """Links a file to a path, or else copies it. Files of a run are only ever replaced whole."""
    if path.exists() and path.samefile(file):
        return
    path.parent.mkdir(exist_ok=True)
    (unfinished := path.with_name(f".{path.name}.part")).unlink(missing_ok=True)
    try:
        unfinished.hardlink_to(file)
    except OSError:  # a file system without links
        shutil.copyfile(file, unfinished)
    unfinished.replace(path)


def keep_step(folder: Path, copy: Path, name: str) -> None:
    """Puts the run's report, its seal and the figures that the copy lacks into the copy's history."""
    steps = _steps(copy)
    for old in steps[: 1 - KEPT_STEPS]:
        old.unlink()
    lost = [file for file in folder.glob("figures/[!.]*") if not (copy / "figures" / file.name).exists()]
    number = int(steps[-1].stem) + 1 if steps else 1
    make_private(path := copy / HISTORY / f"{number:06}.zip")
    with ZipFile(path, "w", ZIP_DEFLATED, strict_timestamps=False) as step:
        step.comment = name.encode()
        for file in (folder / REPORT, folder / "seal.json", *lost):
            step.write(file, file.relative_to(folder))


def last_step(folder: Path) -> str | None:
    """The name of the change that would be undone."""
    with suppress(IndexError, OSError, BadZipFile), ZipFile(_steps(folder)[-1]) as step:
        return step.comment.decode(errors="replace")
    return None


def take_step(copy: Path) -> None:
    """Brings the last report of the history back into a copy of the run."""
    try:
        with ZipFile(last := _steps(copy)[-1]) as step:
            for name in step.namelist():
                if re.fullmatch(r"(report|seal)\.json|figures/\w[\w.-]*", name):
                    write_whole(copy / name, step.read(name))
    except (BadZipFile, zlib.error) as error:
        raise UsageError(f"The run's history is damaged ({error}).") from error
    last.unlink()


def _steps(folder: Path) -> list[Path]:
    return sorted(folder.glob(f"{HISTORY}/{'[0-9]' * 6}.zip"))


def write_whole(path: Path, data: bytes, mode: int | None = None) -> None:
    """Writes a file atomically: a reader finds the old content or the new, never a part."""
    path.parent.mkdir(parents=True, exist_ok=True)
    unfinished = path.with_name(f".{path.name}.{secrets.token_hex(4)}.part")  # runs share some caches
    try:
        with open(unfinished, "wb", opener=partial(os.open, mode=mode or mode_of_new(path))) as file:
            file.write(data)
        unfinished.replace(path)
    finally:
        unfinished.unlink(missing_ok=True)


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
    if not has_report(folder) and (folder / REQUEST).exists():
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
