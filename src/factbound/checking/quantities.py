"""Quantities in running text: value, sign, scale, unit, precision, range and bound."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Literal, cast

from factbound.checking.numerals import NUMERAL, read_numeral, read_scale, scaled
from factbound.checking.units import CURRENCY_SIGNS, NO_UNIT, PERCENT, TIMES, Unit, as_rate, read_unit
from factbound.core.documents import Span
from factbound.core.values import is_currency

Bound = Literal["exact", "about", "above", "below", "from", "to"]  # "from" and "to" are a range's ends

BOUNDS: list[tuple[Bound, re.Pattern[str]]] = [
    (cast(Bound, bound), re.compile(rf"(?:\b(?:{words}) |(?:{signs}) ?)$", re.IGNORECASE))
    for bound, words, signs in (
        ("exact", "exactly|precisely", "=="),
        (
            "below",
            "(?:no|not|never) (?:more than|exceed)|up to|at most|as (?:much|many|high) as",
            "≤|<=|不超过",
        ),
        ("above", "(?:no|not|never) (?:less|fewer) than|at least|as (?:little|few|low) as", "≥|>=|至少"),
        (
            "above",
            "(?:more|greater|higher|larger|older|longer) than|"
            "over|above|exceed(?:s|ed|ing)?|excess of|upwards of",
            ">|超过",
        ),
        ("below", "(?:less|fewer|lower|smaller|younger|shorter) than|under|below|within", "<|不到"),
        (
            "about",
            "(?:about|around|roughly)(?: an additional| an extra| a further| another)?|approximately|"
            "approx\\.|near(?:ly)?|almost|some|close to|estimated|circa",
            "~|≈|约|近",
        ),
    )
]
# These leave a second reading open, as in "passed 30 laws".
MAYBE_BOUNDS: list[tuple[Bound, re.Pattern[str]]] = [
    ("above", re.compile(r"\b(?:(?:sur)?pass(?:e[sd]|ing)?|top(?:s|ped|ping)|crosse[sd]|past|beyond) $")),
    ("above", re.compile(r"(?i)\b(?:above|over|beyond) an? \w+ of $")),
    ("below", re.compile(r"(?i)\b(?:short|shy|(?:below|under) an? \w+) of $")),
    (
        "below",
        re.compile(
            r"(?<!\bcan )(?<!\bmay )(?<!could )(?<!might )"
            r"\b(?:add(?:s|ed|ing)?|sum(?:s|med)?|went|gone|shot|crept|edged|climbed) up to $"
        ),
    ),
]
TRAILING_BOUND = re.compile(
    r"(?P<above>\+(?!\s?\d)| or (?:more|higher|above)\b)|(?P<below> or (?:less|fewer)\b)"
)

QuantityKind = Literal[
    "amount", "year", "ordinal", "label"
]  # a label names a thing, as in "A380" or "3.11.2"


@dataclass(frozen=True, slots=True)
class Quantity:
    value: float  # with its sign and scale, in its own unit: "−2.5 million km" is -2500000
    step: float  # the worth of its last written digit
    unit: Unit
    text: str
    start: int
    end: int
    kind: QuantityKind = "amount"
    bound: Bound = "exact"
    scale: float = 1
    spelt: bool = False  # in words
    qualifier: str = ""  # the words that state its bound
    or_bound: Bound | None = None  # a second reading: "passed 30" may be more than 30, or just 30

    def in_unit(self, unit: Unit, difference: bool = False) -> "Quantity | None":
        """The same amount in another unit; None where the two measure different things."""
        if (size := self.unit.size_against(unit)) is None:
            return None
        value = self.value * size + (0 if difference else (self.unit.zero - unit.zero) / unit.size)
        return replace(self, value=value, step=self.step * size, unit=unit)

    @property
    def roundness(self) -> float:
        """The step, if trailing zeros are only padding: 100 for 1,500."""
        step = self.step
        while step > 0 and (tens := round(self.value / step / 10, 9)) and tens % 1 == 0:
            step *= 10
        return step


_CURRENCY = "|".join(map(re.escape, CURRENCY_SIGNS))
_QUANTITY = re.compile(
    rf"(?P<sign>(?<![\w%°)\]–−-])[-−–](?=[\d.$€£])|\b(?i:minus|negative)\ )?"
    rf"(?:(?P<currency>{_CURRENCY})\ ?(?P<inner>[-−])?)?(?<![\d.])(?:{NUMERAL})",
    re.VERBOSE,
)
_SHORT_SCALES = {"k": 1e3, "K": 1e3, "m": 1e6, "M": 1e6, "b": 1e9, "B": 1e9, "T": 1e12}
_SHORT_SCALE = re.compile(r"(?: ?MM|mm|[kKmMbBT])(?![A-Za-z])")
_JOINED = re.compile(r" ?[-–—~] ?| to | and | or ")
_OPENS_RANGE = re.compile(r"(?:between|(?:rang|var)\w+\b.{0,30}from) (?:about |roughly )?$", re.IGNORECASE)
_OPENS_CHANGE = re.compile(r"\bfrom (?:\w+ |an? \w+ of )?$", re.IGNORECASE)
_CHANGE_BEGUN = re.compile(r"\bfrom \W?\d(?!.* to )", re.IGNORECASE)
_DATED = re.compile(r"\b(?:in|since) (?:\w+ )?$", re.IGNORECASE)
_CHANGED = re.compile(
    r"\b(?:r[io]se|ris\w+|rais\w+|gr[eo]w|increas|climb|jump|lift|went|gone|doubl|tripl|chang|soar|up\b)",
    re.I,
)
_CHANGES_ON = re.compile(r"(?:(?: per | an? |/)[\w-]+)? to (?:between |about |around )?\W?\d")
_TO_ONE = re.compile(r"[ -]to[ -](?:one|1)\b(?![.,]?\d| (?:in|of|per|[bmt]r?illion))")
_NOT_A_FRACTION = re.compile(
    r"(?:first|second|latter|last|other|later|upper|lower|\w+ern)[ -]$", re.IGNORECASE
)
_FACTOR = re.compile(r"(?<!\w\w )factor of (?:about |roughly |nearly |over |(?:more|less) than )?$")
_VERSIONED = re.compile(r"\b(?!About|Around|Roughly|Nearly|Some|Almost|The )(?:[A-Z]\w+|version) $")
_SHARE = re.compile(r" (?:of|the|its|their|as|that)\b|[.,;]|$")
_OPENS_SHARE = re.compile(r"\b(?:by|to|from|about|around|roughly|nearly|almost|than|over|under) $")
_ENDS_SHARE = re.compile(r" (?:from|to|in|by|over|since|between|more|less|higher|lower)\b")


@lru_cache(maxsize=8192)
def find_quantities(text: str, language: str = "en") -> tuple[Quantity, ...]:
    """Every quantity of `text`, in order. The language settles only what "1.234" and "1,234" mean."""
    quantities: list[Quantity] = []
    for found in _QUANTITY.finditer(text):
        if quantities and found.start() < quantities[-1].end:
            continue
        if quantity := _read(found, language):
            if quantities:
                quantities[-1:] = _joined(quantities[-1], quantity, text)
            else:
                quantities.append(quantity)
    return tuple(quantities)


def parse_quantity(text: str, language: str = "en") -> Quantity | None:
    """The one quantity of a short text such as a cell; None if it holds none or several."""
    found = [each for each in find_quantities(text.strip(), language) if each.kind != "label"]
    return found[0] if len(found) == 1 else None


def quantities_of(span: Span, language: str = "en") -> tuple[Quantity, ...]:
    """A span's quantities. A cell takes the scale and unit that its labels give, as in "Mass (10²³ kg)"."""
    if value := span.value:
        unit = CURRENCY_SIGNS.get(value.unit) or read_unit(value.unit)[0]
        unit = Unit(value.unit, value.unit) if unit == NO_UNIT and is_currency(value.unit) else unit
        scale, labelled = next(
            (each for each in map(label_measure, (span.column_label, span.row_label)) if each[1] != NO_UNIT),
            (1, NO_UNIT),
        )
        if unit == NO_UNIT and value.scale == 1 and labelled != NO_UNIT:  # one that only the checker knows
            value = value.model_copy(update={"amount": value.amount * scale, "step": value.step * scale})
        unit = labelled if unit == NO_UNIT or unit.name == labelled.name else unit
        return (Quantity(value.amount, value.step, unit, value.text, 0, len(span.text), scale=value.scale),)
    labels = (span.column_label, span.row_label) if span.text != span.row_label else ()
    return under_labels(find_quantities(span.text, language), labels)


