import pytest
from hypothesis import given
from hypothesis import strategies as st

from factbound.harness.strategies.extractive.outline import MAX_PARTS, question_parts


@pytest.mark.parametrize(
    ("question", "titles"),
    [
        ("Why did Rome, Carthage and Athens end up so different?", ["Rome", "Carthage", "Athens"]),
        ("How do solar, wind and nuclear power compare?", ["Solar", "Wind", "Nuclear"]),
        (
            "Compare white dwarfs, neutron stars, and black holes",
            ["White dwarfs", "Neutron stars", "Black holes"],
        ),
        ("What are tides and how are they predicted?", ["What are tides?", "How are tides predicted?"]),
        ("How do glaciers form and change over time?", []),
        ("What are the causes and effects of drought?", ["Causes", "Effects"]),
        ("How do heart disease and stroke differ?", ["Heart disease", "Stroke"]),
        ("How do bees find flowers?", []),
        ("How do I track my sleep and heart rate with the watch?", ["Sleep", "Heart rate"]),
        ("Compare Costco, Best Buy and Amazon", ["Costco", "Best Buy", "Amazon"]),
        (
            "How did Alder's revenue, gross margin and net income change?",
            ["Revenue", "Gross margin", "Net income"],
        ),
        ("如何安装系统并对硬盘分区？", ["如何安装系统", "对硬盘分区"]),
        ("如何在程序中使用并行计算的方法？", []),
        ("比较太阳能、风能和核能的成本", ["太阳能", "风能", "核能"]),
    ],
)
def test_parts(question, titles):
    language = "en" if question.isascii() else "zh"
    assert [part.title for part in question_parts(question, language)] == titles


def test_a_listed_thing_is_asked_about_alone():
    parts = question_parts("Why did Rome, Carthage and Athens decline?", "en")
    assert parts[1].query == "Why did Carthage decline"


def test_several_subjects_are_compared_by_what_is_asked_of_them():
    parts = question_parts(
        "Compare Alder and Birch in 2023: margins and main risks", "en", ["Alder", "Birch"]
    )
    assert [part.queries for part in parts] == [
        ["Alder: margins 2023", "Birch: margins 2023"],
        ["Alder: main risks 2023", "Birch: main risks 2023"],
    ]


def test_a_later_clause_keeps_the_subject():
    _, second = question_parts("How do glaciers move, and why do they retreat?", "en")
    assert "glaciers" in second.query
    _, second = question_parts("How does Quill work, and how much does it save?", "en")
    assert second.query == "how much does Quill save"


WORDS = [
    "and",
    "or",
    ",",
    "how",
    "why",
    "it",
    "the",
    "Mars",
    "ice",
    "?",
    ";",
    "和",
    "、",
    "，",
    "火星",
    "(",
    "\\1",
]


@given(st.lists(st.sampled_from(WORDS) | st.text(max_size=6), max_size=30), st.sampled_from(["en", "zh"]))
def test_any_question_gives_few_distinct_parts(words, language):
    parts = question_parts(" ".join(words), language)
    assert len({part.title.casefold() for part in parts}) == len(parts) <= MAX_PARTS
    assert all(part.title.strip() and part.query.strip() for part in parts)
