"""Questions about a sheet's rows, and the tables that a report opens with."""

import json
from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

import factbound
from factbound.agent.queries import read_query
from factbound.checking.figures import check_visuals
from factbound.checking.figures.queries import described, run_query
from factbound.checking.figures.sheets import MismatchError, Stored
from factbound.harness.figures.comparison import series_table
from factbound.harness.figures.definitions import defined_measures
from factbound.harness.figures.series import series_in
from factbound.reading import read_bytes
from factbound.reading.reader import load_document
from tests.figures.test_chart_gate import sheet_of
from tests.support.filings import annual_report, cells_of

ORDERS = """Order,Date,Region,Units,Price (EUR),Sales (EUR)
A1,2023-12-30,North,1,10,10
A2,2024-01-05,North,2,10,20
A3,2024-01-20,South,5,20,100
A4,2024-03-02,north,4,30,120
A5,2024-03-09,East,1,7,7
A6,2024-03-11,South,1,7,n/a
Total,,,14,,257"""


def answer(question, text=ORDERS):
    sheet = sheet_of(text)[0]
    query = read_query(question, sheet)
    return query and {group.label: group.value.amount for group in run_query(query, sheet)}


@pytest.mark.parametrize(
    ("question", "expected"),
    [
        ("total sales by region in 2024", {"North": 140, "South": 100, "East": 7}),
        ("Which region had the highest sales?", {"North": 150, "South": 100, "East": 7}),
        ("What were the total sales?", {"": 257}),
        ("Total sales in March 2024, excluding East", {"": 120}),
        ("total sales except North or South", {"": 7}),
        ("Monthly sales since 2024", {"2024-01": 120, "2024-03": 127}),
        ("average price per year", {"2023": 10, "2024": 14.8}),
        ("How many orders with units over 1?", {"": 3}),
        ("highest price by region", {"North": 30, "South": 20, "East": 7}),
        ("total units for North and South", {"North": 7, "South": 6}),
    ],
)
def test_a_question_is_filtered_grouped_and_aggregated(question, expected):
    assert answer(question) == expected


@pytest.mark.parametrize(
    "question",
    [
        "total sales of bicycles",
        "total sales in Lapland",
        "total sales in the last quarter",
        "median sales by region",
        "How does the price differ by region?",
    ],
)
def test_what_is_not_wholly_understood_or_not_asked_for_is_not_computed(question):
    assert answer(question) is None


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ("01/02/2024,5\n03/04/2024,6\n05/06/2024,7", "day or the month"),
        ("2024-01-01,5\n2024-01-02,six\n2024-02-01,7", "not one number"),
        ("2024-01-01,$5\n2024-01-02,€6\n2024-02-01,$7", "Mixed units"),
    ],
)
def test_a_sheet_that_cannot_be_added_up_says_why(rows, cause):
    with pytest.raises(MismatchError, match=cause):
        answer("total sales by month", f"Date,Sales\n{rows}")


@given(
    st.lists(
        st.tuples(st.sampled_from(["Oslo", "Rome"]), st.integers(13, 28), st.integers(1, 12)), min_size=3
    )
)
def test_dates_with_the_day_first_are_grouped_by_their_month(rows):
    lines = [f"{city},{day}/{month:02}/2024,{day}" for city, day, month in rows]
    expected = Counter()
    for _, day, month in rows:
        expected[f"2024-{month:02}"] += day
    assert answer("total sales by month", "\n".join(["City,Date,Sales", *lines])) == expected


def test_ask_and_a_report_answer_by_the_query_and_verify_runs_it_again(tmp_path):
    (sheet := tmp_path / "orders.csv").write_text(ORDERS)
    question = "What were the total sales by region in 2024?"
    assert "North: 140 EUR; South: 100 EUR" in factbound.ask(question, docs=sheet).answer
    report = factbound.report(question, docs=sheet, out=tmp_path / "run")
    (table,), (figure,) = report.tables, report.figures
    assert [row[1].value.amount for row in table.rows] == [point.value for point in figure.chart.points]
    assert table.caption == described(table.query) and not factbound.verify(report.folder).problems
    documents = {each.id: load_document(report.folder, each.id) for each in report.sources}
    table.rows[0][1].text, figure.chart.query.where = "150 EUR", []
    assert len(check_visuals(report, documents)) == 2


def test_a_table_of_harvests_is_shown_and_charted_whole(tmp_path):
    tonnes = [41, 44, 38, 52, 57, 29, 61]
    rows = "".join(f"<tr><td>{year}</td><td>{each}</td></tr>" for year, each in enumerate(tonnes, 2018))
    (page := tmp_path / "orchard.html").write_text(
        "<h1>The orchard</h1><h2>Harvests</h2>"
        f"<table><tr><th>Year</th><th>Apples (tonnes)</th></tr>{rows}</table>"
    )
    report = factbound.report("How did the harvest change?", docs=page, out=tmp_path / "run")
    assert report.status == "complete" and len(report.tables[0].rows) == 7
    assert [point.value for point in report.figures[0].chart.points] == tonnes


