import pytest

from factbound.checking.arithmetic import by_stated_sum
from factbound.checking.dates import find_dates
from factbound.checking.framing import asserts
from factbound.checking.mentions import mentions_in
from factbound.checking.quantities import find_quantities
from factbound.checking.wording import without_marks
from tests.support.claims import judged, rules_on

REVENUE = "Revenue was $5 million in 2019 and $7 million in 2020."
TABLE = "| Planet | Mass (10²³ kg) | Moons |\n|---|---|---|\n| Mars | 6.4 | 2 |\n| Earth | 59.8 | 1 |"


@pytest.mark.parametrize(
    ("source", "claim"),
    [
        ("Sales rose 12%.", "Sales rose 21%."),
        ("The low was −40 °C.", "It got as cold as 40 °C."),
        ("It cost $3 million.", "The price was $3 billion."),
        ("It cost $3 million.", "The price was €3 million."),
        ("The trail is 30 km long.", "The trail runs for 30 miles."),
        ("It holds 6 × 10²³ atoms.", "It holds 6 × 1023 atoms."),
        ("Unemployment was 4.6%.", "Unemployment stood at 4%."),
        ("Recovery takes 5 to 10 days.", "Patients recover in 10 days."),
        ("In 3 to 4 years they meet, and after 7 they merge.", "They meet after 4 years."),
        ("The rings are less than 10 km wide.", "Each ring is less than 10 miles across."),
        ("In 1974 it sent more than 2000 photographs.", "It returned fewer than 2000 photographs."),
        ("In 1974 it sent more than 2000 photographs.", "It returned 2000 photographs."),
        ("It cuts costs by up to 40%.", "Costs fall by 40%."),
        ("More than 200 people came.", "Fewer than 200 people attended."),
        ("The rate rose 2 percentage points.", "The rate went up 2%."),
        ("The rate rose from 10% to 12%.", "The rate rose by 2%."),
        ("The rate rose from 10% to 12%.", "The rate went from 12% to 10%."),
        ("The rate rose to 12%.", "The rate rose by 12%."),
        (REVENUE, "In 2019, revenue reached $7 million."),
        (REVENUE, "Revenue grew by $3 million."),
        ("It opened on 5 March 2019.", "The opening was on March 15, 2019."),
        ("It opened on 2019-03-05.", "The opening was in April 2019."),
        ('She called it "a grave mistake for us".', 'It was "a terrible mistake for us", in her words.'),
        ("It is about 5 km long.", "Its length is exactly 5 km."),
        ("One in five adults smokes.", "One in four adults is a smoker."),
        ("The sea warmed by 2 °C.", "The sea warmed by 35.6 °F."),
        ("In the first quarter of 2023 it earned $14 million.", "It earned $14 million in 2023."),
        ("Python 3.11 is faster.", "The faster one is Python 3.1."),
        (TABLE, "Mars has a mass of 6.4 kg."),
        (TABLE, "Mars has a mass of 59.8 × 10²³ kg."),
        ("Der Umsatz stieg im letzten Jahr um 1,5 Prozent.", "Der Umsatz wuchs um 15 Prozent."),
        ("公司去年的收入增长了12%。", "去年公司收入增长21%。"),
    ],
)
def test_a_value_that_the_source_lacks_is_objected_to(source, claim):
    assert rules_on(claim, source).objections


@pytest.mark.parametrize(
    ("source", "claim"),
    [
        ("The drug does not reduce pain.", "Pain is reduced by the drug."),
        ("The drug reduces pain.", "The drug never reduces pain."),
        ("It is a myth that bats are blind.", "Bats are blind."),
        ("Bats are blind. That belief is false.", "All bats are blind."),
        ("There is no evidence that the vaccine causes autism.", "The vaccine causes autism."),
        ("The drug may reduce pain.", "The drug reduces pain."),
        ("If the dam fails, the town floods.", "The dam fails."),
        ("Critics claim that the plant pollutes the river.", "The plant pollutes the river."),
        ("The plant is safe, its owner said.", "The plant is safe."),
        ("The bridge was built by Brunel.", "The designer of the bridge was Telford."),
        ("Acme bought Zenith.", "Zenith bought Acme."),
        ("Some patients improved.", "All patients improved."),
        ("Tariffs rose. Then the market crashed.", "Tariffs caused the crash."),
        (REVENUE, "Revenue fell by $2 million."),
        ("Oslo has 700 trams, while Bergen has 30 trams.", "Bergen runs 700 trams."),
        ("Oslo and Bergen have 700 and 30 trams, respectively.", "Bergen runs 700 trams."),
        ("Viking landed in 1976 and Pathfinder in 1997.", "Pathfinder touched down in 1976."),
        ("The firm has three plants.", "The company runs five plants."),
        ("GDP growth was −2.5%.", "GDP grew by 2.5%."),
        ("Oslo has 60 trams and Bergen has 25 trams.", "Bergen has 35 more trams than Oslo."),
    ],
)
async def test_shared_words_are_not_enough(source, claim):
    assert (await judged(claim, source)).verdict.refused


