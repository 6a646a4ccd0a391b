import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from factbound.core.documents import Document
from factbound.core.values import ColumnMeaning, RowMeaning, value_of
from factbound.reading import read_bytes
from factbound.reading.labels import measure_in, note_in, periods_in
from tests.support.reading import values


def table(*rows, above="", below=""):
    lines = [f"| {row} |" for row in rows]
    lines.insert(1, "|---" * (rows[0].count("|") + 1) + "|")
    return read_bytes("\n".join([above, "", *lines, "", below]).encode(), "a.md")


def periods(document):
    return [span.value.period for span in document.spans() if span.value]


@pytest.mark.parametrize(
    ("text", "amount", "step", "worded"),
    [
        ("(35)", -35, 1, "-35"),
        ("$(1,234.5)", -1234.5, 0.1, "-$1,234.5"),
        ("($ 35)", -35, 1, "-$35"),
        ("(10.6)%", -10.6, 0.1, "-10.6%"),
        ("(10.6 %)", -10.6, 0.1, "-10.6%"),
        ("−4", -4, 1, "-4"),
        ("35-", -35, 1, "-35"),
        ("€4.2m", 4.2e6, 1e5, "€4.2 million"),
        ("4.2 Mio. €", 4.2e6, 1e5, "€4.2 million"),
        ("300K", 3e5, 1e3, "300 thousand"),
        ("300 K", 300, 1, "300 K"),
        ("5 m", 5, 1, "5 m"),
        ("12 km²", 12, 1, "12 km²"),
        ("1 234 567", 1234567, 1, "1,234,567"),
        ("12,34,567", 1234567, 1, "12,34,567"),
        ("45²", 45, 1, "45"),
        ("1,204 (1)", 1204, 1, "1,204"),
        ("0.52***", 0.52, 0.01, "0.52"),
        ("3.1 × 10⁸", 3.1e8, 1e7, "3.1e8"),
        ("10⁻³", 0.001, 0.001, "1e-3"),
    ],
)
def test_a_cell_alone(text, amount, step, worded):
    value = value_of(text, ColumnMeaning(), RowMeaning())
    assert (value.amount, value.step, value.text) == (amount, step, worded)


@pytest.mark.parametrize(
    "text", ["", "—", "$—", "3-5", "<5", "2021-03-04", "1.2.3", "007", "5 (12%)", "3 Elm Road", "(35"]
)
def test_what_is_not_one_number_has_no_value(text):
    assert value_of(text, ColumnMeaning(), RowMeaning()) is None


@settings(derandomize=True, max_examples=150, deadline=None)
@given(st.integers(-(10**11), 10**11), st.integers(0, 3), st.booleans(), st.sampled_from([1, 1e3, 1e6]))
def test_any_printed_amount_reads_back(whole, places, comma, scale):
    text = f"{abs(whole) / 10**places:,.{places}f}".translate(str.maketrans(",.", ".,") if comma else {})
    column = ColumnMeaning(scale=scale, decimal_comma=comma)
    value = value_of(f"({text})" if whole < 0 else text, column, RowMeaning())
    assert value.amount == pytest.approx(whole / 10**places * scale)
    assert value.step == pytest.approx(scale / 10**places)


@settings(derandomize=True, max_examples=300, deadline=None)
@given(
    st.lists(st.sampled_from([*"019.,()$%- e×⁸'m", "10", "in millions", "except", "2021", "Q1"])).map("".join)
)
def test_no_text_raises(text):
    value_of(text, ColumnMeaning(decimal_comma=len(text) % 2), RowMeaning())
    assert all(period in text for period in periods_in(text))
    note_in(text, is_prose=True)


@pytest.mark.parametrize(
    ("label", "scale", "unit"),
    [
        ("Revenue (€m)", 1e6, "€"),
        ("£'000", 1e3, "£"),
        ("$000s", 1e3, "$"),
        ("Shares (000’s)", 1e3, None),
        ("USD bn", 1e9, "USD"),
        ("Umsatz in TEUR", 1e3, "EUR"),
        ("收入（百万元）", 1e6, "CNY"),
        ("Output (million tonnes)", 1e6, "tonnes"),
        ("Solar (TWh)", None, "TWh"),
        ("Height (m)", None, "m"),
        ("% change", 1, "%"),
        ("Deaths per million", None, None),
        ("Cases per 1,000", None, None),
        ("Loans over $5 million", None, None),
        ("Net income (loss)", None, None),
        ("2.75% notes", None, None),
        ("EUROPE", None, None),
    ],
)
def test_the_measure_in_a_label(label, scale, unit):
    assert measure_in(label) == (scale, unit)


@pytest.mark.parametrize(
    "where",
    [
        {"above": "(in thousands of dollars)"},
        {"above": "Table 1. Income ($000)"},
        {"above": "## Income, in thousands of dollars"},
        {"above": "Sales rose by 5 million units. The results were as follows (dollars in thousands):"},
        {"below": "Note: figures are in thousands of dollars."},
    ],
)
def test_a_scale_stated_around_the_table(where):
    assert values(table("Item | 2023", "Revenue | 8,400", "Net income | (350)", **where)) == [
        "$8,400 thousand",
        "-$350 thousand",
    ]


