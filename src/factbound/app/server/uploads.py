"""Files that were dropped in. Each upload is a folder, known by a random id."""

import re
import secrets
import shutil
import time
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import BinaryIO

from factbound.core.errors import UsageError
from factbound.retrieval.library.folders import forget_folder

MOST_FILES, MOST_FOLDERS = 2_000, 16  # in one upload; above one file
STORE_BYTES = 20_000_000_000
UNUSED_SECONDS = 86_400


class Uploads:
    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def add(self, files: Sequence[tuple[str, BinaryIO]]) -> tuple[str, list[str]]:
        """The upload's id and its files' names. These keep their folders, so pages find their pictures."""
        names = [_parts(name) for name, _ in files]
        if sum(file.stat().st_size for file in self.folder.rglob("*")) > STORE_BYTES:
            raise UsageError(f"Uploads have reached {STORE_BYTES / 1e9:g} GB. Delete some runs first.")
        target, stored = self.folder / secrets.token_hex(16), []
        target.mkdir(mode=0o700, parents=True)
        for parts, (_, content) in zip(names, files, strict=True):
            try:
                path, number = target.joinpath(*parts), 1
                while path.exists():
                    path = path.with_stem(f"{Path(parts[-1]).stem} ({(number := number + 1)})")
                path.parent.mkdir(parents=True, exist_ok=True)
                with path.open("wb") as file:
                    shutil.copyfileobj(content, file)
            except (OSError, UnicodeError) as error:
                shutil.rmtree(target)
                raise UsageError(
                    f"Cannot store {parts[-1]!r}: {getattr(error, 'strerror', error)}."
                ) from error
            stored.append(path.relative_to(target).as_posix())
        return target.name, stored

    def path(self, upload: str) -> Path:
        if not re.fullmatch(r"[0-9a-f]{32}", upload) or not (self.folder / upload).is_dir():
            raise UsageError(f"There is no upload {upload!r}. One that no run uses is kept for a day.")
        return self.folder / upload

    def files(self, uploads: Sequence[str]) -> list[Path]:
        return [file for upload in uploads for file in sorted(self.path(upload).rglob("*")) if file.is_file()]

    def prune(self, used: Collection[str], released: Collection[str] = ()) -> None:
        for path in self.folder.glob("*"):
            old = time.time() - path.stat().st_mtime > UNUSED_SECONDS
            if path.name not in used and (old or path.name in released):
                forget_folder(path)
                shutil.rmtree(path, ignore_errors=True)

    def unnamed(self, message: str) -> str:
        """A message without the place where uploads are kept."""
        place = rf"(?:{re.escape(str(self.folder))}[/\\])?\b[0-9a-f]{{32}}\b"
        return re.sub(place, "the upload", re.sub(place + r"[/\\]", "", message))


def _parts(name: str) -> list[str]:
    parts = [part for part in name.replace("\\", "/").split("/") if part not in ("", ".")]
    if not 0 < len(parts) <= MOST_FOLDERS + 1 or any(p == ".." or re.search(r"[\0-\x1f]", p) for p in parts):
        raise UsageError(f"{name!r} is no name for a file.")
    return [part.replace(":", "-") for part in parts]  # on Windows, a colon would name a drive
