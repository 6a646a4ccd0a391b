"""Timelines: evenly spaced events, each tied to its true place on a rail."""

from typing import NamedTuple

from factbound.core.figures import Chart
from factbound.render import style
from factbound.render.charts.canvas import ENDS, Canvas, Spec, layer, lettering, series_colours, words
from factbound.render.charts.rows import centres_of, row_height
from factbound.render.charts.scales import numeral
from factbound.render.text import line_count, text_width, wrap

COLUMN_WIDTH = 130  # the least that an event needs, side by side with others
COLUMN_LINES = 6


class Event(NamedTuple):
    date: str
    name: str
    fraction: float  # of the way from the first to the last
    colour: str


def timeline(chart: Chart, width: int, language: str) -> Spec:
    colours = series_colours(chart)
    moments = [point.value if point.x is None else point.x for point in chart.points]
    first, span = min(moments), max(moments) - min(moments) or 1
    events = [
        Event(point.shown or numeral(moment), point.label, (moment - first) / span, colours[point.series])
        for moment, point in sorted(zip(moments, chart.points, strict=True), key=lambda pair: pair[0])
    ]
    canvas = Canvas(width, 6, 6)
    canvas.head(chart.unit, colours)
    column = canvas.width / len(events)
    roomy = column >= COLUMN_WIDTH and all(
        line_count(wrap(event.name, column - 14)) <= COLUMN_LINES for event in events
    )
    return canvas.finish((_across if roomy else _down)(canvas, events))


def _across(canvas: Canvas, events: list[Event]) -> float:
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


def _down(canvas: Canvas, events: list[Event]) -> float:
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
