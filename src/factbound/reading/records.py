"""JSON Lines of {id, contents}, streamed."""

import gzip
import json
import zlib
from collections.abc import Iterator
from pathlib import Path

from factbound.core.documents import Document
from factbound.core.errors import UnreadableError
from factbound.reading.draft import MAX_HEADING_LENGTH, Draft
from factbound.reading.formats import TEXT
from factbound.reading.limits import MAX_TEXT_BYTES, check_size


def read_record(record_id: str, contents: str) -> Document:
    """By the convention of retrieval corpora, a short first line is the title."""
    draft = Draft()
    first, _, body = contents.strip().partition("\n")
    if body and len(first) <= MAX_HEADING_LENGTH and not first.endswith((".", "。")):
        draft.heading(1, first.strip().strip('"'))
    else:
        body = contents
    for paragraph in body.split("\n\n"):
        draft.paragraph(paragraph)
    return draft.finish(f"{record_id}\n{contents}".encode(errors="replace"), record_id, TEXT, record_id)


def read_rows(path: Path) -> Iterator[tuple[str | int, str]]:
    """Each record's id and contents. Bad lines are reported only after every good one has been given."""
    bad, first_problem = 0, ""
    for number, line in enumerate(_lines(path), 1):
        if line.strip():
            try:
                yield _row(json.loads(line))
            except (ValueError, RecursionError) as error:
                problem = "it is not JSON" if isinstance(error, json.JSONDecodeError) else error
                bad, first_problem = bad + 1, first_problem or f"line {number}: {problem}"
    if bad:
        raise UnreadableError(f"{first_problem} ({bad:,} {'line' if bad == 1 else 'lines'} left out)")


def _row(record: object) -> tuple[str | int, str]:
    fields = {name.lower(): value for name, value in record.items()} if isinstance(record, dict) else {}
    record_id, contents = fields.get("id", fields.get("_id")), fields.get("contents")
    if contents is None and isinstance(text := fields.get("text"), str):
        contents = f"{fields['title']}\n{text}" if fields.get("title") else text
    if not isinstance(record_id, str | int) or not isinstance(contents, str):
        raise ValueError('it needs an "id" and a text "contents"')
    return record_id, contents


def _lines(path: Path) -> Iterator[str]:
    try:
        with path.open("rb") as file:
            packed = file.read(2) == b"\x1f\x8b"
        with (gzip.open if packed else open)(path, "rt", encoding="utf-8-sig") as stream:
            while line := stream.readline(MAX_TEXT_BYTES + 1):
                check_size(len(line), MAX_TEXT_BYTES)
                yield line
    except UnicodeDecodeError as error:
        raise UnreadableError("it is not UTF-8, as JSON Lines must be; save it as UTF-8") from error
    except (OSError, EOFError, zlib.error) as error:
        raise UnreadableError(
            f"it cannot be read to its end ({getattr(error, 'strerror', 0) or error})"
        ) from error
