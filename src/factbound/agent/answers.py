"""A short answer, exactly as `factbound ask --json` prints it."""

from typing import Literal

from pydantic import BaseModel

from factbound.core.claims import Claim
from factbound.core.documents import Document, Paragraph, Source, Span, TableExcerpt, Unread
from factbound.core.report import Status, Usage


class Excerpt(BaseModel):
    """A passage, or a picture's caption, in the source's own words."""

    text: str
    source: str
    location: str
    page: int | None = None
    context: str = ""  # its heading, and any lead-in or notice that changes its meaning
    image: str | None = None  # the picture's location in the source, where it has one
    score: float
    spans: list[str] = []
    block: int | None = None  # of a picture
    table: TableExcerpt | None = None  # `text`, where that is rows of a table


class Answer(BaseModel):
    format: Literal[1] = 1
    question: str
    status: Status
    answer: str = ""  # the claims, joined
    model: str | None = None
    claims: list[Claim] = []
    removed: list[Claim] = []  # what the model wrote and the sources don't state
    passages: list[Excerpt] = []  # the best ones, unless a model answered
    pictures: list[Excerpt] = []
    sources: list[Source] = []
    notes: list[str] = []
    searched: list[str] = []
    unread: list[Unread] = []
    usage: Usage = Usage()


def defined_term(span: Span, document: Document) -> str:
    """Empty unless the span begins a definition."""
    block = document.blocks[span.block]
    defines = isinstance(block, Paragraph) and block.style == "definition" and not block.furniture
    return span.headings[-1] if defines and span.headings and span.place == 0 else ""


def definition(span: Span, document: Document) -> str:
    term = defined_term(span, document)
    english = document.source.language == "en"
    return f"The term {term} means {span.text.rstrip('.')}." if english else f"{term}: {span.text}"
