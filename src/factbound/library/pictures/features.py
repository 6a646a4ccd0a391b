"""What is kept of a picture's pixels, and searches over it."""

from collections.abc import Sequence

import numpy as np

from factbound.core.errors import UnreadableError
from factbound.models.local import picture_encoder
from factbound.ranking.fingerprints import FINGERPRINT_BYTES, crop_likeness, fingerprint
from factbound.ranking.memo import Memo

# Stored features are made again when this changes.
FEATURES_VERSION = 1
PICTURES_AT_ONCE = 32

# A score by picture from here up means the same picture; below it, one of the same subject.
SAME = 0.9
COPY_LIKENESS = 0.8
SIMILAR_COSINE = 0.75

_descriptions = Memo(4096)


def picture_features(datas: Sequence[bytes], encode: bool = True) -> list[bytes | None]:
    """Each picture's fingerprint and SigLIP vector, or None if it cannot be opened.

    Without `encode` it is fifty times faster, and the features find only copies.
    """
    from factbound.reading.pictures import open_picture

    features: list[bytes | None] = []
    for start in range(0, len(datas), PICTURES_AT_ONCE):
        shrunk = {}
        for data in datas[start : start + PICTURES_AT_ONCE]:
            try:
                image = open_picture(data)
            except UnreadableError:
                features.append(None)
                continue
            if encode:
                shrunk[len(features)] = picture_encoder().shrink(image)
            features.append(fingerprint(image))
        if shrunk:
            for number, vector in zip(
                shrunk, picture_encoder().encode_pictures([*shrunk.values()]), strict=True
            ):
                features[number] = (features[number] or b"") + vector.astype("<f2").tobytes()
    return features


class PictureIndex:
    """Exact search in memory, at 5.5 KB a picture."""

    def __init__(self, ids: Sequence[int], features: Sequence[bytes]) -> None:
        self.ids = list(ids)
        prints = b"".join(feature[:FINGERPRINT_BYTES] for feature in features)
        self._fingerprints = np.frombuffer(prints, np.uint8).reshape(-1, FINGERPRINT_BYTES)
        self.encoded = bool(features) and all(len(feature) > FINGERPRINT_BYTES for feature in features)
        if self.encoded:
            vectors = b"".join(feature[FINGERPRINT_BYTES:] for feature in features)
            self._vectors = np.frombuffer(vectors, "<f2").reshape(len(features), -1).astype(np.float32)

    def text_cosines(self, query: str) -> np.ndarray:
        """SigLIP's cosine between the query and each picture, in the order of `ids`."""
        vectors = _descriptions.rows("", [query], picture_encoder().encode_texts)
        return np.asarray(self._vectors @ vectors.mean(axis=0))

    def by_picture(self, data: bytes, k: int) -> list[tuple[int, float]]:
        """Copies of the picture, then pictures like it. Unrelated ones are left out."""
        from factbound.reading.pictures import open_picture

        image = open_picture(data)
        scores = np.zeros(len(self.ids))
        if self.encoded:
            cosines = self._vectors @ picture_encoder().encode_pictures([image])[0]
            scores = np.interp(cosines, (SIMILAR_COSINE, 1), (0.5, SAME - 0.01), left=0)
        for row, likeness in crop_likeness(fingerprint(image), self._fingerprints).items():
            if likeness >= COPY_LIKENESS:
                scores[row] = np.interp(likeness, (COPY_LIKENESS, 1), (SAME, 1))
        best = np.argsort(-scores, kind="stable")[:k]
        return [(self.ids[row], float(scores[row])) for row in best if scores[row]]
