"""A library's SQLite file, and its keyword indexes, which can be made again from that file."""

import json
import sqlite3
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Literal

from tantivy import FieldType, Index, Query

from factbound.core.errors import FactboundError, UsageError
from factbound.retrieval.keywords import SCHEMA, KeywordIndex, keyword_row
from factbound.runtime.events import Event, Listener

FORMAT = 1
DATABASE = "library.sqlite"
ROWS_AN_EVENT = 10_000
Indexed = Literal["entries", "pictures"]
WRITER_BYTES = 256_000_000

TABLES = f"""
PRAGMA page_size = 8192;
PRAGMA journal_mode = WAL;
BEGIN;
CREATE TABLE notes (name TEXT PRIMARY KEY, value TEXT NOT NULL);

-- `path` is absolute, or the address of a fetched page. `stamp` is NULL until the file is wholly stored.
CREATE TABLE files (
    id INTEGER PRIMARY KEY, path BLOB UNIQUE NOT NULL, root BLOB, location TEXT NOT NULL,
    stamp TEXT, sha256 TEXT, reader TEXT, records INTEGER);
CREATE TABLE blobs (sha256 TEXT PRIMARY KEY, data BLOB NOT NULL);
CREATE TABLE shown (file INTEGER NOT NULL REFERENCES files ON DELETE CASCADE, path BLOB NOT NULL);
CREATE INDEX shown_by_file ON shown (file);
CREATE TABLE unread (file INTEGER REFERENCES files ON DELETE CASCADE, named BLOB, location TEXT, cause TEXT);
CREATE INDEX unread_by_file ON unread (file);

-- A file's one document, with its JSON as `body`, or a record of a corpus, with its own id as `location`.
-- A record's `body` is its contents, or NULL where those are the text of its only entry.
CREATE TABLE documents (
    id INTEGER PRIMARY KEY AUTOINCREMENT, file INTEGER NOT NULL REFERENCES files ON DELETE CASCADE,
    source TEXT NOT NULL, location NOT NULL, title TEXT NOT NULL, body TEXT);
CREATE INDEX documents_by_file ON documents (file);
CREATE INDEX documents_by_source ON documents (source);

-- What is searched. Equal passages share one entry, which keeps its vector when their file is read again.
CREATE TABLE entries (
    id INTEGER PRIMARY KEY AUTOINCREMENT, key BLOB UNIQUE NOT NULL, language TEXT NOT NULL,
    heading TEXT NOT NULL, text TEXT NOT NULL, terms TEXT NOT NULL);
CREATE INDEX entries_by_language ON entries (language);
CREATE TABLE passages (
    document INTEGER NOT NULL REFERENCES documents ON DELETE CASCADE, number INTEGER NOT NULL,
    entry INTEGER NOT NULL, spans TEXT, page INTEGER, PRIMARY KEY (document, number)) WITHOUT ROWID;
CREATE INDEX passages_by_entry ON passages (entry);

-- `path` and `stamp` are those of the file that a page shows; `sha256` names the copy among the blobs.
CREATE TABLE pictures (
    id INTEGER PRIMARY KEY AUTOINCREMENT, key BLOB NOT NULL,
    document INTEGER NOT NULL REFERENCES documents ON DELETE CASCADE, block INTEGER NOT NULL,
    location TEXT, page INTEGER, caption TEXT NOT NULL, description TEXT NOT NULL, terms TEXT NOT NULL,
    path BLOB, stamp TEXT, sha256 TEXT);
CREATE INDEX pictures_by_document ON pictures (document, block);
CREATE INDEX pictures_by_path ON pictures (path);
CREATE INDEX pictures_by_hash ON pictures (sha256);
-- `features` is empty for a picture that cannot be opened. `looked`: it holds more than a fingerprint.
CREATE TABLE seen (sha256 TEXT PRIMARY KEY, features BLOB NOT NULL, version INTEGER, looked INTEGER);

-- Entries that may have lost their last passage, and rows that the indexes must forget.
CREATE TABLE loose (entry INTEGER PRIMARY KEY);
CREATE TABLE removed (number INTEGER PRIMARY KEY AUTOINCREMENT, kind TEXT NOT NULL, id INTEGER NOT NULL);
CREATE TRIGGER passage_removed AFTER DELETE ON passages
    BEGIN INSERT OR IGNORE INTO loose VALUES (old.entry); END;
CREATE TRIGGER entry_removed AFTER DELETE ON entries
    BEGIN INSERT INTO removed (kind, id) VALUES ('entries', old.id); END;
CREATE TRIGGER picture_removed AFTER DELETE ON pictures
    BEGIN INSERT INTO removed (kind, id) VALUES ('pictures', old.id); END;
PRAGMA user_version = {FORMAT};
COMMIT;
"""
# The vectors of pictures' descriptions only save time, so a library that lacks them is whole.
ON_OPENING = """
PRAGMA foreign_keys = ON;
PRAGMA journal_size_limit = 67108864;
CREATE TABLE IF NOT EXISTS described (
    picture INTEGER PRIMARY KEY REFERENCES pictures ON DELETE CASCADE, multilingual INTEGER, vector BLOB);
"""


