"""Whether a heading or transition asserts anything."""

import re
from functools import lru_cache

from factbound.checking.probes import is_clause
from factbound.checking.quantities import find_quantities
from factbound.checking.wording import length, vocabulary
from factbound.core.errors import FactboundError

HEADING_WORDS = 16
_ASKS = re.compile(r"\W*(?:why|how|what|when|where|who|which|whether)\b", re.IGNORECASE)
_SIGNPOST = vocabulary(
    "(?:this|the next|the following|the previous|the last) (?:section|report|part|table|figure|chart)s? "
    "(?:(?:compar|describ|examin|explor|outlin|summari[sz]|introduc|giv)es?|(?:cover|review|list|present"
    "|show|explain|consider|look|turn|set)s?|discuss(?:es)?), "
    "(?:we|let us|let['’]s) (?:now |first |next |then )?(?:turn|look|consider|begin|examine|review|compare), "
    "^see, consider, turning to, the (?:next |first |other )?question is"
)
_EMBEDS = re.compile(r"\b(?:that|which|because|since|given|to be)\b|[:;—] *\w")
# "The main risks are:" says nothing until an item completes it, and each item is read with it.
_UNFINISHED = re.compile(r"\b(?:is|are|was|were|includ(?:e[sd]?|ing)|follows|following(?: \w+)?|below):$")


def asserts(text: str, language: str = "en") -> bool:
    """Errs towards yes, after which the text is checked like any other claim."""
    if any(
        each.kind == "amount" and (each.unit.name or each.scale > 1 or each.value > 12)
        for each in find_quantities(text)
    ):
        return True
    if text.endswith(("?", "？", "؟")):
        return bool(re.search(r"[.!] |[。！]", text))
    if text.rstrip("\"”'’) ").endswith((".", "!", "。", "！")):
        signpost = _SIGNPOST.search(text)
        if not signpost or length(text[: signpost.start()]) > 2 or _EMBEDS.search(text):
            return True
        return any(_is_clause(part) for part in text[signpost.end() :].rstrip(".").split(", "))
    if length(text) > HEADING_WORDS:
        return True
    if language.partition("-")[0] != "en":
        return False
    if _UNFINISHED.search(text):
        return any(_is_clause(part) for part in re.split(r"[,;] ", text)[:-1])
    return any(_is_clause(part) for part in re.split(r": | [—–-] ", text.rstrip(":：")))


@lru_cache(maxsize=4096)
def _is_clause(text: str) -> bool:
    if _ASKS.match(text) or length(text) < 2:
        return False
    try:
        return is_clause(text)
    except FactboundError:
        return True
