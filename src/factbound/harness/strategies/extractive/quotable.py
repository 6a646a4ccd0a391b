"""Which sentences can be lifted out of their source and still be understood."""

import re
from collections.abc import Iterator, Sequence
from itertools import zip_longest

from factbound.checking.anaphora import leans_on_previous, may_lean_on_previous, points_elsewhere
from factbound.core.documents import Document, Paragraph, Span, Table
from factbound.harness.evidence import Finding
from factbound.models.prompts import count_tokens
from factbound.retrieval.english import is_english

MIN_TOKENS, SHORT_TOKENS, MAX_TOKENS = 6, 22, 130

_WHOLE_SENTENCE = re.compile(r"[.!。！।۔][\"'”’»)）\]]*\s*(?:\[\d+\])*$")
_MID_SENTENCE = re.compile(r"[a-z]+,?\s")
_ADDRESSES_READER = re.compile(r"\b(?:[Ww]e|[Yy]ou|us)\b")
# A footnote, a note under a table, or an author's address.
_NOTE = re.compile(r"^(?:[*†‡§¶⁰¹²³⁴-⁹]|(?:Sources?|Notes?|Abbreviations?):)|\w@\w+\.\w")
_NUMBERED_NOTE = re.compile(r"_* ?\(\w\) ")
_SIGNATURE = re.compile(r"\w[(\[_=]|\w\.[a-z_]\w|^-|^[a-z_]+$|^\S*[a-z][A-Z]\S*$|^(?:class|exception) ")


def is_quotable(span: Span, shortest: int = MIN_TOKENS) -> bool:
    text = span.text
    return (
        span.kind != "cell"
        and shortest <= count_tokens(text) <= MAX_TOKENS
        and bool(_WHOLE_SENTENCE.search(text) or (span.lead_in and text.endswith(";")))
        and text.count("(") == text.count(")")
        and text.count("“") == text.count("”")
        and not points_elsewhere(text)
    )


def quotable_runs(document: Document, block: int, longest: int) -> Iterator[tuple[Span, ...]]:
    """The unbroken runs of a paragraph's sentences that start on their own feet."""
    paragraph = document.blocks[block]
    if not isinstance(paragraph, Paragraph) or paragraph.furniture or paragraph.style in ("code", "formula"):
        return
    if paragraph.page and (_NOTE.search(paragraph.text) or _is_note_to_table(document, block)):
        return
    run: list[Span] = []
    for span in document.spans_of(block):
        quotable = is_quotable(span, shortest=1 if run else MIN_TOKENS)
        leans = leans_on_previous(span.text) or bool(_MID_SENTENCE.match(span.text))
        if run and (not quotable or (len(run) >= longest and not leans)):
            yield tuple(run)
            run = []
        if quotable and (run or not leans):
            run.append(span)
    if run:
        yield tuple(run)


def _is_note_to_table(document: Document, block: int) -> bool:
    """Under a table, "(1) Includes leases" is about a cell. Elsewhere it would be a clause or a step."""
    for number in range(block, -1, -1):
        above = document.blocks[number]
        if not (isinstance(above, Paragraph) and _NUMBERED_NOTE.match(above.text)):
            return number < block and isinstance(above, Table)
    return False


def in_turns(queues: Sequence[Sequence[tuple[Span, ...]]]) -> list[Finding]:
    """The first run of each queue, then the second, and so on, with scores that keep that order."""
    runs = dict.fromkeys(run for turn in zip_longest(*queues) for run in turn if run)
    return [Finding(run, 1 - place / 1000) for place, run in enumerate(runs)]


def readability(run: Sequence[Span], document: Document, language: str) -> float:
    """From 0 to 1: how well a run is likely to read apart from its source."""
    first = run[0]
    block = document.blocks[first.block]
    listed = isinstance(block, Paragraph) and block.style == "list_item"
    factor = 0.7 if listed else 1.0
    if first.headings and is_signature(first.headings[-1]):
        factor *= 0.65  # "Return the result" is about a name that the quotation leaves behind.
    if document.source.language == language and is_untranslated(first, language):
        factor *= 0.3  # A translated book keeps some paragraphs in English.
    if len(run) == 1:
        factor *= 0.85 if count_tokens(first.text) > SHORT_TOKENS or not (first.place or listed) else 0.6
    if first.text.startswith(("“", '"')) and not first.place:
        factor *= 0.6  # someone else's words, whose speaker the quotation leaves behind
    if first.place and may_lean_on_previous(first.text):
        factor *= 0.7
    return factor * (0.9 if _ADDRESSES_READER.search(first.text) else 1)


def is_untranslated(span: Span, language: str) -> bool:
    return language != "en" and is_english(span.text)


def is_signature(heading: str) -> bool:
    """Whether a heading is the name of a function or an option, as in a reference manual."""
    return bool(_SIGNATURE.search(heading))
