"""A library, which holds documents, their pictures and their indexes in one folder, and its results."""

import threading
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, Self

from factbound.core.documents import Document, Span, Unread
from factbound.core.errors import UnreadableError, UsageError
from factbound.core.settings import LibrarySettings, Settings
from factbound.reading.files import read_within
from factbound.retrieval.library import store
from factbound.retrieval.library.contents import Contents
from factbound.retrieval.library.corpus import LibraryCorpus
from factbound.retrieval.library.database import DATABASE, Database, connect, explained, open_keywords
from factbound.retrieval.library.images import FoundPicture, ImageSearch
from factbound.retrieval.library.indexer import Fetched, IndexSummary, find_outside, writing
from factbound.retrieval.library.preparing import RecordId, unpack_spans
from factbound.retrieval.library.texts import Dense, LibraryIndex
from factbound.retrieval.library.vectors import Embedding, load_encoder
from factbound.retrieval.relevance import relevance
from factbound.retrieval.search import TextHit, search
from factbound.runtime.configuration import load_settings
from factbound.runtime.events import Listener, ignore
from factbound.runtime.heartbeat import heartbeat

MAX_RESULTS = 10_000
FIRST_FEW, FAINT = 5, 0.08  # results, and the score that the best of them must have
REFRESH_SECONDS = 2  # how far searches may lag behind an indexing run, which commits all the time


@dataclass(slots=True)
class Hit:
    text: str  # the passage, or a picture's caption
    location: str  # a path relative to the folder that was indexed, a URL, or a record's id
    score: float
    title: str
    source: str
    id: RecordId  # a record's own id, or else one that names the passage or picture
    contents: str  # a record's own contents, or else the title in quotes, a line break and `text`
    page: int | None = None
    image: str | None = None
    block: int | None = None  # of a picture
    packed_spans: str | None = None

    def as_json(self) -> dict[str, str | float]:
        shown = {"text": self.text, "location": self.location, "score": round(self.score, 4)}
        shown |= {"page": self.page, "image": self.image}
        return {name: value for name, value in shown.items() if value is not None}  # type: ignore[misc]


def text_hit(hit: TextHit) -> Hit:
    stored = hit.passage
    if stored.contents is None:
        name, contents = f"{stored.source}-{stored.number}", f'"{stored.title}"\n{stored.text}'
        return Hit(
            stored.text,
            str(stored.location),
            hit.score,
            stored.title,
            stored.source,
            name,
            contents,
            stored.page,
            packed_spans=stored.spans,
        )
    return Hit(
        stored.text, str(stored.location), hit.score, "", stored.source, stored.location, stored.contents
    )


def picture_hit(hit: FoundPicture) -> Hit:
    stored = hit.picture
    return Hit(
        *(stored.caption, stored.location, hit.score, stored.title, stored.source),
        id=f"{stored.source}.{stored.block}",
        contents=f'"{stored.title}"\n{stored.caption}',
        page=stored.page,
        image=stored.image or f"{stored.location}#picture-{stored.block}",
        block=stored.block,
    )


class _View(NamedTuple):
    texts: LibraryIndex
    images: ImageSearch
    version: int
    opened: float


