"""Libraries, with their settings from factbound.toml unless they are given."""

from pathlib import Path

from factbound.core.settings import LibrarySettings, Settings
from factbound.retrieval import library
from factbound.runtime.configuration import load_settings


class Library(library.Library):
    """A folder that holds documents and their indexes.

    >>> library = Library("my-library")
    >>> library.index("papers")  # doctest: +SKIP
    >>> library.search("How old are the rings of Saturn?", k=3)  # doctest: +SKIP
    """

    def __init__(self, folder: str | Path, settings: Settings | LibrarySettings | None = None) -> None:
        settings = settings or load_settings()
        super().__init__(folder, settings.library if isinstance(settings, Settings) else settings)
