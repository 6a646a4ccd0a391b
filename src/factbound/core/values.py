"""The value of a table cell, with the sign, scale, unit and period that its table gives it."""

import re
from functools import lru_cache
from typing import Literal, NamedTuple

from pydantic import BaseModel

CURRENCY = (
    r"(?:US|U\.S\. ?|AU?|CA?|HK|NZ|NT|MX|R|S)?\$|[€£¥₹₩₽₺₪₫]|USD|EUR|GBP|JPY|CNY|RMB|CHF|CAD|AUD|NZD|HKD|SGD|"
    r"INR|SEK|NOK|DKK|PLN|CZK|BRL|MXN|ZAR|KRW|Rs\.?"
)
NAMES_A_SUM = re.compile(r"(?i)(?:grand |sub)?totals?\b|all\b|sum|average|mean\b|thereafter|gesamt")
SCALE_NAMES = {1e3: "thousand", 1e6: "million", 1e9: "billion", 1e12: "trillion"}
_SCALES = {
    word: scale
    for scale, words in {
        1e3: "thousand k tsd tausend mille milliers miles migliaia 千",
        1e4: "万 萬",
        1e5: "lakh",
        1e6: "million m mm mn mln mio millionen millones milioni milhões miljoen 百万",
        1e7: "crore",
        1e8: "亿 億",
        1e9: "billion b bn bln mrd md milliarden milliard miliardi miljard",
        1e12: "trillion tn trn",
    }.items()
    for word in words.split()
}
_RAISED = str.maketrans("⁰¹²³⁴⁵⁶⁷⁸⁹⁻⁺−", "0123456789-+-")
_CELL = re.compile(
    rf"""[~≈]?\s?(?P<before>(?:[-−–‒+(]\s?)*)(?:(?P<currency>{CURRENCY})\s?)?(?P<inside>(?:[-−–‒+(]\s?)*)
    (?P<digits>\d{{1,3}}(?:[ '’]\d{{3}})+(?:[.,]\d+)?|\d+(?:[.,]\d+)*|\.\d+)
    (?:[eE](?P<e>[-+−]?\d{{1,3}})|\s?[×x·]\s?10(?P<power>⁻?[⁰¹²³⁴-⁹]{{1,2}})|(?<=^10)(?P<own>⁻?[⁰¹²³⁴-⁹]{{1,2}}))?
    (?P<closed>\s?\))?(?P<gap>\s?)
    (?P<words>(?:[%‰€£¥$°]|[^\W\d⁰¹²³⁴-⁹])(?:[^\d()*†‡,;]{{0,22}}?[^\s\d()*†‡,;])??(?:(?<=m)[²³])?)??(?P<closed_late>\s?\))?
    (?P<minus>-)?(?:\s?(?:[*†‡⁰¹²³⁴-⁹⁽⁾]+|\^\(?\w\)?|\([a-z1-9]\)|\[\w{{1,2}}\]),?)*""",
    re.VERBOSE,
)
_PLAIN = re.compile(r"-?(?:0|[1-9]\d{0,17})(?:\.(\d{1,18}))?")
_GROUPED = re.compile(r"(?:\d{1,3}(?:(?:,\d\d)*(?:,\d{3})+)|\d*)(?:\.\d+)?")
_POINT_FOR_COMMA = str.maketrans(",.", ".,")
_HALF_WIDTH = {code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)}
_IS_CURRENCY = re.compile(CURRENCY).fullmatch
UNIT = (
    r"%|‰|°[CF]?|(?:[kMGTPmµμncd]?(?:Wh|Wp?|g|m|[lL]|t|J|Pa|Hz|V|Ah|B|s)|Mtoe|toe|ha|mi|ft|lbs?|oz|"
    r"gal|bbl|h|K)"
    r"[²³]?(?: ?CO[2₂](?:-?eq?)?)?(?:/\w+[²³]?)*|pp[mb]?|bps?|pts?|x|mph|kcal|AU|yrs?|min|"
    r"(?i:(?:metric )?ton(?:ne)?s|years?|months?|weeks?|days?|hours?|minutes?|seconds?|miles|acres|hectares|"
    r"barrels|people|persons|units|shares|cents|pence|(?:basis |percentage )?points|"
    r"(?:square )?(?:feet|met(?:re|er)s))"
)
_IS_UNIT = re.compile(UNIT).fullmatch


class Value(BaseModel, frozen=True):
    amount: float  # signed, in whole units: "(35)" in a table of millions is -35000000, and 7.5% is 7.5
    step: float  # the worth of the last printed digit, in whole units
    scale: float = 1
    unit: str = ""  # a currency sign or code, "%", or the table's own words, such as "TWh"
    period: str = ""  # as the table names it: "2021", or "Three months ended March 31, 2023"
    text: str  # for readers and prompts: "-$35 million"


