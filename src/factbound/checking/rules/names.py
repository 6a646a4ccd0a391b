"""A claim may name only what its source names."""

from collections.abc import Iterable
from os.path import commonprefix

from factbound.checking.rules.dates import MONTHS
from factbound.checking.rules.findings import Finding
from factbound.checking.wording import Word, term_set, words

_CALENDAR = {month.lower() for month in MONTHS} | {month[:3].lower() for month in MONTHS}
_NOT_NAMES = _CALENDAR | {"mr", "mrs", "ms", "dr", "prof", "jr", "sr", "inc", "ltd"}


def missing_names(claim: str, evidence: str, known: frozenset[str] = frozenset()) -> list[str]:
    """The claim's names that the evidence has in no form: whole, as an adjective, or as initials."""
    terms = term_set(evidence) | known
    given = words(evidence)
    initials = "".join(word.text[0] for word in given if word.text[0].isupper())
    spelt = {word.lower for word in given}
    missing = []
    for name in _names(words(claim)):
        absent = [word for word in name if not _is_known(word, terms, spelt, initials)]
        abbreviated = len(name) > 1 and "".join(word.lower[0] for word in name) in spelt
        if absent and not abbreviated:
            missing.append(" ".join(word.text for word in absent))
    return missing


def check_names(claim: str, evidence: str, known: frozenset[str] = frozenset()) -> list[Finding]:
    missing = missing_names(claim, evidence, known)
    return [Finding("name", f"the source doesn't mention {' or '.join(missing[:3])} here")] if missing else []


def check_roles(claim: str, sentences: Iterable[str]) -> list[Finding]:
    """Two names that have changed places in a sentence that is otherwise the source's."""
    ours = [word for word in words(claim) if word.term]
    for sentence in sentences:
        theirs = [word for word in words(sentence) if word.term]
        for start in range(len(theirs) - len(ours) + 1):
            moved = [(a, b) for a, b in zip(ours, theirs[start:], strict=False) if a.term != b.term]
            if len(moved) == 2 and (moved[0][0].term, moved[0][1].term) == (
                moved[1][1].term,
                moved[1][0].term,
            ):
                (first, was_first), (second, was_second) = moved
                between = claim[first.end : second.start]
                same_link = between == sentence[was_first.end : was_second.start]
                named = first.text[0].isupper() and second.text[0].isupper()
                if named and same_link and between.strip(" ,") not in ("and", "or", ""):
                    return [
                        Finding(
                            "name", f"the source has {first.text} and {second.text} the other way round", True
                        )
                    ]
    return []


def _names(found: Iterable[Word]) -> list[list[Word]]:
    names: list[list[Word]] = []
    for word in found:
        if word.name and word.term and word.lower not in _NOT_NAMES:
            if names and word.start - names[-1][-1].end == 1:
                names[-1].append(word)
            else:
                names.append([word])
    return names


def _is_known(word: Word, terms: frozenset[str], spelt: set[str], initials: str) -> bool:
    if word.term in terms or word.lower in spelt or (word.text.isupper() and word.text in initials):
        return True
    # Mars and Martian, China and Chinese.
    adjective = ("an", "ans", "ese", "ish", "ic", "i")
    return any(
        len(commonprefix([word.lower, other])) >= max(3, min(len(word.lower), len(other)) - 2)
        and word.lower.endswith(adjective) != other.endswith(adjective)
        for other in spelt
        if other[:3] == word.lower[:3]
    )
