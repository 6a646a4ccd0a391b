"""Sources, opened from settings."""

import os
from collections.abc import AsyncIterator, Iterable
from contextlib import AsyncExitStack, asynccontextmanager
from pathlib import Path

from factbound.core.errors import UsageError
from factbound.core.settings import Settings
from factbound.library import Library, open_folders
from factbound.ranking.combined import CombinedCorpus
from factbound.ranking.corpus import Corpus
from factbound.runtime.run import Run

Paths = str | os.PathLike[str] | Iterable[str | os.PathLike[str]]


def existing_paths(paths: Paths) -> list[Path]:
    """One path or several, each of which must exist."""
    given = [paths] if isinstance(paths, str | os.PathLike) else list(paths)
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
    library: str | os.PathLike[str] | Library | None = None,
    web: bool = False,
    question: str = "",
) -> AsyncIterator[CombinedCorpus]:
    """With no source named, the source is the web. Only the question's words may reach it from local text."""
    corpora: list[Corpus] = []
    if folders := existing_paths(docs):
        corpora.append(await open_folders(folders, settings.library, run.emit))
    if library is not None:
        opened = library if isinstance(library, Library) else Library(Path(library), settings.library)
        corpora.append(opened.corpus())
    async with AsyncExitStack() as stack:
        if web or not corpora:
            from factbound.web import QueryGuard, WebCorpus

            guard = QueryGuard(question) if corpora else None
            corpora = [guard.watch(corpus) for corpus in corpora] if guard else []
            corpora.append(await stack.enter_async_context(WebCorpus(settings.web, run, guard)))
        yield CombinedCorpus(corpora)
