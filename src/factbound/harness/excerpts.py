"""Code and formulas in a draft, compared with those of the sources."""

import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import accumulate
from typing import NamedTuple

from factbound.checking import Judgement
from factbound.core.claims import Verdict
from factbound.core.documents import Document, Paragraph, Span

OMITTED = "…"
_PROMPT = re.compile(r"^\s*(?:>>>|\.\.\.|\$) ")
_OMISSION = re.compile(r"(?:#|//)?(?:\.\.\.|…)")
_CLOSING = re.compile(r"[)\]}][)\]},;]*")
_SPACING = re.compile(r"\\(?:left|right|displaystyle|quad|[,;! ])|[\s$]|[.,]\s*$")


class _Piece(NamedTuple):
    """What is copied whole or not at all: a line, or a word of code that has lost its line breaks."""

    text: str
    span: Span
    is_word: bool = False


def check_code(
    code: str, cited: Sequence[Span], pool: Sequence[Span], documents: Mapping[str, Document]
) -> tuple[str, Judgement]:
    """The code as its source writes it, and its judgement. Lines may be left out, but not changed."""
    wanted = [line for line in code.splitlines() if _bare(line) and not _OMISSION.fullmatch(_bare(line))]
    reached = 0
    for spans, by_words in ((cited, False), (pool, False), (cited, True)) if wanted else ():
        for source in dict.fromkeys(span.source for span in spans):
            own = sorted({span for span in spans if span.source == source}, key=lambda span: span[:3])
            pieces = list(_pieces(own, by_words, documents))
            places = _places(list(map(_bare, wanted)), [_bare(piece.text) for piece in pieces])
            if len(places) == len(wanted):
                copied = [pieces[number].span for place in places for number in place]
                return _excerpt(pieces, places, wanted), _copied(copied)
            reached = max(reached, len(places))
    if len(wanted) == 1:  # A command may stand within a sentence.
        command = re.escape(" ".join(_PROMPT.sub("", wanted[0]).split()))
        for span in (*cited, *pool):
            if "\n" not in span.text and re.search(rf"(?<![\w.]){command}(?!\.?\w)", span.text):
                return wanted[0], _copied([span])
    reason = f"No source has this line at this point of the code: {''.join(wanted[reached:][:1]).strip()}"
    return code, Judgement(Verdict.UNSUPPORTED, 0, reason, tuple(cited))


def copied_formula(latex: str, spans: Sequence[Span]) -> Judgement | None:
    """The judgement of a formula that a source writes in the same way. Any other needs the checker."""
    same = (span for span in spans if _SPACING.sub("", span.text) == _SPACING.sub("", latex))
    return next((_copied([span]) for span in same), None)


def _copied(spans: Sequence[Span]) -> Judgement:
    return Judgement(Verdict.SUPPORTED, 1, "It is copied from its source.", tuple(dict.fromkeys(spans)))


def _bare(line: str) -> str:
    return "".join(_PROMPT.sub("", line).split()).removesuffix("\\")


def _pieces(spans: Sequence[Span], by_words: bool, documents: Mapping[str, Document]) -> Iterator[_Piece]:
    for before, span in zip([None, *spans], spans, strict=False):
        if before and (span.block, span.place) != (before.block, before.place + 1):
            yield _Piece("" if (span.block, span.place) == (before.block + 1, 0) else OMITTED, span)
        flat = by_words and "\n" not in span.text
        texts = span.text.split() if flat else (_indentation(span, documents) + span.text).split("\n")
        yield from (_Piece(text, span, flat) for text in texts)


def _indentation(span: Span, documents: Mapping[str, Document]) -> str:
    """Of its first line, which a span's text leaves out."""
    block = documents[span.source].blocks[span.block] if span.source in documents else None
    if not isinstance(block, Paragraph) or block.style != "code":
        return ""
    before = block.text[: block.sentences[span.place][0]].rpartition("\n")[2]
    return before if before.isspace() else ""


def _places(wanted: Sequence[str], pieces: Sequence[str]) -> list[range]:
    """The pieces of each wanted line, in order and as close together as can be; or of as many as stand."""
    text, offsets = "".join(pieces), [0, *accumulate(map(len, pieces))]
    edges = {offset: number for number, offset in enumerate(offsets)}

    def follow(at: int) -> list[range]:
        places: list[range] = []
        taken = edges[at]
        for line in wanted:
            start = text.find(line, at) if at in edges else -1
            while start >= 0 and not (start in edges and start + len(line) in edges):
                start = text.find(line, start + 1)
            if start < 0 or (start > at and not places):
                start = at if text.startswith(line, at) else -1  # It is a part of a longer line.
            if start < 0 and places and at in edges and _CLOSING.fullmatch(line):
                places.append(range(0))  # A bracket that only closes the excerpt is left out.
                continue
            if start < 0:
                break
            at, first = start + len(line), edges.get(start, taken)
            taken = next(number for number in range(first, len(offsets)) if offsets[number] >= at)
            places.append(range(first, taken))
        return places if at in edges else places[:-1]

    def merit(places: list[range]) -> tuple[int, int, int]:
        spread = max(place.stop for place in places) - places[0].start if places else 0
        return len(places), sum(map(bool, places)), -spread

    return max((follow(at) for at in edges if text.startswith(wanted[0], at)), key=merit, default=[])


def _excerpt(pieces: Sequence[_Piece], places: Sequence[range], wanted: Sequence[str]) -> str:
    """The source's text, with each omission marked. Only flattened code takes the writer's line breaks."""
    shown: list[str] = []
    done = places[0].start
    for place, line in ((place, line) for place, line in zip(places, wanted, strict=True) if place):
        own, skipped = pieces[place.start : place.stop], [piece.text for piece in pieces[done : place.start]]
        shown += [OMITTED] if any(map(str.strip, skipped)) else skipped
        if any(piece.is_word for piece in own):
            indent = line[: len(line) - len(line.lstrip())]
            shown.append(indent + " ".join(piece.text.strip() for piece in own if piece.text))
        else:
            shown += [piece.text for piece in own]
        done = place.stop
    margin = min(len(line) - len(line.lstrip()) for line in shown if line.strip() not in ("", OMITTED))
    return "\n".join(line if line == OMITTED else line[margin:] for line in shown)
