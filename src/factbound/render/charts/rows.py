"""The forms that give each point a row of its own: bars, ranges, shares and timelines."""

import re
from collections.abc import Iterable
from itertools import accumulate, pairwise
from typing import NamedTuple

from factbound.core.figures import Chart, ChartPoint
from factbound.render import style
from factbound.render.charts.canvas import (
    ENDS,
    Canvas,
    Spec,
    axis_name,
    ends_of,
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
from factbound.render.text import line_count, text_width, wrap

ROW_GAP = 11
PLOT_HEIGHT, PITCHES = 230, (24, 54)  # few rows spread out, up to the greater pitch, to fill this height
DOT = 380  # square pixels
STUB = 3  # pixels: enough of a bar to show its series' colour
SHORT_UNIT = 8  # letters
BARE = re.compile(r"(?:[a-z]+ |[~≈<>] ?)?[\d.,\s×⁻⁰¹²³⁴-⁹]+")
PERCENT = ("%", "％", "percent")


def centres_of(heights: Iterable[float]) -> tuple[list[float], float]:
    edges = [0.0, *accumulate(heights)]
    return [(top + bottom) / 2 for top, bottom in pairwise(edges)], edges[-1]


def row_height(*texts: str) -> float:
    return max(map(line_count, texts)) * style.LINE_HEIGHT + ROW_GAP


def _pitch(chart: Chart) -> float:
    """The height that each point gets, and from which the thickness of its bar follows."""
    return min(max(PLOT_HEIGHT / len(chart.points) - ROW_GAP, PITCHES[0]), PITCHES[1])


def _thickness(chart: Chart) -> float:
    return 8 + _pitch(chart) / 2


def _rows(chart: Chart, width: int, step: float) -> tuple[list[Spec], list[tuple[ChartPoint, float]], float]:
    """Each label's name, each point with its height on the page, and the height of them all."""
    groups: dict[str, list[ChartPoint]] = {}
    for point in chart.points:
        groups.setdefault(point.label, []).append(point)
    names = [wrap(label, width * 0.34) for label in groups]
    centres, height = centres_of(
        max(row_height(name), len(points) * step + ROW_GAP)
        for name, points in zip(names, groups.values(), strict=True)
    )
    placed = [
        (point, centre + (place - (len(points) - 1) / 2) * step)
        for centre, points in zip(centres, groups.values(), strict=True)
        for place, point in enumerate(points)
    ]
    return [words(name, -12, y) for name, y in zip(names, centres, strict=True)], placed, height


def _written(chart: Chart, room: float) -> dict[int, str]:
    """The value of each point, by its id. A unit that sources word unevenly is left to the heading.

    On a log scale, where no length speaks for a value, a short unit is written after each bare number.
    """
    texts = [shown(point) for point in chart.points]
    if len({re.split(r"\d", text)[-1] for text in texts}) > 1:
        texts = [_bare(point) for point in chart.points]
    if chart.unit.strip() in PERCENT:
        texts = [text + "%" * text[-1].isdigit() for text in texts]
    elif chart.log_scale and 0 < len(unit := chart.unit.strip()) <= SHORT_UNIT:
        texts = [f"{text} {unit}" if BARE.fullmatch(text) else text for text in texts]
    return {id(point): wrap(text, room) for point, text in zip(chart.points, texts, strict=True)}


def _bare(point: ChartPoint) -> str:
    """What comes before the number stays, as it may be "about" or "under"."""
    if (text := shown(point))[-1].isdigit():
        return text
    before = re.match(r"(\D*?)[-−.]*\d", text)
    return (before[1] if before else "") + numeral(point.value)


def _thickened(marks: Iterable[Spec], thickness: float) -> list[Spec]:
    return [mark | {"y": mark["y"] - thickness / 2, "y2": mark["y"] + thickness / 2} for mark in marks]


def _widest(rows: Iterable[Spec]) -> float:
    return max(text_width(row["text"]) for row in rows)


def bars(chart: Chart, width: int, language: str) -> Spec:
    """On a log scale a bar's length would mean nothing, so the points are dots."""
    colours, values = series_colours(chart), [point.value for point in chart.points]
    scale = scale_for(values, width // 110, logarithmic=chart.log_scale, zero=True, snug=True)
    written = _written(chart, width * 0.3)
    step = max(max(map(line_count, written.values())) * style.LINE_HEIGHT + 6, _pitch(chart))
    names, placed, height = _rows(chart, width, step)
    canvas = Canvas(width, _widest(names) + 14, max(map(text_width, written.values())) * style.BOLD + 16)
    canvas.head(axis_name(measure_name(chart), scale, language), colours)

    marks: list[Spec] = []
    numbers = []
    for point, y in placed:
        marks.append({"value": point.value, "y": y, "colour": colours[point.series]})
        end = scale.fraction(point.value if scale.logarithmic else max(point.value, 0)) * canvas.width
        numbers.append(words(written[id(point)], end + (16 if scale.logarithmic else 8), y))

    position = scaled("value", scale, axis=scale.logarithmic)
    if scale.logarithmic:
        guides = [
            mark | {"x": 0, "x2": scale.fraction(mark["value"]) * canvas.width, "y2": mark["y"]}
            for mark in marks
        ]
        canvas.layers += [
            layer({"type": "rule", "strokeWidth": 3, "opacity": 0.3}, guides, **ENDS),
            layer({"type": "circle", "size": DOT, "opacity": 1}, marks, x=position),
        ]
    else:
        origin = scale.fraction(0) * canvas.width
        baseline = {"x": origin, "x2": origin, "y": 0, "y2": height, "colour": style.RULE}
        marks = _thickened(marks, _thickness(chart))
        canvas.layers += [
            layer({"type": "rect"}, marks, x=position, x2={"datum": 0}, y2=ENDS["y2"]),
            layer({"type": "rule"}, [baseline], **ENDS),
        ]
        stubs = [
            mark | {"x": origin, "x2": origin + (-STUB if mark["value"] < 0 else STUB)}
            for mark in marks
            if len(colours) > 1 and abs(scale.fraction(mark["value"]) * canvas.width - origin) < STUB
        ]
        canvas.layers += [layer({"type": "rect"}, stubs, **ENDS)] * bool(stubs)
    canvas.layers += [lettering(names, "right"), lettering(numbers, fontWeight=600)]
    return canvas.finish(height, bottom=24 if scale.logarithmic else 0)


def ranges(chart: Chart, width: int, language: str) -> Spec:
    """Floating bars with both ends written. A single value is a dot."""
    colours, values = series_colours(chart), [end for point in chart.points for end in ends_of(point)]
    from_zero = 0 <= min(values) < max(values) / 2
    scale = scale_for(values, width // 110, logarithmic=chart.log_scale, zero=from_zero)
    names, placed, height = _rows(chart, width, _pitch(chart))
    room = max(text_width(numeral(value)) for value in values) * style.BOLD + 16
    # The lowest value is written to the left of its bar, where the names would be.
    inset = max(room - scale.fraction(min(values)) * (width - _widest(names) - 2 * room - 14), 0)
    canvas = Canvas(width, _widest(names) + 14 + inset, room)
    canvas.head(axis_name(measure_name(chart), scale, language), colours)

    marks: list[Spec] = []
    lows, highs = [], []
    for point, y in placed:
        low, high = min(ends_of(point)), max(ends_of(point))
        marks.append({"low": low, "high": high, "y": y, "colour": colours[point.series]})
        gap = 8 if low < high else 16
        highs.append(words(numeral(high), scale.fraction(high) * canvas.width + gap, y))
        lows += [words(numeral(low), scale.fraction(low) * canvas.width - gap, y)] * (low < high)
    spans = _thickened(marks, _thickness(chart))
    dots = [mark for mark in marks if mark["low"] == mark["high"]]
    position = scaled("low", scale)
    canvas.layers += [
        layer({"type": "rect", "cornerRadius": 4}, spans, x=position, x2={"field": "high"}, y2=ENDS["y2"]),
        layer({"type": "circle", "size": DOT, "opacity": 1}, dots, x=position),
        lettering(names, "right", dx=-inset),
        lettering(lows, "right", fontWeight=600),
        lettering(highs, fontWeight=600),
    ]
    return canvas.finish(height, bottom=24)


def share(chart: Chart, width: int, language: str) -> Spec:
    """A ring beside its parts. Percentages that fall short of 100 leave the rest of the ring grey."""
    values = [point.value for point in chart.points]
    if min(values) < 0 or not any(values) or len(values) > len(style.SERIES):
        return bars(chart, width, language)
    canvas = Canvas(width, 0, 0)
    canvas.head(measure_name(chart))
    points = sorted(chart.points, key=lambda point: -point.value)
    radius, beside = 96, width > style.NARROW
    left, top = (2 * radius + 70, 0) if beside else (6, 2 * radius + 14)
    written = _written(chart, 110)
    numbers = [written[id(point)] for point in points]
    number_width = max(map(text_width, numbers)) + 24
    names = [wrap(point.label, canvas.width - left - number_width - 24) for point in points]
    right = (
        min(left + max(map(text_width, names)) + number_width + 60, canvas.width) if beside else canvas.width
    )
    centres, height = centres_of(map(row_height, names, numbers))
    if beside:
        top = max(round(radius - height / 2), 0)

    colours = [style.series_colour(number) for number in range(len(points))]
    slices = [{"value": point.value, "colour": colour} for point, colour in zip(points, colours, strict=True)]
    if chart.unit.strip() in PERCENT and (rest := 100 - sum(values)) > 0:
        slices.append({"value": rest, "colour": style.GRID})
    centre = {"x": radius + 16 if beside else canvas.width / 2, "y": radius}
    ring = {"type": "arc", "radius": radius - 2, "radius2": radius * 0.56, "stroke": style.PAPER}
    rows = list(zip(names, numbers, [top + y for y in centres], colours, strict=True))
    canvas.layers += [
        layer(
            ring,
            [piece | centre | {"order": number} for number, piece in enumerate(slices)],
            theta={"field": "value", "type": "quantitative", "stack": True},
            order={"field": "order", "type": "quantitative"},
        ),
        layer({"type": "square", "size": 150, "opacity": 1}, [words("", left, y, c) for _, _, y, c in rows]),
        lettering([words(name, left + 16, y) for name, _, y, _ in rows]),
        lettering([words(number, right, y) for _, number, y, _ in rows], "right", fontWeight=600),
    ]
    return canvas.finish(max(top + height, 2 * radius), top=4)


COLUMN_WIDTH = 130  # the least that an event needs, side by side with others
COLUMN_LINES = 6


class DatedEvent(NamedTuple):
    date: str
    name: str
    fraction: float  # of the way from the first to the last
    colour: str


def timeline(chart: Chart, width: int, language: str) -> Spec:
    colours = series_colours(chart)
    moments = [point.value if point.x is None else point.x for point in chart.points]
    first, span = min(moments), max(moments) - min(moments) or 1
    events = [
        DatedEvent(
            point.shown or numeral(moment), point.label, (moment - first) / span, colours[point.series]
        )
        for moment, point in sorted(zip(moments, chart.points, strict=True), key=lambda pair: pair[0])
    ]
    canvas = Canvas(width, 6, 6)
    canvas.head(chart.unit, colours)
    column = canvas.width / len(events)
    roomy = column >= COLUMN_WIDTH and all(
        line_count(wrap(event.name, column - 14)) <= COLUMN_LINES for event in events
    )
    return canvas.finish((_across if roomy else _down)(canvas, events))


def _across(canvas: Canvas, events: list[DatedEvent]) -> float:
    column = canvas.width / len(events)
    dates = [wrap(event.date, column - 20) for event in events]
    names = [wrap(event.name, column - 14) for event in events]
    name_top = 54 + max(map(line_count, dates)) * style.LINE_HEIGHT
    ties, dated, named = [], [], []
    for number, event in enumerate(events):
        x = (number + 0.5) * column
        on_rail = column / 2 + event.fraction * (canvas.width - column)
        ties.append({"x": on_rail, "y": 10, "x2": x, "y2": 42, "colour": event.colour})
        dated.append({"text": dates[number], "x": x, "y": 56, "colour": event.colour})
        named.append({"text": names[number], "x": x, "y": name_top + 8, "colour": style.INK})
    _rail(canvas, {"x": 0, "x2": canvas.width, "y": 10, "y2": 10}, ties)
    canvas.layers += [lettering(dated, "center", fontWeight=600), lettering(named, "center")]
    return name_top + max(map(line_count, names)) * style.LINE_HEIGHT + 4


def _down(canvas: Canvas, events: list[DatedEvent]) -> float:
    dates = [wrap(event.date, canvas.width * 0.25) for event in events]
    date_left = canvas.width * 0.09
    name_left = date_left + max(map(text_width, dates)) * 1.06 + 16
    names = [wrap(event.name, canvas.width - name_left) for event in events]
    centres, height = centres_of(row_height(*texts) + 6 for texts in zip(dates, names, strict=True))
    ties, dated, named = [], [], []
    for number, (event, y) in enumerate(zip(events, centres, strict=True)):
        on_rail = centres[0] + event.fraction * (centres[-1] - centres[0])
        ties.append({"x": 0, "y": on_rail, "x2": date_left - 8, "y2": y, "colour": event.colour})
        dated.append(words(dates[number], date_left, y, event.colour))
        named.append(words(names[number], name_left, y))
    _rail(canvas, {"x": 0, "x2": 0, "y": 0, "y2": height}, ties)
    canvas.layers += [lettering(dated, fontWeight=600), lettering(named)]
    return height


def _rail(canvas: Canvas, ends: Spec, ties: list[Spec]) -> None:
    canvas.layers += [
        layer(
            {"type": "rule", "strokeWidth": 4, "strokeCap": "round"}, [ends | {"colour": style.GRID}], **ENDS
        ),
        layer({"type": "rule", "opacity": 0.5}, ties, **ENDS),
        layer({"type": "circle", "size": 110, "opacity": 1, "stroke": style.PAPER}, ties),
    ]
