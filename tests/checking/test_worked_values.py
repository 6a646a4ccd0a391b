"""Values that an analysis or a table's cell works out, each with wrong twins. All is model-written."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from factbound.checking import Statement
from factbound.checking.evidence import DocumentSet, SpanIndex
from factbound.checking.statements import cell_claim, read_cell
from factbound.checking.verdicts import ClaimCheck
from tests.support.claims import inspection


def cells(column, **texts):
    return tuple(cell_claim(row.replace("_", " "), column, text) for row, text in texts.items())


def objection(claim, premises):
    check = ClaimCheck(
        Statement(claim, kind="analysis", premises=tuple(premises)), DocumentSet({}), SpanIndex(())
    )
    check.open()
    return check.inference.inspection.binding


COSTS = (
    "New onshore wind costs $27 to $73 per megawatt-hour and solar $29 to $92.",
    "New nuclear power costs $142 to $222 per megawatt-hour.",
)
RANGES = cells(
    "Range ($/MWh)", Onshore_wind="27–73", Solar="29–92", Gas="45–108", Coal="69–168", Nuclear="142–222"
)
GRAMS = cells("Emissions (g CO₂e/kWh)", Wind="11", Nuclear="12", Solar="48", Gas="490", Coal="820")
MEDIANS = (
    "The IPCC median is 12 grams per kilowatt-hour for nuclear power and 48 grams for solar.",
    "A later study put solar at 8 to 83 grams per kilowatt-hour.",
)
BUILT = (
    *cells(
        "Construction began",
        Fuqing="2015",
        Barakah="2012",
        Vogtle="2013",
        Olkiluoto="2005",
        Flamanville="2007",
    ),
    *cells(
        "Joined the grid", Fuqing="2020", Barakah="2020", Vogtle="2023", Olkiluoto="2022", Flamanville="2024"
    ),
)
FACTORS = ("Nuclear plants ran at 93% of capacity in 2023, wind at 33% and solar at 23%.",)
PLANCK = ("Planck puts all matter at 31.5% of the total density, and ordinary matter at 4.9%.",)
BUDGET = ("Dark matter is about 27% of the universe.", "Ordinary matter is about 5%.")
STARS = ("Stars hold about 0.5% of the critical density.", "Ordinary matter comes to about 5% of it.")
AIR = ("The surface pressure on Venus is 90 bars.", "Nitrogen is 3.5% of the air on Venus.")
TRIAL = (
    "Strokes struck 8% of the patients on placebo.",
    "Strokes struck 6% of the patients on the drug.",
    "The trial enrolled 4,000 patients.",
)
RAIL = ("The line is 450 km long.", "The express takes 3 hours.", "The coach takes 7.5 hours.")
FIRM = (
    "Revenue was $80 million in 2019 and $120 million in 2023.",
    "Profit was $18 million in 2023.",
    "The firm had 400 employees in 2023.",
)
TOWNS = (
    *cells("Population", Ashby="12,000", Brill="30,000", Corve="18,000"),
    *cells("Area (km²)", Ashby="40", Brill="25", Corve="90"),
)
LATENCY = (*cells("Before (ms)", Search="240", Login="90"), *cells("After (ms)", Search="60", Login="72"))

# Premises, a claim with a gap, what truly fills it, and what doesn't.
TWINS = [
    (
        (*COSTS, "A paid-off reactor generates for about $32 per megawatt-hour."),
        "That is less than {} of the $142 that the cheapest new reactor costs.",
        "a quarter",
        "a tenth",
    ),
    (COSTS, "Even the cheapest new reactor, at {}, costs more than the dearest solar farm.", "$142", "$222"),
    (COSTS, "Nuclear power costs as much as the dearest solar farm, {}, and then some.", "$92", "$29"),
    (COSTS, "The midpoint of the range for nuclear power is {}.", "$182", "$50", "$192"),
    (COSTS, "At the midpoints, nuclear power costs about {} times as much as solar.", "three", "five"),
    (COSTS, "At the midpoints, nuclear power costs {} times as much as onshore wind.", "3.6", "4.6"),
    (RANGES, "Midpoint ($/MWh) (Solar): {}.", "61", "50", "71"),
    (RANGES, "Midpoint ($/MWh) (Nuclear): {}.", "182", "119"),
    (RANGES, "Width of range (Coal): {}.", "$99", "$80"),
    (
        MEDIANS,
        "Solar's own range of {} is about twice the gap between the medians for solar and nuclear power.",
        "75 grams",
        "65 grams",
    ),
    (
        MEDIANS,
        "Solar's own range is about {} the gap between the medians for solar and nuclear power.",
        "twice",
        "nine times",
    ),
    (MEDIANS, "Estimates for solar vary {}.", "tenfold", "thirtyfold"),
    (GRAMS, "Reduction from coal (Solar): {}.", "94%", "99%", "84%"),
    (GRAMS, "Reduction from coal (%) (Gas): {}.", "40", "60"),
    (GRAMS, "Saving against coal (g/kWh) (Wind): {}.", "809", "772"),
    (GRAMS, "Multiple of wind (Solar): {}.", "4.4×", "6.4×"),
    (GRAMS, "Relative to coal (Gas): {}.", "60%", "40%"),
    (
        GRAMS,
        "Replacing coal power saves {} grams with solar, 808 with nuclear and 809 with wind.",
        "772",
        "727",
    ),
    (GRAMS, "A grid supplied 80% by wind and 20% by gas would average about {} grams per kWh.", "107", "170"),
    (GRAMS, "Solar emits about {} of what coal does.", "a seventeenth", "a fifth"),
    (BUILT, "Approximate years (Vogtle): {}.", "10", "17", "13"),
    (BUILT, "Years to build (Flamanville): {}.", "17", "19"),
    (BUILT, "With waits as far apart as {} years and 5, schedules matter.", "17", "27"),
    (
        FACTORS,
        "It takes about {} gigawatts of solar to match one gigawatt of nuclear power.",
        "four",
        "seven",
    ),
    (
        ("It takes about four gigawatts of solar to match one gigawatt of nuclear power.",),
        "Those {} gigawatts of solar match the reactor over a year, yet supply nothing at night.",
        "four",
        "six",
    ),
    (PLANCK, "The difference, {} of the total density, is dark matter.", "26.6%", "36.4%", "28.6%"),
    (BUDGET, "Leaving dark energy aside, about {} of all matter is dark.", "85%", "65%"),
    (STARS, "Starlight therefore traces only about {} of the ordinary matter.", "a tenth", "a third"),
    (AIR, "That is about {} bars of nitrogen.", "3", "9"),
    (
        ("Hydrogen storage returns 30% of the energy.",),
        "About {} of the energy is lost.",
        "two thirds",
        "half",
    ),
    (
        ("The reactors cost more than $30 billion.", "The first estimate was $14 billion."),
        "The bill was over {} the first estimate.",
        "twice",
        "three times",
    ),
    (
        ("Its bright region holds 400 billion suns.", "Its satellites imply a total near 1.4 trillion."),
        "The total is {} times as much.",
        "three and a half",
        "four and a half",
    ),
    (
        ("Wind generated 2,300 TWh, solar 1,630 TWh and nuclear power 2,690 TWh.",),
        "Wind and solar together make 3,930 TWh, which is {} more than nuclear power.",
        "1,240 TWh",
        "1,420 TWh",
    ),
    (cells("Energy returned", Battery="85%", Hydrogen="30%"), "Energy lost (Hydrogen): {}.", "70%", "15%"),
    (
        ("The loan is €200,000.", "The fixed rate is 4% and the floating rate 3.25%."),
        "At the fixed rate, a year's interest is {}.",
        "€8,000",
        "€6,500",
    ),
    (TRIAL, "The drug cut the risk of stroke by {}.", "a quarter", "a half"),
    (TRIAL, "The absolute reduction is {}.", "2 percentage points", "25 percentage points"),
    (TRIAL, "Strokes were {} lower on the drug than on placebo.", "25%", "2%"),
    (RAIL, "The express thus averages {} km/h.", "150", "190"),
    (RAIL, "The express saves {} over the coach.", "270 minutes", "170 minutes"),
    (RAIL, "The express needs only {} of the coach's time.", "two fifths", "three fifths"),
    (FIRM, "Revenue grew by {} in four years.", "half", "a fifth"),
    (FIRM, "That is a profit margin of {}.", "15%", "25%"),
    (FIRM, "Revenue came to {} per employee in 2023.", "$300,000", "$30,000"),
    (FIRM, "Revenue rose by {} a year on average.", "$10 million", "$14 million"),
    (FIRM, "Revenue grew at a compound rate of about {} a year.", "11%", "16%"),
    (TOWNS, "People per km² (Brill): {}.", "1,200", "300", "750"),
    (TOWNS, "Share of total population (Corve): {}.", "30%", "20%"),
    (TOWNS, "Population (Total): {}.", "60,000", "70,000"),
    (TOWNS, "Area (hectares) (Ashby): {}.", "4,000", "400"),
    (LATENCY, "Speed-up (Search): {}.", "4×", "1.25×"),
    (LATENCY, "Change (Login): {}.", "−20%", "−75%", "−30%"),
    (LATENCY, "Time saved (ms) (Search): {}.", "180", "18"),
    (("A panel makes 400 W.", "The roof holds 20 panels."), "The roof can thus supply {}.", "8 kW", "80 kW"),
    (("A heat pump draws 2 kW.",), "If it ran for 10 hours, it would use {}.", "20 kWh", "30 kWh"),
    (
        ("Power costs $0.30 per kWh.", "A household uses 3,000 kWh a year."),
        "Its yearly bill is therefore {}.",
        "$900",
        "$90",
    ),
    (("A dose is 5 mg per kg.",), "For example, a child of 20 kg would need {}.", "100 mg", "1,000 mg"),
    (
        ("The treaty was signed in 1648.", "The war began in 1618."),
        "The war lasted {}.",
        "three decades",
        "40 years",
    ),
    (
        ("Mars has 0.007 bar.", "Venus has 90 bars."),
        "Their pressures differ by a factor of more than {}.",
        "10,000",
        "20,000",
    ),
]


@pytest.mark.parametrize("twin", TWINS, ids=lambda twin: twin[1][:60])
def test_a_worked_value_is_recomputed_and_a_wrong_one_refused(twin):
    premises, claim, true, *wrong = twin
    assert objection(claim.format(true), premises) is None
    assert [value for value in wrong if not objection(claim.format(value), premises)] == []


@pytest.mark.parametrize(
    "claim",
    [
        "If 40% of homes had one, demand would soar.",  # nothing is worked out from what it supposes
        "It ran for 10 hours and used 20 kWh.",  # nothing says that it is only supposed
        "A rival would draw 6 kW, three times as much.",  # a fact in disguise
    ],
)
def test_a_new_number_is_no_assumption(claim):
    assert objection(claim, ["A heat pump draws 2 kW."])


@pytest.mark.parametrize(
    ("premises", "left_to_judge"),
    [
        (["Carbon dioxide traps heat near the surface."], True),
        (["Carbon dioxide absorbs infrared light.", "Infrared light carries off the surface's heat."], True),
        (["The air is mostly carbon dioxide.", "The surface heat melts tin."], False),
    ],
)
def test_a_cause_needs_premises_that_link_its_two_sides(premises, left_to_judge):
    assert (objection("The surface heat is due to carbon dioxide.", premises) is None) == left_to_judge


LAZARD = (
    "Lazard priced new American plants in 2024. Onshore wind cost $27 to $73 per megawatt-hour, and "
    "utility-scale solar cost $29 to $92. Existing reactors cost about $32."
)
IPCC = (
    "It found median emissions of 11 grams of carbon dioxide equivalent per kilowatt-hour for onshore wind "
    "and 12 grams for nuclear power. Solar power had a median of 48 grams per kilowatt-hour."
)
MASSES = "| Planet | Mass (10²³ kg) |\n|---|---|\n| Mars | 6.4 |\n| Venus | 48.7 |"


@pytest.mark.parametrize(
    ("source", "true", "wrong"),
    [
        (LAZARD, "Cost of a new US plant ($/MWh) (Solar): 29–92.", "Cost ($/MWh) (Solar): 27–73."),
        (
            LAZARD,
            "Cost, 2024 (per MWh) (Onshore wind): $27 to $73.",
            "Cost, 2023 (per MWh) (Wind): $27 to $73.",
        ),
        (LAZARD, "Cost (cents/kWh) (Solar): 2.9–9.2.", "Cost (per kWh) (Onshore wind): $27 to $73."),
        (
            IPCC,
            "Median emissions (CO₂e per kWh) (Solar): 48 grams.",
            "Median emissions (CO₂e per kWh) (Solar): 12 grams.",
        ),
        (IPCC, "Emissions (g CO₂e/kWh) (Nuclear): 12.", "Emissions (kg CO₂e/kWh) (Nuclear): 12."),
        (IPCC, "Wind (Emissions (g/kWh)): 11 (onshore).", "Nuclear (Emissions (g/kWh)): 11."),
        (MASSES, "Mass (10²⁴ kg) (Venus): 4.87.", "Mass (10²⁴ kg) (Mars): 6.4."),
        (
            "Gravity on Mars is 0.38 of that on Earth.",
            "Gravity (Earth = 1) (Mars): 0.38.",
            "Gravity (Earth = 1) (Mars): 0.83.",
        ),
        ("Coal supplied 35% in 2023 and 41% in 2013.", "2023 (Coal (%)): 35.", "2013 (Coal (%)): 35."),
    ],
)
def test_a_cell_is_read_with_the_unit_and_year_of_its_labels(source, true, wrong):
    assert inspection(true, source).findings == ()
    assert inspection(wrong, source).binding


@pytest.mark.parametrize(
    ("source", "claim"),
    [
        (
            "Dark matter plus normal matter add up to 31.5% of the total density. "
            "According to the Planck data, ordinary matter accounts for 4.9% of the total density.",
            "Planck data put all matter at 31.5% of the total density, and ordinary matter at 4.9%.",
        ),
        (
            "Luminous matter and neutrinos contribute about 1% of the critical density. Another 4% is mainly "
            "in the form of hydrogen and helium in the space between stars.",
            "That gas contributes about 4% of the critical density, against about 1% for luminous matter.",
        ),
        (
            "Solar cost $29 to $92. Lazard estimated that adding batteries raises the cost to $60 to $210.",
            "Lazard estimated that adding batteries raises the cost from $29–92 to between $60 and $210.",
        ),
    ],
)
def test_a_number_that_the_claim_places_elsewhere_is_no_rival(source, claim):
    assert inspection(claim, source).binding is None


WORDS = st.text("abc 12:.%", min_size=1, max_size=12)
LABELS = WORDS | st.builds("{} ({})".format, WORDS, WORDS)


@settings(derandomize=True)
@given(LABELS, LABELS, WORDS)
def test_a_cell_claim_is_read_back(row, column, text):
    assert read_cell(cell_claim(row, column, text)) == (row, column, text)


NUMBERS = st.sampled_from(
    ["0", "0%", "−5%", "100%", "$0 to $3", "7 kW", "0 hours", "2020", "twice", "1e240", "9e-240 kW"]
)
CUES = st.sampled_from(
    ["would be", "rose by", "midpoint", "share of total", "per year", "the gap", "times {1}"]
)
SENTENCES = st.lists(NUMBERS | CUES, min_size=1, max_size=6).map(lambda parts: " and ".join(parts) + ".")


@settings(derandomize=True, deadline=None)
@given(SENTENCES, st.lists(SENTENCES, min_size=1, max_size=3))
def test_no_values_break_the_arithmetic(claim, premises):
    check = ClaimCheck(
        Statement(claim, kind="analysis", premises=tuple(premises)), DocumentSet({}), SpanIndex(())
    )
    check.open()
    assert check.judgement or check.inference
