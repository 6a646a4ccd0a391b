import pytest
from hypothesis import given
from hypothesis import strategies as st

from factbound.reading import read_bytes
from factbound.reading.abbreviations import abbreviations, definitions, used_in

WORDS = st.lists(st.from_regex(r"[a-z]{4,9}", fullmatch=True), min_size=2, max_size=6)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("We compare small language models (SLMs) with large ones.", {"SLM": "small language models"}),
        ("It was sent to the Department of Energy (the “DE”).", {"DE": "Department of Energy"}),
        ("They use retrieval-augmented generation (RAG).", {"RAG": "retrieval-augmented generation"}),
        ("The firm is based in Boston (USA).", {}),
        ("Prices are given before tax (Table 2).", {}),
    ],
)
def test_a_definition_has_the_initials_of_the_words_before_it(text, expected):
    assert dict(definitions(text)) == expected


def test_the_first_definition_of_a_document_counts():
    text = "We ask a language model (LM).\n\nThe appendix fits a linear model (LM)."
    known = abbreviations(read_bytes(text.encode(), "paper.md"))
    assert used_in("Both LMs beat the SVM.", known) == {"LMs": "language model"}


@given(WORDS, WORDS)
def test_initials_stand_for_their_words_whatever_comes_before(before, words):
    short = "".join(word[0] for word in words).upper()
    assert dict(definitions(f"{' '.join(before + words)} ({short})")) == {short: " ".join(words)}


@given(st.text("abAB( )-“", max_size=60))
def test_a_meaning_is_always_a_part_of_the_text(text):
    assert all(meaning and meaning in text for _, meaning in definitions(text))
