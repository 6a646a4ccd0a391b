"""Numbers as digits and as words."""

import re
import unicodedata
from typing import NamedTuple

_COMMA_LANGUAGES = (
    "af az bg ca cs da de el es et fi fr hr hu id is it lt lv nb nl nn no pl pt ro ru sk sl sr sv tr uk vi"
)
DECIMAL_COMMA = frozenset(_COMMA_LANGUAGES.split())
_SMALL = (
    "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen "
    "seventeen eighteen nineteen twenty"
)
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
_ORDINALS = (
    "first second third fourth fifth sixth seventh eighth ninth tenth eleventh twelfth thirteenth fourteenth "
    "fifteenth sixteenth seventeenth eighteenth nineteenth twentieth"
)
CARDINALS = {word: value for value, word in enumerate(_SMALL.split())} | {
    word: value * 10 for value, word in enumerate(_TENS.split(), 2)
}
ORDINALS = {word: value for value, word in enumerate(_ORDINALS.split(), 1)}
PARTS = {word: value for word, value in ORDINALS.items() if value > 2}
PARTS |= {"half": 2, "quarter": 4, "thirtieth": 30, "fiftieth": 50, "hundredth": 100, "thousandth": 1000}
MULTIPLES = {"twice": 2, "double": 2, "doubled": 2, "thrice": 3, "triple": 3, "tripled": 3, "quadrupled": 4}
MULTIPLES |= {"doubling": 2, "tripling": 3, "quadrupling": 4}
SCALES = {
    word: size
    for size, words in {
        12: "dozen",
        1e2: "hundred",
        1e3: "thousand nghìn tausend",
        1e4: "万 萬",
        1e5: "lakh",
        1e6: "million mn mln millionen mio millón millones milhões milioni triệu 百万 مليون",
        1e7: "crore 千万",
        1e8: "亿 億",
        1e9: "billion bn milliard milliarde milliarden mrd miliardi tỷ مليار",
        1e12: "trillion tn 万亿",
    }.items()
    for word in words.split()
}
_VULGAR = "½⅓⅔¼¾⅕⅛"
_RAISED = "⁰¹²³⁴⁵⁶⁷⁸⁹"
_EXPONENT = rf"(?:\^[{{(]?[-−–+]?\d{{1,3}}[}})]?|[⁻⁺]?[{_RAISED}]{{1,3}})"
_DIGITS = r"\d{1,3}(?:[ \u00a0\u202f\u2009'’]\d{3})+(?![\d,])(?:\.\d+)?|\d+(?:[.,٫٬]\d+)*|\.\d+"
_WORD = "|".join(sorted(CARDINALS, key=len, reverse=True))
NUMERAL = rf"""
    \b(?i:
        (?: (?:one|1)[ -](?:in|out\ of)
          | one\ [a-z]+\ in(?=\ \w+(?:[.,;]|\ (?:is|was|has)\b))
          | (?P<some>two|three|four|five|six|seven|eight|nine)[ -](?:in|out\ of)
            (?=[ -](?:every\ )?(?:three|four|five|ten)\b)
        )
        [ -](?:every\ )?(?P<among>[2-9]|[1-9]\d|100|(?!zero){_WORD})
        \b(?![,.-]\w|\ (?:minute|hour|day|week|month)s\b)
    )
  | (?:(?P<mantissa>{_DIGITS})\s?[×x·*]\s?)?10(?P<power>{_EXPONENT})
  | (?:(?P<units>\d{{1,3}})\ (?=\d[/⁄]\d\b))?(?P<over>\d{{1,2}})[/⁄](?P<under>[1-9]\d{{0,3}})(?![\d/]|,\d)
  | (?P<whole>\d{{0,4}})(?P<vulgar>[{_VULGAR}])
  | (?P<digits>{_DIGITS})(?:[eE](?P<exponent>[-−+]?\d{{1,3}})\b)?(?P<nth>(?:st|nd|rd|th)\b)?
  | \b(?i:
        (?:(?P<parts>{_WORD}|an?)[ -](?P<part>{"|".join(PARTS)})s?|(?P<half>half)(?:\ an?)?)\b
      | (?P<tens>(?:{_TENS.replace(" ", "|")})[ -])?
        (?:(?P<ordinal>{"|".join(ORDINALS)})\b|(?P<word>{_WORD})(?P<and_half>\ and\ a\ half)?(?=fold|\b))
      | (?P<multiple>{"|".join(MULTIPLES)})\b
      | (?P<article>an?)\b
    )
"""
_SCALE = re.compile(
    rf"[ \u00a0-]?({'|'.join(sorted(SCALES, key=len, reverse=True))})s?(?![a-z])", re.IGNORECASE
)


