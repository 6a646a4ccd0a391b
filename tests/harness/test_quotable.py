import pytest
from hypothesis import given
from hypothesis import strategies as st

from factbound.agent.citations import plain
from factbound.checking.anaphora import leans_on_previous, points_at_visual, points_elsewhere
from factbound.harness.strategies.extractive.quotable import quotable_runs
from factbound.reading import read_text

STANDING = [
    "Glaciers carve valleys into a broad U shape.",
    "It is possible to date a moraine by its lichens.",
    "Rivers such as the Rhine carry the meltwater north.",
]
LEANING = [
    "This makes the valley floor very flat indeed.",
    "However, the ice moves only in the summer months.",
    "As a result, the lake freezes over in most years.",
    "The largest of these is ninety metres deep.",
]
POINTING = [
    "The valley is shown in Figure 3 with its moraines.",
    "We will see in the next chapter how the ice forms.",
    "We will plot the speed of each glacier against its slope.",
    "The examples below show the effects of each kind of ice.",
    "The values are listed below for each of the glaciers.",
    "For more details, visit the survey at https://example.org today.",
]


@pytest.mark.parametrize("sentence", STANDING + LEANING + POINTING)
def test_sentences_are_told_apart(sentence):
    assert leans_on_previous(sentence) == (sentence in LEANING)
    assert points_elsewhere(sentence) == (sentence in POINTING)


@pytest.mark.parametrize("mark", ["* ", "† ", "² ", "Source: ", "Write to jo@example.org today. "])
def test_the_notes_on_a_page_are_not_quoted(mark):
    document = read_text(f"So {STANDING[0]}")
    text = mark + STANDING[0]
    note = {"text": text, "sentences": ((len(mark), len(text)),)}
    for page, runs in ((None, 1), (3, 0)):
        blocks = (document.blocks[0].model_copy(update={**note, "page": page}),)
        assert len(list(quotable_runs(document.model_copy(update={"blocks": blocks}), 0, 3))) == runs


@given(st.lists(st.sampled_from(STANDING + LEANING + POINTING), min_size=1, max_size=12), st.integers(1, 5))
def test_runs_are_unbroken_start_standing_and_lose_no_standing_sentence(sentences, longest):
    runs = list(quotable_runs(read_text(" ".join(sentences)), 0, longest))
    for run in runs:
        assert run[0].text in STANDING
        assert [span.place for span in run] == list(range(run[0].place, run[0].place + len(run)))
    quoted = [span.text for run in runs for span in run]
    assert not set(quoted) & set(POINTING)
    assert [text for text in quoted if text in STANDING] == [text for text in sentences if text in STANDING]


def test_a_writer_may_not_point_at_a_figure():
    assert points_at_visual("The chart below compares them.")
    assert not points_at_visual("The water table fell to 30 metres below the town.")
    assert not points_at_visual("Each container image above 2 GB is rejected.")


@pytest.mark.parametrize(
    ("written", "read"),
    [
        ("Ice flows [s3, s4].", "Ice flows."),
        ("Ice flows 【s3】.", "Ice flows."),
        ("**Ice** flows [1][2].", "Ice flows."),
        ("The first item is a[0].", "The first item is a[0]."),
        ("Amazon (S3) stores it.", "Amazon (S3) stores it."),
    ],
)
def test_marks_are_no_part_of_a_sentence(written, read):
    assert plain(written) == read
