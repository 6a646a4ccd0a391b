"""The scales, layers and canvas that every form of chart shares. Text only ever enters as data.

Ticks are worked out here, and not by Vega, so that labels can be placed without colliding.
"""

import json
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from factbound.core.figures import Chart, ChartPoint
from factbound.render import style
from factbound.render.templating import label
from factbound.render.text import embedded, line_count, one_line, text_width, wrap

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


Spec = dict[str, Any]
MARGIN = 1 / 48.5  # of the width, all round. The page's style takes it back, to line up with the caption
ENDS = {"x2": {"field": "x2"}, "y2": {"field": "y2"}}


def pixels(field: str) -> Spec:
    return {"field": field, "type": "quantitative", "scale": None}


def scaled(field: str, scale: Scale, *, axis: bool = True, grid: bool = True) -> Spec:
    values, names = list(scale.ticks), list(scale.ticks.values())
    ticks = {
        "values": values,
        "labelExpr": f"{json.dumps(names)}[indexof({json.dumps(values)}, datum.value)]",
        "grid": grid,
        "ticks": not grid,
        "domain": not grid,
    }
    kind = "log" if scale.logarithmic else "linear"
    return {
        "field": field,
        "type": "quantitative",
        "stack": None,
        "scale": {"type": kind, "domain": [scale.low, scale.high], "nice": False, "zero": False},
        "axis": ticks if axis else None,
    }


def layer(mark: Spec, rows: Sequence[Spec], **channels: Spec) -> Spec:
    """Each row has its `colour` and, unless `channels` say otherwise, its `x` and `y` in pixels."""
    colour = {"field": "colour", "type": "nominal", "scale": None}
    encoding = {"x": pixels("x"), "y": pixels("y"), "color": colour, **channels}
    return {"data": {"values": list(rows)}, "mark": mark | {"aria": False}, "encoding": encoding}


def words(text: str, x: float, y: float, colour: str = style.INK) -> Spec:
    """A row for `lettering`, with its lines centred on `y`."""
    return {"text": text, "x": x, "y": y - (line_count(text) - 1) * style.LINE_HEIGHT / 2, "colour": colour}


def lettering(rows: Sequence[Spec], align: str = "left", size: int = style.TEXT_SIZE, **mark: Any) -> Spec:
    look = {"align": align, "fontSize": size, "lineBreak": "\n", "lineHeight": style.LINE_HEIGHT}
    rows = [row | {"text": embedded(row["text"])} for row in rows]
    return layer({"type": "text", "baseline": "middle", **look, **mark}, rows, text={"field": "text"})


def ends_of(point: ChartPoint) -> list[float]:
    return [point.value] if point.high is None else [point.value, point.high]


def shown(point: ChartPoint) -> str:
    return one_line(point.shown) or " – ".join(map(numeral, ends_of(point)))


def series_colours(chart: Chart) -> dict[str, str]:
    names = dict.fromkeys(point.series for point in chart.points)
    return {name: style.series_colour(number) for number, name in enumerate(names)}


def measure_name(chart: Chart) -> str:
    name, unit = chart.y_label, chart.unit
    if not unit or f"({unit})" in name or unit in name.split():
        return name
    if " per " in unit:  # said once
        name = name.replace(unit[unit.index(" per ") :], "")
    return f"{name} ({unit})" if name else unit


def axis_name(name: str, scale: Scale, language: str) -> str:
    return " · ".join(filter(None, [name, label(language, "log_scale") if scale.logarithmic else ""]))


class Canvas:
    """A plot area with a heading and a legend above it. Pixels count from the plot's top left corner."""

    def __init__(self, width: int, left: float, right: float) -> None:
        self.full_width, self.margin = width, round(width * MARGIN)
        self.left, self.right = round(left) + self.margin, round(right) + self.margin
        self.width = width - self.left - self.right
        self.layers: list[Spec] = []
        self._top = float(self.margin)
        self._above: list[Spec] = []

    def head(self, title: str, legend: dict[str, str] | None = None) -> None:
        room, start = self.full_width - 2 * self.margin, self.margin - self.left
        if title:
            title = wrap(title, room * 0.94, style.SMALL_SIZE)
            row = words(title, start, self._advance(line_count(title), 14))
            self._above.append(lettering([row | {"colour": style.MUTED}], size=style.SMALL_SIZE))
        if not legend or len(legend) < 2:
            return
        x, y, keys = float(room), 0.0, []
        for name, colour in legend.items():
            name = wrap(name, room - 20)
            width = room if "\n" in name else text_width(name) + 34
            if x + width > room:
                x, y = 0, self._advance(line_count(name), 4)
            keys.append(words(name, start + x + 6, y, colour))
            x += width
        self._above += [layer({"type": "square", "size": 130, "opacity": 1}, keys), lettering(keys, dx=11)]
        self._top += 4

    def _advance(self, lines: int, gap: int) -> float:
        height = lines * style.LINE_HEIGHT
        self._top += height + gap
        return self._top - gap - height / 2

    def finish(self, height: float, *, top: float = 0, bottom: float = 0) -> Spec:
        top, bottom = top + self._top, bottom + self.margin
        for above in self._above:
            above["data"] = {"values": [row | {"y": row["y"] - top} for row in above["data"]["values"]]}
        axis = {
            "title": None,
            "labelColor": style.MUTED,
            "labelFontSize": style.SMALL_SIZE,
            "labelPadding": 6,
            "labelFlush": False,
            "labelOverlap": "parity",
            "labelSeparation": 6,
            "gridColor": style.GRID,
            "domainColor": style.RULE,
            "tickColor": style.RULE,
            "aria": False,
        }
        return {
            "width": self.width,
            "height": round(height),
            "autosize": "none",
            "padding": {"left": self.left, "right": self.right, "top": round(top), "bottom": bottom},
            "background": style.PAPER,
            "config": {"font": style.FONT, "view": {"stroke": None}, "axis": axis},
            "layer": [drawn for drawn in self.layers + self._above if drawn["data"]["values"]],
        }
