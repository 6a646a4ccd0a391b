"""Values worked out from others. A formula is arithmetic on a, b, c and so on, which stand for operands."""

import ast
import math
import operator
import re
from collections.abc import Callable, Sequence
from typing import Any

from factbound.checking.quantities import Quantity, find_quantities
from factbound.core.documents import Span
from factbound.core.values import Value, worded

LETTERS = "abcdefghijklmnopqrstuvwxyz"
LONGEST = 200
_OPERATORS: dict[type, tuple[str, Callable[[Any, Any], Any]]] = {
    ast.Add: ("+", operator.add),
    ast.Sub: ("-", operator.sub),
    ast.Mult: ("*", operator.mul),
    ast.Div: ("/", operator.truediv),
    ast.Pow: ("^", math.pow),
}
_SIGNS = str.maketrans({"^": "**", "×": "*", "÷": "/", "−": "-"})


class FormulaError(Exception):
    """A formula is not arithmetic, or cannot be worked out for these operands."""


def written(formula: str, operands: Sequence[str]) -> str:
    """The formula with these names for its operands, bracketed so that a spreadsheet reads it alike."""

    def write(node: ast.expr, outer: bool = False) -> str:
        match node:
            case ast.Constant(value=int(number) | float(number)):
                return f"{number:.15g}"
            case ast.Name(id=letter) if len(letter) == 1 and letter in LETTERS[: len(operands)]:
                return operands[LETTERS.index(letter)]
            case ast.UnaryOp(op=ast.USub()):
                return f"(-{write(node.operand)})"
            case ast.Call(func=ast.Name(id="abs"), args=[inner], keywords=[]):
                return f"ABS({write(inner, outer=True)})"
            case ast.BinOp() if type(node.op) in _OPERATORS:
                text = f"{write(node.left)} {_OPERATORS[type(node.op)][0]} {write(node.right)}"
                return text if outer else f"({text})"
        raise FormulaError("it may hold only operands, numbers, brackets, abs() and + - * / ^")

    return write(_parsed(formula), outer=True)


def worked(formula: str, operands: Sequence[Value]) -> Value:
    """The result, with the unit that follows from the operands'. A ratio times 100 is a percentage."""
    if written(formula, LETTERS[: len(operands)]) == "a":
        return operands[0]
    try:
        amount, unit = _evaluate(_parsed(formula), operands)
    except ZeroDivisionError:
        raise FormulaError("it divides by zero") from None
    except (ArithmeticError, ValueError):
        raise FormulaError("its result is not a real number") from None
    if not math.isfinite(amount):
        raise FormulaError("its result is not a real number")
    alike = [each for each in operands if each.unit == unit != "%"]
    scale = min((each.scale for each in alike if abs(amount) >= each.scale), default=1)
    step = 0.1 if unit == "%" else 10 ** min(math.floor(math.log10(abs(amount) / scale or 1)) - 2, 0) * scale
    if alike == list(operands) and not re.search(r"[^a-z+−\-() ]", formula):  # a sum is as exact as its terms
        step = max(each.step for each in alike)
    period = next((each.period for each in operands if each.period), "")
    return computed_value(amount, step, scale, unit, period)


def computed_value(amount: float, step: float, scale: float = 1, unit: str = "", period: str = "") -> Value:
    """A value that no source prints, worded as a cell's would be, and rounded to `step`."""
    decimals = min(max(-round(math.log10(step / scale)), 0), 12)
    text = "-" * (amount < 0) + worded(f"{abs(amount) / scale:,.{decimals}f}", 0, scale, unit)
    return Value(amount=amount, step=step, scale=scale, unit=unit, period=period, text=text)


def _parsed(formula: str) -> ast.expr:
    if len(formula) > LONGEST:
        raise FormulaError(f"it is longer than {LONGEST} characters")
    try:
        return ast.parse(formula.translate(_SIGNS).strip(), mode="eval").body
    except (SyntaxError, ValueError):
        raise FormulaError("it is not arithmetic") from None


def _evaluate(node: ast.expr, operands: Sequence[Value]) -> tuple[float, str]:
    match node:
        case ast.Name(id=letter):
            value = operands[LETTERS.index(letter)]
            return value.amount, value.unit
        case ast.UnaryOp():
            amount, unit = _evaluate(node.operand, operands)
            return -amount, unit
        case ast.Call():
            amount, unit = _evaluate(node.args[0], operands)
            return abs(amount), unit
        case ast.BinOp():
            left, right = _evaluate(node.left, operands), _evaluate(node.right, operands)
            return _OPERATORS[type(node.op)][1](left[0], right[0]), _unit(node, left[1], right[1])
    return float(ast.literal_eval(node)), ""


def _unit(node: ast.BinOp, left: str, right: str) -> str:
    match node.op:
        case ast.Add() | ast.Sub() if left and right and left != right:
            raise FormulaError(f"it adds or subtracts values in {left} and in {right}")
        case ast.Div() if right:
            return "" if left == right else f"{left}/{right}" if left else ""
        case ast.Mult() if not (left or right):
            hundred = any(getattr(side, "value", None) == 100 for side in (node.left, node.right))
            return "%" if hundred else ""
        case ast.Mult() if left and right:
            return " ".join(unit for unit in (left, right) if unit != "%")
        case ast.Pow():
            return ""
    return left or right


def value_of_quantity(number: Quantity) -> Value:
    """A sentence's number in the form that a cell's has."""
    unit = next((sign for sign in "$€£¥" if sign in number.text), number.unit.name)
    return Value(amount=number.value, step=number.step, scale=number.scale, unit=unit, text=number.text)


def operand_values(spans: Sequence[Span]) -> list[Value]:
    """The value of each cell, or of the one amount in each sentence."""
    values = []
    for span in spans:
        found = [] if span.kind == "cell" else [q for q in find_quantities(span.text) if q.kind == "amount"]
        if not span.value and len(found) != 1:
            raise FormulaError(f"“{span.text}” is not one number")
        values.append(span.value or value_of_quantity(found[0]))
    return values
