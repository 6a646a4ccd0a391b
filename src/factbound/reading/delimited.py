"""CSV and its kin, with whichever separator they were saved."""

import csv
import io
import re
from collections import Counter
from itertools import islice
from typing import Any

from factbound.core.errors import UnreadableError
from factbound.reading.characters import tidy
from factbound.reading.draft import Draft
from factbound.reading.limits import MAX_TEXT_BYTES
from factbound.reading.sheets import write_tables

_SEPARATORS = "\t;|,"  # on a tie the comma loses: it is also a decimal mark
_STATED_SEPARATOR = re.compile(r'"?sep=(.)"?\r?\n', re.IGNORECASE)
_FENCE = re.compile(r"^```\w*\r?$\n?", re.MULTILINE)
csv.field_size_limit(max(csv.field_size_limit(), MAX_TEXT_BYTES))


def read_delimited(text: str) -> Draft:
    text = _FENCE.sub("", text)
    stated = _STATED_SEPARATOR.match(text)
    text = text[stated.end() if stated else 0 :].rstrip("\x1a")
    separator = stated[1] if stated else max(_SEPARATORS, key=lambda mark: _evenness(text[:65536], mark))
    rows = [[tidy(cell) for cell in row] for row in _reader(text, separator)]
    _check(rows, text, separator)
    draft = Draft()
    write_tables(draft, rows)
    draft.title = next((part.text for part in draft.parts if part.grid), "")
    return draft


def _reader(text: str, separator: str, *, strict: bool = False) -> Any:
    return csv.reader(
        io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True, strict=strict
    )


def _evenness(sample: str, separator: str) -> int:
    """How many rows split alike. csv.Sniffer is misled by a title above the header."""
    widths = Counter(len(row) for row in islice(_reader(sample, separator), 200) if len(row) > 1)
    rarer = separator != ","  # one that occurs throughout is no accident, even if rows are uneven
    return widths.total() if rarer else max(widths.values(), default=0)


def _check(rows: list[list[str]], text: str, separator: str) -> None:
    """Refuse the two slips that would put values under the wrong heading, or swallow rows."""
    if text.count('"') % 2:
        reader, line = _reader(text, separator, strict=True), 0
        try:
            for _ in reader:
                line = reader.line_num
        except csv.Error as error:
            raise UnreadableError(f"line {line + 1} opens a quotation mark that is never closed") from error
    widths = Counter(len(row) for row in rows if len(row) > 1 and any(row))
    header = next((row for row in rows if sum(map(bool, row)) > 2), None)
    header = (
        header if header and widths[len(header)] > widths[2] else next((r for r in rows if len(r) > 1), [])
    )
    for number, row in enumerate(rows, 1):
        if header and any(row[len(header) :]):
            raise UnreadableError(
                f"row {number} has {len(row)} cells but the header has {len(header)}; "
                f"put quotation marks around values that contain {separator!r}"
            )
