"""Hashes of a finished run's parts, by which later edits are noticed. A seal is no signature."""

import hashlib
import json
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel

from factbound.runtime.run_folder import REPORT, load, write_whole

SEAL = "seal.json"
PAGES = ("report.html", "report.md")
_LISTS = {
    "claims": "claim",
    "figures": "figure",
    "tables": "table",
    "sections": "section",
    "sources": "source",
}
_UNSEALED = ("usage",)


class Seal(BaseModel):
    format: Literal[1] = 1
    parts: dict[str, str]


def seal_run(folder: Path) -> None:
    write_whole(folder / SEAL, Seal(parts=_parts(folder)).model_dump_json(indent=1).encode())


def broken_parts(folder: Path) -> dict[str, str]:
    """Each part that differs from the seal, with "changed", "removed" or "added"."""
    sealed, now = load(folder / SEAL, Seal).parts, _parts(folder)
    broken = {
        part: "changed" if part in now else "removed" for part in sealed if sealed[part] != now.get(part)
    }
    # A file that a user or a file manager put beside the others is in no report.
    return broken | {part: "added" for part in now if part not in sealed and "/" not in part}


def _parts(folder: Path) -> dict[str, str]:
    """Of the JSON's values, not its bytes: reformatting is no edit, and any release can check it."""
    values: dict[str, Any] = {}
    for field, value in json.loads((folder / REPORT).read_text("utf-8-sig")).items():
        if field in _LISTS:
            values[f"list of {field}"] = [item["id"] for item in value]
            values |= {f"{_LISTS[field]} {item['id']}": item for item in value}
        elif field not in _UNSEALED:
            values[field] = value
    parts = {name: _digest(json.dumps(value, sort_keys=True).encode()) for name, value in values.items()}
    files = [
        *(folder / name for name in PAGES),
        *sorted(folder.glob("figures/*")),
        *sorted(folder.glob("sources/*.json")),
    ]
    for file in files:
        if file.is_file() and not file.name.startswith("."):
            # Git may change line ends on the way to another machine.
            parts[file.relative_to(folder).as_posix()] = _digest(file.read_bytes().replace(b"\r\n", b"\n"))
    return parts


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:24]