class DamagedError(FactboundError):
    """A library's files are not as it left them."""


class Database(sqlite3.Connection):
    def value(self, query: str, *parameters: Any) -> Any:
        row = self.execute(query, parameters).fetchone()
        return row[0] if row else None

    def note(self, name: str, default: Any = None) -> Any:
        text = self.value("SELECT value FROM notes WHERE name = ?", name)
        return default if text is None else json.loads(text)

    def set_note(self, name: str, value: Any) -> None:
        self.execute("REPLACE INTO notes VALUES (?, ?)", (name, json.dumps(value)))

    def last_id(self, table: str) -> int:
        """The highest id that a table ever gave out. None is given twice."""
        return int(self.value("SELECT seq FROM sqlite_sequence WHERE name = ?", table) or 0)


def connect(folder: Path, *, create: bool = False) -> Database:
    """Only the holder of the library's lock may `create`."""
    missing = UsageError(f"{folder} holds no library. Make one: factbound index PATH --library {folder}")
    if not create and not (folder / DATABASE).is_file():
        raise missing
    with explained(folder):
        database = sqlite3.connect(folder / DATABASE, timeout=60, check_same_thread=False, factory=Database)
        try:
            version = database.value("PRAGMA user_version")
            if version > FORMAT:
                raise UsageError(f"The library in {folder} is from a later release of Factbound: upgrade it.")
            if version == 0 and not create:
                raise missing
            if version == 0:
                database.executescript(TABLES)
            database.executescript(ON_OPENING)
        except BaseException:
            database.close()
            raise
    return database


@contextmanager
def explained(folder: Path) -> Iterator[None]:
    """A full disk or a damaged file, in one line."""
    try:
        yield
    except sqlite3.DatabaseError as error:
        code = getattr(error, "sqlite_errorcode", 0) & 0xFF
        if code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB):
            raise DamagedError(
                f"{folder / DATABASE} is damaged ({error}): index into a new folder."
            ) from None
        if isinstance(error, sqlite3.OperationalError):
            raise FactboundError(f"Cannot use the library in {folder}: {error}.") from error
        raise


def open_keywords(folder: Path, kind: Indexed, languages: Mapping[str, float]) -> KeywordIndex:
    exists = (folder / "keywords" / kind / "meta.json").exists()
    return KeywordIndex(_open(folder, kind) if exists else Index(SCHEMA), languages)


def _open(folder: Path, kind: Indexed) -> Index:
    try:
        index = Index(SCHEMA, str(folder / "keywords" / kind))
        index.config_reader("manual")
    except ValueError as error:
        raise DamagedError(
            f"The keyword index in {folder} is damaged ({error}): delete keywords/ there and index again."
        ) from None
    return index


def update_keywords(
    database: Database, folder: Path, kind: Indexed, listener: Listener, *, afresh: bool = False
) -> None:
    """Bring the index up to the committed rows. Cut short at any point, it can simply be run again.

    Deleted rows linger in BM25's statistics, and ties fall by order of arrival. An index made `afresh`
    depends on nothing but the rows.
    """
    place = folder / "keywords" / kind
    state = [database.last_id(kind), database.last_id("removed")]
    before = database.note(f"keywords of {kind}") if (place / "meta.json").exists() else None
    if before == state:
        return
    place.mkdir(parents=True, exist_ok=True)
    afresh = afresh or before is None
    # Noted first, so that an index which was emptied and never filled is not taken for a whole one.
    if afresh:
        database.set_note(f"keywords of {kind}", None)
        database.commit()
    added, removed = before if before and not afresh else (0, state[1])
    writer = _open(folder, kind).writer(WRITER_BYTES, num_threads=1)
    if afresh:
        writer.delete_all_documents()
    else:
        writer.delete_documents_by_query(
            Query.range_query(SCHEMA, "id", FieldType.Unsigned, added + 1, 2**62)
        )
    for (row,) in database.execute("SELECT id FROM removed WHERE kind = ? AND number > ?", (kind, removed)):
        writer.delete_documents_by_query(Query.term_query(SCHEMA, "id", row))
    order = "key" if afresh else "id"
    rows = database.execute(f"SELECT id, terms FROM {kind} WHERE id > ? ORDER BY {order}", (added,))
    for done, (row, words) in enumerate(rows, 1):
        writer.add_document(keyword_row(row, words))
        if not done % ROWS_AN_EVENT:
            listener(Event(kind="indexing", message=f"Indexing the words of {done:,} {kind}", done=done))
    writer.commit()
    writer.wait_merging_threads()
    database.set_note(f"keywords of {kind}", state)
    database.commit()
