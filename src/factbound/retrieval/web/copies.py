"""Mirrors and near-copies, told apart from pages that only share a template."""

import re
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

from factbound.core.documents import Document, Table
from factbound.reading.terms import UNSPACED, terms

SHINGLE_WORDS = 5
COPIED_SHARE = 0.8
STATEMENT_WORDS = 7  # a shorter line with a number is a date or a counter, in which mirrors differ

_WORD = re.compile(rf"[{UNSPACED}]|[^\W{UNSPACED}]+")
_NUMBER = re.compile(r"\d+(?:[.,]\d+)*")


@dataclass(frozen=True)
class Wording:
    language: str
    terms: frozenset[str]
    shingles: frozenset[int]  # a hash of each run of a few words
    numbered: frozenset[str]  # sentences and table rows that hold numbers
    patterns: frozenset[str]  # the same without their numbers

    @classmethod
    def of(cls, document: Document) -> Self:
        text = " ".join(span.text for span in document.spans()).casefold()
        words, language = _WORD.findall(text), document.source.language
        runs = zip(*(words[start:] for start in range(min(SHINGLE_WORDS, len(words)))), strict=False)
        numbered = frozenset(filter(_NUMBER.search, _statements(document)))
        return cls(
            language,
            frozenset(terms(text, language)),
            frozenset(zlib.crc32(" ".join(run).encode()) for run in runs),
            numbered,
            frozenset(_NUMBER.sub("#", line) for line in numbered),
        )

    def copies(self, known: "Wording", query: str) -> bool:
        """Nearly all of it is in `known`, it names nothing asked for that `known` doesn't, and it changes
        no number. Next year's edition of a page, or its twin for another country, is therefore no copy."""
        return (
            len(self.shingles & known.shingles) >= COPIED_SHARE * len(self.shingles) > 0
            and self.terms.intersection(terms(query, self.language)) <= known.terms
            and not any(_NUMBER.sub("#", line) in known.patterns for line in self.numbered - known.numbered)
        )


def _statements(document: Document) -> Iterator[str]:
    for number, block in enumerate(document.blocks):
        if isinstance(block, Table):
            yield from map(" ".join, block.rows)
        else:
            sentences = (span.text for span in document.spans_of(number))
            yield from (text for text in sentences if len(_WORD.findall(text)) >= STATEMENT_WORDS)
