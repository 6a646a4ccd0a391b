"""Scales with round ticks. They are worked out here so that labels can be placed without colliding."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

SUPERSCRIPTS = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")


@dataclass(frozen=True)
class Scale:
    low: float
    high: float
    ticks: dict[float, str]
    logarithmic: bool = False

    def fraction(self, value: float) -> float:
        if self.logarithmic:
            return (math.log(value) - math.log(self.low)) / (math.log(self.high) - math.log(self.low))
        return (value - self.low) / (self.high - self.low)


def numeral(value: float) -> str:
    """Thousands are set off by a space, which no language reads as a decimal mark."""
    if value and not 1e-4 <= abs(value) < 1e7:
        digits, exponent = f"{value:.5e}".split("e")
        factor = digits[0].strip("1") if abs(float(digits)) == 1 else f"{float(digits):g}×"
        return f"{factor}10{str(int(exponent)).translate(SUPERSCRIPTS)}".replace("-", "−")
    written = f"{value:,.10g}" if abs(value) >= 1e4 else f"{value + 0:.10g}"
    return written.replace(",", "\u202f").replace("-", "−")


def scale_for(
    values: Sequence[float], ticks: int, *, logarithmic: bool = False, zero: bool = False, snug: bool = False
) -> Scale:
    """`zero` includes the origin; `snug` ends at the data, not at the next round number."""
    if logarithmic and min(values) > 0:
        return _logarithmic(min(values), max(values), ticks)
    low, high = min(values), max(values)
    if zero:
        low, high = min(low, 0), max(high, 0)
    if math.isclose(low, high):
        high = low + (abs(low) / 100 or 1)
    power = 10.0 ** math.floor(math.log10((high - low) / ticks))
    step = next(power * factor for factor in (1, 2, 5, 10) if (high - low) / (power * factor) <= ticks)
    if all(float(value).is_integer() for value in values):
        step = max(step, 1)
    marks = [float(f"{n * step:.12g}") for n in range(math.floor(low / step), math.ceil(high / step) + 1)]
    if not snug:
        low, high = marks[0], marks[-1]
    return Scale(low, high, {mark: numeral(mark) for mark in marks if low <= mark <= high})


def _logarithmic(low: float, high: float, ticks: int) -> Scale:
    first = math.floor(math.log10(low))
    last = max(math.ceil(math.log10(high)), first + 1)
    marks = [10.0**power for power in range(first, last + 1, math.ceil((last - first) / ticks))]
    return Scale(10.0**first, 10.0**last, {mark: numeral(mark) for mark in marks}, logarithmic=True)
