"""Finds the sentences and table rows that may prove or refute a claim which names no span."""

import asyncio
import re
from collections.abc import Callable, Iterator, Sequence
from typing import Protocol

from cachetools import LRUCache

from factbound.core.documents import Document, Source, Span, Table
from factbound.reading.abbreviations import abbreviations, used_in
from factbound.reading.terms import terms
from factbound.retrieval.corpus import Corpus, Passage, list_sources
from factbound.retrieval.documents import search_documents
from factbound.retrieval.keywords import KeywordIndex, keyword_scores, language_shares
from factbound.retrieval.relevance import best_first

PASSAGES = 6
FACTS = 8  # of one document, for each way of looking
DEEPEST_ROW = 300
NUMBER_WEIGHT = 2  # against a word, of which a claim has many that its source may not share
SEARCHED_WHOLE = 2  # documents, of those that a claim names and of those whose passages match it
MOST_FACTS = 100_000  # a larger document is only searched by its passages
NEARLY_ALL = 0.7  # of a claim's words
REMEMBERED_INDEXES = 24
_NUMBER = re.compile(r"\d+(?:[.,]\d+)*")
_YEAR = re.compile(r"(?:19|20)\d\d")


class KeywordCorpus(Corpus, Protocol):
    async def matching(self, query: str, k: int) -> list[Passage]:
        """By keywords alone."""


class FactIndex:
    """The single sentences and rows of some documents, by their words and their rounded numbers."""

    def __init__(self, documents: Sequence[Document]) -> None:
        self._facts = [(each, *fact) for each in documents for fact in _facts(each)]
        known = {each.source: abbreviations(each) for each in documents}
        texts = (
            (each.source, " ".join([text, *used_in(text, known[each.source]).values()]))
            for each, _, _, text in self._facts
        )
        rows = (" ".join([*terms(text, source.language), *_roundings(text)]) for source, text in texts)
        languages = language_shares(each.source.language for each in documents)
        self._keywords = KeywordIndex.in_memory(rows, languages)

    def search(self, claim: str) -> list[Span]:
        """The claim's numbers may be wrong, so it is looked up both without them and with them."""
        words = self._keywords.weigh(_NUMBER.sub(lambda found: found[0] * _is_year(found[0]), claim))
        weight = NUMBER_WEIGHT * max(words.values(), default=1)
        numbers = {_digits(each): weight for each in _NUMBER.findall(claim) if not _is_year(each)}
        by_numbers = self._keywords.search({**words, **numbers}, FACTS)
        by_words = list(self._keywords.search(words, DEEPEST_ROW))
        # Prose that repeats a claim's words would crowd out the rows that it names.
        labelled = [row for row in by_words if (label := self._label(row)) and label <= words.keys()]
        spans = []
        for row in dict.fromkeys([*by_numbers, *by_words[:FACTS], *labelled[:FACTS]]):
            document, block, place, _ = self._facts[row]
            if isinstance(document.blocks[block], Table):
                spans += [cell for cell in document.row_spans(block, place) if cell.text]
            else:
                spans.append(document.spans_of(block)[place])
        return spans

    def _label(self, row: int) -> set[str]:
        document, number, place, _ = self._facts[row]
        block = document.blocks[number]
        return (
            _words(block.rows[place][0].partition("(")[0]) - {"total"} if isinstance(block, Table) else set()
        )


def _facts(document: Document) -> Iterator[tuple[int, int, str]]:
    """Each sentence and row: its block, its place in it, and its text with what it is read under."""
    for number, block in enumerate(document.blocks):
        heading = " ".join(block.headings[-1:])
        if block.furniture:
            continue
        if not isinstance(block, Table):
            for place, (start, end) in enumerate(block.sentences):
                yield number, place, f"{heading} {getattr(block, 'lead_in', '')} {block.text[start:end]}"
            continue
        head = " ".join(dict.fromkeys(f"{heading} {block.caption[:200]} {' '.join(block.columns)}".split()))
        for place, row in enumerate(block.rows):
            if any(row[1:]) or len(row) == 1:
                yield number, place, f"{head} {block.meaning_of(place).group} {row[0]} {' '.join(row)}"


def _is_year(number: str) -> bool:
    return _YEAR.fullmatch(number) is not None


def _digits(number: str) -> str:
    """A number as a term that is the same at any scale: 5.7 billion and 5,700 million are both ~57."""
    return "~" + re.sub(r"\D", "", number).strip("0")


