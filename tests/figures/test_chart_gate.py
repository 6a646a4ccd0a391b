"""Charts built from cells and sentences pass the gate, and no altered one does."""

import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from factbound.checking.figures.charts import check_chart
from factbound.checking.figures.sheets import MismatchError, Sheet, Stored, check_claim, split_unit, with_unit
from factbound.core.claims import Claim, Verdict, cite
from factbound.core.figures import ChartPoint, RowFilter, SheetQuery
from factbound.harness.figures import charts
from factbound.harness.figures.charts import styled
from factbound.harness.figures.visual import VisualError
from factbound.reading import read_bytes, read_text

NAMES = ["Alder", "Birch", "Cedar", "Elm", "Fir", "Hazel"]
PLANETS = """Planet,Diameter (km),Mass (10²³ kg),Period (d)
Venus,"12,104",48.7,−243
Earth,"12,756",59.7,1.0
Mars,6779,6.4,1.03"""


def sheet_of(text):
    document = read_bytes(text.encode(), "data.csv")
    block = next(number for number, each in enumerate(document.blocks) if each.kind == "table")
    return Sheet(document, block), Stored({document.source.id: document})


def chart_of(text, places, form="bar"):
    sheet, stored = sheet_of(text)
    chart = styled(charts.from_cells([sheet.span(*place) for place in places], stored), form)
    check_chart(chart, stored)
    return chart, stored


def test_a_printed_surveys_bars_keep_their_order():
    rows = {"Men": 56, "Women": 44, "Young": 25, "Middle": 60, "Old": 15, "Town": 70, "Country": 30}
    sheet, stored = sheet_of("Group,Share (%)\n" + "\n".join(f"{name},{n}" for name, n in rows.items()))
    for page, first in ((4, "Men"), (None, "Town")):
        cells = [sheet.span(*place)._replace(page=page) for place in column(1, 7)]
        assert styled(charts.from_cells(cells, stored), "bar").points[0].label == first


def query_of(sheet, how, **more):
    by, of = sheet.columns
    return SheetQuery(source=sheet.document.source.id, block=sheet.block, how=how, of=of, by=by, **more)


def column(number, rows=3):
    return [(row, number) for row in range(rows)]


def from_sentences(text, labels, places=None):
    document = read_text(text)
    spans, stored = document.spans(), Stored({document.source.id: document})
    named = [(label, spans[place]) for label, place in zip(labels, places or [0] * len(labels), strict=True)]
    chart, left_out = charts.labelled(
        [charts.PickedValue(span, label) for label, span in named], "Height", stored
    )
    if left_out:
        raise VisualError(left_out)
    for point in chart.points:
        point.claim = None  # so that the rules alone must bind it
    check_chart(chart, stored)
    return chart, stored


def values(chart):
    return [(point.label, point.value) for point in chart.points]


@st.composite
def true_charts(draw):
    """A true chart from a table, from its transpose or from a sentence; and two of its points."""
    numbers = draw(st.lists(st.integers(-9999, 9999), min_size=3, max_size=6, unique=True))
    texts, names = [f"{number / 100:.2f}" for number in numbers], NAMES[: len(numbers)]
    shape = draw(st.sampled_from(["rows", "columns", "sentence"]))
    assume(all(2 * number != sum(numbers) for number in numbers))
    if shape == "rows":
        made = chart_of(
            "\n".join(["Tree,Height (m)", *map(",".join, zip(names, texts, strict=True))]),
            column(1, len(names)),
        )
    elif shape == "columns":
        text = f"Property,{','.join(names)}\nHeight (m),{','.join(texts)}\nAge (years),{','.join(texts)}"
        made = chart_of(text, [(0, n + 1) for n in range(len(names))])
    else:
        made = from_sentences(
            ", ".join(f"{n} is {t} m high" for n, t in zip(names, texts, strict=True)) + ".", names
        )
    assert sorted(values(made[0])) == [(name, float(text)) for name, text in zip(names, texts, strict=True)]
    first, second = draw(st.permutations(made[0].points))[:2]
    return *made, first, second


