"""Plain text, with its paragraphs, lists and headings, and JSON Lines of such texts."""

import gzip
import json
import re
import zlib
from collections.abc import Iterator
from pathlib import Path

from factbound.core.documents import Document
from factbound.core.errors import UnreadableError
from factbound.reading.builder import MAX_HEADING_LENGTH, DocumentBuilder
from factbound.reading.formats import TEXT
from factbound.reading.limits import MAX_TEXT_BYTES, check_size

BULLET = re.compile(r"\s*(?:[-*+–]\s+|[•◦▪●■‣\uf0b7\uf0a7]\s*|(?:\d{1,2}[.)]|\(?[a-z]\))\s+)(?=\S)")
_RULE = re.compile(r"\s*([=\-~^*#_+])\1{2,}\s*")
_HASHES = re.compile(r"(#{1,6}) +(.+)")
_SENTENCE_END = tuple('.!?。！？"”')
_WIDEST_WRAP = 130


def read_plain(text: str, builder: DocumentBuilder | None = None) -> DocumentBuilder:
    builder = builder or DocumentBuilder()
    chunks = [chunk.splitlines() for chunk in re.split(r"\n\s*\n", "\n".join(text.splitlines()).strip())]
    underlines: list[str] = []
    for place, lines in enumerate(chunks):
        if len(lines) > 2 and _RULE.fullmatch(lines[0]):
            lines = lines[1:]
        if len(lines) > 1 and (rule := _RULE.fullmatch(lines[1])) and len(lines[0]) < _WIDEST_WRAP:
            underlines += [] if rule[1] in underlines else [rule[1]]
            builder.heading(underlines.index(rule[1]) + 1, lines[0])
            lines = lines[2:]
        elif lines and (hashes := _HASHES.fullmatch(lines[0])):
            builder.heading(len(hashes[1]), hashes[2])
            lines = lines[1:]
        elif len(lines) == 1 and place + 1 < len(chunks) and _is_heading(lines[0], chunks[place + 1], place):
            builder.heading(2 if place else 1, lines[0])
            continue
        _paragraphs([line for line in lines if not _RULE.fullmatch(line)], builder)
    return builder


def _is_heading(line: str, following: list[str], place: int) -> bool:
    line = line.strip()
    # A short line with a figure or a colon in it is more likely a fact, which must stay quotable.
    is_name = not re.search(r"[:=]|\d", line.lstrip("0123456789. ")) and not line[0].islower()
    leads = place == 0 or sum(map(len, following)) > 80 or len(following) > 1
    return len(line) <= 80 and is_name and leads and line[-1] not in '.!,;。"”' and line[0] not in "-*•"


def _paragraphs(lines: list[str], builder: DocumentBuilder) -> None:
    width = max(map(len, lines), default=0)
    groups: list[list[str]] = []
    for line in lines:
        before = groups[-1][-1].rstrip() if groups else ""
        # Had the text been wrapped, the next word would have fitted on the line before.
        broke_early = len(before) + len(line.split()[0]) < width * 0.75 or width > _WIDEST_WRAP or width < 45
        ended = before.endswith((*_SENTENCE_END, ":"))
        starts_item = BULLET.match(line) and groups and (ended or broke_early or BULLET.match(groups[-1][0]))
        if (
            not groups
            or starts_item
            or (broke_early and not line.lstrip()[0].islower() and (ended or width < 45))
        ):
            groups.append([])
        groups[-1].append(line)
    for group in groups:
        text = " ".join(group)
        bullet = BULLET.match(text)
        if bullet:
            # "(a)" stands under "1." even where both start at the margin.
            depth = (
                2 * (len(text.expandtabs()) - len(text.expandtabs().lstrip()))
                + bullet[0].strip(" \t(")[:1].isalpha()
            )
            builder.paragraph(text[bullet.end() :], "list_item", depth=depth)
        else:
            builder.paragraph(text)


def read_record(record_id: str, contents: str) -> Document:
    """By the convention of retrieval corpora, a short first line is the title."""
    builder = DocumentBuilder()
    first, _, body = contents.strip().partition("\n")
    if body and len(first) <= MAX_HEADING_LENGTH and not first.endswith((".", "。")):
        builder.heading(1, first.strip().strip('"'))
    else:
        body = contents
    for paragraph in body.split("\n\n"):
        builder.paragraph(paragraph)
    return builder.finish(f"{record_id}\n{contents}".encode(errors="replace"), record_id, TEXT, record_id)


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
