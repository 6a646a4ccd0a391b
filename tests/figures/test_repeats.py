import pytest

from factbound.core.figures import Figure
from factbound.harness.figures.placement import among
from factbound.harness.figures.visual import Visual
from tests.support.reports import chart


@pytest.mark.parametrize(
    ("facts", "goes"),
    [
        (["Coal emits 820 g.", "Gas emits 490 g.", "Solar emits 48 g."], True),
        (["Coal emits 820 g.", "Gas emits 490 g."], False),
        (["Coal emits 490 g.", "Gas emits 820 g.", "Solar emits 48 g."], False),
        ([], False),
    ],
)
def test_a_chart_goes_if_a_picture_was_read_to_show_most_of_it(facts, goes):
    drawn = chart("bar", "Emissions", "g", [("Coal", 820), ("Gas", 490), ("Solar", 48), ("Wind", 11)])
    bars = Visual(Figure(id="bars", section="s1", kind="chart", file="", caption="", chart=drawn))
    picture = Visual(Figure(id="picture", section="s2", kind="source", file="", caption=""))
    assert list(among([bars, picture], {"picture": facts})) == [bars] * goes
    assert not among([bars], {"picture": facts})
