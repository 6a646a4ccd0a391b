"""Values that an analysis or a table's cell works out, each with wrong twins. All is model-written."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from factbound.checking.statements import cell_claim, read_cell
from tests.support.claims import analysis, rules_on


def cells(column, **texts):
    return tuple(cell_claim(row.replace("_", " "), column, text) for row, text in texts.items())


def objection(claim, premises):
    return analysis(claim, premises).inference.rules.objections


GRAMS = cells("Emissions (g CO₂e/kWh)", Wind="11", Nuclear="12", Solar="48", Gas="490", Coal="820")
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

# Premises, a claim with a gap, what truly fills it, and what doesn't.
TWINS = [
    (GRAMS, "Reduction from coal (Solar): {}.", "94%", "99%", "84%"),
    (GRAMS, "Saving against coal (g/kWh) (Wind): {}.", "809", "772"),
    (GRAMS, "Multiple of wind (Solar): {}.", "4.4×", "6.4×"),
    (GRAMS, "Solar emits about {} of what coal does.", "a seventeenth", "a fifth"),
    (
        ("It takes about four gigawatts of solar to match one gigawatt of nuclear power.",),
        "Those {} gigawatts of solar match the reactor over a year, yet supply nothing at night.",
        "four",
        "six",
    ),
    (TRIAL, "Strokes were {} lower on the drug than on placebo.", "25%", "2%"),
    (RAIL, "The express saves {} over the coach.", "270 minutes", "170 minutes"),
    (FIRM, "Revenue grew by {} in four years.", "half", "a fifth"),
    (TOWNS, "Area (hectares) (Ashby): {}.", "4,000", "400"),
    (
        ("The treaty was signed in 1648.", "The war began in 1618."),
        "The war lasted {}.",
        "three decades",
        "40 years",
    ),
]


@pytest.mark.parametrize("twin", TWINS, ids=lambda twin: twin[1][:60])
def test_a_worked_value_is_recomputed_and_a_wrong_one_refused(twin):
    premises, claim, true, *wrong = twin
    assert not objection(claim.format(true), premises)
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
    ("premises", "claim"),
    [
        (["The hall has five doors.", "The school has 20 classes."], "A quarter of the pupils walk."),
        (cells("Mass (kg)", Ada="60", Bo="30", Cy="45"), "Ada weighs 15 kg more than Bo."),
        (["Power costs $0.30 per kWh.", "A household uses 3,000 kWh a year."], "Its yearly bill is $900."),
    ],
)
def test_no_sum_is_guessed_from_values_that_the_claim_does_not_name(premises, claim):
    assert "state the sum" in analysis(claim, premises).novelty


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
        (LAZARD, "Cost of a new US plant ($/MWh) (Solar): 29–92.", "Cost ($/MWh) (Solar): 29–73 or 82."),
        (
            LAZARD,
            "Cost, 2024 (per MWh) (Onshore wind): $27 to $73.",
            "Cost, 2023 (per MWh) (Wind): $27 to $73.",
        ),
        (LAZARD, "Cost (cents/kWh) (Solar): 2.9–9.2.", "Cost (per kWh) (Onshore wind): $27 to $73."),
        (
            IPCC,
            "Median emissions (CO₂e per kWh) (Solar): 48 grams.",
            "Median emissions (CO₂e per kWh) (Solar): 84 grams.",
        ),
        (IPCC, "Emissions (g CO₂e/kWh) (Nuclear): 12.", "Emissions (kg CO₂e/kWh) (Nuclear): 12."),
        (IPCC, "Wind (Emissions (g/kWh)): 11 (onshore).", "Wind (Emissions (g/kWh)): 110."),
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
    assert rules_on(true, source).objections == []
    assert rules_on(wrong, source).objections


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
    assert not rules_on(claim, source).objections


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
    assert isinstance(analysis(claim, premises).novelty, str)
