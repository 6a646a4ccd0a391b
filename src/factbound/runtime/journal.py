"""Finished steps, one JSON line each, so that a run can be replayed without repeating them."""

import asyncio
import hashlib
import json
import os
import time
from collections import defaultdict, deque
from collections.abc import Awaitable, Callable
from functools import cache, partial
from pathlib import Path
from typing import Any, TypeVar

from filelock import FileLock, Timeout
from pydantic import TypeAdapter
from pydantic_core import to_jsonable_python

from factbound.core.errors import UsageError
from factbound.runtime.permissions import PRIVATE_FILE

FORMAT = 1
JOURNAL_FILE = "journal.jsonl"
LOCK_FILE = ".journal.lock"

Value = TypeVar("Value")
_adapter: Callable[[Any], TypeAdapter[Any]] = cache(TypeAdapter)


def digest(key: object) -> str:
    """The hash under which a request is stored, in place of the request itself."""
    text = json.dumps(key, sort_keys=True, default=_plain)
    return hashlib.sha256(text.encode()).hexdigest()[:32]


def _plain(value: object) -> object:
    if isinstance(value, bytes):
        return hashlib.sha256(value).hexdigest()
    if isinstance(value, set | frozenset):
        return sorted(value)
    return to_jsonable_python(value, bytes_mode="base64")


class Journal:
    """The record of a run's finished steps. With no folder, nothing is written."""

    def __init__(self, folder: Path | None) -> None:
        self._path = folder / JOURNAL_FILE if folder else None
        self._lock = FileLock(folder / LOCK_FILE, thread_local=False) if folder else None
        self._earlier: defaultdict[tuple[str, str], deque[Any]] = defaultdict(deque)
        self._remembered: dict[tuple[str, str], Any] = {}
        self._producing: defaultdict[tuple[str, str], asyncio.Lock] = defaultdict(asyncio.Lock)
        self._started = time.monotonic()
        self._earlier_seconds = 0.0
        if self._path and self._lock:
            self._path.parent.mkdir(parents=True, exist_ok=True)
            try:
                self._lock.acquire(blocking=False)
            except Timeout:
                raise UsageError(f"Another run is using {folder}. Wait for it, or stop it.") from None
            try:
                self._load(self._path)
            except BaseException:
                self.close()
                raise

    @property
    def seconds(self) -> float:
        """The run's working time, before any interruption and since."""
        return self._earlier_seconds + time.monotonic() - self._started

    async def remember(
        self, kind: str, key: object, produce: Callable[[], Awaitable[Value]], type_: type[Value] | Any
    ) -> Value:
        """The value of a step, produced at most once for its key. A failure is not remembered."""
        entry = (kind, digest(key))
        async with self._producing[entry]:
            if entry not in self._remembered:
                if self._earlier.get(entry):
                    self._remembered[entry] = self.replay(kind, key, type_)
                else:
                    value = await produce()
                    self.record(kind, key, value, type_)
                    self._remembered[entry] = value
        remembered: Value = self._remembered[entry]
        return remembered

    def replay(self, kind: str, key: object, type_: type[Value]) -> Value | None:
        """The next value recorded before the interruption, for steps whose repeats may differ."""
        values = self._earlier.get((kind, digest(key)))
        return _restore(values.popleft(), type_) if values else None

    def unreplayed(self, kind: str, type_: type[Value]) -> list[Value]:
        entries = (values for (its_kind, _), values in self._earlier.items() if its_kind == kind)
        return [_restore(value, type_) for values in entries for value in values]

    def record(self, kind: str, key: object, value: Value, type_: type[Value]) -> None:
        if self._path:
            stored = _adapter(type_).dump_python(value, mode="json")
            entry = {"kind": kind, "key": digest(key), "at": round(self.seconds, 3), "value": stored}
            _append(self._path, json.dumps(entry))

    def close(self) -> None:
        if self._lock:
            self._lock.release()

    def _load(self, path: Path) -> None:
        content = path.read_bytes() if path.exists() else b""
        versioned = False
        for line in content.splitlines():
            try:
                entry = json.loads(line)
                if "format" in entry:
                    if entry["format"] > FORMAT:
                        raise UsageError(f"{path} was written by a later Factbound. Upgrade to resume it.")
                    versioned = True
                    continue
                self._earlier[entry["kind"], entry["key"]].append(entry["value"])
                self._earlier_seconds = max(self._earlier_seconds, entry["at"])
            except (ValueError, KeyError, TypeError):
                continue  # half-written when the process died: that step is done again
        if content and not content.endswith(b"\n"):
            _append(path, "")
        if not versioned:
            _append(path, json.dumps({"format": FORMAT}))


def _restore(stored: object, type_: type[Value]) -> Value:
    # Through JSON, so that a type's own rules for it, such as base64 bytes, apply.
    value: Value = _adapter(type_).validate_json(json.dumps(stored))
    return value


def _append(path: Path, line: str) -> None:
    with open(path, "ab", opener=partial(os.open, mode=PRIVATE_FILE)) as file:
        file.write(f"{line}\n".encode())
