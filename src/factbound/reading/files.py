"""Finding the documents under the paths that a user named, also inside zip archives and mail."""

import os
import re
import zlib
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import lru_cache, partial
from lzma import LZMAError
from pathlib import Path
from typing import NamedTuple
from zipfile import BadZipFile, ZipFile, ZipInfo

from factbound.core.documents import Unread
from factbound.core.errors import UnreadableError, UsageError
from factbound.reading.formats import MAIL, RECORDS, ZIP, type_by_name
from factbound.reading.html.converted import attachments
from factbound.reading.limits import MAX_FILE_BYTES, check_size, open_archive
from factbound.runtime.own_output import is_own_markdown

OWN_OUTPUT = "Factbound wrote it, so it is no evidence unless you name the file itself"
_TOOL_FOLDERS = frozenset(("node_modules", "__pycache__", "__MACOSX"))
# A documentation tool's folders, known by one of its files beside them. A user may use these names too.
_SITE_FOLDERS = frozenset(("_static", "_sources", "Common_Content"))
_SITE_FILES = frozenset(("index.html", "searchindex.js", "conf.py"))
_ASSET_FOLDER = re.compile(r"(?:^|/)(?:_\w+|assets|static|media|images|img|css|js|fonts|[^/]+_files)/")
_NO_DOCUMENT = re.compile(
    r"(?i)\.(?:css|scss|js|mjs|map|woff2?|ttf|otf|eot|ico|inv|pyc|lock|tmp|bak|devhelp2?)(?:\.gz)?$"
    r"|^(?:thumbs\.db|desktop\.ini|factbound\.toml)$|^~\$|~$"
)
_EXPORTED_FIGURE = re.compile(r"(.+)-figures/\d+\.\w+")  # of the Markdown export with that name
_SAVE_AS = {".doc": ".docx", ".pages": ".docx", ".ppt": ".pptx", ".msg": ".eml"}
_MAX_NESTED_ARCHIVES = 3
_MAX_MEMBERS = 20_000
_MAX_LISTED_OF_A_KIND = 10


class FoundFile(NamedTuple):
    path: Path
    root: Path  # the folder that the user named, or a named file's own
    location: str  # relative to `root`, with forward slashes
    is_named: bool = False  # the user named this very file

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
    named_paths = set(roots)
    found: dict[Path, FoundFile] = {}
    unread: list[Unread] = []
    unknown: dict[str, list[str]] = defaultdict(list)
    for root in roots:
        files = (
            _walk(root, roots, unread)
            if root.is_dir()
            else [FoundFile(root, root.parent, printable_name(root.name))]
        )
        for file in (inner for outer in files for inner in _with_members(outer, unread)):
            if file.path in named_paths:
                found.setdefault(file.path, file._replace(is_named=True))
            elif _is_exported_figure(file):
                figures = Unread(location=file.location.rpartition("/")[0], cause=OWN_OUTPUT)
                unread += [figures] * (figures not in unread)
            elif type_by_name(file.location):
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


def _is_exported_figure(file: FoundFile) -> bool:
    if file.is_picture and (match := _EXPORTED_FIGURE.fullmatch(file.location)):
        with suppress(UnreadableError):
            return is_own_markdown(read_within(file.root / f"{match[1]}.md", file.root))
    return False


def read_within(path: Path, root: Path) -> bytes:
    try:
        path = path.resolve()
        if not path.is_relative_to(root.resolve()):
            raise UnreadableError("it lies outside the folder")
        if (holder := on_disk(path)) != path:
            return _member(holder, path.relative_to(holder).as_posix())
        check_size(path.stat().st_size, MAX_FILE_BYTES)
        if not path.is_file():
            raise UnreadableError("it is not an ordinary file")
        return path.read_bytes()
    except (OSError, ValueError, RuntimeError) as error:  # a NUL in the name; a loop of links
        raise UnreadableError(f"it cannot be opened ({getattr(error, 'strerror', error)})") from error


def on_disk(path: Path) -> Path:
    """The file itself or, for a member such as `papers.zip/a.pdf`, the archive or mail that holds it."""
    holders = (parent for parent in path.parents if type_by_name(parent.name) in (ZIP, MAIL))
    return next((holder for holder in holders if holder.is_file()), path)


