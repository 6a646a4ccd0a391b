"""Sources, opened from settings."""

import os
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import asynccontextmanager
from pathlib import Path

from factbound.core.errors import UsageError
from factbound.core.settings import Settings
from factbound.retrieval.corpus import CombinedCorpus, Corpus
from factbound.retrieval.documents import supplied_corpora
from factbound.retrieval.library import Library, open_folders
from factbound.retrieval.library.store import Paths, Place, listed
from factbound.runtime.heartbeat import doing
from factbound.runtime.run import Run

__all__ = ["Paths", "Place", "existing_paths", "open_sources"]


def existing_paths(paths: Paths) -> list[Path]:
    """One path or several, each of which must exist."""
    given = listed(paths)
    found = [Path(path).expanduser() for path in given]
    for name, path in zip(given, found, strict=True):
        if not os.fspath(name) or not path.exists():
            raise UsageError(f"There is no file or folder {os.fspath(name)!r}.")
    return found


@asynccontextmanager
async def open_sources(
    settings: Settings,
    run: Run,
    *,
    docs: Paths = (),
    library: Place | Library | None = None,
    web: bool = False,
    question: str = "",
    stored_files: Sequence[Corpus] = (),
    stored_pages: Sequence[Corpus] = (),
    view: Callable[[Corpus], Corpus] = lambda corpus: corpus,
) -> AsyncIterator[CombinedCorpus]:
    """With no source named or stored, the source is the web. Of local text, only the question may reach it.

    Each named source is searched through `view`.
    """
    private: list[Corpus] = []
    if folders := existing_paths(docs):
        with doing("Opening the documents"):
            private.append(view(await open_folders(folders, settings.library, run.emit)))
    if library is not None:
        opened = library if isinstance(library, Library) else Library(Path(library), settings.library)
        private.append(view(opened.corpus()))
    private += [*map(view, supplied_corpora()), *stored_files]
    if not web and (private or stored_pages):
        yield CombinedCorpus([*private, *stored_pages])
        return
    from factbound.retrieval.web import QueryGuard, WebCorpus

    guard = QueryGuard(question) if private else None
    async with WebCorpus(settings.web, run, guard) as searched:
        yield CombinedCorpus([*(map(guard.watch, private) if guard else ()), view(searched), *stored_pages])
