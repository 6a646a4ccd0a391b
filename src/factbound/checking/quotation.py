"""A claim that is its source's own sentence needs no model."""

from collections.abc import Iterable

from factbound.checking.evidence import Sources
from factbound.checking.wording import folded, without_marks
from factbound.core.documents import Span

_ENDS = " \"'.。"


def plain(text: str) -> str:
    return folded(without_marks(text)).strip(_ENDS)


def quoted_run(claim: str, starts: Iterable[Span], sources: Sources) -> tuple[Span, ...]:
    """The whole spans that the claim repeats letter for letter. A fragment is no quotation.

    After its first span, a run goes on with another of `starts` or with the source's next sentence.
    """
    wanted, starts = plain(claim), list(starts)
    for first in starts:
        run, rest, span = [], wanted, first
        while (text := plain(span.text)) and rest.startswith(text) and _ends_there(rest, len(text)):
            run.append(span)
            rest = rest[len(text) :].lstrip(_ENDS)
            if not rest:
                return tuple(run)
            following = [sources.beside(span, 1), *(other for other in starts if other.kind != "cell")]
            after = next((other for other in following if other and _opens(rest, other)), None)
            if after is None or span.kind == "cell":
                break
            span = after
    return ()


def _opens(rest: str, span: Span) -> bool:
    return bool(text := plain(span.text)) and rest.startswith(text)


def _ends_there(text: str, place: int) -> bool:
    """Whether the claim's sentence stops where the span does, and doesn't run on."""
    after = text[place : place + 3]
    return (
        not after
        or text[place - 1] in "!?！？"
        or after.lstrip("\"'")[:2].rstrip("\"'") in (". ", ".")
        or after[0] == "。"
    )