def _member(holder: Path, name: str) -> bytes:
    status = holder.stat()
    members = _members_of(holder, (status.st_size, status.st_mtime_ns, status.st_ctime_ns))
    while name not in members:
        outer = next((each for each in members if name.startswith(each + "/")), None)
        if outer is None:
            raise UnreadableError("it is missing from its archive")
        members, name = _members(members[outer](), outer), name[len(outer) + 1 :]
    return members[name]()


@lru_cache(maxsize=1)  # its members are read one after another
def _members_of(holder: Path, stamp: tuple[int, ...]) -> dict[str, Callable[[], bytes]]:
    return _members(read_within(holder, holder.parent), holder.name)


def _members(data: bytes, name: str) -> dict[str, Callable[[], bytes]]:
    """How to read each file of a zip archive, or each attachment of a mail. Nothing is written to disk."""
    if type_by_name(name) == MAIL:
        return {name: partial(bytes, content) for name, content in attachments(data).items()}
    try:
        archive = open_archive(data)
    except (BadZipFile, NotImplementedError, ValueError) as error:
        raise UnreadableError(f"the archive is damaged ({error})") from error
    if len(archive.infolist()) > _MAX_MEMBERS:
        raise UnreadableError(f"it holds more than the limit of {_MAX_MEMBERS:,} files; unpack it")
    return {
        "/".join(part for part in re.split(r"[/\\]", member.filename) if part.strip(".")): partial(
            _unzipped, archive, member
        )
        for member in archive.infolist()
        if not member.is_dir() and member.filename.strip("./\\")
    }


def _unzipped(archive: ZipFile, member: ZipInfo) -> bytes:
    check_size(member.file_size, MAX_FILE_BYTES)
    try:
        return archive.read(member)
    except (BadZipFile, zlib.error, LZMAError, EOFError, NotImplementedError) as error:
        raise UnreadableError(f"the archive is damaged ({error})") from error


def _with_members(file: FoundFile, unread: list[Unread], depth: int = 0) -> Iterator[FoundFile]:
    """A file, then its attachments; for a zip archive, only what it holds."""
    kind = type_by_name(file.location)
    if kind == RECORDS and depth:
        unread.append(
            Unread(location=file.location, cause="JSON Lines are not read in an archive; unpack it")
        )
    elif kind != ZIP:
        yield file
    if kind not in (ZIP, MAIL):
        return
    try:
        if depth >= _MAX_NESTED_ARCHIVES:
            raise UnreadableError(f"it lies inside more than {_MAX_NESTED_ARCHIVES} archives; unpack it")
        names = sorted(_members(read_within(file.path, file.root), file.location))
    except UnreadableError as error:
        unread.append(Unread(location=file.location, cause=str(error)))
        return
    runs = tuple(name.removesuffix("journal.jsonl") for name in names if name.endswith("/journal.jsonl"))
    sites = (name.removesuffix(last) for name in names if (last := name.rpartition("/")[2]) in _SITE_FILES)
    skipped = (*runs, *(f"{site}{folder}/" for site in set(sites) for folder in _SITE_FOLDERS))
    for name in names:
        if not (name.startswith(skipped) or any(map(_is_passed_over, name.split("/")))):
            inner = FoundFile(file.path / name, file.root, f"{file.location}/{name}")
            yield from _with_members(inner, unread, depth + 1)


def _is_passed_over(name: str) -> bool:
    return name.startswith(".") or name in _TOOL_FOLDERS or bool(_NO_DOCUMENT.search(name))


def _is_site_folder(path: Path) -> bool:
    return path.name in _SITE_FOLDERS and any(os.path.lexists(path.with_name(name)) for name in _SITE_FILES)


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
            path, location = folder / entry.name, prefix + printable_name(entry.name)
            if _is_passed_over(entry.name) or _is_site_folder(path):
                continue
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
    inner = target.relative_to(root)
    is_hidden = any(name.startswith(".") or name in _TOOL_FOLDERS for name in inner.parts)
    is_of_site = any(_is_site_folder(root / folder) for folder in inner.parents[:-1])
    return bool(type_by_name(target.name)) and not (is_hidden or is_of_site)


def printable_name(name: str) -> str:
    """A file's name as text that can be encoded, even if the name is not UTF-8."""
    return os.fsencode(name).decode(errors="replace")
