"""Each formula against an example worked out on paper."""

import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from factbound.evals.answers import matches
from factbound.evals.comparison import difference, measure, wilson
from factbound.evals.fact import ACCURACY, EFFECTIVE, fact_scores
from factbound.evals.reference import (
    Criterion,
    Grade,
    Preference,
    Rubric,
    race_scores,
    split_references,
    standing,
    without_citations,
)
from factbound.evals.results import Score, Task


def test_race():
    table = {  # a dimension's weight, and each criterion's (weight, article, reference)
        "comprehensiveness": (0.3, [(0.75, 8, 6), (0.25, 4, 10)]),  # 7 and 7
        "insight": (0.4, [(1, 6, 9), (1, 4, 6)]),  # 5 and 7.5: the weights need not add up to 1
        "instruction_following": (0.2, [(1, 9, 3)]),
        "readability": (0.1, [(1, 2, 8)]),
    }
    rubric = Rubric(
        dimension_weight={name: weight for name, (weight, _) in table.items()},
        criterions={n: [Criterion(criterion="c", weight=w) for w, _, _ in c] for n, (_, c) in table.items()},
    )
    grades = {n: [Grade(reason="", first=a, second=b) for _, a, b in c] for n, (_, c) in table.items()}
    # 2.1 + 2 + 1.8 + 0.2 = 6.1, against 2.1 + 3 + 0.6 + 0.8 = 6.5
    expected = {"comprehensiveness": 50, "insight": 40, "instruction following": 75, "readability": 20}
    assert race_scores(rubric, grades) == pytest.approx(expected | {"RACE": 48.41270})


def test_fact_is_pooled_and_leaves_out_the_unknown():
    reports = [["supported"] * 9 + ["unsupported"], ["supported", "unsupported", "unknown"], []]
    scores = list(map(fact_scores, reports))
    # 10 of 12, where the mean of the reports' own accuracies would be 70.
    assert measure("", [each[ACCURACY] for each in scores], (0, 100)).value == pytest.approx(83.33333)
    assert measure("", [each[EFFECTIVE] for each in scores], (0, math.inf)).value == pytest.approx(10 / 3)
    assert measure("", [scores[2][ACCURACY]], (0, 100)) is None


def votes(*cast):
    return [(place, Preference(reason="", better=better, gap=gap)) for place, better, gap in cast]


def test_the_majority_decides_and_the_gaps_give_the_score():
    as_first = [("first", "first", 1), ("first", "first", 1), ("first", "second", 5)]
    as_second = [("second", "second", 2), ("second", "first", 2), ("second", "tie", 3)]
    found = standing(votes(*as_first, *as_second))
    assert (found.outcome, found.gaps, found.score) == ("win", [1, 1, -5, 2, -2, 0], 4.5)


def test_a_judge_that_prefers_whatever_comes_first_gives_a_tie():
    found = standing(votes(("first", "first", 4), ("second", "first", 4)))
    assert (found.outcome, found.score) == ("tie", 5)


def test_wilson_intervals():
    # The roots of (p - k/n)² = 3.8415 p (1 - p) / n.
    assert wilson(8, 10) == pytest.approx((0.4902, 0.9433), abs=1e-4)
    assert wilson(0, 20) == pytest.approx((0, 0.1611), abs=1e-4)
    found = measure("", [Score(value=100)] * 8 + [Score(value=0)] * 2, (0, 100))
    assert (found.value, round(found.low), round(found.high)) == (80, 49, 94)


def test_the_bootstrap_agrees_with_the_normal_interval():
    found = measure("", [Score(value=value) for value in (2, 4) * 50], (1, 5))
    assert (found.low, found.high) == pytest.approx((3 - 0.196, 3 + 0.196), abs=0.025)
    assert measure("", [Score(value=3)] * 2, (1, 5)).low is None


def test_a_difference_is_paired():
    first, second = ([Score(value=10 * number + gain) for number in range(8)] for gain in (0, 1))
    found = difference("", first, second)
    assert (found.value, found.low, found.high) == pytest.approx((1, 1, 1))


@pytest.mark.parametrize(
    ("answer", "right"), [("1,050", True), ("1200", False), ("1000 miles", False), ("About a ton.", True)]
)
def test_a_bare_number_may_lie_in_a_range(answer, right):
    assert matches(Task("1", "?", answers=("about a ton",), ranges=((900, 1100),)), answer) is right


def test_citations_are_stripped_in_every_usual_form():
    article = (
        "# Tides\nThey rise [1][2, 3] twice[^a] a day\xa0[[4, p.\xa012]](https://a.org/x_(y)#page=12).\n"
        "See [the Moon](https://a.org) ([a.org](https://a.org)), in [2024] https://b.org/c.\n"
        "## References\n1. A book\n## Appendix\nKept【3†source】.\n[^a]: A note\n[1] https://a.org - A"
    )
    expected = "# Tides\nThey rise twice a day.\nSee the Moon, in [2024].\n## Appendix\nKept."
    assert without_citations(article) == expected


@given(
    st.lists(st.sampled_from(["# A", "## Sources", "text", "[1] https://a.org", "### B", "**References**"]))
)
def test_every_line_is_in_the_body_or_among_the_references(lines):
    parts = split_references("\n".join(lines))
    assert sorted(line for part in parts for line in part.splitlines()) == sorted(lines)


def test_a_list_in_code_is_not_removed_as_a_citation():
    assert (
        without_citations("Set `step=[8, 11]` [2].\n```\nx = [1]\n```")
        == "Set `step=[8, 11]`.\n```\nx = [1]\n```"
    )
