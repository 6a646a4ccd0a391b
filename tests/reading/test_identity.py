from datetime import date

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from factbound.reading import read_bytes
from factbound.reading.identity import iso_date
from tests.support.pdfs import placed, text_at, typeset


def source_of(markdown):
    return read_bytes(markdown.encode(), "notes.md").source


@pytest.mark.parametrize(
    ("markdown", "subject", "period"),
    [
        ("# Alder Foods annual report 2023\n\nRevenue rose.", "Alder Foods", "2023"),
        ("# Birch Tools Annual Report 2022/23\n\nRevenue rose.", "Birch Tools", "2022/23"),
        ("# Dunmore Rail report\n\nFiscal 2024 ran from 1 April 2023.", "Dunmore Rail", ""),
        ("# Kelp Q3 2024 results\n\nSales fell.", "Kelp", "Q3 2024"),
        ('# Review\n\nThis concerns Tern Oy ("the Company") alone.', "Tern Oy", ""),
        (
            "# Accounts\n\nHEATH MILLS LIMITED\n\nFor the year ended 31 March 2022\n\nSales rose.",
            "Heath Mills Limited",
            "year ended 31 March 2022",
        ),
        (
            "# Supply agreement\n\nThis agreement is between Fenwick Ltd, a company in Leeds, and Oak GmbH.",
            "Fenwick Ltd and Oak GmbH",
            "",
        ),
        ("# Tides\n\nBy Ada Marsh and Ben Reed\n\nThe tide rose.", "Ada Marsh et al.", ""),
        ("# Notes\n\nPrepared by Tern Consulting Ltd\n\nThe pier is old.", "Tern Consulting Ltd", ""),
        ("# Alder Foods 2023 Annual Report\n\nRevenue rose.", "Alder Foods", "2023"),
        ("# Lexus wants you to like its 2020 plan\n\nWe drove the Lexus.", "", ""),
        ("# Remote Work Policy\n\nStaff may work from home.", "", ""),
        ("# Leave policy (2019)\n\nStaff get 20 days of leave.", "", ""),
        ("# The flood of 1962\n\nAlder Foods Ltd lost its mill in the year ended 31 March 1962.", "", ""),
        ("# Annual report 2023\n\nRevenue rose.", "", "2023"),
    ],
)
def test_subject_and_period(markdown, subject, period):
    source = source_of(markdown)
    assert (source.subject, source.period) == (subject, period)


@pytest.mark.parametrize(
    ("line", "published"),
    [
        ("FOR RELEASE MARCH 4, 2021", "2021-03-04"),
        ("Last updated: 2 Feb 2024", "2024-02-02"),
        ("Stand: 01.03.2020", "2020-03-01"),
        ("June 2019", "2019-06"),
        ("LEEDS - April 25, 2023 - Sales rose.", "2023-04-25"),
        ("The mill burnt down on 4 March 1921.", None),
    ],
)
def test_the_date_of_a_cover(line, published):
    assert source_of(f"# Mill news\n\n{line}\n\nThe mill is open.").published == published


@settings(max_examples=50, derandomize=True)
@given(st.dates(date(1900, 1, 1), date(2099, 12, 31)))
def test_every_spelling_gives_the_same_date(day):
    forms = ("%Y-%m-%d", "%B %d, %Y", "%d %b %Y", "%d.%m.%Y", "%Y年%m月%d日")
    assert {iso_date(day.strftime(form)) for form in forms} == {day.isoformat()}


def test_a_filing_is_named_for_its_filer():
    cover = [
        ("SECURITIES AND EXCHANGE COMMISSION", 16),
        ("FORM 10-K", 14),
        ("ANNUAL REPORT PURSUANT TO SECTION 13", 10),
        ("For the Fiscal Year Ended August 29, 2021", 10),
        ("ALDER FOODS, INC.", 12),
        (r"\(Exact name of registrant as specified in its charter\)", 10),
    ]
    page = "".join(text_at(70, 700 - 30 * row, text, size) for row, (text, size) in enumerate(cover))
    source = read_bytes(placed([page]), "a.pdf").source
    assert source.title == "Alder Foods, Inc. annual report (Form 10-K), fiscal year ended August 29, 2021"
    assert (source.subject, source.identity) == ("Alder Foods, Inc.", source.title)


@pytest.mark.parametrize(
    "text",
    [
        "Indicate by check mark.\n\n" * 9 + 'In this report, "we" and "our" mean Alder Foods Company.',
        "The board thanked Alder Foods Company for it. " * 3,
    ],
)
def test_a_filer_whose_name_on_the_cover_is_a_logo(text):
    source = source_of(f"# SECURITIES AND EXCHANGE COMMISSION\n\nFORM 10-K\n\n{text}")
    assert source.title == "Alder Foods Company Form 10-K"


def test_the_cover_outweighs_stale_properties_and_running_heads_name_the_author():
    data = typeset(
        '#set document(title: "Template for brochures")\n#set page(header: [TIDAL RESEARCH CENTER])\n'
        "#text(24pt)[Most Harbours Are Silting Up]\n\nThe Tidal Research Center measured forty harbours."
        + "#pagebreak()\nThe depth fell again in every harbour that was measured."
        * 2
    )
    source = read_bytes(data, "a.pdf").source
    assert (source.title, source.subject) == ("Most Harbours Are Silting Up", "Tidal Research Center")
