"""The encoder that a library records, and the stage that embeds its entries."""

import hashlib
import shutil
from collections import deque
from collections.abc import Iterator, Mapping
from functools import partial
from pathlib import Path

import numpy as np
from pydantic import BaseModel, SecretStr

from factbound.core.errors import UsageError
from factbound.core.settings import LibrarySettings
from factbound.models.local import ENGLISH_ENCODER, MULTILINGUAL_ENCODER, TextEncoder, text_encoder
from factbound.retrieval.library import vectors
from factbound.retrieval.library.database import DamagedError, Database
from factbound.retrieval.library.fusion import background
from factbound.retrieval.library.vectors import VectorIndex, Vectors
from factbound.retrieval.library.workers import Workers
from factbound.runtime.events import Event, Listener

BATCH = 256
# Up to this share of a collection's text may be in other languages for it to count as English.
FOREIGN_SHARE = 0.1


class Embedding(BaseModel):
    """The encoder of a library, and how far its work has come."""

    encoder: str
    url: str | None = None
    automatic: bool = False
    dimensions: int = 0
    unrelated: float | None = None  # the cosine of unrelated texts
    rows: int = 0
    removed: int = 0  # the last removal that the rows reflect
    compressed: int = 0
    trained_at: tuple[int, int] = (0, 0)  # `rows` and `removed` when the compressed index was trained

    @classmethod
    def recorded(cls, database: Database) -> "Embedding | None":
        return cls.model_validate(note) if (note := database.note("embedding")) else None

    def save(self, database: Database) -> None:
        database.set_note("embedding", self.model_dump())
        database.commit()

    def place(self, folder: Path) -> Path:
        return folder / "vectors" / hashlib.sha256(self.encoder.encode()).hexdigest()[:12]

    def server(self, settings: LibrarySettings) -> tuple[str | None, SecretStr | None]:
        """A key goes only to a server that the settings name, never to one that a library does."""
        if self.url and settings.encoder_url:
            return settings.encoder_url, settings.encoder_key
        return self.url, None

    def open(self, folder: Path) -> VectorIndex:
        place = self.place(folder)
        try:
            rows = vectors.map_rows(place, self.rows, self.dimensions)
            return VectorIndex(rows, place / vectors.CODES, self.compressed)
        except (FileNotFoundError, ValueError, RuntimeError) as error:
            raise DamagedError(
                f"The vectors in {folder} are damaged: delete vectors/ there and index again."
            ) from error


def load_encoder(name: str, url: str | None = None, key: SecretStr | None = None) -> TextEncoder:
    return text_encoder(name, url, key.get_secret_value() if key else None)


def encoder_for(languages: Mapping[str, float]) -> str:
    foreign = sum(share for language, share in languages.items() if language != "en")
    return MULTILINGUAL_ENCODER if foreign > FOREIGN_SHARE else ENGLISH_ENCODER


def embed_entries(
    database: Database, folder: Path, settings: LibrarySettings, workers: Workers, listener: Listener
) -> None:
    state = _chosen(database, folder, settings)
    place, under_way = state.place(folder), deque[list[int]]()
    total = database.value("SELECT count(*) FROM entries WHERE id >= ?", state.rows)

    def batches(first: int) -> Iterator[list[str]]:
        query = "SELECT id, heading || text FROM entries WHERE id >= ? ORDER BY id LIMIT ?"
        while rows := database.execute(query, (first, BATCH)).fetchall():
            under_way.append([row for row, _ in rows])
            first = rows[-1][0] + 1
            yield [text for _, text in rows]

    if (total or state.rows) and state.unrelated is None:
        (state.unrelated,) = workers.map(partial(_background, state.encoder), [state.server(settings)])
    done = 0
    for batch in workers.map(partial(_embed, state.encoder, *state.server(settings)), batches(state.rows)):
        if state.dimensions not in (0, batch.shape[1]):
            raise UsageError(
                f"{state.encoder} now gives {batch.shape[1]} dimensions, not {state.dimensions}."
            )
        if not state.rows:
            shutil.rmtree(place, ignore_errors=True)
        rows = under_way.popleft()
        vectors.write_rows(place, rows, batch)
        state.dimensions, state.rows = batch.shape[1], rows[-1] + 1
        state.save(database)
        done += len(rows)
        listener(Event(kind="indexing", message="Embedding passages", done=done, total=total))
        # Searches go on meanwhile, and compare with every row that is not compressed.
        if done < total and state.rows - state.compressed > max(10 * vectors.EXACT_ROWS, state.rows // 10):
            _compress(database, folder, state)
    if state.rows:
        _tidy(database, folder, state, listener)


def _embed(name: str, url: str | None, key: SecretStr | None, texts: list[str]) -> Vectors:
    return load_encoder(name, url, key).encode_passages(texts)


def _background(name: str, server: tuple[str | None, SecretStr | None]) -> float:
    return background(load_encoder(name, *server))


def _chosen(database: Database, folder: Path, settings: LibrarySettings) -> Embedding:
    """A new encoder is recorded only with its first vectors, so that a misspelt name costs nothing."""
    recorded = Embedding.recorded(database)
    if settings.encoder:
        same = recorded and recorded.encoder == settings.encoder
        url = settings.encoder_url or (recorded.url if recorded and same else None)
        wanted = Embedding(encoder=settings.encoder, url=url)
    elif recorded and not recorded.automatic:
        wanted = Embedding(encoder=recorded.encoder, url=recorded.server(settings)[0])
    elif settings.encoder_url:
        raise UsageError("An embedding server needs the name of its model: set the encoder too.")
    else:
        wanted = Embedding(encoder=encoder_for(database.note("languages", {})), automatic=True)
    if recorded and recorded.encoder == wanted.encoder and (recorded.place(folder) / vectors.ROWS).exists():
        return recorded.model_copy(update={"url": wanted.url, "automatic": wanted.automatic})
    return wanted


def _tidy(database: Database, folder: Path, state: Embedding, listener: Listener) -> None:
    place = state.place(folder)
    gone = database.execute(
        "SELECT id FROM removed WHERE kind = 'entries' AND number > ? AND id < ?", (state.removed, state.rows)
    )
    while rows := [row for (row,) in gone.fetchmany(vectors.BLOCK_ROWS)]:
        vectors.write_rows(place, rows, np.zeros((len(rows), state.dimensions), np.float32))
    state.removed = database.last_id("removed")
    state.save(database)
    if state.rows > vectors.EXACT_ROWS and (
        state.rows - state.compressed > vectors.EXACT_ROWS // 10 or _outgrown(state)
    ):
        listener(Event(kind="indexing", message="Compressing vectors"))
        _compress(database, folder, state)
    for other in place.parent.iterdir():
        if other != place:
            shutil.rmtree(other, ignore_errors=True)


def _outgrown(state: Embedding) -> bool:
    rows, removed = state.trained_at
    return state.rows > 2 * rows or state.removed - removed > rows // 4


def _compress(database: Database, folder: Path, state: Embedding) -> None:
    place, start = state.place(folder), 0 if _outgrown(state) else state.compressed
    vectors.compress(place, vectors.map_rows(place, state.rows, state.dimensions), start=start)
    state.compressed = state.rows
    if not start:
        state.trained_at = (state.rows, state.removed)
    state.save(database)
