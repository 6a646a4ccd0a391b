"""`--docs`: folders that are searched with no step of indexing, through a library kept as a cache."""

import asyncio
import os
import shutil
import threading
import time
from collections.abc import Iterable, Sequence
from functools import partial
from pathlib import Path

from filelock import Timeout

from factbound.core.documents import Unread
from factbound.core.errors import UsageError
from factbound.core.settings import LibrarySettings, home
from factbound.reading import FoundFile, find_files
from factbound.retrieval.library import store
from factbound.retrieval.library.contents import Contents
from factbound.retrieval.library.corpus import LibraryCorpus
from factbound.retrieval.library.database import FORMAT, DamagedError, connect, explained
from factbound.retrieval.library.images import ImageSearch
from factbound.retrieval.library.indexer import Indexer
from factbound.retrieval.library.keywords import KeywordIndex
from factbound.retrieval.library.on_demand import FolderVectors, fingerprints, lock_of
from factbound.retrieval.library.preparing import digest
from factbound.retrieval.library.texts import TextSearch
from factbound.runtime.events import Event, Listener, ignore

KEPT_CACHES, KEPT_BYTES, KEPT_SECONDS = 32, 4_000_000_000, 90 * 86_400


async def open_folders(
    paths: Iterable[str | Path], settings: LibrarySettings | None = None, listener: Listener = ignore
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
    if not named:
        raise UsageError("Name a file or folder of documents.")
    found, unread = find_files(named)
    if not found:
        raise store.nothing_to_read(named, unread)
    folder = home() / "folders" / digest(FORMAT, *named).hex()
    folder.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    with lock_of(folder):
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
        texts = TextSearch(contents, KeywordIndex(folder, "entries", languages), vectors)
        images = ImageSearch(
            texts, KeywordIndex(folder, "pictures", languages), partial(fingerprints, contents, folder)
        )
    except BaseException:
        database.close()
        raise
    return LibraryCorpus(texts, images, unread)


def _prune(newest: Path) -> None:
    """Keep the caches that were used last. One that is being refreshed is left alone."""
    try:
        caches = [(path.stat().st_mtime, path) for path in newest.parent.iterdir() if path.is_dir()]
        total = 0
        for place, (used, folder) in enumerate(sorted(caches, reverse=True)):
            total += sum(file.stat().st_size for file in folder.rglob("*"))
            if folder != newest and (
                place >= KEPT_CACHES or total > KEPT_BYTES or time.time() - used > KEPT_SECONDS
            ):
                with lock_of(folder).acquire(blocking=False):
                    shutil.rmtree(folder, ignore_errors=True)
    except (FileNotFoundError, Timeout):
        return  # another process is at work here, and will prune after itself
