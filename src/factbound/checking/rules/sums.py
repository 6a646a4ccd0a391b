"""Arithmetic that a writer states, such as "3.5% * 90": read as a formula, and never run as code."""

import ast
import math
import operator
import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

from factbound.checking.numerals import read_scale
from factbound.checking.quantities import Quantity, find_quantities
from factbound.checking.rules import cues
from factbound.checking.rules.derived import fits
from factbound.checking.rules.mentions import Mention
from factbound.checking.rules.operations import Derivation
from factbound.checking.units import PERCENT, POINTS

LONGEST = 200  # characters
MOST_SUMS = 20
# Beside powers of ten: halves, small counts, and the hours, days, weeks and months in larger times.
CONSTANTS = (1, 2, 3, 4, 5, 7, 12, 24, 52, 60, 168, 273, 273.15, 365, 365.25, 3600, 8760)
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
            number = replace(number, value=number.value / 100, step=number.step / 100)
        numbers.append(number)
        formula += f"{_signs(text[place : found.start()])}({float(number.value)!r})"
        place = end
    try:
        tree = ast.parse(f"{formula}{_signs(text[place:])}".strip(), mode="eval").body
        value = _value(tree)
    except (SyntaxError, ValueError, ArithmeticError):
        return None
    return Sum(text, value, tuple(numbers)) if math.isfinite(value) and len(numbers) > 1 else None


def _signs(text: str) -> str:
    text = re.sub(r"(?<![^\W\d_])x(?![^\W\d_])", "*", text.translate(_SIGNS))
    return re.sub(r"/?[^\W\d_]+|[%°]", "", text).replace("^", "**")


def _value(node: ast.expr) -> float:
    match node:
        case ast.Constant(value=float(value)):
            return value
        case ast.UnaryOp(op=ast.USub()):
            return -_value(node.operand)
        case ast.BinOp() if type(node.op) in _OPERATORS:
            return _OPERATORS[type(node.op)](_value(node.left), _value(node.right))
    raise ValueError("not arithmetic")


def by_stated_sum(
    wanted: Quantity, claim: str, sums: Sequence[str], known: Sequence[Mention]
) -> Derivation | None:
    """The first sum that gives the claim's value from `known` values, constants and earlier results."""
    results: list[Derivation] = []
    for each in filter(None, map(read_sum, sums[:MOST_SUMS])):
        shares = [number.value for number in each.numbers if number.value < 1]
        supposes = bool(cues.SUPPOSED.search(claim)) or math.isclose(sum(shares), 1)  # an example, or a mix
        origins = list(filter(None, (_origin(number, known, results, supposes) for number in each.numbers)))
        if len(origins) < len(each.numbers):
            continue
        operands = tuple(dict.fromkeys(mention for origin in origins for mention in origin.operands))
        steps = [*dict.fromkeys(origin.working for origin in origins), f"{each.text} = {each.value:.4g}"]
        results.append(Derivation(each.value, wanted.unit, operands, ", ".join(filter(None, steps))))
        for value in _readings(each.value, wanted, claim):
            beyond = {"above": value > wanted.value, "below": value < wanted.value}.get(wanted.bound)
            if beyond or fits(results[-1]._replace(value=value), wanted):
                return results[-1]
    return None


def _origin(
    number: Quantity, known: Sequence[Mention], results: Sequence[Derivation], supposes: bool
) -> Derivation | None:
    """Where an operand comes from, if from anywhere."""
    constant = Derivation(number.value, number.unit, (), "")
    for each in known:
        if _same_digits(each.quantity.value, number.value):
            return constant._replace(operands=(each,))
    for result in results:
        for value in (abs(result.value), abs(result.value) * 100, abs(result.value) / 100):
            if abs(value - number.value) <= min(number.roundness / 2, value / 20):
                return result
    if number.value in CONSTANTS or _same_digits(1, number.value):
        return constant
    return constant._replace(working=f"supposing {number.value:g}") if supposes and number.value < 1 else None


def _same_digits(first: float, second: float) -> bool:
    """A sum may be done in millions, or with 0.035 for 3.5%."""
    return f"{abs(first):.9e}"[:11] == f"{abs(second):.9e}"[:11]


def _readings(value: float, wanted: Quantity, claim: str) -> list[float]:
    """The result as it stands, or as a fraction for a percentage, or in the claim's millions."""
    value = math.copysign(value, wanted.value)  # a fall is given without its sign
    share = wanted.unit in (PERCENT, POINTS)
    readings = [value, value * (100 if share else wanted.scale)]
    if wanted.bound in ("above", "below"):  # one of two readings would be inside any bound
        return [
            min(
                readings,
                key=lambda each: abs(math.log(abs(each) + 1e-99) - math.log(abs(wanted.value) + 1e-99)),
            )
        ]
    if share and any(cue.search(claim) for cue in (cues.MORE, cues.LESS, cues.RISE, cues.FALL)):
        readings.append(abs(abs(value) - 1) * 100)  # 1.35 times as much is 35% more
    return readings
