"""Reading a library's tables."""

import hashlib
import json
import os
import threading
from collections.abc import Iterable
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from cachetools import LRUCache, cached

from factbound.core.documents import Document, Picture, Source
from factbound.core.errors import UnreadableError
from factbound.reading import load_picture, read_record, upgraded
from factbound.reading.files import read_within
from factbound.retrieval.corpus import IndexedPassage
from factbound.retrieval.library.database import Database, explained
from factbound.retrieval.library.preparing import record_bytes
from factbound.retrieval.relevance import StoredVectors

# So many blocks stay parsed, about 200 MB of filings, but never fewer or more than so many documents.
BLOCKS_IN_MEMORY, FEWEST_IN_MEMORY, MOST_IN_MEMORY = 24_000, 8, 240
# Of equal things, the one nearest the top of its folder stands for all.
NEAREST_FIRST = "length(documents.location), documents.location, files.path"
WITH_FILES = "documents JOIN files ON files.id = documents.file"
PASSAGE_COLUMNS = (
    "entry, source, title, language, heading, text, terms, page, document, number, documents.location, spans,"
    " CASE WHEN records NOT NULL THEN coalesce(body, text) END"
)


class StoredPicture(NamedTuple):
    id: int
    document: int
    source: str
    block: int
    location: str
    title: str
    image: str | None
    page: int | None
    caption: str
    description: str
    identity: bytes | str


