"""Bringing a library up to date with files: only what was added, changed or deleted is worked on."""

import hashlib
import os
import time
from collections import deque
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from filelock import FileLock, Timeout

from factbound.core.documents import Document, Unread
from factbound.core.errors import UnreadableError, UsageError
from factbound.core.settings import LibrarySettings
from factbound.models.local import cores
from factbound.reading import READER_VERSION, FoundFile, find_files, load_picture, read_rows
from factbound.reading.files import read_within
from factbound.retrieval.library import store
from factbound.retrieval.library.database import DATABASE, Database, connect, explained, update_keywords
from factbound.retrieval.library.images import embed_descriptions, look_at_pictures
from factbound.retrieval.library.preparing import (
    PREPARING_VERSION,
    FileTask,
    PreparedDocument,
    PreparedPicture,
    RecordId,
    prepare_document,
    prepare_file,
    prepare_records,
)
from factbound.retrieval.library.vectors import embed_entries
from factbound.retrieval.library.workers import Processes, ThisProcess, Workers, ray_cluster
from factbound.runtime.events import Event, Listener, relayed
from factbound.runtime.extensions import name_of, supplied
from factbound.runtime.permissions import PRIVATE_FOLDER, make_private

READER = f"{READER_VERSION}.{PREPARING_VERSION}"
LOCK = "library.lock"
INDEXES = ("keywords", "vectors")
RECORDS_A_TASK = 500
CHECKPOINT_SECONDS, CHECKPOINT_SHARE = 2, 0.1
# With less to read, starting processes takes longer than they save.
BYTES_A_PROCESS = 2_000_000


class Fetched(NamedTuple):
    """A page that is already read, with the bytes of its pictures by block."""

    document: Document
    data: bytes
    pictures: Mapping[int, bytes] = {}


@dataclass
class IndexSummary:
    """What one run did, counted in files, and what the library holds after it."""

    added: int = 0
    changed: int = 0
    unchanged: int = 0
    removed: int = 0
    passages: int = 0
    pictures: int = 0
    unread: list[Unread] = field(default_factory=list)


