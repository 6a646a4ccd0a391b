"""Values that a claim works out from its source, and sums that a writer states."""

import ast
import math
import operator
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import combinations, pairwise, permutations
from typing import NamedTuple

from factbound.checking.numerals import read_scale
from factbound.checking.quantities import Quantity, find_quantities
from factbound.checking.rules import cues
from factbound.checking.rules.mentions import Mention, comparable, states
from factbound.checking.statements import read_cell
from factbound.checking.units import NO_UNIT, PERCENT, POINTS, TIMES, Unit, product, quotient, read_unit
from factbound.checking.wording import term_set

YEARS = read_unit("years")[0]
_AGAINST = re.compile(r" (?:of )?(?:that|those|as|what|the \w+(?: \w+)? of)\b|(?: of)?(?: the)? \w+['’]s")
_CLAUSE_END = re.compile(r"[,;.] ")


class Derivation(NamedTuple):
    value: float
    unit: Unit
    operands: tuple[Mention, ...]
    working: str  # {0} is the result, and the operands follow
    directed: bool = False  # code has also checked which operand the claim calls the greater
    stated: bool = False  # only the writer's own sum gives it, and the claim's words name no such operation


def comparisons(claim: str, wanted: Quantity, base: Mention, other: Mention) -> Iterator[Derivation]:
    first, second, pair = base.quantity.value, _value(other, base), (base, other)
    unit, change = base.quantity.unit, second - first
    if base.quantity.kind == "year":
        yield from [Derivation(change, YEARS, pair, "{2} is {0} after {1}")] if change > 0 else []
        return
    before, _, after = claim.partition(wanted.text)
    against = _AGAINST.match(after)
    whole = term_set(_CLAUSE_END.split(after)[0]) if after.startswith(" of ") else frozenset()
    if unit == PERCENT:  # a share of a share, only where the claim names the greater
        plain_share = len(whole & base.terms - other.terms) > len(whole & other.terms - base.terms)
    else:
        plain_share = not re.search(r"\b(?:by|than)\b", claim) and not cues.FALL.search(before)
    if 0 < second < first and plain_share and not against:
        yield Derivation(second / first * 100, PERCENT, pair, "{2} is {0} of {1}")
    rises, falls = (
        bool(cues.RISE.search(claim) or cues.MORE.search(claim)),
        bool(cues.FALL.search(claim) or cues.LESS.search(claim)) or wanted.value < 0,
    )
    order = _order(claim, base, other, after if against else "")
    if order < 0 or not change:
        return
    scalable = first > 0 and second > 0 and unit.dimension != "temperature"
    if scalable:
        if not (cues.LESS.match(after.lstrip()) and change > 0):
            yield Derivation(second / first, TIMES, pair, "{2} is {0} as much as {1}", order > 0)
        if against and change < 0 and (order > 0 or unit != PERCENT):
            yield Derivation(second / first * 100, PERCENT, pair, "{2} is {0} of {1}", order > 0)
        if falls and change < 0:
            yield Derivation(first / second, TIMES, pair, "{2} is {0} less than {1}", order > 0 and not rises)
    differs = rises or falls or cues.DIFFERENCE.search(claim) or cues.MARGIN.search(claim)
    if differs and (rises == falls or rises == (change > 0)):
        size = change if wanted.value < 0 else abs(change)
        working = f"{{2}} is {{0}} {'more' if change > 0 else 'less'} than {{1}}"
        working = "from {1} to {2} is a change of {0}" if wanted.value < 0 else working
        directed = order > 0 and rises != falls
        yield Derivation(size, POINTS if unit == PERCENT else unit, pair, working, directed)
        if scalable:
            yield Derivation(size / first * 100, PERCENT, pair, working, directed)
    # What is left of a share is a share. Only a change between two shares must be given in points.
    changes = rises or falls or re.search(r"\b(?:by|than)\b", claim)
    if unit == PERCENT and change < 0 and cues.PART.search(claim) and not changes:
        yield Derivation(-change, PERCENT, pair, "{1} less {2} leaves {0}")


def rests(claim: str, given: Sequence[Mention]) -> Iterator[Derivation]:
    for each in given if cues.REST.search(claim) else ():
        if each.quantity.unit == PERCENT and 0 < each.quantity.value < 100:
            yield Derivation(100 - each.quantity.value, PERCENT, (each,), "{1} leaves {0}")


def of_range(claim: str, low: Mention, high: Mention) -> Iterator[Derivation]:
    start, end, unit, pair = low.quantity.value, _value(high, low), low.quantity.unit, (low, high)
    if cues.MIDPOINT.search(claim) or cues.MEAN.search(claim):
        yield Derivation((start + end) / 2, unit, pair, "the midpoint of {1} and {2} is {0}")
    elif cues.WIDTH.search(claim):
        width_unit = POINTS if unit == PERCENT else unit
        yield Derivation(end - start, width_unit, pair, "the range from {1} to {2} is {0} wide")