@given(true_charts(), st.sampled_from([0.01, -0.01, 1, 100]))
def test_one_altered_value_fails(made, change):
    chart, stored, point, _ = made
    point.value += change
    point.shown = ""
    with pytest.raises(MismatchError, match="The source gives"):
        check_chart(chart, stored)


@given(true_charts())
def test_two_swapped_labels_fail(made):
    chart, stored, first, second = made
    first.label, second.label = second.label, first.label
    with pytest.raises(MismatchError):
        check_chart(chart, stored)


@given(true_charts(), st.sampled_from(["km", "", "%"]))
def test_another_unit_fails(made, unit):
    chart, stored, *_ = made
    with pytest.raises(MismatchError):
        check_chart(chart.model_copy(update={"unit": unit}), stored)


@pytest.mark.parametrize(
    "tamper",
    [
        lambda chart: setattr(chart, "y_label", "Mass"),
        lambda chart: setattr(chart, "y_label", ""),
        lambda chart: setattr(chart.points[0], "shown", "21,104"),
        lambda chart: setattr(chart.points[0], "series", "2020"),
        lambda chart: setattr(chart.points[0], "x", 3.0),
        lambda chart: setattr(chart.points[0], "evidence", []),
        lambda chart: setattr(
            chart.points[0], "evidence", [chart.points[0].evidence[0].model_copy(update={"quote": "1"})]
        ),
        lambda chart: setattr(
            chart.points[0], "evidence", [chart.points[0].evidence[0].model_copy(update={"span": "x"})]
        ),
    ],
)
def test_other_tampering_fails(tamper):
    chart, stored = chart_of(PLANETS, column(1))
    tamper(chart)
    with pytest.raises(MismatchError):
        check_chart(chart, stored)


def test_units_signs_and_separators_come_from_the_source():
    assert values(chart_of(PLANETS, column(1))[0]) == [("Venus", 12104), ("Earth", 12756), ("Mars", 6779)]
    mass, period = chart_of(PLANETS, column(2))[0], chart_of(PLANETS, column(3))[0]
    assert (mass.y_label, mass.unit, mass.points[0].value) == ("Mass", "10²³ kg", 48.7)
    assert period.points[0].value == -243 and not period.log_scale
    german = "Land;Fläche (km²)\nA;1.234\nB;12,5\nC;2.000,75"
    assert [point.value for point in chart_of(german, column(1))[0].points] == [1234, 12.5, 2000.75]


@pytest.mark.parametrize(
    ("text", "places"),
    [
        (PLANETS, [(0, 1), (0, 2), (0, 3)]),
        (PLANETS, column(1) + column(2)),
        ("Road,Length\nA,5 km\nB,300 m\nC,2 km", column(1)),
        ("Item,Amount,Unit\nFlour,5,kg\nMilk,3,L\nSalt,2,kg", column(1)),
        ("Name,height_cm,weight_kg\nA,170,70\nB,180,81\nC,165,60", column(1) + column(2)),
    ],
)
def test_mixed_units_are_refused(text, places):
    with pytest.raises(MismatchError, match="unit"):
        chart_of(text, places)


@pytest.mark.parametrize("name", ["Total", "合计", "Europe"])
def test_a_total_is_left_out_and_fails_beside_its_parts(name):
    text = f"Country,Sales (EUR)\nFrance,120\nSpain,75\nItaly,40\n{name},235"
    chart, stored = chart_of(text, column(1, 4))
    assert [point.label for point in chart.points] == ["France", "Spain", "Italy"]
    sheet = sheet_of(text)[0]
    chart.points.append(ChartPoint(label=name, value=235, evidence=[cite(sheet.span(3, 1), sheet.document)]))
    with pytest.raises(MismatchError, match="total"):
        check_chart(chart, stored)


