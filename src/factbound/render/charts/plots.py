"""The forms with two axes: lines, areas and scattered points."""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

from factbound.core.figures import Chart, ChartPoint
from factbound.render import style
from factbound.render.charts.canvas import (
    Canvas,
    Scale,
    Spec,
    axis_name,
    layer,
    lettering,
    measure_name,
    numeral,
    scale_for,
    scaled,
    series_colours,
    shown,
    words,
)
from factbound.render.text import line_count, one_line, text_width, wrap

FEW_POINTS = 12  # up to here, a line's every point is labelled
WIDE_RANGE = 20  # the ratio of extremes from which a log chart's other axis is logarithmic too


class Dot(NamedTuple):
    point: ChartPoint
    along: float
    x: float
    y: float


def plot(chart: Chart, width: int, language: str) -> Spec:
    colours, scattered = series_colours(chart), chart.form == "scatter"
    values = [point.value for point in chart.points]
    # Sums of money and percentages start at zero, so that a small change looks small.
    absolute = not scattered and (chart.scale > 1 or chart.unit == "%")
    from_zero = chart.form == "area" or 0 <= min(values) < max(values) / (1 if absolute else 1.25)
    up = scale_for(values, 6, logarithmic=chart.log_scale, zero=from_zero)
    positions, across = _across(chart, width)
    height = 310 if width > style.NARROW else 230

    named_ends = len(colours) > 1 and not scattered and width > style.NARROW
    ordered = sorted(zip(positions, chart.points, strict=True), key=lambda pair: pair[0])
    lasts = {point.series: point for _, point in ordered} if named_ends else {}
    names = {name: wrap(f"{name}: {shown(point)}", 130) for name, point in lasts.items()}
    left = max(text_width(tick, style.SMALL_SIZE) for tick in up.ticks.values()) + 10
    canvas = Canvas(width, left, max([8, *map(text_width, names.values())]) + 14)
    canvas.head(axis_name(measure_name(chart), up, language), None if named_ends else colours)
    dots = [
        Dot(point, along, across.fraction(along) * canvas.width, (1 - up.fraction(point.value)) * height)
        for along, point in ordered
    ]
    lines = {name: [dot for dot in dots if dot.point.series == name] for name in colours}

    axes = {"x": scaled("along", across, grid=scattered), "y": scaled("value", up)}
    for name, line in lines.items():
        rows = [{"along": dot.along, "value": dot.point.value, "colour": colours[name]} for dot in line]
        if chart.form == "area":
            floor = {"datum": up.low if up.logarithmic else 0}
            canvas.layers.append(layer({"type": "area", "opacity": 0.16}, rows, **axes, y2=floor))
        if not scattered:
            canvas.layers.append(
                layer({"type": "line", "strokeWidth": 2.8, "strokeJoin": "round"}, rows, **axes)
            )
        if scattered or len(line) <= 2 * FEW_POINTS:
            size = 100 if scattered else 45
            canvas.layers.append(layer({"type": "circle", "size": size, "opacity": 1}, rows, **axes))

    wanted = dots if scattered else [dot for line in lines.values() for dot in _telling(line, len(lines))]
    wanted = [dot for dot in wanted if dot.point is not lasts.get(dot.point.series)]
    labels = _place(wanted, dots, [] if scattered else list(lines.values()), canvas.width, height, colours)
    canvas.layers.append(lettering(labels, "center", style.SMALL_SIZE, fontWeight=600))
    canvas.layers.append(lettering(_end_names(names, lines, canvas.width, height, colours)))
    title = wrap(axis_name(chart.x_label, across, language), canvas.width, style.SMALL_SIZE)
    below = line_count(title) * style.LINE_HEIGHT + 4 if title else 0
    row = words(title, canvas.width / 2, height + 26 + below / 2, style.MUTED)
    canvas.layers.append(lettering([row], "center", style.SMALL_SIZE))
    return canvas.finish(height, top=18, bottom=24 + below)


