import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

from factbound.reading.terms import terms


@pytest.mark.parametrize(
    ("language", "one", "other"),
    [
        ("en", "Why are the planets orbiting?", "planet orbits"),
        ("en-GB", "Earth’s café", "EARTH cafe"),
        ("en", "1,250,000 ﬁles", "1250000 file"),
        ("en", "atmo\u00adsphere", "atmospheres"),
        ("de", "die Häuser der Straße", "Haus Strasse"),
        ("fr", "l’étoile", "les etoiles"),
        ("es", "las galaxias", "galaxia"),
        ("ru", "планеты и звезды", "планета звезда"),
        ("tr", "İstanbul", "istanbul"),
        ("ar", "وَالْكِتَاب", "كتاب"),
        ("ar", "أحمد في المدرسة ١٩٩٠", "احمد مدرسه 1990"),
        ("ja", "ｶﾒﾗ", "カメラ"),
        ("vi", unicodedata.normalize("NFD", "Đường phố"), "duong pho"),
    ],
)
def test_spellings_of_the_same_words_agree(language, one, other):
    assert terms(one, language) == terms(other, language) != []


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("北京大学用Python。", ["北京", "京大", "大学", "学用", "python"]),
        ("水", ["水"]),
        ("10²³ kg", ["10", "23", "kg"]),
        ("C++, C# and C in 3.11.", ["c++", "c#", "c", "3.11"]),
        ("read_csv", ["read_csv", "read", "csv"]),
        ("हिन्दी भाषा", ["हिन्दी", "भाषा"]),
        ("x" * 1000, []),
    ],
)
def test_terms(text, expected):
    assert terms(text) == expected


@given(st.text(), st.sampled_from(["en", "de", "ar", "zh", "el", "xx", ""]))
def test_a_term_is_never_empty_and_has_no_space(text, language):
    found = terms(text, language)
    assert " ".join(found).split() == found


@given(st.text("abcAB 01.,_+#-", max_size=40))
def test_the_fast_path_for_ascii_agrees_with_the_general_one(text):
    assert terms(text) == terms(text + " —")