def under_labels(found: tuple[Quantity, ...], labels: Sequence[str]) -> tuple[Quantity, ...]:
    for scale, unit in map(label_measure, labels):
        if (scale, unit) != (1, NO_UNIT):
            return tuple(_measured(each, scale, unit) for each in found)
    return found


@lru_cache(maxsize=1024)
def label_measure(label: str) -> tuple[float, Unit]:
    """The scale and unit that a table's label states in brackets or after a comma."""
    for note in re.findall(r"[(\[]([^()\[\]]+)[)\]]", label) or re.findall(r"(?:, | in )([^,]+)$", label):
        note = re.sub(r"^(?:in |[×x] ?)", "", note.strip())
        # With a 1 put in, "$m" and "millions of km" are quantities like any other.
        if money := re.match(rf"({_CURRENCY}) ?", note):
            note = f"{money[1]}1{note[money.end() :]}"
        elif not re.match(r"10\D|1,?000\b", note):
            note = "1 " + note.replace("s of ", " ")
        measure = next(iter(find_quantities(note)), None)
        if measure and (measure.value, measure.unit) != (1, NO_UNIT):
            return measure.value, measure.unit
    return 1, PERCENT if re.search(r"%|\bper ?cent", label, re.IGNORECASE) else NO_UNIT