class Indexer:
    """Its owner holds the library's lock. A library that is no `cache` copies what it reads."""

    def __init__(
        self,
        database: Database,
        folder: Path,
        workers: Workers | int | None,
        listener: Listener,
        *,
        cache: bool,
    ) -> None:
        self._database, self._folder, self._listener = database, folder, listener
        self._workers, self._cache = workers, cache
        self._reader = READER + own_reader()
        if own_reader():
            self._workers = ThisProcess()  # no other process has the user's object
        self._next_checkpoint = time.monotonic() + CHECKPOINT_SECONDS
        self.summary = IndexSummary()

    def read(self, named: Sequence[Path], found: Sequence[FoundFile], unread: Sequence[Unread]) -> None:
        """Make the library's part under the `named` paths equal to what was found there."""
        keys, refused = {_key(file.path) for file in found}, {item.location for item in unread}
        # A library keeps a file that is still there but out of sight, as in a folder that cannot be listed.
        self._drop(
            path
            for path, location in store.files_under(self._database, named)
            if path not in keys and (self._cache or location in refused or store.is_gone(path))
        )
        store.note_passed_over(self._database, named, unread)
        self._read([file for file in found if not file.is_picture])
        shown = {path for (path,) in self._database.execute("SELECT DISTINCT path FROM shown")}
        pictures = {_key(file.path): file for file in found if file.is_picture}
        self._drop(shown & pictures.keys())
        self._read([file for path, file in pictures.items() if path not in shown])
        if not self._cache:
            self._drop(store.moved_away(self._database, keys))

    def add(self, pages: Iterable[Fetched]) -> None:
        for page in pages:
            location = page.document.source.location
            self._count(location.encode())
            row = store.begin_file(self._database, location.encode(), None, location, self._reader)
            prepared = prepare_document(page.document)
            self._store(row, prepared, None, lambda item: page.pictures.get(item.block))  # noqa: B023
            store.finish_file(self._database, row, "", store.add_blob(self._database, page.data))
            # The pages may come slowly, and fetching one again is dear.
            self._database.commit()
            self._checkpoint()

    def forget(self, named: Sequence[Path]) -> None:
        self._drop(path for path, _ in store.files_under(self._database, named))
        store.note_passed_over(self._database, named, [])

    def finish(self) -> None:
        store.sweep(self._database)
        self._publish()

    def _drop(self, paths: Iterable[bytes]) -> None:
        rows = [(path,) for path in sorted(paths)]
        self.summary.removed += self._database.executemany("DELETE FROM files WHERE path = ?", rows).rowcount

    def _read(self, files: Sequence[FoundFile]) -> None:
        stamps = {file.path: store.stamp_of(file.path) for file in files}
        stale = store.stale(self._database, files, stamps, self._reader)
        self.summary.unchanged += len(files) - len(stale)
        corpora = [file for file in stale if file.is_records]
        documents = [file for file in stale if not file.is_records]
        workers = self._workers_for(documents)
        with relayed(self._listener) as listener:
            tasks = _tasks(documents, workers, listener)
            results = workers.map(prepare_file, tasks, lambda _: "its reader crashed")
            for done, (file, result) in enumerate(zip(documents, results, strict=True), 1):
                self._store_file(file, result, stamps[file.path])
                self._listener(
                    Event(kind="indexing", message="Reading files", done=done, total=len(documents))
                )
                self._checkpoint()
        for file in corpora:
            self._read_corpus(file, stamps[file.path])

    def _store_file(self, file: FoundFile, result: PreparedDocument | str, stamp: str) -> None:
        database, data = self._database, b""
        if not self._cache and not isinstance(result, str):
            data = _content(file)
            if hashlib.sha256(data).hexdigest() != result.sha256:
                result = "it changed while it was being read; index again"
        if not isinstance(result, str):
            self._count(_key(file.path))
        row = store.begin_file(database, _key(file.path), file.root, file.location, self._reader)
        if isinstance(result, str):
            store.add_unread(database, row, [Unread(location=file.location, cause=result)])
            store.finish_file(database, row, stamp, None)
            return

        def copy(prepared: PreparedPicture) -> bytes | None:
            try:
                return load_picture(prepared.picture, data, file.root)
            except UnreadableError:
                return None

        self._store(row, result, file.root, None if self._cache else copy)
        store.add_shown(database, row, file.root, result.shows)
        if not self._cache:
            store.add_blob(database, data)
        store.finish_file(database, row, stamp, result.sha256)

    def _store(
        self, file: int, document: PreparedDocument, root: Path | None, copy: store.PictureBytes | None
    ) -> None:
        row = store.add_document(self._database, file, document)
        store.add_pictures(self._database, row, document, root, copy)
        parts = [Unread(location=str(document.location), cause=cause) for cause in document.skipped]
        store.add_unread(self._database, file, parts)

    def _read_corpus(self, file: FoundFile, stamp: str) -> None:
        """Streamed, and committed with a count of its records, so that a killed run goes on from there."""
        database, path, sha256 = self._database, _key(file.path), store.hash_of(file.path)
        self._count(path)
        row, done = database.execute(
            "SELECT id, records FROM files WHERE path = ? AND sha256 = ? AND reader = ? AND stamp IS NULL",
            (path, sha256, self._reader),
        ).fetchone() or (store.begin_file(database, path, None, file.location, self._reader), 0)
        database.execute("UPDATE files SET sha256 = ?, records = ? WHERE id = ?", (sha256, done, row))
        bad_lines = deque[list[Unread]]()

        def tasks(items: Iterator[tuple[RecordId, str] | Unread]) -> Iterator[list[tuple[RecordId, str]]]:
            while chunk := list(islice(items, RECORDS_A_TASK)):
                bad_lines.append([item for item in chunk if isinstance(item, Unread)])
                yield [item for item in chunk if not isinstance(item, Unread)]

        chunks = tasks(islice(_records(file), done, None))
        for documents in self._workers_for([file], divisible=True).map(prepare_records, chunks):
            for document in documents:
                store.add_document(database, row, document)
            store.add_unread(database, row, unread := bad_lines.popleft())
            done += len(documents) + len(unread)
            database.execute("UPDATE files SET records = ? WHERE id = ?", (done, row))
            self._listener(
                Event(kind="indexing", message=f"Reading {file.location}: {done:,} records", done=done)
            )
            self._checkpoint()
        store.finish_file(database, row, stamp, sha256)

    def _workers_for(self, files: Sequence[FoundFile], *, divisible: bool = False) -> Workers:
        if self._workers is not None and not isinstance(self._workers, int):
            return self._workers
        count = sum(store.size_of(file.path) for file in files if not file.is_picture) // BYTES_A_PROCESS
        count = count if divisible else min(count, len(files))
        count = min(count, self._workers or cores()) if count > 1 else 1
        return Processes(count) if count > 1 else ThisProcess()

    def _count(self, path: bytes) -> None:
        if self._database.value(
            "SELECT 1 FROM files WHERE path = ? AND stamp NOT NULL AND sha256 NOT NULL", path
        ):
            self.summary.changed += 1
        else:
            self.summary.added += 1

    def _checkpoint(self) -> None:
        """Keep the work so far and let searches see it, in a small share of the time."""
        if (start := time.monotonic()) >= self._next_checkpoint:
            if self._cache:
                self._database.commit()
            else:
                self._publish()
            self._next_checkpoint = time.monotonic() + max(
                CHECKPOINT_SECONDS, (time.monotonic() - start) / CHECKPOINT_SHARE
            )

    def _publish(self) -> None:
        store.count_languages(self._database)
        self._database.commit()
        for kind in ("entries", "pictures"):
            update_keywords(self._database, self._folder, kind, self._listener, afresh=self._cache)


