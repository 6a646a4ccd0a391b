"""A term is the heading of its definition: only together do they make a sentence that can be checked."""

from factbound.core.documents import Document, Paragraph, Span


def defined_term(span: Span, document: Document) -> str:
    """Empty unless the span begins a definition."""
    block = document.blocks[span.block]
    defines = isinstance(block, Paragraph) and block.style == "definition" and not block.furniture
    return span.headings[-1] if defines and span.headings and span.place == 0 else ""


def definition(span: Span, document: Document) -> str:
    term = defined_term(span, document)
    english = document.source.language == "en"
    return f"The term {term} means {span.text.rstrip('.')}." if english else f"{term}: {span.text}"
