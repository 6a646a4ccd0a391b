"""Numbers as an expert rewords them, each with a twin that is wrong. The sentences are model-written."""

import pytest

from factbound.checking.figures import tile_value
from factbound.checking.figures.sheets import Stored
from tests.support.claims import by_id, document, rules_on

NUCLEAR = "New nuclear power cost $142 to $222 per megawatt-hour."
SOLAR = "Utility-scale solar cost $29 to $92 per megawatt-hour."
MEDIANS = (
    "It found median emissions of 11 grams of carbon dioxide equivalent per kilowatt-hour for onshore wind "
    "and 12 grams for nuclear power. Utility-scale solar power had a median of 48 grams per kilowatt-hour."
)
FACTORS = (
    "New offshore wind farms often reach capacity factors of 40% to 50%. "
    "American nuclear plants reached a capacity factor of 93% in 2023."
)
LISTED = "The medians are 11 grams per kilowatt-hour for wind, 12 for nuclear power and 48 for solar."
MATTER = "Dark matter makes up 27% of the density. Ordinary matter makes up 5%."
PLANETS = """| Property | Earth | Venus | Mars |
|---|---|---|---|
| Semimajor axis (AU) | 1.00 | 0.72 | 1.52 |
| Mass (Earth = 1) | 1.00 | 0.82 | 0.11 |
| Surface gravity (Earth = 1) | 1.00 | 0.91 | 0.38 |
| Escape velocity (km/s) | 11.2 | 10.4 | 5.0 |
| Atmospheric pressure (bar) | 1.00 | 90 | 0.007 |"""
GASES = """| Gas | Earth | Venus | Mars |
|---|---|---|---|
| Carbon dioxide (CO₂) | 0.03% | 96% | 95.3% |
| Nitrogen (N₂) | 78.1% | 3.5% | 2.7% |
| Oxygen (O₂) | 21.0% | 0.003% | 0.15% |"""
LIGHT = """| Type of Object | Mass-to-Light Ratio |
|---|---|
| Sun | 1 |
| Small groups of galaxies | 50–150 |
| Rich clusters of galaxies | 250–300 |"""
WIND = """| Type | Cost in 2010 ($/MWh) | Cost in 2023 ($/MWh) |
|---|---|---|
| Onshore wind | 111 | 33 |
| Offshore wind | 203 | 75 |"""
COSTS = """| Source | Low cost ($/MWh) | High cost ($/MWh) |
|---|---|---|
| Onshore wind | 27 | 73 |
| Coal | 69 | 168 |
| Nuclear | 142 | 222 |"""
DEATHS = "| Source | Deaths per TWh |\n|---|---|\n| Coal | 24.6 |\n| Gas | 2.8 |\n| Nuclear | 0.03 |"
SHARES = "| Source | Share of generation (%) |\n|---|---|\n| Coal | 35 |\n| Gas | 23 |\n| Hydro | 14 |"
BUILT = "| Reactor | Construction began | Joined the grid |\n|---|---|---|\n| Olkiluoto 3 | 2005 | 2022 |"
PACKS = "The price of a battery pack fell from about $780 per kilowatt-hour in 2013 to $139 in 2023."

