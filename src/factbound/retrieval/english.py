"""Whether the English models can read a text."""

import re
from collections.abc import Callable, Sequence
from functools import lru_cache

from factbound.models.local import reranker
from factbound.reading.language import detect_language, is_plain_english

SAMPLE_LENGTH = 600
PLAIN_SHARE, KNOWN_SHARE = 0.5, 0.6
MOST, HEADING_LENGTH = 0.7, 120
TELLING_LENGTH = 4  # shorter words are in the English vocabulary whatever their language
EVERYDAY_WORDS = 6000  # the reranker's vocabulary is in order of frequency
_WORD = re.compile(r"[^\W\d_]+")


def is_english(text: str) -> bool:
    return _is_english(text[:SAMPLE_LENGTH])


def english_among(texts: Sequence[str]) -> list[bool]:
    """A heading full of jargon looks foreign by itself. Among English ones, it is English."""
    evident = sum(_is_evidently_english(text[:SAMPLE_LENGTH]) for text in texts) >= MOST * len(texts)
    return [
        (evident and len(text) <= HEADING_LENGTH and _is_plain(text)) or is_english(text) for text in texts
    ]


def is_everyday(word: str) -> bool:
    """Whether it is a common English word in lower case, and so no name, number or term of art."""
    place = reranker().tokenizer.token_to_id(word) if word.isalpha() else None
    return place is not None and place < EVERYDAY_WORDS


@lru_cache(maxsize=16_384)
def _is_english(sample: str) -> bool:
    return _is_evidently_english(sample) or (_is_plain(sample) and detect_language(sample) == "en")


@lru_cache(maxsize=16_384)
def _is_evidently_english(sample: str) -> bool:
    """Without the model of languages, which is slow to load."""
    if sample.isascii() and is_plain_english(sample):
        return True
    return _is_plain(sample) and _has_english_words(_WORD.findall(sample.lower()))


def _is_plain(sample: str) -> bool:
    return _share(_WORD.findall(sample.lower()), str.isascii) >= PLAIN_SHARE


def _has_english_words(words: list[str]) -> bool:
    """Keywords, names and tables have no small words to tell their language by, and are often misjudged."""
    vocabulary = reranker().tokenizer
    telling = [word for word in words if len(word) >= TELLING_LENGTH]
    return (
        bool(telling)
        and _share(telling, lambda word: vocabulary.token_to_id(word) is not None) >= KNOWN_SHARE
    )


def _share(words: list[str], counts: Callable[[str], bool]) -> float:
    """Of the letters, those in words that count."""
    return sum(map(len, filter(counts, words))) / sum(map(len, words)) if words else 1
