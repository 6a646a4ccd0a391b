import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from factbound.retrieval.fingerprints import crop_likeness, fingerprint, same_picture
from tests.support.drawings import bars, scene, shape, worn

KNOWN = np.array([np.frombuffer(fingerprint(scene(seed)), np.uint8) for seed in range(30)])


def test_a_smaller_recompressed_copy_is_the_same_picture():
    assert same_picture(fingerprint(scene(1)), fingerprint(worn(scene(1))))
    assert not same_picture(fingerprint(scene(1)), fingerprint(scene(2)))


def test_charts_that_differ_in_one_bar_or_in_colour_are_not_the_same():
    assert not same_picture(fingerprint(bars([100, 200, 150])), fingerprint(bars([100, 200, 165])))
    assert not same_picture(
        fingerprint(shape("ellipse", "#ff0000")), fingerprint(shape("ellipse", "#008200"))
    )


@settings(max_examples=15)
@given(st.integers(0, 29), st.tuples(*[st.floats(0, 0.25)] * 4))
def test_a_crop_finds_its_original(seed, margins):
    likeness = crop_likeness(fingerprint(worn(scene(seed), margins)), KNOWN)
    assert likeness.pop(seed) > 0.65 > max(likeness.values())


def test_a_blank_picture_matches_nothing():
    assert crop_likeness(fingerprint(Image.new("RGB", (1, 1), "white")), KNOWN) == {}
