"""A claim may not reach further than its source: from some to all, or from sequence to cause."""

from collections.abc import Sequence

from factbound.checking.numerals import CARDINALS
from factbound.checking.rules.findings import Finding
from factbound.checking.wording import term_set, vocabulary

_COUNT = "|".join(CARDINALS)  # "all three" counts what was named, and generalises nothing
UNIVERSAL = vocabulary(
    f"(?<!at )(?<!in )(?<!after )all(?! (?:{_COUNT})\\b), every\\w*, always, entirely, completely, invariably"
)
_WHOLE = vocabulary(
    "all, every\\w*, each, any\\w*, always, entire\\w*, complete\\w*, whole, both, total\\w*, never"
)
PARTIAL = vocabulary(
    "some, many, most(?:ly)?, several, few, often, usually, sometimes, generally, partly, largely"
)
_CAUSES = vocabulary(
    "caus(?:ed|ing), (?<!\\ba )(?<!the )(?<!single )(?<!one )(?<!main )(?<!both )causes?(?! of| for), "
    "(?:led|leads?|leading) to, result(?:s|ed|ing)? (?:in|from), "
    "trigger(?:s|ed)?, because of, due to(?! be), owing to, as a result of, brought about, responsible for, "
    "to blame"
)
_EXPLAINS = vocabulary(
    "caus\\w+, because, since, so, thus, hence, therefore, consequen\\w+, result\\w*, due, owing, thanks, "
    "why, reasons?, lead\\w*, led, trigger\\w*, dr[io]ve\\w*, produc\\w+, creat\\w+, mak(?:es?|ing), made, "
    "effects?, responsible, blame\\w*, bring\\w*, brought, forc\\w+, induc\\w+, explain\\w*, attribut\\w+, "
    "contribut\\w+, prompt\\w*, spark\\w*, stem\\w*, aris\\w+, g[ai]ve\\w* rise, allow\\w*, enabl\\w+, "
    "prevent\\w*, generat\\w+, keep\\w*, kept, leav\\w+, left, depend\\w*, account\\w* for, by \\w+ing, "
    "\\w+ed by"
)


def check_scope(claim: str, evidence: str) -> list[Finding]:
    universal, partial = UNIVERSAL.search(claim), PARTIAL.findall(evidence)
    dropped = [word for word in partial if word.lower() not in claim.lower().split()]
    if universal and dropped and len(_WHOLE.findall(claim)) > len(_WHOLE.findall(evidence)):
        return [Finding("scope", f'the source says "{dropped[0].lower()}", not "{universal[0].lower()}"')]
    return []


def check_cause(claim: str, evidence: str) -> list[Finding]:
    if (cause := _CAUSES.search(claim)) and not _EXPLAINS.search(evidence):
        return [Finding("cause", f'"{cause[0]}" states a cause, and its evidence states none', faint=True)]
    return []


def links_cause(claim: str, premises: Sequence[str]) -> bool:
    """Whether one premise speaks of both cause and effect, or two link them through a third thing."""
    sides = [_things(side) for side in _CAUSES.split(claim, maxsplit=1)]
    before, after = sides[0] - sides[-1], sides[-1] - sides[0]
    given = list(map(_things, premises))
    return any(
        first is second or first & second - before - after
        for first in given
        for second in given
        if first & before and second & after
    )


def _things(text: str) -> frozenset[str]:
    return frozenset(filter(str.isalpha, term_set(text)))
