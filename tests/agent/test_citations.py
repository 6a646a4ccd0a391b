import pytest
from hypothesis import given
from hypothesis import strategies as st

from factbound.agent.citations import cited_sentences, names_in

STYLES = [
    "{text} [{s}].",
    "{text}. [{s}]",
    "{text}.[{s}]",
    "{text} ({s}).",
    "{text}【{s}】.",
    "{text}.\n[{s}]\n",
]
SENTENCES = ["Mars is red", "It was mapped (1877) by hand", "Its day lasts 24.6 hours"]


def said(answer):
    return [(each.text, tuple(names_in(each.marks))) for each in cited_sentences(answer, "en")]


@given(
    st.lists(st.tuples(st.sampled_from(SENTENCES), st.integers(1, 500), st.sampled_from(STYLES)), max_size=4)
)
def test_each_citation_stays_with_its_sentence(written):
    answer = " ".join(style.format(text=text, s=f"s{number}") for text, number, style in written)
    assert said(answer) == [(f"{text}.", (f"s{number}",)) for text, number, _ in written]


@pytest.mark.parametrize(
    "cited", ["[s1][s2][s3]", "[s1, s2, s3]", "[s1-s3]", "[1], [2; 3]", "[S1 and S2][s3][s1]"]
)
def test_several_handles_are_read_however_they_are_joined(cited):
    assert said(f"- Mars is red {cited}.") == [("Mars is red.", ("s1", "s2", "s3"))]


@pytest.mark.parametrize("text", ["Use items[0] and items[1] for it.", "The list is [1, 2, 3] at first."])
def test_code_keeps_its_brackets(text):
    assert said(f"{text} [s4]") == [(text, ("s4",))]


def test_a_long_range_is_spelt_out():
    assert len(said("Mars is red. [s1-s20]")[0][1]) == 20


def test_formulas_are_told_from_money():
    [sentence] = cited_sentences(r"It costs $5 or $6_000, by \(a^2\) and $x_i$. [s1]", "en")
    assert (sentence.text, sentence.maths) == ("It costs $5 or $6_000, by a^2 and x_i.", ("a^2", "x_i"))