class ColumnMeaning(BaseModel, frozen=True):
    """How to read the numbers of one column."""

    scale: float = 1
    unit: str = ""
    period: str = ""
    decimal_comma: bool = False
    fixed: bool = False  # no row changes its scale or unit, as in a column of percentages
    holds: Literal["values", "periods", "names"] = "values"  # periods are those of their rows


class RowMeaning(BaseModel, frozen=True):
    """What a row's label and group change in its columns' meaning."""

    group: str = ""
    scale: float | None = None
    unit: str | None = None
    period: str = ""
    brackets_negate: bool = True  # false where they hold a standard error or the like


class PrintedNumber(NamedTuple):
    """What a cell's own text says."""

    digits: str  # with the separators that it was printed with
    minus: bool = False
    bracketed: bool = False
    exponent: int = 0
    scale: float | None = None
    unit: str = ""


def is_currency(unit: str) -> bool:
    return _IS_CURRENCY(unit) is not None


def scale_of(word: str) -> float | None:
    """1e6 for "million", "millions", "Mio." or "m"; None for a word that names no scale."""
    word = word.lower().rstrip(".")
    return _SCALES.get(word) or (_SCALES.get(word.removesuffix("s")) if len(word) > 4 else None)


@lru_cache(maxsize=4096)
def parse_number(text: str) -> PrintedNumber | None:
    """None unless the text is one number, with at most a sign, scale, unit and footnote mark."""
    found = (
        _CELL.fullmatch(text if text.isascii() else text.translate(_HALF_WIDTH)) if len(text) < 60 else None
    )
    if not found:
        return None
    signs, digits = found["before"] + found["inside"], found["digits"]
    if ("(" in signs) != bool(found["closed"] or found["closed_late"]) or re.match(r"0\d", digits):
        return None
    scale, unit, words = None, found["currency"] or "", found["words"] or ""
    if words:
        first, _, rest = words.partition(" ")
        # "5 m" is a length and "300 K" a temperature, unlike "$5 m" and "300K".
        is_measure = _IS_UNIT(first) and not (unit or is_currency(rest)) and (found["gap"] or first.islower())
        if not is_measure and (scale := scale_of(first)):
            words = rest
        if words and not (_IS_UNIT(words) or is_currency(words)):
            return None
    exponent = int((found["e"] or found["power"] or found["own"] or "0").translate(_RAISED))
    minus = bool(found["minus"] or signs.strip("(+ "))
    return PrintedNumber("1" if found["own"] else digits, minus, "(" in signs, exponent, scale, unit or words)


def value_of(text: str, column: ColumnMeaning, row: RowMeaning, row_period: str = "") -> Value | None:
    """The value of a cell. What the cell says counts first, then its row, then its column."""
    if column.holds != "values":
        return None
    is_plain = _PLAIN.fullmatch(text)  # most cells of a large sheet, at a tenth of the cost
    number = PrintedNumber(text.lstrip("-"), text[0] == "-") if is_plain else parse_number(text)
    if number is None or abs(number.exponent) > 200:
        return None
    digits = number.digits.translate(_POINT_FOR_COMMA) if column.decimal_comma else number.digits
    if not is_plain or column.decimal_comma:
        digits = re.sub("[ '’]", ",", digits)
        if not _GROUPED.fullmatch(digits):
            return None
    scale = column.scale if column.fixed or row.scale is None else row.scale
    unit = column.unit if column.fixed or row.unit is None else row.unit
    if number.scale or (number.unit and number.unit != unit and not is_currency(number.unit)):
        scale = number.scale or 1
    unit = number.unit or unit
    sign = "-" if number.minus or (number.bracketed and row.brackets_negate) else ""
    power = number.exponent + (len(f"{scale:.0f}") - 1 if scale != 1 else 0)
    return Value(
        amount=float(f"{sign}{digits.replace(',', '')}e{power}"),
        step=float(f"1e{power - len(digits.partition('.')[2])}"),
        scale=scale,
        unit=unit,
        period=_joined_period(row_period or row.period, column.period),
        text=sign + worded(digits, number.exponent, scale, unit),
    )


def _joined_period(of_row: str, of_column: str) -> str:
    """Joins "Q1" and "2021". Of two periods that each have a year, the row's counts."""
    if of_row and NAMES_A_SUM.match(of_row):
        return of_column
    if not (of_row and of_column):
        return of_row or of_column
    if not re.search(r"\d{4}", of_row):
        return f"{of_row} {of_column}"
    return of_row if re.search(r"\d{4}", of_column) else f"{of_column} {of_row}"


def worded(digits: str, exponent: int, scale: float, unit: str) -> str:
    if exponent:
        digits = f"{digits}e{exponent}"
    if scale in SCALE_NAMES:
        digits = f"{digits} {SCALE_NAMES[scale]}"
    elif scale != 1:
        digits = f"{float(digits.replace(',', '')) * scale:,.15g}"
    if not unit or unit in ("%", "‰", "x", "°"):
        return digits + unit
    return unit + digits if is_currency(unit) and not unit[-1].isalpha() else f"{digits} {unit}"
