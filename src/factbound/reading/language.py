"""Which language a question or a document is in."""

import re
from typing import Any

_SAMPLE_LENGTH = 1500
_WORD = re.compile(r"[^\W\d_]+")
# Common in English and words in no other major language.
_ENGLISH = frozenset(
    re.findall(
        r"\w+",
        "the and of that with this from are which what why how when where who does did were have been its it "
        "can should would not you your they their there than these between about or be versus vs compare",
    )
)
_KANA = re.compile("[\u3040-\u30ff]")
# The weight is how many Latin letters one character is worth: names and code stay Latin in any language.
_SCRIPTS = [
    (language, re.compile(f"[{letters}]"), weight)
    for language, letters, weight in (
        ("zh", "\u3040-\u30ff\u3400-\u9fff", 8),
        ("ko", "\uac00-\ud7af", 6),
        ("ar", "\u0620-\u06ff\ufb50-\ufdff\ufe70-\ufefc", 3),
        ("he", "\u05d0-\u05ea", 3),
        ("th", "\u0e00-\u0e7f", 3),
        ("hi", "\u0900-\u097f", 3),
        ("bn", "\u0980-\u09ff", 3),
        ("ta", "\u0b80-\u0bff", 3),
        ("el", "\u0386-\u03ce", 1),
        ("ru", "\u0400-\u04ff", 3),
    )
]
_LATIN = re.compile("[A-Za-z\u00c0-\u024f\u1e00-\u1eff]")
_WRITTEN_IN = {
    "en": "en de fr es it pt nl vi id tr pl cs sk hr sl ro hu sv da no fi ca et lt lv",
    "ru": "ru uk bg sr",
    "ar": "ar fa ur",
}
# How far, in log probability, another language must lead the commonest one of its script.
_LEAD = 4.0
_LEAD_IN_LABELS = 15.0  # a table's labels lack the small words that tell languages apart


def detect_language(text: str, declared: str | None = None, *, are_labels: bool = False) -> str:
    """An ISO 639-1 code. `declared`, the language that a file claims, settles only doubtful cases."""
    sample = text[:_SAMPLE_LENGTH]
    language = "en" if sample.isascii() else _by_script(sample)
    if language == "zh" and len(_KANA.findall(sample)) * 20 > len(_SCRIPTS[0][1].findall(sample)):
        return "ja"
    if language not in _WRITTEN_IN:
        return language
    candidates = _WRITTEN_IN[language].split()
    declared = (declared or "").lower()[:2]
    if language == "en" and is_plain_english(sample, declared == "en"):
        return "en"
    if declared in candidates and declared != "en":
        return declared
    scores = dict(_identifier().rank(sample))
    scores[language] += _LEAD_IN_LABELS if are_labels and sample.isascii() else _LEAD
    return max(candidates, key=lambda code: scores.get(code, float("-inf")))


def is_plain_english(sample: str, declared: bool = False) -> bool:
    """Whether its small words settle that a text in Latin letters is English, with no need of the model."""
    words = _WORD.findall(sample.lower())
    if sum(word in _ENGLISH for word in words) >= len(words) * (0.02 if declared else 0.09):
        return True
    return sample.isascii() and len(words) < (100 if declared else 3)


def _by_script(sample: str) -> str:
    weights = {"en": len(_LATIN.findall(sample))}
    weights |= {language: len(letters.findall(sample)) * weight for language, letters, weight in _SCRIPTS}
    return max(weights, key=weights.__getitem__)


def _identifier() -> Any:
    """The py3langid model, which takes most of a second to load, and 70 MB."""
    from py3langid.langid import MODEL_FILE, LanguageIdentifier

    from factbound.models.local.sessions import shared

    return shared(LanguageIdentifier.from_model_file, MODEL_FILE)
