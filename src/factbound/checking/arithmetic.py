"""Values that are worked out: by a stated sum such as "3.5% * 90", or from two values that a claim names.

A sum is read as a formula, and never run as code.
"""

import ast
import math
import operator
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import permutations
from typing import NamedTuple

from factbound.checking.mentions import Mention, comparable, states
from factbound.checking.numerals import read_scale
from factbound.checking.quantities import Quantity, find_quantities
from factbound.checking.units import CURRENCY_SIGNS, NO_UNIT, PERCENT, POINTS, TIMES, Unit, read_unit
from factbound.checking.wording import shortened, term_set

LONGEST = 200  # characters
SUBJECT = 50  # characters of a sentence, which name what it is about
MOST_SUMS = 20
MOST_OPERANDS = 40
MOST_PAIRS = 6  # among more, some pair would give any value by chance
ROUGHLY = 0.02  # what rounded operands may cost a result that is given as "about"
ROUND_RATIO = 0.1  # how far "twice" or "a third" may be from the ratio
# Beside powers of ten: halves, small counts, and the smaller units in larger ones.
CONSTANTS = (1, 2, 3, 4, 5, 7, 12, 24, 52, 60, 168, 273, 273.15, 365, 365.25, 1024, 3600, 8760)
_NUMBER = re.compile(
    r"10(?:\^[-−]?\d{1,3}|⁻?[⁰¹²³⁴-⁹]{1,3})|(?:\d{1,3}(?:,\d{3})+(?!\d)|\d+|(?=\.\d))(?:[.,]\d+)?(?:e-?\d{1,3})?"
)
_SIGNS = str.maketrans("×·÷−–[]", "**/--()", "$€£¥")
_OPERATORS: dict[type, Callable[[float, float], float]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.Pow: math.pow,
}


class Derivation(NamedTuple):
    value: float
    unit: Unit
    operands: tuple[Mention, ...]
    working: str  # a sum with its result, or a sentence that a model can read


class Sum(NamedTuple):
    text: str
    value: float
    numbers: tuple[Quantity, ...]


def read_sum(text: str) -> Sum | None:
    """None for anything but numbers, + - * / ^ and brackets. Units and a stated result are passed over."""
    text = text.partition("=")[0].strip()
    if len(text) > LONGEST:
        return None
    numbers, formula, place = [], "", 0
    while found := _NUMBER.search(text, place):
        _, end = read_scale(text, found.end())
        if not (number := next(iter(find_quantities(text[found.start() : end])), None)):
            return None
        if text[end:].lstrip().startswith("%"):
            number = replace(number, value=number.value / 100, step=number.step / 100, unit=PERCENT)
        numbers.append(number)
        formula += f"{_signs(text[place : found.start()])}({float(number.value)!r})"
        place = end
    try:
        tree = ast.parse(f"{formula}{_signs(text[place:])}".strip(), mode="eval").body
        value = _evaluate(tree)
    except (SyntaxError, ValueError, ArithmeticError):
        return None
    return Sum(text, value, tuple(numbers)) if math.isfinite(value) and len(numbers) > 1 else None


def _signs(text: str) -> str:
    text = re.sub(r"(?<![^\W\d_])x(?![^\W\d_])", "*", text.translate(_SIGNS))
    return re.sub(r"/?[^\W\d_]+|[%°]", "", text).replace("^", "**")


def _evaluate(node: ast.expr) -> float:
    match node:
        case ast.Constant(value=float(value)):
            return value
        case ast.UnaryOp(op=ast.USub()):
            return -_evaluate(node.operand)
        case ast.BinOp() if type(node.op) in _OPERATORS:
            return _OPERATORS[type(node.op)](_evaluate(node.left), _evaluate(node.right))
    raise ValueError("not arithmetic")


def by_stated_sum(wanted: Quantity, sums: Sequence[str], known: Sequence[Mention]) -> Derivation | None:
    """The first sum that gives the wanted value from `known` values, constants and earlier results."""
    results: list[Derivation] = []
    for each in filter(None, map(read_sum, sums[:MOST_SUMS])):
        mixes = math.isclose(sum(number.value for number in each.numbers if number.value < 1), 1)
        origins = list(filter(None, (_origin(number, known, results, mixes) for number in each.numbers)))
        if len(origins) < len(each.numbers):
            continue
        operands = tuple(dict.fromkeys(mention for origin in origins for mention in origin.operands))
        steps = [*dict.fromkeys(origin.working for origin in origins), f"{each.text} = {_shown(each.value)}"]
        results.append(Derivation(each.value, wanted.unit, operands, ", ".join(filter(None, steps))))
        shares = any(mention.quantity.unit in (PERCENT, POINTS) for mention in operands)
        fraction = (
            abs(each.value) < 1
            and "/" in each.text
            and not (shares or re.search(r"[*×x] ?100\b|\b100 ?[*×x]", each.text))
        )
        for value in _readings(each.value, wanted, fraction):
            beyond = {"above": value > wanted.value, "below": value < wanted.value}.get(wanted.bound)
            rounds = (
                wanted.unit == NO_UNIT
                and wanted.step < 1
                and wanted.value
                and abs(value - wanted.value) <= wanted.step / 2
            )
            if operands and (beyond or (rounds and beyond is None) or _fits(value, wanted.unit, wanted)):
                return results[-1]
    return None


