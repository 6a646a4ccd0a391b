"""Units of measure: how each is spelt, and its size in the base unit of its dimension."""

import re
from typing import NamedTuple


class Unit(NamedTuple):
    name: str
    dimension: str
    size: float = 1
    zero: float = 0  # where its zero lies in the base unit; only temperatures have one
    per: str = ""  # the dimension that a rate is given for, which a text may leave to its context
    per_size: float = 1

    def size_against(self, other: "Unit") -> float | None:
        """How many of the other unit make one of this; None where the two measure different things."""
        if self.dimension != other.dimension or (self.per and other.per and self.per != other.per):
            return None
        return self.size / other.size * (other.per_size / self.per_size if self.per and other.per else 1)


NO_UNIT = Unit("", "")
PERCENT = Unit("%", "share")
POINTS = Unit("percentage points", "points")
TIMES = Unit("times", "ratio")

_YEAR = 31_557_600
# Symbols are matched in their own case, and names in any case with an optional plural.
_UNITS: list[tuple[Unit, str, str]] = [
    (PERCENT, "%|٪", "percent|per cent|pct|prozent|pour cent|por ciento|por cento|phần trăm"),
    (POINTS, "pp|ppt|个百分点", "percentage point|percent point|prozentpunkte?n?"),
    (Unit("basis points", "points", 0.01), "bp|bps", "basis point"),
    (Unit("ppm", "share", 1e-4), "ppm", "parts per million"),
    (TIMES, "×|x|倍", "times|fold"),
    (Unit("nm", "length", 1e-9), "nm", "nanometer|nanometre"),
    (Unit("μm", "length", 1e-6), "μm|µm", "micrometer|micrometre|micron"),
    (Unit("mm", "length", 1e-3), "mm|毫米", "millimeter|millimetre"),
    (Unit("cm", "length", 1e-2), "cm|厘米", "centimeter|centimetre"),
    (Unit("m", "length"), "m|米", "meter|metre"),
    (Unit("km", "length", 1e3), "km|公里|千米", "kilometer|kilometre"),
    (Unit("in", "length", 0.0254), "", "inch|inches"),
    (Unit("ft", "length", 0.3048), "ft", "foot|feet"),
    (Unit("yd", "length", 0.9144), "yd", "yard"),
    (Unit("mi", "length", 1609.344), "mi", "mile"),
    (Unit("AU", "length", 1.495978707e11), "AU|au", "astronomical unit"),
    (Unit("ly", "length", 9.4607e15), "ly|LY|光年", "light year"),
    (Unit("pc", "length", 3.0857e16), "pc", "parsec"),
    (Unit("kpc", "length", 3.0857e19), "kpc", "kiloparsec"),
    (Unit("Mpc", "length", 3.0857e22), "Mpc", "megaparsec"),
    (Unit("ha", "area", 1e4), "ha", "hectare"),
    (Unit("acre", "area", 4046.856), "", "acre"),
    (Unit("mL", "volume", 1e-6), "mL|ml", "milliliter|millilitre"),
    (Unit("L", "volume", 1e-3), "L", "liter|litre"),
    (Unit("gal", "volume", 3.78541e-3), "gal", "gallon"),
    (Unit("μg", "mass", 1e-9), "μg|µg|mcg", "microgram"),
    (Unit("mg", "mass", 1e-6), "mg", "milligram"),
    (Unit("g", "mass", 1e-3), "g", "gram"),
    (Unit("kg", "mass"), "kg|公斤|千克", "kilogram|kilo"),
    (Unit("t", "mass", 1e3), "吨", "tonne|ton|metric ton"),
    (Unit("lb", "mass", 0.45359237), "lb|lbs", "pound"),
    (Unit("oz", "mass", 0.0283495), "oz", "ounce"),
    (Unit("ns", "time", 1e-9), "ns", "nanosecond"),
    (Unit("μs", "time", 1e-6), "μs|µs", "microsecond"),
    (Unit("ms", "time", 1e-3), "ms", "millisecond"),
    (Unit("s", "time"), "s|sec|秒", "second"),
    (Unit("min", "time", 60), "min|分钟", "minute"),
    (Unit("h", "time", 3600), "h|hr|hrs|小时", "hour"),
    (Unit("d", "time", 86_400), "d", "day|earth day"),
    (Unit("wk", "time", 604_800), "wk", "week"),
    (Unit("mo", "time", _YEAR / 12), "", "month"),
    (Unit("yr", "time", _YEAR), "y|yr|yrs", "year|earth year"),
    (Unit("decade", "time", _YEAR * 10), "", "decade"),
    (Unit("century", "time", _YEAR * 100), "", "century|centuries"),
    (Unit("mi/h", "length/time", 0.44704), "mph", ""),
    (Unit("km/h", "length/time", 1 / 3.6), "kph", ""),
    (Unit("K", "temperature"), "K", "kelvin|degrees kelvin"),
    (Unit("°C", "temperature", 1, 273.15), "°C|° C|℃", "celsius|degrees? (?:celsius|centigrade|c)"),
    (Unit("°F", "temperature", 5 / 9, 255.372), "°F|° F|℉", "fahrenheit|degrees? (?:fahrenheit|f)"),
    (Unit("°", "degrees"), "°", "degree"),
    (Unit("Pa", "pressure"), "Pa", "pascal"),
    (Unit("kPa", "pressure", 1e3), "kPa", "kilopascal"),
    (Unit("mbar", "pressure", 100), "mbar|hPa", "millibar|hectopascal"),
    (Unit("bar", "pressure", 1e5), "", "bar"),
    (Unit("J", "energy", 1 / 3600), "", "joule"),
    (Unit("kB", "data", 1e3), "KB", ""),
    (Unit("MJ", "energy", 1e6 / 3600), "MJ", "megajoule"),
    (Unit("USD", "USD"), "USD|美元", "dollar|us dollar"),
    (Unit("cents", "USD", 0.01), "¢", "cent"),
    (Unit("EUR", "EUR"), "EUR|€|欧元", "euro"),
    (Unit("GBP", "GBP"), "GBP", "pounds sterling"),
    (Unit("JPY", "JPY"), "JPY|日元", "yen"),
    (Unit("CNY", "CNY"), "CNY|RMB|元", "yuan"),
    (Unit("INR", "INR"), "INR", "rupee"),
]
_PREFIXES = [("", ""), ("k", "kilo"), ("M", "mega"), ("G", "giga"), ("T", "tera")]
_PREFIXED = [("W", "watt", "power"), ("Wh", "watt hour", "energy"), ("Hz", "hertz", "frequency")]
_UNITS += [
    (Unit(short + symbol, dimension, 1000.0**power), short + symbol, long + name)
    for symbol, name, dimension in [*_PREFIXED, ("B", "byte", "data"), ("V", "volt", "voltage")]
    for power, (short, long) in enumerate(_PREFIXES)
]
_UNITS += [
    (Unit(f"{short}iB", "data", 1024.0**power), f"{short}iB", f"{long}bibyte")
    for power, (short, long) in enumerate([("K", "ki"), ("M", "me"), ("G", "gi"), ("T", "te")], 1)
]
_BY_NAME = {unit.name: unit for unit, _, _ in _UNITS}
CURRENCY_SIGNS = {
    sign: _BY_NAME.get(code, Unit(code, code))
    for code, signs in {
        "USD": "US$ $ USD",
        "EUR": "€ EUR",
        "GBP": "£ GBP",
        "INR": "₹ INR",
        "CNY": "RMB CNY",
        "BRL": "R$ BRL",
        "CAD": "CA$ C$ CAD",
        "AUD": "AU$ A$ AUD",
        "HKD": "HK$ HKD",
        "CHF": "CHF",
        "¥": "¥",
    }.items()
    for sign in signs.split()
}
_MONEY = {"JPY", *(unit.dimension for unit in CURRENCY_SIGNS.values())}

