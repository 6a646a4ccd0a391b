import pytest
from hypothesis import given
from hypothesis import strategies as st

from factbound.agent.scoring import exact_match, well_formed


@pytest.mark.parametrize(
    ("answer", "accepted"),
    [
        ("The Eiffel Tower.", "eiffel tower"),
        ("São Paulo [s3]", "Sao Paulo"),
        ("1,200", "1200"),
        ("−40", "-40"),
        ("ＮＡＳＡ", "NASA"),
        ("北京 市。", "北京市"),
        ("A", "a"),
    ],
)
def test_spelling_does_not_matter(answer, accepted):
    assert exact_match(answer, ["other", accepted])


@pytest.mark.parametrize(
    ("answer", "accepted"),
    [
        ("3.5", "35"),
        ("-40", "40"),
        (".5", "5"),
        ("C++", "C"),
        ("Vitamin A", "Vitamin"),
        ("", ""),
        ("が", "か"),
    ],
)
def test_meaning_does(answer, accepted):
    assert not exact_match(answer, [accepted])


CYCLE = [
    "<think>",
    "</think>",
    '<tool_call>{"name": "read"}',
    "</tool_call>",
    "<tool_response>",
    "</tool_response>",
]
END = ["<think>", "</think>", "<answer>Mars", "</answer>"]


@given(st.integers(0, 3), st.data())
def test_a_transcript_is_well_formed_only_with_every_tag(cycles, data):
    tags = CYCLE * cycles + END
    assert well_formed("".join(tags))
    del tags[data.draw(st.integers(0, len(tags) - 1))]
    assert not well_formed("".join(tags))


def test_a_call_must_parse_and_the_answer_come_last():
    assert not well_formed("".join(CYCLE + END).replace('"read"', "read"))
    assert not well_formed("".join(END + CYCLE))
