"""What every place that can be searched offers: a folder, a library or the web."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

from factbound.core.documents import Document, Picture, Source, Span, Unread


@dataclass(frozen=True, slots=True)
class Passage:
    """Neighbouring spans of one source: a paragraph or a few, or rows of one table."""

    source: Source
    spans: tuple[Span, ...]
    text: str
    score: float = 0  # from 0 to 1, and comparable between queries


@dataclass(frozen=True, slots=True)
class PictureHit:
    source: Source
    block: int
    picture: Picture
    score: float = 0


class Corpus(Protocol):
    """Results are best first and the same on every run. A failed search raises `OutageError`."""

    @property
    def unread(self) -> Sequence[Unread]: ...

    async def search(self, query: str, k: int) -> list[Passage]: ...

    async def search_pictures(self, query: str, k: int) -> list[PictureHit]: ...

    async def search_by_picture(self, picture: bytes, k: int) -> list[PictureHit]: ...

    async def document(self, source: str) -> Document:
        """The whole of a source that a search returned."""

    async def original(self, source: str) -> bytes:
        """The bytes that the document was read from."""

    async def picture(self, source: str, block: int) -> bytes:
        """The bytes of a `Picture` block. Raises `UnreadableError`."""
