"""What the cache of a folder works out only when a query needs it. Each result depends on the files alone."""

import io
import threading
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
from filelock import FileLock
from numpy.typing import NDArray

from factbound.core.settings import LibrarySettings
from factbound.library.contents import Contents
from factbound.library.embedding import encoder_for, load_encoder
from factbound.library.images import picture_or_nothing
from factbound.library.pictures import FEATURES_VERSION, picture_features
from factbound.library.preparing import digest
from factbound.library.texts import Dense
from factbound.library.vectors import VectorIndex
from factbound.library.workers import cores
from factbound.models.local import MULTILINGUAL_ENCODER
from factbound.ranking.english import is_english
from factbound.ranking.fingerprints import FINGERPRINT_BYTES
from factbound.runtime.run_folder import write_whole

# A collection within both limits is embedded whole, in a few seconds.
SMALL_CHARACTERS, SMALL_PASSAGES = 400_000, 2_000


class WholeEmbedding:
    """The vectors of a small collection, by the encoder that can read both it and the query."""

    def __init__(
        self, contents: Contents, folder: Path, languages: Mapping[str, float], settings: LibrarySettings
    ) -> None:
        self._folder, self._languages, self._settings = folder, languages, settings
        self._lock, self._made = threading.Lock(), dict[str, Dense]()
        rows = contents.rows(
            "SELECT id, key, heading || text FROM entries ORDER BY key LIMIT ?", SMALL_PASSAGES + 1
        )
        small = (
            len(rows) <= SMALL_PASSAGES and sum(len(text.encode()) for _, _, text in rows) <= SMALL_CHARACTERS
        )
        self._rows = rows if small else []

    def __call__(self, queries: Sequence[str]) -> Dense | None:
        if not self._rows:
            return None
        english = all(map(is_english, queries))
        name = self._settings.encoder or (encoder_for(self._languages) if english else MULTILINGUAL_ENCODER)
        with self._lock:
            if name not in self._made:
                url = self._settings.encoder_url if self._settings.encoder else None
                encoder = load_encoder(name, url, self._settings.encoder_key)
                entries, keys, texts = zip(*self._rows, strict=True)
                vectors = _kept(self._folder, (name, url), keys, lambda: encoder.encode_passages(texts))
                self._made[name] = Dense(encoder, VectorIndex(vectors), entries)
            return self._made[name]


def fingerprints(contents: Contents, folder: Path) -> dict[int, bytes]:
    rows = contents.rows(
        "SELECT id, min(key), stamp, document, block FROM pictures WHERE description > ''"
        " GROUP BY coalesce(sha256, path) ORDER BY 2"
    )

    def take(row: Sequence[Any]) -> bytes:
        data = picture_or_nothing(contents, *row[3:])
        return picture_features([data], encode=False)[0] or bytes(FINGERPRINT_BYTES)

    def take_all() -> NDArray[np.uint8]:
        with ThreadPoolExecutor(cores()) as pool:
            return np.frombuffer(b"".join(pool.map(take, rows)), np.uint8).reshape(-1, FINGERPRINT_BYTES)

    prints = _kept(folder, ("fingerprints",), [FEATURES_VERSION, *(row[1:3] for row in rows)], take_all)
    return {row[0]: taken.tobytes() for row, taken in zip(rows, prints, strict=True) if taken.any()}


def _kept(
    folder: Path, kind: Sequence[object], inputs: Sequence[object], make: Callable[[], NDArray[Any]]
) -> Any:
    """The array that `inputs` give, in place of an older one of its kind."""
    prefix = digest(*kind).hex()
    path = folder / f"{prefix}-{digest(*inputs).hex()}.npy"
    with FileLock(folder.with_suffix(".lock")):
        try:
            return np.load(path)
        except (OSError, ValueError, EOFError):
            for old in folder.glob(f"{prefix}-*.npy"):
                old.unlink()
        np.save(buffer := io.BytesIO(), array := make())
        write_whole(path, buffer.getvalue())
        return array