@pytest.mark.parametrize(
    "above", ["It is used in millions of homes.", "Sales reached $5 million.", "Millions watched it."]
)
def test_prose_that_mentions_millions_is_no_note(above):
    assert values(table("Item | 2023", "Revenue | 8,400", "Wages | 350", above=above)) == ["8,400", "350"]


def test_a_statement_with_groups_and_exceptions():
    document = table(
        "Year ended December 31, | 2023 | Change",
        "Revenue | $8,400 | 5%",
        "Operating expenses: | |",
        "Wages | 2,100 | (3)",
        "Total operating expenses | 2,100 | (3)",
        "Net loss | (350) | 2",
        "Loss per share: | |",
        "Diluted | $(1.25) | 4",
        "Shares used in computing loss per share: | |",
        "Diluted | 280,000 | 1",
        "Number of stores | 41 | 0",
        above="(In millions, except number of shares, which are in thousands, and per share amounts)",
    )
    assert values(document)[::2] == [
        "$8,400 million",
        "$2,100 million",
        "$2,100 million",
        "-$350 million",
        "-$1.25",
        "280,000 thousand shares",
        "41",
    ]
    assert values(document)[1::2] == ["5%", "-3%", "-3%", "2%", "4%", "1%", "0%"]
    cells = [span for span in document.spans() if span.value and span.column_label == "2023"]
    assert [cell.row_group for cell in cells[:4]] == ["", "Operating expenses", "Operating expenses", ""]
    assert cells[1].meaning == "Operating expenses, Wages, 2023, Year ended December 31, 2023: $2,100 million"
    assert Document.model_validate_json(document.model_dump_json()).spans() == document.spans()


def test_periods_from_rows_groups_and_captions():
    assert (
        periods(table("Year | Sales | Staff", "2020 | 12 | 3", "2021 | 9 | 4")) == ["2020"] * 2 + ["2021"] * 2
    )
    assert periods(table("Quarter | 2020 | 2021", "Q1 | 1 | 2", "Q2 | 3 | 4"))[1:3] == ["Q1 2021", "Q2 2020"]
    grouped = table("Port | Ships", "2020 | ", "Birch | 5", "Oak | 6", "2021 | ", "Birch | 7")
    assert periods(grouped) == ["2020", "2020", "2021"]
    assert (
        periods(table("Port | Ships", "Birch | 5", "Oak | 6", above="Table 2. Ships in 2019")) == ["2019"] * 2
    )
    assert periods(table("Debt | Amount", "Notes due 2031 | 5", "Loan | 6")) == ["", ""]


def test_a_column_has_its_own_separators():
    csv = b"Year;Wind (TWh);Nuclear (TWh);Share\n2000;31;2.550;7\n2015;830;2.530;9\n2020;1.590;2.650;11\n"
    assert values(read_bytes(csv, "g.csv"))[:2] == ["31 TWh", "2,550 TWh"]
    assert values(table("Metal | Density", "Tin | 7.310", "Zinc | 7.140")) == ["7.310", "7.140"]
    assert values(table("Ort | A | B", "Ulm | 1.250 | 3,5", "Hof | 2.100 | 4,25"))[:2] == ["1,250", "3.5"]


@pytest.mark.parametrize(("last", "first"), [("4.329", "3,597"), ("4.331", "3.597")])
def test_a_total_shows_that_points_group_thousands(last, first):
    assert values(table("Topic | Calls", "Travel | 3.597", "Tax | 732", f"Total | {last}"))[0] == first


def test_a_standard_error_is_not_negative():
    document = table("Term | Model 1", "Age | 0.52", " | (0.11)", "Income | -0.30", " | (0.09)")
    assert values(document) == ["0.52", "0.11", "-0.30", "0.09"]


def test_a_row_with_missing_data_is_no_group():
    document = table("Country | Ports", "Chile | 5", "Kenya | ", "Peru | 7")
    assert {span.row_group for span in document.spans()} == {""}


def test_a_long_sheet_stores_its_meaning_once():
    rows = "".join(f"{1990 + day // 300}-01-{day % 28 + 1:02},{day}\n" for day in range(3000))
    document = read_bytes(f"Date,Sales ($m)\n{rows}".encode(), "a.csv")
    assert len(document.blocks[0].model_dump_json(exclude={"rows"})) < 600
    assert document.row_spans(0, 2999)[1].meaning == "1999-01-04, Sales ($m): $2999 million"


def markdown(*tables):
    text = "".join(
        f"## Part {n}\n\n{note}\n\n| Item | 2023 |\n|-|-|\n{rows}\n\n"
        for n, (note, rows) in enumerate(tables)
    )
    return read_bytes(text.encode(), "a.md")


