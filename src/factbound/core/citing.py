"""Spans turned into the evidence that a reader is shown."""

from factbound.core.claims import Evidence
from factbound.core.documents import Document, Span, Table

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
