"""What a reranker overlooks: whole pages and tables, titles and rows, and places that a query points at."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import cache
from itertools import chain, pairwise
from typing import NamedTuple

import numpy as np

from factbound.reading.terms import terms
from factbound.retrieval.corpus import IndexedPassage
from factbound.retrieval.keywords import KeywordIndex
from factbound.retrieval.passages import BAR
from factbound.retrieval.scope import years_in

FRONT_MATTER = 5  # pages by which printed numbers may lag
FEW_NUMBERS = 8  # so few may all be repeated by chance
TIME_WORDS = 3  # as in "change over the year", which dated rows answer without having them

_PAGES = re.compile(r"\b(?:pages?|slides?|pp?\.) ?(\d{1,5})(?: ?(?:-|–|to|and) ?(\d{1,5}))?", re.I)
_LABEL = re.compile(r"\b(?i:(fig|tab|section|chart|exhibit|appendix)[a-z]*)\.? ?(\d+(?:[.-]\d+)*|[A-Z]+\b)")
_NUMBERED_HEADING = re.compile(r"(?:^|: )(\d+(?:\.\d+)*)\.? ")
_LONG_NUMBER = re.compile(r"\d[\d.,]*[.,]\d{3}|\d\d[.,]\d\d")
_ASIDE = re.compile(r"\(.*?\)|_")
_WORD = re.compile(r"\w+")

Terms = frozenset[str]


class Signals(NamedTuple):
    """What speaks for a passage, each from 0 to 1; or the weight of each."""

    words: float  # its BM25, as a share of the best
    page: float  # the same of its whole page
    phrases: float  # the query's pairs of words on its page
    title: float  # how fully the query names its heading or caption
    rows: float  # how much of the query the labels of its whole table cover
    central: float  # the share of its table's numbers that other pages repeat, as those of a main statement
    pointed_at: float  # by page number or label
    near_page: float
    first_page: float


# In log odds, fitted to the tuning part of `python -m benchmarks documents`.
ALONE = Signals(3.1, 0.8, 1.2, 2.1, 1.0, 4.3, 2.5, 2.2, 1.2)
BESIDE_RERANKER = Signals(1.3, 0, 0.3, 1.2, 0.8, 3.2, 2.8, 2.2, 1.1)


class DocumentIndex:
    """The passages of one long document, with its pages and tables as wholes."""

    def __init__(self, passages: Sequence[IndexedPassage], language: str) -> None:
        self.passages, self._language = passages, language
        self._keywords = KeywordIndex.in_memory((each.terms for each in passages), {language: 1})
        self._rarity = cache(self._keywords.rarity)
        self._numbers, self._page_of = np.unique([each.page or 0 for each in passages], return_inverse=True)
        pages: list[list[str]] = [[] for _ in self._numbers]
        for page, passage in zip(self._page_of, passages, strict=True):
            pages[page].append(passage.terms)
        self._pages = [f" {' '.join(words)} " for words in pages]
        self._page_keywords = KeywordIndex.in_memory(self._pages, {language: 1})
        self._titles = [{self._terms(title) for title in _titles(each)} for each in passages]
        self._tables = [(each.page, *_titles(each)) if BAR in each.text else None for each in passages]
        self._labels = defaultdict[object, set[Terms]](set)
        for table, passage in zip(self._tables, passages, strict=True):
            self._labels[table] |= set(map(self._terms, chain(*_labels_of(passage.text))))
        self._central = self._centrality()

    def signals(self, query: str) -> np.ndarray:
        """One row of `Signals` for each passage."""
        weights, numbers = self._keywords.weigh(query), self._numbers[self._page_of]
        asked = {term: self._rarity(term) for term in weights}
        covered = {table: self._covered(labels, asked) for table, labels in self._labels.items()}
        wanted = [int(number) for found in _PAGES.findall(query) for number in found if number]
        labels = _labels_in(query)
        labelled = [bool(labels and labels & _own_labels(passage)) for passage in self.passages]
        return np.column_stack(
            [
                _relative(self._keywords.scores(weights)),
                _relative(self._page_keywords.scores(self._page_keywords.weigh(query)))[self._page_of],
                _relative(self._phrases(query, asked))[self._page_of],
                [max((self._named(title, asked) for title in each), default=0) for each in self._titles],
                _relative(np.array([covered[table] for table in self._tables])),
                self._central,
                np.isin(numbers, wanted) | labelled,
                np.isin(numbers, [number + lag + 1 for number in wanted for lag in range(FRONT_MATTER)]),
                numbers == 1,
            ]
        )

    def _terms(self, text: str) -> Terms:
        return frozenset(terms(text, self._language))

    def _phrases(self, query: str, asked: Mapping[str, float]) -> np.ndarray:
        pairs = (pair for pair in pairwise(terms(query, self._language)) if asked.keys() >= set(pair))
        weights = {f" {first} {second} ": min(asked[first], asked[second]) for first, second in pairs}
        return np.array([sum(weights[pair] for pair in weights if pair in page) for page in self._pages])

    def _share(self, label: Terms, asked: Mapping[str, float]) -> float:
        """Of a label's weight, what the query has."""
        if label.isdisjoint(asked):
            return 0
        return sum(asked.get(term, 0) for term in sorted(label)) / sum(map(self._rarity, sorted(label)))

    def _named(self, title: Terms, asked: Mapping[str, float]) -> float:
        return self._share(title, asked) * min(len(title.intersection(asked)) / 2, 1)

    def _covered(self, labels: set[Terms], asked: Mapping[str, float]) -> float:
        shares = {label: share for label in labels if (share := self._share(label, asked))}
        return sum(
            weight * max((share for label, share in shares.items() if term in label), default=0)
            for term, weight in asked.items()
        )

    def _centrality(self) -> list[float]:
        numbers, pages = defaultdict[object, set[str]](set), defaultdict[str, set[int | None]](set)
        for table, passage in zip(self._tables, self.passages, strict=True):
            for number in _LONG_NUMBER.findall(passage.text):
                numbers[table].add(number)
                pages[number].add(passage.page)
        shares = {
            table: sum(len(pages[number]) > 1 for number in own) / (len(own) + FEW_NUMBERS)
            for table, own in numbers.items()
            if table
        }
        return [shares.get(table, 0) for table in self._tables]


