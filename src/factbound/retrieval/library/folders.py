"""`--docs`: folders that are searched with no step of indexing, through a library kept as a cache.

Vectors and fingerprints are worked out when a query first needs them, and depend on the files alone.
"""

import asyncio
import io
import os
import shutil
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from functools import cached_property, partial
from itertools import count, islice
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from filelock import BaseFileLock, FileLock, Timeout
from numpy.typing import NDArray

from factbound.core.documents import Unread
from factbound.core.settings import LibrarySettings, home
from factbound.models.local import MULTILINGUAL_ENCODER, TextEncoder
from factbound.reading import FoundFile, find_files
from factbound.retrieval.english import is_english
from factbound.retrieval.fingerprints import FINGERPRINT_BYTES
from factbound.retrieval.library import store
from factbound.retrieval.library.contents import NEAREST_FIRST, WITH_FILES, Contents
from factbound.retrieval.library.corpus import LibraryCorpus
from factbound.retrieval.library.database import FORMAT, DamagedError, connect, explained, open_keywords
from factbound.retrieval.library.images import ImageSearch, picture_batches
from factbound.retrieval.library.indexer import Indexer, own_reader
from factbound.retrieval.library.pixels import FEATURES_VERSION, picture_features
from factbound.retrieval.library.preparing import digest
from factbound.retrieval.library.texts import Dense, LibraryIndex
from factbound.retrieval.library.vectors import (
    BATCH,
    Rows,
    VectorIndex,
    Vectors,
    background,
    encoder_for,
    load_encoder,
)
from factbound.runtime.events import Event, Listener, ignore, progress
from factbound.runtime.permissions import cache_folder
from factbound.runtime.run_folder import write_whole

KEPT_CACHES, KEPT_BYTES, KEPT_SECONDS = 500, 4_000_000_000, 90 * 86_400
# A collection within both limits is embedded whole, in a few seconds.
SMALL_BYTES, SMALL_PASSAGES = 400_000, 2_000
SECTIONS = 1_200  # or one a document, if that is more
MAX_DOCUMENTS = 5_000
OPENING_CHARACTERS = 100
ON_DEMAND, A_SECTION = 80, 16  # passages that are embedded whole for a query


class EmbeddedSection(NamedTuple):
    opening: str
    entries: list[int]


class _IndexRow(NamedTuple):
    entry: int
    document: int
    heading: str
    start: str


async def open_folders(
    paths: store.Paths, settings: LibrarySettings | None = None, listener: Listener = ignore
) -> LibraryCorpus:
    """The files under `paths` as they are now. Only what changed since the last time is read."""
    stopped = threading.Event()

    def report(event: Event) -> None:
        if stopped.is_set():
            raise asyncio.CancelledError
        listener(event)

    try:
        return await asyncio.to_thread(_open, store.settled(paths), settings or LibrarySettings(), report)
    finally:
        stopped.set()


def _open(named: list[Path], settings: LibrarySettings, listener: Listener) -> LibraryCorpus:
    found, unread = find_files(named)
    if not found:
        raise store.nothing_to_read(named, unread)
    folder = cache_folder("folders") / digest(f"{FORMAT}{own_reader()}", *named).hex()
    folder.parent.mkdir(parents=True, exist_ok=True)
    with lock_of(folder):
        write_whole(folder.with_suffix(".paths"), b"\0".join(map(os.fsencode, named)))
        try:
            corpus = _refresh(folder, named, found, unread, settings, listener)
        except DamagedError:
            shutil.rmtree(folder)
            corpus = _refresh(folder, named, found, unread, settings, listener)
    _prune(folder)
    return corpus


def _refresh(
    folder: Path,
    named: list[Path],
    found: Sequence[FoundFile],
    unread: Sequence[Unread],
    settings: LibrarySettings,
    listener: Listener,
) -> LibraryCorpus:
    folder.mkdir(exist_ok=True)
    os.utime(folder)
    database = connect(folder, create=True)
    try:
        with explained(folder):
            # What a power cut loses is read again.
            database.execute("PRAGMA synchronous = NORMAL")
            indexer = Indexer(database, folder, settings.workers, listener, cache=True)
            indexer.read(named, found, unread)
            indexer.finish()
            database.execute("BEGIN")
            unread, languages = store.unread_files(database), database.note("languages", {})
            if not database.value("SELECT 1 FROM documents"):
                raise store.nothing_to_read(named, unread)
        contents = Contents(database, folder)
        vectors = FolderVectors(contents, folder, languages, settings)
        texts = LibraryIndex(contents, open_keywords(folder, "entries", languages), vectors)
        images = ImageSearch(
            texts, open_keywords(folder, "pictures", languages), partial(fingerprints, contents, folder)
        )
    except BaseException:
        database.close()
        raise
    return LibraryCorpus(texts, images, unread)