@pytest.mark.parametrize("cell", ["3–5", "> 40", "about half", "2020-01-03", "v2"])
def test_a_cell_that_is_not_one_number_is_no_point(cell):
    with pytest.raises(VisualError, match="not one number"):
        chart_of(f"Name,Size\nA,1\nB,{cell}\nC,3", column(1))


def test_a_bracketed_fall_is_charted_below_zero_in_the_tables_scale():
    growth = chart_of("Year,Growth\n2021,8.3%\n2022,9.5%\n2023,(10.6)%", column(1), "line")[0]
    assert values(growth) == [("2021", 8.3), ("2022", 9.5), ("2023", -10.6)]
    profit, stored = chart_of("Firm,Profit ($ millions)\nAlder,120\nBirch,(35)\nCedar,48", column(1))
    assert (profit.unit, profit.scale, profit.points[1].value) == ("$ million", 1e6, -35)
    with pytest.raises(MismatchError):
        check_chart(profit.model_copy(update={"scale": 1e3, "unit": "$ thousand"}), stored)


def test_years_and_series_are_checked_in_wide_and_long_sheets():
    wide = "Country,2019,2020,2021\nPeru,1,2,4\nChile,5,6,8"
    long = "Country,Year,Output\n" + "\n".join(
        f"{name},{2019 + n},{value}"
        for name, row in (("Peru", "124"), ("Chile", "568"))
        for n, value in enumerate(row)
    )
    for text, places in ((wide, [(r, c) for r in (0, 1) for c in (1, 2, 3)]), (long, column(2, 6))):
        chart, stored = chart_of(text, places, "line")
        assert chart.form == "line"
        assert [(p.x, p.value) for p in chart.points if p.series == "Chile"] == [
            (2019, 5),
            (2020, 6),
            (2021, 8),
        ]
        for field, wrong in (("x", 2018.0), ("series", "Bolivia"), ("series", ""), ("label", "2018")):
            altered = chart.model_copy(deep=True)
            setattr(altered.points[0], field, wrong)
            with pytest.raises(MismatchError):
                check_chart(altered, stored)


def test_the_form_and_scale_follow_the_values():
    assert chart_of("P,Pressure (bar)\nVenus,90\nEarth,1\nMars,0.007", column(1))[0].log_scale
    assert not chart_of(PLANETS, column(1))[0].log_scale
    assert chart_of(PLANETS, column(1), "line")[0].form == "bar"
    assert chart_of(PLANETS, column(1), "share")[0].form == "bar"
    assert chart_of("Gas,Share (%)\nN,78\nO,21\nAr,0.9", column(1), "share")[0].form == "share"


def test_a_scatter_takes_both_values_from_one_row():
    sheet, stored = sheet_of(PLANETS)
    chart = charts.scattered([(sheet.span(row, 2), sheet.span(row, 1)) for row in range(3)], stored)
    check_chart(chart, stored)
    assert (chart.x_label, chart.points[2].x, chart.points[2].value) == ("Diameter (km)", 6779, 6.4)
    crossed = charts.scattered([(sheet.span(row, 2), sheet.span(2 - row, 1)) for row in range(3)], stored)
    with pytest.raises(MismatchError):
        check_chart(crossed, stored)


@given(
    st.lists(st.tuples(st.sampled_from(["North", "north", "South"]), st.integers(0, 999)), max_size=12),
    st.sampled_from(["sum", "mean"]),
)
def test_sums_and_means_are_computed_over_exactly_their_rows(extra, how):
    rows = [("North", 7), ("South", 1003), ("North", 5), *extra]
    lines = ["Region,Sales (EUR)", *(f"{name},{value}" for name, value in rows), "South,n/a", "Total,99999"]
    sheet, stored = sheet_of("\n".join(lines))
    chart = charts.from_query(query_of(sheet, how), sheet)
    check_chart(chart, stored)
    north = [value for name, value in rows if name != "South"]
    assert values(chart)[0] == ("North", pytest.approx(sum(north) / (len(north) if how == "mean" else 1)))
    chart.query.where = [RowFilter(column="Sales (EUR)", test=">", values=["5"])]
    with pytest.raises(MismatchError, match="The source gives"):
        check_chart(chart, stored)


