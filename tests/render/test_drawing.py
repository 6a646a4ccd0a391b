from itertools import combinations, pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st
from lxml import etree

from factbound.core.errors import UsageError
from factbound.render import style
from factbound.render.charts import FORMS, draw_chart
from factbound.render.charts.canvas import numeral, scale_for
from factbound.render.diagrams import draw_diagram
from factbound.render.text import one_line, text_width, wrap
from tests.support.hostile import HOSTILE
from tests.support.reports import chart, diagram, sample_charts, sample_diagrams

SHAPES = {"svg", "style", "g", "rect", "path", "line", "polygon", "text", "tspan"}
NUMBERS = st.floats(-1e30, 1e30).filter(lambda number: not 0 < abs(number) < 1e-30)


def elements(svg, *names):
    return list(etree.fromstring(svg).iter(*(f"{{*}}{name}" for name in names or "*")))


def texts(svg):
    return [" ".join(element.itertext()) for element in elements(svg, "text")]


@pytest.mark.parametrize("narrow", [False, True])
@pytest.mark.parametrize("name", ["bar", "log", "grouped", "area", "share", "timeline"])
def test_a_chart_writes_its_values_and_unit(name, narrow):
    drawn = sample_charts()[name]
    svg = draw_chart(drawn, narrow=narrow)
    assert {point.shown for point in drawn.points} <= {
        text.removesuffix(drawn.unit).rstrip("% \xa0") for text in texts(svg)
    } | set(texts(svg))
    assert not drawn.unit or f"({drawn.unit})" in " ".join(texts(svg))
    assert etree.fromstring(svg).get("width") == str(style.NARROW if narrow else style.WIDE)


def test_lines_and_scattered_points_are_named():
    assert {"Venus: 348", "Earth: -57", "Mars: -93", "464"} <= set(texts(draw_chart(sample_charts()["line"])))
    assert {"Mercury", "Mars", "Distance from the Sun (AU)"} <= set(
        texts(draw_chart(sample_charts()["scatter"]))
    )


def test_bars_are_as_long_as_their_values():
    svg = draw_chart(chart("bar", "Mass", "kg", [("a", 30), ("b", 10), ("c", -20)]))
    paths = [path.get("d") for path in elements(svg, "path") if path.get("fill") == style.SERIES[0]]
    lengths = [float(path.split("h")[1].split("v")[0]) for path in paths]
    assert [length / lengths[1] for length in lengths] == pytest.approx([3, 1, 2], rel=0.01)


@pytest.mark.parametrize("log_scale", [False, True])
def test_a_range_has_both_ends_written_and_a_single_value_one(log_scale):
    drawn = chart("range", "Cost", "USD", [("Wind", 27), ("New", 142), ("Old", 32)], log_scale=log_scale)
    drawn.points[0].high, drawn.points[1].high = 73, 222
    places = {
        element.text: float(element.get("transform").split("(")[1].split(",")[0])
        for element in elements(draw_chart(drawn), "text")
        if element.get("font-weight")
    }
    assert sorted(places, key=places.get) == ["27", "32", "73", "142", "222"]


@pytest.mark.parametrize(
    ("sources", "labels"),
    [
        (["11 grams", "about 48 grams per kilowatt-hour", "1.00"], ["11", "about 48", "1.00"]),
        (["11 grams", "48 grams", "1 grams"], ["11 grams", "48 grams", "1 grams"]),
    ],
)
def test_bars_are_labelled_evenly(sources, labels):
    drawn = chart("bar", "Emissions", "g/kWh", [("a", 11), ("b", 48), ("c", 1)])
    for point, shown in zip(drawn.points, sources, strict=True):
        point.shown = shown
    assert set(labels) <= set(texts(draw_chart(drawn)))


def test_a_log_scale_is_named_and_never_holds_a_zero():
    assert "对数刻度" in draw_chart(sample_charts()["log"], "zh")
    assert "log scale" not in draw_chart(chart("bar", "Mass", "", [("a", 0), ("b", 1e6)], log_scale=True))


@pytest.mark.parametrize("form", FORMS)
def test_hostile_labels_stay_text(form):
    rows = [(HOSTILE, 1, HOSTILE), ('"]+datum.x+["', 2, "__proto__")]
    svg = draw_chart(chart(form, HOSTILE, "'", rows, x_label=HOSTILE))
    assert {etree.QName(element).localname for element in elements(svg)} <= SHAPES
    assert "<script>" in "".join(texts(svg)).replace(" ", "")


@given(
    st.sampled_from(list(FORMS)),
    st.lists(
        st.tuples(st.text(max_size=60), NUMBERS, st.sampled_from(["", "b"]), st.none() | NUMBERS),
        min_size=1,
        max_size=6,
    ),
    st.booleans(),
    st.booleans(),
)
def test_any_finite_points_can_be_drawn(form, rows, log_scale, narrow):
    svg = draw_chart(chart(form, "Measure", "", rows, log_scale=log_scale), narrow=narrow)
    assert not any("NaN" in value for element in elements(svg) for value in element.attrib.values())


@pytest.mark.parametrize("rows", [[], [("a", float("nan"))], [(str(n), n) for n in range(2001)]])
def test_a_chart_that_cannot_be_drawn_is_refused(rows):
    with pytest.raises(UsageError, match="A chart needs"):
        draw_chart(chart("bar", "", "", rows))


@given(st.lists(NUMBERS, min_size=1), st.booleans(), st.booleans(), st.booleans())
def test_a_scale_holds_its_values(values, logarithmic, zero, snug):
    scale = scale_for(values, 5, logarithmic=logarithmic, zero=zero, snug=snug)
    assert all(-1e-3 <= scale.fraction(value) <= 1 + 1e-3 for value in values)
    assert len(scale.ticks) <= 8


