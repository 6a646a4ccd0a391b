"""Whether a heading or transition asserts anything."""

import re

from factbound.checking.quantities import find_quantities
from factbound.checking.wording import length, vocabulary, words

HEADING_WORDS = 16
_ASKS = re.compile(r"\W*(?:why|how|what|when|where|who|which|whether)\b", re.IGNORECASE)
_AUXILIARIES = (
    "is, are, was, were, has, have, had, do, does, did, will, would, can, cannot, could, must, should, "
    "might, not, never, exists?, \\w+n['’]t"
)
_HEADLINE_VERBS = (
    "(?:caus|cur|prov|reduc|increas|rais|improv|driv|mak|los|doubl|halv|sav|creat|produc|replac|damag"
    "|ris)es?, (?:prevent|kill|lower|boost|beat|harm|lead|show|contain|hold|host|lack|fail|fall|outperform"
    "|threaten|destroy|win|confirm|reveal|explain|keep|remain|exceed|support|orbit|protect|trigger|bring"
    "|grow|shrink|cut|hit)s?, lost, fell, rose, grew, won, led, made, took, became, began, found, held, "
    "broke, drove, shrank, went, came"
)
_AUXILIARY = vocabulary(_AUXILIARIES)
_VERB = vocabulary(f"{_HEADLINE_VERBS}, [a-z]{{3,}}ed")
_LINKING_WORDS = "of and or the a an in on for to with by from at as its their vs versus"
_LINKS = frozenset(_LINKING_WORDS.split())
_SIGNPOST = vocabulary(
    "(?:this|the next|the following|the previous|the last) (?:section|report|part|table|figure|chart)s?, "
    "(?:we|let us|let['’]s) (?:now |first |next |then )?(?:turn|look|consider|begin|examine|review|compare), "
    "consider, turning to, what follows, as follows, below, the (?:next |first |other )?question"
)
_EMBEDS = re.compile(r"\b(?:that|which|because|since|given)\b|[:;—] *\w")


def asserts(text: str, language: str = "en") -> bool:
    """Errs towards yes, after which the text is checked like any other claim."""
    if any(
        each.kind == "amount" and (each.unit.name or each.scale > 1 or each.value > 12)
        for each in find_quantities(text)
    ):
        return True
    sentence = text.rstrip("\"”'’) ").endswith((".", "!", "。", "！"))
    if language != "en":
        return sentence or (length(text) > HEADING_WORDS and not text.endswith(("?", "？", "؟")))
    if text.endswith("?"):
        return bool(re.search(r"[.!] ", text))
    if sentence:
        signpost = _SIGNPOST.search(text)
        signposted = signpost and length(text[: signpost.start()]) <= 2 and not _EMBEDS.search(text)
        return not signposted or bool(re.search(r", .*\b(?:is|are|was|were|has|had)\b", text))
    return length(text) > HEADING_WORDS or any(map(_is_clause, re.split(r": | [—–-] ", text)))


def _is_clause(text: str) -> bool:
    if _ASKS.match(text):
        return False
    found = [word.lower for word in words(text)]
    # "Causes of the crash" and "Water lost to space" name things; "Tariffs caused the crash" says one.
    return any(
        _AUXILIARY.fullmatch(word)
        or (
            _VERB.fullmatch(word)
            and before not in _LINKS
            and after not in _LINKS - {"the", "a", "an", "its", "their"}
        )
        for before, word, after in zip(found, found[1:], [*found[2:], "of"], strict=False)
    )