class Contents:
    """Safe to share between threads."""

    def __init__(self, database: Database, folder: Path) -> None:
        self._database, self._folder, self._lock = database, folder, threading.Lock()
        parsed = LRUCache[Any, Document](BLOCKS_IN_MEMORY, _weight)
        self.document = cached(parsed, lock=threading.Lock())(self._document)
        # Otherwise a book would be read whole again for each picture in it.
        self._holder = lru_cache(1)(self.original)

    def rows(self, query: str, *parameters: Any) -> list[Any]:
        with self._lock, explained(self._folder):
            return self._database.execute(query, parameters).fetchall()

    def note(self, name: str) -> Any:
        with self._lock, explained(self._folder):
            return self._database.note(name)

    def close(self) -> None:
        with self._lock:
            self._database.close()

    def passages(self, entries: Iterable[int]) -> dict[int, IndexedPassage]:
        """An entry whose file is gone is left out."""
        rows = self.rows(
            f"SELECT {PASSAGE_COLUMNS}"
            " FROM json_each(?) CROSS JOIN entries ON entries.id = value CROSS JOIN passages ON entry = value"
            " CROSS JOIN documents ON documents.id = document CROSS JOIN files ON files.id = file"
            f" ORDER BY {NEAREST_FIRST}, number",
            json.dumps(list(entries)),
        )
        return {row[0]: IndexedPassage._make(row) for row in reversed(rows)}

    def passages_of(self, source: str, limit: int) -> list[IndexedPassage]:
        rows = self.rows(
            f"SELECT {PASSAGE_COLUMNS} FROM {WITH_FILES} JOIN passages ON document = documents.id"
            " JOIN entries ON entries.id = entry WHERE documents.id = ? ORDER BY number LIMIT ?",
            self.document_of(source),
            limit,
        )
        return list(map(IndexedPassage._make, rows))

    def sources(self) -> list[Source]:
        """Every file and page, once, by location. The records of a corpus are not listed."""
        # A body opens with its source, so the rest need not be parsed.
        rows = self.rows(
            "SELECT substr(body, 11, instr(body, ',\"blocks\":') - 11) FROM files CROSS JOIN documents"
            f" ON files.id = file WHERE records IS NULL ORDER BY {NEAREST_FIRST}"
        )
        found = {source.id: source for source in (Source.model_validate_json(row) for (row,) in rows[::-1])}
        return sorted(found.values(), key=lambda source: source.location)

    def pictures(self, ids: Iterable[int]) -> dict[int, StoredPicture]:
        rows = self.rows(
            "SELECT pictures.id, document, source, block, documents.location, title, pictures.location, page,"
            " caption, description, coalesce(pictures.sha256, pictures.path)"
            f" FROM pictures JOIN {WITH_FILES} WHERE documents.id = document"
            f" AND pictures.id IN (SELECT value FROM json_each(?)) ORDER BY {NEAREST_FIRST}, block",
            json.dumps(list(ids)),
        )
        return {row[0]: StoredPicture._make(row) for row in rows}

    def description_vectors(self, pictures: Iterable[int]) -> StoredVectors:
        rows = self.rows(
            "SELECT multilingual, description, vector FROM described JOIN pictures ON id = picture"
            " WHERE picture IN (SELECT value FROM json_each(?))",
            json.dumps(list(pictures)),
        )
        return {(bool(multilingual), text): np.frombuffer(data, "<f4") for multilingual, text, data in rows}

    def pictures_of(self, document: int, limit: int) -> list[int]:
        query = "SELECT id FROM pictures WHERE document = ? AND description > '' ORDER BY block LIMIT ?"
        return [row for (row,) in self.rows(query, document, limit)]

    def same_pictures(self, picture: int) -> list[int]:
        rows = self.rows(
            "SELECT other.id FROM pictures AS this, pictures AS other"
            " WHERE this.id = ? AND other.description > ''"
            " AND (other.sha256 = this.sha256 OR other.path = this.path)",
            picture,
        )
        return [row for (row,) in rows]

    def document_of(self, source: str) -> int:
        rows = self.rows(
            f"SELECT documents.id FROM {WITH_FILES} WHERE source = ? ORDER BY {NEAREST_FIRST} LIMIT 1", source
        )
        if not rows:
            raise UnreadableError(f"The source {source} is no longer among the documents.")
        return int(rows[0][0])

    def original(self, document: int) -> bytes:
        copy = "(SELECT data FROM blobs WHERE sha256 = files.sha256)"
        columns = f"documents.location, body, records, path, sha256, {copy}"
        location, body, records, path, sha256, data = self._about(document, columns)
        if records is not None:
            return record_bytes(location, self._record(document, body))
        if data is not None:
            return bytes(data)
        file = Path(os.fsdecode(path))
        try:
            content = read_within(file, Path(file.anchor))
        except UnreadableError as error:
            raise UnreadableError(f"{location} can no longer be read: {error}.") from error
        if hashlib.sha256(content).hexdigest() != sha256:
            raise UnreadableError(f"{location} has changed since it was read. Run this again.")
        return content

    def picture(self, document: int, block: int) -> bytes:
        blocks = self.document(document).blocks
        if not 0 <= block < len(blocks) or not isinstance(picture := blocks[block], Picture):
            raise UnreadableError(f"Block {block} of this source is not a picture.")
        copies = self.rows(
            "SELECT data FROM pictures JOIN blobs USING (sha256) WHERE (document, block) = (?, ?)",
            document,
            block,
        )
        if copies:
            return bytes(copies[0][0])
        # A library that has its own copy of a source is self-contained, and opens no file outside itself.
        (root,) = self._about(document, "CASE WHEN sha256 NOT IN (SELECT sha256 FROM blobs) THEN root END")
        data = self._holder(document) if picture.locator else b""
        return load_picture(picture, data, root and Path(os.fsdecode(root)))

    def _document(self, document: int) -> Document:
        location, body, records = self._about(document, "documents.location, body, records")
        if records is None:
            return upgraded(Document.model_validate_json(body))
        return read_record(str(location), self._record(document, body))

    def _record(self, document: int, body: str | None) -> str:
        query = "SELECT text FROM passages JOIN entries ON id = entry WHERE document = ?"
        return str(self.rows(query, document)[0][0]) if body is None else body

    def _about(self, document: int, columns: str) -> Any:
        rows = self.rows(f"SELECT {columns} FROM {WITH_FILES} WHERE documents.id = ?", document)
        if not rows:
            raise UnreadableError("This source has just been removed from the library.")
        return rows[0]


def _weight(document: Document) -> float:
    least, most = BLOCKS_IN_MEMORY / MOST_IN_MEMORY, BLOCKS_IN_MEMORY / FEWEST_IN_MEMORY
    return min(max(len(document.blocks), least), most)
