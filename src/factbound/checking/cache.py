"""What models have answered, by the hash of what they were asked."""

import hashlib
import json
import sqlite3
import threading
from collections.abc import Mapping, Sequence
from contextlib import closing
from pathlib import Path
from typing import Any

from factbound.runtime.permissions import make_private


def key_of(*question: object) -> str:
    return hashlib.sha256(json.dumps(question).encode()).hexdigest()[:32]


class AnswerCache:
    """In this process, and also in `file` if there is one. A file that can't be used only costs time."""

    def __init__(self, file: Path | None = None) -> None:
        self._file = file
        self._known: dict[str, Any] = {}
        self._lock = threading.Lock()

    def recall(self, keys: Sequence[str]) -> dict[str, Any]:
        with self._lock:
            unknown = json.dumps([key for key in keys if key not in self._known])
            query = "SELECT key, answer FROM answers WHERE key IN (SELECT value FROM json_each(?))"
            self._known |= {key: json.loads(answer) for key, answer in self._run(query, unknown)}
            return {key: self._known[key] for key in keys if key in self._known}

    def keep(self, answers: Mapping[str, Any]) -> None:
        with self._lock:
            self._known |= answers
            texts = json.dumps({key: json.dumps(answer) for key, answer in answers.items()})
            self._run("REPLACE INTO answers SELECT key, value FROM json_each(?)", texts)

    def _run(self, statement: str, values: str) -> list[tuple[str, str]]:
        if self._file is None or values in ("[]", "{}"):
            return []
        try:
            self._file.parent.mkdir(parents=True, exist_ok=True)
            make_private(self._file)
            with closing(sqlite3.connect(self._file, timeout=30)) as database, database:
                database.execute("CREATE TABLE IF NOT EXISTS answers (key TEXT PRIMARY KEY, answer TEXT)")
                return database.execute(statement, [values]).fetchall()
        except (OSError, sqlite3.DatabaseError):
            self._file = None
            return []
