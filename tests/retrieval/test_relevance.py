import pytest
from hypothesis import given
from hypothesis import strategies as st

from factbound.reading import read_text
from factbound.retrieval.english import english_among, is_english
from factbound.retrieval.keywords import keyword_scores
from factbound.retrieval.passages import WINDOW_CHARACTERS, query_windows, split_passages
from factbound.retrieval.relevance import ANSWERS, BEARS_ON, embed, relevance
from factbound.retrieval.search import rank_passages

VENUS = "Venus is the hottest planet because its thick atmosphere of carbon dioxide traps the Sun's heat."
VENUS_CHINESE = "金星是最热的行星，因为浓厚的二氧化碳大气把太阳的热量困住了。"
TENNIS = "Venus Williams won Wimbledon five times, often on hot afternoons."
BREAD = "Bread rises because yeast ferments the sugar in the dough."


def passages_of(*texts):
    return [passage for text in texts for passage in split_passages(read_text(text))]


FILLER = passages_of(*(f"The ferry to island {number} leaves at noon." for number in range(40)))


@pytest.mark.parametrize(
    "query", ["Why is the planet Venus so hot?", "Warum ist der Planet Venus so heiß?", "金星为什么这么热？"]
)
def test_the_cuts_mean_the_same_in_every_language(query):
    english, chinese, tennis, bread = relevance(query, [VENUS, VENUS_CHINESE, TENNIS, BREAD])
    assert min(english, chinese) > ANSWERS
    assert tennis < min(english, chinese)
    assert bread < BEARS_ON


def test_shared_words_are_no_answer():
    assert relevance("How did Venus Williams change tennis?", [VENUS])[0] < BEARS_ON


def test_a_long_query_is_judged_by_its_question():
    query = "I have a class next month and would like some help with it. " * 30 + "Why is Venus so hot?"
    venus, bread = relevance(query, [VENUS, BREAD])
    assert venus > ANSWERS
    assert bread < BEARS_ON


def test_nothing_is_relevant_to_nothing():
    assert relevance(" ", [VENUS]).tolist() == relevance("Venus", [""]).tolist() == [0]
    assert rank_passages("Venus", [], 5) == []


@pytest.mark.parametrize(
    ("query", "text"),
    [
        ("Why is Venus so hot?", VENUS),
        ("What makes a loaf swell?", BREAD),  # no word in common
        (
            "Why is the planet Venus so hot at noon?",
            VENUS_CHINESE,
        ),  # keywords fill the shortlist with ferries
    ],
)
def test_the_answer_is_found_among_many(query, text):
    best, second = rank_passages(query, FILLER + passages_of(text), 2)
    assert best.text == text
    assert best.score > second.score


def test_paraphrases_are_near():
    venus, paraphrase, bread = embed([VENUS, "A greenhouse effect makes Venus the warmest planet.", BREAD])
    assert venus @ paraphrase > 0.6 > venus @ bread


def test_rare_words_weigh_more():
    scores = keyword_scores("red dwarfs", ["red giant", "red rose", "white dwarf", "moon"], ["en"] * 4)
    assert scores[2] > scores[0] == scores[1] > scores[3] == 0


@pytest.mark.parametrize("text", ["inverse square law", "giant molecular clouds", "12 | 4.5 | 7", VENUS])
def test_keywords_and_numbers_count_as_english(text):
    assert is_english(text)


@pytest.mark.parametrize(
    "text", ["Wie entstehen Sterne und Planeten?", "Python的全局锁是什么", "Tại sao sao Kim lại nóng?"]
)
def test_other_languages_do_not(text):
    assert not is_english(text)


def test_jargon_is_english_only_among_english_headings():
    jargon, english = "Lockdep-RCU Splat", ["The scheduler", "Memory barriers", "Power states"] * 2
    assert english_among([jargon, "全局锁", *english])[:2] == [True, False]
    assert english_among([jargon, "Wie entstehen Sterne und Planeten?"]) == [False, False]


@given(st.lists(st.integers(1, 200), min_size=1, max_size=12))
def test_windows_are_few_and_short_and_keep_both_ends(sizes):
    query = "Start " + " ".join("Word " * size + "stop." for size in sizes) + " End?"
    windows = query_windows(query, 3)
    assert len(windows) <= 3
    assert max(map(len, windows)) <= WINDOW_CHARACTERS
    assert windows[0].startswith("Start")
    assert windows[-1].endswith("End?")


def test_a_row_is_found_wherever_it_stands_in_its_table():
    rows = [
        f"Ocean Star | 2021-01-{n + 10} | Santos | timber | {4711 * n} | {91873.5 * n}" for n in range(14)
    ]
    head, wanted = "voyages. Ship | Date | Port | Cargo | Tonnes | Freight", "Kessa Star | 2021-01-31 | Busan"
    tables = ["\n".join([head, *rows[:n], f"{wanted} | coal | 70413 | 2130476", *rows[n:]]) for n in (0, 14)]
    *scores, without = relevance(
        "How many tonnes did the Kessa Star carry?", [*tables, "\n".join([head, *rows])]
    )
    assert min(scores) > 0.8 and without < ANSWERS
