"""Charts and diagrams that say what another figure says."""

import re
from collections.abc import Mapping, Sequence

from factbound.core.figures import ChartPoint, Figure
from factbound.core.report import GateNote
from factbound.harness.figures.judging import removal
from factbound.harness.figures.visual import Visual

MOSTLY = 0.75
NUMBER = r"\d+(?:[.,]\d+)*"


def among(visuals: Sequence[Visual], readings: Mapping[str, Sequence[str]]) -> dict[Visual, GateNote]:
    """Each drawing whose content is mostly in a picture, or a fuller or earlier drawing, with its note.

    `readings` has what the vision model read in each picture, by figure. No more is known of a picture.
    """
    drawn = [(each, each.figure, _content(each.figure)) for each in visuals if each.figure]
    points = [point for _, figure, _ in drawn if figure.chart for point in figure.chart.points]
    kept: list[set[object]] = [
        {_key(point) for point in points if any(_states(fact, point) for fact in readings.get(figure.id, ()))}
        for _, figure, _ in drawn
    ]
    repeats = {}
    for visual, figure, content in sorted(drawn, key=lambda each: -len(each[2])):
        if content and any(len(content & other) >= MOSTLY * len(content) for other in kept):
            repeats[visual] = removal(figure.section, figure.caption, "Another figure shows the same.")
        else:
            kept.append(content)
    return repeats


def _key(point: ChartPoint) -> object:
    return point.label.casefold(), point.value


def _states(fact: str, point: ChartPoint) -> bool:
    """Whether the fact has the point's numbers, and every word of its label and series."""
    wanted = f"{point.label} {point.series} {' '.join(re.findall(NUMBER, point.shown))}"
    return bool(re.search(NUMBER, point.shown)) and _terms(wanted) <= _terms(fact)


def _terms(text: str) -> set[str]:
    return set(re.findall(rf"{NUMBER}|[^\W\d]+", text.casefold()))


def _content(figure: Figure) -> set[object]:
    if figure.chart:
        return set(map(_key, figure.chart.points))
    return {each.span for each in figure.evidence} if figure.diagram else set()
