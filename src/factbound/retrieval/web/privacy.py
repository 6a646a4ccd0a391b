"""Keeps the text of the user's documents out of web queries.

A model that has read a private file can put any of it into a query, so each query is cut down before it
leaves. A word may leave if it is in the question, or if it stands in a web page that was read and in no
local text that the run has been shown. The pages that come back are still ranked by the whole query.
"""

import re
from collections.abc import Sequence

from factbound.core.documents import Document, Picture, Source, Unread
from factbound.reading.terms import UNSPACED
from factbound.retrieval.corpus import Corpus, Passage, PictureHit, list_sources

# Chinese, Japanese and Thai have no spaces: they are compared two characters at a time.
_WORD = re.compile(rf"([{UNSPACED}]+)|[^\W_{UNSPACED}]+(?:[.,]\d+)*")


class QueryGuard:
    def __init__(self, question: str) -> None:
        self._question = question
        self._asked = _units(question)
        self._public: set[str] = set()
        self._private: set[str] = set()

    def watch(self, local: Corpus) -> Corpus:
        """The local corpus, to be used in its place, so that the guard learns what is private."""
        return _Watched(local, self)

    def saw_private(self, text: str) -> None:
        self._private |= _units(text)

    def saw_public(self, document: Document) -> None:
        self._public |= _units(_text_of(document))

    def outgoing(self, query: str) -> str:
        kept = [piece for word in _WORD.finditer(query) for piece in self._allowed_pieces(word)]
        # What is left of a private query is often only "the" and "of"; the question finds more.
        enough = len("".join(kept)) * 2 >= sum(len(word[0]) for word in _WORD.finditer(query))
        return " ".join(kept) if kept and enough else self._question

    def _allowed_pieces(self, word: re.Match[str]) -> list[str]:
        if not word[1]:
            return [word[0]] if self._allowed(word[0].casefold()) else []
        marks = "".join("+" if self._allowed(pair) else " " for pair in _pairs(word[0]))
        return [word[0][run.start() : run.end() + 1] for run in re.finditer(r"\++", marks)]

    def _allowed(self, unit: str) -> bool:
        return unit in self._asked or (unit in self._public and unit not in self._private)


class _Watched:
    def __init__(self, corpus: Corpus, guard: QueryGuard) -> None:
        self._corpus, self._guard = corpus, guard
        self.original, self.picture = corpus.original, corpus.picture

    @property
    def unread(self) -> Sequence[Unread]:
        return self._corpus.unread

    async def sources(self) -> list[Source]:
        sources = await list_sources(self._corpus)
        self._guard.saw_private(" ".join(f"{source.identity} {source.location}" for source in sources))
        return sources

    async def search(self, query: str, k: int) -> list[Passage]:
        passages = await self._corpus.search(query, k)
        for passage in passages:
            labels = (f"{' '.join(s.headings)} {s.row_label} {s.column_label}" for s in passage.spans)
            self._guard.saw_private(" ".join([passage.source.identity, passage.text, *labels]))
        return passages

    async def search_pictures(self, query: str, k: int) -> list[PictureHit]:
        return self._note(await self._corpus.search_pictures(query, k))

    async def search_by_picture(self, picture: bytes, k: int) -> list[PictureHit]:
        return self._note(await self._corpus.search_by_picture(picture, k))

    async def document(self, source: str) -> Document:
        document = await self._corpus.document(source)
        self._guard.saw_private(_text_of(document))
        return document

    def _note(self, hits: list[PictureHit]) -> list[PictureHit]:
        for hit in hits:
            self._guard.saw_private(f"{hit.source.title} {hit.picture.text} {hit.picture.alt}")
        return hits


def _text_of(document: Document) -> str:
    headings = {heading for block in document.blocks for heading in block.headings}
    alts = [block.alt for block in document.blocks if isinstance(block, Picture)]
    return " ".join([document.source.title, *headings, *alts, *(span.text for span in document.spans())])


def _units(text: str) -> set[str]:
    words = _WORD.finditer(text.casefold())
    return {unit for word in words for unit in (_pairs(word[0]) if word[1] else [word[0]])}


def _pairs(run: str) -> list[str]:
    return [run[start : start + 2] for start in range(max(len(run) - 1, 1))]
