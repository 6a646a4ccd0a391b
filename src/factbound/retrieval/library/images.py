"""Picture search over a library's tables, and the stage that looks at its pictures."""

import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from factbound.core.errors import UnreadableError
from factbound.models.prompts import clip
from factbound.retrieval.keywords import KeywordIndex
from factbound.retrieval.library.contents import Contents, StoredPicture
from factbound.retrieval.library.database import Database
from factbound.retrieval.library.pixels import (
    FEATURES_VERSION,
    KEYWORD_CANDIDATES,
    PictureIndex,
    picture_features,
    rank_pictures,
)
from factbound.retrieval.library.texts import LibraryIndex
from factbound.retrieval.library.workers import Workers
from factbound.retrieval.relevance import own_vectors, relevance, similarity
from factbound.runtime.events import Event, Listener

BATCH = 16
FEW_MATCHES, NEAREST_PASSAGES = 12, 5
OPENING_TOKENS = 70  # of a description that is embedded for a query. More finds no more pictures.

# Each distinct picture's features, by the id of one of its rows.
Features = Callable[[], Mapping[int, bytes]]


class FoundPicture(NamedTuple):
    picture: StoredPicture
    score: float


class ImageSearch:
    def __init__(
        self, texts: LibraryIndex, keywords: KeywordIndex, on_demand: Features | None = None
    ) -> None:
        """With `on_demand`, no picture is opened until one is searched for."""
        self._texts, self._contents, self._keywords = texts, texts.contents, keywords
        self._on_demand, self._lock = on_demand, threading.Lock()
        self._opened: tuple[PictureIndex, dict[bytes | str, int]] | None = None

    def by_text(self, query: str, k: int) -> list[FoundPicture]:
        if k < 1 or not query.strip():
            return []
        index, known = (None, {}) if self._on_demand else self._index()
        matches = self._keywords.search(self._keywords.weigh(query), max(KEYWORD_CANDIDATES, k))
        if len(matches) < FEW_MATCHES and len(self._keywords) > len(matches):
            # The query is in other words than the captions, but may still lead to their pages.
            for hit in self._texts.candidates([query], NEAREST_PASSAGES)[0]:
                matches = (
                    dict.fromkeys(self._contents.pictures_of(hit.passage.document, FEW_MATCHES), 0.0)
                    | matches
                )
        stored = self._contents.pictures(matches)
        # A picture that several pages show counts once, with the page that describes it best.
        best: dict[bytes | str, StoredPicture] = {}
        for picture in sorted(stored.values(), key=lambda picture: -matches[picture.id]):
            best.setdefault(picture.identity, picture)
        shown = {known.get(identity, picture.id): picture for identity, picture in best.items()}
        if not index:
            # Ties fall by number, and a cache's ids depend on its history.
            shown = dict(enumerate(best.values()))
        keywords = {row: matches[picture.id] for row, picture in shown.items()}

        def cosines(rows: Sequence[int]) -> np.ndarray:
            shown.update(self._contents.pictures(row for row in rows if row not in shown))
            vectors = self._contents.description_vectors(shown[row].id for row in rows if row in shown)
            texts = [shown[row].description if row in shown else "" for row in rows]
            if self._on_demand:
                texts = [clip(text, OPENING_TOKENS) for text in texts]
            return similarity(query, texts, vectors)

        ranked = rank_pictures(query, keywords, cosines, index, k)
        return _once_each(FoundPicture(shown[row], score) for row, score in ranked if row in shown)

    def by_picture(
        self, data: bytes, k: int, *, about: str = "", each_page: bool = True
    ) -> list[FoundPicture]:
        """Copies first, then pictures like it. Of those, `about` favours the ones whose words it fits."""
        found = []
        for row, score in self._index()[0].by_picture(data, k):
            places = list(self._contents.pictures(self._contents.same_pictures(row)).values())
            found += [FoundPicture(place, score) for place in places[: k if each_page else 1]]
        if about.strip():
            fits = relevance(about, [picture.description for picture, _ in found])
            found = [
                FoundPicture(hit.picture, (hit.score + float(fit)) / 2)
                for hit, fit in zip(found, fits, strict=True)
            ]
        return _once_each(sorted(found, key=lambda hit: -hit.score))[:k]

    def _index(self) -> tuple[PictureIndex, dict[bytes | str, int]]:
        with self._lock:
            if not self._opened:
                features = (
                    self._on_demand() if self._on_demand else dict(self._contents.rows(STORED_FEATURES))
                )
                rows = {picture.identity: row for row, picture in self._contents.pictures(features).items()}
                self._opened = PictureIndex(list(features), list(features.values())), rows
            return self._opened


STORED_FEATURES = """
SELECT min(id), features FROM pictures JOIN seen USING (sha256)
WHERE description > '' AND length(features) GROUP BY sha256"""
UNSEEN = """
SELECT sha256, document, block, min(id) FROM pictures LEFT JOIN seen USING (sha256)
WHERE description > '' AND (version IS NOT ? OR looked < ?) GROUP BY sha256 ORDER BY 4"""
UNDESCRIBED = """
SELECT id, description FROM pictures WHERE description > '' AND id NOT IN (SELECT picture FROM described)"""


def _once_each(hits: Iterable[FoundPicture]) -> list[FoundPicture]:
    """Copies of a file are one source."""
    first: dict[tuple[str, int], FoundPicture] = {}
    for hit in hits:
        first.setdefault((hit.picture.source, hit.picture.block), hit)
    return list(first.values())


def picture_batches(contents: Contents, places: Sequence[tuple[int, int]]) -> Iterator[list[bytes]]:
    """The bytes at each document and block, which are empty for a picture that cannot be read."""

    def picture(document: int, block: int) -> bytes:
        try:
            return contents.picture(document, block)
        except UnreadableError:
            return b""

    for start in range(0, len(places), BATCH):
        yield [picture(*place) for place in places[start : start + BATCH]]


def embed_descriptions(database: Database, workers: Workers, listener: Listener) -> None:
    rows = database.execute(UNDESCRIBED).fetchall()
    batches = [rows[start : start + BATCH] for start in range(0, len(rows), BATCH)]
    done = 0
    for batch in workers.map(_described, batches):
        done += database.executemany("INSERT INTO described VALUES (?, ?, ?)", batch).rowcount
        database.commit()
        listener(Event(kind="indexing", message="Embedding captions", done=done, total=len(rows)))


def _described(pictures: Sequence[tuple[int, str]]) -> list[tuple[int, bool, bytes]]:
    vectors = own_vectors([description for _, description in pictures])
    stored = {text: (other, vector.astype("<f4").tobytes()) for (other, text), vector in vectors.items()}
    return [(picture, *stored[description]) for picture, description in pictures]


def look_at_pictures(database: Database, folder: Path, workers: Workers, listener: Listener) -> None:
    look, contents = database.note("look at pictures", True), Contents(database, folder)
    unseen = database.execute(UNSEEN, (FEATURES_VERSION, look)).fetchall()
    waiting, done = deque(sha256 for sha256, *_ in unseen), 0
    batches = picture_batches(contents, [row[1:3] for row in unseen])
    for batch in workers.map(partial(picture_features, encode=look), batches):
        rows = [(waiting.popleft(), features or b"", FEATURES_VERSION, look) for features in batch]
        database.executemany("REPLACE INTO seen VALUES (?, ?, ?, ?)", rows)
        database.commit()
        done += len(rows)
        listener(Event(kind="indexing", message="Looking at pictures", done=done, total=len(unseen)))