def test_numerals():
    written = [numeral(value) for value in (1990.0, 25000, -0.5, 1e23, 2.5e-7, -1e9)]
    assert written == ["1990", "25\u202f000", "−0.5", "10²³", "2.5×10⁻⁷", "−10⁹"]


@given(st.text(), st.integers(30, 300))
def test_wrapping_loses_nothing_and_fits(text, width):
    wrapped = wrap(text, width)
    assert "".join(wrapped.split()) == "".join(one_line(text).split())
    assert text_width(wrapped) <= width


@pytest.mark.parametrize("narrow", [False, True])
@pytest.mark.parametrize("form", ["flow", "cause", "hierarchy"])
def test_a_diagram_fits_and_names_everything(form, narrow):
    drawn = sample_diagrams()[form]
    svg = draw_diagram(drawn, narrow=narrow)
    assert etree.fromstring(svg).get("width") == str(style.NARROW if narrow else style.WIDE)
    written = " ".join(" ".join(texts(svg)).split())
    assert all(text in written for edge in drawn.edges for text in (edge.start, edge.end, edge.label))
    assert len(elements(svg, "polygon")) == (0 if form == "hierarchy" else len(drawn.edges))


NAMES = st.sampled_from(
    ["Sun", "", HOSTILE, "火星的大气非常稀薄", "A much longer name for one step", "Rain", "Ice"]
)
LINKS = st.tuples(NAMES, NAMES, st.sampled_from(["", "leads to"])).filter(lambda link: link[0] != link[1])


@given(st.sampled_from(["flow", "hierarchy"]), st.lists(LINKS, min_size=1, max_size=9), st.booleans())
def test_no_two_boxes_overlap(form, links, narrow):
    svg = draw_diagram(diagram(form, *links), narrow=narrow)
    assert {etree.QName(element).localname for element in elements(svg)} <= SHAPES
    assert_clear(svg)


def assert_clear(svg):
    """No box overlaps another or is cut off."""
    sheet, *boxes = (
        [float(box.get(key, 0)) for key in ("x", "y", "width", "height")] for box in elements(svg, "rect")
    )
    left, top = map(float, elements(svg, "g")[0].get("transform")[len("translate(") : -1].split())
    for x, y, width, height in boxes:
        assert 0 <= left + x <= sheet[2] - width and 0 <= top + y <= sheet[3] - height
    for (x, y, width, height), (x2, y2, width2, height2) in combinations(boxes, 2):
        assert x + width <= x2 or x2 + width2 <= x or y + height <= y2 or y2 + height2 <= y


def loop(*names):
    return [(start, end, "raises") for start, end in zip(names, names[1:] + names[:1], strict=True)]


STEPS = ("Warmer air", "Ice melts", "Darker ground", "More sunlight absorbed", "Soil thaws")


@pytest.mark.parametrize("narrow", [False, True])
@pytest.mark.parametrize(
    ("looped", "others"),
    [
        *((loop(*STEPS[:count]), []) for count in (2, 3, 4, 5)),
        (loop(*STEPS[:4]), [("Emissions", STEPS[0], "trap heat"), (STEPS[2], "Habitat lost", "means")]),
        (loop(*STEPS[:3]) + loop(STEPS[0], "Soil thaws", "Methane escapes"), []),
        (loop("地表温度升高", "海洋蒸发加剧", "大气中的水汽增多"), []),
    ],
)
def test_only_the_arrows_of_a_loop_are_coloured(looped, others, narrow):
    svg = draw_diagram(diagram("cause", *others, *looped), narrow=narrow)
    heads = [head.get("fill") for head in elements(svg, "polygon")]
    assert (heads.count(style.SERIES[0]), heads.count(style.MUTED)) == (len(looped), len(others))
    assert etree.fromstring(svg).get("width") == str(style.NARROW if narrow else style.WIDE)
    assert_clear(svg)


@pytest.mark.parametrize(("names", "clockwise"), [(STEPS, True), (("حرارة", "ذوبان", "امتصاص"), False)])
def test_a_ring_turns_one_way_which_is_the_readers(names, clockwise):
    svg = draw_diagram(diagram("cause", *loop(*names)))
    tips = [
        complex(*map(float, head.get("points").split()[0].split(","))) for head in elements(svg, "polygon")
    ]
    centre = sum(tips) / len(tips)
    assert {((after - centre) / (tip - centre)).imag > 0 for tip, after in pairwise(tips)} == {clockwise}


@given(st.lists(NAMES, min_size=2, max_size=6, unique=True), st.lists(LINKS, max_size=3), st.booleans())
def test_a_loop_with_any_other_links_is_drawn_whole(names, others, narrow):
    links = {*loop(*names), *others}
    svg = draw_diagram(diagram("cause", *sorted(links)), narrow=narrow)
    assert len(elements(svg, "polygon")) == len(links)
    assert_clear(svg)


@pytest.mark.parametrize("closed", [False, True])
def test_a_diagram_breaks_no_word(closed):
    links = [(start, end, "counterbalanced") for start, end, _ in loop("Похолодание", "Ice", "Glare")]
    svg = draw_diagram(diagram("cause", *links[: 2 + closed]), narrow=True)
    assert set(texts(svg)) == {"Похолодание", "Ice", "Glare", "counterbalanced"}


def test_dots_on_a_log_scale_have_their_unit():
    svg = draw_chart(chart("bar", "Pressure", "bar", [("a", 90), ("b", 0.007)], log_scale=True))
    assert {"90\xa0bar", "0.007\xa0bar"} <= set(texts(svg))


def test_an_empty_diagram_is_refused():
    with pytest.raises(UsageError, match="A diagram needs"):
        draw_diagram(diagram("flow", ("a", "a")))
