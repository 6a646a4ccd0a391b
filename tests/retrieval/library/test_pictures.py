import pytest

from factbound.core.errors import UnreadableError
from factbound.reading import read_bytes
from factbound.retrieval.library.pixels import SAME, PictureIndex, picture_features, rank_pictures
from factbound.retrieval.library.preparing import describe
from factbound.retrieval.relevance import ANSWERS, BEARS_ON, similarity
from tests.support.drawings import saved, scene, shape, worn

CIRCLE, SQUARE, SCENE = 10, 20, 30
WORDS = {CIRCLE: "IMG", SQUARE: "The flag of the harbour pilots", SCENE: "A painting of the harbour"}


def ranked(query, keywords, index, k):
    return rank_pictures(query, keywords, lambda ids: similarity(query, [WORDS[n] for n in ids]), index, k)


@pytest.fixture(scope="module")
def index():
    images = [shape("ellipse", "red"), shape("rectangle", "blue"), scene(1)]
    return PictureIndex([CIRCLE, SQUARE, SCENE], picture_features([saved(image) for image in images]))


def descriptions(body):
    document = read_bytes(f"<title>Tides</title>{body}".encode(), "tides.html")
    return [describe(document, n) for n, block in enumerate(document.blocks) if block.kind == "picture"]


def test_a_description_has_the_caption_and_the_sentence_that_names_the_figure():
    (text,) = descriptions(
        "<p>Ships wait. Figure 1 shows the bulges. Figure 12 is a map.</p>"
        "<figure><img src='a.png' alt='Two bulges'><figcaption>Figure 1. Spring tide.</figcaption></figure>"
    )
    assert text == "Spring tide.\nTwo bulges\nTides\nFigure 1 shows the bulges."


def test_a_picture_without_words_borrows_its_name_and_its_neighbour():
    (text,) = descriptions("<p>The bay empties twice a day.</p><img src='media/low-water_02.png'>")
    assert text == "low water\nTides\nThe bay empties twice a day."


def test_pixels_find_a_picture_that_no_words_describe(index):
    (best, score), *_ = ranked("a red circle", {}, index, 3)
    assert best == CIRCLE
    assert score > ANSWERS


@pytest.mark.parametrize("looking", [True, False])
def test_words_find_a_picture_with_or_without_pixels(index, looking):
    assert (
        ranked("harbour pilots' flag", {SQUARE: 3, SCENE: 1}, index if looking else None, 3)[0][0] == SQUARE
    )


def test_an_unrelated_query_scores_low(index):
    assert ranked("a horse eating hay", {}, index, 1)[0][1] < BEARS_ON
    assert ranked("a horse eating hay", {}, None, 1) == []


def test_a_copy_scores_above_a_likeness_and_unrelated_pictures_are_left_out(index):
    ((found, score),) = index.by_picture(saved(worn(scene(1), [0.1] * 4)), 3)
    assert (found, score >= SAME) == (SCENE, True)
    ((found, score),) = index.by_picture(saved(scene(2)), 3)
    assert (found, score >= SAME) == (SCENE, False)


def test_fingerprints_alone_find_copies_and_bad_bytes_spoil_nothing():
    bad, first, second = picture_features([b"no picture", saved(scene(1)), saved(scene(2))], encode=False)
    assert bad is None
    index = PictureIndex([1, 2], [first, second])
    assert [id_ for id_, _ in index.by_picture(saved(worn(scene(2), [0.1] * 4)), 5)] == [2]
    assert PictureIndex([], []).by_picture(saved(scene(1)), 5) == []
    with pytest.raises(UnreadableError):
        index.by_picture(b"no picture", 5)