# A source, a claim with a gap, what truly fills it, and what doesn't.
TWINS = [
    (NUCLEAR, "New nuclear power came in at {} per megawatt-hour.", "$142 to $222", "$142"),
    (NUCLEAR, "New reactors run from $142 to $222 per {}.", "megawatt-hour", "kilowatt-hour"),
    (NUCLEAR, "The cost of nuclear power {} from $142 to $222.", "runs", "rose"),
    (
        "Estimates range from 500 million to 2 billion years.",
        "It is expected in {} years.",
        "500 million to 2 billion",
        "500 million",
    ),
    (
        f"{SOLAR} Batteries raise that to between $60 and $210 per megawatt-hour.",
        "Batteries lift the cost of solar from $29 to {} per megawatt-hour to between $60 and $210.",
        "$92",
        "$82",
    ),
    (
        "It put solar panels between 8 and 83 grams per kilowatt-hour.",
        "Panels emit between 8 and 83 {}.",
        "grams",
        "kilograms",
    ),
    ("Both kinds of matter add up to 31.5%.", "Together they come to {}.", "31.5%", "35.1%"),
    ("Delays can add up to 30%.", "Delays add {}.", "as much as 30%", "30%"),
    ("The reactors cost more than $30 billion.", "The bill {} $30 billion.", "passed", "was"),
    (MEDIANS, "Onshore wind emits 11 grams per {}.", "kilowatt-hour", "megawatt-hour"),
    (MEDIANS, "Median emissions per kilowatt-hour of onshore wind: {} grams.", "11", "13"),
    (MEDIANS, "Choosing wind over solar saves {} grams per kilowatt-hour.", "37", "27"),
    ("Stars hold only about one-half of 1% of it.", "About {} is in stars.", "0.5%", "1%"),
    (
        "Fossil fuels supplied about 60%. Renewables supplied 30%, and nuclear power supplied 9%.",
        "Renewables and nuclear power together gave {}.",
        "39%",
        "69%",
    ),
    (MATTER, "Dark matter outweighs ordinary matter by more than {} to one.", "five", "six"),
    ("Ice sublimes at less than 0.006 bar.", "{} a pressure of 0.006 bar, ice sublimes.", "Below", "Above"),
    ("The clouds lie at least 50 kilometers up.", "Clouds begin near {} km.", "50", "30"),
    (PLANETS, "Martian gravity is {} of Earth's.", "38%", "83%"),
    (PLANETS, "Mars has barely {} of Earth's mass.", "a ninth", "a fifth"),
    (PLANETS, "Surface pressure on Venus is {} times that on Earth.", "90", "70"),
    (PLANETS, "The air pressure on Mars is only {} millibars.", "7", "70"),
    (PLANETS, "Escape from Earth takes a velocity of some {} km/h.", "40,000", "4,000"),
    (PLANETS, "Atmospheric pressure on Mars is under {} of Earth's.", "1%", "0.1%"),
    (GASES, "Nitrogen and oxygen make up {} of Earth's air.", "99%", "89%"),
    (GASES, "Oxygen is about {} of Earth's air.", "a fifth", "a third"),
    (LIGHT, "Rich clusters reach mass-to-light ratios as high as {}.", "300", "400"),
    (LIGHT, "In small groups the ratio runs from {} to 150.", "50", "30"),
    (WIND, "Onshore wind became {} cheaper between 2010 and 2023.", "70%", "60%"),
    (WIND, "By 2023 onshore wind cost {} cents per kilowatt-hour.", "3.3", "33"),
    (WIND, "In 2023 offshore wind cost more than {} as much as onshore wind.", "twice", "three times"),
    (WIND, "The cost of offshore wind dropped by nearly {} from 2010 to 2023.", "two thirds", "half"),
    (COSTS, "Coal power costs {} per megawatt-hour.", "$69–168", "$69–186"),
    (COSTS, "Onshore wind can cost as little as {} a megawatt-hour.", "$27", "$17"),
    (DEATHS, "Coal kills some {} times as many people per terawatt-hour as nuclear power.", "800", "80"),
    (DEATHS, "Gas is almost {} times less deadly than coal.", "nine", "twenty"),
    (SHARES, "Coal and gas account for {} of generation.", "58%", "68%"),
    (SHARES, "Coal leads gas by {} points.", "12", "15"),
    (SHARES, "Coal supplies just over {} of the world's electricity.", "a third", "half"),
    (PACKS, "Pack prices fell {} in the ten years to 2023.", "82%", "72%"),
    (
        "About 5% of electricity is lost on the way.",
        "About {} is lost.",
        "one unit in twenty",
        "one unit in ten",
    ),
    ("The line operates at 1,100 kilovolts.", "The line runs at {} million volts.", "1.1", "11"),
    ("About 2,600 gigawatts were waiting in 2023.", "The queue stood at some {}.", "2.6 TW", "2.6 GW"),
    (
        "China makes more than 80% of solar panels.",
        "China makes over {} of them.",
        "four fifths",
        "nine tenths",
    ),
    ("Silicon panels convert 20% to 23% of the light.", "Panels are {} efficient.", "20–23%", "23–30%"),
    ("A single junction cannot exceed about 33%.", "One junction is capped at {}.", "33%", "43%"),
    ("Solar panels usually last 25 to 30 years.", "Panels usually last {} years or more.", "25", "35"),
    ("Coal and gas generate nearly 60% of electricity.", "They supply just {} 60%.", "under", "over"),
    ("A reactor runs for 18 to 24 months between stops.", "It refuels every {} years.", "1.5 to 2", "2 to 3"),
    (
        "Coal's share fell from about half in 2005 to 16% in 2023.",
        "It fell by about {}.",
        "34 points",
        "24 points",
    ),
    (
        "Norway makes nearly 90% of its power from water.",
        "Almost {} units come from water.",
        "nine in ten",
        "seven in ten",
    ),
    ("France emits less than 60 grams per kilowatt-hour.", "France stays below 60 {} per MWh.", "kg", "g"),
    ("Rotors are more than 220 metres across.", "Rotors now span {} 220 m.", "upwards of", "at most"),
]


@pytest.mark.parametrize(("source", "claim", "true", "wrong"), TWINS)
def test_the_true_number_stands_and_its_twin_is_refused(source, claim, true, wrong):
    assert not rules_on(claim.format(true), source).objections
    assert rules_on(claim.format(wrong), source).objections


@pytest.mark.parametrize(
    ("source", "words", "shown"),
    [
        (NUCLEAR, "$142 to $222 per megawatt-hour", "$142 to $222 per megawatt-hour"),
        (NUCLEAR, "$142 to $222", "$142 to $222"),
        ("Dark matter is about an additional 27% of it.", "27%", "≈ 27%"),
        (NUCLEAR, "$142 to $222 per kilowatt-hour", None),
        (MEDIANS, "11 grams per kilowatt-hour", "11 grams"),
    ],
)
def test_a_key_figure_keeps_the_rate_that_follows_it(source, words, shown):
    read = document(source)
    assert tile_value(words, read.spans()[0], Stored(by_id(read))) == shown
