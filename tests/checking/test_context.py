"""A claim and a span are each read in their context. The texts are model-written."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from factbound.checking import Checker, Statement, rule_refusal
from factbound.checking.arithmetic import by_stated_sum
from factbound.checking.context import DocumentSet, frame_of, stated
from factbound.checking.dates import period_in
from factbound.checking.mentions import mentions_in
from factbound.checking.names import missing_names
from factbound.checking.quantities import find_quantities
from factbound.checking.rules import claimed_mentions
from factbound.core.settings import CheckingSettings
from factbound.models.local import entailment
from factbound.reading import read_bytes
from tests.support.claims import by_id, document, judged, rules_on

ACCOUNTS = """# Accounts

Table 1. Income statement (in thousands of dollars)

| Item | 2023 | 2022 |
|---|---|---|
| Revenue | 8,400 | 7,000 |
| Footwear | 5,100 | 4,000 |
| Interest expense | (120) | (90) |
| Net income | (350) | 410 |
"""


def files(*texts):
    return [read_bytes(text.encode(), f"{number}.md") for number, text in enumerate(texts)]


async def verdicts(claims, documents, **options):
    pool = tuple(span for each in documents for span in each.spans())
    statements = [Statement(claim, pool=pool, **options) for claim in claims]
    return await Checker(CheckingSettings(), auditing=True).check(statements, by_id(*documents))


@pytest.mark.parametrize(
    ("text", "voice"),
    [
        ("## Misconceptions about sleep\n\n- Snoring is harmless.", "false"),
        ("## Our vision for 2035\n\n- Every bus is electric.", "planned"),
        ("Which of these helps a burn?\n\nA. Butter soothes a burn.", "option"),
        ("Archived: these rules were retired in 2023.\n\n## Days\n\nStaff work from home.", "former"),
        ("Under no circumstances should you:\n\n- Give water to the patient.", "denied"),
        ("## Fares\n\nDogs travel at half price.", None),
        ("Previous versions of this policy are withdrawn.\n\n## Meals\n\nLunch is free.", None),
    ],
)
def test_the_voice_of_what_stands_around_a_span(text, voice):
    read = document(text)
    frame = frame_of(read.spans()[-1], read)
    assert (frame.voice if frame and frame.certain else None) == voice


async def test_a_quotation_keeps_its_frame_or_is_refused():
    text, item = "## Common myths\n\n- Snoring is harmless.", "Snoring is harmless."
    bare = await judged(item, text)
    assert bare.verdict == "contradicted" and "Common myths" in bare.reason
    assert (await judged(f"Common myths: {item}", text)).quoted
    assert (await judged(item, text, headings=("Myths",))).quoted


@pytest.mark.parametrize(
    ("source", "claim", "passes"),
    [
        ("Bicycles may be taken on trams outside peak hours.", "Bicycles may be taken on trams.", False),
        ("Travel is free for residents over 65.", "Travel is free for residents.", False),
        ("Travel is free for residents over 65.", "Residents over 65 travel for free.", True),
        ("Gas is cleaner than coal, but leaks reduce the advantage.", "Gas is cleaner than coal.", True),
    ],
)
async def test_a_claim_may_drop_a_contrast_but_no_condition(source, claim, passes):
    assert ((await judged(claim, source)).verdict == "supported") == passes


async def test_a_later_edition_stands_unless_the_claim_names_the_year():
    policy = "# Expenses policy, {} edition\n\n## Meals\n\nThe daily meal allowance is ${}."
    claims = ["The daily meal allowance is $35.", "In 2020 the daily meal allowance was $35."]
    found = await verdicts(claims, files(policy.format(2020, 35), policy.format(2025, 50)))
    assert [each.verdict for each in found] == ["contradicted", "supported"]


@pytest.mark.parametrize(("heading", "passes"), [("Heron Air", False), ("Key takeaways", True)])
async def test_a_heading_may_name_a_subject_that_no_source_has(heading, passes):
    report = files("# Corvid Airlines annual report 2022\n\n## Fleet\n\nWe operate 48 aircraft.")
    [found] = await verdicts(["The airline operates 48 aircraft."], report, headings=(heading,))
    assert (found.verdict == "supported") == passes


async def test_a_table_is_read_by_row_period_sign_and_scale():
    true = [
        "Revenue was $8.4 million in 2023.",
        "Revenue grew 20% in 2023.",
        "Interest expense was $120,000 in 2023.",
    ]
    corrected = {
        "Revenue was $7 million in 2023.": "Revenue was $8,400 thousand in 2023.",
        "Revenue was $5.1 million in 2023.": "Revenue was $8,400 thousand in 2023.",
        "Net income was $350,000 in 2023.": "Net income was -$350 thousand in 2023.",
    }
    found = await verdicts([*true, "Revenue fell 20% in 2023.", *corrected], files(ACCOUNTS))
    assert [each.verdict == "supported" for each in found] == [True] * 3 + [False] * 4
    assert [each.correction for each in found[4:]] == list(corrected.values())
    assert [span.text for span in found[0].spans] == ["8,400"]


async def test_the_reason_names_the_value_for_the_same_thing():
    source = "Batteries cost from $60 to $210. The cost of solar power fell by 90% between 2010 and 2023."
    found = await judged("Solar power became 60% cheaper between 2010 and 2023.", source, cite=None)
    assert (found.verdict, found.reason) == ("contradicted", "the source says 90%, not 60%")
    assert found.correction == "Solar power became 90% cheaper between 2010 and 2023."
    assert [span.place for span in found.spans] == [1]


def test_a_rule_refutes_a_near_copy_with_no_model_and_nothing_else(monkeypatch):
    monkeypatch.setattr(entailment, "entail", lambda pairs, spec: pytest.fail("a model was asked"))
    read = document("Sales rose by 12% in 2020. The agreement is Exhibit 10.6.")
    sales, exhibit = read.spans()
    refusal = rule_refusal(Statement("Sales rose by 21% in 2020.", (sales,)), by_id(read))
    assert refusal.reason == "the source says 12%, not 21%"
    assert rule_refusal(Statement("Revenue fell 10.6%.", (exhibit,)), by_id(read)) is None


def test_prose_takes_the_scale_that_its_document_states_once():
    source = "(amounts in millions)\n\nWe spent $3,588 on stores and paid $10 per share."
    assert not rules_on("It spent $3.6 billion on stores.", source).objections
    assert rules_on("It paid $10 million.", source).objections


async def test_what_a_source_states_is_no_analysis():
    source = "American nuclear plants reached a capacity factor of 93% in 2023."
    claim = "In 2023, American nuclear plants had a capacity factor of 93%."
    assert (await judged(claim, source, kind="analysis", premises=(source,))).verdict == "supported"


async def test_sources_dispute_only_the_same_thing_and_period():
    report = "# {} annual report {}\n\n## Staff\n\nThe company employs {} people."
    texts = [("Alder Foods", 2023, 310), ("Birch Tools", 2023, 880), ("Alder Foods", 2021, 250)]
    documents = files(*(report.format(*each) for each in texts), report.format("Alder Foods", 2023, 315))
    spans = [each.spans()[0] for each in documents]
    found = await Checker(CheckingSettings()).compare(spans, by_id(*documents))
    assert {(each.span, *each.disputed_by) for each in found} == {(spans[0], spans[3]), (spans[3], spans[0])}


@pytest.mark.parametrize(
    ("given_for", "claimed_for", "differs"),
    [
        ("Three Months Ended June 30, 2023", "in 2023", True),
        ("Six months ended June 30, 2023", "in the second quarter of 2023", True),
        ("Q1 2023", "the first quarter of 2023", False),
        ("Q1 2023", "Q2 2023", True),
        ("52 Weeks Ended August 29, 2021", "FY21", False),
        ("2021", "since 2018", False),
        ("Three Months Ended June 30, 2023", "for the first six months", True),
    ],
)
def test_periods(given_for, claimed_for, differs):
    assert period_in(given_for).differs(period_in(claimed_for)) == differs


PIECES = ["Q1", "H2", "first", "half of", "quarter", "13 weeks ended", "nine months", "FY21", "2020", "since"]


@given(st.lists(st.sampled_from(PIECES), max_size=6).map(" ".join))
def test_no_period_differs_from_itself(text):
    assert not period_in(text).differs(period_in(text))


async def test_a_forecast_is_no_result():
    text = (
        "Our guidance implies 2023 earnings per share of $3.10, compared to 2022 earnings per share of $2.80."
    )
    claims = [
        "Earnings per share for 2023 were $3.10.",
        "Earnings per share for 2022 were $2.80.",
        "The guidance implies earnings per share of $3.10 in 2023.",
    ]
    forecast, *true = await verdicts(claims, files(text))
    assert forecast.verdict == "unsupported" and "$3.10 as a forecast" in forecast.reason
    assert [each.verdict for each in true] == ["supported", "supported"]


def table_of(heading, margin):
    return f"## {heading}\n\n| | 2023 | 2022 |\n|---|---|---|\n| Operating margin | {margin}% | 3.5% |\n\n"


async def test_a_segments_ratio_is_not_the_companys():
    text = "# Brightway\n\n" + table_of("Consolidated results", 4.2) + table_of("Pharmacy segment", 6.1)
    claims = [
        "Brightway's operating margin was 6.1% in 2023.",
        "The pharmacy operating margin was 6.1% in 2023.",
    ]
    whole, part = await verdicts(claims, files(text))
    assert whole.verdict.refused and "4.2%" in whole.reason
    assert part.verdict == "supported"


async def test_a_change_is_as_large_as_its_cells_say():
    text = "| | 2023 | 2022 |\n|---|---|---|\n| Operating profit | $260 | $520 |\n"
    claims = [f"Operating profit {change} in 2023, to $260." for change in ("halved", "fell slightly")]
    halved, slightly = await verdicts(claims, files(text))
    assert halved.verdict == "supported" and slightly.verdict != "supported"


async def test_a_value_is_not_that_of_a_row_which_only_shares_a_word():
    text = "| Fault | Share (%) |\n|---|---|\n| Wrong address | 41.7 |\n| Wrong postcode | 33.3 |\n"
    [judgement] = await verdicts(["A wrong postcode accounts for 41.7% of faults."], files(text))
    assert judgement.verdict.refused


@pytest.mark.parametrize(("value", "objections"), [("6.4", 0), ("6.9", 1)])
def test_a_claim_may_copy_a_labels_unit(value, objections):
    text = "| Planet | Mass (10²³ kg) |\n|---|---|\n| Mars | 6.4 |\n| Venus | 48.7 |\n"
    assert len(rules_on(f"The mass (10²³ kg) of Mars is {value}.", text).objections) == objections


def test_a_date_is_no_day_of_its_headings_fiscal_year():
    claims = ["Assets were $15 million on July 29, 2023.", "Assets were $15 million."]
    dated, undated = (claimed_mentions(claim, "en", ["Second quarter of fiscal 2024"])[0] for claim in claims)
    assert (dated.period.years, dated.period.fiscal) == ({2023}, False)
    assert (undated.period.years, undated.period.fiscal) == ({2024}, True)


async def test_a_comparison_of_two_rows_holds_only_one_way():
    rows = "| Birch (Lee et al., 2021) | 61.5 | 70.2 |\n| Alder (ours) | 66.8 | 64.0 |\n"
    text = f"| Model | 4-hop score | 2-hop score |\n|---|---|---|\n{rows}"
    claims = ["Alder has a higher 4-hop score than Birch.", "Birch has a higher 4-hop score than Alder."]
    true, false = await verdicts(claims, files(text))
    assert true.verdict == "supported" and false.verdict.refused


async def test_two_values_do_not_change_places():
    text = "The method improves accuracy on MMLU Physics and Chemistry by 7% and 11%, and on TimeQA by 27%."
    claims = [
        f"The method improves MMLU Physics by {a}% and Chemistry by {b}%." for a, b in ((7, 11), (11, 7))
    ]
    true, false = await verdicts(claims, files(text))
    assert true.verdict == "supported" and false.verdict.refused


def test_a_fiscal_year_is_no_name_and_a_month_may_be_in_capitals():
    assert missing_names("In FY2020 and Q2, sales at Norvik rose.", "Sales rose.") == ["Norvik"]
    assert not rules_on(
        "Stock was $5 million on May 31, 2020.", "AS OF MAY 31, 2020, stock was $5 million."
    ).objections


@pytest.mark.parametrize(("ratio", "follows"), [("0.01", True), ("0.02", False)])
def test_a_stated_sum_may_be_rounded_to_the_decimals_given(ratio, follows):
    [wanted], known = find_quantities(ratio), mentions_in("Income was 1,248 and assets were 87,583.")
    assert bool(by_stated_sum(wanted, ["1248 / 87583"], known)) == follows


async def test_words_that_sum_up_a_table_are_not_refused_for_being_hard():
    text = "| Model | News | Law |\n|---|---|---|\n| Alder | 66.8 | 64.0 |\n| Birch | 61.5 | 50.2 |\n"
    [judgement] = await verdicts(["Alder is the more robust model across domains."], files(text))
    assert judgement.verdict == "unchecked"


@pytest.mark.parametrize(("end", "shift"), [("August 29", 0), ("January 30", -1)])
def test_only_a_year_that_ends_early_is_named_for_its_start(end, shift):
    text = f"Sales grew in fiscal 2020.\n\n| | Year ended {end}, 2021 |\n|---|---|\n| Sales | $5 |\n"
    read = document(text)
    read = read.model_copy(update={"source": read.source.model_copy(update={"period": f"{end}, 2021"})})
    assert DocumentSet(by_id(read)).fiscal_period(read.spans()[-1]).shift == shift


def test_code_is_read_with_its_indices_and_stars():
    [span] = document("```\nsize = shape[1]\nrun(**options)\n```").spans()
    assert stated(span) == "size = shape[1] run(**options)"
