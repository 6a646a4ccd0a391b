"""Text as the terms that a keyword index holds: folded and stemmed, without stop words."""

import re
import threading
import unicodedata
from functools import cache

import Stemmer
import tantivy

TANTIVY_LISTS = {
    "da": "danish",
    "de": "german",
    "es": "spanish",
    "fi": "finnish",
    "fr": "french",
    "hu": "hungarian",
    "it": "italian",
    "nb": "norwegian",
    "nl": "dutch",
    "no": "norwegian",
    "pt": "portuguese",
    "ru": "russian",
    "sv": "swedish",
}

# Languages that tantivy has no list for, and the words of questions that its lists lack.
STOP_WORDS = {
    "en": """
        a about after again all also am an and another any are as at be because been before being between
        both but by can could did do does doing during each either for from had has have having he her here
        hers him his how however i if in into is it its itself just ll many me might more most much must my
        neither no nor not of on once only onto or other our ours re s same shall she should so some such t
        than that the their theirs them themselves then there therefore these they this those though through
        thus to too upon ve very was we were what when where whether which while who whom whose why will with
        within would you your yours
    """,
    "ar": """
        في من إلى على عن مع أن إن أو ثم لا لم لن ما ماذا لماذا متى أين كيف كم هل أي هو هي هم هذا هذه ذلك تلك
        الذي التي الذين كان كانت يكون قد كل بعض بين بعد قبل عند حتى إذا لكن و به بها له لها فيه فيها منها
    """,
    "de": "wann warum wer wem wen wessen weshalb wieso wieviel woher wohin wurde wurden",
    "es": "cómo cuál cuáles cuándo cuánto cuántos cuántas dónde quién",
    "fr": "combien comment où pourquoi quand quel quelle quels quelles quoi",
    "pl": "a ale czy dla dlaczego do gdzie i jak jest kiedy które który na nie o od po się są to w z że",
    "tr": "bir bu da de gibi hangi için ile kaç ki mi mı mu mü nasıl ne neden nedir nerede şu ve veya",
}

# Scripts without spaces between words (Thai, Lao, Burmese, Khmer, kana, Han), and Hangul, whose particles
# are joined to its words.
UNSPACED = (
    "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3005\u3041-\u30fa\u30fc-\u30ff\u3400-\u9fff\uac00-\ud7af"
    "\U00020000-\U0003134f"
)
# Python's \w leaves out the vowel signs of Indic scripts.
INDIC = "\u0900-\u0963\u0966-\u0dff"
MAX_WORD_LENGTH = 64
MAX_REMEMBERED_WORDS = 500_000

# A word is a name like C++, or letters and digits, joined by underscores and decimal points.
_WORD_OF = r"[a-z](?:\+\+|#)(?![a-z0-9])|{0}+(?:(?:_+|(?<=\d)\.(?=\d)){0}+)*"
_ASCII_WORD = re.compile(_WORD_OF.format("[a-z0-9]"))
_WORD = re.compile(f"[{UNSPACED}]+|" + _WORD_OF.format(rf"(?:[^\W_{UNSPACED}]|[{INDIC}])"))
_IS_UNSPACED = re.compile(f"[{UNSPACED}]").match
_IS_ARABIC = re.compile("[\u0621-\u064a]").match
_THOUSANDS = re.compile(r",(?<=\d,)(?=\d{3}(?!\d))")
# Soft hyphens, joiners, loose accents, Hebrew points, and Arabic vowel marks and stretching.
_SILENT = re.compile("[\u00ad\u200c\u200d\u0300-\u036f\u0591-\u05bd\u05bf-\u05c7\u0640\u064b-\u065f\u0670]")
_ACCENTS = re.compile("[\u0300-\u036f]")
_SUPERSCRIPTS = re.compile("[⁰¹²³⁴-⁹⁻]+")
_SPELLINGS = str.maketrans("أإآٱىةیکøłđı٠١٢٣٤٥٦٧٨٩۰۱۲۳۴۵۶۷۸۹", "اااايهيكoldi01234567890123456789")
_ARABIC_ARTICLE = re.compile("^(?:[وف]?(?:[بك]?ال|لل)(?=..)|و(?=...))")
_ARABIC_ENDINGS = re.compile("(?<=...)(?:ها|ان|ات|ون|ين|يه|ه|ي)+$")


def terms(text: str, language: str = "en") -> list[str]:
    """Folded, stemmed words without stop words, in order. Scripts without spaces give pairs of characters."""
    known = _vocabulary(language.lower().replace("_", "-").partition("-")[0])
    return [term for word in _words(text) for term in known[word]]


def _words(text: str) -> list[str]:
    text = _THOUSANDS.sub("", text)
    if text.isascii():
        return _ASCII_WORD.findall(text.lower())
    # Normalising would turn 10²³ into 1023.
    text = unicodedata.normalize("NFKC", _SUPERSCRIPTS.sub(r" \g<0> ", text))
    return _WORD.findall(_SILENT.sub("", text.lower()))


class _Vocabulary(dict[str, tuple[str, ...]]):
    """The terms of each word of one language, worked out when the word is first seen."""

    def __init__(self, language: str) -> None:
        self._lock = threading.Lock()  # a stemmer serves one thread at a time
        self._stop_words = {_fold(word) for word in STOP_WORDS.get(language, "").split()}
        # In these languages, words in Latin letters are mostly English.
        self._stemmer = _stemmer("en" if language in ("ar", "zh", "ja", "ko", "th") else language)
        analyser = tantivy.TextAnalyzerBuilder(tantivy.Tokenizer.raw())
        if language in TANTIVY_LISTS:
            analyser = analyser.filter(tantivy.Filter.stopword(TANTIVY_LISTS[language]))
        self._without_stop_words = analyser.build().analyze

    def __missing__(self, word: str) -> tuple[str, ...]:
        if _IS_UNSPACED(word):
            return tuple(word[start : start + 2] for start in range(max(len(word) - 1, 1)))
        if len(word) > MAX_WORD_LENGTH:
            return ()
        with self._lock:
            if len(self) >= MAX_REMEMBERED_WORDS:
                self.clear()
            # An identifier is found whole, and by its parts.
            parts = [word, *word.split("_")] if "_" in word else [word]
            self[word] = found = tuple(filter(None, map(self._term, parts)))
        return found

    def _term(self, word: str) -> str:
        folded = _fold(word)
        if not word or folded in self._stop_words or not self._without_stop_words(word):
            return ""
        if _IS_ARABIC(folded):
            return _ARABIC_ENDINGS.sub("", _ARABIC_ARTICLE.sub("", folded))
        return _fold(self._stemmer.stemWord(word)) if self._stemmer else folded


_vocabulary = cache(_Vocabulary)


def _stemmer(language: str) -> "Stemmer.Stemmer | None":
    try:
        return Stemmer.Stemmer(language, 0)
    except KeyError:
        return None


def _fold(word: str) -> str:
    if word.isascii():
        return word
    return _ACCENTS.sub("", unicodedata.normalize("NFD", word.casefold().translate(_SPELLINGS)))
