"""A file of claims, each with its own evidence, as people and their tools really save it."""

import csv
import hashlib
import io
import json
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from factbound.checking.statements import Statement
from factbound.checking.wording import language_of
from factbound.core.documents import SOURCE_ID_LENGTH, Document, Paragraph, Source
from factbound.core.errors import UsageError
from factbound.reading.characters import decode
from factbound.reading.sentences import split_sentences

MOST_EVIDENCE = 5_000_000  # characters for one claim
_TITLE = re.compile(r"\s*(?:#|.{0,16}\btitle:)\s*(.{1,200})\n", re.IGNORECASE)
_WRAPPED = re.compile(r"(?<=[^\s.!?:]) ?\n(?=[a-z])|(?<=[a-z,]{2})(?<=.{55}) ?\n(?=\w)")
_SPACE = re.compile(r"[\s\ufeff,]*")


class ClaimRow(NamedTuple):
    id: Any
    claim: str
    evidence: str

    def to_check(self) -> tuple[Statement, Document]:
        document = _document(self.evidence)
        return Statement(self.claim, pool=tuple(document.spans())), document


def read_claim_rows(path: Path) -> list[ClaimRow]:
    """JSON Lines, a JSON array, or a table with a header, in any common encoding."""
    if not path.is_file():
        raise UsageError(f"{path} is {'a folder' if path.is_dir() else 'missing'}: --claims takes a file.")
    text = decode(path.read_bytes(), None).lstrip("\ufeff")
    is_table = path.suffix.lower() in (".csv", ".tsv") and not text.lstrip().startswith(("{", "["))
    try:
        records = list(_table(text) if is_table else _json(text))
        rows = [claim_row(record, number, place) for number, (place, record) in enumerate(records, 1)]
    except UsageError as error:
        raise UsageError(f"{path}: {error}") from None
    if not rows:
        raise UsageError(f"{path} holds no claims.")
    return rows


def claim_row(record: object, number: int, place: str = "") -> ClaimRow:
    place = place or f"row {number}"
    if not isinstance(record, Mapping):
        raise UsageError(f'{place} is not an object with a "claim" and its "evidence".')
    fields = {str(name).strip().lower(): value for name, value in record.items()}
    claim, evidence = fields.get("claim"), fields.get("evidence", ...)
    if not isinstance(claim, str):
        raise UsageError(f'{place} has no "claim" text.')
    texts = evidence if isinstance(evidence, list | tuple) else [evidence or ""]
    if not all(isinstance(text, str) for text in texts):
        raise UsageError(f'{place} needs "evidence": a text, or a list of texts.')
    if sum(map(len, texts)) > MOST_EVIDENCE:
        raise UsageError(f"{place} has more than {MOST_EVIDENCE:,} characters of evidence.")
    # A list is most often one page's sentences, so its texts are read as one source.
    return ClaimRow(fields.get("id", number), _encodable(claim), _encodable("\n\n".join(texts)))


def _encodable(text: str) -> str:
    return text.encode(errors="replace").decode()


def _json(text: str) -> Iterator[tuple[str, object]]:
    decoder, place, line, counted = json.JSONDecoder(strict=False), 0, 1, 0
    while (place := _SPACE.match(text, place).end()) < len(text):  # type: ignore[union-attr]
        line, counted = line + text.count("\n", counted, place), place
        try:
            value, place = decoder.raw_decode(text, place)
        except (ValueError, RecursionError):
            raise UsageError(f"line {line} is not valid JSON.") from None
        if isinstance(value, list):
            yield from ((f"item {number}", item) for number, item in enumerate(value, 1))
        else:
            yield f"line {line}", value


def _table(text: str) -> Iterator[tuple[str, object]]:
    header = re.search(r"(?im)^(?=.*\bclaim\b)(?=.*\bevidence\b).*?([,;\t])", text)
    if not header:
        raise UsageError('no row names the columns "claim" and "evidence".')
    csv.field_size_limit(max(csv.field_size_limit(), len(text)))
    above = text.count("\n", 0, header.start())
    reader = csv.DictReader(io.StringIO(text[header.start() :], newline=""), delimiter=header[1])
    for record in reader:
        if None in record and any(record[None]):
            raise UsageError(
                f"line {above + reader.line_num} has more cells than the header: quote its text."
            )
        if any(record.values()):
            yield f"line {above + reader.line_num}", record


def _document(text: str) -> Document:
    """Every line stays quotable: in pasted evidence, facts stand in headings and menus too."""
    digest = hashlib.sha256(text.encode()).hexdigest()
    text = _WRAPPED.sub(" ", "\n".join(text.splitlines()))
    lines = [line for each in text.split("\n") if (line := " ".join(each.lstrip("# ").split()))]
    language = language_of(" ".join(sorted(lines, key=len, reverse=True)[:20]))
    title = found[1].strip() if (found := _TITLE.match(text)) else ""
    source = Source(
        id=digest[:SOURCE_ID_LENGTH], title=title, location="", sha256=digest, retrieved="", language=language
    )
    blocks = (Paragraph(text=line, sentences=split_sentences(line, language)) for line in lines)
    return Document(source=source, blocks=tuple(blocks))