_SPELLINGS = sorted(
    [(symbol, unit) for unit, symbols, _ in _UNITS for symbol in symbols.split("|") if symbol]
    + [
        (f"(?i:{name.replace(' ', '[ -]')}s?)", unit)
        for unit, _, names in _UNITS
        for name in re.findall(r"(?:\(.*?\)|[^|])+", names)
    ],
    key=lambda spelling: -len(spelling[0]),
)
_UNIT = re.compile(
    r"(?P<before>(?:square|sq\.?|cubic) )?(?:"
    + "|".join(f"({pattern})" for pattern, _ in _SPELLINGS)
    + r")(?P<after>[²³]|\^?[23](?!\d))?(?![A-Za-zÀ-ɏḀ-ỿ])"
)
_PER = re.compile(r" ?/ ?| per | an? (?=hour|second)")
# What is measured may stand between a unit and its "per": "grams of carbon dioxide per", "g CO₂e/".
_RATE = re.compile(
    r"(?: of(?: (?!and|or|in|for|at|to)[^\W\d][\w-]*){1,4}?| ?CO[₂2][\w-]*)?"
    r"(?: ?/ ?| per | for (?:each|every) "
    r"| an? (?=(?:\w*watt.hour|tonne|hour|day|week|month|year)\b(?! ago| earlier| later)))"
)


def read_unit(text: str, start: int = 0) -> tuple[Unit, int]:
    """The unit that begins at `start`, and where it ends."""
    unit, end = _simple_unit(text, start)
    per = _PER.match(text, end)
    # "5% per year" and "$5 per day" are still a share and a price.
    if per and unit.dimension in ("length", "mass", "data"):
        below, last = _simple_unit(text, per.end())
        if below != NO_UNIT and (unit.dimension != "mass" or below.dimension != "time"):
            name, dimension = f"{unit.name}/{below.name}", f"{unit.dimension}/{below.dimension}"
            if unit.dimension == "mass":
                return as_rate(unit, text, end)._replace(name=name), last
            return Unit(name, dimension, unit.size / below.size), last
    return as_rate(unit, text, end), end


def as_rate(unit: Unit, text: str, end: int) -> Unit:
    """A mass or a price, with what the text goes on to give it for."""
    if (unit.dimension == "mass" or unit.dimension in _MONEY) and (rate := _RATE.match(text, end)):
        below, _ = _simple_unit(text, rate.end())
        return unit._replace(per=below.dimension, per_size=below.size)
    return unit


def _simple_unit(text: str, start: int) -> tuple[Unit, int]:
    if not (found := _UNIT.match(text, start)):
        return NO_UNIT, start
    unit = next(unit for (_, unit), hit in zip(_SPELLINGS, found.groups()[1:], strict=False) if hit)
    power = (found["before"] or "") + (found["after"] or "")
    if power and unit.dimension == "length":
        if power.startswith("cubic") or power[-1] in "3³":
            return Unit(f"{unit.name}³", "volume", unit.size**3), found.end()
        return Unit(f"{unit.name}²", "area", unit.size**2), found.end()
    return unit, found.end()
