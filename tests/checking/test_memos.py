"""Sentences that sum up or reword a report, as a memo does. The texts are model-written."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from factbound.checking.context import DocumentSet
from factbound.checking.dates import period_in
from factbound.checking.ranks import ranks
from factbound.checking.rules import _fiscal_name
from factbound.checking.scope import Scope
from tests.support.claims import by_id, document, judged, rules_on

REGIONS = """# Kestrel Foods annual report

Table 1. Sales by region (in millions of dollars)

| Region | Sales |
|---|---|
| North | 410 |
| South | 620 |
| East | 180 |
| West | 95 |
| Total | 1,305 |
"""
LOSSES = """Table 2. Results (in millions of dollars)

| Item | 2023 | 2022 |
|---|---|---|
| Net income (loss) | (660) | (400) |
"""
QUARTERS = """Table 3. Earnings (in millions of dollars)

| Item | Three Months Ended July 29, 2023 | Three Months Ended July 30, 2022 |
|---|---|---|
| Net earnings | 27 | 31 |
"""


def ranked(rows):
    read = document("| Town | Wells |\n|---|---|\n" + "".join(f"| {name} | {n} |\n" for name, n in rows))
    return list(ranks(next(span for span in read.spans() if span.value), DocumentSet(by_id(read))))


@given(st.lists(st.integers(100, 150), min_size=3, max_size=5, unique=True))
def test_ranks_name_the_greatest_and_the_least_row_and_never_a_total(counts):
    rows = dict(zip(["Alby", "Brook", "Corran", "Dale", "Esk"], counts, strict=False))
    highest, lowest = max(rows, key=rows.get), min(rows, key=rows.get)
    assert ranked([*rows.items(), ("Total", sum(counts))]) == [
        f'Of all, "{highest}" has the highest and "{lowest}" the lowest "Wells"'
    ]


@pytest.mark.parametrize(
    "rows", [[("Alby", 9), ("Brook", 9), ("Corran", 2)], [("Alby", 9), ("Brook", 5), ("Alby", 2)]]
)
def test_ties_and_repeated_labels_have_no_rank(rows):
    assert not ranked(rows)


@pytest.mark.parametrize(
    ("source", "true", "false"),
    [
        (
            REGIONS,
            "The South had the highest sales of any region.",
            "The North had the highest sales of any region.",
        ),
        (LOSSES, "The net loss grew in 2023.", "The net loss shrank in 2023."),
        (
            "We test small language models (SLMs).\n\n## Results\n\nSLMs are faster than the baseline.",
            "Small language models are faster than the baseline.",
            "Small language models are slower than the baseline.",
        ),
        (
            "Advertising costs were $8.2 billion and $11.0 billion in 2018 and 2019.",
            "Advertising cost $11.0 billion in 2019.",
            "Advertising cost $11.0 billion in 2018.",
        ),
        (
            "Rental expense was $310 million in 2022, compared to $365 million in 2021.",
            "Rental expense fell in 2022.",
            "Rental expense rose in 2022.",
        ),
        (
            QUARTERS,
            "Net earnings slipped to $27 million from $31 million a year earlier.",
            "Net earnings slipped to $31 million from $27 million a year earlier.",
        ),
        (
            "Net cash used in operating activities was $226 million in 2015 compared to $98 million in 2014.",
            "Operations consumed $226 million of cash during 2015.",
            "Operations generated $226 million of cash during 2015.",
        ),
        ("We present a set of 1.2K claims.", "The set has about 1,200 claims.", "The set has 12,000 claims."),
    ],
)
async def test_the_true_sentence_passes_and_its_twin_does_not(source, true, false):
    assert (await judged(true, source, cite=None)).verdict == "supported"
    assert (await judged(false, source, cite=None)).verdict != "supported"


@pytest.mark.parametrize(
    ("source", "claim"),
    [
        ("The builder delivered 142 homes.", "The builder handed over 142 homes."),
        ("Approval ranges from 56% of those under 30 to 81% of pensioners.", "81% of pensioners approve."),
        ("Revenue was $5,506 million, and is now $3,991 million.", "It slid to just under $4 billion."),
        (
            "As of December 31, 2017 and 2016, we had 61,800 and 100,300 employees, respectively.",
            "The number of employees dropped from 100,300 to 61,800 during 2017.",
        ),
        ("Output was twice as high as before.", "It was a doubling of output."),
        ("Sales were $9 million, compared to $7 million a year before.", "Sales rose from $7 million."),
    ],
)
def test_a_word_is_not_taken_for_a_bound_or_a_range(source, claim):
    assert not rules_on(claim, source).objections


async def test_a_value_keeps_the_year_that_its_document_gives_elsewhere():
    source = (
        "# Annual report\n\n## Stores\n\nStore impairments were $140 million in 2021.\n\n"
        "## Costs\n\nWe recorded store impairments of $140 million."
    )
    claim = "The company recorded store impairments of $140 million in {}."
    assert (await judged(claim.format(2021), source, cite=None)).verdict == "supported"
    assert (await judged(claim.format(2022), source, cite=None)).verdict != "supported"


@pytest.mark.parametrize(
    ("label", "name"),
    [
        ("Six Months Ended July 29, 2023", "the first six months of fiscal 2024"),
        ("first half of 2023", "the first half of fiscal 2024"),
        ("Year Ended July 29, 2023", "fiscal 2024"),
    ],
)
def test_a_part_of_a_fiscal_year_is_never_named_as_the_whole(label, name):
    assert _fiscal_name(period_in(label)._replace(shift=1), period_in("fiscal 2024")) == name


def test_another_thing_in_another_unit_leaves_no_doubt_about_a_missing_number():
    [objection] = rules_on("The flood displaced 9,000 people.", "The rain lasted 41 days.").objections
    assert not objection.unparsed


def test_a_listed_value_whose_item_stands_elsewhere_is_left_to_a_judge():
    source = "We hold Alder, Birch and Cedar. We own 18%, 28% and 23%, respectively, of these companies."
    [objection] = rules_on("We own 28% of Alder.", source).objections
    assert objection.unparsed
    assert not rules_on("We own 18%, 28% and 23% of them, respectively.", source).objections


async def test_a_founding_year_does_not_date_a_value():
    source = (
        "# Report\n\n## Overview\n\nThe Company employs 6,400 professionals.\n\n"
        "## History\n\nIncorporated in 1936, the Company employs 6,400 professionals."
    )
    claim = "The Company has a staff of 6,400."
    assert (await judged(claim, source, headings=("The Company in 2021",))).verdict == "supported"


def test_a_firm_is_known_by_the_initials_that_it_uses():
    ours = document("AMD designs chips.", "a.md", subject="Advanced Micro Devices, Inc.")
    theirs = document("We employ 9,000 people.", "b.md", subject="Kestrel Foods Group Holdings")
    sources = DocumentSet(by_id(ours, theirs))
    assert "Advanced Micro Devices, Inc. (AMD)" in sources.identity(ours.spans()[0])
    assert "(" not in sources.identity(theirs.spans()[0])
    scope = Scope("AMD employs 9,000 people.", "", (), sources)
    assert scope.excludes(theirs.spans()[0]) and not scope.excludes(ours.spans()[0])


@pytest.mark.parametrize(
    ("row", "amount", "claim", "corrected"),
    [
        ("Other expense, net", "(5)", "Alder lost $403 million on a net basis in fiscal 2015.", False),
        (
            "Net cash provided by operating activities",
            "5",
            "Operating cash flow was $9 million in 2015.",
            True,
        ),
    ],
)
async def test_a_correction_comes_only_from_the_row_that_the_claim_means(row, amount, claim, corrected):
    source = "Table 1. Alder (in millions of dollars)\n\n| Item | 2015 | 2014 |\n|-|-|-|\n"
    source += f"| {row} | {amount} | (66) |"
    judgement = await judged(claim, source, cite=None)
    assert judgement.verdict.refused and bool(judgement.correction) == corrected


def test_a_clause_with_two_years_proves_nothing_against_one_of_them():
    source = "As of December 31, 2022, we paid $1.5 billion that was due in the first quarter of 2023."
    for year, unsure in ((2023, True), (2020, False)):
        objections = rules_on(f"We paid $1.5 billion due in {year}.", source).objections
        assert [each.unparsed for each in objections if each.rule == "placement"] == [unsure]