def test_a_row_that_is_named_like_a_word_of_the_question_does_not_open_a_survey():
    table = "| | 2014 | 2015 |\n|-|-|-|\n| Crime | 1% | 18% |\n| Jobs | 9% | 7% |\n\nAsked in May.\n\n"
    survey = {"": [read_bytes(f"# A survey\n\n{table * 5}".encode(), "a.md")]}
    assert not series_in("What do people think of the handling of crime?", survey)
    assert [each.measure for each in series_in("How has crime changed?", survey)] == ["Crime"]


def test_profitability_means_margins_and_profit_does_not():
    reports = {"Alder": [read_bytes(annual_report("Alder Foods").encode(), "alder.html")]}
    assert series_in("How has profitability changed?", reports)[0].measure == "Gross margin"
    assert defined_measures("Profits") == ("Net income",)


def test_a_row_that_is_only_like_what_is_asked_is_not_tabled():
    more = {"Equity": {"Retained earnings": (444, 411, 390), "Common stock": (120, 120, 120)}}
    reports = {"Alder": [read_bytes(annual_report("Alder Foods", more=more).encode(), "alder.html")]}
    assert not series_in("How have accumulated profits changed?", reports)
    assert series_in("How have retained earnings changed?", reports)[0].years[2023].value.amount == 444e6


def test_periods_of_different_lengths_share_no_column_and_no_formula():
    def table(months, name, now, before):
        heads = " | ".join(f"{months} Months Ended June 30, {year}" for year in (2023, 2022))
        return f"## {name} table\n\n| | {heads} |\n|-|-|-|\n| {name} | ${now} | ${before} |\n\n"

    text = table("Three", "Revenue", 500, 450) + table("Six", "Net income", 90, 80)
    document = read_bytes(f"# Alder Foods quarterly report, Q2 2023\n\n{text}".encode(), "a.md")
    found = series_in("How did revenue, net income and net margin change?", {"Alder Foods": [document]})
    shown = series_table(found, Stored({document.source.id: document}))
    assert sorted(claim.text for claim in shown.claims if "2023" in claim.text) == [
        "Six Months Ended June 30, 2023 (Net income): $90.",
        "Three Months Ended June 30, 2023 (Revenue): $500.",
    ]


def test_standard_measures_are_worked_out_from_their_cells_and_a_missing_one_is_a_gap(tmp_path):
    flows = {
        "Cash flows": {"Purchases of property and equipment": (-164, -158, -151), "Dividends": (-9, -8, -7)}
    }
    (docs := tmp_path / "docs").mkdir()
    (docs / "alder.html").write_text(annual_report("Alder Foods", more=flows))
    (docs / "birch.html").write_text(annual_report("Birch Mills", factor=3))
    question = "Compare Birch Mills and Alder Foods: revenue growth, margins and capital spending"
    report = factbound.report(question, docs=docs, out=tmp_path / "run")
    assert report.tables[0].columns[1:] == ["Birch Mills, 2023", "Alder Foods, 2023"]
    assert [[cell.text for cell in row] for row in report.tables[0].rows] == [
        ["Revenue", "$3,600 million", "$1,200 million"],
        ["Revenue growth", "20.0%", "20.0%"],
        ["Gross margin", "41.7%", "41.7%"],
        ["Operating margin", "12.5%", "12.5%"],
        ["Net margin", "-11.2%", "-11.2%"],
        ["Capital spending", "not found", "$164 million"],
    ]
    assert [figure.caption.partition(",")[0] for figure in report.figures] == [
        "Revenue",
        "Revenue growth",
        "Gross margin",
    ]
    assert report.status == "partial" and report.gaps[0].endswith("Birch Mills: Capital spending")
    assert not json.loads((report.folder / "seal.json").read_text("utf-8"))["overruled"]


def test_a_comparison_opens_with_each_firms_values_and_exports_them(tmp_path):
    (docs := tmp_path / "docs").mkdir()
    (docs / "alder.html").write_text(annual_report("Alder Foods"))
    (docs / "birch.html").write_text(annual_report("Birch Mills", factor=3, revenue="Net sales"))
    question = "How did the revenue of Alder Foods and Birch Mills change from 2021 to 2023?"
    report = factbound.report(question, docs=docs, out=tmp_path / "run")
    (table,), (figure,) = report.tables, report.figures
    assert table.columns[1:] == ["2021", "2022", "2023"]
    assert [row[-1].text for row in table.rows] == ["$1,200 million", "$3,600 million"]
    assert [point.series for point in figure.chart.points] == ["Alder Foods"] * 3 + ["Birch Mills"] * 3
    assert not factbound.verify(report.folder).refused
    assert json.loads((report.folder / "report.json").read_text("utf-8"))["tables"][0]["section"] == "summary"
    assert cells_of(factbound.export(report.folder, "xlsx"), "Table 1")[2][1:] == [2.7e9, 3e9, 3.6e9]
