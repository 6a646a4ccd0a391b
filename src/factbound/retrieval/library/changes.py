"""Which files differ from what a library holds of them."""

import hashlib
import os
from collections.abc import Mapping, Sequence
from pathlib import Path

from factbound.reading import FoundFile
from factbound.retrieval.library import store
from factbound.retrieval.library.database import Database

SHOWN = "SELECT file, path, stamp FROM pictures JOIN documents ON document = documents.id WHERE path NOT NULL"


def stale(
    database: Database, files: Sequence[FoundFile], stamps: Mapping[Path, str], reader: str
) -> list[FoundFile]:
    """Files that are new, unfinished, unread or changed, or whose pictures are."""
    if not files:
        return []
    repainted = {row for row, path, stamp in database.execute(SHOWN) if store.stamp_of(path) != stamp}
    found = []
    for file in files:
        row, stamp, sha256 = database.execute(
            "SELECT id, stamp, sha256 FROM files WHERE path = ? AND location = ? AND reader = ?",
            (os.fsencode(file.path), file.location, reader),
        ).fetchone() or (0, None, None)
        touched = stamp != stamps[file.path]
        if not (stamp and sha256) or row in repainted or (touched and hash_of(file.path) != sha256):
            found.append(file)
        elif touched:
            store.finish_file(database, row, stamps[file.path], sha256)
    return found


def is_gone(path: bytes) -> bool:
    try:
        os.stat(path)  # noqa: PTH116
    except OSError as error:
        return not isinstance(error, PermissionError)
    return False


def size_of(path: Path) -> int:
    try:
        return path.stat().st_size
    except OSError:
        return 0


def hash_of(path: Path) -> str | None:
    try:
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except OSError:
        return None
