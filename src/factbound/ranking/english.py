"""Whether the English models can read a text."""

import re
from collections.abc import Callable
from functools import lru_cache

from factbound.models.local import reranker
from factbound.reading.language import detect_language, is_plain_english

SAMPLE_LENGTH = 600
PLAIN_SHARE, KNOWN_SHARE = 0.5, 0.6
TELLING_LENGTH = 4  # shorter words are in the English vocabulary whatever their language
_WORD = re.compile(r"[^\W\d_]+")


def is_english(text: str) -> bool:
    return _is_english(text[:SAMPLE_LENGTH])


@lru_cache(maxsize=16_384)
def _is_english(sample: str) -> bool:
    words = _WORD.findall(sample.lower())
    if _share(words, str.isascii) < PLAIN_SHARE:
        return False
    # The last test alone needs the language model, which is slow to load.
    if sample.isascii() and is_plain_english(sample):
        return True
    return _has_english_words(words) or detect_language(sample) == "en"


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