def totals(claim: str, given: Sequence[Mention]) -> Iterator[Derivation]:
    sums, averages, wanted = cues.SUM.search(claim), cues.MEAN.search(claim), term_set(claim)
    shares = cues.WHOLE.search(claim)
    for count in range(2, len(given) + 1) if sums or averages or shares or " and " in claim else ():
        for group in combinations(given, count):
            peers = [each for each in given if comparable(each.quantity, group[0].quantity)]
            cells, own = all(each.cell for each in group), frozenset().union(*(each.terms for each in group))
            if not set(group) <= set(peers) or 3 < count < len(peers) or (cells and not in_line(group)):
                continue
            common = frozenset.intersection(*(each.terms for each in group))
            named = [bool(wanted & each.terms - common) for each in group]
            total, unit = sum(_value(each, group[0]) for each in group), group[0].quantity.unit
            listed = " and ".join(f"{{{number + 1}}}" for number in range(count))
            for number, each in enumerate(group if shares and count == len(peers) and total > 0 else (), 1):
                if named[number - 1] or not any(named):
                    working = f"{{{number}}} is {{0}} of {listed} together"
                    yield Derivation(_value(each, group[0]) / total * 100, PERCENT, group, working)
            others = any(wanted & each.terms - own for each in peers)
            if not all(named) and ((cells and others) or ((cells or others) and any(named))):
                continue
            if sums or (all(named) and cues.JOINTLY.search(claim)):
                yield Derivation(total, unit, group, f"{listed} together are a total of {{0}}")
            if averages:
                yield Derivation(total / count, unit, group, f"the average of {listed} is {{0}}")


def products(claim: str, wanted: Quantity, first: Mention, second: Mention) -> Iterator[Derivation]:
    """Of two different kinds of quantity, whose units show how they combine."""
    ours, theirs, pair = first.quantity, second.quantity, (first, second)
    if found := product(ours.unit, theirs.unit):
        size, unit = found
        working = "{2} of {1} is {0}" if theirs.unit == PERCENT else "{1} times {2} is {0}"
        yield Derivation(ours.value * theirs.value * size, unit, pair, working)
    if not theirs.value:
        return
    if found := quotient(ours.unit, theirs.unit):
        yield Derivation(ours.value / theirs.value * found[0], found[1], pair, "{1} divided by {2} is {0}")
    elif cues.EACH.search(claim) and not comparable(ours, theirs) and theirs.unit != PERCENT:
        yield Derivation(ours.value / theirs.value, ours.unit, pair, "{1} divided by {2} is {0}")
    elif (
        ours.unit == theirs.unit == PERCENT
        and wanted.unit.dimension == "power"
        and cues.MATCHES.search(claim)
    ):
        yield Derivation(
            ours.value / theirs.value, wanted.unit, pair, "{1} divided by {2} is {0} for each one"
        )


def yearly(claim: str, start: Mention, end: Mention) -> Iterator[Derivation]:
    """The mean change in a year, between two dated values."""
    dated = len(start.years) == len(end.years) == 1
    if not (dated and cues.EACH.search(claim) and comparable(start.quantity, end.quantity)):
        return
    years = int(min(end.years)[:4]) - int(min(start.years)[:4])
    first, last, pair = start.quantity.value, _value(end, start), (start, end)
    if years > 1 and first > 0 and last > 0:
        working = f"from {{1}} to {{2}} in {years} years is {{0}} a year"
        unit = POINTS if start.quantity.unit == PERCENT else start.quantity.unit
        yield Derivation(abs(last - first) / years, unit, pair, working)
        yield Derivation(
            abs((last / first) ** (1 / years) - 1) * 100, PERCENT, pair, f"{working}, compounded"
        )


def blends(weights: Sequence[Mention], values: Sequence[Mention]) -> Iterator[Derivation]:
    """The mean of values by shares that add up to the whole. Each share goes with the value that it names."""
    shares = [each for each in weights if each.quantity.unit == PERCENT]
    amounts = [each for each in values if each.quantity.unit not in (PERCENT, NO_UNIT)]
    if len(shares) < 2 or not amounts or round(sum(each.quantity.value for each in shares)) != 100:
        return
    parts = [max(amounts, key=lambda each: len(each.terms & share.terms)) for share in shares]
    if len(set(parts)) == len(parts) and all(comparable(each.quantity, parts[0].quantity) for each in parts):
        pairs = list(zip(shares, parts, strict=True))
        mean = sum(share.quantity.value / 100 * _value(part, parts[0]) for share, part in pairs)
        listed = " plus ".join(f"{{{2 * at + 1}}} of {{{2 * at + 2}}}" for at in range(len(pairs)))
        yield Derivation(mean, parts[0].quantity.unit, sum(pairs, ()), f"{listed} is {{0}}")


