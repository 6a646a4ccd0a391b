"""Which claims are marked as read from a picture."""

import pytest

from factbound.checking.figures.readings import rests_on_picture
from factbound.reading import read_bytes


@pytest.mark.parametrize(
    ("claim", "marked"),
    [
        ("In 2021, 49% of older adults saw an enemy.", False),
        ("In 2021, 76% of older adults saw an enemy.", True),
        ("49% of older adults saw an enemy, a smaller share than online.", True),
        ("2% of older adults saw an enemy.", True),
        ("Most older adults saw an enemy.", True),
    ],
)
def test_a_claim_is_marked_only_if_it_needs_the_reading(claim, marked):
    text = read_bytes(b"Of older adults, 49% saw an enemy. Rents rose 2%.", "text.txt")
    reading = read_bytes(b"The online share was 76% in 2021.", "reading.txt")
    reading = reading.model_copy(update={"source": reading.source.model_copy(update={"transcribed": True})})
    documents = {each.source.id: each for each in (text, reading)}
    assert rests_on_picture(claim, [*text.spans(), *reading.spans()], documents) == marked