def _shown(result: float) -> str:
    return f"{result:,.0f}" if 1e4 <= abs(result) < 1e15 else f"{result:.4g}"


def _origin(
    number: Quantity, known: Sequence[Mention], results: Sequence[Derivation], mixes: bool
) -> Derivation | None:
    """Where an operand comes from, if from anywhere."""
    constant = Derivation(number.value, number.unit, (), "")
    if alike := [each for each in known if _same_digits(each.quantity.value, number.value)]:
        return constant._replace(operands=(max(alike, key=lambda each: each.quantity.unit == number.unit),))
    for result in results:
        for value in (abs(result.value), abs(result.value) * 100, abs(result.value) / 100):
            if abs(value - number.value) <= min(number.roundness / 2, value / 20):
                return result
    if number.value in CONSTANTS or _same_digits(1, number.value):
        return constant
    return constant._replace(working=f"supposing {number.value:g}") if mixes and number.value < 1 else None


def _same_digits(first: float, second: float) -> bool:
    """A sum may be done in millions, or with 0.035 for 3.5%."""
    return f"{abs(first):.9e}"[:11] == f"{abs(second):.9e}"[:11]


def _readings(value: float, wanted: Quantity, fraction: bool) -> list[float]:
    """The result as it stands, as a percentage, or in the thousands or millions of a table.

    A `fraction`, such as 52 / 100, is no percentage as it stands.
    """
    value = math.copysign(value, wanted.value)  # a fall is given without its sign
    if wanted.unit in (PERCENT, POINTS):
        readings = [value * 100, abs(abs(value) - 1) * 100]  # 1.35 times as much is 35% more
        readings = readings if fraction else [value, *readings]
    else:
        readings = [value * scale for scale in (1, 1e3, 1e6, 1e9) if scale <= wanted.scale]
    if wanted.bound in ("above", "below"):  # one of several readings would be inside any bound
        size = math.log(abs(wanted.value) + 1e-99)
        return [min(readings, key=lambda each: abs(math.log(abs(each) + 1e-99) - size))]
    return readings


def named_pairs(
    claim: str, claimed: Sequence[Mention], given: Sequence[Mention]
) -> list[tuple[Mention, Mention]]:
    """The pairs of comparable values that a claim names, each as the base and the value compared with it."""
    named = term_set(claim)
    years = {int(term) for term in named if re.fullmatch(r"\d{4}", term)}
    values = [
        each
        for each in dict.fromkeys(given)
        if each.label and each.span and not each.whole and each.quantity.kind in ("amount", "year")
    ][:MOST_OPERANDS]
    repeated = {each for each in values if any(states(each.quantity, other.quantity) for other in claimed)}

    def tells(ours: Mention, theirs: Mention) -> bool:
        own = term_set(ours.label) - term_set(theirs.label) - term_set(ours.quantity.text)
        return ours in repeated or bool(named & own)

    def is_named(base: Mention, other: Mention) -> bool:
        if not is_change(base, other) or is_change(other, base):
            dated = all(
                not (years and each.period.years) or years & each.period.years for each in (base, other)
            )
            return dated and tells(base, other) and tells(other, base) and not is_change(other, base)
        if len(years) > 1 and base.period.years:
            return base.period.years | other.period.years <= years
        # A change needs only its end named: it starts from the period before.
        between = (each for each in values if is_change(base, each) and is_change(each, other))
        return not any(between) and not (years and other.period.years and not years & other.period.years)

    pairs = [
        (base, other)
        for base, other in permutations(values, 2)
        if comparable(base.quantity, other.quantity)
        and base.implied == other.implied
        and _in_line(base, other)
        and is_named(base, other)
    ]

    def fit(pair: tuple[Mention, Mention]) -> tuple[int, int]:
        """How much of the claim the two labels have between them, and then each alone."""
        ours, theirs = (term_set(each.label) for each in pair)
        return -len(named & (ours | theirs)), -len(named & ours) - len(named & theirs)

    return sorted(pairs, key=fit)[:MOST_PAIRS]


def _in_line(first: Mention, second: Mention) -> bool:
    """Two values are compared only along a row or a column, or within a paragraph or a set of premises."""
    ours, theirs = first.span, second.span
    if not (ours and theirs) or ours.kind != theirs.kind:
        return False
    if ours.kind != "cell":
        return ours.source == theirs.source and abs(ours.block - theirs.block) <= 1
    return ours.row_label == theirs.row_label or ours.column_label == theirs.column_label