def in_line(cells: Sequence[Mention]) -> bool:
    """Whether cells share their row or their column."""
    return any(len({each.cell[side] for each in cells if each.cell}) == 1 for side in (0, 1))


def _value(mention: Mention, like: Mention) -> float:
    return (mention.quantity.in_unit(like.quantity.unit) or mention.quantity).value


def _order(claim: str, base: Mention, other: Mention, against: str) -> int:
    """1 if `base` is what the claim compares with or starts from, -1 if `other` is, 0 if nothing tells."""
    if (compared := cues.COMPARED.search(claim)) or against:
        named = term_set(claim[compared.end() :] if compared else against)
        ours, theirs = base.terms | base.years, other.terms | other.years
        lead = len(named & ours - theirs) - len(named & theirs - ours)
        return (lead > 0) - (lead < 0)
    if base.years and other.years and base.years != other.years:
        return 1 if min(base.years) < min(other.years) else -1
    return (base.role == "from") - (other.role == "from")


MOST_OPERANDS = 10  # among more, some pair would give any value by chance
ROUGHLY = 0.02  # what rounded operands may cost a result that is given as "about"
ROUND_RATIO = 0.1  # how far "twice" or "a third" may be from the ratio


class Own(NamedTuple):
    """The earlier numbers of an inference that its premises lack."""

    worked: Sequence[Mention]
    unexplained: Sequence[Mention]


def derive(wanted: Quantity, claim: str, given: Sequence[Mention], own: Own | None) -> Derivation | None:
    """How the claim's value follows from the given ones, if its words say that it was worked out.

    Only an inference, which has `own`, may multiply, divide and work in several steps.
    """
    if wanted.kind != "amount":
        return None
    ends = (each.quantity for each in given if _is_end(each) and comparable(each.quantity, wanted))
    if not wanted.spelt and any(end.value == wanted.value for end in ends):
        return None  # far more likely a range cut to its end
    # The "less than" of "less than half" is a bound, and compares no things.
    claim = re.sub(rf"(?i)\b(?:{re.escape(wanted.qualifier)}) (?={re.escape(wanted.text)})", " ", claim)
    for each in _derivations(wanted, claim, given, own):
        if fits(each, wanted):
            result = (
                f"{wanted.qualifier} {wanted.text}" if wanted.bound in ("above", "below") else wanted.text
            )
            working = each.working.format(result, *(operand.quantity.text for operand in each.operands))
            # Which end of a range is meant, and what a bound allows, is for a reader to say.
            plain = all(operand.quantity.bound in ("exact", "about") for operand in each.operands)
            return each._replace(working=working, directed=each.directed and plain)
    return None


def _derivations(
    wanted: Quantity, claim: str, given: Sequence[Mention], own: Own | None
) -> Iterator[Derivation]:
    operands, worked = _operands(wanted, claim, given), own.worked if own else ()
    ranges = [
        found
        for low, high in pairwise(operands)
        if (low.quantity.bound, high.quantity.bound) == ("from", "to")
        for found in of_range(claim, low, high)
    ]
    yield from (each for each in ranges if _are_meant(claim, each.operands, given))
    if cues.MIDPOINT.search(claim):
        operands = [*(each for each in operands if not _is_end(each)), *map(_as_operand, ranges)]
    for first, second in _pairs(claim, [*operands, *worked], given):
        if comparable(first.quantity, second.quantity):
            yield from comparisons(claim, wanted, first, second)
    amounts = [each for each in operands if each.quantity.kind == "amount" and _is_plain(each)]
    yield from totals(claim, amounts)
    yield from rests(claim, [each for each in amounts if _are_meant(claim, (each, each), given)])
    if not own:
        return
    for period in re.findall(r"(?i)\b(?:an?|one|each) (day|week|year)\b", claim):
        unit = read_unit(period.lower())[0]
        yield from [Derivation(1, unit, (), f"a {period} is {{0}}")] if wanted.unit != NO_UNIT else []
    supposed = own.unexplained if cues.SUPPOSED.search(claim) else ()
    yield from blends(supposed or amounts, amounts)
    for pair in _pairs(claim, [*amounts, *worked, *supposed], given):
        yield from products(claim, wanted, *pair)
        yield from yearly(claim, *pair)
        if cues.GAP.search(claim) and wanted.unit in (TIMES, PERCENT) and (gap := _gap(*pair)):
            for other in (*map(_as_operand, ranges), *worked):  # "twice the gap between them"
                if comparable(gap.quantity, other.quantity):
                    yield from comparisons(claim, wanted, gap, other)