class Library:
    """A folder that holds documents and their indexes. Settings come from factbound.toml unless given.

    Any number of threads and processes may search it, also while one of them indexes.
    """

    def __init__(self, folder: str | Path, settings: Settings | LibrarySettings | None = None) -> None:
        settings = settings or load_settings()
        self.folder = Path(folder).expanduser().absolute()
        self.settings = settings.library if isinstance(settings, Settings) else settings
        self._lock = threading.Lock()
        self._view: _View | None = None

    def index(
        self, paths: store.Paths, listener: Listener = ignore, *, ray: str | None = None
    ) -> IndexSummary:
        """Take in what was added, changed or deleted under `paths`. What came from elsewhere stays."""
        named = store.settled(paths)
        with heartbeat(listener, "Indexing") as heard:
            found, unread = find_outside(self.folder, named)
            with writing(self.folder, self.settings, heard, ray) as indexer:
                indexer.read(named, found, unread)
        return indexer.summary

    def add(self, fetched: Iterable[Fetched], listener: Listener = ignore) -> IndexSummary:
        """Take in documents that are already read. One replaces an earlier one of the same location."""
        with heartbeat(listener, "Indexing") as heard, writing(self.folder, self.settings, heard) as indexer:
            indexer.add(fetched)
        return indexer.summary

    def remove(self, paths: store.Paths, listener: Listener = ignore) -> IndexSummary:
        """Drop all that was indexed from under `paths`, which need not exist any more."""
        connect(self.folder).close()
        with heartbeat(listener, "Removing") as heard, writing(self.folder, self.settings, heard) as indexer:
            indexer.forget(store.settled(paths))
        return indexer.summary

    def search(
        self, text: str = "", *, image: str | Path | bytes | None = None, images: bool = False, k: int = 10
    ) -> list[Hit]:
        """Passages for a text, or the pages that hold an `image`. With `images`, pictures for either."""
        if image is None and not (text and text.strip()):
            raise UsageError("Give a text or a picture to search for.")
        if image is None and not images:
            hits = self.search_many([text], k=k)[0]
            return hits if self._finds_something(text, hits) else []
        _check(k)
        pictures = self._current().images
        if image is None:
            return list(map(picture_hit, pictures.by_text(text, k)))
        try:
            found = pictures.by_picture(_bytes_of(image), k, about=text or "", each_page=not images)
        except UnreadableError as error:
            raise UsageError(
                f"Cannot search by {'this' if isinstance(image, bytes) else image}: {error}."
            ) from None
        return list(map(picture_hit, found))

    def search_many(self, queries: Sequence[str], *, k: int = 10, images: bool = False) -> list[list[Hit]]:
        """One list for each query. A query with no words finds nothing."""
        _check(k)
        if isinstance(queries, str):
            raise UsageError("search_many takes a list of queries; search takes one.")
        asked = list(dict.fromkeys(query for query in queries if query.strip()))
        view = self._current()
        if images:
            found = [list(map(picture_hit, view.images.by_text(query, k))) for query in asked]
        elif self.settings.rerank:
            found = [list(map(text_hit, search(view.texts, query, k))) for query in asked]
        else:
            found = [list(map(text_hit, hits)) for hits in view.texts.candidates(asked, k)]
        answers = dict(zip(asked, found, strict=True))
        return [answers.get(query, []) for query in queries]

    def _finds_something(self, query: str, hits: Sequence[Hit]) -> bool:
        """Every query has nearest passages, even nonsense. Without a word in common, the reranker decides."""
        if self._current().texts.keywords.weigh(query):
            return True
        return bool(relevance(query, [hit.contents for hit in hits[:FIRST_FEW]]).max(initial=0) >= FAINT)

    def picture(self, hit: Hit) -> bytes:
        """The bytes of a picture that a search found."""
        if hit.block is None:
            raise UsageError("This result is a passage, not a picture.")
        return self.picture_at(hit.source, hit.block)

    def picture_at(self, source: str, block: int) -> bytes:
        contents = self._current().texts.contents
        return contents.picture(contents.document_of(source), block)

    def located(self, hit: Hit) -> tuple[Document, tuple[Span, ...]]:
        """The document that a result is from, and a passage's spans in it."""
        contents = self._current().texts.contents
        document = contents.document(contents.document_of(hit.source))
        return document, unpack_spans(hit.packed_spans, document) if hit.block is None else ()

    def original(self, hit: Hit) -> bytes:
        """The bytes of the file or page that a result is from."""
        contents = self._current().texts.contents
        return contents.original(contents.document_of(hit.source))

    def corpus(self) -> LibraryCorpus:
        """The library as it is now, for reports and agents."""
        database = connect(self.folder)
        with explained(self.folder):
            database.execute("BEGIN")
            view = self._open(Contents(database, self.folder), 0)
            return LibraryCorpus(view.texts, view.images, store.unread_files(database))

    def locations(self) -> set[str]:
        """Of every file and fetched page."""
        if not (self.folder / DATABASE).exists():
            return set()
        with self._reading() as database:
            return {
                location
                for (location,) in database.execute("SELECT location FROM files WHERE sha256 NOT NULL")
            }

    @property
    def unread(self) -> list[Unread]:
        with self._reading() as database:
            return store.unread_files(database)

    @property
    def encoder(self) -> str | None:
        with self._reading() as database:
            return recorded.encoder if (recorded := Embedding.recorded(database)) else None

    def close(self) -> None:
        with self._lock:
            if self._view:
                self._view.texts.contents.close()
            self._view = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def _current(self) -> _View:
        with self._lock:
            contents = (
                self._view.texts.contents if self._view else Contents(connect(self.folder), self.folder)
            )
            ((version,),) = contents.rows("PRAGMA data_version")
            if self._view and self._view.version != version:
                recent = time.monotonic() - self._view.opened < REFRESH_SECONDS
                version = self._view.version if recent and contents.note("indexing") else version
            if not self._view or self._view.version != version:
                self._view = self._open(contents, version)
            return self._view

    def _open(self, contents: Contents, version: int) -> _View:
        languages, note = contents.note("languages") or {}, contents.note("embedding")
        recorded = Embedding.model_validate(note) if note else None
        lock, opened = threading.Lock(), list[Dense]()

        def dense(_: Sequence[str]) -> Dense | None:
            with lock:
                if recorded and not opened:
                    encoder = load_encoder(recorded.encoder, *recorded.server(self.settings))
                    opened.append(Dense(encoder, recorded.open(self.folder), recorded.unrelated or 0))
            return opened[0] if opened else None

        texts = LibraryIndex(contents, open_keywords(self.folder, "entries", languages), dense)
        return _View(
            texts,
            ImageSearch(texts, open_keywords(self.folder, "pictures", languages)),
            version,
            time.monotonic(),
        )

    @contextmanager
    def _reading(self) -> Iterator[Database]:
        with closing(connect(self.folder)) as database, explained(self.folder):
            yield database


def _check(k: int) -> None:
    if not 1 <= k <= MAX_RESULTS:
        raise UsageError(f"The number of results must be from 1 to {MAX_RESULTS:,}, not {k}.")


def _bytes_of(image: str | Path | bytes) -> bytes:
    if isinstance(image, bytes):
        return image
    return read_within(path := Path(image).expanduser().resolve(), path.parent)
