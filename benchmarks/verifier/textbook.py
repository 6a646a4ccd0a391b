"""Real sentences of the astronomy textbook, each with its page."""

import hashlib
import tomllib
from functools import cache
from pathlib import Path

from benchmarks import DATA, workspace
from factbound.core.documents import Document, Span
from factbound.reading import READER_VERSION, read_bytes


@cache
def pages() -> dict[str, Document]:
    """The chapters' pages, by source id."""
    folder = workspace(f"verifier/pages-{READER_VERSION}")
    documents = []
    for path in sorted((DATA / "astronomy" / "docs").glob("*.html")):
        kept = folder / f"{path.stem}.json"
        if not kept.exists():
            kept.write_text(read_bytes(path.read_bytes(), path.name).model_dump_json(), "utf-8")
        documents.append(Document.model_validate_json(kept.read_bytes()))
    return {document.source.id: document for document in documents}


@cache
def sentences() -> list[Span]:
    return [
        span
        for document in pages().values()
        for number, block in enumerate(document.blocks)
        if block.kind == "paragraph" and block.style == "prose" and not block.furniture
        if not document.source.location.startswith("00")
        for span in document.spans_of(number)
        if 9 <= len(span.text.split()) <= 45 and span.text.endswith(".") and "Figure" not in span.text
    ]


def fingerprint(span: Span) -> str:
    """Names a sentence without repeating it."""
    return hashlib.sha256("".join(filter(str.isalpha, span.text)).encode()).hexdigest()[:8]


def rewordings(table: str) -> dict[Span, str]:
    """Model-written rewordings, by the sentence that each rewords."""
    written = tomllib.loads(Path(__file__).with_name("rewordings.toml").read_text("utf-8"))[table]
    return {span: written.pop(fingerprint(span)) for span in sentences() if fingerprint(span) in written}
