"""Claims, their verdicts, and the evidence that they cite."""

from enum import StrEnum
from typing import Literal

from pydantic import BaseModel

from factbound.core.documents import Box, Document, Span, Table
from factbound.core.values import Value


class Verdict(StrEnum):
    SUPPORTED = "supported"
    ANALYSIS = "analysis"
    FRAMING = "framing"
    READ_FROM_IMAGE = "read_from_image"
    CONTRADICTED = "contradicted"
    UNSUPPORTED = "unsupported"
    UNCHECKED = "unchecked"

    @property
    def refused(self) -> bool:
        return self in (Verdict.CONTRADICTED, Verdict.UNSUPPORTED)


class Evidence(BaseModel, frozen=True):
    """One span as a reader sees it: `quote` is the source's own text, between `before` and `after`."""

    source: str
    quote: str
    span: str
    page: int | None = None
    heading: str = ""
    anchor: str | None = None
    before: str = ""
    after: str = ""
    row_label: str = ""
    column_label: str = ""
    lead_in: str = ""
    row_group: str = ""
    value: Value | None = None
    boxes: tuple[Box, ...] = ()


class Claim(BaseModel):
    """One sentence of a report, in plain text."""

    id: str
    section: str
    text: str
    verdict: Verdict
    evidence: list[Evidence] = []
    premises: list[str] = []  # ids of the claims that an analysis follows from
    workings: list[str] = []  # the sums behind an analysis's new numbers, which code recomputed
    emphasis: str = ""  # a stretch of `text` that is shown in bold
    code: list[str] = []  # names in `text` that are shown as code
    maths: list[str] = []  # stretches of `text` in LaTeX, which are typeset
    quoted: bool = False  # the text is the source's own
    reason: str = ""
    figure: str | None = None  # the picture that it was read from
    confirmations: int = 1  # independent sources that state it
    disputed_by: list[Evidence] = []
    edited: Literal["", "itself", "premise"] = ""  # by the user: its words, or those that it fell with


CONTEXT_SENTENCES = 2


def cite(span: Span, document: Document) -> Evidence:
    block = document.blocks[span.block]
    before = after = ""
    if not isinstance(block, Table):
        start, end = block.sentences[span.place]
        around = block.sentences[max(span.place - CONTEXT_SENTENCES, 0) : span.place + CONTEXT_SENTENCES + 1]
        before, after = block.text[around[0][0] : start], block.text[end : around[-1][1]]
    return Evidence(
        source=span.source,
        quote=span.text,
        span=span.id,
        page=span.page,
        heading=span.headings[-1] if span.headings else "",
        anchor=block.anchor,
        before=before,
        after=after,
        row_label=span.row_label,
        column_label=span.column_label,
        lead_in=span.lead_in,
        row_group=span.row_group,
        value=span.value,
        boxes=span.boxes,
    )