def _pairs(
    claim: str, operands: Sequence[Mention], given: Sequence[Mention]
) -> list[tuple[Mention, Mention]]:
    """The likeliest first, since several may fit a round value, and one working is shown."""
    named = term_set(claim)
    pairs = [pair for pair in permutations(operands, 2) if _are_meant(claim, pair, given)]
    return sorted(
        pairs, key=lambda pair: (sum(map(_is_end, pair)), -len(named & (pair[0].terms | pair[1].terms)))
    )


def fits(found: Derivation, wanted: Quantity) -> bool:
    if found.unit.dimension != wanted.unit.dimension and (wanted.unit != NO_UNIT or found.unit == TIMES):
        return False
    result = Quantity(found.value, 0, found.unit, "", 0, 0)
    if states(result, wanted):
        return True
    if wanted.bound == "about":
        return _is_near(result, wanted, ROUGHLY)
    if wanted.bound != "exact" or not states(result, replace(wanted, bound="about")):
        return False
    if wanted.spelt:
        return wanted.unit in (TIMES, PERCENT) and _is_near(result, wanted, ROUND_RATIO)
    return wanted.step == wanted.roundness


def _is_near(result: Quantity, wanted: Quantity, share: float) -> bool:
    return math.isclose((result.in_unit(wanted.unit) or result).value, wanted.value, rel_tol=share)


def _gap(first: Mention, second: Mention) -> Mention | None:
    other = second.quantity.in_unit(first.quantity.unit)
    if not other or (size := other.value - first.quantity.value) <= 0:
        return None
    return _as_operand(Derivation(size, other.unit, (first, second), "the gap from {1} to {2} is {0}"))


def _as_operand(found: Derivation) -> Mention:
    """A worked value, shown with its own working, that stands for the things of its operands."""
    working = found.working.format(f"{found.value:.4g}", *(each.quantity.text for each in found.operands))
    quantity = Quantity(found.value, 0, found.unit, f"{found.value:.4g} ({working})", 0, 0, bound="about")
    terms = frozenset().union(*(each.terms for each in found.operands))
    return replace(found.operands[0], quantity=quantity, terms=terms)


def _are_meant(claim: str, operands: Sequence[Mention], given: Sequence[Mention]) -> bool:
    """Whether the claim names no third value in the place of either operand."""
    first, second = operands
    if all(_is_repeated(each, claim) for each in operands) and first != second:
        return True
    named = term_set(claim)
    ours = [each.terms | each.years for each in operands]
    years = {each.text for each in find_quantities(claim) if each.kind == "year"}
    undated = any(each.cell and each.years and not each.years & years for each in operands)
    if years and undated and not any(cue.search(claim) for cue in (cues.RISE, cues.FALL, cues.EARLIER)):
        return False
    cells = first.cell and second.cell
    if cells and read_cell(claim) and not in_line(operands):
        return False
    peers = (
        each.terms | each.years
        for each in given
        if any(comparable(each.quantity, operand.quantity) for operand in operands)
        or (cells and each.cell and first.span and first.span.source)
    )
    rivals = [peer for peer in peers if named & peer - ours[0] - ours[1]]
    one_named = bool(named & first.terms - second.terms) != bool(named & second.terms - first.terms)
    if rivals and one_named and cells:
        return False
    return not any(own - rival and not named & own - rival for rival in rivals for own in ours)


def _is_repeated(mention: Mention, claim: str) -> bool:
    """Whether the claim gives this very value."""
    given = mention.quantity
    return any(
        (each.value, each.kind) == (given.value, "amount")
        and each.unit.dimension in ("", given.unit.dimension)
        for each in find_quantities(claim)
    )


def _is_end(mention: Mention) -> bool:
    return mention.quantity.bound in ("from", "to")


def _is_plain(mention: Mention) -> bool:
    return mention.quantity.bound in ("exact", "about")


def _operands(wanted: Quantity, claim: str, given: Sequence[Mention]) -> list[Mention]:
    """The values whose words the claim shares most, in their order. A bound gives only a bound."""
    values = [
        each
        for each in dict.fromkeys(given)
        if each.quantity.kind == "amount"
        or (each.quantity.kind == "year" and wanted.unit.dimension in ("", "time"))
        if each.quantity.bound not in ("above", "below") or wanted.bound in ("above", "below")
    ]
    named = term_set(claim)
    nearest = sorted(
        values, key=lambda each: (not _is_repeated(each, claim), -len(named & (each.terms | each.years)))
    )[:MOST_OPERANDS]
    return [each for each in values if each in nearest]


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