def _across(chart: Chart, width: int) -> tuple[list[float], Scale]:
    """Where each point lies: at its `x` or, unless all have one, in the order of the labels."""
    positions = [point.x for point in chart.points if point.x is not None]
    if len(positions) < len(chart.points):
        labels = list(dict.fromkeys(point.label for point in chart.points))
        ticks = {float(place): one_line(label) for place, label in enumerate(labels)}
        return [labels.index(point.label) for point in chart.points], Scale(-0.5, len(labels) - 0.5, ticks)
    if chart.form == "scatter":
        spread = chart.log_scale and max(positions) >= WIDE_RANGE * min(positions)
        return positions, scale_for(positions, width // 80, logarithmic=spread)
    scale = scale_for(positions, width // 65, snug=True)
    inset = (scale.high - scale.low) * 0.03
    distinct = sorted(set(positions))
    ticks = {one: numeral(one) for one in distinct} if len(distinct) <= width // 65 else scale.ticks
    return positions, Scale(scale.low - inset, scale.high + inset, ticks)


def _telling(line: list[Dot], lines: int) -> list[Dot]:
    """The points that get their value written, the most wanted first."""
    ends = [line[-1], line[0]]
    extremes = [min(line, key=lambda dot: dot.y), max(line, key=lambda dot: dot.y)] if lines == 1 else []
    chosen = ends + extremes + (line if len(line) * lines <= FEW_POINTS else [])
    return list({id(dot): dot for dot in chosen}.values())


def _place(
    wanted: Sequence[Dot],
    dots: Sequence[Dot],
    lines: Sequence[list[Dot]],
    width: float,
    height: float,
    colours: dict[str, str],
) -> list[Spec]:
    """Each label beside its point, where it covers nothing. The data table has those that find no place."""
    taken = [(dot.x, dot.y, 4.0, 4.0) for dot in dots]
    for line in lines:
        for start, end in pairwise(line):
            steps = int(abs(end.x - start.x) + abs(end.y - start.y)) // 6
            taken += [
                (start.x + (end.x - start.x) * n / steps, start.y + (end.y - start.y) * n / steps, 0, 0)
                for n in range(steps)
            ]
    rows = []
    for dot in wanted:
        text = shown(dot.point) if lines else wrap(dot.point.label, 130, style.SMALL_SIZE)
        half_width, half_height = text_width(text, style.SMALL_SIZE) / 2 + 1, line_count(text) * 9 - 3
        for right, down in ((0, -1), (0, 1), (1, 0), (-1, 0), (-0.8, -1), (0.8, -1), (0.8, 1), (-0.8, 1)):
            x, y = dot.x + right * (half_width + 8), dot.y + down * (half_height + 8.5)
            inside = half_width - 4 <= x <= width - half_width + 12 and -16 <= y <= height - half_height
            if inside and not any(
                abs(x - other_x) < half_width + other_width and abs(y - other_y) < half_height + other_height
                for other_x, other_y, other_width, other_height in taken
            ):
                taken.append((x, y, half_width, half_height))
                rows.append(words(text, x, y, colours[dot.point.series]))
                break
    return rows


def _end_names(
    names: dict[str, str], lines: dict[str, list[Dot]], width: float, height: float, colours: dict[str, str]
) -> list[Spec]:
    """Each line's name at its end, moved apart where ends are close."""
    order = sorted(names, key=lambda name: lines[name][-1].y)
    heights = [line_count(names[name]) * style.LINE_HEIGHT for name in order]
    rows, floor = [], -12.0
    for place, name in enumerate(order):
        top = max(min(lines[name][-1].y - heights[place] / 2, height + 8 - sum(heights[place:])), floor)
        floor = top + heights[place]
        rows.append(words(names[name], width + 12, top + heights[place] / 2, colours[name]))
    return rows
