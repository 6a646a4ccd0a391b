"""Finding the documents under the paths that a user named."""

import os
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from factbound.core.documents import Unread
from factbound.core.errors import UnreadableError, UsageError
from factbound.reading.formats import RECORDS, type_by_name
from factbound.reading.limits import MAX_FILE_BYTES, check_size

_TOOL_FOLDERS = frozenset(
    ("node_modules", "__pycache__", "__MACOSX", "_static", "_sources", "Common_Content")
)
_ASSET_FOLDER = re.compile(r"(?:^|/)(?:_\w+|assets|static|media|images|img|css|js|fonts|[^/]+_files)/")
_NO_DOCUMENT = re.compile(
    r"(?i)\.(?:css|scss|js|mjs|map|woff2?|ttf|otf|eot|ico|inv|pyc|lock|tmp|bak|devhelp2?)(?:\.gz)?$"
    r"|^(?:thumbs\.db|desktop\.ini|factbound\.toml)$|^~\$|~$"
)
_SAVE_AS = {
    ".doc": ".docx",
    ".odt": ".docx",
    ".rtf": ".docx",
    ".pages": ".docx",
    ".ppt": ".pptx",
    ".odp": ".pptx",
}
_MAX_LISTED_OF_A_KIND = 10


class FoundFile(NamedTuple):
    path: Path
    root: Path  # the folder that the user named, or a named file's own
    location: str  # relative to `root`, with forward slashes

    @property
    def is_picture(self) -> bool:
        return (type_by_name(self.location) or "").startswith("image/")

    @property
    def is_records(self) -> bool:
        return type_by_name(self.location) == RECORDS


def find_files(paths: Iterable[str | os.PathLike[str]]) -> tuple[list[FoundFile], list[Unread]]:
    """Each readable file once, in a fixed order, and the documents that were left out."""
    named = [Path(path).expanduser() for path in paths]
    for path in named:
        if not path.exists():
            raise UsageError(f"{path} does not exist")
    roots = [path.resolve() for path in named]
    found: dict[Path, FoundFile] = {}
    unread: list[Unread] = []
    unknown: dict[str, list[str]] = defaultdict(list)
    for root in roots:
        if not root.is_dir():
            found.setdefault(root, FoundFile(root, root.parent, _printable(root.name)))
            continue
        for file in _walk(root, roots, unread):
            if type_by_name(file.location):
                found.setdefault(file.path, file)
            elif not _ASSET_FOLDER.search(file.location):
                unknown[file.path.suffix.lower()].append(file.location)
    for suffix, locations in unknown.items():
        cause = f"{suffix} files are not read" if suffix else "files without an extension are not read"
        cause += f"; save as {_SAVE_AS[suffix]} or PDF" if suffix in _SAVE_AS else ""
        if len(locations) > _MAX_LISTED_OF_A_KIND:
            locations = [f"{locations[0]} and {len(locations) - 1:,} more"]
        unread += [Unread(location=location, cause=cause) for location in locations]
    return list(found.values()), unread


def read_within(path: Path, root: Path) -> bytes:
    try:
        path = path.resolve()
        if not path.is_relative_to(root.resolve()):
            raise UnreadableError("it lies outside the folder")
        check_size(path.stat().st_size, MAX_FILE_BYTES)
        if not path.is_file():
            raise UnreadableError("it is not an ordinary file")
        return path.read_bytes()
    except (OSError, ValueError, RuntimeError) as error:  # a NUL in the name; a loop of links
        raise UnreadableError(f"it cannot be opened ({getattr(error, 'strerror', error)})") from error


def _walk(root: Path, roots: list[Path], unread: list[Unread]) -> Iterator[FoundFile]:
    pending = [(root, "")]
    while pending:
        folder, prefix = pending.pop()
        try:
            entries = sorted(os.scandir(folder), key=lambda entry: entry.name)
        except OSError as error:
            unread.append(Unread(location=prefix or ".", cause=f"it cannot be opened ({error.strerror})"))
            continue
        # A report is no evidence for the next report.
        if prefix and {"journal.jsonl", "request.json"} <= {entry.name for entry in entries}:
            continue
        folders = []
        for entry in entries:
            if entry.name.startswith(".") or entry.name in _TOOL_FOLDERS or _NO_DOCUMENT.search(entry.name):
                continue
            path, location = folder / entry.name, prefix + _printable(entry.name)
            if entry.is_symlink():
                target = Path(os.path.realpath(path))
                if not any(map(target.is_relative_to, roots)):
                    cause = "it is a link out of the folder; name its target too to have it read"
                    unread.append(Unread(location=location, cause=cause))
                elif target.is_relative_to(root) and target.is_file() and not _is_walked(target, root):
                    yield FoundFile(path, root, location)
            elif entry.is_dir():
                folders.append((path, location + "/"))
            elif entry.is_file():
                yield FoundFile(path, root, location)
        pending += reversed(folders)


def _is_walked(target: Path, root: Path) -> bool:
    names = target.relative_to(root).parts
    return bool(type_by_name(target.name)) and not any(n.startswith(".") or n in _TOOL_FOLDERS for n in names)


def _printable(name: str) -> str:
    return os.fsencode(name).decode(errors="replace")