def forget_folder(path: Path) -> None:
    """Deletes every cache that holds text of the files in `path`, also beside other files."""
    # A scan's text is kept by its pixels, not its file. Losing another file's only costs time.
    for scan in (home() / "ocr").glob("*.json"):
        if scan.stat().st_mtime >= path.stat().st_mtime:
            scan.unlink(missing_ok=True)
    for listing in (home() / "folders").glob("*.paths"):
        with suppress(FileNotFoundError):
            if os.fsencode(path.resolve()) in listing.read_bytes().split(b"\0"):
                with lock_of(listing.with_suffix("")):
                    shutil.rmtree(listing.with_suffix(""), ignore_errors=True)
                listing.unlink()


def _prune(newest: Path) -> None:
    """Keep the caches that were used last. One that is being refreshed is left alone."""
    try:
        caches = [(path.stat().st_mtime, path) for path in newest.parent.iterdir() if path.is_dir()]
        total = 0
        for place, (used, folder) in enumerate(sorted(caches, reverse=True)):
            total += sum(file.stat().st_size for file in folder.iterdir())  # keywords add little
            if folder != newest and (
                place >= KEPT_CACHES or total > KEPT_BYTES or time.time() - used > KEPT_SECONDS
            ):
                with lock_of(folder).acquire(blocking=False):
                    shutil.rmtree(folder, ignore_errors=True)
                    folder.with_suffix(".paths").unlink(missing_ok=True)
    except (FileNotFoundError, Timeout):
        return  # another process is at work here, and will prune after itself


def lock_of(folder: Path) -> BaseFileLock:
    """A lock's file cannot safely be deleted, so all caches share a fixed number of them."""
    return FileLock(folder.with_name(f"{folder.name[:2]}.lock"))


class FolderVectors:
    """By the encoder that can read both the collection and the query."""

    def __init__(
        self, contents: Contents, folder: Path, languages: Mapping[str, float], settings: LibrarySettings
    ) -> None:
        self._contents, self._folder, self._languages, self._settings = contents, folder, languages, settings
        self._lock, self._made = threading.Lock(), dict[str, Dense]()

    def __call__(self, queries: Sequence[str]) -> Dense | None:
        english = all(map(is_english, queries))
        name = self._settings.encoder or (encoder_for(self._languages) if english else MULTILINGUAL_ENCODER)
        with self._lock:
            if name not in self._made and self._sections:
                url = self._settings.encoder_url if self._settings.encoder else None
                encoder = load_encoder(name, url, self._settings.encoder_key)
                texts = [section.opening for section in self._sections]
                vectors = _kept(self._folder, (name, url), texts, partial(_embedded, encoder, texts))
                shared = SharedVectors(vectors, self._sections)
                self._made[name] = Dense(encoder, shared, background(encoder))
            return self._made.get(name)

    @cached_property
    def _sections(self) -> list[EmbeddedSection]:
        """In a small collection, each whole passage."""
        query = "SELECT heading || text, id FROM entries ORDER BY key LIMIT ?"
        rows = self._contents.rows(query, SMALL_PASSAGES + 1)
        if len(rows) <= SMALL_PASSAGES and sum(len(text.encode()) for text, _ in rows) <= SMALL_BYTES:
            return [EmbeddedSection(text, [entry]) for text, entry in rows]
        return outline(self._contents)


def _embedded(encoder: TextEncoder, texts: Sequence[str]) -> Vectors:
    batches = []
    for done in range(0, len(texts), BATCH):
        progress.get()(Event(kind="indexing", message="Embedding sections", done=done, total=len(texts)))
        batches.append(encoder.encode_passages(texts[done : done + BATCH]))
    return np.concatenate(batches)


