"""What is kept of a picture's pixels, and how pictures are ranked against words or another picture."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from factbound.core.errors import UnreadableError
from factbound.models.local import cores, picture_encoder
from factbound.reading.pictures import open_picture
from factbound.retrieval.fingerprints import FINGERPRINT_BYTES, crop_likeness, fingerprint
from factbound.retrieval.passages import query_windows
from factbound.retrieval.relevance import best_first

# Stored features are made again when this changes.
FEATURES_VERSION = 1
ENOUGH_PIXELS = 672  # three times what SigLIP sees
QUERY_WINDOWS = 4

# A score by picture from here up means the same picture; below it, one of the same subject.
SAME = 0.9
COPY_LIKENESS = 0.65
SIMILAR_COSINE = 0.78

KEYWORD_CANDIDATES = 200
SHORTLIST = 24

# Each kind of evidence adds its weight times its excess over a neutral value to a picture's log odds.
KEYWORD_WEIGHT, NEUTRAL_KEYWORDS = 2, 0.8  # BM25, as a share of the best
MEANING_WEIGHT, NEUTRAL_MEANING = 10, 0.45  # the description's cosine
PIXEL_WEIGHT, NEUTRAL_PIXELS = 40, 0.07  # SigLIP's cosine
PIXELS_ALONE = 0.11  # where a picture matches whatever its words say


def picture_features(datas: Sequence[bytes], encode: bool = True) -> list[bytes | None]:
    """Each picture's fingerprint and SigLIP vector, or None if it cannot be opened.

    Without `encode` it is fifty times faster, and the features find only copies.
    """

    def features(data: bytes) -> bytes | None:
        try:
            image = open_picture(data, ENOUGH_PIXELS)
        except UnreadableError:
            return None
        vector = picture_encoder().encode_pictures([image]).astype("<f2").tobytes() if encode else b""
        return fingerprint(image) + vector

    with ThreadPoolExecutor(cores()) as pool:
        return list(pool.map(features, datas))


class PictureIndex:
    """Exact search in memory, at 5.5 KB a picture."""

    def __init__(self, ids: Sequence[int], features: Sequence[bytes]) -> None:
        self.ids = list(ids)
        self._rows = {id_: row for row, id_ in enumerate(ids)}
        prints = b"".join(feature[:FINGERPRINT_BYTES] for feature in features)
        self._fingerprints = np.frombuffer(prints, np.uint8).reshape(-1, FINGERPRINT_BYTES)
        self.encoded = bool(features) and all(len(feature) > FINGERPRINT_BYTES for feature in features)
        if self.encoded:
            vectors = b"".join(feature[FINGERPRINT_BYTES:] for feature in features)
            self._vectors = np.frombuffer(vectors, "<f2").reshape(len(features), -1).astype(np.float32)

    def text_cosines(self, query: str, k: int, including: Iterable[int] = ()) -> dict[int, float]:
        """SigLIP's cosine with the nearest `k` pictures and those named, by id. Empty if it cannot tell."""
        # SigLIP's vocabulary has Latin letters only.
        if not self.encoded or 2 * sum(map(str.isascii, query)) <= len(query):
            return {}
        windows = query_windows(query, QUERY_WINDOWS)
        vector = picture_encoder().encode_texts(windows).sum(axis=0)
        cosines = self._vectors @ (vector / np.linalg.norm(vector))
        rows = best_first(cosines)[:k] + [self._rows[id_] for id_ in including if id_ in self._rows]
        return {self.ids[row]: float(cosines[row]) for row in rows}

    def by_picture(self, data: bytes, k: int) -> list[tuple[int, float]]:
        """Copies of the picture, then pictures like it. Unrelated ones are left out."""
        image = open_picture(data, ENOUGH_PIXELS)
        scores = np.zeros(len(self.ids))
        if self.encoded:
            cosines = self._vectors @ picture_encoder().encode_pictures([image])[0]
            scores = np.interp(cosines, (SIMILAR_COSINE, 1), (0.5, SAME - 0.01), left=0)
        for row, likeness in crop_likeness(fingerprint(image), self._fingerprints).items():
            if likeness >= COPY_LIKENESS:
                scores[row] = np.interp(likeness, (COPY_LIKENESS, 1), (SAME, 1))
        return [(self.ids[row], float(scores[row])) for row in best_first(scores)[:k] if scores[row]]


def rank_pictures(
    query: str,
    keywords: Mapping[int, float],
    cosines: Callable[[Sequence[int]], np.ndarray],
    index: PictureIndex | None,
    k: int,
) -> list[tuple[int, float]]:
    """Ids and scores. `keywords` has the best BM25 scores by id; `cosines` gives those of descriptions."""
    seen = index.text_cosines(query, max(k, KEYWORD_CANDIDATES), including=keywords) if index else {}
    ids = sorted({*keywords, *seen})
    shares = np.array([keywords.get(id_, 0) for id_ in ids]) / (max(keywords.values(), default=0) or 1)
    pixels = np.array([seen.get(id_, NEUTRAL_PIXELS) for id_ in ids])
    odds = KEYWORD_WEIGHT * (shares - NEUTRAL_KEYWORDS) + PIXEL_WEIGHT * (pixels - NEUTRAL_PIXELS)

    rows = best_first(odds)[: max(k, SHORTLIST)]
    if seen:
        rows = list(dict.fromkeys(rows + best_first(pixels)[:k]))
    meaning = cosines([ids[row] for row in rows])
    odds = odds[rows] + MEANING_WEIGHT * (meaning - NEUTRAL_MEANING)
    if seen:
        odds = np.maximum(odds, PIXEL_WEIGHT * (pixels[rows] - PIXELS_ALONE))
    return [(ids[rows[place]], float(1 / (1 + np.exp(-odds[place])))) for place in best_first(odds)[:k]]
