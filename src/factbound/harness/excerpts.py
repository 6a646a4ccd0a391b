"""Code and formulas in a draft, compared with those of the sources."""

import re
from collections.abc import Sequence

from factbound.checking import Judgement
from factbound.core.claims import Verdict
from factbound.core.documents import Span

OMITTED = "…"
_PROMPT = re.compile(r"^\s*(?:>>>|\.\.\.|\$) ")
_OMISSION = re.compile(r"(?:#|//)?(?:\.\.\.|…)")
_TOKEN = re.compile(r"[\w.]*\w|\S")
_SPACING = re.compile(r"\\(?:left|right|displaystyle|quad|[,;! ])|[\s$]|[.,]\s*$")


def check_code(code: str, cited: Sequence[Span], pool: Sequence[Span]) -> tuple[str, Judgement]:
    """The code as its source writes it, and its judgement. Lines may be left out, but not changed."""
    wanted = [line for line in code.splitlines() if _bare(line) and not _OMISSION.fullmatch(_bare(line))]
    unmatched = wanted[:1]
    for spans in (cited, pool):
        for source in dict.fromkeys(span.source for span in spans):
            own = sorted(span for span in spans if span.source == source)
            lines = [(line, span) for span in own for line in span.text.splitlines()]
            places = _places(list(map(_bare, wanted)), [_bare(line) for line, _ in lines])
            if wanted and len(places) == len(wanted):
                return _excerpt([line for line, _ in lines], places), _copied([lines[n][1] for n in places])
            unmatched = max(unmatched, wanted[: len(places) + 1], key=len)
        # A command may stand within a sentence.
        for span in spans:
            if wanted and "\n" not in span.text and _tokens(code) in _tokens(span.text):
                return code, _copied([span])
    reason = f"No source has this line at this point of the code: {''.join(unmatched[-1:]).strip()}"
    return code, Judgement(Verdict.UNSUPPORTED, 0, reason, tuple(cited))


def copied_formula(latex: str, spans: Sequence[Span]) -> Judgement | None:
    """The judgement of a formula that a source writes in the same way. Any other needs the checker."""
    same = (span for span in spans if _SPACING.sub("", span.text) == _SPACING.sub("", latex))
    return next((_copied([span]) for span in same), None)


def _copied(spans: Sequence[Span]) -> Judgement:
    return Judgement(Verdict.SUPPORTED, 1, "It is copied from its source.", tuple(dict.fromkeys(spans)))


def _bare(line: str) -> str:
    return "".join(_PROMPT.sub("", line).split())


def _tokens(text: str) -> str:
    return f" {' '.join(_TOKEN.findall(_PROMPT.sub('', text)))} "


def _places(wanted: Sequence[str], lines: Sequence[str]) -> list[int]:
    """Where the wanted lines stand, in order and as close together as can be; or as many as do."""
    best: list[int] = []
    for start in (number for number, line in enumerate(lines) if wanted and line == wanted[0]):
        places = [start]
        for line in wanted[1:]:
            if line not in lines[places[-1] + 1 :]:
                break
            places.append(lines.index(line, places[-1] + 1))
        if not best or (len(places), start - places[-1]) > (len(best), best[0] - best[-1]):
            best = places
    return best


def _excerpt(lines: Sequence[str], places: Sequence[int]) -> str:
    shown: list[str] = []
    for before, place in zip([places[0] - 1, *places], places, strict=False):
        skipped = lines[before + 1 : place]
        shown += [*([OMITTED] if any(map(str.strip, skipped)) else skipped), lines[place]]
    return "\n".join(shown)