def _measured(quantity: Quantity, scale: float, unit: Unit) -> Quantity:
    if quantity.kind not in ("amount", "year") or (quantity.kind == "year" and unit.name == "yr"):
        return quantity
    if quantity.unit not in (NO_UNIT, unit, unit._replace(per="", per_size=1)):
        return quantity
    scale = scale if quantity.scale == 1 else 1
    value = float(f"{quantity.value * scale:.15g}")
    return replace(quantity, value=value, step=quantity.step * scale, unit=unit, kind="amount")


def _read(found: re.Match[str], language: str) -> Quantity | None:
    text, start, end = found.string, found.start(), found.end()
    before = text[max(start - 40, 0) : start]
    numeral = read_numeral(found, language)
    spelt = not re.search(r"\d", found[0])
    if numeral is None or (
        not spelt and re.search(r"[A-Za-z]$|\b[A-Z]{1,6}-$", before) and not found["currency"]
    ):
        return Quantity(numeral.value if numeral else 0, 1, NO_UNIT, found[0], start, end, "label")
    if found["nth"] or found["ordinal"]:
        return Quantity(numeral.value, 1, NO_UNIT, found[0], start, end, "ordinal", spelt=spelt)

    scale, end = read_scale(text, end)
    short = _SHORT_SCALE.match(text, end) if scale == 1 else None
    thousands = short and short[0] == "K" and numeral.value < 1000 and "temperature" not in text
    if short and (found["currency"] or short[0] in "kMMB" or thousands):
        scale, end = _SHORT_SCALES[short[0][-1]], short.end()
    decade = re.match(r"['’]?s\b", text[end : end + 3]) and re.fullmatch(r"\d{1,3}0", found[0])
    if found["currency"] or found["multiple"] or decade:
        unit = as_rate(CURRENCY_SIGNS.get(found["currency"], NO_UNIT if decade else TIMES), text, end)
    else:
        unit, last = read_unit(text, end + (text[end : end + 1] in tuple(" -\u00a0\u202f\u2009")))
        end = end if unit == NO_UNIT else last
    if unit == NO_UNIT and _FACTOR.search(before):
        unit = TIMES
    odds = unit == NO_UNIT and 1 < numeral.value < 1000 and not _OPENS_CHANGE.search(before)
    if odds and (to_one := _TO_ONE.match(text, end)):
        unit, end = TIMES, to_one.end()
    if found["among"]:
        numeral, unit = scaled(numeral, 100), PERCENT
    if unit == NO_UNIT and scale == 1 and (found["part"] or found["half"] or found["over"]):
        share = _SHARE.match(text, end) or (_OPENS_SHARE.search(before) and _ENDS_SHARE.match(text, end))
        if spelt and (_NOT_A_FRACTION.search(before) or not share):
            return None
        numeral, unit = scaled(numeral, 100), PERCENT
    if unit == NO_UNIT and scale == 1 and found[0].lower() in ("one", "a", "an"):
        return None  # far more often a pronoun than a count
    if found["article"] and scale == 1 and not any(words.search(before) for _, words in BOUNDS):
        return None  # "about a mile" is an amount, but "a second visit" is none
    numeral = scaled(numeral, -scale if found["sign"] or found["inner"] else scale)
    quantity = Quantity(
        numeral.value, abs(numeral.step), unit, text[start:end], start, end, scale=scale, spelt=spelt
    )
    if re.fullmatch(r"\d{4}", quantity.text) and 1000 <= quantity.value < 2200:
        quantity = replace(quantity, kind="year", step=10 if decade else 1)
    if unit == NO_UNIT and scale == 1 and _VERSIONED.search(before) and "." in quantity.text:
        quantity = replace(quantity, step=0)  # Python 3.1 is no rounding of Python 3.11
    if trailing := TRAILING_BOUND.match(text, end):
        return replace(
            quantity, bound="above" if trailing["above"] else "below", qualifier=trailing[0].strip()
        )
    for bound, words in MAYBE_BOUNDS:
        if words.search(before):
            return replace(quantity, or_bound=bound)
    for bound, words in BOUNDS:
        if qualifier := words.search(before):
            kind = "amount" if bound != "about" else quantity.kind  # no one is born "more than 1900"
            return replace(quantity, kind=kind, bound=bound, qualifier=qualifier[0].strip().lower())
    return quantity