class SharedVectors(VectorIndex):
    """Each entry has the vector of its section, and a section is found as its first entry."""

    def __init__(self, vectors: Vectors, sections: Sequence[EmbeddedSection]) -> None:
        super().__init__(vectors)
        self._sections, self._firsts = sections, np.array([section.entries[0] for section in sections])
        self._row_of = {entry: row for row, section in enumerate(sections) for entry in section.entries}

    def unembedded(self, query: Vectors) -> list[int]:
        """The passages of the nearest sections, unless each passage is a section."""
        if len(self._row_of) == len(self._sections):
            return []
        nearest = (self._sections[row] for row in np.argsort(-(self._rest @ query), kind="stable"))
        return list(islice((entry for each in nearest for entry in each.entries[:A_SECTION]), ON_DEMAND))

    def nearest(self, queries: Vectors, k: int) -> list[Rows]:
        return [self._firsts[rows] for rows in super().nearest(queries, k)]

    def vectors(self, rows: Rows) -> Vectors:
        return super().vectors(np.array([self._row_of[entry] for entry in rows.tolist()], np.int64))


def fingerprints(contents: Contents, folder: Path) -> dict[int, bytes]:
    rows = contents.rows(
        "SELECT id, min(key), stamp, document, block FROM pictures WHERE description > ''"
        " GROUP BY coalesce(sha256, path) ORDER BY 2"
    )

    def take_all() -> NDArray[np.uint8]:
        taken = (
            features or bytes(FINGERPRINT_BYTES)
            for batch in picture_batches(contents, [row[3:] for row in rows])
            for features in picture_features(batch, encode=False)
        )
        return np.frombuffer(b"".join(taken), np.uint8).reshape(-1, FINGERPRINT_BYTES)

    prints = _kept(folder, ("fingerprints",), [FEATURES_VERSION, *(row[1:3] for row in rows)], take_all)
    return {row[0]: taken.tobytes() for row, taken in zip(rows, prints, strict=True) if taken.any()}


def _kept(
    folder: Path, kind: Sequence[object], inputs: Sequence[object], make: Callable[[], NDArray[Any]]
) -> Any:
    """The array that `inputs` give, in place of an older one of its kind."""
    prefix = digest(*kind).hex()
    path = folder / f"{prefix}-{digest(*inputs).hex()}.npy"
    with lock_of(folder):
        try:
            return np.load(path)
        except (OSError, ValueError, EOFError):
            for old in folder.glob(f"{prefix}-*.npy"):
                old.unlink()
        np.save(buffer := io.BytesIO(), array := make())
        write_whole(path, buffer.getvalue())
        return array


def outline(contents: Contents) -> list[EmbeddedSection]:
    """The sections whose openings stand for a large collection. Empty where there are too many documents."""
    ((documents,),) = contents.rows("SELECT count(*) FROM documents")
    if documents > MAX_DOCUMENTS:
        return []
    found = contents.rows(
        f"SELECT entry, document, heading, substr(text, 1, ?) FROM {WITH_FILES}"
        " JOIN passages ON document = documents.id JOIN entries ON entries.id = entry"
        f" ORDER BY {NEAREST_FIRST}, document, number",
        OPENING_CHARACTERS,
    )
    first: dict[int, _IndexRow] = {}
    for row in found:
        first.setdefault(row[0], _IndexRow._make(row))
    rows = list(first.values())
    divisions = (_divided(rows, int(1.5**step)) for step in count(1))
    return next(sections for sections in divisions if len(sections) <= max(SECTIONS, documents))


def _divided(rows: Sequence[_IndexRow], shortest: int) -> list[EmbeddedSection]:
    """A section ends at a heading once it has `shortest` passages, and at some length in any case.

    A table is one section, since each run of its rows opens with the same head.
    """
    sections: list[EmbeddedSection] = []
    for before, row in zip([None, *rows], rows, strict=False):
        length = len(sections[-1].entries) if sections else 0
        ends = length >= (shortest if before and before.heading != row.heading else 4 * shortest + 4)
        if not before or before.document != row.document or (ends and not _open_alike(before, row)):
            sections.append(EmbeddedSection(row.heading + row.start, []))
        sections[-1].entries.append(row.entry)
    return sections


def _open_alike(first: _IndexRow, second: _IndexRow) -> bool:
    return first.heading == second.heading and first.start.split("\n")[0] == second.start.split("\n")[0]
