"""Keeps what holds documents' text from the machine's other accounts, whatever the umask."""

import os
from contextlib import suppress
from pathlib import Path

from factbound.core.settings import home

PRIVATE_FILE, PRIVATE_FOLDER = 0o600, 0o700
MARKER = ".factbound-private"  # in a folder that could not be closed, since it holds other files too
_DEEPEST = 3  # as in a run's .drafted/figures/


def cache_folder(name: str) -> Path:
    """A folder of FACTBOUND_HOME, closed even if an earlier release made it."""
    folder = home() / name
    with suppress(OSError):  # a write says why, where it matters
        folder.mkdir(PRIVATE_FOLDER, parents=True, exist_ok=True)
        folder.chmod(PRIVATE_FOLDER)
    return folder


def keep_private(folder: Path) -> None:
    """Makes or closes a folder for output. One that is in other use stays open, and gets private files."""
    folder.mkdir(PRIVATE_FOLDER, parents=True, exist_ok=True)
    if os.name != "posix" or not (mode := folder.stat().st_mode) & 0o077:
        return
    if not any(folder.iterdir()):
        with suppress(OSError):  # another account's
            folder.chmod(mode & ~0o077)
            return
    (folder / MARKER).touch()


def mode_of_new(file: Path) -> int:
    """The permissions for an output file, before the umask."""
    with suppress(OSError):
        if any((folder / MARKER).exists() for folder in file.parents[:_DEEPEST]):
            return PRIVATE_FILE
    return 0o666


def make_private(file: Path) -> None:
    """Makes a file that another library will open, or closes the one that is there."""
    if not file.exists():  # closing a file that is open in SQLite would release its locks
        file.touch(PRIVATE_FILE)
    with suppress(OSError):  # a file system without permissions
        file.chmod(PRIVATE_FILE)