@pytest.mark.parametrize(
    ("source", "claim"),
    [
        ("Sales rose 12.3%.", "Sales rose 12 percent."),
        ("The firm employs 1,487 people.", "The firm has about 1,500 staff."),
        ("The firm employs 1,487 people.", "The firm has more than 1,400 staff."),
        ("It cost $1,200 million.", "The price was $1.2bn."),
        ("The trail is 10 miles long.", "The trail runs for 16 km."),
        ("Water boils at 100 °C.", "Water boils at 212 °F."),
        ("It opened in 1994.", "It opened in the 1990s."),
        ("It opened on 2019-03-05.", "The opening was on March 5, 2019."),
        ("The rate rose from 10% to 12%.", "The rate rose by 2 percentage points."),
        (REVENUE, "In 2020, revenue reached $7 million."),
        (REVENUE, "Revenue grew 40% from 2019 to 2020."),
        ("The buffer holds 64 KiB.", "The buffer holds 65,536 bytes."),
        ("The deal was worth $5MM.", "The deal was worth $5 million."),
        ("The sea warmed by 2 °C.", "The sea warmed by 3.6 °F."),
        ("Oslo has 60 trams and Bergen has 30 trams.", "Oslo has twice as many trams as Bergen."),
        ("Oslo has 60 trams and Bergen has 30 trams.", "Bergen has 30 trams and Oslo has 60 trams."),
        ("Talks between Acme and Zenith ended.", "Talks between Zenith and Acme ended."),
        (TABLE, "Mars has a mass of 6.4 × 10²³ kg."),
        ("GDP growth was −2.5%.", "GDP shrank by 2.5%."),
        ("One in five adults smokes.", "20% of adults smoke."),
        ("The air is mostly CO₂.", "CO2 makes up most of the air."),
        ("Venus is dry, and so is Mars.", "The two planets are dry."),
        ("Earth is wet. Venus is dry, and so is Mars.", "The other two are dry."),
        ("Oslo has 60 trams and Bergen has 25 trams.", "Oslo has 35 more trams than Bergen."),
        ("Venus does not have a moon.", "Venus lacks a moon."),
        ("The drug may reduce pain.", "The drug could reduce pain."),
        ("Critics claim that the plant pollutes.", "According to critics, the plant pollutes."),
        ("It is sold in the United States and on Mars.", "There are US and Martian sales."),
    ],
)
def test_a_faithful_claim_breaks_no_rule(source, claim):
    assert rules_on(claim, source).objections == []


async def test_a_pronoun_means_what_the_sentence_before_was_about():
    source = "Mars has two small moons."
    assert (await judged("It has two moons.", source, context="Venus is hot.")).verdict.refused
    assert (await judged("It has two moons.", source, context="Mars is cold.")).verdict == "supported"


@pytest.mark.parametrize(
    "mark", ["[1]", "[2, 3][4]", "【5】", "［6］", "[^7]", "[S8]", "(Smith et al., 2020)"]
)
def test_citation_marks_are_no_part_of_a_claim(mark):
    assert without_marks(f"Sales rose {mark}.") == "Sales rose."


@pytest.mark.parametrize(
    ("text", "asserting"),
    [
        ("Causes of the crash", False),
        ("Why Mars lost its water", False),
        ("Water lost to space", False),
        ("What happened next?", False),
        ("The next section compares the two planets.", False),
        ("Tariffs caused the crash", True),
        ("Coffee Cures Cancer", True),
        ("Mars: a planet that is alive", True),
        ("A 40% rise in sales", True),
        ("This section shows that tariffs failed.", True),
        ("The market crashed.", True),
        ("Most of the firms named in this section went bankrupt.", True),
    ],
)
def test_what_asserts_something(text, asserting):
    assert asserts(text) == asserting


@pytest.mark.parametrize("heading", ["Earth analogs do not exist", "Vaccines never work", "Ghosts exist"])
def test_a_heading_that_denies_or_affirms_asserts(heading):
    assert asserts(heading)


SCORES = "| Model | Hard subset |\n|---|---|\n| Birch | 54.7 |\n| Alder | 76.2 |\n"


@pytest.mark.parametrize(
    ("claim", "source"),
    [
        ("One in five were neutral.", "One-in-five Americans have neutral feelings."),
        ("About 90% are wary.", "Roughly nine-in-ten adults are wary."),
        ("Support saw an 11-point rise.", "Support grew by 11 percentage points."),
        ("In 2022, sales rose from $19 to $25.", "| | 2022 | 2021 |\n|---|---|---|\n| Sales | $25 | $19 |\n"),
        ("On the hard subset it scored 76.2 against Birch's 54.7.", SCORES),
        ("What to check (Loss): May need a sampler.", "The loss may need a sampler."),
    ],
)
def test_no_rule_objects_to_these_true_sentences_of_essays(claim, source):
    assert not rules_on(claim, source).objections


def test_a_value_is_still_not_another_rows():
    assert rules_on("On the hard subset Birch scored 76.2.", SCORES).objections


def test_a_list_or_index_in_code_is_no_citation_mark():
    assert (
        without_marks("Set step=[8, 11] or pad = [2] and read out[0] [3].")
        == "Set step=[8, 11] or pad = [2] and read out[0]."
    )


@pytest.mark.parametrize("claim", ["Sales rose (three percent) last year.", "Output (1,000 tonnes) fell."])
def test_a_value_in_brackets_is_still_a_value(claim):
    assert rules_on(claim, "Sales rose by 9% last year, and output fell to 400 tonnes.").objections


@pytest.mark.parametrize(("share", "follows"), [("12.9%", True), ("0.1%", False), ("0.13%", False)])
def test_a_fraction_is_no_percentage_as_it_stands(share, follows):
    [wanted], known = find_quantities(share), mentions_in("Sales went from $124 to $140.")
    assert bool(by_stated_sum(wanted, ["(140 - 124) / 124"], known)) == follows


def test_may_is_a_month_in_a_list_of_months():
    assert [each[0].month for each in find_dates("It ran in April, May and June.")] == [4, 5, 6]


def test_a_row_may_be_named_for_an_operand_of_the_claims_sum():
    source = "| Segment | Additions |\n|---|---|\n| Cloud | $130 |\n| Consolidated | $300 |\n"
    claim = "Cloud took 43.3% of the $300 in additions."
    assert not rules_on(claim, source, sums=["130 / 300 * 100"]).objections
