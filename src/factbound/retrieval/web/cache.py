"""Fetched bytes on disk: by address for a while, and by content for a run that is resumed."""

import hashlib
import os
import time
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

from pydantic import BaseModel, ValidationError

from factbound.core.settings import WebSettings, home
from factbound.runtime.run_folder import write_whole

KEPT_DAYS = 30


class Download(BaseModel, frozen=True):
    url: str  # after redirects
    media_type: str
    sha256: str
    retrieved: datetime


class Cache:
    def __init__(self, settings: WebSettings) -> None:
        self._folder = home() / "web" / "1"
        self._fresh_seconds = settings.cache_hours * 3600
        # What was fetched under one permission is not served under another.
        self._permissions = " ".join(sorted(settings.intranet_hosts))

    def fresh(self, url: str) -> tuple[Download, bytes] | None:
        try:
            download = Download.model_validate_json(self._entry(url).read_bytes())
        except (FileNotFoundError, ValidationError):
            return None
        if time.time() - download.retrieved.timestamp() >= self._fresh_seconds:
            return None
        return None if (data := self.content(download.sha256)) is None else (download, data)

    def content(self, sha256: str) -> bytes | None:
        with suppress(FileNotFoundError):
            data = (self._folder / sha256).read_bytes()
            return data if hashlib.sha256(data).hexdigest() == sha256 else None
        return None

    def store(self, url: str, final_url: str, media_type: str, data: bytes) -> tuple[Download, bytes]:
        sha256, now = hashlib.sha256(data).hexdigest(), datetime.now(UTC).replace(microsecond=0)
        download = Download(url=final_url, media_type=media_type, sha256=sha256, retrieved=now)
        for path, content in (
            (self._folder / sha256, data),
            (self._entry(url), download.model_dump_json().encode()),
        ):
            with suppress(FileNotFoundError):  # another writer of the same file finished first
                write_whole(path, content)
        return download, data

    def forget(self, url: str) -> None:
        self._entry(url).unlink(missing_ok=True)

    def prune(self) -> None:
        oldest = time.time() - max(KEPT_DAYS * 86400, self._fresh_seconds)
        self._folder.mkdir(parents=True, exist_ok=True)
        for entry in os.scandir(self._folder):
            with suppress(FileNotFoundError):
                if entry.stat().st_mtime < oldest:
                    Path(entry).unlink()

    def _entry(self, url: str) -> Path:
        return self._folder / f"{hashlib.sha256(f'{url} {self._permissions}'.encode()).hexdigest()}.json"