def test_many_dates_are_grouped_by_month():
    days = [f"2024-{month:02}-{day:02},1" for month in (1, 2, 3) for day in range(1, 21)]
    sheet, stored = sheet_of("\n".join(["Date,Orders", *days]))
    chart = charts.from_query(query_of(sheet, "sum", period="month"), sheet)
    check_chart(chart, stored)
    assert values(chart) == [("2024-01", 20), ("2024-02", 20), ("2024-03", 20)]


@pytest.mark.parametrize(
    ("text", "labels", "places", "expected"),
    [
        ("Elm and Fir reach 30 m and 50 m, respectively.", ["Elm", "Fir"], None, [30, 50]),
        ("It is 30 m for Elm, which lives 200 years, and 50 m for Fir.", ["Fir", "Elm"], None, [50, 30]),
        ("It stood 4 m in 2001 and 9 m in 2011.", ["2001", "2011"], None, [4, 9]),
        ("Elm is common. It grows to 30 metres. Fir grows to 50 m.", ["Elm", "Fir"], [1, 2], [30, 50]),
    ],
)
def test_a_sentence_gives_each_label_its_own_number(text, labels, places, expected):
    assert [point.value for point in from_sentences(text, labels, places)[0].points] == expected


@pytest.mark.parametrize(
    ("text", "places"),
    [
        ("Elm reaches 30 m, less than Fir.", None),
        ("Elm reaches 30 metres. Fir reaches 160 feet.", [0, 1]),
        ("Elm reaches 30 metres. Fir reaches 40 to 50 m.", [0, 1]),
        ("Elm reaches 30 metres. Oak reaches 40 m.", [0, 1]),
        ("Elm reaches 30 metres. Oak, unlike Fir, reaches 40 m.", [0, 1]),
    ],
)
def test_a_sentence_that_leaves_doubt_gives_no_point(text, places):
    with pytest.raises(VisualError):
        from_sentences(text, ["Elm", "Fir"], places)


def test_a_decade_is_no_year_on_a_timeline():
    document = read_text(
        "Alder came in 1901. Birch came in the 1910s. Cedar came in 1925, and Elm left in 1940."
    )
    first, second, third = document.spans()
    named = [("Alder", first), ("Birch", second), ("Elm", third), ("Cedar", third)]
    chart = charts.timeline(named, Stored({document.source.id: document}))
    assert values(chart) == [("Alder", 1901), ("Cedar", 1925), ("Elm", 1940)]


@pytest.mark.parametrize(
    ("label", "expected"),
    [
        ("Mass (Earth = 1)", ("Mass", "Earth = 1")),
        ("Speed [knots]", ("Speed", "knots")),
        ("Revenue, $ million", ("Revenue", "$ million")),
        ("Nitrogen (N₂)", ("Nitrogen (N₂)", "")),
        ("Made in China", ("Made in China", "")),
    ],
)
def test_a_label_gives_up_only_a_unit(label, expected):
    assert split_unit(label) == expected


def test_a_price_has_its_currency_once():
    sheet, _ = sheet_of("Plant,Cost ($/MWh)\nWind,27\nSolar,29")
    assert with_unit(sheet, sheet.span(0, 1)) == "$27/MWh"


def test_an_inferred_cell_may_stand_on_passages_alone():
    sheet, stored = sheet_of(PLANETS)
    span = sheet.span(0, 1)
    claim = Claim(id="c1", section="s1", text="Size (Venus): Large.", verdict=Verdict.ANALYSIS)
    with pytest.raises(MismatchError, match="lacks its premises"):
        check_claim("c1", claim.text, {"c1": claim})
    claim.evidence = [cite(span, stored.documents[span.source])]
    check_claim("c1", claim.text, {"c1": claim})
