import pytest
from hypothesis import given
from hypothesis import strategies as st

from factbound.agent.citations import cited_sentences

STYLES = [
    "{text} [{s}].",
    "{text}. [{s}]",
    "{text}.[{s}]",
    "{text} ({s}).",
    "{text}【{s}】.",
    "{text}.\n[{s}]\n",
]
SENTENCES = ["Mars is red", "It was mapped (1877) by hand", "Its day lasts 24.6 hours"]


@given(
    st.lists(st.tuples(st.sampled_from(SENTENCES), st.integers(1, 500), st.sampled_from(STYLES)), max_size=4)
)
def test_each_citation_stays_with_its_sentence(written):
    answer = " ".join(style.format(text=text, s=f"s{number}") for text, number, style in written)
    assert cited_sentences(answer, "en") == [(f"{text}.", (f"s{number}",)) for text, number, _ in written]


@pytest.mark.parametrize(
    "cited", ["[s1][s2][s3]", "[s1, s2, s3]", "[s1-s3]", "[1], [2; 3]", "[S1 and S2][s3][s1]"]
)
def test_several_handles_are_read_however_they_are_joined(cited):
    assert cited_sentences(f"- Mars is red {cited}.", "en") == [("Mars is red.", ("s1", "s2", "s3"))]


@pytest.mark.parametrize("text", ["Use items[0] and items[1] for it.", "The list is [1, 2, 3] at first."])
def test_code_keeps_its_brackets(text):
    assert cited_sentences(f"{text} [s4]", "en") == [(text, ("s4",))]
