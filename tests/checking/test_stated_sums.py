"""Arithmetic that a writer states beside an inference. The sentences are model-written."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from factbound.checking.arithmetic import read_sum
from tests.support.claims import analysis, judged

AIR = (
    "The air of Venus is 3.5% nitrogen and 96% CO₂, at 90 bars.",
    "Earth's air is 78.1% nitrogen, at 1 bar, and its rocks hold 70 bars of CO₂.",
    "Greenhouse warming is 510 °C on Venus, 33 °C on Earth and about 2 °C on Mars.",
)
POWER = (
    "Wind emits 11 grams per kilowatt-hour, solar 8 to 83 and gas 490.",
    "Batteries run for two to four hours, and a lull can last a week.",
    "Nuclear power costs $142 to $222, and solar with batteries $60 to $210.",
    "Two reactors cost $30 billion.",
)


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("3.5% * 90", 3.15),
        ("(142 + 222) / 2 = 180", 182),
        ("$1,200 x 3 − 600", 3000),
        ("450 km/h × 2 hours", 900),
        ("1.4 trillion ÷ 400 billion", 3.5),
        ("6 x 10^23 / 10²²", 60),
        ("(121 / 100)^(1/2) - 1", 0.1),
        ("0,5 * 8", 4),
    ],
)
def test_a_sum_is_read_as_writers_type_it(text, value):
    assert read_sum(text).value == pytest.approx(value)


@pytest.mark.parametrize(
    "text", ["", "7", "1 / 0", "9^9^9^9", "(1 + 2", "1 2", "1 < 2", "print(1, 2)", "1+" * 200 + "1"]
)
def test_anything_else_is_no_sum(text):
    assert read_sum(text) is None


@settings(derandomize=True, max_examples=300)
@given(st.text("0123456789 +-*/^().,%ex²", max_size=24))
def test_no_text_breaks_the_reader(text):
    assert (found := read_sum(text)) is None or isinstance(found.value, float)


@pytest.mark.parametrize(
    ("premises", "claim", "sums", "true", "wrong"),
    [
        (
            AIR,
            "Its 3.5% share of 90 bars is roughly {}, against 0.78 bar on Earth.",
            ["3.5% * 90", "78.1% * 1"],
            "3 bars",
            "5 bars",
        ),
        (AIR, "Venus gets {} times the warming of Earth.", ["510 / 33"], "more than 15", "more than 16"),
        (AIR, "Mars gets {} of the warming.", ["2 / 33"], "less than a tenth", "less than a hundredth"),
        (AIR, "Earth's store is about {} as large.", ["0.96 * 90", "70 / 86"], "four-fifths", "three-fifths"),
        (AIR, "Venus has {} times as much nitrogen.", ["3.5% * 90 / (78.1% * 1)"], "4.0", "4.6"),
        (POWER, "Nuclear power costs about {} more.", ["(142 + 222) / (60 + 210)"], "a third", "a fifth"),
        (POWER, "Even 83 grams is about {} of the figure for gas.", ["83 / 490"], "a sixth", "a third"),
        (
            POWER,
            "A mix of nine-tenths wind and one-tenth gas averages {} grams.",
            ["0.9 * 11 + 0.1 * 490"],
            "59",
            "49",
        ),
        (POWER, "A week is 168 hours, so it takes {} four-hour batteries.", ["168 / 4"], "42", "24"),
        (POWER, "A mix of 70% wind and 30% gas emits {} grams.", ["70% * 11 + 30% * 490"], "155", "135"),
        (POWER, "Each cost {}.", ["30 / 2"], "$15 billion", "$1.5 billion"),
    ],
)
def test_a_value_passes_only_as_the_result_of_its_sum(premises, claim, sums, true, wrong):
    assert not analysis(claim.format(true), premises, "17 * 19", *sums).novelty
    assert analysis(claim.format(wrong), premises, *sums).novelty


@pytest.mark.parametrize("stated", ["90 + 37", "127", "127 * 1"])
def test_a_sum_cannot_bring_in_a_number(stated):
    assert analysis("The pressure was once 127 bars.", AIR, stated).novelty


async def test_with_no_judge_a_sum_that_the_words_do_not_name_passes_nothing():
    options = {"kind": "analysis", "premises": AIR, "workings": ("90 * 2",)}
    assert (await judged("The air of Venus is at 180 bars.", AIR[0], cite=None, **options)).verdict.refused


@pytest.mark.parametrize(
    "claim",
    [
        "Marking up the cost would count the same weakness twice.",
        "Four times as many panels still deliver nothing at night.",
        "The West may never match those Asian plants.",
        "Even 83 grams is little.",
    ],
)
def test_loose_words_are_left_to_a_model(claim):
    assert not analysis(claim, POWER[:1]).novelty


def test_an_example_may_suppose_a_value_that_its_sum_uses():
    claim, premises = "If it ran for 13 hours, it would use 221 kWh.", ["A kiln draws 17 kW."]
    assert not analysis(claim, premises, "17 * 13").novelty
    assert analysis(claim, premises).novelty


@pytest.mark.parametrize(
    ("premises", "reason"), [((), "none of the facts"), (("Acme is busy.",), "don't mention Borealis")]
)
async def test_a_refused_inference_is_told_why_it_was_none(premises, reason):
    judgement = await judged(
        "So Borealis will lose.", "Acme is busy.", cite=None, kind="analysis", premises=premises
    )
    assert reason in judgement.reason