def is_change(start: Mention, end: Mention) -> bool:
    """Whether two values are one thing's, at an earlier and a later time."""
    if start.quantity.kind != "amount" or not (start.span and end.span):
        return False
    if start.span == end.span and (start.role, end.role) == ("from", "to"):
        return True
    same = start.span == end.span or (start.span.source == end.span.source and _thing(start) == _thing(end))
    dated = len(start.period.years) == len(end.period.years) == 1 and start.period[1:3] == end.period[1:3]
    return same and dated and min(start.period.years) < min(end.period.years)


def _thing(mention: Mention) -> frozenset[str]:
    span = mention.span
    return mention.terms - term_set(span.value.period) if span and span.value else mention.terms


def by_named_operands(wanted: Quantity, pairs: Sequence[tuple[Mention, Mention]]) -> list[Derivation]:
    """The differences, changes, ratios, shares and sums of the pairs that give the wanted value."""
    found = (
        each._replace(
            working=each.working.replace("{}", f"{wanted.qualifier} {wanted.text}".strip().lstrip("-−"))
        )
        for pair in pairs
        for each in _comparisons(*pair)
        if _fits(math.copysign(each.value, wanted.value), each.unit, wanted)
    )
    counted = wanted.spelt and wanted.unit == NO_UNIT and wanted.scale == 1  # as in "the three firms"
    return list(found) if wanted.kind == "amount" and not counted else []


def _comparisons(base: Mention, other: Mention) -> Iterator[Derivation]:
    first, unit, pair = base.quantity.value, base.quantity.unit, (base, other)
    second = (other.quantity.in_unit(unit) or other.quantity).value
    gap, ours, theirs = abs(second - first), f'"{other.label}"', f'"{base.label}"'
    if base.quantity.kind == "year":
        if second > first:
            yield Derivation(gap, read_unit("years")[0], pair, f"{ours} is {{}} after {theirs}")
        return
    change = direction(base, other).replace(" than ", " by {} than ").replace(" from ", " by {} from ", 1)
    yield Derivation(gap, POINTS if unit == PERCENT else unit, pair, change)
    yield Derivation(first + second, unit, pair, f"{theirs} and {ours} together come to {{}}")
    if first > 0 and second > 0 and unit.dimension != "temperature":
        yield Derivation(gap / first * 100, PERCENT, pair, change)
        yield Derivation(second / first, TIMES, pair, f"{change.replace(' by {}', '')}: it is {{}} as much")
        if second < first and not is_change(base, other):
            yield Derivation(second / first * 100, PERCENT, pair, f"{ours} is {{}} of {theirs}")


def direction(base: Mention, other: Mention) -> str:
    """Which of two values is greater, in words: entailment models cannot compare numbers."""
    first = base.quantity.value
    second = (other.quantity.in_unit(base.quantity.unit) or other.quantity).value
    if is_change(base, other):
        assert base.span and other.span
        labels = zip(
            *((each.row_group, each.row_label, each.column_label) for each in (base.span, other.span)),
            strict=True,
        )
        thing = ", ".join(ours for ours, theirs in labels if ours and ours == theirs)
        thing = thing or f'The amount in "{shortened(other.span.text, SUBJECT)}"'
        start, end = (each.period.shown or each.written for each in (base, other))
        if max(first, second) < 0 and base.quantity.unit in CURRENCY_SIGNS.values():
            thing, first, second = f"The loss or outflow ({thing})", -first, -second
        return f"{thing} {'increased' if second > first else 'decreased'} from {start} to {end}"
    return f'"{other.label}" is {"higher" if second > first else "lower"} than "{base.label}"'


def extent(base: Mention, other: Mention) -> str:
    """How large a change is, to follow its `direction`: a model then tells "halved" from "slipped"."""
    first, second = base.quantity, other.quantity
    relative = (
        is_change(base, other) and first.unit == second.unit != PERCENT and first.value * second.value > 0
    )
    return f", by {abs(second.value / first.value - 1):.0%}" if relative else ""


def _fits(value: float, unit: Unit, wanted: Quantity) -> bool:
    if unit.dimension != wanted.unit.dimension and (wanted.unit != NO_UNIT or unit == TIMES):
        return False
    result = Quantity(value, 0, unit, "", 0, 0)
    if states(result, wanted, difference=True):
        return True
    converted = (result.in_unit(wanted.unit, difference=True) or result).value
    if wanted.bound == "about":
        return math.isclose(converted, wanted.value, rel_tol=ROUGHLY)
    if wanted.bound != "exact" or not states(result, replace(wanted, bound="about"), difference=True):
        return False
    if wanted.spelt:
        return wanted.unit in (TIMES, PERCENT) and math.isclose(converted, wanted.value, rel_tol=ROUND_RATIO)
    return wanted.step == wanted.roundness
