import pytest
from hypothesis import given
from hypothesis import strategies as st

from factbound.checking.dates import find_dates
from factbound.checking.mentions import states
from factbound.checking.quantities import find_quantities, label_measure, parse_quantity


@pytest.mark.parametrize(
    ("text", "value", "unit"),
    [
        ("1,234.5", 1234.5, ""),
        ("1 234 567", 1234567, ""),
        ("12,34,567", 1234567, ""),
        ("−40 °C", -40, "°C"),
        ("minus 3 degrees Celsius", -3, "°C"),
        ("-$5m", -5e6, "USD"),
        ("€1.2bn", 1.2e9, "EUR"),
        ("3.2 × 10²³ kg", 3.2e23, "kg"),
        ("10^-7 m", 1e-7, "m"),
        ("6e5 km/s", 6e5, "km/s"),
        ("30 kilometres per second", 30, "km/s"),
        ("5 square miles", 5, "mi²"),
        ("2.5 percentage points", 2.5, "percentage points"),
        ("twenty-five per cent", 25, "%"),
        ("three-quarters of them", 75, "%"),
        ("half a million", 5e5, ""),
        ("two hundred thousand", 2e5, ""),
        ("2 1/2 hours", 2.5, "h"),
        ("3.5亿美元", 3.5e8, "USD"),
        ("٤٥٪", 45, "%"),
    ],
)
def test_value_and_unit(text, value, unit):
    quantity = parse_quantity(text)
    assert (quantity.value, quantity.unit.name) == (pytest.approx(value), unit)


def test_the_language_settles_only_what_is_ambiguous():
    assert [parse_quantity("1.234", language).value for language in ("en", "de")] == [1.234, 1234]
    assert [parse_quantity("1.234,5", language).value for language in ("en", "de")] == [1234.5, 1234.5]


def test_a_range_shares_its_scale_and_unit_and_a_change_is_no_range():
    ends = find_quantities("between 2 and 3 million km")
    assert [(each.value, each.unit.name, each.bound) for each in ends] == [
        (2e6, "km", "from"),
        (3e6, "km", "to"),
    ]
    assert [each.bound for each in find_quantities("rose from 5 to 7%")] == ["exact", "exact"]
    assert [each.value for each in find_quantities("in 2019–20")] == [2019, 2020]


@pytest.mark.parametrize(
    "text", ["COVID-19", "v3.11.2", "one of them", "the second half of it", "a second look"]
)
def test_names_and_idioms_are_no_amounts(text):
    assert not [each for each in find_quantities(text) if each.kind == "amount"]


@pytest.mark.parametrize(
    ("label", "scale", "unit"),
    [
        ("Mass (10²³ kg)", 1e23, "kg"),
        ("Revenue ($m)", 1e6, "USD"),
        ("Distance (millions of km)", 1e6, "km"),
        ("GDP, USD billion", 1e9, "USD"),
        ("Share %", 1, "%"),
        ("Diameter (Earth = 1)", 1, ""),
    ],
)
def test_a_label_gives_scale_and_unit(label, scale, unit):
    found = label_measure(label)
    assert (found[0], found[1].name) == (scale, unit)


@given(st.text(alphabet="0123456789.,-−–/^e×⁻²³½%$ kmabnot٣\n", max_size=40) | st.text(max_size=40))
def test_any_text_gives_ordered_quantities_that_point_into_it(text):
    found = find_quantities(text)
    assert all(text[each.start : each.end] == each.text for each in found)
    assert [each.start for each in found] == sorted(each.start for each in found)
    assert all(len(readings) in (1, 2) for readings in find_dates(text))


@given(st.integers(-(10**12), 10**12), st.integers(0, 3))
def test_a_formatted_number_is_read_back_and_states_only_itself(whole, places):
    value = whole / 10**places
    quantity = parse_quantity(f"{value:,.{places}f} km")
    assert quantity.value == pytest.approx(value)
    assert states(quantity, quantity)
    assert not states(quantity, parse_quantity(f"{abs(value) * 1.5 + 1:,.{places}f} km"))
