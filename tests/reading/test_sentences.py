import pytest
from hypothesis import given
from hypothesis import strategies as st

from factbound.reading.language import detect_language
from factbound.reading.sentences import MAX_SENTENCE_LENGTH, cut_at_word, split_sentences


@pytest.mark.parametrize(
    ("language", "sentences"),
    [
        ("en", ["See Eq. 3 for the rate.", "It is approx. 4.5 km, as Dr. Lee found."]),
        ("en", ["1. Open the valve.", "Wait (see p. 12).", "Is it warm?"]),
        ("en", ["Call asyncio.run() first.", "The mass is 2 × 10³⁰ kg.", "That is large."]),
        ("en", ["Take vitamin D.", "It is cheap.", "Nobody asked."]),
        ("en", ["Elm reaches 30 m.", "Fir reaches 50 m.", "(Both are old.)", "The oak is not."]),
        ("en", ["She said “Stop. It hurts” and left."]),
        ("de", ["Im 19. Jahrhundert wuchs die Stadt.", "Sie hatte z. B. drei Häfen."]),
        ("zh", ["火星是红色的。", "为什么？", "因为有氧化铁。"]),
        ("ar", ["لماذا المريخ أحمر؟", "بسبب أكسيد الحديد."]),
    ],
)
def test_sentences_end_where_a_reader_ends_them(language, sentences):
    text = ("" if language == "zh" else " ").join(sentences)
    assert [text[start:end] for start, end in split_sentences(text, language)] == sentences


@given(
    st.text(st.sampled_from("aB1 .?!\n“”()。火é,😀")) | st.text(), st.sampled_from(["en", "de", "zh", "xx"])
)
def test_sentences_cover_the_text_once(text, language):
    pieces = [text[start:end] for start, end in split_sentences(text, language)]
    assert all(piece and piece == piece.strip() for piece in pieces)
    assert "".join("".join(pieces).split()) == "".join(text.split())


@pytest.mark.parametrize("text", ["word " * 30_000, "x" * 50_000, "It rained. " * 9_000, "1,000," * 900])
def test_no_span_is_endless(text):
    found = split_sentences(text, "en")
    assert max(end - start for start, end in found) <= MAX_SENTENCE_LENGTH
    assert "".join(text[start:end] for start, end in found).replace(" ", "") == text.replace(" ", "")


@pytest.mark.parametrize(
    ("language", "text"),
    [
        ("en", "Why is Mars red?"),
        ("en", "asyncio"),
        ("en", "quasar redshift distribution"),
        ("en", "What does 道 mean in the writings of Laozi?"),
        ("en", "Schrödinger equation explained"),
        ("en", ""),
        ("zh", "Python asyncio 是什么？"),
        ("ja", "火星はなぜ赤いのですか"),
        ("ko", "화성은 왜 붉은가?"),
        ("ar", "لماذا المريخ أحمر؟"),
        ("vi", "Tại sao sao Hỏa có màu đỏ?"),
        ("de", "Warum ist der Mars rot?"),
        ("de", "Was kostet Solarstrom in Deutschland?"),
        ("fr", "Pourquoi Mars est-elle rouge ?"),
        ("es", "¿Por qué Marte es rojo?"),
        ("ru", "Почему Марс красный?"),
    ],
)
def test_language_of_one_question(language, text):
    assert detect_language(text) == language


def test_text_outweighs_a_declared_language():
    assert detect_language("The text was never translated from the original.", "de") == "en"
    assert (
        detect_language("Die Vorlage behauptet Englisch, aber der Text über Häfen ist deutsch.", "en") == "de"
    )


def test_a_long_heading_is_cut_between_words():
    assert cut_at_word("Masses, diameters and orbits", 12) == "Masses…"
    assert cut_at_word("Masses", 6) == "Masses" and cut_at_word("行星和卫星的质量", 4) == "行星和…"
