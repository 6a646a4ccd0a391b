"""How Factbound knows a file that it wrote: by a mark inside it or, unchanged, by a record of its hash."""

import hashlib
import re
from pathlib import Path

from factbound.core.settings import home

AUTHOR = "Factbound"  # in the properties of a PDF, a Word document or a workbook
MARKDOWN_MARK = f"[generator]: # (Written by {AUTHOR})"  # a link's definition, which no viewer shows
_MARKDOWN_MARK = re.compile(rb"\n%b\s*$" % re.escape(MARKDOWN_MARK.encode()), re.MULTILINE)


def export_marker(data: bytes) -> Path:
    return home() / "exports" / hashlib.sha256(data).hexdigest()[:32]


def is_unchanged_export(data: bytes) -> bool:
    return export_marker(data).exists()


def is_own_markdown(data: bytes) -> bool:
    return bool(_MARKDOWN_MARK.search(data)) or is_unchanged_export(data)
