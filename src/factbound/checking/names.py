"""The names in a claim that its evidence lacks."""

import re
from collections.abc import Iterable

from factbound.checking.dates import MONTHS, NO_PERIOD, period_in
from factbound.checking.quantities import find_quantities
from factbound.checking.units import read_unit
from factbound.checking.wording import LOWERED, Word, term_set, vocabulary, words

_CALENDAR = {month.lower() for month in MONTHS} | {month[:3].lower() for month in MONTHS}
_NOT_NAMES = _CALENDAR | {"mr", "mrs", "ms", "dr", "prof", "jr", "sr", "inc", "ltd", "tv", "internet"}
_FORMULA = re.compile(r"\b((?:[CHNOS][2-4₂-₄]?){1,3})(?:(?<=[2₂])e|(?<=[2₂])eq)?\b")
# Names that a text can imply without having them, as China implies "Asian".
_REGIONAL = re.compile(r"West|East|North|South|Asia|Europe|Africa|[A-Z][a-z]+(?:ian|ean|can|ese|ish|ern)s?")
# Short forms that no rule of spelling finds, and that tables are full of.
_ALIASES = {
    short: vocabulary(spelt)
    for shorts, spelt in {
        "US American Americans": "American?, United States, (?-i:USA?)",
        "UK British": "Britain, British, United Kingdom, (?-i:UK)",
        "Sun": "sun\\w+, solar",
        "Moon": "lunar",
        "CO2": "carbon.dioxide",
        "H2O": "water",
        "CH4": "methane",
        "NH3": "ammonia",
        "H2": "hydrogen",
        "N2": "nitrogen",
        "O2": "oxygen",
        "O3": "ozone",
    }.items()
    for short in shorts.split()
}


def missing_names(claim: str, evidence: str, regions: bool = True) -> list[str]:
    """The claim's names that the evidence has in no form: whole, as an adjective, or as initials."""
    if not any(word.name for word in words(claim)):
        return []
    claim, evidence = (
        _FORMULA.sub(lambda found: found[1].translate(LOWERED), text) for text in (claim, evidence)
    )
    terms = term_set(evidence)
    given = words(evidence)
    initials = "".join(word.text[0] for word in given if word.text[0].isupper())
    spelt = {word.lower for word in given}
    missing = []
    units = [each for each in find_quantities(claim) if each.unit.name]
    found = [word for word in words(claim) if not any(each.start <= word.start < each.end for each in units)]
    for name in _names(found):
        absent = [word for word in name if not _is_known(word, terms, spelt, initials)]
        absent = [word for word in absent if not _is_unit_or_alias(word, evidence)]
        abbreviated = len(name) > 1 and "".join(word.lower[0] for word in name) in spelt
        # A first name or a title adds nothing to a name that the source has.
        partly = name[-1] not in absent or (not regions and _REGIONAL.fullmatch(name[-1].text))
        defined = len(name) == 1 and f"({name[0].text})" in claim
        if absent and not (abbreviated or partly or defined):
            missing.append(" ".join(word.text for word in absent))
    return missing


def antecedent_of(claim: str, context: str) -> str:
    """The name that opens the sentence before, where the claim opens with a pronoun for it."""
    if not re.match(r"(?:It|Its|He|His|She|Her) (?!(?:is|was|takes|seems) .*\b(?:that|to)\b)", claim):
        return ""
    # Any word has a capital where it opens a sentence, so the verb must follow.
    subject = re.match(r"((?:The )?(?:[A-Z][\w-]+ )+)(?:is|was|has|had|\w+ed)\b", context)
    return subject[1].strip() if subject and term_set(subject[1]) else ""


def _names(found: Iterable[Word]) -> list[list[Word]]:
    names: list[list[Word]] = []
    for word in found:
        if word.name and word.term and word.lower not in _NOT_NAMES and period_in(word.text) == NO_PERIOD:
            if names and word.start - names[-1][-1].end == 1:
                names[-1].append(word)
            else:
                names.append([word])
    return names


def _is_unit_or_alias(word: Word, evidence: str) -> bool:
    if word.text in _ALIASES:
        return bool(_ALIASES[word.text].search(evidence))
    return not word.text.istitle() and read_unit(word.text)[1] == len(word.text)  # as in "(per MWh)"


def _is_known(word: Word, terms: frozenset[str], spelt: set[str], initials: str) -> bool:
    if word.term in terms or word.lower in spelt or (word.text.isupper() and word.text in initials):
        return True
    # Mars and Martian, China and Chinese.
    adjective = ("an", "ans", "ese", "ish", "ic", "i")
    return any(
        other.startswith(word.lower[: max(3, min(len(word.lower), len(other)) - 2)])
        and word.lower.endswith(adjective) != other.endswith(adjective)
        for other in spelt
        if other[:3] == word.lower[:3]
    )
