"""The words of a sentence, as the rules compare them."""

import re
import unicodedata
from functools import lru_cache
from typing import NamedTuple

from factbound.reading.language import detect_language, is_plain_english
from factbound.reading.terms import terms

_MARK = r"(?:(?:\^?\d{1,3}|[A-Za-z]{1,2}\d{1,5})(?:[†:][^\]】]{0,30})?)"
CITATION_MARKS = re.compile(
    r"(?<![=(])(?<![=(] )(?!\[0\])"  # code has lists and indices
    rf"\s*(?:[\[【［〔]{{1,2}}{_MARK}(?:\s*[,;，、–-]\s*{_MARK})*[\]】］〕]{{1,2}}(?:\([^()\s]*\))?"
    r"|\[(?:citation needed|\^[\w-]+)\]|\((?:(?:see )?[A-Z][\w'’-]+(?: et al\.?,?| (?:&|and) [A-Z][\w'’-]+,"
    r"|,) \d{4}[a-z]?(?:, pp?\. ?[\d–-]+)?(?:; )?)+\)(?!: )"
    r"|[(\[](?:[Ss]ee )?(?:Figure|Fig\."
    r"|Table) \d[\d.]*[a-z]?[)\]])"
)
_LIST_MARK = re.compile(r"^\s*(?:[•*-]|\d{1,2}[.)]) +(?=[A-Z*])|\*\*(?=\w)(?<!\w\*\*)|(?<=[\w.%)])\*\*(?!\w)")
_TYPOGRAPHY = str.maketrans("‘’‚“”„«»‐‑–—−", '\'\'\'"""""-----', "\u00ad\u200b\ufeff")
LOWERED = str.maketrans("₀₁₂₃₄₅₆₇₈₉", "0123456789")  # people type CO2 for CO₂
_WORD = re.compile(r"(?:[A-Z]\.){2,}|\d+(?:[.,]\d+)+|[^\W_]+(?:['’][^\W_]+)?")
_INITIALS = re.compile(r"\b(?:[A-Z]\.){2,}")
_UNSPACED = re.compile("[\u3040-\u30ff\u3400-\u9fff\u0e00-\u0e7f]")
_NOT_LATIN = re.compile("[\u0400-\u1dff\u3040-\ud7af]")
_SENTENCE_START = re.compile(r"(?:^|[.!?:\n]|[\"“‘(])\W*$")
# These tie a sentence to the writer's last one. No source can state them.
_CONNECTIVE = re.compile(
    r"^(?:(?:However|Indeed|In fact|Additionally|In addition|Also|Moreover|Furthermore|Meanwhile|Finally"
    r"|Overall|For example|For instance|By contrast|In contrast|Similarly|Likewise|Still|Then|In short|Yes"
    r"|No|Notably|Importantly|Crucially|In particular|Even so|Nevertheless),"
    r"|(?:So(?! far| many| much)|Thus|Therefore|Hence|But|And|Yet),?) +(\w)"
)


class Word(NamedTuple):
    text: str
    lower: str
    term: str  # its stem; empty for a word that carries no content
    start: int
    end: int
    name: bool  # capitalised for some other reason than that it opens a sentence


@lru_cache(maxsize=65_536)
def without_marks(text: str) -> str:
    """A claim without citation marks such as [1], 【2】 or (Smith et al., 2020)."""
    return " ".join(CITATION_MARKS.sub("", _LIST_MARK.sub("", text)).split())


def without_connective(claim: str) -> str:
    return _CONNECTIVE.sub(lambda found: found[1].upper(), claim)


@lru_cache(maxsize=65_536)
def folded(text: str) -> str:
    """One spelling for texts that differ only in case, spacing and typography. Exponents stay raised."""
    return " ".join(unicodedata.normalize("NFC", text).translate(_TYPOGRAPHY).casefold().split())


@lru_cache(maxsize=8192)
def words(text: str) -> tuple[Word, ...]:
    found = []
    for word in _WORD.finditer(text):
        written = re.sub(r"['’]s$|(?<=[A-Z])\.", "", word[0])
        opens = _SENTENCE_START.search(text, max(word.start() - 4, 0), word.start()) is not None
        name = written[0].isupper() and len(written) > 1 and (not opens or not written[1:].islower())
        lower = written.lower().replace("’", "'")
        found.append(Word(written, lower, _stem(lower), word.start(), word.end(), name))
    return tuple(found)


@lru_cache(maxsize=65_536)
def term_set(text: str) -> frozenset[str]:
    return frozenset(terms(_INITIALS.sub(lambda found: found[0].replace(".", ""), text)))


def label_terms(label: str) -> frozenset[str]:
    """The terms of a row's or column's label, without its notes in brackets, such as a unit or a citation."""
    return term_set(re.sub(r"\(.*?\)", "", label))


@lru_cache(maxsize=65_536)
def _stem(word: str) -> str:
    return next(iter(terms(word)), "")


@lru_cache(maxsize=65_536)
def length(text: str) -> int:
    """In words, or in their equivalent for scripts without spaces."""
    return len(text.split()) + len(_UNSPACED.findall(text)) // 2


def likeness(first: frozenset[str], second: frozenset[str]) -> float:
    """The share of their terms that two texts have in common, from 0 to 1."""
    return 2 * len(first & second) / max(len(first) + len(second), 1)


def language_of(text: str, likely: str = "en") -> str:
    """Names look foreign in any language, so a short text in Latin letters is judged without them."""
    if len(text) > 600 or _NOT_LATIN.search(text):
        return detect_language(text)
    if likely == "en" and is_plain_english(text):
        return likely
    common = [word.lower for word in words(text) if not word.name and word.lower.isalpha()]
    return detect_language(" ".join(common)) if len(common) > 3 else likely


def shortened(text: str, limit: int = 160) -> str:
    return text if len(text) <= limit else text[: limit - 1].rstrip() + "…"


def vocabulary(entries: str) -> re.Pattern[str]:
    """A pattern for any of the comma-separated words or phrases, each of which is a regular expression."""
    return re.compile(rf"\b(?:{'|'.join(entry.strip() for entry in entries.split(', '))})\b", re.IGNORECASE)