def names_table(query: str, passage: IndexedPassage) -> bool:
    """Whether a query names a table's measure and what to read it by, and no name or year that it lacks."""
    columns, rows = _labels_of(passage.text)
    asked, held = set(terms(query, passage.language)), set(passage.terms.split())

    def named(labels: Sequence[str]) -> int:
        bare = (terms(_ASIDE.sub(" ", label), passage.language) for label in labels)
        return len({frozenset(label) for label in bare if label and asked.issuperset(label)})

    # Where the rows are dates, a column of numbers or the title is enough.
    last = passage.text.rpartition("\n")[2].split(BAR)
    measures = [label for label, cell in zip(columns, last, strict=False) if cell[-1:].isdigit()]
    series = _are_dates(rows) and named([*measures[1:], passage.title])
    if not series and named([*columns, *rows, passage.title]) + _are_dates(columns[1:]) < 2:
        return False
    lacking = [
        word for word in _WORD.findall(query)[1:] if not held.issuperset(terms(word, passage.language))
    ]
    names_more = not all(word.isalpha() and word == word.lower() for word in lacking)
    return not names_more and len(lacking) < len(asked & held) + TIME_WORDS * bool(series)


def _are_dates(labels: Sequence[str]) -> bool:
    return bool(labels) and all(map(years_in, labels))


def _labels_of(text: str) -> tuple[list[str], list[str]]:
    """Of a table's columns and rows. Other text has none."""
    rows = [line.split(BAR) for line in text.split("\n") if BAR in line]
    return (rows[0], [cells[0] for cells in rows[1:]]) if rows else ([], [])


def _titles(passage: IndexedPassage) -> tuple[str, ...]:
    """Its innermost heading, and a table's caption."""
    heading = passage.heading.removeprefix(passage.title).removesuffix(". ").rpartition(": ")[2]
    first, _, rest = passage.text.partition("\n")
    return tuple(filter(None, (heading, first if BAR in rest and BAR not in first else "")))


def _labels_in(text: str) -> set[tuple[str, str]]:
    return {(kind.lower(), number) for kind, number in _LABEL.findall(text)}


def _own_labels(passage: IndexedPassage) -> set[tuple[str, str]]:
    """Those in its headings, and the one that opens its caption."""
    opening = _LABEL.match(passage.text)
    sections = {("section", number) for number in _NUMBERED_HEADING.findall(passage.heading)}
    return sections | _labels_in(f"{passage.heading} {opening[0] if opening else ''}")


def _relative(scores: np.ndarray) -> np.ndarray:
    return np.asarray(scores / (scores.max() or 1))
