"""Picture search, by words and by picture. Storage is the caller's."""

from factbound.retrieval.library.pictures.descriptions import describe
from factbound.retrieval.library.pictures.features import (
    FEATURES_VERSION,
    SAME,
    PictureIndex,
    picture_features,
)
from factbound.retrieval.library.pictures.fusion import KEYWORD_CANDIDATES, rank_pictures

__all__ = [
    "FEATURES_VERSION",
    "KEYWORD_CANDIDATES",
    "SAME",
    "PictureIndex",
    "describe",
    "picture_features",
    "rank_pictures",
]
