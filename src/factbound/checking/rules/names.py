"""A claim may name only what its source names."""

import re
from collections.abc import Iterable, Sequence
from itertools import pairwise

from factbound.checking.quantities import find_quantities
from factbound.checking.rules.dates import MONTHS
from factbound.checking.rules.findings import Objection
from factbound.checking.units import read_unit
from factbound.checking.wording import LOWERED, Word, leans_back, term_set, vocabulary, words

_CALENDAR = {month.lower() for month in MONTHS} | {month[:3].lower() for month in MONTHS}
_NOT_NAMES = _CALENDAR | {"mr", "mrs", "ms", "dr", "prof", "jr", "sr", "inc", "ltd", "tv", "internet"}
_FORMULA = re.compile(r"\b((?:[CHNOS][2-4₂-₄]?){1,3})(?:(?<=[2₂])e|(?<=[2₂])eq)?\b")
# Short forms that no rule of spelling finds, and that tables are full of.
_ALIASES = {
    short: vocabulary(spelt)
    for shorts, spelt in {
        "US American": "American?, United States, (?-i:USA?)",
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


def missing_names(claim: str, evidence: str, elsewhere: frozenset[str] = frozenset()) -> list[str]:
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
    for name in _names(_with_first_name(found, given)):
        absent = [word for word in name if not _is_known(word, terms, spelt, initials)]
        absent = [word for word in absent if not _is_unit_or_alias(word, evidence)]
        abbreviated = len(name) > 1 and "".join(word.lower[0] for word in name) in spelt
        # A first name, a title or a spelt-out acronym adds nothing to a name that the source has.
        partly = name[-1] not in absent and all(word.term in elsewhere for word in absent)
        defined = len(name) == 1 and f"({name[0].text})" in claim
        if absent and not (abbreviated or partly or defined):
            missing.append(" ".join(word.text for word in absent))
    return missing


def check_names(claim: str, evidence: str, elsewhere: frozenset[str]) -> list[Objection]:
    missing = missing_names(claim, evidence, elsewhere)
    return (
        [
            Objection(
                "name",
                f"the source doesn't mention {' or '.join(list(dict.fromkeys(missing))[:3])} here",
                faint=True,
            )
        ]
        if missing
        else []
    )


def check_antecedent(claim: str, context: str, evidence: str) -> list[Objection]:
    """ "It has two moons" is true or false by what the sentence before was about."""
    if not re.match(r"(?:It|Its|He|His|She|Her) (?!(?:is|was|takes|seems) .*\b(?:that|to)\b)", claim):
        return []
    if leans_back(context):  # it names no subject either
        return []
    terms = term_set(evidence)
    named = [word for word in words(context) if word.term and (word.name or _is_subject(word, context))]
    if named and not any(word.term in terms for word in named) and len(term_set(context) & terms) < 2:
        return [
            Objection(
                "name",
                f'"{claim.split()[0]}" would mean {named[0].text}, which the source doesn\'t mention here',
                faint=True,
            )
        ]
    return []


def _is_subject(word: Word, text: str) -> bool:
    """Any word has a capital where it opens a sentence, so the verb must follow."""
    return word.text[0].isupper() and bool(re.match(r" (?:is|was|has|had|\w+ed)\b", text[word.end :]))


def _with_first_name(found: list[Word], given: Sequence[Word]) -> list[Word]:
    """A sentence's first word is a name if the source has another first name in its place."""
    for before, word in (
        pairwise(given) if len(found) > 1 and found[1].name and found[1].start - found[0].end == 1 else ()
    ):
        if (
            word.text == found[1].text
            and before.term
            and before.text[0].isupper()
            and word.start - before.end == 1
        ):
            return [found[0]._replace(name=True), *found[1:]]
    return found


def _names(found: Iterable[Word]) -> list[list[Word]]:
    names: list[list[Word]] = []
    for word in found:
        if word.name and word.term and word.lower not in _NOT_NAMES:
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
