"""Writing documents into a library's tables, and telling which files have changed. The caller commits."""

import hashlib
import os
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path

from factbound.core.documents import Unread
from factbound.core.errors import UsageError
from factbound.reading import FoundFile
from factbound.reading.files import on_disk
from factbound.retrieval.library.database import Database
from factbound.retrieval.library.preparing import PreparedDocument, PreparedPicture, digest

MISSING = "missing"
SHOWN = "SELECT file, path, stamp FROM pictures JOIN documents ON document = documents.id WHERE path NOT NULL"
Place = str | os.PathLike[str]
Paths = Place | Iterable[Place]
PictureBytes = Callable[[PreparedPicture], bytes | None]


def stamp_of(path: Path | bytes) -> str:
    """Differs after any write, also one that restores the size and the time of modification."""
    try:
        status = on_disk(Path(os.fsdecode(path))).stat()
    except (OSError, ValueError):
        return MISSING
    return f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"


def listed(paths: Paths) -> list[Place]:
    return [paths] if isinstance(paths, str | os.PathLike) else list(paths)


def settled(paths: Paths) -> list[Path]:
    """One spelling for each path, however the user wrote it. There must be one."""
    if not (named := list(dict.fromkeys(Path(path).expanduser().resolve() for path in listed(paths)))):
        raise UsageError("Name a file or folder of documents.")
    return named


def nothing_to_read(named: Sequence[Path], unread: Sequence[Unread]) -> UsageError:
    cause = f" {unread[0].location}: {unread[0].cause}." if unread else ""
    return UsageError(f"There is no document to read in {', '.join(map(str, named))}.{cause}")


def files_under(database: Database, named: Sequence[Path]) -> list[tuple[bytes, str]]:
    query = "SELECT path, location FROM files WHERE path = ? OR (path > ? AND path < ?)"
    return [row for path in named for row in database.execute(query, _range(path))]


def note_passed_over(database: Database, named: Sequence[Path], unread: Sequence[Unread]) -> None:
    """Files that no reader was given, kept until the paths that led to them are indexed again."""
    for path in named:
        database.execute("DELETE FROM unread WHERE named = ? OR (named > ? AND named < ?)", _range(path))
    rows = []
    for item in unread:
        root = next((path for path in named if os.path.lexists(path / item.location)), named[0])
        rows.append((os.fsencode(root), item.location, item.cause))
    database.executemany("INSERT INTO unread (named, location, cause) VALUES (?, ?, ?)", rows)


def unread_files(database: Database) -> list[Unread]:
    rows = database.execute("SELECT DISTINCT location, cause FROM unread ORDER BY location, cause")
    return [Unread(location=location, cause=cause) for location, cause in rows]


def _range(path: Path) -> tuple[bytes, bytes, bytes]:
    inside = os.fsencode(path).rstrip(os.sep.encode()) + os.sep.encode()
    return os.fsencode(path), inside, inside + b"\xff"


def begin_file(database: Database, path: bytes, root: Path | None, location: str, reader: str) -> int:
    """A new, unfinished row for a file, in place of all that was stored of it."""
    database.execute("DELETE FROM files WHERE path = ?", (path,))
    return int(
        database.value(
            "INSERT INTO files (path, root, location, reader) VALUES (?, ?, ?, ?) RETURNING id",
            *(path, root and os.fsencode(root), location, reader),
        )
    )


def finish_file(database: Database, file: int, stamp: str, sha256: str | None) -> None:
    """A file with no hash could not be read, and is tried again each time."""
    database.execute("UPDATE files SET stamp = ?, sha256 = ? WHERE id = ?", (stamp, sha256, file))


def add_unread(database: Database, file: int, unread: Iterable[Unread]) -> None:
    rows = [(file, item.location, item.cause) for item in unread]
    database.executemany("INSERT INTO unread (file, location, cause) VALUES (?, ?, ?)", rows)


def add_blob(database: Database, data: bytes) -> str:
    sha256 = hashlib.sha256(data).hexdigest()
    database.execute("INSERT OR IGNORE INTO blobs VALUES (?, ?)", (sha256, data))
    return sha256


def add_document(database: Database, file: int, document: PreparedDocument) -> int:
    row = database.execute(
        "INSERT INTO documents (file, source, location, title, body) VALUES (?, ?, ?, ?, ?)",
        (file, document.source, document.location, document.title, document.body),
    ).lastrowid
    assert row
    for number, passage in enumerate(document.passages):
        entry = (
            database.value("SELECT id FROM entries WHERE key = ?", passage.key)
            or database.execute(
                "INSERT INTO entries (key, language, heading, text, terms) VALUES (?, ?, ?, ?, ?)",
                (passage.key, document.language, passage.heading, passage.text, passage.terms),
            ).lastrowid
        )
        database.execute(
            "INSERT INTO passages VALUES (?, ?, ?, ?, ?)", (row, number, entry, passage.spans, passage.page)
        )
    return row


