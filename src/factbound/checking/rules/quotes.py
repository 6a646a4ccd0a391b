"""Words between quotation marks must be the source's own."""

import re

from factbound.checking.rules.findings import Finding
from factbound.checking.wording import folded, length, shortened

QUOTED_WORDS = 3  # fewer are a term or a nickname
_QUOTED = re.compile(
    r"[\"“„«「]([^\"“”„«»「」]+)[\"”“»」]|(?<!\w)['‘]((?:[^'‘’]|(?<=\w)['’](?=\w))+)['’](?!\w)"
)
_OMISSION = re.compile(r"\.\s?\.\s?\.|…|\[[^\]]*\]")


def check_quotes(claim: str, evidence: str) -> list[Finding]:
    source = _letters(evidence)
    findings = []
    for found in _QUOTED.finditer(claim):
        quote, place = found[1] or found[2], 0
        for piece in _OMISSION.split(quote) if length(quote) >= QUOTED_WORDS else ():
            if (place := source.find(_letters(piece), place)) < 0:
                reason = f'the source doesn\'t have the quoted words "{shortened(quote, 80)}"'
                title = 2 * sum(word[0].isupper() for word in quote.split()) > len(quote.split())
                findings.append(Finding("quotation", reason, binding=not title, faint=title))
                break
    return findings


def _letters(text: str) -> str:
    return re.sub(r"[\W_]+", "", folded(text))
