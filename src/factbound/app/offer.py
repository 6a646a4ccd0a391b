"""The sources and models that a server's operator offers. A request chooses among them, and adds none."""

from argparse import ArgumentParser, Namespace
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from factbound.app.options import add_research_options, settings_from
from factbound.core.errors import UsageError

if TYPE_CHECKING:
    from factbound.core.settings import Settings


def add_offer_options(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--runs", type=Path, default=Path("reports"), metavar="DIR", help="holds the runs (default: reports)"
    )
    add_research_options(parser)


@dataclass
class Offer:
    settings: "Settings"
    runs: Path
    docs: Sequence[Path] = ()
    library: Path | None = None
    web: bool = False
    other_models: Sequence[str] = ()
    folders: dict[str, Path] = field(init=False)  # `docs`, by the names that requests use

    def __post_init__(self) -> None:
        from factbound.reading.files import printable_name
        from factbound.retrieval.opening import existing_paths

        self.runs = self.runs.expanduser().resolve()
        if self.runs.is_file():
            raise UsageError(f"{self.runs} is a file; --runs needs a folder.")
        self.library = existing_paths(self.library)[0].resolve() if self.library else None
        self.web = self.web or not (self.docs or self.library)
        self.folders = {}
        for path in dict.fromkeys(path.resolve() for path in existing_paths(self.docs)):
            name = printable_name(path.name) or "root"
            self.folders[f"{name}-{len(self.folders) + 1}" if name in self.folders else name] = path

    @classmethod
    def from_arguments(cls, arguments: Namespace) -> Self:
        settings = settings_from(arguments)
        others = vars(arguments).get("offer_model", ())
        return cls(settings, arguments.runs, arguments.docs, arguments.library, arguments.web, others)

    @property
    def models(self) -> list[str]:
        return list(dict.fromkeys(filter(None, [self.settings.model.name, *self.other_models])))

    def settings_for(self, model: str | None) -> "Settings":
        """The settings for a request's model: None is the server's own choice, and "" is no model."""
        from factbound.runtime.configuration import changed, without_models

        if model == "":
            return without_models(self.settings)
        if model is not None and model not in self.models:
            raise UsageError(f"This server offers these models: {', '.join(self.models) or 'none'}.")
        return changed(self.settings, model={"name": model})

    def path(self, name: str) -> Path:
        """A folder's name, that and a path within it, or a whole path that leads into one."""
        first, _, rest = name.partition("/")
        try:
            path = (self.folders[first] / rest if first in self.folders else Path(name)).resolve(strict=True)
            inside = [path.relative_to(root) for root in self.folders.values() if path.is_relative_to(root)]
        except (OSError, ValueError, RuntimeError):  # missing, a NUL in the name, a loop of links
            inside = []
        # One message for all, so that it tells nothing of what lies outside.
        if not name or not any(all(part[0] != "." for part in within.parts) for within in inside):
            raise UsageError(
                f"{name!r} is not in this server's folders ({', '.join(self.folders) or 'none'})."
            )
        return path

    def sources(
        self, docs: Sequence[Path], library: bool, web: bool, *, default: bool = True
    ) -> dict[str, Any]:
        """The API's arguments. With none chosen: the server's documents or, if it has none, the web."""
        if library and not self.library:
            raise UsageError("This server has no library. Start it with --library DIR.")
        if web and not self.web:
            raise UsageError("This server does not use the web. Start it with --web.")
        if default and not (docs or library or web):
            return {"docs": list(self.folders.values()), "library": self.library, "web": False}
        return {"docs": list(docs), "library": self.library if library else None, "web": web}
