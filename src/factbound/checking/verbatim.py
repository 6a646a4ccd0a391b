"""Code and formulas, which no entailment model can read: they are compared letter for letter."""

import re
import unicodedata
from collections.abc import Sequence
from itertools import chain

from factbound.checking.statements import Judgement
from factbound.checking.wording import shortened
from factbound.core.claims import Verdict
from factbound.core.documents import Span

_RAISED = re.compile("[⁰¹²³⁴-⁹⁻]+")
_LAYOUT = re.compile(r"\\(?:left|right|mathrm|text|cdot|times|[,;!\[\]()])|[${}·×]")
_NUMBER = re.compile(r"\d+(?:\.\d+)?")
# Within a sentence, no further term may stand before or after a formula.
_STARTS = r"(?<![\w^+*/=-])(?<![\d^+*/=-] )"
_ENDS = r"(?= ?(?:$|\n|[,;:)]|\.(?!\d))| [a-z]{2,} )"


def judge_verbatim(text: str, spans: Sequence[Span]) -> Judgement:
    """Supported if a span has it, contradicted if one has the equation with other numbers, else unchecked."""
    wanted = _plain(text).rstrip("., ")
    texts = {span: _plain(span.text) for span in spans}
    same = re.compile(_STARTS + _spaced(wanted) + _ENDS)
    if wanted and (span := next((span for span in spans if same.search(texts[span])), None)):
        return Judgement(Verdict.SUPPORTED, 1, "it is the source's own text", (span,), quoted=True)
    alike = re.compile(
        _STARTS + rf"\s*({_NUMBER.pattern})\s*".join(map(_spaced, _NUMBER.split(wanted))) + _ENDS
    )
    # "x = 3" may be another example's x; an equation between symbols holds or doesn't.
    for span in spans if re.fullmatch(r".+=.*[^\W\d].*", wanted) and "(" not in wanted else ():
        if found := alike.search(texts[span]):
            corrected = "".join(chain(*zip(_NUMBER.split(text), (*found.groups(), ""), strict=False)))
            correction = corrected if _NUMBER.findall(text) == _NUMBER.findall(wanted) else ""
            reason = f'the source has "{shortened(span.text)}"'
            return Judgement(Verdict.CONTRADICTED, 0, reason, (span,), correction=correction)
    reason = "code and formulas are only compared letter for letter, and no source has this"
    return Judgement(Verdict.UNCHECKED, 0.5, reason)


def _plain(text: str) -> str:
    text = _LAYOUT.sub("", unicodedata.normalize("NFKC", _RAISED.sub(r"^\g<0>", text)))
    return re.sub(r"[^\S\n]+", " ", text).replace("−", "-").strip()


def _spaced(text: str) -> str:
    """A pattern for the text with any spacing."""
    return r"\s*".join(map(re.escape, "".join(text.split())))