def own_reader() -> str:
    """What tells the readings of a user's own PDF reader from all others. Empty without one."""
    reader = supplied().get("pdf_reader")
    if reader is None:
        return ""
    return f" {getattr(reader, '__module__', '')}.{name_of(reader)} {getattr(reader, 'version', '')}"


def _key(path: Path) -> bytes:
    return os.fsencode(path)


def _tasks(files: Sequence[FoundFile], workers: Workers, listener: Listener) -> Iterator[FileTask]:
    for file in files:
        yield FileTask(file, _content(file)) if workers.remote else FileTask(file, listener=listener)


def _records(file: FoundFile) -> Iterator[tuple[RecordId, str] | Unread]:
    try:
        yield from read_rows(file.path)
    except UnreadableError as error:
        yield Unread(location=file.location, cause=str(error))


def _content(file: FoundFile) -> bytes:
    try:
        return read_within(file.path, file.root)
    except UnreadableError:
        return b""


def find_outside(folder: Path, named: Sequence[Path]) -> tuple[list[FoundFile], list[Unread]]:
    """The files under `named`, but for those of the library in `folder`, which may lie among them."""
    found, unread = find_files(named)
    own = [folder.resolve() / name for name in (*INDEXES, DATABASE, LOCK)]
    if inside := [
        path.relative_to(root).as_posix() for path in own for root in named if root in path.parents
    ]:
        found = [file for file in found if not any(map(file.path.is_relative_to, own))]
        unread = [item for item in unread if not item.location.startswith(tuple(inside))]
    if not found and not (folder / DATABASE).exists():
        raise store.nothing_to_read(named, unread)
    return found, unread


@contextmanager
def writing(
    folder: Path, settings: LibrarySettings, listener: Listener, ray: str | None = None
) -> Iterator[Indexer]:
    """Keywords come first, so that everything can be found long before the slow stages end."""
    with ExitStack() as stack:
        cluster = stack.enter_context(ray_cluster(ray)) if ray else None
        stack.enter_context(_claimed(folder, listener))
        database = stack.enter_context(closing(connect(folder, create=True)))
        stack.enter_context(explained(folder))
        database.set_note("indexing", True)
        if settings.look_at_pictures is not None:
            database.set_note("look at pictures", settings.look_at_pictures)
        yield (indexer := Indexer(database, folder, cluster or settings.workers, listener, cache=False))
        indexer.finish()
        embed_entries(database, folder, settings, cluster or ThisProcess(), listener)
        embed_descriptions(database, cluster or ThisProcess(), listener)
        look_at_pictures(database, folder, cluster or ThisProcess(), listener)
        database.set_note("indexing", False)
        database.commit()
        summary = indexer.summary
        summary.passages = database.value("SELECT count(*) FROM entries")
        summary.pictures = database.value(
            "SELECT count(DISTINCT sha256) FROM pictures WHERE description > ''"
        )
        summary.unread = store.unread_files(database)


@contextmanager
def _claimed(folder: Path, listener: Listener) -> Iterator[None]:
    if folder.exists() and not folder.is_dir():
        raise UsageError(f"{folder} is a file; a library needs a folder.")
    folder.mkdir(parents=True, exist_ok=True)
    if any((folder / name).exists() for name in INDEXES) and not (folder / DATABASE).exists():
        raise UsageError(f"{folder} has its own keywords or vectors folder. Name another for the library.")
    if not (folder / DATABASE).exists():  # one that its owner has opened to others stays so
        make_private(folder / DATABASE)
    for name in INDEXES:
        (folder / name).mkdir(PRIVATE_FOLDER, exist_ok=True)
    lock = FileLock(folder / LOCK)
    try:
        lock.acquire(blocking=False)
    except Timeout:
        listener(Event(kind="notice", message="Waiting for another process that is indexing this library"))
        lock.acquire()
    try:
        yield
    finally:
        lock.release()
