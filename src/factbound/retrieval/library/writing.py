"""One run of indexing, from taking a library's lock to its last stage."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from factbound.core.documents import Unread
from factbound.core.errors import UsageError
from factbound.core.settings import LibrarySettings
from factbound.reading import FoundFile, find_files
from factbound.retrieval.library import store
from factbound.retrieval.library.database import DATABASE, connect, explained
from factbound.retrieval.library.embedding import embed_entries
from factbound.retrieval.library.images import embed_descriptions, look_at_pictures
from factbound.retrieval.library.indexer import Indexer
from factbound.retrieval.library.workers import ThisProcess, ray_cluster
from factbound.runtime.events import Event, Listener

LOCK = "library.lock"
INDEXES = ("keywords", "vectors")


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