def test_a_table_without_a_scale_takes_the_one_that_its_document_always_uses():
    scaled, bare = ("(in millions)", "| Sales | $90 |"), ("", "| Wages | $1,127 |")
    assert values(markdown(*[scaled] * 5, bare))[-1] == "$1,127 million"
    assert values(markdown(scaled, bare))[-1] == "$1,127"
    assert (
        values(markdown(("All amounts are in thousands unless otherwise stated.", "| Tax | $5 |"), bare))[-1]
        == "$1,127 thousand"
    )
    for rows, value in (
        ("| High | $45.10 |", "$45.10"),
        ("| Bonus | $1,250,000 |", "$1,250,000"),
        ("| Shops | 45 |", "45"),
    ):
        assert values(markdown(*[scaled] * 5, ("", rows)))[-1] == value


@pytest.mark.parametrize(
    ("note", "income", "shares"),
    [
        ("(shares in 000's)", "$5,007", "443 thousand shares"),
        ("($ and shares in millions, except per share amounts)", "$5,007 million", "443 million shares"),
        ("(dollars in millions, shares in thousands)", "$5,007 million", "443 thousand shares"),
        ("(in thousands, except share and per share data)", "$5,007 thousand", "443 shares"),
    ],
)
def test_shares_have_their_own_scale(note, income, shares):
    document = markdown((note, "| Net income | $5,007 |\n| Weighted average shares | 443 |"))
    assert values(document) == [income, shares]


def test_a_movement_belongs_to_the_period_that_the_next_balance_ends():
    document = table(
        "Item | Equity",
        "Balance at May 31, 2019 | 9",
        "Net income | 2",
        "Balance at May 31, 2020 | 11",
        above="## Report 2021",
    )
    assert periods(document) == ["May 31, 2019", "period ended May 31, 2020", "May 31, 2020"]


def test_bare_dates_between_movements_are_balances_too():
    document = table(
        "Item | Equity",
        "May 31, 2019 | 9",
        "Net income | 3",
        "Dividends | (1)",
        "May 31, 2020 | 11",
        above="## Three Years Ended May 31, 2021",
    )
    assert periods(document) == ["May 31, 2019", *["period ended May 31, 2020"] * 2, "May 31, 2020"]


def test_a_column_of_years_may_stand_anywhere_and_end_with_a_total():
    assert periods(table("Shop | Sales | Year", "Oban | 5 | 2020", "Ayr | 6 | 2021", "All | 11 | Total")) == [
        "2020",
        "2021",
        "",
    ]


def test_the_unit_of_the_first_column_is_its_own():
    assert values(table("Age (years) | People", "20-29 | 1,857", "80+ | 310")) == ["1,857", "310"]


def test_a_caption_in_per_cent_leaves_counts_alone():
    document = table(
        "Group | Agree | N", "Men | 45 | 512", "Women | 52 | 530", above="% of each group who agree"
    )
    assert values(document)[:2] == ["45%", "512"]


@pytest.mark.parametrize(
    "caption", ["The star that became SN 1987A", "Ships, after Ames et al. 2019", "Ships (Ember, 2024)"]
)
def test_a_year_in_a_name_or_citation_is_no_period(caption):
    assert periods(table("Port | Ships", "Birch | 5", "Oak | 6", above=f"Table 2. {caption}")) == ["", ""]


def test_a_first_column_that_repeats_is_the_group_and_the_second_names_the_row():
    document = table(
        "Region | Port | Ships",
        "North | Alder | 120",
        "North | Birch | 85",
        "South | Cedar | 3",
        "South | Elm | 4",
    )
    assert document.row_spans(0, 1)[2].meaning == "North, Birch, Ships: 85"
    assert (
        table("Port | State | Ships", "Alder | open | 120", "Birch | shut | 85").spans()[-1].meaning
        == "Birch, Ships: 85"
    )


def test_a_row_or_column_of_money_may_name_shares_or_years():
    rows = "Balance at May 31, 2019 | $9", "Shares issued to staff | 2", "Balance at May 31, 2020 | $11"
    assert values(table("(in millions) | Capital", *rows))[1] == "$2 million"
    assert values(table("(in millions) | Due (in years)", "Bonds | $9", "Loans | 2"))[1] == "$2 million"


def test_money_keeps_its_scale_under_per_period_and_in_a_row_named_for_its_rate():
    due = table("(in millions) | Due per period", "Leases | $230", "Loans | 12")
    assert values(due) == ["$230 million", "$12 million"]
    debt = table(
        "(in millions) | Average rate | 2021", "Notes | 3.5% | $900", "Bonds, fixed rate | 1.63% | 190"
    )
    assert values(debt)[-1] == "$190 million"


def test_a_group_of_percentages_ends_where_a_group_of_money_begins():
    rows = [
        " | 2017 | 2016",
        "Percentage of revenue, by category | | ",
        "Domestic | | ",
        "Phones | 60% | 55%",
    ]
    rows += ["Operating income | | ", "Domestic | $1,764 | $1,585", "International | 90 | (210)"]
    read = table(*rows, above="Segments ($ in millions):")
    assert [span.shown for span in read.spans() if span.value][-2:] == ["$90 million", "-$210 million"]