def _joined(first: Quantity, second: Quantity, text: str) -> list[Quantity]:
    """In "2 to 3 million km" the first number shares the second's scale and unit."""
    between, before = text[first.end : second.start], text[max(first.start - 60, 0) : first.start]
    if between == " of " and first.spelt and first.unit == second.unit == PERCENT and second.value == 1:
        whole = text[first.start : second.end]  # "one-half of 1%"
        return [replace(first, value=first.value / 100, step=first.step / 100, text=whole, end=second.end)]
    if not _JOINED.fullmatch(between) or {first.kind, second.kind} - {"amount", "year"}:
        return [first, second]
    if first.kind == "year" and re.fullmatch(r"\d\d", second.text) and second.value > first.value % 100:
        return [first, replace(second, kind="year", value=first.value // 100 * 100 + second.value)]
    if between == " to " and first.bound in ("above", "below") and _CHANGE_BEGUN.search(before):
        return [first, second]  # "from 56% of those under 30 to 81%"
    opened = bool(_OPENS_RANGE.search(before))
    starts = _OPENS_CHANGE.search(before) or (first.kind == "year" and _DATED.search(before))
    # In "from $29 to $92 a tonne to $60", a whole range is where the change starts.
    opened = opened or bool(between == " to " and _CHANGES_ON.match(text, second.end))
    changes = between == " and " or (between == " to " and bool(starts))
    if first.kind == "year" and (
        second.unit == NO_UNIT or second.value < first.value or (changes and not opened)
    ):
        return [first, second]
    if first.unit == NO_UNIT or second.unit == NO_UNIT:
        unit = second.unit if first.unit == NO_UNIT or first.unit.name not in CURRENCY_SIGNS else first.unit
        if first.unit == NO_UNIT or first.unit.name in CURRENCY_SIGNS:
            first, second = replace(first, unit=unit, kind="amount"), replace(second, unit=unit)
    if first.unit.dimension == second.unit.dimension and second.unit.per and not first.unit.per:
        first = replace(first, unit=first.unit._replace(per=second.unit.per, per_size=second.unit.per_size))
    if first.scale == 1 and first.unit == second.unit and abs(first.value) < 1000 and second.scale > 1:
        grown = replace(first, value=first.value * second.scale, step=first.step * second.scale)
        first = grown if grown.value < second.value * 10 else first
    if first.bound in ("above", "below") and not changes:
        return [first, replace(second, bound=first.bound, qualifier=first.qualifier)]
    if first.value < second.value and first.unit.dimension == second.unit.dimension:
        if opened or not changes:
            return [replace(first, bound="from", qualifier=""), replace(second, bound="to")]
        if between == " to " and not _CHANGED.search(before):  # "runs from 3 to 6" may be either
            return [replace(first, or_bound="from"), replace(second, or_bound="to")]
    return [first, second]