def add_pictures(
    database: Database, row: int, document: PreparedDocument, root: Path | None, copy: PictureBytes | None
) -> None:
    """With `copy`, the library keeps each picture that lies outside its source."""
    for prepared in document.pictures:
        picture, path, stamp = prepared.picture, None, None
        key = digest(document.sha256, prepared.block)
        inside = bool(picture.locator)
        if root and picture.location and not inside and "://" not in picture.location:
            path = _beside(root, picture.location)
            stamp = stamp_of(path)
        sha256 = key.hex() if inside else None
        if copy and prepared.description and not inside and (data := copy(prepared)):
            sha256 = add_blob(database, data)
        # One that cannot be shown is not found, but its row notices when its file appears.
        present = bool(sha256 if copy or inside else stamp not in (None, MISSING))
        searched = (prepared.description, prepared.terms) if present else ("", "")
        database.execute(
            "INSERT INTO pictures (key, document, block, location, page, caption, description, terms, path,"
            " stamp, sha256) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
            (
                *(key + digest(document.location), row, prepared.block, picture.location, picture.page),
                *(picture.text or picture.alt or document.title, *searched, path, stamp, sha256),
            ),
        )


def add_shown(database: Database, file: int, root: Path, locations: Iterable[str]) -> None:
    database.executemany(
        "INSERT INTO shown VALUES (?, ?)", [(file, _beside(root, name)) for name in locations]
    )


def _beside(root: Path, location: str) -> bytes:
    return os.path.normpath(os.fsencode(root) + b"/" + location.encode(errors="replace"))


def sweep(database: Database) -> None:
    """Drop what no file uses any more."""
    database.execute(
        "DELETE FROM entries WHERE id IN (SELECT entry FROM loose)"
        " AND NOT EXISTS (SELECT 1 FROM passages WHERE entry = entries.id)"
    )
    database.execute("DELETE FROM loose")
    used = "SELECT sha256 FROM pictures WHERE sha256 NOT NULL"
    database.execute(f"DELETE FROM seen WHERE sha256 NOT IN ({used})")
    used += " UNION SELECT sha256 FROM files WHERE sha256 NOT NULL"
    database.execute(f"DELETE FROM blobs WHERE sha256 NOT IN ({used})")


def count_languages(database: Database) -> None:
    """Note each language's share of the entries."""
    state = [database.last_id("entries"), database.last_id("removed")]
    if database.note("languages counted at") != state:
        counts = Counter(dict(database.execute("SELECT language, count(*) FROM entries GROUP BY language")))
        database.set_note("languages", {name: count / counts.total() for name, count in counts.most_common()})
        database.set_note("languages counted at", state)


def stale(
    database: Database, files: Sequence[FoundFile], stamps: Mapping[Path, str], reader: str
) -> list[FoundFile]:
    """Files that are new, unfinished, unread or changed, or whose pictures are."""
    if not files:
        return []
    repainted = {row for row, path, stamp in database.execute(SHOWN) if stamp_of(path) != stamp}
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
            finish_file(database, row, stamps[file.path], sha256)
    return found


def moved_away(database: Database, arrived: Iterable[bytes]) -> set[bytes]:
    """Files that are gone from their place and were indexed at these paths since.

    Where most of a folder that is gone has turned up again, so has the folder: its changed files go too.
    """
    paths = set(arrived)
    rows = database.execute("SELECT path, root, location, sha256 FROM files WHERE stamp > ''").fetchall()
    hashes = {sha256 for path, _, _, sha256 in rows if path in paths and sha256}
    locations = {location for path, _, location, _ in rows if path in paths}
    moved = {path: root for path, root, _, sha256 in rows if sha256 in hashes and is_gone(path)}
    gone = set(moved)
    for root in {root for root in moved.values() if root and is_gone(root)}:
        files = {
            path: path in moved or location in locations for path, own, location, _ in rows if own == root
        }
        if 2 * sum(files.values()) > len(files):
            gone |= files.keys()
    return gone


def is_gone(path: bytes) -> bool:
    try:
        os.stat(path)  # noqa: PTH116
    except OSError as error:
        return not isinstance(error, PermissionError)
    return False


def size_of(path: Path) -> int:
    try:
        return on_disk(path).stat().st_size
    except OSError:
        return 0


def hash_of(path: Path) -> str | None:
    try:
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except OSError:
        return None