class Numeral(NamedTuple):
    value: float
    step: float  # the worth of the last digit that is written


def read_numeral(found: re.Match[str], language: str) -> Numeral | None:
    """The value of a match of `NUMERAL`; None for digits that are no number, such as 3.11.2."""
    if found["power"] or found["exponent"]:
        written = found["mantissa"] or found["digits"]
        base = read_digits(written, language) if written else Numeral(1, 1)
        exponent = unicodedata.normalize("NFKC", found["power"] or found["exponent"])
        power = int(re.sub("[−–]", "-", exponent).strip("^{}()"))
        return base and scaled(base, 10.0**power) if abs(power) < 250 else None
    if found["digits"]:
        return read_digits(found["digits"], language)
    if found["among"]:
        under = CARDINALS.get(found["among"].lower()) or int(found["among"])
        return _fraction(CARDINALS.get(_folded(found["some"]), 1), under)
    if found["over"]:
        under = int(found["under"])
        return _fraction(int(found["units"] or 0) * under + int(found["over"]), under)
    if found["vulgar"]:
        return Numeral(int(found["whole"] or 0) + unicodedata.numeric(found["vulgar"]), 0.01)
    if found["part"] or found["half"]:
        return _fraction(CARDINALS.get(_folded(found["parts"]), 1), PARTS.get(_folded(found["part"]), 2))
    word = _folded(found["ordinal"] or found["word"] or found["multiple"])
    tens = CARDINALS.get(_folded(found["tens"])[:-1], 0)
    value = tens + (CARDINALS | ORDINALS | MULTIPLES).get(word, 1)
    return Numeral(value + 0.5, 0.5) if found["and_half"] else Numeral(value, 1)


def read_digits(written: str, language: str) -> Numeral | None:
    written = re.sub(r"[\s'’٬]", "", written).replace("٫", ".")
    marks = re.findall(r"[.,]", written)
    groups = re.split(r"[.,]", written)
    if len(set(marks)) == 2:
        decimal = True
    elif len(marks) == 1:
        could_group = len(groups[1]) == 3 and 0 < len(groups[0]) <= 3 and int(groups[0][0]) != 0
        decimal = not could_group or marks[0] == ("," if language in DECIMAL_COMMA else ".")
    else:
        decimal = False
    whole, fraction = (groups[:-1], groups[-1]) if decimal else (groups, "")
    grouped = len(whole) == 1 or (len(whole[-1]) == 3 and all(len(group) in (2, 3) for group in whole[1:]))
    if not grouped or len(written) > 40:
        return None
    return Numeral(float(f"{''.join(whole) or 0}.{fraction or 0}"), 10.0 ** -len(fraction))


def read_scale(text: str, start: int) -> tuple[float, int]:
    """The product of the scale words at `start`, as in "two hundred thousand", and where they end."""
    size = 1.0
    while size < 1e24 and (found := _SCALE.match(text, start)):
        size, start = size * SCALES.get(found[1].lower(), 1), found.end()
    return size, start


def scaled(numeral: Numeral, size: float) -> Numeral:
    return Numeral(float(f"{numeral.value * size:.15g}"), numeral.step * size)


def _fraction(over: int, under: int) -> Numeral:
    return Numeral(over / under, 0.1 * min(over / under, 0.5))


def _folded(word: str | None) -> str:
    return (word or "").lower()