def _roundings(text: str) -> set[str]:
    numbers = (_digits(each)[1:16] for each in _NUMBER.findall(text) if not _is_year(each))
    return {
        _digits(str((int(digits.ljust(kept + 1, "0")[: kept + 1]) + 5) // 10))
        for digits in numbers
        for kept in {2, 3, 4, len(digits)}
    }


class CandidateFinder:
    """Searches corpora and pages that were added. A document that `is_barred` is never a candidate."""

    def __init__(self, corpora: Sequence[KeywordCorpus], is_barred: Callable[[Document], bool]) -> None:
        self.documents: dict[str, Document] = {}
        self.barred: dict[str, Source] = {}
        self._corpora, self._is_barred = corpora, is_barred
        self._pages: dict[str, None] = {}
        self._listed: dict[Source, Corpus] | None = None
        self._indexes = LRUCache[tuple[str, ...], FactIndex](REMEMBERED_INDEXES)

    def add_page(self, document: Document) -> bool:
        if admitted := self._admit(document):
            self._pages[document.source.id] = None
        return admitted

    async def listed(self) -> dict[Source, Corpus]:
        if self._listed is None:
            self._listed = {source: each for each in self._corpora for source in await list_sources(each)}
        return self._listed

    async def load(self, source: Source, corpus: Corpus) -> bool:
        """Whether the source is now among `documents`."""
        if source.id not in self.documents and source.id not in self.barred:
            self._admit(await corpus.document(source.id))
        return source.id in self.documents

    async def within(self, sources: Sequence[str], claim: str) -> tuple[Span, ...]:
        """From these of `documents` only. Never empty if they hold any text."""
        spans = [span for source in sources for span in await self._facts_of((source,), claim)]
        if not _settled(claim, spans):
            documents = [self.documents[source] for source in sources]
            passages = await asyncio.to_thread(search_documents, documents, claim, PASSAGES)
            spans += [span for passage in passages for span in passage.spans]
        return tuple(dict.fromkeys(spans))

    async def anywhere(self, claim: str, topic: str) -> tuple[Span, ...]:
        """`topic` holds the headings above the claim, which often name whom and when it is about."""
        named = await self._named(f"{topic} {claim}") + await self._named(claim)
        passages = [each for corpus in self._corpora for each in await self._found(corpus, claim, False)]
        matched = list(dict.fromkeys(passage.source.id for passage in passages))
        groups = [(source,) for source in dict.fromkeys(named + matched[:SEARCHED_WHOLE])]
        spans = [span for each in (*groups, tuple(self._pages)) for span in await self._facts_of(each, claim)]
        if not _settled(claim, [span for span in spans if not named or span.source in named]):
            # Words have failed, and a search by meaning costs a hundred times as much.
            query = claim if _words(topic) & _words(claim) else f"{topic}: {claim}".removeprefix(": ")
            passages[:0] = [
                each for corpus in self._corpora for each in await self._found(corpus, query, True)
            ]
            if pages := [self.documents[source] for source in self._pages]:
                passages[:0] = await asyncio.to_thread(search_documents, pages, claim, PASSAGES)
        return tuple(dict.fromkeys([*spans, *(span for passage in passages for span in passage.spans)]))

    def _admit(self, document: Document) -> bool:
        source = document.source
        if self._is_barred(document):
            self.barred[source.id] = source
        else:
            self.documents[source.id] = document
        return source.id in self.documents

    async def _found(self, corpus: KeywordCorpus, query: str, by_meaning: bool) -> list[Passage]:
        passages = await (corpus.search if by_meaning else corpus.matching)(
            query, PASSAGES + len(self.barred)
        )
        return [passage for passage in passages if await self.load(passage.source, corpus)]

    async def _named(self, text: str) -> list[str]:
        """The documents whose title, subject, period or file name the text has most of."""
        listed = await self.listed()
        sources = [source for source in listed if source.id not in self.barred]
        if not sources:
            return []
        names = [f"{source.identity} {source.location.replace('_', ' ')}" for source in sources]
        scores = keyword_scores(text, names, [source.language for source in sources])
        best = [sources[row] for row in best_first(scores)[:SEARCHED_WHOLE] if scores[row] > scores.max() / 2]
        return [source.id for source in best if await self.load(source, listed[source])]

    async def _facts_of(self, sources: tuple[str, ...], claim: str) -> list[Span]:
        if sources not in self._indexes:
            documents = [self.documents[source] for source in sources]
            tables = (block for each in documents for block in each.blocks if isinstance(block, Table))
            if not documents or sum(len(table.rows) for table in tables) > MOST_FACTS:
                return []
            self._indexes[sources] = await asyncio.to_thread(FactIndex, documents)
        return self._indexes[sources].search(claim)


def _words(text: str) -> set[str]:
    return {term for term in terms(text) if not term[0].isdigit()}


def _settled(claim: str, spans: Sequence[Span]) -> bool:
    """Whether a span has nearly all of the claim's words, or half of them and its numbers."""
    words = _words(claim)
    numbers = {_digits(each) for each in _NUMBER.findall(claim) if not _is_year(each)}
    for span in spans:
        text = " ".join([*span.headings[-1:], span.row_group, span.row_label, span.column_label, span.text])
        needed = 0.5 if numbers and numbers <= _roundings(span.text) else NEARLY_ALL
        if len(words & _words(text)) >= needed * len(words):
            return True
    return False
